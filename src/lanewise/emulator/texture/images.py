"""Image instructions, on the active lanes that share one descriptor.

The address registers come in the hardware's order: offsets, bias, depth reference, gradients,
coordinates, and then the level or its clamp.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

import numpy as np

from lanewise.emulator.texture import texels
from lanewise.emulator.texture.cube import project
from lanewise.emulator.texture.descriptors import Dim, ImageDescriptor, SamplerDescriptor
from lanewise.emulator.texture.formats import (
    Numeric,
    Texels,
    Words,
    apply_swizzle,
    check_d16,
    fill_components,
    pack_halves,
    undo_swizzle,
    unpack_halves,
)
from lanewise.emulator.texture.sampling import Lookup, Reals, TextureUnit
from lanewise.emulator.texture.surface import NOUGHT, Integers, Mask, Surface
from lanewise.emulator.texture.texels import View
from lanewise.emulator.vector import U32, Vector, join, overridable
from lanewise.errors import ExecutionError
from lanewise.isa.instruction import Instruction
from lanewise.isa.targets import Target

# What each coordinate means: a filtered axis, a layer or face, a sample, or nothing.
_COORDINATES = {
    Dim.D1: "x",
    Dim.D2: "xy",
    Dim.D3: "xyz",
    Dim.CUBE: "xyl",
    Dim.D1_ARRAY: "xl",
    Dim.D2_ARRAY: "xyl",
    Dim.D2_MSAA: "xys",
    Dim.D2_MSAA_ARRAY: "xyls",
}
_FILTERED = ("sample", "gather4", "lod")
_SUFFIXES = frozenset({"mip", "o", "b", "c", "d", "cd", "l", "lz", "cl", "g16"})


class _Access:
    """An image instruction, taken apart."""

    def __init__(self, target: Target, instruction: Instruction, image_type: int | None) -> None:
        modifiers, self.generation = instruction.modifiers, target.generation
        _, self.action, *self.suffixes = instruction.name.replace("get_lod", "lod").split("_")
        if target.generation >= 10:
            self.dim = Dim(modifiers.get("dim", 0))
            self.coordinates = _COORDINATES[self.dim]
        else:
            self.dim = Dim((image_type or 0) & 7)
            self.coordinates = _gcn_coordinates(self.dim, bool(modifiers.get("da")))
        self.axes = sum(letter in "xyz" for letter in self.coordinates)
        self.components = [bit for bit in range(4) if modifiers.get("dmask", 0) >> bit & 1] or [0]
        self.a16 = bool(modifiers.get("a16"))
        self.d16 = bool(modifiers.get("d16"))
        check_d16(self.d16, self.generation)
        self.unnormalized = bool(modifiers.get("unorm"))
        known = self.action in ("load", "store", *_FILTERED) and _SUFFIXES.issuperset(self.suffixes)
        if not (known or self.action == "atomic" or instruction.name == "image_get_resinfo"):
            raise ExecutionError(f"the emulator does not know {instruction.name}")
        for modifier in ("tfe", "lwe"):
            if modifiers.get(modifier):
                raise ExecutionError(f"the emulator does not know {modifier} on image instructions")

    def has(self, *suffixes: str) -> bool:
        return any(suffix in self.suffixes for suffix in suffixes)

    @property
    def address_groups(self) -> list[tuple[int, bool]]:
        """How many values each part of the address has, and whether they go two to a register."""
        if self.action == "get":
            return [(1, self.a16)]
        if self.action == "lod":  # Of the layers, only a cube's faces matter.
            return [(self.axes + (self.dim is Dim.CUBE), self.a16)]
        gradients = (
            self.axes * self.has("d", "cd"),
            self.has("g16") or (self.generation == 9 and self.a16),
        )
        position = (len(self.coordinates) + self.has("mip", "l", "cl"), self.a16)
        extras = [(self.has("o"), False), (self.has("b"), self.a16), (self.has("c"), False)]
        return [*extras, gradients, gradients, position]

    @property
    def address_count(self) -> int:
        return sum((count + 1) // 2 if packed else count for count, packed in self.address_groups)

    def widen(self, address: Sequence[Words]) -> list[Words]:
        """A 32-bit register for each value of the address."""
        numeric = Numeric.FLOAT if self.action in _FILTERED else Numeric.UINT
        registers, values = iter(address), []
        for count, packed in self.address_groups:
            group = list(islice(registers, (count + 1) // 2 if packed else count))
            values += unpack_halves(group, numeric)[:count] if packed else group
        return values

    @property
    def result_count(self) -> int:
        count = {"store": 0, "gather4": 4}.get(self.action, len(self.components))
        return (count + 1) // 2 if self.d16 else count


def _gcn_coordinates(dim: Dim, declares_array: bool) -> str:
    """GCN takes the dimension from the descriptor, and from `da` whether a layer is there."""
    meanings = _COORDINATES[dim]
    if dim in (Dim.D3, Dim.CUBE) or declares_array == ("l" in meanings):
        return meanings
    axes = meanings.rstrip("ls")
    return axes + "-" * declares_array + "s" * ("s" in meanings)


def has_implicit_level(name: str) -> bool:
    words = set(name.split("_"))
    return not words.isdisjoint(_FILTERED) and words.isdisjoint(("l", "lz", "d", "cd"))


def address_count(target: Target, instruction: Instruction, image_type: int | None = None) -> int:
    """How many address registers the instruction reads.

    Before GFX10 that depends on the descriptor's type; without one, this is the fewest.
    """
    return _Access(target, instruction, image_type).address_count


def execute(
    target: Target,
    instruction: Instruction,
    view: View,
    image: Sequence[int],
    sampler: Sequence[int] | None,
    address: Sequence[Words],
    data: Sequence[Words],
) -> list[Words]:
    """The value of each result register. A null descriptor reads zeros and ignores writes."""
    descriptor = ImageDescriptor.unpack(image, target.generation)
    access = _Access(target, instruction, descriptor.type)
    if len(address) < access.address_count:
        raise ExecutionError(f"{instruction.name} needs {access.address_count} address registers")
    if descriptor.type < 8 or not descriptor.format:
        return [np.zeros_like(address[0])] * access.result_count
    surface, address = Surface(descriptor, view, target.generation), access.widen(address)
    if access.action == "atomic":
        return _atomic(access, surface, address, data)
    if access.action == "store":
        _store(access, surface, address, data)
        return []
    if access.action in _FILTERED:
        assert sampler is not None
        with np.errstate(all="ignore"):
            found = _sample(
                access, surface, SamplerDescriptor.unpack(sampler, target.generation), address
            )
    else:
        found = (_describe if access.action == "get" else _load)(access, surface, address)
    chosen = range(4) if access.action == "gather4" else access.components
    results = [found[component] | np.zeros_like(address[0]) for component in chosen]
    return pack_halves(results, surface.format) if access.d16 else results


def _locate(access: _Access, surface: Surface, address: Sequence[Words]) -> tuple[Integers, Mask]:
    meanings = access.coordinates.replace("l", "z") + "m" * access.has("mip")
    given = {name: words.astype(np.int64) for name, words in zip(meanings, address, strict=False)}
    number: Integers = given.get("m", NOUGHT)
    position = (given.get(name, NOUGHT) for name in "xyzs")
    exists = number < surface.levels
    offsets, inside = surface.locate(surface.level(np.where(exists, number, 0)), *position)
    return offsets, inside & exists


def _load(access: _Access, surface: Surface, address: Sequence[Words]) -> Texels:
    found = surface.read(*_locate(access, surface, address))
    return apply_swizzle(found, surface.swizzle, surface.format.one)


def _store(
    access: _Access, surface: Surface, address: Sequence[Words], data: Sequence[Words]
) -> None:
    data = unpack_halves(data, surface.format.numeric) if access.d16 else data
    components = fill_components(
        dict(zip(access.components, data, strict=False)), access.generation
    )
    dwords = surface.format.encode(undo_swizzle(components, surface.swizzle))
    texels.write(surface.view, surface.store, *_locate(access, surface, address), dwords)


def _atomic(
    access: _Access, surface: Surface, address: Sequence[Words], data: Sequence[Words]
) -> list[Words]:
    operation = access.suffixes[0]
    compares = operation.endswith("cmpswap")
    dwords = max(len(access.components) // (2 if compares else 1), 1)
    if surface.format.size != 4 * dwords:
        raise ExecutionError(
            f"a {32 * dwords}-bit atomic on texels of {8 * surface.format.size} bits"
        )
    operands = data if dwords == 1 else list(map(join, data[1::2], data[::2]))
    place = _locate(access, surface, address)
    old = texels.update(surface.view, surface.store, *place, operation, *operands[: 1 + compares])
    return [*((old >> 32 * at).astype(U32) for at in range(dwords)), *data[dwords:]]


def _describe(access: _Access, surface: Surface, address: Sequence[Words]) -> Texels:
    """Width, height, depth or layers, and levels. A level that does not exist has no size."""
    exists = address[0] < surface.levels
    width, height, depth = surface.level(np.where(exists, address[0], 0)).sizes
    sizes = (width, depth, height) if surface.dim is Dim.D1_ARRAY else (width, height, depth)
    return [*((size * exists).astype(U32) for size in sizes), np.array([surface.levels], U32)]


def _sample(
    access: _Access, surface: Surface, sampler: SamplerDescriptor, address: Sequence[Words]
) -> Texels:
    unit = TextureUnit(surface, sampler, access.unnormalized)
    registers = iter(address)

    def take() -> Vector:
        return next(registers).view(np.float32)

    packed = next(registers).astype(np.int64) if access.has("o") else None
    bias = take() if access.has("b") else 0
    reference = take() if access.has("c") else None
    gradients = [take().astype(np.float64) for _ in range(2 * access.axes * access.has("d", "cd"))]
    # A cube face's coordinates run from 1 to 2.
    coordinates = [take() - 1 if access.dim is Dim.CUBE else take() for _ in range(access.axes)]
    zero = np.zeros(1)
    others = dict(zip(access.coordinates[access.axes :], registers, strict=False))
    layer = _layer(surface, others["l"].view(np.float32) if "l" in others else zero)

    lod = zero
    if access.has("l"):
        lod = take().astype(np.float64)
    elif access.action == "lod" or (not access.has("lz") and unit.depends_on_lod):
        faces = layer % 6 if access.dim is Dim.CUBE else None
        gradients = gradients or _quad_gradients(coordinates, faces)
        lod = unit.lod_from_gradients(gradients[: access.axes], gradients[access.axes :]) + bias
    if access.has("cl"):
        lod = np.maximum(lod, take())

    lookup = Lookup(coordinates, layer, lod, reference=reference)
    if packed is not None:
        lookup.offsets = [((packed >> 8 * axis & 63) ^ 32) - 32 for axis in range(access.axes)]
    if access.action == "lod":
        return unit.levels_of_detail(lookup)
    if access.action == "gather4":
        return unit.gather(lookup, access.components[0])
    return unit.sample(lookup)


def _layer(surface: Surface, coordinate: Vector) -> Integers:
    """The hardware truncates, so the compiler must round. A cube array steps by eight."""
    layers = int(surface.sizes[0, 2])
    index = np.clip(np.nan_to_num(coordinate), 0, 2**20).astype(np.int64)
    if surface.dim is Dim.CUBE:
        index = np.minimum(index // 8, max(layers // 6 - 1, 0)) * 6 + np.minimum(index % 8, 5)
    return np.minimum(index, layers - 1)


def _quad_gradients(coordinates: list[Vector], faces: Integers | None) -> list[Reals]:
    reals = [coordinate.astype(np.float64) for coordinate in coordinates]
    if faces is not None:
        reals = project(reals[0], reals[1], faces, from_quad(faces, 0))
    return [from_quad(real, other) - from_quad(real, 0) for other in (1, 2) for real in reals]


@overridable
def from_quad(x: Vector, lane: int) -> Vector:
    """What that lane of each lane's quad has."""
    if len(x) % 4:
        raise ExecutionError("sampling with an implicit level needs whole quads of active lanes")
    return np.repeat(x[lane::4], 4)
