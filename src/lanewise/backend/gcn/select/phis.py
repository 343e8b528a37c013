"""Turns phis into copies through a carrier that each predecessor writes.

A carrier lives only from the end of a predecessor to the top of the phi's block, so its copies
never disturb one another and no edge needs splitting. The coalescer removes nearly all of them.
A VGPR copy touches only the active lanes. A lane mask is one register for all lanes, so where
they arrive at different times, each predecessor merges in the bits of its own.
"""

from __future__ import annotations

from lanewise.backend.gcn.linearize import Entry, taken_predecessors
from lanewise.backend.gcn.mir import UNDEFINED, Virtual, fresh
from lanewise.backend.gcn.select.conditions import active_lanes, upright
from lanewise.backend.gcn.select.emitter import constant_of
from lanewise.backend.gcn.select.selector import Mask, Selector, dwords_of
from lanewise.ir.nodes import Block, Inst, Undef, Value
from lanewise.ir.types import B1


class Phis:
    def __init__(self, selector: Selector) -> None:
        self.s = selector
        self._carriers: dict[Inst, Virtual] = {}
        self._written: set[Inst] = set()

    def receive(self, block: Block) -> None:
        s = self.s
        for phi in block.phis:
            s.source = phi
            carrier = self._carrier(phi)
            value = s.copy_of(carrier, carrier[0].vector)
            s.define(phi, Mask(value) if phi.type is B1 else value)

    def declare(self, block: Block) -> None:
        """Begin the scalar carriers' lives, since the wave may get there past every predecessor."""
        for phi in block.phis:
            if not self._carrier(phi)[0].vector:
                self.s.pseudo(UNDEFINED, [self._carrier(phi)])

    def send(self, source: Block, target: Block) -> None:
        s = self.s
        index = target.preds.index(source)
        gathers = s.plan.steps[target].entry is not Entry.INHERIT
        in_inner_loop = s.plan.layout.outermost_left(source, target) is not None
        for phi in target.phis:
            carrier, value = self._carrier(phi), phi.args[index]
            divergent = s.plan.uniformity.is_divergent(phi)
            if isinstance(value, Undef):
                if carrier[0].vector or not gathers:
                    s.pseudo(UNDEFINED, [carrier])
            elif (
                phi.type is B1 and gathers and divergent and (phi in self._written or in_inner_loop)
            ):
                self._merge(carrier, value)
            else:
                pieces = upright(s, s.mask(value)) if phi.type is B1 else s.pieces(value)
                for temp, piece in zip(carrier, pieces, strict=True):
                    s.assign(temp, piece)
                # With no lane on, this would overwrite what another predecessor left.
                if gathers and not divergent and len(taken_predecessors(target)) > 1:
                    s.block.needs_lanes |= not carrier[0].vector
            if not isinstance(value, Undef):
                self._written.add(phi)

    def _merge(self, carrier: Virtual, value: Value) -> None:
        s = self.s
        mask = s.mask(value)
        constant = constant_of(mask.bits)
        if constant is not None:
            stem = "s_or" if bool(constant) != mask.inverted else "s_andn2"
            s.salu(s.mask_op(stem), carrier, s.exec, into=carrier)
            return
        lanes = active_lanes(s, mask)
        s.salu(s.mask_op("s_andn2"), carrier, s.exec, into=carrier)
        s.salu(s.mask_op("s_or"), carrier, lanes, into=carrier)

    def _carrier(self, phi: Inst) -> Virtual:
        if phi not in self._carriers:
            s = self.s
            vector = phi.type is not B1 and not s.is_scalar(phi)
            dwords = s.function.mask_dwords if phi.type is B1 else dwords_of(phi.type)
            self._carriers[phi] = fresh(vector, dwords, phi)
        return self._carriers[phi]
