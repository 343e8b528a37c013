"""Machine code leaves the same memory, counts and errors on both executors."""

import numpy as np
import pytest

from lanewise.emulator.dispatch import Options
from lanewise.errors import ExecutionError
from tests.support.machine import launch

# s[12:15] describe the input and s[16:19] the output. v1 is the lane's offset; v2 is a number.
START = """s_load_dwordx8 s[12:19], s[4:5], 0; v_mad_u32_u24 v1, s8, 64, v0; v_lshlrev_b32 v1, 4, v1
    s_waitcnt 0; buffer_load_dword v2, v1, s[12:15], 0 offen; s_add_u32 s0, s0, s9
    s_addc_u32 s1, s1, 0; v_mov_b32 v4, 0; v_mov_b32 v5, 1; v_mov_b32 v6, 2; v_mov_b32 v7, 3
    s_waitcnt 0"""
END = "s_waitcnt 0; buffer_store_dwordx4 v[4:7], v1, s[16:19], 0 offen"
FLAT_SCRATCH = """s_add_u32 s6, s6, s9; s_addc_u32 s7, s7, 0
    s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s6; s_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), s7"""

PROGRAMS = {
    "a loop that lanes leave one by one": """s_mov_b32 s20, exec_lo; v_and_b32 v3, 0x3fff, v2
        again: v_add_nc_u32 v4, v4, v3; v_subrev_nc_u32 v3, 9, v3; v_cmpx_lt_i32 0, v3
        s_cbranch_execnz again; s_mov_b32 exec_lo, s20""",
    "writes that a cross-lane read sees through EXEC": """s_mov_b32 exec_lo, 0x0f0f33f1
        v_mov_b32 v4, v2; v_readlane_b32 s20, v4, 1
        v_permlanex16_b32 v5, v4, s12, s13 op_sel:[1,0]
        v_add_nc_u32_dpp v6, v2, v4 row_shr:1 bank_mask:5; ds_bpermute_b32 v7, v2, v2; s_waitcnt 0
        v_writelane_b32 v4, s20, 2; s_mov_b32 exec_lo, -1""",
    "LDS across barriers": """v_lshlrev_b32 v3, 2, v0; ds_write_b32 v3, v2; s_waitcnt 0; s_barrier
        v_xor_b32 v3, 0xa4, v3; ds_read2_b32 v[4:5], v3 offset1:1; ds_read_i8 v6, v3 offset:1
        s_waitcnt 0; s_barrier; ds_max_rtn_u32 v7, v3, v1""",
    "dwords partly out of range": """s_mov_b32 s14, 1000
        buffer_load_dwordx4 v[4:7], v1, s[12:15], 0 offen offset:4
        s_buffer_load_dwordx4 s[20:23], s[12:15], 992; s_waitcnt 0; v_add3_u32 v4, v4, s21, s22""",
    "lanes in two buffers": """v_cmp_lt_i32 vcc_lo, 0, v2; v_mov_b32 v8, s12; v_mov_b32 v9, s13
        v_cndmask_b32 v8, s16, v8, vcc_lo; v_cndmask_b32 v9, s17, v9, vcc_lo
        v_add_co_u32 v8, vcc_lo, v8, v1; v_add_co_ci_u32 v9, vcc_lo, 0, v9, vcc_lo
        global_load_dwordx3 v[4:6], v[8:9], off; flat_load_ushort v7, v[8:9] offset:2""",
    "scratch three ways": f"""{FLAT_SCRATCH}; v_and_b32 v3, 12, v2; scratch_store_dword v3, v2, off
        buffer_load_dwordx2 v[4:5], off, s[0:3], 0 offset:4; s_mov_b64 s[20:21], src_private_base
        v_mov_b32 v8, 8; v_mov_b32 v9, s21; flat_load_dword v6, v[8:9]""",
    "registers that M0 chooses": """s_and_b32 m0, s8, 1; v_movreld_b32 v4, v2; v_movrels_b32 v7, v5
        s_movrels_b32 s20, s14; v_add_nc_u32 v6, s20, v6""",
    "a call, and a jump that no symbol names": """s_call_b64 s[20:21], function; s_branch done
        function: v_add_nc_u32 v4, 5, v2; s_add_u32 s20, s20, 0; s_getpc_b64 s[22:23]
        s_add_u32 s22, s22, 16; s_addc_u32 s23, s23, 0; s_setpc_b64 s[22:23]; s_trap 2
        s_setpc_b64 s[20:21]; done:""",
    "a mode from a register": """s_add_u32 s20, s8, 1; s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s20
        v_cvt_f32_u32 v4, v2; v_cvt_f64_u32 v[6:7], v2; v_fma_f64 v[6:7], v[6:7], v[6:7], v[6:7]""",
    "the sign of a NaN": """v_or_b32 v2, 0x7fc00000, v2; v_mul_f32 v3, v2, v2
        v_fma_f32 v4, -v3, v2, -v3; v_sub_f32 v5, 1.0, v4; v_xor_b32 v6, 0x80000000, v5
        v_fma_f32 v7, v6, 2.0, 4.0""",
    "global atomics": """v_and_or_b32 v3, v2, 12, 2048; global_atomic_add v3, v2, s[12:13]
        global_atomic_cmpswap_x2 v[4:5], v1, v[4:7], s[16:17] glc""",
}
FAULTS = {
    "stray pointer: writes 4 bytes at byte 4096 .* lane 8": """v_add_nc_u32 v3, 3968, v1
        global_store_dword v3, v2, s[12:13]""",
    "reads 4 bytes at address": "v_mov_b32 v3, v2; global_load_dword v4, v[2:3], off",
    "stray pointer: reads 8 bytes": "v_mov_b32 v3, -4; global_load_dwordx2 v[4:5], v3, s[12:13]",
    "read-only": "v_mov_b32 v3, 0; global_atomic_add v3, v2, s[4:5]",
    "stray pointer: reads 64 bytes": "s_load_dwordx16 s[20:35], s[12:13], 4092",
    "stray LDS access": "ds_write_b64 v1, v[4:5]",
    "stray scratch access": "buffer_store_dword v2, v1, s[0:3], 0 offen",
    "v70 is beyond the 64 VGPRs": "v_mov_b32 v70, 0",
    "v84 is beyond the 64 VGPRs": "s_mov_b32 m0, 80; v_movreld_b32 v4, v2",
    "left the code": "s_getpc_b64 s[20:21]; s_add_u32 s20, s20, 4096; s_setpc_b64 s[20:21]",
    "trapped with code 2": "s_trap 2",
    "step budget is exhausted": "again: v_add_nc_u32 v4, 1, v4; s_branch again",
    "missing wait": "global_load_dword v4, v1, s[12:13]; v_mov_b32 v5, v4",
    "barrier cannot complete": """v_readfirstlane_b32 s20, v0; s_cmp_eq_u32 s20, 0
        s_cbranch_scc1 other; s_barrier; s_endpgm; other: s_barrier""",
}


