"""Flow, live registers and cycles, on assembly that LLVM encodes and that is worked out by hand."""

import pytest

from benchmarks import cycles as benchmark
from conformance import llvm_figures
from lanewise.codeobject.program import Kernel
from lanewise.codeobject.read import read_code_object
from lanewise.interface import Interface
from lanewise.isa.instruction import Instruction
from lanewise.isa.opcodes import Unit, opcode_table
from lanewise.isa.targets import find_target
from lanewise.report.machine.costs import cost_of
from lanewise.report.machine.cycles import ASSUMED_TRIPS, Cycles
from lanewise.report.machine.flow import FlowGraph
from lanewise.report.machine.headroom import next_wave
from lanewise.report.machine.liveness import live_registers
from tests.support.machine import code_object
from tests.support.oracles import program

ADD = "v_add_f32 v1, v0, v0"


def graph(text, target="gfx1030", wave=32):
    code = code_object(text, target, wave)
    return FlowGraph.of_kernel(code, code.kernels[0])


def valu(text, **chip):
    cycles = Cycles(graph(text, **chip))
    return cycles.shortest.units["valu"], cycles.longest.units["valu"]


def test_paths_take_the_cheaper_and_the_dearer_side():
    assert valu(f"s_cbranch_scc0 b; {ADD}; s_branch c; b: {ADD}; {ADD}; {ADD}; c: {ADD}") == (2, 4)


@pytest.mark.parametrize(
    ("start", "step", "test", "trips"),
    [
        (0, "s_add_i32 s20, s20, 1", "s_cmp_lt_u32 s20, 7; s_cbranch_scc1 top", 7),
        (0, "s_add_i32 s20, s20, 4", "s_cmpk_eq_i32 s20, 0x100; s_cbranch_scc0 top", 64),
        (5, "s_add_i32 s20, s20, -1", "s_cmp_gt_i32 s20, -1; s_cbranch_scc1 top", 6),
        (64, "s_lshr_b32 s20, s20, 1", "s_cmp_lg_u32 s20, 0; s_cbranch_scc1 top", 7),
        (0, "s_add_i32 s20, s20, 1", "s_cmp_lt_u32 s20, s21; s_cbranch_scc1 top", None),
        ("s8", "s_add_i32 s20, s20, 1", "s_cmp_lt_u32 s20, 7; s_cbranch_scc1 top", None),
        (1, "s_add_i32 s20, s20, 2", "s_cmp_lg_u32 s20, 8; s_cbranch_scc1 top", None),
    ],
)
def test_a_loop_runs_as_often_as_its_counter_says(start, step, test, trips):
    expected = (trips, trips) if trips else (1, ASSUMED_TRIPS)
    assert valu(f"s_mov_b32 s20, {start}; top: {ADD}; {step}; {test}") == expected


def test_nested_loops_multiply_even_when_tested_at_the_top():
    text = f"a: s_cbranch_vccz out; b: {ADD}; s_cbranch_vccnz b; s_branch a; out: {ADD}"
    assert [loop.depth for loop in graph(text).loops] == [1, 2]
    assert valu(text) == (1, ASSUMED_TRIPS**2 + 1)


def test_endless_and_irreducible_loops_are_survived():
    assert valu(f"a: {ADD}; s_branch a") == (1, ASSUMED_TRIPS)
    assert valu(f"s_cbranch_scc0 b; a: {ADD}; b: {ADD}; s_cbranch_vccz a")[1] == 2


@pytest.mark.parametrize(
    ("target", "wave", "expected"), [("gfx1030", 32, 5), ("gfx1030", 64, 10), ("gfx600", 64, 20)]
)
def test_a_simd_takes_its_width_and_a_quarter_rate_into_account(target, wave, expected):
    assert valu(f"{ADD}; v_mul_lo_u32 v2, v0, v0", target=target, wave=wave)[1] == expected


def test_waves_hide_latency_until_a_unit_is_full():
    text = "global_load_dword v1, v0, s[4:5]; s_waitcnt vmcnt(0)" + "; v_add_f32 v2, v1, v1" * 40
    path = Cycles(graph(text)).longest
    assert (path.bottleneck(1), path.bottleneck(16), path.per_wave(16)) == ("latency", "valu", 40)
    assert path.per_wave(1) > 360


