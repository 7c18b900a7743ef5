"""`report --error` looks up what a message names. The messages and machines are made up."""

import os
import socket
import textwrap

import pytest

from environments import (
    SITE,
    add_metadata,
    add_package,
    add_torch,
    add_wheel,
    kernel_library,
    library,
)
from support import codes, flat, program, real, run

HOPPER = ["--gpu=sm_90", "--driver=12.8"]


def cause(machine, error, *flags):
    return machine.json("report", "--error", *(flags or HOPPER), input=error)["diagnoses"][0]


def said(machine, error, *flags):
    found = cause(machine, error, *flags)
    return f"{found['message']} => {found['remedy']}"


def add_module(machine, name, needs, source="int PyInit__C;", requires=("torch",), file="_C.so"):
    linked = [library(machine, f"elsewhere/{each}") for each in needs]
    kernel_library(machine, f"{SITE}/{name}/{file}", "90@12.6", source, *linked)
    add_package(machine, name, "1.0", *requires)


def missing(name):
    return f"ImportError: {name}: cannot open shared object file: No such file or directory"


def test_a_library_is_traced_to_the_package_that_needs_it(machine):
    add_torch(machine, "2.8.0+cu129", "'12.9'")
    add_module(machine, "serve", ["libcudart.so.13"])
    add_module(machine, "other", ["libcublasLt.so.11"])
    add_metadata(machine, "nvidia-cuda-runtime", "13.0.96")
    library(machine, f"{SITE}/nvidia/cu13/lib/libcudart.so.13")
    answer = said(machine, missing("libcudart.so.13"))
    assert "serve 1.0" in answer and "=> Install a build of serve for CUDA 12" in answer
    answer = said(machine, missing("libcublasLt.so.11"))
    assert "other 1.0 cannot load libcublasLt.so.11: it is built for CUDA 11" in answer


def test_a_library_of_the_system_is_not_blamed_on_torch(machine):
    add_torch(machine)
    add_module(machine, "serve", ["libplace2.so.4"])
    assert "apt-file search libplace2.so.4" in said(machine, missing("libplace2.so.4"))


def test_a_library_is_looked_up_in_whatever_words(machine):
    library(machine, f"{SITE}/nvidia/cudnn/lib/libcudnn_adv.so.9")
    add_metadata(machine, "nvidia-cudnn-cu12", "9.3.0")
    answer = said(machine, "none would load of [libcudnn_adv.so.9.3, libcudnn_adv.so.9]")
    assert answer.endswith("nvidia/cudnn/lib to LD_LIBRARY_PATH")
    library(machine, f"{SITE}/speech/libcudnn-0abc.so.8.2")
    add_module(machine, "speech", [], requires=())
    answer = said(machine, missing("libcudnn_adv_infer.so.8"))
    assert "speech 1.0 is built for another release" in answer and "cudnn-cu12==8.*" in answer


def test_a_package_has_a_twin_for_the_systems_cuda(machine):
    library(machine, "usr/local/cuda/lib64/libcublas.so.13")
    for name, remedy in (
        ("grid_cuda12x", "pip install nvidia-cublas-cu12"),  # Nobody may have made its twin.
        (
            "cupy_cuda12x",
            "pip uninstall -y cupy-cuda12x && pip install 'cupy-cuda13x[ctk]==14.3.0'",
        ),
    ):
        add_module(machine, name, ["libcublas.so.12"], requires=())
        answer = said(machine, missing("libcublas.so.12"), "--gpu=sm_90", "--driver=13.0")
        assert answer.endswith(remedy)


def test_the_drivers_own_ptxas_is_not_taken_for_a_program(machine):
    text = "CUDA_ERROR_UNSUPPORTED_PTX_VERSION: Unsupported .version 9.0; current version is '8.7'"
    (found,) = machine.json("report", "--error", *HOPPER, input=text)["diagnoses"]
    assert "for CUDA 12.8 or older" in found["remedy"]


