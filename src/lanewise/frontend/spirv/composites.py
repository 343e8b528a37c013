"""Building and taking apart vectors, matrices and structs, and the products of the first two."""

from __future__ import annotations

from lanewise.frontend.builtins import algebra, integers
from lanewise.frontend.spirv.context import Context, expression
from lanewise.frontend.spirv.pointers import Pointer
from lanewise.frontend.spirv.types import Form, Type
from lanewise.ir import ops
from lanewise.ir.nodes import Value, undef

_UNDEFINED_COMPONENT = 0xFFFFFFFF


def columns_of(context: Context, id: int) -> algebra.Matrix:
    values, height = context.get(id), context.type_of[id].element.count
    return [values[first : first + height] for first in range(0, len(values), height)]


def joined(columns: algebra.Matrix) -> list[Value]:
    return [value for column in columns for value in column]


def _span(type: Type, indices: list[int]) -> slice:
    start = 0
    for index in indices:
        type, first = type.member(index)
        start += first
    return slice(start, start + type.scalars)


@expression("Undef")
def _undefined(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return [undef(leaf) for leaf in type.leaves]


@expression("CopyObject", "CopyLogical", "ExpectKHR")
def _copy(context: Context, type: Type, operands: list[int]) -> list[Value] | Pointer:
    return context.pointer(operands[0]) if type.form is Form.POINTER else context.get(operands[0])


@expression("CompositeConstruct")
def _construct(context: Context, type: Type, operands: list[int]) -> list[Value]:
    type.slots()  # Refuses one that is too large.
    return [value for id in operands for value in context.get(id)]


@expression("CompositeConstructReplicateEXT")
def _replicate(context: Context, type: Type, operands: list[int]) -> list[Value]:
    part = context.get(operands[0])
    return part * (len(type.slots()) // len(part))


@expression("CompositeExtract")
def _extract(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return context.get(operands[0])[_span(context.type_of[operands[0]], operands[1:])]


@expression("CompositeInsert")
def _insert(context: Context, type: Type, operands: list[int]) -> list[Value]:
    values = list(context.get(operands[1]))
    values[_span(type, operands[2:])] = context.get(operands[0])
    return values


@expression("VectorShuffle")
def _shuffle(context: Context, type: Type, operands: list[int]) -> list[Value]:
    both = context.get(operands[0]) + context.get(operands[1])
    return [undef(type.number) if i == _UNDEFINED_COMPONENT else both[i] for i in operands[2:]]


@expression("VectorExtractDynamic")
def _extract_dynamic(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return [integers.pick(context.b, context.get(operands[0]), context.scalar(operands[1]))]


@expression("VectorInsertDynamic")
def _insert_dynamic(context: Context, type: Type, operands: list[int]) -> list[Value]:
    b, new, index = context.b, context.scalar(operands[1]), context.scalar(operands[2])
    return [
        integers.choose(b, b(ops.IEQ, index, position), new, old)
        for position, old in enumerate(context.get(operands[0]))
    ]


@expression("Transpose")
def _transpose(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return joined(algebra.transpose(columns_of(context, operands[0])))


@expression("Dot")
def _dot(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return [algebra.dot(context.b, context.get(operands[0]), context.get(operands[1]))]


@expression("VectorTimesMatrix")
def _vector_times_matrix(context: Context, type: Type, operands: list[int]) -> list[Value]:
    vector = context.get(operands[0])
    return [algebra.dot(context.b, vector, column) for column in columns_of(context, operands[1])]


@expression("MatrixTimesVector")
def _matrix_times_vector(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return algebra.transform(context.b, columns_of(context, operands[0]), context.get(operands[1]))


@expression("MatrixTimesMatrix")
def _matrix_times_matrix(context: Context, type: Type, operands: list[int]) -> list[Value]:
    left, right = columns_of(context, operands[0]), columns_of(context, operands[1])
    return joined([algebra.transform(context.b, left, column) for column in right])


@expression("OuterProduct")
def _outer_product(context: Context, type: Type, operands: list[int]) -> list[Value]:
    column, row = context.get(operands[0]), context.get(operands[1])
    return joined([algebra.scaled(context.b, column, factor) for factor in row])
