"""Each check fires on a faulty program, and stays quiet on its mended twin."""

import re

import numpy as np
import pytest

from lanewise.emulator.dispatch import Options
from lanewise.emulator.verify import verify
from lanewise.errors import ExecutionError
from tests.support.machine import SOURCE, code_object, launch

# s[12:15] describe a buffer of 256 dwords, s[12:13] point to it, and v1 is the lane's offset.
PROLOGUE = (
    "s_load_dwordx4 s[12:15], s[4:5], 0; v_lshlrev_b32 v1, 2, v0; s_waitcnt 0; s_mov_b32 s20, 0;"
)
LOAD = "global_load_dword v2, v1, s[12:13]"
STORE = "global_store_dword v1, v2, s[12:13]"
POINTER = "v_mov_b32 v4, s12; v_mov_b32 v5, s13"
IMAGE = ";".join(f"s_mov_b64 s[{n}:{n + 1}], 0" for n in range(24, 36, 2))


def run(text, **kernel):
    launch(PROLOGUE + text, np.zeros(256, np.uint32), **{"lds": 256, "scratch": 8, **kernel})


def assert_fires(message, text, **kernel):
    """`{faulty|mended}` marks where the two programs differ."""
    faulty, mended = (re.sub(r"\{(.*?)\|(.*?)\}", side, text) for side in (r"\1", r"\2"))
    with pytest.raises(ExecutionError, match=message):
        run(faulty, **kernel)
    run(mended, **kernel)


WAITS = [
    (r"v2 is read .* vmcnt\(0\)", f"{LOAD}; {{|s_waitcnt vmcnt(0)}}; {STORE}"),
    ("v2 is overwritten", f"{LOAD}; {{|s_waitcnt vmcnt(0)}}; v_mov_b32 v2, 0"),
    ("v2 is overwritten", f"{LOAD}; {{ds_read_b32 v2, v1|{LOAD}}}"),
    (
        r"vmcnt\(1\)",
        f"{LOAD}; global_load_dword v3, v1, s[12:13]; s_waitcnt vmcnt({{2|1}}); {STORE}",
    ),
    (
        r"vmcnt\(0\)",
        f"{LOAD}; global_store_dword v1, v1, s[12:13]; s_waitcnt vmcnt({{1|0}}); {STORE}",
    ),
    (
        r"s20 is read .* lgkmcnt\(0\)",
        """s_load_dword s20, s[12:13], 0; s_load_dword s21, s[12:13], 4
        s_waitcnt lgkmcnt({1|0}); v_mov_b32 v2, s20""",
    ),
    (
        "v2 is read",
        f"""ds_read_b32 v2, v1; {{s_load_dword s20, s[12:13], 0|ds_write_b32 v1, v1}}
        s_waitcnt lgkmcnt(1); {STORE}""",
    ),
    (
        "lgkmcnt",
        f"""{POINTER}; flat_load_dword v2, v[4:5]
        s_waitcnt vmcnt(0) {{|lgkmcnt(0)}}; {STORE}""",
    ),
    (
        "v2 is read",
        f"""v_mov_b32 v2, 0; again: {{|s_waitcnt vmcnt(0)}}; {STORE}; {LOAD}
        s_add_u32 s20, s20, 1; s_cmp_lt_u32 s20, 2; s_cbranch_scc1 again""",
    ),
    (
        "another wave stored",
        """ds_write_b32 v1, v0; {|s_waitcnt lgkmcnt(0)}; s_barrier
        v_xor_b32 v2, 128, v1; ds_read_b32 v2, v2""",
    ),
]


@pytest.mark.parametrize(("message", "text"), WAITS)
def test_waits(message, text):
    assert_fires(f"missing wait: .*{message}", text, local=64)


def test_waits_are_also_checked_on_paths_that_do_not_run():
    text = f"{PROLOGUE} s_cbranch_execnz skip; {LOAD}; {{}}; skip: {STORE}"
    verify(code_object(text.format("s_waitcnt vmcnt(0)")))
    with pytest.raises(ExecutionError, match=r"missing wait: v2 .*global_store_dword at"):
        verify(code_object(text.format("")))


