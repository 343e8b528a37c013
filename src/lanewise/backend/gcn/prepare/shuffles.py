"""Picks the cheapest cross-lane move for a shuffle: DPP, a swizzle, a permute, or LDS."""

from __future__ import annotations

from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn.machine_ops import ROW, Dpp
from lanewise.errors import UnsupportedError
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space, System, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.ir.types import B32, B64
from lanewise.isa.targets import Feature, Target

_EXCHANGE_NAME = "shuffle_exchange"


def shuffle(b: Builder, inst: Inst, uniform: list[bool], target: Target, wave_size: int) -> Value:
    value, index = inst.args
    if uniform[0]:
        return value
    if uniform[1]:
        return b(ops.READ_LANE, value, index)
    lanes = _source_lanes(index, wave_size)
    if lanes is not None:
        if all(lanes[i] == lanes[i % 4] + i - i % 4 and lanes[i % 4] < 4 for i in range(wave_size)):
            return within_quad(b, value, machine.quad_permute(*lanes[:4]), target)
        if all(lanes[i] == i ^ lanes[0] for i in range(wave_size)) and lanes[0] < 2 * ROW:
            return exchange(b, value, lanes[0], target)
    in_halves = lanes and all(lanes[i] // 32 == i // 32 for i in range(wave_size))
    reaches = wave_size == 32 or in_halves or 32 not in target.wave_sizes
    if reaches and target.has(Feature.BPERMUTE):
        return b(machine.PERMUTE, value, b(ops.SHL, index, 2))
    if b.module.interface.stage != "compute":
        problem = f"a wave{wave_size} shuffle by a varying index needs a compute shader on {target}"
        raise UnsupportedError(problem, inst.location)
    return _exchange_in_lds(b, value, index, wave_size)


def exchange(b: Builder, value: Value, flip: int, target: Target) -> Value:
    """Each lane reads the one whose number differs from its own in the bits `flip`, below 32."""
    if flip < 4:
        return within_quad(b, value, machine.row_xor(flip), target)
    if not target.has(Feature.PERMLANE16):
        return b(machine.SWIZZLE, value, attr=machine.swizzle(flip=flip))
    if flip < ROW:
        return b(machine.DPP, value, 0, attr=machine.row_xor(flip))
    return b(machine.CROSS_ROW, value, attr=sum((i ^ flip) % ROW << 4 * i for i in range(ROW)))


def within_quad(b: Builder, value: Value, pattern: Dpp, target: Target) -> Value:
    if target.has(Feature.DPP):
        return b(machine.DPP, value, 0, attr=pattern)
    return b(machine.SWIZZLE, value, attr=machine.SWIZZLE_QUAD | pattern.control)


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
    """For when `ds_bpermute` is missing or cannot reach. A wave's LDS accesses are in order."""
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
