"""IR ops that exist only between this back end's preparation and its instruction selection."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir.ops import CONVERGENT, READS, VARIES, WRITES, Op

ROW = 16  # The lanes that DPP reaches.


class Dpp(NamedTuple):
    control: int
    row_mask: int = 15


class Export(NamedTuple):
    target: int
    done: bool = False
    packed: bool = False  # Its first two dwords hold four half floats.


def quad_permute(*lanes: int) -> Dpp:
    return Dpp(sum(lane << 2 * index for index, lane in enumerate(lanes)))


def row_shift_right(lanes: int) -> Dpp:
    return Dpp(0x110 + lanes)


def row_xor(mask: int) -> Dpp:
    return quad_permute(*(lane ^ mask for lane in range(4))) if mask < 4 else Dpp(0x160 + mask)


def swizzle(keep: int = 31, force: int = 0, flip: int = 0) -> int:
    """Each lane reads lane `(own & keep | force) ^ flip`."""
    return keep | force << 5 | flip << 10


SWIZZLE_QUAD = 0x8000  # With the low bits of a quad permutation.
ROW_MIRROR, ROW_HALF_MIRROR, WAVE_SHIFT_RIGHT = Dpp(0x140), Dpp(0x141), Dpp(0x138)
BROADCAST_15, BROADCAST_31 = Dpp(0x142, 0b1010), Dpp(0x143, 0b1100)

# Switches every lane on. Gives its first argument in those that were on, and else its second.
ENTER_WHOLE_WAVE = Op("enter_whole_wave", "TT>T", None, CONVERGENT | WRITES | VARIES)
LEAVE_WHOLE_WAVE = Op("leave_whole_wave", "T>T", None, CONVERGENT | WRITES)
# Reads another lane of the row; attr: Dpp. A lane with none to read gets the second argument.
DPP = Op("dpp", "TT>T", None, CONVERGENT | VARIES)
# Reads the neighbouring row of 16; attr: a nibble for each lane, which says where in that row.
CROSS_ROW = Op("cross_row", "T>T", None, CONVERGENT)
# Reads the lane at a byte address; on RDNA, among the same 32.
PERMUTE = Op("permute", "Tw>T", None, CONVERGENT)
# Reads a lane by a fixed pattern, among the same 32; attr: the offset of `ds_swizzle_b32`.
SWIZZLE = Op("swizzle", "T>T", None, CONVERGENT | VARIES)
# Replaces one lane, given by attr, with a uniform value.
WRITE_LANE = Op("write_lane", "TT>T", None, CONVERGENT | VARIES)

BUFFER_OFFSET = Op("buffer_offset", "x>w", None, 0)  # `read_first` of a buffer drops it.
SAME_DESCRIPTOR = Op("same_descriptor", "TT>p", None, 0)

# A private array that lives in VGPRs; attr: its Variable. The index counts dwords, and is uniform.
ARRAY_BEGIN = Op("array_begin", ">-", None, WRITES)
ARRAY_LOAD = Op("array_load", "w>x", None, READS | VARIES)
ARRAY_STORE = Op("array_store", "w*>-", None, WRITES)

# Makes the shader start by turning on each quad's helpers. Gives the lanes that were on before.
ENTER_QUADS = Op("enter_quads", ">p", None, WRITES | CONVERGENT | VARIES)
# True unless the condition is known to be false in the lane's whole quad.
ANY_IN_QUAD = Op("any_in_quad", "p>p", None, CONVERGENT | VARIES)
# Sends four dwords to each `Export` in attr, in the lanes where the first argument holds.
EXPORT = Op("export", "p*>-", None, WRITES)
# Stores dwords to the attribute ring: its descriptor, the lane, the data. attr: the offset.
STORE_ATTRIBUTE = Op("store_attribute", "xw*>-", None, WRITES)
# What a primitive shader starts with: its counts, and the lane's primitive.
WAVE_INFO = Op("wave_info", ">w", None, 0)
PRIMITIVE = Op("primitive", ">w", None, VARIES)

# The face that a direction hits, the two coordinates on it, and twice the major axis.
CUBE_FACE = Op("cube_face", "FFF>F", None, 0)
CUBE_S = Op("cube_s", "FFF>F", None, 0)
CUBE_T = Op("cube_t", "FFF>F", None, 0)
CUBE_MAJOR = Op("cube_major", "FFF>F", None, 0)
