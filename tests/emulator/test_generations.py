"""GCN and RDNA 3 and 4: their own instructions, waits and hazards."""

import re

import pytest

from lanewise.emulator.verify import verify
from lanewise.errors import ExecutionError
from tests.support.machine import code_object, registers_after

FLAT_LOAD = "flat_load_dword v2, v[0:1]"
BUFFER = "off, s[0:3], 0"
# The chip, the message, and a program in which `{faulty|mended}` marks the difference.
FAULTS = [
    (
        "gfx600",
        r"expcnt\(0\)",
        f"buffer_store_dword v1, {BUFFER}; {{|s_waitcnt expcnt(0)}}; v_mov_b32 v1, 0",
    ),
    (
        "gfx600",
        "VALUWriteSGPRSMEMRead",
        "v_readfirstlane_b32 s0, v0; s_nop {2|3}; s_load_dword s4, s[0:1], 0",
    ),
    (
        "gfx600",
        "SALUWriteSGPRSMEMRead",
        "s_mov_b32 s3, 0; s_nop {2|3}; s_buffer_load_dword s4, s[0:3], 0",
    ),
    (
        "gfx700",
        "CorruptVCCZ",
        "s_load_dword s4, s[0:1], 0; s_waitcnt 0; {|s_mov_b64 vcc, vcc}; s_cbranch_vccz 0",
    ),
    ("gfx700", "WideStoreData", "flat_store_dwordx4 v[0:1], v[4:7]; {|s_nop 0}; v_mov_b32 v6, 0"),
    (
        "gfx803",
        r"vmcnt\(1\)",
        f"{FLAT_LOAD}; flat_store_dword v[0:1], v0; s_waitcnt vmcnt({{2|1}}); v_mov_b32 v3, v2",
    ),
    (
        "gfx803",
        "VALUWriteSGPRVMEMRead",
        f"v_readfirstlane_b32 s0, v0; s_nop {{3|4}}; buffer_load_dword v1, {BUFFER}",
    ),
    ("gfx803", "DPPSource", "v_mov_b32 v1, 0; s_nop {0|1}; v_mov_b32_dpp v2, v1 row_shr:1"),
    ("gfx803", "DPPExec", "v_cmpx_eq_u32 vcc, 0, v0; s_nop {3|4}; v_mov_b32_dpp v2, v1 row_shr:1"),
    (
        "gfx900",
        r"vmcnt\(0\)",
        f"{FLAT_LOAD}; flat_load_dword v3, v[0:1]; s_waitcnt vmcnt({{1|0}}) lgkmcnt(0);"
        f" v_mov_b32 v4, v2",
    ),
    ("gfx900", "LaneSelect", "v_readfirstlane_b32 s0, v0; s_nop {2|3}; v_readlane_b32 s1, v0, s0"),
    ("gfx900", "DivFmas", "v_cmp_eq_u32 vcc, 0, v0; s_nop {2|3}; v_div_fmas_f32 v0, v0, v0, v0"),
    ("gfx900", "GetReg", "s_setreg_imm32_b32 hwreg(1), 0; s_nop {0|1}; s_getreg_b32 s0, hwreg(1)"),
    (
        "gfx900",
        "SetReg",
        "s_setreg_imm32_b32 hwreg(1), 0; s_nop {0|1}; s_setreg_imm32_b32 hwreg(1), 0",
    ),
    ("gfx900", "ReadM0", "s_mov_b32 m0, 0; {|s_nop 0}; s_movrels_b32 s0, s1"),
    (
        "gfx1100",
        "VALUTransUse",
        "v_rcp_f32 v1, v0; .rept {5|6}; v_mov_b32 v3, 0; .endr; v_mov_b32 v2, v1",
    ),
    (
        "gfx1100",
        "VALUPartialForwarding",
        "v_mov_b32 v1, 0; s_mov_b64 exec, -1; v_mov_b32 v2, 0; {|s_waitcnt_depctr 0xfff};"
        " v_add_f32 v3, v1, v2",
    ),
    (
        "gfx1100",
        "VALUMaskWrite",
        "v_cndmask_b32 v1, 0, 1, s[2:3]; s_mov_b64 s[2:3], 0; {|s_waitcnt_depctr 0xfffe};"
        " s_mov_b32 s4, s2",
    ),
    (
        "gfx1200",
        "VALUReadSGPR",
        "v_mov_b32 v1, s2; s_mov_b32 s3, 0; {|s_wait_alu 0xfffe}; s_mov_b32 s4, s3",
    ),
    (
        "gfx1200",
        "VALUReadSGPR",
        "v_mov_b32 v1, s2; v_readfirstlane_b32 s2, v0; s_wait_alu {0xfffd|0xf1ff};"
        " v_mov_b32 v1, s2",
    ),
    ("gfx1200", "BarrierWithoutSignal", "{|s_barrier_signal -1}; s_barrier_wait -1"),
    (
        "gfx1200",
        r"kmcnt\(0\)",
        "s_load_b32 s4, s[0:1], 0; s_wait_{dscnt|kmcnt} 0; s_mov_b32 s5, s4",
    ),
    (
        "gfx1200",
        r"dscnt\(0\)",
        "ds_load_b32 v1, v0; s_wait_loadcnt_dscnt {0x001|0x100}; v_mov_b32 v2, v1",
    ),
    (
        "gfx1200",
        r"overwritten.*loadcnt\(0\)",
        "global_load_b32 v2, v[0:1], off; {|s_wait_loadcnt 0}; global_load_b32 v2, v[0:1], off",
    ),
]


