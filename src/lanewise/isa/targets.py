"""Every chip: its names, its resources and its features."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from lanewise.errors import InputError
from lanewise.isa.features import Feature
from lanewise.isa.vliw.traits import CHIPS, GPRS, Chip, Traits

__all__ = ["DEFAULT_TARGET", "GCN_TARGETS", "TARGETS", "Feature", "Target", "find_target"]

DEFAULT_TARGET = "gfx1030"


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Target:
    """One chip. There is one object for each, so targets compare and hash by identity."""

    name: str
    generation: int  # 2 to 5 for the VLIW chips.
    family: str  # Chips of one family share their encodings: "r700", "gfx6", "gfx10.3"...
    architecture: str = ""
    code_names: tuple[str, ...] = ()
    products: tuple[str, ...] = ()
    elf_mach: int = 0
    compute_units: int = 0  # Of the first product.
    wave_sizes: tuple[int, ...] = (64,)  # The default comes first.
    simds_per_cu: int = 4
    waves_per_simd: int = 10
    vgpr_file_wave64: int = 256
    vgpr_granule_wave64: int = 4
    addressable_vgprs: int = 256
    sgpr_file: int | None = 512  # None where every wave has a full set.
    sgpr_granule: int = 8
    addressable_sgprs: int = 104
    lds_bytes: int = 65536  # The most that one workgroup can have.
    lds_granule: int = 512
    constant_bus_reads: int = 1
    nsa_addresses: int = 0  # The most separate address operands of an image instruction.
    features: frozenset[Feature] = field(default_factory=frozenset)
    vliw: Traits | None = None  # None from GCN on.

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return find_target, (self.name,)

    def has(self, feature: Feature) -> bool:
        return feature in self.features

    @property
    def default_wave(self) -> int:
        return self.wave_sizes[0]

    @property
    def aliases(self) -> tuple[str, ...]:
        return self.code_names + self.products

    @property
    def resident_work_items(self) -> int:
        """How many work-items the whole chip holds at once, at its default wave size."""
        return self.compute_units * self.simds_per_cu * self.waves_per_simd * self.default_wave

    def vgpr_file(self, wave_size: int) -> int:
        """The VGPRs that the waves of one SIMD share."""
        return self.vgpr_file_wave64 * 64 // wave_size

    def vgpr_granule(self, wave_size: int) -> int:
        return self.vgpr_granule_wave64 * 64 // wave_size


# A feature belongs to every generation from the first to the last of its span.
_SPANS = {
    (6, 6): """SMEM_READ_SGPR_HAZARD STORE_DATA_LOCKED FRACT_BUG DIV_SCALE_FLAG_BUG
        LDS_NEGATIVE_BASE_BUG""",
    (6, 7): "BUFFER_ADDR64 SMEM_CORRUPTS_VCCZ SOFFSET_UNCHECKED",
    (6, 8): "LDS_NEEDS_M0",
    (6, 9): "MANUAL_WAIT_STATES CMPX_WRITES_MASK MAD_F32 TRIG_REDUCED_RANGE",
    (6, 11): "IEEE_MODE",
    (7, 9): "WIDE_STORE_DATA_HAZARD",
    (7, 12): "FLAT_INSTS MAD_64_32 ROUND_F64 DS_128 DWORDX3_ACCESS",
    (8, 8): "TYPED_BUFFER_SIZE_IN_BYTES",
    (8, 9): "DPP_WAVE_SHIFTS DPP_WAIT_STATES",
    (8, 10): "SDWA",
    (8, 12): "DPP INSTS_16BIT INLINE_INVERSE_TWO_PI SCALAR_COMPARE_64 BPERMUTE",
    (9, 10): "SDWA_SCALAR",
    (9, 12): """PACKED_MATH OP_SEL ADD_NO_CARRY THREE_OPERAND_INTEGER SCALAR_MUL_HI GLOBAL_INSTS
        SCRATCH_INSTS D16_LOADS UNALIGNED_ACCESS FAST_FMA_F32 APERTURE_REGISTERS
        SMEM_OFFSET_AND_REGISTER""",
    (10, 10): "SHADER_ARRAY_CACHE",
    (10, 12): """VOP3_LITERAL DPP8 NSA NULL_REGISTER PERMLANE16 FMA_MIX FMAC_F32 STORE_COUNTER
        WORKGROUP_PROCESSOR INSTRUCTION_PREFETCH VECTOR_XNOR IMAGE_DIM""",
    (11, 11): """VALU_PARTIAL_FORWARDING_HAZARD VALU_MASK_WRITE_HAZARD HALF_REGISTER_NAMES
        MAD_64_OVERLAP_BUG""",
    (11, 12): """VOP3_DPP TRUE16 PARTIAL_NSA DUAL_ISSUE DELAY_ALU DOT_PRODUCTS PERMLANE64
        ARCHITECTED_SCRATCH PACKED_LOCAL_IDS VCMPX_PERMLANE_HAZARD LDS_DIRECT_HAZARD
        SCRATCH_OFFSET_ONLY PARAMETER_LOADS PRIMITIVE_SHADERS""",
    (12, 12): """SCALAR_FLOAT SCALAR_SUBDWORD_LOADS SPLIT_COUNTERS SPLIT_BARRIERS DPP_SCALAR_SOURCE
        ARCHITECTED_GROUP_IDS VALU_READ_SGPR_HAZARD LOADS_WRITE_OUT_OF_ORDER CACHE_SCOPES
        SOFFSET_NEEDS_REGISTER SPLIT_IMAGE_FORMATS COMPACT_VERTEX_INPUTS""",
}
_RDNA1_ONLY = """MAD_F32 XNACK VMEM_TO_SCALAR_WRITE_HAZARD SMEM_TO_VECTOR_WRITE_HAZARD
    VCMPX_PERMLANE_HAZARD VCMPX_EXEC_WAR_HAZARD LDS_BRANCH_VMEM_WAR_HAZARD NSA_TO_VMEM_HAZARD
    FP_ATOMIC_TO_DENORM_MODE_HAZARD BRANCH_OFFSET_3F_BUG FLAT_OFFSET_BUG
    NEGATIVE_SCRATCH_OFFSET_BUG LDS_MISALIGNED_BUG"""
_RDNA2_ONLY = "DOT_PRODUCTS SCRATCH_OFFSET_ONLY"


def _features(names: str) -> frozenset[Feature]:
    return frozenset(Feature[name] for name in names.split())


def _family(like: Target, family: str, architecture: str, extra: str = "") -> Target:
    generation = int(family.removeprefix("gfx").split(".")[0])
    spanned = [names for (first, last), names in _SPANS.items() if first <= generation <= last]
    features = _features(" ".join([*spanned, extra]))
    return replace(
        like, generation=generation, family=family, architecture=architecture, features=features
    )


_SOUTHERN_ISLANDS = Target("", 0, "")
_VOLCANIC = replace(_SOUTHERN_ISLANDS, sgpr_file=800, sgpr_granule=16, addressable_sgprs=102)
_NAVI1 = replace(
    _SOUTHERN_ISLANDS,
    wave_sizes=(32, 64),
    simds_per_cu=2,
    waves_per_simd=20,
    vgpr_file_wave64=512,
    sgpr_file=None,
    addressable_sgprs=106,
    constant_bus_reads=2,
    nsa_addresses=5,
)
_NAVI2 = replace(_NAVI1, waves_per_simd=16, vgpr_granule_wave64=8)
_NAVI3 = replace(_NAVI2, vgpr_file_wave64=768, vgpr_granule_wave64=12)

_GCN1 = _family(replace(_SOUTHERN_ISLANDS, lds_bytes=32768, lds_granule=256), "gfx6", "GCN 1")
_GCN2 = _family(_SOUTHERN_ISLANDS, "gfx7", "GCN 2")
_GCN3 = _family(_VOLCANIC, "gfx8", "GCN 3")
_TONGA = _family(replace(_VOLCANIC, addressable_sgprs=96), "gfx8", "GCN 3", "SGPR_INIT_BUG")
_GCN5 = _family(_VOLCANIC, "gfx9", "GCN 5", "XNACK")
_RDNA1 = _family(_NAVI1, "gfx10", "RDNA 1", _RDNA1_ONLY)
_RDNA2 = _family(replace(_NAVI2, nsa_addresses=13), "gfx10.3", "RDNA 2", _RDNA2_ONLY)
_RDNA3 = _family(_NAVI2, "gfx11", "RDNA 3", "VALU_TRANS_USE_HAZARD")
_RDNA3_BIG = _family(_NAVI3, "gfx11", "RDNA 3", "VALU_TRANS_USE_HAZARD")
_RDNA35 = _family(_NAVI2, "gfx11", "RDNA 3.5", "SCALAR_FLOAT DPP_SCALAR_SOURCE")
_RDNA35_BIG = _family(_NAVI3, "gfx11", "RDNA 3.5", "SCALAR_FLOAT DPP_SCALAR_SOURCE")
_RDNA4 = _family(_NAVI3, "gfx12", "RDNA 4")
_NAVI31 = "USER_SGPR_INIT_BUG"
_VEGA20 = "FMA_MIX FMAC_F32 VECTOR_XNOR DOT_PRODUCTS SRAM_ECC"

# Name, family, ELF machine, compute units, code names, products, features beyond the family's.
_CHIPS = (
    ("gfx600", _GCN1, 0x20, 32, "tahiti", "HD 7970, HD 7950, R9 280X", "FAST_FMA_F32"),
    ("gfx601", _GCN1, 0x21, 20, "pitcairn verde", "HD 7870, HD 7850, HD 7770, R9 270X", ""),
    ("gfx602", _GCN1, 0x3A, 6, "oland hainan", "R7 250, R7 240", ""),
    ("gfx700", _GCN2, 0x22, 8, "kaveri", "A10-7850K", ""),
    ("gfx701", _GCN2, 0x23, 44, "hawaii", "FirePro W9100", "FAST_FMA_F32"),
    ("gfx702", _GCN2, 0x24, 44, "", "R9 290X, R9 290, R9 390X, R9 390", "FAST_FMA_F32"),
    ("gfx703", _GCN2, 0x25, 2, "kabini mullins", "A4-5000", "INTERPOLATION_OVERLAP_BUG"),
    ("gfx704", _GCN2, 0x26, 14, "bonaire", "HD 7790, R7 260X", ""),
    ("gfx705", _GCN2, 0x3B, 2, "godavari", "", "INTERPOLATION_OVERLAP_BUG"),
    ("gfx801", _GCN3, 0x28, 8, "carrizo", "FX-8800P", "FAST_FMA_F32 XNACK"),
    ("gfx802", _TONGA, 0x29, 28, "tonga iceland", "R9 285, R9 380", ""),
    ("gfx803", _GCN3, 0x2A, 36, "polaris10 polaris11 fiji", "RX 580, RX 480, RX 570, R9 Fury", ""),
    ("gfx805", _TONGA, 0x3C, 32, "tongapro", "FirePro S7150", ""),
    ("gfx810", _GCN3, 0x2B, 3, "stoney", "A9-9410", "XNACK INTERPOLATION_OVERLAP_BUG"),
    ("gfx900", _GCN5, 0x2C, 64, "vega10", "RX Vega 64, RX Vega 56", "MAD_MIX"),
    ("gfx902", _GCN5, 0x2D, 11, "raven", "Ryzen 5 2400G", "MAD_MIX"),
    ("gfx904", _GCN5, 0x2E, 20, "vega12", "Pro Vega 20", "FMA_MIX"),
    ("gfx906", _GCN5, 0x2F, 60, "vega20", "Radeon VII, MI50, MI60", _VEGA20),
    ("gfx909", _GCN5, 0x31, 3, "raven2", "Athlon 3000G", "MAD_MIX"),
    ("gfx90c", _GCN5, 0x32, 8, "renoir cezanne", "Ryzen 7 4700G, Ryzen 7 5700G", "MAD_MIX"),
    ("gfx1010", _RDNA1, 0x33, 40, "navi10", "RX 5700 XT, RX 5700, RX 5600 XT", ""),
    ("gfx1011", _RDNA1, 0x34, 40, "navi12", "Pro 5600M, Pro V520", "DOT_PRODUCTS"),
    ("gfx1012", _RDNA1, 0x35, 22, "navi14", "RX 5500 XT, RX 5500", "DOT_PRODUCTS"),
    ("gfx1013", _RDNA1, 0x42, 24, "cyanskillfish", "BC-250", ""),
    ("gfx1030", _RDNA2, 0x36, 80, "navi21", "RX 6900 XT, RX 6950 XT, RX 6800 XT, RX 6800", ""),
    ("gfx1031", _RDNA2, 0x37, 40, "navi22", "RX 6700 XT, RX 6750 XT, RX 6700", ""),
    ("gfx1032", _RDNA2, 0x38, 32, "navi23", "RX 6600 XT, RX 6650 XT, RX 6600", ""),
    ("gfx1033", _RDNA2, 0x39, 8, "vangogh", "Steam Deck", ""),
    ("gfx1034", _RDNA2, 0x3E, 16, "navi24", "RX 6500 XT, RX 6400", ""),
    ("gfx1035", _RDNA2, 0x3D, 12, "rembrandt", "680M, 660M", ""),
    ("gfx1036", _RDNA2, 0x45, 2, "raphael", "Ryzen 9 7950X", ""),
    ("gfx1100", _RDNA3_BIG, 0x41, 96, "navi31", "RX 7900 XTX, RX 7900 XT, RX 7900 GRE", _NAVI31),
    ("gfx1101", _RDNA3_BIG, 0x46, 60, "navi32", "RX 7800 XT, RX 7700 XT", ""),
    ("gfx1102", _RDNA3, 0x47, 32, "navi33", "RX 7600, RX 7600 XT", _NAVI31),
    ("gfx1103", _RDNA3, 0x44, 12, "phoenix", "780M, 760M", ""),
    ("gfx1150", _RDNA35, 0x43, 16, "strixpoint", "890M, 880M", ""),
    ("gfx1151", _RDNA35_BIG, 0x4A, 40, "strixhalo", "8060S, 8050S", ""),
    ("gfx1152", _RDNA35, 0x55, 8, "krackan", "860M", ""),
    ("gfx1153", _RDNA35, 0x58, 2, "", "820M", ""),
    ("gfx1200", _RDNA4, 0x48, 32, "navi44", "RX 9060 XT", ""),
    ("gfx1201", _RDNA4, 0x4E, 64, "navi48", "RX 9070 XT, RX 9070", ""),
)

GCN_TARGETS: dict[str, Target] = {
    name: replace(
        family,
        name=name,
        elf_mach=mach,
        compute_units=units,
        code_names=tuple(code_names.split()),
        products=tuple(filter(None, products.split(", "))),
        features=family.features | _features(extra),
    )
    for name, family, mach, units, code_names, products, extra in _CHIPS
}


def _vliw_target(chip: Chip) -> Target:
    """Its compute units are its SIMDs, and its VGPRs have four channels."""
    traits = chip.traits
    return Target(
        chip.name,
        generation=2 + traits.encoding,
        family=traits.encoding.name.lower(),
        architecture=chip.architecture,
        code_names=tuple(chip.code_names.split()),
        products=tuple(chip.products.split(", ")),
        elf_mach=chip.elf_mach,
        compute_units=traits.simds,
        wave_sizes=(traits.wave_size,),
        simds_per_cu=1,
        waves_per_simd=min(-(-traits.waves // traits.simds), 32),
        vgpr_file_wave64=traits.gpr_pool * traits.wave_size // 64,
        vgpr_granule_wave64=1,
        addressable_vgprs=GPRS,
        sgpr_file=None,
        addressable_sgprs=0,
        lds_bytes=traits.lds_bytes,
        lds_granule=4,
        vliw=traits,
    )


TARGETS: dict[str, Target] = {chip.name: _vliw_target(chip) for chip in CHIPS} | GCN_TARGETS


def _search_key(name: str) -> str:
    return re.sub(r"\b(amd|ati\b|radeon)|[\s_-]", "", name.lower())


def find_target(name: str) -> Target:
    """The chip with this LLVM name, code name or product name, ignoring case and spacing."""
    if name in TARGETS:
        return TARGETS[name]
    known = {
        _search_key(alias): (alias, target)
        for target in TARGETS.values()
        for alias in (target.name, *target.aliases)
    }
    key = _search_key(name)
    if key in known:
        return known[key][1]

    import difflib

    near = [known[match][0] for match in difflib.get_close_matches(key, known)]
    hint = f"did you mean {' or '.join(near)}? " if near else ""
    raise InputError(f"unknown target '{name}': {hint}`lanewise targets` lists them all")
