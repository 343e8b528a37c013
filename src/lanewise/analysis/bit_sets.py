"""Sets as the bits of an integer, for the analyses that keep one for each block."""

from __future__ import annotations

from collections.abc import Iterable
from heapq import heappop, heappush
from typing import Generic, TypeVar

T = TypeVar("T")


class Numbering(Generic[T]):
    """Gives each of some items a bit. Any other item is in no set."""

    def __init__(self, items: Iterable[T]) -> None:
        self._items = list(dict.fromkeys(items))
        self._numbers = {item: number for number, item in enumerate(self._items)}

    def bits(self, items: Iterable[T]) -> int:
        bits = 0
        for item in items:
            number = self._numbers.get(item)
            if number is not None:
                bits |= 1 << number
        return bits

    def members(self, bits: int) -> list[T]:
        return [self._items[number] for number in set_bits(bits)]

    def holds(self, bits: int, item: T) -> bool:
        number = self._numbers.get(item)
        return number is not None and bool(bits >> number & 1)


def set_bits(bits: int) -> list[int]:
    """The positions of the bits that are set, the lowest first."""
    found = []
    while bits:
        position = bits.bit_length() - 1
        found.append(position)
        bits ^= 1 << position
    found.reverse()
    return found


def spread_liveness(
    preds: list[list[int]], defined: list[int], live_in: list[int], live_out: list[int]
) -> None:
    """Carry what is live up to its definitions. Blocks are numbers, best in reverse postorder."""
    pending = list(range(1 - len(preds), 1))  # Negated, so that the last block comes first.
    queued = [True] * len(preds)
    while pending:
        block = -heappop(pending)
        queued[block] = False
        live = live_in[block] = live_in[block] | live_out[block] & ~defined[block]
        for pred in preds[block]:
            grown = live_out[pred] | live
            if grown != live_out[pred]:
                live_out[pred] = grown
                if not queued[pred]:
                    queued[pred] = True
                    heappush(pending, -pred)
