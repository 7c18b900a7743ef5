"""What report, check, env, snapshot and fleet say of installed frameworks."""

import json
import sys

import pytest

from environments import (
    SITE,
    add_jax,
    add_metadata,
    add_nvcc_wheel,
    add_torch,
    add_wheel,
    framework,
    library,
    verdict,
)
from support import SOURCE, codes, flat, real

HOPPER = ["--gpu=sm_90", "--driver=13.0"]


def failures(machine, *flags):
    return machine.json("check", *flags, status=1)["errors"]


def test_the_report_has_a_table(machine):
    add_wheel(machine, "triton-3.0.0")
    text = machine.run("report", "--gpu=90,120", "--driver=13.0").stdout
    lines = text[text.index("Framework") :].splitlines()
    assert lines[0].split() == ["Framework", "Version", "LLVM", "sm_90", "sm_120"]
    assert lines[1].split() == ["triton", "3.0.0", "19", "works", "(12.4.99)", "fails"]


def test_a_gpu_that_only_a_newer_triton_knows(machine):
    add_wheel(machine, "triton-3.0.0")
    machine.cuda("usr/local/cuda", "12.9")
    flags = ["--gpu=sm_120", "--driver=13.0"]
    (error,) = failures(machine, *flags)
    assert error["code"] == "gpu-unsupported" and "triton==3.9.0" in error["remedy"]
    exports = machine.json("env", *flags)
    assert "no export helps" in str(exports["warnings"]) and "TRITON" not in str(
        exports["variables"]
    )
    # A gate on features or ranges is as it was.
    for gate in ("--require=tma", "ptx>=8"):
        assert "a framework cannot work" in machine.run("check", *flags, gate).stdout
        assert codes(failures(machine, *flags, gate, "--framework=Triton")) == ["gpu-unsupported"]


def test_tritons_own_ptxas_is_too_new_for_the_driver(machine):
    add_wheel(machine, "triton-3.9.0")
    flags = ["--gpu=sm_90", "--driver=12.8"]
    assert codes(failures(machine, *flags)) == ["driver-too-old"]
    machine.env |= machine.json("env", *flags)["variables"]
    assert verdict(machine, "triton", *flags)["assembler"]["version"].startswith("12.9")
    machine.run("check", *flags)


@pytest.mark.parametrize(
    ("release", "accepted"), [("12.0", True), ("12.6", False), ("13.5", False)]
)
def test_a_named_ptxas_is_exported_to_a_triton_that_takes_it(machine, release, accepted):
    add_wheel(machine, "triton-3.0.0")
    ptxas = real(f"cuda-{release}/bin/ptxas")
    exports = machine.json("env", "--gpu=sm_90", "--driver=13.5", "--ptxas", ptxas)
    steering = {name: path for name, path in exports["variables"].items() if "TRITON" in name}
    assert steering == ({"TRITON_PTXAS_PATH": str(ptxas)} if accepted else {})
    assert ("would break triton 3.0.0" in str(exports["warnings"])) != accepted


def test_a_cure_for_one_gpu_may_not_break_another(machine):
    add_wheel(machine, "triton-3.9.0")
    machine.env["TRITON_PTXAS_BLACKWELL_PATH"] = real("cuda-13.5/bin/ptxas")
    rule = {"tool": "ptxas", "first": "13", "severity": "deny", "summary": "no", "max_sm": 90}
    flags = [
        "--advisories",
        machine.write("site.json", json.dumps({"advisories": [rule]})),
        "--driver=13.5",
    ]
    assert "TRITON_PTXAS_BLACKWELL_PATH" in machine.json("env", "--gpu=90", *flags)["variables"]
    assert (
        "TRITON_PTXAS_BLACKWELL_PATH"
        not in machine.json("env", "--gpu=90,110", *flags)["variables"]
    )


