"""`compile` against clang on clang's own modules, and against nvcc on its arithmetic."""

import re
from collections import Counter
from pathlib import Path

import pytest

from support import LIBDEVICE, real, run

pytestmark = pytest.mark.unsanitized
MIXED = Path(__file__).with_name("kernels") / "mixed.cu"
# Clang's flags, and ours that go with them. What a module says needs none of ours.
BOTH = [
    ("-O3", ""),
    ("-O2", "-O2"),
    ("-O1", "-O1"),
    ("-O3 -ffast-math", ""),
    ("-O3 -ffp-contract=off", ""),
    ("-O3 -fgpu-flush-denormals-to-zero", ""),
]
CASES = [(gpu, *flags) for gpu in ("sm_80", "gfx942") for flags in BOTH] + [
    ("sm_80", "-O3 -fcuda-short-ptr", ""),
    ("gfx942", "-O3 -mtgsplit", ""),
    ("gfx942", "-O3 -fno-hip-fp32-correctly-rounded-divide-sqrt", ""),
    ("gfx1100", "-O3", ""),
    ("gfx1100", "-O3 -mcumode", ""),
    ("gfx1100", "-O3 -mwavefrontsize64", "--wavefront-size=64"),
]


def clang(gpu, *flags):
    language = ["-xhip", "--no-gpu-bundle-output"] if gpu.startswith("gfx") else ["-xcuda"]
    bare = ["-nogpuinc", "-nogpulib", "--offload-device-only", "-w", "-fuse-cuid=none"]
    run(real("llvm-22/bin/clang"), *language, *bare, f"--offload-arch={gpu}", MIXED, *flags)


def front_end(machine, gpu, flags):
    module = machine.root / "mixed.ll"
    clang(gpu, *flags.split(), "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-S", "-o", module)
    return module


def machine_code(path):
    """The instructions, and on AMD the kernels' descriptors."""
    if path.suffix == ".ptx":
        text = re.sub(r"//.*|\.version.*", "", path.read_text())
        return [line.strip() for line in text.splitlines() if line.strip()]
    dump = [real("llvm-22/bin/llvm-objdump"), "-D", "-j.text", "-j.rodata", path]
    text = re.sub(r"//.*|^[0-9a-f]{16}|.*file format.*", "", run(*dump).stdout, flags=re.M)
    # The linker places the functions, which changes the offsets of calls.
    return re.sub(r"(s_addc?_u32 s\d+, s\d+,).*", r"\1", text).split("\n")


def compile_with(machine, gpu, module, *flags, status=0):
    out = machine.root / ("ours.hsaco" if gpu.startswith("gfx") else "ours.ptx")
    route = [] if gpu.startswith("gfx") else ["--route=jit", "--driver=12.9"]
    machine.run("compile", module, "--gpu", gpu, "-o", out, *route, *flags, status=status)
    return out


@pytest.fixture
def tools(machine):
    machine.cuda("opt/cuda")
    machine.rocm("opt/rocm")
    return machine


def as_clang_compiles(machine, gpu, flags):
    theirs = machine.root / ("theirs.hsaco" if gpu.startswith("gfx") else "theirs.ptx")
    more = ["-c"] if gpu.startswith("gfx") else ["-S", "--cuda-feature=+ptx88"]
    clang(gpu, *flags.split(), *more, "-o", theirs)
    return machine_code(theirs)


@pytest.mark.parametrize("gpu, theirs, ours", CASES)
def test_the_code_is_clangs(tools, gpu, theirs, ours):
    built = compile_with(tools, gpu, front_end(tools, gpu, theirs), *ours.split())
    assert machine_code(built) == as_clang_compiles(tools, gpu, theirs)


@pytest.mark.parametrize("gpu, flags", [("sm_80", "-fcuda-short-ptr"), ("gfx1100", "-mcumode")])
def test_an_llc_keeps_what_the_module_says(tools, gpu, flags):
    module = front_end(tools, gpu, f"-O3 {flags}")
    built = compile_with(tools, gpu, module, "--llc", real("llvm-22/bin/llc"))
    assert machine_code(built) == as_clang_compiles(tools, gpu, f"-O3 {flags}")


@pytest.mark.parametrize("llc", [False, True])
@pytest.mark.parametrize(
    "gpu, layout",
    [("sm_80", "e-p:32:32"), ("sm_80", "e-p1:32:32"), ("gfx942", "e-p3:64:64-p5:32:32-A5-G1")],
)
def test_a_layout_that_cannot_be_honoured_is_refused(tools, gpu, layout, llc):
    text = f'target datalayout = "{layout}"\n@a = addrspace(1) global ptr addrspace(3) null'
    flags = ["--llc", real("llvm-22/bin/llc")] * llc
    argv = ["compile", tools.write("k.ll", text), "--gpu", gpu, "-o", tools.root / "out", *flags]
    (error,) = tools.json(*argv, status=2)["errors"]
    assert error["code"] == "bad-module" and "data layout" in error["message"]


