"""Kinds of fault that shipping GPU compilers have had. Each program runs with all checks on."""

import numpy as np
import pytest

from tests.backend.building import (
    CONFIGURATIONS,
    IDS,
    LANES,
    count,
    glsl,
    instructions,
    opencl,
    run,
    run_kernel,
)

WORD = 2**32
pytestmark = pytest.mark.parametrize(
    "chip", CONFIGURATIONS, ids=lambda chip: "{}-w{}".format(*chip)
)


def test_a_counter_that_is_uniform_in_a_loop_differs_after_lanes_leave_it(chip):
    code = np.arange(1, 81) % 9
    shader = glsl("uint pc = 0; while (src[pc++] != id % 9) {} dst[id] = pc * 3;", *chip)
    assert run(shader, code) == [3 * (list(code).index(i % 9) + 1) for i in range(LANES)]
    assert count(shader, "s_buffer_load") == 1


def test_a_divergent_boolean_survives_the_back_edge_and_the_exit(chip):
    shader = glsl(
        """bool odd = false, seen = false;
        for (uint i = 0; i < id % 7; i++) {
            if (src[i + id] % 3 == 0) odd = !odd;
            seen = src[i] * id % 4 == 2;
            if (odd && i > n) break;
        }
        dst[id] = (odd ? 1 : 0) + (seen ? 2 : 0);""",
        *chip,
    )

    def expected(lane):
        odd = seen = False
        for i in range(lane % 7):
            odd ^= (i + lane) % 3 == 0
            seen = i * lane % 4 == 2
            if odd and i > 2:
                break
        return odd + 2 * seen

    assert run(shader, np.arange(80), n=2) == [expected(lane) for lane in range(LANES)]


def test_the_scalar_of_a_hand_written_waterfall_is_used_inside_its_loop(chip):
    shader = glsl(
        """uint key = id % 5, value;
        for (;;) {
            uint first = subgroupBroadcastFirst(key);
            if (first == key) { value = src[first] + first; break; }
        }
        dst[id] = value;""",
        *chip,
    )
    assert run(shader, IDS * 10) == [11 * (i % 5) for i in range(LANES)]


def test_each_lane_reads_through_its_own_descriptor(chip):
    tables = "layout(binding = 2) readonly buffer Tables { uint at[]; } tables[3];"
    shader = glsl("dst[id] = tables[nonuniformEXT(id % 3)].at[id] + 1;", *chip, declarations=tables)
    result = run(shader, Tables=[IDS + np.uint32(100 * k) for k in range(3)])
    assert result == [i + 100 * (i % 3) + 1 for i in range(LANES)]
    assert count(shader, "v_readfirstlane") == 1


@pytest.mark.parametrize("leave", ["break", "return"])
def test_a_wave_op_before_an_exit_sees_only_the_lanes_of_that_iteration(chip, leave):
    shader = glsl(
        f"""[[dont_unroll]] for (uint i = 0; i < n; i++)
            if (id % 4 == i) {{ dst[id] = subgroupAdd(id); {leave}; }}""",
        *chip,
    )
    wave = chip[1]
    peers = [range(i - i % wave + i % 4, i - i % wave + wave, 4) for i in range(LANES)]
    assert run(shader, n=4) == [sum(lanes) for lanes in peers]


def test_no_lane_feeds_a_scalar_load_when_all_are_off(chip):
    shader = opencl(
        """kernel void k(global uint *restrict dst, global const uint *restrict src, uint n) {
            uint id = get_local_id(0), index = src[id] << 24;
            if (id > n) dst[id] = src[__builtin_amdgcn_readfirstlane(index)];
        }""",
        *chip,
    )
    assert count(shader, "v_readfirstlane") == 1
    assert run_kernel(shader, IDS + 1, n=1000) == [0] * LANES


def test_an_inner_loop_is_not_entered_with_every_lane_off(chip):
    shader = glsl(
        """uint total = 0;
        for (uint i = 0; i < id % 3; i++)
            if (id > n) { uint j = 0; do { total += id; } while (src[j++] != 7); }
        dst[id] = total + 1;""",
        *chip,
    )
    assert run(shader, np.zeros(4), n=1000) == [1] * LANES
    assert run(shader, n=40) == [1 + (i > 40) * 8 * i * (i % 3) for i in range(LANES)]


