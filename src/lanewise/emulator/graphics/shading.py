"""What running a vertex or pixel shader in batches takes, on any kind of GPU."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.emulator.choice import Choice
from lanewise.emulator.dispatch import BATCH_BYTES, BATCH_LANES, Options
from lanewise.emulator.graphics.stage import Stage
from lanewise.emulator.memory import Array, Memory
from lanewise.emulator.waves import Batch
from lanewise.errors import ExecutionError

_NATIVE_BATCH_LANES = 1 << 17

Name = Callable[[int], str]  # What a lane of the launch stands for, such as "pixel (3, 4)".


class Shading:
    """`items` says roughly how many vertices or pixels are to come."""

    def __init__(
        self,
        code: CodeObject,
        kernel: LoadedKernel,
        memory: Memory,
        options: Options,
        items: int,
        lanes: int,
        scratch_bytes: int,
    ) -> None:
        self.interface = kernel.kernel.interface
        assert self.interface.wiring is not None
        self.wiring = self.interface.wiring
        self.target, self.memory, self.lanes = code.target, memory, lanes
        self._code, self._entry, self._options = code, kernel.entry, options
        self._scratch_bytes = scratch_bytes
        self._choice = Choice(options, code, kernel, items)
        most = _NATIVE_BATCH_LANES if self._choice.is_native else BATCH_LANES
        self.batch_waves = max(min(most, BATCH_BYTES // (scratch_bytes + 1)) // lanes, 1)
        self._name: Name = str

    def batches(self, lanes: int) -> Iterator[slice]:
        step = self.batch_waves * self.lanes
        return (slice(first, min(first + step, lanes)) for first in range(0, lanes, step))

    def by_wave(self, values: Array) -> Array:
        """A row for each wave, with zeros in the lanes that the last has to spare."""
        padded = np.zeros(-(-len(values) // self.lanes) * self.lanes, values.dtype)
        padded[: len(values)] = values
        return padded.reshape(-1, self.lanes)

    def require_none(self, batch: Batch, culprits: Array, problem: str) -> None:
        if culprits.any():
            who = self._name(batch.first_workgroup * self.lanes + int(culprits.argmax()))
            raise ExecutionError(f"{who}: {problem}", self._code.location(self._entry))

    def _batch(
        self, stage: Stage, first_lane: int, code_base: int = 0, lds_bytes: int = 0
    ) -> Batch:
        return Batch(
            memory=self.memory,
            code_base=code_base,
            checks=self._options.checks,
            lanes=self.lanes,
            first_workgroup=first_lane // self.lanes,
            workgroups=len(stage.live),
            waves_per_workgroup=1,
            lds_bytes=lds_bytes,
            scratch_bytes=self._scratch_bytes,
            workgroup_processor=False,
            observers=self._options.observers,
            stage=stage,
        )

    def _require_done(self, batch: Batch, stage: Stage) -> None:
        unfinished = ~stage.done[:, None] & stage.live
        self.require_none(batch, unfinished, "its wave has ended with no export marked done")
