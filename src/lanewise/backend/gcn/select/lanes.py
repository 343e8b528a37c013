"""Selects what a lane knows about its place, and the moves between lanes."""

from __future__ import annotations

from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn import mir
from lanewise.backend.gcn.inputs import GROUP_IDS
from lanewise.backend.gcn.mir import Virtual
from lanewise.backend.gcn.select.emitter import DWORD, ONES, ZERO, Pieces, is_vector
from lanewise.backend.gcn.select.integers import bit_field
from lanewise.backend.gcn.select.modifiers import fills_with_zero
from lanewise.backend.gcn.select.selector import Handlers, Selector
from lanewise.ir import ops
from lanewise.ir.attributes import System
from lanewise.ir.nodes import Inst
from lanewise.ir.types import BUFFER
from lanewise.isa.instruction import Imm
from lanewise.isa.targets import Feature

_GET_REAL_TIME = 0x83
_ZERO_FOR_IDLE_LANES = 2  # A permlane's BOUND_CTRL bit, kept in op_sel.


def _system(s: Selector, inst: Inst) -> Pieces:
    kind, axis = inst.attr
    if kind is System.LOCAL_ID:
        if s.target.has(Feature.PACKED_LOCAL_IDS) and s.inputs.local_id_dimensions > 1:
            return bit_field(s, False, s.inputs.local_ids[0], 10 * axis, 10, signed=False)
        return (s.inputs.local_ids[axis],)
    if kind is System.GROUP_ID:
        group_id = s.inputs.scalars[GROUP_IDS[axis]]
        if axis and s.target.has(Feature.ARCHITECTED_GROUP_IDS):
            return bit_field(s, True, group_id, 16 * (axis - 1), 16, signed=False)
        return group_id
    if kind is System.LANE_ID:
        return _bits_below(s, (ONES, ONES))
    if given := s.inputs.stage.vectors.get(inst.attr):
        return bit_field(s, False, given, 8, 4, False) if kind is System.SAMPLE_ID else given
    hidden = s.arguments.hidden_argument(kind, axis)
    byte = hidden.offset % 4
    dword = s.arguments.at(hidden.offset - byte, 1)
    return bit_field(s, True, dword, 8 * byte, 16, signed=False) if hidden.size == 2 else dword


def _bits_below(s: Selector, mask: Pieces) -> Pieces:
    count = s.valu("v_mbcnt_lo_u32_b32", mask[0], 0)
    return s.valu("v_mbcnt_hi_u32_b32", mask[1], count) if s.function.wave_size == 64 else count


def _read_first(s: Selector, inst: Inst) -> Pieces:
    pieces = s.pieces(inst.args[0])
    if inst.type is BUFFER:
        return (*s.scalar(pieces[:4]), ZERO)
    return s.scalar(pieces) if is_vector(pieces) else pieces


def _read_lane(s: Selector, inst: Inst) -> Pieces:
    value, lane = inst.args
    return tuple(
        s.valu("v_readlane_b32", piece, lane)[0] if is_vector((piece,)) else piece
        for piece in s.pieces(value)
    )


def _write_lane(s: Selector, inst: Inst) -> Pieces:
    result = s.copy_of(inst.args[0], vector=True)
    for temp, new in zip(result, s.scalar(inst.args[1]), strict=True):
        s.emit("v_writelane_b32", [Virtual((temp,))], [Virtual((new,)), Imm(inst.attr)])
    return result


def _dpp(s: Selector, inst: Inst) -> Pieces:
    value, fill = inst.args
    control, row_mask = inst.attr
    if fills_with_zero(inst):
        moves = (s.valu("v_mov_b32", t, dpp_ctrl=control, bound_ctrl=1) for t in s.vector(value))
        return tuple(move[0] for move in moves)
    result = s.copy_of(fill, vector=True)
    for target, source in zip(result, s.vector(value), strict=True):
        kept = Virtual((target,))
        s.emit("v_mov_b32", [kept], [Virtual((source,)), kept], dpp_ctrl=control, row_mask=row_mask)
    return result


def _cross_row(s: Selector, inst: Inst) -> Pieces:
    nibbles = [inst.attr & DWORD, inst.attr >> 32]
    selects = [ONES if half == DWORD else s.scalar(half) for half in nibbles]
    result: Pieces = ()
    for source in s.vector(inst.args[0]):
        target = s.undefined(vector=True)
        uses = [Virtual((source,)), *selects]
        s.emit("v_permlanex16_b32", [target], uses, op_sel=_ZERO_FOR_IDLE_LANES)
        result += target
    return result


def _permute(s: Selector, inst: Inst) -> Pieces:
    value, address = (s.vector(arg) for arg in inst.args)
    result = s.temps(True, len(value))
    for target, source in zip(result, value, strict=True):
        s.emit("ds_bpermute_b32", [Virtual((target,))], [address, Virtual((source,))])
    return result


def _swizzle(s: Selector, inst: Inst) -> Pieces:
    value = s.vector(inst.args[0])
    result = s.temps(True, len(value))
    for target, source in zip(result, value, strict=True):
        s.emit("ds_swizzle_b32", [Virtual((target,))], [Virtual((source,))], offset=inst.attr)
    return result


def _enter_whole_wave(s: Selector, inst: Inst) -> Pieces:
    value, identity = map(s.pieces, inst.args)
    if s.is_whole_wave(s.lanes):
        return value
    s.start_glue()
    s.forget_results()
    s.whole_wave = True
    s.whole_wave_saved = active = s.salu(s.mask_op("s_or_saveexec"), -1)
    s.keep_last()
    filled = (s.valu("v_cndmask_b32", *pair, active) for pair in zip(identity, value, strict=True))
    return tuple(temps[0] for temps in filled)


def _leave_whole_wave(s: Selector, inst: Inst) -> Pieces:
    pieces = s.pieces(inst.args[0])
    if not s.whole_wave:
        return pieces
    s.salu(s.mask_op("s_mov"), s.whole_wave_saved, into=s.exec)
    s.keep_last()
    s.whole_wave = False
    s.forget_results()
    result = s.copy_of(pieces, vector=True) if is_vector(pieces) else pieces
    s.end_glue()
    return result


def _clock(s: Selector, inst: Inst) -> Pieces:
    time = s.temps(False, 2)
    if "s_memtime" in s.opcodes:
        read = s.emit("s_memtime", [time])
    else:
        read = s.emit("s_sendmsg_rtn_b64", [time], [Imm(_GET_REAL_TIME)])
    read.effect, read.loads, read.stores = True, mir.ALL_MEMORY, mir.ALL_MEMORY
    return time


HANDLERS: Handlers = {
    ops.SYSTEM: _system,
    ops.BITS_BELOW_LANE: lambda s, inst: _bits_below(s, s.pieces(inst.args[0])),
    ops.READ_FIRST: _read_first,
    ops.READ_LANE: _read_lane,
    ops.CLOCK: _clock,
    machine.WRITE_LANE: _write_lane,
    machine.DPP: _dpp,
    machine.CROSS_ROW: _cross_row,
    machine.PERMUTE: _permute,
    machine.SWIZZLE: _swizzle,
    machine.ENTER_WHOLE_WAVE: _enter_whole_wave,
    machine.LEAVE_WHOLE_WAVE: _leave_whole_wave,
}
