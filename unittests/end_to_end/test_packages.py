"""The general judges, the exit rule, and fixes, on small environments."""

import json
import os
import random
import shutil
import sys
import tarfile
import zipfile

import pytest

from environments import (
    HOPPER,
    SITE,
    add_extension,
    add_metadata,
    add_package,
    add_torch,
    add_wheel,
    errors,
    kernel_library,
    library,
    list_files,
)
from support import CLI, codes, flat, program, real, run


def test_compiled_kernels_need_no_assembler_and_the_last_line_counts(sound):
    add_metadata(sound, "unrelated", "1", "numpy==99")
    add_metadata(sound, "numpy", "2")
    assert sound.run("check", *HOPPER).stdout.endswith("are met. 2 packages were judged.\n")


def test_an_unmet_pin_moves_the_extension_and_not_the_framework(sound):
    add_extension(sound, "audio", "90@12.6", "torch_2_6", "torch==2.7.0")
    (error,) = errors(sound)
    assert (error["code"], error["remedy"]) == ("pin-unmet", "pip install audio torch==2.6.0")


def test_an_extension_for_another_torch(sound):
    add_extension(sound, "attn", "90@12.6", "_ZN3c105ErrorC2Ev", "torch")
    (error,) = errors(sound)
    assert error["code"] == "symbol-missing" and "c10::Error::Error()" in error["message"]
    assert "attn for torch 2.6.0" in error["remedy"]


def test_any_package_is_judged_by_its_kernels(sound):
    add_extension(sound, "search", "70@12.6 80@12.6")
    (error,) = errors(sound)
    assert error["code"] == "no-kernels" and "search/_C.so has sm_70, sm_80" in error["message"]
    sound.run("inspect", sound.root / SITE, *HOPPER, status=1)


@pytest.mark.parametrize(
    ("modules", "gpu", "status"),
    [
        ({"core": "80@12.9 90@12.9", "hopper": "90a@12.9"}, "80", 0),
        ({"core": "80@12.9 120@12.9", "fa2": "80@12.9 ptx80@9.1", "fa3": "90a@12.9"}, "120", 1),
        ({"core": "80@12.9 90@12.9", "fa2": "80@12.9 ptx80@9.1", "fa3": "90a@12.9"}, "90", 0),
        ({"core": "80@12.9 90@12.9", "more": "70@12.9 80@12.9"}, "90", 1),
    ],
)
def test_modules_for_other_gpus_are_no_alarm_in_either_command(machine, modules, gpu, status):
    for name, images in modules.items():
        kernel_library(machine, f"{SITE}/p/{name}.so", images)
    add_package(machine, "p", "1")
    flags = ["--gpu", gpu, "--driver=12.9"]
    machine.run("check", *flags, status=status)
    machine.run("inspect", machine.root / SITE, *flags, status=status)


def test_a_fix_names_what_must_follow_a_framework(sound):
    remedy = errors(sound, "--gpu=sm_120", "--driver=12.8")[0]["remedy"]
    assert remedy.startswith("pip install torch==2.10.0. Then install or build vision again")
    (sound.root / SITE / "torch-2.6.0.dist-info/INSTALLER").write_text("uv\n")
    assert "uv pip install" in errors(sound, "--gpu=sm_120", "--driver=12.8")[0]["remedy"]


def test_a_range_asks_that_its_framework_works(sound):
    sound.run("check", "torch>=2.6", *HOPPER)
    sound.run("check", "torch>=2.6", "--gpu=sm_120", status=1)


def overwrite(machine, loser, winner):
    file = library(machine, f"{SITE}/nvidia/cudnn/lib/libcudnn.so.9")
    list_files(add_metadata(machine, loser, "9.1"), file)
    library(machine, f"{SITE}/nvidia/cudnn/lib/libcudnn.so.9", "char more[99999] = {1};")
    list_files(add_metadata(machine, winner, "9.1"), file)
    add_torch(machine, needs=["nvidia-cudnn-cu12==9.1"])


def test_files_that_another_wheel_has_overwritten(machine):
    overwrite(machine, "nvidia-cudnn-cu12", "nvidia-cudnn-cu13")
    (error,) = errors(machine)
    assert error["code"] == "file-overwritten" and "-y nvidia-cudnn-cu13 &&" in error["remedy"]


def test_a_wheel_that_a_downgrade_left_behind_only_warns(machine):
    overwrite(machine, "nvidia-cudnn-cu13", "nvidia-cudnn-cu12")
    said = " ".join(machine.run("check", *HOPPER).stdout.split())
    assert "nothing here uses nvidia-cudnn-cu13" in said and "-y nvidia-cudnn-cu13 &&" in said


def test_no_fix_removes_a_wheel_that_another_package_needs(machine):
    overwrite(machine, "nvidia-cudnn-cu12", "nvidia-cudnn-cu13")
    add_metadata(machine, "other", "1.0", "nvidia-cudnn-cu13")
    (remedy,) = [each["remedy"] for each in errors(machine) if each["code"] == "file-overwritten"]
    assert "torch 2.6.0" in remedy and "other 1.0" in remedy and "uninstall" not in remedy


