"""HLSL compiled by DXC and read as DXIL, against the same source compiled by Slang to SPIR-V."""

import copy
import re
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.api.compiling import open_shaders
from lanewise.api.settings import Settings
from lanewise.api.shader import interface_of
from tests.support.dxc import compile_dxil

SOURCE = Path(__file__).with_name("programs.hlsl")
KERNELS = re.findall(r"\] void (\w+)\(", SOURCE.read_text())
PARTICLE = np.dtype([("position", "3f4"), ("id", "u4"), ("cell", "2i4"), ("mass", "2f4")])


def seeded_values():
    rng = np.random.default_rng(9)

    def reals(*shape):
        return rng.uniform(-3, 3, shape).astype(np.float32)

    def light():
        return {"direction": reals(3), "power": 2.5, "falloff": reals(2)}

    particles = np.zeros(64, PARTICLE)
    particles["position"], particles["mass"] = reals(64, 3), reals(64, 2)
    particles["id"], particles["cell"] = np.arange(64), rng.integers(-99, 99, (64, 2))
    numbers = rng.integers(-(2**31), 2**31, (64, 4), np.int32)
    return {
        "Settings": {"tint": reals(4), "count": 7, "bias": -3, "scale": reals(2)}
        | {"weights": reals(3), "on": True},
        "Matrices": {"by_column": reals(3, 3), "by_row": reals(2, 3), "chain": reals(2, 4, 4)},
        "Scene": {"ambient": 0.25, "lights": [light(), light()]},
        "sun": light(),
        "reals": np.zeros((64, 4), np.float32),
        "words": np.zeros((64, 4), np.uint32),
        "particles": particles,
        "a": reals(64, 4),
        "n": numbers,
        "frames": reals(24),
        "tables": list(numbers.view(np.uint32).reshape(2, -1)),
        "bytes": numbers.ravel(),
        "totals": np.zeros(128, np.uint32),
        "queue": np.zeros(64, np.uint32),
        "typed": reals(64, 4),
        "tally": np.zeros(72, np.uint32),
        "ramp": reals(8, 4),
        "picture": reals(8, 8, 4),
        "depth": rng.random((8, 8), np.float32),
        "layers": reals(3, 8, 8, 4),
        "volume": reals(2, 8, 8, 4),
        "sky": reals(6, 4, 4, 4),
        "canvas": reals(8, 8, 4),
        "marks": np.zeros((4, 4), np.uint32),
        "smooth": lanewise.Sampler(),
        "closer": lanewise.Sampler(),
    }


def outputs(shader):
    values = seeded_values()
    used = {it.name: it for it in interface_of(shader).bindings if it.used and it.name in values}
    before = copy.deepcopy(values)
    shader.run({name: values[name] for name in used})
    written = [name for name, binding in used.items() if binding.writable]
    assert any(values[name].tobytes() != before[name].tobytes() for name in written)
    return {name: values[name] for name in written}


@pytest.fixture(scope="module")
def through_spirv():
    return open_shaders(SOURCE, Settings.of(opt=0))


@pytest.mark.parametrize("kernel", KERNELS)
def test_same_results(through_spirv, kernel):
    # The two models make handles and reach buffers in different ways.
    profile = ("cs_6_0", "cs_6_6")[KERNELS.index(kernel) % 2]
    blob = compile_dxil(SOURCE.read_text(), profile, entry=kernel)
    found, expected = outputs(lanewise.compile(blob)), outputs(through_spirv[kernel]())
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        if array.dtype.kind == "f":
            np.testing.assert_allclose(found[name], array, rtol=1e-4, atol=1e-4)
        else:
            np.testing.assert_array_equal(found[name], array)
