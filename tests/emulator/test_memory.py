"""Buffers, LDS, scratch, flat addresses and atomics."""

import numpy as np
import pytest

from lanewise.emulator import atomics
from lanewise.emulator.memory import Fault, Memory
from tests.support.machine import compute, launch

DESCRIPTORS = "s_load_dwordx8 s[12:19], s[4:5], 0; s_waitcnt lgkmcnt(0);"
FLAT_SCRATCH = """s_add_u32 s6, s6, s9; s_addc_u32 s7, s7, 0
    s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s6; s_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), s7;"""


def test_one_gather_spans_regions_and_any_alignment():
    memory = Memory()
    a, b = memory.allocate("a", bytes(range(8))), memory.allocate("b", bytes(range(8, 16)))
    assert memory.gather(np.array([b + 1, a + 3]), np.uint16).tolist() == [0x0A09, 0x0403]
    with pytest.raises(Fault, match="writes 4 bytes at byte 6 of 'b'") as caught:
        memory.scatter(np.array([a, b + 6]), np.zeros(2, np.uint32))
    assert caught.value.element == 1


def loaded(text):
    """Loads v[4:7] from a buffer of 1 to 6."""
    out = np.zeros(4, np.uint32)
    store = "s_waitcnt 0; buffer_store_dwordx4 v[4:7], off, s[16:19], 0"
    launch(f"{DESCRIPTORS} {text}; {store}", np.arange(1, 7, dtype=np.uint32), out, local=1)
    return out.tolist()


SCALARS_TO_VECTORS = "s_waitcnt 0;" + ";".join(f"v_mov_b32 v{4 + n}, s{20 + n}" for n in range(4))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("buffer_load_dwordx4 v[4:7], off, s[12:15], 0 offset:16", [5, 6, 0, 0]),
        ("buffer_load_dwordx4 v[4:7], off, s[12:15], 12", [4, 5, 6, 0]),
        (
            "v_mov_b32 v1, -4; buffer_load_dwordx4 v[4:7], v1, s[12:15], 0 offen offset:8",
            [2, 3, 4, 5],
        ),
        ("s_mov_b32 s15, 0; buffer_load_dwordx4 v[4:7], off, s[12:15], 0", [0, 0, 0, 0]),
        (
            """s_or_b32 s13, s13, 8 << 16; s_mov_b32 s14, 3; s_and_b32 s15, s15, 0x0FFFFFFF
            v_mov_b32 v1, 1; buffer_load_dwordx4 v[4:7], v1, s[12:15], 0 idxen""",
            [3, 4, 0, 0],
        ),
        (f"s_buffer_load_dwordx4 s[20:23], s[12:15], 12; {SCALARS_TO_VECTORS}", [4, 5, 6, 0]),
        (
            f"""s_mov_b32 s24, -4; s_buffer_load_dwordx4 s[20:23], s[12:15], s24 offset:8
            {SCALARS_TO_VECTORS}""",
            [0, 0, 0, 0],
        ),
        (
            "tbuffer_load_format_xyzw v[4:7], off, s[12:15], 4 format:[BUF_FMT_16_16_16_16_UINT]",
            [2, 0, 3, 0],
        ),
    ],
)
def test_descriptor_bounds(text, expected):
    assert loaded(text) == expected


def test_a_store_out_of_range_is_dropped():
    data = np.zeros(5, np.uint32)
    store = "v_lshlrev_b32 v1, 2, v0; buffer_store_dword v0, v1, s[12:15], 0 offen"
    launch(DESCRIPTORS + store, data, data.copy())
    assert data.tolist() == [0, 1, 2, 3, 4]


def test_narrow_loads_extend_and_keep_the_other_half():
    text = """global_load_sbyte v20, v63, s[10:11]; global_load_ushort v21, v63, s[10:11] offset:1
        v_mov_b32 v22, 7; global_load_sbyte_d16_hi v22, v63, s[10:11]
        global_load_short_d16 v23, v63, s[10:11]; global_load_short_d16_hi v23, v63, s[10:11]"""
    expected = [0xFFFFFF84, 0x8283, 0xFF840007, 0x83848384]
    assert compute(text, [0x81828384], results=4)[:, 0].tolist() == expected


