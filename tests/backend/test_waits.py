import random

import pytest

from lanewise.backend.gcn.hazards import resolve_hazards
from lanewise.backend.gcn.waits import insert_waits
from lanewise.codeobject.program import Kernel, Program
from lanewise.codeobject.read import read_code_object
from lanewise.codeobject.write import write_code_object
from lanewise.emulator.verify import verify
from lanewise.errors import ExecutionError
from lanewise.interface import Interface
from lanewise.isa.instruction import Label
from lanewise.isa.targets import TARGETS
from tests.backend.mir_oracle import OPERATIONS, RandomFunction, added, run_passes
from tests.backend.physical import check

FILLER = "v_nop\nv_nop\nv_nop"

CASES = {
    "loads return in order": f"""
        global_load_dword v1, v0, s[0:1]
        global_load_dword v2, v0, s[0:1]
        global_store_dword v0, v9, s[0:1]
        + s_waitcnt vmcnt(1)
        v_mov_b32 v3, v1
        {FILLER}
        + s_waitcnt vmcnt(0)
        v_mov_b32 v2, 0
        v_mov_b32 v4, v1
    """,
    "close waits merge": """
        global_load_dword v1, v0, s[0:1]
        global_load_dword v2, v0, s[0:1]
        s_load_dword s4, s[0:1], 0
        + s_waitcnt vmcnt(0) lgkmcnt(0)
        v_mov_b32 v3, v1
        v_add_f32 v3, s4, v2
    """,
    "a wait never moves above a load": """
        global_load_dword v1, v0, s[0:1]
        s_load_dword s4, s[0:1], 0
        + s_waitcnt lgkmcnt(0)
        buffer_load_dword v2, off, s[8:11], s4
        + s_waitcnt vmcnt(1)
        v_mov_b32 v3, v1
    """,
    "scalar loads return in any order, and do not count as later LDS reads": f"""
        s_load_dword s4, s[0:1], 0
        ds_read_b32 v1, v0
        ds_read_b32 v2, v0
        s_load_dword s5, s[0:1], 4
        + s_waitcnt lgkmcnt(1)
        v_mov_b32 v3, v1
        {FILLER}
        + s_waitcnt lgkmcnt(0)
        s_mov_b32 s6, s4
    """,
    "flat counts twice, in no order": """
        flat_load_dword v2, v[0:1]
        global_load_dword v3, v0, s[0:1]
        + s_waitcnt vmcnt(0) lgkmcnt(0)
        v_mov_b32 v4, v2
    """,
    "a load may overwrite a load, but a sample may not": """
        global_load_dword v1, v0, s[0:1]
        global_load_dword v1, v0, s[2:3]
        + s_waitcnt vmcnt(0)
        image_sample_lz v1, v0, s[0:7], s[8:11] dmask:1 dim:1D
    """,
    "a load is pending round the back edge": """
        loop:
        global_load_dword v2, v0, s[0:1]
        + s_waitcnt vmcnt(1)
        v_mov_b32 v3, v1
        global_load_dword v1, v0, s[0:1]
        s_cbranch_scc1 loop
    """,
    "the path with fewer later loads decides": """
        global_load_dword v1, v0, s[0:1]
        global_load_dword v2, v0, s[0:1]
        s_cbranch_scc1 join
        then:
        global_load_dword v3, v0, s[0:1]
        join:
        + s_waitcnt vmcnt(1)
        v_mov_b32 v4, v1
    """,
    "soft waits keep only what is outstanding": """
        ds_write_b32 v0, v1
        - soft s_waitcnt vmcnt(0) lgkmcnt(0)
        - soft s_waitcnt_vscnt null, 0
        + s_waitcnt lgkmcnt(0)
        s_barrier
        global_store_dword v0, v1, s[0:1]
        - soft s_waitcnt vmcnt(0) lgkmcnt(0)
        - soft s_waitcnt_vscnt null, 0
        + s_waitcnt_vscnt null, 0
        s_barrier
        s_waitcnt vmcnt(0)
    """,
    "an export holds its sources": """
        exp mrt0 v0, v1, off, off
        v_mov_b32 v2, v0
        + s_waitcnt expcnt(0)
        v_mov_b32 v1, 0
    """,
    "nothing is in flight at a call": """
        global_store_dword v0, v1, s[0:1]
        ds_write_b32 v0, v1
        + s_waitcnt lgkmcnt(0)
        + s_waitcnt_vscnt null, 0
        s_swappc_b64 s[30:31], s[4:5]
    """,
    "the counter saturates": "global_load_dword v1, v0, s[0:1]\n"
    + "global_load_dword v2, v0, s[0:1]\n" * 70
    + "+ s_waitcnt vmcnt(62)\nv_mov_b32 v3, v1",
}


