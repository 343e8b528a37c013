"""Rounding modes against exact arithmetic, and float builtins against NumPy."""

import math
from fractions import Fraction

import numpy as np
import pytest

from tests.support.opencl import Expressions

DTYPES = {"half": np.float16, "float": np.float32, "double": np.float64, "uchar": np.uint8}
DTYPES |= {"short": np.int16, "int": np.int32, "uint": np.uint32, "long": np.int64}
DTYPES |= {"ulong": np.uint64}
MODES = {"rte": round, "rtz": math.trunc, "rtp": math.ceil, "rtn": math.floor}
NARROWINGS = [("float", type) for type in ("int", "uint", "long", "ulong", "double")]
NARROWINGS += [("half", "float"), ("half", "int"), ("half", "double"), ("double", "long")]
TO_FLOAT = [
    (to, f"convert_{to}_{mode}(a)", type)
    for to, type in NARROWINGS
    for mode in MODES
    if mode != "rte"
]
TO_INTEGER = [
    (to, f"convert_{to}_sat_{mode}(a)", "float")
    for to in ("uchar", "short", "uint", "long")
    for mode in MODES
]


def norm(x):
    return np.linalg.norm(x, axis=1, keepdims=True)


def smoothstep(x):
    t = np.clip((x + 1) / 3, 0, 1)
    return t * t * (3 - 2 * t)


VECTOR_FUNCTIONS = {
    "dot(a, b)": lambda a, b, c: (a * b).sum(1, keepdims=True),
    "cross(a, b)": lambda a, b, c: np.pad(np.cross(a[:, :3], b[:, :3]), [(0, 0), (0, 1)]),
    "length(a * 1e30f) * 1e-30f": lambda a, b, c: norm(a),
    "distance(a * 1e-30f, b * 1e-30f) * 1e30f": lambda a, b, c: norm(a - b),
    "fast_length(a)": lambda a, b, c: norm(a),
    "normalize(a * 1e30f)": lambda a, b, c: a / norm(a),
    "normalize(a * 0)": lambda a, b, c: a * 0,
    "normalize((float4)(a.xy * INFINITY, a.zw))": lambda a, b, c: (
        np.sign(a) * [1, 1, 0, 0] / 2**0.5
    ),
    "fast_normalize(a)": lambda a, b, c: a / norm(a),
    "mix(a, b, c.x)": lambda a, b, c: a + (b - a) * c[:, :1],
    "smoothstep(-1.0f, 2.0f, a)": lambda a, b, c: smoothstep(a),
    "step(0.5f, a) + sign(b)": lambda a, b, c: (a >= 0.5) + np.sign(b),
    "sign(a * NAN) + copysign(1, sign(b * 0))": lambda a, b, c: np.sign(b),
    "fract(a, &b) + 10 * b": lambda a, b, c: a % 1 + 10 * np.floor(a),
    "native_divide(a, b) + half_exp(c)": lambda a, b, c: a / b + np.exp(c),
    "select(a, b, isless(a, c))": lambda a, b, c: np.where(a < c, b, a),
    "any(a > 2.0f) + 2 * all(b > -2.0f)": lambda a, b, c: (
        (a > 2).any(1, keepdims=True) + 2 * (b > -2).all(1, keepdims=True)
    ),
    "shuffle2(a, b, convert_uint4(c + 11))": lambda a, b, c: np.take_along_axis(
        np.hstack([a, b]), (c + 11).astype(int) % 8, 1
    ),
}
VECTOR_CASES = [("float4", expression, "float4") for expression in VECTOR_FUNCTIONS]


@pytest.fixture(scope="module")
def expressions():
    return Expressions(TO_FLOAT + TO_INTEGER + VECTOR_CASES)


def inputs(type):
    rng, dtype = np.random.default_rng(2), DTYPES[type]
    if type in ("float", "double"):
        values = rng.normal(size=40) * 2.0 ** rng.integers(-30, 70, 40)
        values = [*values, 0.5, -0.5, 1.5, 2.5, 255.5, -1e-42, 1e-42, 65519, -3e38, 3e38]
    else:
        limits = np.iinfo(dtype)
        values = rng.integers(limits.min, limits.max, 40, dtype).tolist()
        values = [value >> shift % limits.bits for shift, value in enumerate(values)]
        values += [limits.min, limits.min + 1, limits.max, limits.max - 1, 0]
    return np.repeat(np.array(values, dtype)[:, None], 3, 1)


def directed(exact, dtype, mode):
    """The float next to `exact` in the mode's direction."""
    upward = mode == "rtp" or (mode == "rtz" and exact < 0)
    with np.errstate(over="ignore"):
        near = dtype(float(exact))
        if (float(near) < exact) if upward else (float(near) > exact):
            return np.nextafter(near, dtype(math.inf if upward else -math.inf))
    return near


@pytest.mark.parametrize("case", TO_FLOAT, ids=str)
def test_directed_rounding(expressions, case):
    rows, dtype = inputs(case[2]), DTYPES[case[0]]
    found = expressions.evaluate(case, rows, np.zeros(len(rows), dtype))
    assert list(found) == [
        directed(Fraction(a), dtype, case[1][-6:-3]) for a in rows[:, 0].tolist()
    ]


@pytest.mark.parametrize("case", TO_INTEGER, ids=str)
def test_rounding_to_integer(expressions, case):
    rows, limits = inputs("float"), np.iinfo(DTYPES[case[0]])
    found = expressions.evaluate(case, rows, np.zeros(len(rows), limits.dtype))
    rounded = map(MODES[case[1][-6:-3]], rows[:, 0].tolist())
    assert found.tolist() == [max(limits.min, min(limits.max, value)) for value in rounded]


@pytest.mark.parametrize("case", VECTOR_CASES, ids=lambda case: case[1])
def test_vector_function(expressions, case):
    rows = np.random.default_rng(3).uniform(-3, 3, (16, 3, 4)).astype(np.float32)
    found = expressions.evaluate(case, rows, np.zeros((16, 4), np.float32))
    expected = VECTOR_FUNCTIONS[case[1]](*rows.astype(np.float64).transpose(1, 0, 2))
    np.testing.assert_allclose(found, np.broadcast_to(expected, (16, 4)), rtol=1e-5, atol=1e-5)
