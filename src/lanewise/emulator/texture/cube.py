"""Seamless cube maps: a texel beyond a face's edge comes from the neighbouring face."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lanewise.emulator.texture.surface import Integers

# For each face: the direction of its centre, of growing s, and of growing t.
_FACES = np.array(
    [
        [[1, 0, 0], [0, 0, -1], [0, -1, 0]],
        [[-1, 0, 0], [0, 0, 1], [0, -1, 0]],
        [[0, 1, 0], [1, 0, 0], [0, 0, 1]],
        [[0, -1, 0], [1, 0, 0], [0, 0, -1]],
        [[0, 0, 1], [1, 0, 0], [0, -1, 0]],
        [[0, 0, -1], [-1, 0, 0], [0, -1, 0]],
    ]
)


def project(
    s: NDArray[np.float64], t: NDArray[np.float64], face: Integers, onto: Integers
) -> list[NDArray[np.float64]]:
    """Coordinates on one face as those of the same direction in the plane of another."""
    on_face = np.stack([np.ones(len(s)), 2 * s - 1, 2 * t - 1], axis=1)
    direction = np.einsum("nk,nkd->nd", on_face, _FACES[face])
    major, *others = np.einsum("nd,nkd->kn", direction, _FACES[onto])
    return [(along / major + 1) / 2 for along in others]


def cross_edges(
    x: Integers, y: Integers, layer: Integers, size: Integers
) -> tuple[Integers, Integers, Integers]:
    """Move texels that lie off their face. One beyond a corner takes the neighbour along x."""
    y = np.where((x < 0) | (x >= size), np.clip(y, 0, size - 1), y)
    on_face = np.stack([size, 2 * x + 1 - size, 2 * y + 1 - size], axis=1)
    direction = np.einsum("nk,nkd->nd", on_face, _FACES[layer % 6])
    face = np.argmax(direction @ _FACES[:, 0].T, axis=1)
    major, s, t = np.einsum("nd,nkd->kn", direction, _FACES[face])
    new_x, new_y = (np.minimum((along + major) * size // (2 * major), size - 1) for along in (s, t))
    return new_x, new_y, layer - layer % 6 + face
