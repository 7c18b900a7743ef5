"""Triton's AMD compiler, on our plans."""

from __future__ import annotations

import functools
import types
from collections.abc import Mapping
from typing import Any

from isaprobe._c import Error, NoPlan
from isaprobe._triton_nvidia import rebound
from isaprobe._values import Plan


def fits(backend: Any) -> bool:
    return callable(backend.hash) and callable(backend.add_stages)


def subclass(backend: Any, options: Mapping[str, Any]) -> Any:
    from isaprobe import Prober

    # Triton prefers the HIP that torch bundles, so this machine's ROCm release limits nothing.
    prober = Prober(llvm="triton", **{"rocm_version": "99.0", **options})

    runs_a_linker = hasattr(backend, "path_to_rocm_lld")

    @functools.cache
    def plan_for(gpu: str, require: tuple[str, ...] = ()) -> Plan | None:
        try:
            return prober.plan(gpu, exact=True, use_bitcode=False, require=require)
        except Error as error:
            if error.code == "bad-gpu":  # Triton has names of its own, such as gfx1250-strict.
                return None
            if error.code != "gpu-unsupported":
                raise
            remedy = "Install a newer Triton, with the torch that pins it if you use torch"
            raise NoPlan(error.code, f"Triton's {error.message}", remedy) from None

    class Planned(backend):  # type: ignore[misc]
        def hash(self) -> str:
            plan = plan_for(self.target.arch)
            # A release that runs a linker asks it for the key, and fails if there is none.
            own = self.target if runs_a_linker else super().hash()
            return f"isaprobe-{plan and plan.fingerprint}-{own}"

        def make_hsaco(self, *arguments: Any) -> Any:
            try:
                return super().make_hsaco(*arguments)
            except Exception:  # For a missing linker it raises no narrower type.
                plan = plan_for(self.target.arch, ("linker",)) if runs_a_linker else None
                if plan is None or plan.linker is None:
                    raise
            path = plan.linker.path
            steered = types.SimpleNamespace(path_to_rocm_lld=lambda: path)
            names = {**backend.make_hsaco.__globals__, backend.__name__: steered}
            return rebound(backend.make_hsaco, names)(*arguments)

    return Planned
