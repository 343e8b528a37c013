"""Vertex and pixel shaders through DXIL, against the same source through SPIR-V."""

import numpy as np
import pytest

import lanewise
from tests.support.dxc import compile_dxil

VARYINGS = """
struct Varyings {
    float4 position : SV_Position;
    float2 uv : TEXCOORD0;
    noperspective float shade : SHADE;
    nointerpolation uint number : NUMBER;
    float3 colors[2] : COLOR;
    float distance : SV_ClipDistance;
};
"""
VERTEX = """
cbuffer Camera { float2 zoom; }
Varyings main(float3 corner : POSITION, float3 color : COLOR, uint id : SV_VertexID) {
    Varyings v;
    v.position = float4(corner.xy * zoom, 0.5, 1) * corner.z;
    v.uv = corner.xy;
    v.shade = id;
    v.number = id + 3;
    v.colors[0] = color;
    v.colors[1] = color.zxy;
    v.distance = corner.x + 0.7;
    return v;
}"""
PIXELS = {
    "varyings": "return float4(v.colors[uint(v.position.x) & 1] + v.number, v.shade);",
    "position": "return float4(v.position.xyz, front);",
    "derivatives": "return float4(ddx_fine(v.uv * v.uv), ddy_coarse(v.uv * v.uv));",
    "textures": "return picture.Sample(smooth, v.uv) + picture.SampleBias(smooth, 2 * v.uv, 1)"
    " + picture.CalculateLevelOfDetailUnclamped(smooth, v.uv);",
    "discard": "clip(v.uv.y); return v.uv.xyxy + 5;",
}


def pixel_shader(body):
    return f"""{VARYINGS} Texture2D<float4> picture; SamplerState smooth;
        float4 main(Varyings v, bool front : SV_IsFrontFace) : SV_Target {{ {body} }}"""


def draw(pixel, vertex, is_textured=False):
    rng = np.random.default_rng(11)
    bindings = {
        "POSITION0": np.float32([[-1, -1, 1], [0.1, 1, 2], [1, -0.8, 3]]),
        "COLOR0": rng.random((3, 3), np.float32),
        "zoom": (0.9, 0.95),
    }
    if is_textured:
        levels = [rng.random((size, size, 4), np.float32) for size in (16, 8, 4, 2, 1)]
        bindings |= {"picture": lanewise.Image(levels), "smooth": lanewise.Sampler()}
    return lanewise.render(pixel, vertex, (12, 10), bindings, color_formats=["rgba32f"])


def draw_dxil(body):
    blobs = compile_dxil(pixel_shader(body), "ps_6_0"), compile_dxil(VARYINGS + VERTEX, "vs_6_0")
    return draw(*blobs, "picture" in body)


@pytest.mark.parametrize("body", PIXELS.values(), ids=PIXELS)
def test_same_picture(body):
    expected = draw(pixel_shader(body), VARYINGS + VERTEX, "picture" in body)
    assert 10 < np.count_nonzero(expected[..., 0]) < 100
    np.testing.assert_allclose(draw_dxil(body), expected, atol=1e-4)


def test_position_has_w_before_the_division():
    picture = draw_dxil("return v.position.w;")
    covered = picture[picture != 0]
    assert 1 < covered.min() < covered.max() < 3


def test_evaluating_at_an_offset():
    moved = draw_dxil("return EvaluateAttributeSnapped(v.shade, int2(4, -2));")
    expected = draw_dxil("return v.shade + ddx(v.shade) * 4 / 16 - ddy(v.shade) * 2 / 16;")
    assert expected.any()
    np.testing.assert_allclose(moved, expected, atol=1e-5)
