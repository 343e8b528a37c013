"""The numbers by which each generation's descriptors name the texel formats."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from lanewise.emulator.texture.formats import Format, Numeric
from lanewise.errors import ExecutionError

_FIXED = (
    Numeric.UNORM,
    Numeric.SNORM,
    Numeric.USCALED,
    Numeric.SSCALED,
    Numeric.UINT,
    Numeric.SINT,
)
_ANY = (*_FIXED, Numeric.FLOAT)
_WIDE = (Numeric.UINT, Numeric.SINT, Numeric.FLOAT)

# In the order of GCN's data formats, from 1. RDNA numbers their combinations in the same order.
_BUFFER_LAYOUTS: dict[tuple[int, ...], tuple[Numeric, ...]] = {
    (8,): _FIXED,
    (16,): _ANY,
    (8, 8): _FIXED,
    (32,): _WIDE,
    (16, 16): _ANY,
    (11, 11, 10): _ANY,
    (10, 11, 11): _ANY,
    (2, 10, 10, 10): _FIXED,
    (10, 10, 10, 2): _FIXED,
    (8, 8, 8, 8): _FIXED,
    (32, 32): _WIDE,
    (16, 16, 16, 16): _ANY,
    (32, 32, 32): _WIDE,
    (32, 32, 32, 32): _WIDE,
}
_GFX11_LAYOUTS = _BUFFER_LAYOUTS | {
    (11, 11, 10): (Numeric.FLOAT,),
    (10, 11, 11): (Numeric.FLOAT,),
    (2, 10, 10, 10): (Numeric.UNORM, Numeric.SNORM, Numeric.UINT, Numeric.SINT),
}
_SRGB = [Format(bits, Numeric.SRGB) for bits in ((8,), (8, 8), (8, 8, 8, 8))]  # For images only.
_GCN_NUMBER_FORMATS = {
    **{numeric: number for number, numeric in enumerate(_FIXED)},
    Numeric.FLOAT: 7,
    Numeric.SRGB: 9,
}


class Number(NamedTuple):
    """A descriptor's fields. Only GCN has the second."""

    format: int
    number_format: int = 0


@cache
def numbers(generation: int) -> dict[Format, Number]:
    layouts = _GFX11_LAYOUTS if generation >= 11 else _BUFFER_LAYOUTS
    plain = [Format(bits, numeric) for bits, numerics in layouts.items() for numeric in numerics]
    if generation < 10:
        return {
            form: Number(list(layouts).index(form.bits) + 1, _GCN_NUMBER_FORMATS[form.numeric])
            for form in plain + _SRGB
        }
    numbered = [*enumerate(plain, 1), *enumerate(_SRGB, 128 if generation == 10 else 64)]
    return {form: Number(number) for number, form in numbered}


@cache
def format_of(generation: int, format: int, number_format: int = 0) -> Format:
    for form, number in numbers(generation).items():
        if number == (format, number_format):
            return form
    name = f"{format}/{number_format}" if generation < 10 else format
    raise ExecutionError(f"the emulator does not know texel format {name}")


def instruction_format(generation: int, field: int) -> Format:
    """What a typed buffer instruction's `format` stands for."""
    if generation < 10:
        return format_of(generation, field & 15, field >> 4)
    return format_of(generation, field)
