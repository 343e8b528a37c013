"""The render targets and the depth buffer, and how shaded pixels reach them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from lanewise.emulator.texture.formats import ZERO, Numeric, undo_swizzle, unpack_halves
from lanewise.emulator.texture.texels import rows_of
from lanewise.runtime.layouts import Array
from lanewise.runtime.texel_formats import TexelFormat

DepthTest = Callable[[Array, Array], Array]


class Frame:
    """Pixels are numbered by window row, and then by column."""

    def __init__(self, size: tuple[int, int], formats: Mapping[int, TexelFormat]) -> None:
        self.size, self.formats = size, formats
        count = size[0] * size[1]
        self._colors = {
            at: np.zeros((count, f.hardware.size), np.uint8) for at, f in formats.items()
        }
        self.depth = np.ones(count, np.float32)
        self.instructions: Array | None = None  # Counted if this is an array.

    def color(self, target: int) -> Array:
        """Shaped (rows, columns, channels)."""
        return self.shaped(self._colors[target].view(self.formats[target].dtype))

    def shaped(self, values: Array) -> Array:
        return values.reshape(self.size[1], self.size[0], *values.shape[1:])

    def clear(self, color: Sequence[float]) -> None:
        for target, form in self.formats.items():
            dtype = np.int64 if form.hardware.is_integer else np.float32
            words = np.array([color]).astype(dtype)
            words = words.astype(np.uint32) if form.hardware.is_integer else words.view(np.uint32)
            self._colors[target][:] = _encode(form, list(words.T))

    def test_depth(self, places: Array, depths: Array, test: DepthTest) -> Array:
        """Which fragments pass, as if they came one at a time. Those write their depth."""
        passed = np.zeros(len(places), bool)
        for layer in _layers(places):
            layer = layer[test(depths[layer], self.depth[places[layer]])]
            self.depth[places[layer]], passed[layer] = depths[layer], True
        return passed

    def write(self, target: int, places: Array, channels: dict[int, Array], packed: bool) -> None:
        """Of fragments in one place the last stays. What is not exported is (0, 0, 0, 1)."""
        form = self.formats[target]
        if packed:
            channels = {
                2 * at + half: value
                for at, pair in channels.items()
                for half, value in enumerate(unpack_halves([pair], Numeric.FLOAT))
            }
        words = [channels.get(at, ZERO + form.hardware.one * (at == 3)) for at in range(4)]
        self._colors[target][places] = _encode(form, words)


def _encode(form: TexelFormat, words: list[Array]) -> Array:
    return rows_of(form.hardware.encode(undo_swizzle(words, form.swizzle)), form.hardware.size)


def _layers(places: Array) -> list[Array]:
    """The first fragment of every place, then the second of those that have one, and so on."""
    order = np.argsort(places, kind="stable")
    in_order = places[order]
    rank = np.arange(len(places)) - np.searchsorted(in_order, in_order)
    return np.split(order[np.argsort(rank, kind="stable")], np.cumsum(np.bincount(rank))[:-1])
