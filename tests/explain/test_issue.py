"""The model of wave issue, on streams short enough to work out by hand."""

import pytest

from lanewise.codeobject.assembler import parse_program
from lanewise.isa.instruction import Instruction
from lanewise.isa.targets import find_target
from lanewise.report.profile.issue import Operation, replay

CHAIN = "v_add_f32 v0, v0, v0\n" * 100
LOAD = "global_load_dword v{}, v[0:1], off\n"


def stream(text, target="gfx1030", **traffic):
    chip = find_target(target)
    code = [
        item for item in parse_program(text, "test", chip).code if isinstance(item, Instruction)
    ]
    return [Operation(item, chip, chip.default_wave, **traffic) for item in code]


def cycles(operations, waves):
    return replay([[operations]] * waves, waves).cycles


@pytest.mark.parametrize(("waves", "total"), [(1, 496), (5, 500), (10, 1000)])
def test_five_rdna_waves_hide_the_latency_of_arithmetic(waves, total):
    assert cycles(stream(CHAIN), waves) == total


def test_one_gcn_wave_keeps_the_vector_unit_busy():
    assert [cycles(stream(CHAIN, "gfx900"), waves) for waves in (1, 4)] == [400, 1600]


def test_scalar_work_issues_beside_another_waves_vector_work():
    operations = stream("v_mov_b32 v0, 0\ns_mov_b32 s0, 0\n" * 50, "gfx900")
    assert [cycles(operations, waves) for waves in (1, 2)] == [400, 404]


def test_a_wait_covers_only_the_loads_that_it_counts():
    def time(wait):
        spacing = "s_nop 15\n" * 10
        return cycles(stream(LOAD.format(2) + spacing + LOAD.format(3) + wait), 1)

    assert time("s_waitcnt vmcnt(1)") == 321
    assert time("s_waitcnt vmcnt(0)") == 161 + 321


def test_waves_wait_for_memory_together():
    operations = stream((LOAD.format(2) + "s_waitcnt vmcnt(0)\n") * 4)
    assert cycles(operations, 1) == 4 * 321
    assert cycles(operations, 16) < 1.05 * 4 * 321


def test_scattered_loads_and_bank_conflicts_fill_their_units():
    loads = stream(LOAD.format(2) * 10, transactions=32)
    reads = stream("ds_read_b32 v1, v0\n" * 10, conflicts=31)
    assert cycles(loads, 4) == cycles(reads, 4) == 4 * 10 * 32 * 2  # Two SIMDs share each unit.


def test_a_barrier_holds_its_own_group_only():
    early, late = stream("s_barrier\n" + CHAIN), stream(CHAIN + "s_barrier\ns_endpgm")
    assert replay([[early, late]], 2).cycles == pytest.approx(1000, abs=10)
    assert replay([[early], [late]], 2).cycles == pytest.approx(500, abs=10)
    assert replay([[early, stream(CHAIN)]], 2).cycles == pytest.approx(1000, abs=10)
