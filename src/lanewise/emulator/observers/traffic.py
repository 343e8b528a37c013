"""Counts memory transactions and LDS bank conflicts for each instruction."""

from __future__ import annotations

from collections import Counter

import numpy as np

from lanewise.emulator.memory import Array
from lanewise.emulator.observers import Observer, Step, Waves
from lanewise.emulator.translate.transfer import Piece

_LINE_BYTES = 128
_ISSUE_LANES = 32
_BANKS = 32


class Traffic(Observer):
    """Both counters go by offset in the code object."""

    def __init__(self) -> None:
        self.transactions: Counter[int] = Counter()  # Cache lines, for each 32 lanes.
        self.bank_conflicts: Counter[int] = Counter()  # Cycles beyond the fewest possible.

    def accessing(self, step: Step, waves: Waves, piece: Piece) -> None:
        batch, lanes = waves.batch, np.arange(waves.active.size)[piece.lanes]
        if not len(lanes):
            return
        if piece.space is batch.lds:
            self.bank_conflicts[step.address] += _conflicts(lanes, piece)
            return
        first, last = piece.addresses, piece.addresses + (piece.size - 1)
        if piece.space is batch.scratch:  # Each dword of 32 lanes fills one line.
            lines = _cover(first % batch.scratch_bytes // 4, last % batch.scratch_bytes // 4)
        else:
            lines = _cover(first // _LINE_BYTES, last // _LINE_BYTES)
        self.transactions[step.address] += len(_distinct(lanes // _ISSUE_LANES, lines)[0])


def _cover(first: Array, last: Array) -> Array:
    """A row for each lane, with every number from its first to its last."""
    steps = np.arange(int((last - first).max()) + 1)
    return np.minimum(first[:, None] + steps, last[:, None])


def _distinct(groups: Array, rows: Array) -> tuple[Array, Array]:
    """Each pair of a group and a value in one of its rows, once."""
    values, numbers = np.unique(rows, return_inverse=True)
    pairs = np.unique(groups[:, None] * len(values) + numbers.reshape(rows.shape))
    return pairs // len(values), values[pairs % len(values)]


def _conflicts(lanes: Array, piece: Piece) -> int:
    """A cycle serves one dword from each bank, to as many lanes as would fill the banks."""
    served_together = _ISSUE_LANES >> ((piece.size - 1) // 4).bit_length()
    dwords = _cover(piece.addresses // 4, (piece.addresses + piece.size - 1) // 4)
    groups, wanted = _distinct(lanes // served_together, dwords)
    demand = np.zeros((groups.max() + 1, _BANKS), int)
    np.add.at(demand, (groups, wanted % _BANKS), 1)
    return int(np.maximum(demand.max(1) - 1, 0).sum())
