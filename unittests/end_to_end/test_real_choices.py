"""What `choose` and the fixes say is really installed, and then judged by `check` and an import.

A lock of each environment must have that environment's verdict. uv links them from one cache,
which UV_CACHE_DIR may name. It takes about 45 GB.
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support import BUILD, CLI, program, run

pytestmark = [pytest.mark.choices]

MODULES = {"warp-lang": "warp", "onnxruntime-gpu": "onnxruntime", "xformers": "xformers.ops"}
# The locks are compared on these, whatever the environment was chosen for.
MACHINES = ["P100@535", "V100@550", "T4@535", "A100@570", "H100@580", "B200@580", "RTX 5090@575"]
FLEETS = [
    ("uv", "torch torchvision", "T4@535,H100@570,B200@580"),
    ("uv", "torch torchvision torchaudio", "V100@550,RTX 5090@575"),
    ("uv", "torch torchvision", "P100@535,A100@535"),
    ("uv", "torch torchvision", "H100@580,B200@580"),
    ("uv", "torch bitsandbytes xformers", "A100@550"),
    ("uv", "torch bitsandbytes", "L4@580,RTX 5090@580"),
    ("uv", "torch<2.7 torchaudio", "T4@535"),
    ("uv", "torch jax", "A100@570,H100@570"),
    ("uv", "jax", "V100@535"),
    ("uv", "jax", "T4@535,B200@580"),
    ("uv", "jax", "B200@580"),
    ("uv", "tensorflow", "T4@535,H100@570"),
    ("uv", "tensorflow", "V100@550"),
    ("uv", "cupy", "P100@535,H100@580"),
    ("uv", "cupy", "RTX 5090@580"),
    ("uv", "onnxruntime-gpu", "A100@550"),
    ("uv", "onnxruntime-gpu", "H100@580"),
    ("uv", "vllm", "A100@550,H100@570"),
    ("uv", "vllm", "H100@580"),
    ("uv", "xgboost warp-lang", "T4@535"),
    ("pip", "xgboost", "V100@535,H100@580"),
    ("pip", "warp-lang", "B200@580"),
    ("pip", "triton", "H100@570,B200@580"),
]
# What is installed, the machines that it fails on, and a word that the fix must have.
FAULTS = [
    ("uv", "torch==2.16.0 torchvision torchcodec", "T4@535", "torchcodec=="),
    ("uv", "torch==2.6.0 torchvision==0.21.0 setuptools", "RTX 5090@575", "torchvision=="),
    ("uv", "--no-deps torch==2.5.1", "RTX 5090@575", "torch=="),
    ("uv", "--no-deps torch==2.10.0", "H100@570", "torch==2.10.0"),
    ("uv", "jax[cuda13]==0.10.2", "V100@580", "uninstall"),
    ("uv", "jax[cuda12]==0.10.2", "V100@550", "nvidia-cudnn-cu12"),
    ("uv", "jax==0.10.2", "H100@580", "jax[cuda13]"),
    ("uv", "cupy-cuda12x==14.3.0", "H100@570", "[ctk]"),
    ("uv", "cupy-cuda13x[ctk]", "T4@535", "cupy-cuda12x"),
    ("uv", "tensorflow==2.22.1", "H100@570", "and-cuda"),
    ("uv", "onnxruntime-gpu", "A100@550", "LD_LIBRARY_PATH"),
    ("pip", "xgboost-cu13 warp-lang", "T4@535", "warp-lang=="),
    ("pip", "triton==3.0.0 setuptools", "B200@580", "triton=="),
    ("conda", "pytorch=*=cpu*", "H100@575", "pytorch="),
]


class Installed:
    def __init__(self, folder, installer):
        self.folder, self.prefix = folder, folder / "env"
        self.env = {"UV_CACHE_DIR": BUILD / "uv-cache", "PIP_NO_CACHE_DIR": "1"} | os.environ
        tools = Path(sys.executable).parent
        self.env["PATH"] = f"{self.prefix}/bin:{tools}:/usr/bin:/bin"
        for name in ("LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH"):
            self.env.pop(name, None)
        self.conda, self.flags = "", []
        if installer == "conda":
            self.conda = f'conda() {{ {program("micromamba")} "$@" -y -p {self.prefix}; }}\n'
            self.env |= {"MAMBA_ROOT_PREFIX": folder / "mamba", "CONDA_OVERRIDE_CUDA": "12.9"}
            self.shell("conda create -c conda-forge python=3.13")
            return
        maker = ["uv", "venv", "-p", "/usr/bin/python3"]
        if installer == "pip":
            maker = [program("/usr/bin/python3"), "-m", "venv"]
        run(*maker, self.prefix, env=self.env)
        self.env["VIRTUAL_ENV"] = self.prefix

    def shell(self, command):
        return run("/bin/sh", "-c", self.conda + command, env=self.env, cwd=self.folder).stdout

    def ask(self, command, gpus, *flags, status=0):
        argv = [CLI, command, "--json", "--python", self.prefix, "--gpu", gpus, *flags, *self.flags]
        done = run(*argv, env=self.env, status=status)
        return done.returncode, json.loads(done.stdout)

    def follow(self, advice):
        """Runs the command that `advice` starts with, and takes the step that it adds."""
        self.shell(advice.partition(". ")[0])
        if "LD_LIBRARY_PATH" in advice:
            folders = self.prefix.glob("lib/*/site-packages/nvidia/*/lib")
            self.env["LD_LIBRARY_PATH"] = ":".join(map(str, folders))

    def passes(self, gpus, packages):
        self.ask("check", gpus)
        names = (re.match(r"[\w-]+", word)[0] for word in packages.split() if word[0] != "-")
        modules = [MODULES.get(name, name.partition("-")[0]) for name in names]
        code = "import " + ", ".join(modules).replace("pytorch", "torch")
        if "torchvision" in code:
            code += "; torchvision.extension._assert_has_ops()"
        run(self.prefix / "bin/python", "-B", "-c", code, env=self.env)

    def locks(self):
        pins = self.shell("uv pip freeze | tee requirements.txt").split()
        self.shell("uv pip compile requirements.txt -o pylock.toml")
        project = '[project]\nname = "app"\nversion = "1"\nrequires-python = "==3.11.*"\n'
        here = "sys_platform == 'linux' and platform_machine == 'x86_64'"
        linux = f'[tool.uv]\nenvironments = ["{here}"]\n'
        (self.folder / "pyproject.toml").write_text(f"{project}dependencies = {pins}\n{linux}")
        self.shell("uv lock")
        return [self.folder / name for name in ("requirements.txt", "pylock.toml", "uv.lock")]


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize(("installer", "packages", "gpus"), FLEETS)
def test_what_is_chosen_works_and_its_locks_agree(folder, installer, packages, gpus):
    here = Installed(folder, installer)
    if packages == "vllm" and "@550" in gpus:
        # Its FlashInfer would take a system's CUDA 13, on which a choice of wheels has no say.
        here.flags = ["--sysroot", folder]
    (chosen,) = here.ask("choose", gpus, *packages.split())[1]["sets"]
    print(chosen["command"])
    assert chosen["command"].startswith(installer)
    here.follow(". ".join([chosen["command"], *(note["message"] for note in chosen["notes"])]))
    here.passes(gpus, packages)
    locks = here.locks()
    for machine in MACHINES:
        status, installed = here.ask("check", machine, status=None)
        for lock in locks:
            foreseen = here.ask("check", machine, "--lock", lock, status=None)
            said = f"{lock.name} on {machine}: {foreseen[1]['errors']}, but {installed['errors']}"
            # vLLM brings GPU packages that the table lacks.
            assert foreseen[0] == status or (foreseen[0], packages) == (3, "vllm"), said


@pytest.mark.parametrize(("installer", "packages", "gpus", "word"), FAULTS)
def test_one_fix_cures_it(folder, installer, packages, gpus, word):
    here = Installed(folder, installer)
    verb = {"uv": "uv pip install", "pip": "pip install", "conda": "conda install -c conda-forge"}
    here.shell(verb[installer] + "".join(f" '{each}'" for each in packages.split()))
    errors = here.ask("check", gpus, status=1)[1]["errors"]
    (remedy,) = {error["remedy"].removesuffix(". Or update the driver") for error in errors}
    print(remedy)
    assert remedy.startswith(installer) and word in remedy
    here.follow(remedy)
    here.passes(gpus, packages)
