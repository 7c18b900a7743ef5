"""What a pass needs: libraries opened by name, variables, known bugs, and Python's own path."""

import json
import shutil
import sys

import pytest

from environments import (
    HOPPER,
    SITE,
    add_extension,
    add_jax,
    add_metadata,
    add_nvcc_wheel,
    add_package,
    add_torch,
    add_wheel,
    errors,
    kernel_library,
    library,
    list_files,
)
from support import CLI, codes, flat, real, run


def opening(*names):
    calls = "".join(f'dlopen("{name}", 2);' for name in names)
    return f"void* dlopen(const char*, int); int PyInit__C() {{ {calls} return 0; }}"


def add_kernels(machine, name="kern", source="int PyInit__C;", *flags, needs=(), init=""):
    kernel_library(machine, f"{SITE}/{name}/_C.so", "90@12.6", source, *flags)
    metadata = add_package(machine, name, "1.0", *needs)
    machine.write(f"{SITE}/{name}/__init__.py", init)
    return metadata


def message(machine, *flags):
    (error,) = errors(machine, *flags)
    return f"{error['message']} => {error['remedy']}"


def test_a_pass_lists_its_evidence(sound):
    for package in sound.json("check", *HOPPER)["packages"]:
        evidence = " ".join(package["verdicts"][0]["evidence"])
        assert "in place" in evidence and " load" in evidence and "sm_90 code" in evidence
    assert "_C.so: it has sm_90 code" in flat(sound.run("check", "--verbose", *HOPPER).stdout)


def test_cudnn_opens_its_parts_by_name(machine):
    front = library(machine, f"{SITE}/kern/libcudnn-74a4.so.9.1.0", opening("libcudnn_ops.so"))
    add_kernels(machine, "kern", "int PyInit__C;", front, "-Wl,-rpath,$ORIGIN")
    assert "cannot load libcudnn_ops.so.9" in message(machine)
    machine.env["LD_LIBRARY_PATH"] = library(machine, "cudnn/libcudnn_ops.so.9").parent
    machine.run("check", *HOPPER)


def test_the_library_that_is_bound_must_fit_the_driver_and_the_gpu(machine):
    add_kernels(machine, "kern", opening("libcublas.so.12"))
    machine.env["LD_LIBRARY_PATH"] = machine.root / "cuda"
    lt = kernel_library(machine, "cuda/libcublasLt.so.12", "70@12.6 80@12.6")
    library(machine, "cuda/libcublas.so.12", "", lt)
    assert "libcublasLt.so.12, which has no kernels for sm_90" in message(machine)
    library(machine, "cuda/libcublas.so.12", "", library(machine, "cuda/libcudart.so.13"))
    assert "libcudart.so.13, which needs a driver for CUDA 13" in message(machine)


def add_helper(machine, source):
    """A package with no kernels."""
    module = library(machine, f"{SITE}/helper/_C.so", source)
    add_package(machine, "helper", "1.0")
    return module


def test_a_name_with_no_number_is_cured_by_a_link_to_the_wheels_file(machine):
    source = (
        'void* dlopen(const char*, int); int PyInit__C() { return !dlopen("libcudart.so", 2); }'
    )
    module = add_helper(machine, source)
    runtime = library(machine, f"{SITE}/nvidia/cuda_runtime/lib/libcudart.so.12")
    list_files(add_metadata(machine, "nvidia-cuda-runtime-cu12", "12.6.77"), runtime)
    call = [sys.executable, "-c", f"import ctypes; exit(ctypes.CDLL('{module}').PyInit__C())"]
    (doubt,) = machine.json("check", *HOPPER, status=3)["checks"]
    command, _, rest = doubt["remedy"].partition(", and add ")
    run("/bin/sh", "-c", command)
    machine.env["LD_LIBRARY_PATH"] = rest.removesuffix(" to LD_LIBRARY_PATH")
    loaded = run(*call, env=machine.env | {"LD_DEBUG": "libs"}).stderr
    assert f"calling init: {runtime.with_suffix('')}" in loaded
    machine.run("check", *HOPPER)


