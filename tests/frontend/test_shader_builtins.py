"""GLSL's operators and all of GLSL.std.450, against NumPy. One shader serves each table."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise
from tests.support.shaders import LANES, evaluate

pytestmark = pytest.mark.usefixtures("warm_glslang")

random = np.random.default_rng(2)


def reals(low, high):
    """Values that every float width holds exactly."""
    return np.float64(np.float16(random.uniform(low, high, LANES)))


x, y, z, unit, positive = reals(-4, 4), reals(-4, 4), reals(-4, 4), reals(-1, 1), reals(0.5, 9)
x[:4], unit[:2] = (0, 2.5, -1.5, 3), (0.001, 0.5)
REALS = {"x": x, "y": y, "z": z, "unit": unit, "positive": positive}
ramp = np.clip((x - unit) / (positive + 1 - unit), 0, 1)

ANY_WIDTH = {
    "roundEven(x)": np.rint(x),
    "round(x + T(0.0625))": np.rint(x + 0.0625),
    "trunc(x)": np.trunc(x),
    "floor(x)": np.floor(x),
    "ceil(x)": np.ceil(x),
    "fract(x)": x % 1,
    "abs(x)": abs(x),
    "sign(x)": np.sign(x),
    "-x / positive": -x / positive,
    "mod(x, T(2))": x % 2,
    "sqrt(positive)": np.sqrt(positive),
    "inversesqrt(positive)": positive**-0.5,
    "min(x, y)": np.minimum(x, y),
    "max(x, y)": np.maximum(x, y),
    "clamp(x, unit, positive + T(1))": np.clip(x, unit, positive + 1),
    "clamp(x, T(0), T(1))": np.clip(x, 0, 1),
    "mix(x, y, unit)": x + (y - x) * unit,
    "mix(x, y, z < T(0))": np.where(z < 0, y, x),
    "step(x, y)": y >= x,
    "smoothstep(unit, positive + T(1), x)": ramp * ramp * (3 - 2 * ramp),
    "fma(x, y, z)": x * y + z,
    "modf(x, whole)": np.modf(x)[0],
    "whole": np.modf(x)[1],
    "frexp(x, exponent)": np.frexp(x)[0],
    "exponent": np.frexp(x)[1],
    "ldexp(x, int(y))": np.ldexp(x, np.int32(y)),
    "int64_t(x)": np.trunc(x),
    "uint8_t(positive)": np.trunc(positive),
    "float16_t(x) + double(y)": x + y,
    "x <= y": x <= y,
    "x != floor(x)": x % 1 != 0,
}
TRANSCENDENTAL = {
    "radians(x)": np.radians(x),
    "degrees(x)": np.degrees(x),
    "sin(x)": np.sin(x),
    "cos(x)": np.cos(x),
    "tan(unit)": np.tan(unit),
    "asin(unit)": np.arcsin(unit),
    "acos(unit)": np.arccos(unit),
    "atan(x)": np.arctan(x),
    "atan(y, x)": np.arctan2(y, x),
    "sinh(x)": np.sinh(x),
    "cosh(x)": np.cosh(x),
    "tanh(x)": np.tanh(x),
    "tanh(x * T(256))": np.tanh(x * 256),
    "asinh(x)": np.arcsinh(x),
    "acosh(positive + T(1))": np.arccosh(positive + 1),
    "atanh(unit)": np.arctanh(unit),
    "pow(positive, y)": positive**y,
    "pow(positive, T(3))": positive**3,
    "exp(x)": np.exp(x),
    "exp2(x)": np.exp2(x),
    "log(positive)": np.log(positive),
    "log2(positive)": np.log2(positive),
}
FLOAT_CASES = {
    "float16": ("float16_t", ANY_WIDTH | TRANSCENDENTAL, 1e-2),
    "float32": ("float", ANY_WIDTH | TRANSCENDENTAL, 2e-5),
    "float64": ("double", ANY_WIDTH, 1e-14),
}


@cache
def float_results(dtype):
    name, cases, _ = FLOAT_CASES[dtype]
    inputs = {variable: values.astype(dtype) for variable, values in REALS.items()}
    return evaluate(cases, inputs, dtype, f"#define T {name}\nT whole; int exponent;")


@pytest.mark.parametrize(
    ("dtype", "text"), [(dtype, text) for dtype, row in FLOAT_CASES.items() for text in row[1]]
)
def test_float_function(dtype, text):
    _, cases, tolerance = FLOAT_CASES[dtype]
    assert_allclose(float_results(dtype)[text], cases[text], rtol=tolerance, atol=tolerance)


def dot(first, second):
    return (first * second).sum(axis=0)


u, v = np.stack([x, y, z]), np.stack([positive, unit, y])
normal, incident = v / dot(v, v) ** 0.5, u / dot(u, u) ** 0.5
cosine = dot(normal, incident)
k = 1 - 1.5**2 * (1 - cosine**2)
# Indexed by lane, row and column.
m = np.array([[x + 20, y, z, unit], [z, y + 20, unit, x], [y, x, z + 20, y], [z, z, x, x + 20]]).T
MATRICES = """
#define u vec3(x, y, z)
#define v vec3(positive, unit, y)
#define m mat4(x + 20, y, z, unit, z, y + 20, unit, x, y, x, z + 20, y, z, z, x, x + 20)
"""
GEOMETRY = {
    "dot(u, v)": dot(u, v),
    "length(u)": dot(u, u) ** 0.5,
    "distance(u, v)": dot(u - v, u - v) ** 0.5,
    "cross(u, v)[i % 3]": np.cross(u.T, v.T)[np.arange(LANES), np.arange(LANES) % 3],
    "normalize(u).y": incident[1],
    "faceforward(u, u, v).z": np.where(dot(u, v) < 0, z, -z),
    "reflect(u, normalize(v)).x": (u - 2 * dot(normal, u) * normal)[0],
    "refract(normalize(u), normalize(v), 1.5).y": np.where(
        k < 0, 0, 1.5 * incident - (1.5 * cosine + abs(k) ** 0.5) * normal
    )[1],
    "outerProduct(u, v.xy)[1][2]": z * unit,
    "(m * vec4(u, 1)).y": dot(m[:, 1, :3].T, u) + m[:, 1, 3],
    "(vec4(u, 1) * m).y": dot(m[:, :3, 1].T, u) + m[:, 3, 1],
    "(m * transpose(m))[1][2]": (m @ m.transpose(0, 2, 1))[:, 2, 1],
    **{f"determinant(mat{n}(m))": np.linalg.det(m[:, :n, :n]) for n in (2, 3, 4)},
    **{f"inverse(mat{n}(m))[0][1]": np.linalg.inv(m[:, :n, :n])[:, 1, 0] for n in (2, 3, 4)},
    "isnan(x / x)": x == 0,
    "isinf(positive / x)": x == 0,
    "any(lessThan(u, v)) ^^ all(lessThan(u, v))": (u < v).any(axis=0) ^ (u < v).all(axis=0),
}


@cache
def geometry_results():
    inputs = {variable: np.float32(values) for variable, values in REALS.items()}
    return evaluate(GEOMETRY, inputs, np.float32, MATRICES)


@pytest.mark.parametrize("text", GEOMETRY)
def test_geometry(text):
    assert_allclose(geometry_results()[text], GEOMETRY[text], rtol=1e-4, atol=1e-4)


a, b = random.integers(0, 2**32, (2, LANES), np.uint32)
a[:3] = 0, 2**32 - 1, 2**31
count = random.integers(0, 33, LANES, np.int32)
count[:4] = 0, 32, 1, 32
offset = np.int32(random.integers(0, 33 - count))
s, t, wide = a.view(np.int32), b.view(np.int32), np.uint64(a) << np.uint64(32) | b
field = (1 << np.int64(count)) - 1
extracted = np.int64(a) >> offset & field
small = np.int32(b % 200) - 100 | 1


def each(function, values):
    return np.array([function(int(value)) for value in values])


def packed(dtype, scale, *columns):
    low = -1 if np.dtype(dtype).kind == "i" else 0
    fields = np.rint(np.clip(np.stack(columns, axis=1), low, 1) * scale).astype(dtype)
    return fields.view(np.uint32)[:, 0]


INTEGERS = {
    "a / (b >> 20 | 1)": a // (b >> 20 | 1),
    "s / small": np.trunc(s / small),
    "s % small": s % small,
    "s % 7": s % 7,
    "s % 8": s % 8,
    "abs(s)": abs(s),
    "sign(s)": np.sign(s),
    "min(a, b) ^ max(s, t)": np.minimum(a, b) ^ np.maximum(s, t),
    "max(a, b) ^ min(s, t)": np.maximum(a, b) ^ np.minimum(s, t),
    "clamp(a, 1u << 30, 3u << 30)": np.clip(a, 1 << 30, 3 << 30),
    "clamp(s, -99999999, 99999999)": np.clip(s, -99999999, 99999999),
    "findLSB(a)": each(lambda n: (n & -n).bit_length() - 1, a),
    "findMSB(a)": each(lambda n: n.bit_length() - 1, a),
    "findMSB(s)": each(lambda n: max(n, ~n).bit_length() - 1, s),
    "bitCount(a)": each(int.bit_count, a),
    "bitfieldReverse(a)": each(lambda n: int(f"{n:032b}"[::-1], 2), a),
    "bitfieldExtract(a, offset, count)": extracted,
    "bitfieldExtract(s, offset, count)": extracted - 2 * (extracted & field + 1 >> 1),
    "bitfieldInsert(a, b, offset, count)": a & ~(field << offset) | (b & field) << offset,
    "(uaddCarry(a, b, extra), extra)": np.int64(a) + b >> 32,
    "(usubBorrow(a, b, extra), extra)": a < b,
    "(umulExtended(a, b, extra, rest), extra)": np.uint64(a) * b >> np.uint64(32),
    "(imulExtended(s, t, high, low), high)": np.int64(s) * t >> 32,
    "uint8_t(a) * uint8_t(b)": np.uint8(a) * np.uint8(b),
    "int8_t(a) >> 3": np.int8(s) >> 3,
    "int16_t(a) / int16_t(small)": np.trunc(np.int16(s) / small),
    "min(uint16_t(a), uint16_t(b))": np.minimum(np.uint16(a), np.uint16(b)),
    "unpack8(a).z": a >> 16 & 255,
    "pack32(unpack16(a).yx)": a >> 16 | a << 16,
    "wide * wide >> 24": wide * wide >> np.uint64(24),
    "wide / (b | 1)": wide // (b | 1),
    "int64_t(wide) >> count": wide.view(np.int64) >> count,
    "unpackDouble2x32(-packDouble2x32(uvec2(a, b >> 2))).y": b >> 2 | 1 << 31,
    "packUnorm4x8(vec4(unit, x, -unit, 0.25))": packed("u1", 255, unit, x, -unit, x * 0 + 0.25),
    "packSnorm4x8(vec4(unit, x, y, -unit))": packed("i1", 127, unit, x, y, -unit),
    "packUnorm2x16(vec2(unit, x))": packed("u2", 65535, unit, x),
    "packSnorm2x16(vec2(unit, x))": packed("i2", 32767, unit, x),
    "packHalf2x16(vec2(x, y))": np.float16(np.stack([x, y], axis=1)).view(np.uint32)[:, 0],
    "round(unpackUnorm4x8(a).y * 255)": a >> 8 & 255,
    "int(round(unpackSnorm4x8(a).w * 127))": np.maximum(s >> 24, -127),
    "round(unpackUnorm2x16(a).y * 65535)": a >> 16,
    "int(round(unpackSnorm2x16(a).x * 32767))": np.maximum(np.int16(s), -32767),
    "floatBitsToUint(unpackHalf2x16(a & 0x3fffffff).y)": (
        np.float32(np.uint16(a >> 16 & 0x3FFF).view(np.float16)).view(np.uint32)
    ),
}


@cache
def integer_results():
    inputs = {"a": a, "b": b, "s": s, "t": t, "wide": wide, "small": small}
    inputs |= {"count": count, "offset": offset}
    inputs |= {name: np.float32(REALS[name]) for name in ("x", "y", "unit")}
    return evaluate(INTEGERS, inputs, np.uint32, "uint extra, rest; int high, low;")


@pytest.mark.parametrize("text", INTEGERS)
def test_integer_function(text):
    assert_array_equal(integer_results()[text], INTEGERS[text].astype(np.int64).astype(np.uint32))


def test_msad4_gives_the_example_in_its_reference_page():
    source = """RWStructuredBuffer<uint4> data;
    [numthreads(1, 1, 1)] void main() { data[1] = msad4(data[0].x, data[0].yz, data[1]); }"""
    data = np.array([0xA100B2C3, 0xD7B0C372, 0x4F57C2A3, 0, 1, 2, 3, 4], np.uint32)
    lanewise.compile(source, language="hlsl").run({"data": data})
    assert data[4:].tolist() == [153, 6, 92, 113]
