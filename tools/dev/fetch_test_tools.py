#!/usr/bin/env python3
"""Puts the real tools that judge the tests into one folder, under fixed names.

Usage: fetch_test_tools.py FOLDER [llvmdev-N | abseil | compilers | amd_grid | source_builds ...]
Usage: fetch_test_tools.py FOLDER aarch64

CUDA comes from NVIDIA's wheels. LLVM is the system's where it has that release. The rest comes
from conda-forge. Extra names fetch what tools/dev/build_matrix.sh builds against, and the
compilers' wheels of the stage `compilers`.
"""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import conda_forge

WHEELS = {
    "cuda-11.8": ["nvidia-cuda-nvcc-cu11==11.8.89"],
    "cuda-12.0": ["nvidia-cuda-nvcc-cu12==12.0.140", "nvidia-nvjitlink-cu12==12.0.140"],
    "cuda-12.6": ["nvidia-cuda-nvcc-cu12==12.6.85"],
    "cuda-12.8": ["nvidia-cuda-nvcc-cu12==12.8.93"],
    "cuda-12.9": ["nvidia-cuda-nvcc-cu12==12.9.86"],
    "cuda-13.0": ["nvidia-cuda-nvcc==13.0.88"],
    "cuda-13.1": [
        f"nvidia-{name}==13.1.115" for name in ("cuda-nvcc", "nvvm", "nvjitlink", "cuda-nvrtc")
    ],
    "cuda-headers": [
        "nvidia-cuda-crt==13.1.115",
        "nvidia-cuda-runtime==13.1.80",
        "nvidia-cuda-cccl==13.1.115",
    ],
    "cuda-headers-13.5": ["nvidia-cuda-runtime==13.5.76", "nvidia-cuda-cccl==13.3.5.0.6"],
    "cuda-13.5": ["nvidia-cuda-nvcc==13.5.37"],
    "nvdisasm": ["nvidia-cuda-nvdisasm==13.2.86"],
    "cuobjdump": ["nvidia-cuda-cuobjdump==13.5.76", "nvidia-nvptxcompiler==13.1.115"],
    "nvfatbin": ["nvidia-cuda-nvcc-cu12==12.9.86", "nvidia-nvfatbin-cu12==12.9.82"],
}
# Wheels that embed an LLVM. CI has the oldest and newest Triton, and one of each other kind.
COMPILERS = ["triton-3.0.0", "triton-3.9.0", "llvmlite-0.50.0"]
COMPILERS += ["jax_cuda13_pjrt-0.12.1", "jax_rocm7_pjrt-0.12.0"]
# CI steers this one too, for it needs the most help.
STEERED = ["triton-3.3.1"]
MORE_COMPILERS = [
    f"triton-3.{rest}"
    for rest in ["1.0", "2.0", "3.0", "3.1", "4.0", "5.0", "5.1", "6.0", "7.0", "7.1", "8.0"]
]
MORE_COMPILERS += ["llvmlite-0.44.0", "llvmlite-0.46.0"]
MORE_COMPILERS += ["jax_cuda12_pjrt-0.4.35", "jax_cuda13_pjrt-0.10.2", "jax_rocm7_pjrt-0.7.1"]


def jax(version: str, jaxlib: str = "", cuda: int = 12) -> list[str]:
    plugin = [f"jax-cuda{cuda}-{part}=={version}" for part in ("plugin", "pjrt")]
    return [f"jax=={version}", f"jaxlib=={jaxlib or version}", *plugin]


