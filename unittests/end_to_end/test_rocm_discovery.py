"""Finding and choosing AMD bitcode, ld.lld and the runtime."""

import os
from pathlib import Path

import pytest

from support import CLI, bitcode, codes, flat, real, run

SITE = "v/lib/python3.12/site-packages"
LAYOUTS = [
    ({"ROCM_PATH": "r"}, "r/amdgcn/bitcode"),
    ({"ROCM_HOME": "r"}, "r/lib/llvm/amdgcn/bitcode"),
    ({"ROCM_ROOT": "r"}, "r/lib/llvm/lib/clang/20/lib/amdgcn/bitcode"),
    ({"HIP_PATH": "r"}, "r/amdgcn/bitcode"),
    ({"HIP_PATH": "r/hip"}, "r/amdgcn/bitcode"),
    ({"HIP_CLANG_PATH": "r/lib/llvm/bin"}, "r/lib/llvm/amdgcn/bitcode"),
    ({"HIP_CLANG_PATH": "r/llvm/bin"}, "r/amdgcn/bitcode"),
    ({"HIP_DEVICE_LIB_PATH": "any"}, "any"),
    ({"DEVICE_LIB_PATH": "any"}, "any"),
    ({}, "opt/rocm/amdgcn/bitcode"),
    ({}, "opt/rocm-6.4.3/amdgcn/bitcode"),
    ({}, "opt/rocm/core-7.10/lib/llvm/amdgcn/bitcode"),
    ({"VIRTUAL_ENV": "v"}, f"{SITE}/_rocm_sdk_core/lib/llvm/amdgcn/bitcode"),
    ({"VIRTUAL_ENV": "v"}, f"{SITE}/_rocm_sdk_devel/lib/llvm/amdgcn/bitcode"),
    ({"CONDA_PREFIX": "e"}, "e/lib/amdgcn/bitcode"),
    ({"CONDA_PREFIX": "e"}, "e/lib/clang/20/lib/amdgcn/bitcode"),
    ({}, "usr/lib/x86_64-linux-gnu/amdgcn/bitcode"),
    ({}, "usr/lib/llvm-19/lib/clang/19/amdgcn/bitcode"),
    ({}, "usr/lib/clang/17/amdgcn/bitcode"),
    ({}, "usr/lib64/amdgcn/bitcode"),
    ({}, "usr/lib64/rocm/llvm/lib/clang/19/amdgcn/bitcode"),
    ({"SPACK_ROOT": "s"}, "s/opt/spack/linux-zen3/llvm-amdgpu-6.4.3-abc/amdgcn/bitcode"),
    ({"SPACK_ENV": "s"}, "s/.spack-env/view/lib/clang/22/lib/amdgcn/bitcode"),
    ({}, "nix/store/abc-rocm-device-libs-6.4.3/amdgcn/bitcode"),
]


def folder_of(plan):
    return Path(plan["bitcode"][0]).parent


@pytest.mark.parametrize(("variables", "folder"), LAYOUTS)
def test_layout(machine, variables, folder):
    machine.env |= {name: machine.root / value for name, value in variables.items()}
    expected = machine.link(folder, bitcode())
    assert folder_of(machine.plan("gfx942")) == expected


def test_tritons_real_copy_needs_the_constants(machine):
    import triton

    machine.env["PYTHONPATH"] = Path(triton.__file__).parents[1]
    machine.env["PATH"] = real("llvm-22/bin")
    plan = machine.plan("gfx942")
    assert [Path(file).name for file in plan["bitcode"]] == ["ocml.bc", "ockl.bc"]
    assert not plan["controls_in_bitcode"] and "define-controls" in codes(plan["notes"])
    machine.run("verify", "--gpu=gfx942", "--llc", real("llvm-22/bin/llc"))


def test_a_folder_that_lacks_a_file_is_passed_over(machine):
    machine.env["ROCM_PATH"] = machine.rocm("first")
    second = machine.device_libs("opt/rocm/amdgcn/bitcode")
    for name in ("oclc_finite_only_off", "oclc_finite_only_on"):
        (machine.root / f"first/amdgcn/bitcode/{name}.bc").unlink()
    plan = machine.plan("gfx942")
    assert folder_of(plan) == second and "mixed-installs" in codes(plan["notes"])
    assert "oclc_finite_only_off.bc is missing" in flat(
        machine.run("report", "--gpu=gfx942").stdout
    )


