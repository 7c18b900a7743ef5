"""isaprobe.triton.enable(), with real releases of Triton."""

import json
import os
import sys
from pathlib import Path

import pytest

from support import CLI, real, run

pytestmark = pytest.mark.unsanitized
ALL = bool(os.environ.get("ISAPROBE_ALL_COMPILERS"))
RELEASES = ["3.1.0", "3.2.0", "3.3.1", "3.4.0", "3.5.1", "3.6.0", "3.7.1", "3.8.0", "3.9.0"]
GPUS = [f"sm_{n}" for n in (80, 90, 100, 103, 107, 110, 120, 121)] + ["gfx942", "gfx950"]


class Triton:
    def __init__(self, release, isaprobe, scratch):
        self.folder = real(f"triton-{release}")
        self.env = {
            "PYTHONPATH": f"{self.folder}:{os.path.dirname(isaprobe.__path__[0])}",
            "PATH": "/usr/bin:/bin",
            "TRITON_CACHE_DIR": scratch,
        }

    def build(self, gpus, options=None, **variables):
        """With no options, Triton is unaided."""
        client = Path(__file__).with_name("triton_client.py")
        text = json.dumps(options, default=str)
        results = json.loads(
            run(sys.executable, client, text, *gpus, env=self.env | variables).stdout
        )
        for result in results.values():
            result["binaries"] = [Path(file).read_bytes() for file in result.get("files", ())]
        return results

    def run(self, script):
        return run(sys.executable, "-c", f"import isaprobe, triton\n{script}", env=self.env)


@pytest.fixture
def triton(isaprobe, tmp_path):
    return lambda release: Triton(release, isaprobe, tmp_path)


def loads(result, gpu, driver):
    """As `inspect` judges, which the driver's own answers test."""
    argv = [CLI, "inspect", *result.get("files", ()), "--gpu", gpu, "--driver", driver]
    return "files" in result and run(*argv, status=None).returncode == 0


def machine_code(result):
    # A cubin also holds the name of the temporary file that was assembled.
    if not result["header"]:  # It is AMD's.
        return result["binaries"]
    dump = [real("llvm-22/bin/llvm-readelf"), "-x.text.softmax", "-x.text.matmul"]
    texts = [run(*dump, file).stdout for file in result["files"]]
    assert all("0x00000100" in text for text in texts)
    return texts


def with_only(*cudas, machine, **options):
    """Options that see these toolkits and Triton's own."""
    roots = [real(f"cuda-{release}") for release in cudas]
    return {
        "sysroot": machine.root,
        "cuda_roots": roots,
        "rocm_roots": [real("llvm-22")],
        **options,
    }


@pytest.mark.parametrize("release", RELEASES if ALL else ["3.9.0"])
def test_what_worked_is_the_same_and_the_rest_is_cured_or_refused(release, triton, machine):
    gpus, here = GPUS if ALL else ["sm_90", "gfx942"], triton(release)
    unaided = here.build(gpus)
    planned = here.build(gpus, with_only("12.9", "13.5", machine=machine, driver="13.5"))
    for gpu in gpus:
        worked, works = loads(unaided[gpu], gpu, "13.5"), loads(planned[gpu], gpu, "13.5")
        assert works or (gpu, planned[gpu]["code"]) == ("gfx950", "gpu-unsupported"), planned[gpu]
        if worked:
            assert machine_code(planned[gpu]) == machine_code(unaided[gpu])
            assert planned[gpu]["key"] != unaided[gpu]["key"]


@pytest.mark.parametrize("cuda, ptx", [("12.9", "8.8"), ("13.0", "9.0")])
def test_an_old_triton_gets_tcgen05_on_a_newer_gpu(cuda, ptx, triton, machine):
    result = triton("3.3.1").build(["sm_103"], with_only(cuda, machine=machine))["sm_103"]
    assert result["header"] == [ptx, "sm_103a"] and result["units"] == ["tcgen05.mma"]
    assert loads(result, "sm_103", cuda)


def test_a_new_triton_builds_for_an_old_driver(triton, machine):
    here = triton("3.9.0")
    old = here.build(["sm_90"], with_only(machine=machine, driver="12.4"))["sm_90"]
    assert loads(old, "sm_90", "12.4") and old["units"] == ["wgmma"]
    # The cache now holds that code, which must not be served for another plan.
    new = here.build(["sm_90"], with_only(machine=machine, driver="13.5"))["sm_90"]
    assert not loads(new, "sm_90", "12.4")


def test_a_refusal_comes_before_llvm_aborts(triton, machine):
    here = triton("3.3.1")
    assert here.build(["sm_103"])["sm_103"]["error"] == "abort"
    results = here.build(["sm_103", "gfx1250"], with_only(machine=machine, environment={}))
    assert [result["error"] for result in results.values()] == ["NoPlan", "NoPlan"]
    assert "pip install nvidia-cuda-nvcc" in results["sm_103"]["text"]
    assert "a newer Triton" in results["gfx1250"]["text"]


@pytest.mark.parametrize(
    "release, change",
    [("3.0.0", ""), ("3.9.0", "del before['nvidia'].compiler.make_cubin")],
)
def test_a_strange_triton_is_left_alone(release, change, triton):
    done = triton(release).run(
        f"before = dict(triton.backends.backends)\n{change}\n"
        "print(isaprobe.triton.enable(), before == triton.backends.backends)"
    )
    assert done.stdout == "False True\n" and f"leaves Triton {release} as it is" in done.stderr


def test_a_plan_builds_the_newest_tritons_own_assembly(triton, isaprobe, machine):
    options = with_only("13.5", machine=machine)
    for gpu, result in triton("3.9.0").build(["sm_90", "gfx942"]).items():
        library = real("triton-3.9.0/triton/_C/libtriton.so")
        plan = isaprobe.Prober(llvm_library=library, **options).plan(gpu, use_bitcode=False)
        text = Path(result["files"][1] + ".s").read_text()
        binary = plan.build(plan.retarget(text) if plan.inline_ptx else text)
        assert [kernel.name for kernel in binary.kernels] == ["matmul"]
