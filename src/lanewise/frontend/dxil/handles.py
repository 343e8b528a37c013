"""Handles and bindings.

A handle's value is only its index in a descriptor array. Which resource it is, is found by
following it back to the call that made it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from lanewise.errors import UnsupportedError
from lanewise.frontend.dxil.metadata import Register, Resource, Shape, heap_resource
from lanewise.frontend.dxil.operation import Handler, Operation
from lanewise.frontend.llvm import model
from lanewise.frontend.opencl.kernel import HANDLE_TYPES
from lanewise.interface import Binding, Dimension, ImageShape, Interface, Kind, Layout
from lanewise.ir import attributes, flags, ops
from lanewise.ir.attributes import Scope
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B32

CREATE, ANNOTATE, FROM_BINDING, FROM_HEAP = 57, 216, 217, 218

_KINDS = {
    Shape.Buffer: Kind.TYPED_BUFFER,
    Shape.ByteAddressBuffer: Kind.STORAGE_BUFFER,
    Shape.StructuredBuffer: Kind.STORAGE_BUFFER,
    Shape.ConstantBuffer: Kind.CONSTANT_BUFFER,
    Shape.TextureBuffer: Kind.CONSTANT_BUFFER,
    Shape.SamplerState: Kind.SAMPLER,
}


class Handle(NamedTuple):
    resource: Resource
    binding: Binding
    value: Value

    @property
    def scope(self) -> Scope:
        return Scope.DEVICE if self.resource.coherent else Scope.LANE

    @property
    def load_flags(self) -> int:
        return 0 if self.resource.register is Register.u else flags.INVARIANT


def opcode_of(value: model.Value) -> int | None:
    if isinstance(value, model.Instruction) and value.opcode == "call" and len(value.operands) > 1:
        callee, first = value.operands[:2]
        if getattr(callee, "name", "").startswith("dx.op.") and isinstance(first, model.Number):
            return first.bits
    return None


def _numbers(constant: model.Value) -> list[int]:
    if isinstance(constant, model.Aggregate):
        return [number for element in constant.elements for number in _numbers(element)]
    return [constant.bits] if isinstance(constant, model.Number) else [0] * constant.type.count


class Handles:
    def __init__(
        self,
        interface: Interface,
        resources: Mapping[tuple[Register, int], Resource],
        layout_of: Callable[[Resource], Layout | None],
    ) -> None:
        self._interface = interface
        self._by_id = resources
        self._by_register = {(it.register, it.space, it.first): it for it in resources.values()}
        self._layout_of = layout_of
        self._positions: dict[str, int] = {}

    def resource(self, handle: model.Value) -> Resource:
        found: dict[Resource, None] = {}
        pending: list[tuple[model.Value, model.Value | None]] = [(handle, None)]
        seen = set()
        while pending:
            value, annotation = step = pending.pop()
            if step in seen or not isinstance(value, model.Instruction):
                continue
            seen.add(step)
            if opcode_of(value) == ANNOTATE:
                pending.append((value.operands[2], annotation or value.operands[3]))
            elif value.opcode in ("phi", "select"):
                pending += [(it, annotation) for it in value.operands if it.type is value.type]
            else:
                found[self._created_by(value, annotation)] = None
        if len(found) != 1:
            raise UnsupportedError("a choice between resources must be within one array")
        return next(iter(found))

    def _created_by(self, call: model.Instruction, annotation: model.Value | None) -> Resource:
        opcode = opcode_of(call)
        if opcode == CREATE:
            (register,), (id,) = map(_numbers, call.operands[2:4])
            return self._by_id[Register(register), id]
        if opcode == FROM_BINDING:
            first, _, space, register = _numbers(call.operands[2])
            return self._by_register[Register(register), space, first]
        if opcode == FROM_HEAP and annotation:
            return heap_resource(*_numbers(annotation))
        raise UnsupportedError("this handle cannot be traced to a resource")

    def get(self, op: Operation, index: int = 0, writes: bool = False) -> Handle:
        resource = self.resource(op.operand(index))
        return self._open(op, op[index], resource, resource.name, writes)

    def counter(self, op: Operation) -> Handle:
        owner = self.get(op).resource
        counter = Resource(owner.name, Register.u, Shape.ByteAddressBuffer, count=owner.count)
        return self._open(op, op[0], counter, f"{owner.name}.counter", True)

    def _open(
        self, op: Operation, index: Value, resource: Resource, name: str, writes: bool
    ) -> Handle:
        if name not in self._positions:
            self._positions[name] = len(self._interface.bindings)
            self._interface.add(self._describe(resource, name))
        position = self._positions[name]
        binding = self._interface.bindings[position]
        binding.writable |= writes
        type, attr = HANDLE_TYPES[binding.kind], attributes.Resource(position)
        return Handle(resource, binding, op.b.insert(ops.RESOURCE, type, [index], attr))

    def _describe(self, resource: Resource, name: str) -> Binding:
        shape = resource.shape
        if shape > Shape.TextureBuffer:
            raise UnsupportedError(f"'{name}' is a {shape.name}, which is not supported")
        if resource.rasterizer_ordered:
            raise UnsupportedError(f"'{name}' is a rasterizer-ordered view, which is not supported")
        binding = Binding(name, _KINDS.get(shape, Kind.IMAGE), count=resource.count)
        binding.layout = self._layout_of(resource)
        if shape <= Shape.Buffer:
            dimension = next(it for it in Dimension if it.value in shape.name.lower())
            arrayed, multisampled = "Array" in shape.name, "MS" in shape.name
            binding.image = ImageShape(dimension, arrayed, multisampled, resource.texel)
        return binding


def _create(position: int) -> Handler:
    """The operand counts registers from 0, not from the start of the array."""

    def handler(op: Operation) -> list[Value]:
        resource = op.shader.handles.resource(op.call)
        if resource.count is None:
            return [const(B32, 0)]
        return [op.b(ops.ISUB, op[position], resource.first)]

    return handler


OPERATIONS: dict[int, Handler] = {
    CREATE: _create(2),
    FROM_BINDING: _create(1),
    FROM_HEAP: lambda op: [op[0]],
    ANNOTATE: lambda op: [op[0]],
}
