"""The loop that each host thread runs, as native code: it claims workgroups and runs their waves.

Its whole state is in the worker's record, so it can return to Python and be called again.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from lanewise.emulator.native.builder import Function, Module
from lanewise.emulator.native.compiler import Compiled, compile_module
from lanewise.emulator.native.layout import START, WAVE, Status
from lanewise.emulator.vector import BOOL, U32, U64, Vector, select
from lanewise.emulator.waves import POISON

_TURN = 4096  # Instructions, after which a wave that loops lets the others run.
_LINE = 64


@cache
def scheduler() -> Compiled:
    f = Function(Module(_LINE // 4), "i64 @schedule(ptr %worker)")
    with f.loop(lambda: True):
        with f.when(f.field("resident") == 0):
            _start_groups(f)
        unfinished = f.variable(False, BOOL)
        with f.each(f.field("resident")) as group:
            unfinished.set(unfinished.get() | _take_turns(f, group))
        f.set_field("resident", select(unfinished.get(), f.field("resident"), 0))
    f.do("unreachable")
    return compile_module(f.module, "schedule")


def _wave(f: Function, group: Vector, index: Vector) -> Vector:
    return f.field("waves") + (group * f.field("waves_per_group") + index) * f.field("wave_stride")


def _word(wave: Vector, name: str) -> Vector:
    assert WAVE.fields
    return wave + WAVE.fields[name][1]


def _start_groups(f: Function) -> None:
    with f.when(f.field("next_group") == f.field("last_group")):
        counter, size = f.pointer(f.field("claims")), f.field("claim_size")
        first = f.emit(U64, False, f"atomicrmw add {counter}, {size} monotonic", pure=False)
        with f.when(first >= f.field("groups")):
            f.leave(Status.ENDED)
        f.set_field("next_group", first)
        f.set_field("last_group", np.minimum(first + size, f.field("groups")))
    first = f.field("next_group")
    count = np.minimum(f.field("last_group") - first, f.field("most_resident"))
    f.set_field("resident", count)
    f.set_field("next_group", first + count)
    _poison(f, f.field("lds"), count * f.field("lds_stride"))
    _poison(f, f.field("scratch"), count * f.field("waves_per_group") * f.field("scratch_stride"))
    with f.each(count) as group, f.each(f.field("waves_per_group")) as index:
        wave = _wave(f, group, index)
        fields = {"status": Status.READY, "key": START, "steps": 0, "group": first + group}
        for name, value in fields.items():
            f.store(_word(wave, name), f.value(value, U64))


def _poison(f: Function, start: Vector, size: Vector) -> None:
    with f.each((size + (_LINE - 1)) // _LINE) as line:
        f.store(start + line * _LINE, f.value(POISON, U32, wide=True))


def _take_turns(f: Function, group: Vector) -> Vector:
    """Gives each ready wave a turn, then opens the barrier if it can. True if any has not ended."""
    seen = f.variable(0, U64)  # A bit for each status.
    with f.each(f.field("waves_per_group")) as index:
        wave = _wave(f, group, index)
        with f.when(f.load(_word(wave, "status"), U64) == Status.READY.value):
            _run(f, wave)
        seen.set(seen.get() | 1 << f.load(_word(wave, "status"), U64))
    statuses = seen.get() & ~np.uint64(1 << Status.ENDED)
    with f.when(statuses == 1 << Status.AT_BARRIER):
        _open_barrier(f, group)
    return statuses != 0


def _run(f: Function, wave: Vector) -> None:
    f.set_field("current", wave)
    limit = np.minimum(f.load(_word(wave, "steps"), U64) + _TURN, f.field("budget"))
    f.store(_word(wave, "limit"), limit)
    routine = f.pointer(f.field("routine")).split()[1]
    pointers = ", ".join(map(f.pointer, (wave, wave + WAVE.itemsize, f.field("tallies"))))
    status = f.emit(U64, False, f"call i64 {routine}(ptr %worker, {pointers})", pure=False)
    reasons = {
        Status.STOPPED: f.field("stop", volatile=True) != 0,
        Status.UNTRANSLATED: status == Status.UNTRANSLATED.value,
        Status.OVER_BUDGET: f.load(_word(wave, "steps"), U64) > f.field("budget"),
    }
    for reason, applies in reasons.items():
        with f.when(applies, rarely=True):
            f.leave(reason)
    f.store(_word(wave, "status"), status)


def _open_barrier(f: Function, group: Vector) -> None:
    """As on the hardware, a barrier does not wait for waves that have ended."""
    barrier = f.variable(START, U64)
    with f.each(f.field("waves_per_group")) as index:
        wave = _wave(f, group, index)
        with f.when(f.load(_word(wave, "status"), U64) == Status.AT_BARRIER.value):
            key, earlier = f.load(_word(wave, "key"), U64), barrier.get()
            with f.when((earlier != START) & (earlier != key) & (f.field("checks") != 0), True):
                f.set_field("current", wave)
                f.set_field("other_barrier", earlier)
                f.leave(Status.BARRIERS_DIFFER)
            barrier.set(key)
            f.store(_word(wave, "status"), f.value(Status.READY, U64))