@pytest.mark.parametrize("size", [0, 3, 100_000, -40, None])
def test_a_damaged_ocml_is_passed_over(machine, size):
    ocml = machine.device_libs("bad") / "ocml.bc"
    whole = ocml.read_bytes()
    ocml.unlink()
    os.mkfifo(ocml) if size is None else ocml.write_bytes(whole[:size])
    machine.env["HIP_DEVICE_LIB_PATH"] = ocml.parent
    assert "ocml.bc is unusable" in machine.refusal("gfx942")["message"]
    good = machine.device_libs("opt/rocm/amdgcn/bitcode")
    assert folder_of(machine.plan("gfx942")) == good
    machine.refusal("gfx942", "--device-libs", ocml.parent)
    machine.refusal("gfx942", "--device-libs", machine.root / "absent", status=2)


def test_bitcode_newer_than_the_llvm(machine):
    machine.env["HIP_DEVICE_LIB_PATH"] = f"{bitcode('6.4.3')}:{bitcode('5.2.3')}"
    machine.env["PATH"] = real("llvm-22/bin")
    llc = ["--llc", real("llvm-16/bin/llc")]
    assert folder_of(machine.plan("gfx90a", "--llvm=16")) == bitcode("5.2.3")
    machine.run("verify", "--gpu=gfx90a", *llc)
    machine.env["HIP_DEVICE_LIB_PATH"] = bitcode("6.4.3")
    assert machine.refusal("gfx90a", "--llvm=16")["code"] == "bitcode-too-new"
    assert "a trial read failed" in machine.refusal("gfx90a", *llc)["message"]


def test_a_trial_read_can_accept_newer_bitcode(machine):
    folder = machine.path("libs/x").parent
    for name, ir in (("ocml", "define void @a() { ret void }"), ("ockl", "")):
        run(real("llvm-22/bin/llvm-as"), "-o", folder / f"{name}.bc", input=ir)
    plan = machine.plan("gfx90a", "--llc", real("llvm-19/bin/llc"), "--device-libs", folder)
    assert "bitcode-newer" in codes(plan["notes"])


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".info/version", "\ufeff6.2.4-139\r\n"),
        ("share/hip/version", "HIP_VERSION_MAJOR=6\nHIP_VERSION_MINOR=2\n"),
        ("bin/.hipVersion", "# x\nHIP_VERSION_MAJOR=6\nHIP_VERSION_MINOR=2\n"),
    ],
)
def test_rocm_6_2_gets_code_object_5(machine, file, text):
    machine.device_libs("opt/rocm/amdgcn/bitcode")
    assert machine.plan("gfx942", "--llvm=22")["code_object_version"] == 6
    machine.write(f"opt/rocm/{file}", text)
    plan = machine.plan("gfx942", "--llvm=22")
    assert (plan["code_object_version"], plan["limited_by"]) == (5, ["runtime"])
    assert plan["bitcode"][-1].endswith("oclc_abi_version_500.bc")
    assert (
        machine.plan("gfx942", "--llvm=22", "--rocm-version=10.0.1-66")["code_object_version"] == 6
    )
    for gpu in ("gfx942", "gfx950", "gfx1153", "gfx1200"):
        assert machine.refusal(gpu, "--llvm=22", "--rocm-version=5.4")["code"] == "runtime-too-old"


@pytest.mark.parametrize("folder", ["usr/lib/x86_64-linux-gnu", "hiplibs", "old/lib64"])
def test_the_runtime_is_the_one_that_the_loader_picks(machine, folder):
    rocm = machine.rocm("opt/rocm")
    machine.write("opt/rocm/lib/libamdhip64.so")
    library = machine.write(f"{folder}/libamdhip64.so.5.7.31921")
    machine.env["LD_LIBRARY_PATH"] = machine.link(f"{folder}/libamdhip64.so.5", library).parent
    plan = machine.plan("gfx942")
    assert plan["code_object_version"] == 5 and "mixed-installs" in codes(plan["notes"])
    assert machine.refusal("gfx950", "--llvm=22")["code"] == "runtime-too-old"
    exported = machine.json("env", "--gpu=gfx942")["variables"]
    assert str(rocm) not in exported.get("LD_LIBRARY_PATH", "")
    assert exported["ROCM_PATH"] != str(library.parent)


