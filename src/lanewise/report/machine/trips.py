"""How often a loop runs, where the code counts an SGPR from one constant to another."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

from lanewise.isa.instruction import SCC, Imm, Operand, Reg
from lanewise.report.machine.flow import Block, Loop, Step, signed

_MOST_TRIPS = 1 << 14
_WORD = (1 << 32) - 1
_COMPARE = re.compile(r"s_cmp(k?)_(eq|lg|lt|le|gt|ge)_([iu])32")
_UPDATES: dict[str, Callable[..., int]] = {
    "s_add_i32": operator.add,
    "s_add_u32": operator.add,
    "s_sub_i32": operator.sub,
    "s_sub_u32": operator.sub,
    "s_lshl_b32": lambda value, by: value << (by & 31),
    "s_lshr_b32": lambda value, by: value >> (by & 31),
    "s_ashr_i32": lambda value, by: signed(value, 32) >> (by & 31),
}


def count_trips(loop: Loop) -> int | None:
    """The iterations that its counter allows. Another exit may end the loop sooner."""
    test = _exit_test(loop)
    if test is None:
        return None
    block, compare = test
    match = _COMPARE.fullmatch(compare.name)
    counter, bound = compare.instruction.uses if match else (None, None)
    if not (match and isinstance(counter, Reg) and isinstance(bound, Imm)):
        return None
    updates = [(b, s) for b in loop.blocks for s in b.steps if s.writes >> counter.first & 1]
    value = _value_on_entry(loop, counter)
    if len(updates) != 1 or value is None:
        return None
    place, update = updates[0]
    if place.loop is not loop or _updated(update, counter, value) is None:
        return None
    order = list(loop.blocks)
    updates_first = (order.index(place), update.address) < (order.index(block), compare.address)
    short, relation, sign = match.groups()
    holds = getattr(operator, "ne" if relation == "lg" else relation)
    limit = signed(bound.bits, 16 if short else 32) if sign == "i" else bound.bits
    stays_if = (block.steps[-1].name == "s_cbranch_scc1") == (block.succs[1] in loop.blocks)
    for trips in range(1, _MOST_TRIPS):
        following = _updated(update, counter, value) or 0
        seen = following if updates_first else value
        if holds(signed(seen, 32) if sign == "i" else seen, limit) != stays_if:
            return trips
        value = following
    return None


def _exit_test(loop: Loop) -> tuple[Block, Step] | None:
    """The last block that leaves on a scalar compare and then only goes round, and that compare."""
    for block, _ in reversed(loop.exit_edges):
        inside = [successor for successor in block.succs if successor in loop.blocks]
        at_end = block in loop.latches or inside == loop.latches
        if at_end and block.loop is loop and block.steps[-1].name.startswith("s_cbranch_scc"):
            compare = next((s for s in reversed(block.steps) if s.writes >> SCC & 1), None)
            return (block, compare) if compare else None
    return None


def _updated(update: Step, counter: Reg, value: int) -> int | None:
    uses = update.instruction.uses
    if update.name == "s_addk_i32" and isinstance(uses[0], Imm):
        return value + signed(uses[0].bits, 16) & _WORD
    operands = [value if use == counter and isinstance(use, Reg) else _bits(use) for use in uses]
    if update.name not in _UPDATES or None in operands:
        return None
    return _UPDATES[update.name](*operands) & _WORD


def _bits(operand: Operand) -> int | None:
    return operand.bits if isinstance(operand, Imm) else None


def _value_on_entry(loop: Loop, counter: Reg) -> int | None:
    """The one constant that every way into the loop leaves in the counter."""
    pending = [block for block in loop.header.preds if block not in loop.blocks]
    seen = set(pending)
    values: set[int | None] = set()
    while pending and len(values) < 2:
        block = pending.pop()
        setter = next((s for s in reversed(block.steps) if s.writes >> counter.first & 1), None)
        if setter or not block.preds:
            values.add(_constant(setter, counter) if setter else None)
            continue
        pending += [pred for pred in block.preds if pred not in seen]
        seen.update(block.preds)
    return values.pop() if len(values) == 1 else None


def _constant(setter: Step, counter: Reg) -> int | None:
    instruction = setter.instruction
    bits = _bits(instruction.uses[0]) if instruction.uses else None
    if bits is None or not isinstance(whole := instruction.defs[0], Reg):
        return None
    if setter.name == "s_movk_i32":
        return signed(bits, 16) & _WORD
    is_move = setter.name in ("s_mov_b32", "s_mov_b64")
    return bits >> 32 * (counter.first - whole.first) & _WORD if is_move else None
