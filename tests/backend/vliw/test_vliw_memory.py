"""Every memory of the VLIW chips, through compiled code on the emulator, against NumPy."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise
from conformance import glslang_library
from lanewise.api.compiling import open_shaders
from lanewise.api.settings import Settings
from lanewise.errors import UnsupportedError
from tests.support import oracles

KERNELS = """
#define ID ((int)get_global_id(0))
typedef struct __attribute__((packed)) { char tag; long wide; short small; int word; } Packed;
typedef struct { int table[6]; char bytes[8]; } ByValue;
constant short primes[] = {2, 3, 5, 7, 11, 13, 17, 19};

kernel void narrow(global uchar *bytes, global short *shorts, global const Packed *in,
                   global Packed *out) {
    bytes[ID] += 200;
    shorts[ID + 1] = shorts[ID + 1] / 2 - in[ID].tag;
    out[ID].wide = in[ID].wide + in[ID].small;
    out[ID].word = in[ID].word;
}
kernel void neighbours(global const int *in, global int16 *out) {
    global const int *middle = in + ID + 1;
    out[ID] = vload16(0, middle) + middle[-1] + middle[20000];
}
kernel void constants(global int *out, ByValue s, constant short *given, char c) {
    constant short *either = ID & 1 ? primes : given;
    out[ID] = s.table[ID % 6] + s.bytes[ID % 8] + either[ID % 8] + s.bytes[3] * c;
}
kernel void shared(global int4 *data, local uchar *bytes) {
    local int4 tile[128];
    local int total;
    int i = get_local_id(0);
    if (i == 0) total = 0;
    tile[i] = data[ID], bytes[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&total, i);
    barrier(CLK_LOCAL_MEM_FENCE);
    data[ID] = tile[127 - i] + bytes[i ^ 1] + total;
}
kernel void atomics(global int *counters, global int *tickets) {
    tickets[ID] = atomic_inc(counters);
    atomic_min(counters + 1, -ID);
    atomic_or(counters + 2, 1 << ID % 20);
    int seen, old = 0;
    do { seen = old; old = atomic_cmpxchg(counters + 3, seen, seen + 3); } while (old != seen);
}
#define SHUFFLE(name, type, n) kernel void name(global type *data, global const int *order) { \\
    type kept[n]; \\
    _Pragma("nounroll") for (int i = 0; i < n; i++) kept[order[i]] = data[ID * n + i]; \\
    _Pragma("nounroll") for (int i = 0; i < n; i++) data[ID * n + i] = kept[(i + ID) % n]; }
SHUFFLE(few_floats, float, 40)
SHUFFLE(few_longs, long, 40)
SHUFFLE(few_vectors, float4, 24)
SHUFFLE(few_bytes, uchar, 100)
SHUFFLE(many_floats, float, 300)
SHUFFLE(many_vectors, float4, 100)
SHUFFLE(many_bytes, uchar, 1000)

