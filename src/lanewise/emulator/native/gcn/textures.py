"""Image and typed buffer instructions."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from lanewise.emulator.native import texture_unit
from lanewise.emulator.texture import images
from lanewise.emulator.texture.texels import View
from lanewise.emulator.translate.step import Step
from lanewise.emulator.translate.textures import Fetch, formatted_fetch, image_fetch
from lanewise.emulator.vector import Vector
from lanewise.isa.opcodes import Format


@dataclass(frozen=True, slots=True)
class _Unit:
    """Instructions that differ only in their registers are equal."""

    form: tuple[object, ...]
    fetch: Fetch = field(compare=False)

    def __call__(self, view: View, words: list[int], operands: list[Vector]) -> Any:
        return self.fetch.execute(view, words, operands)


def access(step: Step, w: Any) -> None:
    fetch = image_fetch(step, None) if step.opcode.format is Format.MIMG else formatted_fetch(step)
    writers = [step.write(dword) for to in step.instruction.defs for dword in step.dwords(to)]
    counts = len(fetch.descriptor), len(fetch.operands)
    unit = _Unit((step.target.name, step.name, *counts, *step.modifiers.items()), fetch)
    described = texture_unit.Access(unit, len(writers), images.has_implicit_level(step.name))
    w.sees_all_lanes = described.reads_quads
    words, operands = ([read(w) for read in each] for each in (fetch.descriptor, fetch.operands))
    results = texture_unit.run(w.f, described, words, w.active, operands)
    for write, result in zip(writers, results, strict=True):
        write(w, result)
