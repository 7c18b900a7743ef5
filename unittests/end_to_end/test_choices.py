"""`choose` and `check --lock`. test_real_choices.py installs what they say."""

import json
import re

import pytest
from packaging.requirements import Requirement

from environments import SITE, add_metadata, add_package, kernel_library
from support import SOURCE, codes

FLEET = "--gpu=T4@535,H100@570,B200@580"
TABLE = SOURCE / "lib/doctor/read/records/recorded_catalog.inc"
ROWS = [json.loads(row) for row in re.findall(r'(?m)^R"\((.*)\)",$', TABLE.read_text())]
WHEEL = "{0}-{1}-cp312-cp312-manylinux_2_28_x86_64.whl"
SITE_ROW = {"name": "our-kernels", "version": "2.0", "cuda": "12.8", "gpus": "sm_80 sm_90"}


def test_the_newest_set_that_serves_every_machine(machine):
    chosen = machine.json("choose", "torch", "torchvision", FLEET)
    assert chosen["requirements"] == ["torch==2.10.0", "torchvision==0.25.0"]
    assert chosen["command"] == "pip install torch==2.10.0 torchvision==0.25.0"
    older = machine.json("choose", "torch<2.8", "--gpu=H100@570")
    assert older["requirements"][0] == "torch==2.7.1"


def test_an_extension_that_declares_no_pin_goes_by_its_symbols(machine):
    chosen = machine.json("choose", "torch", "torchcodec", "--gpu=T4@535")
    assert chosen["requirements"] == ["torch==2.10.0", "torchcodec==0.10.0"]


def test_each_vendor_has_its_own_set(machine):
    nvidia, amd = machine.json("choose", "torch", "--gpu=H100@580,MI300X@7.0")["sets"]
    assert nvidia["index"] is None and amd["index"].startswith("rocm")
    assert Requirement(amd["requirements"][0]).name == "torch" and "build scripts" in str(amd)


def test_the_machines_are_this_one_or_those_of_snapshots(machine):
    assert codes(machine.json("choose", "jax", status=1)["errors"]) == ["no-gpu"]
    machine.nvidia("level 13000", "gpu 9 0 GPU-a", release="580.65.06")
    assert machine.json("choose", "jax")["requirements"][0].startswith("jax[cuda13]")
    machine.write("nodes/a.json", machine.run("snapshot").stdout)
    machine.write("nodes/b.json", machine.run("snapshot", "--gpu=T4", "--driver=535").stdout)
    chosen = machine.json("choose", "jax", "--snapshot", machine.root / "nodes")
    assert chosen["requirements"][0].startswith("jax[cuda12]")


def test_with_no_set_the_demands_that_conflict_are_named(machine):
    (error,) = machine.json("choose", "torch", "--gpu=P100@535,B200@580", status=1)["errors"]
    assert error["code"] == "no-build" and "both sm_60@12.2 and sm_100@13.0" in error["message"]
    assert "Did you mean torch?" in machine.run("choose", "troch", FLEET, status=2).stderr


def test_a_site_adds_rows(machine):
    rows = ["--builds", machine.write("site.json", json.dumps({"builds": [SITE_ROW]}))]
    assert machine.json("choose", "Our_Kernels", "--gpu=H100@570", *rows)["requirements"] == [
        "our-kernels==2.0"
    ]
    lock = ["--lock", machine.write("requirements.txt", "our-kernels==2.0\n")]
    machine.run("check", *lock, "--gpu=H100@570", *rows)
    machine.run("check", *lock, "--gpu=T4@570", *rows, status=1)
    machine.write("site.json", json.dumps({"builds": [SITE_ROW | {"gpu": "sm_90"}]}))
    assert codes(machine.json("choose", "torch", FLEET, *rows, status=2)["errors"]) == [
        "bad-builds"
    ]


def test_every_wheel_of_nvidias_that_the_product_names_is_in_the_table():
    sources = "".join(path.read_text() for path in SOURCE.glob("lib/**/*.[ch]*") if path != TABLE)
    named = set(re.findall(r"\bnvidia-[a-z0-9-]+-cu1\d\b", sources))
    assert named and named <= {row["name"] for row in ROWS}


