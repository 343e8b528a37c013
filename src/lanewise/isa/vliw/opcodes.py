"""Every opcode by name, with its number in each of the four encodings."""

from __future__ import annotations

from enum import Enum
from functools import cache
from typing import Final, NamedTuple

from lanewise.isa.vliw.traits import Encoding, Traits


class Unit(Enum):
    """The slots that can run an instruction."""

    ANY = "a"  # x, y, z, w or t.
    VECTOR = "v"  # x, y, z or w.
    TRANS = "t"
    PAIR = "2"  # x and y, or z and w, together.
    REDUCTION = "4"  # x, y, z and w together, each with sources of its own.
    REPLICATED = "r"  # The same in x, y and z, and in w too if the result is to go there.
    REPLICATED_4 = "R"  # The same in all four.


class AluOpcode(NamedTuple):
    name: str
    number: int  # For an LDS instruction, its LDS_OP.
    sources: int
    unit: Unit
    float_sources: bool  # So that neg and abs mean something.
    float_result: bool  # And clamp and omod.
    is_lds: bool = False

    @property
    def is_op3(self) -> bool:
        return self.sources == 3 and not self.is_lds


# Each group opens with its number of sources; `f` or `i` for their type and for the result's;
# and its `Unit` on R600, R700, Evergreen and Cayman, or `-`. A name has its number before
# Evergreen and its number from then on, in hexadecimal; or one number, if that is all it needs.
_ALU = """
2 ff aaaa ADD:0 MUL:1 MUL_IEEE:2 MAX:3 MIN:4 MAX_DX10:5 MIN_DX10:6 SETE:8 SETGT:9 SETGE:A SETNE:B
    PRED_SETE:20 PRED_SETGT:21 PRED_SETGE:22 PRED_SETNE:23 PRED_SET_POP:25 PRED_SETE_PUSH:28
    PRED_SETGT_PUSH:29 PRED_SETGE_PUSH:2A PRED_SETNE_PUSH:2B KILLE:2C KILLGT:2D KILLGE:2E KILLNE:2F
2 fi aaaa SETE_DX10:C SETGT_DX10:D SETGE_DX10:E SETNE_DX10:F
1 ff aaaa FRACT:10 TRUNC:11 CEIL:12 RNDNE:13 FLOOR:14 MOV:19 PRED_SET_INV:24 PRED_SET_RESTORE:27
0 ii aaaa NOP:1A PRED_SET_CLR:26
2 ii taaa ASHR_INT:70:15 LSHR_INT:71:16 LSHL_INT:72:17
2 ii aaaa PRED_SETGT_UINT:1E PRED_SETGE_UINT:1F AND_INT:30 OR_INT:31 XOR_INT:32 ADD_INT:34
    SUB_INT:35 MAX_INT:36 MIN_INT:37 MAX_UINT:38 MIN_UINT:39 SETE_INT:3A SETGT_INT:3B SETGE_INT:3C
    SETNE_INT:3D SETGT_UINT:3E SETGE_UINT:3F KILLGT_UINT:40 KILLGE_UINT:41 PRED_SETE_INT:42
    PRED_SETGT_INT:43 PRED_SETGE_INT:44 PRED_SETNE_INT:45 KILLE_INT:46 KILLGT_INT:47 KILLGE_INT:48
    KILLNE_INT:49 PRED_SETE_PUSH_INT:4A PRED_SETGT_PUSH_INT:4B PRED_SETGE_PUSH_INT:4C
    PRED_SETNE_PUSH_INT:4D PRED_SETLT_PUSH_INT:4E PRED_SETLE_PUSH_INT:4F
1 ii aaaa NOT_INT:33
1 ii vvvv MOVA_INT:18:CC
1 fi vv-- MOVA:15 MOVA_FLOOR:16
1 ii t--- MOVA_GPR_INT:60

1 fi ttav FLT_TO_INT:6B:50
1 fi tttv FLT_TO_UINT:79:9A
1 if tttv INT_TO_FLT:6C:9B UINT_TO_FLT:6D:9C
1 ff tttr EXP_IEEE:61:81 LOG_CLAMPED:62:82 LOG_IEEE:63:83 RECIP_CLAMPED:64:84 RECIP_FF:65:85
    RECIP_IEEE:66:86 RECIPSQRT_CLAMPED:67:87 RECIPSQRT_FF:68:88 RECIPSQRT_IEEE:69:89 SQRT_IEEE:6A:8A
    SIN:6E:8D COS:6F:8E
2 ii tttR MULLO_INT:73:8F MULHI_INT:74:90 MULLO_UINT:75:91 MULHI_UINT:76:92
1 ii ttt- RECIP_INT:77:93 RECIP_UINT:78:94
2 ff 4444 DOT4:50:BE DOT4_IEEE:51:BF CUBE:52:C0
1 ff 4444 MAX4:53:C1

1 ii --aa BFREV_INT:51
2 ii --aa ADDC_UINT:52 SUBB_UINT:53 SET_MODE:57 SET_LDS_SIZE:5A
0 ii --aa GROUP_BARRIER:54
0 ii --a- GROUP_SEQ_BEGIN:55 GROUP_SEQ_END:56 SET_CF_IDX0:58 SET_CF_IDX1:59
2 ii ---v MUL_INT24:5B MULHI_INT24:5C
1 fi ---v FLT_TO_INT_TRUNC:5D
2 ii --vv BFM_INT:A0 MULHI_UINT24:B2 MUL_UINT24:B5 SAD_ACCUM_PREV_UINT:CF
1 fi --vv FLT32_TO_FLT16:A2 FLT_TO_UINT4:AE FLT_TO_INT_RPI:B0 FLT_TO_INT_FLOOR:B1
1 if --vv FLT16_TO_FLT32:A3 UBYTE0_FLT:A4 UBYTE1_FLT:A5 UBYTE2_FLT:A6 UBYTE3_FLT:A7 OFFSET_TO_FLT:B4
1 ii --vv BCNT_INT:AA FFBH_UINT:AB FFBL_INT:AC FFBH_INT:AD MBCNT_32HI_INT:B3 BCNT_ACCUM_PREV_INT:B6
    MBCNT_32LO_ACCUM_PREV_INT:B7 STORE_FLAGS:DA LOAD_STORE_FLAGS:DB
2 ff --vv DOT_IEEE:AF DOT:D0 MULADD_PREV:D4 MULADD_IEEE_PREV:D5
1 ff --vv MUL_PREV:D1 MUL_IEEE_PREV:D2 ADD_PREV:D3 INTERP_LOAD_P0:E0 INTERP_LOAD_P10:E1
    INTERP_LOAD_P20:E2
2 ff --44 INTERP_XY:D6 INTERP_ZW:D7
2 ff --22 INTERP_X:D8 INTERP_Z:D9

2 ff 2222 ADD_64:17:CB LDEXP_64:7A:C5 PRED_SETGT_64:7C:C7 PRED_SETE_64:7D:C8 PRED_SETGE_64:7E:C9
1 ff 2222 FRACT_64:7B:C6 FLT64_TO_FLT32:1C:CD FLT32_TO_FLT64:1D:CE
2 ff 4444 MUL_64:1B:CA
1 ff 4444 FREXP_64:7:C4
2 fi --22 SETE_64:B8 SETNE_64:B9 SETGT_64:BA SETGE_64:BB
2 ff --22 MIN_64:BC MAX_64:BD
2 ff --tr RECIP_64:95 RECIP_CLAMPED_64:96 RECIPSQRT_64:97 RECIPSQRT_CLAMPED_64:98 SQRT_64:99
3 ff 44-- MULADD_64:8 MULADD_64_M2:9 MULADD_64_M4:A MULADD_64_D2:B
3 ff --22 CNDNE_64:9
3 ff --44 FMA_64:A

3 ff aaaa MULADD:10:14 MULADD_M2:11:15 MULADD_M4:12:16 MULADD_D2:13:17 MULADD_IEEE:14:18 CNDE:18:19
    CNDGT:19:1A CNDGE:1A:1B
3 ff aa-- MULADD_IEEE_M2:15 MULADD_IEEE_M4:16 MULADD_IEEE_D2:17
3 ii aaaa CNDE_INT:1C CNDGT_INT:1D CNDGE_INT:1E
3 ff tttv MUL_LIT:C:1F
3 ff tt-- MUL_LIT_M2:D MUL_LIT_M4:E MUL_LIT_D2:F
3 ii --vv BFE_UINT:4 BFE_INT:5 BFI_INT:6 LERP_UINT:B BIT_ALIGN_INT:C BYTE_ALIGN_INT:D
    SAD_ACCUM_UINT:E SAD_ACCUM_HI_UINT:F MULADD_UINT24:10
3 ff --vv FMA:7
3 ii ---v MULADD_INT24:8

2 ii --vv LDS_ADD:0 LDS_SUB:1 LDS_RSUB:2 LDS_INC:3 LDS_DEC:4 LDS_MIN_INT:5 LDS_MAX_INT:6
    LDS_MIN_UINT:7 LDS_MAX_UINT:8 LDS_AND:9 LDS_OR:A LDS_XOR:B LDS_WRITE:D LDS_BYTE_WRITE:12
    LDS_SHORT_WRITE:13 LDS_ADD_RET:20 LDS_SUB_RET:21 LDS_RSUB_RET:22 LDS_INC_RET:23 LDS_DEC_RET:24
    LDS_MIN_INT_RET:25 LDS_MAX_INT_RET:26 LDS_MIN_UINT_RET:27 LDS_MAX_UINT_RET:28 LDS_AND_RET:29
    LDS_OR_RET:2A LDS_XOR_RET:2B LDS_XCHG_RET:2D LDS_READ2_RET:34
3 ii --vv LDS_MSKOR:C LDS_WRITE_REL:E LDS_WRITE2:F LDS_CMP_STORE:10 LDS_CMP_STORE_SPF:11
    LDS_MSKOR_RET:2C LDS_XCHG_REL_RET:2E LDS_XCHG2_RET:2F LDS_CMP_XCHG_RET:30
    LDS_CMP_XCHG_SPF_RET:31 LDS_READWRITE_RET:35
1 ii --vv LDS_READ_RET:32 LDS_READ_REL_RET:33 LDS_BYTE_READ_RET:36 LDS_UBYTE_READ_RET:37
    LDS_SHORT_READ_RET:38 LDS_USHORT_READ_RET:39
"""


