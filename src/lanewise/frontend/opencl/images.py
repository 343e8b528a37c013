"""Reads, writes and queries of images, and samplers that the source spells out."""

from __future__ import annotations

from functools import partial

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.opencl.call import Builtin, Call
from lanewise.frontend.opencl.conversions import float_to_float
from lanewise.frontend.opencl.memory import argument_place
from lanewise.interface import Binding, Dimension, ImageShape, Kind, Sampler, ScalarLayout
from lanewise.ir import ops
from lanewise.ir.attributes import ImageAccess
from lanewise.ir.nodes import Inst, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, HANDLES, SAMPLER, VOID, vector_of

_NORMALIZED, _ADDRESSING, _LINEAR = 0x1, 0xE, 0x20
_ADDRESS_MODES = {0: "clamp", 2: "clamp", 4: "border", 6: "repeat", 8: "mirror"}
_AXES = {Dimension.BUFFER: 1, Dimension.D1: 1, Dimension.D2: 2, Dimension.D3: 3}
_TEXEL = vector_of(B32, 4)

_Operands = list[tuple[str, Value]]


def image_shape(type_name: str) -> ImageShape:
    """For a name such as image2d_array_t, or ocl_image2d_array_ro."""
    extent = type_name.partition("image")[2][:2]
    dimension = Dimension.BUFFER if "buffer" in type_name else Dimension(extent)
    return ImageShape(dimension, "array" in type_name, "msaa" in type_name)


def constant_sampler(call: Call) -> list[Value]:
    bits = call.constant(0)
    if bits is None or bits & _ADDRESSING not in _ADDRESS_MODES:
        raise InputError("a sampler must be a constant made of the CLK_ flags")
    preset = Sampler(
        filter="linear" if bits & _LINEAR else "nearest",
        address=_ADDRESS_MODES[bits & _ADDRESSING],
        mip_filter="nearest",
        normalized=bool(bits & _NORMALIZED),
    )
    handle = call.kernel.add_resource(
        call.b, Binding(f"sampler.{bits:#x}", Kind.SAMPLER, preset=preset)
    )
    assert isinstance(handle, Inst)
    call.kernel.sampler_constants[handle.attr] = bits
    return [handle]


def _emit(call: Call, op: Op, operands: _Operands, either_units: bool = False) -> list[Value]:
    if call.scalar(0).type not in HANDLES:
        raise UnsupportedError("this image cannot be traced to an argument of the kernel")
    shape = image_shape(call.kind)
    roles, values = zip(("image", call.scalar(0)), *operands, strict=True)
    access = ImageAccess(
        shape.dimension, roles, shape.arrayed, shape.multisampled, either_units=either_units
    )
    type = {ops.IMAGE_STORE: VOID, ops.IMAGE_SAMPLES: B32}.get(op, _TEXEL)
    return call.b.members(call.b.insert(op, type, values, access))


def _position(call: Call, coordinates: list[Value]) -> _Operands:
    shape = image_shape(call.kind)
    roles = ["coord"] * _AXES[shape.dimension] + ["layer"] * shape.arrayed
    return list(zip(roles, coordinates, strict=False))


def _read(call: Call) -> list[Value]:
    if call.parameters[1].kind == "ocl_sampler":
        texel = _sample(call)
    else:
        extra = "sample" if image_shape(call.kind).multisampled else "lod"
        operands = _position(call, call.args[1]) + [(extra, arg[0]) for arg in call.args[2:]]
        texel = _emit(call, ops.IMAGE_LOAD, operands)
    return [float_to_float(call.b, *it, None) for it in zip(texel, call.result, strict=False)]


def _sample(call: Call) -> list[Value]:
    b, sampler, coordinates = call.b, call.scalar(1), call.args[2]
    if sampler.type is not SAMPLER:
        raise UnsupportedError("this sampler cannot be traced to an argument or a constant")
    bits = call.kernel.sampler_constants.get(sampler.attr) if isinstance(sampler, Inst) else None
    if call.parameters[2].kind != "float":
        if bits is not None and not bits & _ADDRESSING and not image_shape(call.kind).arrayed:
            return _emit(call, ops.IMAGE_LOAD, _position(call, coordinates))
        coordinates = [b(ops.S2F, x, type=B32) for x in coordinates]
    operands = [("sampler", sampler), *_position(call, coordinates)]
    if len(call.args) == 5:
        operands += [("ddx", x) for x in call.args[3]] + [("ddy", y) for y in call.args[4]]
    else:
        operands.append(("lod", call.scalar(3) if len(call.args) == 4 else const(B32, 0)))
    return _emit(call, ops.IMAGE_SAMPLE, operands, either_units=bits is None)


def _write(call: Call) -> list[Value]:
    operands = _position(call, call.args[1]) + [("lod", arg[0]) for arg in call.args[2:-1]]
    texel = [float_to_float(call.b, x, B32, None) for x in call.args[-1]]
    texel += [const(B32, 0)] * (4 - len(texel))
    return _emit(call, ops.IMAGE_STORE, operands + [("data", x) for x in texel])


def _size(index: int, call: Call) -> list[Value]:
    return [call.b.resize(_emit(call, ops.IMAGE_SIZE, [])[index], call.result[0])]


def _dimensions(call: Call) -> list[Value]:
    extents = _emit(call, ops.IMAGE_SIZE, [])
    return extents[:2] if len(call.result) == 2 else [*extents[:3], const(B32, 0)]


def _format(property: str, call: Call) -> list[Value]:
    """A descriptor does not tell OpenCL's names apart, so the launch passes them."""
    image = call.kernel.binding_of(call.scalar(0))
    binding = Binding(f"{image.name}.{property}", Kind.VALUE, size=4, layout=ScalarLayout("int32"))
    return argument_place(call.kernel.implicit_binding(binding)).load(call.b, B32)


BUILTINS: dict[str, Builtin] = {
    **{f"read_image{suffix}": _read for suffix in ("f", "i", "ui", "h")},
    **{f"write_image{suffix}": _write for suffix in ("f", "i", "ui", "h")},
    "get_image_width": partial(_size, 0),
    "get_image_height": partial(_size, 1),
    "get_image_depth": partial(_size, 2),
    "get_image_num_mip_levels": partial(_size, 3),
    "get_image_array_size": lambda call: _size(_AXES[image_shape(call.kind).dimension], call),
    "get_image_dim": _dimensions,
    "get_image_num_samples": lambda call: _emit(call, ops.IMAGE_SAMPLES, []),
    "get_image_channel_order": partial(_format, "channel_order"),
    "get_image_channel_data_type": partial(_format, "channel_data_type"),
}
