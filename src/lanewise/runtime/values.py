"""What `Shader.run` takes where a bare array or number does not say enough."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from lanewise.interface import Sampler


@dataclass(frozen=True, slots=True)
class LocalMemory:
    """An OpenCL `local` pointer argument: each workgroup gets this many bytes."""

    bytes: int


@dataclass(frozen=True, slots=True, eq=False)
class Image:
    """An image or typed buffer.

    `data` is an array, or a list of arrays for the mip levels. `format` is a GLSL format name such
    as "rgba8"; by default it follows from the array's type and channels.
    """

    data: Any
    format: str | None = None
    sampler: Sampler | None = None