@pytest.mark.parametrize("wave", [32, 64])
def test_waves_exchange_through_lds_at_a_barrier(wave):
    text = """v_lshlrev_b32 v2, 2, v0; v_not_b32 v3, v1; ds_write2st64_b32 v2, v1, v3 offset1:2
        s_waitcnt lgkmcnt(0); s_barrier
        v_sub_nc_u32 v2, 508, v2; ds_read2_b32 v[20:21], v2 offset1:128"""
    values = np.arange(128 * 200, dtype=np.uint32)
    rows = compute(text, values, results=2, local=128, lds=1024, wave=wave)
    expected = values.reshape(-1, 128)[:, ::-1].ravel()
    assert (rows == [expected, ~expected]).all()


def test_lds_compare_and_swap_takes_the_expected_value_first():
    text = """v_mov_b32 v1, 0; v_add_nc_u32 v2, 1, v0; ds_write_b32 v1, v1
        ds_cmpst_rtn_b32 v20, v1, v0, v2"""
    assert compute(text, lds=4)[0].tolist() == list(range(32))


@pytest.mark.parametrize("wave", [32, 64])
def test_scratch_is_the_same_by_buffer_scratch_and_flat_instructions(wave):
    text = f"""{FLAT_SCRATCH} s_add_u32 s0, s0, s9; s_addc_u32 s1, s1, 0; s_movk_i32 s20, {8 * wave}
        buffer_store_dword v1, off, s[0:3], s20 offset:4
        v_mov_b32 v2, 16; scratch_load_dword v20, v2, off offset:-4
        s_mov_b64 s[22:23], src_private_base; v_mov_b32 v2, 12; v_mov_b32 v3, s23
        flat_load_dword v21, v[2:3]"""
    values = np.arange(256, dtype=np.uint32)
    assert (compute(text, values, results=2, scratch=16, wave=wave) == values).all()


def test_each_lane_of_a_flat_load_chooses_its_space():
    text = """v_mov_b32 v2, 0; v_mov_b32 v3, 77; ds_write_b32 v2, v3
        s_mov_b64 s[20:21], src_shared_base; v_add_co_u32 v2, vcc_lo, s10, v63
        v_add_co_ci_u32 v3, vcc_lo, s11, 0, vcc_lo; v_cmp_eq_u32 vcc_lo, 1, v0
        v_cndmask_b32 v2, v2, 0, vcc_lo; v_cndmask_b32 v3, v3, s21, vcc_lo
        flat_load_dword v20, v[2:3]"""
    assert compute(text, [5, 6, 7], lds=4)[0].tolist() == [5, 77, 7]


def signed(x):
    return x - (x >> 31 << 32)


ONE_AT_A_TIME = {
    "add": lambda old, x, y: old + x,
    "sub": lambda old, x, y: old - x,
    "smin": lambda old, x, y: min(old, x, key=signed),
    "umax": lambda old, x, y: max(old, x),
    "xor": lambda old, x, y: old ^ x,
    "swap": lambda old, x, y: x,
    "cmpswap": lambda old, x, y: x if old == y else old,
    "inc": lambda old, x, y: 0 if old >= x else old + 1,
    "dec": lambda old, x, y: x if old == 0 or old > x else old - 1,
}


@pytest.mark.parametrize("operation", ONE_AT_A_TIME)
def test_contended_atomics_equal_one_lane_at_a_time(operation):
    random, memory = np.random.default_rng(1), Memory()
    cells = [1, 2, 3, 0, 1]
    base = memory.allocate("cells", np.array(cells, np.uint32))
    places = random.integers(0, 5, 300)
    data, compare = random.integers(-2, 4, (2, 300)).astype(np.uint32)
    old = atomics.apply(memory, base + 4 * places, operation, data, compare)
    for place, x, y, seen in zip(places, data.tolist(), compare.tolist(), old, strict=True):
        assert seen == cells[place]
        cells[place] = ONE_AT_A_TIME[operation](cells[place], x, y) % 2**32
    assert memory.view(base).view(np.uint32).tolist() == cells
