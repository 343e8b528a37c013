"""Integer, packed and sub-dword results, worked out from the manual's definitions."""

import numpy as np
import pytest

from tests.support.machine import compute

# An instruction on A, B and C into D, which starts as 0xAAAABBBB; the sources; the result.
VECTOR = """
v_add_nc_u32 D, A, B clamp | 0xFFFFFFFF 2 | 0xFFFFFFFF
v_sub_nc_i32 D, A, B clamp | -0x7FFFFFFF 5 | 0x80000000
v_subrev_nc_u32 D, A, B | 1 5 | 4
v_mul_i32_i24 D, A, B | 0x01FFFFFF 3 | -3
v_mul_hi_u32_u24 D, A, B | -1 -1 | 0xFFFF
v_mad_u32_u24 D, A, B, C | 0x01000002 3 4 | 10
v_mul_hi_u32 D, A, B | -1 -1 | 0xFFFFFFFE
v_mul_hi_i32 D, A, B | -1 5 | -1
v_mad_i32_i16 D, A, B, C op_sel:[1,0,0,0] | 0xFFFE0000 3 1 | -5
v_bfe_u32 D, A, B, C | 0x12345678 8 12 | 0x456
v_bfe_i32 D, A, B, C | 0x00000F00 8 4 | -1
v_bfe_i32 D, A, B, C | -1 8 32 | 0
v_bfe_i32 D, A, B, C | 0x80000000 28 8 | -8
v_bfm_b32 D, A, B | 4 8 | 0xF00
v_bfi_b32 D, A, B, C | 0xFF00 0x1234 0x5678 | 0x1278
v_alignbit_b32 D, A, B, C | 0x11223344 0x55667788 40 | 0x44556677
v_alignbyte_b32 D, A, B, C | 0x11223344 0x55667788 3 | 0x22334455
v_perm_b32 D, A, B, C | 0x91223344 0x55667788 0x0B0C0401 | 0xFF004477
v_ffbh_u32 D, A | 0 | -1
v_ffbh_u32 D, A | 0x10000 | 15
v_ffbh_i32 D, A | -0x10000 | 16
v_ffbl_b32 D, A | 0x10100 | 8
v_bfrev_b32 D, A | 0x00010003 | 0xC0008000
v_bcnt_u32_b32 D, A, B | 0xF1 300 | 305
v_ashrrev_i32 D, A, B | 33 -4 | -2
v_med3_i32 D, A, B, C | 9 -3 4 | 4
v_lerp_u8 D, A, B, C | 0xFF01 0xFF02 1 | 0xFF02
v_sad_u8 D, A, B, C | 0x0105 0x0302 10 | 15
v_msad_u8 D, A, B, C | 0x0105 0x0300 10 | 12
v_dot4_i32_i8 D, A, B, C | 0xFF020304 0x01010101 1 | 9
v_dot4_u32_u8 D, A, B, C clamp | 0xFF 0xFF -5 | -1
v_dot8_i32_i4 D, A, B, C | 0xF0000002 0x20000003 0 | 4
v_dot2_i32_i16 D, A, B, C | 0xFFFF0002 0x00030004 0 | 5
v_add_nc_u16 D, A, B | 0x1FFFF 2 | 0xAAAA0001
v_add_nc_i16 D, A, B op_sel:[1,0,1] clamp | 0x7FFF0000 2 | 0x7FFFBBBB
v_ashrrev_i16 D, A, B | 17 0x8000 | 0xAAAAC000
v_add_f16 D, A, B | 0x3C00 0x4000 | 0xAAAA4200
v_cvt_f16_f32 D, A | 0x3F800000 | 0xAAAA3C00
v_fma_mixhi_f16 D, A, B, C | 0x40000000 0x40000000 0 | 0x4400BBBB
v_pk_add_u16 D, A, B op_sel:[1,0] op_sel_hi:[0,1] | 0x00010002 0x00100020 | 0x00120021
v_pk_sub_i16 D, A, B clamp | 0x80000005 0x00010007 | 0x8000FFFE
v_pk_mul_f16 D, A, 2.0 op_sel_hi:[1,0] neg_hi:[1,0] | 0x40003C00 | 0xC4004000
v_pack_b32_f16 D, A, -B | 0x3C00 0x4000 | 0xC0003C00
v_cvt_pkrtz_f16_f32 D, A, B | 0x3F801FFF 0x7F000000 | 0x7BFF3C00
v_cvt_pknorm_i16_f32 D, A, B | 0xC0000000 0x3F000000 | 0x40008001
v_cvt_pk_i16_i32 D, A, B | -70000 70000 | 0x7FFF8000
v_cvt_pk_u8_f32 D, A, B, C | 0x44000000 1 0x11223344 | 0x1122FF44
v_cvt_i32_f32 D, A | 0x4F800000 | 0x7FFFFFFF
v_cvt_u32_f32 D, A | 0xBF800000 | 0
v_cvt_i32_f32 D, A | 0x7FC00000 | 0
v_cvt_f32_ubyte2 D, A | 0x00020000 | 0x40000000
v_frexp_exp_i32_f32 D, A | 1 | -148
v_mov_b32_sdwa D, sext(A) dst_sel:WORD_1 src0_sel:BYTE_1 | 0x8000 | 0xFF80BBBB
v_mov_b32_sdwa D, A dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:DWORD | 0x81 | 0xFFFF8100
v_add_nc_u32 D, A, B dst_sel:BYTE_2 dst_unused:UNUSED_PAD src1_sel:WORD_1 | 2 0xFF0000 | 0x10000
v_add_f16 D, -A, B dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_1 | 0x3C000000 0x4000 | 0x3C00
v_add_co_u32 D, vcc_lo, A, B; v_add_co_ci_u32 D, vcc_lo, C, D, vcc_lo | -1 2 5 | 7
v_sub_co_u32 D, s20, A, B; v_subrev_co_ci_u32 D, s20, 0, C, s20 | 1 2 5 | 4
v_mad_u64_u32 v[8:9], s20, A, B, -1; v_cndmask_b32 D, 0, v9, s20 | 0x80000000 8 | 3
v_mad_i64_i32 v[8:9], null, A, B, 1; v_mov_b32 D, v9 | -0x80000000 8 | -4
v_swap_b32 D, A | 5 | 5
s_mov_b32 m0, 2; v_movrels_b32 D, A | 5 6 7 | 7
"""

