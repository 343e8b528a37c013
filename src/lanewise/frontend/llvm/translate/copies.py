"""memcpy, memmove and memset: straight-line code while that is short, and else a loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lanewise.frontend.opencl.memory import Place, counted_loop
from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Value, const
from lanewise.ir.types import B8, B16, B32, Type

_RUN = 4  # Elements in one access.
_STRAIGHT_ACCESSES = 16
# A private variable can become registers only if every access to it is at a known offset.
_STRAIGHT_PRIVATE_ACCESSES = 64

Transfer = Callable[[list[Place], Type, int], None]


def copy(b: Builder, target: Place, source: Place, size: Value) -> None:
    def transfer(places: list[Place], element: Type, count: int) -> None:
        places[0].store(b, *places[1].load(b, element, count))

    _cover(b, [target, source], size, transfer)


def fill(b: Builder, target: Place, byte: Value, size: Value) -> None:
    pattern = b(ops.IMUL, b.resize(byte, B32), 0x01010101)

    def transfer(places: list[Place], element: Type, count: int) -> None:
        places[0].store(b, *[b.resize(pattern, element)] * count)

    _cover(b, [target], size, transfer)


def move(b: Builder, target: Place, source: Place, size: Value) -> None:
    """The two may overlap."""
    element = _widest([target, source])
    if isinstance(size, Const) and _is_short([target, source], element, size.bits):
        runs = list(_runs(element, 0, size.bits))
        loaded = [source.at(offset).load(b, type, count) for offset, type, count in runs]
        for (offset, _, _), values in zip(runs, loaded, strict=True):
            target.at(offset).store(b, *values)
        return
    size = b.resize(size, B32)
    backwards = b(ops.ULT, source.generic(b), target.generic(b))
    with counted_loop(b, const(B32, 0), size, const(B32, 1)) as step:
        index = b(ops.SELECT, backwards, b(ops.ISUB, b(ops.ISUB, size, 1), step), step)
        target.indexed(b, index, 1).store(b, *source.indexed(b, index, 1).load(b, B8))


def _widest(places: list[Place]) -> Type:
    return {1: B8, 2: B16}.get(min(place.access.align for place in places), B32)


def _is_short(places: list[Place], element: Type, size: int) -> bool:
    is_private = any(place.access.space is Space.PRIVATE for place in places)
    limit = _STRAIGHT_PRIVATE_ACCESSES if is_private else _STRAIGHT_ACCESSES
    return size <= limit * _RUN * element.size


def _runs(widest: Type, offset: int, end: int) -> Iterator[tuple[int, Type, int]]:
    for element in (B32, B16, B8):
        while element.size <= widest.size and (count := min((end - offset) // element.size, _RUN)):
            yield offset, element, count
            offset += count * element.size


def _cover(b: Builder, places: list[Place], size: Value, transfer: Transfer) -> None:
    def loop(element: Type, run: int, trips: Value) -> None:
        with counted_loop(b, const(B32, 0), trips, const(B32, 1)) as index:
            transfer([it.indexed(b, index, run * element.size) for it in places], element, run)

    if not isinstance(size, Const):
        loop(B8, 1, b.resize(size, B32))
        return
    element, done = _widest(places), 0
    if not _is_short(places, element, size.bits):
        trips = size.bits // (_RUN * element.size)
        loop(element, _RUN, const(B32, trips))
        done = trips * _RUN * element.size
    for offset, type, count in _runs(element, done, size.bits):
        transfer([place.at(offset) for place in places], type, count)
