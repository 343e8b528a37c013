"""What an op's signature and attribute say about an instruction's arguments and result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

from lanewise.ir import attributes, ops
from lanewise.ir.nodes import Function
from lanewise.ir.ops import Op
from lanewise.ir.types import B1, B16, B32, B64, VOID, Type

FIXED_TYPES: Final = {"p": B1, "h": B16, "w": B32, "q": B64, "-": VOID}
SHARED_LETTERS: Final = "TIF"

ATTRIBUTE_TYPES: Final[dict[Op, type]] = {
    ops.ADDRESS: attributes.Variable,
    ops.RESOURCE: attributes.Resource,
    ops.SPACE_CAST: attributes.SpaceCast,
    ops.IN_SPACE: attributes.Space,
    ops.FENCE: attributes.Fence,
    ops.SYSTEM: attributes.SystemValue,
    ops.BARYCENTRIC: attributes.Barycentric,
    ops.INTERPOLATE: attributes.Slot,
    ops.FLAT_INPUT: attributes.Slot,
    ops.DERIVATIVE: attributes.Derivative,
    ops.OUTPUT: attributes.Output,
    ops.PARAMETER: int,
    ops.EXTRACT: int,
    ops.CALL: Function,
    **dict.fromkeys((ops.LOAD, ops.STORE, ops.ATOMIC), attributes.Access),
    **dict.fromkeys((ops.REDUCE, ops.INCLUSIVE_SCAN, ops.EXCLUSIVE_SCAN), attributes.WaveFold),
    **{op: attributes.ImageAccess for op in ops.OPS.values() if op.name.startswith("image_")},
}

# The op that combines an atomic's old value with its data. The two exchanges need none.
ATOMIC_OPS: Final = {
    "add": ops.IADD,
    "sub": ops.ISUB,
    **{name: ops.OPS[name] for name in ("and", "or", "xor", "smin", "smax", "umin", "umax")},
    **{name: ops.OPS[name] for name in ("fadd", "fmin", "fmax")},
}


def argument_letter(op: Op, index: int) -> str:
    return op.arguments[index] if index < len(op.arguments) else "*"


def results(type: Type) -> tuple[Type, ...]:
    """The types of the separate values that a result of this type holds."""
    return type.members or (() if type is VOID else (type,))


def shared_type(op: Op, known: Sequence[Type | None]) -> Type | None:
    """The first known type among the arguments that must all have the same one."""
    for index, type in enumerate(known):
        if type and (op is ops.PHI or argument_letter(op, index) in SHARED_LETTERS):
            return type
    return None


def implied_argument_type(
    function: Function, op: Op, attr: Any, result: Type, known: Sequence[Type | None], index: int
) -> Type | None:
    """The type that the rest of an instruction forces on one argument, if it forces any."""
    letter = argument_letter(op, index)
    if letter in SHARED_LETTERS:
        return result if op.result in SHARED_LETTERS else shared_type(op, known)
    if op is ops.PHI or (op is ops.ATOMIC and index > 0):
        return result
    if op is ops.PTRADD:
        return B64 if result is B64 else B32
    if op is ops.CALL or op is ops.RETURN:
        types = attr.parameters if op is ops.CALL else results(function.result)
        return types[index] if index < len(types) else None
    if index == 0 and isinstance(attr, attributes.Access):
        return attr.space.pointer
    if isinstance(attr, attributes.SpaceCast):
        return attr.source.pointer
    return FIXED_TYPES.get(letter)


def implied_result_type(
    function: Function, op: Op, attr: Any, known: Sequence[Type | None]
) -> Type | None:
    """The type that an instruction's arguments and attribute force on its result, if any."""
    if op.result in SHARED_LETTERS or op is ops.PHI:
        return shared_type(op, known)
    if op is ops.CALL or op is ops.ADDRESS or op is ops.SPACE_CAST:
        if isinstance(attr, Function):
            return attr.result
        space: attributes.Space = attr.space if op is ops.ADDRESS else attr.target
        return space.pointer
    if op is ops.PARAMETER or op is ops.EXTRACT:
        members = known[0].members if known and known[0] else ()
        types = function.parameters if op is ops.PARAMETER else members
        position: int = attr
        return types[position] if 0 <= position < len(types) else None
    return FIXED_TYPES.get(op.result)
