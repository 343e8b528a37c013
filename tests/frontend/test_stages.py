"""Vertex and pixel shaders: their interfaces, GLSL's dialects, and linking."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise
from lanewise import InputError, frontend
from lanewise.api.settings import Settings
from lanewise.frontend import EntryPoint, SourceOptions
from lanewise.frontend.link import link
from lanewise.ir import ops
from lanewise.ir.attributes import OutputKind
from lanewise.ir.nodes import Undef
from lanewise.ir.text import format_module, parse_module
from lanewise.passes.pipeline import optimize
from tests.support.shaders import glsl

SIZE = 4
CORNERS = np.float32([[-1, -1], [3, -1], [-1, 3]])  # One triangle that covers the frame.
# Each pixel's centre, from -1 to 1 with y upward.
X, Y = np.meshgrid(np.linspace(-0.75, 0.75, SIZE), np.linspace(0.75, -0.75, SIZE))

HLSL = """
struct Corner { float2 position : POSITION; float weight : TEXCOORD2; };
struct Between {
    float4 position : SV_Position;
    float unread : TEXCOORD0;
    float2 place : TEXCOORD1;
    nointerpolation int tag : TAG;
};
Between pass(float2 at) { Between result = { float4(at, 0, 1), 1, at, -7 }; return result; }
Between VSMain(Corner corner) { return pass(corner.position); }
float4 PSMain(nointerpolation int tag : TAG, float2 at : texcoord1) : SV_Target1 {
    clip(at.x);
    return float4(at, tag, ddx(at.x));
}
"""


def draw(fragment, vertex=None, **bindings):
    return lanewise.render(fragment, vertex, (SIZE, SIZE), bindings, color_formats=["rgba32f"])


def stage(text, name):
    return frontend.translate(text, SourceOptions(stage=name, language="glsl"))


def exports(module):
    """Which components of each output are written."""
    found = (inst for inst in module.entry.instructions() if inst.op is ops.OUTPUT)
    return {
        tuple(inst.attr): "".join(
            c for c, v in zip("xyzw", inst.args, strict=True) if not isinstance(v, Undef)
        )
        for inst in found
    }


def test_hlsl_entry_points_are_found_by_their_semantics():
    assert frontend.entry_points(HLSL) == [
        EntryPoint("VSMain", "vertex"),
        EntryPoint("PSMain", "fragment"),
    ]


def test_hlsl_stages_link_by_semantic():
    opened = frontend.open_source(HLSL)
    vertex, fragment = map(opened.translate, opened.entry_points())
    attributes = [(b.name, b.aliases[-1], b.attribute, b.used) for b in vertex.interface.bindings]
    assert attributes[0] == ("position", "POSITION0", 0, True)
    link(vertex, fragment)
    assert exports(vertex) == {
        (OutputKind.POSITION, 0): "xyzw",
        (OutputKind.PARAMETER, 1): "xy",
        (OutputKind.PARAMETER, 2): "x",
    }
    assert {(v.name, v.location) for v in fragment.interface.inputs} == {
        ("TAG0", 2),
        ("TEXCOORD1", 1),
    }
    assert exports(fragment) == {(OutputKind.COLOR, 1): "xyzw"}
    for module in (vertex, fragment):
        assert parse_module(format_module(module), "text").interface == module.interface


def test_hlsl_draws():
    picture = draw(HLSL.replace("SV_Target1", "SV_Target"), HLSL, position=CORNERS)
    expected = np.dstack([X, Y, X * 0 - 7, X * 0 + 0.5])
    assert_allclose(picture, expected * (X > 0)[..., None], atol=1e-6)


def test_a_conditional_discard_needs_no_branch():
    module = frontend.translate(HLSL, SourceOptions(stage="fragment"))
    optimize(module, Settings.of().compiler)
    (block,) = module.entry.blocks
    assert [inst.args[0].op for inst in block if inst.op is ops.DEMOTE] == [ops.FLT]


def test_an_input_that_is_only_evaluated_elsewhere_is_linked():
    pixel = """
        struct Seen { float2 at : TEXCOORD1; };
        float4 main(Seen seen) : SV_Target {
            return EvaluateAttributeSnapped(seen.at, int2(4, 0)).x;
        }"""
    assert_allclose(draw(pixel, HLSL, position=CORNERS)[..., 0], X + 0.125, atol=1e-6)


def test_glsl_1_10_draws():
    vertex = """
        attribute float sample;
        varying float unread; varying mat2 turn; varying vec2 place;
        void main() {
            gl_Position = ftransform();
            gl_FrontColor = vec4(0.25); gl_TexCoord[3] = vec4(sample);
            unread = 1.0; turn = mat2(1, 2, 3, 4); place = gl_Vertex.xy;
        }"""
    fragment = """
        invariant varying vec2 place; varying mat2 turn;
        uniform sampler2D texture;
        uniform float scale[] = float[](2.0, 3.0);
        uniform float spare = 1.0, bias;
        float round(float x) { return x + float(__VERSION__); }
        void main() {
            if (place.y > 0.5) discard;
            gl_FragData[0] = vec4(place.x * scale[1] + bias, round(gl_Color.x + gl_TexCoord[3].y),
                                  turn[1][0], texture2D(texture, vec2(0.5)).x);
        }"""
    inputs = {"gl_Vertex": CORNERS, "sample": np.float32([5, 5, 5]), "bias": 0.5}
    picture = draw(fragment, vertex, texture=np.float32([[9]]), **inputs)
    expected = np.dstack([X * 3 + 0.5, *(X * 0 + constant for constant in (115.25, 3, 9))])
    assert_allclose(picture, expected * (Y < 0.5)[..., None], atol=1e-4)


def test_shadertoy_and_embedded_glsl_draw():
    toy = """
        #ifdef GL_ES
        precision highp float;
        #define MARK 7.0
        #endif
        void mainImage(out vec4 color, in vec2 at) {
            color = vec4(at / iResolution.xy * 2.0 - 1.0, iTime, MARK);
        }"""
    assert_allclose(draw(toy, iTime=2.0), np.dstack([X, Y, X * 0 + 2, X * 0 + 7]), atol=1e-6)


def test_wide_and_indexed_varyings_and_interpolation_functions():
    block = "Data { flat dvec3 wide; vec2 places[2]; } data;"
    vertex = f"""#version 400
        in vec2 corner; out {block}
        void main() {{
            gl_Position = vec4(corner, 0, 1);
            data.wide = dvec3(0, 0, 1e-10lf + 1); data.places = vec2[](corner, -corner);
        }}"""
    fragment = f"""#version 400
        in {block} out vec4 color; uniform int which = 1;
        void main() {{
            color.x = float((data.wide.z - 1) * 1e10lf);
            color.y = data.places[which].x;
            color.z = interpolateAtOffset(data.places[which], vec2(0.25, 0)).x;
            color.w = interpolateAtCentroid(data.places[0]).y;
        }}"""
    expected = np.dstack([X * 0 + 1, -X, -X - 0.125, Y])
    assert_allclose(draw(fragment, vertex, corner=CORNERS), expected, atol=1e-5)


def test_locations_in_the_source_come_before_names():
    outputs = "layout(location = 0) out float a; layout(location = 1) out float b;"
    vertex = stage(f"#version 450\n{outputs} void main() {{ a = 1; b = 2; }}", "vertex")
    inputs = "layout(location = 1) in float a; layout(location = 0) out float color;"
    fragment = stage(f"#version 450\n{inputs} void main() {{ color = a; }}", "fragment")
    link(vertex, fragment)
    assert exports(vertex) == {(OutputKind.PARAMETER, 1): "x"}
    assert fragment.interface.wiring.convention == "vulkan"


def test_an_input_without_an_output_is_a_link_error():
    vertex = stage("void main() { gl_Position = gl_Vertex; }", "vertex")
    fragment = stage("varying vec4 lost; void main() { gl_FragColor = lost; }", "fragment")
    with pytest.raises(InputError, match="no output for the input 'lost'"):
        link(vertex, fragment)


def test_old_glsl_keeps_its_source_lines():
    module = stage("#version 120\nvoid main() {\n gl_Position = -gl_Vertex; }", "vertex")
    negations = [i for f in module.functions for i in f.instructions() if i.op is ops.FNEG]
    assert {inst.location[:2] for inst in negations} == {("<source>", 3)}


def test_errors_in_old_glsl_keep_their_line_and_names():
    with pytest.raises(InputError, match=r"<source>:3: .*gl_Vertex") as raised:
        stage("#version 120\nvoid main() {\n gl_Vertex = vec4(0); }", "vertex")
    assert "lanewise" not in str(raised.value)


def test_a_compute_shader_keeps_its_uniforms_initialisers():
    declarations = "uniform ivec2 steps = ivec2(3, 4); buffer Out { int results[]; };"
    shader = lanewise.compile(glsl(declarations, "results[i] = steps[i];", lanes=2))
    for given, expected in (({}, [3, 4]), ({"steps": (5, 6)}, [5, 6])):
        results = np.zeros(2, np.int32)
        shader.run({"Out": results, **given})
        assert_array_equal(results, expected)
