#!/usr/bin/env python3
"""Measures `check` and `report --error` on real environments, for docs/performance.md.

Usage: measure_frameworks.py FRAMEWORKS VLLM, two virtual environments: one with PyTorch, Triton
and JAX, and one with vLLM.
"""

import sys
import tempfile
from pathlib import Path

from timing import CLI, Command, figure, heading, peak_megabytes, row, side_by_side

ERROR = "ImportError: libcudnn.so.8: cannot open shared object file: No such file or directory"


def main(frameworks: Path, vllm: Path) -> None:
    heading("Judging")
    machine = ["--gpu=sm_90", "--driver=13.0"]
    ours: Command = [CLI, "check", "--python", frameworks, *machine, "--framework=torch,triton,jax"]
    theirs: Command = [frameworks / "bin/python", "-m", "torch.utils.collect_env"]
    row("`check` of three frameworks", "0.067x `collect_env`", *side_by_side(ours, theirs, 0, 5))
    figure("Its peak memory", "60 MB", f"{peak_megabytes(ours):.1f} MB")

    check: Command = [CLI, "check", "--python", vllm, *machine]
    importing: Command = [vllm / "bin/python", "-c", "import vllm"]
    row("`check` of vLLM", "0.2x importing it", *side_by_side(check, importing, 0, 5))
    figure("Its peak memory", "150 MB", f"{peak_megabytes(check):.1f} MB")

    report: Command = [CLI, "report", "--python", vllm, *machine, "--error"]
    row("`report --error` there", "`check` + 0.2 s", *side_by_side([*report, ERROR], check, 0, 9))
    with tempfile.NamedTemporaryFile("w") as log:
        log.write("a b\n" * (4 << 20))
        log.flush()
        piped: Command = ["sh", "-c", '"$@" < "$0"', log.name, *report]
        added = peak_megabytes(piped) - peak_megabytes([*report, "a b"])
    figure("Memory that a 16 MiB log adds", "64 MB", f"{added:.1f} MB")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
