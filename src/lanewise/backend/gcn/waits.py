"""Inserts the waits that memory operations need, as late and as weak as they can be.

Needs physical registers, and no s_clause yet. Guarantees that no register is read or overwritten
while an operation in flight has yet to write it, or overwritten while one has yet to read it, on
any path of the wave; and that nothing is in flight at a call or a return. A wait marked `soft` is
kept only for the counters that have something outstanding.

For each kind of event the state is a queue of register sets, oldest first. Where events finish in
order, a register is safe once the counter is down to the number of events after it.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import zip_longest

from lanewise.backend.gcn.code import CodeBlock
from lanewise.backend.gcn.footprint import (
    LEAVES_FUNCTION,
    VCC_BITS,
    VGPRS,
    Step,
    registers,
    rewrite_to_fixed_point,
)
from lanewise.backend.gcn.waits_counters import (
    Counts,
    Event,
    events_of,
    limits,
    read_wait,
    samples,
    spell_wait,
)
from lanewise.isa.instruction import VCC, Instruction, Reg
from lanewise.isa.opcodes import Unit
from lanewise.isa.targets import Feature, Target

# A wait absorbs the next one if at most this many ALU instructions lie between them. That saves an
# instruction, and the few that it delays issue no memory operation.
_MERGE_DISTANCE = 2

_ALU = (Unit.SALU, Unit.VALU, Unit.TRANS)


@dataclass(slots=True)
class _InFlight:
    queues: dict[Event, tuple[int, ...]] = field(default_factory=dict)
    sampled: int = 0  # Samples and other loads count in order, but may write in any.
    loaded: int = 0
    stale_vccz: bool = False

    def issue(self, event: Event, held: int, limit: int) -> None:
        queue = self.queues.get(event, ())
        if not event.in_order:
            self.queues[event] = _tidy([held | sum(queue)])
        elif len(queue) < limit:
            self.queues[event] = _tidy([*queue, held])
        else:
            self.queues[event] = _tidy([queue[0] | queue[1], *queue[2:], held])

    def wait(self, counts: Counts) -> None:
        for event, queue in list(self.queues.items()):
            count = counts.get(event.counter)
            if count == 0:
                del self.queues[event]
            elif count is not None and event.in_order:
                self.queues[event] = _tidy(list(queue[-count:]))

    def busy_counters(self) -> Counts:
        return {event.counter: 0 for event in self.queues}


def _tidy(queue: list[int]) -> tuple[int, ...]:
    """Keep each register only in its youngest event, and drop the old events that hold none."""
    younger, oldest = 0, len(queue)
    for index in reversed(range(len(queue))):
        queue[index] &= ~younger
        if queue[index]:
            younger |= queue[index]
            oldest = index
    return tuple(queue[oldest:])


def _join(a: _InFlight, b: _InFlight) -> _InFlight:
    queues = dict(a.queues)
    for event, queue in b.queues.items():
        pairs = zip_longest(reversed(queues.get(event, ())), reversed(queue), fillvalue=0)
        queues[event] = _tidy([x | y for x, y in pairs][::-1])
    return _InFlight(
        queues, a.sampled | b.sampled, a.loaded | b.loaded, a.stale_vccz | b.stale_vccz
    )


def insert_waits(
    blocks: list[CodeBlock], target: Target, wave_size: int, *, force: bool = False
) -> None:
    """With `force`, every operation is waited for at once, to rule out a missing wait."""

    def rewrite(steps: list[Step], entry: _InFlight) -> tuple[list[Instruction], _InFlight]:
        return _BlockWaits(target, entry, force).run(steps)

    rewrite_to_fixed_point(blocks, target, wave_size, _InFlight(), rewrite, _join)


class _BlockWaits:
    def __init__(self, target: Target, entry: _InFlight, force: bool) -> None:
        self.target = target
        self.force = force
        self.state = replace(entry, queues=dict(entry.queues))
        self.code: list[Instruction] = []
        self.waits: dict[int, Counts] = {}  # By the index in `code` of what follows.
        self.open_wait: int | None = None  # The last wait, while only ALU work has followed it.

    def run(self, steps: list[Step]) -> tuple[list[Instruction], _InFlight]:
        state, target = self.state, self.target
        tracks_vccz = target.has(Feature.MANUAL_WAIT_STATES)
        for step in steps:
            is_alu = step.opcode.unit in _ALU
            counts = None if is_alu else read_wait(step.instruction, target)
            if counts is not None:
                self._take_wait(counts, soft="soft" in step.instruction.modifiers)
                continue
            if state.queues:
                self._wait(self._needs(step))
            if tracks_vccz:
                self._guard_vccz(step)
            self.code.append(step.instruction)
            if not is_alu or step.name.startswith("s_sendmsg"):
                self.open_wait = None
                self._issue(step)
        pending = 0
        for queue in state.queues.values():
            pending |= sum(queue)
        state.sampled &= pending
        state.loaded &= pending
        return self._merged(), state

    def _take_wait(self, counts: Counts, soft: bool) -> None:
        busy, most = self.state.busy_counters(), limits(self.target)
        kept = (name for name, count in counts.items() if count < most[name])
        self._wait({name: counts[name] for name in kept if name in busy or not soft})

    def _wait(self, counts: Counts) -> None:
        if not counts:
            return
        if self.open_wait is None or len(self.code) - self.open_wait > _MERGE_DISTANCE:
            self.open_wait = len(self.code)
        merged = self.waits.setdefault(self.open_wait, {})
        for name, count in counts.items():
            merged[name] = min(count, merged.get(name, count))
        self.state.wait(counts)

    def _needs(self, step: Step) -> Counts:
        if self.force or step.name in LEAVES_FUNCTION:
            return self.state.busy_counters()
        counts: Counts = {}
        for event, queue in self.state.queues.items():
            if event.holds_sources:
                conflicts = step.writes
            else:
                conflicts = step.reads | self._overwrites(step, event)
            for later, held in enumerate(reversed(queue)):
                if held & conflicts:
                    counts[event.counter] = min(later, counts.get(event.counter, later))
                    break
        return counts

    def _overwrites(self, step: Step, event: Event) -> int:
        """The results of `step` that an earlier event could land on top of."""
        ordered = event.name == "memory" and not self.target.has(Feature.LOADS_WRITE_OUT_OF_ORDER)
        if not ordered or step.opcode.unit is not Unit.VMEM:
            return step.writes
        return step.writes & (self.state.loaded if samples(step.opcode) else self.state.sampled)

    def _issue(self, step: Step) -> None:
        state = self.state
        for event in events_of(step.instruction, step.opcode, self.target):
            held = _data(step) if event.holds_sources else step.writes
            state.issue(event, held, limits(self.target)[event.counter])
        if samples(step.opcode):
            state.sampled, state.loaded = state.sampled | step.writes, state.loaded & ~step.writes
        elif step.opcode.unit is Unit.VMEM:
            state.sampled, state.loaded = state.sampled & ~step.writes, state.loaded | step.writes

    def _guard_vccz(self, step: Step) -> None:
        """On GCN a write to half of VCC leaves VCCZ stale, as on the oldest does a scalar load."""
        state = self.state
        corrupts = self.target.has(Feature.SMEM_CORRUPTS_VCCZ)
        loading = corrupts and any(event.name == "scalar" for event in state.queues)
        if state.stale_vccz and step.name.startswith("s_cbranch_vcc"):
            self._wait({"lgkmcnt": 0} if loading else {})
            vcc = (Reg(VCC, 2),)
            self.code.append(Instruction("s_mov_b64", vcc, vcc, location=step.instruction.location))
            state.stale_vccz = False
        elif (corrupts and step.opcode.unit is Unit.SMEM) or step.name in LEAVES_FUNCTION:
            state.stale_vccz = True
        elif step.writes & VCC_BITS:
            state.stale_vccz = loading or step.writes & VCC_BITS != VCC_BITS

    def _merged(self) -> list[Instruction]:
        merged: list[Instruction] = []
        start = 0
        for index, counts in self.waits.items():
            merged += self.code[start:index]
            start = index
            for wait in spell_wait(counts, self.target):
                wait.location = self.code[index].location if index < len(self.code) else None
                merged.append(wait)
        return merged + self.code[start:]


def _data(step: Step) -> int:
    pairs = zip(step.instruction.uses, step.opcode.uses, strict=True)
    is_lds = step.opcode.unit is Unit.LDS
    return registers(use for use, type in pairs if is_lds or type.role != "addr") & VGPRS
