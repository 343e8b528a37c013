"""Every kind of texture on each generation, whose descriptors and addresses all differ."""

import numpy as np
import pytest

import lanewise
from lanewise.frontend.drivers.glslang import compile_glsl
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import Source

TEXTURES = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler1DArray rows;
layout(binding = 1) uniform sampler2DArray layers;
layout(binding = 2) uniform samplerCubeArray cubes;
layout(binding = 3) uniform sampler2DMS samples;
layout(binding = 4) uniform sampler3D volume;
layout(binding = 5) uniform samplerBuffer texels;
layout(binding = 6, rg16f) uniform image2D written;
layout(binding = 7) buffer Out { float values[7]; int sizes[]; };
void main() {
    values[0] = texelFetch(rows, ivec2(3, 1), 0).x;
    values[1] = textureLod(layers, vec3(0.75, 0.5, 2), 1).x;
    values[2] = textureLod(cubes, vec4(0.1, -1, 0.1, 1), 0).x;
    values[3] = texelFetch(samples, ivec2(2, 1), 3).x;
    values[4] = textureLod(volume, vec3(0.5), 0).x;
    values[5] = texelFetch(texels, 4).y;
    values[6] = texelFetch(texels, 5).y;
    sizes[0] = textureSize(rows, 0).y;
    sizes[1] = textureSize(layers, 1).x;
    sizes[2] = textureSize(cubes, 0).z;
    sizes[3] = textureSamples(samples);
    sizes[4] = textureSize(texels);
    sizes[5] = textureQueryLevels(layers);
    imageStore(written, ivec2(0), vec4(2, 0, 0, 0));
}
"""


@pytest.fixture(scope="module")
def spirv():
    return compile_glsl(Source.of(TEXTURES), SourceOptions())


@pytest.mark.parametrize(
    "chip", ["cypress", "cayman", "gfx600", "gfx803", "gfx900", "gfx1030", "gfx1100", "gfx1200"]
)
def test_textures_match_numpy(spirv, chip):
    rng = np.random.default_rng(0)
    rows, large, small, samples, volume, texels = (
        rng.random(shape, np.float32)
        for shape in [(3, 4), (3, 2, 4), (3, 1, 2), (2, 3, 4), (2, 2, 2), (5, 2)]
    )
    cubes = np.arange(12, dtype=np.float32)[:, None, None] * np.ones((4, 4), np.float32)
    out, written = np.ones(13, np.float32), np.ones((1, 1, 2), np.float16)
    images = {"rows": rows, "layers": [large, small], "cubes": cubes, "samples": samples}
    images |= {"volume": volume, "texels": texels, "written": written}
    lanewise.compile(spirv, chip).run({**images, "Out": out})
    expected = [rows[1, 3], small[2, 0, 1], 9, samples[1, 2, 3], volume.mean(), texels[4, 1], 0]
    assert out[:7] == pytest.approx(expected)
    assert out[7:].view(np.int32).tolist() == [3, 2, 2, 4, 5, 2]
    assert written.ravel().tolist() == [2, 0]
