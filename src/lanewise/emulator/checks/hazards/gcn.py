"""GCN's hazards. Most are dependencies that need a number of wait states in between."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.emulator.checks.hazards.automaton import (
    EXEC_PAIR,
    SGPRS,
    VCC_PAIR,
    VECTOR_ALU,
    VECTOR_MEMORY,
    Hazard,
    registers_of,
    wait_states,
)
from lanewise.emulator.checks.waits import limits, stored_registers
from lanewise.emulator.translate.step import Step
from lanewise.emulator.waves import VGPRS
from lanewise.isa.instruction import M0, Reg
from lanewise.isa.opcodes import Format, Unit
from lanewise.isa.targets import Feature

Registers = Callable[[Step], int]

_SLOT = 512


def _spacing(
    name: str,
    count: int,
    first: Registers,
    second: Registers,
    after: str,
    feature: Feature = Feature.MANUAL_WAIT_STATES,
    since: int = 0,
) -> Hazard:
    """The state has a set of registers for each wait state that they still need."""
    every_slot = sum(1 << _SLOT * slot for slot in range(count))

    def advance(state: int, step: Step) -> int | None:
        if state:
            if state & second(step) * every_slot:
                return None
            state >>= _SLOT * wait_states(step)
        return state | first(step) << _SLOT * (count - 1)

    return Hazard(feature, name, advance, f"needs {count} wait states after {after}", since)


def _written(units: tuple[Unit, ...], registers: int) -> Registers:
    return lambda step: step.writes & registers if step.opcode.unit in units else 0


def _read(units: tuple[Unit, ...]) -> Registers:
    return lambda step: step.reads if step.opcode.unit in units else 0


def _read_by(*prefixes: str) -> Registers:
    return lambda step: step.reads if step.name.startswith(prefixes) else 0


def _lane_select(step: Step) -> int:
    selects = step.name in ("v_readlane_b32", "v_writelane_b32")
    return registers_of(step.instruction.uses[1]) if selects else 0


def _hardware_register(prefix: str) -> Registers:
    def register(step: Step) -> int:
        matches = step.name.startswith(prefix)
        return 1 << (step.immediate(step.instruction.uses[0]) & 63) if matches else 0

    return register


def _wide_store_data(step: Step) -> int:
    if step.opcode.unit not in VECTOR_MEMORY or step.opcode.format is Format.MIMG:
        return 0
    is_buffer = step.opcode.format in (Format.MUBUF, Format.MTBUF)
    data = stored_registers(step)
    if data.bit_count() <= 2 or (is_buffer and isinstance(step.instruction.uses[-1], Reg)):
        return 0
    return data


def _dpp_sources(step: Step) -> int:
    return step.reads | EXEC_PAIR if "dpp_ctrl" in step.modifiers else 0


def _m0_of_addressing(step: Step) -> int:
    return 1 << M0 if step.name.startswith("s_movrel") or "_addtid_" in step.name else 0


_LOADING, _CORRUPT = 1, 2


def _corrupt_vccz(state: int, step: Step) -> int | None:
    if state & _CORRUPT and step.name.startswith("s_cbranch_vcc"):
        return None
    if step.opcode.unit is Unit.SMEM and step.writes:
        return _LOADING | _CORRUPT
    if limits(step).get("lgkmcnt") == 0:
        return state & _CORRUPT
    return 0 if step.writes & VCC_PAIR and not state & _LOADING else state


_VALU_SGPRS = _written(VECTOR_ALU, SGPRS)
_SET = _hardware_register("s_setreg")
_BY_VALU = "a vector instruction writes its SGPR"

HAZARDS = (
    _spacing("VALUWriteSGPRVMEMRead", 5, _VALU_SGPRS, _read(VECTOR_MEMORY), _BY_VALU, since=8),
    _spacing("LaneSelect", 4, _VALU_SGPRS, _lane_select, _BY_VALU),
    _spacing("DivFmas", 4, _written(VECTOR_ALU, VCC_PAIR), _read_by("v_div_fmas"), _BY_VALU),
    _spacing("GetReg", 2, _SET, _hardware_register("s_getreg"), "s_setreg"),
    _spacing("SetReg", 1, _SET, _SET, "s_setreg"),
    _spacing("SetReg", 2, _SET, _SET, "s_setreg", since=8),
    _spacing(
        "ReadM0", 1, _written((Unit.SALU,), 1 << M0), _m0_of_addressing, "M0 changes", since=9
    ),
    _spacing(
        "WideStoreData",
        1,
        _wide_store_data,
        _written(VECTOR_ALU, VGPRS),
        "a store of more than 64 bits from its destination",
        Feature.WIDE_STORE_DATA_HAZARD,
    ),
    _spacing(
        "DPPSource",
        2,
        _written(VECTOR_ALU, VGPRS),
        _dpp_sources,
        "its source is written",
        Feature.DPP_WAIT_STATES,
    ),
    _spacing(
        "DPPExec",
        5,
        _written(VECTOR_ALU, EXEC_PAIR),
        _dpp_sources,
        "a vector instruction writes EXEC",
        Feature.DPP_WAIT_STATES,
    ),
    _spacing(
        "VALUWriteSGPRSMEMRead",
        4,
        _VALU_SGPRS,
        _read((Unit.SMEM,)),
        _BY_VALU,
        Feature.SMEM_READ_SGPR_HAZARD,
    ),
    _spacing(
        "SALUWriteSGPRSMEMRead",
        4,
        _written((Unit.SALU,), SGPRS),
        _read_by("s_buffer_load"),
        "a scalar instruction writes its SGPR",
        Feature.SMEM_READ_SGPR_HAZARD,
    ),
    Hazard(
        Feature.SMEM_CORRUPTS_VCCZ,
        "CorruptVCCZ",
        _corrupt_vccz,
        "a scalar load corrupts VCCZ, so VCC must be written again after the wait",
    ),
)
