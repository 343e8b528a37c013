"""Reads the Itanium names that clang gives to overloaded functions."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple


class Parameter(NamedTuple):
    """A parameter's type, or the type that it points to."""

    kind: str  # "int", "uint", "float", or the name of an opaque type such as "ocl_sampler".
    bits: int = 0
    elements: int = 1


_SCALARS = {
    **{
        code: Parameter("int", bits) for code, bits in zip("casil", (8, 8, 16, 32, 64), strict=True)
    },
    **{code: Parameter("uint", 8 << rank) for rank, code in enumerate("htjm")},
    **{code: Parameter("float", 16 << rank) for rank, code in enumerate(("Dh", "f", "d"))},
    "DF16_": Parameter("float", 16),
    "b": Parameter("uint", 1),
    "v": Parameter("void"),
    "z": Parameter("..."),
}
_NAME = re.compile(r"_ZL?(\d+)")
_PIECE = re.compile(
    rf"(?P<scalar>{'|'.join(_SCALARS)})|Dv(?P<count>\d+)_|S(?P<again>[0-9A-Z]?)_|(?P<length>\d+)"
    r"|P|U7_Atomic|(?:U3AS\d|U\d+CL(?:global|local|private|constant|generic)|[rVK])+"
)


def source_name(symbol: str) -> str:
    return demangle(symbol)[0]


@lru_cache(maxsize=1024)
def demangle(symbol: str) -> tuple[str, tuple[Parameter, ...]]:
    """The name, and the parameters as far as they can be understood."""
    match = _NAME.match(symbol)
    if not match:
        return symbol, ()
    at = match.end() + int(match[1])
    name, parameters, seen = symbol[match.end() : at], [], list[Parameter]()
    while found := _parameter(symbol, at, seen):
        parameter, at = found
        parameters.append(parameter)
    return name, tuple(parameters)


def _parameter(symbol: str, at: int, seen: list[Parameter]) -> tuple[Parameter, int] | None:
    """`seen` collects the types that a later `S_` may repeat."""
    piece = _PIECE.match(symbol, at)
    if piece is None:
        return None
    at = piece.end()
    if piece["scalar"]:
        return _SCALARS[piece["scalar"]], at
    if piece["again"] is not None:
        index = int(piece["again"], 36) + 1 if piece["again"] else 0
        return (seen[index], at) if index < len(seen) else None
    if piece["length"]:
        end = at + int(piece["length"])
        parameter, at = Parameter(symbol[at:end]), end
    elif inner := _parameter(symbol, at, seen):
        parameter, at = inner
        parameter = parameter._replace(elements=int(piece["count"] or parameter.elements))
    else:
        return None
    seen.append(parameter)
    return parameter, at
