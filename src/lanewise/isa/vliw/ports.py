"""The read ports that a packet's slots share, and the bank swizzles that make them suffice.

Sources are read over three cycles. In each, every channel of the register file delivers one GPR.
A slot's bank swizzle says in which cycle each of its sources is read. The t slot takes its
constants, two at most, in the first cycles, so its other sources must come after them.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Final

from lanewise.isa.vliw.alu import TRANS, Kind, Source
from lanewise.isa.vliw.traits import Traits

# For each swizzle, the cycles of the first, second and third source.
VECTOR_CYCLES: Final = ((0, 1, 2), (0, 2, 1), (1, 2, 0), (1, 0, 2), (2, 0, 1), (2, 1, 0))
TRANS_CYCLES: Final = ((2, 1, 0), (1, 2, 2), (2, 1, 2), (2, 2, 1))
VEC_210: Final = 5

_GPR: Final = Kind.GPR
_CACHED: Final = (Kind.KCACHE, Kind.CONSTANT_FILE)
_CONSTANTS: Final = (*_CACHED, Kind.LITERAL, Kind.INLINE)
_FORWARDED: Final = (Kind.PV, Kind.PS)

Slots = Sequence[Sequence[Source] | None]
_Read = tuple[int, int, int]  # The source's position, its channel and its register.


def find_swizzles(
    traits: Traits, slots: Slots, forced: Sequence[int | None] = ()
) -> list[int] | None:
    """A bank swizzle for each of `slots`, or None if the ports cannot serve them.

    `slots` has the sources of x, y, z, w and t, or None where one is empty. `forced` may fix the
    swizzles of some. The number of a GPR or a constant only has to tell it from the others.
    """
    if not constants_fit(traits, slots):
        return None
    choices = []
    for slot, sources in enumerate(slots):
        if sources:
            reads, candidates = _demands(slot, sources)
            if forced and (fixed := forced[slot]) is not None:
                cycles = TRANS_CYCLES if slot == TRANS else VECTOR_CYCLES
                allowed = fixed in candidates if slot == TRANS else fixed < len(cycles)
                candidates = (fixed,) * allowed
            choices.append((slot, reads, candidates))
    choices.sort(key=lambda choice: len(choice[2]))
    swizzles = [0] * len(slots)
    return swizzles if _assign(choices, 0, [None] * 12, swizzles) else None


def constants_fit(traits: Traits, slots: Slots) -> bool:
    shift = traits.constant_ports == 2
    wanted = {
        (source.number, source.channel >> shift, source.relative)
        for sources in slots
        if sources
        for source in sources
        if source.kind in _CACHED
    }
    return len(wanted) <= traits.constant_ports


def _demands(slot: int, sources: Sequence[Source]) -> tuple[list[_Read], tuple[int, ...]]:
    reads = [
        (position, source.channel, 2 * source.number + source.relative)
        for position, source in enumerate(sources)
        if source.kind is _GPR
    ]
    if slot == TRANS:
        constants = sum(source.kind in _CONSTANTS for source in sources)
        late = (n for n, s in enumerate(sources) if s.kind is _GPR or s.kind in _FORWARDED)
        return reads, _trans_swizzles(constants, tuple(late))
    if len(reads) > 1 and reads[1][0] == 1 and reads[0][1:] == reads[1][1:]:
        del reads[1]  # A square reads its operand once.
    return reads, _vector_swizzles(tuple(read[0] for read in reads))


@cache
def _trans_swizzles(constants: int, late: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(
        swizzle
        for swizzle, cycles in enumerate(TRANS_CYCLES)
        if constants <= 2 and all(cycles[position] >= constants for position in late)
    )


@cache
def _vector_swizzles(positions: tuple[int, ...]) -> tuple[int, ...]:
    """Of those that read the GPRs in the same cycles, only the first."""
    distinct: dict[tuple[int, ...], int] = {}
    for swizzle, cycles in enumerate(VECTOR_CYCLES):
        distinct.setdefault(tuple(cycles[position] for position in positions), swizzle)
    return tuple(distinct.values())


def _assign(
    choices: list[tuple[int, list[_Read], tuple[int, ...]]],
    depth: int,
    ports: list[int | None],
    swizzles: list[int],
) -> bool:
    if depth == len(choices):
        return True
    slot, reads, candidates = choices[depth]
    table = TRANS_CYCLES if slot == TRANS else VECTOR_CYCLES
    for swizzle in candidates:
        cycles, taken = table[swizzle], ports.copy()
        for position, channel, register in reads:
            port = 4 * cycles[position] + channel
            if taken[port] is None:
                taken[port] = register
            elif taken[port] != register:
                break
        else:
            if _assign(choices, depth + 1, taken, swizzles):
                swizzles[slot] = swizzle
                return True
            if depth == 0 and _overbooked(choices):
                return False
    return False


def _overbooked(choices: list[tuple[int, list[_Read], tuple[int, ...]]]) -> bool:
    """Most packets that fail want four GPRs of one channel, which needs no search to see."""
    wanted = {read[1:] for _, reads, _ in choices for read in reads}
    channels = [channel for channel, _ in wanted]
    return any(channels.count(channel) > 3 for channel in range(4))
