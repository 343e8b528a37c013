"""Wraps each access through a descriptor that varies between lanes in a waterfall loop.

Descriptors live in SGPRs, as does the index of an array in registers, so one instruction serves
only lanes that share theirs. Each turn of the loop serves those that agree with the first lane
still waiting. This runs after all optimisation, so nothing can move a use out of the loop.
"""

from __future__ import annotations

from functools import reduce

from lanewise.analysis.uniformity import Uniformity
from lanewise.backend.gcn.machine_ops import ARRAY_LOAD, ARRAY_STORE, BUFFER_OFFSET, SAME_DESCRIPTOR
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.edges import split_block
from lanewise.ir.nodes import Function, Inst, Value
from lanewise.ir.types import B1, BUFFER, HANDLES
from lanewise.passes.context import PassContext

_PASS_HANDLES_ON = frozenset({ops.PHI, ops.CALL, ops.RETURN})


def insert_waterfalls(function: Function, context: PassContext) -> bool:
    accesses = {
        inst: needed for inst in function.instructions() if (needed := _must_be_uniform(inst))
    }
    if not accesses:
        return False
    uniformity = Uniformity(function)
    builder = context.builder(function)
    for inst, needed in accesses.items():
        if varying := [value for value in needed if uniformity.is_divergent(descriptor_of(value))]:
            _wrap(builder, inst, varying)
            picked = (
                "descriptors" if varying[0].type in HANDLES else f"elements of '{inst.attr.name}'"
            )
            context.remark(
                "waterfall",
                inst.location,
                f"lanes may pick different {picked} here, so the access runs in a loop",
                "if a wave always agrees on the index, pass it through WaveReadLaneFirst or "
                "subgroupBroadcastFirst",
            )
    return True


def descriptor_of(handle: Value) -> Value:
    while handle.op is ops.PTRADD and handle.type is BUFFER:
        handle = handle.args[0]
    return handle


def _must_be_uniform(inst: Inst) -> list[Value]:
    if inst.op is ARRAY_LOAD or inst.op is ARRAY_STORE:
        return [index for index in inst.args[:1] if isinstance(index, Inst)]
    if inst.op.evaluator or inst.op in _PASS_HANDLES_ON:
        return []
    handles = (arg for arg in dict.fromkeys(inst.args) if arg.type in HANDLES)
    return [handle for handle in handles if isinstance(_key(descriptor_of(handle)), Inst)]


def _wrap(builder: Builder, access: Inst, varying: list[Value]) -> None:
    function, before = builder.function, access.block
    builder.at(access)
    assert access.next is not None
    after = split_block(function, access.next)
    header, body = function.new_block("waterfall"), function.new_block("waterfall_body")
    access.block.unlink(access)
    builder.at_end(before).jump(header)

    builder.at_end(header)
    keys = dict.fromkeys(_key(descriptor_of(handle)) for handle in varying)
    chosen = {key: builder(ops.READ_FIRST, key) for key in keys}
    tests = [
        builder(SAME_DESCRIPTOR if key.type in HANDLES else ops.IEQ, key, first)
        for key, first in chosen.items()
    ]
    builder.branch(reduce(lambda a, b: builder(ops.AND, a, b), tests), body, header)

    builder.at_end(body)
    uniform = {handle: _rebuild(builder, handle, chosen) for handle in varying}
    access.set_args([uniform.get(arg, arg) for arg in access.args])
    body.insert(access)
    builder.branch(builder.insert(ops.ANCHOR, B1), after, header)


def _key(descriptor: Value) -> Value:
    """What to compare between lanes: an index is cheaper than a whole descriptor."""
    return descriptor.args[0] if descriptor.op is ops.RESOURCE else descriptor


def _rebuild(builder: Builder, handle: Value, chosen: dict[Value, Value]) -> Value:
    descriptor = descriptor_of(handle)
    uniform = chosen[_key(descriptor)]
    if isinstance(descriptor, Inst) and descriptor.op is ops.RESOURCE:
        uniform = builder.insert(ops.RESOURCE, descriptor.type, [uniform], descriptor.attr)
    if handle.type is BUFFER and handle.op is not ops.RESOURCE:
        return builder.ptradd(uniform, builder(BUFFER_OFFSET, handle))
    return uniform
