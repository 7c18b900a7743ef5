"""`--build`, judged by real nvcc, clang and CMake."""

import json
import re
import shutil

import pytest

from environments import SITE, add_metadata, add_package, add_torch, errors, library
from support import codes, flat, program, real, run
from toolchains import (
    add_pip_toolkit,
    add_rocm,
    apply_env,
    clang_builds,
    cmake_builds,
    nvcc_builds,
    shell,
    use,
    variables,
)

pytestmark = pytest.mark.unsanitized
A100 = "--gpu=A100@535"


def failure(machine, gpu=A100):
    (only,) = errors(machine, "--build", gpu)
    return only


def test_a_gcc_that_the_toolkit_refuses_is_replaced_by_one_at_hand(machine):
    use(machine, "nvcc-12.2", "gcc-13")
    machine.env["TMPDIR"] = machine.write("tmp/keep").parent
    said = failure(machine)
    assert (
        said["code"] == "host-compiler"
        and "takes gcc 12 or older, and gets gcc 13" in said["message"]
    )
    assert "/usr/bin/g++" in said["remedy"]
    assert [entry.name for entry in machine.env["TMPDIR"].iterdir()] == ["keep"]
    assert not nvcc_builds(machine)

    exported = apply_env(machine, A100)
    assert nvcc_builds(machine) and cmake_builds(machine)
    machine.run("check", "--build", A100)
    machine.run("verify", "--build", A100)
    assert apply_env(machine, A100) == exported


@pytest.mark.parametrize(
    "name, value, builds",
    [
        ("NVCC_PREPEND_FLAGS", "-ccbin /usr/bin/g++", True),
        ("NVCC_APPEND_FLAGS", "--compiler-bindir=/usr/bin", True),
        ("NVCC_APPEND_FLAGS", "-allow-unsupported-compiler", None),
        ("NVCC_CCBIN", "/usr/bin/g++", False),  # This nvcc is too old to read it.
        ("CUDAHOSTCXX", "/usr/bin/g++", False),
        ("NVCC_PREPEND_FLAGS", "-ccbin /nowhere/g++", False),
    ],
)
def test_only_the_variables_that_nvcc_reads_count(machine, name, value, builds):
    use(machine, "nvcc-12.2", "gcc-13")
    machine.env[name] = value
    truth = nvcc_builds(machine)
    assert builds in (None, truth)
    machine.run("check", "--build", A100, status=int(not truth))


def test_a_newer_glibc_is_named(machine):
    use(machine, "nvcc-12.2")
    headers = real("glibc-sid/usr/include")
    machine.env["CPATH"] = ":".join(map(str, [headers, *headers.glob("*-linux-gnu")]))
    assert not nvcc_builds(machine)
    said = failure(machine)
    assert "otherwise than glibc 2.4" in said["message"]
    assert "sysroot_linux-64=2.28" in machine.run("env", "--build", A100, status=1).stderr


@pytest.mark.parametrize(
    "gpus, code, fix",
    [
        ("B200@570", "tool-unfit", "cuda-nvcc=12.8"),
        ("T4@470", "driver-too-old", "CUDA toolkit 11."),
        ("sm_37@470,B200@570", "tool-unfit", "No one CUDA release"),
    ],
)
def test_with_no_working_set_nothing_is_exported(machine, gpus, code, fix):
    use(machine, "nvcc-12.2", "gcc-13")
    found = errors(machine, "--build", "--gpu", gpus)
    assert code in codes(found) and all(fix in each["remedy"] for each in found)
    done = machine.run("env", "--build", "--gpu", gpus, status=1)
    assert not done.stdout and fix in flat(done.stderr)


def test_a_list_of_targets_must_suit_nvcc_and_the_gpu(machine):
    use(machine, "nvcc-12.2")
    for targets, code in [("90", "no-kernels"), ("80;120", "tool-unfit")]:
        machine.env["CUDAARCHS"] = targets
        assert set(codes(errors(machine, "--build", A100))) == {code}
    machine.env["CUDAARCHS"] = "70-virtual"
    machine.run("check", "--build", A100)
    assert failure(machine, "--gpu=A100@525")["code"] == "driver-too-old"


def test_a_machine_with_no_gpu_or_no_compiler(machine):
    assert failure(machine)["code"] == "no-compiler"
    machine.run("verify", "--build", A100, status=1)
    use(machine, "nvcc-12.2")
    assert "a CUDA source file builds with nvcc 12.2" in flat(
        machine.run("check", "--build").stdout
    )


def test_a_compiler_that_hangs_is_not_judged(machine):
    machine.env["PATH"] = machine.script("bin/nvcc", "sleep 60").parent
    machine.run("check", "--build", A100, "--timeout=0.1", status=3)


