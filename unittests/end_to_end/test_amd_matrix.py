"""Every processor x LLVM x device libraries, judged by llc, lld, the ELF and clang."""

import json
import re
from pathlib import Path

import pytest

from support import CLI, bitcode, link_and_check, module_flags, real, run

pytestmark = pytest.mark.unsanitized
KERNEL = """
target triple = "amdgcn-amd-amdhsa"
declare float @__ocml_sin_f32(float)
declare float @__ocml_sqrt_f32(float)
declare i64 @__ockl_get_local_size(i32)
declare i32 @__ockl_lane_u32()
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %i = call i64 @__ockl_get_local_size(i32 0)
  %lane = call i32 @__ockl_lane_u32()
  %x = uitofp i32 %lane to float
  %y = call float @__ocml_sin_f32(float %x)
  %z = call float @__ocml_sqrt_f32(float %y)
  %at = getelementptr float, ptr addrspace(1) %out, i64 %i
  store float %z, ptr addrspace(1) %at
  ret void
}
"""


def tool(llvm, name):
    return real(f"llvm-{llvm}/bin/{name}")


def processors(llvm):
    text = run(tool(llvm, "llc"), "-mtriple=amdgcn", "-mcpu=help").stderr
    return re.findall(r"^  (gfx\S+) +- Select", text, re.M)


def ask(machine, llvm, release, gpus, *flags):
    machine.env["PATH"] = tool(llvm, "ld.lld").parent
    flags = ["--llc", tool(llvm, "llc"), "--device-libs", bitcode(release), *flags]
    return machine.json("plan", "--gpu", " ".join(gpus), *flags, status=None)


def build_and_check(plan, llvm, folder):
    target = [f"-mcpu={plan['llvm']['cpu']}", f"-mattr={plan['llvm']['features']}"]
    linked, optimized, obj = (folder / name for name in ("l.bc", "o.bc", "k.o"))
    link = [tool(llvm, "llvm-link"), "--only-needed", "--internalize", "-", *plan["bitcode"]]
    run(*link, "-o", linked, input=KERNEL + module_flags(plan))
    assert not run(tool(llvm, "opt"), "-O2", *target, linked, "-o", optimized).stderr
    assert not run(tool(llvm, "llc"), "-filetype=obj", *target, optimized, "-o", obj).stderr
    link_and_check(plan, obj, llvm)


@pytest.mark.parametrize("release", ["5.2.3", "6.4.3"])
@pytest.mark.parametrize("llvm", [19, 22])
def test_every_plan_links_into_the_planned_code_object(machine, llvm, release):
    gpus = sorted({*processors(19), *processors(22)})
    document = ask(machine, llvm, release, gpus)
    buildable = {
        gpu
        for gpu in processors(llvm)
        if (bitcode(release) / f"oclc_isa_version_{gpu[3:]}.bc").exists()
    }
    native = {plan["gpu"] for plan in document["plans"] if plan["gpu"] == plan["llvm"]["cpu"]}
    assert native == buildable and len(document["plans"] + document["errors"]) == len(gpus)
    settings = ["gfx90a:sramecc+:xnack-", "gfx908:sramecc-:xnack+", "gfx1010:xnack+"]
    variants = ask(machine, llvm, release, settings, "--fast-math", "--flush-denormals")["plans"]
    variants += ask(machine, llvm, release, ["gfx1030"], "--wavefront-size=64")["plans"]
    variants += ask(machine, llvm, release, ["gfx90a"], "--rocm-version=5.1")["plans"]
    variants += ask(machine, llvm, release, ["gfx906"], "--asan")["plans"]
    assert len(variants) == 6
    for plan in document["plans"] + variants:
        build_and_check(plan, llvm, machine.root)
    print(f"LLVM {llvm}, ROCm {release}: {len(document['plans'])} + 6 plans of {len(gpus)} built")


@pytest.mark.parametrize("flags", [[], ["--fast-math"], ["--flush-denormals"], ["--asan"]])
def test_the_files_are_those_of_clang_22(machine, flags):
    gpus = ["gfx942:xnack+"] if flags else processors(22)
    for plan in ask(machine, 22, "6.4.3", gpus, *flags)["plans"]:
        ours = ["--device-libs", bitcode(), "--gpu", plan["gpu"], "--llvm=22", *flags]
        clang_flags = machine.run("env", "--format=clang", *ours).stdout.split()
        hip = ["-x", "hip", "-nogpuinc", "--cuda-device-only", "-c", "/dev/null", "-###"]
        commands = run(tool(22, "clang"), *hip, *clang_flags).stderr
        # The one difference: clang 22 dropped the denormal control, which ROCm 6.4.3 still
        # ships as empty files, and which ocml 5.2.3 reads. We link what the folder holds.
        expected = [file for file in plan["bitcode"] if "oclc_daz_opt" not in file]
        assert re.findall(r'-mlink-[a-z-]+" "([^"]+)"', commands) == expected


@pytest.mark.parametrize("release", ["5.2.3", "6.4.3"])
def test_the_constants_are_those_in_the_real_files(machine, release):
    plans = ask(machine, 22, release, processors(22))["plans"]
    plans += ask(machine, 22, release, ["gfx90a"], "--fast-math", "--flush-denormals")["plans"]
    for plan in plans:
        controls = [file for file in plan["bitcode"] if Path(file).name.startswith("oclc_")]
        text = run(tool(22, "llvm-link"), "-S", "--override", *interleave(controls)).stdout
        defined = re.findall(r"^@(\w+) = .* constant i(\d+) (\d+)", text, re.M)
        ours = [(c["name"], str(c["bits"]), str(c["value"])) for c in plan["controls"]]
        assert len(defined) >= 6 and set(defined) <= set(ours), plan["gpu"]


