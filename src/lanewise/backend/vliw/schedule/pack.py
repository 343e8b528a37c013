"""Turns each run into clauses of packets and of fetches.

A list scheduler, by the longest way to the end of the run. It fills slots for as long as the
budget has registers, and saves registers from there on. It finishes the addresses of all fetches
that can go together before it leaves the ALU clause, and packs the rest with what follows them.

Needs runs in an order for few registers, and vectors in groups. Guarantees a channel for every
temporary, and packets and clauses that obey the hardware's limits.
"""

from __future__ import annotations

from bisect import insort
from collections import deque
from typing import Final

from lanewise.backend.vliw.liveness import Liveness
from lanewise.backend.vliw.mir import Alu, Clause, Node, Part, Run, Source, Temp, Transfer, copy
from lanewise.backend.vliw.mir import Special as SpecialSource
from lanewise.backend.vliw.schedule.budget import Budget
from lanewise.backend.vliw.schedule.draft import Draft, free_channels
from lanewise.backend.vliw.schedule.graph import Graph, Task, Value
from lanewise.backend.vliw.schedule.locks import Line, locks_for
from lanewise.backend.vliw.schedule.relief import relieve
from lanewise.errors import InternalError
from lanewise.isa.vliw import alu as machine
from lanewise.isa.vliw.traits import ALU_CLAUSE_SLOTS, Traits

_LARGEST_PACKET: Final = 7  # Five instructions and two pairs of literals.
_FETCH_HEIGHT: Final = 4  # Packets. Other waves hide most of a fetch's time.
_MOST_FAILURES: Final = 10  # Operations that did not fit, before a packet is given up on.
_NEVER: Final = 1 << 30
_QUEUE = SpecialSource(machine.Source(machine.Kind.SPECIAL, machine.Special.LDS_OQ_A_POP))


def pack(body: list[Node], traits: Traits, dwords: int) -> None:
    """`dwords` may be live at once, or more where the order needs more."""
    liveness = Liveness(body)
    _place_unwritten(liveness.runs)
    for run in liveness.runs:
        run.clauses = []
        if run.operations:
            _Packer(run, Graph(run, liveness), traits, dwords).run()


def _place_unwritten(runs: list[Run]) -> None:
    """A write chooses a temporary's channel, unless a read comes first and has to know it."""
    written: set[Temp] = set()
    preference = [0, 1, 2, 3]
    for run in runs:
        for operation in run.operations:
            for temp in operation.arguments:
                if temp.channel < 0 and temp not in written:
                    temp.channel = free_channels(temp, preference)[0]
                    preference.append(preference.pop(0))
            written.update(operation.results)


