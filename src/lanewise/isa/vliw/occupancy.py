"""How many waves of a shader fit on one SIMD."""

from __future__ import annotations

from lanewise.isa.occupancy import Occupancy
from lanewise.isa.targets import Target
from lanewise.isa.vliw.traits import CLAUSE_TEMPORARIES, GPRS, Traits

_GROUPS_PER_SIMD = 8


def occupancy(
    target: Target,
    gprs: int,
    lds_bytes: int = 0,
    stack_entries: int = 0,
    workgroup_lanes: int | None = None,
) -> Occupancy:
    """Waves per SIMD, and what stops there being more. A graphics shader has no workgroup."""
    traits = target.vliw
    assert traits
    bounds = [Occupancy(target.waves_per_simd, "hardware")]
    if workgroup_lanes:
        group = -(-workgroup_lanes // traits.wave_size)
        bounds.append(Occupancy(_GROUPS_PER_SIMD * group, "workgroup"))
        if lds_bytes:
            bounds.append(Occupancy(max(traits.lds_bytes // lds_bytes, 1) * group, "lds"))
    bounds.append(Occupancy(max(_shared_gprs(traits) // max(gprs, 1), 1), "vgprs"))
    bounds.append(Occupancy(max(traits.stack_pool // max(stack_entries, 1), 1), "stack"))
    return min(bounds, key=lambda bound: bound.waves)


def gpr_limit(target: Target, waves: int) -> int:
    """The most GPRs, beside the clause temporaries, that still allow `waves` waves per SIMD."""
    assert target.vliw
    share = _shared_gprs(target.vliw) // min(waves, target.waves_per_simd)
    return min(share, GPRS - CLAUSE_TEMPORARIES)


def _shared_gprs(traits: Traits) -> int:
    """Two waves take turns on the ALU, and each has a set of clause temporaries."""
    return traits.gpr_pool - 2 * CLAUSE_TEMPORARIES
