"""Steps for the ops that work on one lane's values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lanewise.ir import ops
from lanewise.ir.interpreter.state import Dispatch, Frame, Lanes, Step
from lanewise.ir.nodes import Inst
from lanewise.ir.types import BUFFER, HANDLES


def each_lane(inst: Inst, function: Callable[..., Any]) -> Step:
    def step(frame: Frame, lanes: Lanes) -> None:
        result, columns = frame[inst], [frame[arg] for arg in inst.args]
        for lane in lanes:
            result[lane] = function(*[column[lane] for column in columns])

    return step


def decode_arithmetic(inst: Inst, dispatch: Dispatch) -> Step:
    op, width, mask = inst.op, inst.type.bits, inst.type.mask
    widths = [arg.type.bits for arg in inst.args]
    if op is ops.PTRADD and inst.type is BUFFER:
        return each_lane(inst, lambda pointer, offset: (pointer[0], pointer[1] + offset))
    if op is ops.SELECT and inst.type in HANDLES:
        return each_lane(inst, lambda condition, a, b: a if condition else b)
    if dispatch.module.flush_denormals and op not in dispatch.evaluators:
        return each_lane(inst, lambda *bits: ops.evaluate(op, width, widths, bits, True))
    evaluator, size = dispatch.evaluators.get(op, op.evaluator), widths[0]
    assert evaluator is not None
    if len(widths) != 2:
        return each_lane(inst, lambda *bits: evaluator(width, size, *bits) & mask)
    first, second = inst.args

    def binary_step(frame: Frame, lanes: Lanes) -> None:
        result, a, b = frame[inst], frame[first], frame[second]
        for lane in lanes:
            result[lane] = evaluator(width, size, a[lane], b[lane]) & mask

    return binary_step
