"""The table of operations.

A signature lists results, then sources: "u32 scc:bool = u32 u32". Plain entries are the
instruction's written operands, in order. "place:type" is one that the syntax leaves out: SCC, VCC,
EXEC, the old value of the destination, or the lane's number. A `mask` is a bit for each lane.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple

from lanewise.emulator import vector
from lanewise.emulator.vector import Type, Vector

Function = Callable[..., Vector]

TYPES: dict[str, Type] = {
    name: getattr(vector, name.upper())
    for name in ("bool", "u16", "u32", "u64", "i16", "i32", "i64", "f16", "f32", "f64")
} | {"mask": vector.BOOL}


class Denormals(IntEnum):
    BY_MODE = auto()
    FLUSHED = auto()
    KEPT = auto()


class Slot(NamedTuple):
    place: str  # Empty for a written operand.
    dtype: Type


class Operation(NamedTuple):
    results: tuple[Slot, ...]
    sources: tuple[Slot, ...]
    function: Function
    clamped: Function | None = None  # What an integer operation computes under `clamp`.
    directed: Function | None = None  # Takes a `Rounding` first; for modes other than nearest.
    ieee: Function | None = None  # What it computes in IEEE mode, where that differs.
    denormals: Denormals = Denormals.BY_MODE


OPERATIONS: dict[str, Operation] = {}


def define(
    names: str,
    signature: str,
    function: Function,
    *,
    clamped: Function | None = None,
    directed: Function | None = None,
    ieee: Function | None = None,
    denormals: Denormals = Denormals.BY_MODE,
) -> None:
    results, sources = map(_slots, signature.split("="))
    for name in names.split():
        OPERATIONS[name] = Operation(results, sources, function, clamped, directed, ieee, denormals)


def define_like(
    name: str, other: str, signature: str = "", function: Function | None = None
) -> None:
    operation = OPERATIONS[other]
    if signature:
        results, sources = map(_slots, signature.split("="))
        operation = operation._replace(results=results, sources=sources)
    OPERATIONS[name] = operation._replace(function=function or operation.function)


def define_all(signature: str, functions: dict[str, Function]) -> None:
    for names, function in functions.items():
        define(names, signature, function)


def swapped(function: Function) -> Function:
    return lambda a, b, *rest: function(b, a, *rest)


@cache
def _slots(entries: str) -> tuple[Slot, ...]:
    parts = (entry.rpartition(":") for entry in entries.split())
    return tuple(Slot(place, TYPES[name]) for place, _, name in parts)