kernel void anywhere(global int *out, global int *device) {
    local int tile[64];
    int own[2] = {5, 6};
    tile[ID] = 100 + ID;
    int *p = ID % 3 == 0 ? (int *)&tile[ID]
           : ID % 3 == 1 ? (int *)&own[ID & 1] : (int *)&device[ID];
    *p += 1;
    out[ID] = *p + own[0];
}
kernel void sample(read_only image2d_t from, sampler_t s, global float4 *out, float2 at) {
    *out = read_imagef(from, s, at);
}
kernel void greet(int n) { printf("%s %d %.1f\\n", "items", n, 1.5f); }
"""
LANES = np.arange(64)


@pytest.fixture(scope="module", params=["cypress", "cayman"])
def kernel(request, tmp_path_factory):
    oracles.program("clang-22")
    source = tmp_path_factory.mktemp("kernels") / "kernels.cl"
    source.write_text(KERNELS)
    settings = Settings.of(request.param, None, 2, opencl_flags=["-cl-std=CL2.0"])
    builders = open_shaders(source, settings)
    return functools.cache(lambda entry: builders[entry]())


@pytest.fixture(autouse=True)
def warm_glslang():
    with glslang_library.in_process():
        yield


def noise(dtype, *shape):
    size = np.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer(np.random.default_rng(shape).bytes(size), dtype).reshape(shape).copy()


def run(shader, arguments, groups, local):
    shader.run(dict(enumerate(arguments)), groups, local)


def compute(body, declarations, chip="cypress"):
    head = "#version 450\n#extension GL_EXT_nonuniform_qualifier: enable\n"
    head += "#extension GL_EXT_shader_atomic_float: enable\nlayout(local_size_x = 64) in;"
    return lanewise.compile(
        f"{head}\n{declarations}\nvoid main() {{ int i = int(gl_LocalInvocationID.x); {body} }}",
        chip,
    )


def test_narrow_and_unaligned_accesses_spare_their_neighbours(kernel):
    record = np.dtype([("tag", "i1"), ("wide", "i8"), ("small", "i2"), ("word", "i4")])
    bytes_, shorts, given = noise("u1", 67), noise("i2", 66), noise(record, 64)
    out, expected = np.ones(64, record), np.ones(64, record)
    expected["wide"], expected["word"] = given["wide"] + given["small"], given["word"]
    halved = np.trunc(shorts[1:65] / 2) - given["tag"]
    wanted = [*(bytes_[:64] + np.uint8(200)), *bytes_[64:]], [shorts[0], *halved, shorts[65]]
    run(kernel("narrow"), [bytes_, shorts, given, out], 1, 64)
    assert (list(bytes_), list(shorts)) == wanted
    assert_array_equal(out, expected)


def test_offsets_that_a_fetch_cannot_hold(kernel):
    given, out = noise("i4", 20100), np.zeros((64, 16), np.int32)
    run(kernel("neighbours"), [given, out], 1, 64)
    rows = given[LANES[:, None] + 1 + np.arange(16)]
    assert_array_equal(out, rows + (given[LANES] + given[LANES + 20001])[:, None])


def test_indexed_arguments_and_constant_data(kernel):
    table, bytes_, given, out = LANES[:6] * 1000, noise("i1", 8), noise("i2", 8), np.zeros(64, "i4")
    values = [out, {"f0": table.tolist(), "f1": bytes_.tolist()}, given, -3]
    run(kernel("constants"), values, 1, 64)
    either = np.where(
        LANES & 1, np.array([2, 3, 5, 7, 11, 13, 17, 19])[LANES % 8], given[LANES % 8]
    )
    assert_array_equal(out, table[LANES % 6] + bytes_[LANES % 8] + either - 3 * int(bytes_[3]))


def test_waves_share_lds_across_barriers(kernel):
    data = noise("i4", 2, 128, 4)
    expected = data[:, ::-1] + (np.arange(128, dtype="i4") ^ 1)[:, None] + 127 * 64
    run(kernel("shared"), [data, lanewise.LocalMemory(128)], 2, 128)
    assert_array_equal(data, expected)


def test_each_lane_gets_its_own_answer_from_an_atomic(kernel):
    counters, tickets = np.zeros(4, np.int32), np.zeros(96, np.int32)
    run(kernel("atomics"), [counters, tickets], 2, 48)
    assert counters.tolist() == [96, -95, 2**20 - 1, 288]
    assert sorted(tickets) == list(range(96))


def test_scratch_is_seen_to_be_awaited_after_a_loop_with_two_exits():
    oracles.program("clang-22")
    source = """kernel void k(global uint *data, uint n) {
        uint kept[12] = {data[0], 1, 2, 3};
        for (uint i = 0; i < n; i++)
            if (kept[data[i + 1]] == 2) { data[0] = kept[3]; return; }
        data[1] = 9;
    }"""
    data = np.array([7, 1, 2], np.uint32)
    run(lanewise.compile(source, "caicos", language="opencl", opt=0), [data, 2], 1, 1)
    assert data.tolist() == [3, 1, 2]


def test_a_read_of_scratch_stays_behind_the_wait_of_an_atomic():
    oracles.program("clang-22")
    source = """kernel void k(global uint *totals, uint n) {
        uint v = 0;
        if (v < n) { v += 5; atomic_xor(totals + 1, atomic_inc(totals) * 77); }
        ((private uchar *)&v)[n & 3] = v;
        totals[2] = v;
    }"""
    totals = np.array([1, 0, 0], np.uint32)
    run(lanewise.compile(source, "cypress", language="opencl", opt=0), [totals, 1], 1, 1)
    assert totals.tolist() == [2, 77, 0x505]


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "scratch"),
    [
        ("few_floats", "u4", (40,), 0),
        ("few_longs", "u8", (40,), 0),
        ("few_vectors", "u4", (24, 4), 0),
        ("few_bytes", "u1", (100,), 0),
        ("many_floats", "u4", (300,), 4800),
        ("many_vectors", "u4", (100, 4), 1600),
        ("many_bytes", "u1", (1000,), 4000),
    ],
)
def test_private_arrays(kernel, name, dtype, shape, scratch):
    data, count = noise(dtype, 4, *shape), shape[0]
    order = np.random.default_rng(0).permutation(count).astype(np.int32)
    expected = [np.roll(row[np.argsort(order)], -lane, 0) for lane, row in enumerate(data)]
    shader = kernel(name)
    run(shader, [data.view(np.uint8), order], 1, 4)
    assert_array_equal(data, expected)
    assert shader.stats.scratch_bytes == scratch


def test_a_generic_pointer_reaches_each_space(kernel):
    out, device = np.zeros(64, np.int32), -LANES.astype(np.int32)
    run(kernel("anywhere"), [out, device], 1, 64)
    own = np.where(LANES & 1, 7 + 5, 6 + 6)
    assert_array_equal(out, np.choose(LANES % 3, [106 + LANES, own, 6 - LANES]))


@pytest.mark.parametrize(("normalized", "at"), [(True, (0.6, 0.3)), (False, (2.5, 1.5))])
def test_a_sampler_argument_says_what_coordinates_count(kernel, normalized, at):
    image, out = np.arange(64, dtype=np.float32).reshape(4, 4, 4), np.zeros(4, np.float32)
    sampler = lanewise.Sampler("nearest", normalized=normalized)
    run(kernel("sample"), [image, sampler, out, at], 1, 1)
    assert_array_equal(out, image[1, 2])


def test_printf(kernel, capsys):
    run(kernel("greet"), [7], 1, 1)
    assert capsys.readouterr().out == "items 7 1.5\n"


def test_lanes_pick_their_own_buffers_and_images():
    declarations = """
        layout(binding = 0) buffer Data { float data[]; } buffers[3];
        layout(binding = 1) uniform sampler2D images[2];
        layout(binding = 2) uniform Scales { vec4 scales[2]; };"""
    body = """
        float texel = textureLod(images[nonuniformEXT(i & 1)], vec2(0.5), 0).x;
        buffers[nonuniformEXT(i % 3)].data[i - 1] += texel * scales[i >> 5].y + scales[1].z
            + buffers[1].data.length();"""
    buffers = [np.ones(40 + n, np.float32) for n in range(3)]
    images = [np.full((1, 1), value, np.float32) for value in (2, 3)]
    scales = np.arange(8, dtype=np.float32)
    compute(body, declarations).run({"Data": buffers, "images": images, "Scales": scales})
    added = (2 + LANES % 2) * scales[LANES // 32 * 4 + 1] + 6 + 41
    for n, buffer in enumerate(buffers):
        assert_array_equal(buffer, (1 + added * (n == LANES % 3))[1:][: len(buffer)])


def test_atomics_on_floats_and_images():
    declarations = """
        layout(binding = 0) buffer Sum { float sum; };
        layout(binding = 1, r32i) uniform iimage2D counts;"""
    body = "atomicAdd(sum, i * 0.5); imageAtomicAdd(counts, ivec2(i & 1, i >> 5), i);"
    total, counts = np.zeros(1, np.float32), np.zeros((2, 2), np.int32)
    compute(body, declarations, "barts").run({"Sum": total, "counts": counts})
    assert_allclose(total, LANES.sum() / 2)
    assert_array_equal(counts, LANES.reshape(2, 16, 2).sum(1))


MANY = "".join(f"layout(binding = {n}) buffer B{n} {{ int v{n}; }};" for n in range(12))


@pytest.mark.parametrize(
    ("chip", "declarations", "body", "problem"),
    [
        ("rv770", "", "", "rv770 cannot run compute shaders"),
        ("cypress", MANY, "".join(f"v{n} = i;" for n in range(12)), "'B11' gets no slot"),
        ("cypress", "layout(binding = 0) buffer B { int v; } b[];", "b[i].v = 1;", "unknown size"),
        ("cayman", "layout(binding = 0) writeonly uniform image2DMS m;",
         "imageStore(m, ivec2(0), i, vec4(1));", "writes to multisampled images"),
    ],
)  # fmt: skip
def test_what_a_chip_lacks_is_refused_with_its_line(chip, declarations, body, problem):
    with pytest.raises(UnsupportedError, match=problem) as refusal:
        compute(body, declarations, chip)
    assert refusal.value.location.line == 6
