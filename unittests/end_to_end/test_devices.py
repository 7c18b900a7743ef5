"""GPUs and drivers, through stand-in libraries and made-up sysfs trees."""

import pytest

from support import CLI, KFD, codes, program, run

MIXED = ["level 12040", "gpu 8 0 GPU-aa", "denied", "gpu 9 0 GPU-bb", "mig MIG-cc"]
MIXED += ["gpu 8 0 GPU-dd"]
ROCMINFO = """echo 'Agent 1
  Name: gfx900
  Device Type: GPU
      Name: amdgcn-amd-amdhsa--gfx900:xnack-'"""


def test_plans_follow_the_devices_without_cuinit(machine):
    folder = machine.nvidia(*MIXED)
    plans = machine.json("plan", "--cuda=12.9")["plans"]
    assert [plan["gpu"] for plan in plans] == ["sm_80", "sm_90"]
    assert plans[0]["sources"]["driver"] == "probed"
    assert machine.plan("sm_90", "--route=jit")["ptx_isa"] == "8.4"
    assert not (folder / "cuInit-was-called").exists()
    assert "cuda" not in run(program("readelf"), "-d", CLI).stdout


@pytest.mark.parametrize(
    ("value", "expected", "ambiguous"),
    [
        ("1,0", ["sm_90", "sm_80"], True),
        ("2,7,1", ["sm_80"], True),
        ("GPU-b", ["sm_90"], False),
        ("MIG-cc", ["sm_90"], False),
        ("MIG-GPU-bb/1/0", ["sm_90"], False),
        ("", [], False),
    ],
)
def test_cuda_visible_devices(machine, value, expected, ambiguous):
    machine.nvidia(*MIXED)
    machine.env["CUDA_VISIBLE_DEVICES"] = value
    assert machine.gpus() == expected
    assert ("device-order-ambiguous" in codes(machine.json("report")["device_notes"])) == ambiguous
    machine.env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
    assert "device-order-ambiguous" not in codes(machine.json("report")["device_notes"])


def test_the_stub_is_no_driver(machine):
    machine.env["LD_LIBRARY_PATH"] = machine.nvidia("cuda-error 34", folder="cuda/lib64/stubs")
    assert "driver-stub" in codes(machine.plan("sm_90", "--cuda=13.0")["notes"])
    assert machine.refusal("sm_90", "--route=jit")["code"] == "no-driver"


def test_cuda_compat_raises_the_level(machine):
    compat = machine.nvidia("level 13000", folder="cuda/compat", release="580.65.06")
    machine.nvidia("level 12040")
    assert machine.json("report")["driver"]["cuda"] == "12.4"
    machine.env["LD_LIBRARY_PATH"] = compat
    plan = machine.plan("sm_90", "--cuda=13.0")
    assert plan["route"] == "cubin" and "driver-compat" in codes(plan["notes"])


def test_a_library_that_does_not_match_the_kernel_module(machine):
    machine.nvidia("level 12040", "nvml-error 18", kernel="535.216.03")
    assert codes(machine.json("plan", status=3)["errors"]) == ["driver-mismatch"]
    assert "535.216.03" in machine.run("report").stdout


def test_could_not_look_is_not_no_gpu(machine):
    assert codes(machine.json("plan", status=1)["errors"]) == ["no-gpu"]
    folder = machine.nvidia("level 12040")
    library = (folder / "libnvidia-ml.so.1").resolve()
    library.write_bytes(library.read_bytes()[:5000])
    assert codes(machine.json("plan", status=3)["errors"]) == ["devices-unknown"]
    library.unlink()
    assert "could not look" in machine.run("report").stdout


def test_kfd_nodes_are_in_numeric_order_and_dev_kfd_stays_shut(machine):
    machine.kfd(0, 0, *[90402] * 8, 110000, 90010)
    machine.write("dev/kfd")
    assert machine.gpus() == ["gfx942:sramecc+"] * 8 + ["gfx1100", "gfx90a:sramecc+"]
    env = {"ASAN_OPTIONS": "detect_leaks=0"}  # LeakSanitizer cannot work under a tracer.
    trace = run(program("strace"), "-e", "trace=/open", *machine.argv("report"), env=env).stderr
    assert "/properties" in trace and "/dev/kfd" not in trace


