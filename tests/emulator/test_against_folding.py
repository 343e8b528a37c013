"""The odder instructions, against LLVM's constant folding of their intrinsics."""

import re
import subprocess

import numpy as np
import pytest

from tests.emulator.test_floats import awkward
from tests.support.machine import compute
from tests.support.oracles import program

COUNT = 200
# An instruction, its intrinsic, and the types of the result and of the sources.
CASES = [
    *(
        (f"v_cube{part}_f32", f"cube{part}", "float", "float float float")
        for part in ("id", "sc", "tc", "ma")
    ),
    ("v_med3_f32", "fmed3", "float", "float float float"),
    ("v_fract_f32", "fract", "float", "float"),
    ("v_frexp_mant_f32", "frexp.mant", "float", "float"),
    ("v_frexp_exp_i32_f32", "frexp.exp", "i32", "float"),
    ("v_mul_legacy_f32", "fmul.legacy", "float", "float float"),
    ("v_fma_legacy_f32", "fma.legacy", "float", "float float float"),
    ("v_cvt_pkrtz_f16_f32", "cvt.pkrtz", "<2 x half>", "float float"),
    ("v_cvt_off_f32_i4", "cvt.off.f32.i4", "float", "i32"),
    ("v_perm_b32", "perm", "i32", "i32 i32 selectors"),
    ("v_bfe_u32", "ubfe", "i32", "i32 i32 i32"),
    ("v_bfe_i32", "sbfe", "i32", "i32 i32 i32"),
]


def operands(kind, seed):
    if kind == "float":
        values = awkward(np.float32, COUNT, seed)
        values[::2] = np.random.default_rng(seed).integers(-4, 5, COUNT // 2) / 2
        return np.where(np.isnan(values), np.float32("nan"), values).view(np.uint32)
    bits = np.frombuffer(np.random.default_rng(seed).bytes(4 * COUNT), np.uint32)
    return bits & 0x0F0F0F0F if kind == "selectors" else bits


def folded(intrinsic, result, kinds, columns):
    types = ["float" if kind == "float" else "i32" for kind in kinds]
    lines = []
    for number, row in enumerate(zip(*columns, strict=True)):
        arguments = ", ".join(
            f"{t} bitcast (i32 {x} to {t})" for t, x in zip(types, row, strict=True)
        )
        lines.append(
            f"define i32 @f{number}() {{\n"
            f"%r = call {result} @llvm.amdgcn.{intrinsic}({arguments})\n"
            f"%b = bitcast {result} %r to i32\nret i32 %b\n}}"
        )
    command = [program("opt-22"), "-mtriple=amdgcn", "-mcpu=gfx1030", "-passes=instcombine", "-S"]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return np.array([int(x) for x in re.findall(r"ret i32 (-?\d+)", done.stdout)]).astype(np.uint32)


@pytest.mark.parametrize(("name", "intrinsic", "result", "sources"), CASES)
def test_equals_llvm(name, intrinsic, result, sources):
    kinds = sources.split()
    columns = [operands(kind, seed) for seed, kind in enumerate(kinds)]
    registers = ", ".join(f"v{n + 1}" for n in range(len(kinds)))
    actual = compute(f"{name} v20, {registers}", *columns)[0]
    expected = folded(intrinsic, result, kinds, columns)
    wrong = actual != expected
    if result == "float":
        wrong &= ~(np.isnan(actual.view(np.float32)) & np.isnan(expected.view(np.float32)))
    assert [list(map(hex, row)) for row in np.array([*columns, actual, expected]).T[wrong]] == []
