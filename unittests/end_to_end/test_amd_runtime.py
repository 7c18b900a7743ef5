"""AMD plans and verdicts, judged by the real HIP. The stage `amd_grid` widens the grid."""

import itertools
import json
import os
import shutil

import pytest

from amd_runtime import STAND_IN, Runtime, write_topology
from environments import SITE, add_package, library
from support import CLI, bitcode, codes, real, run

pytestmark = pytest.mark.unsanitized
ALL = bool(os.environ.get("ISAPROBE_AMD_GRID"))
RELEASES = ["6.0", "6.1", "6.3", "6.4", "7.2"] if ALL else ["6.3", "7.2"]
FEW = "gfx906 gfx942:sramecc+ gfx950 gfx1100 gfx1152 gfx1250"
KERNEL = """define amdgpu_kernel void @k(ptr addrspace(1) %p, float %x) {
  %y = call float @__ocml_sin_f32(float %x)
  store float %y, ptr addrspace(1) %p
  ret void
}
declare float @__ocml_sin_f32(float)
"""


def device_libs(llvm=22):
    return real(f"rocm-7-device-libs/usr/lib/llvm-{llvm}/lib/clang/{llvm}/amdgcn/bitcode")


def every_gpu():
    known = json.loads(run(CLI, "report", "--json").stdout)["llvm"]["gfx"]
    return [gpu for gpu in known if "generic" not in gpu] if ALL else FEW.split()


def ways_to_name(runtime):
    """Flags and variables for the installed runtime, and for its recorded release."""
    yield [], {"ROCM_PATH": runtime.root}
    yield [f"--rocm-version={runtime.release}"], {}


def compile_for(machine, name, *flags, libs=None, **variables):
    machine.env = {"HIP_CLANG_PATH": real("llvm-22/bin"), **variables}
    argv = ["-", "-o", machine.root / name, "--device-libs", libs or device_libs(), *flags]
    return machine.run("compile", *argv, input=KERNEL, status=None)


@pytest.mark.parametrize("release", RELEASES)
def test_every_plan_loads_and_every_refusal_is_deserved(release, machine, record_property):
    runtime, loaded, refused = Runtime(release, machine), 0, 0
    for gpu in every_gpu():
        has_device = bool(runtime.ask([gpu])[0])
        for flags, variables in ways_to_name(runtime):
            done = compile_for(machine, "k.co", *flags, **variables)
            assert (done.returncode == 0) == has_device, (gpu, flags, done.stderr)
            for mode in ("module", "embedded") * has_device:
                assert runtime.ask([gpu], [machine.root / "k.co"], mode)[1] == [True], gpu
        loaded, refused = loaded + has_device, refused + (not has_device)
    record_property("totals", f"{loaded} load, {refused} refused")
    assert loaded and refused


SETS = ["gfx1100,gfx1101", "gfx900,gfx906,gfx1100", "gfx90a:xnack+,gfx90a:xnack-,gfx1030,gfx1036"]
SETS += ["gfx900,gfx906", "gfx900,gfx90c,gfx1010,gfx1012", "gfx942:sramecc+,gfx908:sramecc-"] * ALL


@pytest.mark.parametrize("release", RELEASES)
def test_a_file_for_several_gpus_loads_on_each(release, machine):
    runtime = Runtime(release, machine)
    for gpus, (flags, variables) in itertools.product(SETS, ways_to_name(runtime)):
        assert compile_for(machine, "k.co", "--gpu", gpus, *flags, **variables).returncode == 0
        for gpu, mode in itertools.product(gpus.split(","), ["module", "embedded"]):
            assert runtime.ask([gpu], [machine.root / "k.co"], mode)[1] == [True], (gpus, gpu)


def test_each_release_of_the_device_libraries(machine):
    runtime = Runtime("7.2", machine)
    for libs in (device_libs(21), bitcode("6.4.3")):
        done = compile_for(machine, "k.co", "--gpu=gfx942", libs=libs, ROCM_PATH=runtime.root)
        assert runtime.ask(["gfx942"], [machine.root / "k.co"])[1] == [True], done.stderr


