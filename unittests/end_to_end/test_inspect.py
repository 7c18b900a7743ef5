"""isa-probe inspect, judged by cuobjdump, LLVM's tools and what a real driver did."""

import collections
import os
import pty
import re
import shutil
import struct
import zipfile
from pathlib import Path

import pytest

import record_driver_loads as recorded
from support import flat, program, real, run

BITSANDBYTES = "bitsandbytes-0.50.2/bitsandbytes"


def llvm(name):
    return real(f"llvm-22/bin/{name}")


def inspect(machine, *args, status=None):
    return machine.json("inspect", *args, status=status)


def results(machine, path, gpus, *flags):
    (file,) = inspect(machine, path, "--gpu", gpus, *flags)["files"]
    return " ".join(verdict["result"] for verdict in file["verdicts"])


def counts(file):
    return {(each["target"], each["kind"]): each["count"] for each in file["targets"]}


def fatbin(images, packer="13-zstd"):
    real("cuda-13.5")
    return recorded.build(packer, *images.split())


def save(machine, name, data):
    machine.path(name).write_bytes(data)
    return machine.root / name


def host_object(machine, name, **sections):
    """An object file of the host's, with these sections of data."""
    text = ""
    for section, data in sections.items():
        blob = save(machine, f"blobs/{section}", data)
        text += f'.section .{section}, "a"\n.balign 8\n.incbin "{blob}"\n'
    run(llvm("clang"), "-c", "-x", "assembler", "-", "-o", machine.path(name), input=text)
    return machine.root / name


def hip(machine, name, targets, *flags, **env):
    source = "__attribute__((global)) void k(int* p) { *p = 1; }"
    argv = [llvm("clang"), "-x", "hip", "-", "-nogpulib", "-nogpuinc", "--cuda-device-only", "-c"]
    argv += [f"--offload-arch={targets}", *flags, "-o", machine.path(name)]
    run(*argv, input=source, env=os.environ | env)
    return machine.root / name


@pytest.mark.parametrize(
    "path",
    [f"{BITSANDBYTES}/libbitsandbytes_cuda{n}.so" for n in (118, 128, 130)]
    + [
        "nvidia_nvjpeg-13.3.2.43/nvidia/cu13/lib/libnvjpeg.so.13",
    ],
)
def test_counts_equal_cuobjdumps(machine, path):
    listing = run(real("cuobjdump/bin/cuobjdump"), "-lelf", "-lptx", real(path)).stdout
    theirs = collections.Counter(re.findall(r"\.(sm_\d+a?)f?\.(cubin|ptx)$", listing, re.M))
    (file,) = inspect(machine, real(path), status=0)["files"]
    ours = collections.Counter()
    for (target, kind), count in counts(file).items():
        ours[target.removesuffix("f"), kind] += count  # Its listing leaves the f out.
    assert ours == theirs and len(ours) > 4 and not file["verdicts"]
    major = re.search(r"(?:cuda|so\.)(\d\d)", Path(path).name)[1]
    assert {v for t in file["targets"] if t["kind"] == "cubin" for v in t["versions"]} == {major}


def test_counts_equal_llvms_for_each_rocm_build(machine):
    libraries = sorted(real(BITSANDBYTES).glob("*_rocm*.so"))
    assert len(libraries) > 3
    for path in (libraries[0], libraries[-1]):
        listing = run(
            llvm("llvm-objdump"), "--offloading", machine.install(f"{path.name}/x", path)
        ).stdout
        theirs = collections.Counter(re.findall(r"amdhsa--(gfx\S+)", listing))
        (file,) = inspect(machine, path)["files"]
        assert counts(file) == {(target, "hsaco"): n for target, n in theirs.items()} != {}


