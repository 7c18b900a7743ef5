"""What the isa-probe program does, as typed values.

    checks = isaprobe.doctor.check(prober, ranges=["cuda>=12.8"])
    for result in checks.results:
        print(result.grade, result.note.message)

`gpus` defaults to the visible ones. An unmet requirement or a failed step is a result; bad
input, or a refusal that leaves nothing to return, raises. Each value's `json` is the document
that the CLI prints.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal

from isaprobe import _c
from isaprobe._build import BuildOptions, bytes_of, options_json
from isaprobe._findings import (
    Candidate,
    CheckResult,
    Checks,
    ChosenSet,
    Compilation,
    Exports,
    Flags,
    Fleet,
    FleetGroup,
    FleetTarget,
    JudgedPackage,
    Overlay,
    Report,
    TargetSide,
    Verification,
    VerifyStep,
)
from isaprobe._frameworks import Checkout, Framework, FrameworkVerdict, Pin, Pins
from isaprobe._inspection import CodeTarget, CodeVerdict, InspectedFile, Inspection
from isaprobe._values import Note, notes_of

if TYPE_CHECKING:
    from typing_extensions import Buffer, Unpack

    from isaprobe import Prober

__all__ = [
    "Candidate",
    "CheckResult",
    "Checkout",
    "Checks",
    "ChosenSet",
    "CodeTarget",
    "CodeVerdict",
    "Compilation",
    "Exports",
    "Flags",
    "Fleet",
    "FleetGroup",
    "FleetTarget",
    "Framework",
    "FrameworkVerdict",
    "InspectedFile",
    "Inspection",
    "JudgedPackage",
    "Overlay",
    "Pin",
    "Pins",
    "Report",
    "Request",
    "TargetSide",
    "Verification",
    "VerifyStep",
    "check",
    "choose",
    "compile",
    "diagnose",
    "diff_snapshots",
    "diff_targets",
    "export_architectures",
    "export_flags",
    "export_variables",
    "inspect",
    "make_overlay",
    "make_report",
    "summarize_fleet",
    "trace_pins",
    "verify",
]


@dataclasses.dataclass(frozen=True)
class Request:
    """The keyword arguments of Prober.plan(), for every GPU of a question."""

    require: Iterable[str] = ()
    exact: bool = False
    route: Literal["auto", "cubin", "jit", "nvjitlink"] = "auto"
    min_ptx_isa: str | None = None
    use_bitcode: bool = True
    wavefront_size: int | None = None
    fast_math: bool = False
    flush_denormals: bool = False
    address_sanitizer: bool = False
    portable: bool = False
    precise_sqrt: bool | None = None
    precise_division: bool | None = None
    unsafe_math: bool | None = None
    finite_only: bool | None = None
    code_object_version: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "require", tuple(_c.many(self.require)))


def _call(name: str, handle: int, **arguments: Any) -> _c.Result:
    return _c.call(name, handle, _c.encode(arguments))


def _ask(
    name: str, prober: Prober, gpus: Iterable[str], request: Request | None, **more: Any
) -> _c.Result:
    fields = dataclasses.asdict(request or Request())
    return _call(name, prober._handle, gpus=_c.many(gpus), request=fields, **more)


@contextlib.contextmanager
def _handle(prober: Prober | None, options: bytes) -> Iterator[int]:
    """For a question that needs no LLVM, and so can do without a Prober."""
    handle = prober._handle if prober else _c.library.isaprobe_prober_new(options)
    try:
        yield handle
    finally:
        if prober is None:
            _c.library.isaprobe_prober_free(handle)


def _read_snapshots(
    name: str, prober: Prober | None, paths: Iterable[_c.PathLike], texts: Iterable[str]
) -> Any:
    # A node's own snapshot, named in the environment, is no part of this question.
    with _handle(prober, b'{"environment": {}}') as handle:
        return _call(name, handle, paths=_c.many(paths), texts=_c.many(texts)).value()


def make_report(
    prober: Prober,
    *,
    gpus: Iterable[str] = (),
    request: Request | None = None,
    thorough: bool = False,
    error_text: str | None = None,
) -> Report:
    """Everything that is known of the machine. `thorough` also asks slow libraries."""
    more = {"thorough": thorough, "error_text": error_text}
    return Report._read(_ask("make_report", prober, gpus, request, **more).value())


def diagnose(
    prober: Prober, error_text: str, *, gpus: Iterable[str] = (), request: Request | None = None
) -> tuple[Note, ...]:
    """Explains another tool's output. Unknown ones get "likely-cause" or "unknown-error"."""
    result = _ask("diagnose", prober, gpus, request, error_text=error_text)
    return notes_of(result.value()["diagnoses"])


def check(
    prober: Prober,
    *,
    gpus: Iterable[str] = (),
    request: Request | None = None,
    ranges: Iterable[str] = (),
    frameworks: Iterable[str] = (),
    snapshots: _c.PathLike | Iterable[_c.PathLike] = (),
    build: bool = False,
    lock: _c.PathLike | None = None,
    image: _c.PathLike | None = None,
) -> Checks:
    """A gate. `ranges` are as in "cuda>=12.8,<13", and `frameworks` must be installed.

    `snapshots` are files or folders of the nodes to judge for, in place of this machine.
    With `build`, a CUDA or HIP source file must build here, and so must an extension of torch.
    With `lock`, that file's packages are judged in place of the installed ones.
    With `image`, that container image is judged, as it would run on the machines.
    """
    more: dict[str, Any] = {"ranges": _c.many(ranges), "frameworks": _c.many(frameworks)}
    more["fleet"] = {"paths": _c.many(snapshots)}
    more |= {"build": build, "lock": lock, "image": image}
    return Checks._read(_ask("check", prober, gpus, request, **more).value())


