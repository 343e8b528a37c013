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
    "(x & 0xc0000001 | data[76]) << 2": lambda x: (x & 1) << 2,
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


@pytest.mark.parametrize("target", ["cypress", "gfx1030"])
def test_a_far_base_keeps_its_place_in_a_structure_of_twelve_bytes(target):
    oracles.program("clang-22")
    source = """kernel void k(global int *data) {
        struct { int a, b, c; } table[4];
        for (int i = 0; i < 4; i++) table[i].a = i, table[i].b = 10 + i, table[i].c = 20 + i;
        data[get_global_id(0)] = table[data[get_global_id(0)] - 0x20000000].b;
    }"""
    data = np.arange(4, dtype=np.int32) + 0x20000000
    lanewise.compile(source, target, language="opencl").run({0: data}, local=4)
    assert data.tolist() == [10, 11, 12, 13]
