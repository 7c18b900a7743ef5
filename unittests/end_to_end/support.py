"""Made-up machines for the CLI to look at, and the real tools that judge it."""

import json
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = SOURCE / "build"
CLI = Path(os.environ.get("ISAPROBE_CLI", BUILD / "bin" / "isa-probe"))
LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"
KFD = "sys/class/kfd/kfd/topology/nodes"


def need(path):
    """`path`, or a loud end to the test: in CI a failure, else a skip."""
    if path is None or not Path(path).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"MISSING REAL TOOL {path}")
    return Path(path)


def real(name):
    return need(BUILD / "test-tools" / name)


def program(name):
    return need(shutil.which(name) or name)


def bitcode(release="6.4.3"):
    return real({"6.4.3": "rocm-6.4.3/lib/amdgcn/bitcode", "5.2.3": "rocm-5.2.3/bitcode"}[release])


def run(*argv, status=0, **options):
    """Runs a program. `status=None` accepts any exit status."""
    options.setdefault("errors", "surrogateescape")
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    done = subprocess.run([os.fspath(arg) for arg in argv], capture_output=True, **options)
    assert status in (None, done.returncode), f"{argv}\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done


def codes(notes):
    return [note["code"] for note in notes]


def flat(text):
    """Text without its line wrapping."""
    return " ".join(text.split())


def module_flags(plan):
    """The plan's flags, as IR."""
    return "".join(
        f'!llvm.module.flags = !{{!{node}}}\n!{node} = !{{i32 1, !"{name}", i32 {value}}}\n'
        for node, (name, value) in enumerate(plan["module_flags"].items())
    )


def link_and_check(plan, obj, llvm=22):
    """Links an AMDGPU object with the plan's lld, and compares the result with the plan."""
    elf = obj.with_suffix(".so")
    assert not run(plan["linker"]["path"], "-shared", "--no-undefined", obj, "-o", elf).stderr

    header = run(real(f"llvm-{llvm}/bin/llvm-readelf"), "--file-header", "--notes", elf).stdout
    flags = re.search(r"Flags: +(.*)", header)[1].split(", ")
    processor, *settings = plan["target_id"].split(":")
    assert processor == plan["llvm"]["cpu"] and processor in flags
    (bits,) = struct.unpack_from("<I", elf.read_bytes(), 48)
    for name, shift in (("xnack", 8), ("sramecc", 10)):
        unset = 1 if f"{name}-support" in plan["features"] else 0
        planned = 3 if f"{name}+" in settings else 2 if f"{name}-" in settings else unset
        assert bits >> shift & 3 == planned, (name, plan["target_id"])
    assert elf.read_bytes()[8] + 2 == plan["code_object_version"]
    assert int(re.search(r"\.wavefront_size: +(\d+)", header)[1]) == plan["wavefront_size"]


class Machine:
    """A sysroot and an environment, both empty until a test fills them."""

    def __init__(self, root):
        self.root = root
        self.env = {"PATH": "/nonexistent"}

    def path(self, name):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name, text=""):
        self.path(name).write_bytes(os.fsencode(text))
        return self.root / name

    def script(self, name, body):
        self.write(name, f"#!/bin/sh\nPATH=/usr/bin:/bin\n{body}\n").chmod(0o755)
        return self.root / name

    def link(self, name, target):
        self.path(name).symlink_to(target)
        return self.root / name

    def install(self, name, source):
        """A hard link if possible, since a symbolic one would lead to the real install."""
        try:
            os.link(Path(source).resolve(), self.path(name))
        except OSError:
            shutil.copy(source, self.path(name))
        return self.root / name

    def cuda(self, root, release="12.9", ptxas="bin/ptxas", libdevice=LIBDEVICE):
        self.install(f"{root}/{ptxas}", real(f"cuda-{release}/bin/ptxas"))
        if libdevice:
            self.install(f"{root}/{libdevice}", real(f"cuda-12.9/{LIBDEVICE}"))
        return self.root / root

    def device_libs(self, folder, release="6.4.3"):
        shutil.copytree(bitcode(release), self.path(folder))
        return self.root / folder

    def rocm(self, root, version="6.4.3", lld="llvm/bin/ld.lld"):
        self.device_libs(f"{root}/amdgcn/bitcode")
        self.write(f"{root}/.info/version", f"{version}-66\n")
        self.link(f"{root}/{lld}", real("llvm-22/bin/ld.lld"))
        return self.root / root

    def nvidia(self, *facts, folder="usr/lib/x86_64-linux-gnu", release="550.54.15", kernel=None):
        """Stand-in driver libraries; see stand_in_driver.cpp for `facts`."""
        for name in ("libcuda", "libnvidia-ml"):
            library = self.path(f"{folder}/{name}.so.{release}")
            shutil.copy(need(BUILD / "lib" / "libstand_in_driver.so"), library)
            self.link(f"{folder}/{name}.so.1", library.name)
        self.link(f"{folder}/libcuda.so", "libcuda.so.1")
        self.write(f"{folder}/machine", "\n".join(facts))
        banner = f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {kernel or release}  Thu 2024\n"
        self.write("proc/driver/nvidia/version", banner)
        return self.root / folder

    def kfd(self, *versions):
        """A KFD node for each gfx_target_version: 0 for a CPU, None for an old kernel's GPU."""
        for node, version in enumerate(versions):
            lines = [f"simd_count {0 if version == 0 else 152}", f"unique_id {0xA000 + node << 48}"]
            lines += [f"drm_render_minor {128 + node}", "capability2 0", f"capability {1 << 26}"]
            lines += [] if version is None else [f"gfx_target_version {version}"]
            self.write(f"{KFD}/{node}/properties", "\n".join(lines) + "\n")
            self.write(f"dev/dri/renderD{128 + node}")

    def argv(self, command, *args):
        return [CLI, command, "--sysroot", self.root, *args]

    def run(self, command, *args, status=0, **options):
        env = {name: os.fspath(value) for name, value in self.env.items()}
        return run(*self.argv(command, *args), status=status, env=env, **options)

    def json(self, command, *args, status=0, **options):
        return json.loads(self.run(command, "--json", *args, status=status, **options).stdout)

    def plan(self, gpu, *args):
        (plan,) = self.json("plan", "--gpu", gpu, *args)["plans"]
        return plan

    def refusal(self, gpu, *args, status=1):
        (error,) = self.json("plan", "--gpu", gpu, *args, status=status)["errors"]
        assert error["remedy"]
        return error

    def gpus(self):
        return [device["gpu"] for device in self.json("report")["devices"]]
