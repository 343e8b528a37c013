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
    format_of,
    pack_halves,
    undo_swizzle,
    unpack_halves,
)
from lanewise.emulator.texture.surface import Integers, Mask, View
from lanewise.errors import ExecutionError


def load_formatted(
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
    descriptor = BufferDescriptor.unpack(words)
    texels = np.zeros((len(index), 4), np.uint32)
    if not descriptor.format:
        return list(texels.T[: (components + 1) // 2 if d16 else components])
    form, swizzle = _conversion(descriptor, format)
    address, inside = _locate(descriptor, form, index, offset, soffset)
    if inside.any():
        window, places = _window(view, address[inside], form.size, write=False)
        texels[inside] = form.decode(window[places])
    results = list(apply_swizzle(texels, swizzle, form.one).T[:components])
    return pack_halves(results, form) if d16 else results


def store_formatted(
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
    descriptor = BufferDescriptor.unpack(words)
    if not descriptor.format:
        return
    form, swizzle = _conversion(descriptor, format)
    address, inside = _locate(descriptor, form, index, offset, soffset)
    if inside.any():
        data = unpack_halves(data, form.numeric) if d16 else data
        components = np.zeros((len(index), 4), np.uint32)
        components[:, : len(data)] = np.stack(data, axis=1)
        window, places = _window(view, address[inside], form.size, write=True)
        window[places] = form.encode(undo_swizzle(components[inside], swizzle))


def _conversion(descriptor: BufferDescriptor, code: int | None) -> tuple[Format, Sequence[int]]:
    if code is None:
        return format_of(descriptor.format), split_swizzle(descriptor.swizzle)
    return format_of(code), format_of(code).swizzle


def _locate(
    descriptor: BufferDescriptor, form: Format, index: Words, offset: Words, soffset: Words | int
) -> tuple[Integers, Mask]:
    if descriptor.swizzle_enable or descriptor.add_tid:
        raise ExecutionError("the emulator cannot convert formats in a swizzled buffer")
    within = index.astype(np.int64) * descriptor.stride + offset
    address = descriptor.base + within + soffset
    if descriptor.oob_select == Bounds.RAW:
        return address, within + soffset + form.size <= descriptor.records
    if descriptor.oob_select == Bounds.NONE:
        return address, np.full(len(index), descriptor.records != 0)
    inside = index < descriptor.records
    if descriptor.oob_select == Bounds.INDEX_AND_OFFSET:
        inside &= offset < descriptor.stride
    return address, inside


def _window(view: View, address: Integers, size: int, write: bool) -> tuple[Bytes, Integers]:
    """The memory that the accesses span, and the places of each one's bytes in it."""
    low = int(address.min())
    window = view(low, int(address.max()) + size - low, write)
    return window, (address - low)[:, None] + np.arange(size)
