"""Regroups sums, products and logic so that less of them runs often, or runs at all.

A tree of one associative op is rebuilt if another grouping costs less. Operands that a loop does
not change go together, so that they can leave it; uniform ones go together for the scalar unit;
and a group that other trees hold too is formed first, for value numbering to share. An integer
sum keeps its constant outermost. A float sum becomes a chain in which every product can fuse.

Floats take part only under REASSOCIATE. Drops the no-wrap flags of what it rebuilds.
"""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import combinations

from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.flags import CONTRACT, FAST_MATH, NO_SIGNED_ZERO, REASSOCIATE
from lanewise.ir.nodes import Block, Const, Function, Inst, Value, const
from lanewise.ir.ops import Op
from lanewise.passes.context import PassContext
from lanewise.passes.dead_code import erase_if_unused

MAX_SEARCHED = 8  # Larger trees are only sorted.
LOOP_WEIGHT = 4

_SUBTRACTION = {ops.IADD: ops.ISUB, ops.FADD: ops.FSUB}
_FAMILY = {
    **{op: op for op in (ops.IADD, ops.IMUL, ops.AND, ops.OR, ops.XOR, ops.FADD, ops.FMUL)},
    **{minus: plus for plus, minus in _SUBTRACTION.items()},
}
_NEEDED_FLAGS = {ops.FADD: REASSOCIATE | NO_SIGNED_ZERO, ops.FMUL: REASSOCIATE}

# The cost of an op on uniform values, where one on divergent values costs 1. A scalar add saves
# little, as the vector unit adds three operands at once.
_UNIFORM_COST = {ops.IADD: 0.95, ops.IMUL: 0.25, ops.FADD: 1.0, ops.FMUL: 1.0}
_WORTH_REBUILDING = 0.08


@dataclass(eq=False, slots=True)
class _Group:
    """An operand, or two groups combined."""

    value: Value | None
    negated: bool
    depth: int  # Of the innermost loop that changes it.
    divergent: bool
    position: int  # In the tree's block; -1 for what comes from outside it.
    trees: frozenset[int]  # Those that hold all of its operands.
    halves: tuple[_Group, ...] = ()
    cost: float = 0

    @property
    def is_constant(self) -> bool:
        return isinstance(self.value, Const)


@dataclass(eq=False, slots=True)
class _Tree:
    op: Op
    nodes: list[Inst]  # The root first, and each before its operands.
    leaves: list[tuple[Value, bool]] = field(default_factory=list)


def reassociate(function: Function, context: PassContext) -> bool:
    trees = [_tree(inst) for inst in function.instructions() if _is_root(inst)]
    if all(len(tree.nodes) == 1 for tree in trees):
        return False
    planner = _Planner(function, trees)
    plans = [(tree, plan) for tree in trees if len(tree.nodes) > 1 and (plan := planner.plan(tree))]
    roots = [_build(tree, plan, planner, function, context) for tree, plan in plans]
    for (tree, _), root in zip(plans, roots, strict=True):
        tree.nodes[0].replace_uses(root)
    for tree, _ in plans:
        erase_if_unused(tree.nodes[0])
    return bool(plans)


def _family(value: Value) -> Op | None:
    op = _FAMILY.get(value.op)
    if op is None or not isinstance(value, Inst) or (op is ops.IMUL and value.type.bits > 32):
        return None
    needed = _NEEDED_FLAGS.get(op, 0)
    return op if value.flags & needed == needed else None


def _is_inner(inst: Inst) -> bool:
    if len(inst.users) != 1:
        return False
    ((user, count),) = inst.users.items()
    return count == 1 and user.block is inst.block and _family(user) is _family(inst)


def _is_root(inst: Inst) -> bool:
    return _family(inst) is not None and not _is_inner(inst)


def _tree(root: Inst) -> _Tree:
    tree = _Tree(_FAMILY[root.op], [])
    pending = [(root, False)]
    while pending:
        node, negated = pending.pop()
        tree.nodes.append(node)
        for index, arg in enumerate(node.args):
            sign = negated ^ (index == 1 and node.op is not tree.op)
            if isinstance(arg, Inst) and _family(arg) is tree.op and _is_inner(arg):
                pending.append((arg, sign))
            else:
                tree.leaves.append((arg, sign))
    if tree.op is ops.IADD and len(tree.nodes) > 1:
        _gather_terms(tree)
    return tree


def _gather_terms(tree: _Tree) -> None:
    """Cancel opposite terms. If the sum has a constant anyway, it takes in those of its terms."""
    counts: dict[Value, int] = {}
    has_constant = any(isinstance(value, Const) for value, _ in tree.leaves)
    for value, negated in tree.leaves:
        is_offset = has_constant and value.op is ops.IADD and isinstance(value.args[1], Const)
        for term in value.args if is_offset else [value]:
            counts[term] = counts.get(term, 0) + (-1 if negated else 1)
    total = sum(count * term.bits for term, count in counts.items() if isinstance(term, Const))
    tree.leaves = [
        (term, count < 0)
        for term, count in counts.items()
        if not isinstance(term, Const)
        for _ in range(abs(count))
    ]
    constant = const(tree.nodes[0].type, total)
    if constant.bits or all(negated for _, negated in tree.leaves):
        tree.leaves.append((constant, False))


