#!/usr/bin/env python3
"""Writes the table of builds, from real wheels and conda packages.

Usage: record_catalog.py [NAME...]

Each wheel is unpacked alone in an otherwise empty system, where build/bin/isa-probe reads it. What
was read is kept in build/catalog, so a later run downloads only new releases; a first one downloads
about 100 GB. With names, the rows of all other packages stay as they are. What extends torch is
compared with it, so name torch with those. docs/choosing.md has the format.
"""

from __future__ import annotations

import ast
import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

import catalog_sources as sources
import conda_forge
from package_index import PYTHONS, Release, list_wheel, releases_of, unpack_wheel

ROOT = Path(__file__).resolve().parents[2]
CLI = os.environ.get("ISAPROBE_CLI", ROOT / "build/bin/isa-probe")
CACHE = ROOT / "build/catalog"
TABLE = ROOT / "lib/doctor/read/records/recorded_catalog.inc"
# libc itself is this machine's. With one of its own, the root would be read as an image.
SYSTEM = r"lib(m|dl|rt|util|pthread|z|gomp|gcc_s|stdc\+\+)\.so\.\d|ld-linux.*"
TORCH_LIBRARY = r"lib(torch|c10)\w*\.so"
Row = dict[str, Any]


def snapshot_of(site: Path) -> Row:
    """Only the C and C++ libraries are around it, so all else that it needs shows as missing."""
    root = site.with_name("root")
    (root / "usr/lib").mkdir(parents=True)
    for file in Path("/usr/lib").glob("*-linux-gnu/*.so.*"):
        if re.fullmatch(SYSTEM, file.name):
            shutil.copy(file, root / "usr/lib")
    argv = [CLI, "snapshot", "--sysroot", root, "--python", site]
    snapshot: Row = json.loads(subprocess.run(argv, capture_output=True, env={}).stdout)
    return snapshot


def symbols(files: list[Path], flag: str) -> list[str]:
    if not files:
        return []
    listing = subprocess.check_output(["nm", "-D", "-P", flag, *files], text=True)
    rows = (line.split() for line in listing.splitlines())
    return sorted({row[0].partition("@")[0] for row in rows if len(row) > 1 and row[1] != "w"})


def read_files(name: str, site: Path) -> Row:
    if name.endswith("-pjrt"):  # A plugin is read only beside JAX.
        (site / "jax").mkdir()
        (site / "jax/__init__.py").touch()
        version = next(site.glob("*.dist-info")).stem.partition("-")[2]
        (site / "jax/version.py").write_text(f"__version__ = '{version}'\n_version = '{version}'\n")
    snapshot = snapshot_of(site)
    packages = snapshot.get("environment", {}).get("packages", [])
    read: Row = {
        "package": next((each for each in packages if each["name"] == name), {}),
        "framework": next(iter(snapshot.get("frameworks", [])), {}),
    }
    facts: Row = json.loads(json.dumps(read).replace(f"{site}/", ""))
    libraries = [path for path in site.rglob("*.so") if path.stat().st_size]
    if name == "torch":
        own = [path for path in libraries if re.fullmatch(TORCH_LIBRARY, path.name)]
        facts["defines"] = symbols(own, "--defined-only")
        source = (site / "torch/cuda/__init__.py").read_text()
        table = re.search(r"(?ms)^PYTORCH_RELEASES_CODE_CC[^=]*= (.*?^})", source)
        indexes = ast.literal_eval(table[1]) if table else {}
        facts["indexes"] = {
            cuda: sorted(gpus["x86_64"] if isinstance(gpus, dict) else gpus)
            for cuda, gpus in indexes.items()
        }
    elif name in sources.EXTEND_TORCH:
        facts["imports"] = symbols(libraries, "--undefined-only")
    return facts


def cached(key: str, make: Callable[[], Row]) -> Row:
    path = CACHE / f"{key}.json"
    if not path.exists():
        path.write_text(json.dumps(make()))
    row: Row = json.loads(path.read_text())
    return row


def listing_of(release: Release) -> Row:
    def make() -> Row:
        metadata, files = list_wheel(release)
        names = {Path(file).name for file in files if re.search(r"/lib[^/]*\.so(\.\d+)*$", file)}
        return {"requires": metadata.get_all("Requires-Dist", []), "libraries": sorted(names)}

    return cached(f"{release.name}-{release.version}.listing", make)


