"""Folding offsets keeps every address, on random sums of scaled and extended indices."""

import random

import pytest

from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space
from lanewise.ir.interpreter import call
from lanewise.ir.nodes import const
from lanewise.ir.types import B32, B64, tuple_of
from lanewise.passes.addresses import fold_offsets
from lanewise.passes.context import PassContext
from tests.support.expressions import Expressions
from tests.support.pass_cases import compile_options


class Addresses(Expressions):
    """Mostly linear, so that there are constants to find."""

    def grow(self):
        rng = self.rng
        first = rng.choice([value for value in self.values if value.type.bits >= 32][-5:])
        op = rng.choice([ops.IADD] * 4 + [ops.ISUB, ops.IMUL, ops.SHL, ops.OR, ops.AND, ops.ZEXT])
        if op is ops.ZEXT:
            if first.type is B32:
                self.add(rng.choice([ops.ZEXT, ops.SEXT]), B64, [first])
        elif op is ops.SHL:
            self.add(op, first.type, [first, const(B32, rng.randrange(4))])
        else:
            small = const(first.type, rng.choice([1, 3, 8, -1, -4, 255, 5000]))
            self.add(op, first.type, [first, rng.choice([small, self.operand(first.type)])])


def addresses(space, seed, fold):
    program = Addresses(random.Random(seed), size=20)
    function, build = program.function, program.build
    end = function.entry.terminator
    offsets = [value for value in program.values if value.type is space.pointer]
    build.at(end)
    loads = [
        build.insert(ops.LOAD, B32, [build.ptradd(offsets[0], offset)], Access(space, align=1))
        for offset in offsets[1:]
    ]
    changed = fold and fold_offsets(function, PassContext(program.module, compile_options()))
    end.set_args([build.ptradd(load.args[0], load.attr.offset) for load in loads])
    function.result = tuple_of(*[space.pointer] * len(loads))
    for load in loads:
        load.erase()
    return call(program.module, function, program.rows), changed


@pytest.mark.parametrize("space", [Space.GLOBAL, Space.SHARED])
def test_every_address_is_kept(space):
    folded = 0
    for seed in range(100):
        found, changed = addresses(space, seed, fold=True)
        assert found == addresses(space, seed, fold=False)[0], seed
        folded += changed
    assert folded > 20
