"""DXBC from our own assembler, run on the emulator against NumPy."""

import json
import random
import re
import struct

import numpy as np
import pytest
from click.testing import CliRunner

import lanewise
from lanewise import frontend
from lanewise.cli import analyze, explain
from lanewise.errors import InputError, UnsupportedError
from tests.support.dxbc import assemble, signature

LANES = 32
RNG = np.random.default_rng(8)
X, Y = RNG.uniform(-4, 4, (2, LANES, 4)).astype(np.float32)
M, N = RNG.integers(0, 2**32, (2, LANES, 4), np.uint32)
N[::5] = 0
N[1::5] %= 1000


def kernel(body, declarations=""):
    """Begins with this lane's inputs in r0 and r1, and ends by storing r2."""
    return assemble(f"""cs_5_0
        dcl_resource_structured t0, 16
        dcl_resource_structured t1, 16
        dcl_uav_structured u0, 16
        {declarations}
        dcl_thread_group {LANES}, 1, 1
        ld_structured r0.xyzw, vThreadID.x, l(0), t0.xyzw
        ld_structured r1.xyzw, vThreadID.x, l(0), t1.xyzw
        mov r2.xyzw, l(0)
        {body.replace(";", chr(10))}
        store_structured u0.xyzw, vThreadID.x, l(0), r2.xyzw
        ret""")


def run(body, x, y, declarations="", dtype=None, **more):
    result = np.zeros_like(x, dtype)
    lanewise.compile(kernel(body, declarations)).run({"t0": x, "t1": y, "u0": result, **more})
    return result


def columns(*values):
    return np.stack(np.broadcast_arrays(*values), axis=1)


