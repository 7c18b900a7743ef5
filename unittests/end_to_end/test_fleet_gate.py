"""One environment against machines that are named, or that snapshots describe."""

import pytest

from environments import (
    SITE,
    add_jax,
    add_metadata,
    add_nvcc_wheel,
    add_torch,
    add_wheel,
    errors,
    kernel_library,
    list_files,
)
from support import CLI, Machine, run


def table(text):
    rows = text[text.index("Package ") :].split("\n\n")[0]
    return [row.split() for row in rows.splitlines()]


def test_one_image_against_named_machines_and_against_snapshots(sound, tmp_path):
    expected = [
        ["Package", "Version", "sm_75@12.2", "sm_90@12.8", "sm_100@13.0"],
        ["torch", "2.6.0", "works", "works", "fails"],
        ["vision", "0.21.0", "fails", "works", "fails"],
    ]
    image = ["--python", sound.root / "v"]
    named = sound.run("check", *image, "--gpu=T4@535,H100@570,B200@580", status=1)
    assert table(named.stdout) == expected
    for index, (level, gpu) in enumerate([(12020, "7 5"), (12080, "9 0"), (13000, "10 0")]):
        node = Machine(tmp_path / str(index))
        node.nvidia(f"level {level}", f"gpu {gpu} GPU-a")
        node.run("snapshot", "-o", sound.path(f"nodes/{index}.json"))
    stored = sound.run("check", *image, "--snapshot", sound.root / "nodes", status=1)
    assert table(stored.stdout) == expected
    for index, status in enumerate([1, 0, 1]):
        sound.run("check", *image, "--snapshot", sound.root / f"nodes/{index}.json", status=status)


@pytest.mark.parametrize(("name", "status"), [("cusparselt", 0), ("cudnn", 1)])
def test_a_vendors_wheel_with_no_kernels_for_an_old_gpu(machine, name, status):
    wheel = f"nvidia-{name}-cu12"
    file = kernel_library(machine, f"{SITE}/nvidia/{name}/lib/lib{name}.so.9", "80@12.6 90@12.6")
    list_files(add_metadata(machine, wheel, "9.1"), file)
    add_torch(machine, needs=[wheel])
    rows = table(machine.run("check", "--gpu=V100@535,H100@570", status=status).stdout)
    assert ([wheel, "9.1", "fails", "works"] in rows) == bool(status)


@pytest.mark.parametrize(
    ("gpus", "fix"),
    [
        ("B200@580", "torch==2.16.0"),
        ("H100@570,B200@580", "torch==2.10.0"),
        ("V100@580,B200@580", "torch==2.10.0"),
        ("P100@535,B200@580", "serves both sm_60@12.2 and sm_100@13.0"),
    ],
)
def test_a_fix_serves_the_whole_fleet(machine, gpus, fix):
    add_torch(machine)
    remedies = [error["remedy"] for error in errors(machine, f"--gpu={gpus}")]
    assert remedies and all(fix in remedy for remedy in remedies)


def test_a_fleets_triton_is_not_too_new_for_its_oldest_driver(machine):
    add_wheel(machine, "triton-3.0.0")
    (error,) = errors(machine, "--gpu=H100@570,B200@580")
    assert "triton==3.8.0" in error["remedy"]


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        (["0: $", "srun: job 7 is queued", "1: a warning", "1: $"], 0),
        (["0: $", "1: slurmstepd: error: execve() failed"], 3),
        (["0: $", "2: $"], 3),
        (["node1: $", "node2: ssh: connection refused"], 3),
    ],
)
def test_a_rank_with_no_snapshot_does_not_pass_the_gate(sound, tmp_path, lines, status):
    node = Machine(tmp_path / "node")
    node.nvidia("level 12080", "gpu 9 0 GPU-a")
    snapshot = node.run("snapshot").stdout.strip()
    log = sound.write("nodes.txt", "\n".join(lines).replace("$", snapshot) + "\n")
    sound.run("check", "--python", sound.root / "v", "--snapshot", log, status=status)
    sound.run("inspect", sound.root / SITE / "vision", "--snapshot", log, status=status)


def test_the_env_command_of_a_fix_cures_the_named_driver(machine):
    add_wheel(machine, "triton-3.9.0")
    add_nvcc_wheel(machine, "12.9")
    (error,) = errors(machine, "--gpu=H100@570")
    flags = error["remedy"].partition("$(isa-probe ")[2].partition(")")[0].split()
    script = 'eval "$("$0" "$@")" && "$0" check --gpu=H100@570'
    run("/bin/sh", "-c", script, CLI, *flags, env=machine.env)


def test_jax_on_a_driver_that_no_plugin_runs_on(machine):
    add_jax(machine)
    for error in errors(machine, "--gpu=A100@470"):
        assert "pip" not in error["remedy"], error
