"""Image instructions: SPIR-V's packed coordinates and optional operands become named roles."""

from __future__ import annotations

from functools import partial
from itertools import product

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins.algebra import scaled
from lanewise.frontend.builtins.integers import add
from lanewise.frontend.spirv.binary import invalid
from lanewise.frontend.spirv.context import EXPRESSIONS, Context, expression, statement
from lanewise.frontend.spirv.derivatives import derivatives
from lanewise.frontend.spirv.memory import load, scope_of
from lanewise.frontend.spirv.pointers import ZERO, Origin, Place, Pointer
from lanewise.frontend.spirv.types import Form, Type
from lanewise.interface import Dimension, Kind
from lanewise.ir import flags, ops
from lanewise.ir import types as ir
from lanewise.ir.attributes import ImageAccess, System
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Inst, Undef, Value, const
from lanewise.ir.ops import Op

TEXEL = ir.vector_of(ir.B32, 4)

_AXES = {Dimension.BUFFER: 1, Dimension.D1: 1, Dimension.D2: 2, Dimension.D3: 3, Dimension.CUBE: 2}
# The optional operands, in the order in which they follow their mask.
_OPTIONAL = (
    (0x1, "bias"),
    (0x2, "lod"),
    (0x4, "ddx"),
    (0x4, "ddy"),
    (0x8, "offset"),
    (0x10, "offset"),
    (0x20, "offsets"),
    (0x40, "sample"),
    (0x80, "min_lod"),
    (0x100, "scope"),
    (0x200, "scope"),
    (0x10000, "offsets"),
)
_VOLATILE = 0x800


class _Request:
    """The arguments of one image op, by role."""

    def __init__(self, context: Context, type: Type, handles: list[Value]) -> None:
        if type.image is None:
            raise invalid("an image instruction is given something that is no image")
        self.context, self.b, self.image, self.texel = context, context.b, type.image, type.element
        self.axes = _AXES[self.image.dimension]
        self.origin: Origin = context.program.bindings.origin_of_image(handles[0])
        self.roles = {"image": handles[:1]}

    @classmethod
    def on(cls, context: Context, id: int) -> _Request:
        return cls(context, context.type_of[id], context.get(id))

    def optional(self, operands: list[int]) -> dict[str, list[Value]]:
        if not operands:
            return {}
        present = [role for bit, role in _OPTIONAL if operands[0] & bit]
        ids = dict(zip(present, operands[1:], strict=True))
        if "scope" in ids:
            scope = max(self.origin.scope, scope_of(self.context, ids.pop("scope")))
            self.origin = self.origin._replace(scope=scope, invariant=False)
        if operands[0] & _VOLATILE:
            self.origin = self.origin._replace(volatile=True, invariant=False)
        return {role: self.widened(id) for role, id in ids.items()}

    def widened(self, id: int) -> list[Value]:
        type = self.context.type_of[id]
        return [_convert(self.b, value, type.scalar, ir.B32) for value in self.context.get(id)]

    def locate_texel(self, coordinates: list[Value], optional: dict[str, list[Value]]) -> None:
        position = coordinates[: self.axes]
        if self.image.attachment:
            pixel = [self.b.system(System.FRAG_COORD, axis) for axis in range(2)]
            optional["offset"] = [self.b(ops.F2S, centre, type=ir.B32) for centre in pixel]
        if "offset" in optional:
            position = [
                add(self.b, *pair) for pair in zip(position, optional["offset"], strict=True)
            ]
        self.roles["coord"] = position
        if self.image.arrayed or self.image.dimension is Dimension.CUBE:
            self.roles["layer"] = [coordinates[self.axes]]
        if self.image.multisampled:
            self.roles["sample"] = optional.get("sample", [ZERO])
        elif optional.get("lod", [ZERO]) != [ZERO] and self.image.dimension is not Dimension.BUFFER:
            self.roles["lod"] = optional["lod"]

    def locate_sample(self, sampled_image: int, coordinates: list[Value]) -> None:
        b = self.b
        count = 3 if self.image.dimension is Dimension.CUBE else self.axes
        position = coordinates[:count]
        if self.image.unnormalized:
            sizes = b.members(self.emit(ops.IMAGE_SIZE, TEXEL))
            extents = [b(ops.U2F, size, type=ir.B32) for size in sizes[:count]]
            position = [b(ops.FDIV, *pair) for pair in zip(position, extents, strict=True)]
        self.roles["sampler"] = [self.context.get(sampled_image)[1]]
        self.roles["coord"] = position
        if self.image.arrayed:
            self.roles["layer"] = [coordinates[count]]

    def derive_gradients(self) -> None:
        """A bias of one level is the same as gradients twice as long."""
        b, bias = self.b, self.roles.pop("bias", None)
        for axis, role in enumerate(("ddx", "ddy")):
            gradient = derivatives(self.context, self.roles["coord"], axis)
            self.roles[role] = scaled(b, gradient, b(ops.EXP2, *bias)) if bias else gradient

    def emit(self, op: Op, type: ir.Type, component: int = 0, operation: str = "") -> Inst:
        image, origin, bindings = self.image, self.origin, self.context.program.bindings
        roles = tuple(role for role, values in self.roles.items() for _ in values)
        attr = ImageAccess(image.dimension, roles, image.arrayed, image.multisampled, component)
        if op.reads or op.writes:
            attr = attr._replace(scope=origin.scope, volatile=origin.volatile, operation=operation)
        arguments = [value for values in self.roles.values() for value in values]
        inst = self.b.insert(op, type, arguments, attr)
        if op.writes:
            bindings.note_write(origin, Kind.IMAGE, Kind.TYPED_BUFFER)
        elif op.reads and image.storage:
            bindings.note_load(origin, inst)
        elif op.reads:
            inst.flags |= flags.INVARIANT
        return inst

    def results(self, words: list[Value], type: Type) -> list[Value]:
        if type.number is ir.B64:
            texel = self.b(ops.PACK, words[0], words[1], type=ir.B64)
            return [texel, *(const(ir.B64, fill) for fill in (0, 0, 1))][: type.scalars]
        return [_convert(self.b, word, type.scalar, type.number) for word in words[: type.scalars]]


