"""Known bits and ranges of integers, worked out on demand and remembered.

An instruction's facts use the branch conditions that hold in its block. A cycle of values is cut
by assuming nothing, except that a loop counter is bounded by its start and its exit test.

The answers stay true while instructions are replaced by equal values. They do not survive a
change to the CFG, or the move of an instruction to a block with fewer conditions.
"""

from __future__ import annotations

from lanewise.analysis.conditions import Comparison, edge_comparisons
from lanewise.analysis.dominators import DominatorTree, dominator_tree
from lanewise.analysis.facts import (
    TRANSFER,
    UNKNOWN,
    Facts,
    both,
    either,
    exactly,
    facts_of,
    given_comparison,
)
from lanewise.analysis.float_ranges import FloatRanges
from lanewise.interface import Interface
from lanewise.ir import ops
from lanewise.ir.attributes import System, SystemValue
from lanewise.ir.flags import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP
from lanewise.ir.floats import saturating_integer
from lanewise.ir.nodes import Block, Const, Function, Inst, Value

MAX_GUARDS = 8  # For one value; a long switch would else make each query slow.
MAX_GRID = (1 << 32) - 1  # Work-items along an axis: the dispatch packet has 32 bits for it.


class KnownBits:
    def __init__(self, function: Function, interface: Interface, wave_size: int) -> None:
        self.function = function
        self.interface = interface
        self.wave_size = wave_size
        self.floats = FloatRanges(self.facts, function.memo)
        # A second one for our own use, which never asks for more, so that neither recurses.
        self._floats = FloatRanges(lambda value, _: self._current(value), function.memo)
        self._memo = function.memo
        self._facts: dict[Value, Facts] = {}
        self._dominators: DominatorTree[Block] | None = None
        self._guards: dict[Value, list[tuple[Block, Comparison]]] = {}
        for block in function.blocks:
            if len(block.preds) == 1:
                for comparison in edge_comparisons(block.preds[0], block):
                    self._add_guard(comparison.left, block, comparison)
                    self._add_guard(comparison.right, block, comparison)

    @property
    def dominators(self) -> DominatorTree[Block]:
        self._dominators = self._dominators or dominator_tree(self.function)
        return self._dominators

    def facts(self, value: Value, block: Block | None = None) -> Facts:
        """What holds wherever `value` is used, or else what holds in `block`."""
        found = self._facts.get(value) or self._solve(value)
        if block is not None and value in self._guards:
            for comparison in self._holding(value, block):
                self.facts(comparison.right if comparison.left is value else comparison.left)
                found = self._refine(value, found, comparison)
        return found

    def zeros(self, value: Value, block: Block | None = None) -> int:
        return self.facts(value, block).zeros

    def unsigned_bits(self, value: Value, block: Block | None = None) -> int:
        """How many bits hold the value as an unsigned number."""
        return self.facts(value, block).umax.bit_length()

    def signed_bits(self, value: Value, block: Block | None = None) -> int:
        """How many bits hold the value in two's complement, with its sign."""
        facts = self.facts(value, block)
        return max(facts.smax, ~facts.smin).bit_length() + 1

    def inherit(self, value: Value, original: Inst) -> None:
        """`value` is new, and takes the place of `original`: keep what was known of that."""
        if facts := self._facts.get(original):
            self._facts[value] = both(value.type.bits, facts, self.facts(value))
        if guards := self._guards.get(original):
            self._guards[value] = [
                (block, Comparison(op, *[value if side is original else side for side in sides]))
                for block, (op, *sides) in guards
            ]

    def forget(self, value: Value) -> None:
        """Work it out again when next asked, because its arguments have improved."""
        self._facts.pop(value, None)

    def _add_guard(self, value: Value, block: Block, comparison: Comparison) -> None:
        if isinstance(value, Inst):
            guards = self._guards.setdefault(value, [])
            if len(guards) < MAX_GUARDS:
                guards.append((block, comparison))

    def _holding(self, value: Value, block: Block) -> list[Comparison]:
        guards = self._guards.get(value)
        if not guards or block not in self.dominators.position:
            return []
        tree = self.dominators
        return [test for top, test in guards if top in tree.position and tree.dominates(top, block)]

    def _on_edge(self, value: Value, source: Block, target: Block) -> list[Comparison]:
        tests = [test for test in edge_comparisons(source, target) if value in test[1:]]
        return tests + self._holding(value, source)

    def _solve(self, root: Value) -> Facts:
        """Visit inputs first, with a stack of our own. A value under way counts as unknown."""
        known = self._facts
        if not isinstance(root, Inst) or root.erased:
            return self._current(root)
        known[root] = UNKNOWN[root.type.bits]
        stack = [(root, iter(self._inputs(root)))]
        while stack:
            inst, inputs = stack[-1]
            for value in inputs:
                if value not in known and isinstance(value, Inst) and not value.erased:
                    known[value] = UNKNOWN[value.type.bits]
                    stack.append((value, iter(self._inputs(value))))
                    break
            else:
                known[inst] = self._compute(inst)
                stack.pop()
        return known[root]

    def _inputs(self, inst: Inst) -> list[Value]:
        if inst.op is ops.PHI:
            return self._phi_inputs(inst)
        if inst.op not in TRANSFER and inst.op is not ops.READ_FIRST:
            return []
        inputs = inst.args
        for arg in inst.args:
            if arg in self._guards:
                inputs = inputs + _sides(self._holding(arg, inst.block))
        return inputs

    def _phi_inputs(self, phi: Inst) -> list[Value]:
        inputs: list[Value] = []
        for pred, arg in zip(phi.block.preds, phi.args, strict=True):
            tests = self._on_edge(arg, pred, phi.block)
            if step := _step(phi, arg):
                tests += self._holding(phi, pred)
                inputs += [step, *[side for side in _sides(tests) if side is not arg]]
            else:
                inputs += [arg, *_sides(tests)]
        return inputs

    def _current(self, value: Value) -> Facts:
        found = self._facts.get(value)
        if found is not None:
            return found
        if isinstance(value, Const) and value.type.bits:
            exact: Facts = self._memo.get(value) or exactly(value.type.bits, value.bits)
            self._facts[value] = self._memo[value] = exact
            return exact
        return UNKNOWN[value.type.bits]

    def _refine(self, value: Value, facts: Facts, comparison: Comparison) -> Facts:
        op, left, right = comparison
        other = self._current(right if left is value else left)
        return given_comparison(value.type.bits, facts, op, other, left is value)

    def _given(self, value: Value, facts: Facts, comparisons: list[Comparison]) -> Facts:
        for comparison in comparisons:
            facts = self._refine(value, facts, comparison)
        return facts

    def _compute(self, inst: Inst) -> Facts:
        op, width = inst.op, inst.type.bits
        if not width:
            return UNKNOWN[0]
        if transfer := TRANSFER.get(op):
            arguments = []
            for arg in inst.args:
                facts = self._facts.get(arg) or self._current(arg)
                if arg in self._guards:
                    facts = self._given(arg, facts, self._holding(arg, inst.block))
                arguments.append(facts)
            key = (op, width, inst.flags, inst.args[0].type, *arguments)
            found: Facts | None = self._memo.get(key)
            if found is None:
                found = self._memo[key] = transfer(width, inst, *arguments)
            return found
        if op is ops.PHI:
            return self._phi(inst)
        if op is ops.SYSTEM:
            return facts_of(32, 0, 0, *system_range(inst.attr, self.interface, self.wave_size))
        if op is ops.READ_FIRST:
            return self._current(inst.args[0])
        if op is ops.F2S or op is ops.F2U:
            return self._converted(inst)
        if op is ops.BALLOT:
            return facts_of(64, umax=(1 << self.wave_size) - 1)
        if op is ops.FREXP_EXPONENT:
            return facts_of(32, smin=-1073, smax=1024)
        return UNKNOWN[width]

    def _converted(self, inst: Inst) -> Facts:
        width, real = inst.type.bits, self._floats.of(inst.args[0])
        limits = UNKNOWN[width][4:] if inst.op is ops.F2S else UNKNOWN[width][2:4]
        low, high = (saturating_integer(bound, *limits) for bound in (real.low, real.high))
        if real.nan:
            low, high = min(low, 0), max(high, 0)
        if inst.op is ops.F2S:
            return facts_of(width, smin=low, smax=high)
        return facts_of(width, umin=low, umax=high)

    def _phi(self, phi: Inst) -> Facts:
        result = None
        increments = []
        for pred, arg in zip(phi.block.preds, phi.args, strict=True):
            if isinstance(arg, Inst) and (step := _step(phi, arg)):
                increments.append((pred, arg, step))
            elif arg is not phi:
                facts = self._given(arg, self._current(arg), self._on_edge(arg, pred, phi.block))
                result = either(result, facts) if result else facts
        if result is None or len(increments) > 1:
            return UNKNOWN[phi.type.bits]
        return self._counter(phi, result, *increments[0]) if increments else result

    def _counter(self, phi: Inst, start: Facts, latch: Block, next: Inst, by: Value) -> Facts:
        """A counter that cannot wrap stays between its start and what its tests let through."""
        width, step = phi.type.bits, self._current(by)
        anything = UNKNOWN[width]
        before_tests, after_tests = self._holding(phi, latch), self._on_edge(next, latch, phi.block)
        zeros = (1 << min(start.trailing_zeros, step.trailing_zeros)) - 1
        before = self._given(phi, facts_of(width, zeros), before_tests)
        after = self._given(next, TRANSFER[ops.IADD](width, next, before, step), after_tests)
        result = either(start, after)
        before = both(width, before, result)
        _, _, umin, umax, smin, smax = result
        if next.flags & NO_UNSIGNED_WRAP or before.umax + step.umax <= anything.umax:
            umin = max(umin, start.umin)
        no_wrap = next.flags & NO_SIGNED_WRAP
        if step.smin >= 0 and (no_wrap or before.smax + step.smax <= anything.smax):
            smin = max(smin, start.smin)
        if step.smax <= 0 and (no_wrap or before.smin + step.smin >= anything.smin):
            smax = min(smax, start.smax)
        return facts_of(width, zeros, 0, umin, umax, smin, smax)


