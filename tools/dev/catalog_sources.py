"""Which packages the table of builds has, and the facts about them that no wheel here tells."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from package_index import Release

Row = dict[str, Any]


@dataclasses.dataclass
class Source:
    names: str  # With spaces between.
    releases: str = ""  # If empty, those since the start of 2025.
    project: str = ""  # Packages of one project take each other's place.
    extras: tuple[str, ...] = ()  # Each of these gives it GPU support. The best comes first.
    needs_path: str = ""  # These releases do not look in NVIDIA's wheels by themselves.
    has_kernels: bool = True
    is_vendors: bool = False
    is_bundle: bool = False  # Its extras only bring other packages.
    only_newest: bool = False

    def takes(self, release: Release) -> bool:
        if self.releases:
            return SpecifierSet(self.releases).contains(release.version)
        return self.only_newest or release.date >= "2025"


def nvidia(libraries: str, own_suffix: str = "", has_kernels: bool = False) -> Source:
    """From CUDA 13, only the libraries with releases of their own have a suffix."""
    names = [f"nvidia-{name}{end}" for name in libraries.split() for end in ("-cu12", own_suffix)]
    return Source(" ".join(names), ">0.1", has_kernels=has_kernels, is_vendors=True)


CUDA_11 = "cuda-runtime cuda-nvrtc cuda-nvcc cuda-cupti nvtx cublas curand cusolver cusparse"
CUDA_11 += " cufft npp nvjpeg nvjpeg2k cudnn nccl"
EXTEND_TORCH = ["torchvision", "torchaudio", "torchcodec", "xformers"]
# torch comes first, since what extends it is compared with its symbols.
SOURCES = [
    Source("torch", ">=2.1"),
    Source("torchvision", ">=0.16"),
    Source("torchaudio", ">=2.1"),
    Source("torchcodec xformers"),
    Source("triton", ">=3", has_kernels=False),
    Source(
        "jax", ">=0.4.38", extras=("cuda13", "cuda12", "rocm7-local", "rocm"), has_kernels=False
    ),
    Source("jaxlib", ">=0.4.38", has_kernels=False),
    Source(
        "jax-cuda12-plugin jax-cuda13-plugin",
        ">=0.4.38",
        "jax-plugin",
        ("with-cuda",),
        has_kernels=False,
    ),
    Source("jax-cuda12-pjrt jax-cuda13-pjrt", ">=0.4.38", "jax-pjrt"),
    Source("jax-rocm7-plugin", has_kernels=False),
    Source("jax-rocm7-pjrt"),
    Source("xgboost xgboost-cu12 xgboost-cu13", project="xgboost"),
    Source("warp-lang bitsandbytes"),
    Source("cupy-cuda13x cupy-cuda12x", project="cupy", extras=("ctk",), needs_path="<14"),
    Source("onnxruntime-gpu", extras=("cuda,cudnn",), needs_path=">0"),
    Source("tensorflow", ">=2.18", extras=("and-cuda",)),
    Source("vllm"),
    Source("cuda-toolkit", ">=12", has_kernels=False, is_bundle=True),
    Source("cuda-bindings cuda-core cuda-pathfinder cuda-python nvidia-ml-py", has_kernels=False),
    Source(
        "nvidia-nvvm nvidia-cuda-crt nvidia-nvptxcompiler",
        ">0.1",
        has_kernels=False,
        is_vendors=True,
    ),
    nvidia("cuda-runtime cuda-nvrtc cuda-nvcc cuda-cupti cuda-cccl nvjitlink nvfatbin nvtx cufile"),
    nvidia("cublas curand cusolver cusparse cufft npp nvjpeg", has_kernels=True),
    nvidia("cudnn nccl", "-cu13", has_kernels=True),
    # Nothing calls these on a GPU that they lack.
    nvidia("cusparselt nvshmem", "-cu13"),
    # These are here for their names, which a fix for a missing library gives.
    Source(
        " ".join(f"nvidia-{name}-cu11" for name in CUDA_11.split())
        + " cutensor-cu11 cutensor-cu12 cutensor-cu13 nvidia-nvjpeg2k-cu12 nvidia-nvjpeg2k-cu13",
        is_vendors=True,
        only_newest=True,
    ),
]
CONDA = ["pytorch=2.10.0=cuda129*", "pytorch=2.10.0=cuda130*", "pytorch=2.5.1=cuda126*"]

# The builds on PyTorch's own indexes, which are not read. From its RELEASE.md, and the scripts in
# .ci/manywheel and .ci/docker. From 2.10, each wheel has the table for CUDA in torch/cuda.
OLD = [50, 60, 70, 75, 80, 86, 90]
NEW = [75, 80, 86, 90, 100, 120]
CUDA_BUILDS = {
    "2.4": {"11.8": OLD, "12.4": OLD},
    "2.5": {"11.8": OLD, "12.1": OLD},
    "2.6": {"11.8": OLD, "12.6": OLD},
    "2.7": {"11.8": OLD, "12.8": NEW},
    "2.8": {"12.6": OLD, "12.9": [70, *NEW]},
    "2.9": {"12.6": OLD, "13.0": NEW},
}
GFX = "gfx900 gfx906 gfx908 gfx90a gfx942 gfx1030 gfx1100 gfx1101"
GFX_6_3 = f"{GFX} gfx1102 gfx1200 gfx1201"
GFX_7_0 = f"{GFX_6_3} gfx950 gfx1150 gfx1151"
ROCM_BUILDS = {
    "2.6": ("6.2.4", GFX),
    "2.7": ("6.3", GFX_6_3),
    "2.8": ("6.4", GFX_6_3),
    "2.9": ("6.4", GFX_6_3),
    "2.10": ("7.1", GFX_7_0),
    "2.11": ("7.2", GFX_7_0),
    "2.12": ("7.2", GFX_7_0),
    "2.13": ("7.2", GFX_7_0),
}
SOURCE = "PyTorch's build scripts"


def other_torch_builds(row: Row, indexes: dict[str, list[int]]) -> Iterator[Row]:
    minor = row["version"].rpartition(".")[0]
    common: Row = {key: row[key] for key in ("name", "python", "glibc") if key in row}
    common |= {"source": SOURCE, "provides": row["provides"]}
    triton = [need for need in row["requires"] if need.startswith("triton")]
    for cuda, gpus in reversed((CUDA_BUILDS.get(minor) or indexes).items()):
        index = "cu" + cuda.replace(".", "")
        if cuda != row["cuda"]:
            code = " ".join(f"sm_{number}" for number in gpus)
            version = f"{row['version']}+{index}"
            yield common | {
                "version": version,
                "index": index,
                "cuda": cuda,
                "gpus": code,
                "requires": triton,
            }
    if minor in ROCM_BUILDS:
        rocm, code = ROCM_BUILDS[minor]
        version = f"{row['version']}+rocm{rocm}"
        yield common | {"version": version, "index": f"rocm{rocm}", "rocm": rocm, "gpus": code}


def other_companion_builds(rows: list[Row]) -> list[Row]:
    """The same scripts build torchvision and torchaudio with each torch, for the same GPUs."""
    torches = [row for row in rows if row["name"] == "torch" and "index" in row]
    found: dict[tuple[str, str], Row] = {}
    for row in rows:
        if row["name"] not in ("torchvision", "torchaudio"):
            continue
        pins = [Requirement(each) for each in row.get("requires", []) + row.get("works_with", [])]
        exact = [pin for pin in pins if pin.name == "torch" and str(pin.specifier).startswith("==")]
        for torch in torches:
            release, _, index = torch["version"].partition("+")
            if exact[0].specifier.contains(release) if exact else release == row["version"]:
                build = {
                    key: torch[key] for key in torch.keys() & {"index", "cuda", "rocm", "gpus"}
                }
                version = f"{row['version']}+{index}"
                found[row["name"], version] = {
                    "name": row["name"],
                    "version": version,
                    "python": row["python"],
                    "source": SOURCE,
                    "requires": [f"torch=={torch['version']}"],
                    **dict(sorted(build.items())),
                }
    return list(found.values())
