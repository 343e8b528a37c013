"""Gives every variable its place: private ones in scratch, shared ones in LDS, the rest as data.

Scratch moves rows of four dwords, with the channels fixed in the instruction; so where an index
can reach any dword, each row holds only one.

Needs legal accesses. Guarantees that no `address` and no private access is left, and that
`module.variables` has one variable for each memory, of its whole size.
"""

from __future__ import annotations

from lanewise.backend.common.frame import check_limits, place
from lanewise.backend.vliw import memory_ops as machine
from lanewise.backend.vliw.memory_ops import Row
from lanewise.backend.vliw.prepare.dwords import add, padded
from lanewise.backend.vliw.prepare.rows import ROW_BYTES, by_dwords, locate, row_bytes
from lanewise.codeobject.vliw.slots import constant_data_symbol
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Function, Inst, Value, const, undef
from lanewise.ir.types import B32, B64, VOID, vector_of
from lanewise.passes.context import PassContext


def place_variables(function: Function, context: PassContext) -> bool:
    b = context.builder(function)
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


def _move_to_scratch(b: Builder, size: int) -> int:
    """Gives the bytes of scratch that it takes."""
    accesses = [
        inst
        for inst in b.function.instructions()
        if isinstance(inst.attr, Access) and inst.attr.space is Space.PRIVATE
    ]
    stride = row_bytes(accesses, ROW_BYTES)
    for access in accesses:
        _through_scratch(b.at(access), access, stride)
    return max(-(-size // stride), bool(accesses)) * ROW_BYTES


def _through_scratch(b: Builder, access: Inst, stride: int) -> None:
    index, first, channel, shift = locate(b, access, stride)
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

    by_dwords(b, access, shift, read, write)
