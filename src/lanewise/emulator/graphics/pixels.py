"""Runs a pixel shader over quads."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from lanewise.emulator.graphics.program import Program
from lanewise.emulator.graphics.shading import Name, Shading
from lanewise.emulator.graphics.stage import DEPTH, NULL, Stage, primitive_mask
from lanewise.emulator.memory import Array
from lanewise.emulator.vector import F32, U32
from lanewise.emulator.waves import Batch, whole_quads
from lanewise.isa.instruction import VGPR0
from lanewise.isa.targets import Feature


@dataclass(slots=True)
class Pixels:
    """Each array has an element for each lane. A quad is four in a row, its upper two first."""

    covered: Array  # The others are helpers.
    primitive: Array
    perspective: Array  # Two rows: the weights of the second and third vertices.
    linear: Array
    position: Array  # Four rows: the centre, the depth and w.
    front_facing: Array

    def without_empty_quads(self) -> Pixels:
        kept = whole_quads(self.covered[None])[0]
        if kept.all():
            return self
        return Pixels(*(getattr(self, field.name)[..., kept] for field in fields(self)))


@dataclass(slots=True)
class Shaded:
    survivors: Array
    exports: dict[int, dict[int, Array]]  # The dwords, by target and channel.

    def collect(self, program: Shading, batch: Batch, lanes: slice) -> None:
        stage, size = batch.stage, lanes.stop - lanes.start
        assert stage is not None
        self.survivors[lanes] = stage.survivors.reshape(-1)[:size]
        for target, export in stage.exports.items():
            missing = stage.survivors & ~export.sent
            program.require_none(batch, missing, "it was off during one of the exports")
            for at, channel in export.channels.items():
                channels = self.exports.setdefault(target, {})
                if at not in channels:
                    channels[at] = np.zeros(len(self.survivors), U32)
                channels[at][lanes] = channel.reshape(-1)[:size]


def shade_pixels(program: Program, pixels: Pixels, parameters: Array, name: Name) -> Shaded:
    """`parameters` is shaped (slots, 4, 3, primitives), and holds the bits of P0, P10 and P20."""
    count, inputs = len(pixels.covered), _input_registers(program.wiring.pixel_inputs, pixels)
    has_null = not program.target.has(Feature.PRIMITIVE_SHADERS)
    targets = frozenset([*range(DEPTH + 1), *[NULL] * has_null])
    shaded = Shaded(np.zeros(count, bool), {})
    for lanes in program.batches(count):
        covered = program.by_wave(pixels.covered[lanes])
        primitives = program.by_wave(pixels.primitive[lanes])
        stage = Stage(True, covered, targets, program.wiring.packed_colors, primitives, parameters)
        waves = program.start(stage, lanes.start)
        waves.set(program.user_sgprs, primitive_mask(waves.ids))
        for number, values in enumerate(inputs, VGPR0):
            waves.set(number, program.by_wave(values[lanes]))
        program.run(waves, name, covered)
        shaded.collect(program, waves.batch, lanes)
    return shaded


def _input_registers(enabled: int, pixels: Pixels) -> list[Array]:
    """In the order of SPI_PS_INPUT_ENA. The one sample is at the centre, as is the centroid."""
    x, y, z, w = pixels.position
    zero = np.zeros(len(x), U32)
    by_bit = (
        *[pixels.perspective] * 3,
        (pixels.perspective[0] / w, pixels.perspective[1] / w, 1 / w) if enabled & 8 else (),
        *[pixels.linear] * 3,
        (zero,),
        *((value,) for value in (x, y, z, w, np.where(pixels.front_facing, 1.0, -1.0))),
        (zero,),
        (pixels.covered,),
    )
    chosen = (value for bit, values in enumerate(by_bit) if enabled >> bit & 1 for value in values)
    return [v.astype(F32).view(U32) if v.dtype.kind == "f" else v.astype(U32) for v in chosen]
