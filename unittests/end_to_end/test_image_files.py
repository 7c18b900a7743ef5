"""How a container image is read: its formats, its layers, and damage to them."""

import gzip
import hashlib
import json
import os
import pty
import shutil
import signal
import subprocess
import tarfile
import time

import pytest

from environments import SITE, add_torch
from images import Image, add_system, ask, layers_of
from support import CLI, codes, program, run

HOPPER = "--gpu=H100@570"
RUNTIME = f"{SITE}/nvidia/all/lib/libcudart.so.12"


@pytest.fixture
def image(machine, tmp_path):
    """It is sound only with its variable."""
    add_system(machine.root)
    add_torch(machine)
    (machine.root / RUNTIME).rename(machine.path("runtime/libcudart.so.12"))
    made = Image(tmp_path / "layout").insert(machine.root)
    return made.configure(LD_LIBRARY_PATH="/runtime", VIRTUAL_ENV="/v")


def refusal(path, *flags, **options):
    (error,) = ask("check", path, HOPPER, *flags, status=2, **options)["errors"]
    assert error["code"] == "bad-image" and error["remedy"]
    return f"{error['message']}\n{error['remedy']}"


def test_every_format_reads_the_same(image, tmp_path):
    saved = image.copy("docker-archive", tmp_path / "saved.tar", tag=":app:v1")
    (tmp_path / "saved.tar.gz").write_bytes(gzip.compress(saved.read_bytes(), 1))
    shutil.unpack_archive(saved, tmp_path / "saved")
    image.umoci("unpack", "--rootless", tmp_path / "bundle")
    zstd = ["--dest-compress", "--dest-compress-format=zstd"]
    paths = [
        *(image.layout, image.name, saved, f"{saved}:app:v1", tmp_path / "saved.tar.gz"),
        *(tmp_path / "saved", tmp_path / "bundle"),
        image.copy("oci-archive", tmp_path / "an image.tar"),
        image.copy("dir", tmp_path / "plain", "--dest-decompress"),
        image.copy("oci", tmp_path / "zstd", *zstd),
    ]
    assert layers_of(tmp_path / "zstd")[0].read_bytes()[:4] == b"\x28\xb5\x2f\xfd"
    for path in paths:
        assert ask("check", path, HOPPER)["packages"], path
    env = {"TMPDIR": tmp_path / "scratch"}
    run(CLI, "check", HOPPER, "--image=-", input=saved.read_bytes(), errors=None, env=env)
    # A root has lost the variable.
    root = shutil.make_archive(tmp_path / "root", "tar", tmp_path / "bundle/rootfs")
    for path in (root, tmp_path / "bundle/rootfs"):
        assert codes(ask("check", path, HOPPER, status=1)["errors"]) == ["library-missing"]


def files_of(image, tmp_path, names):
    """Which of `names` have kernels, by us and by umoci."""
    image.umoci("unpack", "--rootless", tmp_path / "bundle")
    found = []
    for path in (image.layout, tmp_path / "bundle"):
        files = ask("inspect", path, *names, status=None)["files"]
        found.append(sorted(each["path"] for each in files if each["targets"]))
    assert found[0] == found[1]
    return found[0]


def test_layers_apply_as_umoci_applies_them(machine, image, tmp_path):
    code = (machine.root / SITE / "torch/lib/libtorch_cuda.so").read_bytes()
    lower = ["gone", "kept", "old/a", "old/deep/b", "again", "swap/a", "real/a", "café"]
    image.add(*((f"x/{name}", code) for name in lower), ("x/alias", tarfile.SYMTYPE, "/x/real"))
    image.add(
        *(("x/.wh.gone", b""), ("x/old/new", code), ("x/old/.wh..wh..opq", b"")),
        *(("x/.wh.again", b""), ("x/again", code), ("x/swap", code), ("./x/alias/b", code)),
        *(("x/hard", tarfile.LNKTYPE, "x/kept"), ("x/.wh.absent", b"")),
    )
    image.add(("x/.wh.kept", b""), ("x/.wh.alias", b""))
    left = ["again", "caf\u00e9", "hard", "old/new", "real/a", "real/b", "swap"]
    assert files_of(image, tmp_path, ["/x"]) == [f"/x/{name}" for name in left]


