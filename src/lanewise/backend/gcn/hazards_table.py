"""Every hazard, with the feature of the chips that have it.

A row names its source and its victim by functions that give the registers through which an
instruction takes part, or 0 if it does not. A hazard that involves no register uses a flag.
"""

from __future__ import annotations

from functools import cache

from lanewise.backend.gcn.footprint import EXEC_BITS, SCALARS, VCC_BITS, VGPRS, Step, registers
from lanewise.backend.gcn.hazards_kinds import (
    Cure,
    Hazard,
    LdsBranchMemory,
    MaskWrite,
    PartialForwarding,
    ScalarForwarding,
    TranscendentalUse,
    UntilEnded,
    WaitStates,
    drains,
    immediate,
)
from lanewise.isa.instruction import (
    EXECZ,
    M0,
    NULL,
    VCCZ,
    VGPR0,
    Imm,
    Instruction,
    Reg,
    RegList,
)
from lanewise.isa.opcodes import Format, Unit
from lanewise.isa.targets import Feature, Target

_MEMORY = (Unit.VMEM, Unit.FLAT)
_MEMORY_OR_LDS = (Unit.VMEM, Unit.FLAT, Unit.LDS)
_BUFFER = (Format.MUBUF, Format.MTBUF)
_WAIT_FOR_ALL = {"vmcnt": 0, "expcnt": 0, "lgkmcnt": 0}


def _valu_scalar_writes(step: Step) -> int:
    return step.writes & SCALARS if step.is_valu else 0


def _valu_vector_writes(step: Step) -> int:
    return step.writes & VGPRS if step.is_valu else 0


def _valu_exec_writes(step: Step) -> int:
    return step.writes & EXEC_BITS if step.is_valu else 0


def _salu_writes(step: Step) -> int:
    return step.writes & SCALARS if step.opcode.unit is Unit.SALU else 0


def _scalar_unit_writes(step: Step) -> int:
    return 0 if step.is_valu else step.writes & SCALARS


def _smem_reads(step: Step) -> int:
    return step.reads if step.opcode.unit is Unit.SMEM else 0


def _smem_buffer_reads(step: Step) -> int:
    return step.reads if step.name.startswith("s_buffer") else 0


def _memory_reads(step: Step) -> int:
    return step.reads if step.opcode.unit in _MEMORY else 0


def _memory_or_lds_scalar_reads(step: Step) -> int:
    return step.reads & SCALARS if step.opcode.unit in _MEMORY_OR_LDS else 0


def _lane_select(step: Step) -> int:
    return registers(step.instruction.uses[1:]) if "no_exec" in step.opcode.flags else 0


def _div_fmas_mask(step: Step) -> int:
    return VCC_BITS if step.name.startswith("v_div_fmas") else 0


def _zero_flags_as_data(step: Step) -> int:
    return (step.reads >> VCCZ & 1) * VCC_BITS | (step.reads >> EXECZ & 1) * EXEC_BITS


def _hardware_register(step: Step) -> int:
    if not step.name.startswith(("s_setreg", "s_getreg")):
        return 0
    field = step.instruction.uses[0]
    return 1 << field.bits % 64 if isinstance(field, Imm) else 0


def _hardware_register_set(step: Step) -> int:
    return _hardware_register(step) if step.name.startswith("s_setreg") else 0


def _early_m0_read(step: Step) -> int:
    """Plain LDS access and VALU indexing read M0 late enough."""
    if step.opcode.format is Format.DS:
        early = step.instruction.modifiers.get("gds") or step.opcode.flags & {"gds"}
        early = early or any(part in step.name for part in ("addtid", "append", "consume"))
        return 1 << M0 if early else 0
    early_reader = M0 in step.opcode.reads and not step.name.startswith("v_movrel")
    return 1 << M0 if early_reader else 0


def _wide_store_data(step: Step) -> int:
    opcode, uses = step.opcode, step.instruction.uses
    if opcode.unit not in _MEMORY or opcode.format is Format.MIMG:
        return 0
    if opcode.format in _BUFFER and uses and isinstance(uses[-1], Reg):
        return 0
    pairs = zip(uses, opcode.uses, strict=True)
    return registers(use for use, type in pairs if type.role == "src0" and type.bits > 64)


def _vector_writes(step: Step) -> int:
    return step.writes & VGPRS


def _dpp_reads(step: Step) -> int:
    return step.reads if "dpp_ctrl" in step.instruction.modifiers else 0


def _ends_memory_reading(step: Step, target: Target) -> bool:
    waits_for_all = step.name == "s_waitcnt" and step.instruction.modifiers == _WAIT_FOR_ALL
    return step.is_valu or waits_for_all or drains(step, "vm_vsrc", target)


def _ends_smem_reading(step: Step, target: Target) -> bool:
    if step.name == "s_waitcnt":
        return step.instruction.modifiers.get("lgkmcnt") == 0
    if step.name == "s_waitcnt_lgkmcnt":
        return step.instruction.uses[0] == Reg(NULL) and immediate(step.instruction) == 0
    return step.opcode.unit is Unit.SALU


def _is_cmpx(step: Step) -> bool:
    return step.opcode.format is Format.VOPC and bool(step.writes & EXEC_BITS)


def _is_permlane(step: Step) -> bool:
    return step.name.startswith("v_permlane")


def _does_vector_work(step: Step, target: Target) -> bool:
    return step.is_valu and step.name != "v_nop"


