"""isa-probe report --error."""

import shutil

import pytest

from environments import SITE, add_jax, add_metadata, add_nvcc_wheel, add_wheel
from support import bitcode, codes, flat, real, run


def cause(machine, error, *flags):
    return machine.json("report", "--error", error, *flags)["diagnoses"][0]


def test_real_errors_are_explained_from_this_machine(machine):
    old, new = machine.cuda("opt/cuda", "12.6"), machine.cuda("opt/cuda-12.9")
    machine.env["DEVICE_LIB_PATH"] = f"{bitcode('6.4.3')}:{bitcode('5.2.3')}"
    llc, clang = real("llvm-16/bin/llc"), real("llvm-22/bin/clang")
    ptxas = [old / "bin/ptxas", "--input-as-string", ".version 8.7"]
    compile_nothing = ["-nogpuinc", "-c", "/dev/null", "--cuda-path=/none", "--rocm-path=/none"]
    cases = [
        (ptxas, "unsupported-ptx-version", str(old), str(new)),
        ([*ptxas, "-arch=sm_121a"], "target-not-defined", str(old), str(new)),
        ([llc, "-mtriple=nvptx64", "-mcpu=sm_120"], "unrecognized-processor", "sm_120", "LLVM 20"),
        ([llc, bitcode() / "ocml.bc", "-o=-"], "bitcode-too-new", "19.1.7", str(bitcode("5.2.3"))),
        ([clang, "-xcuda", *compile_nothing], "libdevice-not-found", str(old), "isa-probe env"),
        (
            [clang, "-xhip", "--offload-arch=gfx942", "--rocm-device-lib-path=/none"]
            + compile_nothing,
            "rocm-device-library-not-found",
            str(bitcode()),
            f"HIP_DEVICE_LIB_PATH={bitcode()}",
        ),
    ]
    for argv, code, cause, remedy in cases:
        error = run(*argv, status=None).stderr
        found = {
            n["code"]: n
            for n in machine.json("report", "--error", "--gpu=gfx942", input=error)["diagnoses"]
        }
        assert cause in found[code]["message"] and remedy in found[code]["remedy"], error


def test_driver_errors_are_explained(machine):
    machine.nvidia("level 12040", "gpu 9 0 GPU-a")
    toolchain = "CUDA error: the provided PTX was compiled with an\r\n  unsupported toolchain."
    assert "at most +ptx84" in flat(machine.run("report", "--error", toolchain).stdout)
    image = "no kernel image is available for execution on the device"
    assert "no code for sm_90" in machine.run("report", "--error", image).stdout
    assert codes(machine.json("report", "--error=segfault")["diagnoses"]) == ["unknown-error"]


@pytest.mark.parametrize(
    ("error", "said"),
    [
        ("PyTorch supports sm_50 sm_60. CUDA error: no kernel image is available", "for sm_120"),
        (
            "-gencode arch=compute_70 x.cu\nUnsupported gpu architecture 'compute_121'",
            "know sm_121",
        ),
        ("invalid target ID 'gfx1100:xnack+'; format is", "gfx1100 has no xnack"),
        ("PTX .version 8.0 does not support .target sm_100", "sm_100 needs 8.6"),
        ("'sm_120a' is not a recognized processor", "Use LLVM 20 or newer"),
        ("nvcc fatal : Unsupported gpu architecture 'sm_70'", "does not know sm_70"),
        ("clang: error: unsupported CUDA gpu architecture: sm_130", "does not know sm_130"),
        (r"Error('Value \'sm_100a\' is not defined for option \'gpu-name\'')", "know sm_100a"),
        ("Value \u2018sm_100a\u2019 is not defined for option \u2018gpu-name\u2019", "sm_100a"),
        ("Compute capability 12.0.0 is not supported by ptxas 12.6.0", "does not know sm_120"),
        ("'znver6' is not a recognized processor for this target", "unknown-error"),
        ("'+amx-fp16' is not a recognized feature for this target", "unknown-error"),
        ("'+ptx87' is not a recognized feature for this target", "ptx-does-not-fit-target"),
        (
            "'znver6' is not a recognized processor\n'sm_103' is not a recognized processor",
            "sm_103;",
        ),
    ],
)
def test_an_explanation_is_about_the_right_gpu(machine, error, said):
    assert said in flat(machine.run("report", "--gpu=sm_120", "--error", error).stdout)


