"""The Python module, from the source tree and over the C library in build/."""

import ctypes
import os
import pickle
import subprocess
import sys

import pytest

from environments import add_wheel
from support import bitcode, real, run

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def prober(isaprobe, machine):
    machine.cuda("usr/local/cuda")
    machine.rocm("opt/rocm")
    machine.nvidia("level 12090", "gpu 9 0 GPU-a", release="575.57.08")
    return isaprobe.Prober(
        llvm=22,
        sysroot=machine.root,
        environment={},
        ptxas=machine.root / "usr/local/cuda/bin/ptxas",
    )


def in_worker(isaprobe, script, **options):
    env = {"PYTHONPATH": os.path.dirname(isaprobe.__path__[0])}
    argv = [sys.executable, "-c", script]
    return subprocess.run(argv, env=env, capture_output=True, **options)


def test_a_plan_has_every_field_of_its_json(prober):
    for plan in (prober.plan("sm_90"), prober.plan("gfx942")):
        assert [name for name in plan.json if not hasattr(plan, name)] == []
    assert (plan.vendor, plan.lds_bytes, plan.fp8_format) == ("amd", 65536, "fnuz")


def test_a_pickled_plan_builds_in_a_worker(isaprobe, prober):
    for gpu in ("gfx942", "sm_90"):
        plan = prober.plan(gpu)
        copy = pickle.loads(pickle.dumps(plan))
        assert copy == plan and copy.json == plan.json
    ptx = ".version 8.0\n.target sm_90"
    script = "import pickle, sys; plan = pickle.load(sys.stdin.buffer)\n"
    script += f"sys.stdout.buffer.write(plan.build({ptx!r}).data)"
    assert in_worker(isaprobe, script, input=pickle.dumps(plan)).stdout == plan.build(ptx).data


def test_remedies_name_pythons_arguments(isaprobe, machine):
    prober = isaprobe.Prober(llvm=22, cuda="12.9", sysroot=machine.root, environment={})
    with pytest.raises(isaprobe.NoPlan, match='Pass driver="X.Y"'):
        prober.plan("sm_90", route="jit")


def test_report_check_and_diagnosis(isaprobe, prober):
    doctor = isaprobe.doctor
    report = doctor.make_report(
        prober, gpus=["sm_90", "sm_110"], request=doctor.Request(exact=True)
    )
    assert report.plans["sm_90"].arch == "sm_90a" and report.driver == "12.9"
    assert report.refusals["sm_110"].code == "gpu-unsupported"
    assert report.candidates[0].standings == {"sm_90": "chosen", "sm_110": "unfit"}
    assert doctor.check(prober, ranges="cuda>=12.8")
    failed = doctor.check(prober, request=doctor.Request(require="tcgen05"))
    assert not failed and "missing-feature" in [result.note.code for result in failed.results]
    with pytest.raises(isaprobe.BadInput):
        doctor.check(prober, ranges="cuda~12")
    log = "step\n" * 1_000_000 + "libdevice not found"
    assert doctor.diagnose(prober, log)[0].code == "libdevice-not-found"


def test_exports_equal_the_clis(isaprobe, prober, machine):
    doctor = isaprobe.doctor
    ptxas = machine.root / "usr/local/cuda/bin/ptxas"
    flags = ["--llvm=22", "--python", sys.executable, "--ptxas", ptxas]
    theirs = machine.json("env", *flags)["variables"]
    assert doctor.export_variables(prober).variables == theirs
    assert doctor.export_architectures(prober).variables["CUDAARCHS"] == "90"
    assert "-mcpu=gfx942" in doctor.export_flags(prober, "llc", gpus="gfx942").words["gfx942"]


def test_frameworks_of_another_environment(isaprobe, machine):
    add_wheel(machine, "triton-3.0.0")
    doctor = isaprobe.doctor
    prober = isaprobe.Prober(
        llvm=22, python=machine.root / "v", sysroot=machine.root, environment={"CC": "cc"}
    )
    (triton,) = doctor.make_report(prober, gpus=["sm_90", "sm_120"]).frameworks
    assert (triton.name, triton.version, triton.llvm) == ("triton", "3.0.0", "19.0.0")
    assert [verdict.result for verdict in triton.verdicts.values()] == ["works", "fails"]
    assert triton.verdicts["sm_90"].assembler_version == "12.4.99"
    assert doctor.check(prober, gpus="sm_90", frameworks="triton")
    assert not doctor.check(prober, gpus="sm_90", frameworks="torch")