def _is_product(group: _Group) -> bool:
    """Whether an add can take it in for free."""
    value = group.value
    if not isinstance(value, Inst) or value.op is not ops.FMUL:
        return False
    return bool(value.flags & CONTRACT) and len(value.users) == 1


class _Planner:
    def __init__(self, function: Function, trees: list[_Tree]) -> None:
        self.uniformity = Uniformity(function)
        self.forest = self.uniformity.layout.forest
        self.position = {inst: index for index, inst in enumerate(function.instructions())}
        holders: dict[tuple[Op, Value], set[int]] = {}
        for index, tree in enumerate(trees):
            for value, _ in tree.leaves:
                holders.setdefault((tree.op, value), set()).add(index)
        self.holders = {key: frozenset(indices) for key, indices in holders.items()}
        self.depths: dict[Value, int] = {}
        for block in self.uniformity.layout.order:
            depth = self.forest.depth(block)
            for inst in block if depth else ():
                inputs = (self._depth(arg, block) for arg in inst.args)
                self.depths[inst] = max(inputs, default=0) if inst.op.pure else depth

    def _depth(self, value: Value, block: Block) -> int:
        return min(self.depths.get(value, 0), self.forest.depth(block))

    def plan(self, tree: _Tree) -> _Group | None:
        groups = [self._leaf(tree, value, negated) for value, negated in tree.leaves]
        present = self._as_written(tree)
        groups.sort(key=lambda group: (group.depth, group.divergent, group.position))
        constants = [group for group in groups if group.is_constant]
        groups = [group for group in groups if not group.is_constant]
        while len(constants) > 1:
            constants.append(self._join(tree.op, constants.pop(), constants.pop()))
        outermost = tree.op is ops.IADD and groups and groups[0].depth == groups[-1].depth
        best = self._cheapest(tree.op, groups if outermost else constants + groups)
        if outermost and constants:
            best = self._join(tree.op, best, constants[0])
        saving = (present.cost - best.cost) / LOOP_WEIGHT**present.depth
        return best if saving > _WORTH_REBUILDING and not best.negated else None

    def _cheapest(self, op: Op, groups: list[_Group]) -> _Group:
        if op is ops.FADD and len(groups) > 1:
            start = next((group for group in groups if not _is_product(group)), groups[0])
            if start.depth == groups[0].depth:
                groups.insert(0, groups.pop(groups.index(start)))
        while op is not ops.FADD and 2 < len(groups) <= MAX_SEARCHED:
            joined = min(
                (self._join(op, a, b) for a, b in combinations(groups, 2)),
                key=lambda group: group.cost - group.halves[0].cost - group.halves[1].cost,
            )
            groups = [joined, *(group for group in groups if group not in joined.halves)]
        result = groups[0]
        for group in groups[1:]:
            result = self._join(op, result, group)
        return result

    def _as_written(self, tree: _Tree) -> _Group:
        made: dict[Value, _Group] = {}
        for node in reversed(tree.nodes):
            a, b = (made.get(arg) or self._leaf(tree, arg, False) for arg in node.args)
            b.negated = node.op is not tree.op
            made[node] = self._join(tree.op, a, b)
        return made[tree.nodes[0]]

    def _leaf(self, tree: _Tree, value: Value, negated: bool) -> _Group:
        block = tree.nodes[0].block
        local = isinstance(value, Inst) and value.block is block
        position = self.position[value] if isinstance(value, Inst) and local else -1
        depth, divergent = self._depth(value, block), self.uniformity.is_divergent(value)
        trees = self.holders.get((tree.op, value), frozenset())
        return _Group(value, negated, depth, divergent, position, trees)

    def _join(self, op: Op, a: _Group, b: _Group) -> _Group:
        depth, divergent = max(a.depth, b.depth), a.divergent or b.divergent
        trees = a.trees & b.trees
        cost = LOOP_WEIGHT**depth * (1.0 if divergent else _UNIFORM_COST.get(op, 0.95))
        if op is ops.FADD:
            cost *= 1 + (_is_product(a) and _is_product(b))
        elif op is ops.FMUL or op is ops.IMUL or a.negated != b.negated:
            cost /= len(trees) or 1
        joined = _Group(None, a.negated and b.negated, depth, divergent, -1, trees, (a, b))
        joined.position = max(a.position, b.position)
        if _all_constant(a) and _all_constant(b):
            cost = 0
        joined.cost = a.cost + b.cost + cost
        return joined


def _all_constant(group: _Group) -> bool:
    return group.is_constant or (bool(group.halves) and group.cost == 0)


def _build(
    tree: _Tree, plan: _Group, planner: _Planner, function: Function, context: PassContext
) -> Value:
    """Each op goes where the old tree first had its operands, so no value lives longer."""
    builder = context.builder(function)
    nodes = sorted(tree.nodes, key=planner.position.__getitem__)
    places = [planner.position[node] for node in nodes]
    flags = FAST_MATH
    for node in nodes:
        flags &= node.flags
    order = [plan]
    for group in order:
        order += group.halves
    for group in reversed(order):
        if group.halves:
            a, b = sorted(group.halves, key=lambda half: (half.negated, half.is_constant))
            assert a.value is not None and b.value is not None
            builder.at(nodes[bisect_right(places, group.position)]).float_flags = flags
            op = tree.op if a.negated == b.negated else _SUBTRACTION[tree.op]
            group.value = builder(op, a.value, b.value)
    assert plan.value is not None
    return plan.value
