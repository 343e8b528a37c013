"""Translates texture fetches, by giving their operands to the texture unit in GCN's order."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from operator import or_
from typing import Any

from lanewise.emulator.texture import images
from lanewise.emulator.texture.descriptors import Dim
from lanewise.emulator.texture.formats import FLOAT_ONE
from lanewise.emulator.vector import Vector, select
from lanewise.emulator.vliw import buffers
from lanewise.emulator.vliw.buffers import DESCRIPTOR_TARGET, IMAGE_WORDS, SAMPLER_WORDS
from lanewise.emulator.vliw.fetches import Fetcher, writing
from lanewise.emulator.vliw.machine import (
    GRADIENTS,
    TEXEL_OFFSETS,
    Machine,
    Run,
    Table,
    Texturing,
    register,
    unsupported,
    whole_quads,
    word,
)
from lanewise.emulator.vliw.semantics import READ_AS, as_dword
from lanewise.isa.instruction import Instruction
from lanewise.isa.vliw.fetch import ONE, XYZW, ZERO, TextureFetch
from lanewise.isa.vliw.traits import Encoding, Traits

_SETTERS = {
    "SET_GRADIENTS_H": GRADIENTS,
    "SET_GRADIENTS_V": GRADIENTS + 3,
    "SET_TEXTURE_OFFSETS": TEXEL_OFFSETS,
}
# The lanes of a quad that are subtracted: coarse, and then fine.
_DIFFERENCES = {
    "GET_GRADIENTS_H": (((1, 1, 1, 1), (0, 0, 0, 0)), ((1, 1, 3, 3), (0, 0, 2, 2))),
    "GET_GRADIENTS_V": (((2, 2, 2, 2), (0, 0, 0, 0)), ((2, 3, 2, 3), (0, 1, 0, 1))),
}
_SUFFIXES = {"C": "c", "L": "l", "LB": "b", "LZ": "lz", "G": "d", "O": "o"}
# Which of x, y and z are coordinates. A layer or a face is always in z.
_COORDINATES = {Dim.D1: (0,), Dim.D2: (0, 1), Dim.D1_ARRAY: (0, 2), Dim.D2_MSAA: (0, 1)}
_AXES = {Dim.D1: 1, Dim.D1_ARRAY: 1, Dim.D3: 3}
_ARRAYS = (Dim.D1_ARRAY, Dim.D2_ARRAY, Dim.D2_MSAA_ARRAY)


def bind_texture_fetch(fetch: TextureFetch, traits: Traits) -> Run:
    name = fetch.opcode
    if name in _SETTERS:
        return partial(_set, fetch, _SETTERS[name])
    if fetch.lod_bias or any(offset % 2 for offset in fetch.offsets):
        unsupported("a bias, or an offset of half a texel, in the instruction")
    if name in _DIFFERENCES:
        return writing(fetch, partial(_gradients, fetch))
    if name == "PASS":
        return writing(fetch, partial(_sources, fetch))
    if name == "GET_NUMBER_OF_SAMPLES":
        return writing(fetch, partial(_samples, fetch))
    if name in ("LD", "GET_TEXTURE_RESINFO"):
        return writing(fetch, partial(_unfiltered, fetch))
    if not name.startswith(("SAMPLE", "GATHER4", "GET_LOD")) or "_G_" in name:
        unsupported(name)
    return writing(fetch, _filtered(fetch, traits))


def coordinates_of(words: Sequence[int], xyz: Sequence[Vector]) -> tuple[Dim, list[Vector]]:
    dim = Dim(words[3] >> 28 & 7)
    return dim, [xyz[axis] for axis in _COORDINATES.get(dim, (0, 1, 2))]


def execute(
    name: str,
    view: Any,
    words: Sequence[int],
    address: Sequence[Vector],
    data: Sequence[Vector] = (),
    **modifiers: int,
) -> list[Vector]:
    """A GCN image instruction. The sampler's words, if any, follow the image's."""
    modifiers = {"dmask": 15, "da": Dim(words[3] >> 28 & 7) in _ARRAYS, **modifiers}
    instruction = Instruction(f"image_{name}", (), (), modifiers)
    image, sampler = words[:IMAGE_WORDS], words[IMAGE_WORDS:] or None
    return images.execute(DESCRIPTOR_TARGET, instruction, view, image, sampler, address, data)


def _sources(fetch: TextureFetch, w: Machine, whole: bool = False) -> list[Vector]:
    read = w.read_all_lanes if whole else w.read
    return [
        read(register(fetch.source, source)) if source < ZERO else word(FLOAT_ONE * (source == ONE))
        for source in fetch.source_swizzle
    ]


def _image(fetch: TextureFetch, w: Machine) -> list[Vector]:
    return buffers.words(w, Table.RESOURCE, fetch.resource, fetch.resource_index, IMAGE_WORDS)


def _set(fetch: TextureFetch, first: int, w: Machine) -> None:
    for latch, value in enumerate(_sources(fetch, w)[:3], first):
        w.put(latch, value)


def _gradients(fetch: TextureFetch, w: Machine) -> list[Vector]:
    to, start = _DIFFERENCES[fetch.opcode][fetch.modifier & 1]
    values = map(READ_AS["f"], _sources(fetch, w, whole=True))
    return [as_dword("f", w.in_quad(value, to) - w.in_quad(value, start)) for value in values]


def _samples(fetch: TextureFetch, w: Machine) -> list[Vector]:
    kind = _image(fetch, w)[3]
    is_multisampled = kind >> 28 >= 8 + Dim.D2_MSAA
    return [*[word(0)] * 3, select(is_multisampled, word(1) << (kind >> 16 & 15), word(1))]


def _unfiltered(fetch: TextureFetch, w: Machine) -> list[Vector]:
    given = _sources(fetch, w)
    for axis, offset in enumerate(fetch.offsets):
        given[axis] = given[axis] + word(offset // 2)
    unit = Texturing(_load if fetch.opcode == "LD" else _describe)
    return w.by_descriptor(_image(fetch, w), given, w.active, unit)


def _load(view: Any, words: list[int], given: list[Vector]) -> Sequence[Vector]:
    dim, coordinates = coordinates_of(words, given)
    name = "load" if dim >= Dim.D2_MSAA else "load_mip"
    return execute(name, view, words, [*coordinates, given[3]])


def _describe(view: Any, words: list[int], given: list[Vector]) -> Sequence[Vector]:
    width, second, third, levels = execute("get_resinfo", view, words, given[:1])
    if coordinates_of(words, given)[0] is Dim.D1_ARRAY:
        second, third = third, second
    return [width, second, third, levels]


def _filtered(fetch: TextureFetch, traits: Traits) -> Fetcher:
    action, *parts = fetch.opcode.replace("GET_LOD", "LOD").split("_")
    has, gathers = [_SUFFIXES[part] for part in parts], action == "GATHER4"
    dynamic_offsets = "o" in has
    has += ["o"] * (any(fetch.offsets) and not dynamic_offsets) + ["lz"] * gathers
    name = "_".join([action.lower().replace("lod", "get_lod"), *has])
    implicit = images.has_implicit_level(f"image_{name}")
    dmask = 1 << (fetch.modifier & 3) if gathers else 15
    unit = Texturing(_sample, (name, dmask, ~fetch.normalized & 1))
    order = (1, 0, 2, 3) if action == "LOD" else XYZW
    if gathers and traits.encoding is not Encoding.CAYMAN:
        order = (2, 0, 1, 3)

    def read(w: Machine) -> Sequence[Vector]:
        sampler = buffers.words(w, Table.SAMPLER, fetch.sampler, fetch.sampler_index, SAMPLER_WORDS)
        offsets = [
            w.get(TEXEL_OFFSETS + axis) if dynamic_offsets else word(offset // 2)
            for axis, offset in enumerate(fetch.offsets)
        ]
        packed = reduce(or_, ((offset & 63) << 8 * axis for axis, offset in enumerate(offsets)))
        gradients = [w.get(GRADIENTS + n) for n in range(6 * ("d" in has))]
        operands = [*_sources(fetch, w, implicit), packed, *gradients]
        lanes = whole_quads(w, w.active) if implicit else w.active
        texel = w.by_descriptor(_image(fetch, w) + sampler, operands, lanes, unit)
        return [texel[channel] for channel in order]

    return read


def _sample(
    name: str, dmask: int, unorm: int, view: Any, words: list[int], given: list[Vector]
) -> Sequence[Vector]:
    (x, y, z, last, offsets), gradients, has = given[:5], given[5:], name.split("_")
    reference = last
    if "c" in has and ("l" in has or "b" in has):
        reference, z = z, z & 0
    dim, coordinates = coordinates_of(words, (x, y, z))
    axes = _AXES.get(dim, 2)
    address = [offsets] * ("o" in has) + [last] * ("b" in has) + [reference] * ("c" in has)
    address += [*gradients[:axes], *gradients[3 : 3 + axes], *coordinates, *[last] * ("l" in has)]
    return execute(name, view, words, address, dmask=dmask, unorm=unorm)
