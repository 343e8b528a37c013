"""Sub-group functions, which are wave ops, and work-group functions, which go through LDS."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import partial

from lanewise.errors import InputError
from lanewise.frontend.builtins import waves
from lanewise.frontend.builtins.integers import highest_bit
from lanewise.frontend.opencl.call import Builtin, Call, Scalar, elementwise
from lanewise.frontend.opencl.memory import Place, barrier, counted_loop
from lanewise.frontend.opencl.work_items import wave_count
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space, System, WaveFold
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import TRUE, Const, Value, const, float_const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, Type

COLLECTIVE = re.compile(
    r"(?P<group>sub|work)_group_(?:non_uniform_|clustered_)?"
    r"(?P<form>reduce|scan_inclusive|scan_exclusive)_(?P<logical>logical_)?"
    r"(?P<operation>add|mul|min|max|and|or|xor)"
)
_FORMS = {
    "reduce": ops.REDUCE,
    "scan_inclusive": ops.INCLUSIVE_SCAN,
    "scan_exclusive": ops.EXCLUSIVE_SCAN,
}


def _operation(name: str, kind: str) -> Op:
    if name in ("and", "or", "xor"):
        return ops.OPS[name]
    ordered = {"int": "s", "uint": "u"}.get(kind)
    return ops.OPS[("f" if not ordered else ordered if name in ("min", "max") else "i") + name]


def identity(op: Op, type: Type) -> Const:
    floats = {ops.FADD: -0.0, ops.FMUL: 1.0, ops.FMIN: math.inf, ops.FMAX: -math.inf}
    top = 1 << type.bits - 1
    integers = {ops.IMUL: 1, ops.AND: -1, ops.UMIN: -1, ops.SMIN: top - 1, ops.SMAX: top}
    return float_const(type, floats[op]) if op in floats else const(type, integers.get(op, 0))


def collective(call: Call) -> list[Value]:
    match = COLLECTIVE.fullmatch(call.name)
    assert match is not None
    b, x = call.b, call.scalar(0)
    op, form = _operation(match["operation"], call.kind), _FORMS[match["form"]]
    x = b.resize(b(ops.INE, x, 0), B32) if match["logical"] else x
    cluster = call.constant(1) if len(call.args) > 1 else 0
    if cluster is None or cluster & cluster - 1:
        raise InputError("a cluster's size must be a constant power of two")
    if match["group"] == "sub":
        result = waves.fold(b, form, WaveFold(op.name, cluster), x)
    else:
        result = _across_waves(call, form, op, x)
    return [b(ops.AND, result, 1) if match["logical"] else result]


def _exchange(call: Call) -> Place:
    return Place(call.b.address(call.kernel.exchange()), Access(Space.SHARED, 8))


def _across_waves(call: Call, form: Op, op: Op, x: Value) -> Value:
    """Each wave publishes its total, and then adds up those that count for it."""
    b, totals, fold = call.b, _exchange(call), WaveFold(op.name)
    wave = b.system(System.WAVE_ID)
    totals.indexed(b, wave, 8).store(b, b(ops.REDUCE, x, attr=fold))
    barrier(b, device=False)
    count = wave_count(b) if form is ops.REDUCE else wave
    with counted_loop(b, const(B32, 0), count, const(B32, 1)) as index:
        total = index.block.add_phi(x.type, [identity(op, x.type)])
        total.add_arg(b(op, total, *totals.indexed(b, index, 8).load(b, x.type)))
    barrier(b, device=False)
    return total if form is ops.REDUCE else b(op, total, b(form, x, attr=fold))


def _work_group_vote(op: Op, call: Call) -> list[Value]:
    vote = call.b.resize(call.b(ops.INE, call.scalar(0), 0), B32)
    return [_across_waves(call, ops.REDUCE, op, vote)]


def _work_group_broadcast(call: Call) -> list[Value]:
    b, x, place = call.b, call.scalar(0), _exchange(call)
    chosen: Value = TRUE
    for axis in range(3):
        wanted = b.resize(call.scalar(axis + 1), B32) if axis + 1 < len(call.args) else 0
        chosen = b(ops.AND, chosen, b(ops.IEQ, b.system(System.LOCAL_ID, axis), wanted))
    publish, done = b.function.new_block("publish"), b.function.new_block("published")
    b.branch(chosen, publish, done)
    place.store(b.at_end(publish), x)
    b.jump(done)
    barrier(b.at_end(done), device=False)
    result = place.load(b, x.type)
    barrier(b, device=False)
    return result


def _test(test: Callable[[Call], Value]) -> Builtin:
    return lambda call: [call.b.resize(test(call), B32)]


def _predicate(call: Call) -> Value:
    return call.b(ops.INE, call.scalar(0), 0)


def _moved(op: Op) -> Builtin:
    return elementwise(lambda b, x, *lane: waves.move(b, op, x, *lane))


def _relative_shuffle(op: Op) -> Builtin:
    def shuffle(b: Builder, x: Value, by: Value) -> Value:
        return waves.move(b, ops.SHUFFLE, x, b(op, b.system(System.LANE_ID), by))

    return elementwise(shuffle)


def _lane_mask(relation: str, call: Call) -> list[Value]:
    return waves.mask_words(call.b, waves.lane_mask(call.b, relation))


def _of_ballot(function: Scalar) -> Builtin:
    def builtin(call: Call) -> list[Value]:
        b, others = call.b, [arg[0] for arg in call.args[1:]]
        mask = waves.within_wave(b, waves.mask_of(b, call.args[0]))
        return [b.resize(function(b, mask, *others), B32)]

    return builtin


_VOTES: dict[str, Builtin] = {
    "any": _test(lambda call: waves.any_lane(call.b, _predicate(call))),
    "all": _test(lambda call: waves.all_lanes(call.b, _predicate(call))),
    "all_equal": _test(lambda call: waves.all_equal(call.b, call.args[0], call.kind == "float")),
    "broadcast": _moved(ops.READ_LANE),
}
BUILTINS: dict[str, Builtin] = {
    "work_group_any": partial(_work_group_vote, ops.UMAX),
    "work_group_all": partial(_work_group_vote, ops.UMIN),
    "work_group_broadcast": _work_group_broadcast,
    **{f"sub_group_{name}": builtin for name, builtin in _VOTES.items()},
    **{f"sub_group_non_uniform_{name}": builtin for name, builtin in _VOTES.items()},
    "sub_group_elect": _test(lambda call: waves.elect(call.b)),
    "sub_group_broadcast_first": _moved(ops.READ_FIRST),
    "sub_group_shuffle": _moved(ops.SHUFFLE),
    "sub_group_shuffle_xor": _relative_shuffle(ops.XOR),
    "sub_group_shuffle_up": _relative_shuffle(ops.ISUB),
    "sub_group_shuffle_down": _relative_shuffle(ops.IADD),
    "sub_group_ballot": lambda call: waves.mask_words(call.b, call.b(ops.BALLOT, _predicate(call))),
    "sub_group_inverse_ballot": _of_ballot(
        lambda b, mask: waves.has_lane(b, mask, b.system(System.LANE_ID))
    ),
    "sub_group_ballot_bit_extract": _of_ballot(waves.has_lane),
    "sub_group_ballot_bit_count": _of_ballot(waves.count_lanes),
    "sub_group_ballot_exclusive_scan": _of_ballot(waves.count_below_lane),
    "sub_group_ballot_inclusive_scan": _of_ballot(waves.count_up_to_lane),
    "sub_group_ballot_find_lsb": _of_ballot(lambda b, mask: b(ops.CTZ, mask)),
    "sub_group_ballot_find_msb": _of_ballot(highest_bit),
    **{
        f"get_sub_group_{name}_mask": partial(_lane_mask, relation)
        for name, relation in {"eq": "==", "ge": ">=", "gt": ">", "le": "<=", "lt": "<"}.items()
    },
}
