#!/usr/bin/env python3
"""Compares every floating-point function of libdevice, as we and nvcc compile it, bit for bit.

Usage: gpu_check_math.py build FOLDER GPU   where the tests have run; it needs no GPU
       gpu_check_math.py run FOLDER         on that GPU; it needs PyTorch
"""

import ctypes
import importlib
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[2] / "build"
CUDA = BUILD / "test-tools/cuda-13.1"
MODES = {"plain": ([], []), "fast": (["--fast-math"], ["--use_fast_math"])}
C_TYPES = {"float": "float", "double": "double", "i32": "int", "i64": "long long", "i16": "short"}
COUNT = 1 << 20
# Every value has a cell of eight bytes. A thread has up to four inputs, and three results.
CELLS = 8


def functions() -> dict[str, list[str]]:
    """Each function's result and parameter types."""
    argv: list[Any] = [BUILD / "test-tools/llvm-22/bin/llvm-dis", "-o", "-"]
    text = subprocess.check_output([*argv, CUDA / "nvvm/libdevice/libdevice.10.bc"], text=True)
    found = {}
    for result, name, parameters in re.findall(r"(?m)^define .*?(\w+) @(__nv_\w+)\((.*?)\) ", text):
        types = [result, *(part.split()[0] for part in parameters.split(", ") if part)]
        # The norms of a vector read through their pointer.
        if {"float", "double"} & set(types) and not re.fullmatch("__nv_(r?norm|nan)f?", name):
            found[name] = types
    return found


def kernels(name: str, types: list[str], has_fast_variant: bool) -> tuple[str, str]:
    """One kernel that calls the function, in IR and in CUDA."""
    result, *parameters = types
    ir = f"declare {result} @{name}({', '.join(parameters)})\n"
    ir += f"define ptx_kernel void @k{name}(ptr %all) {{\n"
    ir += "%b = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()\n"
    ir += "%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
    ir += f"%p = getelementptr [256 x [{CELLS} x i64]], ptr %all, i32 %b, i32 %t\n"
    # nvcc gives fast math to CUDA's own names for the functions.
    callee = name.removeprefix("__nv_") if has_fast_variant else name
    pointer = "float*" if "float" in types else "double*"
    c_types = [C_TYPES.get(each, pointer) for each in parameters]
    cuda = f'extern "C" __device__ {C_TYPES.get(result, "void")} {name}({", ".join(c_types)});\n'
    cuda += f'extern "C" __global__ void k{name}(long long* p) {{\n'
    cuda += f"p += {CELLS} * (blockIdx.x * 256 + threadIdx.x);\n"
    ours, theirs = [], []
    for i, (kind, c_type) in enumerate(zip(parameters, c_types)):
        ir += f"%p{i} = getelementptr i64, ptr %p, i32 {i}\n"
        if kind != "ptr":
            ir += f"%a{i} = load {kind}, ptr %p{i}\n"
        ours.append(f"ptr %p{i}" if kind == "ptr" else f"{kind} %a{i}")
        theirs.append(f"({c_type})(p + {i})" if kind == "ptr" else f"*({c_type}*)(p + {i})")
    call, c_call = f"call {result} @{name}({', '.join(ours)})", f"{callee}({', '.join(theirs)})"
    if result != "void":
        call = f"%r = {call}\n%out = getelementptr i64, ptr %p, i32 7\nstore {result} %r, ptr %out"
        c_call = f"*({C_TYPES[result]}*)(p + 7) = {c_call}"
    return f"{ir}{call}\nret void\n}}\n", f"{cuda}{c_call};\n}}\n"


def build(folder: Path, gpu: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    known = functions()
    (folder / "functions.json").write_text(json.dumps(known))
    pairs = [
        kernels(name, types, name.replace("__nv_", "__nv_fast_") in known)
        for name, types in known.items()
    ]
    (folder / "all.ll").write_text("".join(ir for ir, _ in pairs))
    (folder / "all.cu").write_text("".join(cuda for _, cuda in pairs))
    for mode, (ours, theirs) in MODES.items():
        argv: list[Any] = [BUILD / "bin/isa-probe", "compile", folder / "all.ll", "--gpu", gpu]
        argv += ["--ptxas", CUDA / "bin/ptxas", "-o", folder / f"ours-{mode}.cubin", *ours]
        subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)
        argv = [CUDA / "bin/nvcc", "-I", BUILD / "test-tools/cuda-headers/include", "-cubin", "-w"]
        argv += [f"-arch={gpu}", folder / "all.cu", "-o", folder / f"nvcc-{mode}.cubin", *theirs]
        subprocess.run(argv, check=True)


def inputs(torch: Any, name: str, parameters: list[str]) -> Any:
    """Half are any bits at all, and half are ordinary numbers."""
    cells = torch.randint(-(2**63), 2**63 - 1, (COUNT, CELLS), device="cuda")
    for i, kind in enumerate(parameters):
        if kind in ("float", "double"):
            size = 2.0 ** torch.randint(-6, 7, (COUNT // 2,), device="cuda")
            numbers = torch.randn(COUNT // 2, device="cuda", dtype=torch.float64) * size
            typed = cells.view(torch.float32 if kind == "float" else torch.float64)
            typed[::2, i * typed.shape[1] // CELLS] = numbers.to(typed.dtype)
        elif re.fullmatch("__nv_[jy]nf?", name):  # It loops as often as this order says.
            cells[:, i] = cells[:, i] % 32
    return cells


def run(folder: Path) -> int:
    torch = importlib.import_module("torch")
    torch.zeros(1, device="cuda")
    cuda = ctypes.CDLL("libcuda.so.1")
    known = json.loads((folder / "functions.json").read_text())
    differing = 0
    for mode in MODES:
        modules = [ctypes.c_void_p(), ctypes.c_void_p()]
        for module, who in zip(modules, ("ours", "nvcc")):
            image = (folder / f"{who}-{mode}.cubin").read_bytes()
            assert cuda.cuModuleLoadData(ctypes.byref(module), image) == 0
        same = 0
        for name, types in known.items():
            given = inputs(torch, name, types[1:])
            results = [given.clone(), given.clone()]
            for module, cells in zip(modules, results):
                kernel, pointer = ctypes.c_void_p(), ctypes.c_uint64(cells.data_ptr())
                arguments = (ctypes.c_void_p * 1)(ctypes.addressof(pointer))
                assert not cuda.cuModuleGetFunction(
                    ctypes.byref(kernel), module, f"k{name}".encode()
                )
                grid = (COUNT // 256, 1, 1, 256, 1, 1)
                assert not cuda.cuLaunchKernel(kernel, *grid, 0, None, arguments, None)
            torch.cuda.synchronize()
            assert not torch.equal(results[0], given), f"{name} wrote nothing"
            wrong = (results[0] != results[1]).any(dim=1).nonzero().flatten().tolist()
            same += not wrong
            if wrong:
                rows = [
                    [f"{cell % 2**64:x}" for cell in each[wrong[0]].tolist()] for each in results
                ]
                print(f"{mode} {name}: {len(wrong)} differ, such as {rows}")
        print(f"{mode}: {same} of {len(known)} functions give nvcc's bits on {COUNT} inputs")
        differing += len(known) - same
    return int(differing > 0)


if __name__ == "__main__":
    if sys.argv[1:2] == ["build"] and len(sys.argv) == 4:
        build(Path(sys.argv[2]), sys.argv[3])
    elif sys.argv[1:2] == ["run"] and len(sys.argv) == 3:
        sys.exit(run(Path(sys.argv[2])))
    else:
        sys.exit(__doc__)