def test_wheels_for_another_cpu(sound):
    assert set(codes(errors(sound, "--gpu=GH200@580"))) == {"wrong-platform"}


def test_a_snapshot_keeps_what_the_judges_need(sound):
    add_extension(sound, "attn", "90@12.6", "absent", "torch==2.7")
    sound.run("snapshot", "-o", node := sound.path("node.json"))
    for gpu in ("--gpu=sm_75", "--gpu=sm_90"):
        assert errors(sound, gpu, "--snapshot", node) == errors(sound, gpu)


def damage(path, how):
    if how == "remove":
        path.unlink()
    elif how == "empty":
        path.write_bytes(b"")
    elif how == "halve":
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    else:
        path.chmod(0)


def as_a_user(machine, *argv):
    """Root reads any file, unless it gives that right up."""
    drop = [program("setpriv"), "--bounding-set=-dac_override,-dac_read_search"]
    return run(*drop * (os.geteuid() == 0), *machine.argv(*argv), env=machine.env, status=None)


@pytest.mark.parametrize("seed", range(3))
def test_no_damage_to_a_file_that_a_verdict_rests_on_leaves_it_at_works(sound, seed):
    site = sound.root / SITE
    shutil.copytree(site, backup := sound.root / "backup")
    libraries = [*site.rglob("*.so*")]
    cases = [(file, how) for file in libraries for how in ("remove", "empty", "halve", "hide")]
    read = [site / "torch/version.py", *site.glob("*-info/METADATA")]
    cases += [(file, how) for file in read for how in ("remove", "empty", "hide")]
    cases += [(path, "hide") for path in (site, *site.glob("*"), *site.glob("*-info/RECORD"))]
    cases += [(site / name / "__init__.py", "remove") for name in ("torch", "vision")]
    random.Random(0).shuffle(cases)
    for path, how in cases[seed::3]:
        damage(path, how)
        done = as_a_user(sound, "check", *HOPPER)
        assert done.returncode in (1, 3), (path, how, done.stdout)
        if how == "hide":
            path.chmod(0o755)
        shutil.rmtree(site)
        shutil.copytree(backup, site)
        assert as_a_user(sound, "check", *HOPPER).returncode == 0


@pytest.mark.parametrize("file", ["nvidia/lib/libdevice.10.bc", "nvidia/bin/ptxas"])
@pytest.mark.parametrize("how", ["remove", "empty"])
def test_triton_without_one_of_its_tools(machine, file, how):
    source = real("triton-3.0.0").resolve()
    shutil.copytree(source, machine.root / SITE, copy_function=os.symlink)
    machine.env |= {"VIRTUAL_ENV": machine.root / "v", "CC": program("cc")}
    machine.run("check", *HOPPER)
    (path := machine.root / SITE / "triton/backends" / file).unlink()
    if how == "empty":
        path.touch()
    machine.run("check", *HOPPER, status=1)


def test_what_was_not_judged_does_not_pass(machine):
    empty = machine.path("empty/x").parent
    assert codes(errors(machine, "--python", empty, *HOPPER, "--cuda=12.8", status=3)) == [
        "not-examined"
    ]
    add_metadata(machine, "triton", "3.6.0")
    machine.run("check", "--framework=triton", *HOPPER, status=3)


def test_inspect_does_not_pass_what_it_did_not_read(machine):
    cubin = machine.write("k.cubin")
    with tarfile.open(archive := machine.root / "k.tar.gz", "w:gz") as tar:
        tar.add(cubin)
    dangling = machine.link("folder/libk.so", "absent").parent
    for path in (cubin, archive, dangling):
        assert machine.run("inspect", path, *HOPPER, status=None).returncode in (2, 3), path
    ptx = machine.write("k.ptx", ".version 6.0\n.target sm_80\n.address_size 64\n.entry k() {}\n")
    machine.run("inspect", ptx, *HOPPER, status=1)


@pytest.mark.parametrize(
    "flags", [["--driver=11.0", "--driver=13.0"], ["--framework", ""], ["--gpu=T4@x"]]
)
def test_bad_usage(machine, flags):
    machine.run("check", *flags, status=2)


def test_env_exports_the_variable_that_this_triton_reads(machine):
    shutil.copytree(real("triton-3.9.0").resolve(), machine.root / SITE, copy_function=os.symlink)
    machine.env |= {"VIRTUAL_ENV": machine.root / "v", "CC": program("cc")}
    ptxas = real("cuda-12.8/bin/ptxas")
    machine.env |= machine.json("env", *HOPPER, "--ptxas", ptxas)["variables"]
    assert "works, with ptxas 12.8" in flat(machine.run("check", *HOPPER).stdout)


