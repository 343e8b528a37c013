"""Loads and stores of whole values, as runs of neighbouring scalars."""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins.integers import pick
from lanewise.frontend.spirv.binary import invalid
from lanewise.frontend.spirv.bindings import descriptor_type
from lanewise.frontend.spirv.context import Context, expression, statement
from lanewise.frontend.spirv.pointers import Place, Pointer, common_alignment, flatten
from lanewise.frontend.spirv.system_values import system_value
from lanewise.frontend.spirv.types import Form, Slot, Type, in_memory
from lanewise.interface import Kind
from lanewise.ir import ops
from lanewise.ir import types as ir
from lanewise.ir.attributes import Access, Scope, Space
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value

LONGEST_RUN = 4
_VOLATILE, _ALIGNED, _MAKE_AVAILABLE, _MAKE_VISIBLE = 0x1, 0x2, 0x8, 0x10
_SCOPES = {2: Scope.WORKGROUP, 3: Scope.WAVE, 4: Scope.LANE}


def scope_of(context: Context, id: int) -> Scope:
    return _SCOPES.get(context.declared.integer(id), Scope.DEVICE)


def access_to(pointer: Pointer, offset: int, part: ir.Type, promised: int = 1) -> Access:
    """The access `offset` bytes past `pointer`, whose own alignment is at least `promised`."""
    origin, total = pointer.origin, pointer.offset + offset
    known = common_alignment(pointer.align, total)
    align = max(known, common_alignment(promised, offset), part.size)
    return Access(origin.space, align, total, origin.scope, origin.volatile)


def load(context: Context, pointer: Pointer, promised: int = 1) -> list[Value]:
    b, bindings = context.b, context.program.bindings
    if pointer.origin.place is Place.DESCRIPTOR:
        pointer = bindings.open_buffer(b, pointer)
    origin = pointer.origin
    if origin.place is not Place.MEMORY:
        return _load_special(context, pointer)
    slots = pointer.type.slots(origin.explicit, origin.matrix)
    if pointer.type.fields:
        bindings.note_members(pointer, range(len(pointer.type.fields)))
    # A local variable is about to be split into scalars anyway.
    local = origin.space is Space.PRIVATE and pointer.base.op is not ops.PTRADD
    values: list[Value] = []
    for first, count in _runs(slots, 1 if local else LONGEST_RUN):
        offset, part = slots[first]
        stored = in_memory(part)
        access = access_to(pointer, offset, stored, promised)
        type = stored if count == 1 else ir.vector_of(stored, count)
        loaded = b.insert(ops.LOAD, type, [pointer.base], access)
        bindings.note_load(origin, loaded)
        values += (_from_memory(b, value, part) for value in b.members(loaded))
    return values


def store(context: Context, pointer: Pointer, values: list[Value], promised: int = 1) -> None:
    b, bindings = context.b, context.program.bindings
    if pointer.origin.place is Place.DESCRIPTOR:
        pointer = bindings.open_buffer(b, pointer)
    origin = pointer.origin
    if origin.space is Space.CONSTANT:
        return  # It gives a constant table the contents that it has from the start.
    if len(values) != pointer.type.scalars or origin.space is Space.ARGUMENT:
        raise invalid("a store does not fit its pointer")
    values = [b.resize(value, ir.B32) if value.type is ir.B1 else value for value in values]
    if origin.place is Place.SEPARATE:
        for cell, value in zip(origin.cells[pointer.offset :], values, strict=False):
            b.store(b.address(cell), Access(Space.PRIVATE), value)
        return
    if origin.place is not Place.MEMORY:
        raise invalid("a store to something that is read-only")
    if origin.space is Space.BUFFER:
        bindings.note_write(origin, Kind.STORAGE_BUFFER)
    slots = pointer.type.slots(origin.explicit, origin.matrix)
    for first, count in _runs(slots, LONGEST_RUN):
        access = access_to(pointer, slots[first].offset, values[first].type, promised)
        b.store(pointer.base, access, *values[first : first + count])


def _runs(slots: list[Slot], longest: int) -> Iterator[tuple[int, int]]:
    """The position and length of each run of slots that one access can cover."""
    first = 0
    while first < len(slots):
        offset, part = slots[first]
        size, count = in_memory(part).size, 1
        while count < min(longest, len(slots) - first):
            if slots[first + count] != (offset + count * size, part):
                break
            count += 1
        yield first, count
        first += count


def _from_memory(b: Builder, value: Value, part: ir.Type) -> Value:
    return b(ops.INE, value, 0) if part is ir.B1 else value


def _load_special(context: Context, pointer: Pointer) -> list[Value]:
    b, origin, type = context.b, pointer.origin, pointer.type
    if origin.place is Place.SEPARATE:
        return [
            _from_memory(
                b, b.load(b.address(cell), Access(Space.PRIVATE), in_memory(part))[0], part
            )
            for cell, part in zip(origin.cells[pointer.offset :], type.leaves, strict=False)
        ]
    if origin.place is Place.SYSTEM:
        values = system_value(context, origin.variable)
        if type.scalars == len(values):
            return values
        return [pick(b, values, b(ops.UDIV, flatten(b, pointer), type.size))]
    held, count = descriptor_type(type)
    if origin.place is not Place.DESCRIPTOR or held.form is Form.STRUCT or not type.scalars:
        raise UnsupportedError("an array of buffers, or one of unknown length, cannot be copied")
    elements = [pointer._replace(offset=pointer.offset + index) for index in range(count or 1)]
    handles = context.program.bindings.handles
    return [handle for element in elements for handle in handles(b, element, held.parts)]


def _apply_operands(context: Context, id: int, operands: list[int]) -> tuple[Pointer, int]:
    """The pointer `id` as the memory operands qualify it, and the alignment that they promise."""
    pointer = context.pointer(id)
    if not operands:
        return pointer, 1
    mask, rest, origin = operands[0], iter(operands[1:]), pointer.origin
    promised = next(rest) if mask & _ALIGNED else 1
    if mask & (_MAKE_AVAILABLE | _MAKE_VISIBLE):
        scope = max(origin.scope, scope_of(context, next(rest)))
        origin = origin._replace(scope=scope, invariant=False)
    if mask & _VOLATILE:
        origin = origin._replace(volatile=True, invariant=False)
    if origin.space not in (Space.BUFFER, Space.GLOBAL, Space.SHARED):
        return pointer, 1
    return pointer._replace(origin=origin), promised & -promised or 1


@expression("Load")
def _load(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return load(context, *_apply_operands(context, operands[0], operands[1:]))


@statement("Store")
def _store(context: Context, operands: list[int]) -> None:
    pointer, promised = _apply_operands(context, operands[0], operands[2:])
    store(context, pointer, context.get(operands[1]), promised)


@statement("CopyMemory")
def _copy(context: Context, operands: list[int]) -> None:
    target, source, *both = operands
    length = 1 + (both[0] & (_ALIGNED | _MAKE_AVAILABLE | _MAKE_VISIBLE)).bit_count() if both else 0
    values = load(context, *_apply_operands(context, source, both[length:] or both))
    pointer, promised = _apply_operands(context, target, both[:length])
    store(context, pointer, values, promised)
