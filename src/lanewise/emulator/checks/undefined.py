"""Follows the bits of never-written registers until they decide something.

Beside the real run there are two imagined ones, in which unwritten registers hold other values.
A register's doubt is how it differs in them. An instruction that reads a doubtful register is
simply evaluated in all three, so a bit is undefined only if it really depends on garbage: masking,
selects and partial writes need no rules, and cannot raise a false alarm. The price is that a result
which happens to be the same in all three counts as defined.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.waves import (
    FRESH_DOUBT,
    OTHER_LANES,
    SCRATCH_CONTENTS,
    VGPRS,
    Registers,
    Waves,
    members,
)
from lanewise.isa.instruction import EXEC, FLAT_SCRATCH, M0, SCC, VCC, VGPR0
from lanewise.isa.opcodes import Unit

if TYPE_CHECKING:
    from lanewise.emulator.translate.step import Step

_NAMES = {
    VCC: "vcc_lo",
    VCC + 1: "vcc_hi",
    M0: "m0",
    EXEC: "exec_lo",
    EXEC + 1: "exec_hi",
    FLAT_SCRATCH: "flat_scratch_lo",
    FLAT_SCRATCH + 1: "flat_scratch_hi",
    SCC: "scc",
}


def register_name(number: int) -> str:
    return _NAMES.get(number) or (f"v{number - VGPR0}" if number >= VGPR0 else f"s{number}")


def undefined_fault(number: int, consequence: str, element: int) -> Fault:
    return Fault(
        f"undefined value: {register_name(number)} {consequence}, "
        f"but it comes from a register that was never written",
        element,
    )


def follow(step: Step, w: Waves) -> None:
    """Run a step that touches a suspect register."""
    sources = step.reads | step.keeps
    if w.suspect & sources & VGPRS:
        _acquit(w, w.suspect & sources & VGPRS)
    if w.suspect & step.decides:
        _refuse(w, w.suspect & step.decides, step)
    if step.touched & OTHER_LANES:
        doubtful = w.tainted & (sources | step.writes)
    else:
        doubtful = w.suspect & sources
    if doubtful and step.repeatable:
        _imagine(step, w)
    else:
        step.run(w)
        _define(w, w.suspect & step.writes)


def _doubtful_lanes(w: Waves, number: int) -> Array:
    doubt = w.doubts.get(number)
    lanes = np.ones(w.shape, bool) if doubt is None else np.logical_or(doubt[0], doubt[1])
    return lanes & w.active if number >= VGPR0 else w.spread(lanes)


def _acquit(w: Waves, registers: int) -> None:
    """Clear the suspicion of VGPRs whose undefined bits are all in inactive lanes."""
    for number in members(registers):
        if not np.count_nonzero(_doubtful_lanes(w, number)):
            w.suspect ^= 1 << number


def _refuse(w: Waves, registers: int, step: Step) -> None:
    if step.name.startswith("s_") or w.active_count:
        what = "a branch" if step.opcode.unit is Unit.BRANCH else "an access"
        for number in members(registers):
            if np.count_nonzero(lanes := _doubtful_lanes(w, number)):
                raise undefined_fault(number, f"decides {what}", int(lanes.argmax()))


def _forget(w: Waves, number: int) -> None:
    w.doubts.pop(number, None)
    w.tainted &= ~(1 << number)
    w.suspect &= ~(1 << number)


def _define(w: Waves, registers: int) -> None:
    for number in members(registers):
        if number < VGPR0 or w.full:
            _forget(w, number)
            continue
        doubt = w.doubts[number] = w.doubts.get(number, FRESH_DOUBT) & ~w.active_bits
        w.suspect ^= 1 << number
        if not np.count_nonzero(doubt):
            _forget(w, number)


def _imagine(step: Step, w: Waves) -> None:
    real, written = w.registers, members(step.writes)
    tainted = members(w.tainted & step.touched & ~SCRATCH_CONTENTS)
    outcomes = []
    try:
        for w.world in range(len(FRESH_DOUBT)):
            w.registers = imagined = Registers(real)
            imagined.shape = real.shape
            for number in tainted:
                imagined[number] = real[number] ^ w.doubts.get(number, FRESH_DOUBT)[w.world]
            step.run(w)
            outcomes.append(imagined)
    finally:
        w.registers, w.world = real, None
    step.run(w)
    for number in written:
        doubt = np.array([outcome[number] for outcome in outcomes]) ^ real[number]
        if not np.count_nonzero(doubt):
            _forget(w, number)
            continue
        w.doubts[number] = doubt
        w.tainted |= 1 << number
        w.suspect |= 1 << number
        if number in (EXEC, EXEC + 1):
            wave = int((doubt[0] | doubt[1]).argmax())
            lane = members(int(doubt[0, wave, 0] | doubt[1, wave, 0]))[0] + 32 * (number - EXEC)
            raise undefined_fault(number, "decides a branch", wave * step.lanes + lane)