def test_a_library_that_is_there_is_not_called_missing(machine):
    library(machine, f"{SITE}/nvidia/cublas/lib/libcublas.so.12")
    for reason, fix in (
        ("cannot enable executable stack", "patchelf"),
        ("file too short", "Reinst"),
    ):
        assert fix in cause(machine, f"failed to load libcublas.so.12: {reason}")["remedy"]


def test_versions_and_folders_are_named(machine):
    text = "Loaded runtime CuDNN library: 9.1.0 but source was compiled with: 9.8.0."
    assert "pip install 'nvidia-cudnn-cu12>=9.8,<10'" in said(machine, text)
    for file in ("lib/gcc/cpu-linux/13/x", "lib/gcc/cpu-linux/9/x", "include/c++/9/cmath"):
        machine.write(f"usr/{file}")
    assert "libstdc++-13-dev" in said(machine, "fatal error: 'cmath' file not found")
    machine.env["LD_LIBRARY_PATH"] = machine.write("kit/stubs/libcuda.so").parent
    assert "kit/stubs out of" in said(machine, "cuInit gave UNKNOWN_CUDA_ERROR (34)")


def test_a_library_that_only_an_optional_back_end_needs(machine):
    kernel_library(machine, f"{SITE}/run/main.so", "90@12.6", "char large[99999] = {1};")
    add_module(machine, "run", ["libnvinfer.so.10"], requires=(), file="back_end.so")
    machine.run("check", *HOPPER)
    assert "run 1.0 cannot load libnvinfer.so.10" in said(machine, missing("libnvinfer.so.10"))


def test_a_library_that_is_opened_by_name_is_compared_with_its_neighbour(machine):
    add_torch(machine)
    library(machine, f"{SITE}/nvidia/all/lib/libcublasLt.so.12")
    frame = '  File "/v/lib/python3.11/site-packages/speech/run.py", line 3\n'
    answer = said(machine, frame + missing("libcublasLt.so.11"))
    assert "speech is built for CUDA 11" in answer and "libcublasLt.so.12" in answer


def test_a_symbol_of_the_other_cxx_abi(machine):
    def importing(symbol):
        return f"extern int {symbol}; int* use{len(symbol)} = &{symbol};"

    old, new = "_ZNSs4swapERSs", "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4swapERS4_"
    library(
        machine, f"{SITE}/torch/lib/libc10.so", importing(new) + "char x[99999] = {1};", "-lstdc++"
    )
    add_torch(machine)
    add_module(
        machine, "attn", [], importing("_ZN3c105ErrorC2ESs") + importing(old) + "int PyInit__C;"
    )
    answer = said(machine, "ImportError: _C.so: undefined symbol: _ZN3c105ErrorC2ESs")
    assert "attn 1.0" in answer and "_GLIBCXX_USE_CXX11_ABI=1" in answer


def test_the_traceback_chooses_among_faults(machine):
    add_torch(machine)
    for name in ("first", "second"):
        kernel_library(machine, f"{SITE}/{name}/_C.so", "70@12.6 80@12.6")
        add_package(machine, name, "1.0", "torch")
    frames = "".join(
        f'  File "/site-packages/{n}/x.py", line 1\n' for n in ("first", "second", "torch")
    )
    assert "second/_C.so has" in said(machine, frames + "CUDA error: no kernel image is available")


def test_a_torchvision_for_another_torch(machine):
    add_torch(machine)
    add_module(machine, "torchvision", [], requires=["torch==2.7.0"])
    answer = said(machine, "RuntimeError: operator torchvision::nms does not exist")
    assert "torchvision 1.0 needs torch==2.7.0, not 2.6.0" in answer


