"""Seamless cube maps: a texel beyond a face's edge comes from the neighbouring face."""

from __future__ import annotations

import numpy as np

from lanewise.emulator.texture.surface import Integers
from lanewise.emulator.vector import Vector, unless_none_of


def _by_face(face: Integers, *choices: Vector) -> Vector:
    """The faces are +x, -x, +y, -y, +z and -z."""
    chosen = choices[0]
    for number, choice in enumerate(choices[1:], 1):
        chosen = np.where(face == number, choice, chosen)
    return chosen


def _direction(face: Integers, major: Vector, s: Vector, t: Vector) -> list[Vector]:
    return [
        _by_face(face, major, -major, s, s, s, -s),
        _by_face(face, -t, -t, major, -major, -t, -t),
        _by_face(face, -s, s, t, -t, major, -major),
    ]


def _on_face(face: Integers, x: Vector, y: Vector, z: Vector) -> list[Vector]:
    """The inverse of `_direction`."""
    return [
        _by_face(face, x, -x, y, -y, z, -z),
        _by_face(face, -z, z, x, x, x, -x),
        _by_face(face, -y, -y, z, -z, -y, -y),
    ]


def project(s: Vector, t: Vector, face: Integers, onto: Integers) -> list[Vector]:
    """Coordinates on one face as those of the same direction in the plane of another."""
    major, *others = _on_face(onto, *_direction(face, np.ones(1), 2 * s - 1, 2 * t - 1))
    return [(along / major + 1) / 2 for along in others]


def cross_edges(x: Integers, y: Integers, layer: Integers, size: Integers) -> list[Integers]:
    """Move texels that lie off their face. One beyond a corner takes the neighbour along x."""
    beside = (x < 0) | (x >= size)

    def moved() -> list[Integers]:
        row = np.where(beside, np.clip(y, 0, size - 1), y)
        direction = _direction(layer % 6, size, 2 * x + 1 - size, 2 * row + 1 - size)
        face, longest = np.zeros(1, np.int64), np.zeros(1, np.int64)
        for axis, length in enumerate(direction):
            face = np.where(abs(length) > longest, 2 * axis + (length < 0), face)
            longest = np.maximum(longest, abs(length))
        major, *along = _on_face(face, *direction)
        position = (np.minimum((a + major) * size // (2 * major), size - 1) for a in along)
        return [*position, layer - layer % 6 + face]

    return unless_none_of(beside | (y < 0) | (y >= size), [x, y, layer], moved)
