"""Interpolation, system values, exports and scratch, on every generation."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.drawing import centres, draw, fragment, vertex

X, Y = centres()
BIG = np.array([[-1, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]], np.float32)
VARYINGS = """
    layout(location = 0) {0} vec2 smooth_value;
    layout(location = 1) noperspective {0} float linear_value;
    layout(location = 2) flat {0} int flat_value;
    layout(location = 3) centroid {0} float centroid_value;
"""


def test_interpolation_modes(chip):
    w, values = np.array([1.0, 2, 4]), np.array([10.0, 20, 50])
    body = """
        smooth_value = vec2(value, 7); linear_value = centroid_value = value;
        flat_value = gl_VertexIndex - 5;
    """
    first = vertex(body, "layout(location = 1) in float value;" + VARYINGS.format("out"))
    body = """
        o = vec4(smooth_value.x, linear_value, flat_value, centroid_value + smooth_value.y);
        float aside = interpolateAtOffset(linear_value, vec2(0.25, 0));
        more = vec4(gl_FragCoord.zw, gl_FrontFacing, aside);
    """
    second = fragment(body, "layout(location = 1) out vec4 more;" + VARYINGS.format("in"))
    positions = (BIG + np.outer([0.25, 0.5, 0.75], [0, 0, 1, 0])) * w[:, None]
    found, more = draw(
        chip, second, first, (8, 8), {"position": positions, "value": values}, output=[0, 1]
    )

    weights = np.dstack([1 - X / 16 - Y / 16, X / 16, Y / 16])
    smooth, linear = (weights / w) @ values / (weights @ (1 / w)), weights @ values
    assert_allclose(found, np.dstack([smooth, linear, X * 0 - 5, smooth + 7]), rtol=1e-6)
    expected = [weights @ [0.25, 0.5, 0.75], weights @ (1 / w), X * 0, linear + 10 / 64]
    assert_allclose(more, np.dstack(expected), rtol=1e-6)


def test_several_targets_and_shader_depth(any_chip):
    declarations = "layout(location = 1) out uvec2 ids; layout(location = 2) out vec4 half_color;"
    body = """
        gl_FragDepth = p.x / 4;
        o = vec4(p / 8, 2, -1); ids = uvec2(at) << 20; half_color = vec4(p, -3, 1000);
    """
    formats, outputs = ["rgba8", "rg32ui", "rgba16f"], [0, 1, 2, "depth"]
    color, ids, halves, depth = draw(
        any_chip,
        fragment(body, declarations),
        color_formats=formats,
        output=outputs,
        depth_test="less",
    )
    passed = (X < 4)[..., None]
    assert_array_equal(depth, np.minimum(X / 4, 1))
    assert_array_equal(color, np.rint(np.dstack([X / 8, Y / 8, X**0, X * 0]) * 255) * passed)
    assert_array_equal(ids, (np.dstack([X, Y]).astype(int) << 20) * passed)
    assert_array_equal(halves, np.dstack([X, Y, X * 0 - 3, X * 0 + 1000]) * passed)


def test_instanced_points_fill_several_waves_and_index_arrays_in_scratch(any_chip):
    spread = """
        float table[300];
        for (int i = 0; i < count; i++) table[i] = i * {0};
    """
    block = "layout(push_constant) uniform Constants { int count; };"
    body = (
        spread.format("gl_InstanceIndex")
        + """
        gl_Position.y = (gl_InstanceIndex + 0.5) / 5 - 1;
        gl_PointSize = 1;
        product = table[gl_VertexIndex];
    """
    )
    first = vertex(body, block + "layout(location = 0) out float product;")
    body = spread.format("p.y") + "o = vec4(product, table[at.x], gl_PrimitiveID, 1);"
    second = fragment(body, block + "layout(location = 0) in float product;")
    x, y = centres(16, 10)
    positions = [[column / 8 - 1, 0, 0, 1] for column in x[0]]
    bindings = {"position": positions, "count": 16}
    found = draw(any_chip, second, first, (16, 10), bindings, topology="points", instances=10)
    column = x - 0.5
    assert_array_equal(found, np.dstack([column * (y - 0.5), column * y, column, x**0]))
