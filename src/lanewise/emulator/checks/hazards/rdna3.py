"""The hazards of GFX11 and GFX12."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.emulator.checks.hazards.automaton import (
    EXEC_PAIR,
    SA_SDST,
    VA_SDST,
    VA_VCC,
    VA_VDST,
    VCC_PAIR,
    VECTOR_ALU,
    VECTOR_MEMORY,
    Hazard,
    drains,
    registers_of,
)
from lanewise.emulator.translate.step import Step, span
from lanewise.emulator.waves import VGPRS
from lanewise.isa.instruction import M0, VGPR0, Imm
from lanewise.isa.opcodes import Kind, Unit
from lanewise.isa.targets import Feature

_NUMBERED = span(0, M0)  # The SGPRs, with VCC.
_EVEN = _NUMBERED // 3


def _finishes_vector_results(step: Step) -> bool:
    return step.opcode.unit in (*VECTOR_MEMORY, Unit.LDS, Unit.EXPORT) or drains(step, VA_VDST)


def _halves(step: Step, results: bool) -> int:
    """The low halves of the VGPRs that are written or read, and above them the high halves."""
    low = high = (step.writes if results else step.reads) >> VGPR0
    operands = step.instruction.defs if results else step.instruction.uses
    types = step.opcode.defs if results else step.opcode.uses
    for index, (operand, kind) in enumerate(zip(operands, types, strict=False)):
        if kind.bits == 16 and "mix" not in step.opcode.flags:
            register = registers_of(operand) >> VGPR0
            if step.modifiers.get("op_sel", 0) >> (3 if results else index) & 1:
                low &= ~register
            else:
                high &= ~register
    return low | high << 256


class _Transcendental(NamedTuple):
    halves: int
    vectors: int  # How many instructions have followed it.
    transcendentals: int


def _trans_use(state: frozenset[_Transcendental], step: Step) -> frozenset[_Transcendental] | None:
    if step.opcode.unit not in VECTOR_ALU:
        return frozenset() if state and _finishes_vector_results(step) else state
    if state and any(result.halves & _halves(step, results=False) for result in state):
        return None
    is_trans = step.opcode.unit is Unit.TRANS
    older = (_Transcendental(halves, n + 1, t + is_trans) for halves, n, t in state)
    new = [_Transcendental(_halves(step, results=True), 0, 0)] if is_trans else []
    return frozenset([*(r for r in older if r.vectors <= 5 and r.transcendentals <= 1), *new])


class _Forwarded(NamedTuple):
    before: int  # VGPRs written before EXEC changed.
    exec_changed: bool = False
    after: int = 0  # VGPRs written after that.
    newer: int = 0  # VGPRs written later still.
    distance: int = 0  # Vector instructions since `after`, or if there is none since `before`.


def _partial_forwarding(state: frozenset[_Forwarded], step: Step) -> frozenset[_Forwarded] | None:
    if step.lanes != 64 or _finishes_vector_results(step):
        return frozenset()
    if step.opcode.unit not in VECTOR_ALU:
        if step.writes & EXEC_PAIR:
            return frozenset(write._replace(exec_changed=True) for write in state)
        return state
    written = step.writes & VGPRS
    following = [_Forwarded(written)] if written else []
    for before, exec_changed, after, newer, distance in state:
        if step.reads & before and step.reads & after and not step.reads & newer:
            return None
        before &= ~written
        if before and distance < (4 if after else 2):
            newer |= written if after else 0
            following.append(_Forwarded(before, exec_changed, after, newer, distance + 1))
        if before and written and exec_changed and not after:
            following.append(_Forwarded(before, True, written))
    return frozenset(following)


def _masks_read(step: Step) -> int:
    if step.name.startswith("v_div_fmas"):
        return VCC_PAIR
    operands = zip(step.instruction.uses, step.opcode.uses, strict=False)
    return sum(registers_of(use) for use, kind in operands if kind.kind is Kind.MASK) & _NUMBERED


def _mask_write(state: int, step: Step) -> int | None:
    """The state has the SGPRs that were read as a mask, and above them those written since."""
    if step.lanes != 64 or drains(step, SA_SDST):
        return 0
    overwritten, masks = divmod(state, 1 << 128)
    if step.opcode.unit in (*VECTOR_ALU, Unit.SALU) and step.reads & overwritten:
        return None
    if step.opcode.unit is Unit.SALU:
        overwritten |= step.writes & masks
    elif step.opcode.unit in VECTOR_ALU:
        has_literal = step.size > 4 and any(isinstance(use, Imm) for use in step.instruction.uses)
        if step.reads & span(0, M0 + 1) or has_literal:
            masks = _masks_read(step)
    return overwritten << 128 | masks


def _read_sgpr(state: int, step: Step) -> int | None:
    """From the bottom, the state has the SGPR pairs that the vector unit has ever read, and those
    of them with an unfinished write by the scalar unit, and by the vector unit."""
    tracked, by_scalar, by_vector = (state >> 128 * index & _NUMBERED for index in range(3))
    unit, reads = step.opcode.unit, step.reads & _NUMBERED
    if unit in (*VECTOR_MEMORY, Unit.SMEM):
        return tracked
    if step.name == "s_waitcnt_depctr":
        by_scalar *= not drains(step, SA_SDST)
        by_vector &= ~(VCC_PAIR * drains(step, VA_VCC) | ~VCC_PAIR * drains(step, VA_SDST))
    elif unit in VECTOR_ALU:
        if reads & (by_scalar | by_vector):
            return None
        tracked |= ((reads | reads >> 1) & _EVEN) * 3
        by_scalar &= ~(step.writes & VCC_PAIR)
        by_vector |= step.writes & tracked
    elif unit in (Unit.SALU, Unit.BRANCH):
        if reads & by_scalar:
            return None
        by_vector &= ~(VCC_PAIR * bool(reads & VCC_PAIR) | ~VCC_PAIR * bool(reads & ~VCC_PAIR))
        by_vector &= ~(step.writes & VCC_PAIR)
        by_scalar |= step.writes & tracked
    elif step.name == "ds_nop":
        tracked = 0
    return tracked | by_scalar << 128 | by_vector << 256


def _wait_without_signal(signalled: int, step: Step) -> int | None:
    if step.name == "s_barrier_wait":
        return 0 if signalled else None
    return signalled | (step.name == "s_barrier_signal")


HAZARDS = (
    Hazard(
        Feature.VALU_TRANS_USE_HAZARD,
        "VALUTransUse",
        _trans_use,
        "reads a transcendental's result too soon; that needs va_vdst(0)",
        safe=frozenset(),
    ),
    Hazard(
        Feature.VALU_PARTIAL_FORWARDING_HAZARD,
        "VALUPartialForwarding",
        _partial_forwarding,
        "reads results from just before and just after a change of EXEC; that needs va_vdst(0)",
        safe=frozenset(),
    ),
    Hazard(
        Feature.VALU_MASK_WRITE_HAZARD,
        "VALUMaskWrite",
        _mask_write,
        "reads an SGPR that was overwritten while in use as a lane mask; that needs sa_sdst(0)",
    ),
    Hazard(
        Feature.VALU_READ_SGPR_HAZARD,
        "VALUReadSGPR",
        _read_sgpr,
        "reads a new value of an SGPR that the vector unit has read before; that needs s_wait_alu",
    ),
    Hazard(
        Feature.SPLIT_BARRIERS,
        "BarrierWithoutSignal",
        _wait_without_signal,
        "the barrier cannot complete, because this wave has not signalled it",
    ),
)
