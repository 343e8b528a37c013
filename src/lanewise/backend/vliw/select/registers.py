"""Operands that are a whole register, and the swizzles that reach them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.backend.vliw.mir import Literal, Placed, Temp, Vector
from lanewise.backend.vliw.select.selector import Selector
from lanewise.ir.nodes import Undef, Value
from lanewise.isa.vliw.fetch import MASKED, ONE, ZERO, Swizzle

_SELECTS = {Literal(0): ZERO, Literal(0x3F800000): ONE}


def swizzled(
    s: Selector, values: Sequence[Value], absent: int
) -> tuple[Vector, Callable[[Placed], Swizzle]]:
    """A source with a swizzle, which supplies 0 and 1.0 by itself; `absent` is for no value."""
    atoms = [None if isinstance(value, Undef) else s.atom(value) for value in values]
    fixed = [
        _SELECTS.get(atom) if isinstance(atom, Literal) else None if atom else absent
        for atom in atoms
    ]
    wanted = [atom if select is None else None for atom, select in zip(atoms, fixed, strict=True)]
    temps = {atom: s.in_register(atom) for atom in dict.fromkeys(wanted) if atom}

    def swizzle(placed: Placed) -> Swizzle:
        pairs = zip(placed.channels, fixed, strict=True)
        return tuple((channel if select is None else select) or 0 for channel, select in pairs)

    return Vector([atom and temps[atom] for atom in wanted]), swizzle


def in_order(s: Selector, values: Sequence[Value]) -> Vector:
    """A source with no swizzle."""
    temps = [None if isinstance(it, Undef) else s.in_register(s.atom(it)) for it in values]
    return Vector(temps, swizzled=False)


def channel_mask(vector: Vector) -> int:
    return sum(1 << channel for channel, temp in enumerate(vector.temps) if temp)


def fresh(count: int) -> tuple[Temp, ...]:
    return tuple(Temp() for _ in range(count))


def scattering(placed: Placed) -> Swizzle:
    """For each channel of a fetch's register, the part of the result that goes there."""
    channels = placed.channels
    return tuple(channels.index(at) if at in channels else MASKED for at in range(4))
