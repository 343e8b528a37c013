"""Copies sources out of an operation that would not fit even a packet of its own.

It may read more constants than there are ports for, or too many registers in one channel.
"""

from __future__ import annotations

from lanewise.backend.vliw.mir import Alu, Special, Temp, copy
from lanewise.backend.vliw.schedule.draft import Draft
from lanewise.errors import InternalError
from lanewise.isa.vliw.traits import Traits


def relieve(operation: Alu, traits: Traits) -> list[Alu]:
    """Gives the copies, which must run first. There are none if it fits as it is."""
    copies = []
    places = [
        (part, at)
        for part in operation.parts
        for at, source in enumerate(part.sources)
        if not isinstance(source.value, Special)
        and not (isinstance(source.value, Temp) and source.value.channel == part.slot)
    ]
    while not Draft(traits, [], set(), [0, 1, 2, 3]).add(operation):
        if not places:
            raise InternalError(f"no packet holds {operation.parts[0].opcode}", operation.location)
        values = [source.value for part in operation.parts for source in part.sources]
        crowds = [it.channel for it in dict.fromkeys(values) if isinstance(it, Temp)]
        constants = len({it for it in values if not isinstance(it, Temp)})
        excess = [
            crowds.count(value.channel) if isinstance(value, Temp) else constants + 0.5
            for value in (part.sources[at].value for part, at in places)
        ]
        part, at = places.pop(excess.index(max(excess)))
        source, fresh = part.sources[at], Temp()
        fresh.channel = min(range(4), key=crowds.count) if part.slot is None else part.slot
        copies.append(copy(fresh, source.value, operation.location))
        part.sources[at] = source._replace(value=fresh)
    return copies
