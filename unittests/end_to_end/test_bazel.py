"""A consumer's Bazel build, with downloads turned off.

The system's packages stand in for the consumer's own repositories, under XLA's names for them.
"""

import os
import re
import shutil

import pytest

from support import BUILD, SOURCE, bitcode, program, real, run

pytestmark = [pytest.mark.adoption, pytest.mark.xdist_group("bazel")]
OUR_BUILD_FILES = "".join(
    path.read_text() for path in [SOURCE / "BUILD.bazel", *SOURCE.glob("*/BUILD.bazel")]
)
# By repository name: the module's name, and the packages that pkg-config knows it by.
LIBRARIES = {
    "com_google_absl": (
        "abseil-cpp",
        "absl_statusor absl_cord absl_str_format absl_time absl_hash",
    ),
    "com_googlesource_code_re2": ("re2", "re2"),
    "com_google_googletest": ("googletest", "gmock gtest_main"),
    "cli11": ("cli11", "CLI11"),
}
# Bazel itself asks for these, and a C++ build uses nothing of them.
UNUSED = "apple_support bazel_skylib buildozer protobuf zlib"
UNUSED += " rules_java rules_license rules_proto rules_python"
NATIVE_RULES = "".join(
    f"def {rule}(**arguments):\n    native.{rule}(**arguments)\n"
    for rule in ("cc_library", "cc_binary", "cc_test", "cc_toolchain", "cc_toolchain_suite")
)


def repository(machine, module, files=()):
    files = {"WORKSPACE": "", "BUILD": "", "MODULE.bazel": f'module(name = "{module}")'} | dict(
        files
    )
    for name, text in files.items():
        machine.write(f"repositories/{module}/{name}", text)


def stand_ins(machine):
    """Returns the folder that holds a repository for each module."""
    for name, (module, packages) in LIBRARIES.items():
        flags = run(program("pkg-config"), "--libs", *packages.split()).stdout.split()
        public = 'visibility = ["//visibility:public"]'
        files = {"BUILD": f'cc_library(name = "system", linkopts = {flags}, {public})\n'}
        for package, named in set(re.findall(rf'"@{name}/?/?([\w/]*):?(\w*)"', OUR_BUILD_FILES)):
            target = named or os.path.basename(package) or name
            build = os.path.join(package, "BUILD")
            files[build] = (
                files.get(build, "") + f'alias(name = "{target}", actual = "//:system", {public})\n'
            )
        repository(machine, module, files)
    rules = {
        f"cc/{name}.bzl": NATIVE_RULES for name in ("defs", "cc_library", "cc_binary", "cc_test")
    }
    repository(machine, "rules_cc", rules | {"cc/BUILD": ""})
    nothing = "".join(
        f"def {rule}(**_):\n    pass\n" for rule in ("bzl_library", "py_binary", "py_test")
    )
    idle = {"bzl_library.bzl": nothing, "python/defs.bzl": nothing, "python/BUILD": ""}
    idle |= {
        "java/BUILD": "",
        "java/extensions.bzl": "toolchains = module_extension(lambda _: None)",
    }
    for module in UNUSED.split():
        repository(machine, module, idle)
    return machine.root / "repositories"


def bazel(machine, flags, *command):
    consumer = machine.root / "consumer"
    shutil.copytree(SOURCE / "tools/examples/consumer", consumer, dirs_exist_ok=True)
    common = ["--experimental_repository_disable_download", "--cxxopt=-std=c++17"]
    common += [f"--test_env=ISAPROBE_TEST_TOOLS={BUILD}/test-tools", "--test_env=CI"]
    common += ["--test_output=errors", f"--repo_env=LLVM_CONFIG={real('llvm-22/bin/llvm-config')}"]
    common += ["--noincompatible_sandbox_hermetic_tmp"]  # The checkout may be under /tmp.
    (consumer / ".bazelrc").write_text("".join(f"common {flag}\n" for flag in common + flags))
    env = os.environ | {"JAVA_HOME": str(real("bazel/lib/jvm"))}
    done = run(
        real("bazel/bin/bazel"),
        "--batch",
        f"--output_base={machine.root}/out",
        *command,
        cwd=consumer,
        env=env,
    )
    return done.stdout if command[0] == "cquery" else consumer / "bazel-bin"


