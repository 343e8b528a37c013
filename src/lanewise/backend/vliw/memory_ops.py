"""IR ops for memory, textures and exports, between preparation and instruction selection.

Every argument is a dword, but for a kill's condition. An undefined one is a channel left out.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir.ops import CONVERGENT, READS, VARIES, WRITES, Op
from lanewise.isa.vliw.control import ExportKind


class Fetch(NamedTuple):
    resource: int
    size: int = 0  # In bytes; 0 for a texel in the resource's own format.
    offset: int = 0
    volatile: bool = False


class Rat(NamedTuple):
    number: int
    operation: str


class Lds(NamedTuple):
    opcode: str
    volatile: bool = False


class Row(NamedTuple):
    """Of scratch. The index is added."""

    first: int
    volatile: bool = False


class Column(NamedTuple):
    """An array of dwords in one channel of consecutive GPRs."""

    name: str
    number: int
    length: int
    channel: int


class Element(NamedTuple):
    """The index is added to `first`."""

    column: Column
    first: int
    volatile: bool = False


class Texture(NamedTuple):
    opcode: str
    resource: int
    sampler: int = 0
    normalized: int = 0  # A bit for each coordinate.
    offsets: tuple[int, ...] = (0, 0, 0)  # In texels.
    modifier: int = 0
    settings: tuple[str, ...] = ()  # Fetches that go first, each with four more arguments.
    volatile: bool = False


class Export(NamedTuple):
    kind: ExportKind
    base: int


CACHED = Op("cached", ">w", None, 0)  # attr: a constant buffer, and a dword of it.
CONSTANT_DATA = Op("constant_data", ">w", None, 0)  # Its global address.
FETCH = Op("fetch", "w>x", None, READS)  # attr: Fetch. Less than a dword is zero-extended.

# attr: Rat. The arguments are the four channels of the index, and then those of the data.
RAT_WRITE = Op("rat_write", "*>-", None, WRITES)
RAT_ATOMIC = Op("rat_atomic", "*>w", None, READS | WRITES | VARIES)
RETURN_INDEX = Op("return_index", ">w", None, VARIES)  # Where this lane's atomics answer.
AWAIT_WRITES = Op("await_writes", ">-", None, WRITES)

LDS_READ = Op("lds_read", "w>w", None, READS)  # attr: Lds, as for the next.
LDS_UPDATE = Op("lds_update", "w*>x", None, READS | WRITES | VARIES)

SCRATCH_READ = Op("scratch_read", "w>x", None, READS | VARIES)  # attr: Row. Gives b32x4.
SCRATCH_WRITE = Op("scratch_write", "wwwww>-", None, WRITES)
ARRAY_READ = Op("array_read", "w>w", None, READS | VARIES)  # attr: Element
ARRAY_WRITE = Op("array_write", "ww>-", None, WRITES)

# attr: Texture. Each takes four coordinates and gives b32x4. A query reads no texel.
TEXTURE = Op("texture", "*>x", None, READS)
TEXTURE_IN_QUAD = Op("texture_in_quad", "*>x", None, READS | CONVERGENT | VARIES)
TEXTURE_QUERY = Op("texture_query", "*>x", None, 0)
# Gives b32x4: t and s on the face that a direction hits, twice the major axis, and the face.
CUBE = Op("cube", "www>x", None, 0)

# Gives b32x2, from i and j. attr: the location, and 0 for x and y or 1 for z and w.
INTERPOLATE_PAIR = Op("interpolate_pair", "ww>x", None, VARIES)
INTERPOLATED = Op("interpolated", ">w", None, VARIES)  # By the launch. attr: its GPR and channel.
KILL = Op("kill", "p>-", None, WRITES)
EXPORT = Op("export", "wwww>-", None, WRITES)  # attr: Export
