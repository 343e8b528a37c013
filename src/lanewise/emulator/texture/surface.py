"""An image in memory: its levels' sizes, and where each texel lies."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanewise.emulator.texture.descriptors import (
    IMAGE_ALIGNMENT,
    Dim,
    ImageDescriptor,
    split_swizzle,
)
from lanewise.emulator.texture.formats import Bytes, Words
from lanewise.emulator.texture.numbering import format_of

Integers = NDArray[Any]  # Of int64.
Mask = NDArray[np.bool_]
View = Callable[[int, int, bool], Bytes]  # Gives the bytes at (address, size, for writing).


class Surface:
    """Levels and layers count from the descriptor's base level and base layer."""

    def __init__(self, descriptor: ImageDescriptor, view: View, generation: int) -> None:
        self.view = view
        self.dim = Dim(descriptor.type - 8)
        self.format = format_of(generation, descriptor.format, descriptor.number_format)
        self.swizzle = split_swizzle(descriptor.swizzle)
        self.address = descriptor.base_page * IMAGE_ALIGNMENT
        multisampled = self.dim >= Dim.D2_MSAA
        self.samples = 1 << descriptor.last_level if multisampled else 1

        levels = np.arange(1 if multisampled else descriptor.last_level + 1)
        has_layer_field = generation < 9 and self.dim is not Dim.D3
        last_z = descriptor.last_layer if has_layer_field else descriptor.last_z
        full = np.array([descriptor.last_x, descriptor.last_y, last_z]) + 1
        shrinks = np.array([1, 1, self.dim is Dim.D3])
        sizes = np.maximum(full >> levels[:, None] * shrinks, 1)
        texels = sizes.prod(axis=1) * self.samples
        starts = np.cumsum(texels) - texels
        starts += descriptor.base_layer * sizes[:, 0] * sizes[:, 1] * self.samples
        sizes[:, 2] -= descriptor.base_layer
        first = min(descriptor.base_level, len(levels) - 1)
        self.sizes: Integers = sizes[first:]  # Width, height, and depth or layers, of each level.
        self.starts: Integers = starts[first:]
        self.texel_count = int(texels.sum())

    @property
    def levels(self) -> int:
        return len(self.sizes)

    def texels(self, write: bool) -> Bytes:
        """A row of bytes for each texel."""
        size = self.format.size
        return self.view(self.address, self.texel_count * size, write).reshape(-1, size)

    def locate(
        self, level: Integers, x: Integers, y: Integers, z: Integers, sample: Integers | int = 0
    ) -> tuple[Integers, Mask]:
        """The index of each texel, and whether it exists. One that does not has index 0."""
        inside = level < self.levels
        level = np.where(inside, level, 0)
        width, height, depth = self.sizes[level].T
        for position, size in ((x, width), (y, height), (z, depth)):
            inside &= (position >= 0) & (position < size)
        inside &= sample < self.samples
        index = self.starts[level] + ((z * height + y) * width + x) * self.samples + sample
        return np.where(inside, index, 0), inside

    def read(self, index: Integers) -> Words:
        """Four registers for each texel, before the swizzle."""
        return self.format.decode(self.texels(write=False).take(index, axis=0))