def test_two_pins_on_one_library_are_not_both_asked_for(machine):
    add_metadata(machine, "nvidia-nccl-cu12", "2.27.5")
    for name, pin in ("first", "==2.27.5"), ("second", "==2.21.5"):
        kernel_library(machine, f"{SITE}/{name}/_C.so", "90@12.6")
        add_package(machine, name, "1.0", f"nvidia-nccl-cu12{pin}")
    (error,) = machine.json("check", "--gpu=H100@570", status=1)["errors"]
    assert "first" in error["remedy"] and "pip install" not in error["remedy"]


def as_requirements(pins):
    lines = (
        f"{n}=={v}{f' ; {m}' * bool(m)} \\\n    --hash=sha256:0\n    # via a\n" for n, v, m in pins
    )
    return "# Made by a tool\n" + "".join(lines)


def as_pylock(pins):
    text = 'lock-version = "1.0"\ncreated-by = "uv"\n'
    for name, version, marker in pins:
        text += f'[[packages]]\nname = "{name}"\nversion = "{version}"\n'
        text += f'marker = "{marker}"\n' * bool(marker)
        text += f'wheels = [{{ name = "{WHEEL.format(name, version)}" }}]\n'
    return text


def as_uv_lock(pins):
    edges = (f'{{ name = "{name}", version = "{v}", marker = "{m}" }}' for name, v, m in pins)
    text = 'version = 1\n[[package]]\nname = "app"\nsource = { virtual = "." }\n'
    text += f"dependencies = [{', '.join(edges)}]\n"
    for name, version, _ in pins:
        text += f'[[package]]\nname = "{name}"\nversion = "{version}"\n'
        wheel = WHEEL.format(name, version)
        text += f'source = {{ registry = "r" }}\nwheels = [{{ url = "{wheel}" }}]\n'
    return text


@pytest.mark.parametrize("write", [as_requirements, as_pylock, as_uv_lock])
@pytest.mark.parametrize(
    ("pins", "status"),
    [
        ([("warp_lang", "1.17.0", ""), ("six", "1.16.0", "")], 0),
        ([("warp_lang", "1.20.1", "")], 1),
        ([("warp_lang", "1.17.0", ""), ("warp_lang", "1.20.1", "sys_platform == 'win32'")], 0),
        ([("warp_lang", "9.0", "")], 3),
        ([("cupy_cuda13x", "99.0", "")], 1),
        ([("six", "1.16.0", "")], 3),
    ],
)
def test_a_lock_is_judged_by_the_table(machine, write, pins, status):
    lock = machine.write("lock", write(pins))
    said = machine.run("check", "--lock", lock, "--gpu=T4@535", status=status).stdout
    assert "were not read" in " ".join(said.split()) or "nothing was judged" in " ".join(
        said.split()
    )


@pytest.mark.parametrize("write", [as_requirements, as_pylock, as_uv_lock])
def test_a_lock_reads_the_same_however_it_is_saved(machine, write):
    text = write([("warp_lang", "1.20.1", "")])
    ask = ["check", "--lock", machine.write("lock", text), FLEET]
    clean = machine.json(*ask, status=1)
    assert clean["errors"][0]["remedy"].startswith("Require warp-lang==1.17.0, and lock again")
    untidy = text.replace("warp_lang", "Warp.Lang").replace("\n", " \r\n")
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        machine.path("lock").write_bytes(untidy.encode(encoding))
        assert machine.json(*ask, status=1) == clean


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("numpy==2.0\ntorch>=2\n", "uv pip compile"),
        ('warp-lang==1.17.0; sys_platfrom=="linux"\n', "line 1"),
        ("six==1.16.0\n - torch==2.16.0\n", "line 2"),
        ("torch==2.16.0\ntorch==2.8.0\n", "both 2.16.0 and 2.8.0"),
        ('[project]\ndependencies = ["torch"]\n', "Lock it"),
        ('lock-version = "1.0"\n[[packages]\n', "line 2"),
    ],
)
def test_what_is_no_lock_is_refused(machine, text, words):
    (error,) = machine.json("check", "--lock", machine.write("a", text), FLEET, status=2)["errors"]
    assert error["code"] == "bad-lock" and words in error["message"] + error["remedy"]


