"""Triton's NVIDIA compiler, on our plans.

Its stages ask functions of their own module for the assembler and the PTX level, and hand LLVM a
target that they make from the GPU's number. We run copies of those stages that see our answers.
"""

from __future__ import annotations

import functools
import inspect
import re
import shlex
import sys
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from isaprobe._c import Error, NoPlan
from isaprobe._llvm import LlvmDescription
from isaprobe._values import Plan

_STAGES = ("make_llir", "make_ptx", "make_cubin")
_ASSEMBLER_FUNCTIONS = ("get_ptxas", "_path_to_binary")
# A Triton from before Blackwell would write wgmma for it. Its code for this GPU runs there.
_LAST_PLAIN_CAPABILITY = 89


class _Ptxas(NamedTuple):
    """Some releases unpack this, and others read its fields."""

    path: str
    version: str


def rebound(function: Any, names: dict[str, Any]) -> Any:
    """A copy of `function` that looks up its global names in `names`."""
    copy = types.FunctionType(
        function.__code__, names, function.__name__, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def fits(backend: Any) -> bool:
    stages = [getattr(backend, name) for name in _STAGES]
    _, make_ptx, make_cubin = stages
    return (
        all(list(inspect.signature(stage).parameters)[-1:] == ["capability"] for stage in stages)
        and {"llvm", "ptx_get_version"} <= make_ptx.__globals__.keys()
        and "translate_to_asm" in make_ptx.__code__.co_names
        and any(name in make_cubin.__code__.co_names for name in _ASSEMBLER_FUNCTIONS)
    )


class _Release:
    """What this Triton does by itself."""

    def __init__(self, backend: Any) -> None:
        self.backend = backend
        self.names: dict[str, Any] = backend.make_cubin.__globals__
        self.knows_blackwell = "sm_arch_from_capability" in self.names
        constants = str(backend.make_cubin.__code__.co_consts)
        self.uses_shell = "'shell'" in constants
        # ptxas has this option from CUDA 12.2, whose PTX is 8.2.
        self.least_ptx = "8.2" if "--regAllocOptLevel" in constants else None

    def target(self, capability: int) -> str:
        if self.knows_blackwell:
            return str(self.names["sm_arch_from_capability"](capability))
        return f"sm_{capability}" + "a" * (capability == 90)

    def own_ptxas(self, capability: int) -> str | None:
        find = self.names.get("get_ptxas")
        try:
            if find is None:
                return str(self.names["_path_to_binary"]("ptxas")[0])
            tool = find(capability) if inspect.unwrap(find).__code__.co_argcount else find()
        except Exception:  # It has none, or a variable names something that does not run.
            return None
        return str(tool[0] if isinstance(tool, tuple) else tool.path)

    def bundled(self) -> list[str]:
        return sorted(map(str, Path(self.names["__file__"]).parent.glob("bin/ptxas*")))


class _Toolchain:
    """The plan for one GPU, and Triton's stages as they run on it."""

    def __init__(
        self, release: _Release, capability: int, own: str | None, options: Mapping[str, Any]
    ) -> None:
        self._release, self._capability, self._options = release, capability, options
        self.target = release.target(capability)
        self.plan = self._choose(own)
        assert self.plan.assembler and self.plan.assembler.path and self.plan.inline_ptx
        path, version = self.plan.assembler.path, self.plan.assembler.version
        self.differs = path != own or self.plan.llvm.cpu != self.target
        ptxas = _Ptxas(
            shlex.quote(path) if release.uses_shell else path, ".".join(str(version).split(".")[:2])
        )
        level = int(str(self.plan.inline_ptx.ptx_isa).replace(".", ""))

        self.names = dict(release.names)
        for name, value in release.names.items():
            function = getattr(value, "__wrapped__", value)
            if getattr(function, "__globals__", None) is release.names:
                self.names[name] = rebound(function, self.names)
        self.names.update(dict.fromkeys(_ASSEMBLER_FUNCTIONS, lambda *_: ptxas))
        self.names["ptx_get_version"] = lambda _: level
        self.names["llvm"] = _Llvm(release.names["llvm"], functools.cache(self._llvm_target))

    def _plan_with(self, ptxas: str | None) -> Plan:
        from isaprobe import Prober

        self._prober = Prober(llvm="triton", **{**self._options, "ptxas": ptxas})
        return self._prober.plan(
            f"sm_{self._capability}",
            route="cubin",
            use_bitcode=False,
            min_ptx_isa=self._release.least_ptx,
        )

    def _try(self, ptxas: str | None) -> Plan | None:
        try:
            plan = self._plan_with(ptxas)
        except Error:
            return None
        reached = plan.inline_ptx.target if plan.inline_ptx else ""
        return plan if reached in (self.target, self.target + "a") else None

    def _choose(self, own: str | None) -> Plan:
        """Triton's own choice comes first, so that what worked stays the same."""
        from isaprobe import Prober

        named = self._options.get("ptxas")
        for ptxas in [named] if named else [*filter(None, [own]), None, *self._release.bundled()]:
            if plan := self._try(ptxas):
                return plan
        # The header is raised after LLVM, so the refusal must not ask for a newer LLVM.
        levels = [f"{major}.{minor}" for major in range(6, 20) for minor in range(10)]
        any_llvm = LlvmDescription("99.0.0", sm=[self.target], ptx=levels, gfx=[])
        plan = Prober(llvm=any_llvm, **self._options).plan(
            self.target,
            route="cubin",
            exact=True,
            portable=not self.target.endswith("a"),
            use_bitcode=False,
            min_ptx_isa=self._release.least_ptx,
        )
        # An assembler can serve, so the cause is in Triton's LLVM, or in the GPU's name.
        plan = self._plan_with(plan.assembler.path if plan.assembler else None)
        if plan.inline_ptx and plan.inline_ptx.target in (self.target, self.target + "a"):
            return plan
        cause = f"Triton assembles for {self.target}, which this ptxas calls {plan.arch}"
        raise NoPlan(
            "gpu-unsupported", cause, "Name a ptxas of the driver's CUDA release as ptxas="
        )

    def _llvm_target(self, cpu: str, features: str) -> tuple[str, str]:
        """Triton's own if its LLVM knows that. An unknown one would make LLVM abort."""
        if cpu == self.plan.llvm.cpu:
            return cpu, features
        # Triton calls intrinsics that only `a` targets have. The assembler judges the result.
        first_of_family = f"sm_{self._capability // 10}0a"
        for choice in [cpu, first_of_family] if self._release.knows_blackwell else [cpu]:
            try:
                plan = self._prober.plan(choice, route="cubin", use_bitcode=False)
            except Error:
                continue
            if plan.llvm.cpu == choice:
                return choice, features if choice == cpu else plan.llvm.features
        return self.plan.llvm.cpu, self.plan.llvm.features

    def run(self, name: str, backend: Any, *arguments: Any) -> Any:
        stage = inspect.getattr_static(self._release.backend, name)
        if isinstance(stage, staticmethod):
            return rebound(stage.__func__, self.names)(*arguments)
        return rebound(stage, self.names)(backend, *arguments)


class _Llvm:
    """Triton's binding of LLVM, with the target replaced in the calls that take one."""

    def __init__(self, llvm: Any, choose: Callable[[str, str], tuple[str, str]]) -> None:
        self._llvm, self._choose = llvm, choose

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._llvm, name)
        if name not in ("attach_datalayout", "translate_to_asm"):
            return value

        def call(module: Any, triple: str, cpu: str, features: str, *rest: Any, **more: Any) -> Any:
            return value(module, triple, *self._choose(cpu, features), *rest, **more)

        return call


