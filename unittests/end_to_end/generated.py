"""Makes a Python environment from a seed, with real compilers and installers.

Each holds one package, `kern`, whose `run()` reaches a library with real kernels and returns the
GPU that they are for. So a real import tells whether the package works on sm_90.
"""

import asyncio
import base64
import functools
import hashlib
import json
import random
import shutil
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import rattler
from packaging.requirements import Requirement

import record_driver_loads
from support import program, real, run

PYTHON = Path("/usr/bin/python3")
UV = Path(sys.executable).with_name("uv")
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
RELEASE = "{}.{}".format(*sys.version_info)

# The first of each is the most usual.
CHOICES = {
    "installer": ["uv", "uv-symlink", "uv-target", "pip", "egg", "editable", "conda", "bare"],
    "tag": ["platform", "any"],
    "name": ["kern", "corp.kern"],
    "layout": ["linked", "inside", "ctypes", "preloaded", "global", "sibling", "wrapper", "other"],
    "when": ["import", "lazy", "try"],
    "folder": ["lib", ".", "../{top}.libs"],
    "path": ["runpath", "rpath", "origin", "none", "stale"],
    "hash": ["gnu", "sysv", "both"],
    "versions": [False, True],
    "stripped": [False, True],
    "company": ["none", "cpu-module", "back-end", "tests"],
    "opens": ["nothing", "cublas", "cublas-absent", "nccl-absent"],
    "variable": ["none", "folder", "relative", "decoy", "relative-decoy", "idle", "shadow"],
    "damage": [
        *("none", "deleted", "dangling", "zeros", "cut", "pointer", "source", "tests"),
        *("other-gpu", "needs-mpi", "symbol", "leftover"),
    ],
    "pin": ["none", "range", "marker", "absent"],
}
# How often the first choice is taken. The others that are named share the rest.
USUAL = {"opens": 0.8, "variable": 0.6, "damage": 0.65, "pin": 0.6, "path": 0.4, "name": 0.8}

MODULE = """
#include <Python.h>
int arch(void);
static PyObject* run(PyObject* self, PyObject* none) { return PyLong_FromLong(CALL); }
static PyMethodDef methods[] = {{"run", run, METH_NOARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "m", 0, -1, methods};
PyMODINIT_FUNC INIT(void) { return PyModule_Create(&module); }
"""
KERNELS = """
#include <dlfcn.h>
asm(".section .nv_fatbin, \\"a\\"; .balign 8; .incbin \\"{blob}\\"; .text");
int {function}(void) {{ return {condition} ? {arch} : 0; }}
"""
OPENS = {
    "nothing": "1",
    "cublas": 'dlopen("libcublas.so.11", RTLD_NOW)',
    "cublas-absent": 'dlopen("libcublas.so.11", RTLD_NOW)',
    "nccl-absent": '(dlopen("libnccl.so.1", RTLD_NOW), 1)',
}
LOAD = "ctypes.CDLL(os.path.join(os.path.dirname(__file__), {path!r}){mode})"


def recipe(seed):
    rng = random.Random(seed)
    made = {
        key: values[0] if rng.random() < USUAL.get(key, 0) else rng.choice(values)
        for key, values in CHOICES.items()
    }
    if made["installer"] == "bare":
        made |= {"pin": "none", "name": "kern"}
    if made["name"] != "kern" and made["folder"].startswith(".."):
        made["folder"] = "lib"
    # With no list of its files, nothing but a run shows what a lazy import lacks.
    if made["installer"] in ("egg", "editable", "bare") and made["damage"] in ("deleted", "source"):
        made["when"] = "import"
    return made


