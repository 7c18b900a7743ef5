#!/usr/bin/env python3
"""Records what real builds of ptxas and LLVM support, into lib/core/model/recorded_*.inc.

Rows are only ever added: snapshots refer to them.
--copy takes another packaging of a recorded ptxas, such as conda-forge's or one for aarch64, which
is run under qemu-user. With --check nothing is written, and a build whose row differs is an error.
"""

import argparse
import platform
import re
import subprocess
import sys
import tempfile
import textwrap
from itertools import groupby
from pathlib import Path

HERE = Path(__file__).resolve().parent
MODEL = HERE.parents[1] / "lib/core/model"
HEADER = "// Written by tools/dev/record_facts.py from real builds. Do not edit.\n"
Version = tuple[int, ...]


def output(*argv: object) -> str:
    """Both streams of a tool, whatever its exit status."""
    done = subprocess.run(
        [str(arg) for arg in argv], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    return done.stdout + done.stderr


def find(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    if not match:
        sys.exit(f"expected /{pattern}/ in:\n{text[:500]}")
    return match[1]


def numbers(version: str) -> Version:
    return tuple(map(int, re.findall(r"\d+", version)))


def ptx_list(versions: list[Version]) -> str:
    """Writes runs of neighbouring versions as in '7.0-7.8'."""
    words = []
    for _, group in groupby(enumerate(sorted(versions)), lambda e: (e[1][0], e[1][1] - e[0])):
        run = [f"{major}.{minor}" for _, (major, minor) in group]
        words.append(run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}")
    return " ".join(words)


def sm_list(names: list[str]) -> str:
    return " ".join(sorted(set(names), key=lambda name: (numbers(name), name)))


def braces(values: Version) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def literal(text: str) -> str:
    lines = textwrap.wrap(text, 96, break_long_words=False, break_on_hyphens=False)
    return "\n ".join(f'"{line} "' for line in lines[:-1]) + (
        ("\n " if lines[1:] else "") + f'"{lines[-1]}"'
    )


def file_rows(ptxas: Path) -> list[str]:
    """Where the build string lies in it and in its nvlink. Its facts must be those recorded."""
    machine = {62: "x86_64", 183: "aarch64"}[ptxas.read_bytes()[18]]
    qemu = [f"qemu-{machine}-static", "-L", f"/usr/{machine}-linux-gnu"]
    command = [ptxas] if machine == platform.machine() else [*qemu, ptxas]
    banner = output(*command, "--version")
    version, build = braces(numbers(find(r", V([\d.]+)", banner))), find(r"Build (\S+)", banner)
    table = (MODEL / "recorded_cuda.inc").read_text().replace('"\n "', "")
    facts = find(re.escape(version) + r', ".*",\n (.*\n.*)', table)
    newest = newest_ptx(*command)
    if not facts.endswith(f'{newest[0]}.{newest[1]}",\n "{targets_of(*command)}"}},'):
        sys.exit(f"{ptxas} differs from the recorded build {version}")
    files = {name: ptxas.with_name(name) for name in ("ptxas", "nvlink")}
    return [
        f'{{{version}, "{machine}", "{name}", {file.stat().st_size}, '
        f'{file.read_bytes().index(build.encode())}, "{build}"}},\n'
        for name, file in files.items()
        if file.exists()
    ]


def newest_ptx(*ptxas: object) -> Version:
    probe = output(*ptxas, "--input-as-string", ".version 99.99")
    return numbers(find(r"current version is '(.*)'", probe))


def targets_of(*ptxas: object) -> str:
    return sm_list(re.findall(r"'sm_(\d+[af]?)'", output(*ptxas, "--help")))


def accepts(ptxas: Path, version: Version) -> bool:
    return "Unsupported .version" not in output(
        ptxas, "--input-as-string", f".version {version[0]}.{version[1]}\n"
    )


def cuda_row(ptxas: Path) -> str:
    banner = output(ptxas, "--version")
    build = find(r"Build (\S+)", banner)
    listed = re.findall(r"^\d+\.\d+$", output(ptxas, "--list-version"), re.M)
    versions = [numbers(version) for version in listed]
    if not versions:
        newest = newest_ptx(ptxas)
        tried = [(major, minor) for major in range(1, newest[0] + 1) for minor in range(10)]
        versions = [version for version in tried if version <= newest and accepts(ptxas, version)]
    version = braces(numbers(find(r", V([\d.]+)", banner)))
    lists = map(literal, (ptx_list(versions), targets_of(ptxas)))
    return f'{{{version}, "{build}",\n ' + ",\n ".join(lists) + "},\n"


def llvm_row(prefix: Path) -> str:
    """`prefix` needs only LLVM's headers and its shared library."""
    library = next(prefix.resolve().glob("lib/libLLVM-[0-9]*.so"))
    with tempfile.TemporaryDirectory() as scratch:
        dumper = Path(scratch, "dump")
        flags = [
            "-w",
            "-std=c++17",
            "-fno-rtti",
            f"-I{prefix}/include",
            f"-Wl,-rpath,{library.parent}",
        ]
        source = HERE / "dump_gfx_features.cpp"
        subprocess.check_call(
            ["c++", *flags, source, library, "-Wl,--allow-shlib-undefined", "-o", dumper]
        )

        def tables(triple: str) -> list[list[str]]:
            parts = output(dumper, triple).split("Available ")[1:3]
            return [re.findall(r"^  (\S+) +- ", part, re.M) for part in parts]

        sm, nvptx_features = tables("nvptx64")
        processors, features = tables("amdgcn")
        gfx = [name for name in processors if name.startswith("gfx")]
        dump = subprocess.check_output([dumper, ",".join(features), *gfx], text=True)
    words = []
    for name, *has in map(str.split, dump.splitlines()):
        groups = [features[i : i + 4] for i in range(0, len(features), 4)]
        digits = [sum((f in has) << bit for bit, f in enumerate(group)) for group in groups]
        words.append(name + "=" + "".join(f"{digit:x}" for digit in digits))
    ptx: list[Version] = [divmod(int(f[3:]), 10) for f in nvptx_features if f.startswith("ptx")]
    fields = [sm_list([n[3:] for n in sm]), ptx_list(ptx), " ".join(features), " ".join(words)]
    # The headers may be of another patch release than the library.
    version = braces(numbers(find(r"\0LLVM(\d+\.\d+\.\d+)", library.read_text("latin-1"))))
    return f"{{{version},\n " + ",\n ".join(map(literal, fields)) + "},\n"


def merge(table: Path, new_rows: list[str], key_parts: int, check: bool) -> bool:
    """Adds `new_rows` to `table`. Returns whether all of them agree with it."""

    def split(row: str) -> tuple[Version, str]:
        version, _, facts = row.partition("}")
        return numbers(version)[:key_parts], facts

    text = table.read_text() if table.exists() else ""
    rows = {split(row)[0]: row for row in re.findall(r'^\{\{.*?"\},\n', text, re.M | re.S)}
    agree = True
    for row in new_rows:
        key, facts = split(row)
        if (check and key not in rows) or split(rows.setdefault(key, row))[1] != facts:
            print(f"{table.name}: {key} is missing or recorded differently", file=sys.stderr)
            agree = False
    if not check:
        table.write_text(HEADER + "".join(rows[key] for key in sorted(rows)))
    return agree


def merge_files(table: Path, new_rows: set[str], check: bool) -> bool:
    rows = set(table.read_text().splitlines(keepends=True)[1:])
    if not check:
        table.write_text(HEADER + "".join(sorted(rows | new_rows, key=lambda r: (numbers(r), r))))
        return True
    sys.stderr.writelines(f"{table.name} lacks {row}" for row in new_rows - rows)
    return new_rows <= rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ptxas", type=Path, nargs="*", default=[])
    parser.add_argument("--copy", type=Path, nargs="*", default=[])
    parser.add_argument("--llvm", type=Path, nargs="*", default=[])
    parser.add_argument("--check", action="store_true")
    args = parser.parse_args()
    cuda = merge(MODEL / "recorded_cuda.inc", list(map(cuda_row, args.ptxas)), 3, args.check)
    llvm = merge(MODEL / "recorded_llvm.inc", list(map(llvm_row, args.llvm)), 1, args.check)
    rows = {row for ptxas in args.ptxas + args.copy for row in file_rows(ptxas)}
    files = merge_files(MODEL / "recorded_cuda_files.inc", rows, args.check)
    return 0 if cuda and llvm and files else 1


if __name__ == "__main__":
    sys.exit(main())
