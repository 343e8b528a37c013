"""Builds reductions and scans over a wave.

They run with every lane on, the idle ones holding the op's identity. Within a row of 16 lanes they
use DPP. Rows are crossed by `v_permlanex16` or DPP's broadcasts, and halves by `v_readlane`. A chip
with no DPP does it all with `ds_swizzle`.
"""

from __future__ import annotations

import math

from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn.machine_ops import ROW, Dpp
from lanewise.backend.gcn.prepare.shuffles import exchange
from lanewise.ir import ops
from lanewise.ir.attributes import System
from lanewise.ir.builder import Builder
from lanewise.ir.flags import NO_SIGNED_ZERO
from lanewise.ir.nodes import TRUE, Const, Inst, Value, const, float_const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, B64, Type
from lanewise.isa.targets import Feature, Target

_LAST_OF_ROW = 0xFFFFFFFFFFFFFFFF
_ODD_ROWS, _UPPER_ROWS = 0b1010, 0b1100
_MIRRORS = {4: machine.ROW_HALF_MIRROR, 8: machine.ROW_MIRROR}
_FLOAT_IDENTITIES = {ops.FADD: -0.0, ops.FMUL: 1.0, ops.FMIN: math.inf, ops.FMAX: -math.inf}
_IDEMPOTENT = {ops.AND, ops.OR, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX, ops.FMIN, ops.FMAX}
_INVERSES = {ops.IADD: ops.ISUB, ops.XOR: ops.XOR}
_ORDERS = {ops.UMIN: ops.ULT, ops.UMAX: ops.ULT, ops.SMIN: ops.SLT, ops.SMAX: ops.SLT}


def identity_of(op: Op, type: Type) -> Const:
    if op in _FLOAT_IDENTITIES:
        return float_const(type, _FLOAT_IDENTITIES[op])
    sign = 1 << type.bits - 1
    identities = {ops.IMUL: 1, ops.AND: -1, ops.UMIN: -1, ops.SMIN: sign - 1, ops.SMAX: sign}
    return const(type, identities.get(op, 0))


