"""Turns reads and writes of named slots into SSA values.

Phis may stand only on the iterated dominance frontier of a slot's writes (Cytron et al.), and are
made only when a read reaches them, which prunes the form without a liveness analysis.
"""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.analysis.dominators import dominator_tree
from lanewise.ir import ops
from lanewise.ir.nodes import Block, Function, Inst, Undef, Value, undef
from lanewise.ir.types import Type


class Slot:
    """Something that holds one value at a time. Fill `written_in` before any read."""

    __slots__ = ("joins", "name", "type", "values", "written_in")

    def __init__(self, type: Type, name: str) -> None:
        self.type = type
        self.name = name
        self.written_in: dict[Block, None] = {}
        self.joins: set[Block] | None = None
        self.values: dict[Block, Value] = {}  # The latest value in each block visited.


class SsaBuilder:
    """Visit the blocks in `order`, reading and writing as the program does; then `finish`."""

    def __init__(self, function: Function) -> None:
        self._dominators = dominator_tree(function)
        self.order = self._dominators.order
        self._phis: list[tuple[Inst, Slot]] = []
        self._found_frontiers: dict[Block, dict[Block, None]] | None = None

    def write(self, slot: Slot, block: Block, value: Value) -> None:
        slot.values[block] = value
        if isinstance(value, Inst) and not value.name:
            value.name = slot.name

    def read(self, slot: Slot, block: Block) -> Value:
        values = slot.values
        if block in values:
            return values[block]
        joins = self._joins(slot)
        parents = self._dominators.parent
        passed = []
        while block not in values:
            if block in joins:
                values[block] = phi = block.add_phi(slot.type)
                phi.name = slot.name
                self._phis.append((phi, slot))
            elif block in parents:
                passed.append(block)
                block = parents[block]
            else:
                values[block] = undef(slot.type)
        value = values[block]
        values.update(dict.fromkeys(passed, value))
        return value

    def finish(self) -> None:
        for phi, slot in self._phis:  # Reading may add more.
            phi.set_args([self.read(slot, pred) for pred in phi.block.preds])
        remove_trivial_phis(phi for phi, _ in self._phis)

    def _joins(self, slot: Slot) -> set[Block]:
        if slot.joins is None:
            slot.joins = set()
            pending = list(slot.written_in)
            while pending:
                for join in self._frontiers.get(pending.pop(), ()):
                    if join not in slot.joins:
                        slot.joins.add(join)
                        pending.append(join)
        return slot.joins

    @property
    def _frontiers(self) -> dict[Block, dict[Block, None]]:
        if self._found_frontiers is None:
            self._found_frontiers = self._find_frontiers()
        return self._found_frontiers

    def _find_frontiers(self) -> dict[Block, dict[Block, None]]:
        parents = self._dominators.parent
        frontiers: dict[Block, dict[Block, None]] = {}
        for join in self.order[1:]:
            for block in join.preds:
                while block is not parents[join] and join not in frontiers.setdefault(block, {}):
                    frontiers[block][join] = None
                    block = parents[block]
        return frontiers


def remove_trivial_phis(phis: Iterable[Inst]) -> bool:
    """Replace each phi that can only ever give one value, and those that this makes trivial."""
    changed = False
    pending = list(phis)
    while pending:
        phi = pending.pop()
        if not phi.erased and (value := _only_value(phi)):
            pending += [user for user in phi.users if user.op is ops.PHI]
            phi.replace_with(value)
            changed = True
    return changed


def _only_value(phi: Inst) -> Value | None:
    only: Value | None = None
    saw_undefined = False
    for arg in phi.args:
        if isinstance(arg, Undef):
            saw_undefined = True
        elif arg is not phi and arg is not only:
            if only is not None:
                return None
            only = arg
    if saw_undefined and isinstance(only, Inst):
        return None  # It need not dominate the phi.
    return only or undef(phi.type)
