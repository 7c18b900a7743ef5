#!/usr/bin/env python3
"""Writes lib/doctor/read/records/recorded_frameworks.inc from what real Triton and JAX wheels do.

Run it with build/venv/bin/python, after `tools/test.sh compilers` has fetched the wheels.
"""

import importlib
import inspect
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "build/test-tools"
SM = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 107, 110, 120, 121]
GFX = re.findall(r"\w+", "900 906 908 90a 942 950 1010 1030 1031 1032 1100 1101 1102 1103")
GFX += ["1150", "1151", "1200", "1201", "1250"]
VARIABLES = ["TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH", "TRITON_PTXAS-BLACKWELL_PATH"]
KERNEL = """
import triton, triton.language as tl
@triton.jit
def kernel(data):
    x = tl.load(data + tl.arange(0, 256))
    tl.store(data, tl.sum(x, 0))
"""


def survives(action: Callable[[], Any], environment: dict[str, str]) -> bool:
    """In a child, since LLVM aborts."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        os.dup2(2, 1)
        os.environ.update(environment)
        action()
        os._exit(0)
    finally:
        os._exit(1)


def version_of(ptxas: Path) -> str:
    return subprocess.check_output([ptxas, "--version"], text=True).split(", V")[1].split()[0]


def newest_cuda(ptx_for: Callable[[str], int]) -> str:
    """The last release before Triton refuses one, or writes a PTX that its ptxas lacks."""
    table = (ROOT / "lib/core/model/recorded_cuda.inc").read_text()
    builds = re.findall(r'\{\{(\d+), (\d+), \d+\},.*?"[\d. -]*(\d\.\d)",', table, re.S)
    last = ""
    for major, minor, ptx in builds:
        try:
            if ptx_for(f"{major}.{minor}") > int(ptx.replace(".", "")):
                return last
        except RuntimeError:
            return last
        last = f"{major}.{minor}"
    return ""


def triton_row(wheel: Path, scratch: Path) -> list[Any]:
    (scratch / "trial.py").write_text(KERNEL)
    sys.path[:0] = [str(wheel), str(scratch)]
    os.environ |= {"TRITON_CACHE_DIR": str(scratch), "TRITON_ALWAYS_COMPILE": "1"}
    triton, trial = map(importlib.import_module, ("triton", "trial"))
    source = triton.compiler.ASTSource
    by_name = triton.__version__ >= "3.2" or "constexprs" in inspect.signature(source).parameters

    def build(*target: Any) -> None:
        kernel = source(trial.kernel, {"data" if by_name else 0: "*fp32"})
        done = triton.compile(kernel, target=triton.backends.compiler.GPUTarget(*target))
        (scratch / "binary").write_bytes(done.kernel)

    # Each variable names a wrapper that says how it was called.
    log, wrappers = scratch / "log", {}
    for name in [*VARIABLES, "TRITON_HIP_LLD_PATH"]:
        wrappers[name] = str(scratch / name)
        (scratch / name).write_text(f'#!/bin/sh\necho {name} "$@" >{log}\nexec "$REAL" "$@"\n')
        (scratch / name).chmod(0o755)
    own = sorted((wheel / "triton/backends/nvidia/bin").glob("ptxas*"))
    others = [TOOLS / f"cuda-{release}/bin/ptxas" for release in ("13.5", "12.9")]
    targets, second, second_from = [], "", 0
    for sm in SM:
        attempt = partial(build, "cuda", sm, 32)
        if any(survives(attempt, wrappers | {"REAL": str(real)}) for real in own[::-1] + others):
            variable, rest = log.read_text().split(" ", 1)
            targets += re.findall(r"--gpu-name=sm_(\w+)", rest)
            if variable != VARIABLES[0] and not second:
                second, second_from = variable, sm
    log.unlink()
    lld = wrappers | {"REAL": str(TOOLS / "llvm-22/bin/ld.lld")}
    gfx = [f"gfx{n}" for n in GFX]
    gfx = [g for g in gfx if survives(partial(build, "hip", g, 64 if g[3] == "9" else 32), lld)]
    code_object = (scratch / "binary").read_bytes()[8] + 2 if log.exists() else 0
    nvidia = importlib.import_module("triton.backends.nvidia.compiler")
    metadata = next(wheel.glob("triton-*/METADATA")).read_text()
    floor = re.search(r"^Requires-Python: .*>=3\.(\d+)", metadata, re.M)
    row = [version_of(own[0]), version_of(own[-1]), second, second_from]
    return [
        *row,
        newest_cuda(nvidia.ptx_get_version),
        " ".join(targets),
        " ".join(gfx),
        code_object,
        int(floor[1]) if floor else 0,
    ]


def jax_fails(wheel: Path, sm: int) -> bool:
    cli = [ROOT / "build/bin/isa-probe", "verify", "--framework=jax", f"--gpu={sm}"]
    cuda = "13.5" if sm in (88, 107, 110) or ("cuda13" in wheel.name and sm >= 75) else "12.9"
    env = {"PYTHONPATH": str(wheel), "CUDA_ROOT": str(TOOLS / f"cuda-{cuda}")}
    newer = "cp312" in next(wheel.glob("jaxlib-*/WHEEL")).read_text()
    argv = [*cli, "--python", TOOLS / "python-3.12" if newer else sys.executable]
    return subprocess.run(list(map(str, argv)), env=env, capture_output=True).returncode != 0


def release(wheel: Path) -> list[int]:
    return [int(part) for part in wheel.name.rpartition("-")[2].split(".")]


def line(wheel: Path, fields: list[Any]) -> str:
    return f"    {{{{{str(release(wheel))[1:-1]}}}, {json.dumps(fields)[1:-1]}}},\n"


def main() -> None:
    text = "// Written by tools/dev/record_frameworks.py from real wheels. Do not edit.\n\n"
    text += f'constexpr char kTriedSm[] = "{" ".join(map(str, SM))}";\n'
    text += f'constexpr char kTriedGfx[] = "{" ".join("gfx" + name for name in GFX)}";\n\n'
    text += "constexpr RecordedTriton kRecordedTritons[] = {\n"
    for wheel in sorted(TOOLS.glob("triton-3*"), key=release):
        text += line(wheel, json.loads(subprocess.check_output([sys.executable, __file__, wheel])))
    text += "};\n\nconstexpr RecordedJax kRecordedJaxes[] = {\n"
    for wheel in sorted(TOOLS.glob("jax-cuda*"), key=release):
        failing = [str(sm) for sm in SM if sm >= 70 and jax_fails(wheel, sm)]
        text += line(wheel, [int(wheel.name[8:10]), " ".join(failing)])
    (ROOT / "lib/doctor/read/records/recorded_frameworks.inc").write_text(text + "};\n")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(triton_row(Path(sys.argv[1]), Path(folder))))
