"""What the listing must look like for the cases that the back end exists to get right."""

import numpy as np
import pytest

from tests.backend.building import (
    IDS,
    LANES,
    build,
    count,
    glsl,
    instructions,
    opencl,
    run,
    run_kernel,
)

KERNEL = "kernel void k(global uint *restrict dst, global const uint *restrict src, uint n)"


def touches_exec(shader):
    return any("exec" in line or "cmpx" in line for line in instructions(shader))


def floats(values):
    return np.asarray(values, np.float32).view(np.uint32)


def test_a_uniform_branch_is_a_scalar_branch():
    shader = glsl("if (src[0] != 0) dst[id] = 3; else dst[63 - id] = src[id] + 42;")
    assert count(shader, "s_cbranch_scc") == 1 and not touches_exec(shader)
    assert run(shader, IDS + 1) == [3] * LANES
    assert run(shader) == list(range(105, 41, -1))


def test_a_short_divergent_block_is_masked_but_not_skipped():
    shader = glsl("if (id % 2 == 0) dst[id] = 3;")
    assert touches_exec(shader) and not count(shader, "s_cbranch")
    assert run(shader) == [3, 0] * 32


def test_a_divergent_block_with_a_load_is_skipped_when_no_lane_needs_it():
    shader = glsl("if (id > n) dst[id] = src[id];")
    assert count(shader, "s_cbranch_execz") == 1
    assert run(shader, n=9) == [i * (i > 9) for i in range(LANES)]


def test_reading_the_first_lane_makes_what_follows_scalar():
    shader = glsl(
        "uint x = subgroupBroadcastFirst(src[id]); if (x * 7 > n) dst[id] = src[x + 1] * n;"
    )
    assert count(shader, "s_mul_i32") == 2 and not touches_exec(shader)
    assert run(shader, n=5) == [0] * 32 + [165] * 32


def test_only_memory_that_nothing_writes_takes_the_scalar_cache():
    written = "layout(binding = 2) buffer Both { uint both[]; };"
    shader = glsl("both[id + 1] = id; dst[id] = both[n] + src[n];", declarations=written)
    assert count(shader, "s_buffer_load") == 1 and count(shader, "buffer_load") == 1
    assert run(shader, IDS + 5, Both=np.full(65, 7, np.uint32)) == [12] * LANES


def test_a_constant_read_by_a_varying_index_is_a_vector_load():
    constants = "layout(binding = 2) uniform Table { uvec4 rows[64]; };"
    rows = np.arange(256, dtype=np.uint32).reshape(64, 4)
    shader = glsl("dst[id] = rows[id].x + rows[gl_GlobalInvocationID.y].y;", declarations=constants)
    assert count(shader, "s_buffer_load") == 1 and count(shader, "buffer_load") == 1
    assert run(shader, rows=rows) == [4 * i + 1 for i in range(LANES)]


def test_modifiers_and_inline_constants_cost_no_instruction():
    shader = glsl(
        """float x = uintBitsToFloat(src[id]), y = uintBitsToFloat(src[id + 64]);
        dst[id] = floatBitsToUint(clamp(-abs(x) * y + 0.5, 0.0, 1.0));"""
    )
    [arithmetic] = [line for line in instructions(shader) if "_f32" in line]
    assert arithmetic.startswith("v_fma_f32") and "|" in arithmetic and "0.5 clamp" in arithmetic
    x, y = np.linspace(-2, 2, LANES).round(1), np.tile([0.25, -0.5], 32)
    expected = np.clip(0.5 - np.abs(np.float32(x)) * np.float32(y), 0, 1)
    assert run(shader, floats([*x, *y])) == floats(expected).tolist()


def test_doubling_a_result_is_an_output_modifier():
    shader = glsl("dst[id] = floatBitsToUint(floor(uintBitsToFloat(src[id])) * 4.0);")
    assert any("mul:4" in line for line in instructions(shader)) and not count(shader, "v_mul_f32")
    assert run(shader, floats(IDS + 0.5)) == floats(4 * IDS).tolist()


def test_byte_and_word_fields_are_read_in_place():
    shader = glsl("uint x = src[id]; dst[id] = ((x >> 8) & 255) + (x >> 16);")
    assert count(shader, "v_add_nc_u32_sdwa") == 1 and not count(shader, "v_bfe")
    assert run(shader, IDS * 0x20301) == [5 * i for i in range(LANES)]


def test_a_butterfly_shuffle_rides_on_the_add():
    shader = glsl("uint x = src[id]; dst[id] = x + subgroupShuffleXor(x, 2);")
    assert count(shader, "v_add_nc_u32_dpp") == 1 and not count(shader, "ds_")
    assert run(shader) == [i + (i ^ 2) for i in range(LANES)]