FLOATS = {
    "mad_sat r2.xyzw, -|r0.wzyx|, r1.xxyy, l(1.5)": np.clip(
        1.5 - abs(X[:, ::-1]) * Y[:, [0, 0, 1, 1]], 0, 1
    ),
    "mov r2.xyzw, r0.xyzw; mov r2.xyz, r2.yzxx": X[:, [1, 2, 0, 3]],
    "dp3 r2.yw, r0.xyzw, r1.xyzw": (X * Y)[:, :3].sum(1)[:, None] * [0, 1, 0, 1],
    "sincos r2.x, r2.y, r0.xxxx": columns(np.sin(X[:, 0]), np.cos(X[:, 0]), 0, 0),
    "lt r3.xyzw, r0.xyzw, r1.xyzw; and r2.xyzw, r3.xyzw, r0.xyzw": np.where(X < Y, X, 0),
    "ge r3.x, r0.x, l(0); swapc r2.x, r2.y, r3.xxxx, r0.xxxx, r1.xxxx": np.where(
        X[:, :1] >= 0, columns(Y[:, 0], X[:, 0], 0, 0), columns(X[:, 0], Y[:, 0], 0, 0)
    ),
    "round_ni r2.x, r0.x; round_pi r2.y, r0.x; round_z r2.z, r0.x; frc r2.w, r0.x": columns(
        np.floor(X[:, 0]), np.ceil(X[:, 0]), np.trunc(X[:, 0]), X[:, 0] % 1
    ),
    "ftod r3.xyzw, r0.xyxy; dfma r3.xyzw, r3.xyzw, -r3.zwxy, d(0.5, 2.0); dtof r2.yw, r3.xyzw": (
        columns(0, 0.5 - X[:, 0] * X[:, 1], 0, 2 - X[:, 0] * X[:, 1])
    ),
}
WIDE = M.astype(np.uint64) * N
DIVISOR = np.maximum(N, 1)
WORDS = {
    "iadd r2.xyzw, r0.xyzw, -r1.xyzw": M - N,
    "umul r2.xy, r2.zw, r0.xyxy, r1.xyxy": np.hstack([WIDE[:, :2] >> 32, WIDE[:, :2] % 2**32]),
    "udiv r2.xy, r2.zw, r0.xyxy, r1.xyxy": np.where(
        N[:, [0, 1, 0, 1]], np.hstack([(M // DIVISOR)[:, :2], (M % DIVISOR)[:, :2]]), 2**32 - 1
    ),
    "uaddc null, r2.xyzw, r0.xyzw, r1.xyzw": M + N < M,
    "bfi r2.xyzw, l(8), l(28), r1.xyzw, r0.xyzw": M & 0x0FFFFFFF | N << 28,
    "ubfe r2.xyzw, l(5), l(7), r0.xyzw": M >> 7 & 31,
    "firstbit_hi r2.xyzw, r1.xyzw": np.where(N, 32 - np.frexp(N)[1].astype(int), 2**32 - 1),
    "msad r2.xyzw, r1.xyzw, r0.xyzw, l(5)": 5
    + (abs(M.view("u1").astype(int) - N.view("u1")) * (N.view("u1") > 0)).reshape(-1, 4, 4).sum(2),
    "ishl r2.xyzw, r0.xyzw, r1.xyzw": M << N % 32,
}


@pytest.mark.parametrize("body", FLOATS)
def test_floats(body):
    np.testing.assert_allclose(run(body, X, Y), FLOATS[body], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("body", WORDS)
def test_integers(body):
    np.testing.assert_array_equal(run(body, M, N), WORDS[body])


def test_loops_switches_and_calls():
    blob = assemble("""cs_4_0
        dcl_uav_structured u0, 4
        dcl_thread_group 32, 1, 1
        mov r0.xy, l(0)
        loop
          iadd r0.x, r0.x, l(1)
          ult r0.z, vThreadID.x, r0.x
          breakc_nz r0.z
          and r0.z, r0.x, l(3)
          switch r0.z
          case l(0)
            continue
          case l(1)
          case l(2)
            and r0.w, r0.x, l(4)
            callc_z r0.w, label0
            break
          default
            imul null, r0.y, r0.y, l(3)
            break
          endswitch
          iadd r0.y, r0.y, l(1)
        endloop
        store_structured u0.x, vThreadID.x, l(0), r0.y
        ret
        label label0
        ult r1.x, l(200), r0.y
        retc_nz r1.x
        iadd r0.y, r0.y, r0.x
        ret""")
    expected = [0]
    for step in range(1, 32):
        total = expected[-1]
        if step % 4 == 3:
            total *= 3
        elif step % 4 and not step & 4 and total <= 200:
            total += step
        expected.append(total + bool(step % 4))
    for level in (0, 2):
        result = np.zeros(32, np.uint32)
        lanewise.compile(blob, opt=level).run({"u0": result})
        assert result.tolist() == expected


def test_indexed_registers():
    constants = np.arange(32, dtype=np.uint32).reshape(8, 4)
    body = """and r3.xy, r0.xyxx, l(3, 7, 0, 0)
        mov x0[0].xy, l(0); mov x0[1].xy, l(0); mov x0[2].xy, l(5); mov x0[3].xy, l(0)
        mov x0[r3.x + 0].y, r1.x
        mov r2.xy, x0[2].xyxx
        mov r2.z, icb[r3.y + 0].y
        mov r2.w, cb1[r3.x + 2].z"""
    declarations = """dcl_indexableTemp 0, 4, 2
        dcl_constantbuffer cb1[8].xyzw
        dcl_immediateConstantBuffer 0, 11, 0, 0, 0, 22, 0, 0"""
    row, table = M[:, 0] & 3, np.array([11, 22, 0, 0, 0, 0, 0, 0])
    expected = columns(5, np.where(row == 2, N[:, 0], 5), table[M[:, 1] & 7], constants[row + 2, 2])
    np.testing.assert_array_equal(run(body, M, N, declarations, b1=constants), expected)


def test_shared_memory_atomics_and_counters():
    body = """store_structured g0.xy, vThreadID.x, l(0), r0.xyxx
        sync_g_t
        xor r3.x, vThreadID.x, l(31)
        ld_structured r2.xy, r3.x, l(0), g0.yxxx
        atomic_umax u1, l(4), r0.z
        imm_atomic_cmp_exch r3.y, u1, l(8), l(7), l(9)
        imm_atomic_alloc r2.z, u0
        bufinfo r2.w, t0.xyzw"""
    totals, counter = np.array([0, 0, 7], np.uint32), np.array([100], np.uint32)
    declarations = "dcl_tgsm_structured g0, 8, 32\n dcl_uav_raw u1"
    result = run(body, M, N, declarations, u1=totals, **{"u0.counter": counter})
    np.testing.assert_array_equal(result[:, :2], M[::-1, 1::-1])
    assert sorted(result[:, 2]) == list(range(100, 132))
    assert set(result[:, 3]) == {LANES}
    assert (totals.tolist(), counter[0]) == ([0, M[:, 2].max(), 9], 132)


def test_textures():
    picture = RNG.random((4, 64, 4), np.float32)
    body = """mov r3.x, vThreadID.x; mov r3.yzw, l(0)
        ld_aoffimmi(2,1,0) r2.x, r3.xyzw, t2.zzzz
        resinfo r2.yz, l(0), t2.xyxx
        utof r3.xy, r3.xyxx
        mad r3.xy, r3.xyxx, l(0.015625, 0.0, 0.0, 0.0), l(0.015625, 0.125, 0.0, 0.0)
        sample_l r2.w, r3.xyxx, t2.yyyy, s0, l(0)"""
    result = run(body, X, Y, "dcl_resource#3 t2, 0x5555\n dcl_sampler s0", t2=picture)
    between = (picture[0, :32, 1] + picture[0, 1:33, 1]) / 2
    np.testing.assert_allclose(result, columns(picture[1, 2:34, 2], 4, 64, between), rtol=1e-5)


def test_ranges_of_registers_in_spaces():
    blob = assemble("""cs_5_1
        dcl_resource_raw t0[4][0xffffffff], 2
        dcl_uav_raw u0[1][1], 0
        dcl_thread_group 3, 1, 1
        mov r0.x, vThreadID.x
        ld_raw r0.y, l(4), t0[r0.x + 4].xxxx
        ishl r0.x, r0.x, l(2)
        store_raw u0[1].x, r0.x, r0.y""")
    result, buffers = np.zeros(3, np.uint32), [np.array([0, n], np.uint32) for n in (5, 6, 7)]
    lanewise.compile(blob).run({"t4.space2": buffers, "u1": result})
    assert result.tolist() == [5, 6, 7]


def reflection():
    """cbuffer Settings { float gain; float2x2 turn; } and a RWByteAddressBuffer `results`."""
    names = b"Settings\0results\0gain\0turn\0"
    bindings, block, members, types, text = 28, 92, 116, 196, 228
    name = {it: text + names.index(it.encode()) for it in ("Settings", "results", "gain", "turn")}
    return b"".join(
        [
            struct.pack("<4I2BH2I", 1, block, 2, bindings, 0, 5, 0x4353, 0, 0),
            struct.pack("<8I", name["Settings"], 0, 0, 0, 0, 3, 1, 0),
            struct.pack("<8I", name["results"], 8, 0, 0, 0, 0, 1, 0),
            struct.pack("<6I", name["Settings"], 2, members, 48, 0, 0),
            struct.pack("<5I20x", name["gain"], 0, 4, 2, types),
            struct.pack("<5I20x", name["turn"], 16, 24, 2, types + 16),
            struct.pack("<6HI", 0, 3, 1, 1, 0, 0, 0),
            struct.pack("<6HI", 3, 3, 2, 2, 0, 0, 0),
            names,
        ]
    )


REFLECTED = assemble(
    """cs_5_0
    dcl_constantbuffer cb3[3].xyzw
    dcl_uav_raw u0
    dcl_thread_group 1, 1, 1
    mul r0.xy, cb3[0].xxxx, cb3[2].xyxx
    store_raw u0.xy, l(0), r0.xyxx""",
    RDEF=reflection(),
)


def test_names_and_layouts_come_from_reflection():
    result = np.zeros(2, np.float32)
    lanewise.compile(REFLECTED).run({"gain": 10, "turn": [[1, 2], [3, 4]], "results": result})
    assert result.tolist() == [20, 40]


def test_a_vertex_and_a_pixel_shader_draw():
    vertex = assemble(
        """vs_4_0
        dcl_input v0.xy
        dcl_output_siv o0.xyzw, 1
        dcl_output o1.zw
        mov o0.xy, v0.xyxx
        mov o0.zw, l(0, 0, 0, 1.0)
        mov o1.zw, v0.xxxy""",
        ISGN=signature(("POSITION", 0, 0, 3)),
        OSGN=signature(("SV_Position", 0, 0, 15), ("TEXCOORD", 1, 1, 12)),
    )
    pixel = assemble(
        """ps_4_0
        dcl_input_ps_siv#4 v0.xy, 1
        dcl_input_ps#2 v1.zw
        dcl_output o0.xyzw
        lt r0.x, v0.x, l(1.0)
        discard_nz r0.x
        mov o0.xy, v1.zwzz
        deriv_rtx o0.z, v1.z
        mov o0.w, v0.y""",
        ISGN=signature(("SV_Position", 0, 0, 15), ("TEXCOORD", 1, 1, 12)),
        OSGN=signature(("SV_Target", 0, 0, 15)),
    )
    corners = np.array([[-1, -1], [3, -1], [-1, 3]], np.float32)
    picture = lanewise.render(
        pixel, vertex, (4, 4), {"POSITION": corners}, color_formats=["rgba32f"]
    )
    y, x = np.mgrid[:4, :4] + 0.5
    expected = np.stack([x / 2 - 1, 1 - y / 2, np.full_like(x, 0.5), y], -1) * (x > 1)[..., None]
    np.testing.assert_allclose(picture, expected, atol=1e-5)


IDENTITY = ", ".join(str(it) for it in np.eye(4).ravel())
INDEXING = assemble(f"""cs_5_0
    dcl_globalFlags#1
    dcl_immediateConstantBuffer {IDENTITY}
    dcl_resource#1 t0, 0x5555
    dcl_uav_typed#1 u0, 0x5555
    dcl_thread_group 8, 4, 1
    ld r0.xyzw, vThreadID.xxxx, t0.xyzw
    mov r1.x, vThreadID.y
    dp4 r0.x, r0.xyzw, icb[r1.x + 0].xyzw
    imad r1.x, vThreadID.x, l(4), vThreadID.y
    store_uav_typed u0.xyzw, r1.xxxx, r0.xxxx
    ret""")
INDEXING_HLSL = """Buffer<float4> t0; RWBuffer<float> u0;
    [numthreads(8, 4, 1)] void main(uint3 id : SV_DispatchThreadID)
    { u0[id.x * 4 + id.y] = t0[id.x][id.y]; }"""


@pytest.mark.parametrize("form", ["dxbc", "spirv", "dxil"])
def test_indexing_a_vector_costs_multiplies_only_in_dxbc(form):
    source = INDEXING if form == "dxbc" else INDEXING_HLSL
    if form == "dxil":
        from tests.support.dxc import compile_dxil

        source = compile_dxil(source)
    shader, result = lanewise.compile(source), np.zeros(32, np.float32)
    shader.run({"t0": X[:8], "u0": result})
    np.testing.assert_array_equal(result, X[:8].ravel())
    multiplies = len(re.findall(r"v_(mul|fmac?|ma[cd])_f32", shader.isa))
    selects = shader.isa.count("v_cndmask")
    assert (multiplies, selects) == ((4, 0) if form == "dxbc" else (0, 3))


def test_reports_quote_the_disassembly(tmp_path):
    blob, page = tmp_path / "index.cso", tmp_path / "index.html"
    blob.write_bytes(INDEXING)
    report = json.loads(CliRunner().invoke(analyze.command, [str(blob), "--json"]).stdout)
    (finding,) = [it for it in report["shaders"][0]["findings"] if "identity" in it["kind"]]
    listing = frontend.open_source(blob).unit.listing().splitlines()
    assert listing[finding["line"] - 1] == "dp4 r0.x, r0.xyzw, icb[r1.x + 0].xyzw"
    assert CliRunner().invoke(explain.command, [str(blob), "-o", str(page)]).exit_code == 0
    assert "dcl_immediateConstantBuffer" in page.read_text()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("ld_raw r2.x, l(0), t7.xxxx", "t7 is not declared"),
        ("store_structured t0.x, l(0), l(0), r0.x", "t0 is read-only"),
        ("add r2.x, r0.x", "add takes 3 operands, not 2"),
        ("endif", "this endif has no if"),
        ("loop", "this loop is never closed"),
        ("call label3", "there is no function 3"),
        ("dadd r2.x, r0.xyxy, r0.xyxy", "a double is written to xy or to zw"),
    ],
)
def test_an_inconsistent_blob_names_the_offset(body, cause):
    offset = len(kernel("")) - 4 * 9  # Where the closing store would begin.
    with pytest.raises(InputError, match=rf"damaged at byte {offset}: {cause}"):
        lanewise.compile(kernel(body))


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("gs_5_0\n ret", "geometry"),
        ("ps_5_0\n dcl_uav_raw#64 u0", "rasterizer-ordered"),
        ("ps_5_0\n dcl_function_body 0", "class linkage"),
        ("ps_5_0\n eval_sample_index r0.x, v0.x, l(0)", "eval_sample_index"),
    ],
)
def test_refusals(text, what):
    with pytest.raises(UnsupportedError, match=what):
        lanewise.compile(assemble(text))


@pytest.mark.parametrize(
    "body",
    [
        "dcl_output_siv o0.xyz, 4\n mov o0.xyz, l(1)",
        "dcl_input_sgv v0.xy, 6\n dcl_output o0.xy\n mov o0.xy, v0.xyxx",
    ],
)
def test_a_scalar_system_value_cannot_be_declared_wider(body):
    with pytest.raises(InputError, match="is a single number"):
        lanewise.compile(assemble(f"vs_5_0\n {body}\n ret"))


def test_damage_never_gets_past_the_reader_as_a_crash():
    for length in range(4, len(INDEXING), 7):
        with pytest.raises(InputError, match=r"at byte \d+"):
            frontend.translate(INDEXING[:length])
    rng, refused = random.Random(1), 0
    for blob in [INDEXING, REFLECTED] * 300:
        damaged = bytearray(blob)
        damaged[rng.randrange(32, len(blob))] ^= 1 << rng.randrange(8)
        try:
            frontend.translate(bytes(damaged))
        except InputError:
            refused += 1
    assert refused > 50
