"""Addressing through a buffer descriptor, with the hardware's range checks."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.texture.descriptors import Bounds, BufferDescriptor
from lanewise.emulator.translate.spaces import flat_indices, in_scratch
from lanewise.emulator.translate.step import Reader, Step
from lanewise.emulator.translate.transfer import Locate, Piece
from lanewise.emulator.vector import I64, U32
from lanewise.emulator.waves import SCRATCH_ADDRESS, SCRATCH_CONTENTS, Waves
from lanewise.isa.instruction import Reg

_UNLIMITED = 1 << 62


class Operands(NamedTuple):
    descriptor: list[Reader]
    element: Reader
    offset: Reader  # With the instruction's own offset added, wrapping at 32 bits.
    scalar_offset: Reader


def read_operands(step: Step) -> Operands:
    address, descriptor, scalar_offset = step.instruction.uses[-3:]
    if any(step.modifiers.get(name) for name in ("tfe", "lds")):
        step.unsupported("tfe or lds on a buffer instruction")
    parts = step.dwords(address) if isinstance(address, Reg) else []
    index = step.deciding(parts[0] if step.modifiers.get("idxen") else None)
    offset = step.deciding(parts[-1] if step.modifiers.get("offen") else None)
    immediate = step.modifiers.get("offset", 0)
    return Operands(
        [step.deciding(word) for word in step.dwords(descriptor)],
        index,
        (lambda w: offset(w) + immediate) if immediate else offset,
        step.deciding(scalar_offset),
    )


class _Layout(NamedTuple):
    """What the waves' descriptors say. An array has a row for each wave, or one for all."""

    base: Array
    stride: Array
    index_limit: Array
    offset_limit: Array
    byte_limit: Array  # For the index, the offset and the scalar offset together.
    interleaved: int  # How many indices share each row of dwords; 0 unless swizzled.
    adds_lane: bool


@lru_cache(maxsize=64)
def _layout(generation: int, *words: bytes) -> _Layout:
    columns = np.array([np.frombuffer(word, U32) for word in words], I64)
    if (columns == columns[:, :1]).all():
        columns = columns[:, :1]

    def field(name: str) -> Array:
        first, width = BufferDescriptor.fields(generation)[name]
        return columns[first // 32, :, None] >> first % 32 & (1 << width) - 1

    stride, swizzled, adds_lane = field("stride"), field("swizzle_enable") != 0, field("add_tid")
    records = field("records") * (field("format") != 0)
    interleaved = swizzled * (8 << field("index_stride"))
    if generation >= 10:
        bounds = field("oob_select")
    else:
        bounds = np.where((stride == 0) | (generation == 8) & ~swizzled, Bounds.RAW, Bounds.INDEX)
    if np.ptp(interleaved) or np.ptp(adds_lane):
        raise Fault("the emulator needs all waves to agree on whether a buffer is swizzled")
    raw = (bounds == Bounds.RAW) & ~((interleaved != 0) & (stride != 0))
    by_index = ~raw & (bounds != Bounds.NONE)
    return _Layout(
        base=(columns[1, :, None] & 0xFFFF) << 32 | columns[0, :, None],
        stride=stride,
        index_limit=np.where(by_index | (records == 0), records, _UNLIMITED),
        offset_limit=np.where(by_index & (bounds != Bounds.INDEX), stride, _UNLIMITED),
        byte_limit=np.where(raw, records, _UNLIMITED),
        interleaved=int(interleaved[0, 0]),
        adds_lane=bool(adds_lane[0, 0]),
    )


def locator(step: Step, size: int) -> Locate:
    """An access that is partly in range is checked a dword at a time, unless it is an atomic."""
    operands, lane = read_operands(step), np.arange(step.lanes)
    indexed = bool(step.modifiers.get("idxen"))
    unit = size if "atomic" in step.opcode.flags else min(size, 4)
    generation = step.target.generation
    if step.modifiers.get("addr64"):
        return _pointer_locator(step, operands, size)
    step.keeps |= SCRATCH_CONTENTS

    def locate(w: Waves) -> list[Piece]:
        layout = _layout(generation, *[word(w).tobytes() for word in operands.descriptor])
        offset, scalar_offset = operands.offset(w), operands.scalar_offset(w)
        base = layout.base + scalar_offset
        if layout.adds_lane and layout.base[0, 0] >> 47 == SCRATCH_ADDRESS >> 47:
            if layout.interleaved != step.lanes or indexed:
                raise Fault("stray scratch access: the descriptor does not interleave the lanes")
            return [in_scratch(w, w.active, base, offset, size)]
        index = operands.element(w) + lane if layout.adds_lane else operands.element(w)
        record = index * layout.stride
        checked = record + scalar_offset if generation >= 8 else record
        limit = np.minimum(layout.offset_limit, layout.byte_limit - checked)
        room = limit * (index < layout.index_limit) - offset
        if not layout.interleaved and not np.count_nonzero((room < size) & w.active):
            return [
                Piece(w.batch.memory, w.active_lanes, w.of_active(base + record + offset), 0, size)
            ]
        pieces = []
        for start in range(0, size, unit):
            lanes = flat_indices(w.active & (room >= start + unit))
            addresses = w.spread(base + _position(layout, index, offset.astype(I64) + start))
            pieces.append(Piece(w.batch.memory, lanes, addresses.reshape(-1)[lanes], start, unit))
        return pieces

    return locate


def _pointer_locator(step: Step, operands: Operands, size: int) -> Locate:
    """GFX6 and GFX7 can add a 64-bit address, and then check no range."""
    pointer = step.deciding(step.instruction.uses[-3], 8)

    def locate(w: Waves) -> list[Piece]:
        words = (word(w).tobytes() for word in operands.descriptor)
        base = _layout(step.target.generation, *words).base + operands.scalar_offset(w)
        addresses = base + operands.offset(w) + pointer(w).view(I64)
        return [Piece(w.batch.memory, w.active_lanes, w.of_active(addresses), 0, size)]

    return locate


def _position(layout: _Layout, index: Array, offset: Array) -> Array:
    if not layout.interleaved:
        return index * layout.stride + offset
    block, within = np.divmod(index, layout.interleaved)
    rows = block * layout.stride + (offset & ~3)
    return rows * layout.interleaved + within * 4 + (offset & 3)