@pytest.mark.unsanitized
def test_verdicts_equal_what_the_driver_did(machine):
    _, driver, *rows = Path(__file__).with_name("driver_loads.txt").read_text().splitlines()
    outcomes = dict(row.split(" -> ") for row in rows)
    assert list(outcomes) == [" ".join(case) for case in recorded.cases()]
    real("nvfatbin")
    for case in outcomes:
        save(machine, f"cases/{case}", recorded.build(*case.split()))
    files = inspect(machine, machine.root / "cases", "--gpu=90", "--driver", driver)["files"]
    assert len(files) == len(outcomes)
    for file in files:
        case, (verdict,) = Path(file["path"]).name, file["verdicts"]
        ran = outcomes[case]
        kinds = {
            (f"sm_{recorded.target_of(i)}", "ptx" if i[0] == "p" else "cubin")
            for i in case.split()[1:]
        }
        assert set(counts(file)) == kinds, case
        assert verdict["result"] == {"e": "none", "p": "jit"}.get(ran[0], "native"), case
        if not ran.startswith("error"):
            assert re.search(rf"sm_{recorded.target_of(ran)}\b", verdict["reason"]), case
        if ran.startswith("ptx"):
            assert f"PTX {ran.partition('@')[2]}" in verdict["reason"], case


def test_families_suffixes_and_drivers(machine):
    def judged(images, gpus, driver, packer="13-plain"):
        return results(
            machine, save(machine, "f", fatbin(images, packer)), gpus, "--driver", driver
        )

    assert judged("80@12.9", "75,80,86,87,89,90", "12.0") == "none native native none native none"
    assert judged("100f@13.1", "100,103,110,120", "13.0") == "native native none none"
    assert judged("ptx90a@8.0", "90,100", "13.0") == "jit none"
    for packer in ("bare", "13-plain", "13-lz4", "13-zstd"):
        assert (
            judged("90@13.1", "90", "12.9", packer)
            == judged("100f@13.1", "100", "12.9", packer)
            == "none"
        )
        assert judged("100@12.8", "100", "12.8", packer) == "native"
    assert (
        judged("90@12.9", "90", "11.8", "12-lz4")
        == judged("90@12.9", "90", "12.2", "13-zstd")
        == "none"
    )
    assert judged("ptx90@9.1", "90", "14.0") == "jit"
    assert judged("ptx90@8.0", "90,120", "12.6") == "jit none"


def test_a_remedy_names_what_would_run_it(machine):
    path = save(machine, "f", fatbin("80@12.9 ptx90@9.1"))
    text = flat(machine.run("inspect", path, "--gpu=75,100", "--driver=12.8", status=1).stdout)
    assert "It is built to run on sm_80 sm_86" in text and "a build for sm_75" in text
    assert (
        "cannot compile the PTX 9.1" in text and "A driver for CUDA 13.1 or newer runs it" in text
    )
    assert results(machine, path, "100", "--driver=13.1") == "jit"


@pytest.mark.parametrize(
    "containers, expected",
    [
        ({"80@12.9 90@12.9": 20, "90a@12.9": 2}, "native native none"),
        ({"80@12.9 90@12.9": 12, "90a@12.9": 200, "100f@13.1": 90}, "native native partial"),
        ({"80@12.9": 20, "80@12.9 90@12.9 ptx90@8.0": 1}, "native partial partial"),
        ({"80@12.9": 300, "90a@12.9": 20}, "native partial none"),
        ({"80@12.9 90@12.9": 3, "80@12.9 100@12.8": 3}, "native partial partial"),
        ({"80@12.9": 480, "80@12.9 90@12.9": 10}, "native partial none"),
        ({"90a@12.9": 9, "100f@13.1": 9}, "none native native"),
        ({"80@12.9 90@12.9 ptx90@8.0": 9, "80@12.9": 1}, "native native jit"),
    ],
)
def test_added_kernels_do_not_count_and_strays_do_not_pass(machine, containers, expected):
    data = b"".join(fatbin(images) * count for images, count in containers.items())
    library = host_object(machine, "k.o", nv_fatbin=data)
    assert results(machine, library, "80,90,100", "--driver=13.0") == expected


