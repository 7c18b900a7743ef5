"""`check` on real environments, judged by importing them, and its fixes by applying them.

uv links each environment from one cache, which UV_CACHE_DIR may name. It takes about 45 GB.
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support import BUILD, CLI, program, run

pytestmark = [pytest.mark.environments, pytest.mark.xdist_group("environments")]

TORCH = "torch==2.6.0 numpy setuptools"
VISION = f"{TORCH} torchvision==0.21.0"
AUDIO = f"{TORCH} torchaudio==2.6.0"
XFORMERS = f"{TORCH} xformers==0.0.29.post3"
FAISS = "faiss-gpu-cu12==1.11.0"
TENSORFLOW = "'tensorflow[and-cuda]==2.22.1'"
JAX = "'jax[cuda12]==0.10.2'"
ONNX = "onnxruntime-gpu==1.22.0"
CUPY = "'cupy-cuda12x[ctk]'"
VLLM = "vllm==0.36.0"

# What each is judged by. Without a GPU, some stop before they open NVIDIA's libraries, so these
# open them in the same way.
IMPORTS = {
    "torch": "import torch",
    "vision": "import torchvision; torchvision.extension._assert_has_ops()",
    "audio": "import torchaudio",
    "xformers": "import xformers._cpp_lib as lib; assert not lib._cpp_library_load_exception",
    "bnb": "import torch, ctypes; ctypes.CDLL(site + '/bitsandbytes/libbitsandbytes_cuda124.so')",
    "faiss": "import faiss",
    "tensorflow": "import tensorflow, ctypes, glob\n"
    "for name in 'cudart.so.12 cublas.so.12 cudnn.so.9 cufft.so.11'.split():\n"
    "    ctypes.CDLL([*glob.glob(f'{site}/nvidia/*/lib/lib{name}'), 'lib' + name][0])",
    "jax": "import jax, jax_plugins.xla_cuda12 as plugin; plugin._load_nvidia_libraries()\n"
    "from jax_cuda12_plugin import _versions as v; v.cuda_runtime_get_version()\n"
    "assert v.cudnn_get_version() >= v.cudnn_build_version(); v.cufft_get_version()",
    "onnx": "import onnxruntime, subprocess\n"
    "cuda = site + '/onnxruntime/capi/libonnxruntime_providers_cuda.so'\n"
    "bound = subprocess.check_output(['ldd', cuda], text=True)\n"
    "assert 'not found' not in bound and '/cuda-13' not in bound",
    "cupy": "from cupy_backends.cuda.libs import nvrtc; assert nvrtc.getVersion()[0] == 12\n"
    "from cupy_backends.cuda.libs import cublas, curand, cusparse\n"
    "assert '/cuda-13' not in open('/proc/self/maps').read()",
    "pins": "import subprocess; subprocess.check_call(['uv', 'pip', 'check'])",
    "vllm": "import torch, torchvision, vllm, xgrammar",
    "sglang": "import torch, torchvision, torchaudio, sglang",
}


def other(spec):
    return f"uv pip install --no-deps {spec}"


def without(name):
    return f"uv pip uninstall {name}"


def cut(file):
    # The file is a link into the cache, so it is replaced and not changed.
    return f"head -c 100000 $SITE/{file} >cut && mv cut $SITE/{file}"


def beside(spec):
    return f"uv pip install --no-deps --target other {spec}"


OLD_LINKER = beside("nvidia-nvjitlink-cu12==12.1.105")

# The packages, what judges them, a change, and variables.
SOUND = [
    (TORCH, "torch"),
    (VISION, "vision"),
    (AUDIO, "audio"),
    (XFORMERS, "xformers"),
    (f"{TORCH} bitsandbytes", "bnb"),
    (FAISS, "faiss"),
    (TENSORFLOW, "tensorflow"),
    (JAX, "jax"),
    (CUPY, "cupy"),
    (VLLM, "vllm"),
    (f"{VISION} {AUDIO} {FAISS}", "vision"),
    (TORCH, "torch", other("sympy==1.13.3")),
    (TORCH, "torch", "mv $SITE moved && mkdir $SITE && echo $PWD/moved >$SITE/moved.pth"),
    (TORCH, "torch", OLD_LINKER, "other/nvidia/nvjitlink/lib"),
]
BROKEN = [
    (TORCH, "torch", other("nvidia-nvjitlink-cu12==12.1.105")),
    (TORCH, "torch", without("nvidia-cufft-cu12")),
    (TORCH, "torch", without("nvidia-cusparselt-cu12")),
    (TORCH, "torch", other("nvidia-nccl-cu12==2.18.1")),
    ("torch==2.5.1 setuptools", "torch", OLD_LINKER, "other/nvidia/nvjitlink/lib"),
    (TORCH, "torch", cut("torch/lib/libtorch_cpu.so")),
    (TORCH, "torch", "rm $SITE/nvidia/cublas/lib/libcublasLt.so.12"),
    (VISION, "vision", other("torchvision==0.22.0")),
    (AUDIO, "audio", other("torchaudio==2.5.1")),
    (XFORMERS, "xformers", other("xformers==0.0.30")),
    (FAISS, "faiss", without("nvidia-cublas-cu12")),
    (TENSORFLOW, "tensorflow", without("nvidia-cufft-cu12")),
    (JAX, "jax", other("nvidia-cudnn-cu12==9.1.0.70")),
    (f"{TORCH} {ONNX}", "onnx", other("onnxruntime-gpu==1.17.1")),
    (VLLM, "vllm", other("torchvision==0.21.0")),
]
# Whether each works, and the same.
MIXED = [
    (True, ("--prerelease=allow sglang", "sglang")),
    (True, ("torch==2.5.1 numpy setuptools torchvision==0.20.1 torchaudio==2.5.1", "audio")),
    (True, (f"{TORCH} {JAX.replace('[cuda12]', '')} accelerate deepspeed-kernels", "torch")),
    (False, (f"{CUPY} {FAISS}", "cupy")),
    (False, ("'onnxruntime-gpu[cuda,cudnn]==1.22.0'", "onnx")),
    (False, (f"{TORCH} {ONNX}", "onnx")),
    (False, (VISION, "vision", other("torch==2.5.1"))),
    (False, (TORCH, "pins", other("nvidia-cuda-cupti-cu12==12.0.146"))),
    (False, (JAX, "jax", without("nvidia-cuda-runtime-cu12"))),
    (False, (XFORMERS, "xformers", cut("xformers/_C.so"))),
    (False, (CUPY, "cupy", without("nvidia-cuda-nvrtc-cu12"))),
]


@pytest.mark.parametrize(
    ("works", "case"),
    [*((True, case) for case in SOUND), *((False, case) for case in BROKEN), *MIXED],
    ids=lambda value: "-".join(value[1:3])[:60] if isinstance(value, tuple) else None,
)
def test_check_agrees_with_the_import_and_its_fix_works(works, case, tmp_path):
    packages, judge, change, libraries = (*case, "", "")[:4]
    venv = tmp_path / "env"
    run(program("/usr/bin/python3"), "-m", "venv", "--without-pip", venv)
    (site,) = venv.glob("lib/*/site-packages")
    env = {"UV_CACHE_DIR": BUILD / "uv-cache"} | os.environ | {"VIRTUAL_ENV": venv, "SITE": site}
    env["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    env["LD_LIBRARY_PATH"] = tmp_path / libraries if libraries else ""

    def shell(command):
        run("/bin/sh", "-c", command, env=env, cwd=tmp_path)

    def ask():
        code = f"site = '{site}'\n{IMPORTS[judge]}"
        imported = run(venv / "bin/python", "-B", "-c", code, env=env, status=None)
        driver = "13.0" if judge in ("vllm", "sglang") else "12.9"
        gpu = "sm_80" if FAISS in packages else "sm_90"
        argv = [CLI, "check", "--json", "--python", venv, "--gpu", gpu, "--driver", driver]
        checked = run(*argv, env=env, status=None)
        errors = json.loads(checked.stdout)["errors"]
        said = f"{imported.stderr[-400:]}\n{errors}"
        assert checked.returncode == (imported.returncode != 0), said
        return errors

    try:
        shell(f"uv pip install {packages}\n{change}")
        errors = ask()
        assert (not errors) == works
        remedy = errors[0]["remedy"] if errors else ""
        if remedy.startswith("uv pip "):
            command, _, more = remedy.removesuffix(", from where you had it").partition(". ")
            shell(command)
            if more.endswith("nvidia/*/lib to LD_LIBRARY_PATH"):
                env["LD_LIBRARY_PATH"] = ":".join(map(str, site.glob("nvidia/*/lib")))
        elif remedy.endswith("out of LD_LIBRARY_PATH"):
            env["LD_LIBRARY_PATH"] = ""
        elif remedy.endswith(" to LD_LIBRARY_PATH"):
            env["LD_LIBRARY_PATH"] = remedy.split()[-3]
        elif remedy:
            # No installer has a command for a build that only its makers' own index holds.
            assert remedy.startswith("Install a build of"), remedy
            return
        left = ask() if errors else []
        # Where the system has another CUDA, a library of that one may then be bound, which has a
        # fix of its own.
        if left and left[0]["remedy"].endswith("first on LD_LIBRARY_PATH"):
            shell(left[0]["remedy"].partition(",")[0])
            env["LD_LIBRARY_PATH"] = ":".join(map(str, site.glob("nvidia/*/lib")))
            left = ask()
        assert not left, remedy
    finally:
        shutil.rmtree(tmp_path)


def test_one_command_takes_a_framework_and_its_extensions_back_to_an_older_cuda(tmp_path):
    venv = tmp_path / "env"
    run(program("/usr/bin/python3"), "-m", "venv", "--without-pip", venv)
    env = {"UV_CACHE_DIR": BUILD / "uv-cache"} | os.environ | {"VIRTUAL_ENV": venv}
    env["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    check = [CLI, "check", "--json", "--python", venv, "--gpu", "H100@570"]
    try:
        run("uv", "pip", "install", "torch==2.14.0", "torchvision", "torchaudio", env=env)
        errors = json.loads(run(*check, status=1).stdout)["errors"]
        (command,) = {re.search(r"uv pip .*?(?=\. Or|$)", each["remedy"])[0] for each in errors}
        run("/bin/sh", "-c", command, env=env)
        run(venv / "bin/python", "-c", f"{IMPORTS['vision']}; {IMPORTS['audio']}")
        run(*check)
    finally:
        shutil.rmtree(tmp_path)
