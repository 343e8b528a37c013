"""Reads a vertex shader's attributes and a pixel shader's varyings and built-ins."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins.packing import regroup
from lanewise.frontend.spirv.context import Context, Expression
from lanewise.frontend.spirv.enums import Decoration, Mode
from lanewise.frontend.spirv.memory import load
from lanewise.frontend.spirv.pointers import ZERO
from lanewise.frontend.spirv.ports import Port, ports_of
from lanewise.frontend.spirv.types import Form, Type, in_memory
from lanewise.interface import (
    CLIP_LOCATION,
    POINT_COORD_LOCATION,
    PRIMITIVE_LOCATION,
    Binding,
    Dimension,
    ImageShape,
    Kind,
)
from lanewise.ir import flags, ops
from lanewise.ir.attributes import (
    Access,
    Barycentric,
    Derivative,
    ImageAccess,
    Resource,
    Slot,
    Space,
    System,
    Variable,
)
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Inst, Value
from lanewise.ir.types import B1, B32, B64, BUFFER, vector_of

_PRIMITIVE_COMPONENTS = {"PrimitiveId": 0, "Layer": 1, "ViewportIndex": 2}


def _frag_coord(b: Builder, axis: int) -> Value:
    value = b.system(System.FRAG_COORD, axis)
    return b(ops.RCP, value) if axis == 3 else value


# A draw has one view, no base vertex or instance, and the full shading rate.
_SYSTEM: dict[str, Callable[[Builder, int], Value]] = {
    **dict.fromkeys(("VertexIndex", "VertexId"), lambda b, _: b.system(System.VERTEX_ID)),
    **dict.fromkeys(("InstanceIndex", "InstanceId"), lambda b, _: b.system(System.INSTANCE_ID)),
    **dict.fromkeys(
        ("BaseVertex", "BaseInstance", "DrawIndex", "ViewIndex", "ShadingRate"), lambda b, _: ZERO
    ),
    "FragCoord": _frag_coord,
    "FrontFacing": lambda b, _: b(ops.FLT, 0.0, b.system(System.FRONT_FACING)),
    "SampleId": lambda b, _: b.system(System.SAMPLE_ID),
    "SamplePosition": lambda b, axis: b(ops.FRACT, _frag_coord(b, axis)),
    "SampleMask": lambda b, _: b.system(System.SAMPLE_MASK),
    "HelperInvocation": lambda b, _: b(ops.IS_HELPER),
}


class InputReader:
    """Reads ports at the builder's position. `clip_count` is where the cull distances start."""

    def __init__(self, context: Context, clip_count: int = 0) -> None:
        self.b, self.program, self.clip_count = context.b, context.program, clip_count
        self.interface = context.program.module.interface
        self.weights: dict[Barycentric, list[Value]] = {}
        self.attributes: dict[int, list[Value]] = {}

    def fill(self, base: Value, port: Port, weights: list[Value] | None = None) -> None:
        """Store the port's value in the variable at `base`."""
        b, part = self.b, port.type.number
        if port.built_in:
            value = self._built_in(port)
        else:
            words = [self._dword(port, dword, weights) for dword in port.dwords]
            value = regroup(b, words, B64)[0] if part is B64 else words[0]
        if port.type.form is Form.FLOAT and value.type is not part:
            value = b(ops.FCONVERT, value, type=part)
        elif part is B1 and value.type is not B1:
            value = b(ops.INE, value, 0)
        value = b.resize(value, in_memory(part))
        b.store(base, Access(Space.PRIVATE, value.type.size, port.offset), value)

    def barycentrics(self, port: Port, at: str | None = None) -> list[Value]:
        decorations = port.decorations
        if at is None:
            at = "centroid" if Decoration.CENTROID in decorations else "center"
            at = "sample" if Decoration.SAMPLE in decorations else at
        kind = Barycentric(Decoration.NO_PERSPECTIVE not in decorations, at)
        if kind not in self.weights:
            pair = self.b.insert(ops.BARYCENTRIC, vector_of(B32, 2), attr=kind)
            self.weights[kind] = self.b.members(pair)
        return self.weights[kind]

    def declare_attribute(self, port: Port, location: int) -> int:
        """The position of the location's binding, which is unused until it is read."""
        for position, binding in enumerate(self.interface.bindings):
            if binding.attribute == location:
                return position
        first = location == port.dword // 4 and not any(
            binding.name == port.name for binding in self.interface.bindings
        )
        name = port.name if first else f"{port.name}.high"
        shape = ImageShape(Dimension.BUFFER, texel=port.texel)
        self.interface.add(
            Binding(name, Kind.TYPED_BUFFER, image=shape, used=False, attribute=location)
        )
        return len(self.interface.bindings) - 1

    def _dword(self, port: Port, dword: int, weights: list[Value] | None = None) -> Value:
        slot = Slot(*divmod(dword, 4))
        if self.interface.stage == "vertex":
            return self._attribute(port, slot.location)[slot.component]
        if Decoration.PER_VERTEX in port.decorations:
            raise UnsupportedError(f"the per-vertex input '{port.name}' is not supported")
        if Decoration.FLAT in port.decorations or port.texel != "float":
            return self.b.insert(ops.FLAT_INPUT, B32, attr=slot)
        return self.b.insert(ops.INTERPOLATE, B32, weights or self.barycentrics(port), slot)

    def _attribute(self, port: Port, location: int) -> list[Value]:
        if location not in self.attributes:
            b, position = self.b, self.declare_attribute(port, location)
            self.interface.bindings[position].used = True
            buffer = b.insert(ops.RESOURCE, BUFFER, [ZERO], Resource(position))
            access = ImageAccess(Dimension.BUFFER, ("image", "coord"))
            arguments = [buffer, b.system(System.VERTEX_ID)]
            texel = b.insert(ops.IMAGE_LOAD, vector_of(B32, 4), arguments, access, flags.INVARIANT)
            self.attributes[location] = b.members(texel)
        return self.attributes[location]

    def _built_in(self, port: Port) -> Value:
        name, index = port.built_in, port.dword
        if name == "FragCoord" and index < 2 and [Mode.PIXEL_CENTER_INTEGER] in self.program.modes:
            return self.b(ops.FLOOR, _frag_coord(self.b, index))
        if name in _SYSTEM:
            return _SYSTEM[name](self.b, index)
        if name in _PRIMITIVE_COMPONENTS:
            return self._dword(port, 4 * PRIMITIVE_LOCATION + _PRIMITIVE_COMPONENTS[name])
        if name in ("ClipDistance", "CullDistance"):
            first = self.clip_count if name == "CullDistance" else 0
            return self._dword(port, 4 * CLIP_LOCATION + first + index)
        if name == "PointCoord":
            return self._dword(port, 4 * POINT_COORD_LOCATION + index)
        raise UnsupportedError(f"the built-in input {port.name or name} is not supported")


