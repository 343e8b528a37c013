from pathlib import Path

import numpy as np
import pytest

from lanewise.cli.main import run_command

SHADER = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { float data[]; };
void main() { data[gl_LocalInvocationID.x] *= 3.0; }
"""


@pytest.fixture
def lanewise(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda line: (run_command(line.split()), *capsys.readouterr())


def test_a_disassembly_can_be_edited_assembled_and_run(lanewise):
    Path("a.comp").write_text(SHADER)
    assert lanewise("compile a.comp --emit object -o a.hsaco")[0] == 0
    assert lanewise("disasm a.hsaco --lines --encodings -o a.s") == (0, "", "")
    assert lanewise("asm a.s -o same.hsaco") == (0, "", "")
    assert Path("same.hsaco").read_bytes() == Path("a.hsaco").read_bytes()

    Path("b.s").write_text(Path("a.s").read_text().replace("0x40400000", "5.0"))
    assert lanewise("asm b.s -o b.hsaco")[0] == 0
    assert lanewise("run b.hsaco --bind data=1,2,3,4 --save data=out.npy")[0] == 0
    assert np.load("out.npy").tolist() == [5, 10, 15, 20]


def test_bare_machine_code(lanewise):
    Path("a.s").write_text("top: v_add_i32 v0, vcc, v1, v2\n.long 0xffffffff\ns_branch top\n")
    assert lanewise("asm a.s -t tahiti --raw -o a.bin")[0] == 0
    assert Path("a.bin").read_bytes().hex(" ", 4) == "0105004a ffffffff fdff82bf"
    status, out, err = lanewise("disasm a.bin --raw -t tahiti")
    assert status == 0 and "1 unknown word" in err
    assert ".L0:\n  v_add_i32_e32 v0, vcc, v1, v2\n  .long 0xffffffff\n  s_branch .L0\n" in out


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("asm bad.s -o out", 1, "bad.s:2: error: v_mov_b32: operand 1 (s0) must be a VGPR"),
        ("asm bare.s -o out", 1, "there is no kernel"),
        ("asm bare.s -t gfx900 --wave 32 -o out", 1, "gfx900 has no wave32"),
        ("disasm bare.s -o out", 1, "bare.s: error: this is not a code object"),
        ("disasm bare.s --raw -o out", 1, "4-byte words"),
        ("disasm bare.s -t gfx900 -o out", 2, "go with --raw"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(lanewise, line, status, message):
    Path("bad.s").write_text("s_nop 0\nv_mov_b32 s0, v0\n")
    Path("bare.s").write_text("s_endpgm\n")
    outcome = lanewise(line)
    assert outcome[0] == status and message in outcome[2]
    assert not Path("out").exists()


def test_the_manuals_kernel_runs(lanewise):
    manual = (Path(__file__).parents[2] / "docs" / "assembly.md").read_text()
    Path("square.s").write_text(manual.split("```asm\n")[1].split("```")[0])
    assert lanewise("asm square.s -o square.hsaco") == (0, "", "")
    assert lanewise("run square.hsaco --bind data=1,2,3,4 --save data=out.npy")[0] == 0
    assert np.load("out.npy").tolist() == [1, 4, 9, 16]
