"""Puts the coordinates of samples and gathers in the form that the texture unit takes.

A layer is rounded, since the hardware would cut it. A cube's direction becomes two coordinates
in [1, 2] and a face, to which each layer adds 8; its gradients are projected onto that face.
"""

from __future__ import annotations

from lanewise.backend.gcn import machine_ops as machine
from lanewise.interface import Dimension
from lanewise.ir import ops
from lanewise.ir.attributes import ImageAccess
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Function, Inst, Value, const
from lanewise.ir.types import B32
from lanewise.passes.context import PassContext

_FILTERED = (ops.IMAGE_SAMPLE, ops.IMAGE_SAMPLE_IMPLICIT, ops.IMAGE_GATHER, ops.IMAGE_LOD)


def by_role(inst: Inst) -> dict[str, list[Value]]:
    roles: dict[str, list[Value]] = {}
    for role, arg in zip(inst.attr.roles, inst.args, strict=True):
        roles.setdefault(role, []).append(arg)
    return roles


def lower_coordinates(function: Function, context: PassContext) -> bool:
    builder, changed = context.builder(function), False
    for inst in function.instructions():
        if inst.op not in _FILTERED:
            continue
        access: ImageAccess = inst.attr
        roles = by_role(inst)
        builder.at(inst)
        if "layer" in roles and roles["layer"][0].op not in (ops.S2F, ops.U2F, ops.RINT):
            roles["layer"] = [builder(ops.RINT, roles["layer"][0])]
        if access.dimension is Dimension.CUBE:
            _project_on_cube(builder, roles)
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


def _project_on_cube(b: Builder, roles: dict[str, list[Value]]) -> None:
    direction = roles["coord"]
    face, major = b(machine.CUBE_FACE, *direction), b(machine.CUBE_MAJOR, *direction)
    scale = b(ops.RCP, b(ops.FABS, major))
    on_face = [b(machine.CUBE_S, *direction), b(machine.CUBE_T, *direction)]
    for role in ("ddx", "ddy"):
        if role in roles:
            *steps, growth = _on_face(b, roles[role], face, major)
            shrink = b(ops.FNEG, b(ops.FMUL, b(ops.FADD, growth, growth), scale))
            roles[role] = [
                b(ops.FMUL, b(ops.FMA, coordinate, shrink, step), scale)
                for coordinate, step in zip(on_face, steps, strict=True)
            ]
    if layer := roles.pop("layer", None):
        face = b(ops.FMA, b(ops.FMAX, layer[0], 0.0), 8.0, face)
    roles["coord"] = [*(b(ops.FMA, coordinate, scale, 1.5) for coordinate in on_face), face]


def _on_face(b: Builder, vector: list[Value], face: Value, major: Value) -> list[Value]:
    """A vector's parts along the face's s and t, and away from the centre."""
    x, y, z = vector
    negative = b(ops.FLT, major, 0.0)
    is_x, is_z = b(ops.FLT, face, 2.0), b(ops.FLE, 4.0, face)

    def outward(part: Value) -> Value:
        return b(ops.SELECT, negative, b(ops.FNEG, part), part)

    def by_axis(for_x: Value, for_y: Value, for_z: Value) -> Value:
        return b(ops.SELECT, is_x, for_x, b(ops.SELECT, is_z, for_z, for_y))

    down = b(ops.FNEG, y)
    s = by_axis(b(ops.FNEG, outward(z)), x, outward(x))
    return [s, by_axis(down, outward(z), down), outward(by_axis(x, y, z))]
