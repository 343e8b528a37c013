"""The vector interface that instruction semantics are written against, implemented with NumPy.

A vector is a typed value for each lane of each wave. Semantics use Python's operators, which wrap
for integers and round to nearest for floats, and the functions here and in `rounding`. They never
index a vector or branch on one, so the native executor can trace them.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

Vector = Any  # An array, or a Python number where an operator would accept one.
Type = np.dtype[Any]

BOOL: Type = np.dtype(np.bool_)
U8, U16, U32, U64 = (np.dtype(f"u{size}") for size in (1, 2, 4, 8))
I8, I16, I32, I64 = (np.dtype(f"i{size}") for size in (1, 2, 4, 8))
F16, F32, F64 = (np.dtype(f"f{size}") for size in (2, 4, 8))
UNSIGNED = {1: U8, 2: U16, 4: U32, 8: U64}
SIGNED = {1: I8, 2: I16, 4: I32, 8: I64}


_Function = TypeVar("_Function", bound=Callable[..., Any])


class Traced:
    """A vector of the native executor's. NumPy's functions defer to it by their own protocols."""

    __slots__ = ()

    def override(self, function: object, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError


def overridable(function: _Function) -> _Function:
    """Marks a function that needs real arrays, and leaves it to any argument that is traced."""

    @wraps(function)
    def dispatch(*arguments: Any, **keywords: Any) -> Any:
        for argument in arguments:
            if isinstance(argument, Traced):
                return argument.override(dispatch, *arguments, **keywords)
        return function(*arguments, **keywords)

    return dispatch  # type: ignore[return-value]


class FloatFormat(NamedTuple):
    fraction_bits: int
    bias: int

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)


FORMATS = {F16: FloatFormat(10, 15), F32: FloatFormat(23, 127), F64: FloatFormat(52, 1023)}

select: Callable[[Vector, Vector, Vector], Vector] = np.where
minimum: Callable[[Vector, Vector], Vector] = np.minimum
maximum: Callable[[Vector, Vector], Vector] = np.maximum
copy_sign: Callable[[Vector, Vector], Vector] = np.copysign
ldexp: Callable[[Vector, Vector], Vector] = np.ldexp
frexp: Callable[[Vector], tuple[Vector, Vector]] = np.frexp
is_nan: Callable[[Vector], Vector] = np.isnan
is_infinite: Callable[[Vector], Vector] = np.isinf
is_finite: Callable[[Vector], Vector] = np.isfinite
is_negative: Callable[[Vector], Vector] = np.signbit
floor: Callable[[Vector], Vector] = np.floor
ceil: Callable[[Vector], Vector] = np.ceil
trunc: Callable[[Vector], Vector] = np.trunc
round_even: Callable[[Vector], Vector] = np.rint
sqrt: Callable[[Vector], Vector] = np.sqrt
exp2: Callable[[Vector], Vector] = np.exp2
log2: Callable[[Vector], Vector] = np.log2
sin: Callable[[Vector], Vector] = np.sin  # Of at most a quarter of a turn.
count_ones: Callable[[Vector], Vector] = np.bitwise_count

_SMALLEST_NORMAL = {dtype: np.array(form.smallest_normal, dtype) for dtype, form in FORMATS.items()}
_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], U8)


def type_of(x: Vector) -> Type:
    dtype: Type = x.dtype
    return dtype


def width(x: Vector) -> int:
    return 8 * int(x.itemsize)


def constant(value: float, dtype: Type) -> Vector:
    return np.array(value, dtype)


def cast(x: Vector, dtype: Type) -> Vector:
    """Convert by value. Integers wrap; a float that becomes an integer must be in range."""
    return x.astype(dtype, copy=False)


def bitcast(x: Vector, dtype: Type) -> Vector:
    return x.view(dtype)


def bits(x: Vector) -> Vector:
    return x.view(UNSIGNED[x.itemsize])


def signed(x: Vector) -> Vector:
    return x.view(SIGNED[x.itemsize])


@overridable
def lookup(table: Any, index: Vector) -> Vector:
    """Entries of a constant array, or of a tuple of unsigned 64-bit numbers."""
    return np.asarray(table, getattr(table, "dtype", U64))[index]


@overridable
def unless_none(needed: Vector, otherwise: Vector, compute: Callable[[], Vector]) -> Vector:
    """`select(needed, compute(), otherwise)` for a case that is rare and costly."""
    return select(needed, compute(), otherwise) if np.count_nonzero(needed) else otherwise


@overridable
def unless_none_of(
    needed: Vector, otherwise: list[Vector], compute: Callable[[], list[Vector]]
) -> list[Vector]:
    """As `unless_none`, for several vectors at once and a case that need not be rare."""
    if not np.count_nonzero(needed):
        return otherwise
    return [select(needed, *pair) for pair in zip(compute(), otherwise, strict=True)]


@overridable
def reverse_bits(x: Vector) -> Vector:
    swapped = np.ascontiguousarray(x.byteswap())
    return _REVERSED_BYTES[swapped.view(U8)].view(x.dtype).reshape(x.shape)


@overridable
def bit_length(x: Vector) -> Vector:
    """The bits needed to write an unsigned integer, as I32."""
    if x.itemsize < 8:
        return frexp(cast(x, F64))[1]
    high = bit_length(cast(x >> 32, U32))
    return select(high > 0, high + 32, bit_length(cast(x, U32)))


# The rest is built from the above.


def clip(x: Vector, low: Vector, high: Vector) -> Vector:
    return minimum(maximum(x, low), high)


def saturate(x: Vector, dtype: Type) -> Vector:
    """The nearest value of a narrower integer type."""
    limits = np.iinfo(dtype)
    return cast(clip(x, limits.min, limits.max), dtype)


def field(x: Vector, start: int, size: int) -> Vector:
    """Bits of `x`, sign-extended if `x` is signed."""
    return x << (width(x) - start - size) >> (width(x) - size)


def join(high: Vector, low: Vector) -> Vector:
    """Two bit patterns side by side, in the unsigned type that is twice as wide."""
    wide = UNSIGNED[2 * low.itemsize]
    return cast(bits(high), wide) << width(low) | bits(low)


def largest(x: Vector) -> Vector:
    """The greatest finite float of the type of `x`."""
    return constant(np.finfo(x.dtype).max, x.dtype)


def exponent_field(x: Vector) -> Vector:
    fraction_bits, bias = FORMATS[x.dtype]
    return cast(bits(x) >> fraction_bits, I32) & (2 * bias + 1)


@overridable
def flush(x: Vector) -> Vector:
    """Denormals become zeros of the same sign."""
    tiny = abs(x) < _SMALLEST_NORMAL[x.dtype]
    if not np.count_nonzero(tiny):
        return x
    word = bits(x)  # A product with zero or one would also quieten NaNs.
    return bitcast(word ^ (word & (1 << width(x) - 1) - 1) * tiny, x.dtype)


@overridable
def unsign_nans(x: Vector) -> Vector:
    """Clears the sign of each NaN, which would depend on the host's choice of instructions."""
    nans = is_nan(x)
    return select(nans, abs(x), x) if np.count_nonzero(nans) else x


def quiet(x: Vector) -> Vector:
    """A NaN with its quiet bit set."""
    return bitcast(bits(x) | 1 << FORMATS[x.dtype].fraction_bits - 1, x.dtype)


def is_signalling(x: Vector) -> Vector:
    return is_nan(x) & (bits(quiet(x)) != bits(x))
