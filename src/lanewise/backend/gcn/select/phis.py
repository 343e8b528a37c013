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
from lanewise.backend.gcn.select.emitter import Pieces, constant_of
from lanewise.backend.gcn.select.selector import Mask, Selector, dwords_of
from lanewise.ir.nodes import FALSE, TRUE, Block, Inst, Undef, Value
from lanewise.ir.types import B1


class Phis:
    def __init__(self, selector: Selector) -> None:
        self.s = selector
        self._carriers: dict[Inst, Virtual] = {}
        self._written: set[Inst] = set()
        self._defaults: dict[Inst, Value] = {}

    def declare(self, block: Block) -> None:
        """Begin the scalar carriers' lives, since the wave may get there past every predecessor."""
        s = self.s
        for phi in block.phis:
            carrier = self._carrier(phi)
            if default := self._default_of(phi):
                self._defaults[phi] = default
                s.salu(s.mask_op("s_mov"), 0, into=carrier)
            elif not carrier[0].vector:
                s.pseudo(UNDEFINED, [carrier])

    def send(self, source: Block, target: Block) -> None:
        s, index = self.s, target.preds.index(source)
        gathers = s.plan.steps[target].entry is not Entry.INHERIT
        repeats = s.plan.layout.outermost_left(source, target) is not None
        for phi in target.phis:
            carrier, value = self._carrier(phi), phi.args[index]
            if value is self._defaults.get(phi):
                continue
            if isinstance(value, Undef):
                if carrier[0].vector or not gathers:
                    s.pseudo(UNDEFINED, [carrier])
                continue
            divergent = s.plan.uniformity.is_divergent(phi)
            adds_to_others = gathers and divergent and (phi in self._written or repeats)
            self._written.add(phi)
            if phi in self._defaults:
                self._mark_exceptions(phi, value, adds_to_others)
            elif phi.type is B1 and adds_to_others:
                self._merge(carrier, value)
            else:
                self._copy(
                    carrier, upright(s, s.mask(value)) if phi.type is B1 else s.pieces(value)
                )
                # With no lane on, this would overwrite what another predecessor left.
                if gathers and not divergent and len(taken_predecessors(target)) > 1:
                    s.block.needs_lanes |= not carrier[0].vector

    def receive(self, block: Block) -> None:
        s = self.s
        for phi in block.phis:
            s.source = phi
            carrier = self._carrier(phi)
            value = s.copy_of(carrier, carrier[0].vector)
            if phi in self._defaults:
                s.define(phi, Mask(value, self._defaults[phi] is TRUE, within=s.lanes))
            else:
                s.define(phi, Mask(value) if phi.type is B1 else value)

    def _default_of(self, phi: Inst) -> Value | None:
        """The constant that a divergent boolean gets from every predecessor that branches.

        Then only the lanes that differ from it need to be gathered, as they are for `&&` and `||`.
        """
        if phi.type is not B1 or not self.s.plan.uniformity.is_divergent(phi):
            return None
        edges = list(zip(phi.block.preds, phi.args, strict=True))
        for default in (FALSE, TRUE):
            if default in phi.args and all(v is default or len(p.succs) == 1 for p, v in edges):
                return default
        return None

    def _mark_exceptions(self, phi: Inst, value: Value, adds_to_others: bool) -> None:
        s, carrier = self.s, self._carrier(phi)
        mask = s.mask(value)
        lanes = active_lanes(s, ~mask if self._defaults[phi] is TRUE else mask)
        if adds_to_others:
            s.salu(s.mask_op("s_or"), carrier, lanes, into=carrier)
        else:
            self._copy(carrier, lanes)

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

    def _copy(self, carrier: Virtual, pieces: Pieces) -> None:
        for temp, piece in zip(carrier, pieces, strict=True):
            self.s.assign(temp, piece)

    def _carrier(self, phi: Inst) -> Virtual:
        if phi not in self._carriers:
            s = self.s
            vector = phi.type is not B1 and not s.is_scalar(phi)
            dwords = s.function.mask_dwords if phi.type is B1 else dwords_of(phi.type)
            self._carriers[phi] = fresh(vector, dwords, phi)
        return self._carriers[phi]
