"""The instructions of fetch clauses: reads of textures, of buffers and of scratch memory."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Final

from lanewise.errors import Location

# A swizzle has a channel, or one of these, for each of x, y, z and w.
ZERO: Final = 4
ONE: Final = 5
MASKED: Final = 7
Swizzle = tuple[int, ...]
XYZW: Final[Swizzle] = (0, 1, 2, 3)

# The data formats by number, less the prefix FMT_.
DATA_FORMATS: Final = dict(
    enumerate(
        [
            "INVALID",
            "8",
            "4_4",
            "3_3_2",
            "RESERVED_4",
            "16",
            "16_FLOAT",
            "8_8",
            "5_6_5",
            "6_5_5",
            "1_5_5_5",
            "4_4_4_4",
            "5_5_5_1",
            "32",
            "32_FLOAT",
            "16_16",
            "16_16_FLOAT",
            "8_24",
            "8_24_FLOAT",
            "24_8",
            "24_8_FLOAT",
            "10_11_11",
            "10_11_11_FLOAT",
            "11_11_10",
            "11_11_10_FLOAT",
            "2_10_10_10",
            "8_8_8_8",
            "10_10_10_2",
            "X24_8_32_FLOAT",
            "32_32",
            "32_32_FLOAT",
            "16_16_16_16",
            "16_16_16_16_FLOAT",
            "RESERVED_33",
            "32_32_32_32",
            "32_32_32_32_FLOAT",
            "RESERVED_36",
            "1",
            "1_REVERSED",
            "GB_GR",
            "BG_RG",
            "32_AS_8",
            "32_AS_8_8",
            "5_9_9_9_SHAREDEXP",
            "8_8_8",
            "16_16_16",
            "16_16_16_FLOAT",
            "32_32_32",
            "32_32_32_FLOAT",
        ]
    )
)
DATA_FORMAT_NUMBERS: Final = {name: number for number, name in DATA_FORMATS.items()}


class NumberFormat(IntEnum):
    NORM = 0
    INT = 1
    SCALED = 2


class FetchType(IntEnum):
    VERTEX_DATA = 0
    INSTANCE_DATA = 1
    NO_INDEX_OFFSET = 2


@dataclass(slots=True)
class TextureFetch:
    opcode: str
    register: int = 0
    swizzle: Swizzle = XYZW  # What each channel of `register` gets, of the texel.
    source: int = 0
    source_swizzle: Swizzle = XYZW
    resource: int = 0
    sampler: int = 0
    normalized: int = 0b1111  # A bit for each coordinate that runs from 0 to 1.
    offsets: tuple[int, ...] = (0, 0, 0)  # Signed, in half texels.
    lod_bias: int = 0  # Signed, with three bits of fraction.
    modifier: int = 0  # INST_MOD: the channel of a gather, or 1 for fine gradients.
    relative: bool = False  # Both add the loop index.
    source_relative: bool = False
    whole_quad: bool = False
    alt_const: bool = False
    resource_index: int = 0  # 1 adds CF_IDX0, and 2 adds CF_IDX1.
    sampler_index: int = 0
    location: Location | None = field(default=None, compare=False)


@dataclass(slots=True)
class VertexFetch:
    """Reads at the source times the resource's stride, plus `offset` bytes."""

    opcode: str = "VFETCH"
    register: int = 0
    swizzle: Swizzle = XYZW
    source: int = 0
    source_channel: int = 0
    resource: int = 0
    offset: int = 0
    fetch_type: FetchType = FetchType.NO_INDEX_OFFSET
    use_resource_format: bool = False  # The next four are then ignored.
    data_format: int = 0
    number_format: NumberFormat = NumberFormat.NORM
    signed: bool = False
    no_zero: bool = False  # SRF_MODE_ALL: how the least signed number is normalized.
    endian_swap: int = 0
    no_stride: bool = False
    mega_fetch: bool = False  # Not on Cayman, like the next.
    mega_fetch_count: int = 0  # Bytes, less one.
    relative: bool = False
    source_relative: bool = False
    whole_quad: bool = False
    alt_const: bool = False
    resource_index: int = 0
    source_channel_y: int = 0  # This and the next three are Cayman's.
    structured: int = 0
    lds_request: bool = False
    coalesced: bool = False
    location: Location | None = field(default=None, compare=False)


@dataclass(slots=True)
class MemoryRead:
    """Reads element `array_base`, plus the source if `indexed`. From R700 on."""

    opcode: str = "READ_SCRATCH"
    register: int = 0
    swizzle: Swizzle = XYZW
    source: int = 0
    source_channel: int = 0
    indexed: bool = False
    array_base: int = 0
    array_size: int = 0  # The last element.
    element_size: int = 3  # Dwords, less one.
    burst: int = 1
    uncached: bool = True
    data_format: int = DATA_FORMAT_NUMBERS["32_32_32_32"]
    number_format: NumberFormat = NumberFormat.INT
    signed: bool = False
    no_zero: bool = False
    endian_swap: int = 0
    relative: bool = False
    source_relative: bool = False
    whole_quad: bool = False
    location: Location | None = field(default=None, compare=False)


@dataclass(slots=True)
class GlobalShare:
    """An access to the global data share, in a GDS clause. Mesa keeps atomic counters there."""

    opcode: str
    register: int = 0
    swizzle: Swizzle = XYZW
    source: int = 0
    source_swizzle: Swizzle = (0, 1, 2)  # The address, and two operands.
    second_source: int = 0
    uav: int = 0
    uav_index: int = 0
    alloc_consume: bool = False
    broadcast_first: bool = False
    relative_mode: int = 0
    source_relative_mode: int = 0
    location: Location | None = field(default=None, compare=False)


Fetch = TextureFetch | VertexFetch | MemoryRead | GlobalShare
