"""What is judged in a container image. test_image_files.py is about how one is read."""

import json
import os
import re
import shutil

import pytest

from environments import SITE, add_metadata, add_package, add_torch, kernel_library, library
from generated import Case, Tools
from images import LIBRARIES, PYTHON, Image, add_system, ask
from support import BUILD, CLI, SOURCE, codes, need, program, real, run

SEEDS = int(os.environ.get("ISAPROBE_SEEDS", "96")) // 6
HOPPER = "--gpu=H100@570"
PATH = "/v/bin:/usr/bin"


def add_venv(machine, folder="v"):
    machine.write(f"{folder}/pyvenv.cfg", "home = /usr/bin\nversion = 3.11.2\n")
    machine.link(f"{folder}/bin/python", "/usr/bin/python3")


@pytest.fixture
def root(machine):
    add_system(machine.root)
    add_torch(machine)
    add_venv(machine)
    return machine


def pack(machine, *flags, **variables):
    layout = machine.root.with_name("layout")
    shutil.rmtree(layout, ignore_errors=True)
    return Image(layout).insert(machine.root).configure(*flags, **variables).layout


def said(checks):
    return "\n".join(each["message"] for each in checks["checks"])


@pytest.mark.unsanitized
def test_an_image_has_the_verdict_of_its_environment(tmp_path):
    tools = Tools(tmp_path)
    add_system(tmp_path / "system")
    base = Image(tmp_path / "base").insert(tmp_path / "system")
    statuses = []
    for seed in range(SEEDS):
        folder = tmp_path / str(seed)
        case = Case(seed, folder, tools)
        check = [CLI, "check", "--python", case.venv, HOPPER]
        statuses.append(run(*check, env=case.env, cwd=folder, status=None).returncode)
        image = Image(tmp_path / "layout")
        shutil.copytree(base.layout, image.layout, dirs_exist_ok=True)
        variables = case.env | {"PATH": f"{case.venv}/bin:/usr/bin"}
        image.insert(folder, folder).configure(f"--config.workingdir={folder}", **variables)
        shutil.rmtree(folder)
        ask("check", image.layout, HOPPER, status=statuses[-1])
        shutil.rmtree(image.layout)
    assert {0, 1} <= set(statuses)


def test_check_report_inspect_and_snapshot_take_an_image(root, tmp_path):
    image = pack(root, PATH=PATH)
    assert "the environment /v was judged" in said(ask("check", image, HOPPER))
    assert codes(ask("check", image, "--gpu=B200@580", status=1)["errors"]) == ["no-kernels"]
    assert [each["name"] for each in ask("report", image)["frameworks"]] == ["torch"]
    assert [each["name"] for each in ask("inspect", image, HOPPER)["packages"]] == ["torch 2.6.0"]
    file = f"/{SITE}/torch/lib/libtorch_cuda.so"
    assert ask("inspect", image, file, "--gpu=B200", status=1)["files"][0]["path"] == file
    (tmp_path / "image.json").write_text(json.dumps(ask("snapshot", image)))
    for gpu, status in ("H100@570", 0), ("B200@580", 1):
        run(CLI, "check", "--snapshot", tmp_path / "image.json", "--gpu", gpu, status=status)


def test_the_python_module_takes_one_too(root, isaprobe):
    prober = isaprobe.Prober(llvm=22)
    image = pack(root, PATH=PATH)
    assert isaprobe.doctor.check(prober, gpus=["H100@570"], image=image).passed
    assert not isaprobe.doctor.check(prober, gpus=["B200@580"], image=image).passed
    with pytest.raises(isaprobe.BadInput, match="No such file"):
        isaprobe.doctor.check(prober, gpus=["H100@570"], image=image / "absent")