def interleave(files):
    """llvm-link drops unused linkonce globals, except from files given with --override."""
    return [word for file in files for word in (file, "--override")][:-1] + [files[0]]


def test_isa_constants(machine):
    for gpu, number in (("gfx942", 9402), ("gfx950", 9500), ("gfx90a", 9010)):
        controls = machine.plan(gpu, "--llvm=22", "--device-libs", bitcode())["controls"]
        assert {"name": "__oclc_ISA_version", "bits": 32, "value": number} in controls


def test_lds_is_what_llc_allows():
    document = json.loads(
        run(CLI, "plan", "--json", "--llvm=22", "--no-bitcode", "--rocm-version=7.14",
            "--gpu=gfx803,gfx90a,gfx942,gfx950,gfx1100,gfx1250,gfx9-4-generic").stdout
    )  # fmt: skip
    for plan in document["plans"]:
        for size, status in ((plan["lds_bytes"], 0), (plan["lds_bytes"] + 1, 1)):
            ir = f"""@l = addrspace(3) global [{size} x i8] poison
                define amdgpu_kernel void @k() {{
                  store volatile i8 0, ptr addrspace(3) @l
                  ret void
                }}"""
            flags = ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={plan['gpu']}"]
            run(tool(22, "llc"), *flags, input=ir, status=status)


@pytest.mark.parametrize("llvm", [14, 16, 19, 22])
def test_the_module_flags_alone_give_the_planned_code_object(machine, llvm):
    machine.env["PATH"] = real("llvm-22/bin")
    for rocm in ("5.1", "6.2", "7.2"):
        flags = ["--llc", tool(llvm, "llc"), "--no-bitcode", "--rocm-version", rocm]
        plan = machine.plan("gfx90a:xnack-", *flags)
        target = "-mtriple={triple} -mcpu={cpu} -mattr={features}".format(**plan["llvm"]).split()
        code = "define amdgpu_kernel void @k() { ret void }\n" + module_flags(plan)
        run(tool(llvm, "llc"), *target, "-filetype=obj", "-o", machine.root / "k.o", input=code)
        link_and_check(plan, machine.root / "k.o")
        assert list(plan["module_flags"]) == [plan["code_object_flag"]] * (llvm > 16)


def test_clang_23_takes_the_flags_of_env(machine):
    machine.env["PATH"] = real("llvm-22/bin")
    clang = real("llvm-23/bin/clang-23")
    flags = ["--llvm-library", clang, "--device-libs", bitcode()]
    for gpu in ("gfx942:sramecc+:xnack-", "gfx950", "gfx1100"):
        plan = machine.plan(gpu, *flags)
        words = machine.run("env", "--format=clang", "--gpu", gpu, *flags).stdout.split()
        hip = [
            "-x",
            "hip",
            "-nogpuinc",
            "--cuda-device-only",
            "--no-gpu-bundle-output",
            "-S",
            "-o",
            "-",
            "-",
        ]
        done = run(clang, *words, *hip, input="__attribute__((global)) void k() {}")
        assert f'-{gpu}"' in done.stdout and not done.stderr
        assert f".amdhsa_code_object_version {plan['code_object_version']}" in done.stdout


def every_plan(machine, gpus):
    flags = ["--llvm=22", "--no-bitcode", "--exact", "--gpu", " ".join(gpus)]
    return machine.json("plan", *flags, status=None)["plans"]


def test_a_target_id_has_a_setting_exactly_if_clang_takes_it(machine):
    def clang_takes(target):
        hip = [
            "-x",
            "hip",
            "-nogpuinc",
            "-nogpulib",
            "--cuda-device-only",
            "-c",
            "/dev/null",
            "-###",
        ]
        return (
            "invalid target ID"
            not in run(tool(22, "clang"), *hip, f"--offload-arch={target}", status=None).stderr
        )

    asked = [f"{gpu}:{setting}" for gpu in processors(22) for setting in ("xnack+", "sramecc-")]
    planned = {plan["target_id"] for plan in every_plan(machine, asked)}
    assert planned - {"gfx1250", "gfx1251"} == set(filter(clang_takes, asked))


# One instruction of each generation that has the feature.
INSTRUCTIONS = {
    "mfma": ["v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]"],
    "xf32": ["v_mfma_f32_16x16x8_xf32 a[0:3], v[2:3], v[4:5], a[0:3]"],
    "fp8": ["v_cvt_f32_fp8 v1, v3"],
    "fp4": [
        "v_cvt_scalef32_pk_f32_fp4 v[2:3], v2, v3",
        "v_cvt_scalef32_pk8_fp4_f32 v10, v[20:27], v8",
    ],
    "wmma": [
        "v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]",
        "v_wmma_f32_16x16x16_f16 v[8:15], v[0:3], v[4:7], v[8:15]",
        "v_wmma_f32_16x16x32_f16 v[16:23], v[0:7], v[8:15], v[16:23]",
    ],
}


def test_a_plan_has_a_feature_exactly_if_its_instructions_assemble(machine):
    lines = [(feature, line) for feature, group in INSTRUCTIONS.items() for line in group]
    for plan in every_plan(machine, processors(22)):
        assemble = [tool(22, "llvm-mc"), "-triple=amdgcn", f"-mcpu={plan['gpu']}"]
        errors = run(*assemble, input="\n".join(line for _, line in lines), status=None).stderr
        rejected = {int(number) - 1 for number in re.findall(r"<stdin>:(\d+):\d+: error", errors)}
        accepted = {feature for index, (feature, _) in enumerate(lines) if index not in rejected}
        assert accepted == set(plan["features"]) & set(INSTRUCTIONS), plan["gpu"]
