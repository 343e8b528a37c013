"""Translates stores and atomics on random access targets: global memory, buffers and images."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from lanewise.codeobject.vliw.slots import GLOBAL_RAT
from lanewise.emulator.texture.buffers import store_formatted
from lanewise.emulator.vector import U8, U32, U64, Vector, cast, select
from lanewise.emulator.vliw import buffers, textures
from lanewise.emulator.vliw.buffers import BUFFER_WORDS, DESCRIPTOR_TARGET, IMAGE_WORDS
from lanewise.emulator.vliw.lds import ATOMICS
from lanewise.emulator.vliw.listing import Setup
from lanewise.emulator.vliw.machine import (
    RETURNED,
    RETURNED_AT,
    VALID,
    Machine,
    Run,
    Space,
    Table,
    Texturing,
    register,
    unsupported,
    word,
)
from lanewise.isa.vliw.control import RatWrite
from lanewise.isa.vliw.traits import Encoding

_ATOMICS = ATOMICS | {
    "INC_UINT": "inc",
    "DEC_UINT": "dec",
    "CMPXCHG_INT": "cmpswap",
    "CMPXCHG_FLT": "fcmpswap",
    "NOP": "or",
}
# The bits of each stored dword that must be defined. Vectors of three have padding in the rest.
_REQUIRED = (0xFFFFFF, 0xFFFF, 0, 0)

_Writer = Callable[[Machine, Vector], Vector]  # Takes the enabled lanes; may give what they found.


def access_of(write: RatWrite) -> str:
    return "writes" if write.operation.startswith(("STORE", "MSKOR")) else "updates"


def bind_rat_write(write: RatWrite, setup: Setup) -> Run:
    if write.relative or write.burst > 1 or not write.indexed:
        unsupported("a RAT write with a burst, the loop index or no index")
    writer, returns = _writer(write, setup), write.operation.endswith("_RTN")

    def run(w: Machine) -> None:
        enabled = w.active & w.get(VALID) if write.valid_pixel_mode else w.active
        found = writer(w, enabled)
        if returns:
            place = w.read(register(write.register, 1))
            w.write(RETURNED, found)
            w.write(RETURNED_AT, select(place == w.wave * 64 + w.lane, place, word(-1)))

    return run


def _writer(write: RatWrite, setup: Setup) -> _Writer:
    is_image = write.rat in setup.image_rats
    if write.operation == "STORE_TYPED":
        return lambda w, enabled: _store_typed(w, write, enabled, is_image)
    if write.operation in ("STORE_RAW", "STORE_DWORD"):
        return lambda w, enabled: _store_raw(w, write, enabled)
    if write.operation == "MSKOR":
        return lambda w, enabled: _store_masked(w, write, enabled)
    name = write.operation.removesuffix("_RTN")
    operation = _ATOMICS.get(name) or unsupported(f"the RAT operation {write.operation}")
    compared = 2 if setup.traits.encoding is Encoding.CAYMAN else 3
    channels = {"mskor": (3, 0), "cmpswap": (0, compared), "fcmpswap": (0, compared)}
    places = [register(write.register, channel) for channel in channels.get(operation, (0,))]

    def update(w: Machine, enabled: Vector) -> Vector:
        if name == "NOP":
            data = [word(0)]
        else:
            data = [w.defined(w.read(n), enabled, "an atomic's operand") for n in places]
        if is_image:
            return _update_texel(w, write, operation, data, enabled)
        address, inside = _locate(w, write, enabled)
        return w.update(Space.GLOBAL, address, operation, data, inside)

    return update


def _index(w: Machine, write: RatWrite, enabled: Vector) -> Vector:
    return w.defined(w.read(register(write.index_register, 0)), enabled, "an address")


def _is_global(write: RatWrite) -> bool:
    return write.rat == GLOBAL_RAT and not write.rat_index


def _locate(
    w: Machine, write: RatWrite, enabled: Vector, further: int = 0, size: int = 4
) -> tuple[Vector, Vector]:
    """The address `further` bytes from the indexed dword, and the lanes where it is inside."""
    offset = (cast(_index(w, write, enabled), U64) << 2) + further
    if _is_global(write):
        return cast(offset, U32), enabled
    buffer = buffers.bound(w, Table.RAT, write.rat, write.rat_index)
    return buffer.base + cast(offset, U32), enabled & buffer.inside(offset, size)


def _store_masked(w: Machine, write: RatWrite, enabled: Vector) -> None:
    """A mask of whole bytes touches only those, which may be the last of a buffer."""
    mask = w.defined(w.read(register(write.register, 3)), enabled, "a store's mask")
    value = w.defined(w.read(register(write.register, 0)), enabled, "what is stored", bits=0)
    is_bytes = ((mask & 0x01010101) * 0xFF == mask) & (value & ~mask == 0)
    for byte in range(4):
        chosen = enabled & is_bytes & (mask >> 8 * byte & 1 != 0)
        address, inside = _locate(w, write, chosen, byte, 1)
        w.store(Space.GLOBAL, address, [cast(value >> 8 * byte, U8)], inside)
    address, inside = _locate(w, write, enabled & ~is_bytes)
    w.update(Space.GLOBAL, address, "mskor", [mask, value], inside)


def _store_raw(w: Machine, write: RatWrite, enabled: Vector) -> None:
    channels = [channel for channel in range(4) if write.mask >> channel & 1]
    values = [
        w.defined(w.read(register(write.register, channel)), enabled, "what is stored", required)
        for channel, required in zip(channels, _REQUIRED, strict=False)
    ]
    if _is_global(write) and channels == list(range(len(channels))):
        w.store(Space.GLOBAL, _locate(w, write, enabled)[0], values, enabled)
        return
    for channel, value in zip(channels, values, strict=True):
        address, inside = _locate(w, write, enabled, 4 * channel)
        w.store(Space.GLOBAL, address, [value], inside)


def _operands(w: Machine, gpr: int, enabled: Vector, use: str) -> list[Vector]:
    """Only the first is sure to be used."""
    return [
        w.defined(w.read(register(gpr, channel)), enabled, use, 0 if channel else -1)
        for channel in range(4)
    ]


def _store_typed(w: Machine, write: RatWrite, enabled: Vector, is_image: bool) -> None:
    count = IMAGE_WORDS if is_image else BUFFER_WORDS
    operands = _operands(w, write.index_register, enabled, "an address")
    operands += _operands(w, write.register, enabled, "what is stored")
    words = buffers.words(w, Table.RAT, write.rat, write.rat_index, count)
    w.by_descriptor(words, operands, enabled, Texturing(_to_image if is_image else _to_buffer))


def _to_image(view: Any, words: list[int], given: list[Vector]) -> Sequence[Vector]:
    coordinates = textures.coordinates_of(words, given)[1]
    return textures.execute("store", view, words, [*coordinates, given[3]], given[4:])


def _to_buffer(view: Any, words: list[int], given: list[Vector]) -> Sequence[Vector]:
    store_formatted(DESCRIPTOR_TARGET, view, words, given[0], given[0] & 0, 0, given[4:])
    return []


def _update_texel(
    w: Machine, write: RatWrite, operation: str, data: list[Vector], enabled: Vector
) -> Vector:
    operands = _operands(w, write.index_register, enabled, "an address") + data
    words = buffers.words(w, Table.RAT, write.rat, write.rat_index, IMAGE_WORDS)
    return w.by_descriptor(words, operands, enabled, Texturing(_on_image, (operation,)))[0]


def _on_image(operation: str, view: Any, words: list[int], given: list[Vector]) -> Sequence[Vector]:
    address, data = [*textures.coordinates_of(words, given)[1], given[3]], given[4:]
    dmask = (1 << len(data)) - 1
    return textures.execute(f"atomic_{operation}", view, words, address, data, dmask=dmask)
