"""Makes a call that is kept cheaper: unused arguments go, and small objects travel by value.

A parameter that points to a caller's own variable, and that the callee only loads from and stores
to at constant offsets, becomes a value for each field, and a result for each field that it writes.
The caller's variable can then be promoted.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from lanewise.analysis.aliasing import PRIVATE, Aliasing
from lanewise.analysis.linear import split_pointer
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space, Variable
from lanewise.ir.nodes import Function, Inst
from lanewise.ir.signatures import results
from lanewise.ir.types import tuple_of
from lanewise.passes.context import PassContext
from lanewise.passes.dead_code import remove_dead_code
from lanewise.passes.sroa import Piece, constant_uses, replace_members, sroa

MAX_FIELDS = 16  # Of one object.

Callers = dict[Inst, Function]  # Each call of one function, and the function that it stands in.


def remove_dead_arguments(callee: Function, calls: Sequence[Inst]) -> bool:
    parameters = [inst for inst in callee.entry if inst.op is ops.PARAMETER]
    kept = sorted({parameter.attr for parameter in parameters if parameter.users})
    if len(kept) == len(callee.parameters):
        return False
    for parameter in parameters:
        if parameter.users:
            parameter.attr = kept.index(parameter.attr)
        else:
            parameter.erase()
    callee.parameters = [callee.parameters[position] for position in kept]
    for call in calls:
        call.set_args([call.args[position] for position in kept])
    return True


def pass_by_value(callee: Function, callers: Callers, context: PassContext) -> bool:
    """All pointers to private memory are promoted, or none: any that stayed might alias."""
    objects: dict[Inst, tuple[list[Piece], list[Piece]]] = {}
    covered: set[Inst] = set()
    for parameter in callee.entry:
        uses = constant_uses([parameter]) if parameter.op is ops.PARAMETER else None
        if uses and uses.accesses and all(a.attr.space is Space.PRIVATE for a in uses.accesses):
            stores = [access for access in uses.accesses if access.op is ops.STORE]
            objects[parameter] = (
                _fields(uses.accesses, uses.accesses),
                _fields(uses.accesses, stores),
            )
            covered.update(uses.accesses)
    if not objects or any(len(fields) > MAX_FIELDS for fields, _ in objects.values()):
        return False
    if not _are_unaliased(callee, callers, [p.attr for p in objects], covered, context):
        return False
    for parameter, (fields, written) in objects.items():
        for call, caller in callers.items():
            _copy_in_and_out(call, caller, parameter.attr, fields, written, context)
        _keep_own_copy(callee, parameter, fields, written, context)
    sroa(callee, context)
    remove_dead_code(callee, context)
    return True


def _fields(pieces: dict[Inst, list[Piece]], accesses: Iterable[Inst]) -> list[Piece]:
    found = {piece for access in accesses for piece in pieces[access]}
    return sorted(found, key=lambda piece: (piece[0], piece[1].name))


def _are_unaliased(
    callee: Function,
    callers: Callers,
    positions: list[int],
    covered: set[Inst],
    context: PassContext,
) -> bool:
    aliasing = Aliasing(context.module.interface)
    for inst in callee.instructions():
        place = aliasing.place(inst)
        if place.memories & PRIVATE and place.origins is None and inst not in covered:
            return False
    for call, caller in callers.items():
        roots = [split_pointer(call.args[position])[0] for position in positions]
        variables = {r.attr for r in roots if isinstance(r, Inst) and r.op is ops.ADDRESS}
        if len(variables) < len(roots) or not variables.issubset(caller.variables):
            return False
    return True


def _at(offset: int) -> Access:
    return Access(Space.PRIVATE, align=1, offset=offset)


def _copy_in_and_out(
    call: Inst,
    caller: Function,
    position: int,
    fields: list[Piece],
    written: list[Piece],
    context: PassContext,
) -> None:
    builder = context.builder(caller).at(call)
    pointer = call.args[position]
    for offset, type in fields:
        call.add_arg(builder.load(pointer, _at(offset), type)[0])
    if not written:
        return
    assert call.next is not None
    old = results(call.type)
    stand_in = builder.insert(ops.CALL, call.type)
    call.replace_uses(stand_in)
    call.type = tuple_of(*old, *(type for _, type in written))
    values = builder.at(call.next).members(call)
    replace_members(stand_in, values[: len(old)])
    for (offset, _), value in zip(written, values[len(old) :], strict=True):
        builder.store(pointer, _at(offset), value)


def _keep_own_copy(
    callee: Function,
    parameter: Inst,
    fields: list[Piece],
    written: list[Piece],
    context: PassContext,
) -> None:
    copy = Variable(parameter.name, Space.PRIVATE, max(at + type.size for at, type in fields))
    callee.variables.append(copy)
    builder = context.builder(callee).at(parameter)
    pointer = builder.address(copy)
    parameter.replace_uses(pointer)
    for offset, type in fields:
        value = builder.insert(ops.PARAMETER, type, attr=len(callee.parameters))
        callee.parameters.append(type)
        builder.store(pointer, _at(offset), value)
    callee.result = tuple_of(*results(callee.result), *(type for _, type in written))
    for block in callee.blocks:
        if (end := block.terminator).op is ops.RETURN:
            for offset, type in written:
                end.add_arg(builder.at(end).load(pointer, _at(offset), type)[0])