def test_a_remedy_names_the_choice_that_stands_in_the_way(machine):
    machine.env |= {"ISA_PROBE_DEVICE_LIBS": bitcode("5.2.3"), "DEVICE_LIB_PATH": bitcode()}
    assert "Point ISA_PROBE_DEVICE_LIBS" in machine.refusal("gfx942")["remedy"]


def test_unknown_features_are_not_absent(machine):
    llc = machine.script(
        "llc", "echo 'LLVM version 30.1.0'; echo '  gfx999 - Select the gfx999 processor.'"
    )
    flags = ["--llc", llc, "--no-bitcode"]
    assert "features-unknown" in codes(machine.plan("gfx999", *flags)["notes"])
    assert machine.refusal("gfx999", *flags, "--require=mfma")["code"] == "features-unknown"
    assert "only NVIDIA" in machine.refusal("gfx942", "--require=bf16")["message"]


def test_the_installs_own_linker_is_preferred(machine):
    machine.link("other/bin/ld.lld", real("llvm-19/bin/ld.lld"))
    machine.env["LLVM_PATH"] = machine.root / "other"
    rocm = machine.rocm("opt/rocm", lld="bin/ld.lld")
    assert machine.plan("gfx942")["linker"]["path"] == f"{rocm}/bin/ld.lld"
    (rocm / "bin/ld.lld").unlink()
    machine.script("opt/rocm/bin/ld.lld", "exit 1")
    assert machine.plan("gfx942")["linker"]["version"].startswith("19.")


def test_an_old_linker_lowers_the_code_object(machine):
    machine.env |= {"PATH": real("llvm-14/bin"), "DEVICE_LIB_PATH": bitcode()}
    plan = machine.plan("gfx90a")
    assert (plan["code_object_version"], plan["limited_by"]) == (4, ["linker"])
    assert "linker-limits-code-object" in codes(plan["notes"])
    assert plan["linker"]["version"] in run(plan["linker"]["path"], "--version").stdout
    machine.run("verify", "--gpu=gfx90a", "--llc", real("llvm-22/bin/llc"))


def test_generic_targets(machine):
    folder = machine.device_libs("opt/rocm/amdgcn/bitcode")
    machine.env["PATH"] = real("llvm-22/bin")
    assert machine.refusal("gfx950", "--llvm=19")["remedy"] == "Use LLVM 20 or newer"
    assert machine.plan("gfx1153", "--llvm=19")["target_id"] == "gfx11-generic"
    (folder / "oclc_isa_version_950.bc").unlink()
    plan = machine.plan("gfx950:xnack-", "--llvm=22")
    assert (plan["target_id"], plan["limited_by"]) == ("gfx9-4-generic:xnack-", ["bitcode"])
    assert all(lost in plan["notes"][0]["message"] for lost in ("fp8-ocp", "96 KiB of LDS"))
    machine.run("verify", "--gpu=gfx950:xnack-", "--llc", real("llvm-22/bin/llc"))
    for flag in ("--exact", "--rocm-version=6.2", "--require=fp8"):
        machine.refusal("gfx950", "--llvm=22", flag)


def test_features_and_settings(machine):
    machine.rocm("opt/rocm", "7.0.0")
    for llvm in ("--llvm=19", "--llvm=22"):
        assert (
            machine.plan("gfx942", llvm, "--require=xf32,mfma,FP8,dot7-insts")["fp8_format"]
            == "fnuz"
        )
    assert machine.plan("gfx950", "--llvm=22")["fp8_format"] == "ocp"
    assert "gfx942" in machine.refusal("gfx950", "--llvm=22", "--require=xf32")["remedy"]
    assert "has no xnack" in machine.refusal("gfx1100:xnack+", status=2)["message"]
    assert "Did you mean gfx942?" in machine.refusal("gfx924")["remedy"]
    assert machine.refusal("gfx942", "--wavefront-size=32")["code"] == "bad-wavefront"
    assert machine.refusal("gfx942:xnack-", "--asan")["code"] == "asan-needs-xnack"
    old, new = machine.json("diff", "gfx942", "gfx950", "--llvm=22")["targets"]
    assert "xf32-insts" in old["only"] and "gfx950-insts" in new["only"]
    assert "LDS bytes 163840" in flat(run(CLI, "diff", "gfx942", "gfx950").stdout)