def test_no_entry_or_link_reaches_outside(image, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/file").write_text("mine")
    outside = tmp_path / "outside"
    image.add(("a", tarfile.SYMTYPE, outside), ("b", tarfile.SYMTYPE, "../../outside"))
    image.add(("c", tarfile.SYMTYPE, outside / "file"), ("a/new", b"x"), ("b/new", b"x"))
    image.add(("c", b"theirs"), ("a/.wh.file", b""), ("b/.wh..wh..opq", b""), (outside / "d", b"x"))
    ask("check", image.layout, HOPPER)
    bad = [
        [("../../outside/new", b"x")],
        [("hard", tarfile.LNKTYPE, outside / "file"), ("hard", b"theirs")],
        [("hard", tarfile.LNKTYPE, "../../outside/file")],
        [("usr/.wh...", b"")],
        [("loop", tarfile.SYMTYPE, "loop"), ("loop/x", b"")],
    ]
    for number, entries in enumerate(bad):
        assert "layer 1 of 1" in refusal(Image(tmp_path / f"bad{number}").add(*entries).layout)
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("file", "mine")]


@pytest.mark.parametrize("form", ["gzip", "zstd", "plain"])
def test_a_cut_or_damaged_layer_is_named(image, tmp_path, form):
    flags = ["--dest-compress-format=zstd"] * (form == "zstd")
    if form == "plain":
        layout = image.copy("dir", tmp_path / "copy", "--dest-decompress")
        layer = max(layout.iterdir(), key=lambda file: file.stat().st_size)
    else:
        layout = image.copy("oci", tmp_path / "copy", *flags)
        (layer,) = layers_of(layout)
    whole = layer.read_bytes()
    for place in (0, len(whole) // 2, len(whole) - 3):
        for data in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            layer.write_bytes(data)
            assert layer.name in refusal(layout)
    layer.unlink()
    assert "lacks layer 1 of 1" in refusal(layout)


@pytest.mark.unsanitized
def test_a_layer_of_more_than_32_bits_of_bits_has_its_digest(tmp_path):
    (tmp_path / "saved").mkdir()
    layer, weights = tmp_path / "saved/layer.tar", tarfile.TarInfo("weights")
    weights.size = 1 << 29
    layer.write_bytes(weights.tobuf())
    os.truncate(layer, weights.size + 2048)
    digest = run(program("sha256sum"), layer).stdout.split()[0]
    (tmp_path / "saved/c").write_text(json.dumps({"rootfs": {"diff_ids": [f"sha256:{digest}"]}}))
    (tmp_path / "saved/manifest.json").write_text('[{"Config": "c", "Layers": ["layer.tar"]}]')
    ask("check", tmp_path / "saved", HOPPER, status=3)


def test_a_cut_archive_is_refused(machine, image, tmp_path):
    saved = image.copy("docker-archive", tmp_path / "saved.tar").read_bytes()
    root = shutil.make_archive(tmp_path / "root", "tar", machine.root)
    with tarfile.open(root) as tar:
        between_entries = tar.getmembers()[-1].offset
    with open(root, "rb") as file:
        cut_root = file.read(between_entries)
    packed = gzip.compress(saved, 1)
    for data in (saved[: len(saved) // 2], packed[: len(packed) // 2], cut_root, b""):
        (tmp_path / "cut").write_bytes(data)
        assert "cut short" in refusal(tmp_path / "cut")


def test_what_is_no_image_gets_a_way_on(tmp_path):
    assert "docker save" in refusal(tmp_path / "ubuntu:24.04")
    (tmp_path / "a b.sif").write_bytes(b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0")
    assert "apptainer build --sandbox root '" in refusal(tmp_path / "a b.sif")
    (tmp_path / "text").write_text("FROM ubuntu\n" * 100)
    assert "is not a tar" in refusal(tmp_path / "text")


def test_a_tag_chooses_among_images(image, machine):
    Image(image.layout, "v2").insert(machine.root)
    assert "v1, v2" in refusal(image.layout) and "v1, v2" in refusal(f"{image.layout}:v3")
    ask("check", image.name, HOPPER)
    ask("check", f"{image.layout}:v2", HOPPER, status=1)


def test_the_machines_platform_is_chosen(image, tmp_path):
    Image(image.layout, "arm").add(("a", b"")).configure("--architecture=arm64")
    index = json.loads((image.layout / "index.json").read_text())
    both = [
        {**each, "annotations": {}, "platform": {"os": "linux", "architecture": cpu}}
        for each, cpu in zip(reversed(index["manifests"]), ("arm64", "amd64"), strict=True)
    ]
    both.append({**both[0], "digest": "sha256:" + "0" * 64})  # Docker has not pulled this one.
    inner = json.dumps({"schemaVersion": 2, "manifests": both}).encode()
    digest = hashlib.sha256(inner).hexdigest()
    (image.layout / "blobs/sha256" / digest).write_bytes(inner)
    index["manifests"] = [{"digest": f"sha256:{digest}", "size": len(inner)}]
    (image.layout / "index.json").write_text(json.dumps(index))
    ask("check", image.layout, HOPPER)
    ask("check", image.layout, "--gpu=GH200@570", status=3)
    assert "aarch64 and x86_64" in refusal(image.layout, "--gpu=GH200@570")


def test_an_image_for_another_cpu_fails(image):
    errors = ask("check", image.layout, "--gpu=GH200@570", status=1)["errors"]
    assert "wrong-platform" in codes(errors)


def test_an_image_past_the_limits_is_refused(image, tmp_path):
    huge = tarfile.TarInfo("weights")
    huge.size = 257 << 30
    (tmp_path / "huge.tar.gz").write_bytes(gzip.compress(huge.tobuf() + bytes(4096)))
    assert "limit of 256 GiB" in refusal(tmp_path / "huge.tar.gz")
    shutil.unpack_archive(image.copy("docker-archive", tmp_path / "a.tar"), tmp_path / "saved")
    (saved,) = json.loads((tmp_path / "saved/manifest.json").read_text())
    saved["Layers"] *= 501
    (tmp_path / "saved/manifest.json").write_text(json.dumps([saved]))
    assert "the limit is 500" in refusal(tmp_path / "saved")


def test_a_full_disk_is_told_and_leaves_nothing(image, tmp_path):
    (tmp_path / "scratch").mkdir()
    limited = ["/bin/sh", "-c", 'trap "" XFSZ; ulimit -f 100; exec "$@"', "sh"]
    argv = [*limited, CLI, "check", HOPPER, "--image", image.layout]
    done = run(*argv, env={"TMPDIR": tmp_path / "scratch"}, status=None)
    assert done.returncode > 1 and "TMPDIR" in done.stderr
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_progress_and_a_signal_leaves_no_files(machine, tmp_path, number):
    add_system(machine.root)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    tar = run(program("tar"), "-c", "-C", machine.root, ".", errors=None).stdout
    screen, terminal = pty.openpty()
    argv = ["env", "--default-signal", CLI, "check", HOPPER, "--image=-"]
    env = {"TMPDIR": scratch}
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stderr=terminal, env=env) as child:
        os.close(terminal)
        child.stdin.write(tar[: len(tar) // 2])
        child.stdin.flush()
        assert b" MB" in os.read(screen, 100)
        while not list(scratch.glob("*/*")) and child.poll() is None:
            time.sleep(0.01)
        child.send_signal(number)
        assert child.wait() == -number
    os.close(screen)
    assert not list(scratch.iterdir())
