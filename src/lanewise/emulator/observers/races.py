"""Finds waves that touch the same byte of LDS or memory with no barrier between them.

Every access is stamped with its workgroup, the barriers that its wave has passed, and the wave. For
each byte and kind of access, two stamps are kept: the greatest, and the greatest when workgroups
and waves count downwards. If any earlier access is unordered with a new one, one of these two is.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lanewise.emulator.memory import Array, Fault, Storage
from lanewise.emulator.observers import Observer, Step, Waves
from lanewise.emulator.translate.transfer import Piece
from lanewise.emulator.waves import Batch, Status
from lanewise.errors import Location

# The first bit of each field of a stamp. The lowest bits number the instruction.
_WAVE, _EPOCH, _WORKGROUP, _VALID = 12, 17, 38, 62
_DOWNWARDS = (1 << _VALID) - (1 << _WORKGROUP) | (1 << _EPOCH) - (1 << _WAVE)
_CLASHES = {
    "reads": ("writes", "updates"),
    "writes": ("reads", "writes", "updates"),
    "updates": ("reads", "writes"),
}


class RaceDetector(Observer):
    """Serves one dispatch. `locate` gives the source position of an address in the code."""

    def __init__(self, locate: Callable[[int], Location | None] = lambda _: None) -> None:
        self._locate = locate
        self._stamps: dict[tuple[Storage, str], Array] = {}
        self._steps: dict[Step, int] = {}
        self._epochs: Array = None
        self._lds: Storage | None = None

    def starting(self, batch: Batch) -> None:
        self._stamps = {key: kept for key, kept in self._stamps.items() if key[0] is not self._lds}
        self._epochs, self._lds = np.zeros(batch.waves, np.int64), batch.lds

    def executed(self, step: Step, waves: Waves) -> None:
        if waves.status is Status.AT_BARRIER and step.is_barrier:
            self._epochs[waves.ids] += 1

    def accessing(self, step: Step, waves: Waves, piece: Piece) -> None:
        batch = waves.batch
        if piece.space is batch.scratch:
            return
        ids = waves.spread(waves.ids[:, None]).reshape(-1)[piece.lanes]
        workgroup, wave = np.divmod(ids, batch.waves_per_workgroup)
        number = self._steps.setdefault(step, min(len(self._steps), (1 << _WAVE) - 1))
        stamps = 1 << _VALID | (batch.first_workgroup + workgroup) << _WORKGROUP
        stamps |= self._epochs[ids] << _EPOCH | wave << _WAVE | number
        elements = np.arange(len(ids))
        if piece.space is batch.lds:
            self._touch(step, batch.lds, "LDS", piece.addresses, piece.size, stamps, elements)
            return
        for region, chosen, offsets in batch.memory.split(piece.addresses, piece.size, store=False):
            if region.writable:
                name = f"'{region.name}'"
                self._touch(
                    step, region, name, offsets, piece.size, stamps[chosen], elements[chosen]
                )

    def _touch(
        self,
        step: Step,
        storage: Storage,
        name: str,
        offsets: Array,
        size: int,
        stamps: Array,
        elements: Array,
    ) -> None:
        kind = step.access
        places, mine = (offsets[:, None] + np.arange(size)).reshape(-1), stamps.repeat(size)
        if (storage, kind) not in self._stamps:
            self._stamps[storage, kind] = np.zeros((2, len(storage.bytes)), np.int64)
        for kept, flip in zip(self._stamps[storage, kind], (0, _DOWNWARDS), strict=True):
            np.maximum.at(kept, places, mine ^ flip)
        for other in _CLASHES[kind]:
            for kept, flip in zip(
                self._stamps.get((storage, other), ()), (0, _DOWNWARDS), strict=False
            ):
                theirs = kept[places] ^ flip
                racing = _unordered(mine, theirs)
                if racing.any():
                    first = int(racing.argmax())
                    who = self._describe(int(theirs[first]), other)
                    message = f"data race: {kind} a byte of {name} that {who}"
                    raise Fault(message, int(elements[first // size]))

    def _describe(self, stamp: int, kind: str) -> str:
        step = list(self._steps)[stamp % (1 << _WAVE)]
        workgroup, wave = stamp % (1 << _VALID) >> _WORKGROUP, stamp % (1 << _EPOCH) >> _WAVE
        location = self._locate(step.address)
        where = f"at {location}" if location else f"with {step.name} at {step.address:#x}"
        return f"wave {wave} of workgroup {workgroup} {kind} {where}"


def _unordered(mine: Array, theirs: Array) -> Array:
    difference = mine ^ theirs
    same_epoch_other_wave = (difference >> _EPOCH == 0) & (difference >> _WAVE != 0)
    return (theirs >> _VALID != 0) & ((difference >> _WORKGROUP != 0) | same_epoch_other_wave)
