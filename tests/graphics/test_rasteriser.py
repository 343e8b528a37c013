"""The fixed hardware around the shaders."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise
from tests.support.drawing import centres, fragment, vertex

X, Y = centres()
SQUARE = np.array([[-1, -1, 0, 1], [1, -1, 0, 1], [-1, 1, 0, 1], [1, 1, 0, 1]], float)
VERTEX = vertex(
    "place = position; id = gl_VertexIndex; gl_PointSize = 4;",
    "layout(location = 0) out vec4 place; layout(location = 1) flat out int id;",
)
INPUTS = "layout(location = 0) in vec4 place; layout(location = 1) flat in int id;"
COUNTER = "buffer Hits { int hits[]; };"


def render(body, positions, declarations="", size=(8, 8), more=None, first=VERTEX, **state):
    source, bindings = (
        fragment(body, INPUTS + declarations),
        {"position": positions, **(more or {})},
    )
    return lanewise.render(source, first, size, bindings, color_formats=["rgba32f"], **state)


def hits(positions, size=(8, 8), declarations="", **state):
    counts = np.zeros(size[::-1], np.int32)
    body = f"atomicAdd(hits[at.y * {size[0]} + at.x], 1); o = vec4(1);"
    render(body, positions, COUNTER + declarations, size, {"Hits": counts}, **state)
    return counts


def test_a_mesh_covers_each_pixel_once_even_with_centres_on_its_edges():
    rng, side = np.random.default_rng(1), 33
    grid = np.dstack(np.meshgrid(*[np.linspace(-1, 1, 9)] * 2))
    grid[1:-1, 1:-1] = np.rint(grid[1:-1, 1:-1] * side + rng.integers(-1, 2, (7, 7, 2))) / side
    corner = (9 * np.arange(8)[:, None] + np.arange(8)).reshape(-1, 1)
    indices = corner + np.array([0, 1, 9, 9, 1, 10])
    assert (hits(grid.reshape(-1, 2), (side, side), indices=indices) == 1).all()


def test_top_and_left_edges_are_inside():
    box = SQUARE * [0.5, 0.5, 1, 1] + [0.125, 0.125, 0, 0]  # From 2.5 to 6.5.
    inside = (X >= 2.5) & (X < 6.5) & (Y >= 2.5) & (Y < 6.5)
    assert_array_equal(hits(box, topology="triangle_strip"), inside)


def test_a_floor_that_passes_behind_the_eye_is_clipped_at_the_near_and_far_planes():
    near, far = 1.5, 5
    x, distance = np.array([[-90, -9], [90, -9], [-90, 90], [90, 90]], float).T
    positions = np.stack([x, x**0, (distance - near) * far / (far - near), distance], 1)
    found = render("o = place;", positions, topology="triangle_strip")
    expected = 1 / (Y / 4 - 1)
    seen = (expected >= near) & (expected <= far)
    assert 0 < seen.sum() < 32
    assert_allclose(found[..., 3], expected * seen, rtol=1e-3)
    assert_allclose(found[..., 0], (X / 4 - 1) * expected * seen, atol=1e-2)


def test_clip_distances():
    first = VERTEX.replace(
        "id = ", "gl_ClipDistance[0] = position.x; gl_ClipDistance[1] = 0.5 - position.y; id = "
    )
    assert_array_equal(hits(SQUARE, first=first, topology="triangle_strip"), (X > 4) & (Y < 6))


@pytest.mark.parametrize(("test", "winner"), [("less", 1), ("less_equal", 2), ("always", 3)])
def test_depth_is_tested_in_order(test, winner):
    layers = [SQUARE[:3] * [3, 3, 1, 1] + [2, 2, z, 0] for z in (0.5, 0.25, 0.25, 0.75)]
    found = render("o = vec4(id / 3);", np.concatenate(layers), depth_test=test)
    assert (found == winner).all()


@pytest.mark.parametrize(("layout", "runs"), [("", 2), ("layout(early_fragment_tests) in;", 1)])
def test_early_tests_spare_hidden_pixels(layout, runs):
    layers = [SQUARE[:3] * [3, 3, 1, 1] + [2, 2, z, 0] for z in (0.25, 0.5)]
    assert (hits(np.concatenate(layers), declarations=layout) == runs).all()


@pytest.mark.parametrize(
    ("convention", "at_top", "is_front", "provoking", "depth"),
    [
        ("vulkan", True, False, 0, 0),
        ("direct3d", False, False, 0, 0),
        ("opengl", False, True, 2, 0.5),
    ],
)
def test_conventions(convention, at_top, is_front, provoking, depth):
    body, state = "o = vec4(1, gl_FrontFacing, id, gl_FragCoord.z);", {"convention": convention}
    found = render(body, SQUARE[:3], **state)
    assert_array_equal(found[0 if at_top else 7, 5], [1, is_front, provoking, depth])
    assert not found[7 if at_top else 0, 5].any()
    assert not render(body, SQUARE[:3], cull="front" if is_front else "back", **state).any()


def test_strips_and_fans_keep_their_winding():
    for topology, indices in (("triangle_strip", [1, 0, 3, 2]), ("triangle_fan", [0, 2, 3, 1])):
        assert (hits(SQUARE, topology=topology, indices=indices, cull="back") == 1).all()


def test_points_and_lines():
    found = render("o = vec4(gl_PointCoord, 1, 0);", [[0, 0, 0, 1.0]], topology="points")
    inside = (abs(X - 4) < 2) & (abs(Y - 4) < 2)
    assert_allclose(found[..., :3], np.dstack([X - 2, Y - 2, X * 0 + 4]) / 4 * inside[..., None])
    assert_array_equal(hits(SQUARE[[0, 3]], topology="lines"), np.eye(8))


def test_a_draw_of_nothing_leaves_the_clear_colour():
    for state in ({"vertices": 2}, {"instances": 0}, {"indices": []}, {"indices": [0, 0, 1]}):
        assert (render("o = place;", SQUARE, clear=(1, 2, 3, 4), **state) == [1, 2, 3, 4]).all()
    assert not render("o = place;", SQUARE * np.nan).any()
