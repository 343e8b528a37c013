"""Constant, raw and structured buffers, atomics and barriers. Typed buffers go to `textures`."""

from __future__ import annotations

from lanewise.frontend.dxil import textures
from lanewise.frontend.dxil.handles import Handle
from lanewise.frontend.dxil.metadata import Shape
from lanewise.frontend.dxil.operation import Handler, Operation, convert, is_given, with_status
from lanewise.frontend.llvm import types
from lanewise.frontend.opencl.memory import Place, atomic, barrier, fence
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Scope, Space
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Value, const, undef
from lanewise.ir.types import B16, B32, BY_WIDTH, Type

_REGISTER_BYTES = 16
_ATOMICS = ("add", "and", "or", "xor", "smin", "smax", "umin", "umax", "exchange")
_SYNC, _DEVICE_VIEWS, _GROUP_VIEWS, _SHARED = 1, 2, 4, 8


def _moved(b: Builder, place: Place, index: Value, stride: int, align: int) -> Place:
    """`align` is what the byte offset is known to be a multiple of, beyond its stride."""
    if isinstance(index, Const):
        return place.at(index.bits * stride)
    moved = place.indexed(b, index, stride)
    align = min(place.access.align, max(align, moved.access.align))
    return Place(moved.pointer, moved.access._replace(align=align))


def _place(b: Builder, handle: Handle, index: Value, offset: Value, element: Type) -> Place:
    shape, scope = handle.resource.shape, handle.scope
    stride = {Shape.ByteAddressBuffer: 1, Shape.StructuredBuffer: handle.resource.stride}
    place = Place(handle.value, Access(Space.BUFFER, _REGISTER_BYTES, scope=scope))
    align = min(element.size, 4)
    place = _moved(b, place, index, stride.get(shape, _REGISTER_BYTES), align)
    return _moved(b, place, offset, 1, align) if is_given(offset) else place


def _stored(op: Operation, type: Type) -> Type:
    """A minimum-precision value takes 32 bits in memory."""
    return BY_WIDTH[8 * op.t.shapes.layout.size(types.HALF)] if type is B16 else type


def _load(op: Operation, handle: Handle, index: Value, offset: Value, count: int) -> list[Value]:
    """Of the `count` components, only the run that the shader looks at."""
    b, type = op.b, op.result[0]
    stored, texel = _stored(op, type), "float" if op.gives_floats else "uint"
    values: list[Value] = [undef(type)] * count
    if used := [at for at in op.shader.extracted.get(op.call, range(count)) if at < count]:
        first, end = min(used), max(used) + 1
        place = _place(b, handle, index, offset, stored).at(first * stored.size)
        loaded = place.load(b, stored, end - first, handle.load_flags)
        values[first:end] = [convert(b, value, type, texel) for value in loaded]
    return values


def _load_register(op: Operation) -> list[Value]:
    return _load(op, op.shader.handles.get(op), op[1], undef(B32), len(op.result))


def _load_constant(op: Operation) -> list[Value]:
    return _load(op, op.shader.handles.get(op), const(B32, 0), op[1], 1)


def _load_buffer(op: Operation) -> list[Value]:
    handle = op.shader.handles.get(op)
    if handle.resource.shape is Shape.Buffer:
        return textures.load_texel(op, handle, {"coord": [op[1]]})
    return with_status(_load(op, handle, op[1], op[2], 4))


def _store_buffer(op: Operation) -> list[Value]:
    b, handle = op.b, op.shader.handles.get(op, writes=True)
    values = op.values(3, op.number(7).bit_length())
    if handle.resource.shape is Shape.Buffer:
        return textures.store_texel(op, handle, {"coord": [op[1]]}, values)
    stored, texel = _stored(op, values[0].type), "float" if op.is_float(3) else "uint"
    place = _place(b, handle, op[1], op[2], stored)
    place.store(b, *[convert(b, value, stored, texel) for value in values])
    return []


def _atomic(op: Operation, operation: str, position: list[Value], data: list[Value]) -> list[Value]:
    handle = op.shader.handles.get(op, writes=True)
    if handle.binding.image:
        return [textures.texel_atomic(op, handle, operation, position, data)]
    pointer, access = _place(op.b, handle, position[0], position[1], data[0].type)
    access = access._replace(scope=Scope.DEVICE, align=max(access.align, data[0].type.size))
    return [atomic(op.b, Place(pointer, access), operation, *data)]


def _update_counter(op: Operation) -> list[Value]:
    """An increment gives the old count, and a decrement the new one."""
    place = Place(op.shader.handles.counter(op).value, Access(Space.BUFFER, scope=Scope.DEVICE))
    if op.number(1) == 1:
        return [atomic(op.b, place, "add", const(B32, 1))]
    return [op.b(ops.ISUB, atomic(op.b, place, "sub", const(B32, 1)), 1)]


def _dimensions(op: Operation) -> list[Value]:
    handle = op.shader.handles.get(op)
    if handle.binding.image:
        return textures.dimensions(op, handle)
    size = op.b(ops.BUFFER_SIZE, handle.value)
    if handle.resource.shape is Shape.StructuredBuffer:
        size = op.b(ops.UDIV, size, handle.resource.stride)
    return [size, *[undef(B32)] * 3]


def _barrier(op: Operation) -> list[Value]:
    mode = op.number(0)
    scope = Scope.DEVICE if mode & _DEVICE_VIEWS else Scope.WORKGROUP
    shared, device = bool(mode & _SHARED), bool(mode & (_DEVICE_VIEWS | _GROUP_VIEWS))
    if mode & _SYNC:
        barrier(op.b, scope, shared, device)
    else:
        fence(op.b, "acq_rel", scope, shared, device)
    return []


OPERATIONS: dict[int, Handler] = {
    58: _load_constant,
    59: _load_register,
    **dict.fromkeys((68, 139), _load_buffer),
    **dict.fromkeys((69, 140), _store_buffer),
    70: _update_counter,
    72: _dimensions,
    78: lambda op: _atomic(op, _ATOMICS[op.number(1)], op.values(2, 3), [op[5]]),
    79: lambda op: _atomic(op, "compare_exchange", op.values(1, 3), op.values(4)),
    80: _barrier,
}
