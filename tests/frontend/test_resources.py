"""Buffers, images, atomics and constants, run through the public API against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise
from tests.support.shaders import LANES, glsl

pytestmark = pytest.mark.usefixtures("warm_glslang")

lanes = np.arange(LANES)


@pytest.fixture
def random():
    return np.random.default_rng(4)


def hlsl(declarations, body):
    entry = f"[numthreads({LANES}, 1, 1)] void main(uint i : SV_DispatchThreadID)"
    return f"{declarations}\n{entry} {{\n{body}\n}}\n"


def test_glsl_layouts_place_members_where_the_rules_say(random):
    declarations = """
        struct Item { vec3 position; float weights[2]; };
        layout(std140) uniform Padded { float first; layout(row_major) mat2x3 m; Item items[2]; };
        layout(scalar) buffer Tight { uint8_t small; vec3 points[]; };
        uniform float loose;
        buffer Out { float results[][5]; };"""
    body = """
        Item item = items[i % 2];
        results[i] = float[](m[i % 2][i % 3], item.position.z, item.weights[i / 32],
                             points[i % 4].y, points.length() + loose);"""
    padded, tight = random.random(40, np.float32), random.random(13, np.float32)
    results = np.zeros((LANES, 5), np.float32)
    buffers = {"Padded": padded.view(np.uint8), "Tight": tight.view(np.uint8), "Out": results}
    lanewise.compile(glsl(declarations, body)).run({**buffers, "loose": 0.5})
    item = 16 + lanes % 2 * 12
    words = [4 + lanes % 3 * 4 + lanes % 2, item + 2, item + 4 + lanes // 32 * 4]
    assert_array_equal(results.T, [*padded[words], tight[2 + lanes % 4 * 3], [4.5] * LANES])


def test_hlsl_has_direct3d_layouts(random):
    declarations = """
        cbuffer Constants { float3 a; float b; float2x3 byColumn; row_major float2x3 byRow; };
        struct Item { float3 position; float2 uv; };
        StructuredBuffer<Item> items;
        RWByteAddressBuffer raw;
        Texture2D unused;"""
    body = """
        float3 read = float3(b, byColumn[1][2], byRow[1][2]);
        raw.Store4(i * 16, asuint(float4(read, items[i].uv.y)));"""
    constants, items = random.random(24, np.float32), random.random((LANES, 5), np.float32)
    raw = np.zeros((LANES, 4), np.float32)
    bindings = {"Constants": constants, "items": items, "raw": raw, "unused": raw.copy()}
    lanewise.compile(hlsl(declarations, body)).run(bindings)
    assert_array_equal(raw[:, :3], [constants[[3, 13, 22]]] * LANES)
    assert_array_equal(raw[:, 3], items[:, 4])


def test_counters_count_up_and_down():
    declarations = "RWStructuredBuffer<uint> queue; RWStructuredBuffer<uint> stack;"
    body = "if (i % 2) queue[queue.IncrementCounter()] = stack[stack.DecrementCounter()];"
    queue, stack = np.zeros(32, np.uint32), np.arange(40, dtype=np.uint32)
    counters = {"queue.counter": np.uint32([0]), "stack.counter": np.uint32([40])}
    lanewise.compile(hlsl(declarations, body)).run({"queue": queue, "stack": stack, **counters})
    assert sorted(queue) == list(range(8, 40))
    assert [counter[0] for counter in counters.values()] == [32, 8]


def test_a_counter_of_a_parameter_is_refused():
    declarations = """
        RWStructuredBuffer<uint> queue;
        uint next(RWStructuredBuffer<uint> given) { return given.IncrementCounter(); }"""
    with pytest.raises(lanewise.UnsupportedError, match="'given' is not one"):
        lanewise.compile(hlsl(declarations, "queue[next(queue)] = i;"))


def test_each_lane_picks_its_own_descriptors(random):
    declarations = """
        layout(binding = 0) readonly buffer Table { float values[]; } tables[];
        layout(binding = 1) uniform sampler2D pictures[3];
        layout(binding = 2) buffer Out { vec2 results[]; };
        float corner(sampler2D picture) { return texelFetch(picture, ivec2(1, 0), 0).x; }"""
    body = """results[i] = vec2(tables[nonuniformEXT(i % 5)].values[i],
                                corner(pictures[nonuniformEXT(i % 3)]));"""
    tables, pictures = random.random((5, LANES), np.float32), random.random((3, 2, 2), np.float32)
    results = np.zeros((LANES, 2), np.float32)
    bindings = {"tables": list(tables), "pictures": list(pictures), "Out": results}
    lanewise.compile(glsl(declarations, body)).run(bindings)
    assert_array_equal(results.T, [tables[lanes % 5, lanes], pictures[lanes % 3, 0, 1]])


def test_device_addresses_are_followed_and_offset():
    declarations = """
        layout(buffer_reference, buffer_reference_align = 4) buffer Number { int value; };
        struct Node { float weight; Number numbers; };
        uniform Arguments { Node node; };"""
    body = """
        Number last = Number(uint64_t(node.numbers) + 4 * 63);
        atomicAdd((last - int(i)).value, int(i));"""
    numbers = np.ones(LANES, np.int32)
    lanewise.compile(glsl(declarations, body)).run({"node": {"weight": 0, "numbers": numbers}})
    assert_array_equal(numbers, 64 - lanes)


def test_atomics(random):
    declarations = """
        buffer Cells { int s[4]; uint u[6]; uint64_t wide; };
        buffer In { int values[]; };
        layout(r32ui) uniform uimage2D picture;
        layout(binding = 0) uniform atomic_uint tickets;
        shared uint total;"""
    body = """
        int v = values[i];
        if (i == 0) total = 0;
        barrier();
        atomicAdd(s[0], v); atomicMin(s[1], v); atomicMax(s[2], v);
        if (atomicCompSwap(s[3], 0, 7) == 0) atomicAdd(total, 1000);
        atomicMin(u[0], uint(v)); atomicMax(u[1], uint(v));
        atomicAnd(u[2], ~(1u << i % 9)); atomicOr(u[3], 1u << i % 9); atomicXor(u[4], uint(v));
        atomicAdd(wide, uint64_t(i) << 30);
        imageAtomicAdd(picture, ivec2(i % 2, 1), i);
        atomicAdd(total, atomicCounterIncrement(tickets));
        barrier();
        atomicExchange(u[5], total);"""
    values, picture = random.integers(-99, 99, LANES, np.int32), np.zeros((2, 2), np.uint32)
    cells, tickets = np.int32([0, 0, 0, 0, -1, 0, -1, 0, 0, 0, 0, 0]), np.zeros(1, np.uint32)
    bindings = {"Cells": cells.view(np.uint8), "In": values, "picture": picture, "tickets": tickets}
    lanewise.compile(glsl(declarations, body)).run(bindings)
    unsigned, total = values.view(np.uint32), lanes.sum()
    assert list(cells[:4]) == [values.sum(), values.min(), values.max(), 7]
    assert list(cells[4:6].view(np.uint32)) == [unsigned.min(), unsigned.max()]
    assert list(cells[6:10]) == [~511, 511, np.bitwise_xor.reduce(values), 1000 + total]
    assert cells[10:].view(np.uint64)[0] == total << 30
    assert_array_equal(picture, [[0, 0], [lanes[::2].sum(), lanes[1::2].sum()]])


def test_sampling_and_gathering(random):
    declarations = """
        uniform sampler2D flat_; uniform sampler2DArray layers; uniform sampler3D volume;
        uniform samplerCube cube; uniform sampler2DShadow shadow;
        buffer Out { float results[][64]; };
        const ivec2 OFFSETS[4] = ivec2[](ivec2(0), ivec2(1, 0), ivec2(0, 1), ivec2(-1, -1));"""
    flat, small = random.random((16, 16), np.float32), random.random((8, 8), np.float32)
    stack = random.random((6, 16, 16), np.float32)
    x, y = lanes % 8 + 2, lanes // 8 + 2
    cases = {
        "textureLod(flat_, uv, 0).x": flat[y, x],
        "textureLod(flat_, uv + vec2(0.5 / 16, 0), 0).x": (flat[y, x] + flat[y, x + 1]) / 2,
        "textureLodOffset(flat_, uv, 0, ivec2(-2, 3)).x": flat[y + 3, x - 2],
        "textureProjLod(flat_, vec3(uv * 4, 4), 0).x": flat[y, x],
        "textureGrad(flat_, (at / 2 + 0.5) / 8, vec2(0.125, 0), vec2(0)).x": small[y // 2, x // 2],
        "texelFetchOffset(flat_, at / 2, 1, ivec2(1, -1)).x": small[y // 2 - 1, x // 2 + 1],
        "textureGather(flat_, uv + 0.01).y": flat[y + 1, x + 1],
        "textureGatherOffsets(flat_, uv + 0.01, OFFSETS).w": flat[y - 1, x - 1],
        "textureLod(layers, vec3(uv, 3.8), 0).x": stack[4, y, x],
        "textureLod(volume, vec3(uv, 2.5 / 6), 0).x": stack[2, y, x],
        "textureLod(cube, vec3(uv.x * 2 - 1, 1 - uv.y * 2, 1), 0).x": stack[4, y, x],
        "textureLod(shadow, vec3(uv, 0.5), 0)": flat[y, x] > 0.5,
        "textureSize(layers, 0).z * 100 + textureSize(flat_, 1).x": 608,
        "textureQueryLevels(flat_)": 2,
    }
    body = "ivec2 at = ivec2(i % 8, i / 8) + 2; vec2 uv = (at + 0.5) / 16;\n"
    body += "".join(f"results[{n}][i] = {text};\n" for n, text in enumerate(cases))
    results = np.zeros((len(cases), LANES), np.float32)
    shadow = lanewise.Image(flat, sampler=lanewise.Sampler(compare="less"))
    images = {"flat_": lanewise.Image([flat, small]), "shadow": shadow}
    images |= dict.fromkeys(("layers", "volume", "cube"), stack)
    lanewise.compile(glsl(declarations, body)).run({**images, "Out": results})
    for (text, expected), found in zip(cases.items(), results, strict=True):
        assert_allclose(found, expected, atol=1e-5, err_msg=text)


def test_typed_buffers_convert_formats(random):
    body = "uint size; src.GetDimensions(size); dst[i] = src[i].zx * size;"
    source = hlsl("Buffer<float4> src; RWBuffer<float2> dst;", body)
    src, dst = random.integers(0, 256, (LANES, 4), np.uint8), np.zeros((LANES, 2), np.float16)
    lanewise.compile(source).run({"src": src, "dst": dst})
    assert_allclose(dst, src[:, [2, 0]] / 255 * LANES, rtol=1e-3)


def test_variables_calls_and_switches():
    declarations = """
        const int PRIMES[8] = int[](2, 3, 5, 7, 11, 13, 17, 19);
        layout(constant_id = 4) const int SIZE = 2;
        layout(constant_id = 5) const bool NEGATE = false;
        struct Tally { bool seen; int counts[SIZE * 2]; };
        int calls = 100;
        buffer Out { int results[]; };
        void note(inout Tally tally, uint at) { tally.counts[at]++; tally.seen = true; calls++; }"""
    body = """
        Tally tally;
        tally.seen = false;
        for (int k = 0; k < tally.counts.length(); k++) tally.counts[k] = PRIMES[(i + k) % 8];
        switch (i % 5) {
            case 0: case 3: note(tally, i % 6);
            case 1: note(tally, 5); break;
            case 4: return;
        }
        int result = tally.counts[5] * calls + int(tally.seen);
        results[i] = NEGATE ? -result : result;"""
    results = np.zeros(LANES, np.int32)
    source = glsl(declarations, body)
    lanewise.compile(source, specialization={4: 3, "NEGATE": "true"}).run({"Out": results})
    notes = np.array([2, 1, 0, 2, 0])[lanes % 5]
    count = np.array([2, 3, 5, 7, 11, 13, 17, 19])[(lanes + 5) % 8]
    count += (notes > 0) * (1 + (notes == 2) * (lanes % 6 == 5))
    assert_array_equal(results, np.where(lanes % 5 == 4, 0, -(count * (100 + notes) + (notes > 0))))


def test_precise_arithmetic_is_neither_fused_nor_reordered(random):
    body = "precise float lost = (data[i] + 4096) - 4096 + data[i] * data[i]; data[i] = lost;"
    data = random.random(LANES, np.float32)
    expected = (data + 4096) - 4096 + data * data
    lanewise.compile(hlsl("RWStructuredBuffer<float> data;", body)).run({"data": data})
    assert_array_equal(data, expected)


def test_derivatives_are_taken_across_quads(random):
    source = """
        Texture2D<float> picture; SamplerState nearest; RWTexture2D<float4> results;
        [numthreads(6, 4, 1)] void main(uint2 id : SV_DispatchThreadID) {
            min16float2 uv = (id + 0.5) / 8;
            float height = picture[id];
            results[id] = float4(ddx_fine(height), ddy_coarse(height),
                picture.Sample(nearest, uv), picture.SampleBias(nearest, uv, 1));
        }"""
    large, small = random.random((8, 8), np.float32), random.random((4, 4), np.float32)
    results, (y, x) = np.zeros((8, 6, 4), np.float32), np.indices((8, 6))
    picture = lanewise.Image([large, small], sampler=lanewise.Sampler(filter="nearest"))
    lanewise.compile(source).run({"picture": picture, "results": results}, (1, 2))
    across, down = large[y, x | 1] - large[y, x & ~1], large[y | 1, x & ~1] - large[y & ~1, x & ~1]
    assert_allclose(
        results, np.dstack([across, down, large[y, x], small[y // 2, x // 2]]), atol=1e-5
    )
