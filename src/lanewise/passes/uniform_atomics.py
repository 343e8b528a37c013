"""Turns an atomic that a whole wave aims at one address into one atomic by one lane.

The lanes' operands are combined across the wave first. Where the old value is used, each lane
rebuilds the one that it would have seen from a scan. A uniform operand needs only a count of lanes.
"""

from __future__ import annotations

from lanewise.analysis.conditions import edge_comparisons
from lanewise.analysis.linear import linear
from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.attributes import Space, WaveFold
from lanewise.ir.builder import Builder
from lanewise.ir.edges import split_block
from lanewise.ir.nodes import TRUE, Block, Function, Inst, Value, undef
from lanewise.ir.types import B32
from lanewise.passes.context import PassContext

# For each atomic: the op that combines two operands, and the op that applies one to memory.
_OPERATIONS = {
    "add": (ops.IADD, ops.IADD),
    "sub": (ops.IADD, ops.ISUB),
    **{op.name: (op, op) for op in (ops.AND, ops.OR, ops.XOR)},
    **{op.name: (op, op) for op in (ops.SMIN, ops.SMAX, ops.UMIN, ops.UMAX)},
}
_LANE_NUMBERS = (ops.SYSTEM, ops.BITS_BELOW_LANE)


def combine_uniform_atomics(function: Function, context: PassContext) -> bool:
    if context.options.target.vliw:
        return False  # Its lanes cannot read one another.
    if context.module.interface.stage == "fragment":
        return False  # The first lane may be a helper, which does no atomics.
    atomics = [
        inst
        for inst in function.instructions()
        if (inst.op is ops.ATOMIC or inst.op is ops.IMAGE_ATOMIC)
        and inst.attr.operation in _OPERATIONS
        and inst.type is B32
        and not inst.attr.volatile
    ]
    if not atomics or context.module.interface.workgroup_lanes == 1:
        return False
    uniformity = Uniformity(function)
    chosen = [
        (atomic, uniformity.is_divergent(atomic.args[-1]))
        for atomic in atomics
        if _has_uniform_address(atomic, uniformity) and not _runs_alone(atomic.block, uniformity)
    ]
    for atomic, varies in chosen:
        _combine(context.builder(function).at(atomic), atomic, varies)
    return bool(chosen)


def _has_uniform_address(atomic: Inst, uniformity: Uniformity) -> bool:
    """An address that is only uniform inside a loop would not be so after it."""
    forest = uniformity.layout.forest
    for arg in atomic.args[:-1]:
        loop = forest.innermost.get(arg.block) if isinstance(arg, Inst) else None
        if uniformity.is_divergent(arg) or (loop and atomic.block not in loop):
            return False
    return atomic.op is ops.IMAGE_ATOMIC or atomic.attr.space not in (Space.PRIVATE, Space.GENERIC)


def _runs_alone(block: Block, uniformity: Uniformity) -> bool:
    """Whether a test such as `lane == 0` guards the block, which leaves little to combine."""
    parents = uniformity.layout.dominators.parent
    while block in parents:
        guard = parents[block]
        if block.preds == [guard]:
            for op, left, right in edge_comparisons(guard, block):
                varying = [side for side in (left, right) if uniformity.is_divergent(side)]
                if op is ops.IEQ and len(varying) == 1 and _numbers_lanes(varying[0], uniformity):
                    return True
        block = guard
    return False


def _numbers_lanes(value: Value, uniformity: Uniformity) -> bool:
    terms = [term for term, _ in linear(value).terms if uniformity.is_divergent(term)]
    return all(term.op in _LANE_NUMBERS or _joins_ids(term) for term in terms)


def _joins_ids(value: Value) -> bool:
    return value.op is ops.OR and any(arg.op is ops.SYSTEM for arg in value.args)


def _combine(builder: Builder, atomic: Inst, varies: bool) -> None:
    combine, apply = _OPERATIONS[atomic.attr.operation]
    operand = atomic.args[-1]
    lanes = builder(ops.BALLOT, TRUE)
    rank = builder(ops.BITS_BELOW_LANE, lanes)
    is_first = builder(ops.IEQ, rank, 0)
    if varies:
        total = builder(ops.REDUCE, operand, attr=WaveFold(combine.name))
    else:
        total = _repeated(builder, combine, operand, builder(ops.POPCOUNT, lanes))
    atomic.set_arg(len(atomic.args) - 1, total)
    users = list(atomic.users)
    tail = _guard(builder, atomic, is_first)
    if not users:
        return
    assert tail.first is not None
    builder.at(tail.first)
    old = tail.add_phi(B32, [atomic if pred is atomic.block else undef(B32) for pred in tail.preds])
    first = builder(ops.READ_FIRST, old)
    if varies:
        seen = builder(
            apply, first, builder(ops.EXCLUSIVE_SCAN, operand, attr=WaveFold(combine.name))
        )
    elif combine is ops.IADD or combine is ops.XOR:
        seen = builder(apply, first, _repeated(builder, combine, operand, rank))
    else:
        seen = builder(ops.SELECT, is_first, first, builder(apply, first, operand))
    for user in users:
        user.set_args([seen if arg is atomic else arg for arg in user.args])


def _repeated(builder: Builder, combine: ops.Op, operand: Value, count: Value) -> Value:
    """`count` copies of `operand` combined; at least one, where more would change nothing."""
    if combine is ops.XOR:
        count = builder(ops.AND, count, 1)
    return builder(ops.IMUL, count, operand) if combine in (ops.IADD, ops.XOR) else operand


def _guard(builder: Builder, atomic: Inst, condition: Value) -> Block:
    """Run the atomic only if `condition` holds. Gives the block in which the lanes meet again."""
    head = atomic.block
    assert atomic.next is not None
    tail = split_block(builder.function, atomic.next)
    alone = split_block(builder.function, atomic)
    alone.name = "first_lane"
    builder.at_end(head).branch(condition, alone, tail)
    builder.at_end(alone).jump(tail)
    return tail
