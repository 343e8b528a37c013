"""The textbook scalar optimisations, from source to listing, and then run in the emulator."""

import numpy as np
import pytest

from tests.backend.building import IDS, count, glsl, run

WORDS = (IDS.astype(np.uint64) * 0x9E3779B1 % 2**32).astype(np.uint32)


def test_a_division_of_constants_leaves_no_code():
    folded = glsl("uvec2 size = uvec2(6, 6); dst[id] = src[(id + (size / 2).x) & 63];")
    assert folded.isa == glsl("dst[id] = src[(id + 3) & 63];").isa
    assert run(folded) == ((IDS + 3) & 63).tolist()


def test_a_common_subexpression_is_loaded_and_added_once():
    shader = glsl("""
        precise float a = (uintBitsToFloat(src[id]) + uintBitsToFloat(src[63 - id])) * 3.0;
        precise float b = (uintBitsToFloat(src[id]) + uintBitsToFloat(src[63 - id])) * 5.0;
        dst[id] = uint(a) ^ uint(b);""")
    assert (count(shader, "buffer_load"), count(shader, "v_add_f32")) == (2, 1)
    assert run(shader, IDS.astype(np.float32).view(np.uint32)) == [189 ^ 315] * 64


def test_a_branch_whose_arms_load_the_same_element_goes():
    shader = glsl("""
        uint x = id & 7, y = id >> 3, colour;
        if (x == y) colour = src[x + y]; else colour = src[2 * x];
        dst[id] = colour;""")
    assert count(shader, "buffer_load") == 1
    assert not count(shader, "v_cmp") and not count(shader, "s_cbranch")
    assert run(shader) == (2 * (IDS & 7)).tolist()


def test_the_components_of_a_vector_share_one_reciprocal():
    shader = glsl("""
        uvec4 q = uvec4(vec4(id, id + 64, id + 128, id + 192) / float(n));
        dst[id] = q.x ^ q.y ^ q.z ^ q.w << 8;""")
    assert count(shader, "v_rcp") == 1
    x, y, z, w = ((IDS + step) // 4 for step in (0, 64, 128, 192))
    assert run(shader, n=4) == (x ^ y ^ z ^ w << 8).tolist()


def test_a_division_by_three_is_a_multiply_and_a_shift():
    shader = glsl("dst[id] = src[id] / 3;")
    assert count(shader, "v_mul_hi_u32") == 1 and not count(shader, "v_rcp")
    assert run(shader, WORDS) == (WORDS // 3).tolist()


@pytest.mark.parametrize("bits", [21, 24, 32])
def test_division_is_exact_at_the_top_of_the_dividends_range(bits):
    top = 2**bits - 1
    shader = glsl(f"dst[id] = (src[id] & {top}u) / (id + n);")
    for n in (1, 65, 4000):
        for below in (0, 1):
            dividends = top // (IDS + n) * (IDS + n) - below
            assert run(shader, dividends, n) == (dividends // (IDS + n)).tolist()
