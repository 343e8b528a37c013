"""Reads an ALU instruction's sources, and writes its destination."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from lanewise.emulator.vector import U32, Vector, select
from lanewise.emulator.vliw import buffers
from lanewise.emulator.vliw.listing import Setup
from lanewise.emulator.vliw.machine import (
    ADDRESS,
    PREDICATE,
    PREVIOUS,
    QUEUES,
    Machine,
    Table,
    register,
    unsupported,
    word,
)
from lanewise.isa.vliw.alu import TRANS, Alu, IndexMode, Kind, Predicate, Source, Special
from lanewise.isa.vliw.control import Lock, LockMode

Reader = Callable[[Machine], Vector]
Writer = Callable[[Machine, Vector], None]

_SIGN = 0x80000000
LOCK_REGISTERS, LINE_REGISTERS = 32, 16
HEADS = {Special.LDS_OQ_A: 0, Special.LDS_OQ_B: 1}
POPS = {Special.LDS_OQ_A_POP: 0, Special.LDS_OQ_B_POP: 1}
WAVES_PER_ENGINE = 256

_SPECIALS: dict[int, Reader] = {
    Special.ONE_DBL_L: lambda w: word(0),
    Special.ONE_DBL_M: lambda w: word(0x3FF00000),
    Special.HALF_DBL_L: lambda w: word(0),
    Special.HALF_DBL_M: lambda w: word(0x3FE00000),
    Special.HW_WAVE_ID: lambda w: w.wave % WAVES_PER_ENGINE,
    Special.SE_ID: lambda w: w.wave // WAVES_PER_ENGINE,
}


@dataclass(slots=True)
class Clause:
    """What is known of an ALU clause when one of its packets is translated."""

    setup: Setup
    locks: tuple[Lock, ...]
    pushed: list[int] = field(default_factory=lambda: [0, 0])  # Into each LDS queue, so far.
    popped: list[int] = field(default_factory=lambda: [0, 0])

    def push(self, queue: int) -> int:
        """The latch for the next value that enters a queue."""
        self.pushed[queue] += 1
        return _queued(queue, self.pushed[queue] - 1)


def _queued(queue: int, position: int) -> int:
    return QUEUES + 2 * position + queue


def chosen_lanes(w: Machine, alu: Alu) -> Vector:
    """Where a predicated instruction runs, if the lane is active."""
    return w.get(PREDICATE) if alu.predicate is Predicate.ONE else ~w.get(PREDICATE)


def enabled_lanes(w: Machine, alu: Alu) -> Vector:
    if alu.predicate is Predicate.OFF:
        return w.active
    return w.active & w.defined(chosen_lanes(w, alu), w.active, "a predicate")


def reader(source: Source, alu: Alu, clause: Clause) -> Reader:
    """The modifiers work on the sign bit, whatever the type."""
    read = _plain(source, alu, clause)
    if source.abs:
        return (lambda w: read(w) | _SIGN) if source.neg else (lambda w: read(w) & _SIGN - 1)
    return (lambda w: read(w) ^ _SIGN) if source.neg else read


def _plain(source: Source, alu: Alu, clause: Clause) -> Reader:
    kind, number = source.kind, source.number
    if kind is Kind.GPR:
        if source.relative:
            return _indexed_reader(source, alu, clause.setup)
        place = register(number, source.channel)
        return lambda w: w.read(place)
    if kind in (Kind.LITERAL, Kind.INLINE):
        value = word(number)
        return lambda w: value
    if kind in (Kind.PV, Kind.PS):
        return _latch(PREVIOUS + (TRANS if kind is Kind.PS else source.channel))
    if kind is Kind.KCACHE and not source.relative:
        return _constant(source, clause)
    if kind is Kind.PARAMETER:
        return lambda w: w.parameter(number, source.channel, 0)
    if kind is not Kind.SPECIAL:
        unsupported("the constant file, or relative addressing of constants")
    if (queue := (HEADS | POPS).get(Special(number))) is not None:
        return _latch(_queued(queue, clause.popped[queue]))
    return _SPECIALS.get(number) or unsupported(f"the source {Special(number).name}")


def _latch(latch: int) -> Reader:
    return lambda w: w.get(latch)


def _constant(source: Source, clause: Clause) -> Reader:
    which, offset = divmod(source.number, LOCK_REGISTERS)
    lock = clause.locks[which] if which < len(clause.locks) else Lock()
    if lock.mode is LockMode.LOOP_INDEX:
        unsupported("constants that follow the loop index")
    dword = 4 * (LINE_REGISTERS * lock.line + offset) + source.channel
    if not lock.buffer_index:
        return lambda w: w.constant(lock.buffer, dword)

    def read(w: Machine) -> Vector:
        buffer = buffers.bound(w, Table.CONSTANT_BUFFER, lock.buffer, lock.buffer_index)
        return buffer.load(w, word(4 * dword), U32, w.active)

    return read


def _gpr(first: int, alu: Alu) -> Reader:
    """An index beyond AR's nine bits becomes -256, which is as far out of range."""
    if alu.index_mode > IndexMode.AR_W:
        unsupported("addressing by the loop index, or of shared registers")
    latch = ADDRESS + alu.index_mode
    return lambda w: w.get(latch) + first


def _indexed_reader(source: Source, alu: Alu, setup: Setup) -> Reader:
    gpr_of = _gpr(source.number, alu)

    def read(w: Machine) -> Vector:
        enabled = enabled_lanes(w, alu)
        gpr = w.defined(gpr_of(w), enabled, "a register's index")
        return w.read_indexed(source.channel, gpr, enabled & (gpr < setup.gprs))

    return read


def writer(alu: Alu, setup: Setup) -> Writer:
    place = register(alu.register, alu.channel)
    if alu.relative:
        return _indexed_writer(alu, setup)
    if alu.predicate is Predicate.OFF:
        return lambda w, value: w.write(place, value)
    return lambda w, value: w.write(place, select(chosen_lanes(w, alu), value, w.read(place)))


def _indexed_writer(alu: Alu, setup: Setup) -> Writer:
    gpr_of = _gpr(alu.register, alu)
    stray = f"stray index: writes GPR {{}}, beyond the {setup.gprs} GPRs that the shader allocates"

    def write(w: Machine, value: Vector) -> None:
        enabled = enabled_lanes(w, alu)
        gpr = w.defined(gpr_of(w), enabled, "a register's index")
        w.refuse(enabled & (gpr >= setup.gprs), stray, gpr)
        w.write_indexed(alu.channel, gpr, value, enabled)

    return write
