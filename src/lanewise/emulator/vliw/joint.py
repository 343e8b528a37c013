"""ALU instructions that several slots compute together: reductions, CUBE and doubles.

Each function takes every slot's sources as dwords, the lowest slot first. A double comes with its
high word in the first slots and its low word in the last, and leaves with the low word first.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from lanewise.emulator import vector
from lanewise.emulator.rounding import fma
from lanewise.emulator.semantics import OPERATIONS as GCN
from lanewise.emulator.semantics.table import Function
from lanewise.emulator.vector import F32, F64, U32, Vector, bitcast, bits, cast, flush, join, select
from lanewise.emulator.vliw.semantics import (
    OPERATIONS,
    READ_AS,
    RELATIONS,
    clamped,
    legacy_product,
    mask,
    predicated,
)

Slots = Sequence[Sequence[Vector]]


class Outcome(NamedTuple):
    """A float of either width is still to be modified. Values repeat over the slots left."""

    values: list[Vector]
    condition: Vector = None


JOINT: dict[str, Callable[[Slots], Outcome]] = {}
_float = READ_AS["f"]


def _dot(multiply: Function) -> Callable[[Slots], Outcome]:
    def dot(slots: Slots) -> Outcome:
        products = (flush(multiply(_float(a), _float(b))) for a, b in slots)
        return Outcome([reduce(lambda total, product: flush(total + product), products)])

    return dot


def _cube(slots: Slots) -> Outcome:
    """The sources are a direction's zzxy and yxzz. Each result uses those of its own slot."""
    (z0, y0), (z1, x1), (x, z2), (y, z3) = ([_float(s) for s in sources] for sources in slots)
    directions = {"tc": (x, y0, z0), "sc": (x1, y, z1), "ma": (x, y, z2), "id": (x, y, z3)}
    return Outcome([GCN[f"v_cube{name}_f32"].function(*xyz) for name, xyz in directions.items()])


def _double(high: Vector, low: Vector) -> Vector:
    return bitcast(join(high, low), F64)


def doubles(slots: Slots) -> list[Vector]:
    return [_double(high, low) for high, low in zip(slots[0], slots[-1], strict=True)]


def halves(x: Vector) -> list[Vector]:
    return [cast(bits(x), U32), cast(bits(x) >> 32, U32)]


def _of_doubles(name: str, function: Function) -> None:
    JOINT[name] = lambda slots: Outcome([function(*doubles(slots))])


def _of_two_sources(name: str, function: Function) -> None:
    """One double, as the two sources of each slot."""
    JOINT[name] = lambda slots: Outcome([function(_double(*slots[0]))])


def _comparing(name: str, holds: Function) -> None:
    def predicate(slots: Slots) -> Outcome:
        value, condition = predicated(holds(*doubles(slots)))
        return Outcome([value], condition)

    _of_doubles(f"SET{name}_64", lambda a, b: mask(holds(a, b)))
    JOINT[f"PRED_SET{name}_64"] = predicate


def _unfused(factor: float) -> Function:
    return lambda a, b, c: (a * b + c) * factor


def _frexp(slots: Slots) -> Outcome:
    x = _double(slots[0][0], slots[1][0])
    exponent = cast(GCN["v_frexp_exp_i32_f64"].function(x), U32)
    return Outcome([exponent & 0, exponent, vector.frexp(x)[0]])


JOINT |= {
    "DOT4": _dot(legacy_product),
    "DOT4_IEEE": _dot(operator.mul),
    "MAX4": lambda slots: Outcome(
        [reduce(OPERATIONS["MAX"].function, (_float(x) for (x,) in slots))]
    ),
    "CUBE": _cube,
    "FREXP_64": _frexp,
    "LDEXP_64": lambda slots: Outcome([vector.ldexp(doubles(slots)[0], READ_AS["i"](slots[0][1]))]),
    "FLT32_TO_FLT64": lambda slots: Outcome([cast(_float(slots[0][0]), F64)]),
}
_PLAIN: dict[str, Function] = {
    "ADD_64": operator.add,
    "MUL_64": operator.mul,
    "FMA_64": fma,
    "MULADD_64": _unfused(1),
    "MULADD_64_M2": _unfused(2),
    "MULADD_64_M4": _unfused(4),
    "MULADD_64_D2": _unfused(0.5),
    "MIN_64": GCN["v_min_f64"].function,
    "MAX_64": GCN["v_max_f64"].function,
    "FRACT_64": GCN["v_fract_f64"].function,
    "CNDNE_64": lambda x, a, b: select(x != 0, a, b),
    "FLT64_TO_FLT32": lambda x: cast(x, F32),
}
for _name, _function in _PLAIN.items():
    _of_doubles(_name, _function)
for _name, _like in {"RECIP": "rcp", "RECIPSQRT": "rsq", "SQRT": "sqrt"}.items():
    _of_two_sources(f"{_name}_64", GCN[f"v_{_like}_f64"].function)
    _of_two_sources(f"{_name}_CLAMPED_64", clamped(GCN[f"v_{_like}_f64"].function))
for _name, _holds in RELATIONS.items():
    _comparing(_name, _holds)
