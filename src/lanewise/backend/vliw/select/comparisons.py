"""A boolean of the IR as the hardware's comparisons: of two values, or of one with zero."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.backend.vliw.mir import Source
from lanewise.backend.vliw.select.modifiers import float_source, needs_abs, negated
from lanewise.backend.vliw.select.selector import Selector
from lanewise.ir import ops
from lanewise.ir.flags import NO_NAN
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.ir.types import B32

# The hardware has only "greater", so the arguments of each are taken in reverse.
RELATIONS = {
    ops.IEQ: ("E", "_INT"),
    ops.INE: ("NE", "_INT"),
    ops.SLT: ("GT", "_INT"),
    ops.SLE: ("GE", "_INT"),
    ops.ULT: ("GT", "_UINT"),
    ops.ULE: ("GE", "_UINT"),
    ops.FEQ: ("E", ""),
    ops.FORDERED: ("E", ""),  # Of a value with itself.
    ops.FLT: ("GT", ""),
    ops.FLE: ("GE", ""),
}
_OPPOSITE = {"E": "NE", "NE": "E", "GT": "GE", "GE": "GT"}  # With the sides exchanged.


class Comparison(NamedTuple):
    relation: str
    kind: str  # The end of an integer opcode; empty for floats.
    sources: list[Source]


class ZeroTest(NamedTuple):
    """What a CND instruction can find out for itself."""

    opcode: str
    source: Source
    holds: bool  # Whether the boolean is true where the instruction takes its first choice.


def without_nots(value: Value, holds: bool) -> tuple[Value, bool]:
    while value.op is ops.NOT:
        value, holds = value.args[0], not holds
    return value, holds


def comparison(s: Selector, value: Value, holds: bool) -> Comparison | None:
    """One comparison of words that is true where the boolean is `holds`."""
    value, holds = without_nots(value, holds)
    if not isinstance(value, Inst) or value.op not in RELATIONS or value.args[0].type is not B32:
        return None
    relation, kind = RELATIONS[value.op]
    sources = [Source(s.atom(arg)) if kind else float_source(s, arg) for arg in value.args]
    if holds:
        return Comparison(relation, kind, sources[::-1])
    if kind or relation == "E" or not _may_be_unordered(s, value):
        return Comparison(_OPPOSITE[relation], kind, sources)
    return None


def _may_be_unordered(s: Selector, test: Inst) -> bool:
    return not test.flags & NO_NAN and any(s.known.floats.of(arg).nan for arg in test.args)


def zero_test(s: Selector, value: Value) -> ZeroTest | None:
    value, holds = without_nots(value, True)
    op = value.op
    if op not in RELATIONS or op is ops.FORDERED or value.args[0].type is not B32:
        return None
    left, right = value.args
    number, other = (right, left) if isinstance(right, Const) else (left, right)
    if not isinstance(number, Const):
        return None
    relation, kind = RELATIONS[op]
    if kind:
        found = _INTEGER_TESTS.get((op, number is right, number.signed))
        return found and ZeroTest(found[0], Source(s.atom(other)), found[1] == holds)
    if number.real != 0 or needs_abs(other):
        return None
    source = float_source(s, other)
    return ZeroTest(f"CND{relation}", negated(source) if number is right else source, holds)


# By op, whether the constant is on the right, and the constant.
_INTEGER_TESTS = {
    (ops.IEQ, True, 0): ("CNDE_INT", True),
    (ops.INE, True, 0): ("CNDE_INT", False),
    (ops.SLT, True, 0): ("CNDGE_INT", False),
    (ops.SLT, True, 1): ("CNDGT_INT", False),
    (ops.SLT, False, 0): ("CNDGT_INT", True),
    (ops.SLT, False, -1): ("CNDGE_INT", True),
    (ops.SLE, False, 0): ("CNDGE_INT", True),
    (ops.SLE, True, 0): ("CNDGT_INT", False),
}
