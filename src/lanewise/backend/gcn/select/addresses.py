"""Fits a pointer and a constant offset to the address operands of each kind of instruction."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.backend.gcn.mir import Operand
from lanewise.backend.gcn.scratch import scratch_reach
from lanewise.backend.gcn.select import wide
from lanewise.backend.gcn.select.emitter import (
    DWORD,
    ZERO,
    Pieces,
    Source,
    constant_of,
    is_vector,
)
from lanewise.backend.gcn.select.integers import dword_op
from lanewise.backend.gcn.select.selector import Selector
from lanewise.codeobject.program import Input
from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.flags import NO_UNSIGNED_WRAP
from lanewise.ir.integers import signed
from lanewise.ir.nodes import Inst, Value
from lanewise.isa.encode import offset_range
from lanewise.isa.instruction import NULL, Imm, Reg
from lanewise.isa.targets import Feature

_LDS_OFFSETS = 1 << 16
_UNBOUNDED_DWORDS = (Imm(DWORD), Imm(0xF000))  # Ends a descriptor of 4 GiB of untyped memory.


class Place(NamedTuple):
    """An address as operands. A store's data goes between `before` and `after`."""

    family: str  # How its instructions' names begin.
    before: list[Operand]
    after: list[Operand]
    modifiers: dict[str, int]

    def operands(self, *data: Operand) -> list[Operand]:
        return [*self.before, *data, *self.after]


def vector_place(s: Selector, space: Space, pointer: Value, offset: int) -> Place:
    if space is Space.BUFFER:
        return _buffer(s, pointer, offset)
    if space is Space.SHARED:
        return _lds(s, pointer, offset)
    if space is Space.PRIVATE:
        return _scratch(s, pointer, offset)
    if space is Space.GENERIC:
        # The address alone picks the aperture, so it must be whole.
        return Place("flat", [s.vector(wide.add(s, pointer, offset))], [], {})
    return global_place(s, *_base_and_index(s, space, pointer), offset)


def scalar_place(s: Selector, space: Space, pointer: Value, offset: int) -> Place:
    """The scalar unit drops the low two bits of each part of an address, and never wraps."""
    fits = 0 <= offset < _scalar_reach(s) and offset % 4 == 0
    if space is Space.BUFFER:
        family, base, index = "s_buffer", s.pieces(pointer)[:4], s.pieces(pointer)[4:]
        fits = fits and _cannot_wrap(s, pointer)
    else:
        family, (base, index) = "s", _base_and_index(s, space, pointer)
        if space is not Space.ARGUMENT and index != (ZERO,) and ~s.known.zeros(pointer.args[1]) & 3:
            base, index = s.pieces(pointer), (ZERO,)
    fits = fits and (index == (ZERO,) or s.target.has(Feature.SMEM_OFFSET_AND_REGISTER))
    wraps = space is Space.BUFFER or space is Space.ARGUMENT
    if wraps and (not fits or constant_of(index) is not None):
        index, offset = add_constant(s, index, offset), 0
    elif not fits:
        base, offset = wide.add(s, base, offset), 0
    return indexed_scalar_place(s, family, base, index, offset)


def indexed_scalar_place(
    s: Selector, family: str, base: Pieces, index: Pieces, offset: int
) -> Place:
    constant = constant_of(index)
    if constant is not None and offset + constant in range(0, _scalar_reach(s), 4):
        return Place(family, [s.scalar(base), None], [], _offset(offset + constant))
    return Place(family, [s.scalar(base), s.scalar(index)], [], _offset(offset))


def _scalar_reach(s: Selector) -> int:
    return min(_reach(s, "s_buffer_load_dword").stop, 1 << 20)


def _reach(s: Selector, name: str) -> range:
    return offset_range(s.opcodes[name], s.target)


def _offset(offset: int) -> dict[str, int]:
    return {"offset": offset} if offset else {}


def add_constant(s: Selector, index: Source, constant: int) -> Pieces:
    pieces = s.pieces(index)
    known = constant_of(pieces)
    if known is not None:
        return s.pieces(known + constant)
    return dword_op(s, ops.IADD, not is_vector(pieces), pieces, constant)


def _cannot_wrap(s: Selector, pointer: Value) -> bool:
    if not isinstance(pointer, Inst) or pointer.op is not ops.PTRADD:
        return False
    base, index = pointer.args
    small = base.op is ops.RESOURCE and s.known.unsigned_bits(index) < 32
    return small or bool(pointer.flags & NO_UNSIGNED_WRAP)


def _base_and_index(s: Selector, space: Space, pointer: Value) -> tuple[Pieces, Pieces]:
    """Split a 64-bit address into a scalar base and an unsigned 32-bit index, where it can be."""
    if space is Space.ARGUMENT:
        return s.arguments.pointer, s.pieces(pointer)
    if pointer.op is ops.PTRADD:
        base, index = pointer.args
        block = s.source.block if s.source else None
        if not is_vector(s.pieces(base)) and s.known.unsigned_bits(index, block) <= 32:
            return s.pieces(base), s.pieces(index)[:1]
    return s.pieces(pointer), (ZERO,)


