"""Checks one instruction against its op's signature. `analysis.verify` checks whole modules."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lanewise.interface import Dimension
from lanewise.ir import ops, signatures
from lanewise.ir.attributes import SYSTEM_AXES, Space
from lanewise.ir.nodes import Function, Inst
from lanewise.ir.ops import Op
from lanewise.ir.signatures import ATOMIC_OPS, ATTRIBUTE_TYPES
from lanewise.ir.types import B1, B8, B16, B32, B64, BUFFER, IMAGE, SAMPLER, VOID, Type, vector_of

_INTEGERS = (B1, B8, B16, B32, B64)
_FLOATS = (B16, B32, B64)
_ALLOWED = {"I": _INTEGERS, "i": _INTEGERS, "F": _FLOATS, "f": _FLOATS}
_DATA_COUNTS = {**dict.fromkeys(ATOMIC_OPS, 1), "exchange": 1, "compare_exchange": 2}
_ROLES = (
    "coord",
    "layer",
    "sample",
    "lod",
    "bias",
    "ddx",
    "ddy",
    "min_lod",
    "compare",
    "offset",
    "data",
)
_FOLDS = ("iadd", "imul", "umin", "umax", "smin", "smax", "and", "or", "xor")
_FLOAT_FOLDS = ("fadd", "fmul", "fmin", "fmax")


def instruction_faults(function: Function, inst: Inst) -> Iterator[str]:
    """Each check relies on those before it, so only the first fault may be taken."""
    op, known = inst.op, [arg.type for arg in inst.args]
    kind = ATTRIBUTE_TYPES.get(op, type(None))
    if not isinstance(inst.attr, kind):
        yield f"needs {kind.__name__} as its attribute, not {type(inst.attr).__name__}"
    count = len(op.arguments.rstrip("*"))
    if op is ops.CALL or op is ops.RETURN:
        count = len(inst.attr.parameters if op is ops.CALL else signatures.results(function.result))
    elif "*" in op.arguments:
        count = max(count, len(known))
    if len(known) != count:
        yield f"needs {count} arguments"
    if (implied := signatures.implied_result_type(function, op, inst.attr, known)) is None:
        if op is ops.PARAMETER or op is ops.EXTRACT:
            yield "has no such position to read"
    elif inst.type is not implied:
        yield f"must give {implied}, not {inst.type}"
    if inst.type not in _ALLOWED.get(op.result, (inst.type,)):
        yield f"cannot give {inst.type}"
    for index, found in enumerate(known):
        wanted = signatures.implied_argument_type(function, op, inst.attr, inst.type, known, index)
        if wanted and found is not wanted:
            yield f"needs {wanted} as argument {index}, not {found}"
        allowed = _ALLOWED.get(signatures.argument_letter(op, index), (found,))
        if found is VOID or found not in allowed or (found.members and op is not ops.EXTRACT):
            yield f"cannot take {found} as argument {index}"
    if check := _SPECIAL_CHECKS.get(op):
        yield from check(inst)


def _width_rule(holds: Callable[[int, int], bool]) -> Callable[[Inst], Iterator[str]]:
    def check(inst: Inst) -> Iterator[str]:
        if not holds(inst.args[0].type.bits, inst.type.bits):
            yield f"cannot make {inst.type} from {inst.args[0].type}"

    return check


def _in_memory(types: tuple[Type, ...]) -> bool:
    return bool(types) and all(type.bits >= 8 for type in types)


def _check_access(inst: Inst) -> Iterator[str]:
    access, data = inst.attr, tuple(arg.type for arg in inst.args[1:])
    if access.align < 1 or access.align.bit_count() != 1:
        yield "needs an alignment that is a power of two"
    if not _in_memory(signatures.results(inst.type) if inst.op is ops.LOAD else data):
        yield "must move numbers of 8 bits or more"
    if inst.op.writes and access.space in (Space.CONSTANT, Space.ARGUMENT):
        yield f"writes to the {access.space} space"
    if inst.op is ops.ATOMIC and len(data) != _DATA_COUNTS.get(access.operation):
        yield "has an unknown operation, or the wrong amount of data for it"


def _check_image(inst: Inst) -> Iterator[str]:
    access = inst.attr
    if len(access.roles) != len(inst.args) or "image" not in access.roles:
        yield "needs an image, and a role for each argument"
    wanted = dict.fromkeys(_ROLES, B32)
    wanted.update(image=BUFFER if access.dimension is Dimension.BUFFER else IMAGE, sampler=SAMPLER)
    if inst.op is ops.IMAGE_ATOMIC:
        wanted["data"] = inst.type
        if access.roles.count("data") != _DATA_COUNTS.get(access.operation):
            yield "has an unknown operation, or the wrong amount of data for it"
    elif inst.op.result == "x" and inst.type is not vector_of(B32, 4):
        yield "must give b32x4"
    for role, arg in zip(access.roles, inst.args, strict=True):
        if arg.type is not wanted.get(role):
            yield f"cannot take {arg.type} as its {role}"


def _check_fold(inst: Inst) -> Iterator[str]:
    fold = inst.attr
    if fold.operation not in (_FOLDS + _FLOAT_FOLDS if inst.type in _FLOATS else _FOLDS):
        yield f"cannot fold {inst.type} with '{fold.operation}'"
    if fold.cluster < 0 or fold.cluster.bit_count() > 1:
        yield "needs a cluster size that is a power of two"


def _check_pointer(inst: Inst) -> Iterator[str]:
    if inst.args[0].type not in ((BUFFER,) if inst.op is ops.BUFFER_SIZE else (B32, B64, BUFFER)):
        yield f"cannot take {inst.args[0].type} as its pointer"


def _check_space_cast(inst: Inst) -> Iterator[str]:
    if Space.GENERIC not in inst.attr:
        yield "must cast to or from the generic space"


def _check_system(inst: Inst) -> Iterator[str]:
    if not 0 <= inst.attr.axis < SYSTEM_AXES.get(inst.attr.kind, 1):
        yield "has no such axis"


_SPECIAL_CHECKS: dict[Op, Callable[[Inst], Iterator[str]]] = {
    ops.ZEXT: _width_rule(lambda source, result: source < result),
    ops.SEXT: _width_rule(lambda source, result: source < result),
    ops.TRUNC: _width_rule(lambda source, result: source > result),
    ops.HIGH: _width_rule(lambda source, result: source == 2 * result),
    ops.PACK: _width_rule(lambda source, result: 2 * source == result),
    ops.FCONVERT: _width_rule(lambda source, result: source != result),
    ops.PTRADD: _check_pointer,
    ops.BUFFER_SIZE: _check_pointer,
    ops.SPACE_CAST: _check_space_cast,
    ops.SYSTEM: _check_system,
    **dict.fromkeys((ops.LOAD, ops.STORE, ops.ATOMIC), _check_access),
    **dict.fromkeys((ops.REDUCE, ops.INCLUSIVE_SCAN, ops.EXCLUSIVE_SCAN), _check_fold),
    **{op: _check_image for op in ops.OPS.values() if op.name.startswith("image_")},
}