@pytest.mark.parametrize(
    ("llvm", "denied"), [({}, True), ({"llvm": "19"}, True), ({"llvm": "22"}, False)]
)
def test_advisories_apply_to_the_ptxas_and_llvm_really_used(machine, llvm, denied):
    add_wheel(machine, "triton-3.0.0")
    machine.cuda("usr/local/cuda", "12.9")
    rule = {
        "tool": "ptxas",
        "first": "12.4.99",
        "fixed": "12.4.100",
        "severity": "deny",
        "summary": "no",
    }
    rules = machine.write("site.json", json.dumps({"advisories": [rule | llvm]}))
    errors = machine.json("check", *HOPPER, "--advisories", rules, status=int(denied))["errors"]
    assert codes(errors) == ["denied"] * denied


def test_a_newer_release_is_judged_from_its_files(machine):
    add_wheel(machine, "triton-3.9.0", skip=["triton-3.9.0.dist-info"])
    add_metadata(machine, "triton", "3.99.0")
    found = verdict(machine, "triton", *HOPPER)
    assert found["result"] == "unknown" and "framework-unverified" in codes(found["notes"])
    assert found["assembler"]["path"].endswith("ptxas-blackwell")
    assert verdict(machine, "triton", "--gpu=sm_130")["result"] == "fails"


def test_jax_takes_the_cuda_13_wheel_first(machine):
    add_jax(machine)
    add_nvcc_wheel(machine, "12.9")
    flags = ["--gpu=sm_100", "--driver=12.8"]
    machine.run("check", "--jax", *flags)
    assert "CUDA_ROOT" not in machine.json("env", *flags)["variables"]
    add_nvcc_wheel(machine, "13.5")
    assert codes(failures(machine, "--jax", *flags)) == ["driver-too-old"]
    machine.env |= machine.json("env", *flags)["variables"]
    machine.run("check", "--jax", *flags)


def test_jax_without_its_runtime(machine):
    add_jax(machine, without="cudart.so.12")
    add_nvcc_wheel(machine, "12.9")
    (error,) = failures(machine, "--jax", *HOPPER)
    assert "libcudart.so.12" in error["message"]
    assert error["remedy"] == "pip install 'jax[cuda12]==0.10.2'"


def test_jax_with_an_older_cudnn_than_it_was_built_with(machine):
    add_jax(machine)
    add_nvcc_wheel(machine, "12.9")
    add_metadata(machine, "nvidia-cudnn-cu12", "9.1.0.70")
    assert failures(machine, *HOPPER)[0]["remedy"] == "pip install 'jax[cuda12]==0.10.2'"


def test_jax_with_an_older_cudnn_of_the_system(machine):
    add_jax(machine, without="cudnn.so.9")
    add_nvcc_wheel(machine, "12.9")
    machine.link("old/libcudnn.so.9", library(machine, "old/libcudnn.so.9.1.0"))
    machine.env["LD_LIBRARY_PATH"] = machine.root / "old"
    assert "but loads cuDNN 9.1.0" in failures(machine, *HOPPER)[0]["message"]


def pair(cuda):
    return f"jax-cuda{cuda}-plugin=0.10.2 jax-cuda{cuda}-pjrt=0.10.2"


@pytest.mark.parametrize(
    ("versions", "failed"),
    [
        (f"jax=0.10.2 jaxlib=0.10.2 {pair(12)} {pair(13)}", ["jax-plugin-conflict"]),
        ("jax=0.12.0 jaxlib=0.12.0.1 jax-cuda13-pjrt=0.12.0", ["jax-version"]),
        ("jax=0.10.2 jaxlib=0.10.2 jax-cuda13-pjrt=0.10.2", ["jax-version"]),
        (f"jaxlib=0.10.2 {pair(13)}", ["framework-missing"]),
        (
            "jax=0.4.35 jaxlib=0.4.34 jax-cuda12-plugin=0.4.35 jax-cuda12-pjrt=0.4.35",
            ["not-examined"],
        ),
    ],
)
def test_jax_plugins_against_each_other(machine, versions, failed):
    for package in versions.split():
        add_metadata(machine, *package.split("="))
    assert (
        codes(machine.json("check", "--jax", *HOPPER, "--cuda=13.0", status=None)["errors"])
        == failed
    )


