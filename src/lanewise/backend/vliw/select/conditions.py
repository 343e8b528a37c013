"""Booleans, which are words of zeros or of ones: logic, selects, and the tests of branches."""

from __future__ import annotations

from lanewise.backend.vliw.memory_ops import FETCH
from lanewise.backend.vliw.mir import Atom, Literal, Part, Source
from lanewise.backend.vliw.select import doubles
from lanewise.backend.vliw.select.comparisons import (
    RELATIONS,
    Comparison,
    ZeroTest,
    comparison,
    without_nots,
    zero_test,
)
from lanewise.backend.vliw.select.modifiers import float_source, float_words
from lanewise.backend.vliw.select.selector import Handlers, Pieces, Selector, as_sources
from lanewise.ir import ops
from lanewise.ir.nodes import Const, Inst, Value, float_const
from lanewise.ir.types import B1, B32

_LOGIC = {ops.AND: "AND_INT", ops.OR: "OR_INT", ops.XOR: "XOR_INT"}
_DUALS = {ops.AND: "OR_INT", ops.OR: "AND_INT"}
_ALL_ONES = Literal(0xFFFF_FFFF)
_ONE, _ZERO = float_const(B32, 1.0), float_const(B32, 0.0)


def predicate(s: Selector, condition: Value, holds: bool) -> Part:
    """A PRED_SET that keeps the lanes in which the condition is `holds`."""
    relation, kind, sources = test_of(s, condition, holds)
    return Part(f"PRED_SET{relation}{kind}", None, sources)


def test_of(s: Selector, condition: Value, holds: bool) -> Comparison:
    """The shortest way to one comparison that is true where the condition is `holds`."""
    condition, holds = without_nots(condition, holds)
    if _is_near(condition):
        found = comparison(s, condition, holds) or _compared_masks(s, condition, holds)
        if found:
            return found
    return Comparison("NE" if holds else "E", "_INT", as_sources([s.atom(condition), 0]))


def _is_near(condition: Value) -> bool:
    """Whether testing its arguments instead keeps no more registers busy, or not for long."""
    if not isinstance(condition, Inst):
        return False
    is_local = all(user.block is condition.block for user in condition.users)
    return is_local or any(isinstance(arg, Const) for arg in condition.args)


def _compared_masks(s: Selector, logic: Value, holds: bool) -> Comparison | None:
    """As unsigned numbers, `a and b` is a > not b, and `a or b` is a >= not b."""
    if logic.op is ops.XOR:
        return Comparison("NE" if holds else "E", "_INT", as_sources([*map(s.atom, logic.args)]))
    if logic.op is not ops.AND and logic.op is not ops.OR:
        return None
    for kept, turned in (logic.args, logic.args[::-1]):
        if _inverts_for_nothing(s, turned):
            sources = as_sources([s.atom(kept), _opposite(s, turned)])
            relation = "GT" if (logic.op is ops.AND) == holds else "GE"
            return Comparison(relation, "_UINT", sources if holds else sources[::-1])
    return None


def _inverts_for_nothing(s: Selector, value: Value, depth: int = 2) -> bool:
    """Whether the mask of a boolean's negation can take the place of its own."""
    if value.op is ops.NOT:
        return True
    if not (isinstance(value, Inst) and len(value.users) == 1 and _is_near(value)):
        return False
    if value.op in _DUALS:
        return depth > 0 and all(_inverts_for_nothing(s, arg, depth - 1) for arg in value.args)
    return comparison(s, value, holds=False) is not None


def _opposite(s: Selector, value: Value) -> Atom:
    if value.op in _DUALS:
        return s.alu(_DUALS[value.op], *(_opposite(s, arg) for arg in value.args))
    found = None if value.op is ops.NOT else comparison(s, value, holds=False)
    return _mask(s, found) if found else s.atom(value.args[0])


def _mask(s: Selector, test: Comparison) -> Atom:
    return s.alu(f"SET{test.relation}{test.kind or '_DX10'}", *test.sources)