@pytest.mark.parametrize(
    ("variables", "expected", "note"),
    [
        ({"ROCR_VISIBLE_DEVICES": "2,0"}, ["gfx1201", "gfx1031"], None),
        ({"ROCR_VISIBLE_DEVICES": "gpu-A003,9,0"}, ["gfx1100"], "devices-hidden"),
        ({"ROCR_VISIBLE_DEVICES": ""}, [], "devices-hidden"),
        ({"ROCR_VISIBLE_DEVICES": "2,1", "HIP_VISIBLE_DEVICES": "1"}, ["gfx1100"], None),
        ({"HIP_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "0"}, ["gfx1100"], None),
        ({"HIP_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "2"}, [], "devices-hidden"),
        ({"HSA_OVERRIDE_GFX_VERSION_1": "10.3.0"}, ["gfx1030", "gfx1100", "gfx1201"], "override"),
        (
            {"HSA_OVERRIDE_GFX_VERSION": "11.0.0", "HSA_OVERRIDE_GFX_VERSION_3": "12.0.1"},
            ["gfx1100", "gfx1100", "gfx1201"],
            "override-cross-family",
        ),
        (
            {"HSA_OVERRIDE_GFX_VERSION": "gfx1030"},
            [],
            "override-malformed",
        ),
    ],
)
def test_amd_variables(machine, variables, expected, note):
    # The gfx942 is inaccessible, so the runtime does not number it.
    machine.kfd(0, 90402, 100301, 110000, 120001)
    (machine.root / "dev/dri/renderD129").unlink()
    machine.env |= variables
    report = machine.json("report")
    assert [device["gpu"] for device in report["devices"]] == expected
    assert set(codes(report["device_notes"])) == {"devices-inaccessible", note} - {None}


def test_nvidia_gpus_beside_an_integrated_amd_one(machine):
    machine.nvidia("level 12080", "gpu 8 0 GPU-a", "gpu 8 0 GPU-b")
    machine.kfd(0, 100306)
    assert "--gpu sm_80 leaves out" in machine.run("env", "--cuda=12.8", status=1).stderr
    machine.env["CUDA_VISIBLE_DEVICES"] = "1"
    assert machine.gpus() == ["sm_80"] and machine.json("report")["device_notes"] == []


def test_the_report_shows_physical_and_effective(machine):
    machine.kfd(100301)
    machine.env["HSA_OVERRIDE_GFX_VERSION"] = "10.3.0"
    assert "1 x gfx1030 (physically gfx1031)" in machine.run("report").stdout


def test_xnack_is_any_unless_rocminfo_tells(machine):
    machine.kfd(0, 90000)
    machine.env["HSA_XNACK"] = "1"
    assert machine.gpus() == ["gfx900"]
    machine.kfd(0, None)
    assert "gfx_target_version" in machine.json("plan", status=3)["errors"][0]["message"]
    machine.script("opt/rocm/bin/rocminfo", ROCMINFO)
    assert machine.gpus() == ["gfx900:xnack-"]
    machine.write(f"{KFD}/1/properties", "simd_count 4\ngfx_target_version 0\n")
    machine.script("opt/rocm/bin/rocminfo", "echo Unable to open /dev/kfd; exit 1")
    assert "Unable to open" in machine.json("plan", status=3)["errors"][0]["message"]


@pytest.mark.parametrize(
    ("name", "serves"), [("NVIDIA_H100", True), ("NVIDIA_GeForce_RTX_4090", False)]
)
def test_cuda_compat_does_not_serve_a_geforce(machine, name, serves):
    facts = ["level 13000", "gpu 8 9 GPU-a", f"name {name}"]
    machine.env["LD_LIBRARY_PATH"] = machine.nvidia(
        *facts, folder="cuda/compat", release="580.65.06", kernel="550.54.15"
    )
    machine.cuda("opt/cuda-13", "13.0")
    machine.cuda("opt/cuda-12", "12.6")
    report = machine.json("report", "--gpu=89", "--min-ptx=8.6")
    assert (
        report["driver"]["cuda"] == ("13.0" if serves else "12.4")
        and bool(report["plans"]) == serves
    )
    assert ("error 804" in machine.run("check", status=0 if serves else 1).stdout) != serves


def test_a_driver_may_be_named_by_its_release(machine):
    for release, ptx in (
        ("570.86.15", "8.7"),
        ("550.54.15", "8.4"),
        ("580.65.06", "9.0"),
        ("535", "8.2"),
    ):
        assert (
            machine.plan("H100", "--route=jit", "--llvm=22", "--driver", release)["ptx_isa"] == ptx
        )
    assert machine.refusal("H100", "--driver=390.157", status=2)["code"] == "bad-option"
