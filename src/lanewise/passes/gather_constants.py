"""Brings together the loads of neighbouring constants that different blocks make.

They go to the closest block that dominates them all, where `vectorize` merges them: one scalar
load and one wait then serve the lot. Their results hold scalar registers for longer, so a function
gets a fixed number of them.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import reduce

from lanewise.analysis.aliasing import is_invariant
from lanewise.analysis.cost import can_speculate
from lanewise.analysis.dominators import dominator_tree
from lanewise.ir import ops
from lanewise.ir.clone import copy_of
from lanewise.ir.nodes import Function, Inst
from lanewise.passes.context import PassContext
from lanewise.passes.vectorize import SCALAR_BYTES, SCALAR_GAP

MAX_BYTES = 4 * 32


def gather_constants(function: Function, context: PassContext) -> bool:
    buffers: dict[Hashable, list[Inst]] = {}
    for inst in function.instructions():
        if inst.op is ops.LOAD and is_invariant(inst) and isinstance(buffer := inst.args[0], Inst):
            is_fixed = buffer.op is ops.RESOURCE and can_speculate(buffer)
            if is_fixed and can_speculate(inst):
                buffers.setdefault((buffer.attr, buffer.args[0]), []).append(inst)
    rows = [row for loads in buffers.values() for row in _rows(loads) if _is_scattered(row)]
    if not rows:
        return False
    dominators = dominator_tree(function)
    room = MAX_BYTES
    for row in rows:
        size = sum(load.type.size for load in row)
        if size <= room:
            room -= size
            block = reduce(dominators.common_dominator, (load.block for load in row))
            _move(row, next((inst for inst in block if inst in row), block.terminator))
    return room < MAX_BYTES


def _rows(loads: list[Inst]) -> Iterator[list[Inst]]:
    """The loads, cut into what one instruction could fetch."""
    row: list[Inst] = []
    end = 0
    for load in sorted(loads, key=lambda load: load.attr.offset):
        start, size = load.attr.offset, load.type.size
        if row and (start - end > SCALAR_GAP or start + size - row[0].attr.offset > SCALAR_BYTES):
            yield row
            row = []
        row.append(load)
        end = max(end, start + size)
    yield row


def _is_scattered(row: list[Inst]) -> bool:
    return any(load.block is not row[0].block for load in row)


def _move(row: list[Inst], place: Inst) -> None:
    buffer = row[0].args[0]
    assert isinstance(buffer, Inst)
    buffer = place.block.insert(copy_of(buffer, buffer.args), place)
    for load in row:
        load.set_arg(0, buffer)
        if load is not place:
            load.move_before(place)
