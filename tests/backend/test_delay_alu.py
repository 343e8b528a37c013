import pytest

from lanewise.backend.gcn.delay_alu import insert_delay_hints
from tests.backend.physical import check

CASES = {
    "two hints share an instruction": """
        v_mov_b32 v0, 0
        v_mov_b32 v1, 0
        + s_delay_alu instid0(VALU_DEP_2) | instskip(SKIP_1) | instid1(VALU_DEP_1)
        v_add_f32 v2, v0, v0
        v_mov_b32 v3, 0
        v_add_f32 v4, v3, v3
    """,
    "a wait for a later result covers the earlier ones": """
        v_mov_b32 v0, 0
        v_mov_b32 v1, 0
        + s_delay_alu instid0(VALU_DEP_1)
        v_mov_b32 v2, v1
        v_mov_b32 v3, v0
    """,
    "none once the result has had time": "v_mov_b32 v0, 0\n" + "s_nop 0\n" * 4 + "v_mov_b32 v1, v0",
    "transcendentals are counted apart": """
        v_rcp_f32 v0, v9
        v_rcp_f32 v1, v9
        v_mov_b32 v2, 0
        + s_delay_alu instid0(TRANS32_DEP_2)
        v_add_f32 v3, v0, v2
    """,
    "a scalar result": "s_mov_b32 s0, 0\n+ s_delay_alu instid0(SALU_CYCLE_1)\nv_mov_b32 v0, s0",
    "a store has waited already": "v_mov_b32 v0, 0\nds_store_b32 v5, v6\nv_mov_b32 v1, v0",
    "into the block that follows": """
        v_mov_b32 v0, 0
        next:
        + s_delay_alu instid0(VALU_DEP_1)
        v_mov_b32 v1, v0
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_hints(case):
    check(insert_delay_hints, "gfx1100", CASES[case])


def test_older_chips_get_none():
    check(insert_delay_hints, "gfx1030", "v_mov_b32 v0, 0\nv_mov_b32 v1, v0")
