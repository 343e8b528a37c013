"""Turns shuffles, reductions and scans into the hardware's cross-lane moves.

Reductions and scans run with every lane on, the idle ones holding the op's identity. Within a row
of 16 lanes they use DPP; `v_permlanex16` crosses rows, and `v_readlane` the halves of a wave64.
"""

from __future__ import annotations

import math

from lanewise.analysis.uniformity import Uniformity
from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn.machine_ops import Dpp
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space, System, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import TRUE, Const, Function, Inst, Value, const, float_const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, B64, Type
from lanewise.passes.context import PassContext

_ROW = 16
_SAME_POSITION = 0xFEDCBA9876543210
_LAST_OF_ROW = 0xFFFFFFFFFFFFFFFF
_ODD_ROWS, _UPPER_ROWS = 0b1010, 0b1100
_FLOAT_IDENTITIES = {ops.FADD: -0.0, ops.FMUL: 1.0, ops.FMIN: math.inf, ops.FMAX: -math.inf}
_IDEMPOTENT = {ops.AND, ops.OR, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX, ops.FMIN, ops.FMAX}
_INVERSES = {ops.IADD: ops.ISUB, ops.XOR: ops.XOR}
_ORDERS = {ops.UMIN: ops.ULT, ops.UMAX: ops.ULT, ops.SMIN: ops.SLT, ops.SMAX: ops.SLT}
_LOWERED = frozenset({ops.SHUFFLE, ops.REDUCE, ops.INCLUSIVE_SCAN, ops.EXCLUSIVE_SCAN})
_EXCHANGE_NAME = "shuffle_exchange"


def lower_wave_ops(function: Function, context: PassContext) -> bool:
    found = [inst for inst in function.instructions() if inst.op in _LOWERED]
    builder, wave_size = context.builder(function), context.options.wave_size
    if found:
        _lower_all(builder, found, wave_size)
    for inst in function.instructions():
        if inst.op is ops.SYSTEM and inst.attr.kind is System.WAVE_ID:
            found.append(inst)
            inst.replace_with(_wave_id(builder.at(inst), wave_size))
    return bool(found)


def _lower_all(builder: Builder, found: list[Inst], wave_size: int) -> None:
    uniformity = Uniformity(builder.function)
    uniform = {inst: [not uniformity.is_divergent(arg) for arg in inst.args] for inst in found}
    for inst in found:
        builder.at(inst)
        if inst.op is ops.SHUFFLE:
            result = _shuffle(builder, inst, uniform[inst], wave_size)
        else:
            result = _Fold(builder, inst, wave_size).lower(uniform[inst][0])
        inst.replace_with(result)


def _wave_id(b: Builder, wave_size: int) -> Value:
    """Waves take the work-items of a workgroup in order, x first."""
    known = b.module.interface.workgroup_size
    axes = [axis for axis in (2, 1) if not known or known[axis] > 1]
    index = None
    for axis in (*axes, 0):
        local_id = b.system(System.LOCAL_ID, axis)
        size = known[axis] if known else b.system(System.GROUP_SIZE, axis)
        index = b(ops.IADD, b(ops.IMUL, index, size), local_id) if index else local_id
    assert index is not None
    return b(ops.LSHR, b(ops.READ_FIRST, index), wave_size.bit_length() - 1)