# An expression in CUDA, and the same in IR.
ARITHMETIC = {
    "x / y": "fdiv float %x, %y",
    "1.0f / x": "fdiv float 1.0, %x",
    "sqrtf(x)": "call float @__nv_sqrtf(float %x)",
    "sqrtf(y)": "call float @llvm.sqrt.f32(float %y)",
    "1.0f / sqrtf(x)": "call float @__nv_sqrtf(float %x)\n%r = fdiv float 1.0, %first",
    "powf(x, y)": "call float @__nv_powf(float %x, float %y)",
    **{f"{f}(x)": f"call float @__nv_{f}(float %x)" for f in ("sinf", "expf", "logf", "tanhf")},
}
SPECIAL = r"\b(?:div|rcp|sqrt|rsqrt|sin|cos|ex2|lg2|tanh)\.[a-z.]+f32"


def arithmetic_module():
    text = "declare float @llvm.sqrt.f32(float)\ndeclare float @__nv_powf(float, float)\n"
    for name in ("sqrtf", "sinf", "expf", "logf", "tanhf"):
        text += f"declare float @__nv_{name}(float)\n"
    for index, body in enumerate(ARITHMETIC.values()):
        text += f"define ptx_kernel void @k{index}(ptr %p, float %x, float %y) {{\n"
        text += f"{'%first' if '%first' in body else '%r'} = {body}\n"
        text += "store float %r, ptr %p\nret void\n}\n"
    return text


def special_instructions(ptx):
    kernels = re.split(r"\.entry k(\d+)", ptx)[1:]
    return {n: Counter(re.findall(SPECIAL, body)) for n, body in zip(kernels[::2], kernels[1::2])}


@pytest.mark.parametrize(
    "theirs, ours",
    [
        ("", ""),
        ("--use_fast_math", "--fast-math"),
        ("-ftz=true", "--flush-denormals"),
        ("-prec-sqrt=false", "--prec-sqrt=off"),
        ("-prec-div=false", "--prec-div=off"),
        ("-prec-div=false -prec-sqrt=false", "--prec-div=off --prec-sqrt=off"),
        ("--use_fast_math -prec-sqrt=true", "--fast-math --prec-sqrt=on"),
    ],
)
def test_the_arithmetic_is_nvccs(machine, theirs, ours):
    machine.cuda("opt/cuda", libdevice=None)
    machine.install(f"opt/cuda/{LIBDEVICE}", real(f"cuda-13.1/{LIBDEVICE}"))
    source = "".join(
        f'extern "C" __global__ void k{index}(float* p, float x, float y) {{ *p = {text}; }}\n'
        for index, text in enumerate(ARITHMETIC)
    )
    nvcc = [real("cuda-13.1/bin/nvcc"), "-I", real("cuda-headers/include"), "-ptx", "-arch=sm_80"]
    run(*nvcc, *theirs.split(), machine.write("k.cu", source), "-o", machine.root / "nvcc.ptx")
    expected = special_instructions((machine.root / "nvcc.ptx").read_text())
    assert len(expected) == len(ARITHMETIC) and expected["0"]
    module = machine.write("k.ll", arithmetic_module())
    built = compile_with(machine, "sm_80", module, *ours.split())
    assert special_instructions(built.read_text()) == expected

    llc = ["--llc", real("llvm-22/bin/llc")]
    found = special_instructions(
        compile_with(machine, "sm_80", module, *ours.split(), *llc).read_text()
    )
    # An llc does not merge a division with libdevice's square root.
    assert {**found, "4": None} == {**expected, "4": None}


def test_amd_precision_is_hipccs(tools):
    loose = "-O3 -fno-hip-fp32-correctly-rounded-divide-sqrt"
    module = front_end(tools, "gfx942", "-O3")
    built = compile_with(tools, "gfx942", module, "--prec-div=off", "--prec-sqrt=off")
    assert machine_code(built) == as_clang_compiles(tools, "gfx942", loose)
    assert machine_code(built) != as_clang_compiles(tools, "gfx942", "-O3")


@pytest.mark.parametrize("gpu", ["sm_80", "gfx942"])
def test_full_debug_information_is_kept_on_request(tools, gpu):
    module, out = front_end(tools, gpu, "-O0 -g"), tools.root / "out"
    for flags, kept in (["--debug-info"], True), (["--line-info"], False), ([], False):
        tools.run("compile", module, "--gpu", gpu, "-o", out, "-O0", *flags)
        assert (b"rows\0" in out.read_bytes()) == kept


WGMMA = """define ptx_kernel void @k() {
  call void asm sideeffect "wgmma.fence.sync.aligned;", ""()
  ret void
}"""


def test_the_header_is_raised_only_for_assembly_that_needs_it(tools):
    flags = ["--gpu=90", "--llc", real("llvm-16/bin/llc"), "-o", out := tools.root / "out"]
    for text, target in (
        (WGMMA, "sm_90a"),
        (WGMMA.replace("wgmma.fence.sync.aligned;", ""), "sm_90"),
    ):
        (kernel,) = tools.json("compile", tools.write("k.ll", text), *flags)["kernels"]
        assert kernel["target"] == target
        assert f"{target}.cubin" in run(real("cuobjdump/bin/cuobjdump"), "-lelf", out).stdout
    tools.run("compile", tools.write("k.ll", WGMMA), *flags, "--route=jit", "--driver=12.4")
    assert ".version 8.4\n.target sm_90a" in out.read_text()
    assert (
        "wgmma" in tools.run("compile", tools.root / "k.ll", *flags, "--portable", status=2).stderr
    )
