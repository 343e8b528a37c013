import random

import pytest

from lanewise.backend.gcn.hazards import resolve_hazards
from lanewise.isa.targets import TARGETS
from tests.backend.mir_oracle import OPERATIONS, RandomFunction, added, run_passes
from tests.backend.physical import check

RDNA1 = {
    "a scalar write after memory has read it, across a back edge": """
        loop:
        + s_waitcnt_depctr depctr_vm_vsrc(0)
        s_mov_b32 s0, 0
        global_store_dword v0, v1, s[0:1]
        s_cbranch_scc1 loop
        after:
        v_nop
        s_mov_b32 s1, 0
    """,
    "a vector write after a scalar load has read it": """
        s_load_dword s4, s[0:1], 0
        + s_mov_b32 null, 0
        v_readfirstlane_b32 s0, v0
    """,
    "a permlane after v_cmpx": """
        v_cmpx_eq_u32 v0, v1
        v_nop
        + v_mov_b32 v2, v2
        v_permlane16_b32 v3, v2, 0, 0
    """,
    "v_cmpx after a read of exec": """
        s_mov_b32 s0, exec_lo
        + s_waitcnt_depctr depctr_sa_sdst(0)
        v_cmpx_eq_u32 v0, v1
    """,
    "LDS, a branch, then memory": """
        ds_write_b32 v0, v1
        s_cbranch_scc1 next
        next:
        + s_waitcnt_vscnt null, 0
        global_store_dword v0, v1, s[0:1]
        ds_write_b32 v0, v1
    """,
    "an address list after v_writelane": """
        v_writelane_b32 v1, s0, 1
        + s_nop 0
        image_load v0, [v1, v3], s[0:7] dmask:1 dim:2D
    """,
    "a mode change after a float atomic": """
        global_atomic_fmax v0, v1, s[0:1]
        - s_nop 0
        + s_nop 2
        s_denorm_mode 0
    """,
    "nothing is left for the callee": """
        global_store_dword v0, v1, s[0:1]
        + s_waitcnt_depctr depctr_vm_vsrc(0) depctr_sa_sdst(0)
        + s_waitcnt_vscnt null, 0
        s_swappc_b64 s[30:31], s[4:5]
    """,
}


@pytest.mark.parametrize("case", RDNA1)
def test_rdna1(case):
    check(resolve_hazards, "gfx1010", RDNA1[case])


@pytest.mark.parametrize("case", RDNA1)
def test_rdna2_has_none_of_them(case):
    lines = (line.strip() for line in RDNA1[case].strip().splitlines())
    check(
        resolve_hazards, "gfx1030", "\n".join(line.lstrip("- ") for line in lines if line[0] != "+")
    )


@pytest.mark.parametrize(
    "text",
    [
        "s_setreg_b32 hwreg(HW_REG_MODE), s0\n+ s_nop 1\ns_getreg_b32 s1, hwreg(HW_REG_MODE)",
        "s_mov_b32 m0, s0\n+ s_nop 0\ns_movrels_b32 s1, s2",
        "v_cmpx_eq_u32 vcc, v0, v1\nv_nop\n+ s_nop 3\nv_mov_b32 v2, v3 row_shr:1",
        "v_cmp_eq_u32 vcc, v0, v1\n+ s_nop 4\nv_mov_b32 v2, src_vccz",
    ],
)
def test_gcn_wait_states(text):
    check(resolve_hazards, "gfx900", text)


def test_rdna3_wave64_forwards_badly_across_an_exec_write():
    text = """
        v_mov_b32 v0, 0
        s_mov_b64 exec, s[0:1]
        v_mov_b32 v1, 0
        + s_waitcnt_depctr depctr_va_vdst(0)
        v_add_f32 v2, v0, v1
    """
    check(resolve_hazards, "gfx1100", text, wave=64)


def test_a_parameter_load_waits_for_memory_to_read_its_result_register():
    text = "ds_store_b32 v0, v1\n+ s_waitcnt_depctr depctr_vm_vsrc(0)\nlds_param_load v1, attr0.x"
    check(resolve_hazards, "gfx1100", text)


def test_force_cures_at_once():
    check(resolve_hazards, "gfx900", "v_readfirstlane_b32 s0, v0\n+ s_nop 4\nv_nop", force=True)


@pytest.mark.parametrize(
    ("chip", "wave", "without"),
    [
        ("gfx600", 64, ("cmpx", "permlane", "dpp")),
        ("gfx803", 64, ("cmpx", "permlane")),
        ("gfx900", 64, ("cmpx", "permlane")),
        ("gfx1010", 32, ()),
        ("gfx1100", 32, ()),
        ("gfx1100", 64, ("select", "fmas")),
        ("gfx1100", 64, ("rcp", "set exec", "lane", "to scalar", "scalar", "get exec")),
        ("gfx1200", 32, ("wide store",)),
    ],
)
def test_llvm_finds_no_hazard_left(chip, wave, without):
    rng, target = random.Random(chip), TARGETS[chip]
    operations = [name for name in OPERATIONS if name not in without]
    functions = [RandomFunction(rng, operations, target, wave) for _ in range(40)]
    for function in functions:
        resolve_hazards(function.blocks, target, wave)
    ours = [function.mir() for function in functions]
    results = run_passes(ours, "post-RA-hazard-rec,amdgpu-wait-sgpr-hazards", target, wave)
    assert any(map(added, ours))
    assert list(map(added, results)) == list(map(added, ours))
