"""Addressing through a buffer descriptor, with the hardware's range checks."""

from __future__ import annotations

from collections.abc import Sequence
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


class Layout(NamedTuple):
    """What the waves' descriptors say. An array has a row for each wave, or one for all."""

    base: Array
    stride: Array
    index_limit: Array
    offset_limit: Array
    byte_limit: Array  # For the index, the offset and the scalar offset together.
    interleaved: Array  # How many indices share each row of dwords; 0 unless swizzled.
    adds_lane: Array

    def end(self, generation: int, index: Array, scalar_offset: Array) -> Array:
        """The offset at which the element's bytes go out of range."""
        record = index * self.stride
        checked = record + scalar_offset if generation >= 8 else record
        return np.minimum(self.offset_limit, self.byte_limit - checked) * (index < self.index_limit)

    def swizzled_position(self, index: Array, offset: Array) -> Array:
        block, within = index // self.interleaved, index % self.interleaved
        rows = block * self.stride + (offset & ~3)
        return rows * self.interleaved + within * 4 + (offset & 3)


def layout_of(generation: int, words: Sequence[Array]) -> Layout:
    """From a descriptor's dwords, as signed 64-bit vectors."""

    def field(name: str) -> Array:
        first, width = BufferDescriptor.fields(generation)[name]
        return words[first // 32] >> first % 32 & (1 << width) - 1

    stride, swizzled = field("stride"), field("swizzle_enable") != 0
    records = field("records") * (field("format") != 0)
    interleaved = swizzled * (8 << field("index_stride"))
    if generation >= 10:
        bounds = field("oob_select")
    else:
        bounds = np.where((stride == 0) | (generation == 8) & ~swizzled, Bounds.RAW, Bounds.INDEX)
    raw = (bounds == Bounds.RAW) & ~((interleaved != 0) & (stride != 0))
    by_index = ~raw & (bounds != Bounds.NONE)
    return Layout(
        base=(words[1] & 0xFFFF) << 32 | words[0],
        stride=stride,
        index_limit=np.where(by_index | (records == 0), records, _UNLIMITED),
        offset_limit=np.where(by_index & (bounds != Bounds.INDEX), stride, _UNLIMITED),
        byte_limit=np.where(raw, records, _UNLIMITED),
        interleaved=interleaved,
        adds_lane=field("add_tid") != 0,
    )


@lru_cache(maxsize=64)
def _layout(generation: int, *words: bytes) -> Layout:
    columns = np.array([np.frombuffer(word, U32) for word in words], I64)
    if (columns == columns[:, :1]).all():
        columns = columns[:, :1]
    layout = layout_of(generation, list(columns[:, :, None]))
    if np.ptp(layout.interleaved) or layout.adds_lane.any() != layout.adds_lane.all():
        raise Fault("the emulator needs all waves to agree on whether a buffer is swizzled")
    return layout._replace(
        interleaved=int(layout.interleaved[0, 0]), adds_lane=bool(layout.adds_lane[0, 0])
    )


def uninterleaved_scratch(lane: int | None = None) -> Fault:
    return Fault("stray scratch access: the descriptor does not interleave the lanes", lane)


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
                raise uninterleaved_scratch()
            return [in_scratch(w, w.active, base, offset, size)]
        index = operands.element(w) + lane if layout.adds_lane else operands.element(w)
        record = index * layout.stride
        room = layout.end(generation, index, scalar_offset) - offset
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


def _position(layout: Layout, index: Array, offset: Array) -> Array:
    if layout.interleaved:
        return layout.swizzled_position(index, offset)
    return index * layout.stride + offset