def _shuffle(b: Builder, inst: Inst, uniform: list[bool], wave_size: int) -> Value:
    value, index = inst.args
    if uniform[0]:
        return value
    if uniform[1]:
        return b(ops.READ_LANE, value, index)
    lanes = _source_lanes(index, wave_size)
    if lanes is not None:
        if all(lanes[i] == lanes[i % 4] + i - i % 4 and lanes[i % 4] < 4 for i in range(wave_size)):
            return b(machine.DPP, value, 0, attr=machine.quad_permute(*lanes[:4]))
        if all(lanes[i] == i ^ lanes[0] for i in range(wave_size)) and lanes[0] < 2 * _ROW:
            if lanes[0] < _ROW:
                return b(machine.DPP, value, 0, attr=machine.row_xor(lanes[0]))
            nibbles = sum(lanes[i] % _ROW << 4 * i for i in range(_ROW))
            return b(machine.CROSS_ROW, value, attr=nibbles)
    if wave_size == 32 or (lanes and all(lanes[i] // 32 == i // 32 for i in range(wave_size))):
        return b(machine.PERMUTE, value, b(ops.SHL, index, 2))
    return _exchange_in_lds(b, value, index, wave_size)


def _source_lanes(index: Value, wave_size: int, depth: int = 4) -> list[int] | None:
    """The index in each lane, if it is a short expression of the lane's number alone."""
    if isinstance(index, Const):
        return [index.bits] * wave_size
    if not isinstance(index, Inst) or not depth:
        return None
    if index.op is ops.SYSTEM and index.attr.kind is System.LANE_ID:
        return list(range(wave_size))
    if index.op.evaluator is None:
        return None
    columns = [_source_lanes(arg, wave_size, depth - 1) or [] for arg in index.args]
    widths = [arg.type.bits for arg in index.args]
    rows = zip(*columns, strict=False)
    return [ops.evaluate(index.op, index.type.bits, widths, row, False) for row in rows] or None


def _exchange_in_lds(b: Builder, value: Value, index: Value, wave_size: int) -> Value:
    """`ds_bpermute` cannot cross the halves of a wave64, but a wave's LDS accesses are in order."""
    if value.type is B64:
        halves = (b(ops.TRUNC, value, type=B32), b(ops.HIGH, value, type=B32))
        return b(ops.PACK, *(_exchange_in_lds(b, h, index, wave_size) for h in halves), type=B64)
    variables = b.module.variables
    slots = next((variable for variable in variables if variable.name == _EXCHANGE_NAME), None)
    if slots is None:
        waves = -(-b.module.interface.workgroup_lanes // wave_size)
        variables.append(slots := Variable(_EXCHANGE_NAME, Space.SHARED, 4 * waves * wave_size))
    row = b.ptradd(b.address(slots), b(ops.SHL, b.system(System.WAVE_ID), 8))
    access = Access(Space.SHARED, volatile=True)
    b.store(b.ptradd(row, b(ops.SHL, b.system(System.LANE_ID), 2)), access, value)
    source = b(ops.SHL, b(ops.AND, index, wave_size - 1), 2)
    return b.load(b.ptradd(row, source), access, value.type)[0]


def _identity(op: Op, type: Type) -> Const:
    if op in _FLOAT_IDENTITIES:
        return float_const(type, _FLOAT_IDENTITIES[op])
    sign = 1 << type.bits - 1
    identities = {ops.IMUL: 1, ops.AND: -1, ops.UMIN: -1, ops.SMIN: sign - 1, ops.SMAX: sign}
    return const(type, identities.get(op, 0))


class _Fold:
    """One reduction or scan."""

    def __init__(self, builder: Builder, inst: Inst, wave_size: int) -> None:
        self.b = builder
        self.kind = inst.op
        self.value = inst.args[0]
        self.op = ops.OPS[inst.attr.operation]
        self.identity = _identity(self.op, inst.type)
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
        for distance in (1, 2, 4, 8):
            if distance < self.lanes:
                other = b(machine.DPP, value, 0, attr=machine.row_xor(distance))
                value = self._combine(other, value)
        if self.lanes > _ROW:
            value = self._combine(b(machine.CROSS_ROW, value, attr=_SAME_POSITION), value)
        if self.lanes > 2 * _ROW:
            value = self._combine(b(ops.READ_LANE, value, 32), value)
        return b(ops.READ_LANE, value, 0) if self.lanes == self.wave_size else value

    def _scan(self, value: Value) -> Value:
        for distance in (1, 2, 4, 8):
            value = self._combine(self._move(value, machine.row_shift_right(distance)), value)
        last_of_row = self.b(machine.CROSS_ROW, value, attr=_LAST_OF_ROW)
        value = self._combine(self._in_rows(last_of_row, _ODD_ROWS), value)
        if self.wave_size == 64:
            lower_half = self.b(ops.READ_LANE, value, 31)
            value = self._combine(self._in_rows(lower_half, _UPPER_ROWS), value)
        return value

    def _shift_up(self, value: Value) -> Value:
        shifted = self._move(value, machine.row_shift_right(1))
        for lane in range(_ROW, self.wave_size, _ROW):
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