def interpolation(at: str) -> Expression:
    """InterpolateAt*: fill a copy of the whole input, and load from that in the same way."""

    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        b, pointer, reader = context.b, context.pointer(operands[0]), InputReader(context)
        id = pointer.origin.variable
        if context.program.module.interface.stage != "fragment" or not id:
            raise UnsupportedError("only a pixel shader's input can be interpolated")
        load(context, pointer)  # Dead, but it is how the wrapper learns that the input is in use.
        original = context.declared.variables[id].type
        copy = Variable("interpolant", Space.PRIVATE, original.size, original.align)
        b.function.variables.append(copy)
        base = b.address(copy)
        shifted: dict[Value, list[Value]] = {}
        for port in ports_of(context.declared, id):
            weights = reader.barycentrics(port, "centroid" if at == "centroid" else "center")
            if at == "offset" and weights[0] not in shifted:
                shifted[weights[0]] = [_shifted(b, w, context.get(operands[1])) for w in weights]
            reader.fill(base, port, shifted.get(weights[0], weights))
        return load(context, pointer._replace(base=_rebased(b, pointer.base, base)))

    return handler


def _shifted(b: Builder, weight: Value, offset: list[Value]) -> Value:
    total = weight
    for axis, distance in enumerate(offset):
        if distance.type is not B32:
            distance = b(ops.FCONVERT, distance, type=B32)
        total = b(ops.FMA, b(ops.DERIVATIVE, weight, attr=Derivative(axis)), distance, total)
    return total


def _rebased(b: Builder, pointer: Value, base: Value) -> Value:
    steps = []
    while isinstance(pointer, Inst) and pointer.op is ops.PTRADD:
        pointer, step = pointer.args
        steps.append(step)
    if pointer.op is not ops.ADDRESS:
        raise UnsupportedError("an input that was passed to a function cannot be interpolated")
    for step in steps:
        base = b.ptradd(base, step)
    return base