def test_jax_on_rocm(machine):
    add_wheel(machine, "jax_rocm7_pjrt-0.12.0")
    add_metadata(machine, "jax", "0.10.2")
    machine.write(f"{SITE}/jax/__init__.py")
    machine.kfd(0, 90402)
    plain = codes(failures(machine))
    assert "library-missing" in plain
    assert codes(failures(machine, "--jax")) == plain
    assert "XLA_PYTHON_CLIENT_ALLOCATOR=default" in str(framework(machine, "jax")["notes"])
    machine.rocm("opt/rocm", "7.1.0")
    assert "XLA_PYTHON_CLIENT_ALLOCATOR" not in machine.json("env")["variables"]
    add_metadata(machine, "jaxlib", "0.12.0")
    for gpu, lacks in (("gfx803", True), ("gfx942", False)):
        assert ("no-kernels" in codes(verdict(machine, "jax", "--gpu", gpu)["notes"])) == lacks


@pytest.mark.parametrize(
    ("rocm", "advice"), [("5.7", "Install ROCm 7"), ("6.4", "jax-rocm60-plugin==0.5.0")]
)
def test_only_published_rocm_plugins_are_named(machine, rocm, advice):
    assert (
        advice in failures(machine, "--jax", "--gpu=gfx942", "--rocm-version", rocm)[-1]["remedy"]
    )


def test_torch_from_its_metadata_alone(machine):
    add_metadata(
        machine,
        "torch",
        "2.11.0",
        'cuda-toolkit[cublas,cudart]==13.0.2; platform_system == "Linux"',
    )
    (error,) = failures(machine, "--gpu=sm_90", "--driver=12.4", "--cuda=12.4")
    assert error["code"] == "driver-too-old" and "torch==2.10.0" in error["remedy"]
    text = machine.run("check", *HOPPER, "--cuda=13.0", status=3).stdout
    assert "not everything could be examined" in text and "All requirements" not in text


def test_a_build_for_the_cpu_only_warns_if_a_feature_is_asked_for(machine):
    add_torch(machine, "2.9.0+cpu", cuda="None")
    machine.run("check", *HOPPER, "--cuda=13.0", "--require=tma")
    errors = failures(machine, *HOPPER, "--cuda=13.0", "--framework=torch,cupy")
    assert codes(errors) == ["framework-missing", "framework-unfit"]


@pytest.mark.parametrize(
    ("need", "status"),
    [
        ("torch>=2.6", 0),
        ("PyTorch == 2.6.*", 0),
        ("torch~=2.5", 0),
        ("torch==2.6.0+cu124", 0),
        ("torch>2.6", 1),
        ("torch==2", 1),
        ("triton>=3", 1),
        ("torch>=x", 2),
    ],
)
def test_ranges_follow_pythons_rules(machine, need, status):
    add_torch(machine)
    machine.run("check", need, status=status)


def test_a_library_that_hides_pips(machine):
    add_torch(machine, "2.5.1")
    pip = library(
        machine, f"{SITE}/nvidia/all/lib/libnvJitLink.so.12", "int __nvJitLinkComplete_12_4;"
    )
    user = "extern int __nvJitLinkComplete_12_4; int* use = &__nvJitLinkComplete_12_4;"
    sparse = library(
        machine,
        f"{SITE}/nvidia/all/lib/libcusparse.so.12",
        user,
        pip,
        "-Wl,--enable-new-dtags,-rpath,$ORIGIN",
    )
    library(machine, f"{SITE}/torch/lib/libtorch_global_deps.so", "", sparse)
    machine.run("check", *HOPPER, "--cuda=12.9")
    machine.env["LD_LIBRARY_PATH"] = library(machine, "old/libnvJitLink.so.12").parent
    (error,) = failures(machine, *HOPPER, "--cuda=12.9")
    assert error["code"] == "library-shadowed" and f"{machine.root}/old out of" in error["remedy"]
    (cause,) = machine.json("report", "--error", "undefined symbol: __nvJitLinkComplete_12_4")[
        "diagnoses"
    ]
    assert cause["remedy"] == error["remedy"]


