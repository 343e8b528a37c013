"""What is peculiar to vertex and pixel shaders on the VLIW chips. tests/graphics has the rest."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise
from conformance import glslang_library
from lanewise.codeobject.vliw.program import decode_kernel
from lanewise.errors import UnsupportedError
from lanewise.isa.vliw.control import AluClause, Export
from tests.support.drawing import centres, draw, fragment, vertex

X, Y = centres()
BIG = np.array([[-1, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]], np.float32)
COLOR = "layout(location = 0) in vec4 color; layout(binding = 0) uniform Scale { vec4 scale; };"


@pytest.fixture(autouse=True)
def warm_glslang():
    with glslang_library.in_process():
        yield


def items_of(source, chip):
    shader = lanewise.compile(source, chip, stage="fragment")
    return decode_kernel(*shader._loaded).program.items


@pytest.mark.parametrize("chip", ["r600", "rv770"])
def test_one_multiply_is_one_packet_of_four(chip):
    clause, export = items_of(fragment("o = color * scale;", COLOR), chip)
    assert isinstance(clause, AluClause) and isinstance(export, Export)
    assert [len(packet.instructions) for packet in clause.packets] == [4]


def test_swizzles_move_channels_and_supply_zero_and_one():
    [export] = items_of(fragment("o = vec4(color.zz, 0, 1);", COLOR), "rv770")
    assert (export.register, export.swizzle) == (0, (2, 2, 4, 5))


def test_the_launch_interpolates_before_evergreen():
    varyings = """layout(location = 0) {0} float a; layout(location = 1) noperspective {0} float b;
                  layout(location = 2) flat {0} int c;"""
    w, values = np.array([1.0, 2, 4]), np.array([10.0, 20, 50])
    first = vertex(
        "a = b = value; c = gl_VertexIndex - 5;",
        "layout(location = 1) in float value;" + varyings.format("out"),
    )
    second = fragment(
        "o = vec4(a, b, c + int(gl_FrontFacing), dFdy(b) + p.x);", varyings.format("in")
    )
    found = draw("rv770", second, first, bindings={"position": BIG * w[:, None], "value": values})
    weights = np.dstack([1 - X / 16 - Y / 16, X / 16, Y / 16])
    smooth = (weights / w) @ values / (weights @ (1 / w))
    assert_allclose(found, np.dstack([smooth, weights @ values, X * 0 - 5, 2.5 + X]), rtol=1e-5)


def test_a_depth_test_with_a_layer_and_a_level_goes_by_gradients():
    """Only level 2 of layer 1 is deep enough to pass."""
    levels = [np.zeros((2, 16 >> n), np.float32) for n in range(5)]
    levels[2][1] = 1
    body = """
        vec3 where = vec3(p.x / 16, at.y & 1, 0.5);
        o = vec4(textureLod(depths, where, 2), textureLod(depths, where, 1),
                 texture(depths, where, 2), texture(depths, where, 3));
    """
    source = fragment(body, "uniform sampler1DArrayShadow depths;")
    image = lanewise.Image(levels, sampler=lanewise.Sampler(mip_filter="nearest"))
    found = draw("rv770", source, bindings={"depths": image})
    assert_array_equal(found, (Y.astype(int) & 1)[..., None] * [1, 0, 1, 0])


def test_a_discarded_pixel_skips_a_loop_that_it_would_never_leave():
    body = "if (at.x == 0) discard; o = vec4(0); for (int i = 0; i < 8; i += at.x) o += 1;"
    found = draw("rv770", fragment(body), step_budget=5000)
    assert found[0, :, 0].tolist() == [0, 8, 4, 3, 2, 2, 2, 2]


def test_isnan_sees_through_fast_maths():
    found = draw("rv770", fragment("o = vec4(isnan(floor(p.x) / floor(p.y)));"))
    assert_array_equal(found[..., 0], (X < 1) & (Y < 1))


def test_a_gather_takes_offsets_from_a_register():
    data = np.arange(64, dtype=np.float32).reshape(8, 8)
    source = fragment("o = textureGatherOffset(t, vec2(1.0 / 8), at);", "uniform sampler2D t;")
    assert_array_equal(draw("cypress", source, bindings={"t": data})[..., 3], data)


@pytest.mark.parametrize(
    ("declarations", "body", "problem"),
    [
        ("buffer B { float v; };", "v = p.x;", "no stores or atomics"),
        ("uniform sampler2D t;", "o = textureGather(t, p);", "no texture gathers"),
        ("uniform samplerCubeArray t;", "o = texture(t, p.xyxy);", "no cube map arrays"),
        (COLOR, "o = interpolateAtOffset(color, p);", "at an offset needs Evergreen"),
    ],
)
def test_what_came_with_evergreen_is_refused_before_it(declarations, body, problem):
    source = fragment(body, declarations)
    with pytest.raises(UnsupportedError, match=problem) as refusal:
        lanewise.compile(source, "rv770", stage="fragment")
    assert source.splitlines()[refusal.value.location.line - 1] == body