def run(text, executor, groups=2, **kernel):
    source = np.random.default_rng(0).integers(0, 1 << 32, 1024, np.uint32)
    results, options = np.zeros(512, np.uint32), Options(step_budget=20_000, executor=executor)
    text = f"{START}; {text}; {END}"
    shape = {"groups": groups, "local": 64, "lds": 272, "scratch": 16}
    counts = launch(text, source, results, options=options, **shape, **kernel)
    return source.tolist(), results.tolist(), counts


@pytest.mark.parametrize("text", PROGRAMS.values(), ids=PROGRAMS)
def test_results_and_counts(text):
    expected = run(text, "numpy")
    assert any(expected[1])
    assert run(text, "native") == expected


def test_gcn_with_its_m0_and_wide_waves():
    text = """s_mov_b32 m0, -1; v_lshlrev_b32 v3, 2, v0; ds_write_b32 v3, v2
        ds_read_b32 v4, v3 offset:4
        s_set_gpr_idx_on s8, gpr_idx(DST); v_mov_b32 v5, v2; s_set_gpr_idx_off
        v_cmp_lt_i32 vcc, 0, v2; s_and_saveexec_b64 s[20:21], vcc; v_mov_b32 v7, v0
        s_mov_b64 exec, s[20:21]; s_nop 7"""
    chip = {"target": "gfx900", "wave": 64}
    assert run(text, "native", **chip) == run(text, "numpy", **chip)


@pytest.mark.parametrize(("message", "text"), FAULTS.items(), ids=FAULTS)
def test_faults_are_errors_with_the_source_line(message, text):
    with pytest.raises(ExecutionError, match=rf"test\.s:7: .*{message}"):
        run(text, "native")


def test_a_workgroup_may_wait_for_a_later_one():
    text = """v_mov_b32 v3, 0; s_cmp_eq_u32 s8, 0; s_cbranch_scc1 spin
        global_store_dword v3, v7, s[12:13]; s_endpgm
        spin: global_load_dword v4, v3, s[12:13] glc dlc; s_waitcnt 0
        v_cmp_ne_u32 vcc_lo, 3, v4; s_cbranch_vccnz spin"""
    assert run(text, "native", groups=5)[1][:4] == [3, 1, 2, 3]