def test_each_node_gives_only_its_gpus_and_driver(root, tmp_path):
    (tmp_path / "nodes").mkdir()
    for name, gpu in ("a", "H100"), ("b", "B200"):
        run(CLI, "snapshot", "--gpu", gpu, "--driver=13.0", "-o", tmp_path / f"nodes/{name}.json")
    image = pack(root, PATH=PATH)
    ask("check", image, "--snapshot", tmp_path / "nodes/a.json")
    (error,) = ask("check", image, "--snapshot", tmp_path / "nodes", status=1)["errors"]
    assert "sm_100" in error["message"]


def test_the_manuals_job_gates_a_lock_and_an_image(root, tmp_path):
    Image(tmp_path / "layout").insert(root.root).copy("docker-archive", tmp_path / "app.tar")
    wheel = 'wheels = [{ url = "warp_lang-1.17.0-py3-none-manylinux_2_28_x86_64.whl" }]'
    (tmp_path / "uv.lock").write_text(
        'version = 1\n[manifest]\nrequirements = [{ name = "warp-lang" }]\n[[package]]\n'
        f'name = "warp-lang"\nversion = "1.17.0"\nsource = {{ registry = "r" }}\n{wheel}\n'
    )
    steps = re.findall(r"- run: isa-probe (.*)", (SOURCE / "docs/fleet.md").read_text())
    assert len(steps) == 2
    (tmp_path / "nodes").mkdir()
    for driver, status in ("570", 0), ("470", 1):
        node = tmp_path / f"nodes/{driver}.json"
        run(CLI, "snapshot", "--sysroot", node.parent, "--gpu=A100", "--driver", driver, "-o", node)
        for step in steps:
            run(CLI, *step.split(), cwd=tmp_path, status=status)


def test_the_images_settings_choose_the_environment(root):
    shutil.copytree(root.root / "v", root.root / "app/.venv", symlinks=True)
    (root.root / "app/.venv" / SITE[2:] / "nvidia/all/lib/libcudart.so.12").unlink()
    ask("check", pack(root, PATH=PATH), HOPPER)
    ask("check", pack(root, VIRTUAL_ENV="/v"), HOPPER)
    ask("check", pack(root, "--config.entrypoint=/v/bin/python"), HOPPER)
    ask("check", pack(root, "--config.workingdir=/app"), HOPPER, status=1)
    ask("check", pack(root, PATH="/app/.venv/bin"), HOPPER, status=1)
    ask("check", pack(root, PATH="/app/.venv/bin"), HOPPER, "--python=/v")
    image = pack(root)
    searched = said(ask("check", image, HOPPER, status=1))
    assert "/v was judged" in searched and "/app/.venv was judged" in searched
    assert "in the image" in str(ask("check", image, "--python", BUILD, status=2))


def test_an_image_in_which_nothing_is_judged_does_not_pass(machine):
    add_system(machine.root)
    image = pack(machine)
    assert "nothing was judged" in said(ask("check", image, HOPPER, status=3))
    ask("inspect", image, HOPPER, status=3)
    for sysroot in (machine.root, image):
        run(CLI, "check", "--sysroot", sysroot, HOPPER, status=3)


@pytest.mark.parametrize("way", ["runpath", "link", "variable", "climbing link"])
def test_the_checking_machines_libraries_do_not_count(root, tmp_path, way):
    outside = library(root, "../outside/libhelper.so.1", "int helper;").resolve()
    folder = outside.parent if way == "runpath" else "$ORIGIN"
    source = "extern int helper; int* PyInit__C = &helper;"
    kernel_library(root, f"{SITE}/k/_C.so", "90@12.6", source, outside, f"-Wl,-rpath,{folder}")
    add_package(root, "k", "1.0")
    if "link" in way:
        root.link(f"{SITE}/k/{outside.name}", "../" * 30 * (way != "link") + str(outside))
    env = {"LD_LIBRARY_PATH": outside.parent} if way == "variable" else {}
    run(CLI, "check", "--python", root.root / "v", HOPPER, env=env)
    for image in (pack(root, PATH=PATH), root.root):
        assert codes(ask("check", image, HOPPER, env=env, status=1)["errors"]) == [
            "library-missing"
        ]
    run(CLI, "check", "--sysroot", root.root, HOPPER, env=env, status=1)
    root.install(str(outside)[1:], outside)
    ask("check", pack(root, PATH=PATH, **env), HOPPER)


