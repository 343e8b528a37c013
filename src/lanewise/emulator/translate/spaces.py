"""Addresses in LDS and in scratch, checked against what the kernel has allocated."""

from __future__ import annotations

import numpy as np

from lanewise.emulator.checks import barriers
from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.translate.step import Step
from lanewise.emulator.translate.transfer import Piece
from lanewise.emulator.vector import I64
from lanewise.emulator.waves import SCRATCH_ADDRESS, Waves
from lanewise.isa.opcodes import Format
from lanewise.isa.targets import Feature


def flat_indices(chosen: Array) -> Array | slice:
    indices = chosen.reshape(-1).nonzero()[0]
    return slice(None) if len(indices) == chosen.size else indices


def _first(lanes: Array) -> int:
    return int(lanes.argmax())


def stray_lds(lane: int, size: int, offset: int, allocated: int) -> Fault:
    access = f"{size} bytes at offset {offset}"
    return Fault(f"stray LDS access: {access}, but the workgroup has {allocated} bytes", lane)


def misaligned_lds(lane: int, size: int, offset: int) -> Fault:
    return Fault(f"hazard LdsMisaligned: {size} bytes at offset {offset}", lane)


def stray_scratch(lane: int, size: int, offset: int, allocated: int) -> Fault:
    access = f"{size} bytes at offset {offset}"
    return Fault(f"stray scratch access: {access}, but a lane has {allocated} bytes", lane)


def crooked_scratch(lane: int) -> Fault:
    return Fault("stray scratch access: the wave's offset splits a row of lanes", lane)


def in_lds(step: Step, w: Waves, chosen: Array, offsets: Array, start: int, size: int) -> Piece:
    """Without checks, an access beyond the allocation is dropped, as on the hardware."""
    batch, offsets = w.batch, w.spread(offsets)
    loads = "load" in step.opcode.flags
    # Compilers widen aligned loads, so a load has only to start inside.
    last = min(batch.lds_bytes - 1, batch.lds_stride - size) if loads else batch.lds_bytes - size
    outside = chosen & (offsets > last)
    if np.count_nonzero(outside):
        if batch.checks:
            raise stray_lds(_first(outside), size, offsets.flat[_first(outside)], batch.lds_bytes)
        chosen = chosen & ~outside
    if batch.checks and needs_alignment(step, size, batch.workgroup_processor):
        misaligned = chosen & (offsets & (1 << (size - 1).bit_length()) - 1 != 0)
        if misaligned.any():
            raise misaligned_lds(_first(misaligned), size, offsets.flat[_first(misaligned)])
    lanes = w.active_lanes if chosen is w.active else flat_indices(chosen)
    addresses = (w.ids // batch.waves_per_workgroup * batch.lds_stride)[:, None] + offsets
    piece = Piece(batch.lds, lanes, addresses.reshape(-1)[lanes], start, size)
    if batch.checks and batch.waves_per_workgroup > 1:
        if "store" in step.opcode.flags:
            batch.last_lds_stores[w.ids] = np.where(chosen, addresses, -1)
        elif batch.unfinished_lds_stores is not None:
            barriers.check_lds_read(w, chosen, addresses)
    return piece


def needs_alignment(step: Step, size: int, workgroup_processor: bool) -> bool:
    if step.target.has(Feature.LDS_MISALIGNED_BUG):
        return size > 4 and workgroup_processor
    return step.opcode.format is Format.DS and not step.target.has(Feature.UNALIGNED_ACCESS)


def in_scratch(w: Waves, chosen: Array, base: Array, offsets: Array, size: int) -> Piece:
    """`base` is the wave's address, and `offsets` count each lane's own bytes from there.

    The hardware interleaves the lanes' dwords. Here each lane's bytes lie together, which no
    instruction can tell apart.
    """
    batch, ids = w.batch, w.ids[:, None]
    from_wave = base.astype(I64) - (SCRATCH_ADDRESS + ids * (batch.scratch_bytes * batch.lanes))
    if np.count_nonzero(crooked := from_wave % (4 * batch.lanes)):
        wrong = chosen & (crooked != 0)
        if wrong.any():
            raise crooked_scratch(_first(wrong))
    offsets = w.spread(from_wave // batch.lanes + offsets)
    outside = chosen & ((offsets < 0) | (offsets > batch.scratch_bytes - size))
    if np.count_nonzero(outside):
        lane = _first(outside)
        raise stray_scratch(lane, size, offsets.flat[lane], batch.scratch_bytes)
    lanes = w.active_lanes if chosen is w.active else flat_indices(chosen)
    addresses = (ids * batch.lanes + np.arange(batch.lanes)) * batch.scratch_bytes + offsets
    return Piece(batch.scratch, lanes, addresses.reshape(-1)[lanes], 0, size)
