"""Copies of regions of a CFG, for inlining, unrolling and duplication."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from lanewise.ir import ops
from lanewise.ir.builder import fold
from lanewise.ir.edges import add_edge, incoming_values
from lanewise.ir.nodes import FALSE, TRUE, Block, Const, Function, Inst, Module, Value, const
from lanewise.ir.types import B1, VOID


def copy_of(inst: Inst, args: Sequence[Value]) -> Inst:
    """The same instruction on other arguments, not yet in any block."""
    copy = Inst(inst.op, inst.type, args, inst.attr, inst.flags, inst.location)
    copy.name = inst.name
    return copy


def decided(inst: Inst, values: Mapping[Value, Value], flush_denormals: bool) -> Value | None:
    """What `inst` gives once `values` are put in, if the constants among them settle it."""
    op = inst.op
    if op is ops.LOAD:
        return _table_entry(inst, values)
    if op.evaluator is None:
        return None
    args = [values.get(arg, arg) for arg in inst.args]
    if op is ops.SELECT:
        return args[2 - args[0].bits] if isinstance(args[0], Const) else None
    if inst.type is B1 and (op is ops.AND or op is ops.OR):
        absorbing = FALSE if op is ops.AND else TRUE
        for this, other in (args, args[::-1]):
            if isinstance(this, Const):
                return this if this is absorbing else other
    return fold(op, inst.type, args, flush_denormals) if isinstance(args[0], Const) else None


def _table_entry(load: Inst, values: Mapping[Value, Value]) -> Const | None:
    pointer, offset = load.args[0], load.attr.offset
    while pointer.op is ops.PTRADD:
        step = values.get(pointer.args[1], pointer.args[1])
        if not isinstance(step, Const):
            return None
        pointer, offset = pointer.args[0], offset + step.signed
    if not isinstance(pointer, Inst) or pointer.op is not ops.ADDRESS or not load.type.bits:
        return None
    entry = (pointer.attr.contents or b"")[offset : offset + load.type.size]
    if offset < 0 or not entry or len(entry) < load.type.size:
        return None
    return const(load.type, int.from_bytes(entry, "little"))


def clone_region(
    module: Module, function: Function, region: Sequence[Block], values: dict[Value, Value]
) -> dict[Block, Block]:
    """Copy a region into `function`, leaving out what constants decide or make unreachable.

    `region` is reducible, in reverse postorder, and entered only at its first block. `values`
    maps that block's phis or parameters, and receives every other copied value. The copy of the
    first block has no predecessor yet. Edges that leave the region, or go back to its first
    block, lead from the copy to the original target.
    """
    position = {block: index for index, block in enumerate(region)}
    copies = {region[0]: function.new_block(region[0].name)}
    for block in region:
        copy = copies.get(block)
        if copy is None:
            continue
        if block is not region[0] and all(position[p] < position[block] for p in block.preds):
            _drop_trivial_phis(block, values)
        for inst in block.listed():
            if inst not in values and not inst.op.ends_block:
                values[inst] = decided(inst, values, module.flush_denormals) or copy.insert(
                    copy_of(inst, [values.get(arg, arg) for arg in inst.args])
                )
        for target in _copy_terminator(block, copy, values):
            incoming = [values.get(value, value) for value in incoming_values(block, target)]
            if not position.get(target):
                add_edge(copy, target, incoming)
                continue
            if target not in copies:
                copies[target] = _start_copy(function, target, values)
            add_edge(copy, copies[target], incoming)
    return copies


def _start_copy(function: Function, block: Block, values: dict[Value, Value]) -> Block:
    copy = function.new_block(block.name)
    copy.loop_hint = block.loop_hint
    for phi in block.phis:
        values[phi] = copy.insert(copy_of(phi, ()))
    return copy


def _drop_trivial_phis(block: Block, values: dict[Value, Value]) -> None:
    for phi in block.phis:
        copy = values[phi]
        assert isinstance(copy, Inst)
        if len(set(copy.args)) == 1:
            values[phi] = copy.args[0]
            copy.erase()


def _copy_terminator(block: Block, copy: Block, values: dict[Value, Value]) -> list[Block]:
    """End `copy`, and give the successors of `block` that it can reach."""
    end = block.terminator
    args = [values.get(arg, arg) for arg in end.args]
    if end.op is ops.BRANCH and isinstance(args[0], Const):
        copy.insert(Inst(ops.JUMP, VOID, location=end.location))
        return [block.succs[1 - args[0].bits]]
    copy.insert(copy_of(end, args))
    return list(block.succs)
