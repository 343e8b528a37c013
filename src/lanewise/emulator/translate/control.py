"""Branches, calls, barriers, hardware registers, and the instructions that change no state."""

from __future__ import annotations

from functools import partial

import numpy as np

from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.mode import DENORMAL_FIELD, GPR_INDEXING_FIELD, ROUNDING_FIELD
from lanewise.emulator.translate.step import Binder, Run, Step, nothing
from lanewise.emulator.vector import I64, U32, U64
from lanewise.emulator.waves import PRIVATE_APERTURE, SHARED_APERTURE, Status, Waves
from lanewise.isa.instruction import EXEC, FLAT_SCRATCH, M0, SCC, VCC, Reg

_MODE, _MEMORY_BASES = 1, 15
_FLAT_SCRATCH_HALVES = {20: Reg(FLAT_SCRATCH), 21: Reg(FLAT_SCRATCH + 1)}
_SHADER_CYCLES = 29
_DEBUG_TRAP = 3
_DEALLOCATE_VGPRS = 3
_WORKGROUP_BARRIER = 0xFFFF

_NO_EFFECT = """s_nop s_sleep s_wakeup s_setprio s_clause s_inst_prefetch s_icache_inv s_version
    s_waitcnt s_waitcnt_vscnt s_waitcnt_vmcnt s_waitcnt_expcnt s_waitcnt_lgkmcnt s_waitcnt_depctr
    s_wait_idle s_incperflevel s_decperflevel s_ttracedata s_ttracedata_imm s_delay_alu
    s_cbranch_cdbgsys s_cbranch_cdbguser s_cbranch_cdbgsys_or_user s_cbranch_cdbgsys_and_user
    s_wait_loadcnt s_wait_storecnt s_wait_samplecnt s_wait_bvhcnt s_wait_expcnt s_wait_dscnt
    s_wait_kmcnt s_wait_loadcnt_dscnt s_wait_storecnt_dscnt s_wait_event s_sleep_var
    v_nop v_pipeflush v_clrexcp ds_nop"""


def _leaves_block(step: Step) -> None:
    step.ends_block, step.repeatable = True, False


def _branch_target(step: Step) -> int:
    _leaves_block(step)
    words = step.immediate(step.instruction.uses[0])
    step.jump = step.address + step.size + 4 * ((words & 0xFFFF ^ 0x8000) - 0x8000)
    return step.jump


def _branch(step: Step) -> Run:
    target = _branch_target(step)

    def run(w: Waves) -> None:
        w.pc = target

    return run


