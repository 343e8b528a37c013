"""AMD IL, run on the emulator against NumPy."""

import random

import numpy as np
import pytest

import lanewise
from lanewise import frontend
from lanewise.errors import InputError, UnsupportedError

LANES = 32
RNG = np.random.default_rng(8)
X, Y = RNG.uniform(-2, 2, (2, LANES, 4)).astype(np.float32)
M, N = RNG.integers(1, 2**32, (2, LANES, 4), np.uint32)
LARGEST = np.finfo(np.float32).max


def kernel(body, functions=""):
    """Begins with this lane's inputs in r0 and r1 and with sevens in r2, which it then stores."""
    return f"""il_cs_2_0
        dcl_num_thread_per_group {LANES}
        dcl_struct_srv_id(0) 16
        dcl_struct_srv_id(1) 16
        dcl_literal l0, 7.0, 0, 0x7f800000, -2.0f
        dcl_literal l1, 1, 4, 16, 31
        srv_struct_load_id(0) r0, vAbsTidFlat.x000
        srv_struct_load_id(1) r1, vAbsTidFlat.x000
        mov r2, l0.x
        {body.replace("|", chr(10))}
        mov g[vAbsTid.x], r2
        endmain
        {functions.replace("|", chr(10))}
        end"""


def run(body, x=X, y=Y, functions="", **more):
    result = np.zeros_like(x)
    lanewise.compile(kernel(body, functions)).run({"srv0": x, "srv1": y, "g": result, **more})
    return result


def columns(*values):
    return np.stack(np.broadcast_arrays(*values), axis=1)


