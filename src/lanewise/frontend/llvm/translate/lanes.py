"""amdgcn's fixed patterns of exchange between lanes, as shuffles."""

from __future__ import annotations

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins import waves
from lanewise.ir import ops
from lanewise.ir.attributes import System
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import TRUE, Const, Value, const
from lanewise.ir.types import B32, B64

_ROW = 16
_WAVE_SHIFTS = {0x130: 1, 0x138: -1}
_WAVE_ROTATIONS = {0x134: 1, 0x13C: -1}
_MIRRORS = {0x140: 15, 0x141: 7}
_BROADCASTS = {0x142: 16, 0x143: 32}


def _within_quad(b: Builder, lane: Value, pattern: int) -> Value:
    chosen = b(ops.UBFE, pattern & 0xFF, b(ops.SHL, b(ops.AND, lane, 3), 1), 2)
    return b(ops.BIT_SELECT, 3, chosen, lane)


def swizzle(b: Builder, x: Value, pattern: Value) -> Value:
    assert isinstance(pattern, Const)
    lane, bits = b.system(System.LANE_ID), pattern.bits
    if bits >> 8 == 0x80:
        return b(ops.SHUFFLE, x, _within_quad(b, lane, bits))
    if bits >> 15:
        raise UnsupportedError("ds_swizzle's rotate and FFT modes are not supported")
    kept = b(ops.OR, b(ops.AND, lane, bits & 31 | 32), bits >> 5 & 31)
    return b(ops.SHUFFLE, x, b(ops.XOR, kept, bits >> 10 & 31))


def _dpp_source(b: Builder, lane: Value, control: int) -> tuple[Value, Value]:
    """The lane that a DPP control reads, and whether there is one."""
    kind, amount = divmod(control, _ROW)
    if control < 0x100:
        return _within_quad(b, lane, control), TRUE
    if kind in (0x10, 0x11):
        source = b(ops.IADD, lane, amount if kind == 0x10 else -amount)
        return source, b(ops.ULT, b(ops.XOR, source, lane), _ROW)
    if kind == 0x12:
        return b(ops.BIT_SELECT, _ROW - 1, b(ops.ISUB, lane, amount), lane), TRUE
    if kind == 0x15:
        return b(ops.BIT_SELECT, _ROW - 1, amount, lane), TRUE
    if kind == 0x16 or control in _MIRRORS:
        return b(ops.XOR, lane, _MIRRORS.get(control, amount)), TRUE
    if control in _WAVE_SHIFTS:
        source = b(ops.IADD, lane, _WAVE_SHIFTS[control])
        return source, b(ops.ULT, source, 64)
    if control in _WAVE_ROTATIONS:
        return b(ops.AND, b(ops.IADD, lane, _WAVE_ROTATIONS[control]), 63), TRUE
    if control in _BROADCASTS:
        start = b(ops.AND, lane, -_BROADCASTS[control])
        return b(ops.ISUB, start, 1), b(ops.INE, start, 0)
    raise UnsupportedError(f"the DPP control {control:#x} is not supported")


def _read(b: Builder, x: Value, source: Value, exists: Value, otherwise: Value) -> Value:
    is_active = waves.has_lane(b, b(ops.BALLOT, TRUE), source)
    moved = waves.move(b, ops.SHUFFLE, x, source)
    return b(ops.SELECT, b(ops.AND, exists, is_active), moved, otherwise)


def update_dpp(
    b: Builder, old: Value, x: Value, control: Value, rows: Value, banks: Value, zero_fill: Value
) -> Value:
    assert isinstance(control, Const)
    lane = b.system(System.LANE_ID)
    missing = const(x.type, 0) if zero_fill is TRUE else old
    result = _read(b, x, *_dpp_source(b, lane, control.bits), missing)
    for mask, shift in ((rows, 4), (banks, 2)):
        if mask is not const(B32, 15):
            is_written = waves.has_lane(b, mask, b(ops.UBFE, lane, shift, 2))
            result = b(ops.SELECT, is_written, result, old)
    return result


def permute_row(
    flip: int, b: Builder, old: Value, x: Value, low: Value, high: Value, *options: Value
) -> Value:
    """permlane16, or with a `flip` of 16, permlanex16."""
    fetches_inactive, zero_fill = (option is TRUE for option in options)
    lane = b.system(System.LANE_ID)
    chosen = b(ops.LSHR, b(ops.PACK, low, high, type=B64), b(ops.SHL, lane, 2))
    source = b(ops.BIT_SELECT, _ROW - 1, b.resize(chosen, B32), b(ops.XOR, lane, flip))
    if fetches_inactive:
        return waves.move(b, ops.SHUFFLE, x, source)
    return _read(b, x, source, TRUE, const(x.type, 0) if zero_fill else old)
