"""Texel formats, and their conversion between memory and registers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanewise.errors import ExecutionError

Words = NDArray[Any]  # Of uint32; NumPy's stubs lose the type in arithmetic.
Bytes = NDArray[np.uint8]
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

    def decode(self, texels: Bytes) -> Words:
        """From a row of bytes for each texel to a row of four registers."""
        registers = np.zeros((len(texels), 4), np.uint32)
        for channel, field in enumerate(self._split(np.ascontiguousarray(texels))):
            registers[:, channel] = _DECODERS[self._numeric(channel)](field, self.bits[channel])
        return registers

    def encode(self, registers: Words) -> Bytes:
        """From a row of registers for each texel to a row of bytes."""
        with np.errstate(all="ignore"):
            fields = [
                _ENCODERS[self._numeric(channel)](registers[:, channel].copy(), width)
                & np.uint32(2**width - 1)
                for channel, width in enumerate(self.bits)
            ]
        if not self.is_packed:
            return np.stack(fields, axis=1).astype(f"<u{self.bits[0] // 8}").view(np.uint8)
        packed = sum(field << sum(self.bits[:channel]) for channel, field in enumerate(fields))
        return np.asarray(packed).astype(f"<u{self.size}")[:, None].view(np.uint8)

    def _split(self, texels: Bytes) -> list[Words]:
        if not self.is_packed:
            return list(texels.view(f"<u{self.bits[0] // 8}").T.astype(np.uint32, order="C"))
        packed = texels.view(f"<u{self.size}")[:, 0].astype(np.uint32)
        return [
            packed >> sum(self.bits[:channel]) & np.uint32(2**width - 1)
            for channel, width in enumerate(self.bits)
        ]

    def _numeric(self, channel: int) -> Numeric:
        return Numeric.UNORM if self.numeric is Numeric.SRGB and channel == 3 else self.numeric


def apply_swizzle(texels: Words, swizzle: Sequence[int], one: int) -> Words:
    result = np.empty_like(texels)
    for component, select in enumerate(swizzle):
        constant = one if select == Select.ONE else 0
        result[:, component] = texels[:, select - Select.X] if select >= Select.X else constant
    return result


def undo_swizzle(components: Words, swizzle: Sequence[int]) -> Words:
    """What a store writes, so that a load through the same swizzle gives `components` back."""
    texels = np.zeros_like(components)
    for component, select in reversed(list(enumerate(swizzle))):
        if select >= Select.X:
            texels[:, select - Select.X] = components[:, component]
    return texels


def fill_components(given: dict[int, Words], generation: int) -> Words:
    """A store's four components. Those not given are zero, or from GFX12 on copy the first."""
    first = next(iter(given.values()))
    filler = first if generation >= 12 else np.zeros_like(first)
    return np.stack([given.get(component, filler) for component in range(4)], axis=1)


def check_d16(d16: bool, generation: int) -> None:
    if d16 and generation < 9:
        raise ExecutionError("the emulator does not know GFX8's unpacked 16-bit texels")


def pack_halves(components: list[Words], form: Format) -> list[Words]:
    """Narrow the results of a `d16` load, two to a register."""
    with np.errstate(all="ignore"):
        halves = [
            words & 0xFFFF if form.is_integer else _encode_float(words.copy(), 16)
            for words in components
        ]
    halves.append(np.zeros_like(components[0]))
    return [low | high << 16 for low, high in zip(halves[::2], halves[1::2], strict=False)]


def unpack_halves(registers: Sequence[Words], numeric: Numeric) -> list[Words]:
    """Widen 16-bit data or addresses. All but integers are halves."""
    widen = _DECODERS[numeric if numeric in (Numeric.UINT, Numeric.SINT) else Numeric.FLOAT]
    return [widen(half, 16) for words in registers for half in (words & 0xFFFF, words >> 16)]


def _bits(values: NDArray[np.number]) -> Words:
    return values.astype(np.float32).view(np.uint32)


def _signed(field: Words, width: int) -> NDArray[np.int32]:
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
    step = np.exp2(np.maximum(np.frexp(finite)[1] - 1, -14) - mantissa)
    rounded = np.where(np.isnan(value) | (value == np.inf), value, np.rint(finite / step) * step)
    return np.abs(rounded).astype(np.float16).view(np.uint16).astype(np.uint32) >> 15 - width


def _decode_srgb(field: Words, width: int) -> Words:
    value = field / (2**width - 1)
    return _bits(np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4))


def _encode_srgb(register: Words, width: int) -> Words:
    value = np.clip(_real(register), 0, 1)
    curved = np.where(value <= 0.0031308, value * 12.92, 1.055 * value ** (1 / 2.4) - 0.055)
    return _unsigned_field(curved * (2**width - 1), width)


def _real(register: Words) -> NDArray[np.float64]:
    return np.nan_to_num(register.view(np.float32)).astype(np.float64)


def _unsigned_field(value: NDArray[np.number], width: int) -> Words:
    field: Words = np.clip(np.rint(value.astype(np.float64)), 0, 2**width - 1).astype(np.uint32)
    return field


def _signed_field(value: NDArray[np.number], width: int) -> Words:
    limit = 2 ** (width - 1)
    field = np.clip(np.rint(value.astype(np.float64)), -limit, limit - 1).astype(np.int32)
    return np.asarray(field).view(np.uint32)


_DECODERS: dict[Numeric, Callable[[Words, int], Words]] = {
    Numeric.UNORM: lambda field, width: _bits(field / (2**width - 1)),
    Numeric.SNORM: lambda field, width: _bits(
        np.maximum(_signed(field, width) / (2 ** (width - 1) - 1), -1)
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
