"""`check` passes sound, stock environments. They are made and deleted one at a time.

Run with -rP to see how long each check takes.
"""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from support import CLI, SOURCE, program, run

pytestmark = [pytest.mark.environments, pytest.mark.xdist_group("environments")]

CUDA_12 = "A100@575"
CUDA_13 = "H100@580"
TORCH = "torch==2.6.0 numpy setuptools"
CUDNN = "nvidia-cublas-cu12 nvidia-cudnn-cu12"
ENGINE = "transformer-engine==2.21.0 transformer-engine-cu12==2.21.0"
ENGINE += " nvidia-cuda-runtime-cu12 nvidia-nccl-cu12 nvidia-curand-cu12"

# The installer, the packages, the modules to import, and the machine. Where the last is true, the
# package's own manual says to put NVIDIA's wheels on LD_LIBRARY_PATH.
STOCK = [
    ("uv", f"{TORCH} torchvision==0.21.0 torchaudio==2.6.0", "torchvision,torchaudio", CUDA_12),
    ("uv", f"{TORCH} bitsandbytes accelerate transformers", "bitsandbytes,accelerate", CUDA_12),
    ("uv", f"{TORCH} xformers==0.0.29.post3", "xformers", CUDA_12),
    ("uv", "torch==2.14.0 torchvision torchcodec", "torchvision,torchcodec", CUDA_13),
    ("uv", "vllm==0.36.0", "vllm", CUDA_13),
    ("uv", "vllm==0.36.0", "vllm", "A100@580"),
    ("uv", "jax[cuda12]==0.10.2", "jax", CUDA_12),
    ("uv", "jax[cuda13]==0.10.2 flax", "jax", CUDA_13),
    ("uv", "tensorflow[and-cuda]==2.22.1", "tensorflow", CUDA_12),
    ("uv", "cupy-cuda12x[ctk]", "cupy", CUDA_12),
    ("uv", "numba-cuda[cu12] numpy<2.5", "numba.cuda", CUDA_12),
    ("uv", "onnxruntime-gpu[cuda,cudnn]==1.22.0", "onnxruntime", CUDA_12, True),
    ("uv", f"ctranslate2==4.5.0 setuptools {CUDNN}", "ctranslate2", CUDA_12, True),
    ("uv", f"faster-whisper {CUDNN}", "faster_whisper", CUDA_12, True),
    (
        "uv",
        "paddlepaddle-gpu==2.6.2 setuptools nvidia-cudnn-cu11<9 nvidia-cuda-runtime-cu11",
        "paddle",
        CUDA_12,
        True,
    ),
    ("uv", "nvidia-dali-cuda120", "nvidia.dali", CUDA_12),
    ("uv", "faiss-gpu-cu12", "faiss", CUDA_12),
    ("uv", "cudf-cu12", "pylibcudf", CUDA_12),
    ("uv", f"{ENGINE} {CUDNN}", "transformer_engine.common", CUDA_12, True),
    ("pip", "xgboost", "xgboost", CUDA_13),
    ("pip", "xgboost==3.0.5", "xgboost", CUDA_12),
    ("pip", "warp-lang", "warp", CUDA_13),
    ("pip", "triton==3.4.0", "triton", CUDA_12),
    ("conda", "openmm", "openmm", CUDA_12),
    ("conda", "cupy>=13", "cupy", CUDA_12),
    ("conda", "jax jaxlib[build=cuda*]", "jax", CUDA_12),
    ("conda", "pytorch[build=cuda*]", "torch", CUDA_12),
]


def install(installer, specs, prefix):
    if installer == "conda":
        specs = ["python=3.11", "cuda-version=12.9", *specs]
        variables = {"CONDA_OVERRIDE_CUDA": "12.9", "RATTLER_CACHE_DIR": prefix.parent / "cache"}
        script = SOURCE / "tools/dev/conda_forge.py"
        return run(sys.executable, script, prefix, *specs, env=os.environ | variables)
    run(program("/usr/bin/python3"), "-m", "venv", "--without-pip", prefix)
    python = ["--python", prefix / "bin/python"]
    if installer == "pip":
        return run(sys.executable, "-m", "pip", *python, "install", "--no-cache-dir", *specs)
    uv = Path(sys.executable).with_name("uv")
    env = {"UV_CACHE_DIR": prefix.parent / "cache"} | os.environ
    return run(uv, "pip", "install", *python, *specs, env=env)


@pytest.mark.parametrize("case", STOCK, ids=lambda case: f"{case[0]}-{case[2]}-{case[3]}")
def test_a_sound_environment_passes(case, tmp_path):
    installer, specs, modules, machine, needs_path = (*case, False)[:5]
    prefix = tmp_path / "env"
    try:
        install(installer, specs.split(), prefix)
        env = {"PATH": f"{prefix}/bin:/usr/bin:/bin"}
        if needs_path:
            folders = list(prefix.glob("lib/*/site-packages/nvidia/*/lib"))
            # PaddlePaddle 2 opens the names without a version, which only a toolkit has.
            for file in prefix.glob("lib/*/site-packages/nvidia/*/lib/*.so.*"):
                if modules == "paddle":
                    file.with_name(file.name.partition(".")[0] + ".so").symlink_to(file)
            env["LD_LIBRARY_PATH"] = ":".join(map(str, folders))
        run(prefix / "bin/python", "-B", "-c", f"import {modules}", env=env)
        check = [CLI, "check", "--python", prefix, "--gpu", machine]
        run(*check, env=env)
        start = time.perf_counter()
        said = run(*check, env=env).stdout.splitlines()[-1]
        print(f"{time.perf_counter() - start:.2f} s: {said}")
    finally:
        shutil.rmtree(tmp_path)
