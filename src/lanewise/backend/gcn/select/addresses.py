"""Fits a pointer and a constant offset to the address operands of each kind of instruction."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.backend.gcn.mir import Operand, Virtual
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
from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.flags import NO_UNSIGNED_WRAP
from lanewise.ir.integers import signed
from lanewise.ir.nodes import Inst, Value
from lanewise.isa.targets import Feature

_BUFFER_OFFSETS = 1 << 12
_FLAT_OFFSETS = 1 << 11  # Either side of zero.
_LDS_OFFSETS = 1 << 16
_SCALAR_OFFSETS = 1 << 20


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
    return _global(s, *_base_and_index(s, space, pointer), offset)


def scalar_place(s: Selector, space: Space, pointer: Value, offset: int) -> Place:
    """The scalar unit drops the low two bits of each part of an address, and never wraps."""
    fits = 0 <= offset < _SCALAR_OFFSETS and offset % 4 == 0
    if space is Space.BUFFER:
        family, base, index = "s_buffer", s.pieces(pointer)[:4], s.pieces(pointer)[4:]
        if constant_of(index) is not None or not (fits and _cannot_wrap(s, pointer)):
            index, offset = _add(s, index, offset), 0
    else:
        family, (base, index) = "s", _base_and_index(s, space, pointer)
        if space is not Space.ARGUMENT and index != (ZERO,) and ~s.known.zeros(pointer.args[1]) & 3:
            base, index = s.pieces(pointer), (ZERO,)
        if not fits and space is Space.ARGUMENT:
            index, offset = _add(s, index, offset), 0
        elif not fits:
            base, offset = wide.add(s, base, offset), 0
    constant = constant_of(index)
    if constant is not None and offset + constant < _SCALAR_OFFSETS:
        return Place(family, [s.scalar(base), None], [], _offset(offset + constant))
    return Place(family, [s.scalar(base), s.scalar(index)], [], _offset(offset))


def _offset(offset: int) -> dict[str, int]:
    return {"offset": offset} if offset else {}


def _add(s: Selector, index: Source, constant: int) -> Pieces:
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


def _global(s: Selector, base: Pieces, index: Pieces, offset: int) -> Place:
    near = (offset + _FLAT_OFFSETS) % (2 * _FLAT_OFFSETS) - _FLAT_OFFSETS
    far = offset - near
    if is_vector(base):
        return Place("global", [s.vector(wide.add(s, base, far))], [None], _offset(near))
    if index == (ZERO,) and 0 <= far <= DWORD:
        index, far = s.pieces(far), 0
    return Place("global", [s.vector(index)], [s.scalar(wide.add(s, base, far))], _offset(near))


def _buffer(s: Selector, pointer: Value, offset: int) -> Place:
    descriptor, index = s.scalar(s.pieces(pointer)[:4]), s.pieces(pointer)[4:]
    if (known := constant_of(index)) is not None:
        index, offset = (ZERO,), known + offset & DWORD
    if is_vector(index):
        near = offset % _BUFFER_OFFSETS
        address = s.vector(_add(s, index, offset - near))
        return Place("buffer", [], [address, descriptor, ZERO], {"offen": 1} | _offset(near))
    # A scalar offset does not wrap with the constant, as a vector one does.
    safe = offset >= 0 and (index == (ZERO,) or _cannot_wrap(s, pointer))
    near = offset % _BUFFER_OFFSETS if safe else 0
    index = _add(s, index, offset - near)
    soffset = ZERO if index == (ZERO,) else s.scalar(index)
    return Place("buffer", [], [None, descriptor, soffset], _offset(near))


def _split_constant(s: Selector, pointer: Value, offset: int) -> tuple[Source, int]:
    """Move a variable's fixed address from the pointer into the offset."""
    if (whole := constant_of(s.pieces(pointer))) is not None:
        return 0, signed(whole + offset & DWORD, 32)
    if pointer.op is ops.PTRADD and (base := constant_of(s.pieces(pointer.args[0]))) is not None:
        return pointer.args[1], signed(base + offset & DWORD, 32)
    return pointer, offset


def _lds(s: Selector, pointer: Value, offset: int) -> Place:
    index, offset = _split_constant(s, pointer, offset)
    near = offset if 0 <= offset < _LDS_OFFSETS else 0
    return Place("ds", [s.vector(_add(s, index, offset - near))], [], _offset(near))


def _scratch(s: Selector, pointer: Value, offset: int) -> Place:
    index, offset = _split_constant(s, pointer, offset)
    # The hardware adds the offset without wrapping, so the register must not be negative.
    positive = not isinstance(index, Value) or s.known.unsigned_bits(index) < 32
    near = offset % _FLAT_OFFSETS if positive and offset >= 0 else 0
    rest = _add(s, index, offset - near)
    if is_vector(rest):
        return Place("scratch", [s.vector(rest)], [None], _offset(near))
    base: Virtual | None = None
    if rest != (ZERO,) or not s.target.has(Feature.SCRATCH_OFFSET_ONLY):
        base = s.scalar(rest)
    return Place("scratch", [None], [base], _offset(near))
