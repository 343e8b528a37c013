"""Gives a value that grows evenly through a loop a counter of its own.

An address such as `base + 4 * sext(y * width + x)` then costs one addition in each iteration.
The new counter holds registers throughout the loop, so the saving must be clear.
"""

from __future__ import annotations

from lanewise.analysis.cost import cost
from lanewise.analysis.induction import Counter, counters, is_outside
from lanewise.analysis.loops import Loop
from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP
from lanewise.ir.nodes import Const, Function, Inst, Value, const
from lanewise.ir.types import B32, B64
from lanewise.passes.context import PassContext
from lanewise.passes.simplify_cfg import has_loops

MIN_SAVING = 3  # Issue slots in each iteration.
MAX_NEW_COUNTERS = 4  # In one loop.
MULTIPLY_SLOTS = 4  # A full 32-bit vector multiply runs at a quarter of the rate.

_NO_WRAP = NO_SIGNED_WRAP | NO_UNSIGNED_WRAP
_NEEDED_FLAG = {ops.SEXT: NO_SIGNED_WRAP, ops.ZEXT: NO_UNSIGNED_WRAP}


def reduce_strength(function: Function, context: PassContext) -> bool:
    if not has_loops(function):
        return False
    uniformity = Uniformity(function)
    changed = False
    for loop in uniformity.layout.forest.loops:
        if not loop.children and len(loop.header.preds) == 2:
            changed |= _Reducer(loop, uniformity, context.builder(function)).run()
    return changed


class _Reducer:
    def __init__(self, loop: Loop, uniformity: Uniformity, builder: Builder) -> None:
        self.loop = loop
        self.uniformity = uniformity
        self.builder = builder
        self.counters: dict[Value, Counter] = counters(loop)
        # Each value that grows evenly, with the ways in which it is sure not to wrap.
        self.growing: dict[Value, int] = {
            phi: counter.next.flags & _NO_WRAP for phi, counter in self.counters.items()
        }
        self.derived: list[Inst] = []

    def run(self) -> bool:
        dominators = self.uniformity.layout.dominators
        for block in self.loop.blocks:
            if dominators.dominates(block, self.loop.latches[0]):
                for inst in block:
                    if (flags := self._grows(inst)) is not None:
                        self.growing[inst] = flags
                        self.derived.append(inst)
        chosen = self._choose()
        for inst in chosen:
            self._give_counter(inst)
        return bool(chosen)

    def _grows(self, inst: Inst) -> int | None:
        moving = [arg for arg in inst.args if not is_outside(arg, self.loop)]
        if not moving or any(arg not in self.growing for arg in moving):
            return None
        flags = _NO_WRAP
        for arg in moving:
            flags &= self.growing[arg]
        op = inst.op
        if op in _NEEDED_FLAG:
            return flags & _NEEDED_FLAG[op] if flags & _NEEDED_FLAG[op] else None
        if op is ops.IADD or op is ops.ISUB or (op is ops.IMUL and len(moving) == 1):
            return flags & inst.flags
        if op is ops.SHL and isinstance(inst.args[1], Const):
            return flags & inst.flags
        return 0 if op is ops.PTRADD and moving == inst.args[1:] and inst.type.bits else None

    def _choose(self) -> list[Inst]:
        """The ends of the chains whose work would die with them."""
        work: dict[Value, float] = {}
        steps = {counter.next for counter in self.counters.values()}
        savings = {}
        for inst in self.derived:
            if inst in steps:
                continue
            own = [arg for arg in inst.args if arg in work and self._feeds_only_chains(arg)]
            shares = (work[arg] / len(arg.users) for arg in own if isinstance(arg, Inst))
            work[inst] = self._slots(inst) + sum(shares)
            if not self._feeds_only_chains(inst) and self.uniformity.is_divergent(inst):
                savings[inst] = work[inst] - inst.type.bits // 32
        worthwhile = [i for i in savings if savings[i] >= MIN_SAVING and self._is_plain(i)]
        return worthwhile[::-1] if len(worthwhile) <= MAX_NEW_COUNTERS else []

    def _is_plain(self, inst: Inst) -> bool:
        """Whether it is widened in one way only, if at all."""
        extensions = {link.op for link in self._chain(inst) if link.op in _NEEDED_FLAG}
        return inst.type in (B32, B64) and len(extensions) <= 1

    def _feeds_only_chains(self, value: Value) -> bool:
        return isinstance(value, Inst) and all(user in self.growing for user in value.users)

    def _slots(self, inst: Inst) -> int:
        if inst.op is ops.IMUL and self.uniformity.is_divergent(inst):
            return MULTIPLY_SLOTS
        if inst.op is ops.PTRADD and inst.args[1].op is ops.ZEXT:
            return -2  # A scalar base and a 32-bit offset are cheaper than any 64-bit counter.
        return 1 if inst.op is ops.SHL else cost(inst)

    def _give_counter(self, inst: Inst) -> None:
        header, latch = self.loop.header, self.loop.latches[0]
        self.builder.at(self.loop.entries[0].terminator).location = inst.location
        first = self._in_iteration(inst, {phi: c.start for phi, c in self.counters.items()})
        step = self._step(inst)
        phi = header.add_phi(inst.type)
        self.builder.at(latch.terminator).location = inst.location
        following = self.builder(ops.PTRADD if inst.op is ops.PTRADD else ops.IADD, phi, step)
        phi.set_args([following if pred is latch else first for pred in header.preds])
        inst.replace_uses(phi)

    def _chain(self, inst: Inst) -> list[Inst]:
        """`inst` and the derived values that it needs, in the order of the program."""
        needed: set[Value] = {inst}
        for derived in reversed(self.derived):
            if derived in needed:
                needed.update(derived.args)
        return [derived for derived in self.derived if derived in needed]

    def _in_iteration(self, inst: Inst, values: dict[Value, Value]) -> Value:
        """The copies carry no flags, since the first iteration may leave before the original."""
        for link in self._chain(inst):
            args = [values.get(arg, arg) for arg in link.args]
            values[link] = self.builder(link.op, *args, type=link.type)
        return values[inst]

    def _step(self, inst: Inst) -> Value:
        """Each step is worked out at the result's width, from operands widened as they grow."""
        chain = self._chain(inst)
        extension = next((link.op for link in chain if link.op in _NEEDED_FLAG), None)
        build = self.builder

        def widen(value: Value) -> Value:
            return build.resize(value, inst.type, signed=extension is ops.SEXT)

        steps: dict[Value, Value] = {phi: widen(c.step) for phi, c in self.counters.items()}
        zero = const(inst.type, 0)
        for link in chain:
            a, b = (steps.get(arg) for arg in (link.args[0], link.args[-1]))
            if link.op is ops.IMUL:
                steps[link] = build(ops.IMUL, a or widen(link.args[0]), b or widen(link.args[1]))
            elif link.op is ops.SHL:
                by = link.args[1]
                assert isinstance(by, Const)
                steps[link] = build(ops.SHL, a or zero, by.bits % link.type.bits)
            elif link.op is ops.IADD or link.op is ops.ISUB:
                steps[link] = build(link.op, a or zero, b or zero)
            else:
                steps[link] = b or zero
        return steps[inst]
