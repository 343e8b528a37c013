"""The operations that belong to one stage: thread ids, inputs, outputs and derivatives."""

from __future__ import annotations

from functools import partial

from lanewise.frontend.builtins import dispatch
from lanewise.frontend.builtins.elementary import multiply_add
from lanewise.frontend.builtins.integers import pick
from lanewise.frontend.dxil.operation import Handler, Operation, convert
from lanewise.frontend.dxil.signatures import INTERPOLATIONS
from lanewise.ir import ops
from lanewise.ir.attributes import System
from lanewise.ir.nodes import FALSE, Value, const
from lanewise.ir.types import B1, B32, VOID

_SIXTEENTH = 1 / 16


def _local_id(op: Operation) -> list[Value]:
    return dispatch.local_id(op.b, op.shader.has_square_quads)


def _load_input(op: Operation) -> list[Value]:
    element = op.shader.entry.inputs[op.number(0)]
    word = op.shader.io.load(op.b, element, op[1], op.number(2))
    return [convert(op.b, word, op.result[0], element.texel)]


def _store_output(op: Operation) -> list[Value]:
    element = op.shader.entry.outputs[op.number(0)]
    word = convert(op.b, op[3], B32, element.texel)
    op.shader.io.store(op.b, element, op[1], op.number(2), word)
    return []


def _evaluate(at: str, op: Operation) -> list[Value]:
    """An input somewhere else in the pixel: at its centroid, or at an offset from its centre."""
    b, io, element = op.b, op.shader.io, op.shader.entry.inputs[op.number(0)]
    if element.interpolation not in INTERPOLATIONS:
        return _load_input(op)
    weights = io.barycentrics(b, INTERPOLATIONS[element.interpolation]._replace(at=at))
    moved = weights
    for axis, offset in enumerate(op.values(3)):
        step = b(ops.FMUL, b(ops.S2F, b(ops.SBFE, offset, 0, 4), type=B32), _SIXTEENTH)
        slopes = [op.shader.derivative(b, weight, axis, True) for weight in weights]
        moved = [multiply_add(b, slope, step, it) for slope, it in zip(slopes, moved, strict=True)]
    slots = [io.slot(element, row, op.number(2)) for row in range(element.rows)]
    word = pick(b, [b.insert(ops.INTERPOLATE, B32, moved, slot) for slot in slots], op[1])
    return [convert(b, word, op.result[0], element.texel)]


def _derivative(axis: int, fine: bool, op: Operation) -> list[Value]:
    slope = op.shader.derivative(op.b, convert(op.b, op[0], B32, "float"), axis, fine)
    return [convert(op.b, slope, op.result[0], "float")]


def _discard(op: Operation) -> list[Value]:
    op.b.insert(ops.DEMOTE, VOID, [op[0]])  # In Direct3D the lane still serves its quad.
    return []


def _is_helper(op: Operation) -> list[Value]:
    return [op.b.insert(ops.IS_HELPER, B1) if op.shader.stage == "fragment" else FALSE]


OPERATIONS: dict[int, Handler] = {
    4: _load_input,
    5: _store_output,
    82: _discard,
    83: partial(_derivative, 0, False),
    84: partial(_derivative, 1, False),
    85: partial(_derivative, 0, True),
    86: partial(_derivative, 1, True),
    87: partial(_evaluate, "center"),
    89: partial(_evaluate, "centroid"),
    90: lambda op: [op.shader.io.system(op.b, System.SAMPLE_ID)],
    91: lambda op: [op.b.system(System.SAMPLE_MASK)],
    93: lambda op: [dispatch.global_id(op.b, _local_id(op))[op.number(0)]],
    94: lambda op: [op.b.system(System.GROUP_ID, op.number(0))],
    95: lambda op: [_local_id(op)[op.number(0)]],
    96: lambda op: [dispatch.local_index(op.b, _local_id(op))],
    138: lambda op: [const(B32, 0)],  # SV_ViewID: a draw has one view.
    221: _is_helper,
}
