"""Container images, which umoci and skopeo build."""

import io
import json
import os
import re
import shutil
import tarfile
from pathlib import Path

from support import CLI, program, run

LIBRARIES = "usr/lib/x86_64-linux-gnu"
PYTHON = Path("/usr/bin/python3").resolve()


def add_system(root):
    """This machine's Python, with the libraries that it and C++ need."""
    (root / LIBRARIES).mkdir(parents=True, exist_ok=True)
    needed = re.findall(r"/\S+", run(program("ldd"), PYTHON).stdout)
    more = ["dl.so.2", "pthread.so.0", "rt.so.1", "util.so.1", "gcc_s.so.1", "stdc++.so.6"]
    for path in [*needed, *(f"/{LIBRARIES}/lib{name}" for name in more)]:
        shutil.copy(path, root / LIBRARIES)
    for name, target in ("lib", "usr/lib"), ("lib64", LIBRARIES), ("bin", "usr/bin"):
        (root / name).symlink_to(target)
    (root / "usr/bin").mkdir()
    shutil.copy(PYTHON, root / "usr/bin")
    (root / "usr/bin/python3").symlink_to(PYTHON.name)
    (root / "usr/lib" / PYTHON.name).mkdir()
    shutil.copy(f"/usr/lib/{PYTHON.name}/os.py", root / "usr/lib" / PYTHON.name)


class Image:
    def __init__(self, layout, tag="v1"):
        self.layout, self.name = layout, f"{layout}:{tag}"
        if not layout.exists():
            run(program("umoci"), "init", "--layout", layout)
        self.umoci("new")

    def umoci(self, command, *args):
        run(program("umoci"), *command.split(), "--image", self.name, *args)
        return self

    def insert(self, folder, at="/"):
        return self.umoci("insert", "--rootless", folder, at)

    def configure(self, *flags, **variables):
        settings = (f"--config.env={name}={value}" for name, value in variables.items())
        return self.umoci("config", *flags, *settings)

    def add(self, *entries):
        """A layer of (name, bytes) for files, and (name, type, target) for the rest."""
        path = self.layout.with_name("layer.tar")
        with tarfile.open(path, "w") as tar:
            for name, *rest in entries:
                info = tarfile.TarInfo(os.fspath(name))
                if len(rest) == 1:
                    info.size = len(rest[0])
                else:
                    info.type, info.linkname = rest[0], os.fspath(rest[1])
                tar.addfile(info, io.BytesIO(rest[0]) if len(rest) == 1 else None)
        return self.umoci("raw add-layer", path)

    def copy(self, transport, path, *flags, tag=""):
        run(program("skopeo"), "copy", *flags, f"oci:{self.name}", f"{transport}:{path}{tag}")
        return path

    def layers(self):
        """The files, of the last image that the layout lists."""
        return layers_of(self.layout)


def layers_of(layout):
    def blob(descriptor):
        return layout / "blobs" / descriptor["digest"].replace(":", "/")

    manifest = blob(json.loads((layout / "index.json").read_text())["manifests"][-1])
    return [blob(layer) for layer in json.loads(manifest.read_text())["layers"]]


def ask(command, image, *flags, status=0, env=None, **options):
    """The JSON, once the scratch files are seen to be gone."""
    scratch = Path(str(image).partition(":")[0]).with_name("scratch")
    scratch.mkdir(exist_ok=True)
    argv = [CLI, command, "--json", "--image", image, *flags]
    done = run(*argv, status=status, env={"TMPDIR": scratch, **(env or {})}, **options)
    assert not list(scratch.iterdir())
    return json.loads(done.stdout)
