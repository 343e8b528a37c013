"""Seats the instructions of one packet in x, y, z, w and t, and picks their results' channels.

A vector slot writes its own channel. The slot t writes any, but an instruction that could run in
either kind goes there only if its channel's own slot is taken: that is how the hardware tells.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise.backend.vliw.mir import Part
from lanewise.isa.vliw.alu import TRANS
from lanewise.isa.vliw.opcodes import Unit


class Want(NamedTuple):
    part: Part
    unit: Unit
    channels: list[int]  # That its result may have, best first.


class Seat(NamedTuple):
    slot: int
    channel: int
    covers: int  # A bit for each slot: a replicated instruction has several.


def seat(wants: Sequence[Want], in_trans: int | None) -> list[Seat] | None:
    """Earlier ones get their first choice. `in_trans` is the one that must go to t."""
    seats: list[Seat] = []
    if not _seat_vectors([it for at, it in enumerate(wants) if at != in_trans], 0, seats):
        return None
    if in_trans is None:
        return seats
    want, taken = wants[in_trans], sum(it.covers for it in seats)
    group = want.part.result.group if want.part.result else []
    others = (it for it in wants if it is not want)
    shared = {
        place.channel for it, place in zip(others, seats, strict=True) if it.part.result in group
    }
    for channel in want.channels:
        if channel not in shared and (want.unit is Unit.TRANS or taken >> channel & 1):
            seats.insert(in_trans, Seat(TRANS, channel, 1 << TRANS))
            return seats
    return None


def _seat_vectors(wants: list[Want], taken: int, seats: list[Seat]) -> bool:
    if len(seats) == len(wants):
        return True
    want = wants[len(seats)]
    for channel in want.channels:
        covers = 1 << channel
        if want.unit is Unit.REPLICATED:
            covers |= 0b0111
        elif want.unit is Unit.REPLICATED_4:
            covers = 0b1111
        if not covers & taken:
            seats.append(Seat(channel, channel, covers))
            if _seat_vectors(wants, taken | covers, seats):
                return True
            seats.pop()
    return False