def alu_opcodes(traits: Traits) -> dict[str, AluOpcode]:
    """The ALU instructions that a chip has. Keep the result: do not ask for it in a loop."""
    return _alu_opcodes(traits.encoding, traits.has_doubles, traits.has_fma)


@cache
def _alu_opcodes(encoding: Encoding, has_doubles: bool, has_fma: bool) -> dict[str, AluOpcode]:
    table = {}
    for group in filter(None, _ALU.replace("\n    ", " ").splitlines()):
        sources, types, units, *entries = group.split()
        for entry in entries if units[encoding] != "-" else ():
            name, *numbers = entry.split(":")
            if (not has_doubles and "64" in name) or (not has_fma and name == "FMA"):
                continue
            number = int(numbers[-1 if encoding >= Encoding.EVERGREEN else 0], 16)
            unit, is_lds = Unit(units[encoding]), name.startswith("LDS_")
            floats = (types[0] == "f", types[1] == "f")
            table[name] = AluOpcode(name, number, int(sources), unit, *floats, is_lds)
    return table


def _numbered(text: str) -> tuple[dict[str, int], ...]:
    """A table for each encoding. A line opens with those that have its names: 6, 7, e or c."""
    tables: tuple[dict[str, int], ...] = ({}, {}, {}, {})
    for line in text.strip().replace("\n        ", " ").splitlines():
        encodings, *entries = line.split()
        for letter in encodings:
            for entry in entries:
                name, number = entry.split(":")
                tables["67ec".index(letter)][name] = int(number, 16)
    return tables


