"""Says whether an operation may run earlier than the order for few registers has it.

Running early keeps its results live for longer. This follows the pressure at each later place in
that order, so the scheduler fills slots until some place reaches the limit, and from then on takes
only what is next or what frees as much as it needs.
"""

from __future__ import annotations

from lanewise.backend.vliw.mir import Transfer
from lanewise.backend.vliw.schedule.graph import Graph, Task, Value

_REACH = 400  # Operations. Looking further finds little, and would be quadratic.
_KEPT_FOR_FETCHES = 16  # Dwords. Without them, addresses for later would crowd out loads for now.


class Budget:
    def __init__(self, graph: Graph, dwords: int) -> None:
        self._pressure = graph.pressures(graph.tasks)
        self._limit = dwords
        self._fetched = [len(it.writes) * isinstance(it.operation, Transfer) for it in graph.tasks]
        self._pending = sum(self._fetched)
        self._done = [False] * (len(graph.tasks) + 1)
        self._last: dict[Value, int] = {}  # The index in `users` of its last one that is to come.
        self.front = 0  # The first position that is still to come.

    @property
    def horizon(self) -> int:
        """The first position that is too far ahead to consider."""
        return self.front + _REACH

    def allows(self, task: Task) -> bool:
        if task.position <= self.front:
            return True
        growth = sum(value.temp.length for value in task.writes)
        for value in task.reads:
            if not value.is_live_out and self._last_other_use(value, task) < 0:
                growth -= value.temp.length
        if growth <= 0:
            return True
        if self._pending:
            growth += min(sum(self._fetched[self.front : task.position]), _KEPT_FOR_FETCHES)
        return max(self._pressure[self.front : task.position]) + growth <= self._limit

    def take(self, task: Task) -> list[Value]:
        """Gives the values that die with it."""
        front, position = self.front, task.position
        growth = sum(it.temp.length for it in task.writes if it.users or it.is_live_out)
        dead = []
        for value in task.reads:
            if not value.is_live_out:
                other = self._last_other_use(value, task)
                if other < 0:
                    dead.append(value)
                    growth -= value.temp.length
                else:
                    self._add(other, position, -value.temp.length)
        self._add(front, position, growth)
        self._pending -= self._fetched[position]
        self._fetched[position], self._done[position] = 0, True
        while self._done[self.front]:
            self.front += 1
        return dead

    def _add(self, start: int, end: int, dwords: int) -> None:
        if dwords and start < end:
            self._pressure[start:end] = [live + dwords for live in self._pressure[start:end]]

    def _last_other_use(self, value: Value, task: Task) -> int:
        users, done = value.users, self._done
        at = self._last.get(value, len(users) - 1)
        while at >= 0 and done[users[at].position]:
            at -= 1
        self._last[value] = at
        while at >= 0 and (users[at] is task or done[users[at].position]):
            at -= 1
        return users[at].position if at >= 0 else -1
