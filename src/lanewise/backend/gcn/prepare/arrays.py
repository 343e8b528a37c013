"""Keeps middling private arrays in consecutive VGPRs, indexed through M0, instead of in scratch.

The optimiser has already turned the small ones into selects. An array qualifies if it is only
accessed by aligned dwords, and its address goes nowhere else. An index that varies between lanes
costs a waterfall loop, so such an array must be smaller to be worth it.
"""

from __future__ import annotations

from functools import reduce

from lanewise.analysis.linear import split_pointer
from lanewise.analysis.uniformity import Uniformity
from lanewise.backend.gcn import machine_ops as machine
from lanewise.ir import ops
from lanewise.ir.attributes import Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Function, Inst, Value, const
from lanewise.ir.types import B32, VOID
from lanewise.passes.context import PassContext
from lanewise.passes.private_arrays import find_arrays
from lanewise.passes.sroa import accessed_types

_MOST_DWORDS = 64
_MOST_DWORDS_IF_DIVERGENT = 32


def index_arrays_in_registers(function: Function, context: PassContext) -> bool:
    arrays = find_arrays(function)
    if not arrays or len(context.module.functions) > 1:
        return False
    uniformity, builder = Uniformity(function), context.builder(function)
    options = context.options
    limited = (
        options.max_vgprs or options.min_waves or context.module.interface.workgroup_lanes > 256
    )
    room = context.vgprs_at_full_occupancy // 2 if limited else _MOST_DWORDS
    for variable in sorted(arrays, key=lambda variable: variable.size):
        accesses, dwords = list(arrays[variable].accesses), -(-variable.size // 4)
        divergent = any(uniformity.is_divergent(access.args[0]) for access in accesses)
        fits = dwords <= min(room, _MOST_DWORDS_IF_DIVERGENT if divergent else _MOST_DWORDS)
        if accesses and fits and all(_is_by_dwords(access, variable) for access in accesses):
            room -= dwords
            _begin(builder, variable, accesses, uniformity)
            for access in accesses:
                _rewrite(builder.at(access), access, variable)
            for pointer in reversed(arrays[variable].pointers):
                pointer.erase()
    return any(inst.op is machine.ARRAY_BEGIN for inst in function.instructions())


def _is_by_dwords(access: Inst, variable: Variable) -> bool:
    sizes = [type.size for type in accessed_types(access)]
    return access.attr.align >= 4 and min(sizes) >= 4 and sum(sizes) <= variable.size


def _begin(b: Builder, variable: Variable, accesses: list[Inst], uniformity: Uniformity) -> None:
    """The registers are taken from the last point outside all loops that every access follows."""
    dominators, forest = uniformity.layout.dominators, uniformity.layout.forest
    block = reduce(dominators.common_dominator, (access.block for access in accesses))
    while forest.depth(block):
        block = dominators.parent[block]
    first = next((inst for inst in block if inst in accesses), block.terminator)
    b.at(first).insert(machine.ARRAY_BEGIN, VOID, attr=variable)


def _rewrite(b: Builder, access: Inst, variable: Variable) -> None:
    constant = access.attr.offset
    parts: list[Value] = []
    for offset in split_pointer(access.args[0])[1]:
        if isinstance(offset, Const):
            constant += offset.signed
        else:
            parts.append(offset)
    if len(parts) == 1 and parts[0].op is ops.SHL and parts[0].args[1] is const(B32, 2):
        index = parts[0].args[0]
        index = b(ops.IADD, index, constant // 4) if constant else index
    else:
        total = reduce(lambda x, y: b(ops.IADD, x, y), [const(B32, constant), *parts])
        index = b(ops.LSHR, total, 2)
    access.op = machine.ARRAY_LOAD if access.op is ops.LOAD else machine.ARRAY_STORE
    access.attr = variable
    access.set_arg(0, index)
