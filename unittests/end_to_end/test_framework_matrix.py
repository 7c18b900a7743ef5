"""Verdicts, exports and remedies for real wheels, judged by the frameworks themselves.

These use no sysroot, since a framework sees this machine's own toolkits too.
"""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from environments import SITE, add_torch
from support import BUILD, CLI, SOURCE, Machine, bitcode, codes, need, real, run

sys.path.append(str(SOURCE / "tools/dev"))
from fetch_test_tools import COMPILERS, FRAMEWORKS, MORE_COMPILERS, MORE_FRAMEWORKS  # noqa: E402

pytestmark = pytest.mark.unsanitized
ALL = bool(os.environ.get("ISAPROBE_ALL_COMPILERS"))
WHEELS = [*COMPILERS, *FRAMEWORKS, *([*MORE_COMPILERS, *MORE_FRAMEWORKS] if ALL else [])]
NVIDIA = [f"sm_{n}" for n in ([70, 80, 90, 100, 103, 120, 121] if ALL else [70, 121])]
AMD = ["gfx942", "gfx950"] if ALL else ["gfx950"]
RUNTIME = "cudart.so.12 cublas.so.12 cupti.so.12 cusparse.so.12 cufft.so.11 cudnn.so.9"
RUNTIME += " cudart.so.13 cublas.so.13 cupti.so.13 cufft.so.12"


def wheels(name):
    return [wheel for wheel in WHEELS if wheel.startswith(name + "-")]


class Environment:
    def __init__(self, wheel, scratch, **variables):
        self.name = wheel.partition("-")[0]
        newer = wheel.endswith("0.12.1")
        self.python = real("python-3.12") if newer else sys.prefix
        self.scratch = scratch
        self.variables = {
            "PYTHONPATH": f"{real(wheel)}:{scratch}",
            "PATH": f"{real('llvm-22/bin')}:/usr/bin:/bin",
            "CUDA_PATH": real("cuda-12.9"),
            "HIP_DEVICE_LIB_PATH": bitcode(),
        } | variables

    def ask(self, command, gpus, *flags, **more):
        argv = [CLI, command, "--json", "--python", self.python, "--gpu", ",".join(gpus), *flags]
        env = {name: value for name, value in (self.variables | more).items() if value}
        argv += [f"--driver={13.5 if 'sm_107' in gpus else 13.0}", "--rocm-version=7.1"]
        return json.loads(run(*argv, env=env, status=None).stdout)

    def verdicts(self, gpus, **more):
        frameworks = self.ask("report", gpus, **more)["frameworks"]
        (ours,) = (each for each in frameworks if each["name"] == self.name)
        return {verdict["gpu"]: verdict for verdict in ours["verdicts"]}

    def compiles(self, gpu, **more):
        steps = self.ask("verify", [gpu], "--framework", self.name, **more)["steps"]
        # An old JAX raises this beside an nvcc wheel that has no __init__.py.
        if self.name == "jax" and steps[0]["detail"].startswith("TypeError: expected str"):
            return False
        assert steps[0]["result"] == "passed" and steps[1]["result"] != "could-not-run", steps
        return steps[1]["result"] == "passed"

    def after_env(self, gpu):
        return self.ask("env", [gpu]).get("variables", {})

    def following(self, remedy, gpu):
        """The variables that stand for doing as `remedy` says."""
        if match := re.match(r"Unset (\w+)", remedy):
            return {match[1]: ""}
        if match := re.match(r"Set (\w+)=(\S+), as", remedy):
            assert self.after_env(gpu)[match[1]] == match[2]
            return {match[1]: match[2]}
        match = re.search(r"pip install triton==([\d.]+)", remedy)
        assert match, remedy
        unset = dict.fromkeys(re.findall(r"unset (\w+)", remedy), "")
        return {"PYTHONPATH": real(f"triton-{match[1].rstrip('.')}")} | unset

    def check_cell(self, gpu, verdict):
        worked = self.compiles(gpu)
        assert verdict["result"] == ("works" if worked else "fails"), verdict
        if worked:
            exports = self.after_env(gpu)
            steering = r"TRITON_" if self.name == "triton" else r"CUDA_ROOT|XLA_FLAGS"
            assert not [name for name in exports if re.match(steering, name)]
            assert not ALL or self.compiles(gpu, **exports), exports
        elif "jax[cuda12]" not in (remedy := verdict["notes"][0]["remedy"]):
            changes = self.following(remedy, gpu)
            assert self.compiles(gpu, **changes), remedy
            assert self.verdicts([gpu], **changes)[gpu]["result"] == "works"


@pytest.mark.parametrize("steered", ["", "11.8", "12.0", "13.5"] if ALL else ["", "13.5"])
@pytest.mark.parametrize("wheel", wheels("triton"))
def test_triton(wheel, steered, tmp_path):
    ptxas = real(f"cuda-{steered}/bin/ptxas") if steered else ""
    here = Environment(wheel, tmp_path, TRITON_PTXAS_PATH=ptxas, TRITON_PTXAS_BLACKWELL_PATH=ptxas)
    for gpu, verdict in here.verdicts(NVIDIA + ([] if steered else AMD)).items():
        here.check_cell(gpu, verdict)


@pytest.mark.parametrize("wheel", wheels("triton"))
def test_triton_with_a_variable_that_names_no_ptxas(wheel, tmp_path):
    (tmp_path / "text").write_text("text")
    for value in [tmp_path, tmp_path / "text", *([tmp_path / "absent", "/bin/false"] * ALL)]:
        here = Environment(wheel, tmp_path, TRITON_PTXAS_PATH=value)
        result = here.verdicts(["sm_80"])["sm_80"]["result"]
        assert result == ("works" if here.compiles("sm_80") else "fails"), value


