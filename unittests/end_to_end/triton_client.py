"""Compiles kernels with the Triton on PYTHONPATH, with no GPU, and prints what became of each.

Usage: triton_client.py OPTIONS_JSON GPU...   The options are enable()'s, or null for none.
Each GPU is tried in a child, since Triton's LLVM may abort.
"""

import json
import os
import re
import site
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def softmax(a, b, c):
    x = tl.load(a + tl.arange(0, 256)).to(tl.float32)
    y = tl.exp(x - tl.max(x, 0))
    tl.store(c + tl.arange(0, 256), y / tl.sum(y, 0))


@triton.jit
def matmul(a, b, c):
    rows, inner = tl.arange(0, 64), tl.arange(0, 32)
    total = tl.zeros((64, 64), tl.float32)
    for k in range(0, 256, 32):
        left = tl.load(a + rows[:, None] * 256 + k + inner[None, :])
        right = tl.load(b + (k + inner[:, None]) * 64 + rows[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * 64 + rows[None, :], total)


def build(kernel, gpu):
    names = range(3) if triton.__version__.startswith(("3.0.", "3.1.")) else "abc"
    source = triton.compiler.ASTSource(kernel, dict(zip(names, ["*fp16", "*fp16", "*fp32"])))
    if gpu.startswith("gfx"):
        return triton.compile(source, target=GPUTarget("hip", gpu, 64 if gpu[3] == "9" else 32))
    return triton.compile(source, target=GPUTarget("cuda", int(gpu[3:]), 32))


def attempt(gpu):
    try:
        built = [build(kernel, gpu) for kernel in (softmax, matmul)]
    except Exception as error:
        return {
            "error": type(error).__name__,
            "code": getattr(error, "code", ""),
            "text": str(error)[:900],
        }
    files = []
    for each in built:
        files.append(os.path.join(os.environ["TRITON_CACHE_DIR"], f"{each.hash}.bin"))
        with open(files[-1], "wb") as file:
            file.write(each.kernel)
    with open(files[-1] + ".s", "w") as file:
        file.write(built[1].asm["amdgcn" if gpu.startswith("gfx") else "ptx"])
    ptx = built[1].asm.get("ptx", "")
    return {
        "files": files,
        "key": built[1].hash,
        "header": re.findall(r"(?m)^\.(?:version|target) (\S+)", ptx),
        "units": sorted(set(re.findall(r"\b(tcgen05\.mma|wgmma|mma\.sync)", ptx))),
    }


if __name__ == "__main__":
    options = json.loads(sys.argv[1])
    if options is not None:
        import isaprobe

        # The tests' own environment has another Triton, whose ptxas would be found.
        sys.path = [entry for entry in sys.path if not entry.startswith(sys.prefix)]
        site.getsitepackages = list
        assert isaprobe.triton.enable(**options)
    results = {}
    for gpu in sys.argv[2:]:
        reading, writing = os.pipe()
        if os.fork() == 0:
            os.dup2(2, 1)
            os.write(writing, json.dumps(attempt(gpu)).encode())
            os._exit(0)
        os.close(writing)
        results[gpu] = json.loads(os.read(reading, 65536) or '{"error": "abort"}')
        os.wait()
    print(json.dumps(results))
