"""Buffer, image and sampler descriptors, bit for bit as GFX10 lays them out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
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
    BYTES: ClassVar[int]
    FIELDS: ClassVar[dict[str, tuple[int, int]]]  # The first bit and the width of each.

    def pack(self) -> bytes:
        bits = 0
        for name, (first, width) in self.FIELDS.items():
            bits |= int(getattr(self, name)) % (1 << width) << first
        return bits.to_bytes(self.BYTES, "little")

    @classmethod
    def unpack(cls, words: Sequence[int]) -> Self:
        bits = sum(int(word) << 32 * index for index, word in enumerate(words))
        fields = {
            name: (bits >> first) % (1 << width) for name, (first, width) in cls.FIELDS.items()
        }
        return cls(**fields)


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
    format: int = 22  # 32_FLOAT. Even plain accesses need a valid one.
    index_stride: int = 0
    add_tid: int = 0
    resource_level: int = 1
    oob_select: int = Bounds.RAW

    BYTES = 16
    FIELDS: ClassVar = {
        "base": (0, 48),
        "stride": (48, 14),
        "swizzle_enable": (63, 1),
        "records": (64, 32),
        "swizzle": (96, 12),
        "format": (108, 7),
        "index_stride": (117, 2),
        "add_tid": (119, 1),
        "resource_level": (120, 1),
        "oob_select": (124, 2),
    }


@dataclass(frozen=True)
class ImageDescriptor(_Descriptor):
    """Tiling is not modelled. Levels follow each other, each packed by layer, row and sample."""

    base_page: int = 0  # The address over IMAGE_ALIGNMENT.
    format: int = 0
    last_x: int = 0
    last_y: int = 0
    resource_level: int = 1
    swizzle: int = IDENTITY_SWIZZLE
    base_level: int = 0
    last_level: int = 0  # For a multisampled image, log2 of its samples.
    type: int = 0
    last_z: int = 0  # The last slice of a volume, or the last layer; a cube has six.
    base_layer: int = 0
    max_mip: int = 0

    BYTES = 32
    FIELDS: ClassVar = {
        "base_page": (0, 40),
        "format": (52, 9),
        "last_x": (62, 14),
        "last_y": (78, 14),
        "resource_level": (95, 1),
        "swizzle": (96, 12),
        "base_level": (108, 4),
        "last_level": (112, 4),
        "type": (124, 4),
        "last_z": (128, 13),
        "base_layer": (144, 13),
        "max_mip": (164, 4),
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
    FIELDS: ClassVar = {
        "wrap_x": (0, 3),
        "wrap_y": (3, 3),
        "wrap_z": (6, 3),
        "compare": (12, 3),
        "unnormalized": (15, 1),
        "truncate": (27, 1),
        "disable_cube_wrap": (28, 1),
        "min_lod": (32, 12),
        "max_lod": (44, 12),
        "lod_bias": (64, 14),
        "mag_linear": (84, 1),
        "min_linear": (86, 1),
        "mip_filter": (90, 2),
        "border": (126, 2),
    }
