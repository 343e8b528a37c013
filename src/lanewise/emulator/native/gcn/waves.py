"""What an instruction's closure is given in place of `Waves`, so that running it emits code."""

from __future__ import annotations

from typing import Any

from lanewise.emulator.mode import Mode
from lanewise.emulator.native.routine import Routine
from lanewise.emulator.vector import I64, U32, Vector, join
from lanewise.emulator.waves import Status, unpack_mask
from lanewise.isa.instruction import EXEC, VGPR0


class TracedWave:
    """One wave, through one block. It serves as its own registers and its own batch."""

    ids = None

    def __init__(self, routine: Routine, pc: int, mode: Mode, stage: Any) -> None:
        self.routine, self.f = routine, routine.f
        self.registers = self.batch = self
        self.stage = stage
        self.sees_all_lanes = False  # Whether the current instruction looks past EXEC.
        self.active = unpack_mask(self.exec())
        # Where the wave goes next.
        self.pc, self.mode, self.status = pc, mode, Status.RUNNING
        self.targets: Vector = None
        self.choice: tuple[Vector, int, int] | None = None

    def exec(self) -> Vector:
        low = self.f.value(self[EXEC])
        return join(self.f.value(self[EXEC + 1]), low) if self.f.lanes == 64 else low

    @property
    def code_base(self) -> Vector:
        return self.f.field("code_base").view(I64)

    @property
    def steps(self) -> Vector:
        return self.routine.steps

    def __getitem__(self, number: int) -> Vector:
        if number < VGPR0 or not self.sees_all_lanes:
            return self.routine.read(number)
        self.routine.settle(number)
        return self.f.value(self.routine.read(number), U32, wide=True)

    def __setitem__(self, number: int, value: Vector) -> None:
        if number < VGPR0 or self.sees_all_lanes:
            self.routine.write(number, value)
        else:
            self.routine.write_active(number, value)

    def write_active(self, number: int, value: Vector) -> None:
        self.routine.write_active(number, value)

    def write_scalar(self, number: int, value: Vector) -> None:
        self.routine.write(number, value)

    def spread(self, value: Vector) -> Vector:
        return self.f.value(value, wide=True)

    def branch(self, condition: Vector, when_set: int, when_clear: int) -> None:
        self.choice = condition != 0, when_set, when_clear
