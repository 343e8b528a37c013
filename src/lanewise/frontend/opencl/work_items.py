"""Where a work-item is in its dispatch. HSA's grids have 32-bit extents, so no id wraps."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.frontend.opencl.call import Builtin, Call
from lanewise.ir import ops
from lanewise.ir.attributes import System
from lanewise.ir.builder import Builder
from lanewise.ir.flags import NO_UNSIGNED_WRAP
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B32, B64

AlongAxis = Callable[[Builder, int], Value]


def _add(b: Builder, x: Value, y: Value | int) -> Value:
    return b(ops.IADD, x, y, flags=NO_UNSIGNED_WRAP)


def _multiply(b: Builder, x: Value, y: Value) -> Value:
    return b(ops.IMUL, x, y, flags=NO_UNSIGNED_WRAP)


def _system(kind: System) -> AlongAxis:
    return lambda b, axis: b.system(kind, axis)


def global_size(b: Builder, axis: int) -> Value:
    return _multiply(b, b.system(System.GROUP_COUNT, axis), b.system(System.GROUP_SIZE, axis))


def _grid_id(b: Builder, axis: int) -> Value:
    first = _multiply(b, b.system(System.GROUP_ID, axis), b.system(System.GROUP_SIZE, axis))
    return _add(b, first, b.system(System.LOCAL_ID, axis))


def _global_id(b: Builder, axis: int) -> Value:
    # The uniform terms come first, so that only the last addition is done in every lane.
    first = _multiply(b, b.system(System.GROUP_ID, axis), b.system(System.GROUP_SIZE, axis))
    first = _add(b, first, b.system(System.GLOBAL_OFFSET, axis))
    return _add(b, first, b.system(System.LOCAL_ID, axis))


def _linear(b: Builder, position: AlongAxis, extent: AlongAxis, wide: bool) -> Value:
    type = B64 if wide else B32
    total = b.resize(position(b, 2), type)
    for axis in (1, 0):
        total = _multiply(b, total, b.resize(extent(b, axis), type))
        total = _add(b, total, b.resize(position(b, axis), type))
    return total


def local_linear_id(b: Builder) -> Value:
    return _linear(b, _system(System.LOCAL_ID), _system(System.GROUP_SIZE), wide=False)


def workgroup_lanes(b: Builder) -> Value:
    x, y, z = (b.system(System.GROUP_SIZE, axis) for axis in range(3))
    return _multiply(b, _multiply(b, x, y), z)


def wave_count(b: Builder) -> Value:
    size = b.system(System.WAVE_SIZE)
    return b(ops.UDIV, _add(b, workgroup_lanes(b), b(ops.ISUB, size, 1)), size)


def _lanes_in_wave(b: Builder) -> Value:
    size = b.system(System.WAVE_SIZE)
    before = _multiply(b, b.system(System.WAVE_ID), size)
    return b(ops.UMIN, size, b(ops.ISUB, workgroup_lanes(b), before))


def _by_axis(along: AlongAxis, beyond: int) -> Builtin:
    """`beyond` is the answer for an axis that does not exist."""

    def builtin(call: Call) -> list[Value]:
        b, axis = call.b, call.constant(0)
        result: Value = const(B32, beyond)
        if axis is None:
            for each in range(3):
                result = b(ops.SELECT, b(ops.IEQ, call.scalar(0), each), along(b, each), result)
        elif axis < 3:
            result = along(b, axis)
        return [b.resize(result, call.result[0])]

    return builtin


def _plain(value: Callable[[Builder], Value]) -> Builtin:
    return lambda call: [call.b.resize(value(call.b), call.result[0])]


BUILTINS: dict[str, Builtin] = {
    "get_global_id": _by_axis(_global_id, 0),
    "get_global_size": _by_axis(global_size, 1),
    "get_global_offset": _by_axis(_system(System.GLOBAL_OFFSET), 0),
    "get_local_id": _by_axis(_system(System.LOCAL_ID), 0),
    "get_local_size": _by_axis(_system(System.GROUP_SIZE), 1),
    "get_enqueued_local_size": _by_axis(_system(System.GROUP_SIZE), 1),
    "get_group_id": _by_axis(_system(System.GROUP_ID), 0),
    "get_num_groups": _by_axis(_system(System.GROUP_COUNT), 1),
    "get_work_dim": _plain(lambda b: b.system(System.WORK_DIMENSIONS)),
    "get_local_linear_id": _plain(local_linear_id),
    "get_global_linear_id": _plain(lambda b: _linear(b, _grid_id, global_size, wide=True)),
    "get_sub_group_id": _plain(lambda b: b.system(System.WAVE_ID)),
    "get_sub_group_local_id": _plain(lambda b: b.system(System.LANE_ID)),
    "get_sub_group_size": _plain(_lanes_in_wave),
    "get_max_sub_group_size": _plain(
        lambda b: b(ops.UMIN, b.system(System.WAVE_SIZE), workgroup_lanes(b))
    ),
    "get_num_sub_groups": _plain(wave_count),
    "get_enqueued_num_sub_groups": _plain(wave_count),
}
