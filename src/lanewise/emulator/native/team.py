"""Runs a translation over a batch of workgroups, with a thread for each core."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lanewise.emulator.memory import Array, Memory, aligned
from lanewise.emulator.native import layout
from lanewise.emulator.native.builder import Shape
from lanewise.emulator.native.compiler import compile_module
from lanewise.emulator.native.layout import REGION, TABLE, WAVE, WORKER, Status
from lanewise.emulator.native.routine import Routine
from lanewise.emulator.native.scheduler import scheduler
from lanewise.emulator.scheduling import differing_barriers, exhausted
from lanewise.emulator.vector import U64
from lanewise.emulator.waves import Batch
from lanewise.errors import BindingError

_CLAIM_LANES = 4096  # Enough that threads seldom meet at the counter.
_CLAIMS_EACH = 16  # At least, so that they finish together.
_POLL_SECONDS = 0.1
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_uint32)
_Schedule = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p)


class Translation:
    """A finished routine, compiled."""

    def __init__(self, routine: Routine) -> None:
        self.compiled = compile_module(routine.f.module, "routine")
        self.callbacks = routine.f.module.callbacks
        self.tables, self.counted = routine.tables, routine.counted
        self.registers = max(routine.registers, layout.REGISTERS)


@dataclass(slots=True)
class Job:
    batch: Batch
    step_budget: int
    translation: Translation
    # Shaped (groups or 1, waves of a group or 1, the row), and the same array when asked again.
    table: Callable[[Hashable], Array]
    # The address of the instruction at a key, and of the barrier before one.
    address_of: Callable[[int], int]
    barrier_before: Callable[[int], int]
    with_entry: Callable[[int], Translation] | None = None  # For a computed jump to a new key.
    # If not zero, workgroups may wait for each other, so this many take turns on one thread.
    together: int = 0
    advance: Callable[[float], None] = lambda groups_done: None
    tallies: dict[Translation, Array] = field(default_factory=dict)  # Rows of waves and lanes.
    lock: threading.Lock = field(default_factory=threading.Lock)  # Held to translate.
    in_use: set[object] = field(default_factory=set)  # Code that no cache may free yet.


class Visit(NamedTuple):
    """Which wave has called back, and from where."""

    job: Job
    address: int
    group: int
    wave: int


class WaveError(Exception):
    def __init__(self, cause: Exception, visit: Visit) -> None:
        self.cause, self.visit = cause, visit


def cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


def run(job: Job) -> None:
    """Raises the `WaveError` of the first workgroup that fails."""
    if max(job.batch.lds_bytes, job.batch.lanes * job.batch.scratch_bytes) >= 1 << 31:
        raise BindingError("a wave cannot have 2 GiB or more of LDS or of scratch")
    count = 1 if job.together else min(cores(), job.batch.workgroups)
    by_lanes = _CLAIM_LANES // (job.batch.waves_per_workgroup * job.batch.lanes)
    claim_size = job.together or max(
        min(by_lanes, job.batch.workgroups // (count * _CLAIMS_EACH)), 1
    )
    claims, regions = aligned(8).view(U64), _regions(job.batch.memory)
    workers = [_Worker(job, claims, claim_size, regions) for _ in range(count)]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            while not worker.finished.wait(_POLL_SECONDS):
                job.advance(max(int(claims[0]) - count * claim_size, 0))
    finally:  # After Ctrl-C too, no thread may outlive the memory that it uses.
        for worker in workers:
            worker.record["stop"] = 1
        for worker in workers:
            if worker.ident:
                worker.join()
    errors = [worker.error for worker in workers if worker.error]
    if errors:
        raise min(errors, key=lambda error: error.visit.group)
    for worker in workers:
        for translation, tally in worker.tallies.items():
            job.tallies[translation] = job.tallies.get(translation, 0) + tally


def _regions(memory: Memory) -> Array:
    """The last is empty, and stands for all slots beyond."""
    table = np.zeros(max(memory.regions, default=0) + 2, REGION)
    for slot, r in memory.regions.items():
        table[slot] = r.address, r.bytes.ctypes.data, r.size, r.size * r.writable
    return table


class _Worker(threading.Thread):
    def __init__(self, job: Job, claims: Array, claim_size: int, regions: Array) -> None:
        super().__init__(daemon=True)
        self.error: WaveError | None = None
        self.finished = threading.Event()
        self.tallies: dict[Translation, Array] = {}
        self.record = aligned(WORKER.itemsize).view(WORKER)
        self._job, self._claims = job, claims
        self._translation = job.translation
        self._schedule = _Schedule(scheduler().address)
        self._callback = _Callback(self._answer)
        self._arrays: dict[str, Array] = {}
        resident = min(job.together, job.batch.workgroups) or 1
        self._make_waves(resident)
        self._point(
            exchange=aligned(layout.EXCHANGE_SLOTS * layout.SLOT_BYTES),
            recent=aligned(layout.RECENT_BYTES),
            regions=regions,
            claims=claims,
        )
        self._set(
            callback=ctypes.cast(self._callback, ctypes.c_void_p).value or 0,
            last_slot=len(regions) - 1,
            slot_bits=job.batch.memory.slot_bits,
            code_base=job.batch.code_base,
            budget=min(job.step_budget, 1 << 62),
            checks=job.batch.checks,
            claim_size=claim_size,
            groups=job.batch.workgroups,
            most_resident=resident,
        )

    def _set(self, **fields: int) -> None:
        for name, value in fields.items():
            self.record[name] = value

    def _point(self, **arrays: Array) -> None:
        self._arrays.update(arrays)
        self._set(**{name: array.ctypes.data for name, array in arrays.items()})

    def _make_waves(self, groups: int) -> None:
        job = self._job
        stride = WAVE.itemsize + layout.register_offset(job.translation.registers, job.batch.lanes)
        lds_stride, scratch_stride = job.batch.lds_stride, job.batch.lanes * job.batch.scratch_bytes
        numbers = np.arange(groups * job.batch.waves_per_workgroup)
        self._point(
            waves=aligned(len(numbers) * stride),
            lds=aligned(groups * lds_stride),
            scratch=aligned(len(numbers) * scratch_stride),
        )
        self._set(
            wave_stride=stride,
            waves_per_group=job.batch.waves_per_workgroup,
            lds_bytes=job.batch.lds_bytes,
            lds_stride=lds_stride,
            scratch_bytes=job.batch.scratch_bytes,
            scratch_stride=scratch_stride,
        )
        self._waves = waves = np.ndarray(len(numbers), WAVE, self._arrays["waves"], 0, (stride,))
        group, waves["index"] = np.divmod(numbers, job.batch.waves_per_workgroup)
        waves["lds_base"] = self._arrays["lds"].ctypes.data + group * lds_stride
        waves["scratch_base"] = self._arrays["scratch"].ctypes.data + numbers * scratch_stride

    @property
    def _current(self) -> int:
        offset = max(self.record["current"].item() - self._arrays["waves"].ctypes.data, 0)
        return int(offset // self.record["wave_stride"].item())

    def run(self) -> None:
        job = self._job
        try:
            with np.errstate(all="ignore"):
                while (status := self._enter()) is Status.UNTRANSLATED:
                    assert job.with_entry
                    with self._job.lock:
                        self._translation = job.with_entry(int(self._waves["key"][self._current]))
            self._explain(status)
        except Exception as error:
            self._fail(error, job.address_of(int(self._waves["key"][self._current])))
        finally:
            self.finished.set()

    def _enter(self) -> Status:
        translation = self._translation
        with self._job.lock:
            self._tables = [self._job.table(name) for name in translation.tables]
        records = [
            (a.ctypes.data, *(a.strides[axis] * (a.shape[axis] > 1) for axis in (0, 1)))
            for a in self._tables
        ]
        tally = aligned(16 * translation.counted).view(U64).reshape(-1, 2)
        self._point(
            tables=np.array(records, TABLE), tallies=self.tallies.setdefault(translation, tally)
        )
        self._set(routine=translation.compiled.address)
        return Status(self._schedule(self.record.ctypes.data))

    def _explain(self, status: Status) -> None:
        job, wave = self._job, self._waves[self._current]
        if status is Status.OVER_BUDGET:
            waiting = self._waves[self._waves["status"] == Status.AT_BARRIER]
            keys = waiting["key"][waiting["group"] == wave["group"]].tolist()
            raise exhausted(job.step_budget, job.barrier_before(keys[0]) if keys else None)
        if status is Status.BARRIERS_DIFFER:
            other = job.barrier_before(self.record["other_barrier"].item())
            self._fail(differing_barriers(other, 0), job.barrier_before(int(wave["key"])))

    def _visit(self, address: int) -> Visit:
        wave = self._waves[self._current]
        return Visit(self._job, address, int(wave["group"]), int(wave["index"]))

    def _fail(self, cause: Exception, address: int) -> None:
        self.error = self.error or WaveError(cause, self._visit(address))
        self._set(stop=1)
        self._waves["limit"] = 0
        self._claims[0] = self._job.batch.workgroups

    def _answer(self, number: int, address: int) -> None:
        if self.error:
            return
        try:
            callback = self._translation.callbacks[number]
            given = enumerate(callback.arguments, callback.first_slot)
            arguments = [self._slot(*each).copy() for each in given]
            results = callback.action(self._visit(address), *arguments) or ()
            for at, (shape, result) in enumerate(
                zip(callback.results, results, strict=True), callback.first_slot
            ):
                self._slot(at, shape)[...] = result
        except Exception as error:  # It cannot pass through native code.
            self._fail(error, address)

    def _slot(self, number: int, shape: Shape) -> Any:
        dtype, wide = shape
        columns, start = self._job.batch.lanes if wide else 1, number * layout.SLOT_BYTES
        return np.ndarray((1, columns), dtype, self._arrays["exchange"], start)
