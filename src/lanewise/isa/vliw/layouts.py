"""Where the fields of control-flow and fetch instructions lie, in each of the four encodings."""

from __future__ import annotations

from dataclasses import fields
from enum import IntEnum
from functools import cache
from typing import Any, Final, NamedTuple

from lanewise.errors import InputError
from lanewise.isa.vliw import opcodes
from lanewise.isa.vliw.control import (
    AluClause,
    Condition,
    Export,
    ExportKind,
    FetchClause,
    Flow,
    MemoryWrite,
    RatWrite,
)
from lanewise.isa.vliw.fetch import (
    FetchType,
    GlobalShare,
    MemoryRead,
    NumberFormat,
    TextureFetch,
    VertexFetch,
)
from lanewise.isa.vliw.traits import Encoding

MEMORY_INSTRUCTION: Final = 2  # The fetch opcode of every `MemoryRead` and `GlobalShare`.
GLOBAL_SHARE: Final = 4  # Where a `MemoryRead` has its own opcode.
ALU_EXTENDED: Final = 0xC

# A line opens with the encodings that it holds for: 6, 7, e or c. A field is its name, its lowest
# bit counted over the whole instruction, and its width unless that is 1.
_ENDINGS = """
    67 end_of_program:53 valid_pixel_mode:54 barrier:63
    e end_of_program:53
    ec valid_pixel_mode:52 barrier:63
"""
_WRITES = f"""{_ENDINGS}
    67ec register:15:7 relative:22 index_register:23:7 element_size:30:2 mark:62
    67 burst:49:4
    ec burst:48:4
"""
_BUFFER_WRITES = f"{_WRITES} 67ec indexed:13 acknowledge:14 array_size:32:12 mask:44:4"
_FETCHES = """
    67ec whole_quad:7 source:16:7 source_relative:23 register:32:7 relative:39 swizzle:41:12
"""
_FORMATTED = f"""{_FETCHES}
    67ec source_channel:24:2 data_format:54:6 number_format:60:2 signed:62 no_zero:63
    67ec endian_swap:80:2
"""
_FIELDS: Final[dict[type, str]] = {
    AluClause: "67ec alt_const:57 whole_quad_mode:62 barrier:63",
    FetchClause: f"{_ENDINGS} 67ec whole_quad_mode:62",
    Flow: f"""{_ENDINGS}
        67ec pop_count:32:3 constant:35:5 condition:40:2 whole_quad_mode:62
        67 count:42:3 call_count:45:6
        ec count:42:6""",
    # Cayman ends only with END, but LLVM sets the bit on its last export all the same.
    Export: f"{_WRITES} 67ec base:0:13 kind:13:2 swizzle:32:12\n c end_of_program:53",
    MemoryWrite: f"{_BUFFER_WRITES} array_base:0:13",
    RatWrite: f"{_BUFFER_WRITES} rat:0:4 rat_index:11:2",
    TextureFetch: f"""{_FETCHES}
        67ec resource:8:8 lod_bias:53:7 normalized:60:4 offsets:64:15 sampler:79:5
        67ec source_swizzle:84:12
        7ec alt_const:24
        ec modifier:5:2 resource_index:25:2 sampler_index:27:2""",
    VertexFetch: f"""{_FORMATTED}
        67ec fetch_type:5:2 resource:8:8 use_resource_format:53 offset:64:16 no_stride:82
        67e mega_fetch_count:26:6 mega_fetch:83
        7ec alt_const:84
        ec resource_index:85:2
        c source_channel_y:26:2 structured:28:2 lds_request:30 coalesced:31""",
    MemoryRead: f"""{_FORMATTED}
        7ec element_size:5:2 uncached:11 indexed:12 burst:26:4 array_base:64:13 array_size:84:12""",
    GlobalShare: """
        ec source:11:7 source_relative_mode:18:2 source_swizzle:20:9 register:32:7
        ec relative_mode:39:2 second_source:48:7 uav_index:56:2 uav:58:4 alloc_consume:62
        ec broadcast_first:63 swizzle:64:12""",
}
OPCODES: Final[dict[type, tuple[dict[str, int], ...]]] = {
    AluClause: opcodes.ALU_CLAUSE_OPCODES,
    FetchClause: opcodes.FETCH_CLAUSE_OPCODES,
    Flow: opcodes.FLOW_OPCODES,
    Export: opcodes.EXPORT_OPCODES,
    MemoryWrite: opcodes.MEMORY_WRITE_OPCODES,
    RatWrite: opcodes.RAT_OPCODES,
    TextureFetch: opcodes.TEXTURE_OPCODES,
    VertexFetch: opcodes.VERTEX_OPCODES,
    MemoryRead: opcodes.MEMORY_READ_OPCODES,
    GlobalShare: opcodes.GLOBAL_SHARE_OPCODES,
}
ENUMS: Final[dict[str, type[IntEnum]]] = {
    "condition": Condition,
    "kind": ExportKind,
    "fetch_type": FetchType,
    "number_format": NumberFormat,
}
# The encoder and the decoder see to these themselves.
_STRUCTURAL: Final = frozenset(
    ("opcode", "operation", "done", "target", "packets", "locks", "fetches", "location")
)
_DEFAULTS: Final = {
    kind: {field.name: field.default for field in fields(kind) if field.name not in _STRUCTURAL}
    for kind in _FIELDS
}


