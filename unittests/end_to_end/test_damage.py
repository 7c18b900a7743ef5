"""A vendor's damaged library, and a file that changes under us, are errors and never crashes."""

import multiprocessing
import shutil

import pytest

from environments import SITE, add_metadata, library
from support import flat, real


@pytest.mark.parametrize("name", ["libnvrtc.so.13", "libnvJitLink.so.13"])
@pytest.mark.parametrize("filler", [b"\0", b"\xcc"])
def test_a_library_whose_middle_is_lost(machine, name, filler):
    add_metadata(machine, "cupy-cuda13x", "14.3.0")
    machine.write(f"{SITE}/cupy/__init__.py")
    path = machine.path(f"{SITE}/nvidia/cu13/lib/{name}")
    shutil.copy(real("cuda-13.1/lib") / name, path)
    with path.open("r+b") as file:
        file.seek(6 << 20)
        file.write(filler * (40 << 20))
    text = flat(machine.run("report", "--verbose").stdout)
    assert f"{name} is not a whole" in text or f"{name} is damaged" in text
    machine.run("check", "--gpu=sm_90", "--driver=13.1", status=1)
    path.unlink()


def test_a_driver_whose_middle_is_lost(machine):
    source = 'asm(".text; .fill 2000000; .globl cuDriverGetVersion; cuDriverGetVersion: .fill 9");'
    library(machine, "usr/lib/libcuda.so.1", source)
    assert machine.json("report")["driver"]["kind"] == "broken"


def rewrite_for_ever(path, content):
    while True:
        with path.open("r+b") as file:
            file.truncate(8192)
            file.seek(8192)
            file.write(content[8192:])


@pytest.mark.parametrize(
    ("source", "command"),
    [
        ("cuda-12.9/nvvm/libdevice/libdevice.10.bc", ["plan", "--gpu=90"]),
        ("nvidia_nvjpeg-13.3.2.43/nvidia/cu13/lib/libnvjpeg.so.13", ["inspect", "--gpu=90"]),
    ],
)
def test_a_file_that_is_overwritten_meanwhile(machine, source, command):
    machine.cuda("opt/cuda", libdevice=None)
    content = real(source).read_bytes()
    path = machine.write("opt/cuda/nvvm/libdevice/libdevice.10.bc", content)
    writer = multiprocessing.Process(target=rewrite_for_ever, args=(path, content))
    writer.start()
    try:
        for _ in range(40):
            done = machine.run(*command, *[path] * (command[0] == "inspect"), status=None)
            assert done.returncode >= 0
    finally:
        writer.kill()
