"""What Python imports from and what glibc loads, judged by the real interpreter and loader."""

import json
import os
import random
import shutil
import sys

import pytest

from environments import SITE, add_package, add_torch, library
from support import CLI, Machine, codes, program, real, run

ASK = ["--json", "--gpu=sm_90", "--driver=13.0", "--cuda=13.0"]
UPPER, LOWER = "libcutensor.so.77", "libcurand.so.77"


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """Builds of the lower library, of which only the first two serve the upper one."""
    shop = Machine(tmp_path_factory.mktemp("copies"))

    def build(kind, symbol, version):
        script = shop.write(f"{kind}/map", f"{version} {{ global: *; }};")
        source = f"int {symbol}(void) {{ return 1; }}"
        return library(shop, f"{kind}/{LOWER}", source, f"-Wl,--version-script={script}")

    good = build("good", "lower", "V2").read_bytes()
    return {
        "good": good,
        "good too": good,
        "other version": build("version", "lower", "V1").read_bytes(),
        "other symbol": build("symbol", "other", "V2").read_bytes(),
        "32 bits": good[:4] + b"\1" + good[5:],
        "other CPU": good[:18] + b"\x15\0" + good[20:],
        "cut short": good[:30],
    }


def search_flags(dice, folders):
    paths = ":".join(map(str, dice.sample(folders, dice.randint(1, 2))))
    tags = dice.choice(["--enable-new-dtags", "--disable-new-dtags"])
    return dice.choice([[], *[[f"-Wl,{tags},-rpath,{paths}"]] * 3])


@pytest.mark.parametrize("seed", range(8))
def test_generated_layouts_load_exactly_if_glibc_loads_them(seed, machine, copies):
    dice, outcomes = random.Random(seed), set()
    folders = [machine.path(f"{name}/x").parent for name in "abc"]
    lower = machine.write(f"link/{LOWER}", copies["good"])
    for _ in range(12):
        source = "int lower(void); int upper(void) { return lower(); }"
        upper = library(machine, f"a/{UPPER}", source, lower, *search_flags(dice, folders))
        source = "int upper(void); int PyInit_m(void) { return upper(); }"
        flags = [upper, f"-Wl,-rpath-link,{lower.parent}", *search_flags(dice, folders)]
        module = library(machine, f"{SITE}/p/m.so", source, *flags)
        add_package(machine, "p", "1")
        shutil.copy(upper, folders[1])
        for folder in folders:
            (folder / LOWER).unlink(missing_ok=True)
            if kind := dice.choice(["", *copies]):
                (folder / LOWER).write_bytes(copies[kind])
        listed = map(str, dice.sample(folders, dice.randint(0, 3)))
        env = {"LD_LIBRARY_PATH": dice.choice(":;").join(listed)}
        if dice.random() < 0.15:
            env["LD_PRELOAD"] = os.fspath(lower)
        load = f"import ctypes, os; ctypes.CDLL('{module}', os.RTLD_NOW)"
        real = run(sys.executable, "-c", load, env=env, status=None)
        # A sanitizer's runtime must be the first library, so the variable is set only after it.
        env |= {"ASAN_OPTIONS": "verify_asan_link_order=0"}
        ours = run(CLI, "check", *ASK, "--python", machine.root / "v", env=env, status=None)
        assert ours.returncode == real.returncode, (env, real.stderr, ours.stdout)
        outcomes.add(real.returncode)
    assert outcomes == {0, 1}


def test_the_loader_reads_its_cache_and_not_the_list_that_it_is_made_from(machine):
    needed = library(machine, f"opt/x/{LOWER}")
    library(machine, f"{SITE}/p/m.so", "int PyInit_m;", needed)
    add_package(machine, "p", "1")
    machine.write("etc/ld.so.conf", "/opt/x\n")
    assert codes(machine.json("check", *ASK[1:], status=1)["errors"]) == ["library-missing"]
    chroot = [program("unshare"), "-r"] if os.geteuid() else []
    run(*chroot, program("/sbin/ldconfig"), "-r", machine.root)
    machine.run("check", *ASK)


