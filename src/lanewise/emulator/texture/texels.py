"""Texels in memory. Only these functions touch it, so the rest of the unit can be traced."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanewise.emulator import atomics
from lanewise.emulator.memory import Storage
from lanewise.emulator.vector import U8, U32, UNSIGNED, Vector, overridable

Bytes = NDArray[np.uint8]
View = Callable[[int, int, bool], Bytes]  # Gives the bytes at (address, size, for writing).


class Store(NamedTuple):
    """An image must lie in memory whole. Of a buffer, only what is touched must."""

    address: int
    texel_bytes: int
    image_bytes: int | None = None


def dwords_of(rows: Bytes) -> list[Vector]:
    """From a row of bytes for each texel."""
    return list(rows.view(UNSIGNED[min(rows.shape[1], 4)]).T.astype(U32, order="C"))


def rows_of(dwords: Sequence[Vector], size: int) -> Bytes:
    rows: Bytes = np.stack(np.broadcast_arrays(*dwords), 1).astype(UNSIGNED[min(size, 4)]).view(U8)
    return rows


def _storage(view: View, store: Store, offsets: Vector, write: bool) -> tuple[Storage, Vector]:
    if store.image_bytes is not None:
        return Storage(view(store.address, store.image_bytes, write)), offsets
    if not len(offsets):
        return Storage(np.zeros(store.texel_bytes, U8)), offsets
    low = int(offsets.min())
    size = int(offsets.max()) + store.texel_bytes - low
    return Storage(view(store.address + low, size, write)), offsets - low


@overridable
def read(view: View, store: Store, offsets: Vector, inside: Vector) -> list[Vector]:
    """The dwords of the texels at these byte offsets. Those that are not inside are zero."""
    size, chosen = store.texel_bytes, slice(None) if inside.all() else inside
    storage, places = _storage(view, store, offsets[chosen], write=False)
    rows = np.zeros(len(offsets), UNSIGNED.get(size, f"V{size}"))
    rows[chosen] = storage.gather(places, rows.dtype)
    return dwords_of(rows.view(U8).reshape(-1, size))


@overridable
def write(
    view: View, store: Store, offsets: Vector, inside: Vector, dwords: Sequence[Vector]
) -> None:
    storage, places = _storage(view, store, offsets[inside], write=True)
    chosen = [np.broadcast_to(dword, inside.shape)[inside] for dword in dwords]
    storage.scatter(places, rows_of(chosen, store.texel_bytes))


@overridable
def update(
    view: View, store: Store, offsets: Vector, inside: Vector, operation: str, *operands: Vector
) -> Vector:
    """An atomic operation. Returns what each lane found."""
    storage, places = _storage(view, store, offsets[inside], write=True)
    old = np.zeros_like(operands[0])
    old[inside] = atomics.apply(storage, places, operation, *(x[inside] for x in operands))
    return old
