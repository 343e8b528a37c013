"""`asm` and `disasm` for the VLIW chips."""

import random
import re
from pathlib import Path

import numpy as np
import pytest

from lanewise import InputError, load
from tests.cli.test_asm import SHADER, lanewise

__all__ = ["lanewise"]
MANUAL = Path(__file__).parents[2] / "docs" / "vliw-assembly.md"


@pytest.mark.parametrize("chip", ["cypress", "cayman"])
def test_a_disassembly_can_be_edited_assembled_and_run(lanewise, chip):
    Path("a.comp").write_text(SHADER)
    assert lanewise(f"compile a.comp -t {chip} --emit object -o a.o")[0] == 0
    assert lanewise("disasm a.o --lines --encodings -o a.s") == (0, "", "")
    assert lanewise("asm a.s -o same.o") == (0, "", "")
    assert Path("same.o").read_bytes() == Path("a.o").read_bytes()

    listing = lanewise(f"compile a.comp -t {chip} --source --live --encodings")[1]
    assert "; a.comp:4  void main()" in listing
    Path("b.s").write_text(listing.replace(", 3.0 ", ", 5.0 "))
    assert lanewise("asm b.s -o b.o")[0] == 0
    assert lanewise("run b.o --bind data=1,2,3,4 --save data=out.npy")[0] == 0
    assert np.load("out.npy").tolist() == [5, 10, 15, 20]


def test_constant_data_survives_a_listing(lanewise):
    table = "constant int t[] = {" + ", ".join(str(n * n % 97) for n in range(70)) + "};"
    Path("a.cl").write_text(table + "kernel void k(global int *o) { o[0] = t[o[0]]; }")
    assert lanewise("compile a.cl -t barts --emit object -o a.o")[0] == 0
    assert lanewise("disasm a.o -o a.s")[0] == lanewise("asm a.s -o b.o")[0] == 0
    values = np.array([50], np.int32)
    load("b.o").run({"o": values}, local=1)
    assert values[0] == 2500 % 97


def test_the_manuals_shader_runs(lanewise):
    Path("a.s").write_text(re.search(r"```asm\n(.*?)```", MANUAL.read_text(), re.S)[1])
    assert lanewise("asm a.s -o a.o") == (0, "", "")
    data = np.array([1, 2, 3, 4], np.float32)
    load("a.o").run({"data": data})
    assert data.tolist() == [1.5, 4.5, 9.5, 16.5]


def test_bare_code_and_chosen_swizzles(lanewise):
    Path("a.s").write_text("ALU\n0 x: ADD R0.x, R1.x, R2.y\ny: ADD R0.y, R3.x, -1.0\n")
    assert lanewise("asm a.s -t rv770 --raw -o a.bin")[0] == 0
    listing = lanewise("disasm a.bin --raw -t rv770")[1]
    assert "R0.y, R3.x, -1.0 VEC_" in listing or "R0.x, R1.x, R2.y VEC_" in listing
    assert "declare one with .shader" in lanewise("asm a.s -t rv770 -o a.o")[2]


