"""Turns accesses to device memory and LDS into fetches, cached constants, RAT writes and LDS ops.

Needs legal accesses and resolved handles. Guarantees that every address has 32 bits.
"""

from __future__ import annotations

from functools import cached_property

from lanewise.analysis.aliasing import is_invariant
from lanewise.analysis.known_bits import KnownBits
from lanewise.backend.vliw import memory_ops as machine
from lanewise.backend.vliw.memory_ops import Fetch, Lds, Rat
from lanewise.backend.vliw.prepare.dwords import add, padded, replace_load, size_of, stored_dwords
from lanewise.backend.vliw.prepare.handles import Bindings, bound_of, offset_of
from lanewise.codeobject.vliw import slots
from lanewise.interface import DESCRIPTOR_BYTES, Kind
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Scope, Space
from lanewise.ir.builder import Builder
from lanewise.ir.flags import INVARIANT, NO_UNSIGNED_WRAP
from lanewise.ir.nodes import Const, Function, Inst, Undef, Value, const, undef
from lanewise.ir.types import B32, B64, VOID, vector_of
from lanewise.isa.vliw.traits import Encoding, Traits
from lanewise.passes.context import PassContext

_FETCH_OFFSETS = range(1 << 16)
_CACHED_BYTES = 1 << 16
_SIZE_FIELD = 8  # The byte of a buffer's descriptor.
_ATOMICS = {
    **{name: name.upper() for name in ("add", "sub", "and", "or", "xor")},
    "smin": "MIN_INT",
    "smax": "MAX_INT",
    "umin": "MIN_UINT",
    "umax": "MAX_UINT",
    "exchange": "XCHG",
}
_LDS_READS = {1: "LDS_UBYTE_READ_RET", 2: "LDS_USHORT_READ_RET", 4: "LDS_READ_RET"}
_LDS_WRITES = {1: "LDS_BYTE_WRITE", 2: "LDS_SHORT_WRITE", 4: "LDS_WRITE"}


def lower_memory(function: Function, context: PassContext) -> bool:
    lowering = _Lowering(function, context)
    b = lowering.b
    for inst in function.instructions():
        if inst.op is ops.BUFFER_SIZE:
            inst.replace_with(buffer_size(b.at(inst), inst.args[0]))
        elif isinstance(inst.attr, Access):
            b.at(inst)
            if inst.attr.space is Space.SHARED:
                _in_lds(b, inst)
            elif inst.op is ops.LOAD:
                lowering.load(inst)
            else:
                lowering.write(inst)
    return True


def descriptor_word(b: Builder, handle: Value, byte: int) -> Value:
    index, element = bound_of(handle)
    binding = b.module.interface.bindings[index]
    if binding.count is None:
        return _cached(b, slots.ARGUMENT_BUFFER, binding.offset + byte)
    table = _cached(b, slots.ARGUMENT_BUFFER, binding.offset)
    how = Fetch(slots.GLOBAL_RESOURCE, 4, element * DESCRIPTOR_BYTES[binding.kind] + byte)
    return b.insert(machine.FETCH, B32, [table], how, INVARIANT)


def buffer_size(b: Builder, handle: Value) -> Value:
    return descriptor_word(b, handle, _SIZE_FIELD)


def rat_atomic(
    b: Builder, atomic: Inst, rat: int, index: list[Value], data: list[Value], traits: Traits
) -> None:
    channels = padded(data[-1:])
    if len(data) > 1:
        channels[2 if traits.encoding is Encoding.CAYMAN else 3] = data[0]
    name = _ATOMICS.get(atomic.attr.operation, "CMPXCHG_INT")
    if atomic.users or name == "XCHG":
        channels[1] = b.insert(machine.RETURN_INDEX, B32)
        args = [*padded(index), *channels]
        atomic.replace_with(b.insert(machine.RAT_ATOMIC, B32, args, Rat(rat, f"{name}_RTN")))
    else:
        b.insert(machine.RAT_WRITE, VOID, [*padded(index), *channels], Rat(rat, name))
        atomic.erase()