def _compare(s: Selector, inst: Inst) -> Pieces:
    if found := comparison(s, inst, holds=True):
        return (_mask(s, found),)
    opcode = f"SET{RELATIONS[inst.op][0]}_64"
    doubles.require(s, opcode, inst)
    return doubles.across_slots(s, opcode, [float_words(s, arg) for arg in inst.args[::-1]], (0,))


def _not(s: Selector, inst: Inst) -> Pieces:
    x = inst.args[0]
    found = comparison(s, x, holds=False) if _is_near(x) else None
    return (_mask(s, found) if found else s.alu("NOT_INT", s.atom(x)),)


def _logic(s: Selector, inst: Inst) -> Pieces:
    """A select can test one side of an `and` or an `or` for itself."""
    if inst.op is ops.AND and _clears_nothing(*inst.args):
        return s.pieces(inst.args[0])
    if inst.type is B1 and inst.op is not ops.XOR:
        for side, other in (inst.args, inst.args[::-1]):
            is_cheaper = zero_test(s, side) or (
                side.op is ops.NOT and not comparison(s, side, True)
            )
            if is_cheaper:
                mask = Source(s.atom(other))
                sides = (mask, Literal(0)) if inst.op is ops.AND else (_ALL_ONES, mask)
                return (_choose(s, _chooser(s, side), *sides),)
    return (s.alu(_LOGIC[inst.op], *map(s.atom, inst.args)),)


def _clears_nothing(value: Value, mask: Value) -> bool:
    """A fetch of a byte or a short has cleared the bits above it."""
    if not (isinstance(value, Inst) and value.op is FETCH and isinstance(mask, Const)):
        return False
    size: int = value.attr.size
    return 0 < size < 4 and mask.bits == (1 << 8 * size) - 1


def _chooser(s: Selector, condition: Value) -> ZeroTest:
    if found := zero_test(s, condition):
        return found
    condition, holds = without_nots(condition, True)
    return ZeroTest("CNDE_INT", Source(s.atom(condition)), not holds)


def _choose(s: Selector, test: ZeroTest, if_true: Source | Atom, if_false: Source | Atom) -> Atom:
    sides = (if_true, if_false) if test.holds else (if_false, if_true)
    return s.alu(test.opcode, test.source, *sides)


def _select(s: Selector, inst: Inst) -> Pieces:
    condition, x, y = inst.args
    if {x, y} == {_ONE, _ZERO}:
        found = comparison(s, condition, holds=x is _ONE)
        if found and not found.kind:
            return (s.alu(f"SET{found.relation}", *found.sources),)
    test = _chooser(s, condition)
    if inst.type is B32 and ops.FNEG in (x.op, y.op):
        if zero_test(s, condition) is None:  # As a float, a mask is zero or a NaN.
            test = test._replace(opcode="CNDE")
        if not test.opcode.endswith("_INT"):
            return (_choose(s, test, *(float_source(s, side, has_abs=False) for side in (x, y))),)
    return tuple(_choose(s, test, *pair) for pair in zip(s.pieces(x), s.pieces(y), strict=True))


def carry_of(s: Selector, condition: Value) -> tuple[str, list[Value]] | None:
    """The instruction that gives a boolean as 0 or 1 straight from two words, and those words."""
    if condition.op is not ops.ULT or "ADDC_UINT" not in s.opcodes:
        return None
    total, term = condition.args
    if total.op is ops.IADD and term in total.args:
        return "ADDC_UINT", total.args
    return "SUBB_UINT", condition.args


def _to_flag(s: Selector, inst: Inst) -> Pieces:
    if carry := carry_of(s, inst.args[0]):
        return (s.alu(carry[0], *map(s.atom, carry[1])),)
    return (_choose(s, _chooser(s, inst.args[0]), Literal(1), Literal(0)),)


HANDLERS: Handlers = {
    **dict.fromkeys(RELATIONS, _compare),
    **dict.fromkeys(_LOGIC, _logic),
    ops.NOT: _not,
    ops.SELECT: _select,
    ops.ZEXT: _to_flag,
    ops.SEXT: lambda s, inst: s.pieces(inst.args[0]),
    ops.ANCHOR: lambda _, __: (_ALL_ONES,),
}