class Field(NamedTuple):
    name: str
    shift: int
    width: int

    def to_bits(self, value: Any) -> int:
        if self.name.endswith("swizzle"):
            return sum(self._fit(part, 0, 3) << 3 * n for n, part in enumerate(value))
        if self.name == "offsets":
            return sum(self._fit(part, -16, 5) << 5 * n for n, part in enumerate(value))
        if self.name == "burst":
            return (self._fit(value, 1, self.width) - 1) % (1 << self.width)
        return self._fit(value, -64 if self.name == "lod_bias" else 0, self.width)

    def from_bits(self, bits: int) -> Any:
        if self.name.endswith("swizzle"):
            return tuple(bits >> shift & 7 for shift in range(0, self.width, 3))
        if self.name == "offsets":
            return tuple((bits >> shift & 31 ^ 16) - 16 for shift in (0, 5, 10))
        if self.name == "lod_bias":
            return (bits ^ 64) - 64
        if self.name in ENUMS:
            return ENUMS[self.name](bits)
        return bool(bits) if self.width == 1 else bits + (self.name == "burst")

    def _fit(self, value: int, least: int, width: int) -> int:
        return fit(self.name, value, width, least)


def fit(name: str, value: int, width: int, least: int = 0) -> int:
    most = least + (1 << width) - 1
    if not least <= value <= most:
        raise InputError(f"{name} must be from {least} to {most}, not {value}")
    return value % (1 << width)


@cache
def layout(kind: type, encoding: Encoding) -> dict[str, Field]:
    found = {}
    for line in filter(str.strip, _FIELDS[kind].splitlines()):
        encodings, *entries = line.split()
        if "67ec"[encoding] in encodings:
            for entry in entries:
                name, shift, width = [*entry.split(":"), "1"][:3]
                found[name] = Field(name, int(shift), int(width))
    return found


def defaults(kind: type) -> dict[str, Any]:
    return _DEFAULTS[kind]


def pack(item: Any, encoding: Encoding) -> int:
    """All but the opcode, and the address and length of a clause."""
    kind: type = type(item)
    known, word = layout(kind, encoding), 0
    for name, default in defaults(kind).items():
        value = getattr(item, name)
        if name in known:
            word |= known[name].to_bits(value) << known[name].shift
        elif value != default:
            raise InputError(f"{encoding.name.title()} has no {name}")
    return word


def unpack(kind: type, word: int, encoding: Encoding) -> tuple[dict[str, Any], int]:
    """The fields, and the bits that are in none of them."""
    values = {}
    for name, field in layout(kind, encoding).items():
        bits = word >> field.shift & (1 << field.width) - 1
        try:
            values[name] = field.from_bits(bits)
        except ValueError:
            raise InputError(f"there is no {name} {bits}") from None
        word ^= bits << field.shift
    return values, word


def opcode_shift(encoding: Encoding) -> int:
    """Of a control-flow instruction that is no ALU clause. The field reaches to bit 61."""
    return 54 if encoding >= Encoding.EVERGREEN else 55
