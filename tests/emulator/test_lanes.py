"""Instructions that move data between lanes."""

import pytest

from tests.support.machine import compute

OLD = 99
# Each takes the lane's number from v0; the function gives the lane that arrives.
MOVES = {
    "v_mov_b32_dpp v20, v0 quad_perm:[1,0,3,3]": lambda n: n // 4 * 4 + (1, 0, 3, 3)[n % 4],
    "v_mov_b32_dpp v20, v0 row_shr:3": lambda n: n - 3 if n % 16 >= 3 else OLD,
    "v_mov_b32_dpp v20, v0 row_shl:1 bound_ctrl:1": lambda n: n + 1 if n % 16 < 15 else 0,
    "v_mov_b32_dpp v20, v0 row_ror:2": lambda n: n // 16 * 16 + (n - 2) % 16,
    "v_mov_b32_dpp v20, v0 row_half_mirror": lambda n: n // 8 * 8 + 7 - n % 8,
    "v_mov_b32_dpp v20, v0 row_xmask:5": lambda n: n ^ 5,
    "v_mov_b32_dpp v20, v0 row_share:2 row_mask:0xa bank_mask:0x1": (
        lambda n: n // 16 * 16 + 2 if n // 16 % 2 and n % 16 < 4 else OLD
    ),
    "v_mov_b32_dpp v20, v0 dpp8:[7,6,5,4,3,2,1,0]": lambda n: n ^ 7,
    "v_permlane16_b32 v20, v0, 0, -1": lambda n: n // 16 * 16 + (0 if n % 16 < 8 else 15),
    "v_permlanex16_b32 v20, v0, -1, -1": lambda n: (n ^ 16) | 15,
    "ds_swizzle_b32 v20, v0 offset:swizzle(SWAP,16)": lambda n: n ^ 16,
    "ds_swizzle_b32 v20, v0 offset:swizzle(BROADCAST,8,3)": lambda n: n // 8 * 8 + 3,
    "ds_swizzle_b32 v20, v0 offset:swizzle(QUAD_PERM,3,2,1,0)": lambda n: n ^ 3,
    "v_lshlrev_b32 v1, 2, v0; ds_bpermute_b32 v20, v1, v0 offset:4": (
        lambda n: n // 32 * 32 + (n + 1) % 32
    ),
    "v_lshlrev_b32 v1, 2, v0; ds_permute_b32 v20, v1, v0 offset:4": (
        lambda n: n // 32 * 32 + (n - 1) % 32
    ),
}


@pytest.mark.parametrize("text", MOVES)
def test_moves(text):
    moved = compute(f"v_mov_b32 v20, {OLD}; {text}", wave=64, local=128)[0]
    assert moved.tolist() == [MOVES[text](lane) for lane in range(128)]


def test_an_inactive_lane_is_read_only_on_request():
    text = """v_mov_b32 v20, 9; v_mov_b32 v21, 9; v_mov_b32 v22, 9; s_mov_b32 exec_lo, 1
        v_mov_b32_dpp v20, v0 row_shl:1; v_mov_b32_dpp v21, v0 row_shl:1 fi:1
        v_mov_b32_dpp v22, v0 dpp8:[1,1,1,1,1,1,1,1]; s_mov_b32 exec_lo, -1"""
    assert compute(text, results=3)[:, 0].tolist() == [9, 1, 0]


def test_each_wave_reads_and_writes_its_own_lanes():
    text = """v_readfirstlane_b32 s20, v0; s_lshr_b32 s21, s20, 5; v_readlane_b32 s22, v0, s21
        s_mov_b32 m0, s21; v_writelane_b32 v20, s22, m0"""
    written = compute(text, local=96)[0]
    assert {lane: int(written[lane]) for lane in written.nonzero()[0]} == {33: 33, 66: 66}


def test_waves_may_index_registers_differently():
    text = """v_readfirstlane_b32 s20, v0; s_lshr_b32 m0, s20, 5; v_movreld_b32 v20, 7"""
    assert compute(text, results=2, local=64)[:, ::32].tolist() == [[7, 0], [0, 7]]


def test_mbcnt_numbers_the_lanes_of_a_wave():
    text = "v_mbcnt_lo_u32_b32 v20, -1, 0; v_mbcnt_hi_u32_b32 v20, -1, v20"
    assert compute(text, wave=64, local=128)[0].tolist() == 2 * list(range(64))
