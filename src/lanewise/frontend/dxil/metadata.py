"""What DXIL's metadata says about an entry point and its resources."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from lanewise.errors import InputError
from lanewise.frontend.dxil.signatures import Element, SystemValue
from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.types import Type
from lanewise.interface import UNSIZED

# By DXIL's number for a component type. The normalised ones that follow are floats too.
DTYPES = dict(enumerate(["bool32", "int16", "uint16", "int32", "uint32", "int64", "uint64"], 1)) | {
    8: "float16",
    9: "float32",
    10: "float64",
}
_WORKGROUP_SIZE_TAG, _WAVE_SIZE_TAG, _WAVE_RANGE_TAG = 4, 11, 23
_EARLY_TESTS = 1 << 3
_UNBOUNDED = 0xFFFFFFFF


class Register(IntEnum):
    t = 0
    u = 1
    b = 2
    s = 3


class Shape(IntEnum):
    Texture1D = 1
    Texture2D = 2
    Texture2DMS = 3
    Texture3D = 4
    TextureCube = 5
    Texture1DArray = 6
    Texture2DArray = 7
    Texture2DMSArray = 8
    TextureCubeArray = 9
    Buffer = 10
    ByteAddressBuffer = 11
    StructuredBuffer = 12
    ConstantBuffer = 13
    SamplerState = 14
    TextureBuffer = 15
    RaytracingAccelerationStructure = 16
    FeedbackTexture2D = 17
    FeedbackTexture2DArray = 18


@dataclass(frozen=True, slots=True)
class Resource:
    name: str
    register: Register
    shape: Shape
    space: int = 0
    first: int = 0
    count: int | None = None
    texel: str = ""
    stride: int = 0
    coherent: bool = False
    rasterizer_ordered: bool = False
    type: Type | None = None  # A pointer to its HLSL type.


def plain(item: Any) -> Any:
    """A metadata node with its numbers as Python's."""
    if isinstance(item, list):
        return [plain(inner) for inner in item]
    return item.bits if isinstance(item, model.Number) else item


def tagged(node: list[Any] | None) -> dict[int, Any]:
    return dict(zip(node[::2], node[1::2], strict=True)) if node else {}


def texel_of(component_type: int) -> str:
    return DTYPES.get(component_type, "float").replace("bool", "uint").rstrip("0123456789")


class Entry:
    def __init__(self, module: model.Module) -> None:
        function, name, signatures, resources, properties = plain(
            module.named_metadata["dx.entryPoints"][0]
        )
        assert isinstance(function, model.Function)
        if len(function.signature.members) > 1:
            raise InputError(f"the entry point '{name}' has parameters, which DXIL does not allow")
        self.function, self.name = function, str(name)
        inputs, outputs = (signatures or [None, None])[:2]
        self.inputs = {fields[0]: _element(*fields[1:10]) for fields in inputs or ()}
        self.outputs = {fields[0]: _element(*fields[1:10]) for fields in outputs or ()}
        self.resources = {
            (register, fields[0]): _resource(register, fields)
            for register, listed in zip(Register, resources or (), strict=False)
            for fields in listed or ()
        }
        tags = tagged(properties)
        self.workgroup_size: tuple[int, int, int] = tuple(tags.get(_WORKGROUP_SIZE_TAG, (1, 1, 1)))
        self.early_tests = bool(tags.get(0, 0) & _EARLY_TESTS)
        wave = tags.get(_WAVE_RANGE_TAG) or tags.get(_WAVE_SIZE_TAG) or [4, 128]
        self.wave_sizes = range(wave[0], max(wave[:2]) + 1)


def _element(
    name: str,
    component_type: int,
    system_value: int,
    indices: list[int],
    interpolation: int,
    rows: int,
    columns: int,
    row: int,
    column: int,
) -> Element:
    value, texel = SystemValue(system_value), texel_of(component_type)
    column = 0 if row == _UNBOUNDED else column
    return Element(name, indices[0], value, texel, interpolation, row, column, rows, columns)


def _resource(register: Register, fields: list[Any]) -> Resource:
    _, symbol, name, space, first, size, *rest = fields
    name = name or f"{register.name}{first}" + f".space{space}" * bool(space)
    count = UNSIZED if size == _UNBOUNDED else size if size > 1 else None
    if register in (Register.b, Register.s):
        shape = Shape.ConstantBuffer if register is Register.b else Shape.SamplerState
        return Resource(name, register, shape, space, first, count, type=symbol.type)
    tags, is_view = tagged(rest[-1]), register is Register.u
    return Resource(
        name,
        register,
        Shape(rest[0]),
        space,
        first,
        count,
        texel=texel_of(tags[0]) if 0 in tags else "",
        stride=tags.get(1, 0),
        coherent=is_view and bool(rest[1]),
        rasterizer_ordered=is_view and bool(rest[3]),
        type=symbol.type,
    )


def heap_resource(basic: int, detail: int) -> Resource:
    """From the two words that annotate a handle. Each type of view has a table of its own."""
    shape, is_view = Shape(basic & 0xFF), bool(basic >> 12 & 1)
    if shape is Shape.SamplerState:
        return Resource("SamplerDescriptorHeap", Register.s, shape, count=UNSIZED)
    texel = texel_of(detail & 0xFF) if shape <= Shape.Buffer else ""
    name = f"ResourceDescriptorHeap.{'RW' * is_view}{shape.name}" + f".{texel}" * bool(texel)
    return Resource(
        name,
        Register.u if is_view else Register.t,
        shape,
        count=UNSIZED,
        texel=texel,
        stride=detail,
        coherent=bool(basic >> 14 & 1),
        rasterizer_ordered=bool(basic >> 13 & 1),
    )
