"""Orders each run for few live values.

Works up from the end, always taking the operation that starts the fewest live ranges, so values
are made as late as they can be. The source's order stays where it is better. Packing starts from
this order, and never needs more registers for having left it than its budget allows.
"""

from __future__ import annotations

from heapq import heappop, heappush

from lanewise.backend.vliw.liveness import Liveness
from lanewise.backend.vliw.mir import Node
from lanewise.backend.vliw.schedule.graph import Graph, Task, Value


def order_for_pressure(body: list[Node]) -> None:
    liveness = Liveness(body)
    for run in liveness.runs:
        if len(run.operations) > 2:
            graph = Graph(run, liveness)
            orders = _from_the_end(graph, run.has_test), graph.tasks
            best = min(orders, key=lambda order: max(graph.pressures(order)))
            run.operations = [task.operation for task in best]


def most_live(body: list[Node]) -> int:
    """In dwords, in the order that the runs have now."""
    liveness = Liveness(body)
    graphs = (Graph(run, liveness) for run in liveness.runs)
    return max(max(graph.pressures(graph.tasks), default=0) for graph in graphs)


def _from_the_end(graph: Graph, has_test: bool) -> list[Task]:
    tasks = graph.tasks
    live: set[Value] = set()
    done: set[Task] = set()
    ready: list[tuple[int, int]] = []
    order: list[Task] = []

    def offer(task: Task) -> None:
        started = sum(it.temp.length for it in task.reads if not (it.is_live_out or it in live))
        ended = sum(it.temp.length for it in task.writes)
        heappush(ready, (started - ended, -task.position))

    def take(task: Task) -> None:
        done.add(task)
        order.append(task)
        for value in task.reads:
            if value not in live and not value.is_live_out:
                live.add(value)
                for user in value.users:
                    if not user.waiting and user not in done:
                        offer(user)
        for earlier in task.before:
            earlier.waiting -= 1
            if not earlier.waiting:
                offer(earlier)

    for task in tasks:
        task.waiting = len(task.after)
        if not task.waiting:
            offer(task)
    if has_test:
        take(tasks[-1])
    while ready:
        task = tasks[-heappop(ready)[1]]
        if task not in done:
            take(task)
    return order[::-1]