HAZARDS = {
    "VMEMtoScalarWrite": f"{LOAD}; {{|s_waitcnt_depctr 0xffe3}}; s_mov_b32 s12, 0",
    "SMEMtoVectorWrite": (
        "s_load_dword s20, s[12:13], 0; {s_nop 0|s_mov_b32 null, 0}; v_readfirstlane_b32 s12, v0"
    ),
    "VcmpxPermlane": "v_cmpx_le_u32 0, v0; {v_nop|v_mov_b32 v0, v0}; v_permlane16_b32 v1, v0, 0, 0",
    "VcmpxExecWAR": "s_mov_b32 s20, exec_lo; {|s_waitcnt_depctr 0xfffe}; v_cmpx_le_u32 0, v0",
    "LdsBranchVmemWAR": (
        f"ds_read_b32 v3, v1; s_branch next; next: {{|s_waitcnt_vscnt null, 0}}; {LOAD}"
    ),
    "NSAToVMEM": f"""{IMAGE}
        image_sample_d v4, [v0, v1, v0, v1, v0, v1], s[24:31], s[32:35] dmask:1 dim:2D
        {{|s_nop 0}}; buffer_load_dword v2, off, s[12:15], 0 offset:4""",
    "FPAtomicToDenormMode": "global_atomic_fmin v1, v0, s[12:13]; s_nop {1|2}; s_denorm_mode 15",
    "Offset3f": "s_branch {63|64}; .rept 64; s_nop 0; .endr",
    "FlatSegmentOffset": f"{POINTER}; flat_load_dword v2, v[4:5] {{offset:4|}}",
    "LdsMisaligned": "v_mov_b32 v2, 0; ds_read_b64 v[4:5], v2 offset:{4|8}",
}


@pytest.mark.parametrize("name", HAZARDS)
def test_hazards_of_gfx1010_only(name):
    assert_fires(f"hazard {name}", HAZARDS[name], target="gfx1010")
    run(re.sub(r"\{(.*?)\|.*?\}", r"\1", HAZARDS[name]))


def test_a_carry_into_the_null_register_ends_the_exec_hazard():
    between = "{v_add_nc_u32 v2,|v_add_co_u32 v2, null,} v0, v0"
    text = f"s_mov_b32 s20, exec_lo; {between}; v_cmpx_le_u32 0, v0"
    assert_fires("hazard VcmpxExecWAR", text, target="gfx1010")


UNDEFINED = [
    ("v2 is stored", f"v_add_nc_u32 v2, 1, {{v9|v0}}; {STORE}"),
    ("v2 is stored", f"v_and_b32 v2, {{1|0}}, v9; {STORE}"),
    (
        "v2 is stored.* lane 4",
        f"v_cmp_gt_u32 vcc_lo, {{4|32}}, v0; v_cndmask_b32 v2, v9, v0, vcc_lo; {STORE}",
    ),
    (
        "v2 is stored.* lane 3",
        f"s_mov_b32 exec_lo, 7; v_mov_b32 v2, 0; s_mov_b32 exec_lo, {{15|3}}; {STORE}",
    ),
    ("v2 is stored", "v_add_nc_u16 v2, v0, v0; global_store_short{_d16_hi|} v1, v2, s[12:13]"),
    (
        "v2 is stored",
        f"v_writelane_b32 v9, 1, 5; v_readlane_b32 s21, v9, {{6|5}}; v_mov_b32 v2, s21; {STORE}",
    ),
    (
        "v5 is stored",
        """v_mov_b32 v4, 0; {|v_mov_b32 v5, 0}; v_mov_b32 v6, 0
        global_store_dwordx4 v1, v[4:7], s[12:13]""",
    ),
    (
        "v2 is stored",
        f"""buffer_store_dword v9, off, s[0:3], s9; buffer_store_dword v0, off, s[0:3], s9 offset:4
        buffer_load_dword v2, off, s[0:3], s9 offset:{{0|4}}; s_waitcnt 0; {STORE}""",
    ),
    ("v9 decides an access", "ds_read_b32 v2, {v9|v1}"),
    ("s30 decides an access", "s_load_dword s21, s[12:13], {s30|s20}"),
    ("scc decides a branch", "s_cmp_eq_u32 {s30|s20}, 0; s_cbranch_scc1 next; next:"),
    ("exec_lo decides a branch", "v_cmpx_eq_u32 0, {v9|v0}"),
    (
        "exec_lo decides a branch.* lane 2",
        "s_andn2_b32 s30, s30, 3; s_mov_b32 exec_lo, {7|3}; s_and_saveexec_b32 s31, s30",
    ),
]


