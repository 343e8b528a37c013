"""Moves between VGPRs that M0 chooses."""

from __future__ import annotations

from typing import Any

from lanewise.emulator.memory import Fault
from lanewise.emulator.native.builder import Function
from lanewise.emulator.native.values import UntraceableError
from lanewise.emulator.translate.step import Step
from lanewise.emulator.vector import U32, U64, Vector, select
from lanewise.isa.instruction import M0, VGPR0, Reg

_RELATIVE = {"v_movrels_b32": (1, 0), "v_movreld_b32": (0, 1), "v_movrelsd_b32": (1, 1)}


def _beyond(lane: int, number: int, allocated: int) -> Fault:
    return Fault(f"v{number} is beyond the {allocated} VGPRs that the kernel allocates")


def indexed_move(step: Step, w: Any, vgprs: int) -> None:
    f: Function = w.f
    m0 = f.value(w[M0], U64)
    if step.modifiers.keys() - {"e64"}:
        raise UntraceableError("modifiers on a relative move")
    if step.mode.indexes_vgprs and step.name == "v_mov_b32":
        distances = [(m0 & 0xFF) * (m0 >> bit & 1) for bit in (12, 15)]
    elif not step.mode.indexes_vgprs and step.name in _RELATIVE:
        distances = [m0 * moves for moves in _RELATIVE[step.name]]
    else:
        raise UntraceableError(step.name)
    source, destination = step.instruction.uses[0], step.register(step.instruction.defs[0])
    in_vgpr = isinstance(source, Reg) and source.first >= VGPR0
    value = None if in_vgpr else step.read(source)(w)
    first = w.routine.indexed(range(VGPR0, VGPR0 + vgprs))

    def address(register: Reg, distance: Vector) -> Vector:
        number = distance + (register.first - VGPR0)
        f.fail_if(number >= vgprs, _beyond, number, vgprs)
        return first + select(number < vgprs, number, 0) * (4 * f.lanes)

    if value is None:
        value = f.load(address(step.register(source), distances[0]), U32, wide=True)
    place = address(destination, distances[1])
    f.store(place, select(w.active, value, f.load(place, U32, wide=True)))
