#!/usr/bin/env python3
"""Prints the table of docs/triton.md: what each Triton builds unaided, with `env`, and enabled.

It needs the tools of `tools/test.sh compilers`, and no GPU.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[1]
TOOLS = SOURCE / "build/test-tools"
CLI = SOURCE / "build/bin/isa-probe"
RELEASES = ["3.1.0", "3.2.0", "3.3.1", "3.4.0", "3.5.1", "3.6.0", "3.7.1", "3.8.0", "3.9.0"]
# Each GPU, and its driver's CUDA level.
MACHINES = [("sm_80", "13.5"), ("sm_90", "13.5"), ("sm_90", "12.4")]
MACHINES += [(f"sm_{n}", "13.5") for n in (100, 103, 107, 110, 120, 121)]
MACHINES += [("gfx942", "13.5"), ("gfx950", "13.5")]


def output(*argv: Any, env: dict[str, str]) -> Any:
    return json.loads(subprocess.run(argv, env=env, capture_output=True, check=False).stdout)


def works(gpu: str, driver: str, options: dict[str, str] | None, env: dict[str, str]) -> bool:
    with tempfile.TemporaryDirectory() as cache:
        client = SOURCE / "unittests/end_to_end/triton_client.py"
        env = env | {"TRITON_CACHE_DIR": cache}
        files = output(sys.executable, client, json.dumps(options), gpu, env=env)[gpu].get("files")
        argv = [str(CLI), "inspect", *(files or ()), "--gpu", gpu, "--driver", driver]
        return bool(files) and not subprocess.run(argv, capture_output=True, check=False).returncode


def least_help(gpu: str, driver: str, env: dict[str, str]) -> str:
    if works(gpu, driver, None, env):
        return "alone"
    argv = ["--json", "--gpu", gpu, "--driver", driver, "--python", sys.prefix]
    if works(gpu, driver, None, env | output(CLI, "env", *argv, env=env).get("variables", {})):
        return "env"
    return "**enable**" if works(gpu, driver, {"driver": driver}, env) else "refused"


def main(site: Path) -> None:
    (site / "isaprobe").mkdir()
    for entry in [*SOURCE.glob("python/isaprobe/*.py"), SOURCE / "build/lib"]:
        (site / "isaprobe" / entry.name).symlink_to(entry)
    names = [gpu if driver == "13.5" else f"{gpu}, CUDA {driver}" for gpu, driver in MACHINES]
    print("| Triton |", " | ".join(names), "|\n|" + " --- |" * (len(names) + 1))
    for release in RELEASES:
        path = ":".join(f"{TOOLS}/{name}/bin" for name in ("cuda-12.9", "cuda-13.5", "llvm-22"))
        env = {"PYTHONPATH": f"{TOOLS}/triton-{release}:{site}", "PATH": f"{path}:/usr/bin:/bin"}
        cells = [least_help(gpu, driver, env) for gpu, driver in MACHINES]
        print(f"| {release} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
