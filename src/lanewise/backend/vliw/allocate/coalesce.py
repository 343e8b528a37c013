"""Joins the two sides of a copy into one temporary, where they never hold different live values.

This is Chaitin's coalescing, with the copies in the deepest loops first. It runs before packing,
so that the copies which go never take a slot.
"""

from __future__ import annotations

from lanewise.backend.vliw.liveness import Liveness
from lanewise.backend.vliw.mir import Alu, Node, Temp, copied, operations_of, rename


def coalesce(body: list[Node]) -> None:
    liveness = Liveness(body)
    runs = sorted(liveness.runs, key=lambda run: -liveness.depth[run])
    copies = [pair for run in runs for it in run.operations if (pair := copied(it))]
    members = {temp: [temp] for pair in copies for temp in pair}
    conflicts = _conflicts(liveness, _families(copies))
    channels = _fixed_channels(body)
    names = {temp: temp for temp in members}
    for result, source in copies:
        kept, gone = sorted(
            (names[result], names[source]), key=lambda it: (not it.home, -len(members[it]))
        )
        wanted = channels.get(kept, set()) | channels.get(gone, set())
        if kept is gone or gone.home or len(wanted) > 1:
            continue
        if any(names[other] is kept for other in conflicts[gone]):
            continue
        conflicts[kept] |= conflicts[gone]
        channels[kept] = wanted
        kept.name = kept.name or gone.name
        members[kept] += members[gone]
        names.update(dict.fromkeys(members[gone], kept))
    for run in runs:
        for operation in run.operations:
            rename(operation, names, names)
        run.operations = [
            it for it in run.operations if not ((pair := copied(it)) and pair[0] is pair[1])
        ]


def _families(copies: list[tuple[Temp, Temp]]) -> dict[Temp, set[Temp]]:
    """For each temporary, all that copies connect it with: only these could be joined."""
    families: dict[Temp, set[Temp]] = {}
    for pair in copies:
        small, large = sorted((families.setdefault(it, {it}) for it in pair), key=len)
        if small is not large:
            large |= small
            families.update(dict.fromkeys(small, large))
    return families


def _conflicts(liveness: Liveness, families: dict[Temp, set[Temp]]) -> dict[Temp, set[Temp]]:
    conflicts: dict[Temp, set[Temp]] = {temp: set() for temp in families}
    for run in liveness.runs:
        live = {temp for temp in liveness.live_out[run] if temp in families}
        for operation in reversed(run.operations):
            results = [temp for temp in operation.results if temp in families]
            live.update(results)
            for temp in results:
                for other in (live & families[temp]).difference(copied(operation) or [temp]):
                    conflicts[temp].add(other)
                    conflicts[other].add(temp)
            live.difference_update(results)
            live.update(temp for temp in operation.arguments if temp in families)
    return conflicts


def _fixed_channels(body: list[Node]) -> dict[Temp, set[int]]:
    channels: dict[Temp, set[int]] = {}
    for operation in operations_of(body):
        for temp in operation.arguments:
            if temp.home:
                channels[temp] = {temp.home[1]}
        for part in operation.parts if isinstance(operation, Alu) else ():
            if part.result and part.slot is not None:
                channels[part.result] = {part.slot}
    return channels
