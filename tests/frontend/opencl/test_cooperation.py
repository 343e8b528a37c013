"""Builtins in which work-items work together: groups, atomics and asynchronous copies."""

import numpy as np
import pytest

from tests.support.opencl import Expressions, run, translate

LANES = 80  # The last wave is not full.


def by_wave(function):
    return lambda a, size: np.concatenate(
        [
            np.broadcast_to(function(wave), len(wave))
            for wave in np.split(a, range(size, LANES, size))
        ]
    )


GROUP_FUNCTIONS = {
    "sub_group_reduce_min(a)": by_wave(np.min),
    "sub_group_scan_inclusive_add(a)": by_wave(np.cumsum),
    "sub_group_scan_exclusive_add(a)": by_wave(lambda a: np.cumsum(a) - a),
    "sub_group_broadcast(a, 5)": by_wave(lambda a: a[5]),
    "sub_group_shuffle_xor((char)a, 1)": by_wave(lambda a: a[np.arange(len(a)) ^ 1]),
    "sub_group_any(a > 90) + 2 * sub_group_all(a > -95)": by_wave(
        lambda a: (a > 90).any() + 2 * (a > -95).all()
    ),
    "sub_group_ballot_inclusive_scan(sub_group_ballot(a > 0))": by_wave(lambda a: np.cumsum(a > 0)),
    "sub_group_ballot_bit_count(get_sub_group_lt_mask())": by_wave(lambda a: np.arange(len(a))),
    "sub_group_non_uniform_reduce_logical_xor(a > 0)": by_wave(lambda a: (a > 0).sum() % 2),
    "get_sub_group_size()": by_wave(len),
    "get_num_sub_groups()": lambda a, size: -(-LANES // size),
    "work_group_reduce_max(a)": lambda a, size: a.max(),
    "work_group_scan_inclusive_min(a)": lambda a, size: np.minimum.accumulate(a),
    "work_group_scan_exclusive_add((float)a)": lambda a, size: np.cumsum(a) - a,
    "work_group_broadcast(a, 70)": lambda a, size: a[70],
    "work_group_any(i == 79) + 2 * work_group_all(i < 79)": lambda a, size: 1,
}


@pytest.fixture(scope="module")
def expressions():
    return Expressions([("int", expression, "int") for expression in GROUP_FUNCTIONS])


@pytest.mark.parametrize("wave_size", [32, 64])
@pytest.mark.parametrize("expression", GROUP_FUNCTIONS)
def test_group_function(expressions, expression, wave_size):
    rows = np.random.default_rng(4).integers(-100, 100, (LANES, 3), np.int32)
    case, found = ("int", expression, "int"), np.zeros(LANES, np.int32)
    expressions.evaluate(case, rows, found, wave_size)
    np.testing.assert_array_equal(found, GROUP_FUNCTIONS[expression](rows[:, 0], wave_size))


def test_atomics_through_generic_pointers():
    module = translate("""
        void double_and_add_one(volatile atomic_uint *p) {
            uint seen = atomic_load_explicit(p, memory_order_relaxed);
            while (!atomic_compare_exchange_weak(p, &seen, 2 * seen + 1)) {}
        }
        kernel void k(global atomic_int *out) {
            local atomic_uint shared;
            int i = get_local_id(0);
            if (i == 0) atomic_init(&shared, 0);
            work_group_barrier(CLK_LOCAL_MEM_FENCE);
            double_and_add_one(&shared);
            double_and_add_one((global atomic_uint *)out);
            atomic_fetch_min_explicit(out + 1, -i, memory_order_relaxed, memory_scope_device);
            atomic_inc((global int *)out + 2);
            work_group_barrier(CLK_LOCAL_MEM_FENCE);
            atomic_store(out + 3, atomic_load(&shared));
            void *p = &shared, *q = &i;
            atomic_store(out + 4, !to_global(p) + 2 * !to_local(p) + 4 * !!to_private(q));
        }""")
    out = np.zeros(5, np.int32)
    run(module, out, local=(8,))
    assert out.tolist() == [255, -7, 8, 255, 5]


def test_asynchronous_copies():
    module = translate("""
        kernel void k(global short4 *out, global const short4 *in, local short4 *tile) {
            event_t done = async_work_group_strided_copy(tile, in, 10, 2, 0);
            wait_group_events(1, &done);
            done = async_work_group_copy(out, tile, 10, 0);
            wait_group_events(1, &done);
        }""")
    out, source = np.zeros((10, 4), np.int16), np.arange(80, dtype=np.int16).reshape(20, 4)
    run(module, out, source, 80, local=(2, 2))
    np.testing.assert_array_equal(out, source[::2])


def test_work_item_functions_with_a_variable_axis():
    module = translate("""
        kernel void k(global uint *out) {
            for (uint axis = 0; axis < 4; axis++)
                out[4 * get_global_linear_id() + axis] =
                    100 * get_global_size(axis) + get_global_id(axis);
        }""")
    out = np.zeros((6, 4, 4), np.uint32)
    run(module, out, local=(2, 3), groups=(2, 2))
    assert out.tolist() == [[[400 + x, 600 + y, 100, 100] for x in range(4)] for y in range(6)]
