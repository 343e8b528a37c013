"""Copy the caller's arrays to the GPU's memory and, once a run has succeeded, back."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from lanewise.emulator.memory import Memory
from lanewise.errors import BindingError
from lanewise.runtime.layouts import Array

MAX_BUFFER_BYTES = 2**32 - 1  # What a descriptor can span.
_PIECE_BYTES = 1 << 18


@dataclass(slots=True)
class _Transfer:
    name: str
    address: int
    sent: Array  # Bytes.
    sources: list[Array]  # What `restore` writes to.
    restore: Callable[[Array], None] | None


class Transfers:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._transfers: list[_Transfer] = []
        self._addresses: dict[Hashable, int] = {}

    def upload(self, name: str, array: Array) -> int:
        """The array's address on the GPU. An array that is bound twice is there once."""
        check_size(name, array.nbytes)
        start = array.__array_interface__["data"][0]
        plain = array.flags.c_contiguous and array.dtype.isnative
        key = (start, array.nbytes) if plain else (start, array.shape, array.strides, array.dtype)
        if key not in self._addresses:
            native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")

            def restore(contents: Array) -> None:
                array[...] = contents.view(native).reshape(array.shape)

            sent = np.ascontiguousarray(array, native).reshape(-1).view(np.uint8)
            self._addresses[key] = self.upload_converted(name, sent, [array], restore)
        return self._addresses[key]

    def upload_converted(
        self,
        name: str,
        contents: Array,
        sources: list[Array],
        restore: Callable[[Array], None] | None,
    ) -> int:
        """Upload bytes made from `sources`. `restore` gets them back if the shader changes them."""
        address = self.memory.allocate(name, contents)
        self._transfers.append(_Transfer(name, address, contents, sources, restore))
        return address

    def write_back(self) -> None:
        """Update every array that the shader changed, or none if one cannot be updated."""
        changed = [
            transfer
            for transfer in self._transfers
            if _differ(transfer.sent, self.memory.view(transfer.address))
        ]
        for transfer in changed:
            self._check_writable(transfer)
        for transfer in changed:
            assert transfer.restore is not None
            transfer.restore(self.memory.view(transfer.address))

    def _check_writable(self, transfer: _Transfer) -> None:
        if transfer.restore is None or not all(a.flags.writeable for a in transfer.sources):
            raise BindingError(
                f"the shader writes to '{transfer.name}', which was given read-only data;"
                " pass a writable NumPy array"
            )
        for other in self._transfers:
            pairs = ((ours, theirs) for ours in transfer.sources for theirs in other.sources)
            if other is not transfer and any(np.shares_memory(*pair) for pair in pairs):
                raise BindingError(
                    f"the shader writes to '{transfer.name}', whose array partly overlaps that of"
                    f" '{other.name}'; pass the very same array, or a copy"
                )


def _differ(a: Array, b: Array) -> bool:
    """A piece at a time, which stays in the cache and stops at the first change."""
    pieces = (slice(at, at + _PIECE_BYTES) for at in range(0, len(a), _PIECE_BYTES))
    return any(not np.array_equal(a[piece], b[piece]) for piece in pieces)


def check_size(name: str, size: int) -> None:
    if size > MAX_BUFFER_BYTES:
        raise BindingError(f"'{name}' has {size} bytes; a binding must be smaller than 4 GiB")