def _step(phi: Inst, incoming: Value) -> Value | None:
    """What `incoming` adds to `phi`, if that is all it does."""
    if incoming.op is ops.IADD and phi in incoming.args:
        return incoming.args[incoming.args[0] is phi]
    return None


def _sides(comparisons: list[Comparison]) -> list[Value]:
    return [side for _, left, right in comparisons for side in (left, right)]


def system_range(value: SystemValue, interface: Interface, wave_size: int) -> tuple[int, int]:
    """The least and the greatest that a system value can be."""
    fixed = interface.workgroup_size
    fewest, most = (fixed[value.axis],) * 2 if fixed else (1, interface.max_workgroup_size)
    groups = -(-MAX_GRID // fewest)
    return {
        System.LOCAL_ID: (0, most - 1),
        System.GROUP_ID: (0, groups - 1),
        System.GROUP_SIZE: (fewest, most),
        System.GROUP_COUNT: (1, groups),
        System.GLOBAL_OFFSET: (0, MAX_GRID),
        System.WORK_DIMENSIONS: (1, 3),
        System.LANE_ID: (0, min(wave_size, interface.workgroup_lanes) - 1),
        System.WAVE_ID: (0, (interface.workgroup_lanes - 1) // wave_size),
        System.WAVE_SIZE: (wave_size, wave_size),
    }.get(value.kind, (0, 0xFFFF_FFFF))
