"""Ways to make the handler of an intrinsic."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lanewise.frontend.llvm.model import Instruction
from lanewise.frontend.opencl.call import Scalar, as_scalar, rows
from lanewise.ir.nodes import Value
from lanewise.ir.ops import Op

if TYPE_CHECKING:
    from lanewise.frontend.llvm.translate.function import FunctionTranslator, Handler


def arguments(t: FunctionTranslator, call: Instruction) -> list[list[Value]]:
    return [t.parts(operand) for operand in call.operands[1:]]


def each_element(function: Op | Scalar) -> Handler:
    scalar = as_scalar(function)
    return lambda t, call: [scalar(t.b, *row) for row in rows(arguments(t, call))]


def nothing(t: FunctionTranslator, call: Instruction) -> list[Value]:
    return []


def unchanged(t: FunctionTranslator, call: Instruction) -> list[Value]:
    return t.parts(call.operands[1])