@pytest.mark.parametrize(("init", "status"), [("", 0), ("import helper", 3)])
def test_a_helper_that_nothing_imports_is_a_named_loss(machine, init, status):
    add_helper(machine, opening("libcudnn.so.9"))
    add_kernels(machine, needs=["helper"], init=init)
    said = flat(machine.run("check", *HOPPER, status=status).stdout)
    assert "helper 1.0 cannot load libcudnn.so.9" in said


def test_a_name_that_lacks_only_its_number_takes_the_release_that_is_loaded(machine):
    add_helper(machine, "")
    cudnn = library(machine, f"{SITE}/helper/libcudnn.so.9")
    flags = [library(machine, f"{SITE}/helper/libuser.so", "", cudnn, "-Wl,-rpath,$ORIGIN")]
    for names, status in (["libcudnn.so"], 3), (["libcudnn.so", "libcudnn.so."], 0):
        library(machine, f"{SITE}/helper/_C.so", opening(*names), *flags, "-Wl,-rpath,$ORIGIN")
        list_files(add_metadata(machine, "helper", "1.0"), machine.path(f"{SITE}/helper/_C.so"))
        machine.run("check", *HOPPER, status=status)


def test_a_runtime_that_is_linked_in_tells_its_major(machine):
    runtime = real("cuda-headers/lib/libcudart_static.a")
    source = "int cudaFree(void*); int PyInit__C() { return cudaFree(0); }"
    add_kernels(machine, "kern", source, runtime)
    assert "kern 1.0 needs a driver for CUDA 13" in message(machine)
    machine.run("check", "--gpu=H100@580")


def test_a_function_that_nobody_calls_loads_nothing(machine):
    cublas = library(machine, f"{SITE}/nvidia/cublas/lib/libcublas.so.12")
    list_files(add_metadata(machine, "nvidia-cublas-cu12", "12.6"), cublas)
    loader = """import ctypes, os
def preload():
    ctypes.CDLL(os.path.join(os.path.dirname(__file__), "..", "nvidia/cublas/lib/libcublas.so.12"))
"""
    add_kernels(machine, "kern", "int PyInit__C;", cublas, init=loader)
    assert "=> Call kern.preload() first, or add" in message(machine)
    machine.write(f"{SITE}/kern/__init__.py", f"{loader}preload()\n")
    machine.run("check", *HOPPER)


@pytest.mark.parametrize("calls_helper", [True, False])
def test_another_packages_loader_brings_what_its_library_needs(machine, calls_helper):
    def add_loader(name, first, *needs):
        add_package(machine, f"lib{name}", "1.0", *needs)
        machine.write(
            f"{SITE}/lib{name}/__init__.py",
            f"import ctypes, os\ndef load_library():\n    {first}\n"
            f"    ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'lib{name}.so'))\n",
        )

    helper = library(machine, f"{SITE}/libhelper/libhelper.so", "int helper;")
    add_loader("helper", "pass")
    source = "extern int helper; int* core = &helper;"
    core = library(machine, f"{SITE}/libcore/libcore.so", source, helper)
    first = "import libhelper; libhelper.load_library()" if calls_helper else "pass"
    add_loader("core", first, "libhelper")
    init = "import libcore\nlibcore.load_library()\nfrom . import _C\n"
    source = "extern int core; int* PyInit__C = &core;"
    add_kernels(machine, "kern", source, core, needs=["libcore"], init=init)
    load = "import libcore, ctypes; libcore.load_library(); ctypes.CDLL('kern/_C.so')"
    status = int(not calls_helper)
    run(sys.executable, "-B", "-c", load, cwd=machine.root / SITE, status=status)
    assert (machine.run("check", *HOPPER, status=None).returncode == 0) == calls_helper


