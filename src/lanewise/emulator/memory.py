"""The GPU's address space: named regions with wide gaps between them, so strays are caught."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lanewise.errors import BindingError, ExecutionError

Array = Any  # A NumPy array. Its dtype and shape vary too much here for annotations to help.

_SLOT_BITS = 35  # Each region has 32 GiB of addresses to itself.
_MAX_REGIONS = (1 << (47 - _SLOT_BITS)) - 1  # Descriptors hold 48-bit addresses.
# A region starts just below a multiple of 4 GiB, so code that drops an address's carry faults.
_MIDDLE_OF_SLOT = 1 << (_SLOT_BITS - 1)
_WIDEST_LOAD = 64
_LINE = 64
_NARROW_SLOT_BITS = 22


class Fault(ExecutionError):
    """A failed check. The executor adds the instruction, wave, lane and source line.

    `element` is the culprit's index in the arrays that the failing operation was given.
    """

    def __init__(self, message: str, element: int | None = None) -> None:
        super().__init__(message)
        self.element = element


class Storage:
    """Bytes that can be read and written as items of any type, at any byte offset."""

    def __init__(self, contents: Array) -> None:
        self.bytes = contents
        self._views: dict[DTypeLike, Array] = {}

    def items(self, dtype: DTypeLike) -> Array:
        """A view whose element `i` is the item that starts at byte `i`."""
        view = self._views.get(dtype)
        if view is None:
            count = max(len(self.bytes) - np.dtype(dtype).itemsize + 1, 0)
            view = self._views[dtype] = np.ndarray((count,), dtype, self.bytes, 0, (1,))
        return view

    def gather(self, addresses: Array, dtype: DTypeLike) -> Array:
        return self.items(dtype)[addresses]

    def scatter(self, addresses: Array, values: Array) -> None:
        self.items(_item_type(values))[addresses] = values


def aligned(size: int) -> Array:
    """Zeroed bytes that start a line of the host's cache, with a line to spare after them."""
    raw = np.zeros(size + 2 * _LINE, np.uint8)
    start = -raw.ctypes.data % _LINE
    return raw[start : start + size]


