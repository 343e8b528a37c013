"""What a kernel must give up to fit one more wave on a SIMD."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from lanewise.codeobject.descriptor import total_sgprs
from lanewise.codeobject.program import Kernel
from lanewise.isa.occupancy import occupancy
from lanewise.isa.targets import Target


class NextWave(NamedTuple):
    waves: int  # It can be more than one above the present number.
    shed: dict[str, int]  # Of "vgprs", "sgprs" and "lds_bytes": all of these must go.


def next_wave(kernel: Kernel, target: Target) -> NextWave | None:
    """None if the SIMD is full, or only another workgroup size would help."""
    used = {
        "vgprs": kernel.vgprs,
        "sgprs": total_sgprs(kernel, target),
        "lds_bytes": kernel.lds_bytes,
    }

    def waves(**amounts: int) -> int:
        return occupancy(
            target,
            kernel.wave_size,
            **{"vgprs": 0, **amounts},
            workgroup_lanes=kernel.interface.workgroup_lanes,
            workgroup_processor=kernel.workgroup_processor,
        ).waves

    def excess(resource: str) -> int:
        amount = used[resource]
        return bisect_left(range(amount), True, key=lambda n: waves(**{resource: amount - n}) > now)

    now = waves(**used)
    if waves() <= now:
        return None
    shed = {resource: amount for resource in used if (amount := excess(resource))}
    return NextWave(waves(**{name: used[name] - shed.get(name, 0) for name in used}), shed)