def test_pairs_of_halves_use_packed_arithmetic():
    shader = opencl(
        f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        {KERNEL} {{
            half2 x = as_half2(src[get_local_id(0)]);
            dst[get_local_id(0)] = as_uint(fma(x, x.yx, (half2)(1.0h, 3.0h)) * x);
        }}"""
    )
    assert count(shader, "v_pk_") == 2
    x = (np.arange(2 * LANES) % 11).astype(np.float16).reshape(LANES, 2)
    expected = (x * x[:, ::-1] + np.float16([1, 3])) * x
    assert (
        run_kernel(shader, x.view(np.uint32).ravel()) == expected.view(np.uint32).ravel().tolist()
    )


def test_loads_are_issued_together_before_the_first_wait():
    shader = glsl("dst[id] = src[id] * src[id + 64] + src[id * 2] * src[id + 7];")
    code = instructions(shader)
    loads = [at for at, line in enumerate(code) if line.startswith("buffer_load")]
    assert loads == list(range(loads[0], loads[0] + 4)) and code[loads[0] - 1] == "s_clause 3"
    assert run(shader, np.arange(128)) == [i * (i + 64) + 2 * i * (i + 7) for i in range(LANES)]


def test_hoisting_loads_never_costs_a_wave():
    terms = " ^ ".join(f"(src[id * {k + 2} % 61] + {k})" for k in range(150))
    shader = glsl(f"dst[id] = {terms};")
    assert shader.stats.waves_per_simd == 16
    rows = [[i * (k + 2) % 61 + k for k in range(150)] for i in range(LANES)]
    assert run(shader) == np.bitwise_xor.reduce(rows, axis=1).tolist()


def test_independent_chains_are_interleaved():
    chain = "{0} = ({0} * {0}) ^ 5; {0} = ({0} * {0}) ^ 9; {0} *= {0};"
    shader = glsl(
        f"uint a = id, b = id + n; {chain.format('a')} {chain.format('b')} dst[id] = a - b;"
    )
    results = [line.split()[1] for line in instructions(shader) if line.startswith("v_mul")]
    assert results[-1] != results[-2]

    def final(x):
        return (((x * x) ^ 5) ** 2 % 2**32 ^ 9) ** 2

    assert run(shader, n=3) == [(final(i) - final(i + 3)) % 2**32 for i in range(LANES)]


def test_a_32_bit_index_rides_on_a_scalar_base():
    shader = opencl(f"{KERNEL} {{ uint i = get_local_id(0); dst[i] = src[i + 3]; }}")
    [load] = [line for line in instructions(shader) if line.startswith("global_load")]
    assert "s[" in load and load.endswith("offset:12") and not count(shader, "v_add_co")
    assert run_kernel(shader, np.arange(80)) == list(range(3, 67))


@pytest.mark.parametrize(("index", "size"), [("n + i", 48), ("id + i", 32)])
def test_a_middling_array_lives_in_indexed_registers(index, size):
    steps = "".join(
        f"a[({index}) * {k} % {size}] += a[({index} + {k}) % {size}];" for k in (1, 3, 5, 7)
    )
    shader = glsl(
        f"""uint a[{size}];
        for (uint i = 0; i < {size}; i++) a[i] = i + id;
        for (uint i = 0; i < n; i++) {{ {steps} }}
        dst[id] = a[n] + a[9];"""
    )
    assert count(shader, "v_movreld") and shader.stats.scratch_bytes == 0

    def expected(lane):
        a = [i + lane for i in range(size)]
        for i in range(6):
            at = i + (6 if index.startswith("n") else lane)
            for k in (1, 3, 5, 7):
                a[at * k % size] += a[(at + k) % size]
        return a[6] + a[9]

    assert run(shader, n=6) == [expected(lane) for lane in range(LANES)]


def test_arguments_are_loaded_again_rather_than_spilled():
    names = [f"b{k}" for k in range(40)]
    buffers = "".join(
        f"layout(binding = {k + 2}) readonly buffer B{k} {{ uint {name}[]; }};"
        for k, name in enumerate(names)
    )
    reads = "".join(f"x = {name}[x];" for name in names)
    shader = glsl(
        f"uint x = id; for (uint i = 0; i < n; i++) {{ {reads} }} dst[id] = x;",
        declarations=buffers,
    )
    assert shader.stats.spilled_sgprs == 0 and not count(shader, "v_writelane")
    tables = {f"B{k}": (IDS + 1) % LANES for k in range(40)}
    assert run(shader, n=2, **tables) == [(i + 80) % LANES for i in range(LANES)]


def test_min_waves_bounds_the_registers():
    values = "".join(f"uint v{k} = src[id + {k}];" for k in range(90))
    mixing = "".join(f"v{k} = v{k} * 5 + v{(k + 1) % 90};" for k in range(90))
    total = " + ".join(f"v{k}" for k in range(90))
    body = f"{values} for (uint i = 0; i < n; i++) {{ {mixing} }} dst[id] = {total};"
    free, bounded = glsl(body), glsl(body, min_waves=16)
    assert free.stats.waves_per_simd < 16 and free.stats.scratch_bytes == 0
    assert bounded.stats.waves_per_simd == 16 and bounded.stats.spilled_vgprs
    rows = np.add.outer(IDS, np.arange(90))
    rows = rows * 5 + np.column_stack([rows[:, 1:], rows[:, 0] * 5 + rows[:, 1]])
    for shader in (free, bounded):
        assert run(shader, np.arange(160), n=1) == rows.sum(axis=1).tolist()


def test_a_typed_buffer_is_converted_by_the_load_and_indexed_by_selects():
    shader = build(
        """Buffer<float4> input; RWBuffer<float> output;
        [numthreads(8, 4, 1)] void main(uint3 id : SV_DispatchThreadID) {
            output[id.x + 8 * id.y] = input[id.x][id.y];
        }""",
        language="hlsl",
    )
    assert count(shader, "buffer_load_format_xyzw") == 1 and count(shader, "v_cndmask") == 3
    assert not any("_f32" in line for line in instructions(shader))
    data, output = np.arange(32, dtype=np.float32).reshape(8, 4), np.zeros(32, np.float32)
    shader.run({"input": data, "output": output}, groups=(1, 1, 1))
    assert output.tolist() == data.T.ravel().tolist()
