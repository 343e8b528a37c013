"""Scales floats by a power of two, so that their squares and quotients stay in range."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.ir.types import B32

_EXPONENT = 0x7F80_0000
_TWICE_THE_BIAS = 0x7F00_0000


class Scale:
    """Brings a magnitude to between 1/2 and 4. Zero, infinity and NaN stay as they are."""

    def __init__(self, b: Builder, magnitude: Value) -> None:
        self._b, self._magnitude = b, magnitude
        self._multiplies = magnitude.type is B32 and not b.module.alu.has_ldexp
        if self._multiplies:
            bounded = b(ops.FMIN, b(ops.FMAX, magnitude, 2.0**-126), 2.0**126)
            self._up = b(ops.AND, bounded, _EXPONENT)
        else:
            self._up = b(ops.FREXP_EXPONENT, magnitude)
        self._down = b(ops.ISUB, _TWICE_THE_BIAS if self._multiplies else 0, self._up)

    def scaled_magnitude(self) -> Value:
        if self._multiplies:
            return self.down(self._magnitude)
        return self._b(ops.FREXP_MANTISSA, self._magnitude)

    def down(self, x: Value) -> Value:
        return self._b(ops.FMUL if self._multiplies else ops.LDEXP, x, self._down)

    def up(self, x: Value) -> Value:
        return self._b(ops.FMUL if self._multiplies else ops.LDEXP, x, self._up)