def test_pins(isaprobe, machine):
    machine.write("triton/cmake/llvm-hash.txt", "a" * 40 + "\n")
    (pin,) = isaprobe.doctor.trace_pins([machine.root / "triton"]).pins
    assert (pin.commit, pin.state) == ("a" * 40, "unknown")


def test_verify_diff_fleet_and_overlay(isaprobe, prober, machine):
    doctor = isaprobe.doctor
    real_llvm = isaprobe.Prober(
        llc=real("llvm-22/bin/llc"), device_libs=bitcode(), rocm_roots=real("llvm-22")
    )
    assert doctor.verify(real_llvm, gpus="gfx942")
    assert not doctor.verify(real_llvm, gpus="gfx942", run=True)
    assert "xf32" in doctor.diff_targets(prober, "gfx942", "gfx950")[0].only
    fleet = doctor.summarize_fleet(texts=[prober.snapshot()] * 3)
    assert fleet.node_count == 3 and fleet.cover[0].target == "sm_90a"
    assert doctor.diff_snapshots(texts=[prober.snapshot()] * 2) == {}
    overlay = doctor.make_overlay(prober, machine.root / "overlay")
    assert overlay.links_made > 0 and (machine.root / "overlay/llvm/bin/ld.lld").exists()


def test_a_flooding_tool_under_a_memory_cap_raises(isaprobe, machine):
    ptxas = machine.script(
        "ptxas", f'[ $1 = -arch ] && exec yes; exec {real("cuda-12.9/bin/ptxas")} "$@"'
    )
    script = f"""
import isaprobe, resource
plan = isaprobe.Prober(llvm=22, ptxas="{ptxas}").plan("sm_90")
resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20))
plan.build("")
"""
    done = in_worker(isaprobe, script)
    assert done.returncode == 1 and b"ToolFailed: out of memory" in done.stderr


def test_ctrl_c_ends_the_tool_and_leaves_no_fact(isaprobe, machine):
    hang = f"mkdir {machine.root}/once 2>/dev/null && kill -INT $PPID && sleep 9999"
    ptxas = machine.script("ptxas", f'{hang}; exec {real("cuda-12.9/bin/ptxas")} "$@"')
    script = f"""
import isaprobe, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
prober = isaprobe.Prober(llvm=22, ptxas="{ptxas}", timeout=9999)
try:
    prober.plan("sm_90")
except KeyboardInterrupt:
    print(prober.plan("sm_90").arch)
"""
    assert in_worker(isaprobe, script, timeout=120).stdout == b"sm_90a\n"


def test_a_deleted_working_directory(isaprobe, machine):
    script = "import isaprobe, os; os.rmdir(os.getcwd())\n"
    script += "print(isaprobe.Prober(llvm=22, cuda='12.9').plan('H100').arch)"
    assert in_worker(isaprobe, script, cwd=machine.path("gone/x").parent).stdout == b"sm_90a\n"


PTX = ".version 8.0\n.target sm_80\n.address_size 64\n"


def test_build_takes_any_buffer_and_a_timeout(isaprobe, prober, machine):
    plan, code = prober.plan("sm_80"), (PTX + ".entry k() { ret; }").encode()
    assert plan.build(bytearray(code)) == plan.build(memoryview(code)) == plan.build(code)
    assert plan.build(code).kernels[0].name == "k"
    with pytest.raises(TypeError, match="fmad"):
        plan.build(code, fmad=False)
    slow = machine.script(
        "p", f'[ $1 = -arch ] && sleep 60\nexec {real("cuda-12.9/bin/ptxas")} "$@"'
    )
    with pytest.raises(isaprobe.ToolFailed):
        isaprobe.Prober(llvm=22, ptxas=slow).plan("sm_80").build(code, timeout=0.2)


@pytest.mark.parametrize("route", ["cubin", "nvjitlink"])
def test_link_all_takes_ptx_and_cubins(isaprobe, machine, route):
    prober = isaprobe.Prober(
        llvm=22, sysroot=machine.root, environment={}, cuda_roots=real("cuda-13.1")
    )
    plan = prober.plan("sm_80", route=route)
    caller, callee = (
        PTX + ".extern .func f();\n.entry k() { call f; }",
        PTX + ".visible .func f() { ret; }",
    )
    for inputs in ([caller, callee], [caller, plan.build(callee, relocatable=True).data]):
        (kernel,) = plan.link_all(inputs).kernels
        assert (kernel.name, kernel.spill_bytes) == ("k", 0)
    with pytest.raises(isaprobe.BadInput, match="Undefined reference"):
        plan.link_all([caller])
    plans = prober.plan_fewest(["80", "90"])
    assert (
        isaprobe.pack(
            (each, each.build(callee.replace("_80", "_75")).data)
            for each in prober.plan_fewest(["75", "80"])
        )[:4]
        == b"\x50\xed\x55\xba"
    )
    with pytest.raises(isaprobe.BadInput, match="not its whole binary"):
        isaprobe.pack((each, callee) for each in plans)


