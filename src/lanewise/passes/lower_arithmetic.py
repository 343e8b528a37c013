"""Expands the arithmetic that the hardware has no instruction for.

Needs nothing, and runs at every level. Guarantees that `lowering.legal.is_legal` holds of each
instruction, and that no system value is left that the interface decides. Keeps the CFG.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.analysis.known_bits import system_range
from lanewise.ir import ops
from lanewise.ir.builder import fold
from lanewise.ir.nodes import Function, Inst, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32
from lanewise.passes.context import PassContext
from lanewise.passes.dead_code import erase_if_unused
from lanewise.passes.lowering import conversions, division, floats, integers, waves
from lanewise.passes.lowering.legal import DIVISIONS, LANE_READS, WAVE_FOLDS, is_legal
from lanewise.passes.lowering.site import Site

Expansion = Callable[[Site, Inst], Value]

_EXPANSIONS: dict[Op, Expansion] = {
    ops.FDIV: floats.divide,
    ops.SQRT: floats.square_root,
    ops.TRUNC: integers.truncate_to_boolean,
    **dict.fromkeys((ops.UDOT4, ops.SDOT4), integers.byte_dot),
    **dict.fromkeys((ops.FCONVERT, ops.F2H_RTZ), conversions.between_floats),
    **dict.fromkeys((ops.F2S, ops.F2U), conversions.to_integer),
    **dict.fromkeys((ops.S2F, ops.U2F), conversions.from_integer),
    **dict.fromkeys(LANE_READS, waves.read_lane),
    **dict.fromkeys(WAVE_FOLDS, waves.fold),
}


def lower_arithmetic(function: Function, context: PassContext) -> bool:
    changed = _fold_system_values(function, context)
    target = context.options.target
    return expand_all(function, context, lambda inst: is_legal(inst, target), expansion) or changed


def expand_all(
    function: Function, context: PassContext, may_stay: Callable[[Inst], bool], expand: Expansion
) -> bool:
    """Expand each instruction that may not stay, and then those that this makes."""
    pending = [inst for inst in function.instructions() if not may_stay(inst)][::-1]
    if not pending:
        return False
    site = Site(function, context)
    while pending:
        inst = pending.pop()
        if inst.erased or may_stay(inst):
            continue
        previous, users = inst.prev, list(inst.users)
        site.at(inst).float_flags = 0  # The steps of an expansion must happen as written.
        folded = fold(inst.op, inst.type, inst.args, site.module.flush_denormals)
        result = folded or expand(site, inst)
        made = _between(previous, inst)
        if result in made:
            site.known.inherit(result, inst)
        inst.replace_uses(result)
        for leftover in (inst, *made):
            erase_if_unused(leftover)
        pending += users + made
    return True


def _fold_system_values(function: Function, context: PassContext) -> bool:
    changed = False
    for inst in function.instructions():
        if inst.op is ops.SYSTEM:
            low, high = system_range(inst.attr, context.module.interface, context.options.wave_size)
            if low == high:
                inst.replace_with(const(B32, low))
                changed = True
    return changed


def expansion(site: Site, inst: Inst) -> Value:
    if special := _EXPANSIONS.get(inst.op):
        return special(site, inst)
    if inst.args[0].type.bits < 32:
        return integers.widen(site, inst)
    if inst.op in DIVISIONS:
        return division.divide(site, inst)
    return integers.WIDE[inst.op](site, *inst.args)


def _between(previous: Inst | None, inst: Inst) -> list[Inst]:
    """The instructions after `previous` and before `inst`, last first."""
    found = []
    cursor = inst.prev
    while cursor is not None and cursor is not previous:
        found.append(cursor)
        cursor = cursor.prev
    return found
