"""Loop-invariant code motion that respects register pressure.

What a loop does not change is computed in front of it. Each value so hoisted holds a register
throughout the loop, so the divergent ones are taken most costly first, and only while the loop
stays within the registers that full occupancy allows, or that the shader needs anyway.
"""

from __future__ import annotations

from functools import reduce

from lanewise.analysis.aliasing import PLAIN_READS, Aliasing, Place, is_ordinary
from lanewise.analysis.cost import can_speculate, cost, shared_costs
from lanewise.analysis.induction import is_outside
from lanewise.analysis.loops import Loop
from lanewise.analysis.pressure import Pressure, dwords
from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.nodes import Block, Function, Inst
from lanewise.ir.types import B1, BUFFER
from lanewise.passes.canonical_loops import canonicalize_loops
from lanewise.passes.context import PassContext
from lanewise.passes.simplify_cfg import has_loops

MAX_UNIFORM_DWORDS = 40  # Hoisted from one loop; scalar registers run out too.
MAX_LEVELS = 4  # What this many inner loops have kept is not looked at again.
READ_GAIN = 8  # What not repeating a read is worth, in instructions.
SLACK = 12  # Vector registers for what selection and scheduling add to the estimate.


def hoist_invariants(function: Function, context: PassContext) -> bool:
    if not has_loops(function):
        return False
    changed = canonicalize_loops(function)
    hoister = _Hoister(function, context)
    for loop in hoister.uniformity.layout.forest.loops:
        changed |= hoister.hoist(loop)
    return changed


class _Hoister:
    def __init__(self, function: Function, context: PassContext) -> None:
        self.aliasing = Aliasing(context.module.interface)
        self.uniformity = Uniformity(function)
        self.pressure = Pressure(function, self.uniformity, bool(context.options.target.vliw))
        self.writes: dict[Block, set[Place]] = {}
        for inst in function.listed():
            if inst.op.writes:
                self.writes.setdefault(inst.block, set()).add(self.aliasing.place(inst))
        self.peaks = {block: self.pressure.peak(block) for block in function.blocks}
        room = context.vgprs_at_full_occupancy * context.dwords_per_vgpr
        self.limit = max(room - SLACK, *self.peaks.values())

    def hoist(self, loop: Loop) -> bool:
        invariant = self._find_invariant(loop)
        gains = shared_costs(invariant, lambda inst: READ_GAIN if inst.op.reads else cost(inst))
        room = self.limit - max(self.peaks[block] for block in loop.blocks)
        uniform_room = MAX_UNIFORM_DWORDS
        chosen: set[Inst] = set()
        for inst in sorted(self._results(invariant), key=lambda inst: -gains[inst]):
            if self.pressure.is_scalar(inst):
                uniform_room -= _size(inst)
                if uniform_room >= 0:
                    _choose(inst, invariant, chosen)
            elif (need := self._added_pressure(inst, loop)) <= max(room, 0):
                room -= need
                _choose(inst, invariant, chosen)
                for block in loop.blocks:
                    self.peaks[block] += need
        end = loop.entries[0].terminator
        for inst in invariant:
            if inst in chosen or (inst.op is ops.EXTRACT and inst.args[0] in chosen):
                inst.move_before(end)
        return bool(chosen)

    def _find_invariant(self, loop: Loop) -> dict[Inst, None]:
        """In an order in which they can be moved."""
        writes = {place for block in loop.blocks for place in self.writes.get(block, ())}
        layout = self.uniformity.layout
        ends = [*loop.latches, *(source for source, _ in layout.exit_edges(loop))]
        last_certain = reduce(layout.dominators.common_dominator, ends)
        found: dict[Inst, None] = {}
        for block in loop.blocks:
            if layout.forest.depth(block) > loop.depth + MAX_LEVELS:
                continue
            is_certain = layout.dominators.dominates(block, last_certain)
            for inst in block:
                if not all(arg in found or is_outside(arg, loop) for arg in inst.args):
                    continue
                if inst.op in PLAIN_READS and is_ordinary(inst):
                    place = self.aliasing.place(inst)
                    if any(self.aliasing.overlap(place, write) for write in writes):
                        continue
                elif not inst.op.pure:
                    continue
                if is_certain or can_speculate(inst):
                    found[inst] = None
        return found

    def _results(self, invariant: dict[Inst, None]) -> list[Inst]:
        """The invariants that the loop itself would read from registers."""
        staying: set[Inst] = set()
        results = []
        for inst in reversed(invariant):
            users = [user for user in inst.users if user not in invariant or user in staying]
            if users and self._folds_into(inst, users):
                staying.add(inst)
            elif users:
                results.append(inst)
        return results

    def _folds_into(self, inst: Inst, users: list[Inst]) -> bool:
        """Whether its users get it for nothing, so that hoisting it would only cost a register."""
        if inst.op is ops.PTRADD and not self.uniformity.is_divergent(inst.args[0]):
            return inst.type is BUFFER or inst.args[1].op is ops.ZEXT or not cost(inst)
        if inst.op is ops.ZEXT:
            return all(user.op is ops.PTRADD for user in users)
        if inst.type is B1 and not self.uniformity.is_divergent(inst):
            return not any(arg.type is B1 for arg in inst.args)
        return not cost(inst) and not inst.op.reads and inst.op is not ops.RESOURCE

    def _added_pressure(self, inst: Inst, loop: Loop) -> int:
        """Its own registers, less those of the arguments that nothing else keeps alive."""
        freed = {a for a in inst.args if isinstance(a, Inst) and len(a.users) == 1}
        return _size(inst) - sum(self.pressure.weight(a) for a in freed if is_outside(a, loop))


def _size(inst: Inst) -> int:
    return sum(map(dwords, inst.type.members or [inst.type]))


def _choose(inst: Inst, invariant: dict[Inst, None], chosen: set[Inst]) -> None:
    pending = [inst]
    while pending:
        inst = pending.pop()
        if inst not in chosen:
            chosen.add(inst)
            pending += [arg for arg in inst.args if isinstance(arg, Inst) and arg in invariant]
