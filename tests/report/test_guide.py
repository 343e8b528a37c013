"""Runs the commands of docs/guide.md, and checks the gain that it claims."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


def commonest(terrain):
    """The first kind to reach the highest count, as the shaders find it."""
    votes, index = np.zeros((48, *terrain.shape), int), np.indices(terrain.shape)
    best, most = np.zeros_like(terrain), np.zeros(terrain.shape, int)
    for dy, dx in np.ndindex(5, 5):
        kind = np.roll(terrain, (2 - dy, 2 - dx), (0, 1))
        votes[kind, *index] += 1
        count = votes[kind, *index]
        best, most = np.where(count > most, kind, best), np.maximum(count, most)
    return best


def test_the_guide_finds_fixes_and_measures(command):
    shutil.copytree(ROOT / "examples/guide", "examples/guide")
    guide = (ROOT / "docs/guide.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)).replace("\\\n", "")
    printed = []
    for line in filter(None, script.splitlines()):
        name, rest = line.split(None, 1)
        if name == "lanewise":
            done = command(rest)
            assert done.status == 0, (line, done.err)
            printed.append(done.out)
        else:
            subprocess.run(
                [sys.executable if name == "python" else name, *shlex.split(rest)], check=True
            )
    analysis, *_, comparison, slow, fast = printed

    for heading in re.findall(r"^  shader.hlsl:[\d:]+ [\w-]+$", guide, re.MULTILINE):
        assert heading in analysis
    assert "scratch-array" in analysis and "costly-division" in analysis
    assert re.search(r"scratch bytes +192 +0", comparison)
    assert re.search(r"cycles +\d+ +\d+ +-\d\d\.", comparison)
    before, after = (
        int(re.search(r"% +([\d,]+) .*total", profile)[1].replace(",", ""))
        for profile in (slow, fast)
    )
    assert before > 20 * after
    for name in ("before.npy", "after.npy"):
        assert np.array_equal(np.load(name), commonest(np.load("map.npy")))
