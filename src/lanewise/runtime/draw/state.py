"""The state of the fixed hardware, and the coordinate conventions of the graphics APIs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from lanewise.runtime.layouts import Array
from lanewise.runtime.names import unknown_name

T = TypeVar("T")


class Convention(NamedTuple):
    """Window coordinates are those that a pixel shader sees."""

    clip_y: int  # The sign of window y against clip-space y.
    near: float  # The z of the near plane, after the division by w.
    front: int  # The sign of a front face's area in window coordinates.
    last_provokes: bool  # Else flat values come from a primitive's first vertex.
    y_is_up: bool  # Whether window row 0 is the bottom of the picture.


CONVENTIONS = {
    "opengl": Convention(clip_y=1, near=-1, front=1, last_provokes=True, y_is_up=True),
    "vulkan": Convention(clip_y=1, near=0, front=-1, last_provokes=False, y_is_up=False),
    "direct3d": Convention(clip_y=-1, near=0, front=1, last_provokes=False, y_is_up=False),
}
CULLED_FACES = {"none": (), "back": (False,), "front": (True,)}
DEPTH_TESTS: dict[str, Callable[[Array, Array], Array]] = {
    "less_equal": np.less_equal,
    "less": np.less,
    "greater_equal": np.greater_equal,
    "greater": np.greater,
    "equal": np.equal,
    "not_equal": np.not_equal,
    "always": lambda new, _: np.ones(new.shape, bool),
    "never": lambda new, _: np.zeros(new.shape, bool),
}


class Box(NamedTuple):
    """In window coordinates. The ends are exclusive."""

    x: int
    y: int
    end_x: int
    end_y: int


@dataclass(frozen=True, slots=True)
class Pipeline:
    convention: Convention
    topology: str = "triangles"
    cull: str = "none"
    depth_test: str = "less_equal"
    clip_distances: int = 0xFF  # A bit for each that clips.
    scissor: Box | None = None


def choose(what: str, name: object, choices: Mapping[str, T]) -> T:
    if not isinstance(name, str) or name not in choices:
        raise unknown_name(f"there is no {what}", name, choices)
    return choices[name]
