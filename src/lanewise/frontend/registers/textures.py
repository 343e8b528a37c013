"""Loads, stores, samples, gathers and queries of textures and typed buffers."""

from __future__ import annotations

import struct
from dataclasses import replace
from functools import partial
from typing import Any

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.builtins.integers import add, choose
from lanewise.frontend.opencl.memory import Place
from lanewise.frontend.registers.machine import Machine, Operation
from lanewise.frontend.registers.ports import ZERO
from lanewise.frontend.registers.program import ALL, XYZW, Instruction, Operand
from lanewise.interface import Dimension, Kind
from lanewise.ir import flags, ops
from lanewise.ir.attributes import Access, ImageAccess, Scope, Space, Variable
from lanewise.ir.nodes import Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, BUFFER, IMAGE, SAMPLER, VOID, Type, vector_of

_TEXEL = vector_of(B32, 4)
_AXES = {Dimension.BUFFER: 1, Dimension.D1: 1, Dimension.D2: 2, Dimension.D3: 3, Dimension.CUBE: 3}
# Direct3D's standard patterns, in sixteenths of a pixel. That of n samples begins at position n.
_SAMPLE_POSITIONS = (
    *((0, 0), (0, 0), (4, 4), (-4, -4), (-2, -6), (6, -2), (-6, 2), (2, 6)),
    *((1, -3), (-1, 3), (5, 1), (-3, -5), (-5, 5), (-7, -1), (3, 7), (7, -7)),
    *((1, 1), (-1, -3), (-3, 2), (4, -1), (-5, -2), (2, 5), (5, 3), (3, -5)),
    *((-2, 6), (0, -7), (-4, -6), (-6, 4), (-8, 0), (7, -4), (6, 7), (-7, -8)),
)


class Texture:
    """One access to a typed resource, whose arguments gather in `roles`."""

    def __init__(self, m: Machine, operand: Operand, writes: bool = False) -> None:
        if operand.file == "rasterizer":
            raise UnsupportedError("the rasteriser's sample count is not available to a shader")
        self.m, self.operand, self.view = m, operand, m.storage.view(operand, writes)
        binding = m.storage.binding(self.view)
        if binding.image is None:
            raise InputError(f"{binding.name} is not a texture or typed buffer", operand.location)
        self.shape, self.axes = binding.image, _AXES[binding.image.dimension]
        type = BUFFER if binding.kind is Kind.TYPED_BUFFER else IMAGE
        self.roles = {"image": [m.storage.handle(self.view, m.element(operand, self.view), type)]}

    def locate(self, address: Operand, floats: bool = False) -> None:
        values = self.m.read(address, range(self.axes + self.shape.arrayed), floats)
        self.roles |= {"coord": values[: self.axes], "layer": values[self.axes :]}

    def locate_texel(self, address: Operand, offsets: tuple[int, ...] = ()) -> None:
        if self.shape.dimension is Dimension.CUBE:
            raise InputError("a cube map can only be sampled", self.operand.location)
        self.locate(address)
        pairs = zip(self.roles["coord"], offsets or (0, 0, 0), strict=False)
        self.roles["coord"] = [add(self.m.b, *pair) for pair in pairs]

    def locate_sample(self, address: Operand, sampler: Operand, offsets: tuple[int, ...]) -> None:
        m = self.m
        view = m.storage.view(sampler)
        if m.storage.binding(view).kind not in (Kind.SAMPLER, Kind.SAMPLED_IMAGE):
            raise InputError(f"{view.storage.name} is not a sampler", sampler.location)
        if self.shape.dimension is Dimension.BUFFER or self.shape.multisampled:
            raise InputError(f"{self.view.storage.name} cannot be sampled", self.operand.location)
        self.roles["sampler"] = [m.storage.handle(view, m.element(sampler, view), SAMPLER)]
        self.locate(address, floats=True)
        if any(offsets):
            self.roles["offset"] = [const(B32, offset) for offset in offsets[: self.axes]]

    def emit(self, op: Op, type: Type = _TEXEL, **more: Any) -> list[Value]:
        b, shape = self.m.b, self.shape
        names = tuple(role for role, values in self.roles.items() for _ in values)
        if op.reads or op.writes:
            more.setdefault("scope", self.view.scope)
        access = ImageAccess(shape.dimension, names, shape.arrayed, shape.multisampled, **more)
        arguments = [value for values in self.roles.values() for value in values]
        promise = flags.INVARIANT if op.reads and self.view.read_only else 0
        return b.members(b.insert(op, type, arguments, access, promise))

    def deliver(self, inst: Instruction, texel: list[Value]) -> None:
        """The resource's swizzle picks from the result."""
        letters = [self.operand.swizzle[at] for at in inst.operands[0].written]
        self.m.result(inst, [texel[XYZW.index(letter)] for letter in letters])

    def atomic(self, address: Operand, operation: str, data: list[Value]) -> Value:
        self.locate_texel(address)
        self.roles["data"] = data
        return self.emit(ops.IMAGE_ATOMIC, B32, operation=operation, scope=Scope.DEVICE)[0]

    def set_level(self, level: Value) -> None:
        has_levels = self.shape.dimension is not Dimension.BUFFER and not self.shape.multisampled
        if has_levels and level is not ZERO:
            self.roles["lod"] = [level]

    def sizes(self, level: Value) -> list[Value]:
        self.set_level(level)
        return self.emit(ops.IMAGE_SIZE)

    def samples(self) -> Value:
        return self.emit(ops.IMAGE_SAMPLES, B32)[0] if self.shape.multisampled else const(B32, 1)


