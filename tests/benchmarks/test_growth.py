"""Ten times the program is at most fifteen times the work. Calls are counted, not seconds."""

import cProfile

import numpy as np
import pytest

import lanewise
from benchmarks.shapes import SHAPES

SIZES = {"returns": 12, "switch": 8, "breaks": 8, "selects": 20, "nested-calls": 15}
SIZES |= {"nested-choices": 20, "nested-loops": 4}


def calls_to_compile(source):
    with cProfile.Profile() as profile:
        lanewise.compile(source, language="opencl")
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize("name", SIZES)
def test_work_grows_with_the_program(name):
    small, large = (SHAPES[name].source(factor * SIZES[name]) for factor in (1, 10))
    lanewise.compile(small, language="opencl")  # Imports, and tables that are made once.
    assert calls_to_compile(large) <= 15 * calls_to_compile(small)


@pytest.mark.parametrize("opt", [0, 2])
def test_a_chain_of_calls_that_is_inlined_from_the_top_keeps_its_meaning(opt):
    levels = range(1, 30)
    source = "void f0(uint *x) { *x += 1; }" + "".join(
        f"void f{k}(uint *x) {{ uint y = *x * 3; if (y % 7) f{k - 1}(&y); *x = y + {k}; }}"
        for k in levels
    )
    source += "kernel void k(global uint *p) { uint x = p[get_global_id(0)]; f29(&x);"
    source += "p[get_global_id(0)] = x; }"

    def expected(level, x):
        if not level:
            return (x + 1) % 2**32
        y = x * 3 % 2**32
        return ((expected(level - 1, y) if y % 7 else y) + level) % 2**32

    data = np.arange(64, dtype=np.uint32)
    shader = lanewise.compile(source, language="opencl", opt=opt)
    shader.run({"p": data}, groups=1, local=64)
    assert "s_swappc" not in shader.isa
    assert data.tolist() == [expected(29, x) for x in range(64)]
