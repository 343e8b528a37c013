"""Loads, stores, samples, gathers and queries of textures and typed buffers."""

from __future__ import annotations

from functools import partial
from itertools import islice
from typing import Any

from lanewise.frontend.builtins.algebra import scaled
from lanewise.frontend.builtins.integers import add
from lanewise.frontend.dxil.handles import Handle
from lanewise.frontend.dxil.operation import (
    Handler,
    Operation,
    convert,
    is_given,
    is_nonzero,
    with_status,
)
from lanewise.interface import Dimension, ImageShape
from lanewise.ir import ops
from lanewise.ir.attributes import ImageAccess, Scope
from lanewise.ir.nodes import Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, B64, VOID, Type, vector_of

_TEXEL = vector_of(B32, 4)
_AXES = {Dimension.BUFFER: 1, Dimension.D1: 1, Dimension.D2: 2, Dimension.D3: 3, Dimension.CUBE: 3}

Roles = dict[str, list[Value]]


def _shape(handle: Handle) -> ImageShape:
    assert handle.binding.image is not None
    return handle.binding.image


def _emit(
    op: Operation, handle: Handle, what: Op, roles: Roles, type: Type = _TEXEL, **more: Any
) -> list[Value]:
    shape, roles = _shape(handle), {"image": [handle.value], **roles}
    names = tuple(role for role, values in roles.items() for _ in values)
    if what.reads or what.writes:
        more.setdefault("scope", handle.scope)
    access = ImageAccess(shape.dimension, names, shape.arrayed, shape.multisampled, **more)
    args = [value for values in roles.values() for value in values]
    flags = handle.load_flags if what.reads else 0
    return op.b.members(op.b.insert(what, type, args, access, flags))


def _position(handle: Handle, coordinates: list[Value]) -> Roles:
    shape = _shape(handle)
    axes = _AXES[shape.dimension]
    return {"coord": coordinates[:axes], "layer": coordinates[axes : axes + shape.arrayed]}


def _results(op: Operation, handle: Handle, words: list[Value]) -> list[Value]:
    texel = "float" if op.gives_floats else handle.resource.texel.replace("float", "uint")
    return with_status([convert(op.b, word, op.result[0], texel) for word in words])


def load_texel(op: Operation, handle: Handle, roles: Roles) -> list[Value]:
    return _results(op, handle, _emit(op, handle, ops.IMAGE_LOAD, roles))


def store_texel(op: Operation, handle: Handle, roles: Roles, values: list[Value]) -> list[Value]:
    data = [convert(op.b, value, B32, handle.resource.texel) for value in values]
    return _emit(op, handle, ops.IMAGE_STORE, {**roles, "data": data}, VOID)


def texel_atomic(
    op: Operation, handle: Handle, operation: str, position: list[Value], data: list[Value]
) -> Value:
    roles, type = {**_position(handle, position), "data": data}, data[0].type
    return _emit(
        op, handle, ops.IMAGE_ATOMIC, roles, type, operation=operation, scope=Scope.DEVICE
    )[0]


def dimensions(op: Operation, handle: Handle) -> list[Value]:
    sizes = _emit(op, handle, ops.IMAGE_SIZE, {"lod": [op[1]] * is_nonzero(op[1])})
    if _shape(handle).multisampled:
        sizes[3:] = _emit(op, handle, ops.IMAGE_SAMPLES, {}, B32)
    return sizes


def _load(op: Operation) -> list[Value]:
    handle, level = op.shader.handles.get(op), op[1]
    pairs = zip(op.values(2, 3), op.values(5, 3), strict=True)
    roles = _position(handle, [add(op.b, x, by) if is_nonzero(by) else x for x, by in pairs])
    if _shape(handle).multisampled:
        roles["sample"] = [level]
    elif is_nonzero(level):
        roles["lod"] = [level]
    return load_texel(op, handle, roles)


def _store(op: Operation) -> list[Value]:
    handle = op.shader.handles.get(op, writes=True)
    roles = _position(handle, op.values(1, 3))
    if _shape(handle).multisampled:
        roles["sample"] = op.values(9) or [const(B32, 0)]
    return store_texel(op, handle, roles, op.values(4, op.number(8).bit_length()))


def _sampling(op: Operation, offsets: int) -> tuple[Handle, Roles]:
    handle = op.shader.handles.get(op)
    roles = {"sampler": [op.shader.handles.get(op, 1).value], **_position(handle, op.values(2, 4))}
    offset = op.values(6, min(offsets, len(roles["coord"])))
    if any(map(is_nonzero, offset)):
        roles["offset"] = offset
    return handle, roles


def _sample(operands: str, op: Operation) -> list[Value]:
    """`operands` names those that follow the offsets; a gradient takes three."""
    b, (handle, roles), rest = op.b, _sampling(op, 3), iter(op.values(9))
    for role in operands.split():
        values = list(islice(rest, 3 if role in ("ddx", "ddy") else 1)) or [const(B32, 0)]
        if is_given(values[0]) and (role != "min_lod" or is_nonzero(values[0])):
            roles[role] = values[: len(roles["coord"])]
    what = ops.IMAGE_SAMPLE
    if "lod" not in roles and "ddx" not in roles:
        if op.shader.stage == "fragment":
            what = ops.IMAGE_SAMPLE_IMPLICIT
        else:
            bias = roles.pop("bias", None)  # One level is the same as gradients twice as long.
            for axis, role in enumerate(("ddx", "ddy")):
                gradient = [op.shader.derivative(b, x, axis, False) for x in roles["coord"]]
                roles[role] = scaled(b, gradient, b(ops.EXP2, *bias)) if bias else gradient
    return _results(op, handle, _emit(op, handle, what, roles))


def _gather(op: Operation) -> list[Value]:
    handle, roles = _sampling(op, 2)
    roles["compare"] = op.values(9)
    return _results(op, handle, _emit(op, handle, ops.IMAGE_GATHER, roles, component=op.number(8)))


def _gather_raw(op: Operation) -> list[Value]:
    """The view has one integer channel, or two that make a 64-bit number."""
    handle, roles = _sampling(op, 2)
    low = _emit(op, handle, ops.IMAGE_GATHER, roles)
    if op.result[0] is not B64:
        return _results(op, handle, low)
    pairs = zip(low, _emit(op, handle, ops.IMAGE_GATHER, roles, component=1), strict=True)
    return with_status([op.b(ops.PACK, *pair, type=B64) for pair in pairs])


def _level_of_detail(op: Operation) -> list[Value]:
    handle, sampler = op.shader.handles.get(op), op.shader.handles.get(op, 1)
    roles = {"sampler": [sampler.value], "coord": op.values(2, _AXES[_shape(handle).dimension])}
    clamped, unclamped, *_ = _emit(op, handle, ops.IMAGE_LOD, roles)
    return [op.b(ops.SELECT, op[5], clamped, unclamped)]


OPERATIONS: dict[int, Handler] = {
    60: partial(_sample, "min_lod"),
    61: partial(_sample, "bias min_lod"),
    62: partial(_sample, "lod"),
    63: partial(_sample, "ddx ddy min_lod"),
    64: partial(_sample, "compare min_lod"),
    **dict.fromkeys((65, 224), partial(_sample, "compare lod")),
    254: partial(_sample, "compare ddx ddy min_lod"),
    255: partial(_sample, "compare bias min_lod"),
    66: _load,
    **dict.fromkeys((67, 225), _store),
    **dict.fromkeys((73, 74), _gather),
    81: _level_of_detail,
    223: _gather_raw,
}
