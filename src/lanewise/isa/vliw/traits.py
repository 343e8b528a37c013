"""What sets the VLIW chips apart from one another."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Final, NamedTuple

GPRS: Final = 128  # That an instruction can name.
CLAUSE_TEMPORARIES: Final = 4  # The last GPRs: they cost a wave nothing, and die with the clause.
ALU_CLAUSE_SLOTS: Final = 128  # An instruction takes one, and so does a pair of literals.
PACKET_LITERALS: Final = 4


class Encoding(IntEnum):
    R600 = 0
    R700 = 1
    EVERGREEN = 2  # And all of Northern Islands but Cayman.
    CAYMAN = 3


@dataclass(frozen=True, slots=True)
class Traits:
    """Counts are for the whole chip, and for the first of its products, unless they say not."""

    encoding: Encoding
    slots: int = 5
    wave_size: int = 64  # A SIMD has a quarter as many lanes.
    simds: int = 0
    texture_units: int = 0
    rops: int = 0
    waves: int = 0  # The most that the sequencers can track.
    gpr_pool: int = 256  # For each SIMD.
    stack_pool: int = 256  # Entries, for each SIMD.
    fetch_clause_size: int = 16
    kcache_locks: int = 2  # A third and a fourth cost an ALU_EXTENDED before the clause.
    constant_ports: int = 2  # Each reads half a register. R600's four read a channel each.
    lds_bytes: int = 0
    has_compute: bool = False  # RATs, LDS instructions, barriers and atomics.
    has_doubles: bool = False
    has_fma: bool = False
    has_vertex_cache: bool = True  # Without one, vertex fetches go through the texture cache.
    interpolates_in_shader: bool = False  # With INTERP_XY; before that, inputs come in GPRs.
    has_end_bit: bool = True  # Cayman ends with the instruction END instead.
    sine_takes_radians: bool = False  # And not turns.
    relative_write_hazard: bool = False  # A packet must pass before the GPR is read again.
    push_before_bug: bool = False  # ALU_PUSH_BEFORE fails at the edge of a stack entry.

    @property
    def has_trans_slot(self) -> bool:
        return self.slots == 5

    @property
    def stack_entry_size(self) -> int:
        """How many pushes an entry holds. A loop takes a whole one."""
        return 4 if self.wave_size == 64 else 8


class Chip(NamedTuple):
    name: str
    architecture: str
    elf_mach: int
    code_names: str
    products: str
    traits: Traits


_R600 = Traits(Encoding.R600, fetch_clause_size=8, constant_ports=4, sine_takes_radians=True)
_R700 = Traits(Encoding.R700)
_EVERGREEN = Traits(
    Encoding.EVERGREEN,
    kcache_locks=4,
    lds_bytes=32768,
    has_compute=True,
    interpolates_in_shader=True,
)
_CAYMAN = replace(_EVERGREEN, encoding=Encoding.CAYMAN, slots=4, has_end_bit=False)

# Name, family, ELF machine, code names, products.
_NAMES = (
    ("r600", _R600, 1, "", "HD 2900 XT, HD 2900"),
    ("rv610", _R600, 3, "rv620 rs780 rs880", "HD 2400, HD 3450, HD 3200, HD 4200"),
    ("rv630", _R600, 2, "r630 rv635", "HD 2600, HD 3650"),
    ("rv670", _R600, 4, "", "HD 3870, HD 3850"),
    ("rv710", _R700, 5, "", "HD 4550, HD 4350"),
    ("rv730", _R700, 6, "", "HD 4670, HD 4650"),
    ("rv770", _R700, 7, "rv740 rv790", "HD 4870, HD 4890, HD 4850, HD 4770"),
    ("cedar", _EVERGREEN, 8, "palm", "HD 5450, HD 6310"),
    ("redwood", _EVERGREEN, 11, "", "HD 5670, HD 5570"),
    ("juniper", _EVERGREEN, 10, "", "HD 5770, HD 5750, HD 6770"),
    ("cypress", _EVERGREEN, 9, "hemlock", "HD 5870, HD 5850, HD 5970"),
    ("sumo", _EVERGREEN, 12, "sumo2", "HD 6550D, HD 6530D"),
    ("caicos", _EVERGREEN, 14, "", "HD 6450"),
    ("turks", _EVERGREEN, 16, "", "HD 6670, HD 6570"),
    ("barts", _EVERGREEN, 13, "", "HD 6870, HD 6850"),
    ("cayman", _CAYMAN, 15, "aruba", "HD 6970, HD 6950, HD 6990, HD 7660D"),
)

# Wave size, SIMDs, texture units, ROPs, waves, GPR pool, stack pool, and what else is so.
_RESOURCES = {
    "r600": (64, 4, 16, 16, 192, 256, 256, "vertex-cache relative-hazard"),
    "rv610": (16, 2, 4, 4, 192, 128, 128, "relative-hazard"),
    "rv630": (32, 3, 8, 4, 192, 128, 128, "vertex-cache relative-hazard"),
    "rv670": (64, 4, 16, 16, 192, 192, 256, "vertex-cache doubles"),
    "rv710": (32, 2, 8, 4, 192, 256, 256, ""),
    "rv730": (32, 8, 32, 8, 248, 128, 256, "vertex-cache"),
    "rv770": (64, 10, 40, 16, 248, 256, 512, "vertex-cache doubles relative-hazard"),
    "cedar": (32, 2, 8, 4, 192, 256, 256, "push-bug"),
    "redwood": (64, 5, 20, 8, 248, 256, 256, "vertex-cache push-bug"),
    "juniper": (64, 10, 40, 16, 248, 256, 512, "vertex-cache"),
    "cypress": (64, 20, 80, 32, 496, 256, 512, "vertex-cache doubles fma"),
    "sumo": (64, 5, 20, 8, 248, 256, 256, "push-bug"),
    "caicos": (64, 2, 8, 4, 192, 256, 256, "push-bug"),
    "turks": (64, 6, 24, 8, 248, 256, 256, "vertex-cache push-bug"),
    "barts": (64, 14, 56, 32, 496, 256, 512, "vertex-cache push-bug"),
    "cayman": (64, 24, 96, 32, 512, 256, 512, "doubles fma"),
}


def _traits(name: str, family: Traits) -> Traits:
    wave_size, simds, texture_units, rops, waves, gprs, stack, listed = _RESOURCES[name]
    has = listed.split()
    return replace(
        family,
        wave_size=wave_size,
        simds=simds,
        texture_units=texture_units,
        rops=rops,
        waves=waves,
        gpr_pool=gprs,
        stack_pool=stack,
        has_vertex_cache="vertex-cache" in has,
        has_doubles="doubles" in has,
        has_fma="fma" in has,
        relative_write_hazard="relative-hazard" in has,
        push_before_bug="push-bug" in has,
    )


_ARCHITECTURES = ("TeraScale 1", "TeraScale 1", "TeraScale 2", "TeraScale 3")

CHIPS: Final = tuple(
    Chip(name, _ARCHITECTURES[family.encoding], mach, code_names, products, _traits(name, family))
    for name, family, mach, code_names, products in _NAMES
)
