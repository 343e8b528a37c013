"""Which temps are live at the edges of each block.

Each temp is followed upward from its uses to its definitions: a VGPR along the lanes' CFG, so
that the two sides of a divergent branch can share registers, and an SGPR along the wave's.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from lanewise.backend.gcn.mir import MBlock, MFunction, Temp

TempSet = dict[Temp, None]  # Ordered, so that the output never depends on addresses.


class Pressure(NamedTuple):
    vector: int
    scalar: int

    @staticmethod
    def of(temps: Iterable[Temp]) -> Pressure:
        banks = [temp.vector for temp in temps]
        return Pressure(vector := sum(banks), len(banks) - vector)


class Liveness:
    def __init__(self, function: MFunction) -> None:
        self.live_in: dict[MBlock, TempSet] = {block: {} for block in function.blocks}
        self.live_out: dict[MBlock, TempSet] = {block: {} for block in function.blocks}
        written: dict[MBlock, set[Temp]] = {}
        pending: list[tuple[Temp, MBlock]] = []
        for block in function.blocks:
            exposed, written[block] = self.live_in[block], set(function.pinned)
            defined = written[block]
            for inst in block.instructions:
                for temp in inst.reads:
                    if temp not in defined:
                        exposed[temp] = None
                defined.update(inst.writes)
            pending += [(temp, block) for temp in exposed]
        wave_preds = function.wave_preds()
        while pending:
            temp, block = pending.pop()
            for pred in block.lane_preds if temp.vector else wave_preds[block]:
                self.live_out[pred][temp] = None
                if temp not in written[pred] and temp not in self.live_in[pred]:
                    self.live_in[pred][temp] = None
                    pending.append((temp, pred))
