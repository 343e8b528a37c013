"""Folds constants and applies the rewrite rules, from a worklist, until nothing changes.

Needs nothing. Keeps the CFG, so a branch on a constant stays for `simplify_cfg`. Erases what it
makes dead at once, which keeps the rules' single-use tests true.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from lanewise.analysis.facts import TRANSFER, Facts
from lanewise.analysis.float_ranges import FloatRange
from lanewise.analysis.known_bits import KnownBits
from lanewise.analysis.loops import LoopForest
from lanewise.analysis.uniformity import Uniformity
from lanewise.errors import InternalError
from lanewise.ir import ops
from lanewise.ir.builder import fold
from lanewise.ir.flags import APPROXIMATE, CONTRACT, REASSOCIATE
from lanewise.ir.nodes import CONSTANT, UNDEFINED, Function, Inst, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.order import block_order
from lanewise.ir.types import B32, Type
from lanewise.passes import folding
from lanewise.passes.context import PassContext
from lanewise.passes.dead_code import erase_if_unused, has_effect
from lanewise.passes.lower_arithmetic import lower_arithmetic
from lanewise.passes.lowering.legal import LANE_READS, is_legal
from lanewise.passes.rules.matcher import RuleSet
from lanewise.passes.rules.table import GENERAL, LATE

REWRITES_PER_INSTRUCTION = 50  # Far beyond any real need: more means that rules undo each other.
_CHOICES = frozenset({ops.SELECT, ops.PHI})


def simplify(function: Function, context: PassContext) -> bool:
    return Simplifier(function, context, GENERAL).run()


def simplify_lowered(function: Function, context: PassContext) -> bool:
    """As `simplify`, but leaves only what the back end takes."""
    changed = Simplifier(function, context, GENERAL, _legal_for(context)).run()
    return lower_arithmetic(function, context) or changed


def fuse_operations(function: Function, context: PassContext) -> bool:
    """Forms fused multiply-adds, bit fields and funnel shifts. `simplify` would undo some."""
    return Simplifier(function, context, LATE, _legal_for(context)).run()


def _legal_for(context: PassContext) -> Callable[[Inst], bool]:
    return partial(is_legal, target=context.options.target)


class Simplifier:
    root: Inst  # The instruction under rewrite.

    def __init__(
        self,
        function: Function,
        context: PassContext,
        rules: RuleSet,
        may_make: Callable[[Inst], bool] | None = None,
    ) -> None:
        self.rules = rules
        self.may_make = may_make
        self.flush = context.module.flush_denormals
        self.known = KnownBits(function, context.module.interface, context.options.wave_size)
        self.changed = False
        self._reachable = dict.fromkeys(block_order(function))
        self._made: list[Inst] = []
        self._stack: list[Inst] = []
        self._queued: set[Inst] = set()
        self._found_uniformity: Uniformity | None = None
        self._found_loops: LoopForest | None = None

    def run(self) -> bool:
        """Definitions come before their uses, and what a rewrite touches comes next."""
        stack, queued = self._stack, self._queued
        stack += reversed([inst for block in self._reachable for inst in block.listed()])
        queued.update(stack)
        budget = REWRITES_PER_INSTRUCTION * (len(stack) + 1000)
        while stack:
            inst = stack.pop()
            queued.discard(inst)
            if inst.block not in self._reachable:  # Dead code may even define a value by itself.
                continue
            if not inst.users:
                if not has_effect(inst):
                    self._erase(inst)
            elif (result := self._rewrite(inst)) is not None:
                self._replace(inst, result)
                budget -= 1
                if not budget:
                    raise InternalError(f"the rules for {inst.op} do not settle", inst.location)
        return self.changed

    def _push(self, insts: Iterable[Inst]) -> None:
        for inst in insts:
            if inst not in self._queued:
                self._queued.add(inst)
                self._stack.append(inst)

    def _erase(self, inst: Inst) -> None:
        self.changed = True
        for survivor in erase_if_unused(inst):
            if len(survivor.users) == 1:
                self._push(survivor.users)

    def _replace(self, inst: Inst, result: Value) -> None:
        made, self._made = self._made, []
        for user in inst.users:
            if user.op is not ops.PHI:
                self.known.forget(user)
        self._push(inst.users)
        if isinstance(result, Inst):
            result.name = result.name or inst.name
            if result in made:
                self.known.inherit(result, inst)
        inst.replace_uses(result)
        self._erase(inst)
        self._push(reversed(made))

    def _rewrite(self, inst: Inst) -> Value | None:
        op, args = inst.op, inst.args
        self.root = inst
        if op.evaluator is None:
            return self._rewrite_special(inst)
        if args[0].op is CONSTANT:
            if folded := fold(op, inst.type, args, self.flush):
                return folded
            if op.commutative and args[1].op is not CONSTANT:
                args[0], args[1] = args[1], args[0]
        for arg in args:
            if arg.op is UNDEFINED:
                return folding.fold_undefined(inst) or fold(op, inst.type, inst.args, self.flush)
        if self.rules is not GENERAL:
            return self._apply_rules(inst)
        result = (self._by_facts(inst) if op in TRANSFER else None) or self._apply_rules(inst)
        if result is None and (args[0].op in _CHOICES or args[0].op is CONSTANT):
            return self._through_choice(inst)
        return result

    def _rewrite_special(self, inst: Inst) -> Value | None:
        if inst.op is ops.PHI:
            return folding.fold_phi(inst, self.known)
        if inst.op is ops.SYSTEM:
            return self._by_facts(inst)
        if inst.op in LANE_READS:
            return folding.fold_wave(inst)
        if inst.op is ops.EXTRACT and inst.args[0].op is UNDEFINED:
            return folding.fold_undefined(inst)
        return None

    def _by_facts(self, inst: Inst) -> Value | None:
        facts = self.known.facts(inst, inst.block)
        return const(inst.type, facts.umin) if facts.umin == facts.umax else None

    def _apply_rules(self, inst: Inst) -> Value | None:
        for rule in self.rules.candidates(inst):
            result = rule.apply(inst, self)
            if result is not None:
                if self.may_make is None or all(map(self.may_make, self._made)):
                    return result
                while self._made:
                    self._made.pop().erase()
        return None

    def _through_choice(self, inst: Inst) -> Value | None:
        found = folding.fold_choice(inst, self.flush)
        if found is None:
            return None
        choice, results = found
        if choice.op is ops.SELECT:
            return self.make(ops.SELECT, inst.type, [choice.args[0], *results], 0)
        self._made.append(choice.block.add_phi(inst.type, results))
        return self._made[-1]

    # What rules may ask and do: see `rules.matcher.Rewriter`.

    def make(self, op: Op, type: Type, args: list[Value], flags: int) -> Value:
        if folded := fold(op, type, args, self.flush):
            return folded
        root = self.root
        self._made.append(root.block.insert(Inst(op, type, args, None, flags, root.location), root))
        return self._made[-1]

    def facts(self, value: Value) -> Facts:
        return self.known.facts(value, self.root.block)

    def float_range(self, value: Value) -> FloatRange:
        return self.known.floats.of(value)

    def flushed(self, value: Value, flags: int) -> bool:
        if not self.flush or value.type is not B32 or flags & (APPROXIMATE | REASSOCIATE):
            return True
        while value.op is ops.FNEG or value.op is ops.FABS:
            value = value.args[0]
        return value.op.result in "Ff" or self.known.floats.of(value).least >= 2.0**-126

    def fuses(self, product: Inst) -> bool:
        """Whether fusing would remove the multiply, and not drag its operands into a loop."""
        return all(
            (user.op is ops.FADD or user.op is ops.FSUB)
            and user.flags & CONTRACT
            and count == 1
            and (user.block is product.block or self._same_loop(user, product))
            for user, count in product.users.items()
        )

    def is_divergent(self, value: Value) -> bool:
        return self._uniformity.is_divergent(value)

    @property
    def _uniformity(self) -> Uniformity:
        """It takes what is made later for uniform, which only costs a rule its chance."""
        self._found_uniformity = self._found_uniformity or Uniformity(self.known.function)
        return self._found_uniformity

    def _same_loop(self, a: Inst, b: Inst) -> bool:
        return self._loops.innermost.get(a.block) is self._loops.innermost.get(b.block)

    @property
    def _loops(self) -> LoopForest:
        self._found_loops = self._found_loops or LoopForest(self.known.dominators)
        return self._found_loops
