"""The hazards of GFX10.1. Later chips keep VcmpxPermlane."""

from __future__ import annotations

from functools import partial

from lanewise.emulator.checks.hazards.automaton import (
    EXEC_PAIR,
    SA_SDST,
    SGPRS,
    VECTOR_ALU,
    VECTOR_MEMORY,
    VM_VSRC,
    Hazard,
    drains,
    registers_of,
    wait_states,
)
from lanewise.emulator.checks.waits import limits
from lanewise.emulator.translate.step import Step, span
from lanewise.isa.instruction import EXEC, RegList
from lanewise.isa.opcodes import Format, Kind, Unit
from lanewise.isa.targets import Feature


def _counter_of(step: Step) -> str | None:
    if step.opcode.unit is Unit.LDS:
        return "lgkmcnt"
    if step.opcode.unit in VECTOR_MEMORY:
        return "vmcnt" if step.writes else "vscnt"
    return None


def _vmem_to_scalar_write(counter: str, read: int, step: Step) -> int | None:
    if _counter_of(step) == counter:
        return read | step.reads & SGPRS | span(EXEC, step.lanes // 32)
    if not read:
        return 0
    allowed = limits(step)
    idle = allowed.get(counter) == 0 or (len(allowed) == 3 and not any(allowed.values()))
    if idle or step.opcode.unit in VECTOR_ALU or drains(step, VM_VSRC):
        return 0
    return None if any(registers_of(result) & read for result in step.instruction.defs) else read


def _smem_to_vector_write(read: int, step: Step) -> int | None:
    if step.opcode.unit is Unit.SMEM:
        return read | step.reads
    if step.opcode.unit in VECTOR_ALU:
        return None if step.writes & read else read
    computes = step.opcode.unit is Unit.SALU and step.opcode.format is not Format.SOPP
    return 0 if computes or limits(step).get("lgkmcnt") == 0 else read


def _vcmpx_permlane(armed: int, step: Step) -> int | None:
    if armed and step.name.startswith("v_permlane"):
        return None
    if step.opcode.unit in VECTOR_ALU and step.name != "v_nop":
        return int(step.name.startswith("v_cmpx"))
    return armed


def _vcmpx_exec_war(armed: int, step: Step) -> int | None:
    if step.opcode.unit in VECTOR_ALU:
        if armed and step.writes & EXEC_PAIR:
            return None
        # A scalar destination ends the hazard, even if it is the null register.
        return armed if all(result.kind is Kind.VGPR for result in step.opcode.defs) else 0
    if step.opcode.unit in (Unit.SALU, Unit.SMEM) and step.reads & EXEC_PAIR:
        return 1
    return 0 if drains(step, SA_SDST) else armed


_LDS_SEEN, _VMEM_SEEN, _AFTER_BRANCH = 1, 2, 2  # The last is a shift of the other two.


def _lds_branch_vmem_war(seen: int, step: Step) -> int | None:
    if step.opcode.format is Format.FLAT or limits(step).get("vscnt") == 0:
        return 0
    if step.opcode.unit is Unit.LDS:
        return None if seen & _VMEM_SEEN << _AFTER_BRANCH else _LDS_SEEN
    if step.opcode.unit in VECTOR_MEMORY:
        return None if seen & _LDS_SEEN << _AFTER_BRANCH else _VMEM_SEEN
    if "branch" in step.name:
        return seen | (seen & (_LDS_SEEN | _VMEM_SEEN)) << _AFTER_BRANCH
    return seen


def _nsa_to_vmem(armed: int, step: Step) -> int | None:
    is_buffer = step.opcode.format in (Format.MUBUF, Format.MTBUF)
    if armed and is_buffer and step.modifiers.get("offset", 0) & 6:
        return None
    return int(step.size >= 16 and any(isinstance(use, RegList) for use in step.instruction.uses))


def _fp_atomic_to_denorm_mode(remaining: int, step: Step) -> int | None:
    """The state has a bit for each wait state that is still needed."""
    if remaining and step.name == "s_denorm_mode":
        return None
    if step.opcode.unit in VECTOR_MEMORY and "_atomic_f" in step.name:
        return 0b111
    if step.opcode.unit in VECTOR_ALU or step.name.startswith("s_wait"):
        return 0
    return remaining >> wait_states(step)


def _branch_offset(_: int, step: Step) -> int | None:
    branches = step.opcode.format is Format.SOPP and "branch" in step.name
    return None if branches and step.immediate(step.instruction.uses[0]) == 0x3F else 0


def _flat_offset(_: int, step: Step) -> int | None:
    return None if step.opcode.format is Format.FLAT and step.modifiers.get("offset") else 0


HAZARDS = (
    *(
        Hazard(
            Feature.VMEM_TO_SCALAR_WRITE_HAZARD,
            "VMEMtoScalarWrite",
            partial(_vmem_to_scalar_write, counter),
            "writes an SGPR that a memory instruction may still be reading",
        )
        for counter in ("vmcnt", "vscnt", "lgkmcnt")
    ),
    Hazard(
        Feature.SMEM_TO_VECTOR_WRITE_HAZARD,
        "SMEMtoVectorWrite",
        _smem_to_vector_write,
        "writes an SGPR that a scalar load may still be reading",
    ),
    Hazard(
        Feature.VCMPX_PERMLANE_HAZARD,
        "VcmpxPermlane",
        _vcmpx_permlane,
        "needs another vector instruction after the v_cmpx",
    ),
    Hazard(
        Feature.VCMPX_EXEC_WAR_HAZARD,
        "VcmpxExecWAR",
        _vcmpx_exec_war,
        "writes EXEC while a scalar instruction may still be reading it",
    ),
    Hazard(
        Feature.LDS_BRANCH_VMEM_WAR_HAZARD,
        "LdsBranchVmemWAR",
        _lds_branch_vmem_war,
        "LDS and vector memory on the two sides of a branch need vscnt(0) between them",
    ),
    Hazard(
        Feature.NSA_TO_VMEM_HAZARD,
        "NSAToVMEM",
        _nsa_to_vmem,
        "a buffer offset with bit 1 or 2 set cannot directly follow a long image instruction",
    ),
    Hazard(
        Feature.FP_ATOMIC_TO_DENORM_MODE_HAZARD,
        "FPAtomicToDenormMode",
        _fp_atomic_to_denorm_mode,
        "needs three wait states after a floating-point atomic",
    ),
    Hazard(
        Feature.BRANCH_OFFSET_3F_BUG,
        "Offset3f",
        _branch_offset,
        "a branch over 0x3f dwords goes astray",
    ),
    Hazard(
        Feature.FLAT_OFFSET_BUG,
        "FlatSegmentOffset",
        _flat_offset,
        "a flat instruction ignores its offset in global memory",
    ),
)
