"""Carries out the linearisation: sets EXEC as each block opens, and ends it with its branch.

A block that does not inherit its lanes gets a gate in front of it. The gate sets EXEC, and is the
place from which the wave may later be made to skip the block.
"""

from __future__ import annotations

from lanewise.backend.gcn.linearize import Entry, Step, taken_predecessors, taken_successors
from lanewise.backend.gcn.mir import MBlock, Virtual
from lanewise.backend.gcn.select import calls, conditions
from lanewise.backend.gcn.select.emitter import Source
from lanewise.backend.gcn.select.phis import Phis
from lanewise.backend.gcn.select.selector import Mask, Selector
from lanewise.ir import ops
from lanewise.ir.nodes import Block, Inst
from lanewise.isa.instruction import VCC, Label


class Control:
    def __init__(self, selector: Selector) -> None:
        self.s = selector
        self.plan = selector.plan
        self.steps = selector.plan.steps
        self.phis = Phis(selector)
        self.bodies: dict[Block, MBlock] = {}
        self._entrances: dict[Block, MBlock] = {}
        self._dependants: dict[Block, list[Block]] = {}  # By their origin.
        self._gathered: dict[Block, Virtual] = {}
        self._saved: dict[Block, Virtual] = {}  # EXEC as it was in the key.
        self._saver: dict[Block, Block] = {}  # For a block, which one saves its origin's lanes.
        self._create_blocks()
        self._plan_saves()

    def open(self, block: Block) -> None:
        s, step = self.s, self.steps[block]
        s.source = block.after_phis
        if self._entrances[block] is not self.bodies[block]:
            gate = self._entrances[block]
            s.start_block(gate)
            if self._has_own_lanes(block) and not self._follows_split(block):
                self._set_exec(block, step)
            if step.entry is not Entry.RESTORE and step.waiting:
                gate.skip = self._entrances[self.plan.first_of(step.waiting)]
            self._seal(0)
        s.start_block(self.bodies[block])
        s.lanes = step.lanes
        if block is s.ir_function.entry and not s.function.is_kernel:
            calls.enter(s)
        self.phis.receive(block)
        self._seal(0)

    def close(self, block: Block) -> None:
        s, step = self.s, self.steps[block]
        s.source = block.terminator
        start = len(s.block.instructions)
        for dependant in self._dependants.get(block, ()):
            self.phis.declare(dependant)
            if self._gathers(dependant):
                self._gathered[dependant] = s.mask_temps()
                if block not in taken_predecessors(dependant):
                    s.salu(s.mask_op("s_mov"), 0, into=self._gathered[dependant])
        for successor in taken_successors(block):
            self.phis.send(block, successor)
            if self._gathers(successor):
                self._contribute(block, successor)
        narrows_for = self._narrows_for(block)
        if narrows_for:
            self._narrow(block, narrows_for)
        elif block in self._saved:
            s.salu(s.mask_op("s_mov"), s.exec, into=self._saved[block])
        self._branch(block, step)
        self._seal(start)

    def _create_blocks(self) -> None:
        function, layout = self.s.function, self.plan.layout
        for number, block in enumerate(layout.order):
            label, depth = f".L{function.name}_{number}", layout.forest.depth(block)
            body = self.bodies[block] = self._entrances[block] = MBlock(label, depth)
            step = self.steps[block]
            if step.entry is not Entry.INHERIT:
                self._entrances[block] = MBlock(f"{label}_gate", depth, next=body)
                self._dependants.setdefault(step.origin, []).append(block)
                function.blocks.append(self._entrances[block])
            function.blocks.append(body)
            function.bodies.append(body)
        for block, body in self.bodies.items():
            body.lane_preds = [self.bodies[pred] for pred in taken_predecessors(block)]
            body.waiting = self.steps[block].waiting

    def _plan_saves(self) -> None:
        """Save each set of lanes that is needed again once, as early as it is first needed."""
        latest: dict[Block, Block] = {}
        for origin in self.plan.layout.order:
            lanes = self.steps[origin].lanes
            for block in self._dependants.get(origin, ()):
                reads_origin = self.steps[block].entry is not Entry.GATHER
                if not reads_origin or not self._has_own_lanes(block) or self._follows_split(block):
                    continue
                if self.s.is_whole_wave(lanes):
                    continue
                saver = latest.get(lanes)
                if saver is None or not self.plan.layout.dominators.dominates(saver, origin):
                    saver = latest[lanes] = origin
                    self._saved[saver] = self.s.mask_temps()
                self._saver[block] = saver

    def _has_own_lanes(self, block: Block) -> bool:
        """It makes no difference which lanes are on when the wave ends."""
        return not (self.s.function.is_kernel and block.first and block.first.op is ops.RETURN)

    def _gathers(self, block: Block) -> bool:
        return self.steps[block].entry is Entry.GATHER and self._has_own_lanes(block)

    def _follows_split(self, block: Block) -> bool:
        step, position = self.steps[block], self.plan.layout.position
        return step.entry is Entry.SPLIT and position[block] == position[step.origin] + 1

    def _narrows_for(self, block: Block) -> Block | None:
        """The successor whose lanes this block's own branch leaves on."""
        if self.steps[block].divergent:
            for successor in block.succs:
                if self.plan.layout.is_back_edge(block, successor) or self._follows_split(
                    successor
                ):
                    return successor
        return None

    def _takes(self, block: Block, successor: Block) -> Mask:
        mask = self.s.mask(block.terminator.args[0])
        return mask if successor is block.succs[0] else ~mask

    def _set_exec(self, block: Block, step: Step) -> None:
        s = self.s
        if step.entry is Entry.GATHER:
            s.salu(s.mask_op("s_mov"), self._gathered[block], into=s.exec)
            return
        before: Source = self._saved[self._saver[block]] if block in self._saver else -1
        if step.entry is Entry.RESTORE:
            s.salu(s.mask_op("s_mov"), before, into=s.exec)
        else:
            mask = self._takes(step.origin, block)
            s.salu(
                s.mask_op("s_andn2" if mask.inverted else "s_and"), before, mask.bits, into=s.exec
            )

    def _contribute(self, block: Block, successor: Block) -> None:
        s, gathered = self.s, self._gathered[successor]
        first = block is self.steps[successor].origin
        if len(taken_successors(block)) == 1:
            operands: list[Source] = [s.exec] if first else [gathered, s.exec]
            s.salu(s.mask_op("s_mov" if first else "s_or"), *operands, into=gathered)
            return
        lanes = conditions.active_lanes(s, self._takes(block, successor))
        if first:
            for temp, piece in zip(gathered, lanes, strict=True):
                s.assign(temp, piece)
        else:
            s.salu(s.mask_op("s_or"), gathered, lanes, into=gathered)

    def _narrow(self, block: Block, successor: Block) -> None:
        s, mask = self.s, self._takes(block, successor)
        compare, inverted = conditions.strip_not(block.terminator.args[0])
        if block in self._saved:
            both = s.mask_op("s_andn1_saveexec" if mask.inverted else "s_and_saveexec")
            if both in s.opcodes:
                s.salu(both, mask.bits, into=self._saved[block])
                return
            s.salu(s.mask_op("s_mov"), s.exec, into=self._saved[block])
        if self._compare_serves_only_branch(block, successor):
            opposite = inverted != (successor is not block.succs[0])
            conditions.vector_compare(s, compare, opposite, stem="v_cmpx")
        else:
            s.salu(
                s.mask_op("s_andn2" if mask.inverted else "s_and"), s.exec, mask.bits, into=s.exec
            )

    def _compare_serves_only_branch(self, block: Block, successor: Block) -> bool:
        other = block.succs[block.succs[0] is successor]
        if self.steps[other].entry is not Entry.RESTORE and self._has_own_lanes(other):
            return False
        value = block.terminator.args[0]
        while self.s.foldable(value, ops.NOT):
            value = value.args[0]
        return conditions.is_vector_compare(self.s, value) and self.s.foldable(value, value.op)

    def _branch(self, block: Block, step: Step) -> None:
        s, body = self.s, self.bodies[block]
        targets = [self._entrances[target] for target in step.goes_to.values()]
        if not targets:
            calls.leave(s, block.terminator)
        elif self.plan.repeats_while_lanes_remain(block):
            header = next(
                succ for succ in block.succs if self.plan.layout.is_back_edge(block, succ)
            )
            self._jump_if("s_cbranch_execnz", self._entrances[header])
            body.next = self._entrances[self.plan.first_of(step.waiting)]
        elif len(set(targets)) == 1:
            body.next = targets[0]
        else:
            self._uniform_branch(block.terminator, targets[0])
            body.next, body.needs_lanes = targets[1], True

    def _uniform_branch(self, branch: Inst, if_true: MBlock) -> None:
        s, [condition] = self.s, branch.args
        mask = s.mask(condition)
        with s.glued():
            if not s.is_scalar(condition) and conditions.is_exact(s, mask):
                name = "s_cbranch_vccz" if mask.inverted else "s_cbranch_vccnz"
                self._jump_if(name, if_true, s.in_register(VCC, mask.bits))
            else:
                inverted = conditions.set_scc(s, condition)
                self._jump_if("s_cbranch_scc0" if inverted else "s_cbranch_scc1", if_true)

    def _jump_if(self, name: str, target: MBlock, *hidden: Virtual) -> None:
        self.s.emit(name, [], [Label(target.label), *hidden]).effect = True
        self.s.block.taken = target

    def _seal(self, start: int) -> None:
        """Fix these instructions in place, and keep those that set EXEC alive."""
        for inst in self.s.block.instructions[start:]:
            inst.at_boundary = True
            inst.effect |= inst.touches(self.s.exec.first)[1]
