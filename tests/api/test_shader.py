import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import lanewise

SCALE = """#version 450
layout(local_size_x = 64) in;
layout(constant_id = 3) const float GAIN = 1.0;
layout(push_constant) uniform Push { mat2 turn; uint n; } push;
layout(binding = 0) buffer Points { vec2 points[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < push.n) points[i] = push.turn * points[i] * GAIN + BIAS;
}
"""

RESOURCES = """
Texture2D<float4> pictures[2];
SamplerState smooth;
Buffer<float2> places;
RWByteAddressBuffer raw;
AppendStructuredBuffer<uint> seen;
cbuffer Settings { float3x2 mix; float unread; };
[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
    float3 colour = pictures[NonUniformResourceIndex(i)].SampleLevel(smooth, places[i], 0).rgb;
    raw.Store2(8 * i, asuint(mul(colour, mix)));
    seen.Append(i + 5);
}
"""


@pytest.fixture(scope="module")
def scale():
    return lanewise.compile(SCALE, "RX 6800", defines={"BIAS": 0.5}, specialization={3: 2.0})


def test_source_text_compiles_and_runs(scale):
    points = np.arange(200, dtype=np.float32).reshape(100, 2)
    turn = np.array([[0, 1], [-2, 0]])
    expected = np.concatenate([points[:70] @ turn * 2 + 0.5, points[70:]])
    scale.run({"Points": points, "turn": turn, "n": 70}, groups=(2, 1, 1))
    assert np.array_equal(points, expected)


def test_a_loaded_binary_is_the_same_shader(scale):
    loaded = lanewise.load(scale.binary)
    assert replace(loaded.stats, file="<source>") == replace(scale.stats, compile_ms=0)
    points = np.ones((1, 2), np.float32)
    loaded.run({"points": points, "push": {"turn": np.eye(2), "n": 1}})
    assert points.tolist() == [[2.5, 2.5]]


def test_statistics_count_the_listed_instructions(scale):
    mnemonics = [line.split()[0] for line in scale.isa.splitlines() if line.strip()]
    listed = [m for m in mnemonics if m.startswith(("s_", "v_", "buffer_")) and m != "s_code_end"]
    assert (scale.stats.target, scale.stats.wave_size) == ("gfx1030", 32)
    assert scale.stats.instructions == len(listed)
    assert 4 * len(listed) <= scale.stats.code_bytes <= 12 * len(listed)


def test_a_preamble_runs_first_even_after_loading():
    source = """
        kernel void k(global float *out, constant float *in, float x) {
            out[get_global_id(0)] *= sqrt(x) / (in[0] * in[1] + x);
        }"""
    plain, split = (lanewise.compile(source, preamble=choice) for choice in (False, True))
    assert split.stats.instructions < plain.stats.instructions
    out, loaded = np.ones(2, np.float32), lanewise.load(split.binary)
    loaded.run({"out": out, "in": np.float32([2, 3]), "x": 4}, local=2)
    assert out == pytest.approx([0.2, 0.2])
    with pytest.raises(lanewise.BindingError, match="'in'"):
        loaded.run({"out": out, "x": 4}, local=2)


def test_hlsl_resources_of_every_kind():
    pictures = [np.full((2, 2, 3), 51, np.uint8), np.float32([[[0, 0, 0, 0], [2, 4, 6, 8]]])]
    mix = np.arange(6).reshape(3, 2)
    raw, seen, count = np.zeros((2, 2), np.float32), np.zeros(2, np.uint32), np.zeros(1, np.uint32)
    places = np.full((2, 2), 0.5, np.float16)
    bindings = {"pictures": pictures, "places": places, "raw": raw, "mix": mix, "seen": seen}
    lanewise.compile(RESOURCES).run({**bindings, "seen.counter": count})
    assert raw == pytest.approx(np.array([[0.2, 0.2, 0.2], [1, 2, 3]]) @ mix)
    assert (sorted(seen), count[0]) == ([5, 6], 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wave": 16}, "32 or 64"),
        ({"max_vgprs": 2}, "8 to 256"),
        ({"min_waves": 17}, "1 to 16"),
        ({"defines": {"": 3}}, "name of a macro"),
        ({"opt": 4}, "0, 1, 2 or 3"),
        ({"target": "gfx1O30"}, "did you mean gfx1030"),
        ({"defines": ["A"]}, "takes a dict"),
    ],
)
def test_wrong_options_are_explained(options, message):
    with pytest.raises(lanewise.InputError, match=message):
        lanewise.compile(SCALE, **options)


def test_a_short_string_is_a_path():
    with pytest.raises(lanewise.InputError, match=r"absent\.hlsl: cannot be read"):
        lanewise.compile("absent.hlsl")


def test_compiling_does_not_import_numpy():
    script = (
        "import sys, lanewise\n"
        f"shader = lanewise.compile({SCALE!r}, defines={{'BIAS': 0}})\n"
        "shader.isa, shader.stats\n"
        "sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