def test_a_smaller_library_for_more_gpus_does_not_stand_in_for_the_main_one(machine):
    """torch 2.10.0 has sm_60 only in libtorch_cuda_linalg.so."""
    lock = ["--lock", machine.write("requirements.txt", "torch==2.10.0\n")]
    machine.run("check", *lock, "--gpu=V100@570")
    assert codes(machine.json("check", *lock, "--gpu=P100@570", status=1)["errors"]) == [
        "no-kernels"
    ]


def test_python_asks_both(machine, isaprobe):
    prober = isaprobe.Prober(llvm=22, sysroot=machine.root)
    (chosen,) = isaprobe.doctor.choose(prober, ["warp-lang"], gpus=["T4@535"])
    lock = machine.write("requirements.txt", "\n".join(chosen.requirements))
    assert isaprobe.doctor.check(prober, gpus=["T4@535"], lock=lock).passed
    assert not isaprobe.doctor.check(prober, gpus=["T4@470"], lock=lock).passed


def test_each_wheel_of_a_package_with_kernels_was_read_with_them():
    """A release may also have a wheel for an older glibc, with none."""
    rows = [row for row in ROWS if row.get("project") in ("xgboost", "warp-lang", "cupy")]
    assert rows and all(row.get("libraries") for row in rows)


@pytest.mark.parametrize(
    ("asked", "chosen"),
    [
        ("jax[cuda]", "jax[cuda12]=="),
        ("tensorflow[and_cuda]", "tensorflow[and-cuda]=="),
        ("torch[opt-einsum]", "torch[opt-einsum]=="),
        ("jaxlib", "jax[cuda12]=="),
    ],
)
def test_extras_are_kept_or_completed(machine, asked, chosen):
    assert chosen in machine.json("choose", asked, "--gpu=H100@570")["command"]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("torch>=2,==2.8.0", 0),
        ("torch==2.8.0\nnvidia-ml-py==11.450.51", 0),
        ("-f https://example.org/whl/cu126/torch/\ntorch==2.8.0", 1),
        ("torch==2.8.0\n-e git+https://example.org/a.git#egg=flash_attn", 3),
        ("torch==2.8.0\n./flash_attn-2.8.3-cp312-cp312-linux_x86_64.whl", 3),
        ("-f https://example.org/dist/cu126/torch2.8/\ntorch==2.8.0", 0),
        ("torch==2.8.0\ngit+https://example.org/a.git@v2#egg=flash-attn ; os_name == 'posix'", 3),
        ("torch==2.8.0\n-e git+https://example.org/a.git#egg=-e", 0),
        ("torch==2.8.0\ntorch-scatter==2.1.2+pt28cu126", 3),
    ],
)
def test_no_line_of_a_requirements_file_is_passed_over(machine, text, status):
    lock = machine.write("requirements.txt", text + "\nsetuptools==80.0\n")
    machine.run("check", "--lock", lock, "--gpu=B200@580", status=status)


def test_two_builds_with_the_same_files_do_not_pass(machine):
    lock = machine.write("requirements.txt", "xgboost==3.0.5\nxgboost-cpu==3.0.5\n")
    assert "same files" in machine.run("check", "--lock", lock, FLEET, status=3).stdout


def test_a_workspace_is_judged_as_its_root_is_synced(machine):
    text = as_uv_lock([("warp-lang", "1.20.1", "")])
    member = text.replace('virtual = "."', 'editable = "gpu"')
    root = '[[package]]\nname = "top"\nsource = { virtual = "." }\n'
    group = '[manifest.dependency-groups]\ndev = [{ name = "warp-lang" }]\n'
    no_project = "version = 1\n" + group + text[text.rindex("[[package]]") :]
    for lock, status in (member, 1), (member + root, 3), (no_project, 1):
        machine.run("check", "--lock", machine.write("uv.lock", lock), FLEET, status=status)


def test_a_fix_for_a_lock_says_what_goes_and_which_python_it_needs(machine):
    def remedy(text, gpu):
        lock = machine.write("lock", text)
        return machine.json("check", "--lock", lock, "--gpu", gpu, status=1)["errors"][0]["remedy"]

    assert remedy("xgboost==3.5.0", "T4@535").startswith("Remove xgboost, require xgboost-cu12==")
    wide = 'requires-python = ">=3.10"\n' + as_uv_lock([("torch", "2.6.0", "")])
    machine.link("usr/bin/python3", "/usr/bin/python3")
    assert "raise requires-python to >=3.11" in remedy(wide.replace("cp312", "cp311"), "B200@580")
