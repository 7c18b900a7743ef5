"""Finds the GPU target that your LLVM, assembler, bitcode and driver all accept.

    prober = isaprobe.Prober(llvm=19)    # Or llvm="triton", for the one that Triton embeds.
    plan = prober.plan("sm_90")
    plan.llvm.cpu, plan.llvm.features    # "sm_90a", "+ptx85"

A thin layer over the C API. Names and meanings are those of `isa-probe plan --json`.
"""

from __future__ import annotations

import dataclasses
import os
import site
import sys
import weakref
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from isaprobe import _c, doctor, triton
from isaprobe._build import Binary, BuildOptions, Kernel
from isaprobe._c import BadInput, Error, NoPlan, ToolFailed
from isaprobe._llvm import LlvmDescription, library_of
from isaprobe._values import (
    Control,
    Device,
    InlinePtx,
    Limits,
    LlvmTarget,
    Math,
    Note,
    Occupancy,
    Plan,
    Tool,
    devices_of,
    pack,
    plan_of,
)
from isaprobe._version import Version

__all__ = [
    "BadInput",
    "Binary",
    "BuildOptions",
    "Control",
    "Device",
    "Error",
    "InlinePtx",
    "Kernel",
    "Limits",
    "LlvmDescription",
    "LlvmTarget",
    "Math",
    "NoPlan",
    "Note",
    "Occupancy",
    "Plan",
    "Prober",
    "Tool",
    "ToolFailed",
    "Version",
    "doctor",
    "pack",
    "triton",
]
__version__: str = _c.library.isaprobe_version().decode()


def _site_packages() -> list[str]:
    """Where this interpreter imports from, less the working directory and the script's."""
    try:
        here = os.getcwd()
    except FileNotFoundError:  # It has been deleted.
        here = ""
    first = os.path.dirname(os.path.normpath(os.path.join(here, sys.argv[0]))) if sys.argv else ""
    folders = [entry for entry in sys.path if entry not in (first, here)]
    return [folder for folder in folders + site.getsitepackages() if os.path.isabs(folder)]


class Prober:
    """Probes what each plan needs, once. Thread-safe.

    Say which LLVM will compile your code. `llvm` is an installed package that embeds one, a
    recorded major release, or a description. `llvm_library` is any library or program that holds
    one, and `llc` that program of any build. The remaining arguments are the CLI's flags.
    """

    def __init__(
        self,
        *,
        llvm: int
        | Literal["triton", "jax", "llvmlite", "isaprobe"]
        | LlvmDescription
        | None = None,
        llvm_library: _c.PathLike | None = None,
        llc: _c.PathLike | None = None,
        ptxas: _c.PathLike | None = None,
        cuda: str | None = None,
        device_libs: _c.PathLike | None = None,
        driver: str | None = None,
        rocm_version: str | None = None,
        gpus: Iterable[str] | None = None,
        cuda_roots: Iterable[_c.PathLike] = (),
        rocm_roots: Iterable[_c.PathLike] = (),
        sysroot: _c.PathLike | None = None,
        snapshot: _c.PathLike | None = None,
        advisories: _c.PathLike | None = None,
        builds: _c.PathLike | None = None,
        environment: Mapping[str, str] | None = None,
        timeout: float = 10,
        python: _c.PathLike | None = None,
    ) -> None:
        if sum(choice not in (None, "") for choice in (llvm, llvm_library, llc)) != 1:
            remedy = 'Give one of llvm="triton", llvm=N, llvm_library=PATH, llc=PATH'
            raise BadInput("bad-option", "say which LLVM is yours", remedy)
        description = None
        if isinstance(llvm, str) and llvm.strip().lower() == "isaprobe":
            llvm = None
        elif isinstance(llvm, str):
            llvm, llvm_library = None, library_of(llvm) if llvm else llvm_library
        elif isinstance(llvm, LlvmDescription):
            description = dataclasses.asdict(llvm)
            llvm = None
        options = {
            "llvm": llvm,
            "llvm_library": llvm_library,
            "llvm_description": description,
            "llc": llc,
            "ptxas": ptxas,
            "cuda": cuda,
            "device_libs": device_libs,
            "driver": driver,
            "rocm_version": rocm_version,
            "gpus": None if gpus is None else _c.many(gpus),
            "cuda_roots": _c.many(cuda_roots),
            "rocm_roots": _c.many(rocm_roots),
            "site_packages": _site_packages(),
            "python": python,
            "sysroot": sysroot,
            "snapshot": snapshot,
            "advisories": advisories,
            "builds": builds,
            "environment": None if environment is None else dict(environment),
            "timeout_ms": round(timeout * 1000),
        }
        self.__setstate__(_c.encode(options))

    def __getstate__(self) -> bytes:
        """A copy, or a pickle in another process, has the same options and probes anew."""
        return self._options

    def __setstate__(self, options: bytes) -> None:
        self._options = options
        self._handle = _c.library.isaprobe_prober_new(options)
        weakref.finalize(self, _c.library.isaprobe_prober_free, self._handle).atexit = False

    def plan(
        self,
        gpu: str | None = None,
        *,
        require: Iterable[str] = (),
        exact: bool = False,
        route: Literal["auto", "cubin", "jit", "nvjitlink"] = "auto",
        min_ptx_isa: str | None = None,
        use_bitcode: bool = True,
        wavefront_size: int | None = None,
        fast_math: bool = False,
        flush_denormals: bool = False,
        address_sanitizer: bool = False,
        portable: bool = False,
        precise_sqrt: bool | None = None,
        precise_division: bool | None = None,
        unsafe_math: bool | None = None,
        finite_only: bool | None = None,
        code_object_version: int | None = None,
    ) -> Plan:
        """The plan for `gpu`, by default the first visible one. A refusal raises NoPlan."""
        request: dict[str, Any] = {
            "require": _c.many(require),
            "exact": exact,
            "route": route,
            "min_ptx_isa": min_ptx_isa,
            "use_bitcode": use_bitcode,
            "wavefront_size": wavefront_size,
            "fast_math": fast_math,
            "flush_denormals": flush_denormals,
            "address_sanitizer": address_sanitizer,
            "portable": portable,
            "precise_sqrt": precise_sqrt,
            "precise_division": precise_division,
            "unsafe_math": unsafe_math,
            "finite_only": finite_only,
            "code_object_version": code_object_version,
        }
        name = None if gpu is None else _c.c_text(gpu)
        result = _c.call("plan", self._handle, name, _c.encode(request))
        return Plan._from_result(result)

    def plan_fewest(
        self, gpus: Iterable[str] = (), request: doctor.Request | None = None
    ) -> list[Plan]:
        """The fewest plans whose binaries serve all of `gpus`, for isaprobe.pack()."""
        arguments = {
            "gpus": _c.many(gpus),
            "request": dataclasses.asdict(request or doctor.Request()),
        }
        return list(
            map(
                plan_of, _c.call("plan_fewest", self._handle, _c.encode(arguments)).value()["plans"]
            )
        )

    def devices(self) -> list[Device]:
        """The visible GPUs. Raises ToolFailed if they could not be looked for."""
        listed = _c.call("devices", self._handle).value()["devices"]
        return list(devices_of(listed))

    def snapshot(self) -> str:
        """Every fact, as one line of JSON."""
        return _c.call("snapshot", self._handle).text()

    def refresh(self) -> None:
        """Forgets all facts, for example after a toolkit was installed."""
        _c.library.isaprobe_prober_refresh(self._handle)
