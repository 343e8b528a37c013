import pytest

from lanewise.errors import InputError
from lanewise.isa.parse import parse_instruction
from lanewise.isa.targets import TARGETS


@pytest.mark.parametrize(
    ("chip", "line", "message"),
    [
        ("gfx1030", "v_add_f23 v0, v1, v2", "did you mean v_add_f32"),
        ("gfx1030", "v_mad_f32 v0, v1, v2, v3", "gfx1030 has no v_mad_f32: it is found on gfx6"),
        ("gfx1030", "v_add_f32 v0, v1", "operand 3 is missing"),
        ("gfx1030", "v_add_f32 v0, v1, v2, v3", "operand 4 is extra"),
        ("gfx1030", "v_add_f32 s0, v1, v2", "operand 1 (s0) must be a VGPR"),
        ("gfx1030", "v_add_f32 v0, v256, v2", "operand 2 (v256) goes beyond v255"),
        ("gfx1030", "v_add_f32 v0, bogus, v2", "operand 2 (bogus) must be a register or a"),
        ("gfx1030", "v_add_f32_e32 v0, v1, s2", "operand 3 (s2) must be a VGPR in the 32-bit"),
        ("gfx1030", "v_add_f16 v0, 1e9, v2", "operand 2 (1e9) is too large"),
        ("gfx1030", "v_add_f64 v[0:1], v1, v[2:3]", "operand 2 (v1) must be 2 registers, not 1"),
        ("gfx1030", "v_and_b32 v0, -v1, v2", "operand 2 (-v1) cannot take neg"),
        ("gfx1030", "v_fma_f32 v0, s0, s1, s2", "operand 4 (s2) is one scalar too many"),
        ("gfx1030", "v_fma_f32 v0, 100, 200, v0", "operand 3 (200) needs a second literal"),
        ("gfx900", "v_fma_f32 v0, 100, v1, v2", "operand 2 (100) cannot be a literal"),
        ("gfx1030", "v_cmp_eq_u32 vcc, v0, v1", "operand 1 (vcc) must be one register"),
        ("gfx1030", "s_mov_b64 s[1:2], 0", "operand 1 (s[1:2]) must start at a multiple of 2"),
        ("gfx1030", "s_mov_b32 s0, 0x100000000", "operand 2 (0x100000000) does not fit in 32"),
        ("gfx900", "s_mov_b32 null, 0", "operand 1 (null) is not a register of gfx900"),
        ("gfx1030", "s_waitcnt vmcnt(64)", "vmcnt must be from 0 to 63"),
        ("gfx1030", "s_branch v0", "operand 1 (v0) must be a label"),
        ("gfx600", "s_load_dword s0, s[0:1], 0x100", "operand 3 (0x100) must be from 0 to"),
        ("gfx1030", "global_load_dword v0, v[0:1], off offset:4096", "from -2048 to 2047"),
        ("gfx900", "global_load_dword v0, v[0:1], off dlc", "modifier dlc is not allowed"),
        ("gfx1030", "ds_read_b32 v0, v1 ofset:4", "the modifier ofset:4 is unknown"),
        ("gfx1030", "buffer_load_dword v0, v1, s[0:3], 0", "operand 2 (v1) must be off"),
        ("gfx1030", "image_load v0, v0, s[0:7] dmask:1 dim:2D", "operand 2 (v0) must be 2 reg"),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v2, v2", "an even VGPR"),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v5", "same VGPR bank"),
    ],
)
def test_an_error_names_what_is_wrong(chip, line, message):
    with pytest.raises(InputError) as caught:
        parse_instruction(line, TARGETS[chip], TARGETS[chip].default_wave)
    assert message in str(caught.value)
