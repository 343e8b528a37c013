import json
from pathlib import Path

import pytest

GATE = "diff old.json new.json --fail-on-regression"


def row(file="a.hlsl", **changes):
    figures = {"instructions": 100, "vgprs": 32, "waves_per_simd": 8, "compile_ms": 50.0}
    return {"file": file, "entry": "main", "target": "gfx1030", **figures, **changes}


def failure(file):
    return {"file": file, "target": "gfx1030", "error": f"{file}:3: unexpected ';'"}


def write(old, new):
    for name, rows in (("old.json", old), ("new.json", new)):
        Path(name).write_text(json.dumps({"format": 1, "shaders": rows}, indent=2))


def test_totals_count_the_helped_and_the_hurt(command):
    old = [row(name) for name in "abcd"]
    write(old, [row("a", instructions=110), row("b", instructions=70), row("c"), row("d")])
    done = command("diff old.json new.json")
    lines = [line.split() for line in done.out.splitlines()]
    assert ["instructions", "400", "380", "-5.00%", "-10.00%", "1", "1"] in lines
    assert ["a:main", "(gfx1030)", "instructions", "100", "110", "+10.00%"] in lines
    assert (done.status, lines[-1]) == (0, ["1", "shader", "regressed."])


@pytest.mark.parametrize(
    ("changes", "flags", "status"),
    [
        ({}, "", 0),
        ({"vgprs": 33}, "", 1),
        ({"vgprs": 33}, "--threshold vgprs=1", 0),
        ({"vgprs": 34}, "--threshold vgprs=1", 1),
        ({"instructions": 105}, "--threshold 5%", 0),
        ({"instructions": 105}, "--threshold instructions=4% --threshold off", 1),
        ({"waves_per_simd": 9}, "", 0),
        ({"waves_per_simd": 7}, "", 1),
        ({"compile_ms": 500}, "--threshold 1%", 0),
        ({"compile_ms": 500}, "--threshold compile_ms=50%", 1),
        ({"cycles": 1, "of_a_later_release": []}, "", 0),
        ({}, "--threshold speed=1", 2),
        ({}, "--threshold vgprs=-1", 2),
    ],
)
def test_thresholds_decide_the_exit_status(command, changes, flags, status):
    write([row()], [row(**changes)])
    assert command(f"{GATE} {flags}").status == status


def test_shaders_that_come_go_and_break_are_listed(command):
    write(
        [row("same"), row("gone"), row("broken"), failure("mended"), failure("still")],
        [row("same"), row("new"), failure("broken"), row("mended"), failure("still")],
    )
    done = command(GATE)
    parts = dict(part.split(":\n", 1) for part in done.out.split("\n\n")[:-1])
    shaders = {title: text.split(":")[0].split()[0] for title, text in list(parts.items())[1:]}
    assert shaders == {"Newly failing": "broken", "Lost": "gone", "Added": "new", "Fixed": "mended"}
    assert done.status == 1 and "still" not in done.out


def test_two_checkouts_are_matched_but_unrelated_reports_fail(command):
    write([row("base/fx/a"), row("base/fx/b")], [row("/ci/head/fx/a"), row("/ci/head/fx/b")])
    assert "over 2 shaders" in command(GATE).out
    write([row()], [row(target="gfx900")])
    done = command(GATE)
    assert (done.status, "nothing was compared" in done.out) == (1, True)


def test_names_stay_text_in_markdown(command):
    name = "<img src=x>|`a`*b*_[c](d)@e\n# f"
    write([row(name)], [row(name, vgprs=40)])
    [line] = [it for it in command(f"{GATE} --markdown").out.splitlines() if "img" in it]
    assert line.count("|") == 6 and not any(mark in line for mark in ("<img", *"`*_[@"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is empty"),
        ("shader  target", "is not JSON"),
        ("[]", "has no format"),
        ('{"format": 2, "shaders": []}', "format version 2, and this release reads 1; upgrade"),
        ('{"format": 1}', "lists no shaders"),
        ('{"format": 1, "shaders": [{"file": "a", "vgprs": NaN}]}', "no count for 'vgprs'"),
        ('{"format": 1, "shaders": [7]}', "shader 1 names no file"),
        ('{"format": 1 "shaders": []}', "is damaged"),
    ],
)
def test_a_wrong_report_gets_a_clear_message(command, text, complaint):
    write([row()], [])
    Path("new.json").write_text(text)
    done = command(GATE)
    assert (done.status, done.out) == (1, "")
    assert done.err.startswith("new.json:") and complaint in done.err


def test_a_report_cut_anywhere_is_called_cut_short(command):
    write([row()], [row("é, ]", next_wave=None, known=True)])
    whole = Path("new.json").read_text()
    for length in range(1, len(whole)):
        Path("new.json").write_text(whole[:length])
        assert "is cut short" in command(GATE).err, whole[:length]