def facts_of(release: Release) -> Row:
    def make() -> Row:
        print("Reading", release.name, release.version, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            site = Path(folder, "site-packages")
            unpack_wheel(release, site)
            return read_files(release.name, site)

    return cached(f"{release.name}-{release.version}", make)


def code_of(container: str) -> str:
    """ "3 cubin/sm_80/12.0 ptx/sm_90/8.4/zstd" gives "3 sm_80 compute_90@8.4*"."""
    words = []
    for word in container.split():
        kind, target, version, *flags = (*word.split("/"), "", "")
        if kind == "ptx":
            target = f"compute_{target[3:]}@{version}"
        elif kind == "hsaco":
            target = f"{target}@{version.partition('.')[0]}"
        elif kind != "cubin" and target:
            continue
        words.append((target or kind) + "*" * ("zstd" in flags))
    return " ".join(words)


def libraries_of(package: Row) -> list[Row]:
    libraries: dict[str, Row] = {}
    for library in package.get("kernels", []):
        flags = [
            key for key in ("module", "links_gpu", "leads", "loose", "unread") if key in library
        ]
        if not library.get("has_kernels") and not {"links_gpu", "leads"} & set(flags):
            continue
        failure = library.get("failure", {})
        code = [code_of(each) for each in library.get("containers", [])]
        row = {
            "gpus": [each for each in code if " " in each],
            "cuda": library.get("cuda"),
            "is": " ".join(
                [*flags, *["by_name"] * ("by_name" in failure), library.get("reach", "")]
            ).strip(),
            "needs": " ".join(failure["what"]) if failure and "kind" not in failure else "",
        }
        file = Path(library["path"]).name
        # Of those with no kernels, one that needs nothing says nothing.
        if row["gpus"] or row["needs"] or "unread" in flags:
            key = json.dumps(row) + (file if row["gpus"] else "")
            libraries.setdefault(key, {"file": re.sub(r"\.cpython.*", ".so", file), **row})
    return [{key: value for key, value in row.items() if value} for row in libraries.values()]


def requirements_of(texts: list[str], names: set[str], extras: list[str]) -> Iterator[str]:
    """Those on packages of the table that hold on Linux, with no extra or with one of `extras`."""
    linux = {"sys_platform": "linux", "platform_system": "Linux", "platform_machine": "x86_64"}
    linux |= {"python_version": "3.12", "python_full_version": "3.12.0"}
    for need in map(Requirement, texts):
        marker, need.marker, need.name = need.marker, None, canonicalize_name(need.name)
        if need.name not in names:
            continue
        if marker is None or marker.evaluate(linux | {"extra": ""}):
            yield str(need)
            continue
        for extra in extras or re.findall(r"extra == \"([\w-]+)", str(marker)):
            if marker.evaluate(linux | {"extra": extra}):
                yield f"{need}; extra == '{extra}'"


def python_range(minors: set[int]) -> str:
    holes = [f",!=3.{minor}.*" for minor in range(min(minors), max(minors)) if minor not in minors]
    last = "" if max(minors) == PYTHONS[-1] else f",<3.{max(minors) + 1}"
    return f">=3.{min(minors)}{last}{''.join(holes)}"


def wheel_row(release: Release, source: sources.Source, facts: Row, names: set[str]) -> Row:
    listing = listing_of(release)
    package, framework = facts.get("package", {}), facts.get("framework", {})
    offered = set(re.findall(r"extra ?== ?.([\w-]+)", " ".join(listing["requires"])))
    extras = [each for each in source.extras if set(each.split(",")) <= offered]
    wanted = [*{extra for each in extras for extra in each.split(",")}]
    wanted = [] if source.is_bundle else sorted(wanted) or ["none"]
    glibc = re.match(r"manylinux_(\d+)_(\d+)", release.platform)
    is_amd = "amd" in framework
    needs = [name for each in framework.get("failures", []) for name in each["what"]]
    row = {
        "name": release.name,
        "version": str(release.version),
        "project": source.project,
        "python": python_range(release.pythons),
        "glibc": ".".join(glibc.groups()) if glibc else "",
        "rocm" if is_amd else "cuda": framework.get("runtime") or package.get("cuda"),
        "extras": extras,
        "requires": list(requirements_of(listing["requires"], names, wanted)),
        "provides": " ".join(
            name
            for name in listing["libraries"]
            if source.is_vendors or re.fullmatch(TORCH_LIBRARY, name) and release.name == "torch"
        ),
        "needs": " ".join(needs),
        "needs_path": SpecifierSet(source.needs_path or "<0").contains(release.version),
        "libraries": libraries_of(package),
    }
    return {key: value for key, value in row.items() if value}


def torch_range(imports: set[str], torches: dict[str, set[str]]) -> str:
    """The releases of torch that define all that an extension takes from any of them."""
    # Its older releases also export parts of libstdc++.
    own = (name for name in imports if re.search("torch|3c10|2at|caffe2|THP", name))
    taken = {name for name in own if any(name in defined for defined in torches.values())}
    good = [version for version, defined in torches.items() if taken <= defined]
    if not taken or len(good) == len(torches):
        return ""
    if not good:
        sys.exit("No torch defines all that an extension takes from it")
    versions = list(torches)
    first, last = versions.index(good[0]), versions.index(good[-1])
    bounds = [f">={good[0]}"] + [f"!={each}" for each in versions[first:last] if each not in good]
    return "torch" + ",".join(bounds + [f"<={good[-1]}"] * (good[-1] != versions[-1]))


def rows_of(
    source: sources.Source,
    name: str,
    names: set[str],
    torches: dict[str, set[str]],
) -> Iterator[Row]:
    releases = [each for each in releases_of(name) if source.takes(each)]
    releases = releases[-1:] if source.only_newest else releases
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(listing_of, releases))
    # The fixes of one minor release of a vendor's library are for the same GPUs.
    last_of_minor = {each.version.release[:2]: each for each in releases}
    for release in reversed(releases):
        read = last_of_minor[release.version.release[:2]] if source.is_vendors else release
        facts = facts_of(read) if source.has_kernels else {}
        row = wheel_row(release, source, facts, names)
        if read is not release and "libraries" in row:
            row["source"] = f"the wheel of {read.version}"
        if pin := torch_range(set(facts.get("imports", [])), torches):
            row["works_with"] = [pin]
        yield row
        if "defines" in facts:
            torches[row["version"]] = set(facts["defines"])
            yield from sources.other_torch_builds(row, facts["indexes"])


