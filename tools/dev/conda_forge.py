#!/usr/bin/env python3
"""Installs conda-forge's packages into a folder, with no conda and no root.

Usage: conda_forge.py PREFIX SPEC...
"""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path


async def install(prefix: Path, specs: list[str], only_first: bool = False) -> None:
    import rattler

    host = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=host)
    if only_first:
        records = [r for r in records if specs[0].startswith(r.name.normalized + "=")]
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    asyncio.run(install(Path(sys.argv[1]).resolve(), sys.argv[2:]))
