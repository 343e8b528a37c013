"""Filtered reads: level selection, wrapping, depth comparison, and bilinear footprints.

Filter weights are exact. The hardware keeps eight bits of them, so it can differ by 1/256 of
the step between neighbouring texels. Anisotropic filtering is not modelled.
"""

from __future__ import annotations

import itertools
import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from lanewise.emulator.texture.cube import cross_edges
from lanewise.emulator.texture.descriptors import (
    LOD_UNITS,
    Dim,
    MipFilter,
    SamplerDescriptor,
    Wrap,
)
from lanewise.emulator.texture.formats import ZERO, Texels, apply_swizzle
from lanewise.emulator.texture.surface import NOUGHT, Integers, Level, Mask, Surface
from lanewise.emulator.vector import F32, F64, I64, U32, Vector, unless_none_of

Reals = Vector  # Of doubles.
_BORDERS = np.array([[0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 1, 1], [0, 0, 0, 0]], np.uint32)
_GATHER_ORDER = ((0, 1), (1, 1), (1, 0), (0, 0))
_FAR = 2.0**40


@dataclass(slots=True)
class Lookup:
    """Where to sample. Each array has an element for each lane, or one for all."""

    coordinates: list[Vector]  # One for each filtered axis.
    layer: Integers
    lod: Reals
    offsets: list[Integers] | None = None
    reference: Vector | None = None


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

        def squared(steps: list[Reals]) -> Reals:
            texels = [step * size[axis] for axis, step in enumerate(steps)]
            return sum(length * length for length in texels)

        return np.log2(np.maximum(squared(horizontal), squared(vertical))) / 2

    def sample(self, lookup: Lookup) -> Texels:
        sampler, last = self.sampler, self.surface.levels - 1
        lod = self._clamped_lod(lookup) if self.depends_on_lod else np.zeros(1)
        is_integer = self.surface.format.is_integer
        linear = np.array([sampler.mag_linear and not is_integer], bool)
        if sampler.min_linear != sampler.mag_linear and not is_integer:
            linear = linear ^ (lod > 0)
        lod = np.minimum(lod, last) if last else np.zeros(1)
        if sampler.mip_filter != MipFilter.LINEAR or is_integer:
            return self._filter(lookup, self._nearest_level(lod), linear)
        level = lod.astype(I64)
        finer, share = self._filter(lookup, level, linear), lod - level

        def between() -> Texels:
            coarser = self._filter(lookup, np.minimum(level + 1, last), linear)
            return _blend([(finer, 1 - share), (coarser, share)])

        return unless_none_of(share != 0, finer, between)

    def gather(self, lookup: Lookup, component: int) -> Texels:
        lod = np.minimum(self._clamped_lod(lookup), self.surface.levels - 1)
        level = self.surface.level(self._nearest_level(lod))
        (x, y), _ = self._footprint(lookup, level, np.ones(1, bool))
        return [self._texel(lookup, level, [x + dx, y + dy])[component] for dx, dy in _GATHER_ORDER]

    def levels_of_detail(self, lookup: Lookup) -> Texels:
        """The level that a sample would read, and the level of detail before any clamp."""
        lod = np.minimum(self._clamped_lod(lookup), self.surface.levels - 1)
        read = lod if self.sampler.mip_filter == MipFilter.LINEAR else self._nearest_level(lod)
        return [read.astype(F32).view(U32), lookup.lod.astype(F32).view(U32), ZERO, ZERO]

    def _clamped_lod(self, lookup: Lookup) -> Reals:
        sampler = self.sampler
        bias = (sampler.lod_bias ^ 0x2000) - 0x2000
        lod = np.nan_to_num(lookup.lod) + bias / LOD_UNITS
        return np.clip(lod, sampler.min_lod / LOD_UNITS, sampler.max_lod / LOD_UNITS)

    def _nearest_level(self, lod: Reals) -> Integers:
        if self.sampler.mip_filter == MipFilter.NONE:
            return NOUGHT
        return np.ceil(lod - 0.5).astype(I64)

    def _filter(self, lookup: Lookup, number: Integers, linear: Mask) -> Texels:
        level = self.surface.level(number)
        first, fractions = self._footprint(lookup, level, linear)
        corner = self._texel(lookup, level, first)

        def blended() -> Texels:
            taps = []
            for steps in itertools.product((0, 1), repeat=len(first)):
                shares = (f if step else 1 - f for step, f in zip(steps, fractions, strict=True))
                position = [start + step for start, step in zip(first, steps, strict=True)]
                texel = self._texel(lookup, level, position) if any(steps) else corner
                taps.append((texel, reduce(operator.mul, shares)))
            return _blend(taps)

        if not (self.sampler.min_linear or self.sampler.mag_linear):
            return corner
        return unless_none_of(reduce(operator.or_, (f != 0 for f in fractions)), corner, blended)

    def _footprint(
        self, lookup: Lookup, level: Level, linear: Mask
    ) -> tuple[list[Integers], list[Reals]]:
        """On each axis, the first texel to read and the weight of the one after it."""
        first: list[Integers] = []
        fractions: list[Reals] = []
        for axis, coordinate in enumerate(lookup.coordinates):
            size = level.sizes[axis]
            scaled = coordinate if self.unnormalized else coordinate * size.astype("f4")
            exact = np.clip(np.nan_to_num(scaled), -_FAR, _FAR).astype(np.float64)
            if lookup.offsets:
                exact = exact + lookup.offsets[axis]
            if self.wraps[axis] in (Wrap.HALF_BORDER, Wrap.MIRROR_ONCE_HALF_BORDER):
                exact = np.clip(exact, 0 if self.wraps[axis] is Wrap.HALF_BORDER else -size, size)
            nearest = exact if self.sampler.truncate else np.rint(exact * 256) * (1 / 256)
            if self.seamless:
                nearest = np.clip(nearest, 0, size - 1)
            position = np.where(linear, exact - 0.5, np.floor(nearest))
            first.append(np.floor(position).astype(np.int64))
            fractions.append(position - np.floor(position))
        return first, fractions

    def _texel(self, lookup: Lookup, level: Level, position: list[Integers]) -> Texels:
        surface = self.surface
        if self.seamless:
            x, y, z = cross_edges(position[0], position[1], lookup.layer, level.sizes[0])
        else:
            wrapped = list(map(_wrap, position, level.sizes, self.wraps))
            x, y, z = [*wrapped, *(NOUGHT, lookup.layer)[len(wrapped) - 1 :]]
        offsets, inside = surface.locate(level, x, y, z)
        border = _BORDERS[self.sampler.border] * np.uint32(surface.format.one)
        texels = [
            np.where(inside, *pair)
            for pair in zip(surface.read(offsets, inside), border, strict=True)
        ]
        if lookup.reference is not None:
            texels = [
                self._compare(lookup.reference, texels[0].view(F32)).astype(F32).view(U32)
            ] * 4
        return apply_swizzle(texels, surface.swizzle, surface.format.one)

    def _compare(self, reference: Vector, depth: Vector) -> Mask:
        outcome = np.where(reference < depth, 1, np.where(reference == depth, 2, 4))
        return outcome & self.sampler.compare != 0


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


def _blend(taps: list[tuple[Texels, Reals]]) -> Texels:
    def component(at: int) -> Vector:
        # A texel of no weight must not bring its infinity or NaN along.
        parts = (np.where(w > 0, texel[at].view(F32).astype(F64) * w, 0) for texel, w in taps)
        return sum(parts, np.zeros(1)).astype(F32).view(U32)

    return [component(at) for at in range(4)]
