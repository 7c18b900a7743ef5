"""Real toolkits and compilers in a made-up machine, and real builds with them."""

import os
import shutil

from environments import SITE, activate
from support import program, real, run

KERNEL = """
#define CCCL_IGNORE_DEPRECATED_CPP_DIALECT
#if __has_include(<cuda/std/version>) && !defined(__HIP__)
#include <cuda/std/version>
#endif
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
#include <cmath>
#include <string>
__global__ void k(float* x) { x[threadIdx.x] = sinf(*x); }
int main() { k<<<1, 1>>>(nullptr); return std::string("x").size(); }
"""
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(trial LANGUAGES CXX CUDA)
add_executable(trial k.cu)
"""


def use(machine, *tools):
    """Puts these first on PATH."""
    machine.env["PATH"] = ":".join([*(str(real(f"{tool}/bin")) for tool in tools), "/usr/bin:/bin"])


def add_pip_toolkit(machine, headers="cuda-headers"):
    """nvcc 13.1's wheels, with the runtime's and CCCL's from `headers`."""
    activate(machine)
    del machine.env["CC"]
    site = machine.path(SITE)
    options = {
        "dirs_exist_ok": True,
        "copy_function": lambda a, b: os.path.exists(b) or os.link(a, b),
    }
    for name in ("cuda-13.1", headers):
        shutil.copytree(real(f"site/{name}"), site, **options)
    for part in (
        *real("site/cuda-headers").glob("nvidia_cuda_crt*"),
        real("cuda-headers/include/crt"),
    ):
        shutil.copytree(
            part, site / part.resolve().relative_to(real("site/cuda-headers").resolve()), **options
        )
    machine.env |= {"PATH": "/usr/bin:/bin", "CUDA_HOME": site / "nvidia/cu13"}


def add_rocm(machine, root="opt/rocm"):
    """HIP 7.2's headers and clang 22, with a runtime that links against this system's glibc."""
    for part in ("include", "share"):
        shutil.copytree(real(f"hip-headers/usr/{part}/hip"), machine.path(f"{root}/{part}/hip"))
    machine.link(f"{root}/lib", real("hip-6.3/lib").resolve())
    machine.link(f"{root}/llvm", real("llvm-22"))
    (bitcode,) = real("rocm-7-device-libs").glob("usr/lib/llvm-22/lib/clang/*/amdgcn/bitcode")
    shutil.copytree(bitcode, machine.path(f"{root}/amdgcn/bitcode"))
    machine.env |= {"PATH": "/usr/bin:/bin", "ROCM_PATH": machine.root / root}
    # That runtime needs conda's libstdc++, which the linker must then take too.
    flag = f"-L{real('hip-6.3/lib')}"
    machine.env |= {"HIPFLAGS": flag, "HIPCC_LINK_FLAGS_APPEND": flag}
    machine.env["HIPCXX"] = machine.root / root / "llvm/bin/clang++"
    return machine.root / root


def variables(machine):
    return {name: os.fspath(value) for name, value in machine.env.items()}


def shell(machine, command):
    """Whether the command succeeds, beside k.cu."""
    folder = machine.write("work/k.cu", KERNEL).parent
    return (
        run("/bin/sh", "-c", command, cwd=folder, env=variables(machine), status=None).returncode
        == 0
    )


def nvcc_builds(machine, arch="sm_80"):
    return shell(machine, f"nvcc -arch={arch} k.cu -o k")


def clang_builds(machine, arch="gfx942"):
    return shell(machine, f"$HIPCXX $HIPFLAGS --offload-arch={arch} --hip-link -x hip k.cu -o k")


def cmake_builds(machine):
    machine.write("work/CMakeLists.txt", PROJECT)
    cmake = program("cmake")
    return shell(machine, f"rm -rf b && {cmake} -B b -G Ninja && {cmake} --build b")


def apply_env(machine, *flags):
    exported = machine.json("env", "--build", *flags)["variables"]
    machine.env |= exported
    return exported
