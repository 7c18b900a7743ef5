"""`check` on generated environments, judged by a real import and by `packaging`.

ISAPROBE_SEEDS is how many to make.
"""

import collections
import os
import shutil

import pytest

from generated import Case, Tools
from support import CLI, run

SEEDS = int(os.environ.get("ISAPROBE_SEEDS", "96"))
PARTS = 2
# Each of these once passed falsely, in a way that the first seeds do not show.
RARE = [997, 1055, 1158, 1192, 1317, 2761]


@pytest.mark.parametrize("part", range(PARTS))
def test_no_false_pass_and_no_false_failure(part, tmp_path):
    tools = Tools(tmp_path)
    tally = collections.Counter()
    wrong = []
    for seed in {*range(part, SEEDS, PARTS), *RARE[part::PARTS]}:
        root = tmp_path / str(seed)
        case = Case(seed, root, tools)
        works = case.works()
        check = [CLI, "check", "--python", case.venv, "--gpu", "H100@570"]
        done = run(*check, env=case.env, cwd=root, status=None)
        tally[works, done.returncode] += 1
        if done.returncode not in (3, int(not works)):
            wrong.append(f"seed {seed}, works: {works}, {case.made}\n{done.stdout}{done.stderr}")
            continue
        if works and done.returncode == 3:
            print(f"seed {seed} is unknown: {case.made}\n{done.stdout}")
        shutil.rmtree(root)
    print("(whether it works, the exit status):", sorted(tally.items()))
    assert not wrong, "\n".join(wrong)
    assert tally[True, 0] > SEEDS / PARTS / 4 and tally[False, 1] > SEEDS / PARTS / 8
    assert tally[True, 3] <= 0.02 * (tally[True, 0] + tally[True, 3])
