#!/usr/bin/env python3
"""Runs Triton kernels and torch.compile on a GPU, unaided and after isaprobe.triton.enable().

Usage: gpu_check_triton.py BUILD [PTXAS], as for gpu_check.py. With PTXAS, a third run uses that.
"""

import hashlib
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

KERNELS = """
import triton, triton.language as tl

@triton.jit
def matmul(a, b, c, N: tl.constexpr):
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)
    columns, inner = tl.program_id(1) * 128 + tl.arange(0, 128), tl.arange(0, 64)
    total = tl.zeros((128, 128), tl.float32)
    for k in range(0, N, 64):
        left = tl.load(a + rows[:, None] * N + k + inner[None, :])
        total = tl.dot(left, tl.load(b + (k + inner[:, None]) * N + columns[None, :]), total)
    tl.store(c + rows[:, None] * N + columns[None, :], total.to(tl.float16))

@triton.jit
def attention(q, k, v, out, N: tl.constexpr):
    head, width = tl.program_id(1) * N * 64, tl.arange(0, 64)
    mine = head + (tl.program_id(0) * 64 + width)[:, None] * 64 + width[None, :]
    query, total = tl.load(q + mine), tl.zeros((64, 64), tl.float32)
    top, mass = tl.full((64,), -1e30, tl.float32), tl.zeros((64,), tl.float32)
    for start in range(0, N, 64):
        theirs = head + (start + width)[:, None] * 64 + width[None, :]
        scores = tl.dot(query, tl.trans(tl.load(k + theirs))) / 8
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
        total = tl.dot(weights.to(tl.float16), tl.load(v + theirs), total * fade[:, None])
        top, mass = new_top, mass * fade + tl.sum(weights, 1)
    tl.store(out + mine, (total / mass[:, None]).to(tl.float16))

@triton.jit
def nothing(p):
    pass
"""


def measure(options: dict[str, str] | None) -> dict[str, Any]:
    torch, triton = importlib.import_module("torch"), importlib.import_module("triton")
    if options is not None:
        assert importlib.import_module("isaprobe").triton.enable(**options)
    kernels, functional = importlib.import_module("kernels"), torch.nn.functional
    torch.manual_seed(0)
    a, b, c = torch.randn(3, 4096, 4096, device="cuda", dtype=torch.float16)
    q, k, v, out = torch.randn(4, 1, 32, 2048, 64, device="cuda", dtype=torch.float16)

    def layer(x: Any) -> Any:
        return functional.gelu(functional.layer_norm(x.float(), (4096,))).softmax(-1)

    compiled = torch.compile(layer)
    cases: dict[str, tuple[Callable[[], Any], Any]] = {
        "matmul": (lambda: kernels.matmul[32, 32](a, b, c, 4096, num_warps=8) and c, a @ b),
        "attention": (
            lambda: kernels.attention[32, 32](q, k, v, out, 2048) and out,
            functional.scaled_dot_product_attention(q, k, v),
        ),
        "torch.compile": (lambda: compiled(a), layer(a)),
    }
    figures: dict[str, Any] = {}
    for name, (call, expected) in cases.items():
        result = call()
        assert (result - expected).abs().max() <= 2e-3 * expected.abs().max(), name
        digest = hashlib.sha256(result.cpu().numpy().tobytes()).hexdigest()[:8]
        figures[name] = digest, round(1000 * triton.testing.do_bench(call, return_mode="median"), 1)
    rounds = []
    for _ in range(20):
        start = time.perf_counter()
        for _ in range(1000):
            kernels.nothing[1,](c)
        rounds.append(time.perf_counter() - start)
    return figures | {"launch": round(1000 * min(rounds), 2)}


def main(site: Path) -> None:
    (site / "kernels.py").write_text(KERNELS)
    (site / "isaprobe").mkdir()
    source, build = Path(__file__).resolve().parents[2], Path(sys.argv[1]).resolve()
    for entry in [*source.glob("python/isaprobe/*.py"), build / "lib"]:
        (site / "isaprobe" / entry.name).symlink_to(entry)
    print("Each case's digest and microseconds:")
    for index, options in enumerate([None, {}, *({"ptxas": path} for path in sys.argv[2:])]):
        caches = dict.fromkeys(("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), f"{site}/{index}")
        env = os.environ | caches | {"PYTHONPATH": f"{site}:{os.environ.get('PYTHONPATH', '')}"}
        argv = [sys.executable, __file__, "--measure", json.dumps(options)]
        print("unaided" if options is None else f"enable({options})", end=" ", flush=True)
        subprocess.run(argv, env=env, check=True)


if __name__ == "__main__":
    if sys.argv[1] == "--measure":
        print(measure(json.loads(sys.argv[2])))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