def test_both_register_kinds_spill_around_a_branch_that_no_lane_takes(chip):
    vectors, scalars = range(30), range(120)
    shader = glsl(
        "".join(f"uint v{k} = src[id + {k}] * {k + 3};" for k in vectors)
        + "".join(f"uint s{k} = src[{k}] * n;" for k in scalars)
        + "[[dont_unroll]] for (uint i = 0; i < n; i++) { if (id > 40 + 30 * i) {"
        + "".join(f"v{k} = v{k} * 3 + v{(k + 1) % 30};" for k in vectors)
        + "dst[id] = v0; }"
        + "".join(f"s{k} = s{k} * s{(k + 1) % 120} + i;" for k in scalars)
        + "} dst[id] = "
        + " ^ ".join([f"v{k}" for k in vectors] + [f"s{k}" for k in scalars])
        + ";",
        *chip,
        max_vgprs=16,
    )
    assert shader.stats.spilled_vgprs and shader.stats.spilled_sgprs and shader.stats.vgprs <= 16

    def expected(lane):
        v, s = [(lane + k) * (k + 3) for k in vectors], [k * 3 for k in scalars]
        for i in range(3):
            for k in vectors if lane > 40 + 30 * i else ():
                v[k] = (v[k] * 3 + v[(k + 1) % 30]) % WORD
            for k in scalars:
                s[k] = (s[k] * s[(k + 1) % 120] + i) % WORD
        return int(np.bitwise_xor.reduce(v + s))

    assert run(shader, np.arange(128), n=3) == [expected(lane) for lane in range(LANES)]


def test_a_load_is_still_awaited_in_a_later_block(chip):
    shader = glsl(
        """uint early = src[id], total = 0;
        [[dont_unroll]] for (uint i = 0; i < n; i++) { total += early; early = src[id + i]; }
        dst[id] = total;""",
        *chip,
    )
    assert run(shader, np.arange(80), n=0) == [0] * LANES
    assert run(shader, np.arange(80), n=3) == [3 * i + 1 for i in range(LANES)]


def test_a_carry_does_not_overwrite_the_condition_of_a_branch(chip):
    shader = opencl(
        """kernel void k(global uint *restrict dst, global const uint *restrict src, uint n) {
            uint id = get_local_id(0);
            ulong lanes = 0xfffffff0ul + id, wave = 0xfffffffful * n;
            #pragma nounroll
            for (float f = 0; ; f += 1) {
                bool last = f >= n, odd = n & 1;
                lanes += 0x80000001ul + src[id];
                wave += odd ? 0xf0000000ul : 5;
                if (last) break;
            }
            dst[id] = (lanes >> 32) + (wave >> 32) * 100;
        }""",
        *chip,
    )
    assert any("co_ci" in line or "v_addc" in line for line in instructions(shader))
    wave = (0xFFFFFFFF * 3 + 4 * 0xF0000000) >> 32
    lanes = [(0xFFFFFFF0 + i + 4 * (0x80000001 + i)) >> 32 for i in range(LANES)]
    assert run_kernel(shader, n=3) == [high + 100 * wave for high in lanes]


def test_division_is_exact_around_two_to_the_24(chip):
    shader = glsl("dst[id] = (src[id] & 0xffffff) / (src[id + 64] & 0xffffff);", *chip)
    top = 2**24 - 1 - IDS % 8
    bottom = np.array([1, 3, 7, 11, 255, 4095, 2**23 + 1, 2**24 - 2], np.uint32).repeat(8)
    assert run(shader, [*top, *bottom]) == (top // bottom).tolist()


def test_a_folded_product_flushes_the_denormal_that_the_hardware_would(chip):
    shader = glsl(
        """float tiny = id < 32 ? uintBitsToFloat(0x00800000u) : uintBitsToFloat(src[id]);
        if (id < 32) dst[id] = floatBitsToUint(tiny * 0.25) + 1;
        else dst[id] = floatBitsToUint(tiny * uintBitsToFloat(n)) + 1;""",
        *chip,
    )
    assert run(shader, [0x00800000] * LANES, n=0x3E800000) == [1] * LANES