def choose(
    prober: Prober,
    packages: Iterable[str],
    *,
    gpus: Iterable[str] = (),
    snapshots: _c.PathLike | Iterable[_c.PathLike] = (),
) -> tuple[ChosenSet, ...]:
    """For each vendor, the newest builds of `packages` that serve all the machines."""
    more = {"packages": _c.many(packages), "fleet": {"paths": _c.many(snapshots)}}
    return tuple(map(ChosenSet._read, _ask("choose", prober, gpus, None, **more).value()["sets"]))


def export_variables(
    prober: Prober, *, gpus: Iterable[str] = (), request: Request | None = None, build: bool = False
) -> Exports:
    """The variables that point unmodified tools at the plans.

    With `build`, those of a toolkit and a host compiler with which a source file builds.
    """
    return Exports._read(_ask("export_variables", prober, gpus, request, build=build).value())


def export_architectures(
    prober: Prober, *, gpus: Iterable[str] = (), request: Request | None = None
) -> Exports:
    """Only the lists of architectures, which need no toolchain."""
    return Exports._read(_ask("export_architectures", prober, gpus, request).value())


def export_flags(
    prober: Prober,
    format: Literal["clang", "llc", "mlir", "lit"],
    *,
    gpus: Iterable[str] = (),
    request: Request | None = None,
) -> Flags:
    """The plans as another tool's command line."""
    return Flags._read(_ask("export_flags", prober, gpus, request, format=format).value())


def verify(
    prober: Prober,
    *,
    gpus: Iterable[str] = (),
    request: Request | None = None,
    run: bool = False,
    framework: str | None = None,
    build: bool = False,
) -> Verification:
    """Builds a kernel with each plan's tools, or has `framework` do so. `run` also launches it.

    With `build`, nvcc or hipcc builds a source file, and torch an extension.
    """
    result = _ask("verify", prober, gpus, request, run=run, framework=framework, build=build)
    return Verification._read(result.value(), passed=result.status == 0)


def compile(
    prober: Prober,
    ir: str | Buffer,
    *,
    gpus: Iterable[str] = (),
    request: Request | None = None,
    bitcode: Iterable[_c.PathLike] = (),
    output: _c.PathLike | None = None,
    threads: int | None = None,
    dynamic_shared_bytes: int = 0,
    **options: Unpack[BuildOptions],
) -> Compilation:
    """LLVM IR, as text or bitcode, to one binary for all of `gpus`.

    The prober must be for llvm="isaprobe", the LLVM in this package, or for an `llc`.
    With `threads`, every kernel must fit such a launch, and gets its `blocks_per_sm`.
    """
    data = bytes_of(ir)
    launch = {"threads": threads, "dynamic_shared_bytes": dynamic_shared_bytes}
    arguments = {
        "launch": launch if threads is not None or dynamic_shared_bytes else None,
        "gpus": _c.many(gpus),
        "request": dataclasses.asdict(request or Request()),
        "options": options_json(options),
        "bitcode": _c.many(bitcode),
        "output": output,
    }
    return Compilation._read(
        _c.call("compile", prober._handle, data, len(data), _c.encode(arguments))
    )


def inspect(
    paths: Iterable[_c.PathLike] | _c.PathLike = (),
    *,
    data: Buffer | None = None,
    gpus: Iterable[str] = (),
    fleet: Iterable[_c.PathLike] = (),
    prober: Prober | None = None,
) -> Inspection:
    """Whether the files, wheels or folders in `paths`, or one file's `data`, run on the GPUs.

    The drivers are those of the snapshots in `fleet`, or of `prober`, or of this machine.
    """
    arguments: dict[str, Any] = {"gpus": _c.many(gpus), "fleet": {"paths": _c.many(fleet)}}
    if paths or data is None:
        arguments["paths"] = _c.many(paths)
    content = None if data is None else bytes_of(data)
    with _handle(prober, b"{}") as handle:
        result = _c.call("inspect", handle, content, len(content or b""), _c.encode(arguments))
    return Inspection._read(result.value())


def diff_targets(prober: Prober, a: str, b: str) -> tuple[TargetSide, TargetSide]:
    """What each of two targets offers that the other lacks."""
    first, second = _ask("diff_targets", prober, [a, b], None).value()["targets"]
    return TargetSide._read(first), TargetSide._read(second)


def summarize_fleet(
    *, paths: Iterable[_c.PathLike] = (), texts: Iterable[str] = (), prober: Prober | None = None
) -> Fleet:
    """Compares snapshots. Each node keeps its own LLVM, unless `prober` is given."""
    return Fleet._read(_read_snapshots("summarize_fleet", prober, paths, texts))


def diff_snapshots(
    *, paths: Iterable[_c.PathLike] = (), texts: Iterable[str] = (), prober: Prober | None = None
) -> dict[str, tuple[str, str]]:
    """Each fact that differs between exactly two snapshots, with its two values."""
    changes = _read_snapshots("diff_snapshots", prober, paths, texts)["changes"]
    return {change["fact"]: (change["a"], change["b"]) for change in changes}


def trace_pins(folders: Iterable[_c.PathLike], *, prober: Prober | None = None) -> Pins:
    """The commits that these checkouts pin, and whether the checkouts follow them."""
    with _handle(prober, b"{}") as handle:
        return Pins._read(_call("trace_pins", handle, folders=_c.many(folders)).value())


def make_overlay(
    prober: Prober, folder: _c.PathLike, *, gpus: Iterable[str] = (), request: Request | None = None
) -> Overlay:
    """Links a scattered ROCm into `folder`."""
    return Overlay._read(_ask("make_overlay", prober, gpus, request, folder=folder).value())