def with_status(operation: Operation) -> Operation:
    """The form with a second destination, for residency. No resource is sparse here."""

    def handler(m: Machine, inst: Instruction) -> None:
        destination, status, *sources = inst.operands
        operation.handler(m, replace(inst, operands=[destination, *sources]))
        m.write(status, [const(B32, 1)] * len(status.written))

    return Operation(operation.operands + 1, handler)


def _load(has_level: bool, m: Machine, inst: Instruction) -> None:
    _, address, resource, *sample = inst.operands
    texture = Texture(m, resource)
    texture.locate_texel(address, inst.offsets)
    if texture.shape.multisampled:
        texture.roles["sample"] = [m.first(sample[0]) if sample else ZERO]
    elif has_level:
        texture.set_level(m.read(address, [3])[0])
    texture.deliver(inst, texture.emit(ops.IMAGE_LOAD))


def _store(m: Machine, inst: Instruction) -> None:
    resource, address, data = inst.operands
    texture = Texture(m, resource, writes=True)
    if texture.shape.multisampled:
        raise UnsupportedError("a store to a multisampled texture is not supported")
    texture.locate_texel(address)
    texture.roles["data"] = m.read(data, ALL, floats=True)
    texture.emit(ops.IMAGE_STORE, VOID)


def _sample(roles: list[str], m: Machine, inst: Instruction) -> None:
    """`roles` names the operands after the sampler. Only pixel shaders choose their own level."""
    _, address, resource, sampler, *rest = inst.operands
    texture = Texture(m, resource)
    texture.locate_sample(address, sampler, inst.offsets)
    for role, operand in zip(roles, rest, strict=False):
        values = m.read(operand, range(texture.axes if role in ("ddx", "ddy") else 1), floats=True)
        if operand.file != "null" and (role, values) != ("min_lod", [ZERO]):
            texture.roles[role] = values
    op = ops.IMAGE_SAMPLE
    if m.module.interface.stage == "fragment" and not {"lod", "ddx"} & {*roles}:
        op = ops.IMAGE_SAMPLE_IMPLICIT
    elif "ddx" not in roles:
        texture.roles.setdefault("lod", texture.roles.pop("bias", [ZERO]))
    texel = texture.emit(op)
    texture.deliver(inst, texel[:1] * 4 if "compare" in roles else texel)


def _sampling(roles: str = "", implied: str = "") -> Operation:
    return Operation(4 + len(roles.split()), partial(_sample, [*roles.split(), *implied.split()]))