# Frameworks that compile in the tests. They take numpy and the like from the tests' environment.
FRAMEWORKS = {
    "jax-cuda12-0.10.2": jax("0.10.2"),
    # The last release whose LLVM and MLIR write text that release 22 reads, with both plugins.
    "xla-jax-0.9.1": [*jax("0.9.1"), "jax-rocm7-pjrt==0.9.1"],
}
MORE_FRAMEWORKS = {
    "jax-cuda12-0.4.35": jax("0.4.35", jaxlib="0.4.34"),
    "jax-cuda12-0.6.2": jax("0.6.2"),
    "jax-cuda13-0.10.2": jax("0.10.2", cuda=13),
    "jax-cuda13-0.12.1": [
        "--python-version=3.12",
        "--ignore-requires-python",
        *jax("0.12.1", cuda=13),
    ],
    "torch-2.6.0": ["torch==2.6.0"],
    "torch-2.16.0": ["torch==2.16.0"],
}
# Real packages to inspect. The first is kept as a wheel too.
PACKAGES = ["bitsandbytes-0.50.2", "nvidia_nvjpeg-13.3.2.43"]
LLVMS = {14: ["llc", "ld.lld"], 16: ["llc"], 19: ["llc", "ld.lld"], 22: ["llc", "ld.lld", "clang"]}
# AMD's real runtimes, and more of them for the stage `amd_grid`.
HIP = {"hip-6.3": "6.3.3"}
MORE_HIP = {"hip-6.0": "6.0.2", "hip-6.1": "6.1.0"}
DEBIAN = {
    "hip-7.2": ["experimental", "--with-needs", "libamdhip64-7=7.2*"],
    "rocm-7-device-libs": ["experimental", "rocm-device-libs-21", "rocm-device-libs-22"],
    "hip-headers": ["experimental", "libamdhip64-dev=7.2*"],
    "glibc-sid": ["sid", "libc6-dev"],
}
MORE_DEBIAN = {
    "hip-6.4": ["sid", "--with-needs", "libamdhip64-6"],
    "rocblas-7.2": ["experimental", "librocblas5=7.2*"],
}
# Toolchains for builds from source, and the whole matrix of them for the stage `source_builds`.
NVCCS, GCCS = ["12.2"], [13]
MORE_NVCCS = ["12.0", "12.1", "12.4", "12.6", "12.8", "12.9", "13.0", "13.1", "13.2"]
MORE_GCCS, MORE_CLANGS = [9, 10, 11, 12, 14, 15, 16], [17, 19]
CONDA_PACKAGE = {"llc": "llvm-tools", "ld.lld": "lld", "clang": "clang"}


def link(name: Path, target: Path) -> None:
    name.parent.mkdir(parents=True, exist_ok=True)
    name.unlink(missing_ok=True)
    name.symlink_to(target)


def fetch_wheels(name: Path, requirements: list[str]) -> None:
    site = name.parent / "site" / name.name
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--upgrade"]
    subprocess.check_call([*pip, "--root-user-action=ignore", "--target", site, *requirements])
    inside = "include" if name.name.startswith("cuda-headers") else "bin"
    link(name, next(site.glob(f"nvidia/*/{inside}")).parent if name.name in WHEELS else site)


def fetch_conda(name: Path, specs: list[str], only_first: bool = False) -> None:
    prefix = name.parent / "conda" / name.name
    asyncio.run(conda_forge.install(prefix, specs, only_first))
    link(name, prefix)


def fetch_for_aarch64(folder: Path) -> None:
    """NVIDIA's aarch64 wheels where there are any, and otherwise links to this machine's tools."""
    tags = ["--platform=manylinux2014_aarch64", "--platform=manylinux_2_28_aarch64"]
    for native in Path(__file__).resolve().parents[2].glob("build/test-tools/*-*"):
        if native.name not in WHEELS or native.name == "cuda-12.0":
            link(folder / native.name, native)
    for name in WHEELS:
        if not (folder / name).exists():
            fetch_wheels(folder / name, [*tags, *WHEELS[name]])