def test_code_that_may_lie_elsewhere_is_unknown(machine):
    old, new = fatbin("80@12.9"), fatbin("90@12.9")
    path = host_object(machine, "a.o", nv_fatbin=old, cask_resource=b"head" + new)
    assert results(machine, path, "80,90,100") == "native unknown none"
    path = host_object(machine, "b.o", rodata=b"head" + fatbin("90@12.9", "bare"))
    assert results(machine, path, "90") == "unknown"
    assert results(machine, save(machine, "k.dll", b"MZ\0\0" + new), "90") == "unknown"
    path = host_object(machine, "c.o", hip_fatbin=b"\0" * 64, rocm_kpack_ref=b"x")
    assert results(machine, path, "gfx942") == "unknown"
    assert not inspect(machine, path, "--gpu=gfx942", status=3)["ok"]


def test_a_driver_links_relocatable_ptx_anew(machine):
    library = real(f"{BITSANDBYTES}/libbitsandbytes_cuda130.so")
    assert results(machine, library, "120,130", "--driver=13.0") == "native jit"


def test_the_stub_of_a_device_link_is_not_judged(machine):
    tools = real("cuda-13.1/bin")
    empty = ".version 8.0\n.target sm_75\n.address_size 64\n"
    run(tools / "ptxas", "-arch=sm_75", "--input-as-string", empty, "-o", machine.root / "e.cubin")
    argv = [
        tools / "fatbinary",
        "-64",
        "--create=/dev/stdout",
        "--image3=kind=elf,sm=75,file=e.cubin",
    ]
    stub = run(*argv, cwd=machine.root, errors=None).stdout
    assert results(machine, host_object(machine, "a.o", nv_fatbin=stub), "90") == "native"
    both = host_object(machine, "b.o", nv_fatbin=stub + fatbin("90@12.9"))
    assert results(machine, both, "75,90") == "none native"


@pytest.mark.parametrize("form", ["plain", "2", "3"])
def test_amd_bundles(machine, form):
    flags = [] if form == "plain" else ["--offload-compress"]
    env = {"COMPRESSED_BUNDLE_FORMAT_VERSION": form} if flags else {}
    bundle = hip(machine, "b", "gfx90a:xnack+,gfx906:sramecc-,gfx11-generic", *flags, **env)
    assert bundle.read_bytes()[:4] == (b"CCOB" if flags else b"__CL")
    library = host_object(machine, "k.o", hip_fatbin=(bundle.read_bytes() + b"\0" * 99) * 2)
    (file,) = inspect(machine, library)["files"]
    assert [tuple(each.values()) for each in file["targets"]] == [
        (name, "hsaco", 2, ["6"]) for name in ("gfx11-generic", "gfx906:sramecc-", "gfx90a:xnack+")
    ]
    gpus = "gfx90a:xnack+,gfx90a:xnack-,gfx906:sramecc+,gfx1101,gfx1200,sm_90"
    assert (
        results(machine, bundle, gpus, "--rocm-version=6.4") == "native none none native none none"
    )
    text = machine.run("inspect", library, "--gpu=gfx90a", "--rocm-version=6.2", status=1).stdout
    assert f"ROCm {6.4 if form == '3' else 6.3} or newer runs it" in flat(text)


def test_a_bare_code_object(machine):
    path = hip(
        machine, "k.hsaco", "gfx942:xnack-", "--no-gpu-bundle-output", "-mcode-object-version=5"
    )
    assert results(machine, path, "gfx942,gfx950", "--rocm-version=6.2") == "native none"
    assert inspect(machine, path)["files"][0]["targets"][0]["versions"] == ["5"]


