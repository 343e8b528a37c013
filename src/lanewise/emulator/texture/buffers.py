"""Buffer loads and stores that convert a texel format: `*_format_*` and `tbuffer_*`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.emulator.texture.descriptors import Bounds, BufferDescriptor, split_swizzle
from lanewise.emulator.texture.formats import (
    Bytes,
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
from lanewise.emulator.texture.surface import Integers, Mask, View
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
    texels = np.zeros((len(index), 4), np.uint32)
    if not descriptor.format:
        return list(texels.T[: (components + 1) // 2 if d16 else components])
    form, swizzle = _conversion(target, descriptor, format, d16)
    address, inside = _locate(target, descriptor, form, index, offset, soffset)
    if inside.any():
        window, places = _window(view, address[inside], form.size, write=False)
        texels[inside] = form.decode(window[places])
    results = list(apply_swizzle(texels, swizzle, form.one).T[:components])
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
    address, inside = _locate(target, descriptor, form, index, offset, soffset)
    if inside.any():
        data = unpack_halves(data, form.numeric) if d16 else data
        components = fill_components(dict(enumerate(data)), target.generation)
        window, places = _window(view, address[inside], form.size, write=True)
        window[places] = form.encode(undo_swizzle(components[inside], swizzle))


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
    within = index.astype(np.int64) * descriptor.stride + offset
    address = descriptor.base + within + soffset
    bounds = descriptor.bounds(target.generation)
    if bounds == Bounds.RAW:
        return address, within + soffset + form.size <= descriptor.records
    if bounds == Bounds.NONE:
        return address, np.full(len(index), descriptor.records != 0)
    inside = index < descriptor.records
    if bounds == Bounds.INDEX_AND_OFFSET:
        inside &= offset < descriptor.stride
    return address, inside


def _window(view: View, address: Integers, size: int, write: bool) -> tuple[Bytes, Integers]:
    """The memory that the accesses span, and the places of each one's bytes in it."""
    low = int(address.min())
    window = view(low, int(address.max()) + size - low, write)
    return window, (address - low)[:, None] + np.arange(size)