@pytest.mark.parametrize(("mode", "status"), [("RTLD_GLOBAL", 0), ("RTLD_LOCAL", 1)])
def test_a_wheel_of_nvidias_that_is_loaded_globally_lends_its_symbols(machine, mode, status):
    nvrtc = library(machine, f"{SITE}/nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "int nvrtcVersion;")
    list_files(add_metadata(machine, "nvidia-cuda-nvrtc-cu12", "12.6.85"), nvrtc)
    path = "os.path.dirname(__file__) + '/../nvidia/cuda_nvrtc/lib/libnvrtc.so.12'"
    init = f"import ctypes, os\nctypes.CDLL({path}, ctypes.{mode})\n"
    source = "extern int nvrtcVersion; int* PyInit__C = &nvrtcVersion;"
    add_kernels(machine, "kern", source, needs=["nvidia-cuda-nvrtc-cu12"], init=init)
    load = "import kern, ctypes; ctypes.CDLL('kern/_C.so')"
    run(sys.executable, "-B", "-c", load, cwd=machine.root / SITE, status=status)
    machine.run("check", *HOPPER, status=status)


def test_bitsandbytes_opens_only_the_library_for_torchs_cuda(machine):
    add_torch(machine, "2.7.0+cu128", "'12.8'")
    kernel_library(machine, f"{SITE}/bitsandbytes/libbitsandbytes_cuda126.so", "90@12.6")
    add_package(machine, "bitsandbytes", "0.45.3", "torch")
    assert "opens only libbitsandbytes_cuda128.so" in message(machine)
    machine.env["BNB_CUDA_VERSION"] = "126"
    machine.run("check", *HOPPER)


def test_condas_libraries_outside_site_packages_and_the_ptx_of_their_nvrtc(machine):
    machine.env["CONDA_PREFIX"] = machine.root / "v"
    machine.link("v/bin/python", "/usr/bin/python3")
    machine.write(f"{SITE}/empty.txt")
    nvrtc = machine.install("v/lib/libnvrtc.so.13", real("cuda-13.1/lib/libnvrtc.so.13"))
    plugin = "int nvrtcGetPTX(); void* use = nvrtcGetPTX;"
    library(machine, "v/lib/plugins/libSimCUDA.so", plugin, nvrtc, "-Wl,-rpath,$ORIGIN/..")
    record = {"depends": ["cuda-nvrtc >=13.1"], "files": ["lib/plugins/libSimCUDA.so"]}
    machine.write("v/conda-meta/sim-8.0-cuda_0.json", json.dumps(record))
    said = message(machine, "--gpu=H100@13.0")
    assert "whose PTX a driver for CUDA 13.0 cannot" in said and "cuda-version=13.0" in said
    machine.run("check", "--gpu=H100@13.1")


@pytest.mark.parametrize(
    ("info", "gpu", "said"),
    [
        ("('is_cuda_build', False), ('is_rocm_build', False)", "sm_90", "without GPU support"),
        ("('is_cuda_build', False), ('is_rocm_build', True)", "sm_90", "is built for ROCm"),
    ],
)
def test_tensorflows_build_says_what_it_is_for(machine, info, gpu, said):
    machine.write(f"{SITE}/tensorflow/python/platform/build_info.py", f"OrderedDict([{info}])")
    add_package(machine, "tensorflow", "2.20.0")
    assert said in message(machine, f"--gpu={gpu}")


def test_variables_that_turn_the_gpu_off(machine):
    add_torch(machine)
    add_wheel(machine, "triton-3.3.1")
    add_jax(machine, without="cudart.so.12")  # torch has brought one.
    add_nvcc_wheel(machine, "12.8")
    machine.run("check", *HOPPER)
    for variables, code in (
        ({"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1"}, "switched-off"),
        ({"JAX_PLATFORMS": "cpu"}, "switched-off"),
        ({"TRITON_INTERPRET": "1"}, "switched-off"),
        ({"CC": "/nowhere/cc"}, "no-c-compiler"),
    ):
        before, machine.env = machine.env, machine.env | variables
        assert set(codes(errors(machine))) == {code}
        machine.env = before
    machine.env |= {"CUDA_DISABLE_PTX_JIT": "1", "JAX_PLATFORMS": "cuda,cpu"}
    machine.run("check", *HOPPER)


def test_known_bugs(machine):
    add_wheel(machine, "triton-3.3.1")
    assert "half-precision dot" in message(machine, "--gpu=T4@570")
    machine.run("check", "--gpu=A100@570")
    add_jax(machine)
    add_nvcc_wheel(machine, "12.8")
    add_metadata(machine, "nvidia-cudnn-cu12", "9.10.0.56")
    assert "refuses to start CUDA with cuDNN 9.10.0" in message(machine)


@pytest.mark.parametrize(
    ("name", "version", "gpu", "expected"),
    [
        ("warp-lang", "1.7.1", "RTX5090@580", ["known-bug"]),
        ("warp-lang", "1.7.1", "RTX5090@575", []),
        ("warp-lang", "1.8.1", "RTX5090@580", []),
        ("ctranslate2", "4.5.0", "RTX5090@575", ["known-bug"]),
        ("ctranslate2", "4.5.0", "H100@575", []),
    ],
)
def test_a_known_bug_holds_only_for_its_gpus_and_drivers(machine, name, version, gpu, expected):
    kernel_library(
        machine, f"{SITE}/{name.replace('-', '_')}/_C.so", "90@12.8 120@12.8", "int PyInit__C;"
    )
    add_package(machine, name, version)
    done = machine.run("check", f"--gpu={gpu}", "--json", status=len(expected))
    assert codes(json.loads(done.stdout)["errors"]) == expected


def test_a_lost_source_file_counts_if_it_is_imported(machine):
    shutil.copytree(real("triton-3.3.1"), machine.root / SITE, copy_function=shutil.os.link)
    machine.env |= {"VIRTUAL_ENV": machine.root / "v", "CC": "/usr/bin/cc"}
    shutil.rmtree(machine.root / SITE / "triton/backends/nvidia/include")
    machine.run("check", *HOPPER)
    shutil.rmtree(machine.root / SITE / "triton/language")
    assert "triton/language/__init__.py is missing" in message(machine)


@pytest.mark.parametrize(
    ("version", "status"), [("2.1", 0), ("2.9", 0), ("1.26.4", 1), ("3.0", 1), ("2.0", 3)]
)
def test_a_pin_on_a_compiled_package_for_the_cpu(machine, version, status):
    library(machine, f"{SITE}/numpy/_core.so")
    add_package(machine, "numpy", version)
    add_kernels(machine, needs=["numpy>=2.1,<2.6"], init="import numpy\n")
    machine.run("check", *HOPPER, status=status)


def test_a_module_that_the_framework_has_dropped(sound):
    sound.write(f"{SITE}/torch/__init__.py", "from . import version\n")
    sound.write(f"{SITE}/vision/__init__.py", "from torch._six import inf\n")
    assert "imports torch._six, which torch 2.6.0 does not have" in message(sound)
    sound.write(f"{SITE}/torch/_six.py")
    sound.run("check", *HOPPER)


def test_a_package_for_newer_gpus_that_nothing_imports_at_its_start(machine):
    add_torch(machine)
    add_kernels(machine, "hopper")
    assert codes(errors(machine, "--gpu=A100@570")) == ["no-kernels"]
    add_extension(machine, "serve", "80@12.6 90@12.6", "torch_2_6", "torch", "hopper")
    machine.run("check", "--gpu=A100@570")
    machine.write(f"{SITE}/serve/__init__.py", "import hopper\n")
    assert codes(errors(machine, "--gpu=A100@570")) == ["no-kernels"]


@pytest.mark.parametrize("how", ["deleted environment", "pyenv", "lib64"])
def test_the_python_that_would_really_run_is_judged(machine, how):
    prefix = {"pyenv": "pyenv/versions/3.11.9"}.get(how, "usr")
    site = f"{prefix}/local/lib64" if how == "lib64" else f"{prefix}/lib"
    kernel_library(machine, f"{site}/python3.11/site-packages/kern/_C.so", "80@12.6")
    machine.write(f"{site}/python3.11/site-packages/kern/__init__.py")
    python = machine.script("pyenv/shims/python3" if how == "pyenv" else "usr/bin/python3", "")
    machine.write("pyenv/version", "3.10.1\n")
    machine.write("project/.python-version", "3.11\r\n")
    machine.env |= {"PATH": python.parent, "VIRTUAL_ENV": machine.root / "gone"}
    done = machine.run("check", *HOPPER, status=1, cwd=machine.path("project/src/x").parent)
    assert "kern has no kernels for sm_90" in flat(done.stdout)


@pytest.mark.parametrize("damage", ["deleted", "pointer", "zeros", "cut PTX"])
def test_inspect_accounts_for_what_it_cannot_read(machine, damage):
    add_kernels(machine)
    file = machine.root / SITE / "kern/_C.so"
    if damage == "cut PTX":
        file = machine.write(f"{SITE}/kern/k.ptx", ".version 8.0\n.target sm_90\n.entry k() {\n")
    elif damage == "deleted":
        file.unlink()
    else:
        pointer = b"version https://git-lfs.github.com/spec/v1\n"
        file.write_bytes(pointer if damage == "pointer" else bytes(9000))
    done = run(CLI, "inspect", machine.root / SITE, *HOPPER, status=2)
    assert file.name in done.stdout + done.stderr


def test_many_broken_pins_give_output_in_step_with_them(machine):
    add_kernels(machine, "base")
    for number in range(200):
        add_metadata(machine, f"user{number}", "1.0", f"base>=2.{number}")
    assert len(machine.run("check", "--json", *HOPPER, status=1).stdout) < 200 * 2000


def test_pins_that_no_release_meets_are_named(machine):
    add_kernels(machine, "base")
    add_metadata(machine, "a", "1.0", "base==2.0")
    add_metadata(machine, "b", "1.0", "base==3.0")
    (remedy,) = {error["remedy"] for error in errors(machine)}
    assert remedy.startswith("No release suits both a 1.0, which needs base==2.0, and b 1.0")


@pytest.mark.parametrize(
    ("names", "numpy", "status"),
    [
        (["numpy.core._multiarray_umath"], "2.0.2", 1),
        (["numpy.core._multiarray_umath"], "1.26.4", 0),
        (["numpy._core._multiarray_umath", "numpy.core._multiarray_umath"], "2.0.2", 0),
    ],
)
def test_a_module_for_numpy_1_fails_beside_numpy_2(machine, names, numpy, status):
    calls = "".join(f'PyCapsule_GetPointer("{name}");' for name in names)
    source = f"int PyCapsule_GetPointer(const char*); int PyInit__C() {{ {calls} return 0; }}"
    add_kernels(machine, "kern", source, init="from . import _C")
    add_metadata(machine, "numpy", numpy)
    said = machine.run("check", *HOPPER, status=status).stdout
    assert ("'numpy<2'" in said) == bool(status)


def test_an_empty_init_file_that_another_wheel_took_along_is_no_loss(machine):
    add_kernels(machine, needs=["nvidia-cublas-cu12"])
    shared = machine.write(f"{SITE}/nvidia/__init__.py")
    cublas = library(machine, f"{SITE}/nvidia/cublas/lib/libcublas.so.12")
    list_files(add_metadata(machine, "nvidia-cublas-cu12", "12.6"), cublas, shared)
    shared.unlink()
    run(sys.executable, "-B", "-c", "import nvidia.cublas", cwd=machine.root / SITE)
    machine.run("check", *HOPPER)


def test_tensorflow_needs_a_libdevice(machine):
    info = "('is_cuda_build', True), ('cuda_version', '12.5'), ('cudnn_version', '9')"
    machine.write(f"{SITE}/tensorflow/python/platform/build_info.py", f"OrderedDict([{info}])")
    kernel_library(machine, f"{SITE}/tensorflow/libtensorflow_framework.so.2", "90@12.6")
    add_package(machine, "tensorflow", "2.19.0")
    names = "cudart.so.12 cublas.so.12 cublasLt.so.12 cufft.so.11 cusolver.so.11 cusparse.so.12"
    for name in [*names.split(), "cudnn.so.9"]:
        machine.env["LD_LIBRARY_PATH"] = library(machine, f"libs/lib{name}").parent
    assert codes(errors(machine)) == ["no-libdevice"]
    machine.cuda("usr/local/cuda")
    machine.run("check", *HOPPER)


def test_triton_needs_pythons_headers(machine):
    add_wheel(machine, "triton-3.0.0")
    for name in ("filelock", "setuptools"):
        add_package(machine, name, "70.0")
    machine.script("v/bin/python3", "")
    machine.write("v/lib/python3.11/os.py")
    assert "nothing without Python.h" in message(machine)
    machine.write("v/include/python3.11/Python.h")
    assert "Python.h" not in machine.run("check", *HOPPER, status=None).stdout
