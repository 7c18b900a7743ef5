"""AMD's real HIP and ROCr, started with no GPU on a stand-in for the kernel driver.

They judge what a runtime decides by itself: which GPUs it knows, how it reads its variables, and
which code it accepts. Nothing executes, and the driver's part is made up.
"""

import os
import re

from support import BUILD, need, real, run

KFD = "sys/devices/virtual/kfd"
NODES = f"{KFD}/kfd/topology/nodes"
DOORBELL_64, SRAM_ECC = 2 << 12, 1 << 26  # Bits of a node's capability.
STAND_IN = BUILD / "lib/libstand_in_kfd.so"


def write_properties(machine, path, **values):
    machine.write(path, "".join(f"{name} {value}\n" for name, value in values.items()))


def write_node(machine, index, peers, **values):
    node, is_gpu = f"{NODES}/{index}", index > 0
    machine.write(f"{node}/gpu_id", f"{999 + index if is_gpu else 0}\n")
    counts = {"mem_banks_count": 1, "caches_count": 2, "io_links_count": len(peers)}
    write_properties(machine, f"{node}/properties", **counts, **values)
    memory = {"heap_type": int(is_gpu), "size_in_bytes": 16 << 30, "width": 256}
    write_properties(machine, f"{node}/mem_banks/0/properties", **memory, mem_clk_max=1000)
    for level in (1, 2):
        cache = {"level": level, "size": 16, "cache_line_size": 64, "type": 9 if is_gpu else 5}
        write_properties(machine, f"{node}/caches/{level - 1}/properties", **cache)
    for number, peer in enumerate(peers):
        link = {"type": 2, "node_from": index, "node_to": peer, "weight": 20, "flags": 1}
        write_properties(machine, f"{node}/io_links/{number}/properties", **link)


def write_topology(machine, gpus):
    """A setting that a GPU's name leaves out is off. xnack holds for the whole machine."""
    machine.write("dev/kfd")
    machine.write(f"{KFD}/kfd/topology/generation_id", "1\n")
    platform = {"platform_oem": 0, "platform_id": 0, "platform_rev": 0}
    write_properties(machine, f"{KFD}/kfd/topology/system_properties", **platform)
    write_node(machine, 0, range(1, len(gpus) + 1), cpu_cores_count=1, simd_count=0)
    (machine.root / KFD / "xnack").unlink(missing_ok=True)
    for index, gpu in enumerate(gpus):
        major, minor, step = re.match(r"gfx(\d+)(\w)(\w)", gpu).groups()
        machine.write(f"dev/dri/renderD{128 + index}")
        if "xnack+" in gpu:
            machine.write(f"{KFD}/xnack")
        simds, lanes = (4, 64) if int(major) < 10 else (2, 32)
        write_node(
            machine, index + 1, [0],
            gfx_target_version=int(major) * 10000 + int(minor, 16) * 100 + int(step, 16),
            capability=DOORBELL_64 | SRAM_ECC * ("sramecc+" in gpu), wave_front_size=lanes,
            cpu_cores_count=0, simd_count=8 * simds, simd_per_cu=simds, array_count=1,
            simd_arrays_per_engine=1, cu_per_simd_array=8, max_waves_per_simd=8,
            max_slots_scratch_cu=32, lds_size_in_kb=64, num_xcc=1, vendor_id=0x1002,
            device_id=0xFFFF, location_id=(index + 1) << 8, unique_id=0xABC0 + index,
            drm_render_minor=128 + index, fw_version=1000, max_engine_clk_fcompute=1000,
            num_cp_queues=8, num_sdma_engines=0,
        )  # fmt: skip


class Runtime:
    def __init__(self, release, machine):
        self.release, self.machine = release, machine
        self.root = real(f"hip-{release}").resolve()
        self.libraries, self.loader = self.root / "lib", "/lib64/ld-linux-x86-64.so.2"
        if (self.root / "usr").exists():  # Debian's needs the glibc that came with it.
            self.root /= "usr"
            self.libraries = self.root / "lib/x86_64-linux-gnu"
            self.loader = self.libraries / "ld-linux-x86-64.so.2"
        # The stand-in has no copy engine and no texture layouts.
        self.env = {"AMD_MACHINE": machine.root, "HSA_ENABLE_SDMA": "0", "HSA_DISABLE_IMAGE": "1"}

    def ask(self, gpus, files=(), mode="module", **variables):
        """The GPUs that HIP sees, and whether each file loads on the first."""
        write_topology(self.machine, gpus)
        start = [self.loader, "--library-path", self.libraries, "--preload", need(STAND_IN)]
        client = [BUILD / "bin/hip_client", mode, *map(os.fspath, files)]
        lines = run(*start, *client, env=self.env | variables, timeout=300).stdout.splitlines()
        answers = [line == "loads" for line in lines if line in ("loads", "refused")]
        assert len(answers) == len(files), lines
        return [word for word in lines[0].split() if word.startswith("gfx")], answers