class Region(Storage):
    def __init__(self, name: str, address: int, size: int, writable: bool) -> None:
        super().__init__(aligned(size + _WIDEST_LOAD))
        self.size = size
        self.name = name
        self.address = address
        self.writable = writable
        self.before_stores: Storage | None = None  # What the scalar cache may still hold.

    def holds(self, offsets: Array, width: int, store: bool) -> Array:
        """Which accesses are inside. Compilers widen a load up to its alignment, so that passes."""
        if store:
            return offsets < max(self.size - width + 1, 0)
        alignment = 1 << (width - 1).bit_length()
        padded = -(-self.size // alignment) * alignment
        return offsets < max(min(self.size, padded - width + 1), 0)


class Memory:
    """A 64-bit address space. Addresses in arrays are `uint64` or `int64`, in one dimension."""

    def __init__(self) -> None:
        self.slot_bits = _SLOT_BITS
        self.regions: dict[int, Region] = {}  # By address >> slot_bits.
        self.watch_stores = False  # Whether regions keep their `before_stores`.
        self.has_stores = False

    def allocate(
        self, name: str, contents: bytes | Array | int, writable: bool = True, align: int = 256
    ) -> int:
        """Map a copy of `contents`, or that many zeros, and return its address."""
        if isinstance(contents, np.ndarray):
            contents = np.ascontiguousarray(contents).reshape(-1).view(np.uint8)
        size = contents if isinstance(contents, int) else len(contents)
        slots, address = self._place(size, align)
        if not slots:
            raise BindingError(f"'{name}' does not fit in the GPU's address space")
        region = Region(name, address, size, writable)
        if not isinstance(contents, int):
            region.bytes[:size] = np.frombuffer(contents, np.uint8)
        self.regions.update(dict.fromkeys(slots, region))
        return region.address

    def _place(self, size: int, align: int) -> tuple[range, int]:
        """The slots and the address of a new region. It gets no slots if there is no room."""
        slot = next(reversed(self.regions), 0) + 1
        fits = slot <= _MAX_REGIONS and size <= _MIDDLE_OF_SLOT
        return range(slot, slot + fits), (slot << _SLOT_BITS) + _MIDDLE_OF_SLOT - align

    def free(self, address: int) -> None:
        freed = self.region(address)
        self.regions = {slot: kept for slot, kept in self.regions.items() if kept is not freed}

    def region(self, address: int) -> Region | None:
        """The region that `address` is in or near."""
        return self.regions.get(address >> self.slot_bits)

    def view(self, address: int, size: int | None = None) -> Array:
        """The host's writable view of `size` bytes, or of the rest of the region."""
        region = self.region(address)
        start = address - region.address if region else -1
        if region is None or not 0 <= start <= region.size - (size or 0):
            raise Fault(f"the host touches {self.describe(address)}")
        return region.bytes[start : region.size if size is None else start + size]

    def read(self, address: int, size: int | None = None) -> bytes:
        return bytes(self.view(address, size).data)

    def write(self, address: int, contents: bytes) -> None:
        """A write by the host, which read-only regions accept too."""
        self.view(address, len(contents))[:] = np.frombuffer(contents, np.uint8)

    def gather(self, addresses: Array, dtype: DTypeLike) -> Array:
        """The item at each address. A dtype such as "(4,)u4" gives a row for each."""
        item = np.dtype(dtype)
        parts = list(self.split(addresses, item.itemsize, store=False))
        if len(parts) == 1:
            return parts[0][0].gather(parts[0][2], item)
        values = np.empty(len(addresses), item)
        for region, chosen, offsets in parts:
            values[chosen] = region.gather(offsets, item)
        return values

    def scatter(self, addresses: Array, values: Array) -> None:
        """Store an item, or a row of them, at each address. Of equal addresses the last wins."""
        width = _item_type(values).itemsize
        for region, chosen, offsets in self.split(addresses, width, store=True):
            self._note_store(region)
            region.scatter(offsets, values[chosen])

    def window(self, address: int, size: int, write: bool) -> Array:
        """The shader's view of `size` bytes, all of which it may read or write."""
        region = self.region(address)
        if region is None or not 0 <= address - region.address <= region.size - size:
            raise Fault(f"stray descriptor: covers {size} bytes from {self.describe(address)}")
        if write:
            if not region.writable:
                raise Fault(f"writes to '{region.name}', which is read-only")
            self._note_store(region)
        return self.view(address, size)

    def forget_stores(self) -> None:
        """Note that the scalar cache has been emptied."""
        self.has_stores = False
        for region in self.regions.values():
            region.before_stores = None

    def describe(self, address: int) -> str:
        region = self.region(address)
        if region is None:
            return f"address {address:#x}, which is in no buffer"
        return f"byte {address - region.address} of '{region.name}', which has {region.size} bytes"

    def _note_store(self, region: Region) -> None:
        if self.watch_stores and region.before_stores is None:
            region.before_stores = Storage(region.bytes.copy())
            self.has_stores = True

    def split(
        self, addresses: Array, width: int, store: bool
    ) -> Iterator[tuple[Region, Array | slice, Array]]:
        """Each region that is touched, with the accesses that touch it and their offsets."""
        if not len(addresses):
            return
        addresses = addresses.astype(np.uint64, copy=False)
        region = self.region(int(addresses[0]))
        if region is not None and (region.writable or not store):
            offsets = addresses - np.uint64(region.address)
            if np.count_nonzero(region.holds(offsets, width, store)) == len(offsets):
                yield region, slice(None), offsets.view(np.int64)
                return
        slots = addresses >> np.uint64(self.slot_bits)
        for slot in np.unique(slots).tolist():
            chosen = np.flatnonzero(slots == slot)
            region, culprit = self.regions.get(slot), int(chosen[0])
            if region is not None:
                if store and not region.writable:
                    raise Fault(f"writes to '{region.name}', which is read-only", culprit)
                offsets = addresses[chosen] - np.uint64(region.address)
                inside = region.holds(offsets, width, store)
                if inside.all():
                    yield region, chosen, offsets.view(np.int64)
                    continue
                culprit = int(chosen[inside.argmin()])
            verb = "writes" if store else "reads"
            where = self.describe(int(addresses[culprit]))
            raise Fault(f"stray pointer: {verb} {width} bytes at {where}", culprit)


class NarrowMemory(Memory):
    """The 32-bit address space of a VLIW GPU. A region has 2 MiB or more of nothing each side."""

    def __init__(self) -> None:
        super().__init__()
        self.slot_bits = _NARROW_SLOT_BITS

    def _place(self, size: int, align: int) -> tuple[range, int]:
        first, half = next(reversed(self.regions), 0) + 1, 1 << self.slot_bits - 1
        address = (first << self.slot_bits) + half
        end = address + size + half
        return range(first, (end >> self.slot_bits) + 1 if end < 1 << 32 else 0), address


def _item_type(values: Array) -> np.dtype[Any]:
    return np.dtype(values.dtype if values.ndim == 1 else (values.dtype, values.shape[1:]))
