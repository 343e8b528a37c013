"""The checks that a declaration must pass, in either language."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from lanewise.errors import InputError
from lanewise.frontend.registers.program import REGISTER_BYTES, Program, Register, View
from lanewise.ir.attributes import Space, Variable

MAX_LANES = 1024
_MAX_BYTES = {Space.SHARED: 1 << 16, Space.PRIVATE: 1 << 16, Space.CONSTANT: 1 << 24}


def declare(program: Program, register: Register, view: View) -> None:
    if program.views.setdefault(register, view) is not view:
        raise InputError(f"{view.storage.name} is declared twice")
    is_shared = isinstance(view.storage, Variable) and view.storage.space is Space.SHARED
    if is_shared and program.interface.stage != "compute":
        raise InputError("only a compute shader has shared memory")


def variable_view(
    name: str, space: Space, size: int, stride: int, contents: bytes | None = None
) -> View:
    if not 0 < size <= _MAX_BYTES[space]:
        raise InputError(f"{name} has {size:,} bytes, but can have 1 to {_MAX_BYTES[space]:,}")
    variable = Variable(name, space, size, REGISTER_BYTES, contents)
    return View(variable, stride, read_only=space is Space.CONSTANT)


def set_group_size(program: Program, sizes: Sequence[int]) -> None:
    x, y, z = (*sizes, 1, 1)[:3]
    if program.interface.stage != "compute":
        raise InputError("only a compute shader has a group size")
    if min(x, y, z) < 1 or prod(sizes) > MAX_LANES:
        raise InputError(f"a group has 1 to {MAX_LANES:,} threads, not {x} x {y} x {z}")
    program.interface.workgroup_size = x, y, z
