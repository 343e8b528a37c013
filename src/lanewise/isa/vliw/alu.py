"""ALU instructions on physical registers, and the packets in which they issue together."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Final, NamedTuple

from lanewise.errors import Location

TRANS: Final = 4  # The slot t. Slots and channels x, y, z and w are 0 to 3.
SLOT_NAMES: Final = "xyzwt"


class Kind(IntEnum):
    """Where a source comes from, and so what its `number` is."""

    GPR = 0  # The register.
    KCACHE = 1  # 32 times the clause's lock, plus the register counted from that lock's start.
    CONSTANT_FILE = 2  # The register, of the 256 that R600 and R700 keep for Direct3D 9.
    LITERAL = 3  # The bits. `channel` is its place after the packet, or -1 for the first free.
    INLINE = 4  # The bits: one of `INLINE_CONSTANTS`.
    PV = 5  # Nothing. `channel` is the slot of the packet before.
    PS = 6  # Nothing.
    PARAMETER = 7  # The pixel shader's input, in LDS.
    SPECIAL = 8  # A `Special`.


class Special(IntEnum):
    """Sources of Evergreen and later, by the hardware's numbers. R700 has the doubles."""

    LDS_OQ_A = 219
    LDS_OQ_B = 220
    LDS_OQ_A_POP = 221
    LDS_OQ_B_POP = 222
    LDS_DIRECT_A = 223
    LDS_DIRECT_B = 224
    TIME_HI = 227
    TIME_LO = 228
    MASK_HI = 229
    MASK_LO = 230
    HW_WAVE_ID = 231
    SIMD_ID = 232
    SE_ID = 233
    HW_THREADGRP_ID = 234
    WAVE_ID_IN_GRP = 235
    NUM_THREADGRP_WAVES = 236
    HW_ALU_ODD = 237
    LOOP_IDX = 238
    PARAM_BASE_ADDR = 240
    NEW_PRIM_MASK = 241
    PRIM_MASK_HI = 242
    PRIM_MASK_LO = 243
    ONE_DBL_L = 244
    ONE_DBL_M = 245
    HALF_DBL_L = 246
    HALF_DBL_M = 247


# The bits of 0, 1.0, 1, -1 and 0.5, and the hardware's number for each.
INLINE_CONSTANTS: Final = {0: 248, 0x3F800000: 249, 1: 250, 0xFFFFFFFF: 251, 0x3F000000: 252}


class Source(NamedTuple):
    kind: Kind
    number: int = 0
    channel: int = 0
    neg: bool = False
    abs: bool = False  # An instruction with three sources has no room for it.
    relative: bool = False  # Adds what the instruction's `index_mode` names.


def constant(bits: int, neg: bool = False, abs: bool = False) -> Source:
    """An inline constant if there is one for the bits, and else a literal."""
    if bits in INLINE_CONSTANTS:
        return Source(Kind.INLINE, bits, 0, neg, abs)
    return Source(Kind.LITERAL, bits, -1, neg, abs)


class IndexMode(IntEnum):
    AR_X = 0
    AR_Y = 1  # Only R600 and R700 have more than AR.x.
    AR_Z = 2
    AR_W = 3
    LOOP = 4
    GLOBAL = 5
    GLOBAL_AR_X = 6


class Predicate(IntEnum):
    """The lanes in which an instruction runs, by their predicate bit."""

    OFF = 0
    ZERO = 2
    ONE = 3


@dataclass(slots=True)
class Alu:
    """What one slot does. In x, y, z and w, `channel` must be the slot."""

    opcode: str
    slot: int
    sources: tuple[Source, ...] = ()
    register: int = 0
    channel: int = 0
    write: bool = True  # One with three sources always writes, and an LDS instruction never.
    relative: bool = False
    clamp: bool = False
    omod: int = 0  # 1 doubles, 2 quadruples and 3 halves. Not with three sources.
    bank_swizzle: int = 0  # As encoded: see ports.py.
    index_mode: IndexMode = IndexMode.AR_X
    predicate: Predicate = Predicate.OFF
    update_predicate: bool = False
    update_exec_mask: bool = False
    lds_offset: int = 0  # Six bits: the dwords between the two addresses of an LDS_*_REL.
    spare_zeros: bool = False  # The fields of sources that it lacks name the constant 0, not R0.x.
    location: Location | None = field(default=None, compare=False)


@dataclass(slots=True)
class Packet:
    instructions: list[Alu]  # In the order of their slots.

    @property
    def literals(self) -> list[int]:
        """The dwords after the instructions, short of the padding to a whole pair."""
        placed: dict[int, int] = {}
        loose: list[int] = []
        for instruction in self.instructions:
            for source in instruction.sources:
                if source.kind is Kind.LITERAL:
                    if source.channel >= 0:
                        placed[source.channel] = source.number
                    else:
                        loose.append(source.number)
        for bits in loose:
            if bits not in placed.values():
                placed[min(set(range(len(placed) + 1)) - placed.keys())] = bits
        return [placed.get(place, 0) for place in range(max(placed, default=-1) + 1)]

    @property
    def size(self) -> int:
        """How many of its clause's slots it takes."""
        return len(self.instructions) + (len(self.literals) + 1) // 2
