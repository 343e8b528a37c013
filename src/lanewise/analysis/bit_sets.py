"""Sets as the bits of an integer, for the analyses that keep one for each block."""

from __future__ import annotations


def set_bits(bits: int) -> list[int]:
    """The positions of the bits that are set, the lowest first."""
    found = []
    while bits:
        position = bits.bit_length() - 1
        found.append(position)
        bits ^= 1 << position
    found.reverse()
    return found
