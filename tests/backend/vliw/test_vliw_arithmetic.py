"""Arithmetic through compiled code on the emulator, and the instructions that it is given."""

import math
import operator
import os
import random
import re
from collections import Counter
from functools import cache

import numpy as np
import pytest

import lanewise
from lanewise.ir import floats, ops
from lanewise.ir.interpreter import interpret
from lanewise.passes.lowering.legal import DIVISIONS
from tests.support.ir import parse
from tests.support.operands import EXACT_OPS, argument_rows, forms_of, same_result

LANES = 64
EVERYTHING = bool(os.environ.get("LANEWISE_MATHS_SAMPLES"))


def source(body, widths, results):
    """Each lane reads %a, %b and %c from its row of 64-bit cells, and writes %r0, %r1 and so on."""
    lines = [
        "lanewise-ir 1",
        f"interface main workgroup_size=({LANES}, 1, 1)",
        "binding data storage_buffer writable",
        "flush_denormals",
        "function @main()",
        "%lane = system[local_id]",
        "%data: buffer = resource[0] 0",
        f"%start = imul %lane, {8 * (3 + len(results))}",
        "%row = ptradd %data, %start",
    ]
    cells = [*zip("abc", widths, strict=False)]
    for index, (name, width) in enumerate(cells):
        lines.append(f"%in{index} = ptradd %row, {8 * index}")
        lines.append(f"%raw{index}: b{max(width, 8)} = load[buffer] %in{index}")
        lines.append(f"%{name} = {'or' if width > 1 else 'ine'} %raw{index}, 0")
    lines += body.split(";")
    for index, width in enumerate(results):
        widened = f"zext %r{index}" if width < 64 else f"or %r{index}, 0"
        lines.append(f"%wide{index}: b64 = {widened}")
        lines.append(f"%out{index} = ptradd %row, {8 * (3 + index)}")
        lines.append(f"store[buffer] %out{index}, %wide{index}")
    return "\n".join([*lines, "return"])


def run(shader, rows, results):
    data = np.zeros((LANES, 3 + len(results)), np.uint64)
    data[: len(rows), : len(rows[0])] = np.array(rows, np.uint64)
    shader.run({"data": data}, groups=1)
    return data[: len(rows), 3:].tolist()


def check_op(chip, op, widths, result):
    arguments = ", ".join(f"%{name}" for name in "abc"[: len(widths)])
    text = source(f"%r0: b{result} = {op} {arguments}", widths, [result])
    shader = lanewise.compile(text, chip)
    rows = [row for row in argument_rows(op, widths, LANES) if op not in DIVISIONS or row[1]]
    for row, (found,) in zip(rows, run(shader, rows, [result]), strict=True):
        expected = ops.evaluate(op, result, widths, row, True)
        assert same_result(op, result, found, expected), (chip, widths, result, [*map(hex, row)])


@pytest.mark.parametrize("op", EXACT_OPS, ids=str)
def test_every_op(op):
    """The lowerings have tests of their own, so words and doubles suffice."""
    forms = forms_of(op) if EVERYTHING else forms_of(op, (32,), (32, 64))
    for index, (widths, result) in enumerate(forms):
        chips = ("cypress", "cayman")
        for chip in chips if EVERYTHING else [chips[(index + len(op.name)) % 2]]:
            check_op(chip, op, widths, result)


