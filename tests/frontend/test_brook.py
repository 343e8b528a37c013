"""Brook+ kernels, called on arrays as streams and compared with NumPy."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise

EXAMPLE = Path(__file__).parents[2] / "examples" / "brook" / "saxpy_sum.br"
COPY = "kernel void copy(float a<>, out float b<>) { b = a; }"
SUM = "reduce void sum(float a<>, reduce float b<>) { b += a; }"


def noise(*shape, dtype=np.float32, low=-4, high=4):
    return np.random.default_rng(sum(shape)).uniform(low, high, shape).astype(dtype)


def call(source, shape, dtype=np.float32, entry=None, fill=0, **streams):
    """Run the kernel, whose result is `b`, and return that."""
    result = np.full(shape, fill, dtype)
    lanewise.compile(source, entry=entry, language="brook").run({**streams, "b": result})
    return result


@pytest.mark.parametrize("target", ["gfx1030", "gfx600", "gfx1200"])
def test_the_example(target):
    x, y = noise(5, 70, 4), noise(5, 70, 4)[::-1]
    result, total = np.zeros_like(x), np.zeros(4, np.float32)
    lanewise.compile(EXAMPLE, target, "saxpy").run({"a": 2.5, "x": x, "y": y, "result": result})
    lanewise.compile(EXAMPLE, target, "sum").run({"x": result, "total": total})
    assert_allclose(result, 2.5 * x + y, atol=1e-5)
    assert_allclose(total, (2.5 * x + y).sum(axis=(0, 1)), atol=1e-3)


def test_an_input_is_resized_by_skipping_or_repeating():
    a = np.arange(10, dtype=np.float32)
    assert call(COPY, 5, a=a).tolist() == [0, 2, 4, 6, 8]
    assert call(COPY, 10, a=a[:5]).tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    grid = noise(2, 6)
    assert_array_equal(call(COPY, (4, 3), a=grid), grid[:, ::2].repeat(2, axis=0))
    assert_array_equal(call(COPY, (3, 10), a=a), np.tile(a, (3, 1)))


def test_indexof_and_instance():
    source = """kernel void where(float a<>, out float4 b<>) {
        b = float4((indexof b).xy, indexof(a).x, (float) instance().z);
    }"""
    z, y, x = np.indices((2, 3, 66))
    assert_array_equal(call(source, (2, 3, 66, 4), a=noise(22)), np.stack([x, y, x // 3, z], -1))


def test_a_matrix_product_gathers_by_rows_and_by_vectors():
    source = """kernel void product(float n, float left[][], float right[][], out float b<>) {
        float2 at = indexof(b).xy;
        float k, total = 0.0f;
        for (k = 0.0f; k < n; k += 1.0f) total += left[at.y][k] * right[float2(at.x, k)];
        b = total;
    }"""
    left, right = noise(7, 9), noise(9, 5)
    assert_allclose(call(source, (7, 5), n=9, left=left, right=right), left @ right, atol=1e-4)


def test_a_gather_clamps_at_its_edges():
    source = """kernel void blur(float image[][], float mask[3][3], out float b<>) {
        int i, j;
        int2 at = instance().xy;
        for (i = 0; i < 3; ++i)
            for (j = 0; j < 3; j++) b += image[at.y + i - 1][at.x + j - 1] * mask[i][j];
    }"""
    image, mask = noise(6, 8), noise(3, 3)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    expected = (windows * mask).sum(axis=(2, 3))
    assert_allclose(call(source, (6, 8), image=image, mask=mask), expected, atol=1e-4)


def test_a_scatter_runs_over_its_input():
    source = """kernel void transpose(int a<>, out int b[][]) {
        int2 at = instance().xy;
        b[at.x][at.y] = a;
    }"""
    a = noise(3, 70, dtype=np.int32, high=99)
    assert_array_equal(call(source, (70, 3), np.int32, a=a), a.T)


def test_the_domain_can_be_given():
    source = "kernel void evens(out int b[]) { b[2 * instance().x] = instance().x + 1; }"
    assert call(source, 7, np.int32, **{"lanewise.domain": 3}).tolist() == [1, 0, 2, 0, 3, 0, 0]


def test_sub_kernels_return_values_and_write_outputs():
    source = """kernel float cube(float x) { if (x < 0.0f) return 0.0f; return x * x * x; }
    kernel void both(float x<>, float table[], out float2 b<>) { b = float2(cube(x), table[1]); }
    kernel void outer(float a<>, float table[], out float2 b<>) { both(a + 1, table, b); b.y++; }"""
    a = noise(40)
    expected = np.stack([np.maximum(a + 1, 0) ** 3, np.full(40, 8)], -1)
    result = call(source, (40, 2), entry="outer", a=a, table=np.float32([0, 7]))
    assert_allclose(result, expected, rtol=1e-5)


def test_loops_with_break_and_continue():
    source = """kernel void steps(unsigned int a<>, out int b<>) {
        unsigned int n = a;
        b = 0;
        while (1) {
            if (n == 1U || b >= 60) break;
            b++;
            if (!(n & 1)) { n >>= 1; continue; }
            do { n = 3 * n + 1; } while (0);
        }
    }"""

    def steps(n):
        return 0 if n == 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)

    a = np.arange(1, 100, dtype=np.uint32)
    assert call(source, 99, np.int32, a=a).tolist() == [min(steps(int(n)), 60) for n in a]


def test_only_x_decides_a_condition():
    source = "kernel void pick(float2 p<>, float2 q<>, out float2 b<>) { b.yx = p < q ? p : q; }"
    p, q = noise(30, 2), noise(31, 2)[:30]
    expected = np.where((p < q)[:, :1], p, q)[:, ::-1]
    assert_array_equal(call(source, (30, 2), p=p, q=q), expected)


def test_doubles_keep_their_precision_and_literals_do_not_widen_floats():
    source = "kernel void third(double2 a<>, out double b<>) { b = a.x / 3.0 + sqrt(abs(a.y)); }"
    a = noise(20, 2, dtype=np.float64)
    assert_array_equal(call(source, 20, np.float64, a=a), a[:, 0] / 3 + np.sqrt(abs(a[:, 1])))
    halve = "kernel void halve(float a<>, out float b<>) { b = a * 0.3; }"
    assert "f64" not in lanewise.compile(halve).isa


def test_narrow_integers_wrap():
    source = "kernel void mix(uchar4 a<>, out short b<>) { b = (char)(a.x + a.w) * (short) 300; }"
    a = noise(50, 4, dtype=np.uint8, low=0, high=255)
    expected = (a[:, 0] + a[:, 3]).astype(np.int8).astype(np.int16) * np.int16(300)
    assert_array_equal(call(source, 50, np.int16, a=a), expected)


def test_streams_of_structs():
    source = """typedef struct PairRec { float2 point; int weight; } Pair;
    kernel void weigh(Pair a<>, out float b<>) { Pair p = a; b = p.point.y * p.weight; }"""
    a = np.zeros(9, [("point", np.float32, 2), ("weight", np.int32)])
    a["point"], a["weight"] = noise(9, 2), np.arange(9)
    assert_allclose(call(source, 9, a=a), a["point"][:, 1] * a["weight"], rtol=1e-6)


def test_the_intrinsics():
    cases = {
        "acos(x / 4) + asin(x / 4)": lambda x, v: np.full_like(x, np.pi / 2),
        "sin(x) * cos(x) + exp(x) + log(x)": lambda x, v: np.sin(2 * x) / 2 + np.exp(x) + np.log(x),
        "pow(x, 1.5f) + rsqrt(x) + sign(-x)": lambda x, v: x**1.5 + x**-0.5 - 1,
        "floor(x) + 2 * frac(x) + round(x)": lambda x, v: x + x % 1 + np.floor(x + 0.5),
        "fmod(-x, 0.75f) + lerp(1, x, 0.25f)": lambda x, v: np.fmod(-x, 0.75) + 0.75 + x / 4,
        "clamp(x, 1, 2) + min(x, 2) * max(x, 2)": lambda x, v: np.clip(x, 1, 2) + 2 * x,
        "dot(normalize(v), cross(v, v.yzx) + v)": lambda x, v: np.linalg.norm(v, axis=1),
        "isnan(x) + 2 * isfinite(x) + 4 * isinf(x / 0)": lambda x, v: np.full_like(x, 6),
    }
    v = noise(32, 3, low=0.1)
    for text, expected in cases.items():
        source = f"kernel void f(float3 v<>, out float b<>) {{ float x = v.x; b = {text}; }}"
        assert_allclose(call(source, 32, v=v), expected(v[:, 0], v), atol=1e-4, err_msg=text)


def test_a_group_shares_memory():
    source = """#define GROUP 128
    Attribute[GroupSize(GROUP, 1, 1)]
    kernel void reverse(float a<>, out float b[]) {
        shared float tile[GROUP];
        tile[instanceInGroup().x] = a;
        syncGroup();
        b[instance().x] = tile[GROUP - 1 - instanceInGroup().x];
    }"""
    a = noise(256)
    assert_array_equal(call(source, 256, a=a), a.reshape(2, 128)[:, ::-1].ravel())


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((), lambda a: a.sum()),
        ((6,), lambda a: a.sum(axis=1)),
        ((1, 200), lambda a: a.sum(axis=0, keepdims=True)),
        ((2, 50), lambda a: a.reshape(2, 3, 50, 4).sum(axis=(1, 3))),
    ],
)
def test_whole_and_partial_reductions(shape, expected):
    a = noise(6, 200)
    assert_allclose(call(SUM, shape, fill=99, a=a), expected(a), atol=1e-3)


def test_a_reduction_function_needs_no_identity():
    source = "reduce void least(double a<>, reduce double b) { if (a < b) b = a; }"
    a = noise(1000, dtype=np.float64, low=1)
    assert call(source, 1, np.float64, a=a) == a.min()


def test_a_reduction_variable_starts_from_its_given_value():
    source = "void kernel some(int a<>, int above, reduce int b) { if (a > above) b += a; }"
    a = np.arange(40, dtype=np.int32)
    assert call(source, 1, np.int32, fill=5, a=a, above=10) == 5 + a[a > 10].sum()


def test_host_code_is_passed_over_and_directives_are_obeyed(tmp_path):
    (tmp_path / "shared.br").write_text("#define TWICE(x) ((x) + (x))\n")
    (tmp_path / "main.br").write_text(
        """#include <stdio.h>
        #include "shared.br"
        static const char *kernel_name = "kernel void no(float a<>) {";
        struct Options { char *name; };
        int main(void) { float s<10>; if (1) { printf("}"); } return '}'; }
        #if defined(SCALE) && SCALE > 1
        kernel void f(float a<>, out float b<>) { b = TWICE(a + 1) * SCALE; }
        #else
        #error no scale
        #endif"""
    )
    a, b = noise(5), np.zeros(5, np.float32)
    lanewise.compile(tmp_path / "main.br", defines={"SCALE": 4}).run({"a": a, "b": b})
    assert_allclose(b, 8 * (a + 1), atol=1e-5)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("b = a +;", r":2:8: expected an expression, found ';'"),
        ("b = c;", r":2:5: 'c' is not declared"),
        ("b = a.q;", r":2:6: float has no 'q'"),
        ("g[0] = a;", r":2:6: this cannot be written to"),
        ("b = a << 1;", r"'<<' needs integers"),
        ("b = g;", r"needs more indices"),
        ("b = tan(a);", r"'tan' is neither a kernel nor an intrinsic"),
        ("float *p;", r"cannot use pointers"),
        ("goto end;", r"cannot use 'goto'"),
        ("f(a, g, b);", r"'f' calls itself"),
        ("break;", r"outside any loop"),
        ("b = " + "(" * 2000, r"nested too deeply"),
        ("/* b = a;", r":2:1: this comment never ends"),
    ],
    ids=lambda value: value[:12],
)
def test_errors_name_their_place(body, message):
    with pytest.raises(lanewise.Error, match=message):
        lanewise.compile(f"kernel void f(float a<>, float g[], out float b<>) {{\n{body}\n}}")


@pytest.mark.parametrize(
    ("source", "shape", "a", "message"),
    [
        (SUM, 7, noise(10), "must be a multiple"),
        (COPY, 4, [1.0], "takes a NumPy array"),
        (COPY, 4, noise(4, dtype=np.float64), "float64"),
        (COPY.replace("float a", "float3 a"), 4, noise(4, 2), "last axis must have 3"),
        ("kernel void f(float a[2][2], out float b<>) { b = a[0][1]; }", 1, noise(3, 2), r"\[2\]"),
    ],
)
def test_a_stream_that_does_not_fit_is_named(source, shape, a, message):
    with pytest.raises(lanewise.Error, match=message):
        call(source, shape, a=a)
