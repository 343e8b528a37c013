"""Packs and allocates, and spills and starts again while the registers do not suffice.

The budget for packing is what the order for few registers needs anyway, raised to where the next
wave would be lost.
"""

from __future__ import annotations

from lanewise.backend.vliw.allocate.color import assign_registers
from lanewise.backend.vliw.allocate.spill import spill_down_to
from lanewise.backend.vliw.allocate.vectors import group_vectors
from lanewise.backend.vliw.schedule.order import most_live
from lanewise.backend.vliw.schedule.pack import pack
from lanewise.backend.vliw.state import Compilation
from lanewise.errors import UnsupportedError
from lanewise.isa.vliw.occupancy import gpr_limit, occupancy
from lanewise.isa.vliw.traits import CLAUSE_TEMPORARIES

_DWORDS_FOR_PACKING = 24  # What filling slots may add to the fewest dwords that would do.
_FILL = 0.85  # The channels never fill evenly.


def pack_and_allocate(whole: Compilation) -> None:
    limit = _most_registers(whole)
    room = 4 * limit
    while True:
        spill_down_to(whole, room)
        group_vectors(whole.body)
        fewest = most_live(whole.body)
        budget = _budget(whole, fewest, limit)
        for dwords in (budget, 0):
            pack(whole.body, whole.traits, dwords)
            registers, whole.unwritten = assign_registers(whole.body)
            if registers <= limit:
                whole.kernel.vgprs = max(registers, whole.launch_registers)
                return
            group_vectors(whole.body)
        if room < 2:
            problem = f"the shader needs {registers} GPRs even with spills, and may have {limit}"
            raise UnsupportedError(problem, whole.module.entry.location)
        room = int(min(room, fewest) * min(_FILL, limit / registers))


def _most_registers(whole: Compilation) -> int:
    """A whole workgroup must fit on one SIMD."""
    options = whole.options
    limit = gpr_limit(options.target, max(options.min_waves or 1, whole.waves_in_a_group))
    return max(min(limit, options.max_vgprs or limit), whole.launch_registers)


def _budget(whole: Compilation, fewest: int, limit: int) -> int:
    target, needed = whole.options.target, -(-fewest // 4)
    interface = whole.module.interface
    lanes = None if interface.wiring else interface.workgroup_lanes
    waves = occupancy(target, needed, whole.kernel.lds_bytes, 0, lanes).waves
    free = min(gpr_limit(target, waves), limit) + CLAUSE_TEMPORARIES // 2
    return max(fewest, min(fewest + _DWORDS_FOR_PACKING, int(4 * free * _FILL)))