def test_triton_takes_no_ptxas_older_than_its_options(tmp_path):
    here = Environment("triton-3.9.0", tmp_path, TRITON_PTXAS_PATH=real("cuda-12.0/bin/ptxas"))
    verdict = here.verdicts(["sm_80"])["sm_80"]
    assert "takes none older than 12.2" in verdict["notes"][0]["message"]
    here.check_cell("sm_80", verdict)


def test_the_remedy_unsets_a_variable_that_only_the_other_triton_reads(tmp_path):
    old = real("cuda-12.0/bin/ptxas")
    here = Environment("triton-3.0.0", tmp_path, TRITON_PTXAS_BLACKWELL_PATH=old)
    verdict = here.verdicts(["sm_103"])["sm_103"]
    assert "variable-ignored" in codes(verdict["notes"])
    here.check_cell("sm_103", verdict)


def jax_beside(wheel, nvcc_wheels, tmp_path):
    # Compiling loads none of the runtime, so any library can stand in for it.
    (libraries := tmp_path / "nvidia/stand_ins/lib").mkdir(parents=True)
    for name in RUNTIME.split():
        (libraries / f"lib{name}").symlink_to(need(BUILD / "lib/libstand_in_driver.so"))
    for release in nvcc_wheels.split():
        folder = real(f"cuda-{release}").resolve()
        (tmp_path / "nvidia" / folder.name).symlink_to(folder)
    return Environment(wheel, tmp_path, LD_LIBRARY_PATH=libraries)


@pytest.mark.parametrize("nvcc_wheels", ["12.6", "12.9 13.5"])
@pytest.mark.parametrize("wheel", wheels("jax"))
def test_jax(wheel, nvcc_wheels, tmp_path):
    here = jax_beside(wheel, nvcc_wheels, tmp_path)
    for gpu, verdict in here.verdicts(NVIDIA).items():
        if "cuda13" in wheel and gpu == "sm_70":
            # An older ptxas may compile for it, but CUDA 13's runtime has dropped it.
            assert (verdict["result"], verdict["notes"][0]["code"]) == ("fails", "jax-gpu")
        else:
            here.check_cell(gpu, verdict)


@pytest.mark.parametrize("wheel", [wheel for wheel in wheels("jax") if "-0.1" in wheel])
def test_jax_assembles_with_the_tool_that_its_verdict_names(wheel, tmp_path):
    here = jax_beside(wheel, "12.9", tmp_path)
    library = here.variables["LD_LIBRARY_PATH"] / "libnvJitLink.so.13"
    library.symlink_to(real("cuda-13.1/lib") / library.name)
    (ptxas := tmp_path / "toolkit/bin/ptxas").parent.mkdir(parents=True)
    (tmp_path / "toolkit/nvvm").symlink_to(real("cuda-13.1/nvvm"))
    log = tmp_path / "log"
    ptxas.write_text(f'#!/bin/sh\necho "$@" >>{log}\nexec {real("cuda-13.1/bin/ptxas")} "$@"\n')
    ptxas.chmod(0o755)
    exports = here.ask("env", ["sm_90"], "--ptxas", ptxas)["variables"]
    default = library if wheel.endswith("0.12.1") else ptxas
    for variables, tool in (({"CUDA_ROOT": tmp_path / "toolkit"}, default), (exports, ptxas)):
        assert here.verdicts(["sm_90"], **variables)["sm_90"]["assembler"]["path"] == str(tool)
        log.write_text("")
        assert here.compiles("sm_90", **variables)
        assert ("--warn-on-spills" in log.read_text()) == (tool == ptxas)
    if default == library:
        here.check_cell("sm_107", here.verdicts(["sm_107"])["sm_107"])


def listed_targets(library):
    """The cubins that most of its fatbins have, by cuobjdump."""
    names = re.findall(
        r"\.(sm_\w+)\.cubin", run(real("cuobjdump/bin/cuobjdump"), "-lelf", library).stdout
    )
    return {name for name in names if names.count(name) > names.count("sm_80") / 2}


@pytest.mark.parametrize("wheel", wheels("torch") or ["cuobjdump"])
def test_torch(wheel, tmp_path):
    site = real(wheel)
    if not wheel.startswith("torch"):  # CI has no room for PyTorch.
        add_torch(Machine(tmp_path))
        site = tmp_path / SITE
    argv = [CLI, "report", "--json", "--python", site, "--gpu", ",".join(NVIDIA), "--driver=13.0"]
    (torch,) = json.loads(run(*argv, env={}).stdout)["frameworks"]
    listed = listed_targets(Path(site) / "torch/lib/libtorch_cuda.so")
    assert {name for name in torch["kernels"] if name.startswith("sm_")} == listed
    has_ptx = any(name.startswith("compute_") for name in torch["kernels"])
    for verdict in torch["verdicts"] if not torch["notes"] else []:
        gpu = int(verdict["gpu"][3:])
        numbers = [int(name[3:].rstrip("af")) for name in listed]
        fits = any(n <= gpu and (has_ptx or n // 10 == gpu // 10) for n in numbers)
        assert ("no-kernels" not in codes(verdict["notes"])) == fits
    # A real wheel is here alone, so it does not get as far as its kernels.
    # 2.16 needs Triton only on some Pythons, and this folder does not say which it is for.
    lacks = {"torch-2.6.0": ["library-missing", "pin-unmet"], "torch-2.16.0": ["library-missing"]}
    assert codes(torch["notes"]) == lacks.get(wheel, [])
