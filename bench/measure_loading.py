#!/usr/bin/env python3
"""Measures how the time of `check` grows with symbols, libraries and packages.

The figures are for docs/performance.md.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import CLI, Command, heading, row, side_by_side

KERNEL = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }\n"


def define(name: str) -> str:
    return f".globl {name}\n.type {name}, @object\n.size {name}, 8\n{name}: .quad 0\n"


def link(path: Path, assembly: str, *flags: str | Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    command: Command = ["gcc", "-shared", "-nostdlib", "-xassembler", "-", "-xnone", "-o", path]
    flags = (*flags, "-Wl,-rpath,$ORIGIN,-z,noexecstack")
    subprocess.run([*command, "-Wl,--no-as-needed", *flags], input=assembly, text=True, check=True)


def add_package(folder: Path, assembly: str = "", *flags: str | Path) -> None:
    """A package with a module, one kernel, and the libraries that are in its folder by now."""
    link(folder / "_C.so", f".data\n.globl PyInit__C\nPyInit__C:\n{assembly}", *flags)
    (folder / "__init__.py").write_text("from . import _C\n")
    (folder / "k.ptx").write_text(KERNEL)
    add_metadata(folder)


def add_metadata(folder: Path) -> None:
    info = folder.with_name(f"{folder.name}-1.0.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {folder.name}\nVersion: 1.0\n")
    (info / "RECORD").write_text("".join(f"{folder.name}/{f.name},,\n" for f in folder.iterdir()))


def symbols(site: Path, count: int) -> None:
    """The library has only the old kind of hash table, as PaddlePaddle's have."""
    folder = site / "kern"
    defined = "".join(define(f"s{i}") for i in range(count))
    link(folder / "libs.so", f".data\n{defined}", "-Wl,--hash-style=sysv")
    add_package(folder, "".join(f".quad s{i}\n" for i in range(count)), f"-L{folder}", "-ls")


def libraries(site: Path, count: int) -> None:
    folder = site / "kern"
    for i in range(count):
        uses = f".quad s{i - 1}\n" if i else ""
        needs = [f"-L{folder}", f"-l{i - 1}", "-fuse-ld=gold"] if i else []
        link(folder / f"lib{i}.so", ".data\n" + define(f"s{i}") + uses, *needs)
    add_package(folder, "", f"-L{folder}", f"-l{count - 1}", "-fuse-ld=gold")


def packages(site: Path, count: int) -> None:
    add_package(site / "kern")
    for i in range(count - 1):
        add_metadata(shutil.copytree(site / "kern", site / f"kern{i}"))


def main() -> None:
    heading("Growth of `check`")
    cases: list[tuple[str, Callable[[Path, int], None], int]] = [
        ("symbols", symbols, 4000),
        ("libraries in a chain", libraries, 60),
        ("packages", packages, 40),
    ]
    for name, make, count in cases:
        with tempfile.TemporaryDirectory() as scratch:
            checks: list[Command] = []
            for size in (10 * count, count):
                site = Path(scratch, str(size), "site-packages")
                make(site, size)
                checks.append([CLI, "check", "--python", site, "--gpu=H100@570"])
            times = side_by_side(checks[0], checks[1], 0, 5)
            row(f"{10 * count:,} {name}", f"10x {count:,}", *times)


if __name__ == "__main__":
    main()