def _cached(b: Builder, buffer: int, byte: int) -> Value:
    return b.insert(machine.CACHED, B32, attr=(buffer, byte // 4))


def _is_volatile(access: Access) -> bool:
    return access.volatile or access.scope > Scope.LANE


def _in_lds(b: Builder, inst: Inst) -> None:
    def address(byte: int) -> Value:
        return add(b, inst.args[0], inst.attr.offset + byte)

    if inst.op is ops.ATOMIC:
        name = _ATOMICS.get(inst.attr.operation, "CMP_XCHG")
        plain = {"XCHG": "WRITE", "CMP_XCHG": "CMP_STORE"}.get(name, name)
        how = Lds(f"LDS_{name}_RET" if inst.users else f"LDS_{plain}")
        args = [address(0), *inst.args[1:]]
        inst.replace_with(b.insert(machine.LDS_UPDATE, B32 if inst.users else VOID, args, how))
        return
    size = size_of(inst)
    if inst.op is ops.LOAD:
        how = Lds(_LDS_READS[min(size, 4)], _is_volatile(inst.attr))
        reads = [b.insert(machine.LDS_READ, B32, [address(at)], how) for at in range(0, size, 4)]
        replace_load(b, inst, reads)
        return
    dwords = stored_dwords(b, inst)
    for at in range(0, len(dwords), 2):
        pair = dwords[at : at + 2]
        how = Lds("LDS_WRITE_REL" if len(pair) == 2 else _LDS_WRITES[min(size, 4)])
        b.insert(machine.LDS_UPDATE, VOID, [address(4 * at), *pair], how)
    inst.erase()


class _Lowering:
    def __init__(self, function: Function, context: PassContext) -> None:
        assert context.options.target.vliw is not None
        self.b = context.builder(function)
        self._traits = context.options.target.vliw
        self._context = context
        self._bindings = Bindings(context.module)
        # The upper half of each address that the launch passes, which is zero.
        self._upper_halves = {
            binding.offset + 4
            for binding in context.module.interface.bindings
            if binding.kind in (Kind.POINTER, Kind.PRINTF)
        }
        self._lowest: dict[Value, int] = {}  # Of the offsets at which each pointer is read.
        for inst in function.instructions():
            if inst.op is ops.LOAD:
                pointer = inst.args[0]
                self._lowest[pointer] = min(self._lowest.get(pointer, 0), inst.attr.offset)

    @cached_property
    def _known(self) -> KnownBits:
        context = self._context
        return KnownBits(self.b.function, context.module.interface, context.options.wave_size)

    def load(self, load: Inst) -> None:
        b, pointer, space = self.b, load.args[0], load.attr.space
        address, offset, size = self._address(load), load.attr.offset, size_of(load)
        buffer = slots.ARGUMENT_BUFFER if space is Space.ARGUMENT else None
        if space is Space.BUFFER:
            buffer = self._bindings.slots.constant_buffers.get(bound_of(pointer))
        if buffer is not None and isinstance(address, Const):
            start = address.bits + offset & B32.mask
            if start + size <= _CACHED_BYTES:
                replace_load(b, load, self._constants(buffer, start, size))
                return
        if space is Space.BUFFER:
            resource = self._bindings.resource(pointer)
        else:
            resource = slots.GLOBAL_RESOURCE if buffer is None else slots.ARGUMENT_RESOURCE
        # Reads before a pointer share one subtraction. An offset into a buffer might go negative.
        added = min(self._lowest.get(pointer, 0) if pointer.type is B64 else 0, offset)
        if offset - added + size not in _FETCH_OFFSETS or self._may_wrap(pointer, address):
            added = offset
        address, flags = add(b, address, added), INVARIANT * is_invariant(load)
        dwords: list[Value] = []
        for at in range(0, size, 16):
            how = Fetch(resource, min(size - at, 16), offset - added + at, _is_volatile(load.attr))
            type = vector_of(B32, -(-how.size // 4))
            dwords += b.members(b.insert(machine.FETCH, type, [address], how, flags))
        replace_load(b, load, dwords)

    def write(self, inst: Inst) -> None:
        b, is_buffer = self.b, inst.attr.space is Space.BUFFER
        rat = self._bindings.rat(inst.args[0]) if is_buffer else slots.GLOBAL_RAT
        if inst.op is ops.ATOMIC:
            rat_atomic(b, inst, rat, [self._dword_index(inst)], inst.args[1:], self._traits)
            return
        size, index, dwords = size_of(inst), self._dword_index(inst), stored_dwords(b, inst)
        if size < 4:
            address = add(b, self._address(inst), inst.attr.offset)
            shift = b(ops.SHL, address, 3) if inst.attr.align < 4 else const(B32, 0)
            bits, mask = (b(ops.SHL, it, shift) for it in (dwords[0], const(B32, 256**size - 1)))
            args = [*padded([index]), bits, undef(B32), undef(B32), mask]
            b.insert(machine.RAT_WRITE, VOID, args, Rat(rat, "MSKOR"))
        for at in range(0, size // 4, 4):
            if not all(isinstance(dword, Undef) for dword in dwords[at : at + 4]):
                args = [*padded([add(b, index, at)]), *padded(dwords[at : at + 4])]
                b.insert(machine.RAT_WRITE, VOID, args, Rat(rat, "STORE_RAW"))
        inst.erase()

    def _constants(self, buffer: int, start: int, size: int) -> list[Value]:
        b = self.b
        if skipped := start % 4:
            dwords = []
            for at in range(0, size, 4):
                dword = b(ops.LSHR, _cached(b, buffer, start + at), 8 * skipped)
                if skipped + size - at > 4:
                    rest = b(ops.SHL, _cached(b, buffer, start + at + 4), 32 - 8 * skipped)
                    dword = b(ops.OR, dword, rest)
                dwords.append(dword)
            return dwords
        zeros = self._upper_halves if buffer == slots.ARGUMENT_BUFFER else set()
        return [
            const(B32, 0) if byte in zeros else _cached(b, buffer, byte)
            for byte in range(start, start + size, 4)
        ]

    def _address(self, access: Inst) -> Value:
        """Without the access's own offset."""
        if access.attr.space is Space.BUFFER:
            return offset_of(self.b, access.args[0])
        return self.b.resize(access.args[0], B32)

    def _may_wrap(self, pointer: Value, address: Value) -> bool:
        """An offset into a buffer may be negative until its constant is added."""
        if pointer.type is B64 or (isinstance(pointer, Inst) and pointer.flags & NO_UNSIGNED_WRAP):
            return False
        return self._known.unsigned_bits(address) == 32

    def _dword_index(self, access: Inst) -> Value:
        b, pointer, offset = self.b, access.args[0], access.attr.offset
        if access.attr.align >= 4 and offset % 4 == 0:
            if pointer.type is B64:
                return add(b, self._quarter_of_pointer(pointer), offset // 4)
            address = self._address(access)
            if offset >= 0 and not self._may_wrap(pointer, address):
                return add(b, self._quarter(address) or b(ops.LSHR, address, 2), offset // 4)
        return b(ops.LSHR, add(b, self._address(access), offset), 2)

    def _quarter_of_pointer(self, pointer: Value) -> Value:
        """Where no fetch needs the address in bytes, an index need not be scaled up and down."""
        b = self.b
        only_written = pointer.op is ops.PTRADD and pointer not in self._lowest
        if only_written and (step := self._quarter(pointer.args[1])):
            return b(ops.IADD, self._quarter_of_pointer(pointer.args[0]), step)
        return b(ops.LSHR, b.resize(pointer, B32), 2)

    def _quarter(self, offset: Value) -> Value | None:
        """A quarter of a 64-bit offset modulo 2^32, or of an unsigned 32-bit one; if it is free."""
        b = self.b
        if isinstance(offset, Const):
            number = offset.signed if offset.type is B64 else offset.bits
            return None if number % 4 else const(B32, number // 4)
        if not isinstance(offset, Inst):
            return None
        if offset.op is ops.ZEXT and offset.args[0].type is B32:
            return self._quarter(offset.args[0])
        if offset.op is not ops.SHL or not isinstance(by := offset.args[1], Const):
            return None
        shift, index = by.bits % offset.type.bits, offset.args[0]
        exact = offset.type is B64 or offset.flags & NO_UNSIGNED_WRAP
        if not 2 <= shift < 32 or not (exact or self._known.unsigned_bits(index) + shift <= 32):
            return None
        index = b.resize(index, B32)
        return b(ops.SHL, index, shift - 2) if shift > 2 else index
