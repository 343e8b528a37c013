"""Derivatives, which a compute shader has if an execution mode arranges its lanes in quads."""

from __future__ import annotations

from functools import partial

from lanewise.frontend.builtins import waves
from lanewise.frontend.spirv.context import EXPRESSIONS, Context
from lanewise.frontend.spirv.types import Type
from lanewise.ir import ops
from lanewise.ir.nodes import Value, const


def derivatives(
    context: Context, values: list[Value], axis: int, fine: bool = False
) -> list[Value]:
    if context.program.derivatives is None:
        return [const(value.type, 0) for value in values]  # As GLSL defines it.
    return [waves.derivative(context.b, value, axis, fine) for value in values]


def _along(axis: int, fine: bool, context: Context, type: Type, operands: list[int]) -> list[Value]:
    return derivatives(context, context.get(operands[0]), axis, fine)


def _width(fine: bool, context: Context, type: Type, operands: list[int]) -> list[Value]:
    b, (across, down) = context.b, (_along(axis, fine, context, type, operands) for axis in (0, 1))
    return [b(ops.FADD, b(ops.FABS, x), b(ops.FABS, y)) for x, y in zip(across, down, strict=True)]


for _suffix in ("", "Coarse", "Fine"):
    EXPRESSIONS[f"DPdx{_suffix}"] = partial(_along, 0, _suffix == "Fine")
    EXPRESSIONS[f"DPdy{_suffix}"] = partial(_along, 1, _suffix == "Fine")
    EXPRESSIONS[f"Fwidth{_suffix}"] = partial(_width, _suffix == "Fine")