def test_tensorflow_without_cudnn(machine):
    library(
        machine, f"{SITE}/tensorflow/libtensorflow_framework.so.2", "", "-Wl,-rpath,$ORIGIN/../n"
    )
    add_package(machine, "tensorflow", "2.19.0", 'nvidia-cudnn-cu12==9.3; extra == "and-cuda"')
    for name in [
        "cudart.so.12",
        "cublas.so.12",
        "cublasLt.so.12",
        "cufft.so.11",
        "cusolver.so.11",
        "cusparse.so.12",
    ]:
        library(machine, f"{SITE}/n/lib{name}")
    answer = said(machine, "Cannot dlopen some GPU libraries. Skipping registering GPU devices")
    assert answer.endswith(
        "cannot load libcudnn.so.9 => pip install 'tensorflow[and-cuda]==2.19.0'"
    )


def test_a_build_that_a_package_does_not_ship(machine):
    add_wheel(machine, "bitsandbytes-0.50.2")
    error = "Configured CUDA binary not found at /x/bitsandbytes/libbitsandbytes_cuda131.so"
    assert said(machine, error).endswith(
        "13.1, which torch is built for => Set BNB_CUDA_VERSION=130"
    )


def test_a_program_outside_python(machine):
    runtime = library(machine, "elsewhere/libcudart.so.12")
    server = machine.path("app/bin/server")
    run(program("cc"), "-xc", "-", "-o", server, input="int main(void) { return 0; }")
    kernel_library(machine, "app/lib/server/cuda_v12/libback-cuda.so", "70@12.6 80@12.6")
    error = "CUDA error: no kernel image is available for execution on the device"
    for text, flags in (
        (f"starting {server} --port 1\n{error}", []),
        (error, ["--program", server]),
    ):
        assert "libback-cuda.so has sm_70, sm_80" in said(machine, text, *HOPPER, *flags)
    argv = [program("cc"), "-xc", "-", "-xnone", "-Wl,--no-as-needed", runtime, "-o", server]
    run(*argv, input="int main(void) { return 0; }")
    answer = said(machine, run(server, status=127).stderr)
    assert answer.startswith("server in") and "libcudart.so.12" in answer and "pip" not in answer
    machine.run("report", "--program", machine.write("script", "#!/bin/sh"), status=2)


def test_triton_without_the_drivers_link_name(machine):
    add_wheel(machine, "triton-3.3.1")
    folder = machine.nvidia("level 12080", "gpu 9 0 GPU-a")
    (folder / "libcuda.so").unlink()
    machine.run("check", status=1)
    found = cause(machine, "/usr/bin/ld: cannot find -lcuda: No such file or directory")
    run("/bin/sh", "-c", found["remedy"])
    run(program("cc"), "-shared", "-xc", "/dev/null", "-L", folder, "-lcuda", "-o", "/dev/null")
    machine.run("check")


def add_old_triton(machine, version, cuda):
    library(machine, f"{SITE}/triton/_C/libtriton.so")
    machine.install(f"{SITE}/triton/third_party/cuda/bin/ptxas", real(f"cuda-{cuda}/bin/ptxas"))
    add_package(machine, "triton", version)


def test_a_user_of_triton_gets_a_fix_in_its_terms(machine):
    add_old_triton(machine, "2.0.0", "12.0")
    found = cause(machine, "PTX .version 7.4 does not support .target sm_89", "--gpu=sm_89")
    assert "pip install triton==3." in found["remedy"]


def test_an_old_tritons_ptxas_is_named(machine):
    add_old_triton(machine, "2.2.0", "13.0")
    error = "Triton Error [CUDA]: device kernel image is invalid"
    assert "third_party/cuda/bin/ptxas" in said(machine, error, "--gpu=sm_80", "--driver=12.2")


def test_nvidias_compiler_wheels_out_of_step(machine):
    add_metadata(machine, "nvidia-cuda-nvcc", "13.0.88", "nvidia-nvvm")
    add_metadata(machine, "nvidia-nvvm", "13.2.51")
    flags = ["--gpu=sm_90", "--driver=13.2"]
    answer = said(machine, "Unsupported .version 9.2; current version is '9.0'", *flags)
    assert "nvidia-nvvm 13.2.51" in answer and "nvidia-cuda-nvcc 13.0.88" in answer
    machine.run("check", *flags, status=1)