def _gather(has_offset: bool, m: Machine, inst: Instruction) -> None:
    resource, sampler, *reference = inst.operands[2 + has_offset :]
    texture = Texture(m, resource)
    if texture.shape.dimension not in (Dimension.D2, Dimension.CUBE):
        raise InputError("a gather needs a 2D texture or a cube map", resource.location)
    texture.locate_sample(inst.operands[1], sampler, inst.offsets)
    if has_offset:
        texture.roles["offset"] = m.read(inst.operands[2], (0, 1))
    texture.roles["compare"] = [m.first(it, floats=True) for it in reference]
    component = 0 if reference else XYZW.index(sampler.swizzle[0])
    texture.deliver(inst, texture.emit(ops.IMAGE_GATHER, component=component))


def _level_of_detail(m: Machine, inst: Instruction) -> None:
    if m.module.interface.stage != "fragment":
        raise InputError("only a pixel shader can ask for its level of detail")
    texture = Texture(m, inst.operands[2])
    texture.locate_sample(inst.operands[1], inst.operands[3], ())
    del texture.roles["layer"]
    texture.deliver(inst, [*texture.emit(ops.IMAGE_LOD)[:2], ZERO, ZERO])


def _dimensions(m: Machine, inst: Instruction) -> None:
    """The extents of a level that is not there are zero."""
    b, level, texture = m.b, m.first(inst.operands[1]), Texture(m, inst.operands[2])
    axes = 2 if texture.shape.dimension is Dimension.CUBE else texture.axes
    *sizes, levels = texture.sizes(level)
    sizes = sizes[: axes + texture.shape.arrayed]
    if "lod" in texture.roles:
        sizes = [choose(b, b(ops.ULT, level, levels), size, ZERO) for size in sizes]
    values = [*[*sizes, ZERO, ZERO][:3], const(B32, 1) if texture.shape.multisampled else levels]
    if "uint" not in inst.controls:
        values = [b(ops.U2F, value, type=B32) for value in values]
    if "rcpFloat" in inst.controls:
        values[:axes] = [b(ops.RCP, value) for value in values[:axes]]
    texture.deliver(inst, values)


def _sample_count(m: Machine, inst: Instruction) -> None:
    texture = Texture(m, inst.operands[1])
    count = texture.samples()
    count = count if "uint" in inst.controls else m.b(ops.U2F, count, type=B32)
    texture.deliver(inst, [count, ZERO, ZERO, ZERO])


def _sample_position(m: Machine, inst: Instruction) -> None:
    b, texture, sample = m.b, Texture(m, inst.operands[1]), m.first(inst.operands[2])
    contents = b"".join(struct.pack("<2f", x / 16, y / 16) for x, y in _SAMPLE_POSITIONS)
    table = Variable("sample_positions", Space.CONSTANT, len(contents), 8, contents)
    m.module.variables.append(table)
    count = texture.samples()
    row = choose(b, b(ops.ULT, sample, count), b(ops.IADD, count, sample), ZERO)
    place = Place(b.address(table), Access(Space.CONSTANT, 8)).indexed(b, row, 8)
    texture.deliver(inst, [*place.load(b, B32, 2), ZERO, ZERO])


_READS = {
    "ld": Operation(3, partial(_load, True)),
    "ldms": Operation(4, partial(_load, False)),
    "ld_uav_typed": Operation(3, partial(_load, False)),
    "sample_l": _sampling("lod"),
    "sample_c_lz": _sampling("compare", implied="lod"),
    "gather4": Operation(4, partial(_gather, False)),
    "gather4_c": Operation(5, partial(_gather, False)),
    "gather4_po": Operation(5, partial(_gather, True)),
    "gather4_po_c": Operation(6, partial(_gather, True)),
}
_CLAMPABLE = {"sample": "", "sample_b": "bias", "sample_c": "compare", "sample_d": "ddx ddy"}

OPERATIONS: dict[str, Operation] = {
    **_READS,
    **{f"{name}_s": with_status(operation) for name, operation in _READS.items()},
    **{name: _sampling(roles) for name, roles in _CLAMPABLE.items()},
    **{f"{name}_cl_s": with_status(_sampling(f"{it} min_lod")) for name, it in _CLAMPABLE.items()},
    "store_uav_typed": Operation(3, _store),
    "lod": Operation(4, _level_of_detail),
    "resinfo": Operation(3, _dimensions),
    "sampleinfo": Operation(2, _sample_count),
    "samplepos": Operation(3, _sample_position),
}