SELECTS = "; ".join(
    f"%t{i} = {test}; %r{i} = select %t{i}, %b, %c"
    for i, test in enumerate(["ieq %a, 0", "slt %a, 0", "slt 0, %a", "slt -1, %a", "slt %a, 1"])
)
FLOAT_SELECTS = "%n = fneg %b; " + "; ".join(
    f"%t{i} = {test}; %r{i} = select %t{i}, %n, %c"
    for i, test in enumerate(["feq %a, 0.0", "flt %a, 0.0", "fle 0.0, %a", "flt %a, %b"])
)
DOT = "%p = fmul %a, %a {0}; %q = fma %b, %b, %p {0}; %s = fma %c, %c, %q {0}; %r0 = fsat %s"
# IR, and the instructions that cypress needs for it.
IDIOMS = {
    "modifiers": (
        "%n = fneg %a; %m = fabs %b; %s = fsub %n, %m; %h = fmul %s, 0.5; %r0 = fsat %h",
        "ADD",
    ),
    "unfused": ("%p = fmul %a, %b; %r0 = fsub %c, %p", "MULADD_IEEE"),
    "fused": ("%r0 = fma %a, %b, %c", "FMA"),
    "step": ("%t = flt %a, %b; %r0: b32 = select %t, 1.0, 0.0", "SETGT"),
    "inverse step": ("%t = flt %a, %b; %r0: b32 = select %t, 0.0, 1.0", "SETGT_DX10 CNDE_INT"),
    "unequal": ("%t = feq %a, %b; %n = not %t; %r0: b32 = sext %n", "SETNE_DX10"),
    "selects": (SELECTS, "CNDE_INT CNDGE_INT CNDGT_INT CNDGE_INT CNDGT_INT"),
    "float selects": (FLOAT_SELECTS, "CNDE CNDGT CNDGE SETGT_DX10 CNDE"),
    "both": (
        "%t = ieq %a, 0; %u = slt %b, %c; %v = and %t, %u; %r0: b32 = sext %v",
        "SETGT_INT CNDE_INT",
    ),
    "counting": ("%t = slt %a, %b; %f: b32 = zext %t; %r0 = iadd %c, %f", "SETGT_INT SUB_INT"),
    "short product": (
        "%x = lshr %a, 8; %y = lshr %b, 9; %p = imul %x, %y; %r0 = iadd %p, %c",
        "LSHR_INT LSHR_INT MULADD_UINT24",
    ),
    "long product": ("%x = lshr %a, 7; %r0 = imul %x, 3", "LSHR_INT MULLO_INT"),
    "shift and add": ("%x = shl %a, 8; %r0 = iadd %x, %b", "MULADD_UINT24"),
    "byte": ("%x = lshr %a, 16; %y = and %x, 255; %r0: b32 = u2f %y", "UBYTE2_FLT"),
    "floor": ("%x = floor %a; %r0: b32 = f2s %x", "FLT_TO_INT_FLOOR"),
    "carry": (
        "%x: b64 = pack %a, %b; %y: b64 = zext %c; %s = iadd %x, %y; %r0: b32 = high %s",
        "ADDC_UINT ADD_INT",
    ),
    "dead half": (
        "%x: b64 = pack %a, %b; %y: b64 = pack %b, %c; %s = lshr %x, 8; %p = imul %s, %y;"
        "%r0: b32 = trunc %p",
        "BIT_ALIGN_INT MULLO_INT",
    ),
    "sign": (
        "%x = fadd %a, 0.0; %y = smax %x, -1; %z = smin %y, 1; %r0: b32 = s2f %z",
        "CNDGE CNDGT",
    ),
    "dot": (DOT.format("contract reassoc"), "DOT4_IEEE " * 4),
    "ordered dot": (DOT.format("contract"), "MUL_IEEE MULADD_IEEE MULADD_IEEE"),
}


def opcodes(shader):
    return Counter(re.findall(r"^ +\d* [xyzwt]: (?!MOV)(\w+)", shader.isa, re.MULTILINE))


def interpreted(text, rows, count):
    data = np.zeros((LANES, 3 + count), np.uint64)
    data[:, :3] = rows
    memory = {"data": bytearray(data)}
    interpret(parse(text), memory)
    return np.frombuffer(memory["data"], np.uint64).reshape(LANES, -1)[:, 3:].tolist()


@cache
def overhead(results):
    """What the loads and stores take."""
    body = "; ".join(f"%r{index} = or %a, 0" for index in range(results))
    return opcodes(lanewise.compile(source(body, [32] * 3, [32] * results), "cypress"))