def _copy_in_place(step: Step) -> Cure:
    """A v_nop would be dropped before it issues."""
    vgpr = step.instruction.uses[0] if _is_permlane(step) else Reg(VGPR0)
    return Instruction("v_mov_b32", (vgpr,), (vgpr,))


def _exec_read_outside_valu(step: Step) -> int:
    return 0 if step.is_valu else step.reads & EXEC_BITS


def _ends_exec_reading(step: Step, target: Target) -> bool:
    writes_mask = step.opcode.format is Format.VOPC or len(step.opcode.defs) == 2
    return writes_mask or drains(step, "sa_sdst", target)


def _address_count(step: Step) -> int:
    if step.opcode.format is not Format.MIMG:
        return 0
    return sum(len(use.regs) for use in step.instruction.uses if isinstance(use, RegList))


def _has_odd_buffer_offset(step: Step) -> bool:
    return step.opcode.format in _BUFFER and bool(step.instruction.modifiers.get("offset", 0) & 6)


def _is_float_atomic(step: Step) -> bool:
    return step.opcode.unit in _MEMORY and "_atomic_f" in step.name


def _memory_or_lds_vgprs(step: Step) -> int:
    counts = step.opcode.unit in _MEMORY_OR_LDS and step.opcode.format is not Format.LDSDIR
    return (step.reads | step.writes) & VGPRS if counts else 0


def _parameter_load_writes(step: Step) -> int:
    return step.writes if step.opcode.format is Format.LDSDIR else 0


_TABLE: tuple[tuple[Feature, Hazard], ...] = (
    (Feature.MANUAL_WAIT_STATES, WaitStates(5, _valu_scalar_writes, _memory_reads)),
    (Feature.MANUAL_WAIT_STATES, WaitStates(4, _valu_scalar_writes, _lane_select)),
    (Feature.MANUAL_WAIT_STATES, WaitStates(4, _valu_scalar_writes, _div_fmas_mask)),
    (Feature.MANUAL_WAIT_STATES, WaitStates(5, _valu_scalar_writes, _zero_flags_as_data)),
    (Feature.MANUAL_WAIT_STATES, WaitStates(2, _hardware_register_set, _hardware_register)),
    (Feature.MANUAL_WAIT_STATES, WaitStates(1, _salu_writes, _early_m0_read)),
    (Feature.WIDE_STORE_DATA_HAZARD, WaitStates(1, _wide_store_data, _valu_vector_writes)),
    (Feature.DPP_WAIT_STATES, WaitStates(2, _vector_writes, _dpp_reads)),
    (Feature.DPP_WAIT_STATES, WaitStates(5, _valu_exec_writes, _dpp_reads)),
    (Feature.SMEM_READ_SGPR_HAZARD, WaitStates(4, _valu_scalar_writes, _smem_reads)),
    (Feature.SMEM_READ_SGPR_HAZARD, WaitStates(4, _salu_writes, _smem_buffer_reads)),
    (
        Feature.VMEM_TO_SCALAR_WRITE_HAZARD,
        UntilEnded(
            _memory_or_lds_scalar_reads,
            _scalar_unit_writes,
            _ends_memory_reading,
            lambda _: {"vm_vsrc": 0},
        ),
    ),
    (
        Feature.SMEM_TO_VECTOR_WRITE_HAZARD,
        UntilEnded(
            _smem_reads,
            _valu_scalar_writes,
            _ends_smem_reading,
            lambda _: Instruction("s_mov_b32", (Reg(NULL),), (Imm(0),)),
        ),
    ),
    (
        Feature.VCMPX_PERMLANE_HAZARD,
        UntilEnded(_is_cmpx, _is_permlane, _does_vector_work, _copy_in_place),
    ),
    (
        Feature.VCMPX_EXEC_WAR_HAZARD,
        UntilEnded(
            _exec_read_outside_valu, _valu_exec_writes, _ends_exec_reading, lambda _: {"sa_sdst": 0}
        ),
    ),
    (Feature.LDS_BRANCH_VMEM_WAR_HAZARD, LdsBranchMemory()),
    (
        Feature.NSA_TO_VMEM_HAZARD,
        WaitStates(1, lambda step: _address_count(step) > 5, _has_odd_buffer_offset),
    ),
    (
        Feature.NSA_TO_VMEM_HAZARD,
        WaitStates(
            1, lambda step: step.name == "v_writelane_b32", lambda step: _address_count(step) > 1
        ),
    ),
    (
        Feature.FP_ATOMIC_TO_DENORM_MODE_HAZARD,
        WaitStates(3, _is_float_atomic, lambda step: step.name == "s_denorm_mode"),
    ),
    (Feature.VALU_TRANS_USE_HAZARD, TranscendentalUse()),
    (
        Feature.LDS_DIRECT_HAZARD,
        UntilEnded(
            _memory_or_lds_vgprs,
            _parameter_load_writes,
            _ends_memory_reading,
            lambda _: {"vm_vsrc": 0},
        ),
    ),
    (Feature.VALU_READ_SGPR_HAZARD, ScalarForwarding()),
)
_WAVE64_TABLE: tuple[tuple[Feature, Hazard], ...] = (
    (Feature.VALU_PARTIAL_FORWARDING_HAZARD, PartialForwarding()),
    (Feature.VALU_MASK_WRITE_HAZARD, MaskWrite()),
)


@cache
def hazards_of(target: Target, wave_size: int) -> tuple[Hazard, ...]:
    rows = _TABLE + _WAVE64_TABLE if wave_size == 64 else _TABLE
    return tuple(hazard for feature, hazard in rows if target.has(feature))
