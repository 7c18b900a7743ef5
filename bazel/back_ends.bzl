"""The choice of LLVM's GPU back ends."""

def by_back_end(nvptx, amdgpu):
    """The items of each back end that is in the build."""
    return select({
        Label("//:only_amdgpu"): amdgpu,
        Label("//:only_nvptx"): nvptx,
        "//conditions:default": nvptx + amdgpu,
    })

BACK_END_DEFINES = select({
    Label("//:only_amdgpu"): ["ISAPROBE_HAS_AMDGPU=1", "ISAPROBE_HAS_NVPTX=0"],
    Label("//:only_nvptx"): ["ISAPROBE_HAS_AMDGPU=0", "ISAPROBE_HAS_NVPTX=1"],
    "//conditions:default": ["ISAPROBE_HAS_AMDGPU=1", "ISAPROBE_HAS_NVPTX=1"],
})