def test_cuda_home_stays_of_torchs_major(machine):
    add_torch(machine)
    machine.cuda("usr/local/cuda", "13.0")
    exports = machine.json("env", *HOPPER)
    assert "CUDA_HOME" not in exports["variables"] and "export-conflict" in codes(exports["notes"])


def test_numba_and_cupy_take_pips_libraries(machine):
    for name, version in (
        ("numba-cuda", "0.30.4"),
        ("cuda-bindings", "13.1.0"),
        ("cupy-cuda13x", "14.3.0"),
    ):
        add_metadata(machine, name, version)
    for module in ("numba_cuda", "cupy"):
        machine.write(f"{SITE}/{module}/__init__.py")
    folder = add_nvcc_wheel(machine, "13.1").resolve()
    machine.write("usr/include/vector_types.h")
    tools = framework(machine, "numba-cuda")["tools"]
    assert {tool["kind"] for tool in tools} == {"nvvm", "nvrtc", "nvjitlink"}
    assert all(t["path"].startswith(str(folder)) and t["version"].startswith("13.1") for t in tools)
    for name in ("numba-cuda", "cupy"):
        assert verdict(machine, name, *HOPPER)["result"] == "works"
        for flags in (["--gpu=sm_70"], ["--gpu=sm_90", "--driver=12.8"]):
            remedy = verdict(machine, name, *flags)["notes"][0]["remedy"]
            assert "12" in remedy and "nvcc" not in remedy


@pytest.mark.parametrize(
    ("numpy", "release", "wanted"),
    [
        ("2.4.6", "0.30.4", None),
        ("2.5.0", "0.30.4", "numpy<2.5"),
        ("2.5.0", "0.31.0", None),
        ("2.6.0", "0.31.0", "numpy<2.6,>=1.22"),
    ],
)
def test_numba_and_its_numpy(machine, numpy, release, wanted):
    add_metadata(machine, "numba-cuda", release)
    add_metadata(machine, "cuda-bindings", "13.1.0")
    add_metadata(machine, "numba", "0.68.1", "numpy<2.6,>=1.22")
    add_metadata(machine, "numpy", numpy)
    add_nvcc_wheel(machine, "13.1")
    machine.write(f"{SITE}/numba_cuda/__init__.py")
    found = verdict(machine, "numba-cuda", *HOPPER)
    assert found["result"] == ("fails" if wanted else "works")
    assert not wanted or found["notes"][0]["remedy"] == f"pip install '{wanted}'"


def test_julias_artifacts(machine):
    machine.env["HOME"] = machine.root / "home"
    machine.cuda("home/.julia/artifacts/0a1b", "13.0")
    old = machine.device_libs("home/.julia/artifacts/2c3d/amdgcn/bitcode", "5.2.3")
    machine.rocm("opt/rocm", "7.1.0")
    assert str(old) in machine.run("report", "--verbose").stdout
    assert codes(framework(machine, "julia")["notes"]) == ["mixed-installs"]
    assert verdict(machine, "julia", *HOPPER)["result"] == "unknown"
    error = "Your device (compute capability 7.0) is not supported on CUDA 13+"
    (cause,) = machine.json("report", "--gpu=sm_70", "--error", error)["diagnoses"]
    assert "artifacts/0a1b" in cause["message"] and "set_runtime_version" in cause["remedy"]