@pytest.mark.parametrize(("message", "text"), UNDEFINED)
def test_never_written_registers(message, text):
    assert_fires(f"undefined value: {message}", text)


def test_doubts_survive_when_waves_part_and_merge():
    text = f"s_cmp_eq_u32 s8, {{1|9}}; s_cbranch_scc1 skip; v_mov_b32 v2, 0; skip: {STORE}"
    assert_fires(r"v2 is stored.*workgroup \(1, 0, 0\)", text, groups=3)


OTHERS = [
    ("v64 is beyond the 64 VGPRs", "v_mov_b32 v{64|63}, 0"),
    ("v64 is beyond", "s_mov_b32 m0, {4|3}; v_movreld_b32 v60, 0"),
    (
        "stray pointer: reads 4 bytes at byte 1024 of 'buffer0'.* lane 31",
        LOAD + " offset:{900|896}",
    ),
    ("stray pointer.* in no buffer", "{s_mov_b32 s13, 0|}; s_load_dword s21, s[12:13], 0"),
    (
        "'arguments', which is read-only",
        "v_mov_b32 v2, 0; global_store_dword v2, v2, s[{4:5|12:13}]",
    ),
    ("stray LDS access: 4 bytes at offset 256", "ds_write_b32 v1, v0 offset:{132|128}"),
    ("stray scratch access", "buffer_store_dword v0, off, s[0:3], s9 offset:{8|4}"),
    (
        "stale scalar cache",
        "global_store_dword v1, v0, s[12:13]; s_load_dword s21, s[12:13], {4|128}",
    ),
    ("endless loop", "again: s_cmp_eq_u32 s20, {0|1}; s_cbranch_scc1 again"),
    ("trapped with code 2", "s_trap {2|3}"),
    ("does not implement.*s_sendmsg", "{|s_endpgm}; s_sendmsg 1"),
    ("unknown gfx1030 instruction", "{|s_endpgm}; .long 0xBFFF0000"),
    ("left the code", "s_branch {100|0}"),
]


@pytest.mark.parametrize(("message", "text"), OTHERS)
def test_other_checks(message, text):
    assert_fires(message, text)


def test_a_scratch_access_must_add_the_wave_offset():
    assert_fires("stray scratch.*wave 1", "buffer_store_dword v0, off, s[0:3], {0|s9}", local=64)


@pytest.mark.parametrize("instead", ["s_barrier; s_endpgm", "spin: s_branch spin"])
def test_a_barrier_that_cannot_complete(instead):
    text = f"""v_readfirstlane_b32 s20, v0; s_cmp_eq_u32 s20, 0; s_cbranch_scc1 meet
        {{{instead}|s_nop 0}}
        meet: s_barrier"""
    assert_fires("barrier.* cannot complete", text, local=64)


def test_the_step_budget():
    text = "again: s_add_u32 s20, s20, 1; s_cmp_lt_u32 s20, {400|300}; s_cbranch_scc1 again"
    assert_fires("step budget is exhausted", text, options=Options(step_budget=1000))


def test_a_failure_names_the_instruction_lane_and_source_line():
    with pytest.raises(ExecutionError) as caught:
        run("ds_write_b32 v1, v0", groups=2, local=96)
    assert caught.value.location == SOURCE
    assert caught.value.message.endswith(
        "(ds_write_b32 at 0x114; workgroup (0, 0, 0), wave 2, lane 0)"
    )


def test_checks_can_be_switched_off():
    run(f"{LOAD}; {STORE}; ds_write_b32 v9, v9; v_mov_b32 v99, 0", options=Options(checks=False))
