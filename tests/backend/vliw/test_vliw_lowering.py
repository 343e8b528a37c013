"""Each op, spelled out for a VLIW chip and run in the interpreter, against its own evaluator."""

import os
import random

import pytest

from lanewise.analysis.verify import verify_module
from lanewise.backend.vliw.prepare.missing_ops import MissingOps, expand_missing_ops
from lanewise.backend.vliw.prepare.tidy import fuse_words, simplify_words
from lanewise.backend.vliw.prepare.words import is_on_words, split_into_words
from lanewise.errors import UnsupportedError
from lanewise.ir import floats, ops
from lanewise.ir.interpreter import call
from lanewise.isa.targets import find_target
from lanewise.passes.context import PassContext
from lanewise.passes.lowering.legal import DIVISIONS
from lanewise.passes.options import CompileOptions
from tests.support.ir import parse
from tests.support.operands import EXACT_OPS, argument_rows, forms_of, same_result

ROWS = int(os.environ.get("LANEWISE_MATHS_SAMPLES", "60"))
PASSES = (expand_missing_ops, split_into_words, expand_missing_ops, simplify_words, fuse_words)


def through_words(body, widths, result):
    """A function that takes and gives each value as two words. A narrow one has junk above it."""
    lines = [f"%w{i}: b32 = parameter[{i}]" for i in range(2 * len(widths))]
    for i, width in enumerate(widths):
        lines.append(f"%whole{i}: b64 = pack %w{2 * i}, %w{2 * i + 1}")
        narrowed = f"trunc %whole{i}" if width < 64 else f"or %whole{i}, 0"
        lines.append(f"%{'abc'[i]}: b{width} = {narrowed}")
    lines += body.split(";")
    lines.append(f"%wide: b64 = {'zext %r' if result < 64 else 'or %r, 0'}")
    lines += ["%low: b32 = trunc %wide", "%high: b32 = high %wide", "return %low, %high"]
    signature = ", ".join(["b32"] * 2 * len(widths))
    head = ["flush_denormals", "function @main()", "return", f"function @f({signature}) -> b32x2"]
    return parse("\n".join(head + lines))


def lowered(chip, body, widths, result):
    module, target = through_words(body, widths, result), find_target(chip)
    function = module.functions[1]
    for step in PASSES:
        step(function, PassContext(module, CompileOptions(target, 64)))
    verify_module(module)
    missing = MissingOps(target)
    assert all(is_on_words(i) and missing.may_stay(i) for i in function.instructions() if i.args)

    def run(rows, error=0):
        junked = [[x | -1 << n for x, n in zip(row, widths, strict=True)] for row in rows]
        words = [[x >> s & 0xFFFFFFFF for x in row for s in (0, 32)] for row in junked]
        return [high << 32 | low for low, high in call(module, function, words, hardware(error))]

    return run


def hardware(error):
    """Approximations that are `error` ULP off; those of doubles have 23 good bits."""

    def perturbed(op):
        def evaluate(out, n, a):
            bits = op.evaluator(out, n, a)
            is_normal = 0 < bits & floats.infinity(n) < floats.infinity(n)
            return bits + is_normal * (error << 29 if n == 64 else error)

        return evaluate

    return {op: perturbed(op) for op in (ops.RCP, ops.RSQ, ops.SQRT_APPROX)}


def check(chip, op, widths, result, rows, errors=(0,)):
    arguments = ", ".join(f"%{name}" for name in "abc"[: len(widths)])
    run = lowered(chip, f"%r: b{result} = {op} {arguments}", widths, result)
    for error in errors:
        for row, found in zip(rows, run(rows, error), strict=True):
            expected = ops.evaluate(op, result, widths, row, True)
            assert same_result(op, result, found, expected), (widths, result, [*map(hex, row)])


@pytest.mark.parametrize("op", EXACT_OPS, ids=str)
def test_every_op_on_a_chip_with_nothing(op):
    for widths, result in forms_of(op, float_widths=(16, 32)):
        rows = [row for row in argument_rows(op, widths, ROWS) if op not in DIVISIONS or row[1]]
        check("rv710", op, widths, result, rows)


@pytest.mark.parametrize(
    "op", [op for op in EXACT_OPS if {*"Ff"} & {*op.arguments, op.result}], ids=str
)
def test_every_op_on_doubles(op):
    for widths, result in forms_of(op, (32, 64)):
        if 64 in (widths[0], result):
            check("cypress", op, widths, result, argument_rows(op, widths, ROWS))


@pytest.mark.parametrize("op", [ops.UDIV, ops.UREM], ids=str)
def test_long_division_allows_for_the_error_of_the_reciprocal(op):
    rng = random.Random(0)
    divisors = [1, 3, *(rng.getrandbits(bits) | 1 for bits in range(2, 65, 2))]
    rows = [((2**64 - 1) // y * y - step, y) for y in divisors for step in (0, 1)]
    check("cypress", op, [64, 64], 64, rows, errors=(-1, 1))


@pytest.mark.parametrize("width", [32, 64])
def test_quotients_near_a_tie_round_correctly(width):
    rng, rows = random.Random(width), []
    for _ in range(ROWS):
        y = floats.to_bits(rng.uniform(1, 2), width)
        half_way = 1 + (2 * rng.getrandbits(22) + 1) * 2.0**-24
        rows.append((floats.to_bits(floats.to_float(y, width) * half_way, width), y))
        if width == 64:  # The quotient is denormal.
            rows.append((rng.getrandbits(52) | 1 << 52, y))
    check("cypress", ops.FDIV, [width] * 2, width, rows, errors=(-1, 0, 1))


def test_a_software_fma_rounds_once():
    rng, rows = random.Random(0), []
    for _ in range(ROWS):
        x, y = (floats.to_bits(rng.uniform(1, 2) * 2.0 ** rng.randint(-60, 60), 32) for _ in "xy")
        product = floats.to_bits(floats.to_float(x, 32) * floats.to_float(y, 32), 32)
        rows.append((x, y, (product ^ 1 << 31) + rng.randint(-2, 2)))
        tie = [floats.to_bits(1 + (2 * rng.getrandbits(9) + 1) * 2.0**-12, 32) for _ in "xy"]
        rows.append((*tie, floats.to_bits(rng.choice([1, -1]) * 2.0 ** -rng.randint(25, 120), 32)))
    check("barts", ops.FMA, [32] * 3, 32, rows)


def test_doubles_are_refused_by_a_chip_without_them():
    with pytest.raises(UnsupportedError, match="barts has no double precision"):
        lowered("barts", "%r = fadd %a, %b", [64, 64], 64)
    assert lowered("barts", "%r = iadd %a, %b", [64, 64], 64)([(2**32 - 1, 1)]) == [2**32]