@pytest.mark.parametrize(
    ("gpus", "error", "lacking"),
    [
        ("sm_86,sm_120", "no kernel image is available", "sm_86 or sm_120"),
        ("sm_86,sm_120", "sm_120 is not compatible; it supports sm_86. no kernel image", "sm_120"),
        ("gfx1100,gfx1036", "HIP error: invalid device function", "gfx1100 or gfx1036"),
        (
            "gfx1100,gfx1036",
            "hipErrorNoBinaryForGpu\n amdhsa--gfx1100 - [Found]\n amdhsa--gfx1036 - [Not Found]",
            "gfx1036",
        ),
    ],
)
def test_a_missing_binary_among_several_gpus(machine, gpus, error, lacking):
    (note,) = machine.json("report", "--gpu", gpus, "--error", error)["diagnoses"]
    assert note["message"].endswith(f"for {lacking}") and f"--gpu {gpus})" in note["remedy"]


def test_a_libdevice_that_xla_cannot_be_pointed_at(machine):
    machine.cuda("opt/cuda", libdevice="lib/libdevice.10.bc")
    (note,) = machine.json("report", "--error=libdevice not found at ./")["diagnoses"]
    assert "only in nvvm/libdevice" in note["message"] and "pip install" in note["remedy"]


def test_the_ptx_that_llvm_lacks_is_named(machine):
    found = cause(
        machine, "'+ptx86' is not a recognized feature", "--gpu=89", "--cuda=12.4", "--llvm=19"
    )
    assert "8.6" in found["message"] and "+ptx84" in found["remedy"] and " N" not in found["remedy"]


def test_tritons_errors_get_tritons_remedies(machine):
    add_wheel(machine, "triton-3.0.0")
    machine.env["TRITON_PTXAS_PATH"] = real("cuda-12.8/bin/ptxas")
    refusal = "Triton only support CUDA 10.0 or higher, but got CUDA version: 12.8"
    assert cause(machine, refusal, "--gpu=sm_90")["remedy"] == "Unset TRITON_PTXAS_PATH"
    for error in (
        "'sm_120' is not a recognized processor",
        "Value 'sm_120' is not defined for option 'gpu-name'",
    ):
        assert cause(machine, error)["remedy"].startswith("pip install triton==3.9.0")


def test_missing_kernels_are_traced_to_their_package(machine):
    add_jax(machine)
    add_nvcc_wheel(machine, "12.9")
    found = cause(machine, "no kernel image is available", "--gpu=sm_87")
    assert (
        "xla_cuda_plugin.so" in found["message"]
        and "--cuda_compute_capabilities" in found["remedy"]
    )
    add_metadata(machine, "torch", "2.7.1+cu126")
    found = cause(machine, "sm_120 is not compatible with the current PyTorch installation")
    assert found["remedy"] == "pip install torch==2.16.0"


def test_the_tool_that_spoke_is_named(machine):
    machine.cuda("opt/cuda", "13.5")
    machine.env["VIRTUAL_ENV"] = machine.root / "v"
    add_nvcc_wheel(machine, "13.1")
    error = "NVJITLINK_ERROR_PTX_COMPILE: Unsupported .version 9.2; current version is '9.1'"
    found = cause(machine, error)
    assert "libnvJitLink" in found["message"] and "bin/ptxas" not in found["message"]
    assert "nvidia-nvjitlink==13.2" in found["remedy"]
    nvcc = machine.script("opt/cuda/bin/nvcc", f'exec {real("cuda-13.0/bin/nvcc")} "$@"')
    found = cause(machine, run(nvcc, "-arch=sm_70", "k.cu", status=1).stderr)
    assert str(nvcc) in found["message"] and "cuda-nvcc=12.9" in found["remedy"]


