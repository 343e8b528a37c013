"""The lines of constant buffers that a clause locks in the constant cache."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from lanewise.backend.vliw.mir import Constant

LINE_REGISTERS: Final = 16

Line = tuple[int, int]  # The buffer, and the line in it.


def line_of(constant: Constant) -> Line:
    return constant.buffer, constant.dword // 4 // LINE_REGISTERS


def locks_for(lines: Iterable[Line]) -> list[Line]:
    """The first line of each lock. A lock holds two in a row."""
    locks: list[Line] = []
    for buffer, line in sorted(lines):
        if not locks or locks[-1] != (buffer, line - 1):
            locks.append((buffer, line))
    return locks
