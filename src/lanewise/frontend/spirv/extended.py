"""Extended instruction sets: GLSL.std.450, AMD's three-operand minimum and maximum, and lines."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins import algebra, elementary, integers, packing, transcendental
from lanewise.frontend.spirv.arithmetic import Scalar, applying
from lanewise.frontend.spirv.composites import columns_of, joined
from lanewise.frontend.spirv.context import Context, Expression, componentwise, expression
from lanewise.frontend.spirv.memory import store
from lanewise.frontend.spirv.opcodes import numbered
from lanewise.frontend.spirv.pointers import Pointer
from lanewise.frontend.spirv.stage_inputs import interpolation
from lanewise.frontend.spirv.types import Type
from lanewise.ir import flags, ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B8, B16, B32, B64

_NAMES = {
    "GLSL.std.450": numbered("""
        1 Round RoundEven Trunc FAbs SAbs FSign SSign Floor Ceil Fract Radians Degrees Sin Cos Tan
        Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2 Pow Exp Log Exp2 Log2 Sqrt InverseSqrt
        Determinant MatrixInverse Modf ModfStruct FMin UMin SMin FMax UMax SMax FClamp UClamp SClamp
        FMix IMix Step SmoothStep Fma Frexp FrexpStruct Ldexp PackSnorm4x8 PackUnorm4x8
        PackSnorm2x16 PackUnorm2x16 PackHalf2x16 PackDouble2x32 UnpackSnorm2x16 UnpackUnorm2x16
        UnpackHalf2x16 UnpackSnorm4x8 UnpackUnorm4x8 UnpackDouble2x32 Length Distance Cross
        Normalize FaceForward Reflect Refract FindILsb FindSMsb FindUMsb InterpolateAtCentroid
        InterpolateAtSample InterpolateAtOffset NMin NMax NClamp
    """),
    "SPV_AMD_shader_trinary_minmax": numbered(
        "1 FMin3 UMin3 SMin3 FMax3 UMax3 SMax3 FMid3 UMid3 SMid3"
    ),
}
_DEBUG_INFO, _DEBUG_LINE = "NonSemantic.Shader.DebugInfo.100", 103
_WITHOUT_EFFECT = ("NonSemantic.", "OpenCL.DebugInfo.", "DebugInfo")


def _clamp(low: Op, high: Op) -> Scalar:
    return lambda b, x, lowest, highest: b(low, b(high, x, lowest), highest)


def _of_three(op: Op) -> Scalar:
    return lambda b, x, y, z: b(op, b(op, x, y), z)


def _median(low: Op, high: Op) -> Scalar:
    return lambda b, x, y, z: b(high, b(low, x, y), b(low, b(high, x, y), z))


def _minding_nans(function: Scalar) -> Scalar:
    def careful(b: Builder, *args: Value) -> Value:
        b.float_flags &= ~flags.NO_NAN
        return function(b, *args)

    return careful


_SCALAR: dict[str, Scalar] = {
    "Round": applying(ops.RINT),
    "RoundEven": applying(ops.RINT),
    "Trunc": applying(ops.FTRUNC),
    "FAbs": applying(ops.FABS),
    "SAbs": applying(ops.IABS),
    "FSign": elementary.sign,
    "SSign": lambda b, x: b(ops.SMIN, b(ops.SMAX, x, -1), 1),
    "Floor": applying(ops.FLOOR),
    "Ceil": applying(ops.CEIL),
    "Fract": applying(ops.FRACT),
    "Radians": elementary.radians,
    "Degrees": elementary.degrees,
    "Sin": transcendental.sin,
    "Cos": transcendental.cos,
    "Tan": transcendental.tan,
    "Asin": transcendental.asin,
    "Acos": transcendental.acos,
    "Atan": transcendental.atan,
    "Sinh": transcendental.sinh,
    "Cosh": transcendental.cosh,
    "Tanh": transcendental.tanh,
    "Asinh": transcendental.asinh,
    "Acosh": transcendental.acosh,
    "Atanh": transcendental.atanh,
    "Atan2": transcendental.atan2,
    "Pow": transcendental.power,
    "Exp": transcendental.exp,
    "Log": transcendental.log,
    "Exp2": transcendental.exp2,
    "Log2": transcendental.log2,
    "Sqrt": applying(ops.SQRT),
    "InverseSqrt": elementary.inverse_sqrt,
    "FMin": applying(ops.FMIN),
    "UMin": applying(ops.UMIN),
    "SMin": applying(ops.SMIN),
    "FMax": applying(ops.FMAX),
    "UMax": applying(ops.UMAX),
    "SMax": applying(ops.SMAX),
    "FClamp": elementary.clamp,
    "UClamp": _clamp(ops.UMIN, ops.UMAX),
    "SClamp": _clamp(ops.SMIN, ops.SMAX),
    "NMin": _minding_nans(applying(ops.FMIN)),
    "NMax": _minding_nans(applying(ops.FMAX)),
    "NClamp": _minding_nans(elementary.clamp),
    "FMix": elementary.mix,
    "Step": elementary.step,
    "SmoothStep": elementary.smooth_step,
    "Fma": applying(ops.FMA),
    "Ldexp": lambda b, x, exponent: b(ops.LDEXP, x, b.resize(exponent, B32, signed=True)),
    "FMin3": _of_three(ops.FMIN),
    "UMin3": _of_three(ops.UMIN),
    "SMin3": _of_three(ops.SMIN),
    "FMax3": _of_three(ops.FMAX),
    "UMax3": _of_three(ops.UMAX),
    "SMax3": _of_three(ops.SMAX),
    "FMid3": _median(ops.FMIN, ops.FMAX),
    "UMid3": _median(ops.UMIN, ops.UMAX),
    "SMid3": _median(ops.SMIN, ops.SMAX),
}

# These take a list of components for each operand.
_VECTOR: dict[str, Callable[..., list[Value] | Value]] = {
    "PackSnorm4x8": partial(packing.pack_normalized, field=B8, signed=True),
    "PackUnorm4x8": partial(packing.pack_normalized, field=B8, signed=False),
    "PackSnorm2x16": partial(packing.pack_normalized, field=B16, signed=True),
    "PackUnorm2x16": partial(packing.pack_normalized, field=B16, signed=False),
    "UnpackSnorm4x8": partial(packing.unpack_normalized, field=B8, signed=True),
    "UnpackUnorm4x8": partial(packing.unpack_normalized, field=B8, signed=False),
    "UnpackSnorm2x16": partial(packing.unpack_normalized, field=B16, signed=True),
    "UnpackUnorm2x16": partial(packing.unpack_normalized, field=B16, signed=False),
    "UnpackHalf2x16": packing.unpack_halves,
    "PackDouble2x32": partial(packing.regroup, to=B64),
    "UnpackDouble2x32": partial(packing.regroup, to=B32),
    "Length": algebra.length,
    "Distance": algebra.distance,
    "Cross": algebra.cross,
    "Normalize": algebra.normalize,
    "FaceForward": algebra.face_forward,
    "Reflect": algebra.reflect,
    "Refract": lambda b, incident, normal, ratio: algebra.refract(b, incident, normal, *ratio),
}


def _on_vectors(function: Callable[..., list[Value] | Value]) -> Expression:
    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        result = function(context.b, *map(context.get, operands))
        return result if isinstance(result, list) else [result]

    return handler


def _bit_position(function: Scalar) -> Expression:
    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        b, values = context.b, context.get(operands[0])
        return [b.resize(function(b, value), type.number, signed=True) for value in values]

    return handler


def _splitting(function: Callable[[Builder, Value], tuple[Value, Value]]) -> Expression:
    """The second result goes through a pointer if there is one, and else into the struct."""

    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        b, values = context.b, context.get(operands[0])
        pointer = context.pointer(operands[1]) if operands[1:] else None
        second_type = (pointer.type if pointer else type.fields[1].type).number
        pairs = [function(b, value) for value in values]
        firsts = [first for first, _ in pairs]
        seconds = [b.resize(second, second_type, signed=True) for _, second in pairs]
        if pointer is None:
            return firsts + seconds
        store(context, pointer, seconds)
        return firsts

    return handler


def _pack_halves(context: Context, type: Type, operands: list[int]) -> list[Value]:
    to_even = context.program.floats.halves_round_to_even
    return packing.pack_halves(context.b, context.get(operands[0]), to_even)


def _determinant(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return [algebra.determinant(context.b, columns_of(context, operands[0]))]


def _inverse(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return joined(algebra.inverse(context.b, columns_of(context, operands[0])))


_HANDLERS: dict[str, Expression] = {
    **{name: componentwise(function) for name, function in _SCALAR.items()},
    **{name: _on_vectors(function) for name, function in _VECTOR.items()},
    "FindILsb": _bit_position(applying(ops.CTZ)),
    "FindUMsb": _bit_position(integers.highest_bit),
    "FindSMsb": _bit_position(integers.highest_signed_bit),
    "Modf": _splitting(elementary.split_whole),
    "ModfStruct": _splitting(elementary.split_whole),
    "Frexp": _splitting(elementary.split_exponent),
    "FrexpStruct": _splitting(elementary.split_exponent),
    "InterpolateAtCentroid": interpolation("centroid"),
    "InterpolateAtSample": interpolation("sample"),
    "InterpolateAtOffset": interpolation("offset"),
    "PackHalf2x16": _pack_halves,
    "Determinant": _determinant,
    "MatrixInverse": _inverse,
}


@expression("ExtInst", "ExtInstWithForwardRefsKHR")
def _extended(context: Context, type: Type, operands: list[int]) -> list[Value] | Pointer:
    declared = context.declared
    library, number, arguments = declared.instruction_sets[operands[0]], operands[1], operands[2:]
    if library == _DEBUG_INFO and number == _DEBUG_LINE:
        line, column = declared.integer(arguments[1]), declared.integer(arguments[3])
        context.b.location = declared.location(arguments[0], line, column)
    if library.startswith(_WITHOUT_EFFECT):
        return []
    name = _NAMES.get(library, {}).get(number, f"instruction {number}")
    if name not in _HANDLERS:
        raise UnsupportedError(f"{name} of {library} is not supported")
    return _HANDLERS[name](context, type, arguments)