def make_wheel(shop, name, version, needs, module, links=()):
    """`module` is the source of a library that importing the package loads."""
    root = f"{name}-{version}"
    flags = [*links, "-Wl,-rpath,$ORIGIN/../base"]
    built = kernel_library(shop, f"{root}/{name}/lib{name}.so", "90@12.6", module, *flags)
    fields = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {n}" for n in needs)]
    load = f"import ctypes, os; ctypes.CDLL(__path__[0] + '/lib{name}.so', os.RTLD_NOW)"
    files = {
        f"{name}/__init__.py": load,
        f"{name}/{built.name}": built.read_bytes(),
        f"{root}.dist-info/METADATA": "\n".join(["Metadata-Version: 2.1", *fields]),
        f"{root}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\n",
    }
    files[f"{root}.dist-info/RECORD"] = "".join(f"{n},,{len(data)}\n" for n, data in files.items())
    path = shop.path(f"index/{root}-py3-none-linux_{os.uname().machine}.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        for member, data in files.items():
            wheel.writestr(member, data)
    return built


@pytest.mark.unsanitized
@pytest.mark.parametrize("installer", ["pip", "uv pip"])
@pytest.mark.parametrize("fault", ["pin", "lost file"])
def test_a_fix_is_applied_by_the_real_installer(machine, installer, fault):
    for version in ("1", "2"):
        base = make_wheel(machine, "base", version, [], f"int v{version};")
        source = f"extern int v{version}; int* use = &v{version};"
        make_wheel(machine, "ops", version, [f"base=={version}"], source, [base])
    run(sys.executable, "-m", "venv", "--without-pip", venv := machine.root / "env")
    index = machine.root / "index"
    env = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin", "VIRTUAL_ENV": venv, "UV_NO_CACHE": "1"}
    env |= {"PIP_PYTHON": venv, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": index}
    env |= {"UV_OFFLINE": "1", "UV_FIND_LINKS": index}

    def shell(command, status=0):
        return run("/bin/sh", "-c", command, env=env, status=status)

    shell(f"{installer} install ops==1")
    if fault == "pin":
        shell(f"{installer} install --no-deps ops==2")
    else:
        next(venv.rglob("libbase.so")).unlink()
    check = f"{CLI} check --json --python {venv} {' '.join(HOPPER)}"
    shell(f"{venv}/bin/python -c 'import ops'", status=1)
    remedy = json.loads(shell(check, status=1).stdout)["errors"][0]["remedy"]
    assert remedy.startswith(f"{installer} install")
    shell(remedy.removesuffix(", from where you had it"))
    shell(f"{venv}/bin/python -c 'import ops' && {check}")


def test_a_part_of_another_cudnn_on_the_library_path_does_not_pass(machine):
    folder = f"{SITE}/nvidia/cudnn/lib"
    flags = ["-Wl,--enable-new-dtags,-rpath,$ORIGIN"]
    front = library(machine, f"{folder}/libcudnn.so.9", "", *flags)
    part = library(machine, f"{folder}/libcudnn_graph.so.9")
    list_files(add_metadata(machine, "nvidia-cudnn-cu12", "9.1"), front, part)
    kernel_library(
        machine,
        f"{SITE}/nets/_C.so",
        "90@12.6",
        "int PyInit__C;",
        front,
        "-Wl,-rpath,$ORIGIN/../nvidia/cudnn/lib",
    )
    add_package(machine, "nets", "1.0", "nvidia-cudnn-cu12")
    machine.run("check", *HOPPER)
    other = library(machine, "cuda/lib64/libcudnn_graph.so.9", "char more[99999] = {1};")
    machine.env["LD_LIBRARY_PATH"] = entry = machine.link("toolkit", other.parent)
    said = flat(machine.run("check", *HOPPER, status=3).stdout)
    assert "a part of another build" in said and f"Take {entry} out of" in said


def test_an_old_triton_needs_the_setuptools_that_it_does_not_require(machine):
    python = machine.root / "v/bin/python"
    run(program("/usr/bin/python3"), "-m", "venv", "--without-pip", machine.root / "v")
    add_wheel(machine, "triton-3.0.0")
    assert "'setuptools'" in run(python, "-Bc", "import triton", status=1).stderr
    (error,) = errors(machine)
    assert error["remedy"] == "pip install setuptools"
    machine.link(f"{SITE}/setuptools", "/usr/lib/python3/dist-packages/setuptools")
    machine.run("check", *HOPPER)


@pytest.mark.parametrize(("release", "status"), [("9.10.2.21", 0), ("9.11.0.98", 1)])
def test_inspect_knows_that_cudnn_has_dropped_a_gpu(machine, release, status):
    kernel_library(machine, f"{SITE}/nvidia_cudnn_cu12/libcudnn_ops.so.9", "70@12.6 90@12.6")
    add_package(machine, "nvidia-cudnn-cu12", release)
    machine.run("inspect", machine.root / SITE, "--gpu=H100@570")
    machine.run("inspect", machine.root / SITE, "--gpu=V100@570", status=status)
