"""Every real nvcc by every real host compiler, and the real torch and hipcc.

Run with -rP to see each toolkit's row.
"""

import os
import sys
from pathlib import Path

import pytest

from fetch_test_tools import GCCS, MORE_CLANGS, MORE_GCCS, MORE_NVCCS, NVCCS
from support import program, real, run
from toolchains import add_rocm, apply_env, cmake_builds, nvcc_builds, shell

pytestmark = pytest.mark.source_builds

TOOLKITS = ["11.8", *NVCCS, *MORE_NVCCS, "pip-13.3", "pip-13.5"]
GPU = "--gpu=A100@620"


def install(prefix, *specs):
    if not prefix.exists():
        run(program("/usr/bin/python3"), "-m", "venv", "--without-pip", prefix)
        env = {"UV_CACHE_DIR": prefix.parent / "cache"} | os.environ
        uv = Path(sys.executable).with_name("uv")
        run(uv, "pip", "install", "--python", prefix / "bin/python", *specs, env=env)
    return prefix


def toolkit(name, folder):
    if not name.startswith("pip"):
        return real(f"nvcc-{name}")
    prefix = install(folder / name, f"cuda-toolkit[nvcc,cccl]=={name[4:]}.*")
    return next(prefix.glob("lib/*/site-packages/nvidia/cu13"))


def compilers():
    yield from (real(f"gcc-{major}/bin/g++") for major in sorted(GCCS + MORE_GCCS))
    yield from (real(f"clang-{major}/bin/clang++") for major in MORE_CLANGS)
    yield from (program("g++"), real("llvm-22/bin/clang++"))


@pytest.mark.parametrize("name", TOOLKITS)
def test_our_verdict_is_nvccs_and_each_failure_is_cured(machine, tmp_path, name):
    others = f"{real('gcc-11/bin')}:/usr/bin:/bin"
    start = {"PATH": f"{toolkit(name, tmp_path)}/bin:{others}"}
    row, built = [], []
    for compiler in compilers():
        machine.env = start | {"NVCC_PREPEND_FLAGS": f"-ccbin {compiler}"}
        truth = nvcc_builds(machine)
        machine.run("check", "--build", GPU, status=int(not truth))
        row.append(f"{compiler.parents[1].name}: {'builds' if truth else 'fails'}")
        # A cell that works keeps its compiler, and the rest come to the same few sets.
        if (exported := apply_env(machine, GPU)) not in built:
            built.append(exported)
            assert cmake_builds(machine) and (truth or nvcc_builds(machine)), exported
    print(name, *row, sep="\n  ")


@pytest.mark.parametrize("name", [name for name in TOOLKITS if name != "11.8"])
def test_after_env_torch_builds_an_extension(machine, tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp()
    torch = "torch==2.6.0" if name.startswith("12") else "torch==2.14.0"
    machine.env["VIRTUAL_ENV"] = install(folder / torch, torch, "setuptools", "numpy")
    root = toolkit(name, folder)
    if name.startswith("pip"):
        (root / "lib/libcudart.so").symlink_to("libcudart.so.13")
    machine.env["PATH"] = f"{machine.env['VIRTUAL_ENV']}/bin:{root}/bin:/usr/bin:/bin"
    machine.env["CC"] = real("gcc-16/bin/gcc")  # Only the newest toolkit takes it.
    machine.run("check", "--build", GPU, status=int(name != "pip-13.5"))
    print(apply_env(machine, GPU))
    machine.run("check", "--build", GPU)
    print(machine.run("verify", "--build", GPU).stdout)


@pytest.mark.parametrize("clang", ["clang-17", "clang-19", "llvm-22"])
def test_our_verdict_is_hipccs_and_each_failure_is_cured(machine, clang):
    root = add_rocm(machine)
    # Debian's newest hipcc needs the C library that it came with.
    (libraries,) = real("hipcc/usr/lib").glob("*-linux-gnu")
    (loader,) = libraries.glob("ld-linux*")
    start = f'exec {loader} --library-path {libraries} {real("hipcc/usr/bin/hipcc")} "$@"'
    machine.script("opt/rocm/bin/hipcc", start)
    machine.env |= {"PATH": f"{root}/bin:/usr/bin:/bin", "HIP_CLANG_PATH": real(f"{clang}/bin")}
    del machine.env["HIPCXX"]
    command = "hipcc --offload-arch=gfx942 k.cu -o k"
    truth = shell(machine, command)
    print(machine.run("check", "--build", "--gpu=gfx942", status=int(not truth)).stdout)
    apply_env(machine, "--gpu=gfx942")
    assert shell(machine, command)