def test_with_no_ptxas_the_fix_installs_one(machine):
    found = cause(
        machine, "No PTX compilation provider is available", "--gpu=sm_120", "--driver=12.8"
    )
    assert found["remedy"].startswith("pip install") and "12.9" in found["remedy"]


def test_what_is_not_known_is_marked_so(machine):
    add_torch(machine)
    strange = "RuntimeError: the GPU widget failed with status 77"
    assert cause(machine, strange)["code"] == "unknown-error"
    assert "shows no such fault" in said(machine, "device kernel image is invalid")
    found = cause(machine, strange, "--gpu=sm_120")
    assert found["code"] == "likely-cause" and "no kernels for sm_120" in found["message"]
    assert cause(machine, "purple monkey dishwasher", "--gpu=sm_120")["code"] == "unknown-error"


@pytest.mark.parametrize(
    ("target", "arch"), [("sm_90", "sm_80"), ("sm_90a", "sm_100"), ("sm_100f", "sm_120")]
)
def test_ptxas_on_ptx_for_another_gpu(machine, target, arch):
    ptx = f".version 8.8\n.target {target}\n"
    argv = [real("cuda-12.9/bin/ptxas"), f"-arch={arch}", "--input-as-string", ptx]
    assert cause(machine, run(*argv, status=None).stderr)["code"] == "ptx-does-not-fit-target"


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("triton-3.9.0/triton/runtime/build.py", "Failed to find C++ compiler"),
        ("triton-3.9.0/triton/runtime/build.py", "Failed to find C compiler"),
        ("triton-3.9.0/triton/runtime/driver.py", " active drivers"),
        ("triton-3.0.0/triton/backends/nvidia/compiler.py", "Triton only support CUDA"),
        (
            "jax-cuda12-0.10.2/jax_plugins/xla_cuda12/xla_cuda_plugin.so",
            "Could not create cudnn handle",
        ),
        (
            "jax-cuda12-0.10.2/jax_plugins/xla_cuda12/xla_cuda_plugin.so",
            "No PTX compilation provider",
        ),
        ("bitsandbytes-0.50.2/bitsandbytes/cextension.py", " binary not found"),
    ],
)
def test_the_words_are_those_of_the_real_wheels(machine, file, words):
    run(program("grep"), "-qF", words, real(file))
    filled = {" active drivers": "0", " binary not found": "Configured CUDA"}.get(words, "") + words
    assert cause(machine, filled)["code"] != "unknown-error"


TRACEBACK = """Traceback (most recent call last):
  File "/v/lib/python3.11/site-packages/serve/__init__.py", line 4, in <module>
ImportError: while the engine was starting: libcublasLt.so.11: cannot open shared object file: No \
such file
"""


def each_line(form, text=TRACEBACK):
    return "".join(form.format(line) + "\n" for line in text.splitlines())


def wrapped(width, hard):
    cut = (lambda s: [s[i : i + width] for i in range(0, len(s), width)]) if hard else None
    lines = (cut(line) if cut else textwrap.wrap(line, width) for line in TRACEBACK.splitlines())
    return "\n".join(piece for pieces in lines for piece in pieces)


def test_a_log_gives_the_same_answer_however_it_came(machine):
    add_torch(machine)
    add_module(machine, "serve", ["libcublasLt.so.11"])
    clean = cause(machine, TRACEBACK)
    prefixes = [
        "[rank3]: ",
        "2026-01-02T03:04:05.678Z ",
        "(Worker pid=71) ERROR 01-02 03:04:05 [core.py:9] ",
        "12: ",
    ]
    logs = [each_line("\x1b[1;31m{}\x1b[0m\r"), TRACEBACK.replace("cannot", "\x1b[1mcannot\x1b[0m")]
    logs += [wrapped(width, hard) for width in (50, 55, 60, 68, 80) for hard in (False, True)]
    logs += [each_line(prefix + "{}", wrapped(72, hard=False)) for prefix in prefixes]
    logs += [f"$(touch {machine.root}/ran) `touch {machine.root}/ran`\n{TRACEBACK}"]
    for log in logs:
        assert cause(machine, log) == clean, log
    assert not (machine.root / "ran").exists()


