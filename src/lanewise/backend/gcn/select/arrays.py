"""Selects the accesses of arrays that live in VGPRs."""

from __future__ import annotations

from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn.mir import Virtual
from lanewise.backend.gcn.select.emitter import Pieces
from lanewise.backend.gcn.select.selector import Handlers, Selector, dwords_of
from lanewise.ir.nodes import Const, Inst
from lanewise.isa.instruction import M0, Reg


def _begin(s: Selector, inst: Inst) -> None:
    s.arrays[inst.attr] = s.undefined(True, -(-inst.attr.size // 4))


def _window(s: Selector, inst: Inst, dwords: int) -> tuple[Virtual, int | None]:
    """The array, and the first element if that is known; otherwise M0 is set to it.

    A stray index is clamped, so that it cannot reach the registers of other values.
    """
    array, index = s.arrays[inst.attr], inst.args[0]
    last = len(array) - dwords
    if isinstance(index, Const):
        return array, min(index.bits, last)
    s.salu("s_min_u32", index, last, into=Reg(M0))
    s.block.instructions[-1].effect = True
    return array, None


def _load(s: Selector, inst: Inst) -> Pieces:
    result = s.temps(True, dwords_of(inst.type))
    with s.glued():
        array, first = _window(s, inst, len(result))
        for offset, temp in enumerate(result):
            if first is None:
                s.emit("v_movrels_b32", [Virtual((temp,))], [Virtual(array[offset:])])
            else:
                s.assign(temp, array[first + offset])
    return result


def _store(s: Selector, inst: Inst) -> None:
    data = [piece for value in inst.args[1:] for piece in s.pieces(value)]
    with s.glued():
        array, first = _window(s, inst, len(data))
        for offset, piece in enumerate(data):
            if first is None:
                rest = Virtual(array[offset:])
                s.emit("v_movreld_b32", [rest], [s.vector(piece), rest])
            else:
                s.assign(array[first + offset], piece)


HANDLERS: Handlers = {
    machine.ARRAY_BEGIN: _begin,
    machine.ARRAY_LOAD: _load,
    machine.ARRAY_STORE: _store,
}
