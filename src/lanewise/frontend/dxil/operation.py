"""One call of a dx.op function, and the table in which its handler is found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.translate.function import FunctionTranslator
from lanewise.frontend.llvm.types import Kind
from lanewise.frontend.opencl.call import Scalar, as_scalar
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Undef, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B1, B32, Type

if TYPE_CHECKING:
    from lanewise.frontend.dxil.shader import ShaderTranslator


@dataclass(slots=True)
class Operation:
    """Operands are counted from the one after the opcode."""

    shader: ShaderTranslator
    t: FunctionTranslator
    b: Builder
    call: model.Instruction

    def operand(self, index: int) -> model.Value:
        return self.call.operands[2 + index]

    def __getitem__(self, index: int) -> Value:
        return self.t.part(self.operand(index))

    def values(self, start: int = 0, count: int | None = None) -> list[Value]:
        return [self.t.part(operand) for operand in self.call.operands[2 + start :][:count]]

    def number(self, index: int) -> int:
        value = self[index]
        assert isinstance(value, Const)
        return value.bits

    @property
    def result(self) -> tuple[Type, ...]:
        return self.t.shapes.parts(self.call.type)

    @property
    def gives_floats(self) -> bool:
        type = self.call.type
        return (type.members[0] if type.members else type).kind is Kind.FLOAT

    def is_float(self, index: int) -> bool:
        return self.operand(index).type.kind is Kind.FLOAT


Handler = Callable[[Operation], list[Value]]


def simple(function: Op | Scalar) -> Handler:
    """For a function of the builder and all operands."""
    scalar = as_scalar(function)
    return lambda op: [scalar(op.b, *op.values())]


def convert(b: Builder, value: Value, to: Type, texel: str) -> Value:
    """Between a register's 32 bits and a narrower type."""
    if to is B1:
        return b(ops.INE, value, 0)
    if texel == "float" and value.type is not to:
        return b(ops.FCONVERT, value, type=to)
    return b.resize(value, to, texel == "int")


def is_given(value: Value) -> bool:
    return not isinstance(value, Undef)


def is_nonzero(value: Value) -> bool:
    return is_given(value) and value is not const(value.type, 0)


def with_status(values: list[Value]) -> list[Value]:
    """No resource is sparse, so every access is fully mapped."""
    return [*values, const(B32, 1)]
