"""Predicts what a loop would become if it were unrolled, by running it on its constants alone."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.aliasing import PLAIN_READS
from lanewise.analysis.cost import cost
from lanewise.analysis.induction import TripCount, is_outside
from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.clone import decided
from lanewise.ir.edges import incoming_values
from lanewise.ir.nodes import FALSE, TRUE, Block, Const, Inst, Undef, Value

MAX_ITERATIONS = 1024
_AFFINE = frozenset({ops.IADD, ops.ISUB, ops.SHL, ops.IMUL, ops.SEXT, ops.ZEXT, ops.PTRADD})


class Unrolled(NamedTuple):
    iterations: int  # The copies needed, counting one that only leaves.
    cost: int
    loaded_bytes: int
    open_exits: int  # The exit tests that stay in the copies.
    open_loops: int  # The inner loops that stay; the others count as unrolled too.


def settled_test(count: TripCount | None, iteration: int) -> dict[Value, Value]:
    """The outcome of the counter's test in one iteration, if the count decides it."""
    if count and iteration < count.least:
        return {count.condition: count.stay}
    if count and iteration == count.most:
        return {count.condition: FALSE if count.stay is TRUE else TRUE}
    return {}


class Simulation:
    """Needs a canonical loop."""

    def __init__(self, loop: Loop, count: TripCount | None, flush_denormals: bool) -> None:
        self._loop = loop
        self._count = count
        self._flush = flush_denormals
        self._body = {block: block.listed() for block in loop.blocks}
        self._invariant = self._find_invariant()
        self._costs = {i: cost(i) for insts in self._body.values() for i in insts}
        for inst in (*self._invariant, *self._find_offsets()):
            self._costs[inst] = 0
        self._inner = {c.header: Simulation(c, None, flush_denormals) for c in loop.children}
        self._cost = self._loaded = self._open_exits = self._open_loops = self._settled_exits = 0

    def run(self, limit: int, around: dict[Value, Value] | None = None) -> Unrolled | None:
        """None if the constants do not end the loop before its cost reaches `limit`."""
        around = around or {}
        header, latch = self._loop.header, self._loop.latches[0]
        phis = header.phis
        carried = [around.get(v, v) for v in incoming_values(self._loop.entries[0], header)]
        self._cost = sum(map(cost, self._invariant))
        self._loaded = self._open_exits = self._open_loops = self._settled_exits = 0
        is_bounded = self._count is not None and self._count.most < MAX_ITERATIONS
        for iteration in range(MAX_ITERATIONS):
            values = around | settled_test(self._count, iteration)
            values.update(
                (p, v) for p, v in zip(phis, carried, strict=True) if isinstance(v, Const)
            )
            if not self._iterate(values, limit):
                left = self._open_exits, self._open_loops
                return Unrolled(iteration + 1, self._cost, self._loaded, *left)
            previous = carried
            carried = [values.get(value, value) for value in incoming_values(latch, header)]
            is_hopeless = not is_bounded and (carried == previous or not self._settled_exits)
            if self._cost > limit or is_hopeless:
                break
        return None

    def _iterate(self, values: dict[Value, Value], limit: int) -> bool:
        """Run one iteration, and tell whether the back edge may be taken."""
        header = self._loop.header
        ways: dict[Block, list[Block]] = {}
        for block, insts in self._body.items():
            if block is not header and block not in ways:
                continue
            if block in self._inner:
                self._add_inner_loop(self._inner[block], values, limit)
            for inst in insts[:-1]:
                if inst.op is ops.PHI:
                    if block is not header:
                        self._merge(inst, ways[block], values)
                elif inst not in values:
                    self._evaluate(inst, values)
            successors = block.succs
            if len(successors) == 2:
                condition = values.get(insts[-1].args[0], insts[-1].args[0])
                leaves = any(successor not in self._loop for successor in successors)
                if isinstance(condition, Const):
                    self._settled_exits += leaves
                    successors = [successors[1 - condition.bits]]
                else:
                    self._cost += self._costs[insts[-1]]
                    self._open_exits += leaves
            for successor in successors:
                ways.setdefault(successor, []).append(block)
        return header in ways

    def _add_inner_loop(self, inner: Simulation, values: dict[Value, Value], limit: int) -> None:
        """The walk of the body counts one iteration of it; this adds the others."""
        result = None if self._open_loops else inner.run(limit - self._cost, values)
        if result is None:
            self._open_loops += 1
            return
        self._cost += result.cost - result.cost // result.iterations
        self._loaded += result.loaded_bytes - result.loaded_bytes // result.iterations
        self._open_loops += result.open_loops

    def _merge(self, phi: Inst, ways: list[Block], values: dict[Value, Value]) -> None:
        preds = phi.block.preds
        if any(phi.block in inner for inner in self._loop.children) and len(ways) < len(preds):
            return  # It may be an inner header, whose back edge is still to come.
        args = (phi.args[preds.index(way)] for way in ways)
        seen = {values.get(arg, arg) for arg in args if not isinstance(arg, Undef)}
        if len(seen) == 1 and isinstance(only := seen.pop(), Const):
            values[phi] = only

    def _evaluate(self, inst: Inst, values: dict[Value, Value]) -> None:
        known = None
        if inst.op is ops.LOAD or any(arg in values for arg in inst.args):
            known = decided(inst, values, self._flush)
        if isinstance(known, Const):
            values[inst] = known
        elif known is None:
            self._cost += self._costs[inst]
            if inst.op in PLAIN_READS:
                self._loaded += inst.type.size

    def _find_invariant(self) -> dict[Inst, None]:
        """What all the copies would share."""
        found: dict[Inst, None] = {}
        for insts in self._body.values():
            for inst in insts:
                if inst.op.pure and all(a in found or is_outside(a, self._loop) for a in inst.args):
                    found[inst] = None
        return found

    def _find_offsets(self) -> set[Inst]:
        """The steps of counters, and address arithmetic that would become constant offsets."""
        affine: dict[Inst, None] = dict.fromkeys(counted_phis(self._loop))
        for insts in self._body.values():
            for inst in insts:
                scaled = inst.op is ops.SHL or inst.op is ops.IMUL
                if inst.op not in _AFFINE or (scaled and not isinstance(inst.args[1], Const)):
                    continue
                if all(
                    a in affine or a in self._invariant or is_outside(a, self._loop)
                    for a in inst.args
                ):
                    affine[inst] = None
        offsets: set[Inst] = set()
        for inst in reversed(affine):
            if inst.op is ops.PTRADD or offsets.issuperset(inst.users):
                offsets.add(inst)
        return offsets


def counted_phis(loop: Loop) -> list[Inst]:
    """The header's phis that follow from constants alone, or that step by a constant."""
    latch = loop.header.preds.index(loop.latches[0])
    found = []
    for phi in loop.header.phis:
        following = phi.args[latch]
        if following.op.pure and all(a is phi or isinstance(a, Const) for a in following.args):
            stepping = following.op is ops.IADD or following.op is ops.PTRADD
            if stepping or isinstance(phi.args[1 - latch], Const):
                found.append(phi)
    return found