def _keep_inductor_in_process() -> None:
    """torch.compile's worker processes have not called enable(), so they would fail as before."""
    if config := sys.modules.get("torch._inductor.config"):
        config.compile_threads = 1  # type: ignore[attr-defined]


def subclass(backend: Any, options: Mapping[str, Any]) -> Any:
    release = _Release(backend)

    @functools.cache
    def toolchain_with(capability: int, own: str | None) -> _Toolchain:
        return _Toolchain(release, capability, own, options)

    def toolchain_for(capability: int) -> _Toolchain:
        return toolchain_with(capability, release.own_ptxas(capability))

    def lowered(capability: int) -> int:
        known = release.knows_blackwell or capability <= 90
        return capability if known else _LAST_PLAIN_CAPABILITY

    class Planned(backend):  # type: ignore[misc]
        def hash(self) -> str:
            toolchain = toolchain_for(self.target.arch)
            if toolchain.differs:
                _keep_inductor_in_process()
            return f"isaprobe-{toolchain.plan.fingerprint}-{self.target.arch}"

        def make_llir(self, source: Any, metadata: Any, options: Any, capability: int) -> Any:
            run = toolchain_for(self.target.arch).run
            return run("make_llir", self, source, metadata, options, lowered(capability))

        def make_ptx(self, source: Any, metadata: Any, options: Any, capability: int) -> str:
            toolchain = toolchain_for(self.target.arch)
            ptx = toolchain.run("make_ptx", self, source, metadata, options, lowered(capability))
            return re.sub(r"(?m)^\.target \w+", f".target {toolchain.target}", ptx, count=1)

        def make_cubin(self, *arguments: Any) -> Any:
            return toolchain_for(self.target.arch).run("make_cubin", self, *arguments)

    if not release.knows_blackwell:
        Planned.make_ttgir = staticmethod(
            lambda *rest: backend.make_ttgir(*rest[:-1], lowered(rest[-1]))
        )
    return Planned
