"""`lanewise.render` and `lanewise render`, as users meet them."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lanewise
from conformance import graphics, mesa
from lanewise.cli.main import run_command
from tests.support import oracles
from tests.support.drawing import fragment, vertex

SUNSET = Path(__file__).parents[2] / "examples" / "sunset.frag"
TOY = """void mainImage(out vec4 c, in vec2 p) {
    c = texture(iChannel0, p / iResolution.xy);
    for (float x = 1.; x < p.x; x++) c.b += sin(iTime * x) * 1e-6;
    c.g = iTime;
}"""
HLSL = """
struct Corner { float4 position : SV_Position; float3 color : COLOR; };
[shader("vertex")] Corner place(float2 xy : POSITION, float3 color : COLOR) {
    Corner corner = { float4(xy, 0.5, 1), color };
    return corner;
}
[shader("pixel")] float4 paint(Corner corner) : SV_Target { return float4(corner.color, 1); }
"""
PIGLIT = """[require]
GLSL >= 1.10
[vertex shader passthrough]
[fragment shader]
uniform vec4 colors[2];
void main() { gl_FragColor = colors[1]; }
[test]
uniform vec4 colors[1] 0 1 0 1
draw rect -1 -1 1 2
probe rgba 124 3 0 1 0 1
"""


def test_the_example_matches_mesa():
    try:
        theirs = mesa.draw_shadertoy(SUNSET.read_text(), (48, 20), 1.5, {})
    except mesa.MesaError:
        oracles.missing("Mesa's llvmpipe")
    ours = lanewise.render(SUNSET, size=(48, 20), time=1.5)
    assert theirs.std() > 30
    assert np.mean(abs(ours.astype(int) - theirs).max(2) <= 2) > 0.98


def test_a_shadertoy_picture_and_its_texture_are_upright(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("toy.glsl").write_text(TOY)
    texture = np.zeros((4, 8, 3), np.uint8)
    texture[0, :, 0] = 255
    Image.fromarray(texture).save("in.png")
    command = "render toy.glsl --size 8x4 --time 1 --bind iChannel0=in.png -o out.png"
    assert run_command([*command.split(), "--heat-map", "heat.npy"]) == 0
    assert (np.array(Image.open("out.png")) == texture + np.array([0, 255, 0])).all()
    steps = np.diff(np.load("heat.npy"), axis=1)
    assert (steps[:, 1:] == steps[0, 1]).all() and steps[0, 1] > 0
    assert "instructions for a pixel" in capsys.readouterr().err


def test_an_hlsl_pair_in_one_file_is_upright(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pair.hlsl").write_text(HLSL)
    command = "render pair.hlsl --vertex pair.hlsl --size 8x8 -o out.png --depth z.npy --cull back"
    bind = ["--bind", "xy=[[-1,1],[1,1],[0,0]]", "--bind", "COLOR0=[[1,0,0],[1,0,0],[1,0,0]]"]
    assert run_command([*command.split(), *bind]) == 0
    picture, depth = np.array(Image.open("out.png")), np.load("z.npy")
    assert picture[0, 4].tolist() == [255, 0, 0] and not picture[4:].any()
    assert (depth[0, 4], depth[7, 4]) == (0.5, 1)


def test_linking_drops_outputs_and_formats_choose_the_export():
    first = vertex(
        "a = b = position;", "layout(location = 0) out vec4 a; layout(location = 1) out vec4 b;"
    )
    second = fragment("o = b;", "layout(location = 1) in vec4 b;")
    assert lanewise.compile(first).isa.count("exp param") == 2
    assert lanewise.compile(first, link=second).isa.count("exp param") == 1
    packed = lanewise.compile(second)
    assert "compr" in packed.isa
    assert "compr" not in lanewise.compile(second, color_formats=["rgba32f"]).isa
    with pytest.raises(lanewise.BindingError, match="too coarse"):
        lanewise.render(packed, color_formats=["rgba32f"])
    with pytest.raises(lanewise.InputError, match="render"):
        packed.run({})
    with pytest.raises(lanewise.BindingError, match="not an output of the vertex shader"):
        lanewise.render(packed, lanewise.compile(vertex()))


def test_analyze_counts_textures_and_exports(tmp_path, capsys):
    source = fragment(
        "o = texture(t, uv);", "uniform sampler2D t; layout(location = 0) in vec2 uv;"
    )
    (tmp_path / "a.frag").write_text(source)
    assert run_command(["analyze", str(tmp_path / "a.frag"), "--json", "--no-cache"]) == 0
    [row] = json.loads(capsys.readouterr().out)["shaders"]
    assert (row["stage"], row["mix"]["vmem"], row["mix"]["export"]) == ("fragment", 1, 1)
    assert row["cycle_model"]["longest"]["units"]["export"] > 0
    with pytest.raises(lanewise.InputError, match="where a vertex shader belongs"):
        lanewise.render(tmp_path / "a.frag", tmp_path / "a.frag")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": (0, 4)}, "size takes"),
        ({"size": "big"}, "size takes"),
        ({"output": 1}, "no output 1; the shader has 0, 'depth'"),
        ({"topology": "triangle"}, "did you mean 'triangles'"),
        ({"color_formats": ["rgba9"]}, "no colour format"),
        ({"color_formats": ["rgba8ui"]}, "cannot hold"),
        ({"indices": [0, 1, 3]}, "vertex 3 is drawn, but the attributes have 3"),
        ({"indices": [-1]}, "indices takes"),
        ({"instances": 1 << 30}, "one draw can have"),
        ({"bindings": {}}, "no value was given for 'position'"),
        ({"bindings": {"positon": 1}}, "did you mean 'position'"),
        ({"bindings": {"position": "abc"}}, "a row for each vertex"),
    ],
)
def test_bad_requests(arguments, message):
    arguments = {"bindings": {"position": np.eye(3)}, **arguments}
    with pytest.raises(lanewise.Error, match=message) as caught:
        lanewise.render(fragment("o = vec4(1);"), vertex(), **arguments)
    assert not isinstance(caught.value, lanewise.InternalError)


def test_calls_that_would_explode_are_refused():
    functions = "".join(f"void f{n + 1}() {{ f{n}(); f{n}(); }}" for n in range(40))
    with pytest.raises(lanewise.UnsupportedError, match="all inlined"):
        lanewise.compile(fragment("f40();", "void f0() { o = exp(o); }" + functions))


def test_an_index_that_comes_from_another_small_array():
    body = "ivec4 a = ivec4(2, 0, 3, 1); vec4 b = vec4(5, 6, 7, 8); o = vec4(b[a[a[at.x]]]);"
    found = lanewise.render(fragment(body), size=(4, 1), color_formats=["r32f"])
    assert found.reshape(-1).tolist() == [8, 7, 6, 5]


def test_the_piglit_runner_can_fail(tmp_path, monkeypatch, capsys):
    folder = tmp_path / "generated_tests/spec/glsl-1.10/execution"
    folder.mkdir(parents=True)
    endings = {
        "right": "",
        "wrong": "probe rgb 125 3 0 1 0",
        "odd": "fly",
        "old": "shade model flat",
    }
    for name, ending in endings.items():
        (folder / f"{name}.shader_test").write_text(PIGLIT + ending)
    monkeypatch.setattr(sys, "argv", ["graphics", "--piglit", str(tmp_path)])
    assert graphics.main() == 1
    report = capsys.readouterr().out
    assert "1 of 4 tests are left out" in report
    assert "3 cases: 1 pass, 1 wrong answer, 1 error" in report
