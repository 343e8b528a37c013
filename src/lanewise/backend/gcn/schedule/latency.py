"""Issues loads early and together, as far as a register budget allows.

It walks the region in order. At the start, at each load and around each wait for a result, it
looks ahead for loads whose addresses can be computed without waiting, and issues them as a batch.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from lanewise.backend.gcn.liveness import Pressure
from lanewise.backend.gcn.mir import Temp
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
        self.unread = _count_reads(self.order)
        for temp in region.live_out:
            self.unread[temp] = self.unread.get(temp, 0) + 1
        self.loads = [node for node in reversed(self.order) if node.load_unit and not node.effect]
        self.done: dict[Node, None] = {}
        self.in_flight: set[Node] = set()
        self.queues: dict[Unit | None, deque[Node]] = {}  # The same loads, as they were issued.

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
        return not self.in_flight.isdisjoint(node.preds)

    def _retire_what_it_needs(self, node: Node) -> bool:
        if not self._waits(node):
            return False
        for load in node.preds:
            if load in self.in_flight:
                queue, in_order = self.queues[load.load_unit], load.load_unit in _IN_ORDER
                while queue and (load in self.in_flight or not in_order):
                    self.in_flight.remove(queue.popleft())
        return True

    def _place(self, node: Node) -> None:
        self._count_as_read(node)
        self._issue(node)

    def _count_as_read(self, node: Node) -> None:
        for temp in node.reads:
            self.unread[temp] -= 1

    def _issue(self, node: Node) -> None:
        self.done[node] = None
        if node.load_unit:
            self.in_flight.add(node)
            self.queues.setdefault(node.load_unit, deque()).append(node)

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
            excess = max(_vectors(load.reads) - _vectors(load.writes), 0)
            if self._claim_registers(work, position, held + excess):
                for node in work[:-1]:
                    self._place(node)
                self._count_as_read(load)
                batch.append(load)
                held += excess
        for load in sorted(batch, key=lambda load: load.load_unit is not Unit.SMEM):
            self._issue(load)

    def _work_for(self, load: Node) -> list[Node] | None:
        """The load and all that must precede it, unless some of that would have to wait."""
        work, flying = [load], self.in_flight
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
        end = self.rank[work[-1]]
        if end == position:
            return True
        growth = [0, 0]  # In VGPRs and in SGPRs.
        for temp, count in _count_reads(work).items():
            if self.unread[temp] == count:
                growth[not temp.vector] -= 1
        for node in work:
            for temp in node.writes:
                growth[not temp.vector] += 1
        span = slice(position, end + 1)
        for bank, taken in enumerate(self.taken):
            extra = growth[bank] + (0 if bank else held)
            if extra > 0 and max(taken[span]) + extra > self.budget[bank]:
                return False
        for change, taken in zip(growth, self.taken, strict=True):
            if change:
                taken[span] = [count + change for count in taken[span]]
        return True


def _count_reads(nodes: list[Node]) -> dict[Temp, int]:
    counts: dict[Temp, int] = {}
    for node in nodes:
        for temp in node.reads:
            counts[temp] = counts.get(temp, 0) + 1
    return counts


def _vectors(temps: Iterable[Temp]) -> int:
    count = 0
    for temp in temps:
        count += temp.vector
    return count
