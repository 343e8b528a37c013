"""Derivatives. A compute shader has them if an execution mode arranges its lanes in quads."""

from __future__ import annotations

from functools import partial

from lanewise.frontend.builtins import waves
from lanewise.frontend.spirv.context import EXPRESSIONS, Context
from lanewise.frontend.spirv.enums import Mode
from lanewise.frontend.spirv.types import Type
from lanewise.ir import ops
from lanewise.ir.attributes import Derivative
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B32


def derivatives(
    context: Context, values: list[Value], axis: int, fine: bool = False
) -> list[Value]:
    b, modes = context.b, context.program.modes
    if b.module.interface.stage == "fragment":
        return [_of_pixels(b, value, Derivative(axis, fine)) for value in values]
    if [Mode.DERIVATIVE_QUADS] not in modes and [Mode.DERIVATIVE_LINEAR] not in modes:
        return [const(value.type, 0) for value in values]  # As GLSL defines it.
    return [waves.derivative(context.b, value, axis, fine) for value in values]


def _of_pixels(b: Builder, value: Value, kind: Derivative) -> Value:
    if value.type is B32:
        return b(ops.DERIVATIVE, value, attr=kind)
    return b(ops.FCONVERT, _of_pixels(b, b(ops.FCONVERT, value, type=B32), kind), type=value.type)


def _along(axis: int, fine: bool, context: Context, type: Type, operands: list[int]) -> list[Value]:
    return derivatives(context, context.get(operands[0]), axis, fine)


def _width(fine: bool, context: Context, type: Type, operands: list[int]) -> list[Value]:
    b, (across, down) = context.b, (_along(axis, fine, context, type, operands) for axis in (0, 1))
    return [b(ops.FADD, b(ops.FABS, x), b(ops.FABS, y)) for x, y in zip(across, down, strict=True)]


for _suffix in ("", "Coarse", "Fine"):
    EXPRESSIONS[f"DPdx{_suffix}"] = partial(_along, 0, _suffix == "Fine")
    EXPRESSIONS[f"DPdy{_suffix}"] = partial(_along, 1, _suffix == "Fine")
    EXPRESSIONS[f"Fwidth{_suffix}"] = partial(_width, _suffix == "Fine")
