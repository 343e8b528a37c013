"""Records the path that some chosen waves take through the code."""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.emulator.memory import Array
from lanewise.emulator.observers import Observer, Step, Waves
from lanewise.emulator.waves import Batch


class Streams(Observer):
    """Waves are numbered through the whole dispatch, a workgroup at a time."""

    def __init__(self, waves: Iterable[int], longest: int) -> None:
        self.addresses: dict[int, list[int]] = {wave: [] for wave in waves}
        self.cut_short = False  # Some wave ran more than `longest` instructions.
        self.lds_bytes = 0  # For each workgroup, with what the launch added.
        self._longest = longest
        self._ids: Array = None
        self._present: list[list[int]] = []  # The streams of the waves in `_ids`.

    def starting(self, batch: Batch) -> None:
        self.lds_bytes, self._ids = batch.lds_bytes, None

    def executed(self, step: Step, waves: Waves) -> None:
        if waves.ids is not self._ids:
            first = waves.batch.first_workgroup * waves.batch.waves_per_workgroup
            chosen = self.addresses.keys() & (waves.ids + first).tolist()
            self._ids, self._present = waves.ids, [self.addresses[wave] for wave in chosen]
        for stream in self._present:
            if len(stream) < self._longest:
                stream.append(step.address)
            else:
                self.cut_short = True
