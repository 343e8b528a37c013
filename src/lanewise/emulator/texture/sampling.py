"""Filtered reads: level selection, wrapping, depth comparison, and bilinear footprints.

Filter weights are exact. The hardware keeps eight bits of them, so it can differ by 1/256 of
the step between neighbouring texels. Anisotropic filtering is not modelled.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanewise.emulator.texture.cube import cross_edges
from lanewise.emulator.texture.descriptors import (
    LOD_UNITS,
    Dim,
    MipFilter,
    SamplerDescriptor,
    Wrap,
)
from lanewise.emulator.texture.formats import Words, apply_swizzle
from lanewise.emulator.texture.surface import Integers, Mask, Surface

Reals = NDArray[np.float64]
_BORDERS = np.array([[0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 1, 1], [0, 0, 0, 0]], np.uint32)
_GATHER_ORDER = ((0, 1), (1, 1), (1, 0), (0, 0))
_FAR = 2.0**40


@dataclass(slots=True)
class Lookup:
    """Where to sample. Each array has an element for each lane."""

    coordinates: list[NDArray[np.float32]]  # One for each filtered axis.
    layer: Integers
    lod: Reals
    offsets: list[Integers] | None = None
    reference: NDArray[np.float32] | None = None


class TextureUnit:
    def __init__(self, surface: Surface, sampler: SamplerDescriptor, unnormalized: bool) -> None:
        self.surface = surface
        self.sampler = sampler
        self.wraps = [Wrap(mode) for mode in (sampler.wrap_x, sampler.wrap_y, sampler.wrap_z)]
        self.seamless = surface.dim is Dim.CUBE and not sampler.disable_cube_wrap
        self.unnormalized = unnormalized or bool(sampler.unnormalized)
        self.depends_on_lod = surface.levels > 1 or sampler.min_linear != sampler.mag_linear

    def lod_from_gradients(self, horizontal: list[Reals], vertical: list[Reals]) -> Reals:
        size = np.ones(3) if self.unnormalized else self.surface.sizes[0]
        squares = [
            sum((step * size[axis]) ** 2 for axis, step in enumerate(steps))
            for steps in (horizontal, vertical)
        ]
        lod: Reals = np.log2(np.maximum(squares[0], squares[1])) / 2
        return lod

    def sample(self, lookup: Lookup) -> Words:
        lod = self._clamped_lod(lookup)
        linear = np.where(lod > 0, self.sampler.min_linear, self.sampler.mag_linear) != 0
        if self.surface.format.is_integer:
            linear[:] = False
        lod = np.minimum(lod, self.surface.levels - 1)
        if self.sampler.mip_filter != MipFilter.LINEAR or self.surface.format.is_integer:
            return self._filter(lookup, self._nearest_level(lod), linear)
        level = lod.astype(np.int64)
        finer = self._filter(lookup, level, linear)
        share = lod - level
        if not share.any():
            return finer
        coarser = self._filter(lookup, np.minimum(level + 1, self.surface.levels - 1), linear)
        return _blend([(finer, 1 - share), (coarser, share)])

    def gather(self, lookup: Lookup, component: int) -> Words:
        level = self._nearest_level(np.minimum(self._clamped_lod(lookup), self.surface.levels - 1))
        (x, y), _ = self._footprint(lookup, level, np.ones(len(level), bool))
        corners = [self._texel(lookup, level, [x + dx, y + dy]) for dx, dy in _GATHER_ORDER]
        return np.stack([corner[:, component] for corner in corners], axis=1)

    def levels_of_detail(self, lookup: Lookup) -> Words:
        """The level that a sample would read, and the level of detail before any clamp."""
        lod = np.minimum(self._clamped_lod(lookup), self.surface.levels - 1)
        read = lod if self.sampler.mip_filter == MipFilter.LINEAR else self._nearest_level(lod)
        zero = np.zeros(len(lod))
        return np.stack([read, lookup.lod, zero, zero], axis=1).astype(np.float32).view(np.uint32)

    def _clamped_lod(self, lookup: Lookup) -> Reals:
        sampler = self.sampler
        bias = (sampler.lod_bias ^ 0x2000) - 0x2000
        lod = np.nan_to_num(lookup.lod) + bias / LOD_UNITS
        return np.clip(lod, sampler.min_lod / LOD_UNITS, sampler.max_lod / LOD_UNITS)

    def _nearest_level(self, lod: Reals) -> Integers:
        if self.sampler.mip_filter == MipFilter.NONE:
            return np.zeros(len(lod), np.int64)
        return np.ceil(lod - 0.5).astype(np.int64)

    def _filter(self, lookup: Lookup, level: Integers, linear: Mask) -> Words:
        first, fractions = self._footprint(lookup, level, linear)
        if not any(fraction.any() for fraction in fractions):
            return self._texel(lookup, level, first)
        taps = []
        for steps in itertools.product((0, 1), repeat=len(first)):
            weight = np.ones(len(level))
            for step, fraction in zip(steps, fractions, strict=True):
                weight *= fraction if step else 1 - fraction
            position = [start + step for start, step in zip(first, steps, strict=True)]
            taps.append((self._texel(lookup, level, position), weight))
        return _blend(taps)

    def _footprint(
        self, lookup: Lookup, level: Integers, linear: Mask
    ) -> tuple[list[Integers], list[Reals]]:
        """On each axis, the first texel to read and the weight of the one after it."""
        first: list[Integers] = []
        fractions: list[Reals] = []
        for axis, coordinate in enumerate(lookup.coordinates):
            size = self.surface.sizes[level, axis]
            scaled = coordinate if self.unnormalized else coordinate * size.astype("f4")
            exact = np.clip(np.nan_to_num(scaled), -_FAR, _FAR).astype(np.float64)
            if lookup.offsets:
                exact += lookup.offsets[axis]
            if self.wraps[axis] in (Wrap.HALF_BORDER, Wrap.MIRROR_ONCE_HALF_BORDER):
                exact = np.clip(exact, 0 if self.wraps[axis] is Wrap.HALF_BORDER else -size, size)
            nearest = exact if self.sampler.truncate else np.rint(exact * 256) / 256
            if self.seamless:
                nearest = np.clip(nearest, 0, size - 1)
            position = np.where(linear, exact - 0.5, np.floor(nearest))
            first.append(np.floor(position).astype(np.int64))
            fractions.append(position - first[-1])
        return first, fractions

    def _texel(self, lookup: Lookup, level: Integers, position: list[Integers]) -> Words:
        surface = self.surface
        sizes = surface.sizes[level].T
        if self.seamless:
            x, y, z = cross_edges(position[0], position[1], lookup.layer, sizes[0])
        else:
            wrapped = list(map(_wrap, position, sizes, self.wraps))
            x, y, z = [*wrapped, *(np.zeros_like(level), lookup.layer)[len(wrapped) - 1 :]]
        index, inside = surface.locate(level, x, y, z)
        texels = surface.read(index)
        texels[~inside] = _BORDERS[self.sampler.border] * surface.format.one
        if lookup.reference is not None:
            passed = self._compare(lookup.reference, texels[:, 0].view(np.float32))
            texels[:] = passed.astype(np.float32).view(np.uint32)[:, None]
        return apply_swizzle(texels, surface.swizzle, surface.format.one)

    def _compare(self, reference: NDArray[np.float32], depth: NDArray[np.float32]) -> Mask:
        outcome = np.select([reference < depth, reference == depth], [1, 2], 4)
        return np.asarray(outcome & self.sampler.compare != 0)


def _wrap(index: Integers, size: Integers, mode: Wrap) -> Integers:
    """The texel that `index` stands for. One that stays outside reads the border."""
    if mode is Wrap.REPEAT:
        return index % size
    if mode is Wrap.MIRROR:
        index = index % (2 * size)
        index = np.minimum(index, 2 * size - 1 - index)
    elif mode & 1:  # Mirror once.
        index = np.maximum(index, -1 - index)
    if mode <= Wrap.MIRROR_ONCE_EDGE:
        index = np.clip(index, 0, size - 1)
    return index


def _blend(taps: list[tuple[Words, Reals]]) -> Words:
    total = np.zeros(taps[0][0].shape)
    for texels, weight in taps:
        # A texel of no weight must not bring its infinity or NaN along.
        total += np.where(weight[:, None] > 0, texels.view(np.float32) * weight[:, None], 0)
    return total.astype(np.float32).view(np.uint32)
