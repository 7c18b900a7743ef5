"""isa-probe env and overlay, judged by real shells and compilers."""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import LIBDEVICE, bitcode, codes, program, real, run

NASTY = "a b'c\"$(touch pwned)`x`\\;*\udcff"
HIP = """
extern "C" __attribute__((device)) float __ocml_sin_f32(float);
__attribute__((global)) void k(float* x) { *x = __ocml_sin_f32(*x); }
"""
COMPILE_HIP = "-x hip -nogpuinc --cuda-device-only --no-gpu-bundle-output -O1"


def evaluate(machine, shell, *args, times=1, then="/usr/bin/env -0"):
    if shell == "fish":
        once = '$argv --format fish | source; test "$pipestatus" = "0 0"; or exit 1; '
        argv = [program("fish"), "--no-config", "-c", once * times + then, "--"]
    else:
        argv = [program(shell), "-ec", 'text=$("$@"); eval "$text"; ' * times + then, shell]
    env = {"HOME": machine.root.parent, "LANG": "C.UTF-8"} | machine.env
    return run(*argv, *machine.argv("env", *args), env=env, cwd=machine.root.parent).stdout


def environment(machine, *args, shell="dash", times=1):
    entries = evaluate(machine, shell, *args, times=times).split("\0")[:-1]
    return dict(entry.split("=", 1) for entry in entries)


@pytest.mark.parametrize("shell", ["dash", "bash", "fish"])
def test_paths_stay_text_and_twice_changes_nothing(machine, shell):
    cuda, rocm = machine.cuda(f"{NASTY}\ncuda"), machine.rocm(NASTY)
    machine.write(f"{NASTY}/lib/libamdhip64.so")
    machine.env |= {"CUDA_PATH": cuda, "ROCM_HOME": rocm, "LD_LIBRARY_PATH": "/mine"}
    machine.env["XLA_FLAGS"] = "--keep='a b' --xla_gpu_cuda_data_dir=/stale --too"
    once = environment(machine, "--gpu=sm_90,sm_120,gfx942", shell=shell)
    assert environment(machine, "--gpu=sm_90,sm_120,gfx942", shell=shell, times=2) == once
    assert once["CUDA_HOME"] == once["CUDA_ROOT"] == str(cuda)
    assert once["TRITON_PTXAS_PATH"] == once["TRITON_PTXAS_BLACKWELL_PATH"] == f"{cuda}/bin/ptxas"
    assert once["XLA_FLAGS"].startswith("--keep='a b' --too --xla_gpu_cuda_data_dir=\"")
    assert (once["TORCH_CUDA_ARCH_LIST"], once["CUDAARCHS"]) == ("9.0a;12.0a", "90a;120a")
    assert once["HERMETIC_CUDA_VERSION"] == "12.9.1"
    assert (once["ROCM_PATH"], once["LD_LIBRARY_PATH"]) == (str(rocm), f"{rocm}/lib:/mine")
    assert not (machine.root.parent / "pwned").exists()


def test_an_installer_needs_no_toolchain(machine):
    machine.kfd(0, 90402, 90500)
    assert machine.run("env", status=1).stdout == ""
    found = environment(machine, "--arch-only")
    assert found["PYTORCH_ROCM_ARCH"] == found["NVTE_ROCM_ARCH"] == "gfx942;gfx950"
    assert found["THEROCK_AMDGPU_FAMILIES"] == "gfx94X-dcgpu;gfx950-dcgpu"


def test_only_the_systems_usr_needs_no_library_path(machine):
    for root, expected in (("usr", None), ("home/me/usr", f"{machine.root}/home/me/usr/lib")):
        machine.env["ROCM_PATH"] = machine.rocm(root)
        machine.write(f"{root}/lib/libamdhip64.so")
        assert machine.json("env", "--gpu=gfx942")["variables"].get("LD_LIBRARY_PATH") == expected


def test_a_flags_file_is_left_alone(machine):
    machine.cuda("opt/cuda")
    machine.env["XLA_FLAGS"] = "/my/flags.txt"
    done = machine.run("env", "--gpu=sm_90")
    assert "XLA_FLAGS" not in done.stdout and "XLA_FLAGS is left as it is" in done.stderr


def test_clang_compiles_hip_with_it(machine):
    machine.link("scattered/lib/llvm/amdgcn/bitcode", bitcode())
    machine.env = {"ROCM_HOME": machine.root / "scattered", "PATH": real("llvm-22/bin")}
    source, output = machine.write("k.hip", HIP), machine.root / "k.so"
    command = f"clang {COMPILE_HIP} --offload-arch=$PYTORCH_ROCM_ARCH {source} -o {output}"
    run(program("dash"), "-c", "PYTORCH_ROCM_ARCH=gfx950;" + command, env=machine.env, status=1)
    evaluate(machine, "dash", "--gpu=gfx950", then='"$HIP_CLANG_PATH"/' + command)
    assert "gfx950" in run(real("llvm-22/bin/llvm-readelf"), "-h", output).stdout


