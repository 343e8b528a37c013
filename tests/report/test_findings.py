"""Each source marks the line of the finding that it should get with `//!`."""

import pytest

from conformance import llvm_build
from lanewise.api.compiling import compile_source
from lanewise.api.outputs import assess_shaders
from lanewise.api.settings import Settings
from tests.support.oracles import program

HEAD = """#version 450
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint n; };
layout(binding = 0) readonly buffer Src { float src[]; };
layout(binding = 1) buffer Dst { float dst[]; };
layout(binding = 2) buffer Other { float other[]; };
layout(binding = 3) uniform sampler2D textures[];
shared float tile[64][32];
shared float huge[8000];
void main() {
uint id = gl_GlobalInvocationID.x;
"""
ONE_WAY = "dst[id] = exp(sin(x) * x + cos(x)) * log(x + 3.0) + sqrt(x);"
OTHER_WAY = "other[id + 1] = tan(x * x) / atan(x) - inversesqrt(x);"
MANY_VALUES = """vec4 kept[24];
    [[unroll]] for (int i = 0; i < 24; i++) kept[i] = textureLod(textures[0], vec2(id, i), 0);
    for (uint j = 0; j < n; j++) {
        [[unroll]] for (int i = 0; i < 24; i++) kept[i] = kept[i] * src[j] + 1.0;
    }
    [[unroll]] for (int i = 0; i < 24; i++) dst[id + 64 * i] = dot(kept[i], kept[i]);"""

CASES = {
    "divergent-branch": f"""float x = src[id];
        bool bright = x > 0.5;
        if (bright) //!
        {{ {ONE_WAY} }} else {{ {OTHER_WAY} }}""",
    "divergent-loop": """float x = src[id];
        while (x < 100.0) //!
            x = x * x + sin(x);
        dst[id] = x;""",
    "divergent-load": """uint wave = id / 32;
        dst[id] = src[wave]; //!""",
    "strided-access": "dst[id] = src[id * 64]; //!",
    "bank-conflict": """tile[gl_LocalInvocationID.x][n] = src[id]; //!
        barrier(); dst[id] = tile[n][n];""",
    "costly-division": "dst[id] = src[id % n]; //!",
    "waterfall": "dst[id] = textureLod(textures[nonuniformEXT(id)], vec2(0), 0).x; //!",
    "rolled-loop": """[[unroll]] for (uint i = 0; i < n; i++) //!
        dst[id + i] = 1.0;""",
    "scratch-array": """float table[200];
        for (uint i = 0; i < n; i++) table[i] = src[i];
        dst[id] = table[id]; //!""",
    "lds-occupancy": "huge[id] = src[id]; barrier(); dst[id] = huge[n]; //!",
}


def assess(path, **settings):
    [row] = assess_shaders(path, Settings.of(**settings)).values()
    return row()


@pytest.fixture
def findings(tmp_path):
    def of_body(body, **settings):
        (tmp_path / "k.comp").write_text(f"{HEAD}{body}\n}}\n")
        row = assess(tmp_path / "k.comp", **settings)
        return {finding["kind"]: finding for finding in reversed(row["findings"])}

    return of_body


def marked_line(text):
    return text[: text.index("//!")].count("\n") + 1


@pytest.mark.parametrize("kind", CASES)
def test_a_finding_points_at_its_line_and_says_what_to_try(findings, kind):
    finding = findings(CASES[kind])[kind]
    assert finding["line"] == marked_line(HEAD + CASES[kind])
    assert finding["file"].endswith("k.comp") and finding["advice"]


