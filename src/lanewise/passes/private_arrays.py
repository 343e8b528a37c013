"""Keeps private arrays that are indexed at run time out of scratch memory.

An array that only ever holds one set of constants becomes constant data. A small one is read by
selecting among its elements and written by selecting for each, after which `sroa` can promote it.
A middling one with a uniform index is left for the back end to index in registers.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.known_bits import KnownBits
from lanewise.analysis.linear import (
    Address,
    address_of,
    exact_stride,
    linear,
    split_pointer,
    wrapping_stride,
)
from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.attributes import Space, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Function, Inst, Undef, Value
from lanewise.ir.types import B32, B64
from lanewise.passes.context import PassContext
from lanewise.passes.sroa import accessed_types, replace_members

SMALL_TABLE = 4  # Among so few constants, selects beat a load.
SEARCH_FROM = 8  # From so many elements, testing the index's bits beats comparing it with each.
MAX_ELEMENTS = 64
MAX_BYTES = 4 * 96
SELECT_BUDGET = 400  # Instructions, for all the accesses of one array.
VLIW_INDEXED_BYTES = 512


class _Array(NamedTuple):
    pointers: list[Inst]  # Each after the one that it derives from.
    accesses: dict[Inst, Address]


def lower_private_arrays(function: Function, context: PassContext) -> bool:
    if not function.variables:
        return False
    builder = context.builder(function)
    changed = _split_chosen_pointers(function, builder)
    bits = KnownBits(function, context.module.interface, context.options.wave_size)
    indexed_room = 2 * context.vgprs_at_full_occupancy  # In bytes: half of those registers.
    if context.options.target.vliw:
        indexed_room = VLIW_INDEXED_BYTES
    for variable, array in find_arrays(function).items():
        # An index may have come from an array that has since been replaced.
        array.accesses.update({access: address_of(access) for access in array.accesses})
        choices = {
            access: _positions(variable, access, address, bits)
            for access, address in array.accesses.items()
            if address.terms
        }
        widest = max(map(len, choices.values()), default=0)
        if widest > SMALL_TABLE and (contents := _fixed_contents(variable, array)):
            _make_constant(variable, contents, array, builder)
        elif (
            widest > SEARCH_FROM
            and variable.size <= indexed_room
            and _suits_indexing(function, array, context)
        ):
            indexed_room -= variable.size
            continue
        elif choices and _selects_pay(variable, choices):
            for access, positions in choices.items():
                _expand(builder.at(access), access, variable, positions, bits)
            _erase_unused(array.pointers)
        else:
            continue
        changed = True
    return changed


def _split_chosen_pointers(function: Function, builder: Builder) -> bool:
    """An access through `c ? &a : &b` becomes one of each, since both can be read."""
    changed = False
    for access in function.instructions():
        if access.op not in (ops.LOAD, ops.STORE) or access.attr.space is not Space.PRIVATE:
            continue
        choice = access.args[0]
        if choice.op is not ops.SELECT or not all(map(_is_fixed_address, choice.args[1:])):
            continue
        builder.at(access)
        condition, *pointers = choice.args
        a, b = (_load_like(builder, access, pointer, access.attr.offset) for pointer in pointers)
        if access.op is ops.LOAD:
            replace_members(access, _select(builder, condition, a, b))
        else:
            builder.store(
                pointers[0], access.attr, *_select(builder, condition, access.args[1:], a)
            )
            b = _load_like(builder, access, pointers[1], access.attr.offset)
            builder.store(
                pointers[1], access.attr, *_select(builder, condition, b, access.args[1:])
            )
            access.erase()
        assert isinstance(choice, Inst)
        _erase_unused([choice])
        changed = True
    return changed


def _is_fixed_address(pointer: Value) -> bool:
    root, offsets = split_pointer(pointer)
    return root.op is ops.ADDRESS and all(isinstance(offset, Const) for offset in offsets)


def find_arrays(function: Function) -> dict[Variable, _Array]:
    """The variables whose addresses are only offset, loaded from and stored to."""
    arrays = {variable: _Array([], {}) for variable in function.variables}
    for inst in function.instructions():
        if inst.op is ops.ADDRESS and inst.attr in arrays:
            arrays[inst.attr].pointers.append(inst)
    return {variable: array for variable, array in arrays.items() if _follow(array)}


def _follow(array: _Array) -> bool:
    for pointer in array.pointers:
        for user in pointer.users:
            if pointer in user.args[1:]:
                return False
            if user.op is ops.PTRADD:
                array.pointers.append(user)
            elif user.op is ops.LOAD or user.op is ops.STORE:
                array.accesses[user] = address_of(user)
            else:
                return False
    return True


def _addends(access: Inst) -> list[Value]:
    return split_pointer(access.args[0])[1]


def _reach(address: Address, bits: KnownBits) -> tuple[int, int] | None:
    """The least and the greatest offset, or None if the sum may wrap."""
    low = high = address.offset
    for (value, extension), scale in address.terms:
        facts = bits.facts(value)
        ends = (facts.umin, facts.umax) if extension is ops.ZEXT else (facts.smin, facts.smax)
        low += min(end * scale for end in ends)
        high += max(end * scale for end in ends)
    return (low, high) if max(-low, high) < 1 << 31 else None


def _unwrapped_offset(access: Inst) -> int:
    offset: int = access.attr.offset
    return offset + linear(*_addends(access)).constant


def _positions(variable: Variable, access: Inst, address: Address, bits: KnownBits) -> range:
    """The offsets that the access can have without leaving the variable."""
    size = max(1, sum(type.size for type in accessed_types(access)))
    stride, first, reach = address.stride, address.offset, _reach(address, bits)
    if reach is None:
        stride = wrapping_stride(*_addends(access))
        first = _unwrapped_offset(access)
    low, high = reach or (0, variable.size)
    if stride < access.attr.align and access.attr.align % stride == 0:
        stride, first = access.attr.align, 0
    low = max(low, 0)
    return range(low + (first - low) % stride, min(high, variable.size - size) + 1, stride)


def _fixed_contents(variable: Variable, array: _Array) -> bytes | None:
    """A read before the write would be undefined, so where the stores stand does not matter."""
    known: dict[int, int] = {}
    for access, address in array.accesses.items():
        offset = address.offset
        for value in access.args[1:]:
            if address.terms or not isinstance(value, Const | Undef) or not value.type.size:
                return None
            if isinstance(value, Const):
                for at, byte in enumerate(value.bits.to_bytes(value.type.size, "little"), offset):
                    if known.setdefault(at, byte) != byte:
                        return None
            offset += value.type.size
    return bytes(known.get(at, 0) for at in range(variable.size))


def _make_constant(variable: Variable, contents: bytes, array: _Array, builder: Builder) -> None:
    table = next((v for v in builder.module.variables if v.contents == contents), None)
    if table is None:
        table = Variable(
            variable.name, Space.CONSTANT, variable.size, 4, contents, variable.location
        )
        builder.module.variables.append(table)
    table.align = max(table.align, variable.align)
    for access in array.accesses:
        if access.op is ops.LOAD:
            offset = _offset(builder.at(access), access)
            access.set_arg(0, builder.ptradd(builder.address(table), builder.resize(offset, B64)))
            access.attr = access.attr._replace(space=Space.CONSTANT, offset=0)
        else:
            access.erase()
    _erase_unused(array.pointers)


def _offset(builder: Builder, access: Inst) -> Value:
    total, *rest = _addends(access) or [builder(ops.IADD, 0, 0)]
    for part in (*rest, access.attr.offset) if access.attr.offset else rest:
        total = builder(ops.IADD, total, part)
    return total


def _suits_indexing(function: Function, array: _Array, context: PassContext) -> bool:
    """Whether the back end can index it in registers, at two instructions for each dword."""
    if context.options.target.vliw:
        return True  # Each lane has its own address register.
    if len(context.module.functions) > 1:
        return False
    uniformity = Uniformity(function)
    return all(
        access.attr.align >= 4
        and all(type.size >= 4 for type in accessed_types(access))
        and not uniformity.is_divergent(access.args[0])
        for access in array.accesses
    )


def _selects_pay(variable: Variable, choices: dict[Inst, range]) -> bool:
    if variable.size > MAX_BYTES or not all(0 < len(p) <= MAX_ELEMENTS for p in choices.values()):
        return False
    total = sum(len(p) * (1 + len(accessed_types(access))) for access, p in choices.items())
    return total <= SELECT_BUDGET or all(len(p) <= SEARCH_FROM for p in choices.values())


def _expand(
    builder: Builder, access: Inst, variable: Variable, positions: range, bits: KnownBits
) -> None:
    base = builder.address(variable)
    index, keys = _index(builder, access, positions, bits)
    rows = [_load_like(builder, access, base, position) for position in positions]
    if access.op is ops.LOAD:
        replace_members(access, _pick(builder, index, keys, rows))
        return
    for position, key, row in zip(positions, keys, rows, strict=True):
        if positions.step < sum(type.size for type in accessed_types(access)):
            row = _load_like(builder, access, base, position)  # The elements overlap.
        values = _select(builder, builder(ops.IEQ, index, key), access.args[1:], row)
        builder.store(base, access.attr._replace(offset=position), *values)
    access.erase()


def _index(
    builder: Builder, access: Inst, positions: range, bits: KnownBits
) -> tuple[Value, range]:
    """A value that tells the positions apart, and what it is for each of them."""
    address = address_of(access)
    if len(address.terms) == 1:
        (((value, _), scale),) = address.terms
        if scale == positions.step and value.type is B32:
            is_bounded = _reach(address, bits) is not None
            if is_bounded or exact_stride(*_addends(access)) == scale:
                offset = address.offset if is_bounded else _unwrapped_offset(access)
                first = (positions.start - offset) // scale
                return value, range(first, first + len(positions))
    return _offset(builder, access), positions


def _pick(builder: Builder, index: Value, keys: range, rows: list[list[Value]]) -> list[Value]:
    if len(rows) < SEARCH_FROM or keys.step.bit_count() != 1:
        result = rows[0]
        for key, row in zip(keys[1:], rows[1:], strict=True):
            result = _select(builder, builder(ops.IEQ, index, key), row, result)
        return result
    bit = keys.step
    if keys.start:
        index = builder(ops.ISUB, index, keys.start)
    while len(rows) > 1:
        is_odd = builder(ops.INE, builder(ops.AND, index, bit), 0)
        pairs = zip(rows[1::2], rows[::2], strict=False)
        rows = [_select(builder, is_odd, *pair) for pair in pairs] + rows[len(rows) & ~1 :]
        bit *= 2
    return rows[0]


def _load_like(builder: Builder, access: Inst, pointer: Value, offset: int) -> list[Value]:
    types = accessed_types(access)
    return builder.load(pointer, access.attr._replace(offset=offset), types[0], len(types))


def _select(builder: Builder, condition: Value, a: list[Value], b: list[Value]) -> list[Value]:
    return [builder(ops.SELECT, condition, x, y) for x, y in zip(a, b, strict=True)]


def _erase_unused(pointers: list[Inst]) -> None:
    for pointer in reversed(pointers):
        if not pointer.users:
            pointer.erase()
