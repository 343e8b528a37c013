"""The library from OpenCL C to machine code: the optimiser must not disturb its steps."""

import os
import random

import numpy as np
import pytest

from lanewise.api.compiling import open_shaders
from lanewise.api.settings import Settings
from tests.frontend.maths.accuracy import edge_rows, random_row, ulp_error
from tests.frontend.maths.references import ROUNDED
from tests.support import oracles

EVERYTHING = "LANEWISE_MATHS_SAMPLES" in os.environ
NAMES = list(ROUNDED) if EVERYTHING else ["atan2", "cos", "exp", "log", "pow", "tgamma"]
TYPES = {32: ("float", np.float32), 64: ("double", np.float64)}


@pytest.fixture(scope="module")
def shaders(tmp_path_factory):
    oracles.program("clang-22")
    text = ""
    for name in NAMES:
        for width, (type, _) in TYPES.items():
            arguments = ROUNDED[name].arguments
            second = "int" if "n" in arguments else type
            call = f"{name}(x[i]{', y[i]' * (len(arguments) - 1)})"
            text += f"kernel void {name}_{width}(global {type}* x, global {second}* y)"
            text += f"{{ size_t i = get_global_id(0); x[i] = {call}; }}\n"
    path = tmp_path_factory.mktemp("maths") / "maths.cl"
    path.write_text(text)
    return open_shaders(path, Settings.of())


@pytest.mark.parametrize("width", TYPES)
@pytest.mark.parametrize("name", NAMES)
def test_within_the_limit(shaders, name, width):
    reference, rng, dtype = ROUNDED[name], random.Random(name), TYPES[width][1]
    rows = edge_rows(width, reference.arguments)
    rows += [random_row(rng, name, width, reference.arguments) for _ in range(128 - len(rows) % 64)]
    x = np.array([row[0] for row in rows], dtype)
    y = np.array([row[-1] for row in rows], np.int32 if "n" in reference.arguments else dtype)
    shaders[f"{name}_{width}"]().run({"x": x, "y": y}, len(rows) // 64, 64)
    for found, row in zip(x, rows, strict=True):
        assert ulp_error(float(found), reference, row, width) <= reference.limit, (row, found)
