"""Every row of the tables, with varied operands and modifiers, against LLVM's assembler."""

import random
import re

import pytest

from lanewise.isa.decode import DecodingError, decode
from lanewise.isa.encode import EncodingError, encode
from lanewise.isa.instruction import VGPR0, Imm, Instruction, Reg
from lanewise.isa.listing import format_instruction
from lanewise.isa.opcodes import opcode_table
from lanewise.isa.operands import is_inline
from lanewise.isa.parse import parse_instruction
from lanewise.isa.targets import TARGETS
from tests.isa.variants import Variants
from tests.support import llvm_mc

# Between them these have every row, and each family's encodings.
CHIPS = [
    ("gfx600", 64),
    ("gfx700", 64),
    ("gfx803", 64),
    ("gfx900", 64),
    ("gfx906", 64),
    ("gfx1012", 64),
    ("gfx1030", 32),
    ("gfx1150", 32),
    ("gfx1200", 32),
]
VARIANTS = 2

# LLVM's own spelling of these drops reserved bits, or uses names that we do not know.
LOSSY = re.compile("sendmsg|swizzle|hwreg")


def encodable(opcode, variants):
    wanted = VARIANTS * (40 if opcode.name == "v_dual" else 1)
    found = []
    for _ in range(100 * wanted):
        instruction = variants.instruction(opcode)
        try:
            found.append((instruction, encode(instruction, variants.target, variants.wave_size)))
        except EncodingError:
            continue
        if len(found) == wanted:
            return found
    pytest.fail(f"{opcode.name} is refused nearly always")


@pytest.mark.parametrize(("chip", "wave"), CHIPS)
def test_every_instruction_matches_llvm_and_round_trips(chip, wave):
    target = TARGETS[chip]
    variants = Variants(random.Random(chip), target, wave)
    cases = [case for row in opcode_table(target).values() for case in encodable(row, variants)]
    lines = [format_instruction(instruction, target, wave) for instruction, _ in cases]
    answers = llvm_mc.encode_lines(lines, target, wave)
    for (instruction, code), line, (llvm_line, llvm_code) in zip(
        cases, lines, answers, strict=True
    ):
        assert code == llvm_code, f"{line}: {llvm_line}"
        assert decode(code, 0, target, wave) == (instruction, len(code)), line
        for text in {line} if LOSSY.search(llvm_line) else {line, llvm_line}:
            assert encode(parse_instruction(text, target, wave), target, wave) == code, text


@pytest.mark.parametrize(
    ("chip", "line"),
    [
        ("gfx1030", "v_add_f32 v0, 0.1, v1"),
        ("gfx1030", "v_add_f16 v0, 0.1, v1"),
        ("gfx1030", "v_add_f64 v[0:1], -2.5, v[2:3]"),
        ("gfx1030", "v_add_f32 v0, v1, s2"),
        ("gfx1030", "v_add_f32 v0, -abs(v1), neg(2.0)"),
        ("gfx1030", "v_cmp_lt_u32 v1, v2"),
        ("gfx1030", "v_cndmask_b32 v0, v1, v2"),
        ("gfx1030", "v_mov_b32_sdwa v0, v1 src0_sel:BYTE_1"),
        ("gfx1030", "v_mov_b32 v0, v1 row_shr:1 bound_ctrl:0"),
        ("gfx1030", "s_mov_b32 s0, -100"),
        ("gfx1030", "s_mov_b64 s[0:1], -1"),
        ("gfx1030", "s_addc_u32 s1, s1, lit(0)"),
        ("gfx1030", "s_movk_i32 s0, -2"),
        ("gfx1030", "s_load_dword s0, s[2:3]"),
        ("gfx1030", "s_waitcnt vmcnt(1) & lgkmcnt(0)"),
        ("gfx1030", "s_waitcnt 0"),
        ("gfx1030", "s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s4"),
        ("gfx1030", "s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)"),
        ("gfx1030", "image_load v0, v[0:1], s[0:7] dmask:1 dim:2D"),
        ("gfx1030", "ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,4)"),
        ("gfx1030", "ds_swizzle_b32 v0, v1 offset:swizzle(REVERSE,8)"),
        ("gfx1030", "ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST,8,3)"),
        ("gfx1030", "ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM,3,1,0,2)"),
        ("gfx1030", 'ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM,"01pip")'),
        ("gfx1030", "exp mrt0 v1, v1, v2, v2 done compr"),
        ("gfx1030", "buffer_load_dword v[0:1], off, s[0:3], 0 tfe"),
        ("gfx1100", "s_load_dwordx2 s[0:1], s[2:3], 8"),
        ("gfx1100", "v_add_f16 v0.h, v1.l, v2.h"),
        ("gfx1100", "v_fmac_f16 v200.h, v1.l, v2.h"),
        ("gfx1100", "v_interp_p10_f32 v0, -v1, v2, v3 clamp wait_exp:3"),
        ("gfx1100", "lds_param_load v1, attr3.y wait_vdst:2"),
    ],
)
def test_other_spellings_mean_what_they_do_to_llvm(chip, line):
    [(_, expected)] = llvm_mc.encode_lines([line], chip, 32)
    assert encode(parse_instruction(line, TARGETS[chip], 32), TARGETS[chip], 32) == expected


def test_an_atomic_with_a_result_returns_without_being_told():
    atomic = Instruction("global_atomic_add", (Reg(VGPR0),), (Reg(VGPR0, 2), Reg(VGPR0 + 2), None))
    for chip in ("gfx1030", "gfx1200"):
        line = format_instruction(atomic, TARGETS[chip], 32)
        assert llvm_mc.encode_lines([line], chip, 32)[0][1] == encode(atomic, TARGETS[chip], 32)


def test_a_double_that_no_literal_holds_is_refused():
    pair = Reg(VGPR0, 2)
    with pytest.raises(EncodingError, match="cannot hold"):
        encode(Instruction("v_rcp_f64", (pair,), (Imm(0x3FF0000000000001),)), TARGETS["gfx900"], 64)


def test_inline_constants_depend_on_width_and_chip():
    new, old = TARGETS["gfx1030"], TARGETS["gfx700"]
    assert is_inline(0x3F800000, 32, new) and not is_inline(0x3F800000, 64, new)
    assert is_inline(0xFFF0, 16, new) and not is_inline(0xFFF0, 32, new)
    assert is_inline(0x3E22F983, 32, new) and not is_inline(0x3E22F983, 32, old)


def test_an_unknown_encoding_shows_its_words():
    with pytest.raises(DecodingError, match=r"at 0x4 \(ffffffff 12345678\)"):
        decode(bytes.fromhex("00000000 ffffffff 78563412"), 4, TARGETS["gfx1030"], 32)
    with pytest.raises(DecodingError, match="ends inside"):
        decode(bytes.fromhex("ff0380be"), 0, TARGETS["gfx1030"], 32)
