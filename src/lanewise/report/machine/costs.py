"""What one instruction costs one wave, in shader clocks. docs/analysis.md gives the model.

A GCN compute unit visits each of its four SIMDs every fourth cycle, and issues at most one
instruction of each category and one of each wave. An RDNA SIMD can issue in every cycle. The
texture unit and the LDS serve all the SIMDs of a compute unit, so a SIMD has only its share.
"""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from lanewise.isa.instruction import VGPR0, Imm, Instruction, Operand, Reg
from lanewise.isa.opcodes import Format, Unit, opcode_table
from lanewise.isa.targets import Feature, Target


class Cost(NamedTuple):
    unit: Unit  # Never FLAT, which counts as VMEM.
    issue: int  # Cycles until this wave can issue again.
    busy: int  # Cycles for which no other wave of the SIMD can use the unit.
    latency: int  # Cycles until the result can be used. Memory always hits the nearest cache.


class _Rate(NamedTuple):
    passes: int  # Relative to a full-rate instruction.
    rdna_latency: int


_FULL, _HALF, _QUARTER = _Rate(1, 5), _Rate(2, 6), _Rate(4, 8)
_TRANSCENDENTAL = _Rate(4, 10)
_RATES = (
    (r"v_(mul_(lo|hi)_[iu]32|mad_[iu]64_[iu]32|m?qsad_.*)", _QUARTER),
    (r"v_((lshl|lshr|ashr)(rev)?_[bi]64|cmpx?_.*_[iu]64|swap_b32)", _HALF),
)
_GCN_QUARTER_RATE = r"v_cvt_(f32_[iu]32|[iu]32_f32)"
_SLOW_FMA = ("v_fma_f32", "v_div_fmas_f32")
_DOUBLE_PASSES = {"gfx600": 4, "gfx701": 2, "gfx702": 8, "gfx801": 2, "gfx906": 2}

_LATENCIES = {Unit.SMEM: 20, Unit.LDS: 20, Unit.VMEM: 320, Unit.EXPORT: 16}
_GCN_TURN = 4
_RDNA_SCALAR_LATENCY = 2
_RDNA_SCALAR_FLOAT_LATENCY = 4
_LDS_BYTES_PER_CYCLE = 128
_FILTERED_LANES_PER_CYCLE = 4
_COSTS_NOTHING = ("s_delay_alu", "s_code_end")


def is_gcn(target: Target) -> bool:
    return 32 not in target.wave_sizes


def cost_of(instruction: Instruction, target: Target, wave_size: int) -> Cost:
    cost = _fixed_cost(instruction.name, target, wave_size)
    if cost.unit is Unit.VMEM:
        cycles = _memory_cycles(instruction, target, wave_size)
    elif cost.unit is Unit.LDS:
        cycles = 4 * _data_dwords(instruction, 1) * wave_size // _LDS_BYTES_PER_CYCLE
    elif instruction.name == "s_nop" and isinstance(count := instruction.uses[0], Imm):
        return cost._replace(issue=cost.issue * ((count.bits & 15) + 1))
    else:
        return cost
    return cost._replace(busy=cycles * target.simds_per_cu)


@cache
def _fixed_cost(name: str, target: Target, wave_size: int) -> Cost:
    unit = opcode_table(target)[name].unit
    turn = _GCN_TURN if is_gcn(target) else 1
    if unit in (Unit.VALU, Unit.TRANS):
        return _vector_cost(name, unit, target, wave_size)
    if unit is Unit.CONTROL:
        return Cost(unit, 0 if name in _COSTS_NOTHING else turn, 0, 0)
    if unit is Unit.SALU and not is_gcn(target):
        is_float = "_f32" in name or "_f16" in name
        return Cost(unit, 1, 1, _RDNA_SCALAR_FLOAT_LATENCY if is_float else _RDNA_SCALAR_LATENCY)
    unit = Unit.VMEM if unit is Unit.FLAT else unit
    return Cost(unit, turn, turn, _LATENCIES.get(unit, turn))


def _vector_cost(name: str, unit: Unit, target: Target, wave_size: int) -> Cost:
    if "f64" in name:
        unit = Unit.VALU
    rate = _rate(name, unit, target)
    if is_gcn(target):  # Sixteen lanes a cycle, and no unit of its own for transcendentals.
        return Cost(unit, *[_GCN_TURN * rate.passes] * 3)
    halves = wave_size // 32
    if unit is Unit.TRANS:  # It takes one issue slot, and then runs beside other arithmetic.
        return Cost(unit, halves, halves * rate.passes, rate.rdna_latency)
    if _fills_both_alus(name, target):
        halves = 1
    return Cost(unit, halves * rate.passes, halves * rate.passes, rate.rdna_latency)


def _fills_both_alus(name: str, target: Target) -> bool:
    """From RDNA 3 on, plain float arithmetic does the two halves of a wave64 at once."""
    plain = r"v_(add|sub|subrev|mul|fma|fmac|fmaak|fmamk|min|max)_f32"
    return target.has(Feature.DUAL_ISSUE) and bool(re.fullmatch(plain, name))


def _rate(name: str, unit: Unit, target: Target) -> _Rate:
    if "f64" in name:
        return _double_rate(name, target)
    if unit is Unit.TRANS:
        return _TRANSCENDENTAL
    if name in _SLOW_FMA and not target.has(Feature.FAST_FMA_F32):
        return _QUARTER
    if is_gcn(target) and re.fullmatch(_GCN_QUARTER_RATE, name):
        return _QUARTER
    return next((rate for pattern, rate in _RATES if re.fullmatch(pattern, name)), _FULL)


def _double_rate(name: str, target: Target) -> _Rate:
    is_transcendental = name.startswith(("v_rcp", "v_rsq", "v_sqrt"))
    if not is_gcn(target):
        passes = 32 if target.has(Feature.DUAL_ISSUE) else 16
        return _Rate(passes, passes + (8 if is_transcendental else 6))
    passes = _DOUBLE_PASSES.get(target.name, 16)
    if is_transcendental:
        return _Rate(min(4 * passes, 16), 0)
    if name.startswith("v_cvt"):
        return _QUARTER
    multiplies = name.startswith(("v_mul", "v_fma", "v_div", "v_trig"))
    return _Rate(passes if multiplies else max(passes // 2, 2), 0)


def _memory_cycles(instruction: Instruction, target: Target, wave_size: int) -> int:
    """Of the texture unit, for lanes whose addresses are neighbours."""
    name, gcn = instruction.name, is_gcn(target)
    format = opcode_table(target)[name].format
    addresses = 1 if format in (Format.FLAT, Format.GLOBAL, Format.SCRATCH) else 0
    cycles = 4 * _data_dwords(instruction, addresses) * wave_size // (64 if gcn else 128)
    if name.startswith(("image_sample", "image_gather")) or "atomic" in name:
        return max(cycles, wave_size // _FILTERED_LANES_PER_CYCLE)
    if format is Format.MIMG:
        return max(cycles, wave_size // (4 if gcn else 8))
    return cycles


def _data_dwords(instruction: Instruction, addresses: int) -> int:
    """What each lane moves. A store's data follows that many address operands."""
    if instruction.defs:
        return max(_vgprs(instruction.defs[0]), 1)
    data = instruction.uses[addresses:] if addresses else instruction.uses[:1]
    return max(sum(map(_vgprs, data)), 1)


def _vgprs(operand: Operand) -> int:
    return operand.size if isinstance(operand, Reg) and operand.first >= VGPR0 else 0
