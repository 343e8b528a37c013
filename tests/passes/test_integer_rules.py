"""Proves each integer rule with z3, by running its compiled matcher on symbolic operands.

Each rule is proved at the narrowest widths where it applies, on words and on booleans.
LANEWISE_ALL_WIDTHS=1 adds 32 and 64 bits, where z3 answers quickly. Wide products and quotients
are beyond it, so rules with those are proved with 8 and 16 bits standing for 32 and 64.
"""

import contextlib
import os
import random
import re
from types import SimpleNamespace

import pytest
import z3

from lanewise.analysis.facts import Facts
from lanewise.ir import ops
from lanewise.ir.flags import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP
from lanewise.ir.nodes import CONSTANT, Const
from lanewise.passes.rules.matcher import GLOBALS, Rule
from tests.support.rules import RULES, instantiate, is_about_floats, make, typings
from tests.support.symbolic import MEANING, Number, Paths, does_not_wrap, resize

ALL_WIDTHS = bool(os.environ.get("LANEWISE_ALL_WIDTHS"))
QUARTER = {"31": "7", "32": "8", "64": "16"}
BIT_BLAST = z3.Then(z3.With("simplify", som=True), "propagate-values", "bit-blast", "sat")
INTEGER_RULES = [rule for rule in RULES if not is_about_floats(rule)]


class Proof:
    """One rule at one choice of widths. It plays the simplifier's part for the matcher."""

    make = staticmethod(make)

    def __init__(self, rule, widths):
        self.paths = Paths()
        self.given = []
        self._facts = {}
        self.root = instantiate(rule, widths, self._leaf)
        self.before = self.vector(self.root, self.given)
        names = {"constant": self._constant, "bit_length": lambda number: number.bit_length()}
        self._apply = rule.compile(GLOBALS | names)

    def check(self, milliseconds):
        """Whether the rule applies at these widths at all. Fails if it can be wrong."""
        applies = False
        for result in self.paths.explore(lambda: self._apply(self.root, self)):
            if result is None:
                continue
            promises = []
            after = self.vector(result, promises)
            assert result.type is self.root.type
            premises = [*self.given, *self.paths.taken]
            applies = applies or _solve(premises, milliseconds) is not None
            wrong = z3.Not(z3.And(self.before == after, *promises))
            assert _solve([*premises, wrong], milliseconds) is None
        return applies

    def vector(self, value, promises):
        if isinstance(value, Const):
            return z3.BitVecVal(value.bits, value.type.bits)
        if hasattr(value, "vector"):
            return value.vector
        args = [self.vector(arg, promises) for arg in value.args]
        for flag in (NO_SIGNED_WRAP, NO_UNSIGNED_WRAP):
            if value.flags & flag:
                promises.append(does_not_wrap(value.op, *args, signed=flag == NO_SIGNED_WRAP))
        return MEANING[value.op](value.type.bits, *args)

    def facts(self, value):
        if id(value) not in self._facts:
            x = self.vector(value, [])
            zeros, ones, umin, umax, smin, smax = (z3.FreshConst(x.sort()) for _ in range(6))
            self.given += [x & zeros == 0, x & ones == ones, smin <= x, x <= smax]
            self.given += [z3.ULE(umin, x), z3.ULE(x, umax)]
            parts = [*(z3.ZeroExt(1, part) for part in (zeros, ones, umin, umax)), smin, smax]
            self._facts[id(value)] = Facts(*[Number(self.paths, part) for part in parts])
        return self._facts[id(value)]

    def is_divergent(self, value):
        return True

    def _leaf(self, type, is_constant):
        x = z3.FreshConst(z3.BitVecSort(type.bits))
        bits, signed = Number(self.paths, z3.ZeroExt(1, x)), Number(self.paths, x)
        op = CONSTANT if is_constant else ops.PARAMETER
        return Leaf(op=op, type=type, vector=x, bits=bits, signed=signed)

    def _constant(self, type, number):
        if isinstance(number, int):
            return GLOBALS["constant"](type, number)
        return Leaf(op=CONSTANT, type=type, vector=resize(number.vector, type.bits, signed=True))


class Leaf(SimpleNamespace):
    __hash__ = object.__hash__


def _solve(formulas, milliseconds):
    """Values that make the formulas true, or None."""
    solver = BIT_BLAST.solver()
    solver.set("timeout", milliseconds)
    solver.add(*formulas)
    if (answer := solver.check()) == z3.unknown:
        raise TimeoutError
    return solver.model() if answer == z3.sat else None


def prove(rule):
    is_hard = re.search(r"mul|div\b|rem\b|popcount", rule.text)
    is_slow = "[64]" in rule.text and "1 << 31" in rule.text and not ALL_WIDTHS
    if (is_hard or is_slow) and "[32]" in rule.text and "popcount" not in rule.text:
        rule = Rule(re.sub(r"\b(31|32|64)\b", lambda found: QUARTER[found[0]], rule.text))
    choices = list(typings(rule))
    booleans = [list(widths.values()).count(1) for widths in choices]
    applied = set()
    for widths, count in zip(choices, booleans, strict=True):
        kind = "words" if count == min(booleans) else "booleans"
        if kind not in applied:
            if Proof(rule, widths).check(60_000):
                applied.add(kind)
        elif ALL_WIDTHS and not is_hard and not {8, 16} & set(widths.values()):
            with contextlib.suppress(TimeoutError):
                Proof(rule, widths).check(700)
    assert applied, "the rule can never apply"


@pytest.mark.parametrize("rule", INTEGER_RULES, ids=lambda rule: rule.text)
def test_rule_is_proved(rule):
    prove(rule)


@pytest.mark.parametrize(
    "text",
    [
        "iadd.nsw(iadd.nsw(a, B), C) => iadd.nsw(a, B + C)",
        "slt(isub(a, b), 0) => slt(a, b)",
        "ashr(a, b) => lshr(a, b) if a.smin >= -1",
        "shl(shl(a, B), C) => shl(a, B + C)",
        "iadd(a, C) => a if C > a.mask",
    ],
)
def test_a_wrong_rule_is_caught(text):
    with pytest.raises(AssertionError):
        prove(Rule(text))


@pytest.mark.parametrize("op", MEANING, ids=str)
def test_z3_and_the_evaluator_agree_on_each_op(op):
    rng = random.Random(0)
    widths = {"p": 1, "w": 32, "i": 32 if op in (ops.TRUNC, ops.HIGH, ops.PTRADD) else 16}
    sizes = [widths.get(letter, 16 if op is ops.PACK else 32) for letter in op.arguments]
    size = 16 if op in (ops.TRUNC, ops.HIGH) else 1 if op.result == "p" else 32
    for _ in range(8):
        args = [rng.choice([0, 1, 5, -1, 1 << n - 1, rng.getrandbits(n)]) % 2**n for n in sizes]
        found = z3.simplify(MEANING[op](size, *map(z3.BitVecVal, args, sizes)))
        assert found.as_long() == ops.evaluate(op, size, sizes, args, flush=False)