@pytest.mark.parametrize(
    "body",
    [
        f"if (id / 64 * 32 + id % 32 >= n) return; float x = src[id]; {ONE_WAY * 3}",
        f"if (id >= n) return; float x = src[id]; {ONE_WAY}",
        f"float x = src[id]; if (n > 4) {{ {ONE_WAY} }} else {{ {OTHER_WAY} }}",
        f"for (uint i = id; i < n; i += 64) {{ float x = src[i]; {ONE_WAY} }}",
        "dst[id] = src[id % 7] + src[id * 4];",
        "float few[4] = {src[id], 1.0, 2.0, src[n]}; dst[id] = few[n];",
    ],
    ids=[
        "tiled bounds",
        "bounds check",
        "uniform branch",
        "grid stride",
        "constant divisor",
        "small array",
    ],
)
def test_ordinary_code_has_no_finding(findings, body):
    assert findings(body) == {}


def test_divergence_is_traced_back_to_the_thread_id(findings):
    notes = findings(CASES["divergent-branch"])["divergent-branch"]["notes"]
    first = HEAD.count("\n")
    assert [note["line"] for note in notes[:2]] == [first + 1, first]
    assert "'x', which each lane reads" in notes[0]["message"] and "'id'" in notes[1]["message"]
    assert "thread id (x)" in notes[-1]["message"]


def test_a_chain_gets_out_of_a_loop_that_feeds_itself(findings):
    body = "float x = id; while (x < 100.0) x = x * x + sin(x); dst[id] = x;"
    assert "thread id (x)" in findings(body)["divergent-loop"]["notes"][-1]["message"]


def test_a_test_of_the_ids_low_bit_scatters_the_lanes(findings):
    body = f"float x = src[id]; if (id % 2 == 0) {{ {ONE_WAY} x += other[id]; {OTHER_WAY} }}"
    assert "by their id" in findings(body)["divergent-branch"]["message"]


@pytest.mark.parametrize("opt", [0, 1])
def test_divisions_are_seen_at_every_level(findings, opt):
    assert "costly-division" in findings(CASES["costly-division"], opt=opt)


@pytest.mark.parametrize(("kind", "most"), [("register-pressure", None), ("spill", 48)])
def test_the_values_at_the_peak_are_named(findings, kind, most):
    assert "'kept" in findings(MANY_VALUES, max_vgprs=most)[kind]["notes"][0]["message"]


def test_watching_does_not_change_the_code(tmp_path):
    path = tmp_path / "k.comp"
    path.write_text(f"{HEAD}{CASES['divergent-branch']}\n{CASES['costly-division']}\n}}")
    plain, row = compile_source(path, Settings.of()).stats, assess(path)
    assert (row["code_bytes"], row["vgprs"]) == (plain.code_bytes, plain.vgprs)


def test_a_load_that_may_alias_is_found_until_it_is_restrict(tmp_path):
    path = tmp_path / "k.cl"
    text = "kernel void k(global int *a, global int *b) {\na[get_global_id(0)] = 1;\na[99] = *b; }"
    path.write_text(text)
    assert [(it["kind"], it["line"]) for it in assess(path)["findings"]] == [("aliased-load", 3)]
    path.write_text(text.replace("*b)", "*restrict b)"))
    assert assess(path)["findings"] == []


OPENCL = {
    "costly-division": "p[i] = p[i % n]; //!",
    "double-precision": "p[i] = p[i] * 0.1 + 0.3; //!",
    "scratch-array": """float table[300]; for (int j = 0; j < 4; j++) table[j * n] = p[j];
        for (int j = 0; j < n; j++) p[i + j] = table[(int)p[j]]; //!""",
}


@pytest.mark.parametrize("kind", OPENCL)
def test_llvms_code_objects_get_findings_from_their_code_and_lines(tmp_path, kind):
    program("clang-22")
    text = (
        f"kernel void k(global float *p, uint n) {{\nuint i = get_local_id(0);\n{OPENCL[kind]}\n}}"
    )
    (tmp_path / "k.cl").write_text(text)
    built = llvm_build.build_in(tmp_path, tmp_path / "k.cl", "gfx1030", ["-gline-tables-only"])
    [finding] = assess(built)["findings"]
    assert (finding["kind"], finding["line"]) == (kind, marked_line(text))