@pytest.mark.parametrize(
    ("chip", "code", "line", "message"),
    [
        ("cypress", "x: ADD R0.x, R1.x", 1, "ADD: operand 3 is missing"),
        ("cypress", "x: MOV R0.x, R1.x, R2.x", 1, "MOV: operand 3 is extra"),
        (
            "cypress",
            "x: MOV R128.x, R1.x",
            1,
            r"operand 1 \(R128.x\): the number must be below 128",
        ),
        ("cypress", "x: MOV R0.x, R1", 1, r"operand 2 \(R1\): it needs a channel"),
        ("cypress", "x: MOV R0.x, 1e99", 1, "operand 2 .*does not fit"),
        ("cypress", "x: MULL R0.x, R1.x, 0", 1, "did you mean MUL"),
        (
            "juniper",
            "x: FMA R0.x, R1.x, 0, 0",
            1,
            "FMA: there is no such ALU instruction on this chip",
        ),
        ("cypress", "MOV R0.x, 0", 1, "needs a slot"),
        ("cypress", "x: MOV R0.y, 0", 1, "slot x cannot write channel y"),
        ("cypress", "x: MOV R0.x, 0|x: MOV R1.x, 0", 2, "two instructions in slot x"),
        ("cypress", "x: SIN R0.x, 0", 1, "runs only in slot t"),
        ("cypress", "t: MOV R0.x, 0", 1, "goes to that slot, which is free"),
        ("cypress", "x: NOP|t: BCNT_INT R0.x, 0", 2, "cannot run in slot t"),
        ("cayman", "t: SIN R0.x, 0", 1, "no slot t"),
        ("cayman", "x: SIN R0.x, 0", 1, "must fill the slots x, y, z together"),
        ("rv770", "x: DOT4 R0.x, 0, 0", 1, "must fill the slots x, y, z, w together"),
        ("cypress", "x: MOV R0.x, 0|t: MOV R0.x, 1", 2, "slot x writes the same channel of R0"),
        ("cypress", "x: MULADD R0.x, 2, 3, 4|y: ADD R0.y, 5, 6", 1, "four literals, not 5"),
        ("cypress", "x: CNDE ____, 0, 0, 0", 1, "always writes"),
        ("cypress", "x: MOV R0.x, PV.x", 1, r"source 1 \(PV\) needs an instruction in slot x"),
        ("cypress", "x: MOV R0.x, KC0[16].x", 1, "is not locked"),
        ("cypress", "x: MULADD R0.x, KC0[0].x, KC0[1].x, KC0[2].x", 1, "only two halves"),
        ("cypress", "x: NOP|t: MULADD R0.x, 0, 1, 2", 1, "slot t can read only two constants"),
        ("cypress", "x: ADD R0.x, R1.x, R2.x|y: ADD R0.y, R3.x, R4.x", 1, "more read ports"),
        ("cypress", "x: MOV R0.x, R1.x VEC_012|y: MOV R0.y, R2.x VEC_021", 1, "swizzles conflict"),
        ("rv770", "x: MOV R0.x, Param0.x", 1, "source 1 does not exist on this chip"),
        ("cypress", "|".join(["0 x: NOP"] * 129), 0, "from 1 to 128 slots, not 129"),
        ("r600", "x: NOP|TEX" + "|LD R1, R0, t0, s0" * 9, 2, "from 1 to 8 slots, not 9"),
        ("cypress", "x: NOP|VTX|LD R1, R0, t0, s0", 3, "must be in a TEX clause"),
        ("cypress", "x: NOP|LD R1, R0, t0, s0", 2, "must be in a TEX or a VTX clause"),
        ("cypress", "x: NOP|TEX|LD R1, R0, t0, s0 offsets:16/0/0", 3, "from -16 to 15, not 16"),
        ("cypress", "x: NOP|JUMP nowhere", 2, "the label nowhere is not defined"),
        ("cypress", "x: NOP|POP pop_cuont:1", 2, "did you mean pop_count"),
        ("cayman", "x: NOP|NOP end_of_program", 2, "Cayman has no end_of_program"),
        ("cypress", "x: NOP", -1, "never ends"),
        ("cypress", "x: MOV R7.x, 0|NOP end_of_program|.gprs 7", 1, "uses R7, but .gprs is 7"),
    ],
)
def test_errors(lanewise, chip, code, line, message):
    Path("a.s").write_text(
        f".target {chip}\n.shader s\nALU KC0:CB0[0-15]\n" + code.replace("|", "\n")
    )
    status, _, error = lanewise("asm a.s -o a.o")
    assert status == 1
    assert re.match(rf"a.s:{line + 3}: error: .*{message}", error), error
    assert not Path("a.o").exists()


def test_a_damaged_object_is_an_input_error(lanewise):
    Path("a.comp").write_text(SHADER)
    assert lanewise("compile a.comp -t cypress --emit object -o a.o")[0] == 0
    whole, chance, refused = Path("a.o").read_bytes(), random.Random(0), 0
    for _ in range(150):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        try:
            shader = load(bytes(damaged))
            assert ".shader" in shader.isa
            assert shader.stats.code_bytes >= 0
        except InputError:
            refused += 1
    assert 20 < refused < 150
