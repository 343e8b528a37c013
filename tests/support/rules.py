"""Builds the instructions that a rewrite rule matches, at each choice of widths."""

import ast
import itertools
from types import SimpleNamespace

from lanewise.ir import ops
from lanewise.ir.nodes import Inst, const, float_const
from lanewise.ir.signatures import FIXED_TYPES, SHARED_LETTERS
from lanewise.ir.types import BY_WIDTH
from lanewise.passes.rules.matcher import Rule
from lanewise.passes.rules.table import GENERAL, LATE

RULES = [Rule(t) for rules in (GENERAL, LATE) for texts in rules.by_root.values() for t in texts]

# What an op that changes width asks of (argument, result).
_RESIZES = {
    ops.ZEXT: lambda a, r: a < r,
    ops.SEXT: lambda a, r: a < r,
    ops.TRUNC: lambda a, r: a > r,
    ops.HIGH: lambda a, r: a == 2 * r,
    ops.PACK: lambda a, r: 2 * a == r,
    ops.FCONVERT: lambda a, r: a != r,
    ops.PTRADD: lambda a, r: r >= 32,
}


def is_about_floats(rule):
    return any(
        set("Ff") & set(term.op.arguments + term.op.result)
        for term in rule.pattern.walk()
        if term.op
    )


def typings(rule):
    """Every valid choice of widths, narrowest first, as a map from `id(term)` to its width."""
    terms = list(rule.pattern.walk())
    group = {id(term): term.name or id(term) for term in terms}

    def unite(members):
        joined = {group[id(member)] for member in members}
        first = group[id(members[0])]
        group.update({key: first for key, value in group.items() if value in joined})

    for term in terms:
        if term.op:
            slots = zip(term.op.arguments + term.op.result, [*term.args, term], strict=True)
            ptradd = term.op is ops.PTRADD
            if shared := [slot for letter, slot in slots if letter in SHARED_LETTERS or ptradd]:
                unite(shared)
    allowed = {name: set(BY_WIDTH) for name in group.values()}
    for term in terms:
        if isinstance(term.width, ast.Constant):
            allowed[group[id(term)]] &= {term.width.value}
        if term.expression and isinstance(ast.literal_eval(term.expression), float):
            allowed[group[id(term)]] &= {16, 32, 64}
        if term.op:
            for letter, slot in zip(
                term.op.arguments + term.op.result, [*term.args, term], strict=True
            ):
                if letter in FIXED_TYPES:
                    allowed[group[id(slot)]] &= {FIXED_TYPES[letter].bits}
                elif letter in "Ff":
                    allowed[group[id(slot)]] &= {16, 32, 64}
    for choice in sorted(itertools.product(*map(sorted, allowed.values())), key=sum):
        by_group = dict(zip(allowed, choice, strict=True))
        widths = {key: by_group[name] for key, name in group.items()}
        if all(_fits(term, widths) for term in terms if term.op in _RESIZES):
            yield widths


def _fits(term, widths):
    return _RESIZES[term.op](widths[id(term.args[0])], widths[id(term)])


def instantiate(rule, widths, make_leaf):
    """The pattern as instructions. `make_leaf(type, is_constant)` supplies each named operand."""
    named = {}

    def build(term):
        type = BY_WIDTH[widths[id(term)]]
        if term.name in named:
            return named[term.name]
        if term.expression is not None:
            number = ast.literal_eval(term.expression)
            return (float_const if isinstance(number, float) else const)(type, number)
        if term.op:
            value = Inst(term.op, type, [build(arg) for arg in term.args], flags=term.flags)
        else:
            value = make_leaf(type, term.is_constant)
        if term.name:
            named[term.name] = value
        return value

    return build(rule.pattern)


def make(op, type, args, flags):
    """Stands in for the simplifier's `make`, and checks the types that the rule inferred."""
    assert type is not None
    slots = list(zip(op.arguments + op.result, [*(arg.type for arg in args), type], strict=True))
    assert len({slot for letter, slot in slots if letter in SHARED_LETTERS}) <= 1
    assert all(FIXED_TYPES.get(letter, slot) is slot for letter, slot in slots)
    assert op not in _RESIZES or _RESIZES[op](args[0].type.bits, type.bits)
    return SimpleNamespace(op=op, type=type, args=args, flags=flags)
