"""Atomic read-modify-write for many lanes at once. Lanes on one address go in their order."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike

from lanewise.emulator.memory import Array

Combine = Callable[[Array, Array], Array]


class Space(Protocol):
    def gather(self, addresses: Array, dtype: DTypeLike) -> Array: ...

    def scatter(self, addresses: Array, values: Array) -> None: ...


def _seen_as(kind: str, function: Combine) -> Combine:
    def combine(a: Array, b: Array) -> Array:
        dtype = f"{kind}{a.itemsize}"
        return function(a.view(dtype), b.view(dtype))

    return combine


def _on_bits(kind: str, function: Combine) -> Combine:
    typed = _seen_as(kind, function)
    return lambda a, b: typed(a, b).view(a.dtype)


_ASSOCIATIVE: dict[str, Combine] = {
    "add": operator.add,
    "umin": np.minimum,
    "umax": np.maximum,
    "smin": _on_bits("i", np.minimum),
    "smax": _on_bits("i", np.maximum),
    "fmin": _on_bits("f", np.fmin),
    "fmax": _on_bits("f", np.fmax),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "swap": lambda old, data: data,
}
_SEQUENTIAL: dict[str, Callable[[Array, Array, Array], Array]] = {
    "fadd": lambda old, data, _: _on_bits("f", operator.add)(old, data),
    "rsub": lambda old, data, _: data - old,
    "csub": lambda old, data, _: old - np.minimum(old, data),
    "cond_sub": lambda old, data, _: old - data * (old >= data),
    "inc": lambda old, data, _: (old + 1) * (old < data),
    "dec": lambda old, data, _: np.where((old == 0) | (old > data), data, old - 1),
    "mskor": lambda old, mask, bits: old & ~mask | bits,
    "wrap": lambda old, limit, step: np.where(old >= limit, old - limit, old + step),
}
_CONDITIONAL: dict[str, Combine] = {
    "cmpswap": operator.eq,
    "fcmpswap": _seen_as("f", operator.eq),
}
OPERATIONS = frozenset({"sub", *_ASSOCIATIVE, *_SEQUENTIAL, *_CONDITIONAL})


def updated(operation: str, old: Array, data: Array, second: Array) -> Array:
    """What one lane's operation leaves in memory."""
    if operation == "sub":
        return old - data
    if operation in _ASSOCIATIVE:
        return _ASSOCIATIVE[operation](old, data)
    if operation in _CONDITIONAL:
        return np.where(_CONDITIONAL[operation](old, second), data, old)
    return _SEQUENTIAL[operation](old, data, second)


def apply(
    space: Space, addresses: Array, operation: str, data: Array, compare: Array | None = None
) -> Array:
    """Update memory and return what each lane found there. All values are unsigned bits."""
    if not len(addresses):
        return data
    if operation == "sub":
        operation, data = "add", -data
    found = space.gather(addresses, data.dtype)
    order = np.argsort(addresses, kind="stable")
    ordered = addresses[order]
    starts = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    cell = np.cumsum(starts) - 1
    first = np.flatnonzero(starts)
    rank = np.arange(len(order)) - first[cell]
    cells, data = found[order[first]], data[order]
    second = data if compare is None else compare[order]
    if operation in _ASSOCIATIVE:
        old = _scan(_ASSOCIATIVE[operation], cells, cell, rank, data)
    elif operation in _CONDITIONAL:
        old = _swap_where(_CONDITIONAL[operation], cells, cell, data, second)
    else:
        old = _take_turns(_SEQUENTIAL[operation], cells, cell, rank, data, second)
    found[order] = old
    space.scatter(addresses, cells[cell[np.argsort(order)]])
    return found


def _scan(combine: Combine, cells: Array, cell: Array, rank: Array, data: Array) -> Array:
    """A segmented prefix scan, in as many rounds as the logarithm of the contention."""
    old = cells[cell]
    running: Array = np.where(rank == 0, combine(old, data), data)
    for level in range(int(rank.max()).bit_length()):
        later: Array = np.flatnonzero(rank >= 1 << level)
        running[later] = combine(running[later - (1 << level)], running[later])
    cells[cell] = running
    return np.where(rank == 0, old, np.roll(running, 1))


def _swap_where(matches: Combine, cells: Array, cell: Array, data: Array, compare: Array) -> Array:
    """A round for each swap that changes a cell: the lanes before it all see the same value."""
    old = np.empty_like(data)
    waiting: Array = np.arange(len(data))
    while len(waiting):
        old[waiting] = seen = cells[cell[waiting]]
        changing = waiting[matches(seen, compare[waiting]) & (seen != data[waiting])]
        winner = np.full(len(cells), len(data))
        winner[cell[changing[::-1]]] = changing[::-1]
        won = winner < len(data)
        cells[won] = data[winner[won]]
        waiting = waiting[waiting > winner[cell[waiting]]]
    return old


def _take_turns(
    update: Callable[[Array, Array, Array], Array],
    cells: Array,
    cell: Array,
    rank: Array,
    data: Array,
    second: Array,
) -> Array:
    old = np.empty_like(data)
    turns = np.split(np.argsort(rank, kind="stable"), np.cumsum(np.bincount(rank))[:-1])
    for lanes in turns:
        old[lanes] = seen = cells[cell[lanes]]
        cells[cell[lanes]] = update(seen, data[lanes], second[lanes])
    return old