def test_flags_for_llc_and_clang(machine):
    machine.rocm("opt/rocm")
    machine.cuda("opt/cuda", "12.6")
    machine.write("opt/cuda/include/cuda.h", "#define CUDA_VERSION 12060\n")

    def flags(kind, gpu):
        return shlex.split(machine.run("env", "--format", kind, "--gpu", gpu).stdout)

    llc, ir = real("llvm-22/bin/llc"), "define void @f() { ret void }"
    assert ".version 8.5\n.target sm_90a" in run(llc, *flags("llc", "sm_90"), input=ir).stdout
    assert "--gfx942:xnack-" in run(llc, *flags("llc", "gfx942:xnack-"), input=ir).stdout
    cuda = ["-xcuda", "-nogpuinc", "--cuda-device-only", "-c", "/dev/null", *flags("clang", "90")]
    run(real("llvm-22/bin/clang"), *cuda, "-o", machine.root / "k.cubin")
    assert (machine.root / "k.cubin").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("libdevice", ["lib/libdevice.10.bc", LIBDEVICE])
def test_clang_reaches_libdevice_outside_a_whole_toolkit(machine, libdevice):
    machine.env["CUDA_PATH"] = machine.cuda("tools-only", "12.6", libdevice=libdevice)
    flags = shlex.split(machine.run("env", "--format=clang", "--gpu=90").stdout)
    source = machine.write("k.cu", HIP.replace("__ocml_sin_f32", "__nv_sinf"))
    clang = [real("llvm-22/bin/clang"), "-nogpuinc", "--cuda-device-only", *flags, source]
    run(*clang, "-c", "-o", machine.root / "k.cubin")
    ptx = run(*clang, "-S", "-o-").stdout
    assert ".version 8.5" in ptx and ".extern" not in ptx


def test_what_a_toolkit_lacks_is_told(machine):
    machine.env["CUDA_PATH"] = machine.cuda("triton", libdevice="lib/libdevice.10.bc")
    assert "cu12==12.9.86" in machine.run("env", "--gpu=90").stderr.partition("nvvm/libdevice")[2]
    machine.env = {"CUDA_PATH": machine.cuda("wheel"), "CUDA_HOME": machine.cuda("full", "11.8")}
    assert "nvcc;" not in machine.run("env", "--gpu=90").stderr
    machine.script("full/bin/nvcc", "")
    assert "CUDA_HOME is left as it is" in machine.run("env", "--gpu=90").stderr
    assert "Did you mean gfx942?" in machine.run("env", "--arch-only", "--gpu=gfx924").stderr
    assert machine.run("env", "--arch-only", "--gpu=gfx942:xnack-,90a").stderr == ""


@pytest.fixture
def scattered(machine):
    """A Spack-like view with the runtime, and a conda-like prefix with the bitcode."""
    machine.write("view/.info/version", "6.4.3")
    machine.write("view/include/rocm_smi/rocm_smi.h")
    machine.write("view/include/llvm/Config/llvm-config.h")
    machine.link("view/include/hip/loop", "..")
    for tool in ("ld.lld", "clang"):
        machine.link(f"view/bin/{tool}", real(f"llvm-22/bin/{tool}"))
    machine.device_libs("conda/lib/amdgcn/bitcode")
    machine.env |= {"ROCM_PATH": machine.root / "view", "CONDA_PREFIX": machine.root / "conda"}
    return machine.root / "new" / "overlay"


def tree(root):
    return {path: path.is_symlink() and os.readlink(path) for path in root.rglob("*")}


def test_an_overlay_is_the_root_that_clang_expects(machine, scattered):
    machine.run("overlay", scattered)
    for name in ("amdgcn/bitcode/ocml.bc", "lib/llvm/amdgcn/bitcode/ocml.bc", "llvm/bin/ld.lld",
                 "llvm/lib/clang/22/include/stddef.h", "include/rocm_smi/rocm_smi.h"):  # fmt: skip
        assert (scattered / name).is_symlink() and (scattered / name).is_file()
    assert not any(path.is_dir() and link for path, link in tree(scattered).items())
    assert not (scattered / "include/llvm").exists()
    flags = [*COMPILE_HIP.split(), "--offload-arch=gfx942", f"--rocm-path={scattered}"]
    clang = [scattered / "llvm/bin/clang", *flags, machine.write("k.hip", HIP)]
    run(*clang, "-o", machine.root / "k.so", env={})

    before = tree(scattered)
    assert "0 links made, 0 removed" in machine.run("overlay", scattered).stdout
    machine.env = {"ROCM_PATH": scattered}
    assert "0 links made, 0 removed" in machine.run("overlay", scattered).stdout
    assert tree(scattered) == before


def test_an_overlay_touches_only_its_own_links(machine, scattered):
    mine = machine.write("new/overlay/amdgcn/bitcode/ocml.bc", "mine")
    outside = machine.path("outside/x").parent
    machine.link("new/overlay/lib", outside)
    assert str(mine) in machine.run("overlay", scattered, status=1).stderr
    assert mine.read_text() == "mine" and not list(outside.iterdir())

    changed = scattered / "amdgcn/bitcode/hip.bc"
    changed.unlink()
    changed.symlink_to("/my/own")
    for name in ("hip.bc", "asanrtl.bc"):
        (machine.root / "conda/lib/amdgcn/bitcode" / name).unlink()
    machine.run("overlay", scattered, status=1)
    assert not (scattered / "amdgcn/bitcode/asanrtl.bc").is_symlink()
    assert Path(os.readlink(changed)) == Path("/my/own")


