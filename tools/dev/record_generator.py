#!/usr/bin/env python3
"""Records a digest of the sources that decide what code a plan gives. Fingerprints include it.

Usage: record_generator.py [--check]. With --check, a stale digest is an error.
"""

import hashlib
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RECORD = ROOT / "lib/core/model/recorded_generator.inc"
SOURCES = [
    "include/isaprobe/build.h",
    "lib/core/*/providers/*",
    "lib/core/amd/negotiate/bitcode.cpp",
    "lib/codegen/*",
    "lib/doctor/commands/compile/*generator.cpp",
    "lib/doctor/commands/exports/flags.cpp",
    "lib/mlir/*",
    "lib/core/vendors/build.cpp",
    "lib/core/vendors/generated.cpp",
    "python/isaprobe/_triton_*.py",
]


def record() -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in SOURCES for path in ROOT.glob(pattern)):
        digest.update(path.read_text().encode())
    return (
        f'// Written by tools/dev/record_generator.py. Do not edit.\n"{digest.hexdigest()[:32]}"\n'
    )


if __name__ == "__main__":
    if RECORD.exists() and RECORD.read_text() == record():
        sys.exit()
    if sys.argv[1:]:
        sys.exit("The code generator has changed. Run tools/dev/record_generator.py.")
    RECORD.write_text(record())
