"""Gives every variable its place: private ones in registers or scratch, shared ones in LDS.

A private array stays in registers if its address goes nowhere else and there is room. It is cut
into columns, one for each dword of its element, so that one index in AR serves them all. Scratch
moves rows of four dwords, with the channels fixed in the instruction; so where an index can reach
any dword, each row holds only one.

Needs legal accesses. Guarantees that no `address` and no private access is left, and that
`module.variables` has one variable for each memory, of its whole size.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from math import gcd
from typing import NamedTuple

from lanewise.analysis.known_bits import KnownBits
from lanewise.analysis.linear import Sum, linear, split_pointer
from lanewise.backend.common.frame import check_limits, place
from lanewise.backend.vliw import memory_ops as machine
from lanewise.backend.vliw.memory_ops import Column, Element, Row
from lanewise.backend.vliw.prepare.dwords import add, padded, replace_load, size_of, stored_dwords
from lanewise.codeobject.vliw.slots import constant_data_symbol
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Function, Inst, Value, const, undef
from lanewise.ir.types import B32, B64, VOID, vector_of
from lanewise.isa.vliw.occupancy import gpr_limit
from lanewise.passes.context import PassContext
from lanewise.passes.private_arrays import find_arrays

ROW_BYTES = 16
_MOST_ARRAY_GPRS = 64
_OTHER_GPRS = 16  # What arrays leave for the shader's other values.


class _Place(NamedTuple):
    """An address, as `variable + row` whole rows and some bytes."""

    variable: Value
    row: int
    channel: int
    shift: Value  # In bits, within the dword, modulo 32.


def place_variables(function: Function, context: PassContext) -> bool:
    b = context.builder(function)
    if context.options.opt > 0:
        _index_in_registers(b, context)
    addresses = [inst for inst in function.instructions() if inst.op is ops.ADDRESS]
    used = dict.fromkeys(inst.attr for inst in addresses)
    offsets: dict[Variable, int] = {}
    shared, private, constant = (
        place(offsets, [variable for variable in used if variable.space is space])
        for space in (Space.SHARED, Space.PRIVATE, Space.CONSTANT)
    )
    contents = bytearray(constant)
    for inst in addresses:
        address: Value = const(B32, start := offsets[inst.attr])
        if inst.attr.space is Space.CONSTANT:
            contents[start : start + len(inst.attr.contents or b"")] = inst.attr.contents or b""
            base = b.resize(b.at(inst).insert(machine.CONSTANT_DATA, B32), B64)
            address = b.ptradd(base, start)
        inst.replace_with(address)
    scratch = _move_to_scratch(b, private)
    module, interface = context.module, context.module.interface
    lanes = interface.workgroup_lanes if interface.stage == "compute" else 1
    check_limits(module, context.options.target, shared, scratch, lanes)
    align = max([ROW_BYTES, *(v.align for v in used if v.space is Space.CONSTANT)])
    function.variables = []
    module.variables = [
        Variable("shared", Space.SHARED, shared),
        Variable("scratch", Space.PRIVATE, scratch),
        Variable(constant_data_symbol(interface), Space.CONSTANT, constant, align, bytes(contents)),
    ]
    return True


def _index_in_registers(b: Builder, context: PassContext) -> None:
    arrays, room = find_arrays(b.function), _array_gprs(context)
    known = KnownBits(b.function, context.module.interface, context.options.wave_size)
    channels = [0] * 4  # The rows that each has given away.
    columns: list[Column] = []
    for variable in sorted(arrays, key=lambda variable: variable.size):
        pointers, accesses = arrays[variable]
        stride = _row_bytes(accesses, 0) or 4
        stride = stride if stride < variable.size else 4
        length, taken = -(-variable.size // stride), list(channels)
        for _ in range(stride // 4):
            taken[taken.index(min(taken))] += length
        if max(taken) > room or any(size_of(access) > variable.size for access in accesses):
            continue
        channels = taken
        own = [Column(variable.name, len(columns) + n, length) for n in range(stride // 4)]
        columns += own
        for pointer in pointers:
            if pointer.op is ops.ADDRESS:
                pointer.replace_with(const(B32, 0))
        for access in accesses:
            _index(b.at(access), access, own, known)


def _array_gprs(context: PassContext) -> int:
    options, interface = context.options, context.module.interface
    lanes = interface.workgroup_lanes if interface.stage == "compute" else 1
    waves = max(-(-lanes // options.wave_size), options.min_waves or 1)
    gprs = min(gpr_limit(options.target, waves), options.max_vgprs or 2 * _MOST_ARRAY_GPRS)
    return min(max(gprs - _OTHER_GPRS, gprs // 3), _MOST_ARRAY_GPRS)


def _index(b: Builder, access: Inst, columns: list[Column], known: KnownBits) -> None:
    """A stray index is clamped, so that it cannot reach the registers of other values."""
    index, first, channel, shift = _locate(b, access, 4 * len(columns))
    length = columns[0].length
    last = max(length - 1 - (channel + (size_of(access) - 1) // 4) // len(columns), 0)
    if first < 0 or first + known.facts(index, access.block).umax > last:
        index, first = b(ops.UMIN, add(b, index, first), last), 0

    def element(dword: int) -> Element:
        row, column = divmod(channel + dword, len(columns))
        return Element(columns[column], min(first + row, length - 1))

    def read(count: int) -> list[Value]:
        return [b.insert(machine.ARRAY_READ, B32, [index], element(n)) for n in range(count)]

    def write(dwords: list[Value]) -> None:
        for n, dword in enumerate(dwords):
            b.insert(machine.ARRAY_WRITE, VOID, [index, dword], element(n))

    _by_dwords(b, access, shift, read, write)


def _move_to_scratch(b: Builder, size: int) -> int:
    """Gives the bytes of scratch that it takes."""
    accesses = [
        inst
        for inst in b.function.instructions()
        if isinstance(inst.attr, Access) and inst.attr.space is Space.PRIVATE
    ]
    stride = _row_bytes(accesses, ROW_BYTES)
    for access in accesses:
        _through_scratch(b.at(access), access, stride)
    return max(-(-size // stride), bool(accesses)) * ROW_BYTES


def _through_scratch(b: Builder, access: Inst, stride: int) -> None:
    index, first, channel, shift = _locate(b, access, stride)
    width = stride // 4

    def row(number: int) -> tuple[Value, Row]:
        if isinstance(index, Const):
            return index, Row(first + number)
        return add(b, index, first + number), Row(0)

    def read(count: int) -> list[Value]:
        dwords: list[Value] = []
        for number in range(-(-(channel + count) // width)):
            at, attr = row(number)
            loaded = b.insert(machine.SCRATCH_READ, vector_of(B32, 4), [at], attr)
            dwords += b.members(loaded)[:width]
        return dwords[channel:]

    def write(dwords: list[Value]) -> None:
        dwords = [*[undef(B32)] * channel, *dwords]
        for number, start in enumerate(range(0, len(dwords), width)):
            at, attr = row(number)
            b.insert(machine.SCRATCH_WRITE, VOID, [at, *padded(dwords[start:][:width])], attr)

    _by_dwords(b, access, shift, read, write)


def _by_dwords(
    b: Builder,
    access: Inst,
    shift: Value,
    read: Callable[[int], list[Value]],
    write: Callable[[list[Value]], None],
) -> None:
    size = size_of(access)
    if access.op is ops.LOAD:
        dwords = read(-(-size // 4))
        replace_load(b, access, dwords if size >= 4 else [b(ops.LSHR, dwords[0], shift)])
        return
    dwords = stored_dwords(b, access)
    if size < 4:
        mask = b(ops.SHL, const(B32, (1 << 8 * size) - 1), shift)
        dwords = [b(ops.BIT_SELECT, mask, b(ops.SHL, dwords[0], shift), read(1)[0])]
    write(dwords)
    access.erase()


def _sum_of(access: Inst) -> Sum:
    root, offsets = split_pointer(access.args[0])
    terms, constant = linear(*offsets, *[root] * (root.op is not ops.ADDRESS))
    return Sum(terms, constant + access.attr.offset)


def _row_bytes(accesses: Iterable[Inst], widest: int) -> int:
    """The most, dividing `widest`, that leaves each access at a fixed dword of its row."""
    for access in accesses:
        stride = gcd(*_sum_of(access).terms.values())
        widest = gcd(widest, max(access.attr.align, 4) if stride % 4 else stride)
    return widest


def _locate(b: Builder, access: Inst, stride: int) -> _Place:
    terms, constant = _sum_of(access)
    if any(scale % stride for scale in terms.values()):
        address = add(b, access.args[0], access.attr.offset)
        shift = b(ops.SHL, address, 3) if access.attr.align < 4 else const(B32, 0)
        return _Place(b(ops.LSHR, address, stride.bit_length() - 1), 0, 0, shift)
    parts = [
        _scaled(b, b.resize(value, B32, extension is ops.SEXT), scale // stride)
        for (value, extension), scale in terms.items()
    ]
    index = reduce(lambda x, y: b(ops.IADD, x, y), parts) if parts else const(B32, 0)
    row, byte = divmod(constant, stride)
    return _Place(index, row, byte // 4, const(B32, byte % 4 * 8))


def _scaled(b: Builder, value: Value, scale: int) -> Value:
    if scale < 0 or scale.bit_count() > 1:
        return b(ops.IMUL, value, scale)
    return b(ops.SHL, value, scale.bit_length() - 1) if scale > 1 else value