def test_an_old_nvlink_is_named(machine):
    old = machine.install("opt/cuda/bin/nvlink", real("cuda-13.0/bin/nvlink"))
    machine.cuda("opt/cuda", "13.0")
    found = cause(machine, "nvlink fatal : Input file 'k.cubin' newer than toolkit (135 vs 130)")
    assert str(old) in found["message"] and "cuda-nvcc-tools=13.5" in found["remedy"]


def test_libdevice_for_a_cuda_11_driver(machine):
    assert (
        "nvcc-cu11"
        in cause(machine, "libdevice not found at ./libdevice.10.bc", "--driver=11.8")["remedy"]
    )


@pytest.mark.parametrize(
    ("kernel", "compat", "name", "error"),
    [
        ("580.82.07", "575.57.08", "H100", "Error 803: system has unsupported display driver"),
        (
            "550.54.15",
            "580.82.07",
            "GeForce_RTX_4090",
            "Error 804: forward compatibility was attempted",
        ),
    ],
)
def test_a_compat_library_is_named(machine, kernel, compat, name, error):
    facts = ["level 12090", "gpu 8 9 GPU-a", f"name {name}"]
    machine.nvidia(*facts, release=kernel)
    folder = machine.nvidia(*facts, folder="usr/local/cuda/compat", release=compat, kernel=kernel)
    for nvml in folder.glob("libnvidia-ml*"):
        nvml.unlink()
    machine.env["LD_LIBRARY_PATH"] = folder
    assert str(folder) in cause(machine, error)["message"]
    assert machine.run("check", "--cuda=12.9", status=None).returncode != 0


def test_amds_errors(machine):
    rocm = machine.rocm("srv/rocm", "6.2.4")
    machine.env["ROCM_PATH"] = rocm
    assert f"{rocm}/llvm/bin/ld.lld" in cause(machine, "unable to find ld.lld in PATH")["message"]
    assert "version 5" in cause(machine, "HSA_STATUS_ERROR_INVALID_CODE_OBJECT")["remedy"]
    error = "hipErrorNoBinaryForGpu\n amdhsa--gfx902 - [Not Found]\n Bundled: hipv4-amdhsa--gfx900"
    assert "HSA_OVERRIDE_GFX_VERSION=9.0.0" in cause(machine, error, "--gpu=gfx902")["remedy"]
    machine.kfd(0, 90010)
    machine.env["HSA_OVERRIDE_GFX_VERSION"] = "10.3.0"
    assert "HSA_OVERRIDE" in cause(machine, "Memory access fault by GPU node-2")["message"]
    unknown = machine.json("report", "--error=something else")
    assert codes(unknown["diagnoses"]) == ["unknown-error"]
    assert codes(unknown["faults"]) == ["override-cross-family"]


def test_clang_gets_the_folder_that_has_every_control(machine):
    devel = machine.rocm(f"{SITE}/_rocm_sdk_devel") / "amdgcn/bitcode"
    core = shutil.copytree(devel, machine.path(f"{SITE}/_rocm_sdk_core/lib/llvm/amdgcn/bitcode"))
    for name in ("daz_opt", "correctly_rounded_sqrt"):
        for file in devel.glob(f"oclc_{name}_*"):
            file.unlink()
    machine.env |= {"VIRTUAL_ENV": machine.root / "v", "ROCM_PATH": devel.parents[1]}
    assert machine.json("env", "--gpu=gfx942")["variables"]["HIP_DEVICE_LIB_PATH"] == str(core)