@pytest.mark.parametrize("damage", ["no folder", "no library", "cut library", "no version"])
def test_a_damaged_install_is_a_finding(machine, damage):
    metadata = add_metadata(machine, "triton", "x" if damage == "no version" else "3.6.0")
    (metadata / "METADATA").write_bytes(b"\xff\0" * 9)
    (metadata / "RECORD").write_text("triton/__init__.py,,\n")
    if damage != "no folder":
        machine.write(f"{SITE}/triton/__init__.py")
    if damage == "cut library":
        with real("triton-3.0.0/triton/_C/libtriton.so").open("rb") as whole:
            machine.write(f"{SITE}/triton/_C/libtriton.so", whole.read(9999))
    found = verdict(machine, "triton", *HOPPER)
    assert found["result"] != "works" and "framework-incomplete" in codes(found["notes"])


def test_python_names_another_environment(machine):
    add_torch(machine)
    machine.env["VIRTUAL_ENV"] = sys.prefix
    for named in (machine.root / "v", machine.root / SITE):
        assert [f["name"] for f in machine.json("report", "--python", named)["frameworks"]] == [
            "torch"
        ]
    machine.run("check", "--python", machine.root / "absent", status=2)


@pytest.mark.parametrize(
    ("driver", "code"),
    [(["cuda-error 34"], "driver-stub"), (["level 12040"], "driver-predates-gpu")],
)
def test_check_fails_if_cuda_cannot_start(machine, driver, code):
    machine.nvidia(*driver)
    assert code in codes(failures(machine, "--gpu=sm_120", "--cuda=12.9"))


def test_a_snapshot_gives_the_same_verdicts(machine):
    add_wheel(machine, "triton-3.9.0")
    add_jax(machine, without="cufft.so.11")
    add_nvcc_wheel(machine, "12.6")
    add_torch(machine)
    machine.nvidia("level 12080", "gpu 9 0 GPU-a", "gpu 12 0 GPU-b")
    machine.run("snapshot", "-o", machine.path("node.json"))
    live, stored = (
        machine.json("report", *flags)["frameworks"]
        for flags in ([], ["--snapshot", machine.path("node.json")])
    )
    assert [f | {"libraries": {}} for f in live] == stored and len(stored) == 3
    old = SOURCE / "unittests/released/snapshot.json"
    assert machine.json("report", "--snapshot", old)["frameworks"] is None
    assert "not-examined" in codes(machine.json("check", "--snapshot", old, status=None)["checks"])


def test_a_fleet_tells_frameworks_and_their_variables_apart(machine):
    machine.nvidia("level 12040", "gpu 9 0 GPU-a")
    add_metadata(machine, "torch", "2.6.0+cu124")
    nodes = machine.run("snapshot").stdout * 2
    machine.env["CUDA_ROOT"] = "/other"
    nodes += machine.run("snapshot").stdout
    del machine.env["CUDA_ROOT"]
    (metadata,) = (machine.root / SITE).iterdir()
    metadata.rename(metadata.with_name("torch-2.11.0+cu130.dist-info"))
    nodes += machine.run("snapshot").stdout
    groups = machine.json("fleet", input=nodes)["groups"]
    assert [group["differences"] for group in groups] == [[], ["variables"], ["torch"]]
    assert "needs a driver for CUDA 13" in flat(machine.run("fleet", input=nodes).stdout)


@pytest.mark.unsanitized
def test_verify_says_which_step_failed(machine):
    argv = ["verify", "--gpu=sm_90", "--python", sys.executable, "--framework"]
    steps = machine.json(*argv, "cupy", status=1)["steps"]
    assert [step["result"] for step in steps] == ["failed", "could-not-run", "not-asked"]
    assert "No module named 'cupy'" in steps[0]["detail"]
    steps = machine.json(*argv, "triton", "--run", status=3)["steps"]
    assert [step["result"] for step in steps] == ["passed", "passed", "could-not-run"]
    machine.run(*argv, "caffe", status=2)


