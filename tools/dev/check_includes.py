#!/usr/bin/env python3
"""Checks that includes run only the way docs/architecture.md shows, and that both builds agree.

Bazel itself would not notice a missing dependency whose header some other one provides.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
# From the bottom up. A part may use those in the rows before its own.
LAYERS = [
    ["core/support"],
    ["core/model"],
    ["core/system"],
    ["core/elf"],
    ["core/llvm"],
    ["core/nvidia", "core/amd"],
    ["core/vendors", "core/render"],
    ["core/snapshot"],
    ["core/session"],
    ["core/api"],
    ["codegen", "doctor/read/records"],
    [
        "mlir",
        "doctor/read/binaries",
        "doctor/read/python",
        "doctor/read/loader",
        "doctor/read/snapshots",
    ],
    ["doctor/read/packages", "doctor/read/archives", "doctor/read/images"],
    ["doctor/read/frameworks", "doctor/read/toolchains", "doctor/read/locks"],
    ["doctor/read/machines"],
    ["doctor/judge/verdict"],
    ["doctor/judge/pins", "doctor/judge/kernels"],
    ["doctor/judge/loading", "doctor/judge/compilers", "doctor/judge/builds"],
    ["doctor/judge/evaluate"],
    ["doctor/advise"],
    ["doctor/commands/common"],
    [f"doctor/commands/{name}" for name in ("diagnosis", "exports", "fleet", "pins", "overlay")],
    [f"doctor/commands/{name}" for name in ("check", "report", "compile")],
    ["doctor/commands/verify"],
    ["doctor/commands/output"],
    ["doctor/api", "doctor/commands/inspect"],
    ["c_api"],
]
LEVEL = {part: level for level, row in enumerate(LAYERS) for part in row}
MAY_USE_LLVM = r"core/(support|elf|llvm)|codegen|mlir|doctor/read/(binaries|archives)"
MAY_USE_POSIX = (
    r"core/system|codegen|doctor/read/(archives|images)|doctor/commands/(common|overlay)"
)
# Negotiation, the records, the judges and the advice open no file and run nothing.
PURE = r"lib/(core/\w+/negotiate|doctor/read/records/|doctor/judge/|doctor/advise/)"
IMPURE = (
    r"lib/(core/(system|elf|llvm|session|api|\w+/probe|\w+/providers)/|doctor/read/(?!records/))"
)
# The Bazel target that owns each header of ours or of a dependency. The first match counts.
OWNERS = {
    r"absl/base/.*": "@com_google_absl//absl/base:core_headers",
    r"absl/(status|cleanup|hash)/\1.h": r"@com_google_absl//absl/\1",
    r"absl/time/.*": "@com_google_absl//absl/time",
    r"absl/strings/(cord|str_format|string_view).h": r"@com_google_absl//absl/strings:\1",
    r"absl/strings/.*": "@com_google_absl//absl/strings",
    r"(absl/\w+)/(\w+).h": r"@com_google_absl//\1:\2",
    r"llvm/Config/.*": "@llvm-project//llvm:config",
    r"llvm/ADT/.*|llvm-c/Core.h": "@llvm-project//llvm:Support",
    r"llvm/IR/.*": "@llvm-project//llvm:Core",
    r"llvm/Bitcode/Bitcode(Reader|Writer).h": r"@llvm-project//llvm:Bit\1",
    r"llvm/Transforms/IPO/.*": "@llvm-project//llvm:IPO",
    r"llvm/Transforms/Utils/.*": "@llvm-project//llvm:TransformUtils",
    r"llvm/MC/(MC\w+)/.*": r"@llvm-project//llvm:\1",
    r"llvm/(\w+)/.*": r"@llvm-project//llvm:\1",
    r"mlir/Dialect/GPU/IR/.*": "@llvm-project//mlir:GPUDialect",
    r"mlir/Dialect/LLVMIR/(\w+Dialect).h": r"@llvm-project//mlir:\1",
    r"mlir/Dialect/LLVMIR/Transforms/.*": "@llvm-project//mlir:LLVMIRTransforms",
    r"mlir/Target/LLVMIR/Dialect/\w+/(\w+).h": r"@llvm-project//mlir:\1",
    r"mlir/Target/LLVMIR/Export.h": "@llvm-project//mlir:ToLLVMIRTranslation",
    r"mlir/Target/LLVM/ROCDL/.*": "@llvm-project//mlir:ROCDLTarget",
    r"mlir/Tools/Plugins/.*": "@llvm-project//mlir:PluginsLib",
    r"mlir/(\w+)/.*": r"@llvm-project//mlir:\1",
    r"re2/.*": "@com_googlesource_code_re2//:re2",
    r"g(test|mock)/.*": "@com_google_googletest//:gtest",
    r"<(archive|archive_entry|lz4|openssl/sha|toml../toml|unzip|zlib|zstd).h": "@isaprobe_codecs",
    r"CLI/.*": "@cli11",
    r"isaprobe/testing.h": "//:testing",
    r"isaprobe/codegen.h": "//:codegen_header",
    r"isaprobe/mlir.h": "//:mlir_header",
    r"isaprobe/.*": "//:headers",
}


def includes(path: Path) -> list[str]:
    """A system header keeps its "<"."""
    return re.findall(r'^#include "?(<?[^">]*)', path.read_text(), re.M)


def owner(header: str) -> str | None:
    if header.startswith("lib/"):
        return "//lib:" + part_of(header).replace("/", "_")
    for pattern, label in OWNERS.items():
        if match := re.fullmatch(pattern, header):
            return match.expand(label)
    return None


def part_of(path: str) -> str:
    return max((part for part in LEVEL if path.startswith(f"lib/{part}/")), key=len)


def is_allowed(path: str, header: str) -> bool:
    if path.startswith("include/"):
        own = {"codegen.h": "llvm/", "mlir.h": "mlir/", "testing.h": "gtest/"}.get(
            Path(path).name, "<"
        )
        return header.startswith(("<", "absl/", "isaprobe/", own))
    if path.startswith("tools/"):
        return not header.startswith(("lib/", "tools/helper/"))
    part = part_of(path)
    if header.startswith("lib/"):
        if re.match(PURE, path) and re.match(IMPURE, header):
            return False
        if part_of(header) == "codegen":  # The code generators stay out of all the rest.
            return part in ("codegen", "mlir")
        if part_of(header) == "mlir":
            return part == "mlir"
        return part_of(header) == part or LEVEL[part_of(header)] < LEVEL[part]
    if header.startswith("mlir/"):
        return part == "mlir"
    if header.startswith("llvm"):
        return bool(re.fullmatch(MAY_USE_LLVM, part))
    is_posix = re.fullmatch(r"<(?!fnmatch|toml).*\.h", header)
    return not is_posix or bool(re.fullmatch(MAY_USE_POSIX, part))


def bazel_targets(package: str) -> list[dict[str, Any]]:
    """Our BUILD files keep to the part of Starlark that is also Python."""
    targets: list[dict[str, Any]] = []
    rules: dict[str, Any] = dict.fromkeys(
        ("cc_library", "cc_binary", "cc_test"), lambda **target: targets.append(target)
    )
    rules |= dict.fromkeys(("load", "package", "exports_files"), lambda *_, **__: None)
    rules |= {"by_back_end": lambda nvptx, amdgpu: nvptx + amdgpu, "BACK_END_DEFINES": []}
    exec((ROOT / package / "BUILD.bazel").read_text(), rules)
    return targets


def build_problems(package: str, pattern: str) -> Iterator[str]:
    listed = set()
    for target in bazel_targets(package):
        deps = {f"//{package}{dep}" if dep[0] == ":" else dep for dep in target.get("deps", [])}
        for name in (
            target.get("srcs", []) + target.get("hdrs", []) + target.get("textual_hdrs", [])
        ):
            listed.add(ROOT / package / name)
            for label in set(map(owner, includes(ROOT / package / name))) - deps:
                if label not in (None, f"//{package}:{target['name']}"):
                    yield f"{package}/BUILD.bazel: {name} needs {label}"
    cmake = (ROOT / package / "CMakeLists.txt").read_text()
    for path in (ROOT / package).glob(pattern):
        if path not in listed:
            yield f"{package}/BUILD.bazel lacks {path.relative_to(ROOT)}"
        if path.suffix == ".cpp" and not re.search(rf"\b{path.name}", cmake):
            yield f"{package}/CMakeLists.txt lacks {path.relative_to(ROOT)}"


def problems() -> Iterator[str]:
    for pattern in (
        "include/*/*",
        "lib/*/**/*.[ch]*",
        "tools/[im]*/*.[ch]*",
        "tools/examples/*/*.[ch]*",
    ):
        for path in ROOT.glob(pattern):
            name = str(path.relative_to(ROOT))
            for header in includes(path):
                if not is_allowed(name, header):
                    yield f"{name} may not include {header}"
    yield from build_problems("lib", "*/**/*.[chi]*")
    yield from build_problems("tools", "isa-probe/*")
    yield from build_problems("tools", "helper/*")
    yield from build_problems("unittests", "**/*_test.cpp")


if __name__ == "__main__":
    sys.exit("\n".join(sorted(set(problems()))) or None)