COLLECT_ENV = """PyTorch version: 2.6.0
CUDA used to build PyTorch: 12.4
Python version: 3.12.3 (main) (64-bit runtime)
GPU models and configuration:
GPU 0: NVIDIA GeForce RTX 5080
Nvidia driver version: 575.51.03
[pip3] torch==2.6.0
[pip3] torchvision==0.21.0
"""
SMI = """| NVIDIA-SMI 535.104.05   Driver Version: 535.104.05   CUDA Version: 12.2     |
|   0  Tesla T4                       Off | 00000000:00:04.0 Off |          0 |
Package     Version
----------- ------------
torch       2.11.0+cu130
numpy       2.2.0
"""


@pytest.mark.parametrize(
    ("paste", "error", "answer"),
    [
        (COLLECT_ENV, "no kernel image is available", "2.6.0+cu124 has no kernels for sm_120"),
        (SMI, "The NVIDIA driver on your system is too old", "CUDA 13, and this one is for 12.2"),
        (COLLECT_ENV.replace("0.21.0", "0.22.1"), "operator torchvision::nms", "torch==2.7.1"),
        (
            "  Name:   gfx1036\n  Name:  amdgcn-amd-amdhsa--gfx1036\n",
            "hipErrorNoBinaryForGpu",
            "gfx1036",
        ),
    ],
)
def test_a_pasted_machine_is_judged_in_place_of_this_one(machine, paste, error, answer):
    machine.nvidia("level 13000", "gpu 9 0 GPU-a")
    report = machine.json("report", "--error", input=paste + error)
    assert report["pasted_machine"] and answer in report["diagnoses"][0]["message"]
    text = machine.run("report", "--error", input=paste + error).stdout
    assert text.startswith("Judged the machine that the text describes")


def test_flags_win_over_a_pasted_machine(machine):
    assert "for sm_100" in said(machine, COLLECT_ENV + "no kernel image", "--gpu=sm_100")
    assert "for 11.8" in said(machine, SMI + "driver on your system is too old", "--driver=11.8")


def test_the_report_opens_with_what_is_wrong_and_else_fits_a_screen(machine):
    machine.nvidia("level 12080", "gpu 9 0 GPU-a")
    add_torch(machine)
    add_wheel(machine, "triton-3.0.0")
    assert len(machine.run("report").stdout.splitlines()) <= 24
    assert machine.json("report")["problems"] == []
    text = flat(machine.run("report", "--gpu=sm_120").stdout)
    assert text.startswith("What is wrong fails") and "no kernels for sm_120" in text
    checked = machine.json("check", "--gpu=sm_120", status=1)["errors"]
    assert sorted(codes(machine.json("report", "--gpu=sm_120")["problems"])) == sorted(
        codes(checked)
    )


def test_a_shared_report_is_short_and_names_nobody(machine):
    add_torch(machine)
    for index in range(40):
        kernel_library(
            machine, f"{SITE}/p{index}/of_zelda_`_{socket.gethostname()}.so", "70@12.6 80@12.6"
        )
        add_package(machine, f"p{index}", "1.0")
    machine.env |= {"USER": "zelda", "HOME": machine.root}
    lines = machine.run("report", "--share", *HOPPER, "--error=no kernel image").stdout.splitlines()
    assert 10 < len(lines) <= 30 and all(line.count("`") in (0, 2) for line in lines)
    for private in ("zelda", os.fspath(machine.root.parent), socket.gethostname()):
        assert private not in "\n".join(lines)
