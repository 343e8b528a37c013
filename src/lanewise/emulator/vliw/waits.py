"""Finds a fetch that needs an earlier write of the same lane, with no WAIT_ACK in between.

It follows an atomic's result, and rows of scratch at constant places. Each frame of the stack
carries the unfinished writes of the lanes that wait in it, and the active lanes' come last.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from lanewise.codeobject.vliw.slots import RETURN_RESOURCE
from lanewise.emulator.vliw.listing import Placed, ViolationError
from lanewise.emulator.vliw.stack import LOOP, Frames, ways_from
from lanewise.isa.vliw.control import Control, Export, Flow, MemoryWrite, RatWrite
from lanewise.isa.vliw.fetch import Fetch, MemoryRead, VertexFetch

_Writes = tuple[int, ...]  # Sets of bits: one for an atomic, and then one for each row.
_ATOMIC = 1


def missing_waits(
    listing: Sequence[Placed], shapes: Mapping[int, Frames]
) -> Iterator[ViolationError]:
    before: dict[int, _Writes] = {0: (0,)}
    pending = [0]
    while pending:
        index = pending.pop()
        placed, frames = listing[index], shapes[index]
        writes = _after(placed.item, frames, before[index])
        for address, fetch in placed.fetches:
            if _awaited(fetch) & writes[-1]:
                problem = "missing wait: it reads what a write gives, with no WAIT_ACK in between"
                yield ViolationError(problem, address)
        onward, jump = ways_from(listing, index, frames)
        for way, carried in ((onward, writes), (jump, _on_jumping(placed.item, writes))):
            if way is None:
                continue
            brought = _along(placed.item, carried, len(way.frames))
            known = before.get(way.to, brought)
            joined = tuple(old | new for old, new in zip(known, brought, strict=True))
            if joined != before.get(way.to):
                before[way.to] = joined
                pending.append(way.to)


def _after(item: Control, frames: Frames, writes: _Writes) -> _Writes:
    *waiting, active = writes
    name = "" if isinstance(item, Export) else item.opcode
    if name.endswith("_ACK"):
        return (0,) * len(writes)
    if isinstance(item, RatWrite) and item.operation.endswith("_RTN"):
        active |= _ATOMIC
    elif isinstance(item, MemoryWrite) and not item.indexed:
        active |= (1 << item.burst) - 1 << item.array_base + 1
    elif name in ("ELSE", "ALU_ELSE_AFTER"):
        waiting[-1], active = active, waiting[-1]
    elif name.endswith("_BREAK"):
        waiting[frames.rindex(LOOP)] |= active
        active *= name != "LOOP_BREAK"  # A clause breaks only the lanes that fail its test.
    return (*waiting, active)


def _on_jumping(item: Control, writes: _Writes) -> _Writes:
    """A JUMP or an ELSE is taken only when no lane is active."""
    skips = isinstance(item, Flow) and item.opcode in ("JUMP", "ELSE")
    return (*writes[:-1], 0) if skips else writes


def _along(item: Control, writes: _Writes, depth: int) -> _Writes:
    """On the way to a stack of that depth: after a push, or any number of pops."""
    name = item.opcode if isinstance(item, Flow) else ""
    *waiting, active = writes
    # Lanes wait in a loop's frame only once they break, and it ends only when none is active.
    if name == "LOOP_START_DX10" and depth > len(waiting):
        return (*waiting, 0, active)
    if name == "LOOP_START_DX10" or (name == "LOOP_END" and depth < len(waiting)):
        return _at_depth((*waiting, 0), depth)
    return _at_depth(writes, depth)


def _at_depth(writes: _Writes, depth: int) -> _Writes:
    if depth == len(writes):
        return (*writes, writes[-1])
    active = 0
    for rejoining in writes[depth:]:
        active |= rejoining
    return (*writes[:depth], active)


def _awaited(fetch: Fetch) -> int:
    if isinstance(fetch, VertexFetch):
        return _ATOMIC * (fetch.resource >= RETURN_RESOURCE)
    return 2 << fetch.array_base if isinstance(fetch, MemoryRead) and not fetch.indexed else 0