def test_the_checking_machines_variables_do_not_count(root, tmp_path):
    image = pack(root, PATH=PATH)
    env = {"VIRTUAL_ENV": BUILD / "venv", "PYTHONPATH": real("triton-3.0.0"), "CUDA_HOME": tmp_path}
    assert ask("check", image, HOPPER, env=env) == ask("check", image, HOPPER)


@pytest.mark.unsanitized
def test_nothing_of_the_image_is_run_or_loaded(root, tmp_path):
    shutil.copytree(real("triton-3.0.0"), root.root / SITE, dirs_exist_ok=True)
    for name in ("filelock", "setuptools"):
        add_metadata(root, name, "70.0")
    for name in ("ptxas", "nvcc", "cc", "gcc", "rocminfo", "ld.lld", "llc"):
        root.script(f"usr/bin/{name}", "")
    root.install(f"{LIBRARIES}/libnvJitLink.so.12", need(BUILD / "lib/libstand_in_driver.so"))
    trace = tmp_path / "trace"
    strace = [program("strace"), "-f", "-y", "-o", trace, "-e", "trace=execve,mmap"]
    for command in ("check", "report", "snapshot"):
        gpu = HOPPER if command == "check" else "--gpu=H100"
        done = run(*strace, CLI, command, "--image", root.root, gpu, env={}, status=None)
        assert "triton" in done.stdout
        calls = trace.read_text().splitlines()
        assert len([call for call in calls if "execve(" in call]) == 1
        assert not [call for call in calls if "PROT_EXEC" in call and str(root.root) in call]


REQUIRE = "cuda>=12.4 brand=tesla,driver>=535,driver<536 brand=nvidia,driver>=535,driver<536"


@pytest.mark.parametrize(
    ("gpu", "variables", "status"),
    [
        ("H100@570", {}, 0),
        ("H100@535", {}, 0),
        ("H100@525", {}, 1),
        ("RTX 3090@535", {}, 1),
        ("sm_86@535", {}, 3),
        ("H100@525", {"NVIDIA_DISABLE_REQUIRE": "true"}, 0),
        ("H100@570", {"NVIDIA_REQUIRE_ARCH": "arch>=10.0"}, 1),
        ("H100@570", {"NVIDIA_REQUIRE_DRIVER": "drivers>=1"}, 1),
    ],
)
def test_nvidia_require_is_evaluated_for_each_machine(root, gpu, variables, status):
    image = pack(root, PATH=PATH, NVIDIA_REQUIRE_CUDA=REQUIRE, **variables)
    checks = ask("check", image, "--gpu", gpu, status=status)
    assert ("image-requires" in codes(checks["checks"])) == (status != 0)


def test_cuda_compat_is_taken_as_the_runtime_takes_it(root):
    kernel_library(root, f"{SITE}/new/_C.so", "80@13.1 90@13.1", "int PyInit__C;")
    add_package(root, "new", "1.0")
    ask("check", pack(root, PATH=PATH), "--gpu=H100@535", status=1)
    library(root, "usr/local/cuda/compat/libcuda.so.580.65.06")
    root.link("usr/local/cuda/compat/libcuda.so.1", "libcuda.so.580.65.06")
    image = pack(root, PATH=PATH)
    assert "takes the place of driver 535" in said(ask("check", image, "--gpu=H100@535"))
    assert "804" in said(ask("check", image, "--gpu=RTX 3090@535", status=1))
    assert "cuda-compat" not in said(ask("check", image, "--gpu=H100@590"))
    forced = pack(root, PATH=PATH, LD_LIBRARY_PATH="/usr/local/cuda/compat")
    assert "803" in said(ask("check", forced, "--gpu=H100@590", status=1))


