"""Buffer loads and stores that convert a texel format: `*_format_*` and `tbuffer_*`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.emulator.texture import texels
from lanewise.emulator.texture.descriptors import Bounds, BufferDescriptor, split_swizzle
from lanewise.emulator.texture.formats import (
    Format,
    Words,
    apply_swizzle,
    check_d16,
    fill_components,
    pack_halves,
    undo_swizzle,
    unpack_halves,
)
from lanewise.emulator.texture.numbering import format_of, instruction_format
from lanewise.emulator.texture.surface import Integers, Mask
from lanewise.emulator.texture.texels import Store, View
from lanewise.errors import ExecutionError
from lanewise.isa.targets import Target


def load_formatted(
    target: Target,
    view: View,
    words: Sequence[int],
    index: Words,
    offset: Words,
    soffset: Words | int,
    components: int,
    format: int | None = None,
    d16: bool = False,
) -> list[Words]:
    """A texel that is out of range reads as zero, except where the swizzle selects one."""
    descriptor = BufferDescriptor.unpack(words, target.generation)
    zero = np.zeros_like(index)
    if not descriptor.format:
        return [zero] * ((components + 1) // 2 if d16 else components)
    form, swizzle = _conversion(target, descriptor, format, d16)
    place = _locate(target, descriptor, form, index, offset, soffset)
    found = form.decode(texels.read(view, Store(descriptor.base, form.size), *place))
    results = [words | zero for words in apply_swizzle(found, swizzle, form.one)[:components]]
    return pack_halves(results, form) if d16 else results


def store_formatted(
    target: Target,
    view: View,
    words: Sequence[int],
    index: Words,
    offset: Words,
    soffset: Words | int,
    data: Sequence[Words],
    format: int | None = None,
    d16: bool = False,
) -> None:
    """Writes whole texels, and drops those that are out of range."""
    descriptor = BufferDescriptor.unpack(words, target.generation)
    if not descriptor.format:
        return
    form, swizzle = _conversion(target, descriptor, format, d16)
    place = _locate(target, descriptor, form, index, offset, soffset)
    data = unpack_halves(data, form.numeric) if d16 else data
    components = fill_components(dict(enumerate(data)), target.generation)
    dwords = form.encode(undo_swizzle(components, swizzle))
    texels.write(view, Store(descriptor.base, form.size), *place, dwords)


def _conversion(
    target: Target, descriptor: BufferDescriptor, field: int | None, d16: bool
) -> tuple[Format, Sequence[int]]:
    check_d16(d16, target.generation)
    if field is None:
        form = format_of(target.generation, descriptor.format, descriptor.number_format)
        return form, split_swizzle(descriptor.swizzle)
    form = instruction_format(target.generation, field)
    return form, form.swizzle


def _locate(
    target: Target,
    descriptor: BufferDescriptor,
    form: Format,
    index: Words,
    offset: Words,
    soffset: Words | int,
) -> tuple[Integers, Mask]:
    if descriptor.swizzle_enable or descriptor.add_tid:
        raise ExecutionError("the emulator cannot convert formats in a swizzled buffer")
    position = index.astype(np.int64) * descriptor.stride + offset + soffset
    bounds = descriptor.bounds(target.generation)
    if bounds == Bounds.RAW:
        return position, position + form.size <= descriptor.records
    if bounds == Bounds.NONE:
        return position, (position >= 0) & (descriptor.records != 0)
    inside = index < descriptor.records
    if bounds == Bounds.INDEX_AND_OFFSET:
        inside &= offset < descriptor.stride
    return position, inside
