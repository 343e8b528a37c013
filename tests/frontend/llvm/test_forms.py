"""One program in every form that clang can give it, against the same source compiled as C."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.errors import InputError
from lanewise.ir.text import format_module
from tests.support import oracles
from tests.support.opencl import clang, run, translate

SOURCE = Path(__file__).with_name("language.cl")
LANES = 16
RECORD = np.dtype([("tag", "i1"), ("big", "i8"), ("pair", "3i2"), ("real", "f4")], align=True)
GIVEN = np.array((3, 1 << 40, (7, -8, 9), 3.0), RECORD)
INPUT = np.random.default_rng(5).integers(0, 1 << 28, LANES, np.uint32) * 16 + np.arange(
    LANES, dtype=np.uint32
)
AS_C = """
typedef unsigned char uchar; typedef unsigned short ushort; typedef unsigned uint;
typedef unsigned long ulong, size_t;
static size_t current;
#define get_global_id(axis) current
#define constant const
#define kernel
#define global
#define local
#define private
#include "language.cl"
void run_all(long *out, uint *in, Record *given, int lanes) {
    uint tile[64];
    for (current = 0; current < lanes; current++) language(out, in, *given, tile);
}
"""
TARGETS = {
    "amdgcn": ("-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib"),
    "spir64": ("-target", "spir64"),
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    library = tmp_path_factory.mktemp("host") / "language.so"
    command = [
        oracles.program("cc"),
        "-shared",
        "-fPIC",
        "-fsigned-char",
        "-fwrapv",
        "-x",
        "c",
        "-",
    ]
    subprocess.run([*command, f"-I{SOURCE.parent}", "-o", library], input=AS_C.encode(), check=True)
    out = np.zeros((LANES, 12), np.int64)
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (out, INPUT, GIVEN)]
    ctypes.CDLL(str(library)).run_all(*pointers, LANES)
    return out


def results(module):
    out = np.zeros((LANES, 12), np.int64)
    run(module, out, INPUT.copy(), GIVEN, 4 * LANES, local=(LANES,))
    return out


@pytest.mark.parametrize("standard", ["CL1.2", "CL2.0"])
def test_source(expected, standard):
    module = translate(SOURCE, opencl_flags=(f"-cl-std={standard}",))
    np.testing.assert_array_equal(results(module), expected)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("version", [15, 22])
def test_text_and_bitcode(expected, tmp_path, version, target, level):
    flags = (*TARGETS[target], level, "-g")
    text, bitcode = (
        translate(clang(SOURCE, tmp_path / name, *flags, version=version))
        for name in ("language.ll", "language.bc")
    )
    np.testing.assert_array_equal(results(text), expected)
    assert format_module(bitcode) == format_module(text)
    line = SOURCE.read_text().split("\n").index("  uint x = in[id];") + 1
    insts = [inst for function in text.functions for inst in function.instructions()]
    assert any(inst.name == "x" and inst.location.line == line for inst in insts)


def test_typed_pointers(expected, tmp_path):
    flags = (*TARGETS["spir64"], "-O1", "-Xclang", "-no-opaque-pointers")
    for name in ("typed.ll", "typed.bc"):
        module = translate(clang(SOURCE, tmp_path / name, *flags, version=15))
        np.testing.assert_array_equal(results(module), expected)


@pytest.mark.parametrize("name", ["damaged.ll", "damaged.bc"])
def test_damage_is_reported_as_an_error_of_the_input(tmp_path, name):
    path = clang(SOURCE, tmp_path / name, *TARGETS["amdgcn"], "-O1")
    whole, rng = path.read_bytes(), np.random.default_rng(6)
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=rf"{name}(:\d+|: the bitcode is damaged at byte \d+):"):
        translate(path)
    refused = 0
    for position in rng.integers(4, len(whole), 20):
        path.write_bytes(whole[:position] + rng.bytes(1) + whole[position + 1 :])
        try:
            translate(path)
        except InputError as error:
            refused += error.location is not None
    assert refused > 5


@pytest.mark.parametrize("standard", ["CL1.2", "CL2.0"])
def test_machine_code(expected, standard):
    out, tile = np.zeros((LANES, 12), np.int64), lanewise.LocalMemory(4 * LANES)
    shader = lanewise.compile(SOURCE, opencl_flags=[f"-cl-std={standard}"])
    shader.run({"out": out, "in": INPUT, "given": GIVEN, "tile": tile}, local=LANES)
    np.testing.assert_array_equal(out, expected)
