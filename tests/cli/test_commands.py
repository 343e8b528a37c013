import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from lanewise.cli.main import run_command

DOUBLE = """#version 450
layout(local_size_x = 4) in;
layout(push_constant) uniform Push { float by; };
layout(binding = 0) readonly buffer Src { float src[]; };
layout(binding = 1) writeonly buffer Dst { float dst[]; };
void main() { dst[gl_GlobalInvocationID.x] = by * src[gl_GlobalInvocationID.x]; }
"""
INVERT = """#version 450
layout(local_size_x = 3, local_size_y = 2) in;
layout(binding = 0, rgba8) uniform image2D picture;
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID);
    imageStore(picture, at, 1.0 - imageLoad(picture, at));
}
"""
TWO_KERNELS = "kernel void a(global int *p) { *p = 1; }\nkernel void b(global int *p) { *p = N; }"
RUN = "run double.comp --bind dst=float32[4] --save dst=out.npy"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def lanewise(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LANEWISE_CACHE", str(tmp_path / ".cache"))
    Path("double.comp").write_text(DOUBLE)
    return lambda line: Outcome(run_command(line.split()), *capsys.readouterr())


def test_compile_prints_a_listing_or_the_ir(lanewise):
    assert "s_endpgm" in lanewise("compile double.comp -t navi21 -O1 --wave 64").out
    assert lanewise("compile double.comp --emit ir -o double.lwir") == (0, "", "")
    assert "v_mul_f32" in lanewise("compile double.lwir").out


def test_a_code_object_runs_on_files_and_literals(lanewise):
    assert lanewise("compile double.comp --emit object -o double.hsaco").status == 0
    np.float32([1, 2, 3, 4]).tofile("in.bin")
    np.save("in.npy", np.float32([1, 2, 3, 4]))
    for source in ("in.bin", "in.npy", "1,2,3,4"):
        done = lanewise(f"{RUN.replace('.comp', '.hsaco')} --bind src={source} --bind by=-2")
        assert (done.status, done.out) == (0, "")
        assert np.load("out.npy").tolist() == [-2, -4, -6, -8]
        os.remove("out.npy")


def test_pictures_go_in_and_out_as_png(lanewise):
    Path("invert.comp").write_text(INVERT)
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    Image.fromarray(pixels).save("in.png")
    assert lanewise("run invert.comp --bind picture=in.png --save picture=out.png").status == 0
    with Image.open("out.png") as result:
        assert np.array_equal(result, 255 - pixels)


def test_analyze_covers_every_entry_point_and_goes_on_after_a_failure(lanewise):
    Path("broken.comp").write_text(DOUBLE.replace("by *", "by * *"))
    Path("two.cl").write_text(TWO_KERNELS)
    Path("header.cl").write_text("int twice(int x) { return 2 * x; }")
    done = lanewise("analyze . --json -DN=2 -cl-fast-relaxed-math")
    report = json.loads(done.out)
    assert (done.status, report["format"]) == (1, 1)
    broken, *rows = report["shaders"]
    assert (broken["file"], "broken.comp:6" in broken["error"]) == ("broken.comp", True)
    assert [(row["file"], row["entry"]) for row in rows] == [
        ("double.comp", "main"),
        ("two.cl", "a"),
        ("two.cl", "b"),
    ]
    promised = "stage target wave_size instructions code_bytes vgprs sgprs spilled_vgprs"
    promised += " spilled_sgprs scratch_bytes lds_bytes waves_per_simd compile_ms"
    assert set(promised.split()) <= set(rows[0])


def test_targets_lists_the_aliases(lanewise):
    row = next(line for line in lanewise("targets").out.splitlines() if "gfx1030" in line)
    assert "navi21" in row and "RX 6800" in row


def test_targets_shows_a_chips_resources(lanewise):
    assert " 81,920 " in lanewise("targets HD7970").out
    [tahiti] = json.loads(lanewise("targets tahiti --json").out)["targets"]
    assert (tahiti["name"], tahiti["lds_bytes"], tahiti["vgprs_per_simd"]) == ("gfx600", 32768, 256)


UNRESOLVED = "int elsewhere(int);\nkernel void k(global int *p) { *p = elsewhere(1); }"
INTRINSIC = """target triple = "amdgcn-amd-amdhsa"
declare void @llvm.amdgcn.s.ttracedata(i32)
define amdgpu_kernel void @k() {
  call void @llvm.amdgcn.s.ttracedata(i32 1)
  ret void
}
"""
SPIRV_START = bytes.fromhex("03022307 00000100 00000000 10000000 00000000 11000200")


@pytest.mark.parametrize(
    ("name", "contents", "options", "clues"),
    [
        ("a.comp", DOUBLE.replace("by *", "by * *"), "", ["a.comp:6", "syntax"]),
        ("a.hlsl", "[numthreads(1,1,1)]\nvoid main() { int x = ; }", "", ["a.hlsl:2"]),
        ("a.hlsl", '#include "gone.h"\n[numthreads(1,1,1)] void main() {}', "", [":1", "gone.h"]),
        ("a.cl", '\n#include "gone.h"', "", ["a.cl:2", "gone.h"]),
        ("a.cl", TWO_KERNELS, "-DN -e c", ["'c'", "a, b"]),
        ("a.cl", UNRESOLVED, "", ["a.cl:2", "elsewhere"]),
        ("a.ll", INTRINSIC, "", ["llvm.amdgcn.s.ttracedata"]),
        ("a.spv", SPIRV_START, "", ["a.spv"]),
        ("a.comp", DOUBLE, "-t gfx9999", ["unknown target 'gfx9999'"]),
        ("a.hsaco", b"\x7fELF", "", ["is a code object"]),
    ],
)
def test_a_bad_input_gets_one_message_and_leaves_the_output_alone(
    lanewise, name, contents, options, clues
):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    Path("out.s").write_text("from before")
    done = lanewise(f"compile {name} {options} -o out.s")
    assert (done.status, done.out, done.err.count("error:")) == (1, "", 1), done.err
    assert all(clue in done.err for clue in clues), done.err
    assert Path("out.s").read_text() == "from before"
    assert len(os.listdir()) == 3


@pytest.mark.parametrize(
    ("options", "clue"),
    [
        ("--bind by=2", "no value was given for 'Src'"),
        ("--bind by=2 --bind src=int64[4]", "holds float32, but was given int64"),
        ("--bind by=2 --bind scr=1", "did you mean"),
        ("--bind by=2 --bind src=gone.npy", "gone.npy: error: cannot be read"),
        ("--bind by=2 --bind src=short.npy", "short.npy: error: is not a readable .npy file"),
        ("--bind by=2 --bind src=1 --save by=by.npy", "only if it is bound to an array"),
        ("--bind by=2 --bind src=1 --save src=src.png", "save it as .npy"),
        ("--bind by=2 --bind src=1 --save src=gone/src.npy", "folder does not exist"),
        ("--bind by=2 --bind src=1 --save src=.", "cannot be written"),
        ("--bind by=2 --bind src=1 --save src=double.comp", "is the input"),
    ],
)
def test_a_bad_binding_gets_one_message_and_saves_nothing(lanewise, options, clue):
    Path("short.npy").write_bytes(b"\x93NUMPY\x01")
    done = lanewise(f"{RUN} {options}")
    assert (done.status, done.err.count("\n"), clue in done.err) == (1, 1, True), done.err
    assert sorted(os.listdir()) == ["double.comp", "short.npy"]


def test_a_damaged_code_object_is_named(lanewise):
    lanewise("compile double.comp --emit object -o k.hsaco")
    os.truncate("k.hsaco", os.path.getsize("k.hsaco") // 2)
    for command in ("run", "analyze"):
        done = lanewise(f"{command} k.hsaco")
        assert (done.status, done.err.startswith("k.hsaco: error:")) == (1, True)


def test_a_missing_clang_says_what_to_install(lanewise):
    Path("two.cl").write_text(TWO_KERNELS)
    script = "import sys; sys.modules['ziglang'] = None; from lanewise.cli.main import main; main()"
    command = [sys.executable, "-c", script, "compile", "two.cl"]
    done = subprocess.run(command, env={"PATH": "."}, capture_output=True, text=True)
    assert (done.returncode, "clang" in done.stderr, "install" in done.stderr.lower()) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize("line", ["bake", "compile", "run double.comp --groups many"])
def test_wrong_usage_exits_with_2(lanewise, line):
    assert lanewise(line).status == 2


def test_a_bug_exits_with_70_and_no_traceback(lanewise, monkeypatch):
    monkeypatch.setattr("lanewise.backend.run_passes", lambda *_: 1 // 0)
    done = lanewise("compile double.comp")
    assert (done.status, "ZeroDivisionError" in done.err, "File" in done.err) == (70, True, False)
