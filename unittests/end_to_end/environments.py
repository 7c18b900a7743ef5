"""Python environments in a made-up machine, from real wheels and from stand-ins."""

import record_driver_loads
from support import BUILD, need, program, real, run

SITE = "v/lib/python3.11/site-packages"
HOPPER = ["--gpu=sm_90", "--driver=12.8"]


def activate(machine):
    machine.env["VIRTUAL_ENV"] = machine.root / "v"
    machine.env["CC"] = program("cc")


def add_wheel(machine, name, skip=()):
    """Links a real wheel's files in."""
    activate(machine)
    for entry in real(name).iterdir():
        if entry.name not in ("bin", *skip) and not machine.path(f"{SITE}/{entry.name}").exists():
            machine.link(f"{SITE}/{entry.name}", entry)
    if name.startswith("jax"):
        for required in ("numpy", "scipy", "ml_dtypes", "opt_einsum"):
            add_metadata(machine, required, "99")


def add_metadata(machine, name, version, *needs):
    activate(machine)
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {n}" for n in needs)]
    folder = f"{SITE}/{name.replace('-', '_')}-{version}.dist-info"
    return machine.write(f"{folder}/METADATA", "\n".join(lines) + "\n").parent


def add_nvcc_wheel(machine, release):
    folder = real(f"cuda-{release}").resolve()
    return machine.link(f"{SITE}/nvidia/{folder.name}", folder)


def add_jax(machine, without=""):
    add_wheel(machine, "jax-cuda12-0.10.2")
    for name in (
        "cudart.so.12",
        "cublas.so.12",
        "cupti.so.12",
        "cusparse.so.12",
        "cufft.so.11",
        "cudnn.so.9",
    ):
        if name != without:
            machine.link(
                f"{SITE}/nvidia/all/lib/lib{name}", need(BUILD / "lib/libstand_in_driver.so")
            )


def library(machine, name, source="", *flags):
    path = machine.path(name)
    argv = [program("cc"), "-shared", "-fPIC", "-xc", "-", "-xnone", f"-Wl,-soname,{path.name}"]
    run(*argv, "-Wl,--no-as-needed", *flags, "-o", path, input=source)
    return path


def kernel_library(machine, name, images, source="", *flags):
    """A library that holds a real fatbin of `images`, such as "80@12.9 ptx90@8.0"."""
    real("cuda-13.5")
    blob = machine.path(f"fatbins/{images}")
    blob.write_bytes(record_driver_loads.build("13-plain", *images.split()))
    section = f'.section .nv_fatbin, \\"a\\"; .balign 8; .incbin \\"{blob}\\"; .text'
    return library(machine, name, f'asm("{section}");{source}', *flags)


def add_package(machine, name, version, *needs):
    """Metadata that lists the files which are in the package's folder by now."""
    metadata = add_metadata(machine, name, version, *needs)
    module = machine.write(f"{SITE}/{name.replace('-', '_')}/__init__.py").parent
    list_files(metadata, *module.rglob("*.*"))
    return metadata


def list_files(metadata, *files):
    lines = (f"{file.relative_to(metadata.parent)},,{file.stat().st_size}\n" for file in files)
    (metadata / "RECORD").write_text("".join(lines))


def add_torch(machine, version="2.6.0+cu124", cuda="'12.4'", needs=()):
    """A small stand-in, with kernels for sm_70, sm_80 and sm_90."""
    machine.write(
        f"{SITE}/torch/version.py", f"__version__ = '{version}'\ncuda: Optional[str] = {cuda}\n"
    )
    runtime = library(machine, f"{SITE}/nvidia/all/lib/libcudart.so.12", "int cudaMalloc;")
    flags = [runtime, "-Wl,-rpath,$ORIGIN/../../nvidia/all/lib"]
    source = "extern int cudaMalloc; int* torch_2_6 = &cudaMalloc;"
    images = "70@12.6 80@12.6 90@12.6"
    kernel_library(machine, f"{SITE}/torch/lib/libtorch_cuda.so", images, source, *flags)
    library(machine, f"{SITE}/torch/lib/libtorch_global_deps.so", "", *flags)
    return add_package(machine, "torch", version.partition("+")[0], *needs)


def framework(machine, name, *flags):
    (found,) = (f for f in machine.json("report", *flags)["frameworks"] if f["name"] == name)
    return found


def verdict(machine, name, *flags):
    (only,) = framework(machine, name, *flags)["verdicts"]
    return only


def errors(machine, *flags, status=1):
    return machine.json("check", *(flags or HOPPER), status=status)["errors"]


def add_extension(machine, name="vision", images="80@12.6 90@12.6", uses="torch_2_6", *needs):
    source = f"extern int {uses}; int* PyInit__C = &{uses};"
    torch = machine.root / SITE / "torch/lib/libtorch_cuda.so"
    kernel_library(machine, f"{SITE}/{name}/_C.so", images, source, torch)
    return add_package(machine, name, "0.21.0", *(needs or ["torch==2.6.0"]))