@pytest.mark.parametrize("name", IDIOMS)
def test_idioms(name):
    body, wanted = IDIOMS[name]
    results = [32] * len(re.findall(r"%r\d[: ]", body))
    text = source(body, [32] * 3, results)
    shader = lanewise.compile(text, "cypress")
    assert opcodes(shader) - overhead(len(results)) == Counter(wanted.split())
    rng = random.Random(name)
    values = [0, 0, 1, 2**31, *(floats.to_bits(x, 32) for x in (0.25, -0.5, 3, -7, math.inf))]
    rows = [[rng.choice([*values, 0x7FC00000]) for _ in "abc"] for _ in range(LANES)]
    found, expected = run(shader, rows, results), interpreted(text, rows, len(results))
    op = ops.FADD if name in ("unfused", "fused", "float selects") else ops.IADD
    for row, ours, theirs in zip(rows, found, expected, strict=True):
        assert all(same_result(op, 32, *pair) for pair in zip(ours, theirs, strict=True)), row


@pytest.mark.parametrize("logic", ["&", "|", "^"])
@pytest.mark.parametrize("negation", ["", "!"])
def test_a_branch_compares_two_masks_without_joining_them(logic, negation):
    text = f"""kernel void k(global int *out, global const int2 *in) {{
        int i = get_local_id(0);
        if ({negation}((bool)(in[i].x < 3) {logic} (bool)(in[i].y != 5))) out[i] = 1;
    }}"""
    shader = lanewise.compile(text, "cayman", language="opencl")
    pairs = np.array([[2, 5], [2, 6], [3, 5], [3, 6]], np.int32)
    out = np.zeros(4, np.int32)
    shader.run({"out": out, "in": pairs}, groups=1, local=4)
    join = {"&": operator.and_, "|": operator.or_, "^": operator.xor}[logic]
    assert out.tolist() == [join(x < 3, y != 5) ^ bool(negation) for x, y in pairs.tolist()]
    assert not {"AND_INT", "OR_INT", "XOR_INT", "NOT_INT"} & {*opcodes(shader)}


def test_a_long_sum_becomes_a_tree():
    steps = [f"%t{i} = lshr %a, {i + 1}; %s{i + 1} = iadd %s{i}, %t{i}" for i in range(16)]
    text = source(f"%s0 = or %b, 0; {'; '.join(steps)}; %r0 = or %s16, 0", [32] * 3, [32])
    shader = lanewise.compile(text, "cypress")
    assert len(re.findall(r"^ +\d+ [xyzwt]:", shader.isa, re.MULTILINE)) < 16
    rows = [[1234567 * lane, lane, 0] for lane in range(LANES)]
    assert run(shader, rows, [32]) == interpreted(text, rows, 1)


@pytest.mark.parametrize("chip", ["r600", "rv770", "cayman"])
def test_sines_of_large_angles_are_reduced_first(chip):
    text = """#version 450
        layout(location = 0) out vec4 color;
        void main() {
            float angle = (gl_FragCoord.x - 8.0) * 701.0;
            color = vec4(sin(angle), cos(angle), 0, 1) * 0.5 + 0.5;
        }"""
    shader = lanewise.compile(text, chip, stage="fragment", language="glsl")
    angles = (np.arange(16) - 7.5) * 701
    expected = np.stack([np.sin(angles), np.cos(angles)], 1) * 127.5 + 127.5
    assert np.abs(lanewise.render(shader, size=(16, 2))[0, :, :2] - expected).max() <= 1
    assert {"RNDNE", "FRACT"} & {*opcodes(shader)}


def test_a_stencil_shares_its_centre():
    text = """kernel void k(global int *out, global const int *in, int w, int h) {
        int i = mad24((int)get_local_id(0), h, 8);
        out[get_local_id(0)] = in[i - w] ^ in[i + w] ^ in[i - h] ^ in[i + h] ^ in[i];
    }"""
    shader = lanewise.compile(text, "cypress", language="opencl")
    data, out = np.arange(40, dtype=np.int32) ** 3, np.zeros(4, np.int32)
    shader.run({"out": out, "in": data, "w": 7, "h": 3}, groups=1, local=4)
    steps = np.add.outer(3 * np.arange(4) + 8, [-7, 7, -3, 3, 0])
    assert out.tolist() == np.bitwise_xor.reduce(data[steps], 1).tolist()
    assert opcodes(shader)["LSHL_INT"] <= 3
    assert "BFE_INT" not in opcodes(shader)
