"""Floating-point results, against exact arithmetic and the host's IEEE operations."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from lanewise.emulator.rounding import Rounding, fma
from tests.support.machine import compute

INF, NAN = math.inf, math.nan
FLUSH = 0xC0


def awkward(dtype, count, seed):
    """Any exponent, with many short significands so that ties and cancellations are common."""
    random, size = np.random.default_rng(seed), np.dtype(dtype).itemsize
    bits = np.frombuffer(random.bytes(count * size), f"u{size}")
    shift = random.integers(0, np.finfo(dtype).nmant + 1, count).astype(bits.dtype)
    values = (bits >> shift << shift).view(dtype).copy()
    limits = np.finfo(dtype)
    edges = [0.0, -0.0, INF, -INF, NAN, 1, limits.max, limits.tiny, limits.smallest_subnormal]
    values[random.integers(0, count, count // 10)] = random.choice(edges, count // 10)
    return values


def assert_same(actual, expected):
    expected = np.array(expected, actual.dtype)
    unsigned = f"u{actual.itemsize}"
    wrong = (actual.view(unsigned) != expected.view(unsigned)) & ~(
        np.isnan(actual) & np.isnan(expected)
    )
    assert not wrong.any(), (wrong.nonzero(), actual[wrong], expected[wrong])


def doubles(rows):
    return np.ascontiguousarray(rows.T).view(np.float64)[:, 0]


def rounded(exact, dtype, rounding):
    limits, size = np.finfo(dtype), abs(exact)
    power = size.numerator.bit_length() - size.denominator.bit_length()
    power -= size < Fraction(2) ** power
    unit = Fraction(2) ** (max(power, limits.minexp) - limits.nmant)
    value = [round, math.ceil, math.floor, math.trunc][rounding](exact / unit) * unit
    sign = 1 if exact > 0 else -1
    if abs(value) > Fraction(float(limits.max)):
        away = rounding in (Rounding.NEAREST, Rounding.UP if sign > 0 else Rounding.DOWN)
        return sign * (INF if away else float(limits.max))
    return math.copysign(float(value), sign)


@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_fma_rounds_once(dtype, rounding):
    a, b, c = (awkward(dtype, 1500, seed) for seed in range(3))
    with np.errstate(all="ignore"):
        c[::3] = -(a * b)[::3]
        c[1::6] = np.ldexp(a * b, np.finfo(dtype).nmant + 1)[1::6]
        b[2::6] = (np.finfo(dtype).tiny / a * dtype(0.3))[2::6]
        c[2::6] = np.finfo(dtype).smallest_subnormal
        actual = fma(a[None], b[None], c[None], rounding)[0]
    expected = []
    for x, y, z in zip(a.tolist(), b.tolist(), c.tolist(), strict=True):
        if not (math.isfinite(x) and math.isfinite(y)):
            expected.append(x * y + z)
        elif not math.isfinite(z):
            expected.append(z)
        elif exact := Fraction(x) * Fraction(y) + Fraction(z):
            expected.append(rounded(exact, dtype, rounding))
        else:
            expected.append(-(-x * y - z) if rounding is Rounding.DOWN else x * y + z)
    assert_same(actual, expected)
    if rounding is Rounding.NEAREST:  # Alone, a lane can take a short cut that a crowd cannot.
        with np.errstate(all="ignore"):
            assert_same(
                np.array([fma(*row).item() for row in zip(a, b, c, strict=True)], dtype), expected
            )


def test_fma_is_not_rounded_through_double():
    result = compute("v_fma_f32 v20, v1, v2, v3", [1 + 2.0**-12], [1 + 2.0**-12], [2.0**-80])
    assert result.view(np.float32)[0, 0] == 1 + 2.0**-11 + 2.0**-23


def test_single_division_sequence_gives_the_ieee_quotient():
    n, d = awkward(np.float32, 60000, 1), awkward(np.float32, 60000, 2)
    text = """
        v_div_scale_f32 v3, s20, v2, v2, v1; v_rcp_f32 v4, v3
        v_fma_f32 v5, -v3, v4, 1.0; v_fmac_f32 v4, v5, v4
        v_div_scale_f32 v5, vcc_lo, v1, v2, v1; v_mul_f32 v6, v5, v4
        v_fma_f32 v7, -v3, v6, v5; v_fmac_f32 v6, v7, v4; v_fma_f32 v3, -v3, v6, v5
        v_div_fmas_f32 v3, v3, v4, v6; v_div_fixup_f32 v20, v3, v2, v1"""
    with np.errstate(all="ignore"):
        assert_same(compute(text, n, d)[0].view(np.float32), n / d)


def test_double_division_sequence_gives_the_ieee_quotient():
    n, d = awkward(np.float64, 30000, 3), awkward(np.float64, 30000, 4)
    text = """
        v_div_scale_f64 v[6:7], s20, v[3:4], v[3:4], v[1:2]; v_rcp_f64 v[8:9], v[6:7]
        v_fma_f64 v[10:11], -v[6:7], v[8:9], 1.0; v_fma_f64 v[8:9], v[8:9], v[10:11], v[8:9]
        v_fma_f64 v[10:11], -v[6:7], v[8:9], 1.0; v_fma_f64 v[8:9], v[8:9], v[10:11], v[8:9]
        v_div_scale_f64 v[10:11], vcc_lo, v[1:2], v[3:4], v[1:2]
        v_mul_f64 v[12:13], v[10:11], v[8:9]; v_fma_f64 v[6:7], -v[6:7], v[12:13], v[10:11]
        v_div_fmas_f64 v[6:7], v[6:7], v[8:9], v[12:13]
        v_div_fixup_f64 v[20:21], v[6:7], v[3:4], v[1:2]"""
    with np.errstate(all="ignore"):
        assert_same(doubles(compute(text, n, d, results=2)), n / d)


def test_double_reciprocal_is_only_an_estimate():
    estimate = doubles(compute("v_rcp_f64 v[20:21], v[1:2]", np.array([3.0]), results=2))[0]
    assert 2.0**-40 < abs(estimate * 3 - 1) < 2.0**-23


def test_trig_preop_gives_bits_of_two_over_pi():
    cases = [(1.0, 0, 0), (1.0, 1, 53), (1.0, 21, 21 * 53), (2.0**100, 2, 106 + 46)]
    x, segments, skips = zip(*cases, strict=True)
    actual = compute("v_trig_preop_f64 v[20:21], v[1:2], v3", np.array(x), segments, results=2)
    with mpmath.workprec(1400):
        windows = [int(mpmath.ldexp(2 / mpmath.pi, skip + 53)) % 2**53 for skip in skips]
    expected = [math.ldexp(bits, -53 - skip) for bits, skip in zip(windows, skips, strict=True)]
    assert_same(doubles(actual), expected)


def test_transcendentals_are_correctly_rounded():
    x = np.random.default_rng(5).uniform(0.01, 9, 64).astype(np.float32)
    functions = {
        "rcp": lambda x: 1 / x,
        "rsq": lambda x: 1 / mpmath.sqrt(x),
        "sqrt": mpmath.sqrt,
        "exp": lambda x: 2**x,
        "log": lambda x: mpmath.log(x, 2),
        "sin": lambda x: mpmath.sinpi(2 * x),
        "cos": lambda x: mpmath.cospi(2 * x),
    }
    text = ";".join(f"v_{name}_f32 v{20 + n}, v1" for n, name in enumerate(functions))
    rows = compute(text, x, results=len(functions)).view(np.float32)
    for row, function in zip(rows, functions.values(), strict=True):
        assert_same(row, [float(function(mpmath.mpf(value))) for value in x.tolist()])


TINY = 2.0**-140
CASES = [
    ("v_add_f32 v20, v1, v2", {}, [TINY], [TINY], [2 * TINY]),
    ("v_add_f32 v20, v1, v2", {"mode": FLUSH}, [TINY, -TINY], [TINY, -TINY], [0.0, -0.0]),
    ("v_mul_f32 v20, v1, v2", {"mode": FLUSH}, [2.0**-70], [-(2.0**-70)], [-0.0]),
    ("s_denorm_mode 15; v_add_f32 v20, v1, v2", {"mode": FLUSH}, [TINY], [0.0], [TINY]),
    ("v_mad_f32 v20, v1, v2, 0", {"target": "gfx1010"}, [TINY], [1.0], [0.0]),
    ("v_sqrt_f32 v20, v1", {}, [TINY], [0.0], [0.0]),
    ("s_round_mode 1; v_add_f32 v20, v1, v2", {}, [1.0], [TINY], [1 + 2.0**-23]),
    (
        "s_mov_b32 s20, 3; s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s20; v_cvt_f32_u32 v20, v1",
        {},
        [2**25 - 1],
        [0],
        [2.0**25 - 2],
    ),
    ("v_min_f32 v20, v1, v2", {}, [NAN, 1.0, 0.0, -0.0], [2.0, NAN, -0.0, 0], [2, 1, -0.0, -0.0]),
    ("v_max_f32 v20, v1, v2", {}, [NAN, 0.0, -0.0], [2.0, -0.0, 0], [2, 0, 0]),
    ("v_max_f32 v20, v1, v2", {}, [0x7F800001], [1.0], [NAN]),
    ("v_max_f32 v20, v1, v2", {"ieee": False}, [0x7F800001], [1.0], [1]),
    ("v_med3_f32 v20, v1, v2, 2.0", {}, [1.0, 5.0, NAN], [3.0, 4.0, 3.0], [2, 4, 2]),
    ("v_add_f32 v20, v1, -|v2| clamp", {}, [3.0, NAN, 0.5, 0], [1.0, 0, -0.25, 1], [1, 0, 0.25, 0]),
    ("v_add_f32 v20, v1, v2 mul:4", {"mode": FLUSH, "ieee": False}, [1.0], [2.0], [12]),
    ("v_add_f32 v20, v1, v2 mul:4", {"mode": FLUSH}, [1.0], [2.0], [3]),
    ("v_mul_legacy_f32 v20, v1, v2", {}, [0.0, 2.0], [INF, 3.0], [0, 6]),
    ("v_fract_f32 v20, v1", {}, [-TINY, 2.75, INF], [0, 0, 0], [1 - 2.0**-24, 0.75, NAN]),
    ("v_ldexp_f32 v20, v1, v2", {}, [1.5, 1.0, 1.0], [-149, 2**31 - 1, 3], [2.0**-148, INF, 8]),
    ("v_cubeid_f32 v20, v1, v2, 1.0", {}, [-2.0, 1.0, 0.5], [1.0, -3.0, 1.0], [1, 3, 4]),
    ("v_cubesc_f32 v20, v1, v2, 1.0", {}, [-2.0, 1.5, 0.5], [1.0, -3.0, 1.0], [1, 1.5, 0.5]),
    ("v_cubetc_f32 v20, v1, v2, 1.0", {}, [-2.0, 1.5, 0.5], [0.5, -3.0, 1.0], [-0.5, -1, -1]),
    ("v_cubema_f32 v20, v1, v2, 1.0", {}, [-2.0, 1.5, 0.5], [1.0, -3.0, 1.0], [-4, -6, 2]),
    (
        "v_fma_mix_f32 v20, -v1, v2, v1 op_sel:[1,0,0] op_sel_hi:[1,0,1]",
        {},
        [0x40003C00],
        [3.0],
        [-5],
    ),
    ("v_fma_mix_f32 v20, v1, 2.0, v2 op_sel_hi:[1,0,0]", {}, [0x4000], [3.0], [7]),
    ("v_fma_mix_f32 v20, v1, 2.0, v2 op_sel_hi:[1,1,0]", {}, [0x4000], [3.0], [7]),
    ("v_dot2_f32_f16 v20, v1, v2, 1.0", {}, [0x40003C00], [0x44004200], [12]),
]


@pytest.mark.parametrize(("text", "kernel", "a", "b", "expected"), CASES)
def test_special_cases(text, kernel, a, b, expected):
    assert_same(compute(text, a, b, **kernel)[0].view(np.float32), expected)


def test_class_names_each_kind_of_float():
    kinds = [0x7F800001, 0x7FC00000, 0xFF800000, 0xBF800000, 0x80000001, 1 << 31, 0, 1, 1 << 23]
    values, classes = np.meshgrid([*kinds, 0x7F800000], 1 << np.arange(10))
    text = "v_cmp_class_f32 vcc_lo, v1, v2; v_cndmask_b32 v20, 0, 1, vcc_lo"
    found = compute(text, values.ravel().tolist(), classes.ravel().tolist(), mode=FLUSH)
    assert (found.reshape(10, 10) == np.eye(10)).all()
