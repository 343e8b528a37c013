"""A lane's place in a dispatch whose workgroup size is fixed by the shader."""

from __future__ import annotations

from lanewise.frontend.builtins.integers import scale
from lanewise.ir import ops
from lanewise.ir.attributes import System
from lanewise.ir.builder import Builder
from lanewise.ir.flags import NO_UNSIGNED_WRAP
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B32


def group_size(b: Builder) -> tuple[int, int, int]:
    size = b.module.interface.workgroup_size
    assert size is not None
    return size


def local_id(b: Builder, axis: int) -> Value:
    return const(B32, 0) if group_size(b)[axis] == 1 else b.system(System.LOCAL_ID, axis)


def global_id(b: Builder, axis: int) -> Value:
    return _nest(b, b.system(System.GROUP_ID, axis), axis)


def local_index(b: Builder) -> Value:
    return _nest(b, _nest(b, local_id(b, 2), 1), 0)


def _nest(b: Builder, outer: Value, axis: int) -> Value:
    """The position along `axis` when `outer` whole workgroups come before this one."""
    size = group_size(b)[axis]
    if size == 1:
        return outer
    if outer is const(B32, 0):
        return local_id(b, axis)
    start = scale(b, outer, size, NO_UNSIGNED_WRAP)
    return b(ops.IADD, start, local_id(b, axis), flags=NO_UNSIGNED_WRAP)


def wave_count(b: Builder) -> Value:
    wave = b.system(System.WAVE_SIZE)
    return b(ops.UDIV, b(ops.IADD, wave, b.module.interface.workgroup_lanes - 1), wave)