x, y, z, w = X.T
FLOATS = {
    "add r2, r0_invert, r1_bias": 1 - X + Y - 0.5,
    "add r2, r0_x2, r1_bx2.wzyx": 2 * X + (Y[:, ::-1] - 0.5) * 2,
    "add r2, r0_sign, r1.yyzz_neg(xw)_abs": np.sign(X) + abs(Y[:, [1, 1, 2, 2]]) * [-1, 1, 1, -1],
    "mov r2, r0_divcomp(z)": columns(x / z, y / z, z, w),
    "add_x2_sat r2, r0, r1": np.clip(2 * (X + Y), 0, 1),
    "mov_d8 r2.x, r0 | mov r2_x4._y, r0 | MOV_SAT R2.W, R0": columns(x / 8, 4 * y, 7, w.clip(0, 1)),
    "mov r2.x_01, r0": columns(x, 7, 0, 1),
    "mov r2, r0.yz": columns(y, z, z, w),
    "mov r2, r0.y0x1": columns(y, 0, x, 1),
    "abs r0, r0 | sqrt r2.xy, r0 | rcp_zeroop(zero) r2.z, r0.x": columns(
        abs(w) ** 0.5, abs(w) ** 0.5, 1 / abs(x), 7
    ),
    "div_zeroop(zero) r2.x, r0, l0.y | div_zeroop(fltmax) r2.y, r0, l0.y"
    "| div_zeroop(infinity) r2.z, r0, l0.y | div_zeroop(fltmax) r2.w, r0, l0.w": columns(
        0, np.sign(y) * LARGEST, z * np.inf, w / -2
    ),
    "mul r2.x, r0.0000, l0.z | mul_ieee r2.y, r0.0000, l0.z | mad r2.zw, r0, r1, r2": columns(
        0, np.nan, *(X * Y + 7).T[2:]
    ),
    "dp4 r2.x, r0, r1 | crs r2._yz, r0, r1": columns(
        (X * Y).sum(1), *np.cross(X[:, :3], Y[:, :3]).T[1:], 7
    ),
    "mod r2, r0, r1": np.fmod(X, Y),
    "rnd r0, r0 | cmov r2, r0, r1": np.where(np.floor(X + 0.5), Y, 7),
    "cmp_relop(gt)_cmpval(0.5) r2, r0, r1, r2": np.where(X > 0.5, Y, 7),
    "lrp r2, r0, r1, r2": X * Y + (1 - X) * 7,
    "f2d r3.xy, r0.y | f2d r3.zw, r1.x | dmad r4.zw, r3_neg(yw).zw, r3, r3 | d2f r2.z, r4.zw": (
        columns(7, 7, y - y * Y[:, 0], 7)
    ),
    "ifc_relop(le) r0, r1 | mov r2, r0 | else | mov r2.x, r1.w | endif": np.where(
        (x <= Y[:, 0])[:, None], X, columns(Y[:, 3], 7, 7, 7)
    ),
}
WORDS = {
    "iadd r2, r0, r1_neg(xz)": M + N * np.array([-1, 1, -1, 1]).astype(np.uint32),
    "umul_high r2, r0, r1": M.astype(np.uint64) * N >> 32,
    "ushr r1, r1, l1.z | udiv r2.xy, r0, r1 | umod r2.zw, r0, r1": np.hstack(
        [(M // (N >> 16))[:, :2], (M % (N >> 16))[:, 2:]]
    ),
    "bitalign r2, r0, r1, l1.y": M << 28 | N >> 4,
    "umad24 r2, r0, r1, r0": (M & 0xFFFFFF) * (N & 0xFFFFFF) + M,
    "dcl_indexed_temp_array x0[2] | mov x0[0], r0 | mov x0[1], r1 | iand r3, vTid0, l1"
    "| mov r2, x0[r3.x]": np.where(np.arange(LANES)[:, None] % 2, N, M),
    "dcl_lds_size_per_thread 8 | dcl_lds_sharing_mode _wavefrontRel"
    "| lds_write_vec_lOffset(4) mem0, r0 | fence_threads | ixor r3, vTid0.x, l1.w | mov r3.y, l1.y"
    "| lds_read_vec r2, r3.xy00": M[::-1],
    "dcl_lds_id(1) 512 | imul r3, vTid0.x, l1.z | lds_store_vec_id(1) mem, r3, l0.y, r0"
    "| lds_load_byte_id(1) r2.x, r3 | lds_read_add_resource(1) r2.y, r3, r1.x"
    "| lds_load_id(1) r2.zw, r3": columns(
        M[:, 0].astype(np.int8).astype(np.uint32), M[:, 0], *[M[:, 0] + N[:, 0]] * 2
    ),
}


@pytest.mark.parametrize("body", FLOATS)
def test_floats(body):
    np.testing.assert_allclose(run(body), FLOATS[body], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("body", WORDS)
def test_integers_and_memory(body):
    np.testing.assert_array_equal(run(body, M, N), WORDS[body])


def test_functions_share_registers():
    body = """mov r2, l0.y | iadd r3.x, vaTid0, l1.x
        whileloop | ieq r4, r3.x, l1.x | break_logicalnz r4.x | call 5 | endloop"""
    functions = """func 5 | iadd r2.x, r2, l1.x | and r4, r3.x, l1.x
        if_logicalz r4.x | ushr r3.x, r3, l1.x | ret_dyn | endif
        iadd r5, r3.x, r3.x | iadd r5, r5, l1.x | iadd r3.x, r3, r5 | ret"""

    def steps(n):
        return 0 if n == 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)

    assert run(body, M, N, functions)[:, 0].tolist() == [steps(n + 1) for n in range(LANES)]


def test_uavs():
    words, picture = np.array([0, 16, 0], np.uint32), np.zeros((2, LANES, 4), np.float32)
    body = """dcl_raw_uav_id(1) | dcl_uav_id(2)_type(2d)_fmtx(float)
        uav_add_id(1) l0.y, l1.y | uav_read_cmp_xchg_id(1) r3.x, l1.y, l1.w, l1.z
        mov r3, vAbsTid.x000 | mov r3.y, l1.x | uav_store_id(2) r3, r0"""
    run(body, uav1=words, uav2=picture)
    assert words.tolist() == [4 * LANES, 31, 0]
    np.testing.assert_array_equal(picture, [0 * X, X])


def test_a_pixel_shader_samples_by_texel_and_by_fraction():
    source = """il_ps_2_0 ; a comment
        dcl_input_position_interp(linear_noperspective) v0.xy__
        dcl_output_generic o0
        dcl_output_usage(generic) o1.xyzw
        dcl_cb cb0[2]
        dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
        dcl_resource_id(1)_type(2d)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
        round_neginf r0, v0.xy00
        sample_resource(0)_sampler(0) o0, r0.xy
        mul r0, v0.xy00, cb0[1]
        sample_resource(1)_sampler(0) o1, r0.yx
        ret_dyn
        end"""
    a, b = RNG.random((2, 7, 7, 4), np.float32)
    bindings = {"i0": a, "i1": b, "cb0": np.float32([[0] * 4, [1 / 7] * 4])}
    options = {"output": [0, 1], "color_formats": ["rgba32f"] * 2}
    first, second = lanewise.render(source, None, (7, 7), bindings, **options)
    np.testing.assert_array_equal(first, a)
    np.testing.assert_array_equal(second, b.transpose(1, 0, 2))


@pytest.mark.parametrize(
    ("line", "column", "cause"),
    [
        ("mul_iee r0, r1, r2", 1, "did you mean mul_ieee"),
        ("add r0, r1", 1, "add takes 3 operands, not 2"),
        ("add r0, q1, r2", 9, "expected a register"),
        ("mov r0.yx, r1", 8, "not a write mask"),
        ("mov r0, r1.x_zw", 12, "cannot leave a component out"),
        ("mov r0, r1_wobble", 11, "not a swizzle, a mask or a modifier"),
        ("mov r0,  l9", 10, "l9 is not declared"),
        ("mov r0, cb2[0]", 9, "cb2 is not declared"),
        ("mov vTid, r0", 5, "not a temporary"),
        ("iadd_sat r0, r0, r0", 1, "gives no float"),
        ("div_zeroop(one) r0, r0, r0", 12, "zeroop is one of"),
        ("dcl_literal l0, 1, 2, three, 4", 23, "not a 32-bit number"),
        ("  break", 3, "in no loop"),
        ("whileloop", 1, "never closed"),
        ("call 4", 1, "no function 4"),
    ],
)
def test_errors_name_line_and_column(line, column, cause):
    with pytest.raises(InputError, match=cause) as raised:
        lanewise.compile(f"il_cs_2_0\ndcl_num_thread_per_group 64\n{line}\nend\n")
    assert raised.value.location[1:] == (3, column)


def test_refusals():
    with pytest.raises(UnsupportedError, match="recursion"):
        lanewise.compile(kernel("call 1", "func 1 | call 1 | ret"))
    with pytest.raises(UnsupportedError, match="vertex"):
        lanewise.compile("il_vs_2_0\nend\n")
    doubling = "".join(f"func {n} | call {n + 1} | call {n + 1} | ret |" for n in range(40))
    with pytest.raises(UnsupportedError, match="calls expanded"):
        lanewise.compile(kernel("call 0", doubling + "func 40 | ret"))


def test_damage_never_gets_past_the_reader_as_a_crash():
    rng, sources, refused = random.Random(2), [kernel(body) for body in FLOATS | WORDS], 0
    for source in sources * 12:
        at = rng.randrange(len(source))
        try:
            frontend.translate(source[:at] + rng.choice("0x_.,([\nr ") + source[at + 1 :])
        except InputError:
            refused += 1
    assert refused > 50
