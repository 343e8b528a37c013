"""Puts the coordinates of samples and gathers in the form that the texture unit takes.

A layer is rounded, since the hardware would cut it. A cube's direction becomes two coordinates
in [1, 2] and a face, to which each layer adds 8; its gradients are projected onto that face.
"""

from __future__ import annotations

from lanewise.backend.common.images import by_role, project_on_cube, round_layer
from lanewise.backend.gcn import machine_ops as machine
from lanewise.interface import Dimension
from lanewise.ir import ops
from lanewise.ir.attributes import ImageAccess
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Function, Value, const
from lanewise.ir.types import B32
from lanewise.passes.context import PassContext

_FILTERED = (ops.IMAGE_SAMPLE, ops.IMAGE_SAMPLE_IMPLICIT, ops.IMAGE_GATHER, ops.IMAGE_LOD)
_CUBE = (machine.CUBE_FACE, machine.CUBE_MAJOR, machine.CUBE_S, machine.CUBE_T)


def lower_coordinates(function: Function, context: PassContext) -> bool:
    builder, changed = context.builder(function), False
    for inst in function.instructions():
        if inst.op not in _FILTERED:
            continue
        access: ImageAccess = inst.attr
        roles = by_role(inst)
        builder.at(inst)
        round_layer(builder, roles)
        if access.dimension is Dimension.CUBE:
            project_on_cube(builder, roles, [builder(op, *roles["coord"]) for op in _CUBE])
        if inst.op is ops.IMAGE_LOD and access.arrayed and access.dimension is not Dimension.CUBE:
            roles["layer"] = [const(B32, 0)]
        if "offset" in roles:
            roles["offset"] = [_pack_offsets(builder, roles["offset"])]
        inst.attr = access._replace(roles=tuple(r for r, args in roles.items() for _ in args))
        inst.set_args([arg for args in roles.values() for arg in args])
        changed = True
    return changed


def _pack_offsets(b: Builder, offsets: list[Value]) -> Value:
    """Six bits for each axis, a byte apart."""
    packed = b(ops.AND, offsets[0], 63)
    for axis, offset in enumerate(offsets[1:], 1):
        packed = b(ops.OR, b(ops.SHL, b(ops.AND, offset, 63), 8 * axis), packed)
    return packed
