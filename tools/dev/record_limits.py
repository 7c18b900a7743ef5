#!/usr/bin/env python3
"""Records the limits that real ptxas and LLVM builds tell, in lib/core/model/recorded_limits.inc.

Usage: record_limits.py [--check] TOOLS, where TOOLS is the folder that tools/test.sh fills.
"""

from __future__ import annotations

import functools
import itertools
import os
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

import feature_lines

OUTPUT = Path(__file__).resolve().parents[2] / "lib/core/model" / "recorded_limits.inc"
CUDAS = ["11.8", "12.0", "12.6", "12.8", "12.9", "13.0", "13.1", "13.5"]
# A processor's facts come from the first of these that has it.
LLVMS = ["llvm-22/bin/clang", "llvm-23/bin/clang-23", "llvm-19/bin/llc"]
SIMDS = 4  # In a compute unit, or from gfx10 in a workgroup processor.


def output(*argv: object, text: str = "") -> str:
    done = subprocess.run(list(map(str, argv)), input=text, capture_output=True, text=True)
    return done.stdout + done.stderr


def found(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    if match is None:
        sys.exit(f"no {pattern!r} in:\n{text[:2000]}")
    return match[1]


class Ptxas:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.targets = sorted(set(re.findall(r"'sm_(\w+)'", output(path, "--help"))))
        too_new = self.assemble("75", "", version="99.0")
        self.version = found(r"current version is '([\d.]+)'", too_new)

    def assemble(self, target: str, body: str, version: str = "") -> str:
        """What ptxas says. The body starts on line 4."""
        head = f".version {version or self.version}\n.target sm_{target}\n.address_size 64\n"
        arch = f"-arch=sm_{target}"
        return output(self.path, arch, "-o", os.devnull, "--input-as-string", head + body)

    def static_shared_bytes(self, target: str) -> int:
        body = ".entry k() { .shared .b8 s[999999]; st.volatile.shared.b8 [s], 1; ret; }"
        return int(found(r"(0x\w+) max", self.assemble(target, body)), 16)

    def most_blocks(self, target: str, threads: int) -> int:
        """The greatest .minnctapersm that draws no warning."""
        counts = range(1, 66)
        kernels = (f".entry k{n}() .maxntid {threads} .minnctapersm {n} {{ ret; }}" for n in counts)
        refused = re.findall(r"\bk(\d+)\b", self.assemble(target, "\n".join(kernels)))
        return min(map(int, refused)) - 1

    def tensor_memory_columns(self, number: str) -> int:
        if f"{number}a" not in self.targets:
            return 0
        allocate = "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [r], 4096"
        said = self.assemble(f"{number}a", f".entry k() {{ .reg .b32 r; {allocate}; ret; }}")
        return 0 if "not supported on" in said else int(found(r"\.\.(\d+)\]", said))


def nvidia_rows(tools: Path) -> Iterator[str]:
    releases = {cuda: Ptxas(tools / f"cuda-{cuda}/bin/ptxas") for cuda in CUDAS}
    newest = {target: ptxas for ptxas in releases.values() for target in ptxas.targets}
    yield "constexpr RecordedSm kRecordedSm[] = {"
    for number in sorted(filter(str.isdigit, newest), key=int):
        ptxas = newest[number]
        warps, blocks = 4 * ptxas.most_blocks(number, 128), ptxas.most_blocks(number, 1)
        yield f"{{{number}, {warps}, {blocks}, {ptxas.tensor_memory_columns(number)}}},"
    yield "};\nconstexpr RecordedStaticShared kRecordedStaticShared[] = {"
    for target in sorted(newest, key=lambda name: (int(name.rstrip("af")), name)):
        sizes = {
            cuda: ptxas.static_shared_bytes(target)
            for cuda, ptxas in releases.items()
            if target in ptxas.targets
        }
        # ptxas 12.6 states more than a block may have, which later releases take back.
        last = None
        for index, cuda in enumerate(sizes):
            if (size := min(list(sizes.values())[index:])) != last:
                yield f'{{"sm_{target}", {cuda.replace(".", ", ")}, {size}}},'
                last = size
    yield "};"


class Llvm:
    """A clang, or an llc with an llvm-mc beside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_clang = path.name.startswith("clang")
        self.target = (
            "--target=amdgcn-amd-amdhsa" if self.is_clang else "-mtriple=amdgcn-amd-amdhsa"
        )
        listing = output(path, self.target, "-mcpu=help", *["-nogpulib"] * self.is_clang)
        listing = listing.partition("Available features")[0]
        self.processors = set(re.findall(r"^\s+(gfx(?:\w{3,4}|[\d-]+generic))\s", listing, re.M))

    def compile(self, processor: str, module: str) -> str:
        flags = [
            "-S",
            "-O1",
            "-nogpulib",
            "-fverbose-asm",
            "-Xclang",
            "-disable-llvm-passes",
            "-xir",
        ] * self.is_clang
        return output(
            self.path, self.target, f"-mcpu={processor}", *flags, "-", "-o", "-", text=module
        )

    def accepted(self, processor: str, lines: dict[str, str]) -> list[str]:
        argv: list[object] = [self.path.with_name("llvm-mc"), "-triple=amdgcn-amd-amdhsa"]
        if self.is_clang:
            argv = [self.path, self.target, "-c", "-nogpulib", "-xassembler", "-"]
        text = "\n".join(lines.values()) + "\n"
        said = output(*argv, f"-mcpu={processor}", "-o", os.devnull, text=text)
        rejected = set(re.findall(r":(\d+):\d+: error", said))
        return [name for line, name in enumerate(lines, start=1) if str(line) not in rejected]


def amd_kernel(name: str, wave: int, threads: int, registers: str = "v0", lds: int = 0) -> str:
    """A kernel that uses all registers up to those named, as in "v63 s40"."""
    clobbers = ",".join(f"~{{{register}}}" for register in registers.split())
    return (
        f"@{name}.lds = addrspace(3) global [{lds} x i8] undef\n" * (lds > 0)
        + f'define amdgpu_kernel void @{name}() "amdgpu-flat-work-group-size"="{threads},{threads}"'
        + f' "target-features"="+wavefrontsize{wave}" {{\n'
        + f"store volatile i8 0, ptr addrspace(3) @{name}.lds\n" * (lds > 0)
        + f'call void asm sideeffect "", "{clobbers}"()\nret void }}\n'
    )


def greedy_kernel(wave: int) -> str:
    """A kernel that wants more registers than any processor lets a thread have."""
    names = [f"%v{n}" for n in range(33)]
    place = "ptr addrspace(1) null"
    values = "".join(f"{name} = load volatile <32 x i32>, {place}\n" for name in names)
    uses = "".join(f"store volatile <32 x i32> {name}, {place}\n" for name in names)
    return amd_kernel("greedy", wave, wave).replace("ret void", values + uses + "ret void")


def figures(name: str, assembly: str) -> list[int]:
    return [int(figure) for figure in re.findall(rf"; {name}: (\d+)", assembly)]


def register_file(samples: Iterable[tuple[int, int]], slots: int) -> tuple[int, int]:
    """The one size and granule, for a lane, that give LLVM's waves for every register count."""
    counts = list(samples)
    (only,) = (
        (size, granule)
        for size, granule in itertools.product(range(256, 2049, 256), (4, 8, 12, 16, 24, 32))
        if all(min(slots, size // (-(-n // granule) * granule)) == waves for n, waves in counts)
    )
    return only


def amd_row(llvm: Llvm, processor: str, wave: int, lds: int) -> str:
    kernel = functools.partial(amd_kernel, wave=wave)
    module = kernel("free", threads=wave) + kernel("pairs", threads=2 * wave)
    module += kernel("full", threads=SIMDS * wave, lds=lds)
    vector_counts, scalar_counts = range(0, 256, 4), range(40, 100, 3)
    module += "".join(kernel(f"v{n}", threads=wave, registers=f"v{n}") for n in vector_counts)
    module += "".join(kernel(f"s{n}", threads=wave, registers=f"s{n}") for n in scalar_counts)
    module += greedy_kernel(wave)
    assembly = llvm.compile(processor, module)
    waves = figures("Occupancy", assembly)
    slots, pairs, full = waves[:3]
    split = 3 + len(vector_counts)
    vectors = figures("NumVGPRsForWavesPerEU", assembly)
    size, granule = register_file(zip(vectors[3:split], waves[3:split], strict=True), slots)
    scalars = figures("NumSGPRsForWavesPerEU", assembly)
    samples = list(zip(scalars[split:-1], waves[split:-1], strict=True))
    # 0 if scalar registers never limit, and -1 if no one size explains LLVM's figures.
    budgets = [0] if all(count == slots for _, count in samples) else []
    budgets += [b for b in range(128, 2049, 32) if all(min(slots, b // n) == w for n, w in samples)]
    row = [wave, lds, full * lds, SIMDS * slots, 2 * pairs, size, granule]
    row.append(-(-vectors[-1] // 256) * 256)  # The allocator may leave a few of the last bank.
    row.append(budgets[0] if budgets else -1)
    return f'{{"{processor}", {", ".join(map(str, row))}}},'


def llvm_by_processor(tools: Path) -> dict[str, Llvm]:
    builds = [Llvm(tools / name) for name in reversed(LLVMS)]
    chosen = {processor: llvm for llvm in builds for processor in llvm.processors}
    return dict(sorted(chosen.items()))


def amd_rows(tools: Path) -> Iterator[str]:
    processors = llvm_by_processor(tools)
    yield "constexpr RecordedGfx kRecordedGfx[] = {"
    for processor, llvm in processors.items():
        default = llvm.compile(processor, "define amdgpu_kernel void @k() { ret void }")
        wave = int(found(r"\.wavefront_size: (\d+)", default))
        oversized = llvm.compile(processor, amd_kernel("k", wave, wave, lds=999999))
        lds = int(found(r"exceeds limit \((\d+)\)", oversized))
        has_both = wave == 32 and ".amdhsa_workgroup_processor_mode" in default
        for size in (32, 64) if has_both else (wave,):
            yield amd_row(llvm, processor, size, lds)
    yield "};\nconstexpr RecordedInstructions kRecordedInstructions[] = {"
    for processor, llvm in processors.items():
        names = " ".join(llvm.accepted(processor, feature_lines.AMD))
        parts = textwrap.wrap(names, 90, drop_whitespace=False, break_on_hyphens=False) or [""]
        yield f'{{"{processor}",' + "".join(f'\n "{part}"' for part in parts) + "},"
    yield "};"


def main() -> int:
    tools = Path(sys.argv[-1])
    rows = [*nvidia_rows(tools), *amd_rows(tools)]
    text = "// Written by tools/dev/record_limits.py from real builds. Do not edit.\n"
    text += "\n".join(rows) + "\n"
    if "--check" not in sys.argv:
        OUTPUT.write_text(text)
    elif text != OUTPUT.read_text():
        sys.exit(f"{OUTPUT} is not what the tools say")
    return 0


if __name__ == "__main__":
    sys.exit(main() if len(sys.argv) > 1 else __doc__)