@pytest.mark.parametrize("case", CASES)
def test_rdna(case):
    check(insert_waits, "gfx1030", CASES[case])


def test_gcn_stores_count_with_the_loads():
    text = """
        global_load_dword v1, v0, s[0:1]
        global_store_dword v0, v9, s[0:1]
        + s_waitcnt vmcnt(1)
        v_mov_b32 v3, v1
    """
    check(insert_waits, "gfx900", text)


def test_gfx6_locks_store_data_and_loses_vccz():
    text = """
        buffer_store_dword v1, off, s[0:3], 0
        + s_waitcnt expcnt(0)
        v_mov_b32 v1, 0
        s_load_dword s4, s[0:1], 0
        v_cmp_eq_u32 vcc, v0, v1
        + s_waitcnt lgkmcnt(0)
        + s_mov_b64 vcc, vcc
        s_cbranch_vccz end
        end:
    """
    check(insert_waits, "gfx600", text)


def test_gfx12_splits_the_counters():
    text = """
        global_load_b32 v1, v0, s[0:1]
        global_load_b32 v2, v0, s[0:1]
        s_load_b32 s4, s[0:1], 0
        ds_load_b32 v3, v0
        + s_wait_loadcnt_dscnt 0x100
        ds_store_b32 v3, v1
        - soft s_waitcnt vmcnt(0)
        + s_wait_loadcnt 0
        s_endpgm
    """
    check(insert_waits, "gfx1200", text)


def test_force_waits_for_everything_at_once():
    text = "ds_write_b32 v0, v1\n+ s_waitcnt lgkmcnt(0)\nv_nop"
    check(insert_waits, "gfx1030", text, force=True)


@pytest.mark.parametrize("chip", ["gfx600", "gfx900", "gfx1030", "gfx1100", "gfx1200"])
def test_llvm_finds_no_wait_missing_and_needs_as_many(chip):
    # LLVM waits for zero where LDS and scalar loads mix, and adds waits before loops for speed.
    rng, target = random.Random(chip), TARGETS[chip]
    wave, common = target.default_wave, ["add", "from scalar", "scalar", "load", "load", "store"]
    functions = [
        RandomFunction(rng, common + others, target, wave, loops=False)
        for others in [["scalar load"], ["lds read", "lds write"]] * 15
    ]
    bare = [function.mir() for function in functions]
    for function in functions:
        insert_waits(function.blocks, target, wave)
    ours = [function.mir() for function in functions]
    results = list(map(added, run_passes(ours + bare, "si-insert-waitcnts", target, wave)))
    assert results[: len(ours)] == list(map(added, ours))
    assert 0 < sum(map(len, results[: len(ours)])) <= sum(map(len, results[len(ours) :]))


def verified(blocks, target):
    code = [item for block in blocks for item in (Label(block.label), *block.instructions)]
    kernel = Kernel("k", Interface("k"), 64, vgprs=8, sgprs=12, uses_vcc=True)
    try:
        verify(
            read_code_object(write_code_object(Program(target, [Label("k"), *code], [kernel])), "k")
        )
    except ExecutionError:
        return False
    return True


def test_the_emulators_checks_agree_in_loops():
    rng, target = random.Random(0), TARGETS["gfx1010"]
    functions = [RandomFunction(rng, list(OPERATIONS), target, 64) for _ in range(25)]
    assert not all(verified(function.blocks, target) for function in functions[:5])
    for function in functions:
        insert_waits(function.blocks, target, 64)
        resolve_hazards(function.blocks, target, 64)
        assert verified(function.blocks, target), function.mir()