def test_a_snapshot_tells_where_the_code_runs(machine):
    node = machine.write("node.json", machine.run("snapshot", "--gpu=B200", "--driver=12.8").stdout)
    use(machine, "nvcc-12.2")
    assert codes(errors(machine, "--build", "--snapshot", node)) == ["tool-unfit"]


def test_torch_takes_only_a_toolkit_of_its_major(machine):
    add_torch(machine)
    add_pip_toolkit(machine)
    del machine.env["CUDA_HOME"]
    machine.env["PATH"] = f"{machine.root / SITE}/nvidia/cu13/bin:/usr/bin:/bin"
    said = failure(machine, "--gpu=A100@580")
    assert "torch is for CUDA 12.4" in said["message"] and "cuda-nvcc=12.4" in said["remedy"]
    assert "CUDA_HOME" not in machine.json("env", "--gpu=A100", "--driver=13.1")["variables"]
    machine.run("env", "--build", "--gpu=A100@580", status=1)


def test_flashinfer_is_judged_in_a_plain_check_and_its_log_is_explained(machine):
    add_pip_toolkit(machine, headers="cuda-headers-13.5")
    add_package(machine, "flashinfer-python", "0.7.6")
    log = run(
        machine.env["CUDA_HOME"] / "bin/nvcc",
        "-c",
        "-x",
        "cu",
        "/dev/stdin",
        "-o",
        machine.path("k.o"),
        input="#include <cuda/std/version>",
        env=variables(machine),
        status=1,
    ).stderr
    gpu = ["--gpu=H100", "--driver=13.1"]
    (said,) = (each for each in errors(machine, *gpu) if each["code"] == "headers-unfit")
    assert (
        "nvidia-cuda-nvcc 13.1.115" in said["message"]
        and "nvidia-cuda-runtime 13.5" in said["message"]
    )
    assert "'nvidia-cuda-nvcc==13.5.*'" in said["remedy"]
    (cause,) = machine.json("report", *gpu, "--error", input=log)["diagnoses"]
    assert "nvidia-cuda-runtime 13.5" in cause["message"]
    node = machine.write("node.json", machine.run("snapshot", *gpu).stdout)
    assert said in errors(machine, "--snapshot", node)


def test_the_link_that_a_fix_names_cures_pips_toolkit(machine):
    add_pip_toolkit(machine)
    add_package(machine, "flashinfer-python", "0.7.6")
    # This compiler's linker does not see a CUDA that the system may have.
    machine.env |= {"CC": real("gcc-13/bin/gcc"), "CXX": real("gcc-13/bin/g++")}
    gpu = "--gpu=H100@590"
    (said,) = errors(machine, gpu)
    assert said["code"] == "library-missing"
    assert shell(machine, said["remedy"].partition("add it: ")[2].partition(", then")[0])
    apply_env(machine, gpu)
    assert shell(machine, "$CXX -shared -xc++ /dev/null -L$CUDA_HOME/lib64 -lcudart -o k.so")
    machine.run("check", gpu)


def test_a_package_that_can_do_without_a_compiler_only_warns(machine):
    add_package(machine, "flashinfer-python", "0.7.6")
    assert codes(errors(machine, A100)) == ["no-compiler"]
    add_metadata(machine, "vllm", "0.36.0")
    assert "no nvcc is on PATH" in flat(machine.run("check", A100).stdout)


def test_a_build_log_gets_this_machines_versions(machine):
    use(machine, "nvcc-12.2", "gcc-13")
    source = machine.write("k.cu")
    log = run(real("nvcc-12.2/bin/nvcc"), "-E", source, env=variables(machine), status=1).stderr
    (cause,) = machine.json("report", "--error", input=log)["diagnoses"]
    assert "gcc-13/bin/gcc" in cause["message"] and "env --build" in cause["remedy"]


def test_hip_builds_and_an_unknown_processor_does_not(machine):
    add_rocm(machine)
    assert clang_builds(machine) and not clang_builds(machine, "gfx1310")
    machine.run("check", "--build", "--gpu=gfx942")
    machine.run("verify", "--build", "--gpu=gfx942")
    assert failure(machine, "--gpu=gfx1310")["code"] == "tool-unfit"
    assert failure(machine, "--gpu=gfx942@6.1")["code"] == "runtime-too-old"


def test_hip_takes_the_whole_set_of_device_libraries(machine):
    root = add_rocm(machine)
    shutil.copytree(root / "amdgcn", machine.path("opt/rocm-7.2.0/amdgcn"))
    (root / "amdgcn/bitcode/oclc_finite_only_off.bc").unlink()
    assert not clang_builds(machine)
    assert failure(machine, "--gpu=gfx942")["code"] == "no-bitcode"
    apply_env(machine, "--gpu=gfx942")
    assert clang_builds(machine)