@pytest.mark.parametrize(("chip", "message", "text"), FAULTS)
def test_waits_and_hazards(chip, message, text):
    faulty, mended = (re.sub(r"\{(.*?)\|(.*?)\}", side, text) for side in (r"\1", r"\2"))
    with pytest.raises(ExecutionError, match=message):
        verify(code_object(faulty, chip, 64))
    verify(code_object(mended, chip, 64))


# Each starts with v1 = 0x11112222 and v2 = 0x33334444. The last number is lane 1 of v1 afterwards.
RESULTS = [
    ("gfx600", "v_lshl_b32 v1, v2, v0", 0x66668888),
    ("gfx600", "v_cmpx_eq_u32 s[20:21], 1, v0; v_mov_b32 v1, s20", 2),
    ("gfx700", "v_min_legacy_f32 v1, 0x7FC00000, v2", 0x33334444),
    ("gfx803", "v_mad_u16 v1, v0, v0, v0", 2),
    ("gfx803", "s_nop 1; v_mov_b32_dpp v1, v0 wave_rol:1", 2),
    ("gfx900", "v_add_u16 v1, v0, v0", 2),
    ("gfx900", "v_mad_u16 v1, v0, v0, v0", 0x11110002),
    (
        "gfx900",
        "s_set_gpr_idx_on 2, gpr_idx(SRC0); v_mov_b32 v1, v0; s_set_gpr_idx_off",
        0x33334444,
    ),
    ("gfx900", "s_set_gpr_idx_on 1, gpr_idx(DST); v_mov_b32 v0, 7; s_set_gpr_idx_off", 7),
    ("gfx1100", "v_dual_mov_b32 v2, v1 :: v_dual_mov_b32 v1, v2", 0x33334444),
    ("gfx1100", "v_mov_b16 v1.h, v2.l", 0x44442222),
    ("gfx1100", "v_swap_b16 v1.l, v1.h", 0x22221111),
    ("gfx1100", "v_minmax_i32 v1, v1, 5, v0", 5),
    ("gfx1100", "v_dot4_i32_iu8 v1, -1, 0x80, 0 neg_lo:[1,0,0]", 2**32 - 128),
    (
        "gfx1100",
        "v_cmp_eq_u32_dpp vcc_lo, v0, v0 row_shr:0x1 bank_mask:1 bound_ctrl:1;"
        " v_mov_b32 v1, vcc_lo",
        1,
    ),
    ("gfx1200", "s_cvt_f32_u32 s20, 3; s_fmac_f32 s20, s20, 2.0; v_mov_b32 v1, s20", 0x41100000),
    ("gfx1200", "s_mul_u64 s[20:21], -1, 2; v_mov_b32 v1, s21", 2**32 - 1),
    ("gfx1200", "v_minimum_f32 v1, 0x7FC00000, v2", 0x7FC00000),
    ("gfx1200", "v_permlane16_var_b32 v1, v0, v2", 4),
]


@pytest.mark.parametrize(("chip", "text", "expected"), RESULTS)
def test_results(chip, text, expected):
    text = f"v_mov_b32 v1, 0x11112222; v_mov_b32 v2, 0x33334444; {text}"
    wave = 32 if len(chip) == 7 else 64
    assert registers_after(text, target=chip, wave=wave)["v1"] == expected


@pytest.mark.parametrize(
    ("message", "chip", "text"),
    [
        ("m0 decides", "gfx803", "ds_read_b32 v1, v0"),
        ("limit in M0", "gfx803", "s_mov_b32 m0, 8; v_mov_b32 v1, 8; ds_read_b32 v1, v1"),
        (
            "limit in M0",
            "gfx600",
            "s_mov_b32 m0, -1; v_mov_b32 v1, -4; ds_read_b32 v1, v1 offset:8",
        ),
        ("LdsMisaligned", "gfx700", "s_mov_b32 m0, -1; ds_read_b32 v1, v0"),
        ("s32 is beyond the 32 SGPRs", "gfx900", "s_mov_b32 s32, 0"),
    ],
)
def test_checks_of_gcn(message, chip, text):
    with pytest.raises(ExecutionError, match=message):
        registers_after(text, target=chip, wave=64, lds=256)
