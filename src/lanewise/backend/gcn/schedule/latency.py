"""Issues loads early and together, as far as a register budget allows.

It walks the region in order. At the start, at each load and around each wait for a result, it
looks ahead for loads whose addresses can be computed without waiting, and issues them as a batch.
"""

from __future__ import annotations

from collections import Counter

from lanewise.backend.gcn.liveness import Pressure
from lanewise.backend.gcn.schedule.region import Node, Region
from lanewise.isa.opcodes import Unit

_LOOK_AHEAD = 400  # Nodes.
_MOST_CANDIDATES = 32
_LONGEST_ADDRESS = 48  # Nodes that may move up with one load.
_IN_ORDER = (Unit.VMEM, Unit.LDS)


def hoist_loads(region: Region, budget: Pressure) -> list[Node]:
    if not any(node.load_unit for node in region.order):
        return region.order
    return _Hoister(region, budget).run()


class _Hoister:
    def __init__(self, region: Region, budget: Pressure) -> None:
        self.order = region.order
        self.budget = budget
        self.rank = {node: index for index, node in enumerate(self.order)}
        self.taken = region.profile(self.order)
        self.unread = Counter(temp for node in self.order for temp in node.reads)
        self.unread.update(region.live_out)
        self.loads = [node for node in reversed(self.order) if node.load_unit and not node.effect]
        self.done: dict[Node, None] = {}
        self.in_flight: list[Node] = []

    def run(self) -> list[Node]:
        look_ahead = True
        for position, node in enumerate(self.order):
            if node not in self.done and (look_ahead or node.load_unit or self._waits(node)):
                self._issue_batch(position)
                look_ahead = False
            if node not in self.done and self._retire_what_it_needs(node):
                look_ahead = True
                if node.load_unit:
                    self._issue_batch(position)
            if node not in self.done:
                self._place(node)
        return list(self.done)

    def _waits(self, node: Node) -> bool:
        return any(load in node.preds for load in self.in_flight)

    def _retire_what_it_needs(self, node: Node) -> bool:
        needed = [(at, load) for at, load in enumerate(self.in_flight) if load in node.preds]
        last = {load.load_unit: at for at, load in needed}
        self.in_flight = [
            load
            for at, load in enumerate(self.in_flight)
            if load.load_unit not in last
            or (load.load_unit in _IN_ORDER and at > last[load.load_unit])
        ]
        return bool(needed)

    def _place(self, node: Node) -> None:
        self.done[node] = None
        self.unread.subtract(node.reads.keys())
        if node.load_unit:
            self.in_flight.append(node)

    def _issue_batch(self, position: int) -> None:
        while self.loads and self.loads[-1] in self.done:
            self.loads.pop()
        batch: list[Node] = []
        held = 0  # VGPRs of addresses that stay live until the batch goes.
        for load in reversed(self.loads[-_MOST_CANDIDATES:]):
            if self.rank[load] > position + _LOOK_AHEAD:
                break
            work = None if load in self.done else self._work_for(load)
            if work is None:
                continue
            excess = max(Pressure.of(load.reads).vector - Pressure.of(load.writes).vector, 0)
            if self._claim_registers(work, position, held + excess):
                for node in work[:-1]:
                    self._place(node)
                self.unread.subtract(load.reads.keys())
                batch.append(load)
                held += excess
        for load in sorted(batch, key=lambda load: load.load_unit is not Unit.SMEM):
            self.done[load] = None
            self.in_flight.append(load)

    def _work_for(self, load: Node) -> list[Node] | None:
        """The load and all that must precede it, unless some of that would have to wait."""
        work, flying = [load], set(self.in_flight)
        for node in work:
            for pred in node.preds:
                if pred in flying:
                    return None
                if pred not in self.done and pred not in work:
                    if pred.load_unit or pred.effect or len(work) > _LONGEST_ADDRESS:
                        return None
                    work.append(pred)
        return sorted(work, key=self.rank.__getitem__)

    def _claim_registers(self, work: list[Node], position: int, held: int) -> bool:
        """Account for doing `work` now, if the budget holds until its old place."""
        reads = Counter(temp for node in work for temp in node.reads)
        freed = Pressure.of(temp for temp, count in reads.items() if self.unread[temp] == count)
        claimed = Pressure.of(temp for node in work for temp in node.writes)
        end = self.rank[work[-1]]
        if end == position:
            return True
        # Index -1 of a profile is the pressure before the first node.
        span = range(position - 1, end)
        for bank, taken in enumerate(self.taken):
            growth = claimed[bank] - freed[bank]
            extra = growth + (0 if bank else held)
            if extra > 0 and max(taken[i] for i in span) + extra > self.budget[bank]:
                return False
        for bank, taken in enumerate(self.taken):
            if growth := claimed[bank] - freed[bank]:
                for i in span:
                    taken[i] += growth
        return True
