"""Derivatives, helper lanes, discard and demote, on every generation."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.drawing import centres, draw, fragment, vertex

X, Y = centres()
COLUMN, ROW = X.astype(int), Y.astype(int)
# It covers the pixels below the diagonal that rises to the right, so half of its quads lack their
# first lane.
LOWER_RIGHT = {"position": [[1.1, -1, 0, 1], [1.1, 1, 0, 1], [-0.9, 1, 0, 1]]}
COVERED = COLUMN + ROW >= 8


def test_coarse_and_fine_derivatives(chip):
    body = """
        float f = p.x * p.x * p.y;
        o = vec4(dFdxFine(f), dFdyFine(f), dFdxCoarse(f), dFdyCoarse(f));
    """
    left, top = COLUMN // 2 * 2 + 0.5, ROW // 2 * 2 + 0.5
    expected = [(2 * left + 1) * Y, X * X, (2 * left + 1) * top, left * left]
    found = draw(chip, fragment(body), vertex(), bindings=LOWER_RIGHT)
    assert_array_equal(found, np.dstack(expected) * COVERED[..., None])


def test_a_wave_operation_never_picks_a_helper(chip_with_wave_ops):
    body = """
        int first = subgroupBroadcastFirst(at.y * 8 + at.x);
        o = vec4(first, table[first], dFdx(p.x), subgroupAdd(1));
    """
    table = np.arange(64, dtype=np.float32) + 100
    source = fragment(body, "readonly buffer Table { float table[]; };")
    found = draw(chip_with_wave_ops, source, vertex(), bindings={**LOWER_RIGHT, "Table": table})[
        COVERED
    ]
    first = found[:, 0].astype(int)
    assert COVERED.reshape(-1)[first].all()
    assert_array_equal(found[:, 1:3], np.stack([table[first], np.ones(len(first))], 1))
    assert_array_equal(found[:, 3], np.bincount(first)[first])


def test_atomics_that_a_wave_combines_give_each_pixel_its_own_number(chip):
    counter = np.array([1], np.int32)
    source = fragment(
        "o = vec4(atomicAdd(next, 1), dFdx(p.x), 0, 0);", "buffer Next { int next; };"
    )
    found = draw(chip, source, vertex(), bindings={**LOWER_RIGHT, "Next": counter})
    assert sorted(found[COVERED][:, 0]) == list(range(1, 1 + COVERED.sum()))


def test_helpers_and_demoted_lanes_feed_derivatives_but_write_nothing(chip):
    body = """
        if (at.x % 2 == 0) demote;
        atomicAdd(hits[at.y * 8 + at.x], 1);
        float helps = float(helperInvocationEXT());
        o = vec4(dFdxFine(p.x * 3), helps, dFdxFine(helps), 1);
    """
    hits = np.zeros((8, 8), np.int32)
    source = fragment(body, "buffer Hits { int hits[]; };")
    found = draw(chip, source, vertex(), bindings={**LOWER_RIGHT, "Hits": hits})
    alive = COVERED & (COLUMN % 2 == 1)
    assert_array_equal(hits, alive)
    assert_array_equal(found, alive[..., None] * [3, 0, -1, 1])


def test_a_wave_that_discards_everything_still_exports_and_skips_its_loops(any_chip):
    body = """
        if (at.y < 8 || at.x == 3) discard;
        float sum = dFdy(p.y);
        for (int i = 0; i <= at.x; i++) {
            if (i == 5) discard;
            int j = at.y;
            do { sum += 1; j /= 2; } while (j != 0);
        }
        o = vec4(sum);
    """
    x = centres(8, 16)[0].astype(int)
    expected = (1 + 4 * (x + 1)) * ((x != 3) & (x < 5))
    expected[:8] = 0
    assert_array_equal(draw(any_chip, fragment(body), size=(8, 16))[..., 0], expected)


def test_a_loop_that_only_a_discard_ends(any_chip):
    helper = "void stop(bool now) { if (now) discard; }"
    body = """
        o = vec4(dFdx(p.x));
        if (at.x > 2) for (int i = 0; ; i++) stop(i == at.y);
    """
    found = draw(any_chip, fragment(body, helper), step_budget=5000)
    assert_array_equal(found[..., 0], COLUMN <= 2)


def test_a_derivative_after_a_divergent_loop_and_a_discard(chip):
    body = """
        float sum = 0;
        for (int i = 0; i < at.x; i++) sum += p.y;
        if (at.y % 4 == 0) discard;
        o = vec4(dFdxFine(sum), dFdyFine(sum), 0, 0);
    """
    found = draw(chip, fragment(body))
    assert_allclose(found[..., :2], np.dstack([Y, COLUMN]) * (ROW % 4 != 0)[..., None])
