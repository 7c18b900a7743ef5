#!/usr/bin/env python3
"""Measures `check --image`, `check --lock` and `choose`, for docs/performance.md.

Usage: measure_image.py VENV, a virtual environment of /usr/bin/python3 with PyTorch for CUDA 12.
umoci packs it with this machine's Python into an image, and skopeo compresses that again.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import CLI, Command, figure, heading, peak_megabytes, row, run_once, side_by_side

FLEET = "--gpu=T4@535,A100@550,H100@570"
SYSTEM = "libc libm libdl librt libpthread libutil libz libgcc_s libstdc++ ld-linux-x86-64"


def call(*argv: str | Path) -> None:
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)


def build_image(venv: Path, folder: Path) -> None:
    root, image = folder / "root", f"--image={folder}/gzip:v1"
    root.mkdir()
    libraries = Path("/usr/lib/x86_64-linux-gnu")
    files = [file for name in SYSTEM.split() for file in libraries.glob(f"{name}.so.*")]
    python = Path("/usr/bin/python3")
    call("cp", "-d", "--parents", *files, python, python.resolve(), root)
    call("cp", "/usr/bin/gcc", root / "usr/bin")  # Triton needs one.
    call("umoci", "init", "--layout", folder / "gzip")
    call("umoci", "new", image)
    call("umoci", "insert", "--rootless", image, root, "/")
    call("umoci", "insert", "--rootless", image, venv, venv)
    call("umoci", "config", image, f"--config.env=PATH={venv}/bin:/usr/bin")
    copies = [f"oci:{folder}/{name}:v1" for name in ("gzip", "zstd")]
    call("skopeo", "copy", "--dest-compress-format=zstd", *copies)


def measure_image(venv: Path, folder: Path) -> None:
    build_image(venv, folder)
    for tool in ("gzip", "zstd"):
        blobs = folder / tool / "blobs/sha256"
        index = json.loads((folder / tool / "index.json").read_text())
        manifest = json.loads((blobs / index["manifests"][0]["digest"][7:]).read_text())
        layers = [blobs / layer["digest"][7:] for layer in manifest["layers"]]
        size = sum(layer.stat().st_size for layer in layers) / 1e9
        ours: Command = [CLI, "check", "--image", folder / tool, FLEET]
        theirs: Command = [f"/usr/bin/{tool}", "-dc", *layers]
        times = side_by_side(ours, theirs, 0, 3)
        row(f"PyTorch's image, {size:.1f} GB of {tool}", f"1.5x `{tool} -dc`", *times)
        figure("Its peak memory", "200 MB", f"{peak_megabytes(ours):.1f} MB")


def measure_lock(venv: Path, folder: Path) -> None:
    pins = [info.stem.split("-") for info in venv.glob("lib/*/site-packages/*.dist-info")]
    pins += [[f"plain{number}", "1.0"] for number in range(500 - len(pins))]
    text = 'lock-version = "1.0"\n'
    for name, version in pins:
        text += f'[[packages]]\nname = "{name}"\nversion = "{version}"\nwheels = [\n'
        for platform in ("manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "win_amd64"):
            for tag in (f"cp3{minor}-cp3{minor}-{platform}" for minor in range(10, 15)):
                digest = f'hashes = {{ sha256 = "{"0" * 64}" }}'
                text += f'  {{ name = "{name}-{version}-{tag}.whl", {digest} }},\n'
        text += "]\n"
    (folder / "pylock.toml").write_text(text)
    lock: Command = [CLI, "check", "--lock", folder / "pylock.toml", FLEET]
    choose: Command = [CLI, "choose", "torch", "torchvision", "jax", FLEET]
    for case, target, command in (
        ("A lock of 500 packages, with 15 wheels each", "200 ms", lock),
        ("`choose torch torchvision jax`", "", choose),
    ):
        row(case, target, sorted(run_once(command) for _ in range(9))[4])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    heading("Before it runs")
    with tempfile.TemporaryDirectory() as scratch:
        measure_lock(Path(sys.argv[1]).resolve(), Path(scratch))
        measure_image(Path(sys.argv[1]).resolve(), Path(scratch))
