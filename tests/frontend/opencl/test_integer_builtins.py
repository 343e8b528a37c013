"""Integer builtins and integer conversions, against the specification in Python's integers."""

import itertools
import random

import numpy as np
import pytest

from tests.support.opencl import Expressions, run, translate

TYPES = {"char": np.int8, "ushort": np.uint16, "int": np.int32, "uint": np.uint32}
TYPES |= {"long": np.int64, "ulong": np.uint64}


def clamp(value, limits):
    return max(limits.min, min(limits.max, value))


def unsigned(value, limits):
    return value % 2**limits.bits


def rotate(a, b, c, t):
    return unsigned(a, t) << b % t.bits | unsigned(a, t) >> t.bits - b % t.bits


FUNCTIONS = {
    "abs(a)": lambda a, b, c, t: abs(a),
    "abs_diff(a, b)": lambda a, b, c, t: abs(a - b),
    "add_sat(a, b)": lambda a, b, c, t: clamp(a + b, t),
    "sub_sat(a, b)": lambda a, b, c, t: clamp(a - b, t),
    "hadd(a, b)": lambda a, b, c, t: (a + b) >> 1,
    "rhadd(a, b)": lambda a, b, c, t: (a + b + 1) >> 1,
    "clamp(a, min(b, c), max(b, c))": lambda a, b, c, t: sorted((a, b, c))[1],
    "clz(a)": lambda a, b, c, t: t.bits - unsigned(a, t).bit_length(),
    "popcount(a)": lambda a, b, c, t: unsigned(a, t).bit_count(),
    "mad_hi(a, b, c)": lambda a, b, c, t: (a * b >> t.bits) + c,
    "mad_sat(a, b, c)": lambda a, b, c, t: clamp(a * b + c, t),
    "rotate(a, b)": rotate,
    "bitselect(a, b, c)": lambda a, b, c, t: a & ~c | b & c,
    "select(a, b, c)": lambda a, b, c, t: b if c else a,
}
CASES = [(type, expression, type) for type in TYPES for expression in FUNCTIONS]
CONVERSIONS = [(to, f"convert_{to}_sat(a)", type) for to in TYPES for type in TYPES]


@pytest.fixture(scope="module")
def expressions():
    return Expressions(CASES + CONVERSIONS)


def rows_of(type):
    limits, rng = np.iinfo(TYPES[type]), random.Random(1)
    edges = [limits.min, clamp(-1, limits) or 1, 0, limits.max]
    rows = [*itertools.product(edges, repeat=3)]
    rows += [
        [rng.randint(limits.min, limits.max) >> rng.randrange(limits.bits) for _ in "abc"]
        for _ in range(32)
    ]
    return np.array(rows, TYPES[type])


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]} {case[1]}")
def test_integer_function(expressions, case):
    rows, limits = rows_of(case[0]), np.iinfo(TYPES[case[0]])
    found = expressions.evaluate(case, rows, np.zeros(len(rows), rows.dtype))
    expected = [unsigned(FUNCTIONS[case[1]](*row, limits), limits) for row in rows.tolist()]
    assert [unsigned(value, limits) for value in found.tolist()] == expected


@pytest.mark.parametrize("case", CONVERSIONS, ids=lambda case: f"{case[2]} to {case[0]}")
def test_saturating_conversion(expressions, case):
    rows, target = rows_of(case[2]), TYPES[case[0]]
    found = expressions.evaluate(case, rows, np.zeros(len(rows), target))
    assert found.tolist() == [clamp(a, np.iinfo(target)) for a in rows[:, 0].tolist()]


def test_amd_media_operations():
    module = translate("""
        #pragma OPENCL EXTENSION cl_amd_media_ops : enable
        #pragma OPENCL EXTENSION cl_amd_media_ops2 : enable
        kernel void k(global ulong *p) {
            p[0] = amd_qsad(0x07060504030201UL, 0x04030201u, 0x1000000000010UL);
            p[1] = amd_pack((float4)(1.0f, 300.0f, -4.0f, amd_unpack2(0x00420000u)));
            p[2] = amd_bfm(4u, 8u) + amd_median3(9u, 1u, 5u) + amd_bfe(0xf0, 4u, 4u);
        }""")
    out = np.zeros(3, np.uint64)
    run(module, out)
    assert out.tolist() == [0x000D_0008_0004_0010, 0x4200FF01, 0xF00 + 5 - 1]
