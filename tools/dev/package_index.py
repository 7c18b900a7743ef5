"""Lists, reads and downloads wheels from the package index that pip would use."""

from __future__ import annotations

import dataclasses
import email
import email.message
import io
import json
import os
import shutil
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path
from typing import IO, Any, cast

from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import Version
from pip._internal.models.index import PyPI

PYTHONS = range(8, 17)


@dataclasses.dataclass
class Release:
    """The wheels of one version for Linux on x86_64, and the one of them that is read."""

    name: str
    version: Version
    date: str
    url: str
    size: int
    platform: str
    pythons: set[int]  # The minor versions.


class RemoteFile(io.RawIOBase):
    """Fetches only the bytes that are read."""

    def __init__(self, url: str, size: int) -> None:
        self.url, self.size, self.position = url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self.position = (0, self.position, self.size)[whence] + offset
        return self.position

    def readinto(self, buffer: Any) -> int:
        end = min(self.size, self.position + len(buffer))
        if end <= self.position:
            return 0
        headers = {"Range": f"bytes={self.position}-{end - 1}"}
        with urllib.request.urlopen(urllib.request.Request(self.url, headers=headers)) as reply:
            data = reply.read()
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


def pythons_of(interpreter: str, abi: str, requires: str) -> set[int]:
    allowed = {minor for minor in PYTHONS if SpecifierSet(requires).contains(f"3.{minor}.99")}
    if not interpreter.startswith("cp3"):
        return allowed
    first = int(interpreter[3:])
    return {minor for minor in allowed if minor == first or (abi == "abi3" and minor > first)}


def glibc_of(platform: str) -> int:
    """The minor version. The tags from before this form are all for 2.17 or older."""
    return int(platform.split("_")[2]) if platform.startswith("manylinux_") else 0


def releases_of(name: str) -> list[Release]:
    """Oldest first, without those that are yanked or not final."""
    page = f"{os.environ.get('PIP_INDEX_URL', PyPI.simple_url).rstrip('/')}/{name}/"
    headers = {"Accept": "application/vnd.pypi.simple.v1+json"}
    with urllib.request.urlopen(urllib.request.Request(page, headers=headers)) as reply:
        files = json.load(reply)["files"]
    found: dict[Version, Release] = {}
    for file in files:
        if not file["filename"].endswith(".whl") or file.get("yanked"):
            continue
        _, version, _, tags = parse_wheel_filename(file["filename"])
        for tag in sorted(tags, key=str):
            is_ours = tag.platform == "any" or (
                tag.platform.startswith(("manylinux", "linux")) and tag.platform.endswith("x86_64")
            )
            if not is_ours or version.is_prerelease or tag.abi.endswith("t"):
                continue
            url = urllib.parse.urljoin(page, file["url"])
            date = file.get("upload-time", "")
            release = Release(name, version, date, url, file["size"], tag.platform, set())
            known = found.setdefault(version, release)
            # An installer takes the wheel for the newest glibc. xgboost's other one has no kernels.
            if glibc_of(tag.platform) > glibc_of(known.platform) and url != known.url:
                found[version] = known = dataclasses.replace(release, pythons=known.pythons)
            known.pythons |= pythons_of(tag.interpreter, tag.abi, file.get("requires-python") or "")
    return [found[version] for version in sorted(found) if found[version].pythons]


def list_wheel(release: Release) -> tuple[email.message.Message, list[str]]:
    """Its metadata and the names of its files, without downloading the rest."""
    remote = io.BufferedReader(RemoteFile(release.url, release.size), 1 << 18)
    with zipfile.ZipFile(cast(IO[bytes], remote)) as wheel:
        names = wheel.namelist()
        metadata = next(name for name in names if name.endswith(".dist-info/METADATA"))
        return email.message_from_bytes(wheel.read(metadata)), names


def unpack_wheel(release: Release, site: Path) -> None:
    """Leaves out headers and archives, which are large and say nothing of what runs."""
    archive = site.with_name("wheel.zip")
    with urllib.request.urlopen(release.url) as reply, archive.open("wb") as file:
        shutil.copyfileobj(reply, file, 1 << 22)
    with zipfile.ZipFile(archive) as wheel:
        names = [name for name in wheel.namelist() if "/include/" not in name]
        wheel.extractall(site, [name for name in names if not name.endswith((".a", ".h", ".hpp"))])
    archive.unlink()
