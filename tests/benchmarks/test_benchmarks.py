"""The benchmarks count what they should, and hide no failure."""

import lanewise
from benchmarks.results import Comparison, Result, static_figures
from benchmarks.summary import print_summary
from conformance import llvm_build
from tests.support.oracles import program

CALLER_AND_BYSTANDER = """
__attribute__((noinline)) float curve(float x) { return x * x * x + sqrt(x); }
kernel void caller(global float *p) { p[0] = curve(p[1]); }
kernel void bystander(global float *p) { p[0] = 1; }
"""


def result(instructions, scratch=0):
    return Result(
        {"instructions": instructions, "vgprs": 8, "waves": 16, "scratch": scratch, "compile_ms": 1}
    )


def test_the_summary_has_the_geometric_mean_and_every_failure(capsys):
    rows = [
        Comparison("larger", result(20, scratch=4), result(10)),
        Comparison("smaller", result(10), result(80)),
        Comparison("broken", Result(error="out of registers"), result(1)),
    ]
    print_summary("ACO", rows, worst=1, by="instructions")
    words = " ".join(capsys.readouterr().out.split())
    assert "2 of 3 compared" in words and "instructions 0.500 30 90 2" in words
    assert "scratch where ACO has none: larger" in words and "larger 2.00 20/10" in words
    assert "Lanewise failed: 1 out of registers broken" in words


def test_a_kernel_is_charged_for_the_functions_that_it_calls(tmp_path):
    program("clang-22")
    source = tmp_path / "calls.cl"
    source.write_text(CALLER_AND_BYSTANDER)
    code_object = llvm_build.build_in(tmp_path, source, "gfx1030")
    caller, bystander = (lanewise.load(code_object, name) for name in ("caller", "bystander"))
    assert static_figures(caller, 0)["instructions"] > caller.stats.instructions
    assert static_figures(bystander, 0)["instructions"] == bystander.stats.instructions
