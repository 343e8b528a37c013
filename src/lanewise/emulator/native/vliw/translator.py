"""Translates a shader's blocks into one routine, by running their steps on a traced machine."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from lanewise.emulator.memory import Fault
from lanewise.emulator.native import stages
from lanewise.emulator.native.inlining import deepest
from lanewise.emulator.native.routine import Routine
from lanewise.emulator.native.vliw.machine import TracedMachine
from lanewise.emulator.vector import U32
from lanewise.emulator.vliw.code import Block, Code, Edge
from lanewise.emulator.vliw.machine import VALID, Step
from lanewise.isa.vliw.control import RatWrite

# A key is a pc times this, plus one of the next. An edge has a block if it pops or goes back.
_KINDS = 4
_BLOCK, _WHEN_ANY, _WHEN_NONE, _LAUNCH = range(_KINDS)
_COSTLY = ("LDS_", "SIN", "COS", "EXP_", "LOG_")


class Subject(NamedTuple):
    """All that a translation depends on."""

    code: Code
    inputs: tuple[tuple[int, bool], ...]  # Each register, and whether its lanes differ.
    stage: stages.Setup | None


class Run(NamedTuple):
    """Blocks in a row under one execute mask: what a tally counts."""

    blocks: list[Block]
    exported: list[tuple[int, list[int]]]


def pc_of(key: int) -> int:
    return key // _KINDS


class Translator:
    def __init__(self, subject: Subject) -> None:
        code = subject.code
        self.routine = routine = Routine(code.setup.traits.wave_size, ())
        self.machine = TracedMachine(routine, max(code.setup.gprs, 1), subject.stage)
        self.runs: list[Run] = []
        self._subject, self._blocks = subject, code.blocks
        edges = [e for block in code.blocks.values() for e in (block.when_any, block.when_none)]
        self._arrivals = Counter(edge.pc for edge in edges)
        steps = [(step, block.loops) for block in code.blocks.values() for step in block.steps]
        self._inlined = deepest({step.address: loops for step, loops in steps if _is_costly(step)})
        self.waits_for_others = any(loops and _listens(step) for step, loops in steps)
        with np.errstate(all="ignore"):
            for key in routine.blocks(_LAUNCH):
                self.machine.begin()
                self._translate(*divmod(key, _KINDS))

    def _translate(self, pc: int, kind: int) -> None:
        if kind == _LAUNCH:
            self._launch()
        elif kind == _BLOCK:
            self._run(pc)
        else:
            block = self._blocks[pc]
            self._follow(pc, block.when_any if kind == _WHEN_ANY else block.when_none)

    def _launch(self) -> None:
        routine, w = self.routine, self.machine
        w.activate(routine.fetch("active"))
        w.put(VALID, routine.fetch("valid"))
        for register, wide in self._subject.inputs:
            w.set(register, routine.fetch(register, U32, wide))
        routine.go(_BLOCK)

    def _run(self, pc: int) -> None:
        routine, w, blocks = self.routine, self.machine, [self._blocks[pc]]
        while self._goes_straight_on(blocks[-1]):
            pc = blocks[-1].when_any.pc or 0
            blocks.append(self._blocks[pc])
        steps = [step for block in blocks for step in block.steps]
        routine.count(len(steps), w.active)
        self.runs.append(Run(blocks, w.exported))
        for step in steps:
            routine.f.where, routine.f.inlines = step.address, step.address in self._inlined
            try:
                step.run(w)
            except Fault as fault:
                w.refuse(w.active, fault.message)
        last = blocks[-1]
        if last.waits:
            routine.wait_at_barrier(_KINDS * (last.when_any.pc or 0))
        elif last.deciding is None:
            self._follow(pc, last.when_any)
        else:
            yes, no = _key(pc, last.when_any, _WHEN_ANY), _key(pc, last.when_none, _WHEN_NONE)
            routine.branch(routine.f.any(last.deciding(w)), yes, no)

    def _goes_straight_on(self, block: Block) -> bool:
        following = block.when_any.pc
        is_plain = not (block.waits or block.deciding or block.changes_mask)
        return is_plain and following is not None and self._arrivals[following] == 1

    def _follow(self, pc: int, edge: Edge) -> None:
        if edge.pc is None:
            self.routine.end()
            return
        if edge.restores is not None:
            self.machine.activate(self.machine.get(edge.restores))
        self.routine.go(_KINDS * edge.pc, backward=edge.pc <= pc)


def _key(pc: int, edge: Edge, kind: int) -> int:
    if edge.pc is not None and edge.pc > pc and edge.restores is None:
        return _KINDS * edge.pc
    return _KINDS * pc + kind


def _is_costly(step: Step) -> bool:
    return step.unit in ("fetch", "write") or any(part in step.name for part in _COSTLY)


def _listens(step: Step) -> bool:
    """Whether it can see what another workgroup is storing."""
    return isinstance(step.instruction, RatWrite) and step.instruction.operation.endswith("_RTN")
