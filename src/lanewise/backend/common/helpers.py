"""Tells a pixel shader's real pixels from its helpers and its discarded lanes."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.analysis.layout import Layout
from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.builder import Builder
from lanewise.ir.edges import split_block
from lanewise.ir.nodes import FALSE, Block, Inst, Value, const, undef
from lanewise.ir.types import B1
from lanewise.passes.ssa import Slot, SsaBuilder

READS_QUAD = frozenset({ops.DERIVATIVE, ops.IMAGE_SAMPLE_IMPLICIT, ops.IMAGE_LOD, ops.SHUFFLE})
_WRITES_MEMORY = frozenset({ops.STORE, ops.ATOMIC, ops.IMAGE_STORE, ops.IMAGE_ATOMIC})


def is_pixel(b: Builder) -> Value:
    return b(ops.NOT, b.insert(ops.IS_HELPER, B1))


def writes_memory(inst: Inst) -> bool:
    return inst.op in _WRITES_MEMORY and getattr(inst.attr, "space", None) is not Space.PRIVATE


def guard_write(b: Builder, inst: Inst) -> None:
    before = inst.block
    guarded = split_block(b.function, inst)
    assert inst.next is not None
    after = split_block(b.function, inst.next)
    b.at(inst).at_end(before).branch(is_pixel(b), guarded, after)
    b.at_end(guarded).jump(after)
    if inst.users:
        # A helper goes on with this result, perhaps as an index, so it must not be junk.
        result = after.add_phi(inst.type)
        inst.replace_uses(result)
        result.set_args([const(inst.type, 0), inst])


def kills_that_leave_helpers(kills: list[Inst], layout: Layout) -> set[Inst]:
    """A `discard` in a loop must stop the lane, since the loop may have no other way out."""
    read_later: set[Inst] = set()
    reads_quad: dict[Block, bool] = {}
    for block in reversed(layout.order):
        loop = layout.forest.innermost.get(block)
        while loop and loop.parent:
            loop = loop.parent
        around = (inst for member in (loop.blocks if loop and kills else ()) for inst in member)
        later = any(reads_quad.get(successor) for successor in block.succs)
        later = later or any(inst.op in READS_QUAD for inst in around)
        for inst in reversed(list(block)):
            later = later or inst.op in READS_QUAD
            if later and (inst.op is ops.DEMOTE or (inst.op is ops.DISCARD and not loop)):
                read_later.add(inst)
        reads_quad[block] = later
    return read_later


def branch_on_kills(
    b: Builder, kills: list[Inst], goes_on: Callable[[Inst], Value | None] = lambda _: None
) -> Block:
    """Send lanes from each kill to the block of the outputs, which is returned.

    Where `goes_on` builds a condition, that decides and the kill stays; otherwise it is erased.
    """
    function = b.function
    outputs = [inst for inst in function.instructions() if inst.op is ops.OUTPUT]
    ending = next(block.terminator for block in function.blocks if not block.succs)
    for output in outputs:
        output.move_before(ending)
    before = ending.block
    exports = split_block(function, outputs[0] if outputs else ending)
    b.at(ending).at_end(before).jump(exports)
    for kill in kills:
        assert kill.next is not None
        block, rest = kill.block, split_block(function, kill.next)
        b.at(kill).at_end(block)
        if condition := goes_on(kill):
            b.branch(condition, rest, exports)
        else:
            b.branch(kill.args[0], exports, rest)
            kill.erase()
    absent = len(exports.preds) - 1
    phis: dict[Value, Value] = {}
    for output in outputs:
        for index, value in enumerate(output.args):
            if isinstance(value, Inst):
                if value not in phis:
                    phis[value] = exports.add_phi(
                        value.type, [value, *[undef(value.type)] * absent]
                    )
                output.set_arg(index, phis[value])
    return exports


def track_live_lanes(b: Builder, at_start: Value, exports: Block | None) -> Value:
    """A lane that jumps to the exports is dead there, whatever it was on the way."""
    function = b.function
    ssa, alive = SsaBuilder(function), Slot(B1, "alive")
    demotions = [i for i in function.instructions() if i.op in (ops.DEMOTE, ops.DISCARD)]
    alive.written_in = dict.fromkeys([function.entry, *(inst.block for inst in demotions)])
    ssa.write(alive, function.entry, at_start)
    for block in ssa.order:
        for inst in block:
            if inst.op is ops.IS_HELPER:
                inst.replace_with(b.at(inst)(ops.NOT, ssa.read(alive, block)))
            elif inst.op in (ops.DEMOTE, ops.DISCARD):
                spared = b.at(inst)(ops.NOT, inst.args[0])
                ssa.write(alive, block, b(ops.AND, ssa.read(alive, block), spared))
                inst.erase()
    survivors = at_start
    if exports:
        finished = ssa.read(alive, exports.preds[0])
        survivors = exports.add_phi(B1, [finished, *[FALSE] * (len(exports.preds) - 1)])
    ssa.finish()
    return survivors