def conda_row(spec: str) -> Row:
    """conda-forge keeps PyTorch's kernels in libtorch."""
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "prefix")
        _, version, build = spec.split("=")
        os.environ |= {"CONDA_OVERRIDE_CUDA": "13.0", "RATTLER_CACHE_DIR": f"{folder}/cache"}
        asyncio.run(conda_forge.install(prefix, [f"libtorch=={version} {build}"], only_first=True))
        site = Path(folder, "site-packages")
        (site / "kernels").mkdir(parents=True)
        (site / "kernels/__init__.py").touch()
        (prefix / "lib/libtorch_cuda.so").rename(site / "kernels/libtorch_cuda.so")
        (package,) = snapshot_of(site)["environment"]["packages"]
    (library,) = libraries_of(package)
    cuda = f"{build[4:6]}.{build[6]}"
    kernels = {"file": library["file"], "gpus": library["gpus"]}
    return {
        "name": "torch",
        "version": version,
        "index": "conda-forge",
        "conda": spec,
        "cuda": cuda,
        "libraries": [kernels],
    }


def main(only: list[str]) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    names = {name for source in sources.SOURCES for name in source.names.split()}
    if unknown := set(only) - names - {"pytorch"}:
        sys.exit(f"catalog_sources.py does not list {', '.join(sorted(unknown))}")
    old = [json.loads(text) for text in re.findall(r'(?m)^R"\((.*)\)",$', TABLE.read_text())]
    torches: dict[str, set[str]] = {}
    rows: list[Row] = []
    for source in sources.SOURCES:
        for name in source.names.split():
            if not only or name in only:
                rows += rows_of(source, name, names, torches)
            else:
                own = [row for row in old if row["name"] == name and "conda" not in row]
                rows += [row for row in own if name == "torch" or "index" not in row]
        torches = dict(sorted(torches.items(), key=lambda item: Version(item[0])))
    rows += sources.other_companion_builds(rows)
    if not only or "pytorch" in only:
        rows += [cached(spec.rstrip("*"), partial(conda_row, spec)) for spec in sources.CONDA]
    else:
        rows += [row for row in old if "conda" in row]
    lines = (f'R"({json.dumps(row, separators=(",", ":"))})",\n' for row in rows)
    TABLE.write_text("// Written by tools/dev/record_catalog.py. Do not edit.\n" + "".join(lines))


if __name__ == "__main__":
    main(sys.argv[1:])
