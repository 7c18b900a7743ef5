#!/usr/bin/env python3
"""Records which fatbins a real driver loads, and which image of each it runs.

Usage: record_driver_loads.py build FOLDER    here, after tools/test.sh has fetched the tools
       record_driver_loads.py load FOLDER     on an sm_90 GPU; prints driver_loads.txt

A case is a packer and its images. "90a@12.9" is a cubin from that CUDA release, and "ptx80@9.1"
is PTX of that version. The packer "bare" leaves its one image as it is.
"""

import ctypes
import functools
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "build" / "test-tools"
CUBINS = "80@12.9 89@13.1 90@11.8 90@12.9 90a@12.9 90@13.1 90a@13.1 90a@13.5 100@12.8 100f@13.1"
PTX = "ptx75@7.0 ptx80@8.0 ptx80@9.1 ptx90@8.0 ptx90@9.0 ptx90@9.1 ptx90a@8.0 ptx90a@9.1 ptx100@8.8"
IMAGES = [*CUBINS.split(), *PTX.split()]
FATBINARY_FLAGS = {
    "13-plain": ["--compress=false"],
    "13-lz4": ["--compress-all", "--compress-mode=speed"],
    "13-zstd": ["--compress-all", "--compress-mode=size"],
}


def cases() -> Iterator[list[str]]:
    for packer, image in itertools.product(["bare", "12-lz4", *FATBINARY_FLAGS], IMAGES):
        if packer != "12-lz4" or not image.endswith(("9.0", "9.1", "13.1", "13.5")):
            yield [packer, image]
    for images in itertools.permutations(PTX.split(), 2):
        yield ["13-zstd", *images]
    for images in itertools.product(["80@12.9", "90@12.9", "90a@13.1", "100f@13.1"], PTX.split()):
        yield ["13-lz4", *images]
    yield ["13-plain", "90@12.9", "90a@13.1"]
    yield ["13-plain", "90a@13.1", "90@12.9"]
    yield ["13-plain", "80@12.9", "89@13.1", "100@12.8"]
    yield ["13-zstd", "ptx75@7.0", "ptx80@8.0", "ptx90@9.1"]
    yield ["13-zstd", "ptx75@7.0", "ptx80@9.1", "ptx90@9.0"]
    yield ["12-lz4", "80@12.9", "100@12.8", "ptx75@7.0", "ptx100@8.8"]


def target_of(image: str) -> str:
    return image.removeprefix("ptx").partition("@")[0]


@functools.cache
def bytes_of(image: str) -> bytes:
    """A kernel that stores the image's index in IMAGES."""
    target, release = target_of(image), image.partition("@")[2]
    is_ptx = image.startswith("ptx")
    version = (
        release if is_ptx else {"11.8": "7.8", "12.6": "8.5", "12.8": "8.7"}.get(release, "8.8")
    )
    text = f".version {version}\n.target sm_{target}\n.address_size 64\n"
    text += ".visible .entry k(.param .u64 p) {\n.reg .u64 a;\nld.param.u64 a, [p];\n"
    text += f"st.global.u32 [a], {[*IMAGES, image].index(image)};\nret;\n}}\n"
    if is_ptx:
        return text.encode()
    ptxas = str(TOOLS / f"cuda-{release}/bin/ptxas")
    argv = [ptxas, f"-arch=sm_{target}", "--input-as-string", text, "-o", "/dev/stdout"]
    return subprocess.check_output(argv)


def pack_with_cuda_12(images: list[str]) -> bytes:
    """CUDA 12's wheels have the packer only as a library."""
    library = ctypes.CDLL(str(TOOLS / "site/nvfatbin/nvidia/nvfatbin/lib/libnvfatbin.so.12"))
    handle, size = ctypes.c_void_p(), ctypes.c_size_t()
    flags = (ctypes.c_char_p * 2)(b"-compress-all", b"-compress-mode=speed")
    assert library.nvFatbinCreate(ctypes.byref(handle), flags, ctypes.c_size_t(2)) == 0
    for image in images:
        add = library.nvFatbinAddPTX if image.startswith("ptx") else library.nvFatbinAddCubin
        # This library loses a first line that is no comment.
        code = b"//\n" * image.startswith("ptx") + bytes_of(image)
        target = target_of(image).encode()
        assert add(handle, code, ctypes.c_size_t(len(code)), target, None, None) == 0, image
    library.nvFatbinSize(handle, ctypes.byref(size))
    fatbin = ctypes.create_string_buffer(size.value)
    assert library.nvFatbinGet(handle, fatbin) == 0
    return fatbin.raw


def build(packer: str, *images: str) -> bytes:
    if packer == "bare":
        return bytes_of(images[0])
    if packer == "12-lz4":
        return pack_with_cuda_12(list(images))
    argv = [str(TOOLS / "cuda-13.5/bin/fatbinary"), "-64", "--create=/dev/stdout"]
    with tempfile.TemporaryDirectory() as folder:
        for image in images:
            kind, path = "ptx" if image.startswith("ptx") else "elf", Path(folder, image)
            path.write_bytes(bytes_of(image))
            argv.append(f"--image3=kind={kind},sm={target_of(image)},file={path}")
        return subprocess.check_output([*argv, *FATBINARY_FLAGS[packer]])


def load(folder: Path) -> None:
    cuda = ctypes.CDLL("libcuda.so.1")
    context, cell = ctypes.c_void_p(), ctypes.c_uint64()
    level, name = ctypes.c_int(), ctypes.create_string_buffer(128)
    cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    cuda.cuCtxSetCurrent(context), cuda.cuDriverGetVersion(ctypes.byref(level))
    cuda.cuDeviceGetName(name, 127, 0), cuda.cuMemAlloc_v2(ctypes.byref(cell), ctypes.c_size_t(4))
    print(f"# From tools/dev/record_driver_loads.py on an {name.value.decode()}, with a driver for")
    print(f"{level.value // 1000}.{level.value % 1000 // 10}")
    for case in cases():
        module, kernel, index = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint32()
        arguments = (ctypes.c_void_p * 1)(ctypes.addressof(cell))
        code = (
            cuda.cuModuleLoadData(ctypes.byref(module), (folder / " ".join(case)).read_bytes())
            or cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"k")
            or cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
            or cuda.cuMemcpyDtoH_v2(ctypes.byref(index), cell, ctypes.c_size_t(4))
        )
        print(*case, "->", f"error {code}" if code else IMAGES[index.value])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    if sys.argv[1] == "load":
        load(Path(sys.argv[2]))
    else:
        for each in cases():
            Path(sys.argv[2], " ".join(each)).write_bytes(build(*each))
