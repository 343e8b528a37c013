"""`analyze` and its kin on the VLIW chips."""

import json
from pathlib import Path

import pytest

import lanewise
from lanewise.cli.main import run_command
from lanewise.codeobject.source import read_source
from lanewise.codeobject.vliw.assembler import parse_vliw
from lanewise.isa.targets import find_target
from lanewise.report.vliw.liveness import live_channels
from lanewise.report.vliw.structure import Structure

# From AMD's talk on IL, which shows its analyzer's figures for it.
ONE_MULTIPLY = """il_ps_2_0
dcl_input_interp(linear) v0
dcl_output_generic o0
dcl_cb cb0[1]
mul o0, v0.xy, cb0[0]
ret_dyn
end
"""
COMPUTE = """#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Push { int n; };
void main() {
    uint i = gl_GlobalInvocationID.x; float x = data[i];
    BODY
    data[i] = x;
}
"""
BRANCHES = """.target cypress
.shader s
.stack 2
ALU_PUSH_BEFORE
  0 x: MOV R1.x, 3
    y: PRED_SETE_INT ____, R0.x, 0 update_exec_mask
JUMP other
TEX
  LD R2, R0, t0, s0
other:
ELSE end pop_count:1
ALU_POP_AFTER
  1 x: MOV R2.x, R0.y
end:
LOOP_START_DX10 after
top:
ALU_PUSH_BEFORE
  2 x: ADD_INT R1.x, R1.x, 2
  3 x: PRED_SETGT_INT ____, PV.x, BOUND update_exec_mask
LOOP_BREAK last
POP last pop_count:1
last:
LOOP_END top
after:
EXPORT_DONE PIXEL0, R2.xxxx end_of_program
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert run_command(line.split()) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def analyzed(run, name, text, chip):
    Path(name).write_text(text)
    if name.endswith(".s"):
        run(f"asm {name} -o {(name := 'a.o')}")
    return json.loads(run(f"analyze {name} -t {chip} --json"))["shaders"][0]


@pytest.mark.parametrize(
    ("product", "cycles", "pixels"),
    [("HD2900", 1, 16), ("HD2400", 1, 4), ("HD2600", 2, 4), ("HD3870", 1, 16)],
)
def test_the_table_of_amds_analyzer(run, product, cycles, pixels):
    row = analyzed(run, "a.il", ONE_MULTIPLY, product)
    assert (row["alu_packets"], row["packet_sizes"]) == (1, [0, 0, 0, 1, 0])
    for path in (row["cycle_model"]["shortest"], row["cycle_model"]["longest"]):
        assert (path["analyzer_cycles"], path["items_per_clock"]) == (cycles, pixels)
        assert path["bottleneck"] == "export"


@pytest.mark.parametrize(
    ("bound", "trips", "fewest", "most"), [("8", 3, 3, 3), ("R0.z", None, 1, 10)]
)
def test_paths_and_loops(run, bound, trips, fewest, most):
    row = analyzed(run, "a.s", BRANCHES.replace("BOUND", bound), "cypress")
    model = row["cycle_model"]
    assert [loop["trips"] for loop in model["loops"]] == [trips]
    assert model["shortest"]["units"] == {
        "alu": 4 * (2 + 2 * fewest),
        "fetch": 0,
        "export": 40,
        "write": 0,
    }
    assert model["longest"]["units"] == {
        "alu": 4 * (2 + 2 * most),
        "fetch": 16,
        "export": 40,
        "write": 0,
    }
    assert model["longest"]["alu_to_memory"] == (2 + 2 * most) / 4
    assert (row["alu_clauses"], row["fetch_clauses"], row["slot_occupancy"]) == (3, 1, 0.25)
    assert (row["vgprs"], row["stack_entries"], row["stage"]) == (3, 2, "fragment")


def test_the_compilers_loops_are_counted(run):
    source = COMPUTE.replace("BODY", "for (int k = 0; k < 1001; k++) x = x * x + float(k);")
    [loop] = analyzed(run, "a.comp", source, "cayman -O1")["cycle_model"]["loops"]
    assert loop["trips"] in (1001, 1002)  # One more if the test is at the top.


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (
            "for (int k = 0; k < n; k++) {" + "x = x * x + 0.3; " * 5 + "}",
            "empty-slots",
        ),
        (
            "for (int k = 0; k < n; k++) x = exp2(log2(exp2(log2(x) * x) * x) * x);",
            "transcendental-unit",
        ),
        (
            "float a[600]; for (int k = 0; k < n; k++) a[k] = data[k]; x = a[int(x)];",
            "scratch-array",
        ),
        ("", None),
    ],
)
def test_findings(run, body, kind):
    findings = analyzed(run, "a.comp", COMPUTE.replace("BODY", body), "cypress")["findings"]
    assert (kind, 7) in [(it["kind"], it["line"]) for it in findings] if kind else not findings


def test_vliw_beside_gcn_and_a_diff(run):
    Path("a.comp").write_text(COMPUTE.replace("BODY", "x *= 3.0;"))
    table = {
        line[:26].strip(): line[26:].split()
        for line in run("analyze a.comp -t cypress,gfx600").splitlines()
    }
    stats = lanewise.compile("a.comp", "cypress").stats
    assert table["ALU packets"] == [str(stats.alu_packets), "-"]
    assert table["SGPRs"][0] == "-"
    assert len(table["work-items per clock"]) == 2
    run("analyze a.comp -t cypress --json -o old.json")
    Path("a.comp").write_text(COMPUTE.replace("BODY", "x = sin(x * 3.0);"))
    run("analyze a.comp -t cypress --json -o new.json")
    assert "ALU packets" in run("diff old.json new.json").partition("Worst regressions")[2]
    assert (
        run("analyze a.comp -t cypress --csv").splitlines()[1].startswith("cypress,0,256,64,32768")
    )


def test_live_registers_follow_a_lane():
    target = find_target("cypress")
    [(_, program)] = parse_vliw(
        read_source(BRANCHES.replace("BOUND", "8"), "a"), "a", target
    ).shaders
    structure = Structure(program)
    live = live_channels(structure, target.vliw.encoding)
    start, _, fetch, _, otherwise, _, loop, *_, export = (live[id(it)] for it in structure.controls)
    assert (start, fetch, otherwise, loop, export) == (0x00F, 0x01F, 0x012, 0x110, 0x100)


def test_passes_belong_to_their_back_end(run):
    Path("a.comp").write_text(COMPUTE.replace("BODY", "x *= 3.0;"))
    dumps = run("compile a.comp -t cayman --dump-after select,emit --disable-pass order")
    assert "= MUL_IEEE %" in dumps.partition("; after emit")[0]
    assert "MUL_IEEE R" in dumps.partition("; after emit")[2]
    assert "not in the back end for cayman" in run("compile a.comp -t cayman --dump-after waits", 1)
    assert "vliw-machine" in run("compile --list-passes")