class Fold:
    """One reduction or scan."""

    def __init__(self, builder: Builder, inst: Inst, target: Target, wave_size: int) -> None:
        self.b = builder
        self.target = target
        self.kind = inst.op
        self.value = inst.args[0]
        self.op = ops.OPS[inst.attr.operation]
        self.identity = identity_of(self.op, inst.type)
        if self.op is ops.FADD and inst.flags & NO_SIGNED_ZERO:
            self.identity = const(inst.type, 0)  # DPP can supply this one for free.
        self.wave_size = wave_size
        self.lanes = min(inst.attr.cluster or wave_size, wave_size)

    def lower(self, uniform: bool) -> Value:
        b = self.b
        if uniform and self.op in _IDEMPOTENT and self.kind is not ops.EXCLUSIVE_SCAN:
            return self.value
        counts = self.op is ops.IADD and self.value.type is B32 and self.lanes == self.wave_size
        if uniform and counts:
            return b(ops.IMUL, self.value, self._lanes_counted())
        value = b(machine.ENTER_WHOLE_WAVE, self.value, self.identity)
        if self.kind is ops.REDUCE:
            return b(machine.LEAVE_WHOLE_WAVE, self._reduce(value))
        exclusive = self.kind is ops.EXCLUSIVE_SCAN
        if not self.target.has(Feature.DPP):
            return b(machine.LEAVE_WHOLE_WAVE, self._scan_by_swizzles(value, exclusive))
        if exclusive and self.op not in _INVERSES:
            return b(machine.LEAVE_WHOLE_WAVE, self._scan(self._shift_up(value)))
        total = b(machine.LEAVE_WHOLE_WAVE, self._scan(value))
        return b(_INVERSES[self.op], total, self.value) if exclusive else total

    def _lanes_counted(self) -> Value:
        active = self.b(ops.BALLOT, TRUE)
        if self.kind is ops.REDUCE:
            return self.b(ops.POPCOUNT, active)
        below = self.b(ops.BITS_BELOW_LANE, active)
        return self.b(ops.IADD, below, 1) if self.kind is ops.INCLUSIVE_SCAN else below

    def _reduce(self, value: Value) -> Value:
        b = self.b
        for distance in (1, 2, 4, 8, 16):
            if distance < self.lanes:
                value = self._combine(self._other_half(value, distance), value)
        if self.lanes > 2 * ROW:
            value = self._combine(b(ops.READ_LANE, value, 32), value)
        return b(ops.READ_LANE, value, 0) if self.lanes == self.wave_size else value

    def _other_half(self, value: Value, half: int) -> Value:
        """All lanes of a half agree by now, so any lane of the other one will do."""
        if half in _MIRRORS and self.target.has(Feature.DPP):
            return self.b(machine.DPP, value, 0, attr=_MIRRORS[half])
        return exchange(self.b, value, half, self.target)

    def _scan(self, value: Value) -> Value:
        for distance in (1, 2, 4, 8):
            value = self._combine(self._move(value, machine.row_shift_right(distance)), value)
        if self.target.has(Feature.DPP_WAVE_SHIFTS):
            value = self._combine(self._move(value, machine.BROADCAST_15), value)
            return self._combine(self._move(value, machine.BROADCAST_31), value)
        last_of_row = self.b(machine.CROSS_ROW, value, attr=_LAST_OF_ROW)
        value = self._combine(self._in_rows(last_of_row, _ODD_ROWS), value)
        if self.wave_size == 64:
            lower_half = self.b(ops.READ_LANE, value, 31)
            value = self._combine(self._in_rows(lower_half, _UPPER_ROWS), value)
        return value

    def _scan_by_swizzles(self, value: Value, exclusive: bool) -> Value:
        """Sklansky's scan: the upper half of each block takes in the total of its lower half."""
        b = self.b
        lane = b.system(System.LANE_ID)
        before: Value = self.identity
        for half in (1, 2, 4, 8, 16, 32):
            if half < 32:
                pattern = machine.swizzle(keep=32 - 2 * half, force=half - 1)
                lower = b(machine.SWIZZLE, value, attr=pattern)
            else:
                lower = b(ops.READ_LANE, value, 31)
            lower = b(ops.SELECT, b(ops.INE, b(ops.AND, lane, half), 0), lower, self.identity)
            value = self._combine(lower, value)
            before = self._combine(lower, before) if exclusive else value
        return before

    def _shift_up(self, value: Value) -> Value:
        if self.target.has(Feature.DPP_WAVE_SHIFTS):
            return self._move(value, machine.WAVE_SHIFT_RIGHT)
        shifted = self._move(value, machine.row_shift_right(1))
        for lane in range(ROW, self.wave_size, ROW):
            below = self.b(ops.READ_LANE, value, lane - 1)
            shifted = self.b(machine.WRITE_LANE, shifted, below, attr=lane)
        return shifted

    def _in_rows(self, value: Value, rows: int) -> Value:
        return self._move(value, machine.quad_permute(0, 1, 2, 3)._replace(row_mask=rows))

    def _move(self, value: Value, how: Dpp) -> Value:
        return self.b(machine.DPP, value, self.identity, attr=how)

    def _combine(self, x: Value, y: Value) -> Value:
        """Apply the op. The optimiser has finished, so what the hardware lacks is spelled out."""
        b, op = self.b, self.op
        if x.type is B64 and op in _ORDERS:
            less = b(_ORDERS[op], x, y)
            return b(ops.SELECT, less, *((x, y) if op in (ops.UMIN, ops.SMIN) else (y, x)))
        if x.type is B64 and op is ops.IMUL:
            x0, y0 = (b(ops.TRUNC, whole, type=B32) for whole in (x, y))
            x1, y1 = (b(ops.HIGH, whole, type=B32) for whole in (x, y))
            cross = b(ops.IADD, b(ops.IMUL, x0, y1), b(ops.IMUL, x1, y0))
            high = b(ops.IADD, b(ops.UMULHI, x0, y0), cross)
            return b(ops.PACK, b(ops.IMUL, x0, y0), high, type=B64)
        return b(op, x, y)