def global_place(s: Selector, base: Pieces, index: Pieces, offset: int) -> Place:
    if s.target.has(Feature.BUFFER_ADDR64):
        return _global_as_buffer(s, base, index, offset)
    if not s.target.has(Feature.GLOBAL_INSTS):
        address = wide.add(s, wide.add(s, base, offset), (*index, ZERO))
        return Place("flat", [s.vector(address)], [], {})
    reach = _reach(s, "global_load_dword")
    near = (offset - reach.start) % len(reach) + reach.start
    far = offset - near
    if is_vector(base):
        return Place("global", [s.vector(wide.add(s, base, far))], [None], _offset(near))
    if index == (ZERO,) and 0 <= far <= DWORD:
        index, far = s.pieces(far), 0
    return Place("global", [s.vector(index)], [s.scalar(wide.add(s, base, far))], _offset(near))


def _global_as_buffer(s: Selector, base: Pieces, index: Pieces, offset: int) -> Place:
    near = offset % len(_reach(s, "buffer_load_dword"))
    base = wide.add(s, base, offset - near)
    address: Operand = None
    if is_vector(base):
        address, base, mode = s.vector(base), (ZERO, ZERO), {"addr64": 1}
    elif index != (ZERO,):
        address, mode = s.vector(index), {"offen": 1}
    else:
        mode = {}
    descriptor = s.remember(
        ("descriptor", base), lambda: s.copy_of(base + _UNBOUNDED_DWORDS, False)
    )
    return Place("buffer", [], [address, s.scalar(descriptor), ZERO], mode | _offset(near))


def no_scalar_offset(s: Selector) -> Operand:
    return Reg(NULL) if s.target.has(Feature.SOFFSET_NEEDS_REGISTER) else ZERO


def _buffer(s: Selector, pointer: Value, offset: int) -> Place:
    descriptor, index = s.scalar(s.pieces(pointer)[:4]), s.pieces(pointer)[4:]
    reach = len(_reach(s, "buffer_load_dword"))
    if (known := constant_of(index)) is not None:
        index, offset = (ZERO,), known + offset & DWORD
    if index == (ZERO,) and offset < reach:
        return Place("buffer", [], [None, descriptor, no_scalar_offset(s)], _offset(offset))
    if is_vector(index) or s.target.has(Feature.SOFFSET_UNCHECKED):
        near = offset % reach if offset >= 0 else 0
        operands = [
            s.vector(add_constant(s, index, offset - near)),
            descriptor,
            no_scalar_offset(s),
        ]
        return Place("buffer", [], operands, {"offen": 1} | _offset(near))
    # A scalar offset does not wrap with the constant, as a vector one does.
    safe = offset >= 0 and (index == (ZERO,) or _cannot_wrap(s, pointer))
    near = offset % reach if safe else 0
    soffset = s.scalar(add_constant(s, index, offset - near))
    return Place("buffer", [], [None, descriptor, soffset], _offset(near))


def _split_constant(s: Selector, pointer: Value, offset: int) -> tuple[Source, int]:
    """Move a variable's fixed address from the pointer into the offset."""
    if (whole := constant_of(s.pieces(pointer))) is not None:
        return 0, signed(whole + offset & DWORD, 32)
    if pointer.op is ops.PTRADD and (base := constant_of(s.pieces(pointer.args[0]))) is not None:
        return pointer.args[1], signed(base + offset & DWORD, 32)
    return pointer, offset


def _is_not_negative(s: Selector, index: Source) -> bool:
    block = s.source.block if s.source else None
    return not isinstance(index, Value) or s.known.unsigned_bits(index, block) < 32


def _lds(s: Selector, pointer: Value, offset: int) -> Place:
    index, offset = _split_constant(s, pointer, offset)
    folds = not s.target.has(Feature.LDS_NEGATIVE_BASE_BUG) or _is_not_negative(s, index)
    near = offset if folds and 0 <= offset < _LDS_OFFSETS else 0
    return Place("ds", [s.vector(add_constant(s, index, offset - near))], [], _offset(near))


def _scratch(s: Selector, pointer: Value, offset: int) -> Place:
    index, offset = _split_constant(s, pointer, offset)
    # The hardware adds the offset without wrapping, so the register must not be negative.
    near = offset % scratch_reach(s.target) if offset >= 0 and _is_not_negative(s, index) else 0
    rest = add_constant(s, index, offset - near)
    if not s.target.has(Feature.SCRATCH_INSTS):
        address, mode = (None, {}) if rest == (ZERO,) else (s.vector(rest), {"offen": 1})
        operands: list[Operand] = [address, s.inputs.scalars[Input.SCRATCH_DESCRIPTOR], ZERO]
        return Place("buffer", [], operands, mode | _offset(near))
    if is_vector(rest):
        return Place("scratch", [s.vector(rest)], [None], _offset(near))
    bare = rest == (ZERO,) and s.target.has(Feature.SCRATCH_OFFSET_ONLY)
    return Place("scratch", [None], [None if bare else s.scalar(rest)], _offset(near))
