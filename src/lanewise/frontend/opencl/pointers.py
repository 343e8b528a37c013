"""vload and vstore, asynchronous copies, and the questions one can ask of a generic pointer."""

from __future__ import annotations

import re
from functools import partial

from lanewise.frontend.opencl.call import Builtin, Call, padded
from lanewise.frontend.opencl.conversions import float_to_float
from lanewise.frontend.opencl.memory import barrier, cast_space, counted_loop, null_pointer
from lanewise.frontend.opencl.work_items import local_linear_id, workgroup_lanes
from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B16, B32, BY_WIDTH

VECTOR_ACCESS = re.compile(r"v(?:load|store)(?P<aligned>a)?(?P<half>_half)?\d*(?:_(?P<mode>rt.))?")
LOCAL_FENCE, GLOBAL_FENCE = 1, 2


def access_vector(call: Call) -> list[Value]:
    match = VECTOR_ACCESS.fullmatch(call.name)
    assert match is not None
    b, types = call.b, call.result or [value.type for value in call.args[0]]
    element = B16 if match["half"] else types[0]
    stride = element.size * (padded(len(types)) if match["aligned"] else len(types))
    place = call.place(-1, stride if match["aligned"] else element.size)
    place = place.indexed(b, call.scalar(-2), stride)
    if call.result:
        return [float_to_float(b, x, types[0], None) for x in place.load(b, element, len(types))]
    place.store(b, *[float_to_float(b, x, element, match["mode"]) for x in call.args[0]])
    return []


def _copy(call: Call) -> list[Value]:
    """The work-items share the elements out; `wait_group_events` is then a barrier."""
    b, parameter = call.b, call.parameters[0]
    element, count = BY_WIDTH[parameter.bits], padded(parameter.elements)
    size = element.size * count
    if element.size < 4 <= size:
        element, count = B32, size // 4
    with counted_loop(
        b, local_linear_id(b), b.resize(call.scalar(2), B32), workgroup_lanes(b)
    ) as index:
        far: Value = index
        if "strided" in call.name:
            far = b(ops.IMUL, b.resize(index, call.scalar(3).type), call.scalar(3))
        target, source = (
            call.place(at, size).indexed(b, index if call.spaces[at] is Space.SHARED else far, size)
            for at in (0, 1)
        )
        target.store(b, *source.load(b, element, count))
    return call.args[-1]


def _wait(call: Call) -> list[Value]:
    barrier(call.b)
    return []


def _to_space(space: Space, call: Call) -> list[Value]:
    b, pointer = call.b, call.scalar(0)
    inside = b(ops.IN_SPACE, pointer, attr=space)
    return [
        b(ops.SELECT, inside, cast_space(b, pointer, Space.GENERIC, space), null_pointer(space))
    ]


def _get_fence(call: Call) -> list[Value]:
    is_local = call.b(ops.IN_SPACE, call.scalar(0), attr=Space.SHARED)
    return [call.b(ops.SELECT, is_local, const(B32, LOCAL_FENCE), GLOBAL_FENCE)]


BUILTINS: dict[str, Builtin] = {
    "async_work_group_copy": _copy,
    "async_work_group_strided_copy": _copy,
    "wait_group_events": _wait,
    "prefetch": lambda call: [],  # Only a hint.
    "get_fence": _get_fence,
}
SPACE_CONVERSIONS: dict[str, Builtin] = {
    "__to_global": partial(_to_space, Space.GLOBAL),
    "__to_local": partial(_to_space, Space.SHARED),
    "__to_private": partial(_to_space, Space.PRIVATE),
}
