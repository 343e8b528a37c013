"""An image in memory: its levels' sizes, and where each texel lies."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lanewise.emulator.texture import texels
from lanewise.emulator.texture.descriptors import (
    IMAGE_ALIGNMENT,
    Dim,
    ImageDescriptor,
    split_swizzle,
)
from lanewise.emulator.texture.formats import Texels
from lanewise.emulator.texture.numbering import format_of
from lanewise.emulator.vector import Vector, lookup

Integers = Vector  # Of int64.
Mask = Vector
NOUGHT: Integers = np.zeros(1, np.int64)


class Level(NamedTuple):
    """The level that each lane uses."""

    sizes: list[Integers]  # Width, height, and depth or layers.
    start: Integers  # In texels.


class Surface:
    """Levels and layers count from the descriptor's base level and base layer."""

    def __init__(self, descriptor: ImageDescriptor, view: texels.View, generation: int) -> None:
        self.view = view
        self.dim = Dim(descriptor.type - 8)
        self.format = format_of(generation, descriptor.format, descriptor.number_format)
        self.swizzle = split_swizzle(descriptor.swizzle)
        multisampled = self.dim >= Dim.D2_MSAA
        self.samples = 1 << descriptor.last_level if multisampled else 1

        levels = np.arange(1 if multisampled else descriptor.last_level + 1)
        has_layer_field = generation < 9 and self.dim is not Dim.D3
        last_z = descriptor.last_layer if has_layer_field else descriptor.last_z
        full = np.array([descriptor.last_x, descriptor.last_y, last_z]) + 1
        shrinks = np.array([1, 1, self.dim is Dim.D3])
        sizes = np.maximum(full >> levels[:, None] * shrinks, 1)
        counts = sizes.prod(axis=1) * self.samples
        starts = np.cumsum(counts) - counts
        starts += descriptor.base_layer * sizes[:, 0] * sizes[:, 1] * self.samples
        sizes[:, 2] -= descriptor.base_layer
        first = min(descriptor.base_level, len(levels) - 1)
        self.sizes: Integers = sizes[first:]  # Width, height, and depth or layers, of each level.
        self.starts: Integers = starts[first:]
        address, size = descriptor.base_page * IMAGE_ALIGNMENT, self.format.size
        self.store = texels.Store(address, size, int(counts.sum()) * size)

    @property
    def levels(self) -> int:
        return len(self.sizes)

    def level(self, number: Integers) -> Level:
        return Level([lookup(sizes, number) for sizes in self.sizes.T], lookup(self.starts, number))

    def locate(
        self, level: Level, x: Integers, y: Integers, z: Integers, sample: Integers = NOUGHT
    ) -> tuple[Integers, Mask]:
        """The byte offset of each texel, and whether it exists."""
        (width, height, _), inside = level.sizes, sample < self.samples
        for position, size in zip((x, y, z), level.sizes, strict=True):
            inside = inside & (position >= 0) & (position < size)
        index = level.start + ((z * height + y) * width + x) * self.samples + sample
        return index * self.format.size, inside

    def read(self, offsets: Integers, inside: Mask) -> Texels:
        """Before the swizzle."""
        return self.format.decode(texels.read(self.view, self.store, offsets, inside))
