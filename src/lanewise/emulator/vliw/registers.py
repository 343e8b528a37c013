"""The registers, latches and execute mask of waves that step together, as NumPy arrays.

An array has a row for each wave and a column for each lane, or just one of either if all agree.
It is never changed, so it is shared freely. A value that depends on an unwritten register has a
third axis in front: the real run, and two imagined ones in which such registers hold other values.
Broadcasting then follows undefined bits through any instruction, with no rules and no false alarms.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.vector import U32
from lanewise.emulator.vliw.machine import VALID, register
from lanewise.emulator.waves import FRESH_DOUBT, POISON

_UNDEFINED = np.concatenate([np.zeros((1, 1, 1), U32), FRESH_DOUBT]) ^ np.uint32(POISON)
_NO_LANES = np.zeros((1, 1), bool)


def _doubtful(value: Array) -> Array:
    return (value[0] != value[1]) | (value[0] != value[2])


class Registers:
    """Writes go to `_current`, and are merged under the mask only when that changes."""

    def __init__(self, launched: Array, checks: bool) -> None:
        self.shape: tuple[int, int] = launched.shape
        self.active = launched
        self._launched = launched  # No other lane is ever active.
        self._fresh = _UNDEFINED if checks else _UNDEFINED[0]
        self._stored: dict[int, Array] = {}  # Right in every lane, unless it is in `_unmerged`.
        self._current: dict[int, Array] = {}  # Right in the active lanes.
        self._unmerged: set[int] = set()
        self._latches: dict[int, Array] = {}
        self._count_active()

    def _count_active(self) -> None:
        self.active_count = int(np.count_nonzero(self.active))
        self._is_full = self.active_count == np.count_nonzero(self._launched)

    def spread(self, value: Array) -> Array:
        """`value` with an element for each lane."""
        shape = np.shape(value)
        return (
            value if shape[-2:] == self.shape else np.broadcast_to(value, shape[:-2] + self.shape)
        )

    def activate(self, lanes: Array) -> None:
        if lanes is not self.active:
            self._merge_writes()
            self._current.clear()
            self.active = self.spread(lanes)
            self._count_active()

    def _merge_writes(self) -> None:
        for number in self._unmerged:
            self._stored[number] = self._in_all_lanes(number)
        self._unmerged.clear()

    def _in_all_lanes(self, number: int) -> Array:
        old = self._stored.get(number, self._fresh)
        if number not in self._unmerged:
            return old
        new = self._current[number]
        return new if self._is_full else np.where(self.active, new, old)

    def read(self, register: int) -> Array:
        value = self._current.get(register)
        if value is None:
            value = self._stored.get(register, self._fresh)
            if value.ndim == 3 and value is not self._fresh:
                doubtful = _doubtful(value) & self._launched
                if not doubtful.any():
                    value = self._stored[register] = value[0]
                elif not (doubtful & self.active).any():
                    value = value[0]
            self._current[register] = value
        return value

    def read_all_lanes(self, register: int) -> Array:
        return self._in_all_lanes(register)

    def _settled(self, value: Array) -> Array:
        if value.ndim == 3 and not (_doubtful(value) & self.active).any():
            return value[0]
        return value if value.ndim else value.reshape(1, 1)

    def write(self, register: int, value: Array) -> None:
        self._current[register] = value if value.ndim == 2 else self._settled(value)
        self._unmerged.add(register)

    def forget(self, register: int) -> None:
        self._stored.pop(register, None)
        self._current.pop(register, None)
        self._unmerged.discard(register)

    def _by_gpr(self, channel: int, gpr: Array, enabled: Array) -> list[tuple[int, Array]]:
        numbers = np.unique(self.spread(gpr)[enabled]).tolist()
        return [(register(number, channel), enabled & (gpr == number)) for number in numbers]

    def read_indexed(self, channel: int, gpr: Array, enabled: Array) -> Array:
        value = self._fresh
        for number, lanes in self._by_gpr(channel, gpr, enabled):
            value = np.where(lanes, self.read(number), value)
        return self._settled(value)

    def write_indexed(self, channel: int, gpr: Array, value: Array, enabled: Array) -> None:
        for number, lanes in self._by_gpr(channel, gpr, enabled):
            self.write(number, np.where(lanes, value, self.read(number)))

    def get(self, latch: int) -> Array:
        return self._latches.get(latch, self._fresh if latch < VALID else _NO_LANES)

    def put(self, latch: int, value: Array) -> None:
        self._latches[latch] = value if value.ndim == 2 else self._settled(value)

    def defined(self, value: Array, enabled: Array, use: str, bits: int = -1) -> Array:
        if np.ndim(value) < 3:
            return value
        tested = value if bits == -1 else value & bits
        message = f"undefined value: {use} comes from a register that was never written"
        self.refuse(_doubtful(tested) & enabled, message)
        return value[0]

    def refuse(self, lanes: Array, message: str, detail: Array = 0) -> None:
        if lanes.any():
            culprit = int(self.spread(lanes).argmax())
            raise Fault(message.format(int(self.spread(detail).flat[culprit])), culprit)

    def value_in(self, number: int, row: int, lane: int) -> int:
        """What the real run has in an active lane."""
        return int(self.spread(self.read(number))[..., row, lane].flat[0])

    def state(self) -> object:
        self._merge_writes()
        arrays = [*self._stored.values(), *self._latches.values(), self.active]
        return [array.tobytes() for array in arrays]

    def _take_rows(self, whole: Registers, rows: Array) -> None:
        whole._merge_writes()
        for mine, theirs in ((self._stored, whole._stored), (self._latches, whole._latches)):
            for number, value in theirs.items():
                mine[number] = value.take(rows, -2) if value.shape[-2] > 1 else value
        self.activate(whole.active[rows])

    def _join(self, parts: Sequence[Registers]) -> None:
        for part in parts:
            part._merge_writes()
        for number in sorted({number for part in parts for number in part._stored}):
            self._stored[number] = _stacked([p._in_all_lanes(number) for p in parts], parts)
        for latch in sorted({latch for part in parts for latch in part._latches}):
            self._latches[latch] = _stacked([part.get(latch) for part in parts], parts)
        self.activate(np.concatenate([part.active for part in parts]))


def _stacked(values: list[Array], parts: Sequence[Registers]) -> Array:
    if values[0].shape[-2] == 1 and all(value is values[0] for value in values):
        return values[0]
    worlds = max(value.shape[:-2] for value in values)
    lanes = max(value.shape[-1] for value in values)
    stacked = np.empty((*worlds, sum(part.shape[0] for part in parts), lanes), values[0].dtype)
    first = 0
    for value, part in zip(values, parts, strict=True):
        stacked[..., first : first + part.shape[0], :] = value
        first += part.shape[0]
    return stacked
