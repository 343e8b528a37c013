"""Runs a vertex shader: as the plain stage, or from GFX11 on as a pass-through primitive shader."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from lanewise.emulator.graphics.program import Program
from lanewise.emulator.graphics.shading import Name, Shading
from lanewise.emulator.graphics.stage import PARAMETER, POSITION, PRIMITIVE, Stage
from lanewise.emulator.memory import Array
from lanewise.emulator.texture.descriptors import Bounds, BufferDescriptor
from lanewise.emulator.texture.formats import Format, Numeric
from lanewise.emulator.texture.numbering import numbers
from lanewise.emulator.vector import U32
from lanewise.emulator.waves import Batch, Waves
from lanewise.interface import ATTRIBUTE_RING_BINDING, Wiring
from lanewise.isa.instruction import VGPR0
from lanewise.isa.targets import Feature

_WAVE_INFO, _RING_OFFSET, _FIRST_USER_SGPR = 3, 5, 8
_RING_UNIT = 512
_SLOT_BYTES = 16


@dataclass(slots=True)
class Vertices:
    """Bits, shaped (slots, 4, vertices). What the shader does not write is zero."""

    positions: Array
    parameters: Array

    @staticmethod
    def blank(wiring: Wiring, count: int) -> Vertices:
        positions, parameters = len(wiring.positions), len(wiring.parameters)
        return Vertices(np.zeros((positions, 4, count), U32), np.zeros((parameters, 4, count), U32))


def shade_vertices(program: Program, vertex_ids: Array, instance_ids: Array) -> Vertices:
    wiring, count = program.wiring, len(vertex_ids)
    shaded = Vertices.blank(wiring, count)
    exported = dict(enumerate(shaded.positions, POSITION))
    is_primitive_shader = program.target.has(Feature.PRIMITIVE_SHADERS)
    if not is_primitive_shader:
        exported.update(enumerate(shaded.parameters, PARAMETER))
    targets = frozenset([*exported, *[PRIMITIVE] * is_primitive_shader])
    ring = _make_ring(program, min(-(-count // program.lanes), program.batch_waves))
    name = partial(vertex_name, vertex_ids, instance_ids)
    for lanes in program.batches(count):
        size = lanes.stop - lanes.start
        stage = Stage(False, program.by_wave(np.ones(size, bool)), targets, ring=ring)
        waves = program.start(stage, lanes.start, _FIRST_USER_SGPR * is_primitive_shader)
        for number, ids in zip(_id_registers(program), (vertex_ids, instance_ids), strict=True):
            waves.set(VGPR0 + number, program.by_wave(ids[lanes]))
        if is_primitive_shader:
            _run_primitive_shader(program, stage, waves, name)
        else:
            program.run(waves, name, stage.live)
        collect_exports(program, waves.batch, lanes, exported)
        if ring:
            stored = (
                program.memory.view(ring.start).view(U32).reshape(-1, len(wiring.parameters), 4)
            )
            shaded.parameters[:, :, lanes] = stored[:size].transpose(1, 2, 0)
    return shaded


def collect_exports(program: Shading, batch: Batch, lanes: slice, slots: dict[int, Array]) -> None:
    """`slots` has the place of what each target receives."""
    stage = batch.stage
    assert stage is not None
    for target, slot in slots.items():
        export = stage.export(target)
        program.require_none(batch, stage.live & ~export.sent, "an export is missing")
        for at, channel in export.channels.items():
            slot[at, lanes] = channel.reshape(-1)[: lanes.stop - lanes.start]


def vertex_name(vertex_ids: Array, instance_ids: Array, lane: int) -> str:
    if lane >= len(vertex_ids):
        return "a lane with no vertex"
    instance = f" of instance {instance_ids[lane]}" if instance_ids[-1] else ""
    return f"vertex {vertex_ids[lane]}{instance}"


def _id_registers(program: Program) -> tuple[int, int]:
    if not program.target.has(Feature.PRIMITIVE_SHADERS):
        return 0, 3
    return (3, 4) if program.target.has(Feature.COMPACT_VERTEX_INPUTS) else (5, 8)


def _make_ring(program: Program, waves: int) -> range:
    """Allocates the attribute ring, and puts its descriptor among the arguments."""
    binding = next(
        (b for b in program.interface.bindings if b.name == ATTRIBUTE_RING_BINDING), None
    )
    if binding is None:
        return range(0)
    stride, generation = _SLOT_BYTES * len(program.wiring.parameters), program.target.generation
    size = waves * program.lanes * stride
    address = program.memory.allocate("the attribute ring", size)
    descriptor = BufferDescriptor(
        base=address,
        stride=stride,
        records=program.lanes,
        oob_select=Bounds.INDEX_AND_OFFSET,
        **numbers(generation)[Format((32,), Numeric.FLOAT)]._asdict(),
    )
    program.memory.write(program.arguments + binding.offset, descriptor.pack(generation))
    return range(address, address + size)


def _run_primitive_shader(program: Program, stage: Stage, waves: Waves, name: Name) -> None:
    """The rasteriser assembles its own primitives, so those here only prove that they pass."""
    vertices = stage.live.sum(1, keepdims=True)
    primitives, lane = -(-vertices // 3), np.arange(program.lanes)
    words = 3 * lane | (3 * lane + 1) % program.lanes << 10
    wave_bytes = program.lanes * _SLOT_BYTES * len(program.wiring.parameters)
    waves.set(_WAVE_INFO, vertices | primitives << 8)
    waves.set(_RING_OFFSET, waves.ids[:, None] * (wave_bytes // _RING_UNIT) | 1 << 16)
    waves.set(VGPR0, words)
    program.run(waves, name, None)
    export = stage.export(PRIMITIVE)
    wrong = (export.sent != (lane < primitives)) | export.sent & (export.channel(0) != words)
    program.require_none(waves.batch, wrong, "its lane has not passed its primitive on unchanged")
