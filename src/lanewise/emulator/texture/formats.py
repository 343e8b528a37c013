"""Texel formats, and their conversion between memory and registers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum

import numpy as np

from lanewise.emulator.vector import Vector, lookup
from lanewise.errors import ExecutionError

Words = Vector  # Of dwords: one for each lane, or one for all.
Texels = list[Words]  # Four components.
ZERO: Words = np.zeros(1, np.uint32)
FLOAT_ONE = 0x3F800000


class Numeric(StrEnum):
    UNORM = "unorm"
    SNORM = "snorm"
    USCALED = "uscaled"
    SSCALED = "sscaled"
    UINT = "uint"
    SINT = "sint"
    FLOAT = "float"
    SRGB = "srgb"


class Select(IntEnum):
    """What a descriptor's swizzle puts in a component."""

    ZERO = 0
    ONE = 1
    X = 4
    Y = 5
    Z = 6
    W = 7


@dataclass(frozen=True, slots=True)
class Format:
    bits: tuple[int, ...]  # Of each channel, from the lowest bit up.
    numeric: Numeric

    @property
    def size(self) -> int:
        return sum(self.bits) // 8

    @property
    def is_integer(self) -> bool:
        return self.numeric in (Numeric.UINT, Numeric.SINT)

    @property
    def is_packed(self) -> bool:
        return any(width % 8 for width in self.bits)

    @property
    def one(self) -> int:
        return 1 if self.is_integer else FLOAT_ONE

    @property
    def swizzle(self) -> tuple[int, ...]:
        """The channels in order, with the usual (0, 0, 0, 1) for those that are missing."""
        present = (Select.X, Select.Y, Select.Z, Select.W)[: len(self.bits)]
        return (*present, *(Select.ZERO, Select.ZERO, Select.ZERO, Select.ONE)[len(present) :])

    def decode(self, dwords: Sequence[Words]) -> Texels:
        """From a texel's bits to four registers."""
        channels = [
            _DECODERS[self._numeric(channel)](dwords[at // 32] >> at % 32 & 2**width - 1, width)
            for channel, at, width in self._fields()
        ]
        return channels + [ZERO] * (4 - len(channels))

    def encode(self, registers: Texels) -> list[Words]:
        """From registers to a texel's bits."""
        dwords = [ZERO] * -(-self.size // 4)
        with np.errstate(all="ignore"):
            for channel, at, width in self._fields():
                field = _ENCODERS[self._numeric(channel)](registers[channel], width) & 2**width - 1
                dwords[at // 32] = dwords[at // 32] | field << at % 32
        return dwords

    def _fields(self) -> list[tuple[int, int, int]]:
        """Each channel, with its first bit and its width."""
        return [(n, sum(self.bits[:n]), width) for n, width in enumerate(self.bits)]

    def _numeric(self, channel: int) -> Numeric:
        return Numeric.UNORM if self.numeric is Numeric.SRGB and channel == 3 else self.numeric


def apply_swizzle(texels: Texels, swizzle: Sequence[int], one: int) -> Texels:
    return [
        texels[select - Select.X] if select >= Select.X else ZERO + one * (select == Select.ONE)
        for select in swizzle
    ]


def undo_swizzle(components: Texels, swizzle: Sequence[int]) -> Texels:
    """What a store writes, so that a load through the same swizzle gives `components` back."""
    texels = [ZERO] * 4
    for component, select in reversed(list(enumerate(swizzle))):
        if select >= Select.X:
            texels[select - Select.X] = components[component]
    return texels


def fill_components(given: dict[int, Words], generation: int) -> Texels:
    """A store's four components. Those not given are zero, or from GFX12 on copy the first."""
    filler = next(iter(given.values())) if generation >= 12 else ZERO
    return [given.get(component, filler) for component in range(4)]


def check_d16(d16: bool, generation: int) -> None:
    if d16 and generation < 9:
        raise ExecutionError("the emulator does not know GFX8's unpacked 16-bit texels")


def pack_halves(components: list[Words], form: Format) -> list[Words]:
    """Narrow the results of a `d16` load, two to a register."""
    with np.errstate(all="ignore"):
        halves = [
            words & 0xFFFF if form.is_integer else _encode_float(words, 16) for words in components
        ]
    halves.append(ZERO)
    return [low | high << 16 for low, high in zip(halves[::2], halves[1::2], strict=False)]


def unpack_halves(registers: Sequence[Words], numeric: Numeric) -> list[Words]:
    """Widen 16-bit data or addresses. All but integers are halves."""
    widen = _DECODERS[numeric if numeric in (Numeric.UINT, Numeric.SINT) else Numeric.FLOAT]
    return [widen(half, 16) for words in registers for half in (words & 0xFFFF, words >> 16)]


def _bits(values: Vector) -> Words:
    return values.astype(np.float32).view(np.uint32)


def _signed(field: Words, width: int) -> Vector:
    return (field << 32 - width).view(np.int32) >> 32 - width


def _decode_float(field: Words, width: int) -> Words:
    if width == 32:
        return field
    # The 10- and 11-bit floats are halves without the sign and the lowest bits.
    half = field if width == 16 else field << 15 - width
    return _bits(half.astype(np.uint16).view(np.float16))


def _encode_float(register: Words, width: int) -> Words:
    if width == 32:
        return register
    value = register.view(np.float32)
    if width == 16:
        return value.astype(np.float16).view(np.uint16).astype(np.uint32)
    mantissa = width - 5
    largest = (2 - 2.0**-mantissa) * 2**15
    finite = np.clip(np.nan_to_num(value), 0, largest)
    step = np.ldexp(np.float64(1), np.maximum(np.frexp(finite)[1] - 1, -14) - mantissa)
    rounded = np.where(np.isnan(value) | (value == np.inf), value, np.rint(finite / step) * step)
    return np.abs(rounded).astype(np.float16).view(np.uint16).astype(np.uint32) >> 15 - width


def _decode_srgb(field: Words, width: int) -> Words:
    value = np.arange(2**width) / (2**width - 1)
    curve = np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)
    return lookup(_bits(curve), field)


def _encode_srgb(register: Words, width: int) -> Words:
    value = np.clip(_real(register), 0, 1)
    curved = np.where(
        value <= 0.0031308, value * 12.92, 1.055 * np.exp2(np.log2(value) / 2.4) - 0.055
    )
    return _unsigned_field(curved * (2**width - 1), width)


def _real(register: Words) -> Vector:
    return np.nan_to_num(register.view(np.float32)).astype(np.float64)


def _unsigned_field(value: Vector, width: int) -> Words:
    field: Words = np.clip(np.rint(value.astype(np.float64)), 0, 2**width - 1).astype(np.uint32)
    return field


def _signed_field(value: Vector, width: int) -> Words:
    limit = 2 ** (width - 1)
    field = np.clip(np.rint(value.astype(np.float64)), -limit, limit - 1).astype(np.int32)
    return field.view(np.uint32)


_DECODERS: dict[Numeric, Callable[[Words, int], Words]] = {
    Numeric.UNORM: lambda field, width: _bits(field.astype(np.float32) / (2**width - 1)),
    Numeric.SNORM: lambda field, width: _bits(
        np.maximum(_signed(field, width).astype(np.float32) / (2 ** (width - 1) - 1), -1)
    ),
    Numeric.USCALED: lambda field, width: _bits(field),
    Numeric.SSCALED: lambda field, width: _bits(_signed(field, width)),
    Numeric.UINT: lambda field, width: field,
    Numeric.SINT: lambda field, width: _signed(field, width).view(np.uint32),
    Numeric.FLOAT: _decode_float,
    Numeric.SRGB: _decode_srgb,
}

_ENCODERS: dict[Numeric, Callable[[Words, int], Words]] = {
    Numeric.UNORM: lambda value, width: _unsigned_field(_real(value) * (2**width - 1), width),
    Numeric.SNORM: lambda value, width: _signed_field(
        np.clip(_real(value), -1, 1) * (2 ** (width - 1) - 1), width
    ),
    Numeric.USCALED: lambda value, width: _unsigned_field(_real(value), width),
    Numeric.SSCALED: lambda value, width: _signed_field(_real(value), width),
    Numeric.UINT: _unsigned_field,
    Numeric.SINT: lambda value, width: _signed_field(value.view(np.int32), width),
    Numeric.FLOAT: _encode_float,
    Numeric.SRGB: _encode_srgb,
}
