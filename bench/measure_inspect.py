#!/usr/bin/env python3
"""Measures `isa-probe inspect` beside cuobjdump and unzip, for docs/performance.md.

Usage: measure_inspect.py ENVIRONMENT, a virtual environment with PyTorch and its CUDA libraries.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import (
    CLI,
    TOOLS,
    Command,
    figure,
    heading,
    peak_private_megabytes,
    row,
    side_by_side,
)

INSPECT: Command = [CLI, "inspect", "--gpu=sm_90", "--driver=13.0"]


def many_files(folder: Path, count: int) -> Command:
    ptx = ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }"
    argv: Command = [TOOLS / "cuda-13.1/bin/ptxas", "-arch=sm_90", "-ias", ptx, "-o", "/dev/stdout"]
    cubin = subprocess.check_output(argv)
    for index in range(count):
        path = folder / f"{count}/{index // 50}/{index}.cubin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cubin)
    return [*INSPECT, folder / str(count)]


def main(environment: Path, scratch: Path) -> None:
    heading("Inspecting")
    library = next(environment.rglob("libcublasLt.so.*"))
    name = f"cuBLASLt ({library.stat().st_size / 1e6:.0f} MB)"
    theirs: Command = [TOOLS / "cuobjdump/bin/cuobjdump", "-lelf", "-lptx", library]
    row(name, "0.01x cuobjdump", *side_by_side([*INSPECT, library], theirs, 0, 5))
    figure("Its private memory", "30 MB", f"{peak_private_megabytes([*INSPECT, library]):.1f} MB")
    files = sum(path.is_file() for path in environment.rglob("*"))
    find: Command = ["/usr/bin/find", environment, "-type", "f", "-exec", "head", "-c4", "{}", "+"]
    name = f"An environment with PyTorch ({files:,} files)"
    row(name, "4x reading each file's start", *side_by_side([*INSPECT, environment], find, 0, 9))
    (wheel,) = TOOLS.glob("wheels/bitsandbytes*")
    unzip: Command = ["/usr/bin/unzip", "-t", wheel]
    row("The bitsandbytes wheel", "1.5x `unzip -t`", *side_by_side([*INSPECT, wheel], unzip, 0, 5))
    large, small = many_files(scratch, 20_000), many_files(scratch, 2_000)
    row("20,000 cubins", "10x 2,000", *side_by_side(large, small, 0, 5))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
