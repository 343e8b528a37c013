"""Lowered code, run in the interpreter, against Python's integers and fractions."""

import itertools
import math
import random
from fractions import Fraction

import pytest

from lanewise.analysis.verify import verify_module
from lanewise.ir import floats, ops
from lanewise.ir.integers import signed
from lanewise.ir.interpreter import call
from lanewise.isa.targets import find_target
from lanewise.passes.context import PassContext
from lanewise.passes.lower_arithmetic import lower_arithmetic
from lanewise.passes.lowering.legal import is_legal
from lanewise.passes.options import CompileOptions
from lanewise.passes.simplify import simplify_lowered
from tests.support.ir import check_pass, parse

TARGET = find_target("gfx1010")  # It has no dot products.


def lower(module, function, tidy=False):
    context = PassContext(module, CompileOptions(TARGET, 32))
    lower_arithmetic(function, context)
    if tidy:
        simplify_lowered(function, context)
    verify_module(module)
    assert all(is_legal(inst, TARGET) for inst in function.instructions())


def lowered(body, widths, result, flush=False, tidy=False):
    """A function of %a, %b and %c that returns %r, and that runs on rows of arguments."""
    parameters = [
        f"%{name}: b{n} = parameter[{i}]"
        for i, (name, n) in enumerate(zip("abc", widths, strict=False))
    ]
    signature = ", ".join(f"b{n}" for n in widths)
    lines = ["flush_denormals" * flush, "function @main()", "return"]
    lines += [f"function @f({signature}) -> b{result}", *parameters, *body.split(";"), "return %r"]
    module = parse("\n".join(lines))
    lower(module, module.functions[1], tidy)
    return lambda rows, error=0: call(module, module.functions[1], rows, hardware(error))


def hardware(error):
    """The approximations, each `error` ULP from the rounded result; doubles have 23 good bits."""

    def perturbed(op):
        def evaluate(out, n, a):
            bits = op.evaluator(out, n, a)
            exponent = bits & floats.infinity(n)
            if exponent in (0, floats.infinity(n)):
                return bits
            return bits + (error << 29 if n == 64 else error)

        return evaluate

    return {op: perturbed(op) for op in (ops.RCP, ops.RSQ, ops.SQRT_APPROX)}