def test_wsl_needs_a_variable(machine):
    machine.rocm("opt/rocm", "7.2.0")
    machine.write("dev/dxg")
    machine.script("opt/rocm/bin/rocminfo", "echo hsa_init failed; exit 1")
    assert "HSA_ENABLE_DXG_DETECTION=1" in machine.json("report")["device_errors"][0]["remedy"]


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (
            "PTX with .target 'sm_90a' cannot be compiled for architecture 'sm_90'",
            "ptx-does-not-fit-target",
        ),
        ("nvrtc: error: invalid value for --gpu-architecture (-arch)", "target-not-defined"),
        (
            "LLVM ERROR: Cannot select: intrinsic %llvm.nvvm.shfl.sync.bfly.i32",
            "unsupported-operation",
        ),
        ("error: no type named 'PropertyRef' in namespace 'mlir'", "sources-out-of-step"),
        ("#error -- unsupported GNU version! gcc versions later than 12", "host-compiler"),
        ("libcudnn.so.9: cannot open shared object file", "library-not-loaded"),
        ("libamdhip64.so.6: cannot open shared object file", "library-not-loaded"),
        ("Failed to initialize NVML: Driver/library version mismatch", "driver-not-usable"),
        ("CUDA driver version is insufficient for CUDA runtime version", "driver-not-usable"),
        ("RuntimeError: No HIP GPUs are available", "no-device"),
        ("Triton Error [CUDA]: device kernel image is invalid", "bad-code-object"),
        ("a CUDA-enabled jaxlib is not installed. Falling back to cpu", "plugin-not-loaded"),
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate", "out-of-memory"),
        ("NVRTCError: NVRTC_ERROR_INVALID_OPTION (5)", "target-not-defined"),
        ("the CCs this version of PyTorch was built for", "no-binary-for-gpu"),
        (
            "HIP error: invalid device function\nto enable device-side assertions",
            "no-binary-for-gpu",
        ),
        ("CUDA error: CUBLAS_STATUS_INVALID_VALUE when calling", "library-not-loaded"),
        ("ValueError: shapes (3,) and (4,) not aligned", "unknown-error"),
    ],
)
def test_common_messages(machine, error, code):
    found = cause(machine, error)
    assert found["code"] == code and found["remedy"]


@pytest.mark.parametrize(
    ("error", "fix"),
    [
        ("OSError: libnvrtc.so.12: cannot open shared object file", "nvidia-cuda-nvrtc-cu12"),
        ("libcublasLt.so.13: cannot open shared object file", "pip install nvidia-cublas,"),
        ("NvvmSupportError: libNVVM cannot be found", "numba-cuda[cu12]"),
        ("Unable to load cuSPARSE. Is it installed?", "LD_LIBRARY_PATH"),
        ("Mismatched PJRT plugin PJRT API version (0.54)", "plugin of jaxlib's version"),
        ("flash_attn_2_cuda.so: undefined symbol: _ZN3c104cuda9SetDeviceEi", "for this torch"),
        ("ValueError: Unknown CUDA arch (12.0) or GPU not supported", "a newer torch"),
        ("libGL.so.1: cannot open shared object file", "package that has libGL.so.1"),
        ("error: <unknown>:0:0: local memory (98304) exceeds limit (65536)", "smaller blocks"),
        ("Outdated cuBLAS installation found.", "reinstall JAX"),
    ],
)
def test_the_text_alone_can_name_the_fix(machine, error, fix):
    assert fix in cause(machine, error)["remedy"]


@pytest.mark.parametrize(
    "error",
    [
        "Command '['/usr/local/cuda/bin/nsys', '-V']' returned non-zero exit status 2",
        "undefined symbol: curl_url_strerror",
        "Unable to load custom object",
        "Unable to initialize backend 'tpu': INTERNAL",
    ],
)
def test_a_like_phrase_is_given_no_cause(machine, error):
    assert cause(machine, error)["code"] == "unknown-error"
