"""LLVM's names for registers and for the values of fields, shared by the listing and the parser."""

from __future__ import annotations

from functools import cache

from lanewise.isa.formats.image import DIMENSIONS
from lanewise.isa.instruction import (
    EXEC,
    EXECZ,
    FLAT_SCRATCH,
    M0,
    NULL,
    PRIVATE_BASE,
    SCC,
    SHARED_BASE,
    VCC,
    VCCZ,
    Reg,
)
from lanewise.isa.opcodes import Opcode
from lanewise.isa.targets import Target

REGISTER_PAIRS = {VCC: "vcc", EXEC: "exec", FLAT_SCRATCH: "flat_scratch"}
ANY_SIZE_REGISTERS = {
    NULL: "null",
    SHARED_BASE: "src_shared_base",
    SHARED_BASE + 1: "src_shared_limit",
    PRIVATE_BASE: "src_private_base",
    PRIVATE_BASE + 1: "src_private_limit",
    VCCZ: "src_vccz",
    EXECZ: "src_execz",
    SCC: "src_scc",
}
SPECIAL_REGISTERS = {
    Reg(M0): "m0",
    **{Reg(number): name for number, name in ANY_SIZE_REGISTERS.items()},
    **{Reg(number, 2): name for number, name in REGISTER_PAIRS.items()},
    **{Reg(number): f"{name}_lo" for number, name in REGISTER_PAIRS.items()},
    **{Reg(number + 1): f"{name}_hi" for number, name in REGISTER_PAIRS.items()},
}

OUTPUT_MODIFIERS = {1: "mul:2", 2: "mul:4", 3: "div:2"}
PARAMETERS = ("p10", "p20", "p0")
DPP_CONTROLS = {
    **{0x100 + count: f"row_shl:{count}" for count in range(1, 16)},
    **{0x110 + count: f"row_shr:{count}" for count in range(1, 16)},
    **{0x120 + count: f"row_ror:{count}" for count in range(1, 16)},
    **{0x150 + lane: f"row_share:{lane}" for lane in range(16)},
    **{0x160 + mask: f"row_xmask:{mask}" for mask in range(16)},
    0x130: "wave_shl:1",
    0x134: "wave_rol:1",
    0x138: "wave_shr:1",
    0x13C: "wave_ror:1",
    0x140: "row_mirror",
    0x141: "row_half_mirror",
    0x142: "row_bcast:15",
    0x143: "row_bcast:31",
}
EXPORT_TARGETS = {
    **{index: f"mrt{index}" for index in range(8)},
    **{12 + index: f"pos{index}" for index in range(5)},
    **{32 + index: f"param{index}" for index in range(32)},
    8: "mrtz",
    9: "null",
    20: "prim",
    21: "dual_src_blend0",
    22: "dual_src_blend1",
}

_SELECTS = ("BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD")
ENUMERATIONS = {
    "dst_sel": _SELECTS,
    "src0_sel": _SELECTS,
    "src1_sel": _SELECTS,
    "dst_unused": ("UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"),
    "dim": tuple(f"SQ_RSRC_IMG_{name}" for name, _, _ in DIMENSIONS),
    "scope": ("SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"),
}

_SYSTEM_SCOPE = 3
_HINTS = {
    "LOAD": ("RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT"),
    "STORE": ("RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"),
    "ATOMIC": ("RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT"),
}


def temporal_hints(opcode: Opcode, scope: int) -> dict[int, str]:
    """The names of the values of GFX12's `th`."""
    access = next((flag.upper() for flag in ("atomic", "store") if flag in opcode.flags), "LOAD")
    hints = {value: f"TH_{access}_{name}" for value, name in enumerate(_HINTS[access]) if name}
    if scope == _SYSTEM_SCOPE and access != "ATOMIC":
        hints[3] = f"TH_{access}_BYPASS"
    return hints


_INTEGER = ("UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT")
_ANY = (*_INTEGER, "FLOAT")
_WIDE = ("UINT", "SINT", "FLOAT")
_GFX10_FORMATS = {
    "8": _INTEGER,
    "16": _ANY,
    "8_8": _INTEGER,
    "32": _WIDE,
    "16_16": _ANY,
    "10_11_11": _ANY,
    "11_11_10": _ANY,
    "10_10_10_2": _INTEGER,
    "2_10_10_10": _INTEGER,
    "8_8_8_8": _INTEGER,
    "32_32": _WIDE,
    "16_16_16_16": _ANY,
    "32_32_32": _WIDE,
    "32_32_32_32": _WIDE,
}
_GFX11_FORMATS = {
    **_GFX10_FORMATS,
    "10_11_11": ("FLOAT",),
    "11_11_10": ("FLOAT",),
    "10_10_10_2": ("UNORM", "SNORM", "UINT", "SINT"),
}


@cache
def buffer_formats(target: Target) -> dict[int, str]:
    """The names of the values of a typed buffer instruction's `format`."""
    if target.generation < 10:
        return {
            data | (7 if number == "FLOAT" else index) << 4: (
                f"BUF_DATA_FORMAT_{layout},BUF_NUM_FORMAT_{number}"
            )
            for data, layout in enumerate(["INVALID", *_GFX10_FORMATS])
            for index, number in enumerate(_ANY)
        }
    formats = _GFX10_FORMATS if target.generation == 10 else _GFX11_FORMATS
    names = [f"{layout}_{number}" for layout, numbers in formats.items() for number in numbers]
    return {value: f"BUF_FMT_{name}" for value, name in enumerate(["INVALID", *names])}
