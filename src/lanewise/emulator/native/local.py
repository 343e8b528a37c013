"""LDS and scratch in translated code, checked against what the kernel has allocated."""

from __future__ import annotations

import numpy as np

from lanewise.emulator.native.access import Transfer, lane_numbers, on_host
from lanewise.emulator.native.builder import Function
from lanewise.emulator.translate.spaces import stray_lds, stray_scratch
from lanewise.emulator.vector import I64, U32, Vector


def in_lds(
    f: Function, transfer: Transfer, checks: bool, offsets: Vector, mask: Vector, *data: Vector
) -> list[Vector]:
    """Without checks, an access beyond the allocation is dropped, as on the hardware."""
    allocated, size = f.field("lds_bytes"), transfer.size
    if transfer.writes:
        limit = np.maximum(allocated, size - 1) - (size - 1)
    else:  # Compilers widen aligned loads, so a load has only to start inside.
        limit = np.minimum(allocated, np.maximum(f.field("lds_stride"), size - 1) - (size - 1))
    inside = offsets < limit.astype(U32)
    if checks:
        f.fail_if(mask & ~inside, stray_lds, size, offsets, allocated)
    return on_host(f, transfer, f.field("lds_base"), offsets, mask & inside, *data)


def in_scratch(
    f: Function, transfer: Transfer, start: Vector, offsets: Vector, mask: Vector, *data: Vector
) -> list[Vector]:
    """Each lane's bytes lie together. `start` is signed, and is the same for every lane."""
    allocated, size = f.field("scratch_bytes"), transfer.size
    offsets = f.value(start, I64) + offsets
    inside = (offsets >= 0) & (offsets <= allocated.view(I64) - size)
    f.fail_if(mask & ~inside, stray_scratch, size, offsets, allocated)
    places = offsets.astype(U32) + lane_numbers(f) * allocated.astype(U32)
    return on_host(f, transfer, f.field("scratch_base"), places, mask & inside, *data)
