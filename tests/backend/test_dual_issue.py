import random

import pytest

from lanewise.backend.gcn.dual_issue import pair_instructions
from lanewise.isa.encode import encode
from lanewise.isa.instruction import Imm
from lanewise.isa.targets import TARGETS
from tests.backend.physical import blocks_of, check, lines_of
from tests.support import llvm_mc

CASES = {
    "sources are swapped to keep the banks apart": """
        - v_sub_f32 v0, v4, v5
        - v_mul_f32 v1, v8, v9
        + v_dual_sub_f32 v0, v4, v5 :: v_dual_mul_f32 v1, v9, v8
    """,
    "an fma becomes an fmac, and an integer operation goes second": """
        - v_and_b32 v0, 7, v5
        + v_dual_fmac_f32 v1, s0, v6 :: v_dual_and_b32 v0, 7, v5
        v_rcp_f32 v3, v0
        - v_fma_f32 v1, v6, s0, v1
    """,
    "not if the second needs the first": "v_mov_b32 v0, 1\nv_mov_b32 v1, v0",
    "not with two even results": "v_mov_b32 v0, 1\nv_mov_b32 v2, 1",
    "not with two literals": "v_mov_b32 v0, 100\nv_mov_b32 v1, 200",
    "not with modifiers": "v_mov_b32 v0, 1\nv_add_f32 v1, -v2, v3",
    "not with DPP": "v_mov_b32 v0, 1\nv_mov_b32 v1, v2 quad_perm:[0,0,0,0]",
    "not past a wait": "v_mov_b32 v0, 1\ns_waitcnt vmcnt(0)\nv_mov_b32 v1, v2",
    "not past a change of EXEC": "v_mov_b32 v0, 1\ns_mov_b32 exec_lo, s0\nv_mov_b32 v1, v2",
    "not past a use of the old value": "v_mov_b32 v0, 1\nds_store_b32 v1, v2\nv_mov_b32 v1, 0",
}


@pytest.mark.parametrize("case", CASES)
def test_pairs(case):
    check(pair_instructions, "gfx1100", CASES[case])


@pytest.mark.parametrize(("chip", "wave"), [("gfx1030", 32), ("gfx1100", 64)])
def test_only_where_the_hardware_can(chip, wave):
    check(pair_instructions, chip, "v_mov_b32 v0, 1\nv_mov_b32 v1, 2", wave)


MEANINGS = {
    "v_mov_b32": lambda old, a: a,
    "v_rcp_f32": lambda old, a: 7 * a + 1,
    "v_add_f32": lambda old, a, b: a + b,
    "v_add_nc_u32": lambda old, a, b: 3 * (a + b),
    "v_sub_f32": lambda old, a, b: a - b,
    "v_subrev_f32": lambda old, a, b: b - a,
    "v_lshlrev_b32": lambda old, a, b: 5 * a + b,
    "v_fmac_f32": lambda old, a, b: a * b + old,
    "v_fma_f32": lambda old, a, b, c: a * b + c,
}


def evaluate(instructions):
    """The registers at the end, where each operation is some function with its symmetries."""
    values = {number: number**5 for number in range(512)}
    for instruction in instructions:
        results = {}
        for half in instruction.pair or [instruction]:
            operands = (*half.defs, *half.uses)
            inputs = (use.bits if isinstance(use, Imm) else values[use.first] for use in operands)
            results[half.defs[0].first] = MEANINGS[half.name](*inputs) % (2**61 - 1)
        values |= results
    return values


@pytest.mark.parametrize("chip", ["gfx1100", "gfx1200"])
def test_random_code_keeps_its_meaning_and_llvm_takes_the_pairs(chip):
    rng, target, lines = random.Random(chip), TARGETS[chip], []
    for name in rng.choices(list(MEANINGS), k=600):
        vgprs = [f"v{rng.randrange(10)}" for _ in range(MEANINGS[name].__code__.co_argcount)]
        if rng.random() < 0.3:
            vgprs[rng.randrange(1, len(vgprs))] = rng.choice(["s0", "s1", "5", "100", "200"])
        lines.append(f"{name} {', '.join(vgprs)}")
    [block] = blocks_of(lines, target, 32)
    expected = evaluate(block.instructions)
    pair_instructions([block], target, 32)
    assert evaluate(block.instructions) == expected
    assert len(block.instructions) < 520
    theirs = llvm_mc.encode_lines(lines_of([block], target, 32), target, 32)
    assert [code for _, code in theirs] == [encode(item, target, 32) for item in block.instructions]
