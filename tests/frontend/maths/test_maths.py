import math
import os
import random

import numpy as np
import pytest

from lanewise.ir import ops
from lanewise.ir.flags import APPROXIMATE, CONTRACT, FAST_MATH, NO_INF, NO_NAN, REASSOCIATE
from lanewise.ir.floats import to_bits, to_float
from lanewise.ir.integers import signed
from tests.frontend.maths import accuracy
from tests.frontend.maths.accuracy import build, evaluate, rounded, ulp_error
from tests.frontend.maths.references import EXACT, ROUNDED

SAMPLES = int(os.environ.get("LANEWISE_MATHS_SAMPLES", "50"))
DTYPES = {16: np.float16, 32: np.float32, 64: np.float64}
SHORT_FORMS = "acos acosh asin asinh atan atan2 atanh cos cosh exp exp2 exp10 log log2 log10 pow"
SHORT_FORMS += " pown powr rsqrt sin sinh tan tanh"


def errors(module, name, rows, width=32, constants=()):
    results = evaluate(module, width, rows)
    return [
        ulp_error(to_float(bits, width), ROUNDED[name], (*row, *constants), width)
        for bits, row in zip(results, rows, strict=True)
    ]


def size(module):
    return sum(1 for function in module.functions for _ in function.instructions())


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize("name", ROUNDED)
def test_within_the_limit(name, width):
    error, row = accuracy.worst_error(name, width, SAMPLES)
    assert error <= ROUNDED[name].limit, row


@pytest.mark.parametrize("name", ROUNDED)
def test_within_the_limit_on_vliw_chips(name):
    for unit in accuracy.VLIW_UNITS:
        edges = name in ("cos", "exp", "exp10", "sin", "tan") or (name == "pow" and unit.has_fma)
        error, row = accuracy.worst_error(name, 32, SAMPLES // 2, edges, unit)
        assert error <= ROUNDED[name].limit, (unit, row)


@pytest.mark.parametrize("name", ROUNDED)
def test_half(name):
    edges = len(ROUNDED[name].arguments) == 1
    error, row = accuracy.worst_error(name, 16, SAMPLES // 5, edges)
    assert error <= accuracy.HALF_LIMIT, row


@pytest.mark.parametrize("width", [16, 32, 64])
@pytest.mark.parametrize("name", EXACT)
def test_exact(name, width):
    (arguments, reference), rng = EXACT[name], random.Random(name)
    rows = accuracy.edge_rows(width, arguments)
    rows = rng.sample(rows, min(len(rows), 2 * SAMPLES))
    rows += [accuracy.random_row(rng, name, width, arguments) for _ in range(SAMPLES)]
    for row, found in zip(rows, evaluate(build(name, width, arguments), width, rows), strict=True):
        with np.errstate(all="ignore"):
            expected = reference(*[x if isinstance(x, int) else DTYPES[width](x) for x in row])
        is_pair = isinstance(expected, tuple)
        for bits, value in zip(found, expected, strict=True) if is_pair else [(found, expected)]:
            if isinstance(value, int):
                assert signed(bits, 32) == value, row
            elif value is not None:
                assert to_bits(to_float(bits, width), width) == to_bits(float(value), width), row


@pytest.mark.parametrize("name", SHORT_FORMS.split())
def test_short_forms_are_close_and_shorter(name):
    arguments, rng = ROUNDED[name].arguments, random.Random(name)
    low = 1.1 if name == "acosh" else 0.05
    rows = [
        [rounded(low + rng.random() * 0.9, 32) if kind == "x" else 3 for kind in arguments]
        for _ in range(20)
    ]
    if name not in ("acosh", "log", "log2", "log10", "pow", "powr", "rsqrt"):
        rows += [[-row[0], *row[1:]] for row in rows]
    short = build(name, 32, arguments, APPROXIMATE)
    assert max(errors(short, name, rows)) < 4096
    assert size(short) < size(build(name, 32, arguments))


@pytest.mark.parametrize("name", ["cbrt", "exp2", "hypot", "log", "log10", "pow", "rsqrt", "sin"])
def test_with_denormals_flushed(name):
    arguments = ROUNDED[name].arguments
    module = build(name, 32, arguments, flush=True)
    rows = [[rounded(x, 32), 0.75][: len(arguments)] for x in (0, 2e-38, 0.3, 77, 3e38)]
    assert max(errors(module, name, rows)) <= ROUNDED[name].limit
    denormal, zero = evaluate(module, 32, [[x, 0.75][: len(arguments)] for x in (-1e-40, -0.0)])
    assert denormal in (zero, to_bits(-1e-40, 32))


@pytest.mark.parametrize("y", [1.0, 2.0, 5.0, 8.0])
def test_small_constant_powers_are_multiplications(y):
    module = build("pow", 32, ["x", y])
    assert {inst.op for inst in module.functions[1].instructions()} <= {
        ops.PARAMETER,
        ops.FMUL,
        ops.RETURN,
    }
    assert max(errors(module, "pow", accuracy.edge_rows(32, "x"), constants=[y])) <= 16


@pytest.mark.parametrize("name", ["exp", "pow", "round", "sin"])
def test_steps_take_no_licence_from_the_caller(name):
    module = build(name, 32, "xx" if name == "pow" else "x", FAST_MATH & ~APPROXIMATE)
    steps = [inst for function in module.functions for inst in function.instructions()]
    assert not any(inst.flags & (CONTRACT | REASSOCIATE) for inst in steps)


@pytest.mark.parametrize("name", ["hypot", "nextafter", "pow"])
def test_promises_drop_special_cases(name):
    assert size(build(name, 32, "xx", NO_NAN | NO_INF)) < size(build(name, 32, "xx"))


@pytest.mark.parametrize("width", [32, 64])
def test_cosine_never_exceeds_one(width):
    rng = random.Random(width)
    rows = [[rounded(2 ** -rng.uniform(8, width / 2), width)] for _ in range(2 * SAMPLES)]
    assert max(evaluate(build("cos", width, "x"), width, rows)) == to_bits(1, width)


def test_pairs():
    (sine, cosine), *_ = evaluate(build("sincos", 64, "x"), 64, [[2.0]])
    assert [to_float(sine, 64), to_float(cosine, 64)] == pytest.approx([math.sin(2), math.cos(2)])
    results = evaluate(build("lgamma_r", 32, "x"), 32, [[2.5], [-0.5], [-1.5], [-2.0]])
    assert [signed(sign, 32) for _, sign in results] == [1, -1, 1, 0]
    assert math.isnan(to_float(evaluate(build("nan", 32, "x"), 32, [[0.0]])[0], 32))


def test_factorials_are_exact():
    results = evaluate(build("tgamma", 64, "x"), 64, [[float(n + 1)] for n in range(23)])
    assert [to_float(bits, 64) for bits in results] == [math.factorial(n) for n in range(23)]