class Tools:
    """Compiled parts that every environment shares."""

    def __init__(self, folder):
        self.folder = folder

    def compile(self, source, *flags):
        path = self.folder / f"{hashlib.sha1(repr((source, flags)).encode()).hexdigest()}.o"
        if not path.exists():
            run(program("cc"), "-c", "-fPIC", "-xc", "-", *flags, "-o", path, input=source)
        return path

    def module(self, name, call="arch()"):
        include = sysconfig.get_config_var("INCLUDEPY")
        return self.compile(MODULE, f"-I{include}", f"-DINIT=PyInit_{name}", f"-DCALL={call}")

    def kernels(self, arch, opens="nothing", function="arch"):
        blob = self.folder / f"{arch}.fatbin"
        if not blob.exists():
            blob.write_bytes(fatbin(arch))
        source = KERNELS.format(blob=blob, function=function, condition=OPENS[opens], arch=arch)
        return self.compile(source)


@functools.cache
def fatbin(arch):
    real("cuda-13.5")
    return record_driver_loads.build("13-plain", f"{arch}@12.6")


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Case:
    def __init__(self, seed, root, tools):
        self.made = made = recipe(seed)
        self.rng = random.Random(-seed)
        self.root, self.tools = root, tools
        self.name = made["name"]
        self.tree = root / "tree"
        self.package = self.tree / self.name.replace(".", "/")
        self.venv = root / "env"
        self.site = self.venv / f"lib/python{RELEASE}/site-packages"
        self.env = {"PATH": "/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE": "1"}
        self.requirements = []
        self.installed = {}
        self.make_environment()
        self.build()
        self.choose_pins()
        self.home = self.install(self.tree, self.name, "1.0", made["installer"], self.requirements)
        self.damage()
        self.set_variables()

    def make_environment(self):
        self.site.mkdir(parents=True)
        (self.venv / "bin").mkdir()
        (self.venv / "bin/python").symlink_to(PYTHON)
        version = "{}.{}.{}".format(*sys.version_info)
        write(self.venv / "pyvenv.cfg", f"home = /usr/bin\nversion = {version}\n")

    def link(self, path, *inputs, soname=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        flags = [f"-Wl,--no-as-needed,--hash-style={self.made['hash']}"]
        flags += ["-s"] * self.made["stripped"] + [f"-Wl,-soname,{soname}"] * bool(soname)
        run(program("cc"), "-shared", *flags, *inputs, "-o", path)
        return path

    def empty_library(self, folder, name):
        return self.link(folder / name, self.tools.compile("int nothing;"), soname=name)

    def search_flags(self, folder, kind):
        relative = {"stale": "/build/tmp/lib", "none": None, "origin": None}
        entry = relative.get(kind, f"$ORIGIN/{folder}")
        tags = "--disable-new-dtags" if kind == "rpath" else "--enable-new-dtags"
        return [f"-Wl,{tags},-rpath,{entry}"] if entry else []

    def kernel_inputs(self):
        made = self.made
        arch = 75 if made["damage"] == "other-gpu" else 90
        renamed = made["damage"] == "symbol" and made["layout"] != "ctypes"
        inputs = [self.tools.kernels(arch, made["opens"], "other" if renamed else "arch")]
        if made["opens"] == "cublas":
            cublas = self.empty_library(self.root / "cuda", "libcublas.so.11")
            inputs.append(f"-Wl,-rpath,{cublas.parent}")
        if made["damage"] == "needs-mpi":
            inputs.append(self.empty_library(self.root / "gone", "libmpi.so.4000"))
        return inputs

    def build(self):
        """Fills the source tree, and notes where the kernels end up."""
        made, package = self.made, self.package
        layout = made["layout"]
        folder = made["folder"].format(top=self.name)
        if layout == "other":
            folder = "../" * self.name.count(".") + "../kernrt"
        module = package / f"_C{SUFFIX}"
        self.kernels = (package / folder).resolve() / "libk.so.1"
        inputs = self.kernel_inputs()
        script = write(self.root / "k.map", "K_1 { global: *; };")
        self.versioned = [f"-Wl,--version-script={script}"] * made["versions"]
        is_by_origin = made["path"] == "origin" and layout in ("linked", "sibling", "other")
        soname = f"$ORIGIN/{folder}/libk.so.1" if is_by_origin else "libk.so.1"
        search = self.search_flags(folder, made["path"])
        load = LOAD.format(path=f"{folder}/libk.so.1", mode="{}")
        body = "from . import _C\nrun = _C.run\n"
        if layout == "inside":
            self.kernels = self.link(module, self.tools.module("_C"), *inputs)
        else:
            self.link(self.kernels, *inputs, *self.versioned, soname=soname)
        if layout in ("linked", "other"):
            self.link(module, self.tools.module("_C"), self.kernels, *search)
        elif layout == "ctypes":
            body = f"import ctypes, os\nrun = {load.format('')}.arch\n"
        elif layout == "preloaded":
            self.link(module, self.tools.module("_C"), self.kernels)
            body = f"import ctypes, os\n{load.format('')}\n{body}"
        elif layout == "global":
            self.link(module, self.tools.module("_C"))
            call = load.format(", mode=ctypes.RTLD_GLOBAL")
            body = f"import ctypes, os\n\ndef _load():\n    {call}\n\n_load()\n{body}"
        elif layout == "wrapper":
            self.link(module, self.tools.module("_C"), self.kernels)
            write(
                package / "_loader.py",
                "import ctypes, os\n\ndef load(name):\n"
                "    here = os.path.dirname(__file__)\n"
                f"    return ctypes.CDLL(os.path.join(here, {folder!r}, name))\n",
            )
            body = f"from ._loader import load\nload('libk.so.1')\n{body}"
        elif layout == "sibling":
            # Only the first module knows where the library is. Either may be imported first.
            self.link(package / f"_A{SUFFIX}", self.tools.module("_A"), self.kernels, *search)
            self.link(module, self.tools.module("_C"), self.kernels)
            first = "from . import _A\n"
            body = first + body if self.rng.random() < 0.8 else body + first
        write(package / "ops.py", body)
        write(package / "__init__.py", self.front())
        self.add_company()
        if layout == "other":
            other = self.root / "other"
            other.mkdir()
            shutil.move(self.kernels.parent, other)
            write(other / "kernrt/__init__.py")
            self.install(other, "kernrt", "1.0", "uv", [])
            self.requirements.append("kernrt")

    def front(self):
        if self.made["when"] == "lazy":
            return "def run():\n    from . import ops\n    return ops.run()\n"
        if self.made["when"] == "try":
            return "try:\n    from .ops import run\nexcept (ImportError, OSError):\n    run = int\n"
        return '"""import nothing"""\nfrom .ops import (\n    run,  # The kernel.\n)\n'

    def add_company(self):
        company, package = self.made["company"], self.package
        if company == "cpu-module":
            padding = self.tools.compile("char padding[999999] = {1};")
            self.link(package / f"_cpu{SUFFIX}", self.tools.module("_cpu", "0"), padding)
        elif company == "back-end":
            absent = self.empty_library(self.root / "gone", "libnvinfer.so.1000")
            self.link(package / "libbackend_trt.so", self.tools.compile("int nothing;"), absent)
        if company == "tests" or self.made["damage"] == "tests":
            write(package / "tests/__init__.py", "import pytest\n")
            write(package / "tests/test_run.py", "assert True\n")

    def choose_pins(self):
        rng, pin = self.rng, self.made["pin"]
        if pin == "absent":
            self.requirements.append("torchvision")
        if pin not in ("range", "marker"):
            return
        versions = ["1.0", "1.2.0", "1.10", "2.0rc1", "2.0", "2.0.post1", "2.0+cu12", "2.1.dev3"]
        self.installed["base"] = rng.choice(versions)
        bound = rng.choice(versions[:6])
        ranges = [f"{comparison}{bound}" for comparison in ("<", "<=", "==", "!=", ">=", ">", "~=")]
        text = f"base{rng.choice([*ranges, '==2.*', '>=1.2,<2', '!=1.*'])}"
        markers = [
            f"python_full_version {rng.choice(['<', '>='])} '{RELEASE}.{rng.randrange(4)}'",
            f"python_version {rng.choice(['<', '<=', '==', '>'])} '3.{rng.randrange(9, 14)}'",
            "sys_platform == 'win32' or platform_machine in 'x86_64 aarch64'",
            "os_name != 'nt' and (extra == 'all' or platform_system == 'Darwin')",
        ]
        self.requirements.append(f"{text}; {rng.choice(markers)}" if pin == "marker" else text)
        tree = self.root / "base"
        self.link(tree / "base/libbase.so", self.tools.kernels(90))
        write(tree / "base/__init__.py")
        self.install(tree, "base", self.installed["base"], "uv", [])

    def wheel(self, tree, name, version, requirements):
        tag = "py3-none-any" if self.made["tag"] == "any" else "py3-none-linux_x86_64"
        stem = f"{name.replace('.', '_')}-{version}"
        files = {str(p.relative_to(tree)): p.read_bytes() for p in tree.rglob("*") if p.is_file()}
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        lines += [f"Requires-Dist: {each}" for each in requirements]
        files[f"{stem}.dist-info/METADATA"] = "\n".join([*lines, ""]).encode()
        files[f"{stem}.dist-info/WHEEL"] = (
            f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
        )
        record = ""
        for file, data in files.items():
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record += f"{file},sha256={digest},{len(data)}\n"
        files[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()
        with zipfile.ZipFile(self.root / f"{stem}-{tag}.whl", "w") as wheel:
            for file, data in files.items():
                wheel.writestr(file, data)
        return Path(wheel.filename)

    def install(self, tree, name, version, installer, requirements):
        """Returns the folder that has the tree's files afterwards."""
        python = self.venv / "bin/python"
        self.installed[name] = version
        if installer in ("egg", "editable", "bare") and self.made["layout"] == "other":
            installer = "uv"  # Its library is reached through site-packages.
        if installer == "bare":
            self.env["PYTHONPATH"] = str(tree)
            return tree
        if installer in ("egg", "editable"):
            return self.install_with_setuptools(tree, name, installer, requirements)
        wheel = self.wheel(tree, name, version, requirements)
        if installer == "pip":
            run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel)
            return self.site
        if installer == "conda":
            return self.install_with_conda(wheel, name)
        flags = ["--link-mode", "symlink" if installer == "uv-symlink" else "copy"]
        target = self.site
        if installer == "uv-target" and self.made["layout"] != "other":
            target = self.env["PYTHONPATH"] = self.root / "target"
            flags += ["--target", target]
        cache = ["--cache-dir", self.root / "cache"]
        run(UV, "pip", "install", "--no-deps", "--offline", "-p", python, *cache, *flags, wheel)
        return target

    def install_with_setuptools(self, tree, name, installer, requirements):
        packages = [".".join(p.parent.relative_to(tree).parts) for p in tree.rglob("__init__.py")]
        arguments = {
            "name": name,
            "version": "1.0",
            "packages": packages,
            "data_files": [
                (p.name, [f"{p.name}/libk.so.1"]) for p in tree.glob("*.libs/") if any(p.iterdir())
            ],
            "package_data": {"": ["*.so*", "lib/*"]},
            "install_requires": requirements,
            "zip_safe": False,
        }
        write(tree / "setup.py", f"import setuptools\nsetuptools.setup(**{arguments!r})\n")
        env = {"PYTHONPATH": self.site, "SETUPTOOLS_USE_DISTUTILS": "stdlib"}
        setup = [sys.executable, "setup.py", "-q"]
        if installer == "editable":
            run(*setup, "develop", "--no-deps", "--install-dir", self.site, cwd=tree, env=env)
            return tree
        run(*setup, "easy_install", "--no-deps", "--install-dir", self.site, ".", cwd=tree, env=env)
        return next(self.site.glob("*.egg"))

    def install_with_conda(self, wheel, name):
        """Wraps the wheel's files as conda-build does, and installs them with rattler."""
        stage = self.root / "stage"
        inside = stage / self.site.relative_to(self.venv)
        shutil.unpack_archive(wheel, inside, "zip")
        write(next(inside.glob("*.dist-info")) / "INSTALLER", "conda\n")
        files = [p for p in stage.rglob("*") if p.is_file()]
        index = {"name": name, "version": "1.0", "build": "cuda_0", "build_number": 0}
        index |= {"depends": ["cuda-version >=12"], "subdir": "linux-64"}
        paths = [
            {"_path": str(p.relative_to(stage)), "path_type": "hardlink"}
            | {"sha256": hashlib.sha256(p.read_bytes()).hexdigest()}
            | {"size_in_bytes": p.stat().st_size}
            for p in files
        ]
        write(stage / "info/index.json", json.dumps(index))
        write(stage / "info/paths.json", json.dumps({"paths": paths, "paths_version": 1}))
        archive = self.root / f"{name}-1.0-cuda_0.tar.bz2"
        with tarfile.open(archive, "w:bz2") as tar:
            for entry in stage.iterdir():
                tar.add(entry, entry.name)
        package = rattler.PackageRecord.from_index_json(stage / "info/index.json")
        record = rattler.RepoDataRecord(package, archive.name, archive.as_uri(), self.root.as_uri())
        cache = self.root / "cache"
        asyncio.run(rattler.install([record], self.venv, cache_dir=cache, show_progress=False))
        self.requirements = []  # conda's own list of what it depends on is what counts.
        return self.site

    def damage(self):
        damage = self.made["damage"]
        home = self.site if self.made["layout"] == "other" else self.home
        self.kernels = kernels = home / self.kernels.relative_to(self.tree.resolve())
        package = self.home / self.package.relative_to(self.tree)
        if damage == "source":
            (package / "ops.py").unlink()
        elif damage == "tests":
            shutil.rmtree(package / "tests")
        elif damage == "leftover":
            write(self.site / "~ern-0.9.dist-info/METADATA", "Requires-Dist: torch==1.0\n")
            write(self.site / "~ern-0.9.dist-info/RECORD", "kern/libold.so,,1\n")
        elif damage in ("deleted", "dangling", "zeros", "cut", "pointer"):
            data = kernels.read_bytes()
            kernels.unlink()
            if damage == "dangling":
                kernels.symlink_to("/nowhere/libk.so.1")
            elif damage == "pointer":
                write(kernels, f"version https://git-lfs.github.com/spec/v1\nsize {len(data)}\n")
            elif damage != "deleted":
                kernels.write_bytes(bytes(len(data)) if damage == "zeros" else data[:3000])

    def set_variables(self):
        variable = self.made["variable"]
        folder = self.kernels.parent
        if variable in ("decoy", "relative-decoy", "idle"):
            folder = self.root / "decoy"
            name = "libidle.so.1" if variable == "idle" else "libk.so.1"
            old = self.tools.kernels(90, function="older")
            self.link(folder / name, old, *self.versioned, soname=name)
        if variable == "shadow":
            write(self.root / "shadow" / self.name.split(".")[0] / "__init__.py", "run = int\n")
            self.env["PYTHONPATH"] = f"shadow:{self.env.get('PYTHONPATH', 'shadow')}"
        elif variable != "none":
            is_relative = variable.startswith("relative")
            self.env["LD_LIBRARY_PATH"] = folder.relative_to(self.root) if is_relative else folder

    def works(self):
        """What Python, the loader and `packaging` say."""
        for each in map(Requirement, self.requirements):
            applies = each.marker is None or each.marker.evaluate({"extra": ""})
            version = self.installed.get(each.name)
            if applies and not (version and each.specifier.contains(version, prereleases=True)):
                return False
        code = f"import {self.name} as kern; assert kern.run() == 90"
        python = [self.venv / "bin/python", "-P", "-c", code]
        return run(*python, env=self.env, cwd=self.root, status=None).returncode == 0
