"""Arithmetic, logic, comparisons and conversions, which all work component by component."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins import elementary, integers, packing
from lanewise.frontend.spirv.context import (
    EXPRESSIONS,
    Context,
    Expression,
    componentwise,
    expression,
)
from lanewise.frontend.spirv.enums import Decoration
from lanewise.frontend.spirv.types import Type
from lanewise.ir import flags, ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B1, B16, B32, BY_WIDTH

Scalar = Callable[..., Value]

_NEAREST_EVEN, _TOWARD_ZERO = 0, 1


def applying(op: Op) -> Scalar:
    return lambda b, *args: b(op, *args)


def _swapped(op: Op) -> Scalar:
    return lambda b, x, y: b(op, y, x)


def _shift(op: Op) -> Scalar:
    return lambda b, x, count: b(op, x, b.resize(count, B32))


def _differ(b: Builder, *sides: Value) -> Value:
    # glslang compares an array of uniform bools without converting them from integers.
    return b(ops.XOR, *(x if x.type is B1 else b(ops.INE, x, 0) for x in sides))


def _float_test(op: Op, swap: bool = False, invert: bool = False) -> Scalar:
    def test(b: Builder, x: Value, y: Value) -> Value:
        # Shaders compare with infinity, and a value with itself, to find those very cases.
        b.float_flags &= ~(flags.NO_NAN | flags.NO_INF)
        result = b(op, y, x) if swap else b(op, x, y)
        return b(ops.NOT, result) if invert else result

    return test


_SCALAR: dict[str, Scalar] = {
    "SNegate": lambda b, x: b(ops.ISUB, 0, x),
    "UDiv": applying(ops.UDIV),
    "SDiv": applying(ops.SDIV),
    "UMod": applying(ops.UREM),
    "SRem": applying(ops.SREM),
    "SMod": integers.floored_remainder,
    "FNegate": applying(ops.FNEG),
    "FAdd": applying(ops.FADD),
    "FSub": applying(ops.FSUB),
    "FMul": applying(ops.FMUL),
    "FDiv": applying(ops.FDIV),
    "FRem": lambda b, x, y: elementary.remainder(b, x, y, ops.FTRUNC),
    "FMod": lambda b, x, y: elementary.remainder(b, x, y, ops.FLOOR),
    "VectorTimesScalar": applying(ops.FMUL),
    "MatrixTimesScalar": applying(ops.FMUL),
    "QuantizeToF16": packing.quantize_to_half,
    "IsNan": elementary.is_nan,
    "IsInf": elementary.is_infinite,
    "ShiftRightLogical": _shift(ops.LSHR),
    "ShiftRightArithmetic": _shift(ops.ASHR),
    "ShiftLeftLogical": _shift(ops.SHL),
    "BitwiseOr": applying(ops.OR),
    "BitwiseXor": applying(ops.XOR),
    "BitwiseAnd": applying(ops.AND),
    "Not": applying(ops.NOT),
    "BitFieldInsert": integers.insert_field,
    "BitFieldSExtract": partial(integers.extract_field, signed=True),
    "BitFieldUExtract": partial(integers.extract_field, signed=False),
    "BitReverse": applying(ops.BIT_REVERSE),
    "LogicalEqual": lambda b, x, y: b(ops.NOT, _differ(b, x, y)),
    "LogicalNotEqual": _differ,
    "LogicalOr": applying(ops.OR),
    "LogicalAnd": applying(ops.AND),
    "LogicalNot": applying(ops.NOT),
    "Select": integers.choose,
    "IEqual": applying(ops.IEQ),
    "INotEqual": applying(ops.INE),
    "ULessThan": applying(ops.ULT),
    "SLessThan": applying(ops.SLT),
    "ULessThanEqual": applying(ops.ULE),
    "SLessThanEqual": applying(ops.SLE),
    "UGreaterThan": _swapped(ops.ULT),
    "SGreaterThan": _swapped(ops.SLT),
    "UGreaterThanEqual": _swapped(ops.ULE),
    "SGreaterThanEqual": _swapped(ops.SLE),
    "FOrdEqual": _float_test(ops.FEQ),
    "FOrdNotEqual": _float_test(ops.FLG),
    "FOrdLessThan": _float_test(ops.FLT),
    "FOrdLessThanEqual": _float_test(ops.FLE),
    "FOrdGreaterThan": _float_test(ops.FLT, swap=True),
    "FOrdGreaterThanEqual": _float_test(ops.FLE, swap=True),
    "FUnordEqual": _float_test(ops.FLG, invert=True),
    "FUnordNotEqual": _float_test(ops.FEQ, invert=True),
    "FUnordLessThan": _float_test(ops.FLE, swap=True, invert=True),
    "FUnordLessThanEqual": _float_test(ops.FLT, swap=True, invert=True),
    "FUnordGreaterThan": _float_test(ops.FLE, invert=True),
    "FUnordGreaterThanEqual": _float_test(ops.FLT, invert=True),
}


def _wrapping(op: Op) -> Expression:
    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        decorations = context.declared.decorations_of(context.result)
        promises = flags.NO_SIGNED_WRAP if Decoration.NO_SIGNED_WRAP in decorations else 0
        promises |= flags.NO_UNSIGNED_WRAP if Decoration.NO_UNSIGNED_WRAP in decorations else 0
        pairs = zip(context.get(operands[0]), context.get(operands[1]), strict=True)
        return [context.b(op, x, y, flags=promises) for x, y in pairs]

    return handler


def _conversion(op: Op) -> Expression:
    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        return [context.b(op, value, type=type.number) for value in context.get(operands[0])]

    return handler


def _to_integer(op: Op) -> Expression:
    """A result that does not fit is undefined, so a narrow one is cut and need not saturate."""

    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        b, to = context.b, type.number
        return [
            b.resize(b(op, value, type=BY_WIDTH[max(to.bits, min(value.type.bits, 32))]), to)
            for value in context.get(operands[0])
        ]

    return handler


def _resizing(signed: bool) -> Expression:
    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        return [context.b.resize(value, type.number, signed) for value in context.get(operands[0])]

    return handler


def _with_second_result(
    function: Callable[[Builder, Value, Value], tuple[Value, Value]],
) -> Expression:
    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        pairs = zip(context.get(operands[0]), context.get(operands[1]), strict=True)
        firsts, seconds = zip(*(function(context.b, x, y) for x, y in pairs), strict=True)
        return [*firsts, *seconds]

    return handler


def _integer_dot(first_signed: bool, second_signed: bool, accumulates: bool) -> Expression:
    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        b, x, y = context.b, context.get(operands[0]), context.get(operands[1])
        total = integers.dot(b, x, y, (first_signed, second_signed), type.number)
        if accumulates:
            saturating = ops.SADD_SAT if first_signed else ops.UADD_SAT
            total = b(saturating, total, context.scalar(operands[2]))
        return [total]

    return handler


EXPRESSIONS.update({name: componentwise(function) for name, function in _SCALAR.items()})
EXPRESSIONS.update(
    IAdd=_wrapping(ops.IADD),
    ISub=_wrapping(ops.ISUB),
    IMul=_wrapping(ops.IMUL),
    ConvertFToU=_to_integer(ops.F2U),
    ConvertFToS=_to_integer(ops.F2S),
    ConvertSToF=_conversion(ops.S2F),
    ConvertUToF=_conversion(ops.U2F),
    UConvert=_resizing(signed=False),
    SConvert=_resizing(signed=True),
    ConvertPtrToU=_resizing(signed=False),
    ConvertUToPtr=_resizing(signed=False),
    IAddCarry=_with_second_result(integers.add_with_carry),
    ISubBorrow=_with_second_result(integers.subtract_with_borrow),
    UMulExtended=_with_second_result(lambda b, x, y: (b(ops.IMUL, x, y), b(ops.UMULHI, x, y))),
    SMulExtended=_with_second_result(lambda b, x, y: (b(ops.IMUL, x, y), b(ops.SMULHI, x, y))),
    SDot=_integer_dot(True, True, accumulates=False),
    UDot=_integer_dot(False, False, accumulates=False),
    SUDot=_integer_dot(True, False, accumulates=False),
    SDotAccSat=_integer_dot(True, True, accumulates=True),
    UDotAccSat=_integer_dot(False, False, accumulates=True),
    SUDotAccSat=_integer_dot(True, False, accumulates=True),
)


@expression("FConvert")
def _float_conversion(context: Context, type: Type, operands: list[int]) -> list[Value]:
    b, to, values = context.b, type.number, context.get(operands[0])
    decorations = context.declared.decorations_of(context.result)
    rounding = decorations.get(Decoration.ROUNDING_MODE, [_NEAREST_EVEN])[0]
    if values[0].type is to:
        return values
    if rounding == _NEAREST_EVEN:
        return [b(ops.FCONVERT, value, type=to) for value in values]
    if rounding != _TOWARD_ZERO or (values[0].type, to) != (B32, B16):
        raise UnsupportedError("this FPRoundingMode is not supported for this conversion")
    return [b(ops.F2H_RTZ, value) for value in values]


@expression("BitCount")
def _bit_count(context: Context, type: Type, operands: list[int]) -> list[Value]:
    b = context.b
    return [b.resize(b(ops.POPCOUNT, value), type.number) for value in context.get(operands[0])]


@expression("Bitcast")
def _bitcast(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return packing.regroup(context.b, context.get(operands[0]), type.number)


@expression("Any")
def _any(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return [integers.combine(context.b, ops.OR, context.get(operands[0]))]


@expression("All")
def _all(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return [integers.combine(context.b, ops.AND, context.get(operands[0]))]
