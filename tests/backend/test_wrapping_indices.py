"""An index into a private array whose arithmetic wraps on its way to a small number."""

import numpy as np
import pytest

import lanewise
from tests.support import oracles

KERNEL = """kernel void k(global uint *data) {{
    uint x = data[get_global_id(0)];
    {type} table[12];
    for (uint i = 0; i < 12; i++) table[i] = data[64 + i];
    data[get_global_id(0)] = table[{index}];
}}"""
INDICES = {
    "(x + x) % 12": lambda x: (x + x) % 12,
    "3 * x % 12": lambda x: 3 * x % 12,
    "3 * x - 3 * x / 12 * 12": lambda x: 3 * x % 12,
    "3 * (x % 12 * 0xAAAAAAABu | data[76])": lambda x: x % 12,
    "(4 * x + 1) % 12": lambda x: (4 * x + 1) % 12,
    "(2 * x + 0x80000001) % 12": lambda x: (2 * x + np.uint32(0x80000001)) % 12,
}


@pytest.mark.parametrize("index", INDICES)
@pytest.mark.parametrize("type", ["ushort", "uint"])
@pytest.mark.parametrize(("target", "opt"), [("cypress", 0), ("cypress", 2), ("gfx1030", 2)])
def test_it_reads_the_element_that_numpy_does(index, type, target, opt):
    oracles.program("clang-22")
    x = np.random.default_rng(0).integers(0, 1 << 32, 64, np.uint32)
    table = np.arange(100, 112, dtype=np.uint32)
    data = np.concatenate([x, table, np.zeros(1, np.uint32)])
    source = KERNEL.format(type=type, index=index)
    lanewise.compile(source, target, language="opencl", opt=opt).run({0: data}, local=64)
    assert data[:64].tolist() == table[INDICES[index](x)].tolist()
