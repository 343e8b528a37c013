"""Negation and absolute value, which a float instruction applies to its sources for nothing."""

from __future__ import annotations

from lanewise.backend.vliw.mir import Literal, Source
from lanewise.backend.vliw.select.selector import Selector
from lanewise.ir import ops
from lanewise.ir.nodes import Value

_SIGN = 0x8000_0000


def float_words(s: Selector, value: Value, has_abs: bool = True) -> list[Source]:
    """The value's words, low first. Instructions with three sources have no `abs`."""
    negative = absolute = False
    while value.op is ops.FNEG or (value.op is ops.FABS and has_abs):
        if value.op is ops.FABS:
            absolute = True
        elif not absolute:
            negative = not negative
        value = value.args[0]
    *lower, top = s.pieces(value)
    return [*map(Source, lower), _cheapest(Source(top, negative, absolute))]


def float_source(s: Selector, value: Value, has_abs: bool = True) -> Source:
    return float_words(s, value, has_abs)[-1]


def negated(source: Source) -> Source:
    return _cheapest(source._replace(neg=not source.neg))


def _cheapest(source: Source) -> Source:
    """A constant is kept positive: it may then be an inline one, or share a literal slot."""
    if isinstance(source.value, Literal) and source.value.bits & _SIGN and not source.abs:
        return Source(Literal(source.value.bits ^ _SIGN), not source.neg)
    return source


def needs_abs(value: Value) -> bool:
    while value.op is ops.FNEG:
        value = value.args[0]
    return value.op is ops.FABS