def check_compiler(built):
    env = {"ISA_PROBE_PTXAS": real("cuda-12.9/bin/ptxas")}
    assert "bytes of cubin" in run(built / "compiler", "sm_90", env=env).stdout


def workspace(machine):
    """Writes the consumer's WORKSPACE, and returns the flags that go with it."""
    folder = stand_ins(machine)
    lines = [f'local_repository(name = "isaprobe", path = "{SOURCE}")']
    lines += [
        f'local_repository(name = "{name}", path = "{folder / module}")'
        for name, (module, _) in LIBRARIES.items()
    ]
    lines += [
        'load("@isaprobe//bazel:llvm.bzl", "installed_llvm")',
        'installed_llvm(name = "llvm-project")',
        'load("@isaprobe//bazel:codecs.bzl", "installed_codecs")',
        'installed_codecs(name = "isaprobe_codecs")',
    ]
    machine.write("consumer/WORKSPACE", "\n".join(lines))
    return ["--noenable_bzlmod"] + [
        f"--override_repository={name}={folder / name}"
        for name in ("rules_cc", "bazel_skylib", "rules_python")
    ]


def test_workspace(machine):
    targets = ["//...", "@isaprobe//...", "--test_filter=-Law.*"]  # Too slow unoptimised.
    built = bazel(machine, workspace(machine), "test", *targets)
    check_compiler(built)
    env = {"ISA_PROBE_PTXAS": real("cuda-12.9/bin/ptxas")}
    run(built / "lowering", machine.root / "consumer/sine.ll", "sm_90", env=env)
    cli = built / "external/isaprobe/tools/bin/isa-probe"
    run(
        cli,
        "verify",
        "--gpu=gfx942",
        "--device-libs",
        bitcode(),
        env={"ROCM_PATH": real("llvm-22")},
    )


@pytest.mark.consumers
def test_one_back_end(machine):
    flags = workspace(machine)
    for kept, left_out in ("NVPTX", "AMDGPU"), ("AMDGPU", "NVPTX"):
        chosen = [*flags, f"--define=isaprobe_back_ends={kept.lower()}"]
        needs = bazel(machine, chosen, "cquery", "deps(@isaprobe//:codegen)")
        assert f"llvm:{kept}CodeGen" in needs and f"llvm:{left_out}" not in needs
        bazel(machine, chosen, "test", "@isaprobe//unittests", "--test_filter=-Law.*")


@pytest.mark.consumers
def test_bzlmod_with_the_consumers_own_llvm(machine):
    folder = stand_ins(machine)
    # Bazel carries this repository, but not as a module.
    shutil.copytree(
        next(real("bazel").glob("share/bazel/install/*/platforms")), folder / "platforms"
    )
    host = 'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")'
    (folder / "platforms/MODULE.bazel").write_text(f'module(name = "platforms")\n{host}')
    (documented,) = re.findall(
        r"```starlark\n(bazel_dep.*?)```", (SOURCE / "docs/embedding.md").read_text(), re.S
    )
    lines = [
        'bazel_dep(name = "rules_cc")',
        'bazel_dep(name = "abseil-cpp", repo_name = "com_google_absl")',
    ]
    lines += [
        'own_llvm = use_repo_rule("//:own.bzl", "installed_llvm")',
        'own_llvm(name = "llvm-project")',
    ]
    machine.write("consumer/MODULE.bazel", "\n".join([*lines, documented]))
    machine.write("consumer/own.bzl", (SOURCE / "bazel/llvm.bzl").read_text())
    machine.write("consumer/WORKSPACE.bzlmod")
    registry = machine.write("registry/bazel_registry.json", "{}").parent
    flags = [
        "--enable_bzlmod",
        "--noenable_workspace",
        "--lockfile_mode=off",
        f"--registry={registry.as_uri()}",
    ]
    shutil.rmtree(folder / "bazel_skylib")  # Only a WORKSPACE asks for it.
    flags += [f"--override_module={path.name}={path}" for path in folder.iterdir()]
    flags.append(f"--override_module=isaprobe={SOURCE}")
    check_compiler(bazel(machine, flags, "build", "//:compiler"))
    llvms = [path.name for path in machine.root.glob("out/external/*llvm-project") if path.is_dir()]
    assert len(llvms) == 1 and llvms[0].startswith("_main"), llvms
