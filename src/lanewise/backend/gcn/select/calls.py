"""Selects calls, and a function's entry and return, by the rules in `convention`."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.backend.gcn import mir
from lanewise.backend.gcn.convention import RETURN_ADDRESS
from lanewise.backend.gcn.mir import Virtual
from lanewise.backend.gcn.select.emitter import Pieces
from lanewise.backend.gcn.select.memory import symbol_address
from lanewise.backend.gcn.select.selector import Handlers, Mask, Selector, dwords_of
from lanewise.ir import ops
from lanewise.ir.nodes import Function, Inst, Value
from lanewise.ir.types import B1, Type
from lanewise.isa.instruction import VGPR0


def enter(s: Selector) -> None:
    arrived = s.fixed_temps(VGPR0, sum(map(dwords_of, s.ir_function.parameters)))
    return_address = s.fixed_temps(RETURN_ADDRESS, 2)
    s.function.parameters = [return_address, *(Virtual((temp,)) for temp in arrived)]
    s.return_address = s.copy_of(return_address, vector=False)
    s.parameters = s.copy_of(arrived, vector=True)


def leave(s: Selector, end: Inst) -> None:
    if s.function.is_kernel:
        s.emit("s_endpgm").effect = True
    else:
        results = _pass(s, _dwords(s, end.args))
        s.emit("s_setpc_b64", [], [s.scalar(s.return_address), *results]).effect = True


def received(s: Selector, type: Type, dwords: Pieces) -> Pieces | Mask:
    """A boolean travels as 0 or 1."""
    return Mask(s.valu("v_cmp_ne_u32", 0, dwords), within=s.lanes) if type is B1 else dwords


def _dwords(s: Selector, values: Sequence[Value]) -> Pieces:
    dwords: Pieces = ()
    for value in values:
        if value.type is B1:
            mask = s.mask(value)
            dwords += s.valu("v_cndmask_b32", int(mask.inverted), int(not mask.inverted), mask.bits)
        else:
            dwords += s.pieces(value)
    return dwords


def _pass(s: Selector, dwords: Pieces) -> list[Virtual]:
    return [s.in_register(VGPR0 + index, dword) for index, dword in enumerate(dwords)]


def _parameter(s: Selector, inst: Inst) -> Pieces | Mask:
    start = sum(map(dwords_of, s.ir_function.parameters[: inst.attr]))
    return received(s, inst.type, s.parameters[start : start + dwords_of(inst.type)])


def _call(s: Selector, inst: Inst) -> Pieces | Mask:
    callee: Function = inst.attr
    reenters = s.linkage.can_come_back(s.ir_function, callee)
    address = symbol_address(s, s.linkage.callees[callee].symbol, may_precede=reenters)
    arguments = _dwords(s, inst.args)
    results = range(VGPR0, VGPR0 + dwords_of(inst.type))
    clobbers = [] if reenters else s.linkage.clobbers(callee)
    others = [r for r in clobbers if r not in results and r - RETURN_ADDRESS not in (0, 1)]
    with s.glued():
        written = [s.fixed_temps(register) for register in (*results, *others)]
        uses = [s.scalar(address), *_pass(s, arguments)]
        call = s.emit(mir.CALL, [s.fixed_temps(RETURN_ADDRESS, 2), *written], uses)
        result = s.copy_of(tuple(temps[0] for temps in written[: len(results)]), vector=True)
    call.effect, call.reenters = True, reenters
    call.loads = call.stores = mir.ALL_MEMORY
    s.block.needs_lanes = True
    s.forget_results()
    return received(s, inst.type, result)


HANDLERS: Handlers = {ops.CALL: _call, ops.PARAMETER: _parameter}