def test_a_relative_entry_leaves_the_verdict_unknown(machine):
    library(machine, f"{SITE}/p/m.so", "int PyInit_m;", library(machine, f"near/{LOWER}"))
    add_package(machine, "p", "1")
    machine.env["LD_LIBRARY_PATH"] = "near"
    assert "relative entry" in machine.run("check", *ASK, status=3).stdout


FINDER = """import importlib.util, sys
MAPPING: dict[str, str] = {'torch': '%s/torch'}
class Finder:
    def find_spec(name, *_):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
def install():
    sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("seed", range(4))
def test_the_package_that_is_judged_is_the_one_that_python_imports(seed, machine):
    dice = random.Random(seed)
    python = program("/usr/bin/python3")
    run(python, "-m", "venv", "--without-pip", venv := machine.root / "env")
    (site,) = venv.glob("lib/*/site-packages")
    user = machine.root / "home/.local" / site.relative_to(venv)
    places = {name: machine.root / name for name in ("plain", "path", "layer", "deep", "mapped")}
    places |= {"site": site, "user": user, "relative": site / "sub"}
    for place in places.values():
        place.mkdir(parents=True, exist_ok=True)
    (site / "m.pth").write_text(f"# comment\r\n{places['plain']}\r\nsub\r\n/absent\r\n")
    (site / "a.pth").write_text(f'import site; site.addsitedir("{places["layer"]}")')
    (places["layer"] / "z.pth").write_text(str(places["deep"]))
    (places["path"] / "ignored.pth").write_text(str(places["mapped"]))
    (site / "__editable___t_finder.py").write_text(FINDER % places["mapped"])
    (site / "t.pth").write_text("import __editable___t_finder; __editable___t_finder.install()")
    config = (venv / "pyvenv.cfg").read_text()
    for _ in range(12):
        shares = dice.choice(["true", "false"])
        (venv / "pyvenv.cfg").write_text(config.replace("packages = false", f"packages = {shares}"))
        env = {"HOME": machine.root / "home", "PYTHONPATH": dice.choice(["", places["path"]])}
        chosen = dice.sample(sorted(places), 2)
        for name, place in places.items():
            shutil.rmtree(place / "torch", ignore_errors=True)
            if name in chosen:
                (place / "torch").mkdir()
                (place / "torch/__init__.py").touch()
                (place / "torch/version.py").write_text("__version__ = '2.6.0'\ncuda = None\n")
        ask = "import torch; print(torch.__path__[0])"
        real = run(venv / "bin/python", "-c", ask, env=env, status=None).stdout.split()
        report = json.loads(run(CLI, "report", "--json", "--python", venv, env=env).stdout)
        found = [each["path"] for each in report["frameworks"] if each["name"] == "torch"]
        assert found == real, (chosen, shares, env)


def test_an_image_is_read_by_its_own_absolute_paths(machine):
    add_torch(machine)
    machine.write("opt/venv/pyvenv.cfg", "home = /usr/bin\n")
    machine.link("opt/venv/bin/python3", "/usr/bin/python3.11-of-the-image")
    machine.write("opt/venv/lib/python3.11/site-packages/x.pth", f"/{SITE}\n")
    del machine.env["VIRTUAL_ENV"]
    assert [package["name"] for package in machine.json("check", *ASK[1:])["packages"]] == ["torch"]


def test_a_new_glibc_refuses_an_executable_stack(machine):
    new = real("hip-7.2/usr/lib/x86_64-linux-gnu")  # It comes with Debian's newest glibc.
    lower = library(machine, f"{SITE}/old/{LOWER}")
    flags = [lower, "-Wl,-rpath,$ORIGIN,-z,execstack"]
    module = library(machine, f"{SITE}/old/_C.so", "char large[99999] = {1};", *flags)
    add_package(machine, "old", "1.0")
    machine.run("check", *ASK)
    machine.link("usr/lib/x86_64-linux-gnu", new)
    python = [new / "ld-linux-x86-64.so.2", "--library-path", new, "/usr/bin/python3"]
    load = [*python, "-c", f"import ctypes; ctypes.CDLL('{module}')"]
    assert "executable stack" in run(*load, status=1).stderr
    (error,) = json.loads(machine.run("check", *ASK, status=1).stdout)["errors"]
    name, _, value = error["remedy"].split()[1].rstrip(",").partition("=")
    machine.env[name] = value
    run(*load, env={name: value})
    machine.run("check", *ASK)
