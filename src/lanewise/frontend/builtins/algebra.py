"""Geometry and linear algebra. A vector is a list of floats, and a matrix a list of columns."""

from __future__ import annotations

from lanewise.frontend.builtins.elementary import inverse_sqrt, multiply_add, sign
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value, const

Vector = list[Value]
Matrix = list[Vector]


def scaled(b: Builder, vector: Vector, factor: Value) -> Vector:
    return [b(ops.FMUL, value, factor) for value in vector]


def dot(b: Builder, x: Vector, y: Vector) -> Value:
    # From the last term, which is often a constant 1 times a translation, so that all others fuse.
    total = b(ops.FMUL, x[-1], y[-1])
    for left, right in zip(x[-2::-1], y[-2::-1], strict=True):
        total = multiply_add(b, left, right, total)
    return total


def length(b: Builder, x: Vector) -> Value:
    return b(ops.FABS, x[0]) if len(x) == 1 else b(ops.SQRT, dot(b, x, x))


def distance(b: Builder, x: Vector, y: Vector) -> Value:
    return length(b, [b(ops.FSUB, *pair) for pair in zip(x, y, strict=True)])


def normalize(b: Builder, x: Vector) -> Vector:
    return [sign(b, x[0])] if len(x) == 1 else scaled(b, x, inverse_sqrt(b, dot(b, x, x)))


def cross(b: Builder, x: Vector, y: Vector) -> Vector:
    return [
        b(ops.FSUB, b(ops.FMUL, x[i], y[j]), b(ops.FMUL, x[j], y[i]))
        for i, j in ((1, 2), (2, 0), (0, 1))
    ]


def face_forward(b: Builder, normal: Vector, incident: Vector, reference: Vector) -> Vector:
    facing = b(ops.FLT, dot(b, reference, incident), 0.0)
    return [b(ops.SELECT, facing, value, b(ops.FNEG, value)) for value in normal]


def reflect(b: Builder, incident: Vector, normal: Vector) -> Vector:
    factor = b(ops.FMUL, dot(b, normal, incident), -2.0)
    return [multiply_add(b, n, factor, i) for i, n in zip(incident, normal, strict=True)]


def refract(b: Builder, incident: Vector, normal: Vector, ratio: Value) -> Vector:
    type = incident[0].type
    if ratio.type is not type:
        ratio = b(ops.FCONVERT, ratio, type=type)
    cosine = dot(b, normal, incident)
    k = multiply_add(b, b(ops.FMUL, ratio, ratio), multiply_add(b, cosine, cosine, -1.0), 1.0)
    reflected = b(ops.FLT, k, 0.0)
    bend = b(ops.FNEG, multiply_add(b, ratio, cosine, b(ops.SQRT, k)))
    return [
        b(ops.SELECT, reflected, const(type, 0), multiply_add(b, n, bend, b(ops.FMUL, i, ratio)))
        for i, n in zip(incident, normal, strict=True)
    ]


def transpose(matrix: Matrix) -> Matrix:
    return [list(row) for row in zip(*matrix, strict=True)]


def transform(b: Builder, matrix: Matrix, vector: Vector) -> Vector:
    return [dot(b, row, vector) for row in transpose(matrix)]


class _Minors:
    """Determinants of parts of a matrix, by expansion. The cofactors share the smaller ones."""

    def __init__(self, b: Builder, matrix: Matrix) -> None:
        self.b, self.matrix = b, matrix
        self.everything = tuple(range(len(matrix)))
        self.known: dict[tuple[tuple[int, ...], ...], Value] = {}

    def of(self, columns: tuple[int, ...], rows: tuple[int, ...]) -> Value:
        if len(rows) == 1:
            return self.matrix[columns[0]][rows[0]]
        if (columns, rows) not in self.known:
            b = self.b
            terms = [
                b(ops.FMUL, self.matrix[columns[0]][row], self.of(columns[1:], _without(rows, row)))
                for row in rows
            ]
            total = terms[0]
            for position in range(1, len(terms)):
                total = b(ops.FSUB if position % 2 else ops.FADD, total, terms[position])
            self.known[columns, rows] = total
        return self.known[columns, rows]

    def cofactor(self, column: int, row: int) -> Value:
        minor = self.of(_without(self.everything, column), _without(self.everything, row))
        return self.b(ops.FNEG, minor) if (column + row) % 2 else minor

    def determinant(self) -> Value:
        return self.of(self.everything, self.everything)


def _without(indices: tuple[int, ...], unwanted: int) -> tuple[int, ...]:
    return tuple(index for index in indices if index != unwanted)


def determinant(b: Builder, matrix: Matrix) -> Value:
    return _Minors(b, matrix).determinant()


def inverse(b: Builder, matrix: Matrix) -> Matrix:
    minors = _Minors(b, matrix)
    factor = b(ops.FDIV, 1.0, minors.determinant())
    indices = minors.everything
    return [
        scaled(b, [minors.cofactor(row, column) for row in indices], factor) for column in indices
    ]
