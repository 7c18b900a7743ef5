#!/usr/bin/env python3
"""Measures Compile() beside the programs that it replaces, for docs/performance.md."""

import json
import os
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

from timing import BUILD, CLI, TOOLS, figure, heading, row, run_once

SINE = (BUILD.parent / "tools/examples/consumer/sine.ll").read_text()
KERNELS = {
    "sm_90": SINE,
    "gfx942": SINE.replace("__nv_sinf", "__ocml_sin_f32").replace("ptx_", "amdgpu_"),
}


def pipeline(gpu: str, source: Path) -> str:
    """The same work by llvm-link, opt, llc and ptxas or ld.lld, one after the other."""
    (plan,) = json.loads(subprocess.check_output([CLI, "plan", "--json", "--gpu", gpu]))["plans"]
    llvm, target = TOOLS / "llvm-22/bin", plan["llvm"]
    flags = [
        "-O3",
        "-mtriple",
        target["triple"],
        "-mcpu",
        target["cpu"],
        f"-mattr={target['features']}",
    ]
    if plan["vendor"] == "amd":
        kind, last = "obj", [plan["linker"]["path"], "-shared"]
    else:
        kind, last = "asm", [plan["assembler"]["path"], "-arch", plan["arch"]]
    steps = [
        [llvm / "llvm-link", "--only-needed", "--internalize", source, *plan["bitcode"], "-o", "1"],
        [llvm / "opt", *flags, "1", "-o", "2"],
        [llvm / "llc", *flags, f"-filetype={kind}", "2", "-o", "3"],
        [*last, "3", "-o", "4"],
    ]
    return " && ".join(shlex.join(map(str, step)) for step in steps)


def main(folder: Path) -> None:
    subprocess.check_call(
        ["cmake", "--build", BUILD, "-t", "compile_bench"], stdout=subprocess.DEVNULL
    )
    os.environ["ISA_PROBE_PTXAS"] = str(TOOLS / "cuda-13.1/bin/ptxas")
    os.environ["ISA_PROBE_DEVICE_LIBS"] = str(TOOLS / "rocm-6.4.3/lib/amdgcn/bitcode")
    os.environ["ROCM_PATH"] = str(TOOLS / "llvm-22")
    os.chdir(folder)
    heading("Compiling")
    for gpu, text in KERNELS.items():
        source = folder / f"{gpu}.ll"
        source.write_text(text)
        script = pipeline(gpu, source)
        theirs = [run_once(["/bin/sh", "-c", script]) for _ in range(15)]
        lines = subprocess.check_output([BUILD / "bin/compile_bench", source, gpu], text=True)
        theirs += [run_once(["/bin/sh", "-c", script]) for _ in range(15)]
        t = {name: float(value) for name, value in map(str.split, lines.splitlines())}
        row(f"Warm `Compile`, {gpu}", "0.4x the programs", t["compile"], statistics.median(theirs))
        ours = t["machine"] + t["prepare"] + t["link"] + max(0, t["build"] - t["tool"])
        row(f"Our share of it, {gpu}", "0.1x", ours, t["compile"])
        memory = f"{t['resident_100']:.1f} MB, {t['resident_1000']:.1f} MB"
        figure(f"Resident after 100 and 1,000 compiles, {gpu}", "flat", memory)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
