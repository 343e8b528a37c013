"""Interpolation, parameter loads and exports."""

from __future__ import annotations

from functools import partial

import numpy as np

from lanewise.emulator.checks.undefined import undefined_fault
from lanewise.emulator.graphics.stage import (
    DEPTH,
    POSITION,
    PRIMITIVE,
    Stage,
    late_export,
)
from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.translate import alu
from lanewise.emulator.translate.step import Binder, Reader, Run, Step
from lanewise.emulator.vector import F32
from lanewise.emulator.waves import Waves, whole_quads
from lanewise.isa.instruction import M0, Reg
from lanewise.isa.names import EXPORT_TARGETS
from lanewise.isa.targets import Feature

_P0, _P10, _P20 = range(3)
_MOVED = (_P10, _P20, _P0)  # By the operand of v_interp_mov_f32.


def _stage(w: Waves) -> Stage:
    if w.batch.stage is None:
        raise Fault("only a vertex or pixel shader can execute this instruction")
    return w.batch.stage


def _parameter(step: Step, part: int | Array) -> Reader:
    slot, channel = step.modifiers.get("attr", 0), step.modifiers.get("attr_chan", 0)
    m0 = step.deciding(Reg(M0))
    return lambda w: _stage(w).parameter(w.ids, slot, channel, part, m0(w))


def _as_float(read: Reader) -> Reader:
    return lambda w: read(w).view(F32)


def _interpolate(slope: int, step: Step) -> Run:
    (result,), (weight,) = step.instruction.defs, step.instruction.uses
    if slope == _P10 and result == weight and step.target.has(Feature.INTERPOLATION_OVERLAP_BUG):
        raise Fault("hazard InterpolationOverlap: v_interp_p1_f32 overwrites its source")
    start = _parameter(step, _P0) if slope == _P10 else step.read(result)
    sources = [_parameter(step, slope), step.read(weight), start]
    return alu.bind_fma(step, [_as_float(source) for source in sources])


def _move_parameter(step: Step) -> Run:
    chosen = step.immediate(step.instruction.uses[0])
    if chosen >= len(_MOVED):
        step.unsupported("this operand")
    read, write = _parameter(step, _MOVED[chosen]), step.write(step.instruction.defs[0])
    return lambda w: write(w, read(w))


def _load_parameter(step: Step) -> Run:
    """It writes the whole of each quad that has a lane on."""
    read = _parameter(step, np.arange(step.lanes) % 4 % 3)
    number = step.register(step.instruction.defs[0]).first
    old = step.kept(number)
    step.writes |= 1 << number
    step.crosses_lanes()

    def run(w: Waves) -> None:
        w.registers[number] = np.where(whole_quads(w.active), read(w), old(w))

    return run


def _interpolate_in_registers(quad_lanes: tuple[int | None, ...], step: Step) -> Run:
    """`quad_lanes` has the lane of the quad that each source comes from, even if it is off."""
    step.crosses_lanes()

    def source(index: int, lane: int | None) -> Reader:
        read = alu.float_source(step, index, step.instruction.uses[index])
        lanes = np.arange(step.lanes) & ~3 | (lane or 0)
        return read if lane is None else lambda w: read(w).take(lanes, 1)

    return alu.bind_fma(step, [source(*pair) for pair in enumerate(quad_lanes)])


def _second_step(step: Step) -> Run:
    if step.target.has(Feature.PARAMETER_LOADS):
        return _interpolate_in_registers((_P20, None, None), step)
    return _interpolate(_P20, step)


def exported(step: Step) -> dict[int, Reg]:
    """The source of each channel that an export sends."""
    operands = step.instruction.uses[:: 2 if step.modifiers.get("compr") else 1]
    return {at: step.register(use) for at, use in enumerate(operands) if use is not None}


def _export(step: Step) -> Run:
    target, done = step.modifiers.get("target", 0), bool(step.modifiers.get("done"))
    sources = exported(step)
    readers = {at: step.read(source) for at, source in sources.items()}
    leads_to_done = target < PRIMITIVE  # Parameters and primitives have no part in ending a wave.
    # Varyings, point sizes and clip distances may go unread.
    must_be_defined = list(sources.values()) if target <= POSITION else []
    step.repeatable = False

    def run(w: Waves) -> None:
        stage = _stage(w)
        check_export(step, stage, target, bool(sources))
        if leads_to_done and stage.done[w.ids].any():
            raise late_export()
        live = w.active & stage.live[w.ids]
        for source in must_be_defined:
            if w.suspect >> source.first & 1:
                _refuse_undefined(w, source.first, live)
        export = stage.export(target)
        export.sent[w.ids] |= w.active
        for at, read in readers.items():
            channel = export.channel(at)
            channel[w.ids] = read(w) if w.full else np.where(w.active, read(w), channel[w.ids])
        if done and leads_to_done:
            stage.done[w.ids], stage.survivors[w.ids] = True, live

    return run


def check_export(step: Step, stage: Stage, target: int, has_data: bool) -> None:
    modifiers, name = step.modifiers, EXPORT_TARGETS.get(target, f"target {target}")
    if target not in stage.targets:
        raise Fault(f"nothing is set up to receive an export to {name}")
    if target >= POSITION or step.target.has(Feature.PRIMITIVE_SHADERS):
        return
    if modifiers.get("done") and not modifiers.get("vm"):
        raise Fault("a pixel shader's last export needs vm, or its discards are lost")
    is_packed = bool(stage.packed_targets >> target & 1)
    if has_data and target < DEPTH and bool(modifiers.get("compr")) != is_packed:
        raise Fault(f"{name} is set up for {'half floats' if is_packed else '32-bit values'}")


def _refuse_undefined(w: Waves, number: int, live: Array) -> None:
    undefined = w.doubt(number).any(0) & live
    if undefined.any():
        raise undefined_fault(number, "is exported", int(undefined.argmax()))


BINDERS: dict[str, Binder] = {
    "v_interp_p1_f32": partial(_interpolate, _P10),
    "v_interp_p10_f32": partial(_interpolate_in_registers, (_P10, None, _P0)),
    "v_interp_p2_f32": _second_step,
    "v_interp_mov_f32": _move_parameter,
    "lds_param_load": _load_parameter,
    "exp": _export,
}
