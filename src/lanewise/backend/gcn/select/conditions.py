"""Selects compares, boolean logic and selects.

A scalar compare leaves its result in SCC, which the next scalar op would destroy. So each consumer
that wants SCC repeats the compare just before itself, and the mask form goes if nothing reads it.
"""

from __future__ import annotations

from functools import reduce

from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn.mir import Virtual
from lanewise.backend.gcn.select.emitter import Pieces, Source, constant_pieces
from lanewise.backend.gcn.select.modifiers import vector_op
from lanewise.backend.gcn.select.selector import Handlers, Mask, Selector
from lanewise.ir import ops
from lanewise.ir.nodes import TRUE, Inst, Value
from lanewise.ir.types import B1, B32, BUFFER

# The test, the test for its opposite, and the operands' kind.
_TESTS = {
    ops.IEQ: ("eq", "ne", "u"),
    ops.INE: ("ne", "eq", "u"),
    ops.ULT: ("lt", "ge", "u"),
    ops.ULE: ("le", "gt", "u"),
    ops.SLT: ("lt", "ge", "i"),
    ops.SLE: ("le", "gt", "i"),
    ops.FEQ: ("eq", "neq", "f"),
    ops.FLT: ("lt", "nlt", "f"),
    ops.FLE: ("le", "nle", "f"),
    ops.FLG: ("lg", "nlg", "f"),
    ops.FORDERED: ("o", "u", "f"),
}


def strip_not(value: Value) -> tuple[Value, bool]:
    inverted = False
    while value.op is ops.NOT:
        value, inverted = value.args[0], not inverted
    return value, inverted


def is_vector_compare(s: Selector, value: Value) -> bool:
    return value.op in _TESTS and not s.is_scalar(value)


def vector_compare(s: Selector, compare: Value, opposite: bool, stem: str = "v_cmp") -> Virtual:
    *tests, kind = _TESTS[compare.op]
    name = f"{stem}_{tests[opposite]}_{kind}{compare.args[0].type.bits}"
    return vector_op(s, name, *compare.args)


def set_scc(s: Selector, condition: Value) -> bool:
    """Put a uniform condition in SCC, inside glue. Returns whether SCC holds its opposite."""
    compare, inverted = strip_not(condition)
    if compare.op in _TESTS and s.is_scalar(compare):
        test, _, kind = _TESTS[compare.op]
        test = "lg" if test == "ne" else test
        s.salu(f"s_cmp_{test}_{kind}{compare.args[0].type.bits}", *compare.args)
        return inverted
    mask = s.mask(condition)
    if s.is_scalar(condition):
        s.salu("s_cmp_lg_u32", mask.bits[0], 0)
    else:
        s.salu(s.mask_op("s_and"), mask.bits, s.exec)
    return mask.inverted


def upright(s: Selector, mask: Mask) -> Pieces:
    """The mask with a set bit for true."""
    return s.salu(s.mask_op("s_not"), mask.bits) if mask.inverted else mask.bits


def is_exact(s: Selector, mask: Mask) -> bool:
    """Whether the mask has no bit set for a lane that is off."""
    return mask.within is s.lanes or s.is_whole_wave(s.lanes)


def active_lanes(s: Selector, mask: Mask) -> Pieces:
    """Exactly the lanes that are on and true."""
    if mask.inverted:
        return s.salu(s.mask_op("s_andn2"), s.exec, mask.bits)
    if is_exact(s, mask):
        return mask.bits
    if mask == s.mask(TRUE):
        return s.salu(s.mask_op("s_mov"), s.exec)
    return s.salu(s.mask_op("s_and"), s.exec, mask.bits)


def choose(s: Selector, inst: Inst, condition: Value, if_true: Source, if_false: Source) -> Pieces:
    """`condition ? if_true : if_false`, on the unit that `inst` belongs to."""
    if s.is_scalar(inst):
        with s.glued():
            if set_scc(s, condition):
                if_true, if_false = if_false, if_true
            return tuple(
                a if a == b else s.salu("s_cselect_b32", a, b)[0]
                for a, b in zip(s.pieces(if_true), s.pieces(if_false), strict=True)
            )
    mask = s.mask(condition)
    if mask.inverted:
        if_true, if_false = if_false, if_true
    if inst.type is B32:
        return vector_op(s, "v_cndmask_b32", if_false, if_true, mask.bits)
    return tuple(
        a if a == b else s.valu("v_cndmask_b32", b, a, mask.bits)[0]
        for a, b in zip(s.pieces(if_true), s.pieces(if_false), strict=True)
    )


def logic(s: Selector, inst: Inst) -> Mask:
    """`and`, `or`, `xor` and `not` of booleans."""
    masks = [s.mask(arg) for arg in inst.args]
    if inst.op is ops.NOT:
        [operand] = inst.args
        if is_vector_compare(s, operand) and s.foldable(operand, operand.op):
            return Mask(vector_compare(s, operand, opposite=True), within=s.lanes)
        return ~masks[0]
    a, b = masks
    if inst.op is ops.XOR:
        bits = s.salu(s.mask_op("s_xor"), a.bits, b.bits)
        return Mask(bits, a.inverted != b.inverted, a.within if a.within is b.within else None)
    return _both(s, a, b) if inst.op is ops.AND else ~_both(s, ~a, ~b)


def _both(s: Selector, a: Mask, b: Mask) -> Mask:
    if a.inverted and b.inverted:
        bits = s.salu(s.mask_op("s_or"), a.bits, b.bits)
        return Mask(bits, True, a.within if a.within is b.within else None)
    if a.inverted or (not b.inverted and b.within is s.lanes):
        a, b = b, a
    return Mask(
        s.salu(s.mask_op("s_andn2" if b.inverted else "s_and"), a.bits, b.bits), False, a.within
    )


def _compare(s: Selector, inst: Inst) -> Mask:
    if not s.is_scalar(inst):
        return Mask(vector_compare(s, inst, opposite=False), within=s.lanes)
    with s.glued():
        set_scc(s, inst)
        return Mask(s.salu(s.mask_op("s_cselect"), -1, 0))


def _select(s: Selector, inst: Inst) -> Pieces | Mask:
    condition, if_true, if_false = inst.args
    if inst.type is not B1:
        return choose(s, inst, condition, if_true, if_false)
    chosen = s.mask(condition)
    return ~_both(s, ~_both(s, chosen, s.mask(if_true)), ~_both(s, ~chosen, s.mask(if_false)))


def _class(s: Selector, inst: Inst) -> Mask:
    name = f"v_cmp_class_f{inst.args[0].type.bits}"
    return Mask(vector_op(s, name, *inst.args), within=s.lanes)


def _same_descriptor(s: Selector, inst: Inst) -> Mask:
    dwords = 4 if inst.args[0].type is BUFFER else None
    a, b = (s.pieces(arg)[:dwords] for arg in inst.args)
    tests = [Mask(s.valu("v_cmp_eq_u32", x, y), within=s.lanes) for x, y in zip(a, b, strict=True)]
    return reduce(lambda x, y: _both(s, x, y), tests)


def _ballot(s: Selector, inst: Inst) -> Pieces:
    lanes = active_lanes(s, s.mask(inst.args[0]))
    return lanes + constant_pieces(0, 2 - len(lanes))


HANDLERS: Handlers = {
    **dict.fromkeys(_TESTS, _compare),
    ops.FCLASS: _class,
    ops.SELECT: _select,
    ops.BALLOT: _ballot,
    ops.ANCHOR: lambda s, _: s.mask(TRUE),
    machine.SAME_DESCRIPTOR: _same_descriptor,
}