def code_object(machine, target, version, link=True):
    cpu, *settings = target.split(":")
    path = machine.root / f"{target}-{version}-{link}.co"
    llc = [real(f"llvm-{22 if version > 3 else 16}/bin/llc"), "-mtriple=amdgcn-amd-amdhsa"]
    llc += [f"-mcpu={cpu}", "-mattr=" + ",".join(each[-1] + each[:-1] for each in settings)]
    llc += ["-filetype=obj", f"--amdhsa-code-object-version={version}", "-o", path]
    run(*llc, input="define amdgpu_kernel void @k() { ret void }")
    if link:
        run(real("llvm-22/bin/ld.lld"), "-shared", path, "-o", path)
    return path


def bundle(machine, target, version, compression=0):
    path = machine.root / f"{target}-{version}-{compression}.bundle"
    argv = [real("llvm-22/bin/clang-offload-bundler"), "-type=o", "-bundle-align=4096"]
    argv += [f"-targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--{target}"]
    argv += ["-input=/dev/null", f"-input={code_object(machine, target, version)}"]
    env = {"COMPRESSED_BUNDLE_FORMAT_VERSION": str(compression or 3)}
    run(*argv, f"-output={path}", *["-compress"] * bool(compression), env=env)
    return path


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    ("gpu", "generic"),
    [("gfx906:sramecc-:xnack-", "gfx9"), ("gfx1030", "gfx10-3")]
    + [("gfx942:sramecc+:xnack+", "gfx9-4"), ("gfx900:xnack-", "gfx9"), ("gfx1201", "gfx12")] * ALL,
)
def test_inspect_agrees_with_hip_on_every_form(release, gpu, generic, machine, record_property):
    cpu, *settings = gpu.split(":")
    files = [code_object(machine, cpu, version) for version in (4, 5, 6)]
    files += [code_object(machine, cpu, 3)] if cpu in ("gfx906", "gfx1030") else []
    files += [code_object(machine, cpu, 5, link=False), code_object(machine, "gfx908", 5)]
    files += [bundle(machine, cpu, 5, compression) for compression in (0, 2, 3)]
    files += [make(machine, f"{generic}-generic", 6) for make in (code_object, bundle)]
    for setting, sign in itertools.product(settings, "+-"):
        files += [make(machine, f"{cpu}:{setting[:-1]}{sign}", 5) for make in (code_object, bundle)]
    runtime = Runtime(release, machine)
    for flags, machine.env in ways_to_name(runtime):
        shown = machine.json("inspect", *files, "--gpu", gpu, *flags, status=None)["files"]
        ours = {file["path"]: file["verdicts"][0]["result"] == "native" for file in shown}
        for mode in ("module", "embedded"):
            assert ours == dict(
                zip(map(str, files), runtime.ask([gpu], files, mode)[1], strict=True)
            )
    record_property("totals", f"{len(files)} files")