class _Packer:
    def __init__(self, run: Run, graph: Graph, traits: Traits, dwords: int) -> None:
        self._clauses, self._traits = run.clauses, traits
        self._test = graph.tasks[-1] if run.has_test else None
        self._budget = Budget(graph, dwords)
        self._left = self._size = len(graph.tasks)
        self._ready: list[Task] = []  # Of the ALU, best first.
        self._transfers: list[Task] = []
        self._far: dict[int, Task] = {}  # Ready, but out of the budget's reach; by position.
        self._horizon = self._budget.horizon
        self._copies: list[tuple[Alu, Task]] = []  # Each with the task that waits for it.
        self._queue: deque[tuple[Temp, Task | None]] = deque()  # A task's last result has it.
        self._live = [0] * 4  # Dwords, by channel.
        self._clause: Clause | None = None  # The open ALU clause, and its state.
        self._lines: set[Line] = set()
        self._used_slots = 0
        self._address: Value | Temp | None = None
        self._starved = False  # The last packet stayed half empty for want of registers.
        _rank(graph.tasks)
        for value in graph.entering:
            self._live[value.temp.channel] += value.temp.length
        for task in graph.tasks:
            task.waiting = len(task.before)
            if not task.waiting:
                self._offer(task)

    def run(self) -> None:
        while self._left:
            if self._is_time_to_transfer() or not self._packet():
                if not self._clause and not any(map(self._budget.allows, self._transfers)):
                    raise InternalError("no operation can be scheduled")
                self._close_clause()
                self._transfer()
            while self._horizon < self._budget.horizon:
                self._horizon += 1
                if task := self._far.pop(self._horizon - 1, None):
                    self._offer(task)
        self._close_clause()

    def _offer(self, task: Task) -> None:
        if task.position >= self._horizon:
            self._far[task.position] = task
        elif isinstance(task.operation, Transfer):
            insort(self._transfers, task, key=lambda it: it.position)
        elif task is not self._test:
            insort(self._ready, task, key=_priority)

    def _release(self, task: Task, strict: bool) -> None:
        for later, is_strict in task.after.items():
            if is_strict is strict:
                later.waiting -= 1
                if not later.waiting:
                    self._offer(later)

    def _take(self, task: Task) -> None:
        for value in self._budget.take(task):
            self._live[value.temp.channel] -= value.temp.length
        self._left -= 1

    def _count_results(self, task: Task) -> None:
        for value in task.writes:
            if value.users or value.is_live_out:
                self._live[value.temp.channel] += value.temp.length

    def _preference(self) -> list[int]:
        return sorted((3, 2, 1, 0), key=self._live.__getitem__)

    def _is_time_to_transfer(self) -> bool:
        if self._queue:
            return False
        allowed = [task for task in self._transfers if self._budget.allows(task)]
        if self._starved and allowed:
            return True
        level = min((task.level for task in allowed if task.after), default=None)
        return level is not None and not any(
            task.feeds <= level and self._budget.allows(task) for task in self._ready
        )

    def _transfer(self) -> None:
        """A fetch cannot use the result of another in its clause, so only those ready now go."""
        self._starved = False
        waiting, self._transfers = self._transfers, []
        clause: Clause | None = None
        for task in sorted(waiting, key=lambda it: _transfer_of(it).clause):
            transfer = _transfer_of(task)
            if not self._budget.allows(task):
                self._offer(task)
                continue
            if not clause or not _has_room(clause, transfer, self._traits):
                self._clauses.append(clause := Clause())
            clause.transfers.append(transfer)
            for temp in transfer.arguments:
                temp.channel = free_channels(temp, self._preference())[0]
            self._take(task)
            for vector in transfer.outputs:
                natural = sorted(self._preference()[: len([*filter(None, vector.temps)])])
                for temp in filter(None, vector.temps):
                    temp.channel = free_channels(temp, natural + self._preference())[0]
            self._count_results(task)
            self._release(task, strict=False)
            self._release(task, strict=True)

    def _close_clause(self) -> None:
        if self._clause:
            self._clause.locks = locks_for(self._lines)
        self._clause, self._lines, self._used_slots, self._address = None, set(), 0, None

    def _packet(self) -> bool:
        """Whether any instruction could be issued in the open clause, or in a new one."""
        if self._used_slots + _LARGEST_PACKET > ALU_CLAUSE_SLOTS:
            self._close_clause()
        previous = self._clause.packets[-1] if self._clause else []
        draft = Draft(self._traits, previous, self._lines, self._preference())
        had_copies = bool(self._copies)
        finished = self._add_chores(draft)
        issued, address = self._fill(draft)
        ends_clause = any(_alu_of(task).ends_clause for task in issued)
        if draft.is_empty and self._clause and self._waits_for_hazard():
            draft.add(Alu([Part("NOP", None, [])]))
        if draft.is_empty:
            return bool(self._copies) and not had_copies
        lifetimes: dict[Temp | None, int] = {
            it.temp: _NEVER if it.is_live_out else it.users[-1].position
            for task in issued
            for it in task.writes
            if it.users or it.is_live_out
        }
        if not self._clause:
            self._clauses.append(clause := Clause())
            self._clause = clause
        self._clause.packets.append(packet := draft.close(lifetimes))
        self._lines, self._address = draft.lines, address
        self._used_slots += len(packet) + draft.literal_slots
        for task in [*finished, *(it for it in issued if not _alu_of(it).popped)]:
            self._count_results(task)
            self._release(task, strict=True)
        if ends_clause:
            self._close_clause()
        return True

    def _add_chores(self, draft: Draft) -> list[Task]:
        """Pops the LDS queue, and makes relieving copies. Gives the tasks that this finishes."""
        finished = []
        if self._queue:
            temp, task = self._queue.popleft()
            draft.add(copy(temp, _QUEUE, None))
            if task:
                self._left -= 1
                finished.append(task)
        copies, self._copies = self._copies, []
        for move, waiter in copies:
            if draft.add(move):
                finished.append(helper := Task(move, waiter.position))
                helper.after[waiter] = True
            else:
                self._copies.append((move, waiter))
        return finished

    def _fill(self, draft: Draft) -> tuple[list[Task], Value | Temp | None]:
        """Gives the tasks that went in, and what AR holds afterwards."""
        issued: list[Task] = []
        address, tried = self._address, set()
        failures, refusals = 0, 0
        while draft.free_slots and failures < _MOST_FAILURES:
            task = next((it for it in self._ready if it not in tried), None)
            if task is None:
                break
            tried.add(task)
            operation = _alu_of(task)
            if not self._budget.allows(task):
                refusals += 1
            elif not self._suits_clause(operation, issued):
                continue
            elif operation.index and _index_of(task) != self._address:
                if address == self._address and self._load_address(draft, operation, issued):
                    address = _index_of(task)
            elif (address == self._address or not operation.index) and draft.add(operation):
                self._issue(task)
                issued.append(task)
            else:
                failures += 1
                if draft.is_empty:
                    self._relieve(task)
        test = self._test
        is_last = self._left == 1 and not self._queue
        if test and is_last and not test.waiting and self._suits_test(issued):
            if draft.add(_alu_of(test)):
                self._take(test)
            elif draft.is_empty:
                self._relieve(test)
        self._starved = refusals > 0 and draft.free_slots > 2
        return issued, address

    def _issue(self, task: Task) -> None:
        self._ready.remove(task)
        self._take(task)
        self._release(task, strict=False)
        if popped := _alu_of(task).popped:
            self._left += 1
            self._queue += [(temp, task if temp is popped[-1] else None) for temp in popped]

    def _suits_test(self, issued: list[Task]) -> bool:
        return not any(_alu_of(task).ends_clause for task in issued)

    def _suits_clause(self, operation: Alu, issued: list[Task]) -> bool:
        """The LDS queue must be empty when a clause ends."""
        ending = any(_alu_of(task).ends_clause for task in issued)
        if operation.ends_clause:
            return not (ending or self._queue)
        if operation.popped:
            packets = 1 + len(self._queue) + len(operation.popped)
            return not ending and self._used_slots + _LARGEST_PACKET * packets <= ALU_CLAUSE_SLOTS
        return not self._meets_hazard(operation)

    def _meets_hazard(self, operation: Alu) -> bool:
        """On some chips a packet must pass between an indexed access and one that it may meet."""
        if not (self._traits.relative_write_hazard and self._clause):
            return False
        arrays = [temp for temp in operation.arguments if temp.is_array]
        return any(
            operation.arguments
            if it.operation.index and it.part.result and it.part.result.is_array
            else it.part.result in arrays and operation.index
            for it in self._clause.packets[-1]
        )

    def _waits_for_hazard(self) -> bool:
        return any(self._meets_hazard(_alu_of(task)) for task in self._ready)

    def _load_address(self, draft: Draft, operation: Alu, issued: list[Task]) -> bool:
        """AR is loaded a packet ahead, once nothing that can run needs what it holds."""
        assert operation.index
        if any(_alu_of(task).index for task in issued) or any(
            _alu_of(task).index and _index_of(task) == self._address and self._budget.allows(task)
            for task in self._ready
        ):
            return False
        part = Part("MOVA_INT", None, [Source(operation.index)])
        return draft.add(Alu([part], location=operation.location))

    def _relieve(self, task: Task) -> None:
        if copies := relieve(_alu_of(task), self._traits):
            if task in self._ready:
                self._ready.remove(task)
            task.waiting += len(copies)
            self._copies += [(move, task) for move in copies]


def _priority(task: Task) -> tuple[int, ...]:
    return task.feeds, -task.height, task.position


def _rank(tasks: list[Task]) -> None:
    for task in tasks:
        step = isinstance(task.operation, Transfer)
        for later in task.after:
            later.level = max(later.level, task.level + step)
    for task in reversed(tasks):
        is_transfer = isinstance(task.operation, Transfer)
        task.feeds = task.level if is_transfer and task.after else _NEVER
        for later, is_strict in task.after.items():
            task.height = max(task.height, later.height + is_strict)
            task.feeds = min(task.feeds, later.feeds)
        task.height += _FETCH_HEIGHT * is_transfer


def _alu_of(task: Task) -> Alu:
    assert isinstance(task.operation, Alu)
    return task.operation


def _transfer_of(task: Task) -> Transfer:
    assert isinstance(task.operation, Transfer)
    return task.operation


def _index_of(task: Task) -> Value | Temp | None:
    index = _alu_of(task).index
    return next((value for value in task.reads if value.temp is index), index)


def _has_room(clause: Clause, transfer: Transfer, traits: Traits) -> bool:
    size = transfer.size + sum(it.size for it in clause.transfers)
    return clause.transfers[0].clause == transfer.clause and size <= traits.fetch_clause_size
