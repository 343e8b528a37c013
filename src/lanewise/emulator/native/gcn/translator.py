"""Translates the code that a kernel can reach into one routine.

An instruction is translated by running its NumPy closure on traced vectors. Memory instructions
have translations of their own, and whatever cannot be traced calls that closure at run time.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lanewise.emulator.code import Block, Code
from lanewise.emulator.executor import beyond_allocation
from lanewise.emulator.launch import Allocation
from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.mode import Mode
from lanewise.emulator.native.gcn import memory, scalar_memory, textures
from lanewise.emulator.native.gcn.indexing import indexed_move
from lanewise.emulator.native.gcn.stages import TracedStage
from lanewise.emulator.native.gcn.waves import TracedWave
from lanewise.emulator.native.inlining import deepest
from lanewise.emulator.native.routine import Routine
from lanewise.emulator.native.stages import Setup
from lanewise.emulator.native.team import Visit
from lanewise.emulator.native.values import UntraceableError
from lanewise.emulator.translate.control import hardware_field
from lanewise.emulator.translate.step import Step, span
from lanewise.emulator.vector import U32, U64
from lanewise.emulator.verify import CALLS, successors
from lanewise.emulator.waves import OTHER_LANES, REGISTERS, Status, Waves, members
from lanewise.isa.instruction import EXEC, M0, VCC, VGPR0
from lanewise.isa.opcodes import Format, Unit

_VGPRS = 256
_COSTLY_TO_COPY = (Unit.SMEM, Unit.LDS, Unit.VMEM, Unit.FLAT, Unit.TRANS)


class Subject(NamedTuple):
    """All that a translation depends on."""

    code: Code
    lanes: int
    start: int  # A key.
    functions: frozenset[int]  # Their addresses.
    given: frozenset[int]  # The registers that the launch fills.
    allocation: Allocation
    rules: memory.Rules
    stage: Setup | None


def key_of(pc: int, mode: Mode) -> int:
    return mode << 32 | pc & 0xFFFFFFFF


def place_of(key: int) -> tuple[int, Mode]:
    return key & 0xFFFFFFFF, Mode(key >> 32)


class Translator:
    """`entries` are keys to which computed jumps have been seen to go."""

    def __init__(self, subject: Subject, entries: Collection[int] = ()) -> None:
        self.routine = routine = Routine(subject.lanes, subject.given)
        self.blocks: list[Block] = []  # By the number of their tally.
        self.called_back: list[Step] = []
        self._subject, self._code = subject, subject.code
        self._vgprs = min(subject.allocation.vgprs, _VGPRS)
        self._stage = TracedStage(routine, subject.stage) if subject.stage else None
        pc, mode = place_of(subject.start)
        self._leaders, returns, steps = self._survey([pc, *(place_of(key)[0] for key in entries)])
        loops = [(s.jump, s.address) for s in steps if s.jump is not None and s.jump <= s.address]
        depths = {s.address: sum(a <= s.address <= b for a, b in loops) for s in _costly(steps)}
        self._inlined = deepest(depths)
        self.waits_for_others = any(
            _listens(step) and (depths[step.address] or (returns and loops))
            for step in _costly(steps)
        )
        every = [*entries, *(key_of(address, mode) for address in returns)]
        with np.errstate(all="ignore"):
            for key in routine.blocks(subject.start, every):
                self._block(key)

    def _survey(self, roots: list[int]) -> tuple[list[int], set[int], list[Step]]:
        """Where blocks start, where computed jumps are likely to go, and all instructions."""
        mode, leaders = place_of(self._subject.start)[1], set(roots)
        steps: dict[int, Step] = {}
        computed: set[int] = set()
        while roots:
            try:
                block = self._code.block(roots.pop(), mode, None)
            except Fault:
                continue
            steps.update((step.address, step) for step in block.steps)
            if block.steps[-1].name in CALLS:
                computed |= {block.end, *self._subject.functions}
            roots += {*successors(block), *computed} - leaders
            leaders.update(roots)
        return sorted(leaders), computed, list(steps.values())

    def _block(self, key: int) -> None:
        routine, f, (pc, mode) = self.routine, self.routine.f, place_of(key)
        f.where, following = pc, bisect_right(self._leaders, pc)
        try:
            limit = self._leaders[following] if following < len(self._leaders) else None
            block = self._code.block(pc, mode, limit)
        except Fault as fault:
            self._fail(fault)
            return
        w = TracedWave(routine, block.end, mode, self._stage)
        if key == self._subject.start and not self._stage:  # A partial workgroup has empty waves.
            with f.when((routine.steps == 0) & (w.exec() == 0), rarely=True):
                f.leave(0)
        routine.count(len(block.steps), w.active)
        self.blocks.append(block)
        for step in block.steps:
            f.where, f.inlines = step.address, step.address in self._inlined
            beyond = beyond_allocation(step.touched, self._subject.allocation)
            if beyond and self._subject.rules.checks:
                self._fail(beyond)
                return
            if step.name == "s_setreg_b32" and step.selector is not None:
                self._set_mode(step, w)
                return
            if not self._instruction(step, w):
                return
        self._leave(w, block)

    def _fail(self, fault: Fault) -> None:
        message = fault.message
        self.routine.f.fail_if(np.True_, lambda _: Fault(message))
        self.routine.end()

    def _instruction(self, step: Step, w: TracedWave) -> bool:
        """False if it is sure to fail."""
        checkpoint = self.routine.checkpoint()
        w.sees_all_lanes = bool(step.touched & OTHER_LANES)
        try:
            with self.routine.f.attempt():
                self._trace(step, w)
        except Fault as fault:
            self.routine.roll_back(checkpoint)
            self._fail(fault)
            return False
        except UntraceableError:
            self.routine.roll_back(checkpoint)
            self._call_back(step, w)
        return True

    def _trace(self, step: Step, w: Any) -> None:
        form = step.opcode.format
        if step.failure:
            raise Fault(step.failure)
        if form is Format.MIMG or "_format_" in step.name:
            textures.access(step, w)
        elif step.selector is not None:
            indexed_move(step, w, self._vgprs)
        elif step.movement:
            memory.move(step, w, self._subject.rules)
        elif form is Format.SMEM and "_load_" in step.name:
            scalar_memory.load(step, w)
        elif step.name == "exp" and self._stage:
            self._stage.export(step, w)
        elif not step.name.startswith("s_dcache"):
            step.run(w)

    def _call_back(self, step: Step, w: TracedWave) -> None:
        changed = step.writes
        if step.selector is not None:  # Its registers are not known yet.
            vgprs = span(VGPR0, self._vgprs) * step.name.startswith("v_")
            changed = span(0, VCC + 2) | 1 << M0 | span(EXEC, 2) | vgprs
        given = members((step.touched | changed | span(EXEC, 2)) & REGISTERS)
        taken = members(changed & REGISTERS)
        w.sees_all_lanes = True
        action = partial(_run_on_numpy, self._code, step, given, taken)
        shapes = [(U32, number >= VGPR0) for number in taken]
        results = w.f.call_back(action, [w.steps, *(w[number] for number in given)], shapes)
        for number, value in zip(taken, results, strict=True):
            w[number] = value
        self.called_back.append(step)

    def _set_mode(self, step: Step, w: TracedWave) -> None:
        _, first, size = hardware_field(step)
        assert step.selector is not None
        mask = (1 << size) - 1 << first & 0xFFFFFFFF
        mode = w.f.value(w[step.selector], U64) << first & mask | step.mode & ~mask
        self.routine.go_to_computed(mode << 32 | w.pc)

    def _leave(self, w: TracedWave, block: Block) -> None:
        routine, key = self.routine, key_of(w.pc, w.mode)
        if w.status is Status.ENDED:
            routine.end()
        elif w.status is Status.AT_BARRIER:
            routine.wait_at_barrier(key)
        elif w.targets is not None:
            target = w.f.value(w.targets).view(U64)
            routine.go_to_computed(np.minimum(target, 0xFFFFFFFE) | key_of(0, w.mode))
        elif w.choice:
            condition, yes, no = w.choice
            if no < block.end:
                condition, yes, no = ~condition, no, yes
            routine.branch(condition, key_of(yes, w.mode), key_of(no, w.mode), yes < block.end)
        else:
            routine.go(key, backward=w.pc < block.end)


def _costly(steps: Iterable[Step]) -> list[Step]:
    return [step for step in steps if step.opcode.unit in _COSTLY_TO_COPY]


def _listens(step: Step) -> bool:
    """Whether it can see what another workgroup is storing."""
    if step.opcode.unit not in (Unit.SMEM, Unit.VMEM, Unit.FLAT) or not step.instruction.defs:
        return False
    return "atomic" in step.opcode.flags or step.is_coherent


def _run_on_numpy(
    code: Code, step: Step, given: list[int], taken: list[int], visit: Visit, *values: Array
) -> list[Array]:
    batch = visit.job.batch
    ids = np.array([visit.group * batch.waves_per_workgroup + visit.wave])
    w = Waves(batch, ids, step.address, step.mode, None)  # type: ignore[arg-type]
    w.steps, w.tainted = values[0].item(), 0
    w.registers.update(zip(given, values[1:], strict=True))
    w.exec_changed()
    if step.selector is not None:
        step = code.block(step.address, step.mode, None, w.registers[step.selector].item()).steps[0]
    step.run(w)
    return [w.registers[number] for number in taken]