def test_archives_programs_and_ptx_as_people_save_it(machine):
    members = [
        host_object(machine, f"{'m' * n}.o", nv_fatbin=fatbin("90@12.9")) for n in (1, 2, 19)
    ]
    run(llvm("llvm-ar"), "rc", machine.root / "k.a", machine.write("odd.txt", "123"), *members)
    main = machine.write("main.c", "int main(void) { return 0; }")
    run(program("cc"), main, *members, "-o", machine.root / "program")
    for name in ("k.a", "program"):
        assert counts(inspect(machine, machine.root / name)["files"][0]) == {("sm_90", "cubin"): 3}
    ptx = "/* a */ // b\n" * 900 + fatbin("ptx80@8.0", "bare").decode()
    save(machine, "some/K.PTX", ptx.replace("\n", "\r\n").encode("utf-8-sig"))
    assert results(machine, machine.root / "some", "75,90") == "none jit"


def test_a_wheel_equals_its_unpacked_folder_and_picks_among_its_builds(machine):
    (wheel,) = real("wheels").glob("bitsandbytes*")
    flags = ["--gpu=sm_90,gfx942,gfx906", "--driver=12.4"]
    packed, unpacked = (
        inspect(machine, p, *flags, status=1) for p in (wheel, real(BITSANDBYTES).parent)
    )
    by_name = [
        {Path(f["path"]).name: (f["targets"], f["verdicts"]) for f in d["files"]}
        for d in (packed, unpacked)
    ]
    assert (
        by_name[0] == by_name[1]
        and by_name[0]["libbitsandbytes_cuda130.so"][1][0]["result"] == "none"
    )
    for document in (packed, unpacked):
        (package,) = document["packages"]
        assert package["name"] == "bitsandbytes 0.50.2"
        assert [verdict["result"] for verdict in package["verdicts"]] == [
            "native",
            "native",
            "none",
        ]


def test_only_real_alternatives_stand_in_for_each_other(machine):
    old, new = (host_object(machine, f"{n}.o", nv_fatbin=fatbin(f"{n}@12.9")) for n in (80, 90))

    def install(site, **files):
        for name, source in files.items():
            machine.install(f"envs/{site}/p/{name}", source)
        machine.write(f"envs/{site}/p-1.dist-info/RECORD", "".join(f"p/{n},,\n" for n in files))

    def judged(path):
        packages = inspect(machine, machine.root / path, "--gpu=90")["packages"]
        return [package["verdicts"][0]["result"] for package in packages]

    install("a", k_cu118=old, k_cu129=new)
    install("b", conv2d=old, conv3d=new)
    install("c", k_cu118=old)
    assert judged("envs") == ["none", "partial", "native"]
    assert judged("envs/a/p") == ["native"]


def test_each_member_of_an_archive_has_its_own_cuda_major(machine):
    members = [host_object(machine, f"{v}.o", nv_fatbin=fatbin(f"90@{v}")) for v in (12.9, 13.1)]
    run(llvm("llvm-ar"), "rc", machine.root / "k.a", *members)
    assert results(machine, machine.root / "k.a", "90", "--driver=12.8") == "partial"


def test_a_folder_lists_failures_first_and_its_links_end(machine):
    for name, images in (("a/x.fatbin", "90@12.9"), ("z\x1b[31m/deep/y.fatbin", "80@12.9")):
        save(machine, f"env/{name}", fatbin(images))
    machine.link("env/a/loop", "..")
    machine.link("env/a/again", "x.fatbin")
    machine.link("env/self", "self")
    machine.write("env/notes.txt", "CCOB is a magic number")
    os.mkfifo(machine.root / "env/pipe")
    lines = machine.run(
        "inspect", "env", "--gpu=90", status=1, cwd=machine.root
    ).stdout.splitlines()
    assert [line.split() for line in lines[:3]] == [
        ["Package", "sm_90"],
        ["env/z\\x1b[31m", "none"],
        ["env/a", "native"],
    ]
    assert len(inspect(machine, machine.root / "env")["files"]) == 2


