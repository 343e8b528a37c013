"""What a kernel must give up to fit one more wave on a SIMD."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from typing import NamedTuple

from lanewise.codeobject.descriptor import total_sgprs
from lanewise.codeobject.program import Kernel
from lanewise.isa.occupancy import Occupancy, occupancy
from lanewise.isa.targets import Target
from lanewise.isa.vliw.occupancy import occupancy as vliw_occupancy


class NextWave(NamedTuple):
    waves: int  # It can be more than one above the present number.
    shed: dict[
        str, int
    ]  # Of "vgprs", "sgprs", "lds_bytes" and "stack_entries": all of these must go.


def resources_of(kernel: Kernel, target: Target) -> dict[str, int]:
    own = (
        {"stack_entries": kernel.stack_entries}
        if target.vliw
        else {"sgprs": total_sgprs(kernel, target)}
    )
    return {"vgprs": kernel.vgprs, **own, "lds_bytes": kernel.lds_bytes}


def occupancy_with(
    kernel: Kernel, target: Target, used: Mapping[str, int], lanes: int | None = None
) -> Occupancy:
    """If the kernel took only these resources, and perhaps had a workgroup of `lanes`."""
    vgprs, lds_bytes = used.get("vgprs", 0), used.get("lds_bytes", 0)
    lanes = lanes or kernel.interface.workgroup_lanes
    if target.vliw:
        group = lanes if kernel.interface.stage == "compute" else None
        return vliw_occupancy(target, vgprs, lds_bytes, used.get("stack_entries", 0), group)
    group_resources = (lds_bytes, lanes, kernel.workgroup_processor)
    return occupancy(target, kernel.wave_size, vgprs, used.get("sgprs", 0), *group_resources)


def next_wave(kernel: Kernel, target: Target) -> NextWave | None:
    """None if the SIMD is full, or only another workgroup size would help."""
    used = resources_of(kernel, target)

    def waves(**amounts: int) -> int:
        return occupancy_with(kernel, target, amounts).waves

    def excess(resource: str) -> int:
        amount = used[resource]
        return bisect_left(range(amount), True, key=lambda n: waves(**{resource: amount - n}) > now)

    now = waves(**used)
    if waves() <= now:
        return None
    shed = {resource: amount for resource in used if (amount := excess(resource))}
    return NextWave(waves(**{name: used[name] - shed.get(name, 0) for name in used}), shed)
