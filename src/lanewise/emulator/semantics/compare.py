"""The vector ALU's comparisons."""

from __future__ import annotations

import operator

from lanewise.emulator.semantics.table import Denormals, Function, define
from lanewise.emulator.vector import (
    FORMATS,
    U32,
    Vector,
    cast,
    is_finite,
    is_nan,
    is_negative,
    is_signalling,
    select,
    type_of,
)


def _negated(relation: Function) -> Function:
    return lambda a, b: ~relation(a, b)


_ORDER: dict[str, Function] = {
    "f": lambda a, b: (a < b) & (a > b),
    "lt": operator.lt,
    "eq": operator.eq,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
_INTEGER = _ORDER | {"ne": operator.ne, "t": _negated(_ORDER["f"])}
_ORDERED = _ORDER | {
    "lg": lambda a, b: (a < b) | (a > b),
    "o": lambda a, b: (a == a) & (b == b),
}
FLOAT_RELATIONS = _ORDERED | {
    {"f": "tru", "o": "u"}.get(name, f"n{name}"): _negated(relation)
    for name, relation in _ORDERED.items()
}


def _in_class(x: Vector, classes: Vector) -> Vector:
    """Bits 0 and 1 are the NaNs; 2 to 9 run from -infinity up to +infinity."""
    size = abs(x)
    steps = (size > 0, size >= FORMATS[type_of(x)].smallest_normal, ~is_finite(x))
    from_zero = sum(cast(step, U32) for step in steps)
    number = select(is_negative(x), 5 - from_zero, 6 + from_zero)
    return cast(classes, U32) >> select(is_nan(x), cast(~is_signalling(x), U32), number) & 1 != 0


def _define(name: str, sources: str, relation: Function, denormals: Denormals) -> None:
    define(f"v_cmp_{name}", f"mask = {sources}", relation, denormals=denormals)
    define(f"v_cmpx_{name}", f"exec:mask = {sources}", relation, denormals=denormals)


for _size in (16, 32, 64):
    for _kind, _relations in (("i", _INTEGER), ("u", _INTEGER), ("f", FLOAT_RELATIONS)):
        for _name, _relation in _relations.items():
            _t = f"{_kind}{_size}"
            _define(f"{_name}_{_t}", f"{_t} {_t}", _relation, Denormals.BY_MODE)
    _define(f"class_f{_size}", f"f{_size} u{min(_size, 32)}", _in_class, Denormals.KEPT)