def test_amd_assembly_builds_as_its_object_does(prober):
    plan = prober.plan("gfx942:xnack-")
    llc = [real("llvm-22/bin/llc"), "-mtriple", plan.llvm.triple, "-mcpu=gfx942", "-mattr=-xnack"]
    ir = "define amdgpu_kernel void @k() { ret void }"
    from_text = plan.build(run(*llc, input=ir).stdout, sass=True)
    from_object = plan.build(
        run(*llc, "-filetype=obj", input=ir.encode(), errors=None).stdout, sass=True
    )
    assert from_text.kernels == from_object.kernels != () and "s_endpgm" in from_text.sass
    other = run(*llc, input=ir.replace("@k", "@j")).stdout
    assert [k.name for k in plan.link_all([other, run(*llc, input=ir).stdout]).kernels] == [
        "j",
        "k",
    ]


def test_compile(isaprobe, prober, machine):
    own = isaprobe.Prober(llvm="isaprobe", sysroot=machine.root, environment={})
    ir, out = "define ptx_kernel void @k() { ret void }", machine.root / "k.cubin"
    done = isaprobe.doctor.compile(own, ir, output=out, max_registers=32)
    assert (done.format, done.binary.kernels[0].target) == ("cubin", "sm_90a")
    assert done.binary.data == out.read_bytes() and done.plans[0] == own.plan()
    with pytest.raises(isaprobe.ToolFailed, match='llvm="isaprobe"'):
        isaprobe.doctor.compile(isaprobe.Prober(llvm=19, cuda="12.9"), ir, gpus="sm_90")


def test_inspect(isaprobe, prober, machine):
    cubin = prober.plan("sm_80").build(PTX + ".entry k() { ret; }").data
    machine.path("k.cubin").write_bytes(cubin)
    from_path = isaprobe.doctor.inspect(machine.root / "k.cubin", gpus="86,90", prober=prober)
    from_bytes = isaprobe.doctor.inspect(data=bytearray(cubin), gpus="86,90", prober=prober)
    assert not from_path and from_path.files[0].verdicts == from_bytes.files[0].verdicts
    assert [verdict.result for verdict in from_bytes.files[0].verdicts] == ["native", "none"]
    assert isaprobe.doctor.inspect(data=cubin[:99], gpus="80").files[0].error.code == "bad-binary"


def test_packed_ptx_keeps_its_first_line(isaprobe, machine):
    prober = isaprobe.Prober(llvm=22, ptxas=real("nvfatbin/bin/ptxas").resolve(), driver="12.9")
    code = PTX + ".entry k() { ret; }"
    cubin, ptx = prober.plan("sm_80"), prober.plan("sm_80", route="jit")
    machine.path("f").write_bytes(isaprobe.pack([(cubin, cubin.build(code).data), (ptx, code)]))
    assert ".version 8.0" in run(real("cuobjdump/bin/cuobjdump"), "-ptx", machine.root / "f").stdout


def test_a_string_with_a_nul_is_refused(isaprobe, prober, tmp_path):
    for ask in (
        lambda: prober.plan("sm_90\0x"),
        lambda: isaprobe.Prober(llvm=22, sysroot=f"{tmp_path}\0x").plan("sm_90"),
        lambda: isaprobe.doctor.inspect(f"{tmp_path}\0x"),
    ):
        with pytest.raises(isaprobe.BadInput, match="NUL"):
            ask()
    assert isaprobe.doctor.diagnose(prober, "log\0CUDA out of memory")[0].code == "out-of-memory"


def test_an_inspection_stops_when_it_is_told_to(isaprobe, prober, tmp_path):
    # This is the flag that Ctrl-C sets.
    (tmp_path / "file").touch()
    c, flag = isaprobe._c, ctypes.c_int(1)
    c.library.isaprobe_stop_when(ctypes.byref(flag))
    handle = c.library.isaprobe_inspect(prober._handle, None, 0, c.encode({"paths": [tmp_path]}))
    c.library.isaprobe_stop_when(None)
    assert "stopped the inspection" in c.Result(handle).text()
