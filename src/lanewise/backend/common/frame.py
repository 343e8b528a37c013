"""Lays variables out in their memory, and checks that they fit."""

from __future__ import annotations

from lanewise.errors import UnsupportedError
from lanewise.ir.attributes import Variable
from lanewise.ir.nodes import Module
from lanewise.isa.targets import Target

_MAX_WORKGROUP_LANES = 1024
_MAX_SCRATCH_BYTES = 128 * 1024


def align_up(offset: int, align: int) -> int:
    return -(-offset // align) * align


def place(offsets: dict[Variable, int], variables: list[Variable]) -> int:
    """Add each variable to `offsets`, and give the bytes that they take together."""
    size = 0
    for variable in sorted(variables, key=lambda variable: -variable.align):
        offsets[variable] = align_up(size, variable.align)
        size = offsets[variable] + variable.size
    return align_up(size, 4)


def check_limits(module: Module, target: Target, lds: int, scratch: int, lanes: int) -> None:
    for amount, limit, unit in (
        (lds, target.lds_bytes, "bytes of shared memory"),
        (scratch, _MAX_SCRATCH_BYTES, "bytes of private memory a lane"),
        (lanes, _MAX_WORKGROUP_LANES, "work-items in a workgroup"),
    ):
        if amount > limit:
            message = f"the shader needs {amount:,} {unit}, and {target} has {limit:,}"
            raise UnsupportedError(message, module.entry.location)
