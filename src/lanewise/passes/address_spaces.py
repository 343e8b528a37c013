"""Gives a generic pointer its real space wherever all its sources agree on one.

Spaces flow from casts through pointer arithmetic, phis and selects. An access through a pointer
that stays generic must test its address as it runs, and keeps private variables in scratch.
"""

from __future__ import annotations

from lanewise.analysis.aliasing import pointer_sources
from lanewise.ir import ops
from lanewise.ir.attributes import Space, SpaceCast
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import FALSE, TRUE, Function, Inst, Module, Undef, Value, undef
from lanewise.ir.types import B64
from lanewise.passes.context import PassContext

_ACCESSES = (ops.LOAD, ops.STORE, ops.ATOMIC)


def infer_address_spaces(function: Function, context: PassContext) -> bool:
    casts, generic = [], []
    for inst in function.instructions():
        if inst.op is ops.SPACE_CAST and inst.attr.target is Space.GENERIC:
            casts.append(inst)
        elif inst.op in _ACCESSES and inst.attr.space is Space.GENERIC:
            generic.append(inst)
    changed = _rewrite(_spaces(casts), context.builder(function)) if casts else False
    generic = [access for access in generic if access.attr.space is Space.GENERIC]
    if generic and _only_global_is_generic(context.module):
        for access in generic:
            access.attr = access.attr._replace(space=Space.GLOBAL)
        changed = True
    return changed


def _sources(inst: Inst) -> list[Value]:
    return [] if inst.op is ops.SPACE_CAST else pointer_sources(inst)


def _spaces(casts: list[Inst]) -> dict[Inst, Space]:
    """Assume the first space that reaches each pointer, then drop those that have other sources.

    Each pointer but a phi or a select comes after the one that it derives from.
    """
    spaces: dict[Inst, Space] = {cast: cast.attr.source for cast in casts}
    reached = list(casts)
    for pointer in reached:
        for user in pointer.users:
            if user not in spaces and pointer in _sources(user):
                spaces[user] = spaces[pointer]
                reached.append(user)
    while reached:
        pointer = reached.pop()
        if pointer in spaces and not all(
            isinstance(source, Undef)
            or (isinstance(source, Inst) and spaces.get(source) is spaces[pointer])
            for source in _sources(pointer)
        ):
            del spaces[pointer]
            reached += pointer.users
    return spaces


def _is_resolvable(user: Inst, pointer: Inst, space: Space) -> bool:
    if user.op in _ACCESSES:
        return user.args[0] is pointer and user.attr.space is Space.GENERIC
    return user.op is ops.IN_SPACE or (user.op is ops.SPACE_CAST and user.attr.target is space)


def _rewrite(spaces: dict[Inst, Space], builder: Builder) -> bool:
    uses = [
        (user, pointer)
        for pointer, space in spaces.items()
        for user in pointer.users
        if _is_resolvable(user, pointer, space)
    ]
    if not uses:
        return False
    real = _real_pointers(spaces, builder)
    for user, pointer in uses:
        space = spaces[pointer]
        if user.op is ops.IN_SPACE:
            is_global = space is Space.CONSTANT and user.attr is Space.GLOBAL
            user.replace_with(TRUE if user.attr is space or is_global else FALSE)
        elif user.op is ops.SPACE_CAST:
            user.replace_with(real[pointer])
        else:
            user.set_arg(0, real[pointer])
            user.attr = user.attr._replace(space=space)
    _remove_generic_pointers(spaces, real, builder)
    return True


def _real_pointers(spaces: dict[Inst, Space], builder: Builder) -> dict[Value, Value]:
    """Repeat the arithmetic of each generic pointer in its own space."""
    real: dict[Value, Value] = {}
    made = []
    for pointer, space in spaces.items():
        if pointer.op is ops.SPACE_CAST:
            real[pointer] = pointer.args[0]
            continue
        builder.at(pointer)
        args = list(pointer.args)
        if pointer.op is ops.PTRADD:
            args[1] = builder.resize(args[1], space.pointer)
        real[pointer] = copy = builder.insert(pointer.op, space.pointer, args, flags=pointer.flags)
        made.append(copy)
    for copy in made:
        for index, arg in enumerate(copy.args):
            if arg in _sources(copy):
                copy.set_arg(index, real.get(arg) or undef(copy.type))
    return real


def _remove_generic_pointers(
    spaces: dict[Inst, Space], real: dict[Value, Value], builder: Builder
) -> None:
    """Whatever still needs a generic pointer gets a cast of the real one."""
    for pointer, space in spaces.items():
        if pointer.op is not ops.SPACE_CAST and any(user not in spaces for user in pointer.users):
            place = pointer.block.after_phis if pointer.op is ops.PHI else pointer
            assert place is not None
            cast = SpaceCast(space, Space.GENERIC)
            pointer.replace_uses(
                builder.at(place).insert(ops.SPACE_CAST, B64, [real[pointer]], cast)
            )
    for pointer in spaces:
        if pointer.op is not ops.SPACE_CAST:
            pointer.erase()
    for pointer in spaces:
        if not pointer.erased and not pointer.users:
            pointer.erase()


def _only_global_is_generic(module: Module) -> bool:
    return not any(
        inst.op is ops.SPACE_CAST and inst.attr.source in (Space.SHARED, Space.PRIVATE)
        for function in module.functions
        for inst in function.instructions()
    )
