"""Has an unmodified Triton compile to our plans.

    import isaprobe
    isaprobe.triton.enable()

Triton finds its compilers in a registry, where we put a subclass of each. Triton's own code still
lowers and assembles, so where it already worked the machine code is the same.
"""

from __future__ import annotations

import dataclasses
import importlib
import re
import warnings
from typing import Any

from isaprobe import _triton_amd, _triton_nvidia
from isaprobe._c import BadInput, many

_ADAPTERS = {"nvidia": _triton_nvidia, "amd": _triton_amd}


def enable(**prober_options: Any) -> bool:
    """From now on, Triton takes its assembler, PTX level and target from our plans.

    The arguments are those of isaprobe.Prober, less the choice of LLVM. A kernel for a GPU that
    no tool here can serve raises isaprobe.NoPlan. A Triton whose code we do not understand is
    left alone, with a warning, and the result is False. A second call replaces the first.
    """
    from isaprobe import Prober

    if prober_options.keys() & {"llvm", "llvm_library", "llc"}:
        raise BadInput("bad-option", "Triton compiles with its own LLVM", "Do not name another")
    for name in prober_options.keys() & {"gpus", "cuda_roots", "rocm_roots"}:
        if prober_options[name] is not None:  # Several Probers will read it.
            prober_options[name] = many(prober_options[name])
    try:
        version = importlib.import_module("triton").__version__
    except ImportError as error:
        cause = f"Triton does not import: {error}"
        raise BadInput("bad-llvm-library", cause, "pip install triton") from error

    obstacle, originals = _originals(version)
    if obstacle:
        message = f"isaprobe leaves Triton {version} as it is, since {obstacle}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        return False
    Prober(llvm="triton", **prober_options)  # A mistyped option fails here, not in a compile.
    registry = importlib.import_module("triton.backends").backends
    for name, original in originals.items():
        planned = _ADAPTERS[name].subclass(original, prober_options)
        planned.isaprobe_original = original
        registry[name] = dataclasses.replace(registry[name], compiler=planned)
    return True


def _originals(version: str) -> tuple[str, dict[str, Any]]:
    """Why this Triton cannot be steered, or else its own compilers by name."""
    release = re.match(r"3\.(\d+)", version)
    if release is None or int(release[1]) < 1:
        return "only releases 3.1 and later of Triton 3 are understood", {}
    try:
        registry = importlib.import_module("triton.backends").backends
        compilers = {name: registry[name].compiler for name in _ADAPTERS if name in registry}
        originals = {name: getattr(c, "isaprobe_original", c) for name, c in compilers.items()}
        strange = [name for name, each in originals.items() if not _ADAPTERS[name].fits(each)]
    except (ImportError, AttributeError, TypeError) as error:
        return f"its back ends are not where they were: {error}", {}
    if strange or not originals:
        return f"its {' and '.join(strange) or 'GPU'} back end works in another way", {}
    return "", originals
