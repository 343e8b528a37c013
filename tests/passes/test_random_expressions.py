"""The scalar passes together, on random expressions: the rules must settle, and be right."""

import os
import random

import pytest

from lanewise.ir.interpreter import call
from lanewise.ir.text import format_function
from lanewise.passes.context import PassContext
from lanewise.passes.driver import Driver
from lanewise.passes.lowering.legal import is_legal
from lanewise.passes.pipeline import PASSES
from tests.support.expressions import Expressions
from tests.support.pass_cases import compile_options

PROGRAMS = int(os.environ.get("LANEWISE_PROGRAMS", "80"))
EARLY = ["simplify", "value-numbering", "demanded-bits", "simplify"]
LATE = ["lower-arithmetic", "demanded-bits", "simplify-lowered", "reassociate", "fuse"]


@pytest.mark.parametrize("passes", [EARLY + LATE, LATE], ids=["all", "late"])
def test_results_are_kept(passes):
    options = compile_options()
    for seed in range(PROGRAMS):
        program = Expressions(random.Random(seed), size=24)
        module, function = program.module, program.function
        before, expected = format_function(function), call(module, function, program.rows)
        Driver(PASSES, PassContext(module, options)).run(passes)
        assert call(module, function, program.rows) == expected, f"seed {seed}:\n{before}"
        assert all(is_legal(inst, options.target) for inst in function.instructions())