def _convert(b: Builder, value: Value, kind: Type, to: ir.Type) -> Value:
    if kind.form is Form.FLOAT and value.type is not to:
        return b(ops.FCONVERT, value, type=to)
    return b.resize(value, to, kind.signed)


@expression("SampledImage")
def _combine(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return [context.scalar(operands[0]), context.scalar(operands[1])][: type.scalars]


@expression("Image")
def _image_of(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return [context.scalar(operands[0])]


def _sample(
    context: Context, type: Type, operands: list[int], compares: bool, projects: bool
) -> list[Value]:
    b, request = context.b, _Request.on(context, operands[0])
    coordinates = request.widened(operands[1])
    reference = request.widened(operands[2]) if compares else []
    if projects:
        divisor = coordinates[request.axes]
        coordinates = [b(ops.FDIV, value, divisor) for value in coordinates[: request.axes]]
        reference = [b(ops.FDIV, value, divisor) for value in reference]
    request.locate_sample(operands[0], coordinates)
    request.roles |= request.optional(operands[2 + compares :])
    request.roles["compare"] = reference
    op, stage = ops.IMAGE_SAMPLE, b.module.interface.stage
    if "lod" not in request.roles and "ddx" not in request.roles:
        if stage == "fragment":
            op = ops.IMAGE_SAMPLE_IMPLICIT
        elif stage == "vertex":
            request.roles["lod"] = request.roles.pop("bias", [ZERO])
        else:
            request.derive_gradients()
    return request.results(b.members(request.emit(op, TEXEL)), type)


@expression("ImageQueryLod")
def _level_of_detail(context: Context, type: Type, operands: list[int]) -> list[Value]:
    if context.b.module.interface.stage != "fragment":
        raise UnsupportedError("only a pixel shader can ask for a level of detail")
    request = _Request.on(context, operands[0])
    request.locate_sample(operands[0], [*request.widened(operands[1]), ZERO])
    return context.b.members(request.emit(ops.IMAGE_LOD, TEXEL))[:2]


def _gather(context: Context, type: Type, operands: list[int], compares: bool) -> list[Value]:
    b, request = context.b, _Request.on(context, operands[0])
    request.locate_sample(operands[0], request.widened(operands[1]))
    request.roles |= request.optional(operands[3:])
    if "bias" in request.roles or "lod" in request.roles:
        raise UnsupportedError("a gather from any level but the first is not supported")
    request.roles["compare"] = request.widened(operands[2]) if compares else []
    component = 0 if compares else context.declared.integer(operands[2])
    offsets = request.roles.pop("offsets", None)
    if offsets is None:
        return request.results(b.members(request.emit(ops.IMAGE_GATHER, TEXEL, component)), type)
    words = []
    for first in range(0, 8, 2):
        request.roles["offset"] = offsets[first : first + 2]
        # The last texel of a gather is the one at the offset itself.
        words.append(b.members(request.emit(ops.IMAGE_GATHER, TEXEL, component))[3])
    return request.results(words, type)


for _projects, _compares, _level in product(("", "Proj"), ("", "Dref"), ("Explicit", "Implicit")):
    EXPRESSIONS[f"ImageSample{_projects}{_compares}{_level}Lod"] = partial(
        _sample, compares=bool(_compares), projects=bool(_projects)
    )
EXPRESSIONS["ImageGather"] = partial(_gather, compares=False)
EXPRESSIONS["ImageDrefGather"] = partial(_gather, compares=True)


@expression("ImageFetch", "ImageRead")
def _read(context: Context, type: Type, operands: list[int]) -> list[Value]:
    request = _Request.on(context, operands[0])
    request.locate_texel(request.widened(operands[1]), request.optional(operands[2:]))
    return request.results(context.b.members(request.emit(ops.IMAGE_LOAD, TEXEL)), type)


@statement("ImageWrite")
def _write(context: Context, operands: list[int]) -> None:
    b, request = context.b, _Request.on(context, operands[0])
    request.locate_texel(request.widened(operands[1]), request.optional(operands[3:]))
    first = context.scalar(operands[2])
    if first.type is ir.B64:
        request.roles["data"] = [b.resize(first, ir.B32), b(ops.HIGH, first, type=ir.B32)]
    else:
        format = request.image.format
        channels = sum(channel in format for channel in "rgba") or 4
        data = request.roles["data"] = request.widened(operands[2])[:channels]
        while len(data) > 1 and isinstance(data[-1], Undef):
            data.pop()
    request.emit(ops.IMAGE_STORE, ir.VOID)


@expression("ImageTexelPointer")
def _texel_pointer(context: Context, type: Type, operands: list[int]) -> Pointer:
    variable = context.pointer(operands[0])
    request = _Request(context, variable.type, load(context, variable))
    position = (*request.widened(operands[1]), *request.widened(operands[2]))
    origin = request.origin._replace(place=Place.TEXEL)
    return Pointer(origin, variable.type, request.roles["image"][0], texel=position)


def texel_atomic(context: Context, pointer: Pointer, operation: str, data: list[Value]) -> Value:
    request = _Request(context, pointer.type, [pointer.base])
    *coordinates, sample = pointer.texel
    request.locate_texel(coordinates, {"sample": [sample]})
    request.origin, request.roles["data"] = pointer.origin, data
    return request.emit(ops.IMAGE_ATOMIC, data[0].type, operation=operation)


@expression("ImageQuerySize", "ImageQuerySizeLod")
def _size(context: Context, type: Type, operands: list[int]) -> list[Value]:
    request = _Request.on(context, operands[0])
    if operands[1:] and (level := request.widened(operands[1])) != [ZERO]:
        request.roles["lod"] = level
    sizes = context.b.members(request.emit(ops.IMAGE_SIZE, TEXEL))
    return [context.b.resize(size, type.number) for size in sizes[: type.scalars]]


@expression("ImageQueryLevels")
def _levels(context: Context, type: Type, operands: list[int]) -> list[Value]:
    sizes = context.b.members(_Request.on(context, operands[0]).emit(ops.IMAGE_SIZE, TEXEL))
    return [context.b.resize(sizes[3], type.number)]


@expression("ImageQuerySamples")
def _samples(context: Context, type: Type, operands: list[int]) -> list[Value]:
    count = _Request.on(context, operands[0]).emit(ops.IMAGE_SAMPLES, ir.B32)
    return [context.b.resize(count, type.number)]
