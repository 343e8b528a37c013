"""Puts the temporaries that a transfer moves together into one group, which will share a GPR.

A group has up to four members, each in its own channel. Transfers swizzle, so one group can serve
several: x, y, x + 1 and x - 1 are the coordinates of three fetches. A temporary that cannot join
is copied. Guarantees that `channel` is set wherever the hardware fixes it, and nowhere else.
"""

from __future__ import annotations

from collections import Counter

from lanewise.backend.vliw.mir import Alu, Node, Operation, Temp, Transfer, Vector, copy, runs_of


def group_vectors(body: list[Node]) -> None:
    runs = list(runs_of(body))
    operations = [operation for run in runs for operation in run.operations]
    _reset({temp: None for it in operations for temp in it.arguments + it.results})
    for operation in operations:
        for part in operation.parts if isinstance(operation, Alu) else ():
            if part.result and part.slot is not None:
                part.result.channel = part.slot
    transfers = [it for it in operations if isinstance(it, Transfer)]
    after: dict[Operation, list[Operation]] = {
        it: [copy(old, new, it.location) for v in it.outputs for old, new in _gather(v)]
        for it in transfers
    }
    before: dict[Operation, list[Operation]] = {
        it: [copy(new, old, it.location) for v in it.inputs for old, new in _gather(v)]
        for it in transfers
    }
    for run in runs:
        run.operations = [
            each for it in run.operations for each in (*before.get(it, ()), it, *after.get(it, ()))
        ]


def _reset(temps: dict[Temp, None]) -> None:
    inputs: dict[int, list[Temp]] = {}
    for temp in temps:
        temp.register, temp.channel = temp.home or (-1, temp.channel if temp.is_array else -1)
        temp.group = inputs.setdefault(temp.register, []) if temp.home else []
        temp.group.append(temp)


def _gather(vector: Vector) -> list[tuple[Temp, Temp]]:
    """Gives each temporary that had to be replaced, with its replacement."""
    wanted: dict[tuple[Temp, int], list[int]] = {}  # With the channel it must have, or -1.
    for at, temp in enumerate(vector.temps):
        if temp:
            wanted.setdefault((temp, -1 if vector.swizzled else at), []).append(at)
    shares = Counter(temp.group[0] for temp, _ in wanted)
    group: list[Temp] = []
    kept: dict[tuple[Temp, int], None] = {}
    for temp, channel in sorted(wanted, key=lambda it: (-shares[it[0].group[0]], len(it[0].group))):
        joined = group if temp in group else group + temp.group
        if _can_serve(joined, [*kept, (temp, channel)], list(wanted)):
            group = joined
            kept[temp, channel] = None
    replaced = []
    for (temp, channel), positions in wanted.items():
        if (temp, channel) not in kept:
            replaced.append((temp, temp := Temp(temp.name)))
            group = [*group, temp]
            for at in positions:
                vector.temps[at] = temp
        temp.channel = max(channel, temp.channel)
    for member in group:
        member.group = group
    return replaced


def _can_serve(
    group: list[Temp], kept: list[tuple[Temp, int]], wanted: list[tuple[Temp, int]]
) -> bool:
    """Whether the group can hold `kept`, and copies of the rest of `wanted` beside it."""
    if len({member.home[0] for member in group if member.home}) > 1:
        return False
    channels = {member: member.channel for member in group}
    for temp, channel in kept:
        if channel >= 0 and channels[temp] not in (-1, channel):
            return False
        channels[temp] = max(channel, channels[temp])
    others = [it[1] for it in wanted if it not in kept and not _has_place(it, channels)]
    fixed = [channel for channel in (*channels.values(), *others) if channel >= 0]
    return len(group) + len(others) <= 4 and len(fixed) == len(set(fixed))


def _has_place(want: tuple[Temp, int], channels: dict[Temp, int]) -> bool:
    return want[0] in channels and want[1] in (-1, channels[want[0]])
