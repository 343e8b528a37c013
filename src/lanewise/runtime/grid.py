"""The shape of a launch, checked against what the kernel allows."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lanewise.errors import BindingError
from lanewise.interface import Interface

Triple = tuple[int, int, int]
Extent = int | Sequence[int]
MAX_WORK_ITEMS = 2**32


class Grid(NamedTuple):
    groups: Triple
    local: Triple
    offset: Triple
    dimensions: int  # As many as the caller wrote.


def make_grid(
    interface: Interface, groups: Extent, local: Extent | None, offset: Extent | None
) -> Grid:
    counts = _numbers("groups", groups, lowest=0)
    sizes = [] if local is None else _numbers("local", local, lowest=1)
    starts = [] if offset is None else _numbers("offset", offset, lowest=0)
    grid = Grid(
        _padded(counts, 1),
        _local_size(interface, _padded(sizes, 1) if sizes else None),
        _padded(starts, 0),
        max(len(counts), len(sizes), len(starts)),
    )
    if any(count * size >= 2**32 for count, size in zip(grid.groups, grid.local, strict=True)):
        raise BindingError("a launch must have fewer than 2**32 work-items along each axis")
    if math.prod(grid.groups) * math.prod(grid.local) > MAX_WORK_ITEMS:
        raise BindingError(
            f"{grid.groups} workgroups of {grid.local} are over the limit of 2**32 work-items in a"
            " run; `groups` counts workgroups, not work-items"
        )
    return grid


def triple(name: str, given: Extent) -> Triple:
    """A position in the grid, with 0 for the axes that are left out."""
    return _padded(_numbers(name, given, lowest=0), 0)


def _local_size(interface: Interface, given: Triple | None) -> Triple:
    declared, entry = interface.workgroup_size, interface.entry
    if declared is not None:
        if given not in (None, declared):
            raise BindingError(f"'{entry}' declares the workgroup size {declared}, not {given}")
        return declared
    if given is None:
        raise BindingError(f"'{entry}' declares no workgroup size; give one with local (--local)")
    if math.prod(given) > interface.max_workgroup_size:
        raise BindingError(
            f"'{entry}' was compiled for at most {interface.max_workgroup_size} work-items in a"
            f" workgroup, not {math.prod(given)}; declare reqd_work_group_size in the kernel"
        )
    return given


def _numbers(name: str, given: Extent, lowest: int) -> list[int]:
    try:
        numbers = [operator.index(n) for n in (given if isinstance(given, Iterable) else [given])]
    except TypeError:
        numbers = []
    if not 1 <= len(numbers) <= 3 or min(numbers) < lowest:
        raise BindingError(f"{name} takes one to three integers from {lowest} up, not {given!r}")
    return numbers


def _padded(numbers: list[int], filler: int) -> Triple:
    x, y, z = [*numbers, filler, filler, filler][:3]
    return x, y, z
