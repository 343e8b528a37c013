"""The records that Python and translated code share. Every field is a 64-bit word."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from lanewise.emulator.vector import U64, Type


def _record(names: str) -> Type:
    return np.dtype([(name, U64) for name in names.split()])


WORKER = _record(
    # What it runs, and what with.
    """routine callback exchange tallies tables regions last_slot slot_bits code_base budget
    checks lds_bytes lds_stride scratch_bytes waves_per_group """
    # Where its resident workgroups live. It claims `claim_size` at a time from `claims`.
    """waves wave_stride lds scratch scratch_stride most_resident claims claim_size groups
    next_group last_group resident stop current other_barrier recent"""
)
# A wave's registers follow its record. `group` counts from the first of the batch.
WAVE = _record("status key steps limit group index lds_base scratch_base")
REGION = _record("address host size writable_size")
TABLE = _record("data group_stride wave_stride")

SLOT_BYTES = 512  # Of the exchange, for one value: 64 lanes of 64 bits.
EXCHANGE_SLOTS = 1024
RECENT_BYTES = 32768  # For `texture_unit`.
REGISTERS = 544  # At least. There is room for a tuple that starts at the last VGPR.
SCALAR_REGISTERS = 256  # Those numbered from here on have a dword for each lane.
START = (1 << 64) - 1  # The key of a wave that has not begun.


def register_offset(number: int, lanes: int) -> int:
    if number < SCALAR_REGISTERS:
        return 4 * number
    return 4 * (SCALAR_REGISTERS + (number - SCALAR_REGISTERS) * lanes)


class Status(IntEnum):
    """Why a wave's routine, or a worker's scheduler, has returned."""

    ENDED = 0
    READY = 1
    AT_BARRIER = 2
    UNTRANSLATED = 3  # The wave's key is not an entry of the routine.
    STOPPED = 4
    OVER_BUDGET = 5
    BARRIERS_DIFFER = 6