def _branch_on(register: int, if_set: bool, step: Step) -> Run:
    read = step.deciding(Reg(register), 4 if register == SCC else step.lanes // 8)
    target, following = _branch_target(step), step.address + step.size
    when_set, when_clear = (target, following) if if_set else (following, target)
    return lambda w: w.branch(read(w), when_set, when_clear)


def _get_pc(step: Step) -> Run:
    write = step.write(step.instruction.defs[0], 8)
    following = np.array([[step.address + step.size]], I64)
    return lambda w: write(w, (following + w.batch.code_base).view(U64))


def _set_pc(step: Step) -> Run:
    _leaves_block(step)
    read = step.deciding(step.instruction.uses[0], 8)

    def run(w: Waves) -> None:
        w.targets = read(w).astype(I64) - w.batch.code_base

    return run


def _calling(jump: Binder, step: Step) -> Run:
    go, save = jump(step), _get_pc(step)

    def run(w: Waves) -> None:
        go(w)
        save(w)

    return run


def _pausing(status: Status, step: Step) -> Run:
    _leaves_block(step)

    def run(w: Waves) -> None:
        w.status = status

    return run


def _split_barrier(waits: bool, step: Step) -> Run:
    """The waves meet at the wait; the signal needs only to have come before it."""
    if step.immediate(step.instruction.uses[0]) & 0xFFFF != _WORKGROUP_BARRIER:
        step.unsupported("named barriers")
    return _pausing(Status.AT_BARRIER, step) if waits else nothing


def _send_message(step: Step) -> Run:
    message = step.immediate(step.instruction.uses[0])
    if step.target.generation < 11 or message != _DEALLOCATE_VGPRS:
        step.unsupported(f"message {message}")
    return nothing


def _set_indexing(step: Step) -> Run:
    """M0 has the index in its lowest byte, and the operands that it moves in bits 12 to 15."""
    uses, form = step.instruction.uses, step.name.rpartition("_")[2]
    fields = {"on": ((0, 0xFF), (12, 15)), "idx": ((0, 0xFF),), "mode": ((12, 15),)}[form]
    parts = [(step.read(use), at, mask) for use, (at, mask) in zip(uses, fields, strict=True)]
    old, write = step.kept(M0), step.write(Reg(M0))
    others = 0xF0FF ^ sum(mask << at for at, mask in fields)  # Nobody relies on the other bits.
    mode = step.mode.with_field(*GPR_INDEXING_FIELD, 1) if form == "on" else step.mode
    step.ends_block = True

    def run(w: Waves) -> None:
        write(w, sum(((read(w) & mask) << at for read, at, mask in parts), old(w) & others))
        w.mode = mode

    return run


def _trap(step: Step) -> Run:
    code = step.immediate(step.instruction.uses[0])
    if code == _DEBUG_TRAP:  # With no debugger attached, the handler returns.
        return nothing
    raise Fault(f"the shader trapped with code {code}")


def _past_the_end(step: Step) -> Run:
    raise Fault("execution has run past the end of the code")


def hardware_field(step: Step) -> tuple[int, int, int]:
    """The register, the first bit and how many."""
    bits = step.immediate(step.instruction.uses[0])
    return bits & 63, bits >> 6 & 31, (bits >> 11 & 31) + 1


def _setting_mode(step: Step, first: int, size: int, value: int) -> Run:
    _leaves_block(step)
    mode = step.mode.with_field(first, size, value)

    def run(w: Waves) -> None:
        w.mode = mode

    return run


def _set_mode_field(field: tuple[int, int], step: Step) -> Run:
    return _setting_mode(step, *field, step.immediate(step.instruction.uses[0]))


def _set_register(step: Step) -> Run:
    register, first, size = hardware_field(step)
    source = step.instruction.uses[1]
    if register == _MODE:
        return _setting_mode(step, first, size, step.select_on(source) or 0)
    if register not in _FLAT_SCRATCH_HALVES or size != 32:
        step.unsupported(f"writes to hardware register {register}")
    read, write = step.read(source), step.write(_FLAT_SCRATCH_HALVES[register])
    return lambda w: write(w, read(w))


def _get_register(step: Step) -> Run:
    register, first, size = hardware_field(step)
    constants = {_MODE: step.mode, _MEMORY_BASES: SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48}
    if register in _FLAT_SCRATCH_HALVES:
        read = step.read(_FLAT_SCRATCH_HALVES[register])
    elif register in constants:
        read = partial(_constant, constants[register])
    elif register == _SHADER_CYCLES:
        read, step.ends_block = lambda w: _constant(w.steps & 0xFFFFF, w), True
    else:
        step.unsupported(f"reads of hardware register {register}")
    write = step.write(step.instruction.defs[0])
    return lambda w: write(w, read(w) >> first & (1 << size) - 1)


def _constant(value: int, waves: Waves) -> Array:
    return np.array([[int(value)]], U32)


BINDERS: dict[str, Binder] = {
    **dict.fromkeys(_NO_EFFECT.split(), lambda step: nothing),
    "s_branch": _branch,
    "s_cbranch_scc0": partial(_branch_on, SCC, False),
    "s_cbranch_scc1": partial(_branch_on, SCC, True),
    "s_cbranch_vccz": partial(_branch_on, VCC, False),
    "s_cbranch_vccnz": partial(_branch_on, VCC, True),
    "s_cbranch_execz": partial(_branch_on, EXEC, False),
    "s_cbranch_execnz": partial(_branch_on, EXEC, True),
    "s_getpc_b64": _get_pc,
    "s_setpc_b64": _set_pc,
    "s_swappc_b64": partial(_calling, _set_pc),
    "s_call_b64": partial(_calling, _branch),
    "s_barrier": partial(_pausing, Status.AT_BARRIER),
    "s_barrier_signal": partial(_split_barrier, False),
    "s_barrier_wait": partial(_split_barrier, True),
    "s_sendmsg": _send_message,
    "s_set_gpr_idx_on": _set_indexing,
    "s_set_gpr_idx_idx": _set_indexing,
    "s_set_gpr_idx_mode": _set_indexing,
    "s_set_gpr_idx_off": lambda step: _setting_mode(step, *GPR_INDEXING_FIELD, 0),
    "s_endpgm": partial(_pausing, Status.ENDED),
    "s_trap": _trap,
    "s_code_end": _past_the_end,
    "s_round_mode": partial(_set_mode_field, ROUNDING_FIELD),
    "s_denorm_mode": partial(_set_mode_field, DENORMAL_FIELD),
    "s_setreg_b32": _set_register,
    "s_setreg_imm32_b32": _set_register,
    "s_getreg_b32": _get_register,
}
