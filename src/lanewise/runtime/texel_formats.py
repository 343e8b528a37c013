"""Texel formats by their GLSL names, and the one that an array stands for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from lanewise.emulator.texture.formats import Format, Numeric, Select
from lanewise.emulator.texture.numbering import numbers

_ORDERS = ("r", "rg", "rgb", "rgba")
_SUFFIXES = {
    Numeric.UNORM: "",
    Numeric.SNORM: "_snorm",
    Numeric.UINT: "ui",
    Numeric.SINT: "i",
    Numeric.FLOAT: "f",
}
_KINDS = {Numeric.SNORM: "i", Numeric.SINT: "i", Numeric.FLOAT: "f"}
_ANY_GENERATION = 10  # All of them have every format that has a name here.
_BGRA = (Select.Z, Select.Y, Select.X, Select.W)

# OpenCL's CLK_ constant and HSA's number for each channel order and channel type.
_CHANNEL_ORDERS = {1: (0x10B0, 1), 2: (0x10B2, 3), 3: (0x10B4, 6), 4: (0x10B5, 8)}
_SPECIAL_ORDERS = {"bgra8": (0x10B6, 9), "srgb8_alpha8": (0x10C1, 14)}
_CHANNEL_TYPES = {
    (Numeric.SNORM, 8): (0x10D0, 0),
    (Numeric.SNORM, 16): (0x10D1, 1),
    (Numeric.UNORM, 8): (0x10D2, 2),
    (Numeric.SRGB, 8): (0x10D2, 2),
    (Numeric.UNORM, 16): (0x10D3, 3),
    (Numeric.UNORM, 10): (0x10D6, 7),
    (Numeric.SINT, 8): (0x10D7, 8),
    (Numeric.SINT, 16): (0x10D8, 9),
    (Numeric.SINT, 32): (0x10D9, 10),
    (Numeric.UINT, 8): (0x10DA, 11),
    (Numeric.UINT, 16): (0x10DB, 12),
    (Numeric.UINT, 32): (0x10DC, 13),
    (Numeric.FLOAT, 16): (0x10DD, 14),
    (Numeric.FLOAT, 32): (0x10DE, 15),
}


@dataclass(frozen=True, slots=True)
class TexelFormat:
    name: str
    hardware: Format
    dtype: np.dtype[Any]  # Of an array in this format. A packed texel is one integer.
    swizzle: tuple[int, ...]

    @property
    def channels(self) -> int:
        return self.hardware.size // self.dtype.itemsize

    @property
    def channel_order(self) -> tuple[int, int]:
        return _SPECIAL_ORDERS.get(self.name, _CHANNEL_ORDERS[len(self.hardware.bits)])

    @property
    def channel_type(self) -> tuple[int, int]:
        return _CHANNEL_TYPES.get((self.hardware.numeric, self.hardware.bits[0]), (0, 0))


def _table() -> dict[str, TexelFormat]:
    named = {
        f"{_ORDERS[len(form.bits) - 1]}{form.bits[0]}{_SUFFIXES[form.numeric]}": form
        for form in numbers(_ANY_GENERATION)
        if form.numeric in _SUFFIXES and not form.is_packed
    }
    named |= {
        "rgb10_a2": Format((10, 10, 10, 2), Numeric.UNORM),
        "rgb10_a2ui": Format((10, 10, 10, 2), Numeric.UINT),
        "r11f_g11f_b10f": Format((11, 11, 10), Numeric.FLOAT),
        "srgb8_alpha8": Format((8, 8, 8, 8), Numeric.SRGB),
    }
    table = {}
    for name, form in named.items():
        element = f"{_KINDS.get(form.numeric, 'u')}{form.bits[0] // 8}"
        dtype = np.dtype(f"u{form.size}" if form.is_packed else element)
        table[name] = TexelFormat(name, form, dtype, form.swizzle)
    pair = named["rg32ui"]
    table["bgra8"] = TexelFormat("bgra8", named["rgba8"], np.dtype("u1"), _BGRA)
    table["r64ui"] = TexelFormat("r64ui", pair, np.dtype("u8"), pair.swizzle)
    table["r64i"] = TexelFormat("r64i", pair, np.dtype("i8"), pair.swizzle)
    return table


TEXEL_FORMATS = _table()


def infer_format(dtype: np.dtype[Any], channels: int, texel: str) -> TexelFormat | None:
    """Small integers are normalised, unless the shader is known to read integers."""
    if not 1 <= channels <= 4 or dtype.kind not in "iuf":
        return None
    if dtype.kind == "f":
        numeric = Numeric.FLOAT
    elif texel in ("int", "uint") or dtype.itemsize > 2:
        numeric = Numeric.SINT if dtype.kind == "i" else Numeric.UINT
    else:
        numeric = Numeric.SNORM if dtype.kind == "i" else Numeric.UNORM
    name = f"{_ORDERS[channels - 1]}{8 * dtype.itemsize}{_SUFFIXES[numeric]}"
    # The hardware has three channels only at 32 bits; narrower ones gain an alpha channel.
    found = TEXEL_FORMATS.get(name) or TEXEL_FORMATS.get(name.replace("rgb", "rgba"))
    return found if dtype.itemsize <= 4 else None
