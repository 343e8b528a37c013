"""Translates vertex fetches, and what every kind of fetch shares."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise.codeobject.vliw.slots import GLOBAL_RESOURCE, RETURN_RESOURCE
from lanewise.emulator.texture.buffers import load_formatted
from lanewise.emulator.texture.formats import FLOAT_ONE
from lanewise.emulator.vector import F16, F32, U32, Type, Vector, bits, cast, maximum
from lanewise.emulator.vliw import buffers
from lanewise.emulator.vliw.buffers import BUFFER_WORDS, DESCRIPTOR_TARGET
from lanewise.emulator.vliw.machine import (
    RETURNED,
    RETURNED_AT,
    Machine,
    Run,
    Space,
    Table,
    Texturing,
    register,
    unsupported,
    word,
)
from lanewise.isa.vliw.fetch import (
    DATA_FORMATS,
    MASKED,
    ONE,
    MemoryRead,
    NumberFormat,
    TextureFetch,
    VertexFetch,
)

Fetcher = Callable[[Machine], Sequence[Vector]]


def writing(
    fetch: TextureFetch | VertexFetch | MemoryRead, fetcher: Fetcher, one: int = FLOAT_ONE
) -> Run:
    """Channels that the data lacks are (0, 0, 0, 1)."""
    if fetch.relative or fetch.source_relative:
        unsupported("addressing by the loop index")
    constants = [word(0), word(0), word(0), word(one), word(0), word(one)]
    wanted = [(at, source) for at, source in enumerate(fetch.swizzle) if source != MASKED]
    if any(source > ONE for _, source in wanted):
        unsupported("a reserved swizzle")

    def run(w: Machine) -> None:
        fetched = fetcher(w)
        choices = [*fetched, *constants[len(fetched) :]]
        for channel, source in wanted:
            w.write(register(fetch.register, channel), choices[source])

    return run


def bind_vertex_fetch(fetch: VertexFetch) -> Run:
    if fetch.endian_swap or fetch.structured or fetch.lds_request or fetch.no_stride:
        unsupported("this kind of vertex fetch")
    if fetch.opcode == "GET_BUFFER_RESINFO":
        return writing(fetch, lambda w: [_buffer(w, fetch).records], one=0)
    if fetch.resource >= RETURN_RESOURCE:
        return writing(fetch, lambda w: [_returned(w, fetch)])
    if fetch.use_resource_format:
        return writing(fetch, lambda w: _typed(w, fetch))
    is_integer = fetch.number_format is NumberFormat.INT
    return writing(fetch, _in_own_format(fetch), 1 if is_integer else FLOAT_ONE)


def _index(w: Machine, fetch: VertexFetch) -> Vector:
    return w.defined(w.read(register(fetch.source, fetch.source_channel)), w.active, "an address")


def _buffer(w: Machine, fetch: VertexFetch) -> buffers.Buffer:
    return buffers.bound(w, Table.RESOURCE, fetch.resource, fetch.resource_index)


def _returned(w: Machine, fetch: VertexFetch) -> Vector:
    """A lane can read only its own place in the return buffer, so a register stands for that."""
    index = _index(w, fetch)
    place = w.defined(w.read(RETURNED_AT), w.active, "the place of an atomic's result")
    stray = "stray fetch: element {} of a return buffer is not the lane's own, filled by its atomic"
    w.refuse(w.active & (index != place), stray, index)
    return w.read(RETURNED)


def _typed(w: Machine, fetch: VertexFetch) -> Sequence[Vector]:
    words = buffers.words(w, Table.RESOURCE, fetch.resource, fetch.resource_index, BUFFER_WORDS)
    operands = [_index(w, fetch), word(fetch.offset)]
    return w.by_descriptor(words, operands, w.active, Texturing(_load_texel))


def _load_texel(view: Any, words: list[int], given: list[Vector]) -> Sequence[Vector]:
    return load_formatted(DESCRIPTOR_TARGET, view, words, given[0], given[1], 0, 4)


def _in_own_format(fetch: VertexFetch) -> Fetcher:
    dtype, count, convert = _format(fetch)
    used = [source for source in fetch.swizzle if source < count]
    count, size = max(used, default=0) + 1, dtype.itemsize
    is_global = fetch.resource == GLOBAL_RESOURCE and not fetch.resource_index

    def read(w: Machine) -> Sequence[Vector]:
        buffer = None if is_global else _buffer(w, fetch)
        index = _index(w, fetch)
        offset = (index if buffer is None else index * buffer.stride) + fetch.offset
        buffers.check_alignment(w, offset, size, w.active, "fetch")
        if buffer is None:
            items = w.load(Space.GLOBAL, offset, dtype, count, w.active)
        else:
            items = [buffer.load(w, offset + size * n, dtype, w.active) for n in range(count)]
        return [convert(item) for item in items]

    return read


def _format(fetch: VertexFetch) -> tuple[Type, int, Callable[[Vector], Vector]]:
    """The type of a channel, how many there are, and how one becomes a dword."""
    name = DATA_FORMATS.get(fetch.data_format, str(fetch.data_format))
    widths = name.removesuffix("_FLOAT").split("_")
    if set(widths) not in ({"8"}, {"16"}, {"32"}):
        unsupported(f"a vertex fetch in the format {name}")
    width, count = int(widths[0]), len(widths)
    if name.endswith("_FLOAT"):
        if width == 32:
            return U32, count, lambda x: x
        return F16, count, lambda x: bits(cast(x, F32))
    dtype = np.dtype(f"{'i' if fetch.signed else 'u'}{width // 8}")
    if fetch.number_format is NumberFormat.INT:
        return dtype, count, lambda x: cast(x, U32)
    if fetch.number_format is NumberFormat.SCALED:
        return dtype, count, lambda x: bits(cast(x, F32))
    largest = float(np.iinfo(dtype).max)
    return dtype, count, lambda x: bits(maximum(cast(x, F32) / largest, -1))
