"""Sampling from pixel shaders, on every generation. NumPy gives the expected values."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from lanewise import Image, Sampler
from tests.support.drawing import centres, draw, fragment, vertex

X, Y = centres()
COLUMN, ROW = X.astype(int), Y.astype(int)
NEAREST = Sampler(filter="nearest", mip_filter="nearest")
MORE = "layout(location = 1) out vec4 more;"


def noise(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def numbered_levels(*layers, side=64):
    """Each level holds its own number."""
    return [
        np.full((*layers, side >> n, side >> n), n, np.float32) for n in range(side.bit_length())
    ]


def test_every_dimension(chip):
    kinds = {
        "line": ("1D", noise(8)),
        "plane": ("2D", noise(8, 8)),
        "volume": ("3D", noise(4, 8, 8)),
        "lines": ("1DArray", noise(3, 8)),
        "planes": ("2DArray", noise(3, 8, 8)),
        "cube": ("Cube", noise(6, 8, 8)),
        "cubes": ("CubeArray", noise(12, 8, 8)),
        "samples": ("2DMS", noise(8, 8, 4, 1)),
    }
    declarations = "".join(f"uniform sampler{kind} {name};" for name, (kind, _) in kinds.items())
    body = """
        vec2 uv = p / 8, st = uv * 2 - 1;
        o = vec4(texture(line, uv.x).r, texture(plane, uv).r, texture(volume, vec3(uv, 0.6)).r,
                 texture(lines, vec2(uv.x, 1.6)).r);
        more = vec4(texture(planes, vec3(uv, at.x % 3)).r, texture(cube, vec3(1, -st.y, -st.x)).r,
                    texture(cubes, vec4(st.x, -1, -st.y, 1)).r,
                    texelFetch(samples, at, at.y % 4).r);
    """
    t = {name: data for name, (_, data) in kinds.items()}
    bindings = {name: Image(data, sampler=NEAREST) for name, data in t.items()}
    found = draw(chip, fragment(body, MORE + declarations), bindings=bindings, output=[0, 1])
    expected = [t["line"][COLUMN], t["plane"], t["volume"][2], t["lines"][2, COLUMN]]
    expected += [t["planes"][COLUMN % 3, ROW, COLUMN], t["cube"][0], t["cubes"][9]]
    expected += [t["samples"][ROW, COLUMN, ROW % 4, 0]]
    assert_array_equal(np.dstack(found), np.dstack(expected))


def test_levels_of_detail_at_the_edge_of_a_triangle(any_chip):
    body = """
        vec2 uv = p * vec2(3, 1) / 64;
        o = vec4(texture(mips, uv).r, texture(mips, uv, 1.5).r, textureLod(mips, uv, 2.25).r,
                 textureGrad(mips, uv, vec2(0), vec2(0, 0.25)).r);
        more = vec4(textureQueryLod(mips, uv * 256), textureProj(mips, vec3(uv, 0.5)).r,
                    texture(cube, vec3(1, 0.1, 1 + (p.x - 3) / 8)).r);
    """
    source = fragment(body, MORE + "uniform sampler2D mips; uniform samplerCube cube;")
    bindings = {
        "position": [[1.1, -1, 0, 1], [1.1, 1, 0, 1], [-0.9, 1, 0, 1]],
        "mips": numbered_levels(),
        "cube": numbered_levels(6),
    }
    found = np.dstack(draw(any_chip, source, vertex(), bindings=bindings, output=[0, 1]))
    found, lod = found[COLUMN + ROW >= 8], np.log2(3)
    expected = [lod, lod + 1.5, 2.25, 4, 6, lod + 8, lod + 1]
    assert_allclose(found[:, :7], np.tile(expected, (len(found), 1)), rtol=1e-5)
    # A step is four texels on the first face, and fewer on the next. One quad lies across the edge.
    assert found[:, 7].min() > 0.5 and found[:, 7].max() < 2.01


def test_offsets_gathers_comparisons_wrapping_and_srgb(chip):
    declarations = (
        "uniform sampler2D repeated, mirrored, bordered, srgb; uniform sampler2DShadow depths;"
    )
    body = """
        vec2 uv = p / 8;
        o = vec4(textureOffset(repeated, uv, ivec2(3, -2)).r, texture(mirrored, uv + vec2(1, 0)).r,
                 texture(bordered, uv + vec2(0.5, 0)).r, texture(srgb, uv).g);
        more = textureGather(repeated, uv + 1.0 / 16);
        last = vec4(texture(depths, vec3(uv, 0.5)), texture(repeated, uv + vec2(1.0 / 32, 0)).r,
                    textureGather(depths, uv + 1.0 / 16, 0.5).w, textureSize(srgb, 0).x);
    """
    data, bytes_ = noise(8, 8), (noise(8, 8, 4) * 256).astype(np.uint8)
    bindings = {
        "repeated": Image(data, sampler=Sampler(address="repeat")),
        "mirrored": Image(data, sampler=Sampler(address="mirror")),
        "bordered": Image(data, sampler=Sampler(address="border", border="opaque_white")),
        "depths": Image(data, sampler=Sampler(compare="greater")),
        "srgb": Image(bytes_, "srgb8_alpha8"),
    }
    source = fragment(body, f"{MORE} layout(location = 2) out vec4 last; {declarations}")
    found = draw(chip, source, bindings=bindings, output=[0, 1, 2])

    def moved(x, y):
        return np.roll(data, (-y, -x), (0, 1))

    green = bytes_[..., 1] / 255
    linear = np.where(green <= 0.04045, green / 12.92, ((green + 0.055) / 1.055) ** 2.4)
    expected = [moved(3, -2), data[:, ::-1], np.where(X < 4, moved(4, 0), 1), linear]
    expected += [moved(0, 1), moved(1, 1), moved(1, 0), data]
    expected += [data < 0.5, 0.75 * data + 0.25 * moved(1, 0), data < 0.5, X * 0 + 8]
    assert_allclose(np.dstack(found), np.dstack(expected), rtol=1e-5)
