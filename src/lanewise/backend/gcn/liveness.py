"""Which temps are live at the edges of each block.

Each temp is followed upward from its uses to its definitions: a VGPR along the lanes' CFG, so
that the two sides of a divergent branch can share registers, and an SGPR along the wave's.
A set is the bits of an integer, so a temp costs next to nothing in a block that it only passes.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.bit_sets import Numbering, spread_liveness
from lanewise.backend.gcn.mir import MBlock, MFunction, Temp


class Pressure(NamedTuple):
    vector: int
    scalar: int


class Liveness:
    def __init__(self, function: MFunction) -> None:
        blocks = function.blocks
        scans = [_exposed_and_written(block, function.pinned) for block in blocks]
        # Those needed last come first, which is the order in which to spill equals.
        crossing = [temp for scan in scans for temp in scan[0]][::-1]
        self.temps = temps = Numbering(crossing)
        self.vectors = temps.bits([temp for temp in crossing if temp.vector])
        exposed = [temps.bits(scan[0]) for scan in scans]
        written = [temps.bits(scan[1]) for scan in scans]
        self.written = dict(zip(blocks, written, strict=True))
        self.mentioned = {block: exposed[at] | written[at] for at, block in enumerate(blocks)}
        self.live_in, self.live_out = dict.fromkeys(blocks, 0), dict.fromkeys(blocks, 0)
        position = {block: index for index, block in enumerate(blocks)}
        lane_preds = {block: block.lane_preds for block in blocks}
        for bank, preds in ((self.vectors, lane_preds), (~self.vectors, function.wave_preds())):
            live_in, live_out = [bits & bank for bits in exposed], [0] * len(blocks)
            numbered = [[position[pred] for pred in preds[block]] for block in blocks]
            spread_liveness(numbered, written, live_in, live_out)
            for index, block in enumerate(blocks):
                self.live_in[block] |= live_in[index]
                self.live_out[block] |= live_out[index]
        # No lane's path has a gate, but ranges that ran through it need not all end and start anew.
        for gate in blocks[1:]:
            if gate.next and not gate.lane_preds and not self.mentioned[gate] & self.vectors:
                waiting = self.live_in[gate.next] & self.vectors
                self.live_in[gate] |= waiting
                self.live_out[gate] |= waiting

    def pressure(self, bits: int) -> Pressure:
        vector = (bits & self.vectors).bit_count()
        return Pressure(vector, bits.bit_count() - vector)


def _exposed_and_written(block: MBlock, pinned: list[Temp]) -> tuple[list[Temp], set[Temp]]:
    exposed, written = [], set(pinned)
    for inst in block.instructions:
        for temp in inst.reads:
            if temp not in written:
                exposed.append(temp)
        written.update(inst.writes)
    return exposed, written
