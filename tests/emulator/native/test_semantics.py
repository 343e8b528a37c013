"""Every operation gives NumPy's bits when it is traced."""

import platform
from functools import partial

import numpy as np
import pytest

from lanewise.emulator.native import compiler
from lanewise.emulator.rounding import Rounding
from lanewise.emulator.semantics import OPERATIONS
from lanewise.emulator.vector import F64, UNSIGNED, is_signalling
from tests.support.tracing import natively

COUNT = 2048


def operands(rng, dtype):
    """A third each of random bits, edge cases and moderate numbers."""
    if dtype.kind == "b":
        return rng.random(COUNT) < 0.5
    word, sign = UNSIGNED[dtype.itemsize], 1 << 8 * dtype.itemsize - 1
    edges = [0, 1, 2, 31, 32, 33, 63, 64, 255, sign, sign - 1, 2 * sign - 1]
    if dtype.kind == "f":
        form = np.finfo(dtype)
        numbers = [np.inf, np.nan, 0, 0.25, 0.5, 1, 1.5, 2.5, 255, 65504, 6e-8, form.max, form.tiny]
        edges = np.array([*numbers, form.tiny / 2], dtype).view(word).tolist()
        edges = [bits | high for bits in [*edges, edges[0] + 1, 1] for high in (0, sign)]
    moderate = (rng.normal(size=COUNT) * 20).astype(F64 if dtype.kind == "f" else int).astype(dtype)
    kinds = rng.integers(0, 2 * sign, COUNT, word), rng.choice(np.array(edges, word), COUNT)
    return np.choose(rng.integers(0, 3, COUNT), [*kinds, moderate.view(word)]).view(dtype)


def variants():
    """Each distinct function, but for the FMAs of doubles that call back."""
    found = {}
    for name, operation in OPERATIONS.items():
        types = tuple(slot.dtype for slot in operation.sources)
        functions = {"": operation.function, "clamp": operation.clamped, "ieee": operation.ieee}
        if operation.directed and (types[0] != F64 or "cvt" in name):
            functions |= {mode.name: partial(operation.directed, mode) for mode in Rounding if mode}
        for variant, function in functions.items():
            if function and name != "v_div_fmas_f64":
                key = getattr(function, "func", function), variant, types
                found.setdefault(key, (f"{name} {variant}", function, types))
    return list(found.values())


def assert_agree(chosen):
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        calls = [(function, [operands(rng, t) for t in types]) for _, function, types in chosen]
        for (name, *_), (function, arrays), found in zip(
            chosen, calls, natively(calls), strict=True
        ):
            expected = function(*arrays)
            expected = expected if isinstance(expected, tuple) else [expected]
            for ours, theirs in zip(found, expected, strict=True):
                assert ours.dtype == theirs.dtype, name
                word = UNSIGNED[ours.itemsize]
                same = ours.view(word) == theirs.view(word)
                if ours.dtype.kind == "f":  # Which of two NaNs survives is the host's choice.
                    both = np.isnan(ours) & np.isnan(theirs)
                    same |= both & (is_signalling(ours) == is_signalling(theirs))
                assert same.all(), (name, [array[same.argmin()] for array in arrays])


@pytest.mark.parametrize("part", range(16))
def test_operations_agree(part):
    assert_agree(variants()[part::16])


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="these are x86 CPUs")
def test_operations_agree_on_a_host_with_only_sse2(monkeypatch):
    triple = compiler.host()[0]
    monkeypatch.setattr(compiler, "host", lambda: (triple, "x86-64", ""))
    wanted = "v_fma_f32 v_fma_f64 v_floor_f32 v_rndne_f64 v_add_f16 v_ldexp_f64 v_sin_f32"
    wanted += " v_cvt_f32_u32 v_cvt_u32_f64 v_ffbh_u32 v_bcnt_u32_b32 v_trig_preop_f64"
    chosen = [v for v in variants() if v[0].strip() in wanted.split()]
    assert len(chosen) == len(wanted.split())
    assert_agree(chosen)


def test_transcendentals_agree_on_many_floats():
    x = np.random.default_rng(1).uniform(-30, 30, 1 << 18).astype(np.float32)
    functions = [OPERATIONS[f"v_{name}_f32"].function for name in ("exp", "log", "sin", "cos")]
    with np.errstate(all="ignore"):
        for function, (found,) in zip(
            functions, natively([(f, [x]) for f in functions]), strict=True
        ):
            assert found.tobytes() == function(x).tobytes()
