import math
import random

import pytest

from lanewise.analysis.float_ranges import FloatRanges
from lanewise.analysis.known_bits import KnownBits
from lanewise.ir import floats, ops
from lanewise.ir.integers import signed
from lanewise.ir.nodes import Inst, const, float_const
from lanewise.ir.types import B32
from tests.support.expressions import Expressions
from tests.support.ir import parse


def analyse(body, interface="workgroup_size=(64, 2, 1)"):
    module = parse(f"interface main {interface}\nbinding n value size=8\nfunction @main()\n{body}")
    named = {inst.name: inst for inst in module.entry.instructions()}
    return KnownBits(module.entry, module.interface, 32), named


def test_every_value_of_a_random_expression_is_within_its_facts():
    for seed in range(150):
        program = Expressions(random.Random(seed), size=30)
        known = KnownBits(program.function, program.module.interface, 32)
        for value, results in program.values.items():
            facts = known.facts(value)
            for bits in results:
                assert bits & facts.zeros == 0 and bits & facts.ones == facts.ones, seed
                assert facts.umin <= bits <= facts.umax, seed
                assert facts.smin <= signed(bits, value.type.bits) <= facts.smax, seed


def test_ids_are_bounded_by_the_workgroup():
    known, named = analyse("""
        %x = system[local_id]
        %y = system[local_id axis=1]
        %row = shl %y, 6
        %flat = iadd %row, %x
        %centred = iadd %flat, -64
        %wave = system[wave_id]
        return""")
    assert known.unsigned_bits(named["flat"]) == 7
    assert known.signed_bits(named["centred"]) == 7
    assert known.zeros(named["row"]) == 0xFFFFFFBF
    assert known.facts(named["wave"]).umax == 3


def test_a_branch_bounds_a_value_only_where_it_holds():
    known, named = analyse("""
        %n: b32 = load[argument] 0
        %small = ult %n, 100
        branch %small, yes, no
      yes:
        %inside = shl %n, 1
        jump no
      no:
        %after = shl %n, 1
        return""")
    assert known.facts(named["inside"]).umax == 198
    assert known.unsigned_bits(named["after"]) == known.unsigned_bits(named["n"]) == 32
    assert known.unsigned_bits(named["n"], named["inside"].block) == 7


@pytest.mark.parametrize(
    ("start", "step", "test", "expected"),
    [
        (0, 4, "ult %next, 100", (0, 99)),
        (2, 1, "slt %next, %n", (2, 2**31 - 2)),
        (9, -1, "slt -1, %next", (0, 9)),
        (0, 2, "slt %next, %n", (-(2**31), 2**31 - 2)),  # It can step over the limit, and wrap.
        (0, 1, "ine %next, %n", (-(2**31), 2**31 - 1)),
    ],
)
def test_a_counter_is_bounded_by_its_start_and_its_test(start, step, test, expected):
    known, named = analyse(f"""
      entry:
        %n: b32 = load[argument] 0
        jump loop
      loop:
        %i = phi entry: {start}, loop: %next
        %next = iadd %i, {step}
        %go = {test}
        branch %go, loop, done
      done:
        return""")
    facts = known.facts(named["i"])
    assert facts.smin == expected[0]
    assert expected[1] - abs(step) < facts.smax <= expected[1]


def test_a_long_chain_needs_no_recursion():
    known, named = analyse("%x = system[local_id]\nreturn")
    value, block = named["x"], named["x"].block
    for _ in range(5000):
        value = block.insert(Inst(ops.IADD, B32, [value, const(B32, 1)]), block.terminator)
    assert known.facts(value).umax == 5063


def test_every_value_of_a_random_float_expression_is_within_its_range():
    specials = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.3,
        -2.5,
        1e-40,
        2e-38,
        1e-20,
        3e38,
        math.inf,
        -math.inf,
        math.nan,
    ]
    choices = [
        op for op in ops.OPS.values() if op.evaluator and {*op.arguments, *op.result} == {"F"}
    ]
    known, _ = analyse("return")
    for seed in range(500):
        rng, ranges = random.Random(seed), FloatRanges(known.facts)
        values = {Inst(ops.PARAMETER, B32): floats.to_bits(rng.choice(specials), 32)}
        values |= {c: c.bits for c in (float_const(B32, x) for x in rng.sample(specials, 3))}
        for _ in range(6):
            op = rng.choice(choices)
            args = rng.choices(list(values), k=len(op.arguments))
            inst = Inst(op, B32, args)
            values[inst] = ops.evaluate(
                op, 32, [32] * len(args), [values[a] for a in args], seed % 2 == 1
            )
            x, bounds = floats.to_float(values[inst], 32), ranges.of(inst)
            if math.isnan(x):
                assert bounds.nan, seed
            else:
                assert bounds.low <= x <= bounds.high, seed
                assert x == 0 or abs(x) >= bounds.least, seed
                assert not bounds.integral or math.isinf(x) or x.is_integer(), seed