def test_the_drivers_libraries_come_from_the_runtime(root):
    stub = library(root, "usr/local/cuda/lib64/stubs/libcuda.so.1", "int cuInit;")
    source = "extern int cuInit; int* PyInit__C = &cuInit;"
    kernel_library(root, f"{SITE}/k/_C.so", "90@12.6", source, stub)
    add_package(root, "k", "1.0")
    ask("check", pack(root, PATH=PATH), HOPPER)
    image = pack(root, PATH=PATH, LD_LIBRARY_PATH="/usr/local/cuda/lib64/stubs")
    assert "driver-stub" in codes(ask("check", image, HOPPER, status=1)["errors"])


@pytest.mark.parametrize("is_linked", [True, False])
def test_a_program_outside_of_python_is_judged(machine, is_linked):
    add_system(machine.root)
    runtime = library(machine, "usr/local/cuda/lib64/libcudart.so.12", "int cudaMalloc;")
    source = "extern int cudaMalloc; int* back_end = &cudaMalloc;"
    back_end = kernel_library(machine, "app/libggml-cuda.so", "80@12.6 90@12.6", source, runtime)
    flags = [f"-Wl,-rpath,$ORIGIN,-rpath-link,{runtime.parent},--no-as-needed", back_end]
    compiler = [program("cc"), "-xc", "-", "-xnone", "-o", machine.path("app/server")]
    run(*compiler, *flags * is_linked, input="int main() {}")
    image = pack(machine, LD_LIBRARY_PATH="/usr/local/cuda/lib64")
    ask("check", image, HOPPER)
    assert codes(ask("check", image, "--gpu=T4@570", status=1)["errors"]) == ["no-kernels"]
    assert ask("inspect", image, "--gpu=T4", status=1)["files"][0]["path"] == "/app/libggml-cuda.so"
    assert codes(ask("check", pack(machine), HOPPER, status=1)["errors"]) == ["library-missing"]


def test_a_build_or_a_lock_is_not_judged_in_an_image(root):
    for flags in (["--build"], ["--lock", root.write("requirements.txt")]):
        assert codes(ask("check", root.root, HOPPER, *flags, status=2)["errors"]) == ["bad-option"]


@pytest.fixture
def two(root):
    """Beside the sound /v, there is /opt/conda/envs/app, which has lost a library."""
    shutil.copytree(root.root / "v", root.root / "opt/conda/envs/app", symlinks=True)
    (root.root / "opt/conda/envs/app" / SITE[2:] / "nvidia/all/lib/libcudart.so.12").unlink()
    root.write("opt/conda/envs/app/bin/serve", "#!/opt/conda/envs/app/bin/python\n").chmod(0o755)
    root.link("usr/bin/serve", "/opt/conda/envs/app/bin/serve")
    root.script("start.sh", "# python old.py\n. /opt/conda/envs/app/bin/activate\nexec python a.py")
    return root


def starting(*words):
    return [f"--config.cmd={word}" for word in words]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("python a.py", 0),
        ("serve", 1),
        ("/start.sh", 1),
        ("conda run -n app python a.py", 1),
        ("env PATH=/opt/conda/envs/app/bin python -m a", 1),
        ("/usr/bin/python3 a.py", 3),
        ("/usr/bin/python3", 0),
        ("/gone/bin/python a.py", 3),
        ("python -m pip list; /usr/bin/python3 a.py", 3),
        ("CUDA_FORCE_PTX_JIT=1 python first.py; python a.py", 0),
        ("CUDA_FORCE_PTX_JIT=1 python a.py", 1),
        ("poetry run /usr/bin/python3 a.py", 0),
        (". $UNSET/bin/activate; /usr/bin/python3 a.py", 0),
    ],
)
def test_the_python_that_the_command_starts_is_judged(two, words, status):
    ask("check", pack(two, *starting(*words.split()), PATH=PATH), HOPPER, status=status)


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (". /v/bin/activate 2>/dev/null # the sound one", 0),
        ("if true; then\n. /v/bin/activate\nfi", 1),
        ("case $1 in\nactivate|deactivate) ;;\nesac\n. /v/bin/activate", 0),
    ],
)
def test_an_environment_that_a_branch_may_leave_in_use_is_judged(two, script, status):
    two.write("go.sh", f"{script}\nexec python a.py\n")
    image = pack(two, *starting("sh", "/go.sh"), PATH="/opt/conda/envs/app/bin")
    ask("check", image, HOPPER, status=status)


