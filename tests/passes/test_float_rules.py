"""Tries each float rule on special values, with exactly the flags that it asks for."""

import math
import random

import pytest

from lanewise.analysis.facts import exactly
from lanewise.analysis.float_ranges import FloatRange
from lanewise.ir import floats, ops
from lanewise.ir.flags import (
    APPROXIMATE,
    CONTRACT,
    FEW_ULP,
    NO_NAN,
    NO_SIGNED_ZERO,
    REASSOCIATE,
    RECIPROCAL,
)
from lanewise.ir.nodes import Const, Inst, const
from lanewise.passes.rules.matcher import Rule
from tests.support.rules import RULES, instantiate, is_about_floats, make, typings

INEXACT = APPROXIMATE | CONTRACT | FEW_ULP | REASSOCIATE | RECIPROCAL
ORDINARY = (0.375, 0.5, 1.0, 1.75, 2.0, 3.0, 6.5)
TRIALS = 120


def special_values(width):
    if width < 16:
        return [0, 1, (1 << width) - 1]
    smallest_normal, infinity = 1 << floats.MANTISSA_BITS[width], floats.infinity(width)
    positive = [0, 0, 1, smallest_normal - 1, smallest_normal, infinity - 1, infinity]
    positive += [floats.to_bits(x, width) for x in (0.1, 0.5, 1.0, 2.5, math.nan)]
    return [sign << width - 1 | bits for bits in positive for sign in (0, 1)] + [(1 << width) - 3]


class Trial:
    """One rule on one set of operands, of which it may know everything."""

    make = staticmethod(make)

    def __init__(self, rule, widths, rng, flush):
        self.rng, self.flush = rng, flush
        self.flags = 0
        for term in rule.pattern.walk():
            self.flags |= term.flags
        self.root = instantiate(rule, widths, self._leaf)
        self.breaks_promise = False

    def _leaf(self, type, is_constant):
        if self.flags & INEXACT:  # Such a rule holds for real numbers, not at the format's edges.
            number = self.rng.choice(ORDINARY) * self.rng.choice([1, 1, -1])
            bits = floats.to_bits(number, type.bits)
        else:
            bits = self.rng.choice(special_values(type.bits))
        return const(type, bits) if is_constant else Inst(ops.PARAMETER, type, attr=bits)

    def bits(self, value):
        if isinstance(value, Const):
            return value.bits
        if value.op is ops.PARAMETER:
            return value.attr
        widths, args = [a.type.bits for a in value.args], [self.bits(a) for a in value.args]
        result = ops.evaluate(value.op, value.type.bits, widths, args, self.flush)
        if value.flags & (NO_NAN | APPROXIMATE):
            seen = zip([*args, result], [*widths, value.type.bits], strict=True)
            self.breaks_promise |= any(n > 1 and math.isnan(floats.to_float(x, n)) for x, n in seen)
        return result

    def real(self, value):
        return floats.to_float(self.bits(value), value.type.bits)

    def facts(self, value):
        return exactly(value.type.bits, self.bits(value))

    def float_range(self, value):
        x = self.real(value)
        if math.isnan(x):  # A range says nothing of NaN, so any would do.
            x = self.rng.choice([-2.0, 0.0, 0.5, 2.0])
            return FloatRange(x, x, nan=True, integral=True)
        denormal = self.flush and not self.flushed(value, 0)
        low, high = (min(x, 0.0), max(x, 0.0)) if denormal else (x, x)
        return FloatRange(low, high, nan=False, integral=x.is_integer())

    def flushed(self, value, flags):
        bits = self.bits(value)
        return not self.flush or value.type.bits != 32 or floats.flush(bits, 32) == bits

    def fuses(self, product):
        return True

    def agree(self, result):
        if self.bits(self.root) == self.bits(result):
            return True
        if self.root.op.result not in "FfT" or result.type.bits < 16:
            return False
        before, after = self.real(self.root), self.real(result)
        if math.isnan(before):
            return math.isnan(after)
        if self.flags & INEXACT:
            epsilon = 2.0 ** -floats.MANTISSA_BITS[result.type.bits]
            return math.isclose(before, after, rel_tol=4 * epsilon, abs_tol=32 * epsilon)
        return before == after and bool(self.flags & NO_SIGNED_ZERO)


def try_rule(rule):
    rng = random.Random(rule.text)
    choices = list(typings(rule))
    applied = 0
    for count in range(50 * TRIALS):
        trial = Trial(rule, rng.choice(choices), rng, flush=count % 2 == 1)
        trial.bits(trial.root)
        if trial.breaks_promise or (result := rule.apply(trial.root, trial)) is None:
            continue
        leaves = [f"{trial.bits(arg):#x}" for arg in trial.root.args]
        assert result.type is trial.root.type
        assert trial.agree(result), (leaves, trial.flush, hex(trial.bits(result)))
        applied += 1
        if count >= TRIALS and applied >= 20:
            break
    assert applied, "the rule never applied"


@pytest.mark.parametrize("rule", [*filter(is_about_floats, RULES)], ids=lambda rule: rule.text)
def test_rule_holds(rule):
    try_rule(rule)


@pytest.mark.parametrize(
    "text",
    [
        "fadd(a, 0.0) => a if a.flushed",
        "fmul(a, 1.0) => a",
        "fmul.nsz(a, 0.0) => 0.0",
        "fmax(fmin(a, 1.0), 0.0) => fsat(a)",
        "fadd(fadd(a, B), C) => fadd(a, fadd(B, C))",
    ],
)
def test_a_wrong_rule_is_caught(text):
    with pytest.raises(AssertionError):
        try_rule(Rule(text))
