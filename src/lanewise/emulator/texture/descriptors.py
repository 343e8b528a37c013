"""Buffer, image and sampler descriptors, bit for bit as each generation lays them out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import ClassVar, Self

from lanewise.emulator.texture.formats import Select

IDENTITY_SWIZZLE = Select.X | Select.Y << 3 | Select.Z << 6 | Select.W << 9
IMAGE_ALIGNMENT = 256
LOD_UNITS = 256  # Levels of detail are fixed-point numbers.


class Bounds(IntEnum):
    """A buffer descriptor's OOB_SELECT: which accesses are out of range."""

    INDEX_AND_OFFSET = 0
    INDEX = 1
    NONE = 2
    RAW = 3


class Dim(IntEnum):
    """An image instruction's `dim`. A descriptor's type is this plus 8."""

    D1 = 0
    D2 = 1
    D3 = 2
    CUBE = 3
    D1_ARRAY = 4
    D2_ARRAY = 5
    D2_MSAA = 6
    D2_MSAA_ARRAY = 7


class Wrap(IntEnum):
    REPEAT = 0
    MIRROR = 1
    EDGE = 2
    MIRROR_ONCE_EDGE = 3
    HALF_BORDER = 4
    MIRROR_ONCE_HALF_BORDER = 5
    BORDER = 6
    MIRROR_ONCE_BORDER = 7


class MipFilter(IntEnum):
    NONE = 0
    NEAREST = 1
    LINEAR = 2


class _Descriptor:
    """A field that a generation lacks is left out when packing, and keeps its default."""

    BYTES: ClassVar[int]
    # Each field as "name:first bit:width", for the generations from the first to the last.
    LAYOUT: ClassVar[dict[tuple[int, int], str]]

    @classmethod
    @cache
    def fields(cls, generation: int) -> dict[str, tuple[int, int]]:
        rows = (row for (first, last), row in cls.LAYOUT.items() if first <= generation <= last)
        parts = (field.split(":") for row in rows for field in row.split())
        return {name: (int(first), int(width)) for name, first, width in parts}

    def pack(self, generation: int) -> bytes:
        bits = 0
        for name, (first, width) in self.fields(generation).items():
            bits |= int(getattr(self, name)) % (1 << width) << first
        return bits.to_bytes(self.BYTES, "little")

    @classmethod
    def unpack(cls, words: Sequence[int], generation: int) -> Self:
        bits = sum(int(word) << 32 * index for index, word in enumerate(words))
        places = cls.fields(generation).items()
        return cls(**{name: (bits >> first) % (1 << width) for name, (first, width) in places})


def join_swizzle(selects: Sequence[int]) -> int:
    return sum(select << 3 * component for component, select in enumerate(selects))


def split_swizzle(swizzle: int) -> list[int]:
    return [swizzle >> 3 * component & 7 for component in range(4)]


@dataclass(frozen=True)
class BufferDescriptor(_Descriptor):
    base: int = 0
    stride: int = 0
    swizzle_enable: int = 0
    records: int = 0
    swizzle: int = IDENTITY_SWIZZLE
    format: int = 4  # Even plain accesses need a valid one. On GCN, the data format.
    number_format: int = 0
    element_size: int = 1  # Of a swizzled buffer: four bytes.
    index_stride: int = 0
    add_tid: int = 0
    resource_level: int = 1
    oob_select: int = Bounds.RAW

    BYTES = 16
    LAYOUT: ClassVar = {
        (
            6,
            12,
        ): "base:0:48 stride:48:14 records:64:32 swizzle:96:12 index_stride:117:2 add_tid:119:1",
        (6, 8): "element_size:115:2",
        (6, 9): "number_format:108:3 format:111:4",
        (6, 10): "swizzle_enable:63:1",
        (10, 10): "format:108:7 resource_level:120:1",
        (10, 12): "oob_select:124:2",
        (11, 12): "swizzle_enable:62:2 format:108:6",
    }

    def bounds(self, generation: int) -> Bounds:
        """GCN has no field for this, and GFX8 counts even a structured buffer in bytes."""
        if generation >= 10:
            return Bounds(self.oob_select)
        in_bytes = not self.stride or (generation == 8 and not self.swizzle_enable)
        return Bounds.RAW if in_bytes else Bounds.INDEX


@dataclass(frozen=True)
class ImageDescriptor(_Descriptor):
    """Tiling is not modelled. Levels follow each other, each packed by layer, row and sample."""

    base_page: int = 0  # The address over IMAGE_ALIGNMENT.
    format: int = 0
    number_format: int = 0
    last_x: int = 0
    last_y: int = 0
    last_pitch: int = 0
    resource_level: int = 1
    swizzle: int = IDENTITY_SWIZZLE
    base_level: int = 0
    last_level: int = 0  # For a multisampled image, log2 of its samples.
    type: int = 0
    last_z: int = 0  # A volume's last slice; from GFX9 on, the last layer too. A cube has six.
    base_layer: int = 0
    last_layer: int = 0
    max_mip: int = 0

    BYTES = 32
    LAYOUT: ClassVar = {
        (6, 12): "base_page:0:40 swizzle:96:12 type:124:4",
        (6, 8): "last_pitch:141:14 last_layer:173:13",
        (6, 9): "format:52:6 number_format:58:4 last_x:64:14 last_y:78:14 base_layer:160:13",
        (6, 11): "base_level:108:4 last_level:112:4 last_z:128:13",
        (9, 9): "last_pitch:141:16 max_mip:188:4",
        (10, 10): "format:52:9 resource_level:95:1 max_mip:164:4",
        (10, 11): "last_x:62:14 last_y:78:14 base_layer:144:13",
        (11, 11): "max_mip:48:4 format:52:8",
        (12, 12): """max_mip:44:5 format:49:8 base_level:57:5 last_x:62:16 last_y:78:16
            last_level:111:5 last_z:128:14 base_layer:144:14""",
    }


@dataclass(frozen=True)
class SamplerDescriptor(_Descriptor):
    wrap_x: int = Wrap.REPEAT
    wrap_y: int = Wrap.REPEAT
    wrap_z: int = Wrap.REPEAT
    compare: int = 0  # The test passes on: bit 0 less, bit 1 equal, bit 2 greater.
    unnormalized: int = 0
    truncate: int = 0  # Else the nearest texel is chosen after rounding to 1/256 of a texel.
    disable_cube_wrap: int = 0
    min_lod: int = 0
    max_lod: int = 0xFFF
    lod_bias: int = 0
    mag_linear: int = 0
    min_linear: int = 0
    mip_filter: int = MipFilter.NONE
    border: int = 0  # Transparent black, opaque black, opaque white.

    BYTES = 16
    LAYOUT: ClassVar = {
        (6, 12): """wrap_x:0:3 wrap_y:3:3 wrap_z:6:3 compare:12:3 unnormalized:15:1 truncate:27:1
            disable_cube_wrap:28:1 lod_bias:64:14 mag_linear:84:1 min_linear:86:1 mip_filter:90:2
            border:126:2""",
        (6, 11): "min_lod:32:12 max_lod:44:12",
        (12, 12): "min_lod:32:13 max_lod:45:13",
    }
