"""isa-probe pins, on real git checkouts."""

import pytest

from support import codes, program, run

LLVM, TRITONS_LLVM = "87d4" * 10, "1f12" * 10


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    return run(program("git"), "-C", folder, *identity, *words).stdout.strip()


def checkout(machine, name, files):
    for file, text in files.items():
        machine.write(f"src/{name}/{file}", text)
    folder = machine.root / "src" / name
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "One"]):
        git(folder, *words)
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def src(machine):
    triton = checkout(
        machine, "triton", {"cmake/llvm-hash.txt": f"\ufeff{TRITONS_LLVM.upper()}\r\n"}
    )
    xla = checkout(
        machine,
        "xla",
        {
            "third_party/llvm/workspace.bzl": f'def repo():\r    LLVM_COMMIT = "{LLVM}"\r',
            "third_party/triton/workspace.bzl": f'    TRITON_COMMIT = "{triton}"\n',
        },
    )
    jax = checkout(
        machine,
        "jax",
        {
            "third_party/xla/revision.bzl": f'XLA_COMMIT = "{xla}"\n',
            "MODULE.bazel": f'archive_override(\n    strip_prefix = "xla-{xla}",\n)\n',
        },
    )
    enzyme = checkout(
        machine, "enzyme", {"workspace.bzl": f'# XLA_COMMIT = "{"0" * 40}"\nJAX_COMMIT = "{jax}"\n'}
    )
    checkout(
        machine, "reactant", {"deps/ReactantExtra/WORKSPACE": f'ENZYMEXLA_COMMIT = "{enzyme}"\n'}
    )
    return machine.root / "src"


def test_the_chain(machine, src):
    git(src / "xla", "pack-refs", "--all")
    git(src / "jax", "checkout", "-q", "--detach")
    found = machine.json("pins", src)
    assert [(pin["parent"], pin["project"], pin["state"]) for pin in found["pins"]] == [
        ("reactant", "enzyme-jax", "same"),
        ("enzyme-jax", "jax", "same"),
        ("jax", "xla", "same"),
        ("xla", "llvm", "unknown"),
        ("xla", "triton", "same"),
        ("triton", "llvm", "unknown"),
    ]
    assert found["notes"] == [] and found["pins"][-1]["commit"] == TRITONS_LLVM


def test_a_checkout_that_has_moved_and_its_remedy(machine, src):
    git(src / "triton", "worktree", "add", "-q", "--detach", tree := machine.root / "a tree")
    git(tree, "commit", "-q", "--allow-empty", "-m", "Two")
    (note,) = machine.json("pins", src / "xla", tree, status=1)["notes"]
    run("sh", "-c", note["remedy"])
    assert machine.json("pins", src / "xla", tree)["notes"] == []


def test_overrides(machine, src):
    machine.write("src/jax/.bazelrc", f"build --override_repository=xla={src}/triton\n")
    with (src / "reactant/deps/ReactantExtra/WORKSPACE").open("a") as file:
        file.write(f'XLA_COMMIT = "{"ab" * 20}"\n')
    found = machine.json("pins", src, status=1)
    assert [pin["parent"] for pin in found["pins"] if pin["state"] == "differs"] == [
        "reactant",
        "jax",
    ]
    assert codes(found["notes"]) == ["pin-mismatch"] * 2


@pytest.mark.parametrize(("revision", "notes"), [(LLVM, []), ("abc123", ["headers-shadow"])])
def test_a_toolchains_headers(machine, src, revision, notes):
    machine.write("opt/rocm/include/llvm/Config/llvm-config.h")
    machine.write(
        "opt/rocm/include/llvm/Support/VCSRevision.h", f'#define LLVM_REVISION "{revision}"'
    )
    assert codes(machine.json("pins", src)["notes"]) == notes


def test_what_is_no_checkout(machine):
    assert "no checkout" in machine.run("pins", machine.root, status=2).stderr
    assert "absent" in machine.run("pins", machine.root / "absent", status=2).stderr


def test_a_file_that_cannot_be_read_hides_no_mismatch(machine, src):
    (pin := src / "reactant/deps/ReactantExtra/WORKSPACE").unlink()
    pin.symlink_to(pin.name)
    assert str(pin) in str(machine.json("pins", src, status=3)["notes"])
    (src / "xla/third_party/triton/workspace.bzl").write_text(f'TRITON_COMMIT = "{"1" * 40}"')
    machine.run("pins", src, status=1)
