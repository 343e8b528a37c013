"""Finds the 2x2 quads that triangles cover, and each lane's barycentrics and depth.

Corners snap to 1/256 of a pixel, and the edge functions are exact integers, so triangles that share
an edge never both cover a pixel and never leave a gap. A centre that lies on an edge belongs to
the triangle on its right, or if the edge is level to the one on the side of greater y.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lanewise.emulator.graphics.pixels import Pixels
from lanewise.runtime.draw.primitives import Pieces
from lanewise.runtime.draw.state import CULLED_FACES, Box, Pipeline
from lanewise.runtime.layouts import Array

_UNIT = 256
_CHUNK_QUADS = 1 << 14  # That are tested at once.
_QUAD_X, _QUAD_Y = np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])
_NEXT, _PREVIOUS = [1, 2, 0], [2, 0, 1]


class Rasteriser:
    """`vertex_w` is shaped (primitives, 3), and `distances` (primitives, 3, clip distances)."""

    def __init__(
        self,
        pieces: Pieces,
        vertex_w: Array,
        distances: Array,
        has_faces: bool,
        pipeline: Pipeline,
        size: tuple[int, int],
    ) -> None:
        self._primitive, self._vertex_w, self._distances = pieces.primitive, vertex_w, distances
        convention, w = pipeline.convention, pieces.corners[:, :, 3:]
        projected = pieces.corners[:, :, :3] / w
        snapped = np.rint((projected[:, :, :2] + 1) * size * (_UNIT // 2)).astype(np.int64)
        self._depths = (projected[:, :, 2] - convention.near) / (1 - convention.near)
        self._blends = pieces.blends / w

        # Each corner's function is zero along the opposite edge, and the area at the corner.
        start, end = snapped[:, _NEXT], snapped[:, _PREVIOUS]
        constant = start[:, :, 0] * end[:, :, 1] - start[:, :, 1] * end[:, :, 0]
        area = constant.sum(1)
        sign = np.sign(area)[:, None]
        self._by_x = (start[:, :, 1] - end[:, :, 1]) * sign
        self._by_y = (end[:, :, 0] - start[:, :, 0]) * sign
        self._constant, self._area = constant * sign, abs(area)
        self._least = ~((self._by_x > 0) | (self._by_x == 0) & (self._by_y > 0))
        self._front = (area * convention.front > 0) | (not has_faces)

        self._box = box = _within(pipeline.scissor, size)
        self._first_quad = np.maximum(snapped.min(1) // _UNIT, box[:2]) // 2
        last_quad = np.minimum(snapped.max(1) // _UNIT, (box.end_x - 1, box.end_y - 1)) // 2
        self._quads = np.maximum(last_quad - self._first_quad + 1, 0)
        drawn = area != 0
        for face in CULLED_FACES[pipeline.cull] if has_faces else ():
            drawn &= self._front != face
        self._counts = self._quads.prod(1) * drawn
        self.share_done = 0.0  # Before the latest quads that were given out.

    def __iter__(self) -> Iterator[Pixels]:
        """Quads in the order of their primitives, a bounded number at a time."""
        ends, total = np.cumsum(self._counts), int(self._counts.sum())
        for first in range(0, total, _CHUNK_QUADS):
            self.share_done = first / total
            numbers = np.arange(first, min(first + _CHUNK_QUADS, total))
            piece = np.searchsorted(ends, numbers, side="right")
            row, column = np.divmod(numbers - (ends - self._counts)[piece], self._quads[piece, 0])
            x, y = self._first_quad[piece, 0] + column, self._first_quad[piece, 1] + row
            # A wave should hold neighbours, as on the hardware: they tend to branch alike.
            order = np.lexsort((x >> 2, y >> 2, piece))
            pixels = self._cover(
                piece[order], 2 * x[order, None] + _QUAD_X, 2 * y[order, None] + _QUAD_Y
            )
            if len(pixels.covered):
                yield pixels

    def _cover(self, piece: Array, x: Array, y: Array) -> Pixels:
        centre_x, centre_y = (_UNIT * axis[:, :, None] + _UNIT // 2 for axis in (x, y))
        edges = (
            self._by_x[piece, None] * centre_x
            + self._by_y[piece, None] * centre_y
            + self._constant[piece, None]
        )
        box = self._box
        covered = (edges >= self._least[piece, None]).all(2)
        covered &= (x >= box.x) & (x < box.end_x) & (y >= box.y) & (y < box.end_y)
        touched = covered.any(1)
        piece, x, y, edges, covered = (a[touched] for a in (piece, x, y, edges, covered))

        primitive, depths = self._primitive[piece], self._depths[piece]
        on_screen = edges / self._area[piece, None, None]
        # As differences, so that a constant depth stays exact.
        depth = depths[:, :1] + (on_screen * (depths - depths[:, :1])[:, None]).sum(2)
        over_w = on_screen @ self._blends[piece]
        w = 1 / over_w.sum(2)
        covered &= (depth >= 0) & (depth <= 1)
        if self._distances.shape[2]:
            covered &= (over_w @ self._distances[primitive] >= 0).all(2)
        perspective, linear = over_w * w[:, :, None], over_w * self._vertex_w[primitive, None]
        pixels = Pixels(
            covered=covered.reshape(-1),
            primitive=np.repeat(primitive, 4),
            perspective=perspective.reshape(-1, 3).T[1:],
            linear=linear.reshape(-1, 3).T[1:],
            position=np.array([x + 0.5, y + 0.5, depth, w], np.float32).reshape(4, -1),
            front_facing=np.repeat(self._front[piece], 4),
        )
        return pixels.without_empty_quads()


def _within(scissor: Box | None, size: tuple[int, int]) -> Box:
    x, y, end_x, end_y = scissor or Box(0, 0, *size)
    return Box(max(x, 0), max(y, 0), min(end_x, size[0]), min(end_y, size[1]))