def test_an_overlay_holds_one_release_and_can_be_upgraded(machine):
    def sources():
        return {link.split("/rocm-")[1][:5] for link in tree(overlay).values() if link}

    overlay, releases = machine.root / "overlay", ("6.2.0", "6.4.3")
    for version in releases:
        machine.device_libs(f"rocm-{version}/amdgcn/bitcode")
        machine.write(f"rocm-{version}/.info/version", version)
        machine.write(f"rocm-{version}/lib/libamdhip64.so.{version}")
    old, new = (machine.root / f"rocm-{version}" for version in releases)
    machine.env |= {"ROCM_PATH": old, "HIP_PATH": new}
    assert "is ROCm 6.4.3, not 6.2.0" in machine.run("overlay", overlay).stderr
    assert sources() == {"6.2.0"}

    machine.env = {"ROCM_PATH": overlay}
    machine.env = machine.json("env", "--gpu=gfx90a")["variables"] | {"ROCM_PATH": new}
    machine.run("overlay", overlay)
    assert sources() == {"6.4.3"}


def test_many_ranks_may_make_one_overlay(machine, scattered):
    with ThreadPoolExecutor(4) as pool:
        outputs = pool.map(lambda _: machine.run("overlay", scattered).stdout, range(4))
    assert sum(": 0 links made, 0 removed" in output for output in outputs) == 3


def test_no_downgrade_is_silent(machine):
    machine.cuda("opt/cuda", "12.8")
    assert "gets sm_100 code" in machine.run("env", "--gpu=sm_103").stderr
    jit = machine.run("env", "--gpu=sm_80", "--driver=11.4")
    assert "CUDA_HOME" not in jit.stdout and "8.0+PTX" in jit.stdout and "no ptxas" in jit.stderr
    old_llvm = machine.run("env", "--gpu=sm_120", "--llvm=19", "--format=clang")
    assert "--cuda-include-ptx=all" in old_llvm.stdout and "gets sm_90 code" in old_llvm.stderr
    machine.kfd(90010)
    machine.env = {"HSA_OVERRIDE_GFX_VERSION": "11.0.0", "DEVICE_LIB_PATH": bitcode()}
    machine.env["PATH"] = real("llvm-14/bin")
    assert "another family" in machine.run("env", "--arch-only").stderr
    assert "too old for bitcode from LLVM 19" in machine.run("env").stderr
    assert "override-cross-family" in codes(machine.json("check")["checks"])


def test_a_family_target_is_kept_where_it_can_be_and_its_loss_is_told(machine):
    exports = machine.json("env", "--gpu=sm_100f", "--cuda=12.9", "--llvm=22")
    assert (exports["variables"]["CUDAARCHS"], exports["variables"]["TORCH_CUDA_ARCH_LIST"]) == (
        "100f",
        "10.0",
    )
    assert "tcgen05" in " ".join(exports["warnings"])


@pytest.mark.parametrize(
    ("ptxas", "release"),
    [
        ("11.8.89", "11.8"),
        ("12.3.107", "12.3.2"),
        ("13.0.88", "13.0.1"),
        ("12.0.140", None),
        ("13.4.59", None),
    ],
)
def test_bazel_is_given_only_a_release_that_its_rules_have(machine, ptxas, release):
    exports = machine.json("env", "--gpu=80", "--cuda", ptxas)
    assert exports["variables"].get("HERMETIC_CUDA_VERSION") == release
    assert ("HERMETIC_CUDA_VERSION" in str(exports["warnings"])) == (release is None)


def test_a_snapshot_exports_the_same_and_reads_nothing_else(machine):
    cuda = machine.cuda("real/cuda")
    machine.write("real/cuda/include/cuda.h")
    machine.env["PATH"] = machine.link("bin/ptxas", cuda / "bin/ptxas").parent
    machine.rocm("opt/rocm")
    machine.write("opt/rocm/lib64/libamdhip64.so")
    questions = [["--gpu=90,gfx942", "--format", kind] for kind in ("sh", "clang", "mlir")]
    live = [machine.json("env", *question) for question in questions]
    assert (
        live[0]["variables"]["CUDA_HOME"] == str(cuda)
        and "LOCAL_CUDA_PATH" not in live[0]["variables"]
    )
    snapshot = machine.run("snapshot").stdout
    run("rm", "-r", *machine.root.iterdir())
    assert [
        machine.json("env", "--snapshot=-", *each, input=snapshot) for each in questions
    ] == live


def test_a_clang_outside_the_sysroot_stays_on_a_second_run(machine):
    machine.device_libs("opt/rocm/amdgcn/bitcode")
    machine.link("opt/rocm/llvm/bin/ld.lld", real("llvm-14/bin/ld.lld"))
    assert environment(machine, "--gpu=gfx90a", times=2) == environment(machine, "--gpu=gfx90a")
