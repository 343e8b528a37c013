"""Turns decoded instructions into closures over `Waves`: operands, modifiers and effects."""

from __future__ import annotations

from lanewise.emulator.translate import (
    alu,
    compound,
    control,
    graphics,
    lanes,
    lds,
    scalar_memory,
    textures,
    vmem,
)
from lanewise.emulator.translate.step import Step
from lanewise.isa.opcodes import Format

_BY_NAME = (
    compound.BINDERS
    | control.BINDERS
    | graphics.BINDERS
    | lanes.BINDERS
    | alu.BINDERS
    | scalar_memory.BINDERS
    | vmem.BINDERS
)
_BY_FORMAT = {
    Format.SMEM: scalar_memory.bind,
    Format.DS: lds.bind,
    Format.MUBUF: vmem.bind_buffer,
    Format.MTBUF: vmem.bind_buffer,
    Format.FLAT: vmem.bind_flat,
    Format.GLOBAL: vmem.bind_flat,
    Format.SCRATCH: vmem.bind_flat,
    Format.MIMG: textures.bind_image,
}


def translate(step: Step) -> Step:
    """Fill in what `step` does, and the registers that it touches."""
    bind = _BY_NAME.get(step.name) or _BY_FORMAT.get(step.opcode.format, alu.bind)
    indexed = step.mode.indexes_vgprs and step.name.startswith("v_")
    step.run = compound.bind_indexed(step, bind) if indexed else bind(step)
    step.touched |= step.reads | step.keeps | step.writes
    return step
