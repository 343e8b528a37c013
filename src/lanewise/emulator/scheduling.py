"""Decides which waves of a batch run next, on any kind of GPU.

Waves at one pc run together, and part where a branch divides them. The group with the lowest pc
goes first, which lets it catch up and merge with those ahead. A group that has looped for long
stands aside until all others have had a turn, so a spin lock starves nobody.
"""

from __future__ import annotations

import math
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from lanewise.emulator.choice import STEP_OVERHEAD, OutgrownError
from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.waves import Batch, Status
from lanewise.errors import ExecutionError

_TURN = 100  # Backward branches.


class Group(Protocol):
    """Waves of one batch that are at the same instruction."""

    batch: Batch
    ids: Array
    pc: int
    status: Status

    @property
    def place(self) -> tuple[int, Any]:
        """The pc, and whatever else must be equal for two groups to merge."""

    def state(self) -> object:
        """A copy of the registers, to compare with a later one."""

    def split(self, keys: Array) -> list[tuple[int, Self]]: ...

    def merged_with(self, others: list[Self]) -> Self: ...


W = TypeVar("W", bound=Group)


class Scheduler(Generic[W]):
    def __init__(self, step_budget: int) -> None:
        self.allowance = math.inf  # The work after which to leave the run to the native executor.
        self._step_budget = step_budget
        self._ready: dict[tuple[int, Any], list[W]] = {}
        self._aside: list[W] = []
        self._at_barrier: list[W] = []
        self._live = np.zeros(0, int)  # Each workgroup's waves that have not ended.
        self._tallies: dict[Any, list[int]] = {}  # The waves and lanes that ran each block.
        self._loops = 0
        self._last_round: object = None

    def run(self, waves: W) -> None:
        self._live = np.bincount(waves.ids // waves.batch.waves_per_workgroup)
        self._last_round = None
        self._queue(waves)
        while self._ready or self._resume():
            first, *others = self._ready.pop(min(self._ready))
            waves = first.merged_with(others) if others else first
            self._advance(waves, min(self._ready)[0] if self._ready else None)

    def _advance(self, w: W, limit: int | None) -> None:
        """Run `w` until it parts, pauses, or reaches `limit`, where the next group waits."""
        raise NotImplementedError

    def _blame(self, fault: Fault, w: W, address: int) -> ExecutionError:
        raise NotImplementedError

    def _address_of(self, w: W) -> int:
        return w.pc

    def _barrier_of(self, w: W) -> int:
        """The address of the barrier at which `w` waits."""
        raise NotImplementedError

    def _queue(self, waves: W) -> None:
        self._ready.setdefault(waves.place, []).append(waves)

    def _stands_aside(self, w: W) -> bool:
        """Called after each backward branch."""
        self._loops += 1
        if self._loops < _TURN:
            return False
        self._loops = 0
        self._aside.append(w)
        return True

    def _pause(self, w: W) -> None:
        if w.status is Status.ENDED:
            np.subtract.at(self._live, w.ids // w.batch.waves_per_workgroup, 1)
        else:
            self._at_barrier.append(w)

    def _exhausted(self) -> Fault:
        return exhausted(self._step_budget, self._waiting_barrier())

    def _spend(self, instructions: int, w: W) -> None:
        self.allowance -= instructions * (STEP_OVERHEAD + len(w.ids) * w.batch.lanes)
        if self.allowance < 0:
            # The run may yet come back to this executor, and start afresh.
            self._ready, self._aside, self._at_barrier, self._tallies = {}, [], [], {}
            raise OutgrownError

    def _resume(self) -> bool:
        """Called when nothing is ready. False once every wave has ended."""
        if self._at_barrier:
            self._open_barriers()
        if self._aside and not self._ready:
            self._check_progress()
        for waves in self._aside:
            self._queue(waves)
        self._aside.clear()
        return bool(self._ready)

    def _open_barriers(self) -> None:
        """As on the hardware, a barrier does not wait for waves that have ended."""
        waiting, self._at_barrier = self._at_barrier, []
        size = waiting[0].batch.waves_per_workgroup
        arrived = np.concatenate([waves.ids for waves in waiting]) // size
        complete = np.bincount(arrived, minlength=len(self._live)) == self._live
        barrier = np.full(len(self._live), -1)
        for waves in waiting:
            groups = waves.ids // size
            if waves.batch.checks:
                self._check_same_barrier(waves, barrier[groups])
                barrier[groups] = self._barrier_of(waves)
            for is_open, part in waves.split(complete[groups]):
                part.status = Status.RUNNING
                if is_open:
                    self._queue(part)
                else:
                    self._at_barrier.append(part)

    def _check_same_barrier(self, w: W, others: Array) -> None:
        differs = (others >= 0) & (others != self._barrier_of(w))
        if differs.any():
            row = int(differs.argmax())
            fault = differing_barriers(others[row], row * w.batch.lanes)
            raise self._blame(fault, w, self._barrier_of(w))

    def _check_progress(self) -> None:
        """Waves that come round to the same state with nothing stored will do so for ever."""
        first = self._aside[0]
        state = (first.batch.stores, [(w.pc, w.state()) for w in self._aside])
        if state == self._last_round:
            meanwhile = _meanwhile(self._waiting_barrier())
            fault = Fault(f"an endless loop would exhaust any step budget{meanwhile}")
            raise self._blame(fault, first, self._address_of(first))
        self._last_round = state

    def _waiting_barrier(self) -> int | None:
        return self._barrier_of(self._at_barrier[0]) if self._at_barrier else None


def exhausted(budget: int, barrier: int | None) -> Fault:
    spent = f"a wave has run more than {budget:,} instructions"
    return Fault(f"the step budget is exhausted: {spent}{_meanwhile(barrier)}")


def differing_barriers(other: int, element: int) -> Fault:
    cause = f"another wave of the workgroup waits at a different one, at {other:#x}"
    return Fault(f"the barrier cannot complete: {cause}", element)


def _meanwhile(barrier: int | None) -> str:
    return "" if barrier is None else f"; meanwhile the barrier at {barrier:#x} cannot complete"
