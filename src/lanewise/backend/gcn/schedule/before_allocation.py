"""Schedules each block, first for registers and then for latency.

The tightest schedule of the busiest block sets the occupancy that the function can have. Loads
are then hoisted everywhere, within a budget that never costs a wave of it.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.backend.gcn.liveness import Liveness, Pressure
from lanewise.backend.gcn.mir import MFunction
from lanewise.backend.gcn.schedule.latency import hoist_loads
from lanewise.backend.gcn.schedule.pressure import lift_last_uses, sink_definitions
from lanewise.backend.gcn.schedule.region import Region

_STRATEGIES = (
    (sink_definitions, lift_last_uses, sink_definitions),
    (lift_last_uses, sink_definitions, lift_last_uses, sink_definitions, lift_last_uses),
)


def schedule(function: MFunction, budget_for: Callable[[int], Pressure], thorough: bool) -> None:
    """`budget_for` gives the registers worth using, from the fewest VGPRs that would do."""
    liveness = Liveness(function)
    regions = [Region(block, liveness) for block in function.blocks]
    peaks = {region: region.peak(region.order) for region in regions}
    sgprs = budget_for(max(peaks.values()).vector).scalar
    fewest = 0
    for region in sorted(regions, key=peaks.__getitem__, reverse=True):
        if peaks[region].vector > fewest or peaks[region].scalar > sgprs:
            fewest = max(fewest, _tighten(region, peaks[region], sgprs, thorough).vector)
    budget = budget_for(fewest)
    for region in regions:
        region.order = hoist_loads(region, budget)
        region.commit()


def _tighten(region: Region, peak: Pressure, sgprs: int, thorough: bool) -> Pressure:
    def cost(pressure: Pressure) -> int:
        return pressure.vector + max(pressure.scalar - sgprs, 0)

    given = region.order
    for strategy in _STRATEGIES if thorough else _STRATEGIES[:1]:
        order = given
        for improve in strategy:
            order = improve(region, order)
            if cost(tried := region.peak(order)) < cost(peak):
                region.order, peak = order, tried
    return peak
