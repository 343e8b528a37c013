"""Replays executed instructions on a model of one SIMD, to see how much latency its waves hide.

A wave issues in order. It stalls for an ALU result that is not ready, at a wait until enough of its
accesses have returned, and at a barrier. Each kind of unit takes one instruction at a time, from
the wave that has been ready longest, so one wave's stall is another's turn. Memory and LDS
instructions queue at their unit while the wave goes on. The costs are those of `machine.costs`.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush

from lanewise.backend.gcn.footprint import step_of
from lanewise.backend.gcn.waits_counters import Event, events_of, read_wait
from lanewise.emulator.waves import members
from lanewise.isa.instruction import Instruction
from lanewise.isa.opcodes import Unit
from lanewise.isa.targets import Target
from lanewise.report.machine.costs import cost_of, is_gcn

_BARRIERS = ("s_barrier", "s_barrier_wait")
_PORTS = {Unit.TRANS: Unit.VALU, Unit.SMEM: Unit.SALU}  # Where a unit has none of its own.
_QUEUED = (Unit.VMEM, Unit.LDS)


class Operation:
    """An instruction as the model sees it, given its mean cache lines and bank conflicts."""

    def __init__(
        self,
        instruction: Instruction,
        target: Target,
        wave_size: int,
        transactions: float = 0,
        conflicts: float = 0,
    ) -> None:
        step = step_of(instruction, target, wave_size)
        self.unit, self.issue, self.busy, self.latency = cost_of(instruction, target, wave_size)
        self.events: list[Event] = events_of(instruction, step.opcode, target)
        self.waits = read_wait(instruction, target) or {}
        self.is_barrier = instruction.name in _BARRIERS
        self.reads = members(step.reads)
        self.writes = [] if self.events else members(step.writes)  # Waits guard a load's result.

        line_cycles = 2 if is_gcn(target) else 1
        scattered = max(transactions * line_cycles - self.busy / target.simds_per_cu, 0)
        self.latency += round(scattered + conflicts)
        self.busy += round((scattered + conflicts) * target.simds_per_cu)

        # What it holds of each unit before it can issue, and for how long.
        self.holds: list[tuple[Unit, int]] = []
        if self.unit is not Unit.CONTROL and self.unit not in _QUEUED:
            self.holds.append((_PORTS.get(self.unit, self.unit), self.issue))
        if self.unit is Unit.TRANS and not is_gcn(target):
            self.holds.append((Unit.TRANS, self.busy))


Stream = Sequence[Operation]
Group = Sequence[Stream]  # Those waves of one workgroup that run on this SIMD.


@dataclass(slots=True)
class Replay:
    waves: int = 0  # That were replayed, in all.
    resident: int = 0  # The most at one time.
    cycles: int = 0
    busy: Counter[Unit] = field(default_factory=Counter)
    time: Counter[Operation] = field(default_factory=Counter)  # That waves spent at each.

    @property
    def cycles_per_wave(self) -> float:
        return self.cycles / self.waves


@dataclass(slots=True, eq=False)
class _Wave:
    stream: Stream
    group: list[_Wave]  # Those that have not ended.
    age: int
    now: int  # When it could issue next, if nothing held it up.
    position: int = 0
    at_barrier: bool = False
    results: dict[int, int] = field(default_factory=dict)  # When each register will be ready.
    in_flight: dict[str, deque[int]] = field(default_factory=dict)  # Return times, by counter.

    def ready(self) -> int:
        """When its next instruction has all that it needs."""
        operation, time = self.stream[self.position], self.now
        for register in operation.reads:
            time = max(time, self.results.get(register, 0))
        for counter, allowed in operation.waits.items():
            accesses = self.in_flight.get(counter)
            while accesses and len(accesses) > allowed:
                time = max(time, accesses.popleft())
        return time


def replay(groups: Iterable[Group], slots: int) -> Replay:
    """Run the groups in order, each starting as soon as its waves fit in the slots."""
    return _Simd(groups, slots).run()


class _Simd:
    def __init__(self, groups: Iterable[Group], slots: int) -> None:
        self._groups = deque(groups)
        self._slots = slots
        self._resident = 0
        self._ready: list[tuple[int, int, _Wave]] = []
        self._free = dict.fromkeys(Unit, 0)  # When each unit can next be had.
        self._result = Replay()

    def run(self) -> Replay:
        self._launch(0)
        while self._ready:
            time, _, wave = heappop(self._ready)
            operation = wave.stream[wave.position]
            self._issue(wave, operation, time)
            if wave.position == len(wave.stream):
                self._retire(wave)
            elif operation.is_barrier:
                wave.at_barrier = True
                self._open_barrier(wave.group, wave.now, operation)
            else:
                self._queue(wave)
        self._result.cycles = max(self._result.cycles, *self._free.values())
        return self._result

    def _queue(self, wave: _Wave) -> None:
        heappush(self._ready, (wave.ready(), wave.age, wave))

    def _launch(self, time: int) -> None:
        result = self._result
        while self._groups and self._has_room_for(self._groups[0]):
            group: list[_Wave] = []
            for stream in self._groups.popleft():
                result.waves += 1
                group.append(_Wave(stream, group, result.waves, time))
                self._queue(group[-1])
            self._resident += len(group)
            result.resident = max(result.resident, self._resident)

    def _has_room_for(self, group: Group) -> bool:
        return not self._resident or self._resident + len(group) <= self._slots

    def _issue(self, wave: _Wave, operation: Operation, time: int) -> None:
        free, busy = self._free, self._result.busy
        for unit, _ in operation.holds:
            time = max(time, free[unit])
        for unit, cycles in operation.holds:
            free[unit] = time + cycles
            busy[unit] += cycles
        begun = time
        if operation.unit in _QUEUED:
            begun = max(time, free[operation.unit])
            free[operation.unit] = begun + operation.busy
            busy[operation.unit] += operation.busy
        for event in operation.events:
            wave.in_flight.setdefault(event.counter, deque()).append(begun + operation.latency)
        for register in operation.writes:
            wave.results[register] = time + operation.latency
        self._result.time[operation] += time + operation.issue - wave.now
        wave.now = time + operation.issue
        wave.position += 1

    def _retire(self, wave: _Wave) -> None:
        self._result.cycles = max(self._result.cycles, wave.now)
        self._resident -= 1
        wave.group.remove(wave)
        if wave.group:
            waiter = wave.group[0]
            self._open_barrier(wave.group, wave.now, waiter.stream[waiter.position - 1])
        self._launch(wave.now)

    def _open_barrier(self, group: list[_Wave], time: int, barrier: Operation) -> None:
        if not all(wave.at_barrier for wave in group):
            return
        time = max(time, *(wave.now for wave in group))
        for wave in group:
            self._result.time[barrier] += time - wave.now
            wave.at_barrier, wave.now = False, time
            self._queue(wave)
