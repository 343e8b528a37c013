"""How many waves of a kernel fit on one SIMD, by the same reckoning as LLVM."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.isa.targets import Feature, Target

_BARRIERS_PER_CU = 16

# The most SGPRs, VCC and the like included, at 10, 9, 8... waves, for each size of SGPR file.
_SGPR_STEPS = {512: (48, 56, 64, 72, 80), 800: (80, 88, 100)}


class Occupancy(NamedTuple):
    waves: int
    limit: str  # "vgprs", "sgprs", "lds", "workgroup", or "hardware" when the SIMD is full.


def occupancy(
    target: Target,
    wave_size: int,
    vgprs: int,
    sgprs: int = 0,
    lds_bytes: int = 0,
    workgroup_lanes: int = 64,
    workgroup_processor: bool = False,
) -> Occupancy:
    """Waves per SIMD, and what stops there being more. `sgprs` includes `extra_sgprs`."""
    group = (target, wave_size, workgroup_lanes, workgroup_processor)
    bounds = (
        Occupancy(target.waves_per_simd, "hardware"),
        Occupancy(_waves_by_groups(*group, lds_bytes=0), "workgroup"),
        Occupancy(_waves_by_groups(*group, lds_bytes=lds_bytes), "lds"),
        Occupancy(_waves_by_vgprs(target, wave_size, vgprs), "vgprs"),
        Occupancy(_waves_by_sgprs(target, sgprs), "sgprs"),
    )
    return min(bounds, key=lambda bound: bound.waves)


def vgpr_limit(target: Target, wave_size: int, waves: int) -> int:
    """The most VGPRs that still allow `waves` waves per SIMD."""
    granule = target.vgpr_granule(wave_size)
    share = target.vgpr_file(wave_size) // min(waves, target.waves_per_simd)
    return min(share // granule * granule, target.addressable_vgprs)


def sgpr_limit(target: Target, waves: int) -> int:
    """The most numbered SGPRs that still allow `waves` waves per SIMD, with VCC in use."""
    if target.sgpr_file is None:
        return target.addressable_sgprs
    steps = _SGPR_STEPS[target.sgpr_file]
    step = max(target.waves_per_simd - waves, 0)
    extra = extra_sgprs(target, uses_vcc=True)
    if step < len(steps):
        return min(steps[step] - extra, target.addressable_sgprs - extra)
    shares_the_range = target.generation < 8 or target.has(Feature.SGPR_INIT_BUG)
    return target.addressable_sgprs - (extra if shares_the_range else 0)


def extra_sgprs(target: Target, uses_vcc: bool, uses_flat_scratch: bool = False) -> int:
    """The SGPRs above the numbered ones that hold VCC, the XNACK mask and the scratch base."""
    if target.sgpr_file is not None:
        if uses_flat_scratch:
            return 4 if target.generation < 8 else 6
        if target.has(Feature.XNACK):
            return 4
    return 2 if uses_vcc else 0


def _waves_by_vgprs(target: Target, wave_size: int, vgprs: int) -> int:
    granule = target.vgpr_granule(wave_size)
    allocated = max(-(-vgprs // granule), 1) * granule
    return max(target.vgpr_file(wave_size) // allocated, 1)


def _waves_by_sgprs(target: Target, sgprs: int) -> int:
    if target.sgpr_file is None:
        return target.waves_per_simd
    return target.waves_per_simd - sum(sgprs > most for most in _SGPR_STEPS[target.sgpr_file])


def _waves_by_groups(
    target: Target, wave_size: int, lanes: int, workgroup_processor: bool, lds_bytes: int
) -> int:
    """Workgroups come whole, and each takes LDS and, if it has several waves, a barrier."""
    units = 2 if workgroup_processor and target.has(Feature.WORKGROUP_PROCESSOR) else 1
    simds = units * target.simds_per_cu
    waves_per_group = -(-lanes // wave_size)
    groups = simds * target.waves_per_simd // waves_per_group
    if waves_per_group > 1:
        groups = min(groups, units * _BARRIERS_PER_CU)
    if lds_bytes:
        groups = min(groups, units * target.lds_bytes // lds_bytes)
    return max(-(-groups * waves_per_group // simds), 1)
