"""The piglit runners must be able to fail."""

import sys

import pytest

from conformance import compute, opencl

PROGRAM = """/*!
[config]
kernel_name: halve
global_size: 2 0 0
[test]
name: right
arg_in: 0 buffer float3[2] repeat 1 0x1p2 \\ # A comment.
                                  nan
arg_out: 1 buffer float3[2] repeat 0.50000006 2 nan tolerance 1 ulp
[test]
name: two ulps out
arg_in: 0 buffer float3[2] repeat 1
arg_out: 1 buffer float3[2] repeat 0.50000012 tolerance 1 ulp
!*/
kernel void halve(global float3 *in, global float3 *out) {
    out[get_global_id(0)] = in[get_global_id(0)] * 0.5f;
}
"""
SHADER = """[require]
GLSL >= 4.30
[compute shader]
layout(local_size_x = 3) in;
layout(binding = 2, offset = 4) uniform atomic_uint hits;
uniform uint limit;
void main() { if (gl_LocalInvocationIndex < limit) atomicCounterIncrement(hits); }
[test]
atomic counter buffer 2 2
uniform uint limit 2
compute 2 1 1
probe atomic counter buffer 2 4 == 4
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LANEWISE_CONFORMANCE_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "generated_tests/cl"
    folder.mkdir(parents=True)

    def run(suite, files, *options):
        for name, text in files.items():
            (folder / name).write_text(text)
        monkeypatch.setattr(sys, "argv", ["runner", "--piglit", str(tmp_path), *options])
        return suite.main(), capsys.readouterr().out

    return run


def test_opencl_results_are_compared_within_their_tolerance(run, tmp_path, monkeypatch):
    status, report = run(opencl, {"halve.cl": PROGRAM})
    assert (status, "2 cases: 1 pass, 1 wrong answer" in report) == (1, True), report
    monkeypatch.setattr("conformance.harness.KNOWN", tmp_path)
    known = tmp_path / "opencl.txt"
    for listed, expected in (("two ulps out", 0), ("halve", 1)):
        known.write_text(f"{listed} # The cause.\n")
        assert run(opencl, {}, "--known")[0] == expected


def test_compute_outcomes_are_told_apart(run):
    files = {
        "right.shader_test": SHADER,
        "wrong.shader_test": SHADER.replace("== 4", "== 6"),
        "unknown.shader_test": SHADER + "draw rect 0 0 1 1\n",
        "rejected.shader_test": SHADER.replace("limit)", "nothing)"),
    }
    status, report = run(compute, files)
    assert status == 1
    assert "1 pass, 1 wrong answer, 1 error, 0 refused, 1 not accepted" in report