def main(folder: Path, extras: list[str]) -> None:
    # A name appears only once its tool is whole, so an interrupted run can be repeated.
    compilers = COMPILERS + (MORE_COMPILERS if "compilers" in extras else [])
    wheels = WHEELS | {name: [name.replace("-", "==")] for name in compilers + STEERED + PACKAGES}
    wheels |= FRAMEWORKS | (MORE_FRAMEWORKS if "compilers" in extras else {})
    missing = [name for name in wheels if not (folder / name).exists()]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: fetch_wheels(folder / name, wheels[name]), missing))

    if not list(folder.glob("wheels/*.whl")):
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", f"{folder}/wheels"]
        subprocess.check_call([*pip, *wheels[PACKAGES[0]]])

    wanted = {"rocm-6.4.3": ["rocm-device-libs==6.4.3"], "llvm-23": ["libllvm23", "clang-23"]}
    wanted |= {"bazel": ["bazel=7.7.1"], "conda-cuda": ["cuda-nvcc-tools==12.9.86 *_2"]}
    for release, programs in LLVMS.items():
        system = Path(f"/usr/lib/llvm-{release}")
        if all((system / "bin" / program).exists() for program in programs):
            link(folder / f"llvm-{release}", system)
        else:
            wanted[f"llvm-{release}"] = [f"{CONDA_PACKAGE[p]}={release}" for p in programs]
    for name in set(extras) - {"compilers", "amd_grid", "source_builds"}:
        llvm = [name.replace("-", "="), "zlib", "zstd", "libxml2-devel"]
        wanted[name] = ["libabseil=20260107", "re2"] if name == "abseil" else llvm
    if "compilers" in extras:
        wanted["python-3.12"] = ["python=3.12", "pip"]
    is_whole = "source_builds" in extras
    for version in NVCCS + MORE_NVCCS * is_whole:
        parts = ["cuda-nvcc-impl", "cuda-cudart-dev", "cuda-cccl", f"cuda-version={version}"]
        wanted[f"nvcc-{version}"] = parts
    for major in GCCS + MORE_GCCS * is_whole:
        wanted[f"gcc-{major}"] = [f"gxx={major}", "sysroot_linux-64=2.28"]
    for major in MORE_CLANGS * is_whole:
        wanted[f"clang-{major}"] = [f"clangxx={major}"]
    if is_whole and not (folder / "nvcc-11.8").exists():
        subprocess.check_call([Path(__file__).with_name("fetch_nvcc_11.sh"), folder / "nvcc-11.8"])
    if is_whole and not (folder / "hipcc").exists():
        script = Path(__file__).with_name("fetch_debian.sh")
        subprocess.check_call(
            [script, folder / "hipcc", "experimental", "hipcc", "libc6", "libstdc++6", "libgcc-s1"]
        )
    for name, version in (HIP | (MORE_HIP if "amd_grid" in extras else {})).items():
        parts = ["hip-runtime-amd", "rocr-runtime", "rocm-comgr"]
        wanted[name] = [f"{part}={version}" for part in parts]
    for name, words in (DEBIAN | (MORE_DEBIAN if "amd_grid" in extras else {})).items():
        if not (folder / name).exists():
            script = Path(__file__).with_name("fetch_debian.sh")
            subprocess.check_call([script, folder / name, *words])
    for name, specs in wanted.items():
        if not (folder / name).exists():
            fetch_conda(folder / name, specs, only_first=name.startswith(("rocm", "conda")))

    if "compilers" in extras:
        # The only MLIR 24 to be had, which needs a newer Python than Debian 12's.
        pip = [str(folder / "python-3.12/bin/pip"), "install", "-q", "--root-user-action=ignore"]
        subprocess.check_call([*pip, "jaxlib==0.12.1", "opt_einsum"])
    if not (folder / "llvm-23/lib/cmake/llvm/LLVMConfig.cmake").exists():
        subprocess.check_call([Path(__file__).with_name("fetch_llvm_23.sh"), folder / "llvm-23"])

    # Debian 12's rocm-device-libs. Tests that need it say so if it is missing.
    for debian in Path("/usr/lib").glob("*-linux-gnu/amdgcn/bitcode"):
        link(folder / "rocm-5.2.3" / "bitcode", debian)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[2:] == ["aarch64"]:
        fetch_for_aarch64(Path(sys.argv[1]).resolve())
    else:
        main(Path(sys.argv[1]).resolve(), sys.argv[2:])
