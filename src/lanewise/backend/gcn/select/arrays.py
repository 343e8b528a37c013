"""Selects the accesses of arrays that live in VGPRs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn.mir import Virtual
from lanewise.backend.gcn.select.emitter import Pieces
from lanewise.backend.gcn.select.selector import Handlers, Selector, dwords_of
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.isa.instruction import M0, Reg

_INDEX_SOURCE, _INDEX_RESULT = 1, 8  # The modes of s_set_gpr_idx_on.


def _begin(s: Selector, inst: Inst) -> None:
    s.arrays[inst.attr] = s.undefined(True, -(-inst.attr.size // 4))


@contextmanager
def _indexed(s: Selector, index: Value, last: int, mode: int) -> Iterator[bool]:
    """Make the moves inside relative to `index`. Yields whether they are `v_movrel`.

    A stray index is clamped, so that it cannot reach the registers of other values.
    """
    has_movrel = "v_movrels_b32" in s.opcodes
    with s.glued():
        if has_movrel:
            s.salu("s_min_u32", index, last, into=Reg(M0))
        else:
            s.salu("s_set_gpr_idx_on", s.salu("s_min_u32", index, last), mode)
        s.keep_last()
        yield has_movrel
        if not has_movrel:
            s.emit("s_set_gpr_idx_off").effect = True
        if s.inputs.usual_m0:
            s.emit("s_mov_b32", [Reg(M0)], [s.inputs.usual_m0]).effect = True


def _load(s: Selector, inst: Inst) -> Pieces:
    array, index, dwords = s.arrays[inst.attr], inst.args[0], dwords_of(inst.type)
    last = len(array) - dwords
    if isinstance(index, Const):
        return s.copy_of(array[min(index.bits, last) :][:dwords], vector=True)
    result = s.temps(True, dwords)
    with _indexed(s, index, last, _INDEX_SOURCE) as has_movrel:
        for offset, temp in enumerate(result):
            name = "v_movrels_b32" if has_movrel else "v_mov_b32"
            s.emit(name, [Virtual((temp,))], [Virtual(array[offset:])])
    return result


def _store(s: Selector, inst: Inst) -> None:
    array, index = s.arrays[inst.attr], inst.args[0]
    data = [piece for value in inst.args[1:] for piece in s.pieces(value)]
    last = len(array) - len(data)
    if isinstance(index, Const):
        for element, piece in zip(array[min(index.bits, last) :], data, strict=False):
            s.assign(element, piece)
        return
    sources = [s.vector(piece) for piece in data]
    with _indexed(s, index, last, _INDEX_RESULT) as has_movrel:
        for offset, source in enumerate(sources):
            rest = Virtual(array[offset:])
            s.emit("v_movreld_b32" if has_movrel else "v_mov_b32", [rest], [source, rest])


HANDLERS: Handlers = {
    machine.ARRAY_BEGIN: _begin,
    machine.ARRAY_LOAD: _load,
    machine.ARRAY_STORE: _store,
}
