"""`fleet` on what real launchers make of many snapshots at once."""

import getpass
import os
import socket
import subprocess
import time

import pytest

from environments import add_jax, add_nvcc_wheel, add_wheel
from support import program, run

NODES = 4


@pytest.fixture
def node(machine):
    """The command that each rank runs. The last rank has an older driver."""
    machine.nvidia("level 12080", *[f"gpu 9 0 GPU-{i}" for i in range(8)])
    machine.cuda("usr/local/cuda")
    add_wheel(machine, "triton-3.0.0")
    add_jax(machine)
    add_nvcc_wheel(machine, "12.9")
    script = f"""
        [ "$SLURM_PROCID$PMI_RANK$OMPI_COMM_WORLD_RANK" = {NODES - 1} ] && set -- "$@" --driver=12.4
        unset LD_LIBRARY_PATH; PATH=/nonexistent CC=cc PYTHONPATH=$PADDING exec "$@" """
    return ["sh", "-c", script, "sh", *machine.argv("snapshot", "--python", machine.root / "v")]


def check_fleet(machine, launcher, node, padding=""):
    output = run(*launcher, *node, env=os.environ | {"PADDING": padding}, timeout=120).stdout
    groups = machine.json("fleet", input=output)["groups"]
    assert [group["count"] for group in groups] == [NODES - 1, 1]
    assert "12.4" in groups[1]["facts"]["driver"]
    assert [found["name"] for found in groups[0]["frameworks"]] == ["triton", "jax"]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture
def srun(tmp_path, monkeypatch):
    """A cluster of its own, on the loopback interface."""
    user = getpass.getuser()
    settings = f"""
        ClusterName=test SlurmctldHost=localhost SlurmctldPort={free_port()}
        AuthType=auth/none CredType=cred/none SlurmUser={user} SlurmdUser={user}
        CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
        ProctrackType=proctrack/pgid MpiDefault=none StateSaveLocation={tmp_path}/state
        SlurmdSpoolDir={tmp_path}/%n SlurmdPidFile={tmp_path}/%n.pid
        SlurmctldPidFile={tmp_path}/controller.pid""".split()
    names = [f"n{index}" for index in range(NODES)]
    settings += [f"NodeName={name} NodeHostname=localhost Port={free_port()}" for name in names]
    settings += ["PartitionName=all Nodes=ALL Default=YES"]
    (tmp_path / "slurm.conf").write_text("\n".join(settings) + "\n")
    monkeypatch.setenv("SLURM_CONF", str(tmp_path / "slurm.conf"))
    commands = [[program("slurmctld"), "-D"], *([program("slurmd"), "-D", "-N", n] for n in names)]
    daemons = [subprocess.Popen(command) for command in commands]
    try:
        deadline = time.monotonic() + 60
        while run("sinfo", "-ho%D %t", status=None).stdout != f"{NODES} idle\n":
            assert time.monotonic() < deadline and all(d.poll() is None for d in daemons)
            time.sleep(0.2)
        yield [program("srun"), f"--nodes={NODES}"]
    finally:
        for daemon in daemons:
            daemon.terminate()
        for daemon in daemons:
            daemon.wait()


# Too long for one write to a pipe even when it is packed, so that the launcher must cut it.
LONG = os.urandom(40_000).hex()


def test_open_mpi_carries_frameworks(machine, node):
    mpirun = [program("mpirun.openmpi"), "--allow-run-as-root", "--oversubscribe"]
    check_fleet(machine, [*mpirun, "-n", str(NODES), "--tag-output"], node)


@pytest.mark.launchers
def test_slurm(machine, node, srun):
    check_fleet(machine, [*srun, "--label"], node)
    check_fleet(machine, [*srun, "--label"], node, LONG)
    # Slurm forwards 1024 bytes at a time, so without labels it is chance whether the lines mix.
    result = machine.json("fleet", input=run(*srun, *node, timeout=120).stdout, status=None)
    if result.get("errors"):
        assert "srun --label" in result["errors"][0]["remedy"]
    else:
        assert [group["count"] for group in result["groups"]] == [NODES - 1, 1]


@pytest.mark.launchers
def test_mpich(machine, node):
    mpiexec = [program("mpiexec.mpich"), "-n", str(NODES)]
    check_fleet(machine, mpiexec, node)
    check_fleet(machine, [*mpiexec, "-l"], node)
    check_fleet(machine, [*mpiexec, "-l"], node, LONG)