# As above, and then SCC.
SCALAR = """
s_add_u32 D, A, B | -1 2 | 1 1
s_add_i32 D, A, B | 0x7FFFFFFF 1 | 0x80000000 1
s_sub_i32 D, A, B | 1 2 | -1 0
s_sub_u32 D, A, B; s_subb_u32 D, D, D | 1 2 | -1 1
s_lshl2_add_u32 D, A, B | 0x40000001 1 | 5 1
s_min_i32 D, A, B | -1 1 | -1 1
s_max_u32 D, A, B | 1 -1 | -1 0
s_absdiff_i32 D, A, B | 2 7 | 5 1
s_bfe_i32 D, A, B | 0xF00 0x40008 | -1 1
s_bfe_u32 D, A, B | 0xF0000000 0x400004 | 0x0F000000 1
s_andn2_b32 D, A, B | 6 7 | 0 0
s_wqm_b32 D, A | 0x80000120 | 0xF0000FF0 1
s_quadmask_b32 D, A | 0x80000120 | 0x86 1
s_bcnt0_i32_b32 D, A | 7 | 29 1
s_flbit_i32_b64 D, s[20:21] | -1 1 | 31 0
s_ff1_i32_b64 D, s[20:21] | 0 4 | 34 0
s_ashr_i64 s[24:25], s[20:21], 36 | 0 0x80000000 | 0xF8000000 1
s_bitreplicate_b64_b32 s[24:25], A | 5 | 0x33 0
s_bitset0_b32 D, A | 33 | 0xAAAABBB9 0
s_bitcmp1_b32 A, B | 4 2 | 0xAAAABBBB 1
s_movk_i32 D, 0x8000; s_mulk_i32 D, 0xFFFE; s_addk_i32 D, 0xFFFF | 0 | 0xFFFF 0
s_cmpk_lt_u32 A, 0xFFFF | 0x10000 | 0xAAAABBBB 0
s_cmpk_gt_i32 A, 0xFFFF | 0 | 0xAAAABBBB 1
s_mul_hi_u32 D, A, B | -1 -1 | 0xFFFFFFFE 0
s_pack_lh_b32_b16 D, A, B | 0x11112222 0x33334444 | 0x33332222 0
s_mov_b32 m0, 1; s_movrels_b32 D, A | 5 6 | 6 0
"""


def cases(table):
    for line in table.strip().splitlines():
        text, *numbers = line.split(" | ")
        yield text, *([int(word, 0) % 2**32 for word in part.split()] for part in numbers)


def spelt(text, registers):
    return "".join(
        registers.get(letter, letter) if not (before + after).strip(" ,;-()") else letter
        for before, letter, after in zip(" " + text, text, text[1:] + " ", strict=False)
    )


@pytest.mark.parametrize(("text", "sources", "expected"), list(cases(VECTOR)))
def test_vector_instruction(text, sources, expected):
    text = "v_mov_b32 v20, 0xAAAABBBB;" + spelt(text, {"A": "v1", "B": "v2", "C": "v3", "D": "v20"})
    assert compute(text, *([value] for value in sources))[:, 0].tolist() == expected


@pytest.mark.parametrize(("text", "sources", "expected"), list(cases(SCALAR)))
def test_scalar_instruction(text, sources, expected):
    lines = [
        *(f"s_mov_b32 s{20 + n}, {value}" for n, value in enumerate(sources)),
        "s_mov_b32 s24, 0xAAAABBBB; s_cmp_eq_u32 0, 1",
        spelt(text, {"A": "s20", "B": "s21", "D": "s24"}),
        "s_cselect_b32 s26, 1, 0; v_mov_b32 v20, s24; v_mov_b32 v21, s26",
    ]
    rows = compute(";".join(lines), results=2, local=96)
    assert (rows == np.array(expected)[:, None]).all()
