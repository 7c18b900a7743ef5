"""The typed results of isaprobe.doctor. docs/json.md describes their fields."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from isaprobe import _c
from isaprobe._build import Binary
from isaprobe._frameworks import Framework, FrameworkVerdict, version_or_none
from isaprobe._values import Device, Note, Plan, devices_of, notes_of, plan_of
from isaprobe._version import Version


def _answers(document: Any) -> tuple[dict[str, Plan], dict[str, Note]]:
    errors = document["errors"]
    refusals = dict(zip((error["gpu"] for error in errors), notes_of(errors)))
    return {plan["gpu"]: plan_of(plan) for plan in document["plans"]}, refusals


@dataclass(frozen=True)
class Candidate:
    """A tool or bitcode that was found."""

    kind: str
    path: str | None
    origin: str
    version: str | None
    source: str
    problem: str | None
    standings: dict[str, Literal["chosen", "broken", "unfit", "worse", "later"]]
    verdicts: dict[str, str]  # The reason for each standing.


@dataclass(frozen=True)
class Report:
    devices: tuple[Device, ...]
    device_notes: tuple[Note, ...]
    device_errors: tuple[Note, ...]
    driver: Version | None  # Its CUDA level.
    rocm: Version | None
    llvm: Version
    plans: dict[str, Plan]
    refusals: dict[str, Note]
    example: Plan | None
    diagnoses: tuple[Note, ...]
    candidates: tuple[Candidate, ...]
    frameworks: tuple[Framework, ...] | None  # None if a snapshot does not tell.
    faults: tuple[Note, ...]  # With `diagnoses`: what else is wrong with the machine.
    json: dict[str, Any] = field(repr=False, compare=False)

    @staticmethod
    def _read(report: Any) -> Report:
        return Report(
            devices_of(report["devices"]),
            notes_of(report["device_notes"]),
            notes_of(report["device_errors"]),
            version_or_none(report["driver"]["cuda"]),
            version_or_none(report["rocm"]["version"]),
            Version(report["llvm"]["version"]),
            *_answers(report),
            report["example"] and plan_of(report["example"]),
            notes_of(report["diagnoses"]),
            tuple(Candidate(**item) for item in report["candidates"]),
            None
            if report["frameworks"] is None
            else tuple(map(Framework._read, report["frameworks"])),
            notes_of(report["faults"]),
            report,
        )


@dataclass(frozen=True)
class CheckResult:
    grade: Literal["pass", "warn", "fail", "unknown"]
    note: Note
    gpu: str | None
    nodes: tuple[str, ...] = ()


@dataclass(frozen=True)
class JudgedPackage:
    name: str
    version: str
    verdicts: tuple[FrameworkVerdict, ...]  # One for each GPU and driver.


@dataclass(frozen=True)
class Checks:
    """True only if every requirement is met."""

    passed: bool
    could_not_ask: bool
    results: tuple[CheckResult, ...]
    json: dict[str, Any] = field(repr=False, compare=False)
    packages: tuple[JudgedPackage, ...] = ()

    def __bool__(self) -> bool:
        return self.passed

    @staticmethod
    def _read(checks: Any) -> Checks:
        lines = zip(checks["checks"], notes_of(checks["checks"]))
        results = tuple(
            CheckResult(line["result"], note, line["gpu"], tuple(line["nodes"]))
            for line, note in lines
        )
        packages = tuple(
            JudgedPackage(
                p["name"], p["version"], tuple(map(FrameworkVerdict._read, p["verdicts"]))
            )
            for p in checks["packages"]
        )
        return Checks(checks["ok"], checks["could_not_ask"], results, checks, packages)


@dataclass(frozen=True)
class ChosenSet:
    machines: tuple[str, ...]
    requirements: tuple[str, ...]  # Empty if no set serves them all.
    index: str | None
    command: str | None
    notes: tuple[Note, ...]

    @staticmethod
    def _read(chosen: Any) -> ChosenSet:
        return ChosenSet(
            tuple(chosen["machines"]),
            tuple(chosen["requirements"]),
            chosen["index"],
            chosen["command"],
            notes_of(chosen["notes"]),
        )


@dataclass(frozen=True)
class Exports:
    variables: dict[str, str]
    warnings: tuple[Note, ...]
    json: dict[str, Any] = field(repr=False, compare=False)

    @staticmethod
    def _read(exports: Any) -> Exports:
        return Exports(exports["variables"], notes_of(exports["notes"]), exports)


@dataclass(frozen=True)
class Flags:
    words: dict[str, list[str]]  # By GPU, and not quoted.
    prologues: dict[str, str]  # What a GPU's module must start with, if anything.
    warnings: tuple[Note, ...]
    json: dict[str, Any] = field(repr=False, compare=False)

    @staticmethod
    def _read(flags: Any) -> Flags:
        return Flags(flags["words"], flags["prologues"], notes_of(flags["notes"]), flags)


@dataclass(frozen=True)
class VerifyStep:
    gpu: str
    step: str
    result: Literal["passed", "failed", "could-not-run", "not-asked"]
    detail: str


@dataclass(frozen=True)
class Verification:
    """True only if no step failed or could not be run."""

    passed: bool
    plans: dict[str, Plan]
    refusals: dict[str, Note]
    steps: tuple[VerifyStep, ...]
    json: dict[str, Any] = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.passed

    @staticmethod
    def _read(verification: Any, passed: bool) -> Verification:
        steps = tuple(VerifyStep(**step) for step in verification["steps"])
        return Verification(passed, *_answers(verification), steps, verification)


@dataclass(frozen=True)
class TargetSide:
    target: str
    only: tuple[str, ...]
    properties: dict[str, str]

    @staticmethod
    def _read(side: Any) -> TargetSide:
        return TargetSide(side["target"], tuple(side["only"]), side["properties"])


@dataclass(frozen=True)
class FleetGroup:
    nodes: tuple[str, ...]
    facts: dict[str, str]
    differences: tuple[str, ...]
    frameworks: tuple[Framework, ...]


@dataclass(frozen=True)
class FleetTarget:
    target: str
    kind: Literal["cubin", "ptx", "code-object"]
    gpus: tuple[str, ...]


@dataclass(frozen=True)
class Fleet:
    node_count: int
    groups: tuple[FleetGroup, ...]
    common: tuple[FleetTarget, ...]
    cover: tuple[FleetTarget, ...]
    notes: tuple[Note, ...]
    json: dict[str, Any] = field(repr=False, compare=False)

    @staticmethod
    def _read(fleet: Any) -> Fleet:
        groups = tuple(
            FleetGroup(
                tuple(group["nodes"]),
                group["facts"],
                tuple(group["differences"]),
                tuple(map(Framework._read, group["frameworks"])),
            )
            for group in fleet["groups"]
        )
        common, cover = (
            tuple(FleetTarget(item["target"], item["kind"], tuple(item["gpus"])) for item in items)
            for items in (fleet["common"], fleet["cover"])
        )
        return Fleet(fleet["nodes"], groups, common, cover, notes_of(fleet["notes"]), fleet)


@dataclass(frozen=True)
class Overlay:
    root: str
    bitcode: str
    links_made: int
    links_removed: int
    conflicts: tuple[str, ...]
    warnings: tuple[Note, ...]
    json: dict[str, Any] = field(repr=False, compare=False)

    @staticmethod
    def _read(document: Any) -> Overlay:
        made = document["overlay"]
        return Overlay(
            made["root"],
            made["bitcode"],
            made["links_made"],
            made["links_removed"],
            tuple(made["conflicts"]),
            notes_of(document["notes"]),
            document,
        )


@dataclass(frozen=True)
class Compilation:
    binary: Binary
    format: Literal["cubin", "ptx", "hsaco", "fatbin", "bundle"]
    plans: tuple[Plan, ...]
    warnings: tuple[Note, ...]
    json: dict[str, Any] = field(repr=False, compare=False)

    @staticmethod
    def _read(result: _c.Result) -> Compilation:
        document = result.value()
        plans, warnings = tuple(map(plan_of, document["plans"])), notes_of(document["notes"])
        return Compilation(Binary._read(result), document["format"], plans, warnings, document)