VISIBLE = ["", "1", "1,0", "2", "0,x,1", "-1", "GPU-000000000000abc1"]
VARIABLES = [{f"{name}_VISIBLE_DEVICES": v} for name in ("HIP", "CUDA", "ROCR") for v in VISIBLE]
VARIABLES += [{"HSA_OVERRIDE_GFX_VERSION": v} for v in ("", "11.0", "11.0.1", "10.3.0", "x")]
VARIABLES += [{"HIP_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "1"}]
VARIABLES += [{"ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": v} for v in "01"]
VARIABLES += [{"HSA_OVERRIDE_GFX_VERSION_2": v} for v in ("10.3.1", "x")]


@pytest.mark.parametrize("release", ["6.3", "7.2"])
def test_variables_leave_the_gpus_that_hip_sees(release, machine):
    runtime = Runtime(release, machine)
    for variables in VARIABLES:
        theirs = runtime.ask(["gfx1100", "gfx1030"], **variables)[0]
        machine.env = variables
        assert machine.gpus() == theirs, variables
        flags = ["--no-bitcode", "--rocm-version", release]
        machine.run("check", *flags, status=0 if theirs else 1)


def test_verify_loads_the_kernel_and_sees_that_nothing_ran(machine):
    runtime = Runtime("6.3", machine)
    write_topology(machine, ["gfx942"])
    machine.env = runtime.env | {"ROCM_PATH": runtime.root, "LD_PRELOAD": STAND_IN}
    machine.env["HIP_CLANG_PATH"] = real("llvm-22/bin")
    last = machine.json("verify", "--run", "--device-libs", bitcode(), status=1)["steps"][-1]
    assert "the kernel loaded, but the GPU says that sin(0.04) is 0.04" in last["detail"]


def test_a_runtime_that_is_damaged_or_too_new_is_unknown(machine):
    flags = ["--gpu=gfx942", "--no-bitcode"]
    assert "newer than any" in str(machine.json("check", *flags, "--rocm-version=12", status=3))
    hip = next(real("hip-6.3/lib").glob("libamdhip64.so.6.*"))
    machine.link("opt/rocm/lib/libamdhip64.so.6", hip.name)
    copy = machine.write(f"opt/rocm/lib/{hip.name}", hip.read_bytes()[:99999])
    assert codes(machine.json("check", *flags, status=3)["errors"]) == ["runtime-unjudged"]
    shutil.copy(hip, copy)
    node = machine.write("node.json", machine.run("snapshot").stdout)
    assert "gfx942" in json.loads(node.read_text())["rocm"]["hip"]["targets"]
    machine.run("check", *flags, "--snapshot", node)


def test_hips_version_is_not_rocms(machine):
    machine.link(
        "opt/rocm/lib/libamdhip64.so.7", machine.write("opt/rocm/lib/libamdhip64.so.7.16.1")
    )
    assert machine.json("report")["rocm"]["version"] == "10.1"


def add_rocm_package(machine, gpu):
    """It carries ROCm 6.3's HIP, whatever the machine has."""
    for name in ("libamdhip64.so.6", "libhsa-runtime64.so.1"):
        machine.install(f"{SITE}/p/{name}", real("hip-6.3/lib") / name)
    blob = bundle(machine, gpu, 5)
    source = f'asm(".section .hip_fatbin, \\"a\\"; .incbin \\"{blob}\\"; .text");'
    flags = [machine.root / SITE / "p/libamdhip64.so.6", "-Wl,-rpath,$ORIGIN"]
    library(machine, f"{SITE}/p/kernels.so", source, *flags)
    add_package(machine, "p", "1")
    for file in real("hip-6.3/lib").glob("*.so*"):
        if not (machine.root / SITE / "p" / file.name).exists():
            machine.link(f"{SITE}/p/{file.name}", file)


@pytest.mark.parametrize(("gpu", "status"), [("gfx942", 0), ("gfx950", 1)])
def test_a_package_is_judged_by_its_own_runtime(machine, gpu, status):
    add_rocm_package(machine, gpu)
    text = machine.run("check", "--gpu", gpu, "--rocm-version=7.2", status=status).stdout
    assert ("cannot load gfx950 code" in " ".join(text.split())) == bool(status)


def test_a_bundled_runtime_that_cannot_use_wsl(machine):
    add_rocm_package(machine, "gfx1100")
    machine.write("dev/dxg")
    (cause,) = machine.json("report", "--gpu=gfx1100", "--error=hipErrorNoDevice")["diagnoses"]
    assert "p/libhsa-runtime64.so.1, which cannot use a GPU under WSL" in cause["message"]


def test_the_first_gpu_may_not_be_the_one_that_was_meant(machine):
    add_rocm_package(machine, "gfx1030")
    machine.kfd(0, 90012, 100302)
    (cause,) = machine.json("report", "--error=HIP error: invalid device function")["diagnoses"]
    for words in ("HIP_VISIBLE_DEVICES=1", "HSA_OVERRIDE_GFX_VERSION=10.3.0"):
        assert words in cause["remedy"]


def test_files_for_other_gpus_do_not_count(machine):
    for gpu in ("gfx908", "gfx1100"):
        machine.install(f"blas/lib/Kernels_{gpu}.hsaco", code_object(machine, gpu, 5))
    folder = real("rocblas-7.2") if ALL else machine.root / "blas"
    for gpu, status in (("gfx1100", 0), ("gfx1036", 1)):
        machine.run("inspect", folder, "--gpu", gpu, "--rocm-version=7.2", status=status)
