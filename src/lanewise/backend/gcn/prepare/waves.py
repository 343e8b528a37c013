"""Replaces shuffles, reductions, scans and the wave's number with what the hardware has."""

from __future__ import annotations

from lanewise.analysis.uniformity import Uniformity
from lanewise.backend.gcn.prepare.folds import Fold
from lanewise.backend.gcn.prepare.shuffles import shuffle
from lanewise.ir import ops
from lanewise.ir.attributes import System
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Function, Inst, Value
from lanewise.isa.targets import Target
from lanewise.passes.context import PassContext

_LOWERED = frozenset({ops.SHUFFLE, ops.REDUCE, ops.INCLUSIVE_SCAN, ops.EXCLUSIVE_SCAN})


def lower_wave_ops(function: Function, context: PassContext) -> bool:
    found = [inst for inst in function.instructions() if inst.op in _LOWERED]
    builder, wave_size = context.builder(function), context.options.wave_size
    if found:
        _lower_all(builder, found, context.options.target, wave_size)
    for inst in function.instructions():
        if inst.op is ops.SYSTEM and inst.attr.kind is System.WAVE_ID:
            found.append(inst)
            inst.replace_with(_wave_id(builder.at(inst), wave_size))
    return bool(found)


def _lower_all(builder: Builder, found: list[Inst], target: Target, wave_size: int) -> None:
    uniformity = Uniformity(builder.function)
    uniform = {inst: [not uniformity.is_divergent(arg) for arg in inst.args] for inst in found}
    for inst in found:
        builder.at(inst)
        if inst.op is ops.SHUFFLE:
            result = shuffle(builder, inst, uniform[inst], target, wave_size)
        else:
            result = Fold(builder, inst, target, wave_size).lower(uniform[inst][0])
        inst.replace_with(result)


def _wave_id(b: Builder, wave_size: int) -> Value:
    """Waves take the work-items of a workgroup in order, x first."""
    known = b.module.interface.workgroup_size
    axes = [axis for axis in (2, 1) if not known or known[axis] > 1]
    index = None
    for axis in (*axes, 0):
        local_id = b.system(System.LOCAL_ID, axis)
        size = known[axis] if known else b.system(System.GROUP_SIZE, axis)
        index = b(ops.IADD, b(ops.IMUL, index, size), local_id) if index else local_id
    assert index is not None
    return b(ops.LSHR, b(ops.READ_FIRST, index), wave_size.bit_length() - 1)