def test_each_kind_of_node_is_judged(machine):
    for name, gpu, driver in (("a", "90", "12.8"), ("b", "90", "13.0"), ("c", "90", "13.0")):
        machine.run(
            "snapshot", "--gpu", gpu, "--driver", driver, "-o", machine.path(f"nodes/{name}.json")
        )
    path = save(machine, "f", fatbin("90@13.1"))
    document = inspect(machine, path, "--snapshot", machine.root / "nodes", status=1)
    assert [(each["runtime"], len(each["nodes"])) for each in document["platforms"]] == [
        ("12.8", 1),
        ("13.0", 2),
    ]
    assert [each["result"] for each in document["files"][0]["verdicts"]] == ["none", "native"]
    machine.nvidia("level 12080", "gpu 9 0 GPU-a")
    assert inspect(machine, path, status=1)["platforms"] == [
        {"gpu": "sm_90", "runtime": "12.8", "nodes": []}
    ]


def test_damage_is_named_and_the_rest_is_still_reported(machine):
    good = fatbin("90@12.9")
    library = host_object(machine, "k.o", nv_fatbin=good).read_bytes()
    bundle = hip(machine, "b", "gfx942").read_bytes()
    run(llvm("llvm-ar"), "rc", machine.root / "k.a", machine.root / "k.o")
    with zipfile.ZipFile(machine.root / "bomb.whl", "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("big.so", b"\x7fELF" + bytes(100 << 20))
    huge = struct.pack("<Q", 2**64 - 8)
    for name, data, cause in (
        ("cut.fatbin", good[:-9], "cut short"),
        ("entry.fatbin", good[:24] + huge + good[32:], "do not fit"),
        ("zstd.fatbin", good.replace(b"\x28\xb5\x2f\xfd", b"\0\1\2\3"), "zstd"),
        ("cut.so", library[:-70], "ELF file is cut short"),
        ("cut.cubin", fatbin("90@12.9", "bare")[:900], "cubin is cut short"),
        ("cut.a", (machine.root / "k.a").read_bytes()[:-200], "archive is cut short"),
        ("cut.hipfb", bundle[:-200], "cut short"),
        ("count.hipfb", bundle[:24] + huge + bundle[32:], "bundle"),
        ("cut.whl", (machine.root / "bomb.whl").read_bytes()[:999], "zip file is cut short"),
        ("empty.whl", b"", "is empty"),
        ("page.whl", b"<html>", "not a zip"),
        ("bomb.whl", (machine.root / "bomb.whl").read_bytes(), "the limits are"),
    ):
        paths = save(machine, name, data), save(machine, "good", good)
        bad, fine = inspect(machine, *paths, "--gpu=90", status=2)["files"]
        assert bad["error"]["code"] == "bad-binary" and cause in bad["error"]["message"], name
        assert [file["verdicts"][0]["result"] for file in (bad, fine)] == ["unknown", "native"]
    assert "No such file" in machine.run("inspect", machine.root / "absent", status=2).stdout
    for path in (program("true"), machine.write("empty"), machine.write("text", "hello")):
        assert "no GPU code" in machine.run("inspect", path, "--gpu=90").stdout


@pytest.mark.unsanitized
def test_a_terminal_shows_progress_on_a_long_job(machine):
    (wheel,) = real("wheels").glob("bitsandbytes*")
    for index in range(4):
        shutil.copy(wheel, machine.path(f"wheels/{index}.whl"))
    ours, theirs = pty.openpty()
    argv = machine.argv("inspect", machine.root / "wheels")
    run("sh", "-c", f'"$@" 2>{os.ttyname(theirs)}', "sh", *argv)
    assert re.fullmatch(rb"(\r\[[#.]+\] \d of 4 files)+\r\x1b\[K", os.read(ours, 9999))


@pytest.mark.parametrize("damage", ["member", "directory"])
def test_a_split_zip_is_refused(machine, damage):
    with zipfile.ZipFile(path := machine.path("a.whl"), "w") as wheel:
        wheel.writestr("a.fatbin", fatbin("90@12.9"))
    data = bytearray(path.read_bytes())
    if damage == "member":
        data[data.rindex(b"PK\1\2") + 34] = 1
    else:
        data[-18] = data[-16] = 1
    path.write_bytes(data)
    assert machine.run("inspect", path, "--gpu=90", status=None).returncode in (1, 2)
