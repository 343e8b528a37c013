"""What must come before what within a run, and how long each value lives."""

from __future__ import annotations

from lanewise.backend.vliw.liveness import Liveness
from lanewise.backend.vliw.mir import Operation, Run, Temp


class Value:
    """What a temporary holds from one write to the next. An array holds one throughout."""

    __slots__ = ("is_live_out", "temp", "users", "writer")

    def __init__(self, temp: Temp, writer: Task | None) -> None:
        self.temp = temp
        self.writer = writer  # None if it comes from before the run.
        self.users: list[Task] = []  # Each once, in order.
        self.is_live_out = False


class Task:
    """An operation in the graph."""

    __slots__ = (
        "after",
        "before",
        "feeds",
        "height",
        "level",
        "operation",
        "position",
        "reads",
        "waiting",
        "writes",
    )

    def __init__(self, operation: Operation, position: int) -> None:
        self.operation = operation
        self.position = position
        self.before: dict[Task, None] = {}
        self.after: dict[Task, bool] = {}  # True if that one needs a later packet.
        self.reads: list[Value] = []
        self.writes: list[Value] = []
        self.waiting = 0  # For this many of `before`.
        self.height = 0  # The longest way from here to the end of the run.
        self.level = 0  # The most transfers on a way here.
        self.feeds = 0  # The lowest level of a transfer that waits for it.

    def follow(self, other: Task | None, strictly: bool) -> None:
        if other is not None and other is not self:
            other.after[self] = strictly or other.after.get(self, False)
            self.before[other] = None


class Graph:
    """The run's test, if it has one, is the last task; only its arguments are tied to it."""

    def __init__(self, run: Run, liveness: Liveness) -> None:
        self.tasks = [Task(operation, at) for at, operation in enumerate(run.operations)]
        self.entering = [Value(temp, None) for temp in liveness.live_in[run]]
        self._held = {value.temp: value for value in self.entering}
        self._writer: dict[Temp | int, Task] = {}  # Of a temporary, or of a kind of memory.
        self._readers: dict[Temp | int, list[Task]] = {}
        for task in self.tasks:
            self._add(task)
        for temp in liveness.live_out[run]:
            if temp in self._held:
                self._held[temp].is_live_out = True

    def _add(self, task: Task) -> None:
        operation, held = task.operation, self._held
        arguments, results = operation.arguments, operation.results
        for temp in dict.fromkeys(arguments + [it for it in results if it.is_array]):
            self._read(task, temp)
            if value := held.get(temp):
                value.users.append(task)
                task.reads.append(value)
        for kind in _bits_of(operation.reads):
            self._read(task, kind)
        for temp in results:
            self._write(task, temp, strictly=False)
            if not (temp.is_array and temp in held):
                held[temp] = Value(temp, task)
                task.writes.append(held[temp])
        for kind in _bits_of(operation.writes):
            self._write(task, kind, strictly=True)

    def _read(self, task: Task, place: Temp | int) -> None:
        task.follow(self._writer.get(place), True)
        self._readers.setdefault(place, []).append(task)

    def _write(self, task: Task, place: Temp | int, strictly: bool) -> None:
        """A packet reads before it writes, so a register may be overwritten in its last use."""
        task.follow(self._writer.get(place), True)
        for reader in self._readers.pop(place, ()):
            task.follow(reader, strictly)
        self._writer[place] = task

    def pressures(self, order: list[Task]) -> list[int]:
        """The dwords that are live after each task, if they run in this order."""
        live = sum(value.temp.length for value in self.entering)
        uses_left: dict[Value, int] = {}
        found = []
        for task in order:
            for value in task.reads:
                uses_left[value] = left = uses_left.get(value, len(value.users)) - 1
                if not left and not value.is_live_out:
                    live -= value.temp.length
            live += sum(it.temp.length for it in task.writes if it.users or it.is_live_out)
            found.append(live)
        return found


def _bits_of(mask: int) -> list[int]:
    return [1 << at for at in range(mask.bit_length()) if mask >> at & 1]
