"""How long one wave takes with its SIMD to itself: it issues in order, and obeys each wait."""

from __future__ import annotations

from collections import deque

from lanewise.backend.gcn.waits_counters import events_of, read_wait
from lanewise.isa.opcodes import Unit
from lanewise.isa.targets import Target
from lanewise.report.machine.flow import Step

_MOST_IN_FLIGHT = 64  # No counter reaches it.
_ARITHMETIC = (Unit.SALU, Unit.VALU, Unit.TRANS)


class WaveClock:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.now = 0
        self._results: list[tuple[int, int]] = []  # Registers, and when an ALU will write them.
        self._in_flight: dict[str, deque[int]] = {}  # When each access on a counter will end.
        self._trans_free = 0

    @property
    def all_done(self) -> int:
        """The cycle at which everything issued so far has ended."""
        accesses = (done for ends in self._in_flight.values() for done in ends)
        return max([self.now, *(done for _, done in self._results), *accesses])

    def run(self, steps: list[Step]) -> int:
        """Issue the steps, and give the cycles that passed."""
        before = self.now
        for step in steps:
            start, cost = self._earliest(step), step.cost
            self.now = start + cost.issue
            self._results = [result for result in self._results if result[1] > self.now]
            if cost.unit is Unit.TRANS:
                self._trans_free = start + cost.busy
            if cost.unit in _ARITHMETIC:
                self._results.append((step.writes, start + cost.latency))
            for event in events_of(step.instruction, step.opcode, self.target):
                ends = self._in_flight.setdefault(event.counter, deque(maxlen=_MOST_IN_FLIGHT))
                ends.append(start + (cost.issue if event.holds_sources else cost.latency))
        return self.now - before

    def _earliest(self, step: Step) -> int:
        times = [self.now, *(done for written, done in self._results if written & step.reads)]
        if step.cost.unit is Unit.TRANS:
            times.append(self._trans_free)
        elif step.cost.unit is Unit.CONTROL:
            for counter, left in (read_wait(step.instruction, self.target) or {}).items():
                ends = self._in_flight.get(counter, deque())
                times += [ends.popleft() for _ in range(len(ends) - left)]
        return max(times)
