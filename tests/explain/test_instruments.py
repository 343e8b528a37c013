"""Profiles, traces and race checks, through the API and the command."""

import re

import numpy as np
import pytest

import lanewise

TRANSPOSE = """#version 450
layout(local_size_x = 32, local_size_y = 32) in;
layout(binding = 0) buffer Data { float data[]; };
shared float tile[32][WIDTH];
void main() {
    uvec2 at = gl_LocalInvocationID.xy; uint i = gl_WorkGroupID.x * 1024 + at.y * 32 + at.x;
    tile[at.y][at.x] = data[i];
    BARRIER;
    data[i] = tile[at.x][at.y];
}
"""


def transpose(width=32, barrier="barrier()", target="gfx1030", **keywords):
    shader = lanewise.compile(TRANSPOSE, target, defines={"WIDTH": width, "BARRIER": barrier})
    return shader.run({"data": np.zeros(4096, np.float32)}, groups=4, **keywords)


def by_line(profile):
    return {line.location.line: line for line in profile.lines if line.location}


def test_lines_have_their_counts_and_lanes(branchy):
    shader = lanewise.compile(branchy)
    few, many = (
        shader.run({"data": np.zeros(192, np.float32), "n": n}, profile=True) for n in (3, 13)
    )
    lines = by_line(many.profile)
    assert (lines[6].lane_utilisation, lines[8].lane_utilisation) == (1, 0.25)
    body = re.search(r"(\.L\w+):\n((?:  .*\n)*?  s_cbranch\w+ \1\n)", shader.isa)[2]
    growth = {
        n: line.instructions - by_line(few.profile)[n].instructions for n, line in lines.items()
    }
    assert growth[9] + growth[10] == sum(growth.values()) == 2 * 10 * body.count("\n")
    assert sum(line.instructions for line in many.profile.lines) == many.instructions
    assert sum(line.time for line in many.profile.lines) == pytest.approx(1)


def test_padding_a_tile_removes_its_bank_conflicts():
    square, padded = (transpose(width, profile=True).profile for width in (32, 33))
    assert by_line(square)[9].bank_conflicts == square.bank_conflicts == 128 * 31
    assert padded.bank_conflicts == 0
    assert square.transactions == padded.transactions == 2 * 128
    assert padded.cycles < square.cycles < square.cycles_alone
    assert "<source>:9  data[i] = tile[at.x][at.y];" in str(square)


def test_low_occupancy_is_shown_beside_a_full_simd():
    source = TRANSPOSE.replace("size_y = 32", "size_y = 1")
    shader = lanewise.compile(source, defines={"WIDTH": 257, "BARRIER": "barrier()"})
    text = str(shader.run({"data": np.zeros(4096, np.float32)}, 4, profile=True).profile)
    rows = re.findall(r"^ +(\d+) +([\d,]+)(?: +\d+%){5}  (.*)", text, re.MULTILINE)
    assert [(waves, meaning) for waves, _, meaning in rows] == [
        ("1", "this occupancy"),
        ("16", "if the SIMD were full"),
    ]
    assert "Modelled cycles" in text


@pytest.mark.parametrize("target", ["gfx803", "gfx1030", "gfx1200"])
def test_a_race_names_both_lines(target):
    transpose(target=target, check_races=True, profile=True)
    with pytest.raises(
        lanewise.ExecutionError, match=r"data race.* LDS .*writes at <source>:7"
    ) as race:
        transpose(barrier="", target=target, check_races=True)
    assert race.value.location.line == 9


def test_a_preamble_does_not_race_with_its_shader(branchy):
    source = branchy.read_text().replace(
        "= x;", "= x * pow(sin(float(n)) + 2, 1 / sqrt(float(n)));"
    )
    shader = lanewise.compile(
        source.replace("data[2 * i]", "1").replace("64]", "128]"), preamble=True
    )
    assert "main_preamble" in shader.isa
    shader.run({"data": np.zeros(256, np.float32), "n": 2}, 2, check_races=True, profile=True)


def test_a_trace_follows_the_lane_that_is_named(command):
    np.save("data.npy", np.full(256, 9, np.float32))
    run = "run branchy.comp --groups 2 --bind data=data.npy --bind n=1 --trace"
    inside, outside = (command(f"{run} {item}").out for item in (68, 69))
    assert re.search(r"v_sqrt_f32.* v\d+=3.0\n", inside) and "=68\n" in inside
    assert re.search(r"v_sqrt_f32.* \(lane off\)\n", outside) and "=81.25\n" in outside
    assert "branchy.comp:10  x = x * x + 0.25;" in inside
    assert "the grid's size is (128, 1, 1)" in command(f"{run} 0,1").err


def test_a_trace_leads_up_to_a_fault(command):
    done = command(
        "run branchy.comp --bind data=float32[192] --bind n=999 --step-budget 99 --trace 0"
    )
    assert done.status == 1 and "step budget" in done.err and "v_sqrt_f32" in done.out


def test_llvms_code_objects_are_profiled_and_checked(command, llvm_objects):
    run = "--local 64 --bind data=int32[2048]"
    lines = command(f"run {llvm_objects}/lines.hsaco {run} --profile").out
    assert re.search(r"100% +64 +\d+%  mirror.cl:4  tile\[i\] = data", lines)
    assert re.search(
        r"128 .* 0x\w+ to 0x", command(f"run {llvm_objects}/bare.hsaco {run} --profile").out
    )
    race = command(f"run {llvm_objects}/lines.hsaco {run} --check-races")
    assert race.status == 1 and re.search(r"mirror.cl:6.*data race.*mirror.cl:4", race.err)