def test_hip_passes_over_a_gcc_that_has_no_cxx_library(machine):
    add_rocm(machine)
    (gcc,) = real("/usr/lib/gcc").glob("*-linux-gnu/12")
    bare = machine.write(f"usr/lib/gcc/{gcc.parent.name}/15/crtbegin.o").parent
    machine.env["HIPFLAGS"] += f" --gcc-install-dir={bare}"
    assert not clang_builds(machine)
    assert str(bare) in failure(machine, "--gpu=gfx942")["message"]
    apply_env(machine, "--gpu=gfx942")
    assert clang_builds(machine)


def test_a_linker_that_cannot_start_is_not_planned(machine):
    machine.device_libs("opt/rocm/amdgcn/bitcode")
    old = library(machine, "gone/libxml2.so.1", "int xmlFree;")
    library(machine, "usr/lib/libxml2.so.16")
    source = (
        'extern int xmlFree; const char* version = "LLD 22.0.0"; int main() { return xmlFree; }'
    )
    lld = machine.path("opt/rocm/llvm/bin/ld.lld")
    run(program("cc"), "-xc", "-", "-xnone", old, "-o", lld, input=source)
    assert machine.plan("gfx942")["linker"] is None
    said = json.dumps(machine.json("report", "--gpu=gfx942")["candidates"])
    assert "cannot start: it needs libxml2.so.1" in said and "this system has" in said
    (cause,) = machine.json("report", "--error", input=run(lld, status=127).stderr)["diagnoses"]
    assert re.search(r"this system has only \S+/libxml2\.so\.\d", cause["message"])


def test_a_setup_script_can_ask(machine, isaprobe):
    use(machine, "nvcc-12.2", "gcc-13")
    doctor = isaprobe.doctor
    prober = isaprobe.Prober(llvm="isaprobe", sysroot=machine.root, environment=variables(machine))
    assert not doctor.check(prober, gpus=["A100@535"], build=True).passed
    assert not doctor.verify(prober, gpus=["A100"], build=True).passed
    machine.env |= doctor.export_variables(prober, gpus=["A100@535"], build=True).variables
    assert nvcc_builds(machine)
    with pytest.raises(isaprobe.Error, match="cannot build for sm_100"):
        doctor.export_variables(prober, gpus=["B200"], build=True)


@pytest.mark.parametrize("targets", ["8.0", "sm_80", "80 90", "80-real;90", "all-major"])
def test_cmakes_list_of_targets_is_read_as_cmake_reads_it(machine, targets):
    use(machine, "nvcc-12.2")
    machine.env["CUDAARCHS"] = targets
    machine.run("check", "--build", A100, status=int(not cmake_builds(machine)))


@pytest.mark.parametrize("targets", ["8.0; 9.0", "8.0;", "80", "8.0,9.0"])
def test_torchs_list_of_targets_has_one_spelling(machine, targets):
    add_torch(machine)
    use(machine, "nvcc-12.2")
    machine.env["TORCH_CUDA_ARCH_LIST"] = targets
    assert "must be spelt" in failure(machine)["message"]


def test_cmake_does_not_read_cuda_home(machine):
    machine.env |= {"PATH": "/usr/bin:/bin", "CUDA_HOME": real("nvcc-12.2"), "CUDAARCHS": "80"}
    assert not cmake_builds(machine) and failure(machine)["code"] == "no-compiler"
    apply_env(machine, A100)
    assert cmake_builds(machine)


def test_a_link_to_nvcc_gives_way_to_its_toolkit(machine):
    link = machine.link("links/bin/nvcc", real("nvcc-12.2/bin/nvcc").resolve())
    machine.env["PATH"] = f"{link.parent}:/usr/bin:/bin"
    assert not nvcc_builds(machine) and "env --build" in failure(machine)["remedy"]
    apply_env(machine, A100)
    assert nvcc_builds(machine)


def test_a_host_compiler_in_cmakes_flags_is_replaced(machine):
    use(machine, "nvcc-12.2")
    machine.env["CUDAFLAGS"] = f"-ccbin {program('clang++-22')}"
    assert not cmake_builds(machine) and failure(machine)["code"] == "host-compiler"
    apply_env(machine, A100)
    assert cmake_builds(machine)


@pytest.mark.parametrize(
    ("name", "value"), [("CPLUS_INCLUDE_PATH", "/usr/include"), ("NVCC_APPEND_FLAGS", "-std=c++23")]
)
def test_a_variable_that_breaks_the_build_is_named(machine, name, value):
    use(machine, "nvcc-12.2")
    machine.env[name] = value
    assert not nvcc_builds(machine) and f"without {name}" in failure(machine)["remedy"]
    del machine.env[name]
    assert nvcc_builds(machine)


def test_verify_fails_a_build_that_the_named_driver_cannot_load(machine):
    use(machine, "nvcc-12.2")
    assert "does not load" in flat(
        machine.run("verify", "--build", "--gpu=T4@470", status=1).stdout
    )
