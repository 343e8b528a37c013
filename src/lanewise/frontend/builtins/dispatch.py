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


def local_id(b: Builder, quads: bool = False) -> list[Value]:
    """With `quads`, lanes are renumbered so that each four in a row make a square of 2x2."""
    sizes = group_size(b)
    ids = [
        const(B32, 0) if size == 1 else b.system(System.LOCAL_ID, axis)
        for axis, size in enumerate(sizes)
    ]
    if not quads:
        return ids
    x, y, z = ids
    in_two_rows = _nest(b, b(ops.AND, y, 1), sizes[0], x)
    column = b(ops.BIT_SELECT, 1, in_two_rows, b(ops.LSHR, in_two_rows, 1))
    return [column, b(ops.BIT_SELECT, 1, b(ops.LSHR, in_two_rows, 1), y), z]


def global_id(b: Builder, local: list[Value]) -> list[Value]:
    return [
        _nest(b, b.system(System.GROUP_ID, axis), size, local[axis])
        for axis, size in enumerate(group_size(b))
    ]


def local_index(b: Builder, local: list[Value]) -> Value:
    (x, y, z), (width, height, _) = local, group_size(b)
    return _nest(b, _nest(b, z, height, y), width, x)


def _nest(b: Builder, outer: Value, size: int, inner: Value) -> Value:
    """`outer * size + inner`, where `inner` is less than `size`."""
    if size == 1:
        return outer
    if outer is const(B32, 0):
        return inner
    return b(ops.IADD, scale(b, outer, size, NO_UNSIGNED_WRAP), inner, flags=NO_UNSIGNED_WRAP)


def wave_count(b: Builder) -> Value:
    wave = b.system(System.WAVE_SIZE)
    return b(ops.UDIV, b(ops.IADD, wave, b.module.interface.workgroup_lanes - 1), wave)
