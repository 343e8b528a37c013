"""Orders a region for few registers.

Both schedulers keep the given order, except that they take at once any instruction that frees as
many registers as it claims. From the bottom up, that sinks definitions to their uses; from the top
down, it lifts last uses to their definitions.
"""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Final

from lanewise.backend.gcn.mir import Temp
from lanewise.backend.gcn.schedule.region import Node, Region

_VGPR_WEIGHT: Final = 4  # Against an SGPR.


def sink_definitions(region: Region, order: list[Node]) -> list[Node]:
    rank = {node: index for index, node in enumerate(order)}
    blockers = {node: len(node.succs) for node in order}
    readers = _readers(order)
    live = set(region.live_out)
    ready: list[tuple[bool, int]] = []

    def offer(node: Node) -> None:
        growth = 0
        for temp in node.reads:
            if temp not in live:
                growth += _VGPR_WEIGHT if temp.vector else 1
        for temp in node.writes:
            if temp not in node.reads:
                growth -= _VGPR_WEIGHT if temp.vector else 1
        heappush(ready, (growth > 0, -rank[node]))

    for node in order:
        if not node.succs:
            offer(node)
    result = []
    while ready:
        node = order[-heappop(ready)[1]]
        if blockers.pop(node, None) is None:
            continue
        result.append(node)
        live.difference_update(node.writes)
        woken = list(node.preds)
        for pred in woken:
            blockers[pred] -= 1
        for temp in node.reads:
            if temp not in live:
                live.add(temp)
                woken += readers[temp]
        for other in woken:
            if blockers.get(other) == 0:
                offer(other)
    return result[::-1]


def lift_last_uses(region: Region, order: list[Node]) -> list[Node]:
    rank = {node: index for index, node in enumerate(order)}
    blockers = {node: len(node.preds) for node in order}
    readers = _readers(order)
    unread = {temp: len(nodes) + (temp in region.live_out) for temp, nodes in readers.items()}
    ready: list[tuple[bool, int]] = []

    def offer(node: Node) -> None:
        growth = 0
        for temp in node.writes:
            growth += _VGPR_WEIGHT if temp.vector else 1
        for temp in node.reads:
            if unread[temp] == 1:
                growth -= _VGPR_WEIGHT if temp.vector else 1
        heappush(ready, (growth > 0, rank[node]))

    for node in order:
        if not node.preds:
            offer(node)
    result = []
    while ready:
        node = order[heappop(ready)[1]]
        if blockers.pop(node, None) is None:
            continue
        result.append(node)
        woken = node.succs.copy()
        for succ in woken:
            blockers[succ] -= 1
        for temp in node.reads:
            unread[temp] -= 1
            if unread[temp] == 1:
                woken += readers[temp]
        for other in woken:
            if blockers.get(other) == 0:
                offer(other)
    return result


def _readers(order: list[Node]) -> dict[Temp, list[Node]]:
    readers: dict[Temp, list[Node]] = {}
    for node in order:
        for temp in node.reads:
            readers.setdefault(temp, []).append(node)
    return readers
