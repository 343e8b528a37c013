"""Assembles vertices into primitives, and those into triangles that the rasteriser can take.

A *piece* is a triangle in clip space that belongs to a primitive: the primitive itself, half of a
point or a line, or what clipping has left of one of those. Each corner of a piece is a blend of the
primitive's three vertices, so no varying is ever computed for a new vertex.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lanewise.runtime.layouts import Array

# Only what reaches this many half-frames from the centre, or behind the eye, is cut up. The near
# and far planes and the clip distances are tested at each pixel.
_GUARD = 64
_GUARD_PLANES = np.array(
    [[1, 0, 0, _GUARD], [-1, 0, 0, _GUARD], [0, 1, 0, _GUARD], [0, -1, 0, _GUARD]]
)
_HALVES = np.array([[0, 1, 2], [2, 1, 3]])  # Of a parallelogram whose corners are in Z order.
_POINT_CORNERS = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]])
_POINT_BLENDS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [-1, 1, 1]], float)
_LINE_BLENDS = np.array([[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 1, 0]], float)


class Topology(NamedTuple):
    corners: int
    step: int  # How many more vertices each further primitive takes.
    # From the first vertex of each primitive to all of them, with the provoking one first.
    first_provokes: Callable[[Array], list[Array]]
    last_provokes: Callable[[Array], list[Array]]


TOPOLOGIES = {
    "triangles": Topology(3, 3, lambda i: [i, i + 1, i + 2], lambda i: [i + 2, i, i + 1]),
    "triangle_strip": Topology(
        3,
        1,
        lambda i: [i, i + 1 + i % 2, i + 2 - i % 2],
        lambda i: [i + 2, i + i % 2, i + 1 - i % 2],
    ),
    "triangle_fan": Topology(
        3, 1, lambda i: [i + 1, i + 2, 0 * i], lambda i: [i + 2, 0 * i, i + 1]
    ),
    "lines": Topology(2, 2, lambda i: [i, i + 1, i], lambda i: [i + 1, i, i]),
    "line_strip": Topology(2, 1, lambda i: [i, i + 1, i], lambda i: [i + 1, i, i]),
    "points": Topology(1, 1, lambda i: [i, i, i], lambda i: [i, i, i]),
}


class Pieces(NamedTuple):
    """In the order in which they are drawn."""

    primitive: Array
    corners: Array  # (pieces, 3, 4)
    blends: Array  # (pieces, 3, 3): for each corner, the weights of the primitive's vertices.

    def chosen(self, which: Array) -> Pieces:
        return Pieces(self.primitive[which], self.corners[which], self.blends[which])


def assemble(topology: Topology, count: int, last_provokes: bool) -> Array:
    """A row of three vertex numbers for each primitive."""
    starts = np.arange(0, count - topology.corners + 1, topology.step)
    return np.stack(
        (topology.last_provokes if last_provokes else topology.first_provokes)(starts), 1
    )


def triangle_pieces(positions: Array) -> Pieces:
    count = len(positions)
    return Pieces(np.arange(count), positions, np.broadcast_to(np.eye(3), (count, 3, 3)))


def point_pieces(positions: Array, point_sizes: Array, frame: tuple[int, int]) -> Pieces:
    offsets = _POINT_CORNERS * np.maximum(point_sizes, 1)[:, None, None] / frame
    return _parallelograms(positions[:, [0, 0, 0, 0]], offsets, _POINT_BLENDS)


def line_pieces(positions: Array, frame: tuple[int, int]) -> Pieces:
    """A line is one pixel wide, measured along the axis that it follows less."""
    first, second = positions[:, 0], positions[:, 1]
    direction = abs(second[:, :2] * first[:, 3:] - first[:, :2] * second[:, 3:]) * frame
    across = np.where(direction[:, :1] >= direction[:, 1:], [0, 1], [1, 0]) / frame
    offsets = np.array([-1, 1, -1, 1])[:, None] * across[:, None]
    return _parallelograms(positions[:, [0, 0, 1, 1]], offsets, _LINE_BLENDS)


def _parallelograms(corners: Array, offsets: Array, blends: Array) -> Pieces:
    corners[:, :, :2] += offsets * corners[:, :, 3:]
    count = len(corners)
    return Pieces(
        np.repeat(np.arange(count), 2),
        corners[:, _HALVES].reshape(-1, 3, 4),
        np.tile(blends[_HALVES], (count, 1, 1)),
    )


def clip(pieces: Pieces) -> Pieces:
    """Guarantees that every corner is finite, within the guard band and in front of the eye."""
    inside = pieces.corners @ _GUARD_PLANES.T >= 0
    visible = inside.any(1).all(1) & np.isfinite(pieces.corners).all((1, 2))
    whole = visible & inside.all((1, 2))
    if not whole.all():
        cut = [_cut(pieces, int(number)) for number in (visible & ~whole).nonzero()[0]]
        pieces = Pieces(*map(np.concatenate, zip(pieces.chosen(whole), *cut, strict=True)))
        pieces = pieces.chosen(np.argsort(pieces.primitive, kind="stable"))
    return pieces.chosen(pieces.corners[:, :, 3].min(1) > 0)


def _cut(pieces: Pieces, number: int) -> Pieces:
    """Sutherland and Hodgman's algorithm, and then a fan."""
    polygon = list(np.concatenate([pieces.corners[number], pieces.blends[number]], 1))
    for plane in _GUARD_PLANES:
        kept = []
        for here, following in zip(polygon, polygon[1:] + polygon[:1], strict=True):
            near, far = here[:4] @ plane, following[:4] @ plane
            if near >= 0:
                kept.append(here)
            if (near >= 0) != (far >= 0):  # Symmetric, so that neighbours agree on a shared edge.
                kept.append((near * following - far * here) / (near - far))
        polygon = kept
    fan = [[polygon[0], polygon[at - 1], polygon[at]] for at in range(2, len(polygon))]
    rows = np.array(fan).reshape(-1, 3, 7)
    return Pieces(np.full(len(rows), pieces.primitive[number]), rows[:, :, :4], rows[:, :, 4:])
