import pytest

import lanewise
from tests.backend.building import CONFIGURATIONS, LANES, count, opencl, run_kernel

KERNEL = "kernel void k(global uint *restrict dst, global const uint *restrict src, uint n)"
chips = pytest.mark.parametrize("chip", CONFIGURATIONS, ids=lambda chip: "{}-w{}".format(*chip))


@chips
def test_a_caller_saves_nothing_that_its_callee_leaves_alone(chip):
    shader = opencl(
        f"""__attribute__((noinline)) uint mix3(uint a, uint b, bool swap) {{
            return swap ? b * 3 + a : a * 3 + b + get_local_id(0) + get_num_groups(0);
        }}
        {KERNEL} {{
            uint id = get_local_id(0), kept = src[id] * n, x = mix3(id, n, id & 1);
            if (id > 5) x += mix3(x, kept, false);
            dst[id] = x + kept;
        }}""",
        *chip,
    )
    assert count(shader, "s_swappc") == 2 and shader.stats.scratch_bytes == 0

    def expected(i):
        x = 7 * 3 + i if i & 1 else i * 3 + 7 + i + 1
        return x + (i > 5) * (x * 3 + 7 * i + i + 1) + 7 * i

    assert run_kernel(shader, n=7) == [expected(i) for i in range(LANES)]


@chips
@pytest.mark.parametrize("opt", [0, 2])
def test_mutual_recursion_with_frames_on_the_stack(chip, opt):
    shader = opencl(
        f"""uint odd(uint depth, uint *parent);
        uint even(uint depth) {{
            uint mine[3] = {{depth, 2 * depth, get_local_id(0)}};
            return depth ? odd(depth - 1, mine) + mine[depth % 3] : 1;
        }}
        uint odd(uint depth, uint *parent) {{
            parent[1] += 5;
            return depth ? even(depth - 1) * 2 + even(depth / 2) : parent[2];
        }}
        {KERNEL} {{ dst[get_local_id(0)] = even(src[get_local_id(0)] % n); }}""",
        *chip,
        opt,
    )

    def even(depth, lane):
        mine = [depth, 2 * depth + 5, lane]
        return odd(depth - 1, lane) + mine[depth % 3] if depth else 1

    def odd(depth, lane):
        return even(depth - 1, lane) * 2 + even(depth // 2, lane) if depth else lane

    assert run_kernel(shader, n=7) == [even(i % 7, i) for i in range(LANES)]


@chips
def test_a_reduction_in_a_callee_spares_the_lanes_that_wait_in_the_caller(chip):
    shader = opencl(
        f"""#pragma OPENCL EXTENSION cl_khr_subgroups : enable
        __attribute__((noinline)) uint total(uint x) {{ return sub_group_reduce_add(x); }}
        {KERNEL} {{
            uint id = get_local_id(0), x = src[id] + 100;
            if (id % 2) x = total(x);
            dst[id] = x;
        }}""",
        *chip,
    )
    wave = chip[1]
    sums = [sum(range(101 + i - i % wave, 100 + i - i % wave + wave, 2)) for i in range(LANES)]
    assert run_kernel(shader) == [sums[i] if i % 2 else i + 100 for i in range(LANES)]


def test_recursion_past_the_stack_limit_is_caught():
    shader = opencl(
        f"""uint down(uint depth) {{ return depth ? down(depth - 1) * depth + 1 : 0; }}
        {KERNEL} {{ dst[get_local_id(0)] = down(n); }}"""
    )
    assert run_kernel(shader, n=3) == [10] * LANES
    with pytest.raises(lanewise.Error, match="scratch"):
        run_kernel(shader, n=5000)
