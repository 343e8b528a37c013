"""Counts the instructions that each lane executes."""

from __future__ import annotations

import numpy as np

from lanewise.emulator.memory import Array
from lanewise.emulator.observers import Observer, Step, Waves
from lanewise.emulator.waves import Batch


class Effort(Observer):
    """An instruction, scalar or not, counts for the lanes that are on in EXEC when it runs."""

    def __init__(self) -> None:
        self._batches: list[Array] = []
        # The waves and lanes of the latest instructions, which are added only once those change.
        self._waves: Array = None
        self._lanes: Array = None
        self._steps = 0

    def starting(self, batch: Batch) -> None:
        self._add()
        self._batches.append(np.zeros((batch.waves, batch.lanes), np.int64))

    def executed(self, step: Step, waves: Waves) -> None:
        if waves.active is not self._lanes:
            self._add()
            self._waves, self._lanes = waves.ids, waves.active
        self._steps += 1

    def take(self) -> Array:
        """The count of each lane that has been launched since the last call."""
        self._add()
        batches, self._batches = self._batches, []
        return np.concatenate(batches).reshape(-1)

    def _add(self) -> None:
        if self._steps:
            self._batches[-1][self._waves] += self._steps * self._lanes
        self._steps = 0
