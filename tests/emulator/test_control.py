"""Waves that part, merge, call and wait for each other."""

import numpy as np

from lanewise.emulator.semantics import OPERATIONS
from lanewise.isa.opcodes import opcode_table
from lanewise.isa.targets import find_target
from tests.support.machine import ENTRY, compute, launch


def collatz_steps(n):
    steps = 0
    while n != 1:
        n, steps = 3 * n + 1 if n % 2 else n // 2, steps + 1
    return steps


def test_lanes_and_waves_leave_a_loop_at_different_times():
    text = """again: v_cmpx_ne_u32 1, v1; s_cbranch_execz done
        v_and_b32 v2, 1, v1; v_cmp_eq_u32 vcc_lo, 0, v2; v_lshrrev_b32 v2, 1, v1
        v_lshl_add_u32 v1, v1, 1, v1; v_add_nc_u32 v1, 1, v1; v_cndmask_b32 v1, v1, v2, vcc_lo
        v_add_nc_u32 v20, 1, v20; s_branch again
        done: s_mov_b32 exec_lo, -1"""
    numbers = range(1, 1025)
    assert compute(text, list(numbers))[0].tolist() == [collatz_steps(n) for n in numbers]


def test_a_function_returns_each_wave_to_its_own_caller():
    text = """s_cmp_eq_u32 s8, 0; s_cbranch_scc1 other
        s_call_b64 s[30:31], double; s_branch done
        other: s_call_b64 s[30:31], double; v_add_nc_u32 v20, 1, v20; s_branch done
        double: v_add_nc_u32 v20, v1, v1; s_setpc_b64 s[30:31]
        done:"""
    assert compute(text, [5] * 64)[0, ::32].tolist() == [11, 10]


def test_a_spinning_wave_does_not_starve_the_holder_of_a_lock():
    text = """s_load_dwordx2 s[10:11], s[4:5], 0; s_waitcnt 0; v_mov_b32 v1, 1
        spin: global_atomic_swap v2, v0, v1, s[10:11] glc; s_waitcnt 0
        v_cmp_ne_u32 vcc_lo, 0, v2; s_cbranch_vccnz spin
        global_load_dword v2, v0, s[10:11] offset:4; s_waitcnt 0; v_add_nc_u32 v2, 1, v2
        global_store_dword v0, v2, s[10:11] offset:4; global_store_dword v0, v0, s[10:11]"""
    data = np.zeros(2, np.uint32)
    launch(text, data, groups=5, local=1)
    assert data.tolist() == [0, 5]


def test_a_barrier_does_not_wait_for_a_wave_that_has_ended():
    text = "v_readfirstlane_b32 s20, v0; s_cmp_eq_u32 s20, 0; s_cbranch_scc1 out; s_barrier; out:"
    assert launch(text, local=96).by_pc[ENTRY + 12].waves == 2


def test_counts_give_waves_and_active_lanes():
    counts = launch("v_cmpx_gt_u32 3, v0; v_rcp_f32 v1, v0", groups=700, local=40)
    assert counts.by_unit["valu"] == counts.by_unit["trans"] == 1400
    assert counts.by_pc[ENTRY] == (1400, 28000)
    assert counts.by_pc[ENTRY + 4] == (1400, 2100)


def test_every_operation_is_an_instruction_with_as_many_operands():
    opcodes = {
        name: opcode
        for chip in ("gfx700", "gfx900", "gfx1100", "gfx1200", "gfx1010", "gfx1030")
        for name, opcode in opcode_table(find_target(chip)).items()
    }
    for name, operation in OPERATIONS.items():
        if name.startswith(
            ("v_cmpx", "v_cmpsx")
        ):  # Whether it has a destination depends on the chip.
            continue
        for slots, types in zip(
            (operation.results, operation.sources), opcodes[name][5:7], strict=True
        ):
            wide = [slot.dtype.itemsize == 8 for slot in slots if not slot.place]
            assert wide == [type.bits == 64 for type in types], name