@pytest.mark.parametrize("name", ["gfx600", "gfx803", "gfx906", "gfx1010", "gfx1100", "gfx1200"])
def test_every_arithmetic_instruction_has_a_cost(name):
    target = find_target(name)
    for opcode in opcode_table(target).values():
        if opcode.unit in (Unit.SALU, Unit.VALU, Unit.TRANS):
            cost = cost_of(Instruction(opcode.name), target, 64)
            assert 0 < cost.issue <= cost.busy and cost.latency, opcode.name


def live_vgprs(text):
    return [live.vgprs for live in live_registers(graph(text)).values()]


def test_a_register_lives_from_its_write_to_its_last_read():
    text = "v_mov_b32 v1, 1; v_mov_b32 v2, 2; v_add_f32 v3, v1, v2; ds_write_b32 v0, v3"
    assert live_vgprs(text) == [2, 3, 3, 2, 0]


def test_a_value_lives_on_while_the_other_lanes_write_theirs():
    text = (
        "v_mov_b32 v1, 0; ds_write_b32 v0, v1; s_and_saveexec_b32 s20, vcc_lo; s_cbranch_execz b;"
        "v_mov_b32 v1, 1; b: s_xor_b32 exec_lo, exec_lo, s20; s_cbranch_execz c;"
        "v_mov_b32 v1, 2; c: s_mov_b32 exec_lo, s20; ds_write_b32 v0, v1"
    )
    assert live_vgprs(text) == [2, 2, 1, 1, 2, 2, 2, 2, 2, 2, 0]


def test_headroom_names_all_that_must_go():
    def gain(target, lanes=256, **used):
        kernel = Kernel("k", Interface("k", workgroup_size=(lanes, 1, 1)), 64, **used)
        return next_wave(kernel, find_target(target))

    assert gain("gfx900", vgprs=24) is None
    assert gain("gfx900", vgprs=70) == (4, {"vgprs": 6})
    assert gain("gfx900", vgprs=70, lds_bytes=20000) == (4, {"vgprs": 6, "lds_bytes": 3616})
    assert gain("gfx900", lanes=1024, vgprs=8) is None


@pytest.mark.parametrize(("target", "wave"), [("gfx900", 64), ("gfx1030", 32)])
def test_a_dependent_chain_takes_as_long_as_llvm_mca_says(target, wave):
    program("llvm-mca-22")
    text = "v_add_f32 v1, v0, v1; v_mul_f32 v2, v0, v0; v_rcp_f32 v1, v1; v_add_f32 v1, v1, v2;" * 8
    flow = graph(text, target, wave)
    steps = flow.steps[:-1]
    theirs = benchmark.by_llvm_mca(steps, flow.target)
    assert benchmark.modelled(steps, flow.target) == pytest.approx(theirs, rel=0.15)


KERNELS = """
kernel void light(global float *p) { p[get_global_id(0)] *= 2; }
kernel void heavy(global float16 *p) {
    global volatile float16 *at = p + get_global_id(0);
    float16 a = at[0], b = at[1], c = at[2], d = at[3], e = at[4], f = at[5];
    at[0] = f; at[1] = e; at[2] = d; at[3] = c; at[4] = b; at[5] = a;
}
kernel void tiled(global float *p) {
    local float tile[6000];
    tile[get_local_id(0)] = p[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    p[1] = tile[(int)p[2]];
}
"""


@pytest.mark.parametrize("target", ["gfx900", "gfx1030"])
def test_registers_and_occupancy_are_those_that_llvm_states(tmp_path, target):
    program("clang-22")
    (tmp_path / "k.cl").write_text(KERNELS)
    path, figures = llvm_figures.build(tmp_path, tmp_path / "k.cl", target)
    code = read_code_object(path.read_bytes(), "k")
    assert len({it["waves_per_simd"] for it in figures.values()}) > 1
    for loaded in code.kernels:
        assert list(llvm_figures.differences(code, loaded, figures[loaded.kernel.symbol])) == []