# Each of these is indexed by `Encoding`.
ALU_CLAUSE_OPCODES: Final = _numbered("""
    67ec ALU:8 ALU_PUSH_BEFORE:9 ALU_POP_AFTER:A ALU_POP2_AFTER:B ALU_ELSE_AFTER:F
    67e ALU_CONTINUE:D ALU_BREAK:E
    c ALU_REACTIVATE_BEFORE:D ALU_VALID_PIXEL_MODE:E
""")
FETCH_CLAUSE_OPCODES: Final = _numbered("""
    67ec TEX:1
    67e VTX:2
    67 VTX_TC:3
    ec GDS:3
    7ec TEX_ACK:1B
    7e VTX_ACK:1C
    7 VTX_TC_ACK:1D
""")
FLOW_OPCODES: Final = _numbered("""
    67ec NOP:0 LOOP_START:4 LOOP_END:5 LOOP_START_DX10:6 LOOP_START_NO_AL:7 LOOP_CONTINUE:8
        LOOP_BREAK:9 JUMP:A PUSH:B ELSE:D POP:E CALL:12 CALL_FS:13 RETURN:14 EMIT_VERTEX:15
        EMIT_CUT_VERTEX:16 CUT_VERTEX:17 KILL:18
    67 PUSH_ELSE:C POP_JUMP:F POP_PUSH:10 POP_PUSH_ELSE:11
    7ec WAIT_ACK:1A
    ec GLOBAL_WAVE_SYNC:1E HALT:1F
    c END:20 LDS_DEALLOC:21 PUSH_WQM:22 POP_WQM:23 ELSE_WQM:24 JUMP_ANY:25 REACTIVATE:26
        REACTIVATE_WQM:27
""")
EXPORT_OPCODES: Final = _numbered("""
    67 EXPORT:27 EXPORT_DONE:28
    ec EXPORT:53 EXPORT_DONE:54
""")
MEMORY_WRITE_OPCODES: Final = _numbered(f"""
    67 MEM_STREAM0:20 MEM_STREAM1:21 MEM_STREAM2:22 MEM_STREAM3:23 MEM_SCRATCH:24 MEM_REDUCTION:25
        MEM_RING:26
    7 MEM_EXPORT:3A
    ec MEM_SCRATCH:50 MEM_RING:52 MEM_EXPORT:55 MEM_RING1:58 MEM_RING2:59 MEM_RING3:5A
        {" ".join(f"MEM_STREAM{n // 4}_BUF{n % 4}:{0x40 + n:X}" for n in range(16))}
""")
RAT_OPCODES: Final = _numbered("ec MEM_RAT:56 MEM_RAT_CACHELESS:57 MEM_RAT_COMBINED_CACHELESS:5C")
RAT_OPERATIONS: Final = _numbered("""
    ec NOP:0 STORE_TYPED:1 CMPXCHG_INT:4 ADD:7 SUB:8 RSUB:9 MIN_INT:A MIN_UINT:B MAX_INT:C
        MAX_UINT:D AND:E OR:F XOR:10 MSKOR:11 INC_UINT:12 DEC_UINT:13 NOP_RTN:20 XCHG_RTN:22
        CMPXCHG_INT_RTN:24 ADD_RTN:27 SUB_RTN:28 RSUB_RTN:29 MIN_INT_RTN:2A MIN_UINT_RTN:2B
        MAX_INT_RTN:2C MAX_UINT_RTN:2D AND_RTN:2E OR_RTN:2F XOR_RTN:30 MSKOR_RTN:31 INC_UINT_RTN:32
        DEC_UINT_RTN:33 STORE_RAW:2
    e STORE_RAW_FDENORM:3 CMPXCHG_FLT:5 CMPXCHG_FDENORM:6 XCHG_FDENORM_RTN:23 CMPXCHG_FLT_RTN:25
        CMPXCHG_FDENORM_RTN:26
    c STORE_DWORD:14 STORE_SHORT:15 STORE_BYTE:16
""")
TEXTURE_OPCODES: Final = _numbered("""
    67ec LD:3 GET_TEXTURE_RESINFO:4 GET_NUMBER_OF_SAMPLES:5 GET_LOD:6 GET_GRADIENTS_H:7
        GET_GRADIENTS_V:8 SET_GRADIENTS_H:B SET_GRADIENTS_V:C PASS:D SAMPLE:10 SAMPLE_L:11
        SAMPLE_LB:12 SAMPLE_LZ:13 SAMPLE_G:14 SAMPLE_G_LB:16 SAMPLE_C:18 SAMPLE_C_L:19
        SAMPLE_C_LB:1A SAMPLE_C_LZ:1B SAMPLE_C_G:1C SAMPLE_C_G_LB:1E
    67 GET_LERP:9 SET_CUBEMAP_INDEX:E FETCH4:F SAMPLE_G_L:15 SAMPLE_G_LZ:17 SAMPLE_C_G_L:1D
        SAMPLE_C_G_LZ:1F
    7ec KEEP_GRADIENTS:A
    ec SET_TEXTURE_OFFSETS:9 GATHER4:15 GATHER4_O:17 GATHER4_C:1D GATHER4_C_O:1F
""")
VERTEX_OPCODES: Final = _numbered("""
    67ec VFETCH:0
    ec GET_BUFFER_RESINFO:E
""")
MEMORY_READ_OPCODES: Final = _numbered("""
    7ec READ_SCRATCH:0 READ_SCATTER:2
    7 READ_REDUCTION:1
""")
# They have the names and the numbers of the LDS's instructions.
_SHARED: Final = {
    f"G{name[1:]}": opcode.number
    for name, opcode in _alu_opcodes(Encoding.EVERGREEN, False, False).items()
    if opcode.is_lds
}
GLOBAL_SHARE_OPCODES: Final[tuple[dict[str, int], ...]] = ({}, {}, _SHARED, _SHARED)