def test_the_users_own_packages_and_those_beside_the_script_are_judged(root):
    root.write("etc/passwd", "app:x:1000:1000::/home/app:/bin/sh\n")
    site = f"home/app/.local/lib/{PYTHON.name}/site-packages"
    for folder in site, "app":
        kernel_library(root, f"{folder}/ops/_C.so", "70@12.6", "int PyInit__C;")
        root.write(f"{folder}/ops/__init__.py")
    ask("check", pack(root, PATH=PATH), HOPPER)
    for flags, path in [
        (["--config.user=1000"], "/usr/bin"),
        (["--config.workingdir=/app", *starting("python", "main.py")], PATH),
    ]:
        found = ask("check", pack(root, *flags, PATH=path), HOPPER, status=1)["errors"]
        assert codes(found) == ["no-kernels"]


def test_an_environment_that_came_without_its_python_fails(root):
    (root.root / "usr/bin" / PYTHON.name).unlink()
    image = pack(root, *starting("python", "a.py"), PATH=PATH)
    assert "/v/bin/python cannot start" in said(ask("check", image, HOPPER, status=1))


def test_the_commands_program_is_judged_wherever_it_is(root):
    runtime = library(root, "usr/local/cuda/lib64/libcudart.so.12", "int cudaMalloc;")
    middle = library(root, "usr/local/lib/libback.so", "", runtime)
    flags = [f"-Wl,-rpath,/usr/local/lib,-rpath-link,{runtime.parent},--no-as-needed", middle]
    server = root.path("usr/share/app/server")
    run(program("cc"), "-xc", "-", "-xnone", "-o", server, *flags, input="int main() {}")
    start = "/usr/share/app/server"
    assert "libcudart.so.12" in said(ask("check", pack(root, *starting(start)), HOPPER, status=1))
    ask(
        "check",
        pack(root, *starting("env", "LD_LIBRARY_PATH=/usr/local/cuda/lib64", start)),
        HOPPER,
    )
    root.write("etc/ld.so.conf.d/cuda.conf", "/usr/local/cuda/lib64 # the runtime\n")
    ask("check", pack(root, *starting(start)), HOPPER)
    (root.root / "lib64").unlink()
    assert "cannot start" in said(ask("check", pack(root, *starting(start)), HOPPER, status=1))


def test_settings_that_take_cuda_away_fail(root):
    for capabilities, status in ("utility", 1), ("compute,utility", 0), ("all", 0):
        image = pack(root, PATH=PATH, NVIDIA_DRIVER_CAPABILITIES=capabilities)
        ask("check", image, HOPPER, status=status)
    library(root, "opt/lib/libcuda.so.1")
    image = pack(root, PATH=PATH, LD_LIBRARY_PATH="/opt/lib")
    assert codes(ask("check", image, HOPPER, status=1)["errors"]) == ["driver-stub"]
    kernel_library(root, "app/libk.so", "90@12.6")
    shutil.rmtree(root.root / "v")
    ask("check", pack(root), HOPPER)
    ask("check", pack(root, CUDA_FORCE_PTX_JIT=1), HOPPER, status=1)


def test_a_changed_config_is_refused(root):
    image = pack(root, PATH=PATH, MARK="first")
    for blob in image.glob("blobs/*/*"):
        blob.write_bytes(blob.read_bytes().replace(b"MARK=first", b"MARK=other"))
    assert "is damaged" in str(ask("check", image, HOPPER, status=2))
