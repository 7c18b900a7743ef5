"""The manual's examples run, and its lists are complete."""

import os
import re
import shlex

import pytest

from support import BUILD, CLI, SOURCE, flat, need, real, run

pytestmark = pytest.mark.unsanitized
PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


def read(pattern):
    return "\n".join(path.read_text() for path in SOURCE.glob(pattern) if path.is_file())


def blocks(language):
    found = re.findall(rf"```{language}\n(.*?)```", read("README.md") + read("docs/*.md"), re.S)
    assert found
    return found


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```console" in p.read_text()], ids=lambda p: p.name
)
def test_console_examples(machine, page):
    machine.nvidia("level 12060", "gpu 9 0 GPU-a", "gpu 9 0 GPU-b", release="560.35.05")
    machine.cuda("usr/local/cuda", "12.6")
    machine.install("usr/local/cuda-13.5/bin/nvlink", real("cuda-13.5/bin/nvlink"))
    machine.install("usr/local/cuda/bin/fatbinary", real("cuda-13.1/bin/fatbinary"))
    machine.install("sine.ll", SOURCE / "tools/examples/consumer/sine.ll")
    machine.rocm("opt/rocm")
    machine.link(".venv/lib/python3.11/site-packages", real("triton-3.0.0"))
    more = machine.write("more/filelock-3.0.dist-info/METADATA", "Name: filelock\n").parents[1]

    def check(match):
        command, shown = match[1], match[2]
        # As /proc/self/cwd, the sysroot is short enough to leave the lines wrapped much as usual.
        argv = [CLI, *shlex.split(command)[1:], "--sysroot=/proc/self/cwd"]
        done = run(*argv, env={"CC": "cc", "PYTHONPATH": more}, cwd=machine.root, status=None)
        assert done.returncode == bool(re.search("not met|none:", done.stdout)), command
        assert not done.stderr or "compile" in argv, command  # That one prints its warnings.
        text = done.stdout.replace("/proc/self/cwd", "").replace(str(machine.root), "")
        text = re.sub(r",\n +/", ", /", text.replace("Stand-in", "NVIDIA H100"))
        if shown.endswith("...\n"):
            assert flat(text).startswith(flat(shown.removesuffix("...\n")))
            return match[0]
        assert os.environ.get("ISAPROBE_UPDATE_DOCS") or flat(text) == flat(shown), command
        return f"$ {command}\n{text}"

    updated = re.sub(
        r"^\$ (isa-probe.*)\n((?:(?!\$ |```).*\n)*)", check, page.read_text(), flags=re.M
    )
    if os.environ.get("ISAPROBE_UPDATE_DOCS"):
        page.write_text(updated)


def test_code_examples_are_excerpts_of_code_that_the_tests_build():
    built = flat(read("tools/examples/**/*.c*") + read("tools/examples/**/*.txt"))
    built += flat(read("unittests/end_to_end/test_adoption.py"))
    for block in blocks("(?:cpp|c|cmake|python)"):
        # test_adoption.py runs the Python module's example straight from its page.
        assert flat(block) in built or block.startswith("import isaprobe"), block


def test_the_hand_written_probe_agrees_where_it_is_right(machine):
    bin_folder = real("cuda-12.6/bin")
    theirs = run(need(BUILD / "bin/hand_written_probe"), env={"PATH": bin_folder}).stdout
    assert (
        machine.plan("sm_90", "--ptxas", bin_folder / "ptxas")["llvm"]["features"]
        == "+ptx" + theirs.strip()
    )


def test_the_advisory_example(machine):
    (example,) = (block for block in blocks("json") if '"builds"' not in block)
    flags = ["--advisories", machine.write("site.json", example)]
    assert machine.refusal("sm_90", "--cuda=12.8.61", *flags)["code"] == "denied"
    assert "ticket 7" in str(machine.plan("sm_80", "--cuda=12.4", *flags)["notes"])


def test_the_example_of_a_sites_builds(machine):
    (example,) = (block for block in blocks("json") if '"builds"' in block)
    flags = ["--builds", machine.write("site.json", example), "--gpu=B200@580"]
    assert "torch==2.10.0" in machine.json("choose", "our-kernels", *flags)["requirements"]


def test_every_flag_and_variable_is_documented():
    helps = run(CLI, "--help").stdout
    for command in re.findall(r"^  ([a-z]+)  +[A-Z]", helps, re.M):
        assert re.search(rf"^\.B[RI]? {command}\b", read("docs/isa-probe.1"), re.M), command
        assert re.search(rf"^## .*\b{command}\b", read("docs/cli.md"), re.M), command
        helps += run(CLI, command, "--help").stdout.partition("Examples:")[0]
    for flag in set(re.findall(r"--[a-z][a-z-]+", helps)) - {"--shell"}:
        assert flag in read("docs/cli.md") and flag in read("docs/isa-probe.1"), flag
    probes = read("lib/core/*/probe/*.cpp") + read("lib/core/system/[ps][ye]*.cpp")
    variables = re.findall(r'"([A-Z]+_[A-Z_]+|PYTHONPATH)"', probes)
    assert {"CUDA_HOME", "ROCM_PATH", "VIRTUAL_ENV", "SPACK_ROOT"} < set(variables)
    for variable in variables:
        assert variable in read("docs/search-order.md") or variable.startswith("NVVMIR_"), variable


def test_the_documented_codes_are_those_of_the_table():
    table = re.findall(r'"([a-z-]+)", k(\w+)\)', read("lib/core/model/codes.inc"))
    headings = {
        "Refusal": "Refusal (exit status 1)",
        "BadInput": "Bad input (2)",
        "CouldNotAsk": "Could not ask (3)",
        "Routine": "Note",
        "Warning": "Note",
        "Requirement": "Line of `check`",
        "Diagnosis": "The message",
    }
    documented = set()
    for heading, rows in re.findall(
        r"^\| (.*?) \|.*\n((?:\|.*\n)+)", read("docs/troubleshooting.md"), re.M
    ):
        column = 2 if heading == "The message" else 1
        cells = " ".join(row.split("|")[column] for row in rows.splitlines())
        documented |= {(code, heading) for code in re.findall(r"`([a-z-]+)`", cells)}
    assert documented == {(code, headings[severity]) for code, severity in table}


def test_every_build_has_the_same_version():
    version = run(CLI, "--version").stdout.split()[1]
    assert f"project(isaprobe VERSION {version} " in read("CMakeLists.txt")
    for name in ("pyproject.toml", "MODULE.bazel"):
        assert re.search(r'version = "(.*?)"', read(name))[1] == version


def test_links_lead_somewhere():
    for page in PAGES:
        for path, _, anchor in (
            link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", page.read_text())
        ):
            assert (page.parent / path).exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", (page.parent / path).read_text(), re.M)
                assert anchor in [h.lower().replace(" ", "-") for h in headings], (page, anchor)
