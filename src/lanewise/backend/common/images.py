"""Coordinates in the form that every generation's texture unit takes."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Inst, Value

Roles = dict[str, list[Value]]


def by_role(inst: Inst) -> Roles:
    roles: Roles = {}
    for role, arg in zip(inst.attr.roles, inst.args, strict=True):
        roles.setdefault(role, []).append(arg)
    return roles


def round_layer(b: Builder, roles: Roles) -> None:
    if "layer" in roles and roles["layer"][0].op not in (ops.S2F, ops.U2F, ops.RINT):
        roles["layer"] = [b(ops.RINT, roles["layer"][0])]


def project_on_cube(b: Builder, roles: Roles, hit: list[Value]) -> None:
    """`hit` is the face that the direction hits, twice its major axis, and its s and t there."""
    face, major, *on_face = hit
    scale = b(ops.RCP, b(ops.FABS, major))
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
