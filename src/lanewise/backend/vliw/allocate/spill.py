"""Moves temporaries to scratch memory until no more than a number of dwords are live.

Those go first that are live at the most crowded places for the fewest accesses. One is stored
after each write and loaded before each use, unless it was at hand a moment ago. Arrays stay.
"""

from __future__ import annotations

from itertools import accumulate

from lanewise.backend.vliw.liveness import Liveness
from lanewise.backend.vliw.mir import Operation, Run, Temp, rename
from lanewise.backend.vliw.select.scratch import reload, spill
from lanewise.backend.vliw.state import Compilation

_NEARBY = 4  # Operations. A range this short is not worth spilling, nor loading twice.
_LOOP_WEIGHT = 8

Spans = dict[Temp, list[tuple[int, int]]]


def spill_down_to(whole: Compilation, dwords: int) -> bool:
    """Whether anything was spilled."""
    liveness = Liveness(whole.body)
    offsets: dict[Temp, int] = {}
    for temp in _victims(liveness, dwords):
        offsets[temp] = whole.kernel.scratch_bytes = -(-whole.kernel.scratch_bytes // 16) * 16
        whole.kernel.scratch_bytes += 16
        whole.kernel.spilled_vgprs += 1
    for run in liveness.runs if offsets else ():
        _rewrite(whole, run, offsets)
    inputs = [it for temp in offsets if temp.home for it in spill(whole, offsets[temp], temp)]
    liveness.runs[0].operations[:0] = inputs
    return bool(offsets)


def _spans(liveness: Liveness) -> tuple[Spans, dict[Temp, int], int]:
    """Where each temporary is live, what its accesses cost, and how many places there are."""
    spans: Spans = {}
    costs: dict[Temp, int] = {}
    first = 0
    for run in liveness.runs:
        end, weight = first + len(run.operations) + 1, _LOOP_WEIGHT ** liveness.depth[run]
        until = dict.fromkeys(liveness.live_out[run], end)
        for at, operation in zip(range(end - 1, first, -1), reversed(run.operations), strict=True):
            for temp in operation.results:
                if temp in until and not temp.is_array:
                    spans.setdefault(temp, []).append((at, until.pop(temp)))
            for temp in operation.arguments:
                until.setdefault(temp, at)
            for temp in operation.arguments + operation.results:
                costs[temp] = costs.get(temp, 0) + weight
        for temp, last in until.items():
            spans.setdefault(temp, []).append((first, last))
        first = end
    return spans, costs, first


def _victims(liveness: Liveness, dwords: int) -> list[Temp]:
    spans, costs, size = _spans(liveness)
    changes = [0] * (size + 1)
    for temp, own in spans.items():
        for start, end in own:
            changes[start] += temp.length
            changes[end] -= temp.length
    pressure = list(accumulate(changes))
    crowded = [0, *accumulate(live > dwords for live in pressure)]
    worth = {
        temp: sum(crowded[end] - crowded[start] for start, end in own) / costs[temp]
        for temp, own in spans.items()
        if not temp.is_array and sum(end - start for start, end in own) > _NEARBY
    }
    victims = []
    for temp in sorted((it for it in worth if worth[it]), key=lambda it: -worth[it]):
        if any(max(pressure[start:end]) > dwords for start, end in spans[temp]):
            victims.append(temp)
            for start, end in spans[temp]:
                pressure[start:end] = [live - 1 for live in pressure[start:end]]
    return victims


def _rewrite(whole: Compilation, run: Run, offsets: dict[Temp, int]) -> None:
    operations: list[Operation] = []
    at_hand: dict[Temp, Temp] = {}
    since: dict[Temp, int] = {}
    for at, operation in enumerate(run.operations):
        for temp in operation.arguments:
            if temp in offsets and (temp not in since or at - since[temp] > _NEARBY):
                at_hand[temp], since[temp] = Temp(temp.name), at
                operations += reload(whole, offsets[temp], at_hand[temp])
        written = {temp: Temp(temp.name) for temp in operation.results if temp in offsets}
        rename(operation, at_hand, written)
        operations.append(operation)
        for temp, fresh in written.items():
            at_hand[temp], since[temp] = fresh, at
            operations += spill(whole, offsets[temp], fresh)
    run.operations = operations