def integers(width, count, rng):
    edges = [0, 1, 2, 3, -1, -2, 1 << width - 1, (1 << width - 1) - 1, 1 << width // 2]
    spread = [rng.getrandbits(rng.randint(1, width)) * rng.choice([1, -1]) for _ in range(count)]
    return [n % 2**width for n in edges + spread]


def float_bits(width, count, rng):
    normal, infinity = 1 << floats.MANTISSA_BITS[width], floats.infinity(width)
    edges = [
        0,
        1,
        normal - 1,
        normal,
        floats.to_bits(1, width),
        infinity - 1,
        infinity,
        infinity | normal >> 1,
    ]
    edges += [bits | 1 << width - 1 for bits in edges]
    return edges + [rng.getrandbits(width) for _ in range(count)]


def truncated(a, b):
    return math.trunc(Fraction(a, b))


def nearest(exact, width):
    """The bits of the float nearest to a fraction."""
    scale = 1 << 1200
    whole, rest = divmod(abs(exact) * scale, 1)
    bits = floats.to_bits(floats.round_ratio(2 * whole + (rest > 0), 2 * scale, width), width)
    return bits | (exact < 0) << width - 1


def ulp_error(bits, exact, width):
    found = floats.to_float(bits, width)
    if math.isinf(found):
        found = Fraction(2) ** (floats.EXPONENT_BIAS[width] + 1) * (1 if found > 0 else -1)
        if exact / found >= 1:
            return 0
    field = max((nearest(abs(exact), width) >> floats.MANTISSA_BITS[width]), 1)
    ulp = Fraction(2) ** (field - floats.EXPONENT_BIAS[width] - floats.MANTISSA_BITS[width])
    return abs(Fraction(found) - exact) / ulp


def same_floats(found, expected, width):
    canonical = [
        [floats.to_bits(floats.to_float(x, width), width) for x in xs] for xs in (found, expected)
    ]
    assert canonical[0] == canonical[1]


DIVISIONS = {
    "udiv": lambda a, b, n: a // b,
    "urem": lambda a, b, n: a % b,
    "sdiv": lambda a, b, n: truncated(signed(a, n), signed(b, n)) % 2**n,
    "srem": lambda a, b, n: (a - b * truncated(signed(a, n), signed(b, n))) % 2**n,
}


@pytest.mark.parametrize("width", [8, 16, 32, 64])
@pytest.mark.parametrize("name", DIVISIONS)
def test_division_by_a_variable(name, width):
    rng = random.Random(width)
    values = integers(width, 6, rng)
    rows = [(a, b) for a in values for b in values if b]
    for b in filter(None, integers(width, 25, rng)):  # The last multiples, where errors peak.
        rows += [
            (top // b * b - step & 2**width - 1, b)
            for top in (2**width - 1, 2 ** (width - 1))
            for step in (0, 1)
        ]
    run = lowered(f"%r = {name} %a, %b", [width, width], width, tidy=name[0] == "s")
    for error in (-1, 1):
        assert run(rows, error) == [DIVISIONS[name](a, b, width) for a, b in rows]


@pytest.mark.parametrize("bits", [16, 21, 22, 23, 24, 31])
def test_the_float_shortcut_is_never_off_by_one(bits):
    rng, top = random.Random(bits), 2**bits - 1
    divisors = [*range(1, 150), *(rng.randrange(1, top) for _ in range(150))]
    rows = [(max(top // b * b - step, 0), b) for b in divisors for step in (0, 1)]
    run = lowered(f"%x = and %a, {top}; %r = udiv %x, %b", [32, 32], 32)
    for error in (-1, 0, 1):
        assert run(rows, error) == [a // b for a, b in rows]


@pytest.mark.parametrize("width", [16, 32, 64])
@pytest.mark.parametrize("name", DIVISIONS)
def test_division_by_a_constant(name, width):
    rng = random.Random(width)
    for divisor in [5, 7, 14, 19, 641, 1000, 2**width - 7, *integers(width, 4, rng)[1:]]:
        if not divisor:
            continue
        size = abs(signed(divisor, width)) if name[0] == "s" else divisor
        last = [
            top // size * size - step for top in (2**width - 1, 2 ** (width - 1)) for step in (0, 1)
        ]
        values = [
            *integers(width, 8, rng),
            *(x * sign % 2**width for x in last for sign in (1, -1)),
        ]
        for mask in (2**width - 1, 2**13 - 1):
            run = lowered(f"%x = and %a, {mask}; %r = {name} %x, {divisor}", [width], width)
            expected = [DIVISIONS[name](a & mask, divisor, width) for a in values]
            assert run([[a] for a in values]) == expected, divisor


INTEGER_OPS = [
    op
    for op in ops.OPS.values()
    if op.evaluator and op.arguments[0] == "I" and op is not ops.PACK and op.name not in DIVISIONS
]


@pytest.mark.parametrize("width", [1, 8, 16, 64])
@pytest.mark.parametrize("op", INTEGER_OPS, ids=str)
def test_integer_ops_at_other_widths(op, width):
    rng = random.Random(0)
    widths = [32 if letter == "w" else width for letter in op.arguments]
    result = {"w": 32, "p": 1}.get(op.result, width)
    rows = list(itertools.product(*[integers(n, 3, rng) for n in widths]))[
        :: len(widths) ** 2 // 3 or 1
    ]
    arguments = ", ".join(f"%{name}" for name in "abc"[: len(widths)])
    run = lowered(f"%r = {op} {arguments}", widths, result)
    assert run(rows) == [ops.evaluate(op, result, widths, row, False) for row in rows]


@pytest.mark.parametrize("first", ["zext", "sext"])
@pytest.mark.parametrize("second", ["zext %b", "sext %b", "iadd b64 -5, 0", "pack %b, %a"])
def test_products_of_extended_words(first, second):
    body = f"%x: b64 = {first} %a; %y: b64 = {second}; %r = imul %x, %y"
    values = integers(32, 3, random.Random(0))
    rows = list(itertools.product(values, values))
    extend = {"zext": lambda x: x, "sext": lambda x: signed(x, 32)}
    other = {"iadd": lambda a, b: -5, "pack": lambda a, b: a << 32 | b}.get(
        second[:4], lambda a, b: extend[second[:4]](b)
    )
    expected = [extend[first](a) * other(a, b) % 2**64 for a, b in rows]
    assert lowered(body, [32, 32], 64, tidy=True)(rows) == expected


def test_dot_products_without_the_instruction():
    rows = [(0x80FF0201, 0x7F02FF03, 10)]
    assert lowered("%r = udot4 %a, %b, %c", [32] * 3, 32)(rows) == [128 * 127 + 510 + 510 + 3 + 10]
    assert lowered("%r = sdot4 %a, %b, %c", [32] * 3, 32)(rows) == [(-128 * 127 - 4 + 13) % 2**32]


@pytest.mark.parametrize("width", [8, 16, 32, 64])
@pytest.mark.parametrize("precision", [16, 32, 64])
def test_conversions_of_integers(width, precision):
    rng = random.Random(0)
    ties = [(2**p + 1 << 8) + step for p in (11, 24, 53) for step in (-1, 0, 1)]
    values = integers(width, 30, rng) + [x << s & 2**width - 1 for x in ties for s in (0, 2)]
    values += [(2**24 + 1 << 38) + 1 & 2**width - 1]
    for name, read in (("u2f", int), ("s2f", lambda x: signed(x, width))):
        run = lowered(f"%r: b{precision} = {name} %a", [width], precision)
        assert run([[x] for x in values]) == [nearest(read(x), precision) for x in values]
    reals = [
        floats.to_bits(signed(x, width) * k, precision) for x in values for k in (1.0, 2.0, 0.37)
    ]
    reals += [*float_bits(precision, 10, rng), floats.to_bits(2.0**width, precision)]
    for name, low in (("f2u", 0), ("f2s", -(2 ** (width - 1)))):
        run = lowered(f"%r: b{width} = {name} %a", [precision], width)
        numbers = [floats.to_float(x, precision) for x in reals]
        clamped = [
            0 if math.isnan(x) else int(min(max(x, low), low + 2**width - 1)) for x in numbers
        ]
        assert run([[x] for x in reals]) == [x % 2**width for x in clamped]


def test_a_double_rounds_once_on_its_way_to_a_half():
    ties = [1 + 2**-11, 1 + 3 * 2**-11, 65520.0, 2.0**-25, 1.0, 1e300, 1e-300]
    values = [
        floats.to_bits(x * sign, 64) + step for x in ties for sign in (1, -1) for step in (-1, 0, 1)
    ]
    exact = [Fraction(floats.to_float(x, 64)) for x in values]
    rows = [[x] for x in values]
    assert lowered("%r: b16 = fconvert %a", [64], 16)(rows) == [nearest(x, 16) for x in exact]
    toward_zero = [ops.evaluate(ops.F2H_RTZ, 16, [64], row, False) for row in rows]
    assert lowered("%r = f2h_rtz %a", [64], 16)(rows) == toward_zero


@pytest.mark.parametrize("flush", [False, True])
@pytest.mark.parametrize("dividend", ["%a", "1.0"])
def test_division_within_a_few_ulp_covers_the_whole_range(dividend, flush):
    values = float_bits(32, 22, random.Random(0))
    rows = [(a, b) for a in (values if dividend == "%a" else [0x3F800000]) for b in values]
    run = lowered(f"%r = fdiv {dividend}, %b fewulp", [32, 32], 32, flush)
    for row, found in zip(rows, run(rows), strict=True):
        a, b = (floats.to_float(floats.flush(x, 32) if flush else x, 32) for x in row)
        if not (a and b and math.isfinite(a) and math.isfinite(b)):
            same_floats([found], [floats.to_bits(floats.divide(a, b), 32)], 32)
        elif not (flush and abs(a / b) < 2**-125):
            assert ulp_error(found, Fraction(a) / Fraction(b), 32) <= 2.5, row


@pytest.mark.parametrize("bound", ["fmax %b, 1e-30", "fsat %b", "u2f %b"])
def test_a_divisor_of_known_range_needs_less_scaling(bound):
    body = f"%y: b32 = {bound}; %r = fdiv 3.0, %y fewulp"
    values = [[0, x] for x in float_bits(32, 100, random.Random(0))]
    divisors = lowered(f"%r: b32 = {bound}", [32, 32], 32)(values)
    for bits, found in zip(divisors, lowered(body, [32, 32], 32)(values), strict=True):
        if 0 < (y := floats.to_float(bits, 32)) < math.inf:
            assert ulp_error(found, 3 / Fraction(y), 32) <= 2.5


@pytest.mark.parametrize("flags", ["", "fewulp"])
def test_half_division(flags):
    values = float_bits(16, 10, random.Random(0))
    rows = list(itertools.product(values, values))
    found = lowered(f"%r = fdiv %a, %b {flags}", [16, 16], 16)(rows)
    expected = [ops.evaluate(ops.FDIV, 16, [16, 16], row, False) for row in rows]
    assert max(abs(a - b) for a, b in zip(found, expected, strict=True)) <= bool(flags)


@pytest.mark.parametrize(("width", "flush"), [(16, False), (32, False), (32, True), (64, False)])
def test_square_roots_are_correctly_rounded(width, flush):
    rows = [[x] for x in float_bits(width, 300, random.Random(0))]
    run = lowered("%r = sqrt %a", [width], width, flush, tidy=True)
    expected = [ops.evaluate(ops.SQRT, width, [width], row, flush) for row in rows]
    for error in (0,) if flush else (-1, 0, 1):
        same_floats(run(rows, error), expected, width)


def test_a_square_root_within_a_few_ulp_takes_denormals():
    rows = [[x] for x in float_bits(32, 50, random.Random(0))]
    expected = [ops.evaluate(ops.SQRT, 32, [32], row, False) for row in rows]
    same_floats(lowered("%r = sqrt %a fewulp", [32], 32)(rows), expected, 32)


FOLDS = ["reduce[{}]", "reduce[{} cluster=4]", "inclusive_scan[{}]", "exclusive_scan[{}]"]
WAVE_CASES = [
    *[(1, f"{fold.format(name)} %v") for fold in FOLDS for name in ("and", "or", "xor")],
    *[
        (8, f"{fold.format(name)} %v")
        for fold in FOLDS[::3]
        for name in ("iadd", "smin", "smax", "umin")
    ],
    *[
        (n, read)
        for n in (1, 16)
        for read in ("read_first %v", "read_lane %v, 5", "shuffle %v, %i")
    ],
]


@pytest.mark.parametrize(("width", "operation"), WAVE_CASES)
def test_narrow_wave_ops(width, operation):
    text = f"""
        interface main workgroup_size=(32, 1, 1)
        binding data storage_buffer writable
        function @main()
          %lane = system[lane_id]
          %i = xor %lane, 3
          %data: buffer = resource[0] 0
          %offset = shl %lane, 2
          %p = ptradd %data, %offset
          %word: b32 = load[buffer] %p
          %v: b{width} = trunc %word
          %r = {operation}
          %wide: b32 = zext %r
          store[buffer] %p, %wide
          return
    """
    check_pass(text, lambda module: lower(module, module.entry))