def test_the_user_site_comes_before_all_but_a_virtual_environment(machine):
    add_wheel(machine, "triton-3.9.0")
    machine.link("home/.local/lib/python3.11/site-packages", real("triton-3.0.0"))
    machine.script("v/bin/python3", "exit 1")
    machine.env |= {"CONDA_PREFIX": machine.env.pop("VIRTUAL_ENV"), "HOME": machine.root / "home"}
    assert framework(machine, "triton")["version"] == "3.0.0"
    machine.env["PYTHONNOUSERSITE"] = "1"
    assert framework(machine, "triton")["version"] == "3.9.0"
    del machine.env["PYTHONNOUSERSITE"]
    machine.write("v/pyvenv.cfg", "include-system-site-packages = true\n")
    assert framework(machine, "triton")["version"] == "3.9.0"


def test_triton_is_unknown_without_what_launches_its_kernels(machine):
    add_wheel(machine, "triton-3.9.0")
    assert verdict(machine, "triton", "--gpu=gfx942")["result"] == "unknown"
    add_metadata(machine, "torch", "2.9.0+rocm7.0")
    assert verdict(machine, "triton", "--gpu=gfx950", "--rocm-version=5.7")["result"] == "works"
    del machine.env["CC"]
    assert verdict(machine, "triton", *HOPPER)["result"] == "unknown"


def test_a_lost_file_is_blamed_on_the_package_that_has_it(machine):
    add_torch(machine)
    (machine.root / SITE / "torch/lib/libtorch_global_deps.so").unlink()
    assert "torch==2.6.0," in verdict(machine, "torch", *HOPPER)["notes"][0]["remedy"]
    for name in ("jax", "jaxlib", "jax-cuda12-plugin", "jax-cuda12-pjrt"):
        (add_metadata(machine, name, "0.10.2") / "RECORD").write_text(f"{name}/__init__.py,,\n")
    machine.write(f"{SITE}/jax/__init__.py")
    machine.write(f"{SITE}/jax_plugins/xla_cuda12/__init__.py")
    remedies = str(verdict(machine, "jax", *HOPPER)["notes"])
    assert "jaxlib==0.10.2" in remedies and "jax-cuda12-pjrt==0.10.2" in remedies


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_sources_are_read_with_any_line_ending(machine, ending):
    add_torch(machine)
    clean = framework(machine, "torch")
    file = machine.root / SITE / "torch/version.py"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", ending))
    assert framework(machine, "torch") == clean
    assert clean["version"] == "2.6.0+cu124"


def test_torch_takes_the_libraries_of_amds_wheels(machine):
    add_metadata(machine, "torch", "2.9.0")
    machine.write(f"{SITE}/torch/__init__.py")
    machine.write(f"{SITE}/torch/version.py", "hip = '7.1.0'\n")
    blas = library(machine, f"{SITE}/_rocm_sdk_libraries_gfx94X/lib/libhipblas.so.3")
    for name in ("hip", "global_deps"):
        library(machine, f"{SITE}/torch/lib/libtorch_{name}.so", "", blas)
    assert framework(machine, "torch")["libraries"]["libhipblas.so.3"] == str(blas)


def test_cupy_13_leaves_nvrtc_to_the_loader(machine):
    add_metadata(machine, "cupy-cuda13x", "13.6.0")
    machine.write(f"{SITE}/cupy/__init__.py")
    folder = add_nvcc_wheel(machine, "13.1") / "lib"
    assert "to LD_LIBRARY_PATH" in verdict(machine, "cupy", *HOPPER)["notes"][0]["remedy"]
    machine.env["LD_LIBRARY_PATH"] = folder
    assert "runtime==13.1.*" in verdict(machine, "cupy", *HOPPER)["notes"][0]["remedy"]
    machine.write("usr/include/vector_types.h")
    assert verdict(machine, "cupy", *HOPPER)["result"] == "works"
    snapshot = json.loads(machine.run("snapshot").stdout)
    del snapshot["frameworks"][0]["nvidia"]
    flags = ["--gpu=gfx942", "--snapshot", machine.write("node.json", json.dumps(snapshot))]
    assert verdict(machine, "cupy", *flags)["result"] == "unknown"
