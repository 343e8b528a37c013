"""Where each field lies in each encoding, for every generation.

A row gives the generations, the encoding, its size in dwords, the top bits of its first dword, and
its fields as `name:first bit[:width[:low bits dropped]]`. Those after the semicolon are modifiers,
which go between the instruction and its bits unchanged. Fields may overlap where no instruction
has both.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

_VOP3_SOURCES = "dst:0:8 src0:32:9 src1:41:9 src2:50:9"
_VOP3 = f"{_VOP3_SOURCES} sdst:8:7 ; abs:8:3 omod:59:2 neg:61:3"
_VOP3P = f"""{_VOP3_SOURCES} op:16:7 op_sel_hi:59:2 op_sel_hi2:14
    ; neg_hi:8:3 op_sel:11:3 clamp:15 neg:61:3"""
_VINTRP = "src0:0:8 imm:0:8 op:16:2 dst:18:8 ; attr_chan:8:2 attr:10:6"
_LDSDIR = "dst:0:8 op:20:2 ; attr_chan:8:2 attr:10:6 wait_vdst:16:4"
_SMEM = "base:0:6:1 dst:6:7 src0:6:7 soffset:57:7"
_DS = "addr:32:8 src0:40:8 src1:48:8 dst:56:8 ; offset:0:16 offset0:0:8 offset1:8:8"
_BUFFER = "offset:0:12 addr:32:8 dst:40:8 src0:40:8 base:48:5:2 soffset:56:8"
_BUFFER6 = f"{_BUFFER} ; offen:12 idxen:13 glc:14 tfe:55"
_BUFFER11 = f"{_BUFFER} ; slc:12 dlc:13 glc:14 tfe:53 offen:54 idxen:55"
_POLICY12 = "scope:50:2 th:52:3"
_BUFFER12 = f"""soffset:0:7 dst:32:8 src0:32:8 base:41:7 addr:64:8 offset:72:24
    ; tfe:22 offen:62 idxen:63 {_POLICY12}"""
_FLAT = "op:18:7 addr:32:8 src0:40:8 dst:56:8"
_IMAGE = "addr:32:8 dst:40:8 src0:40:8 base:48:5:2"
_IMAGE6 = f"op:18:7 {_IMAGE} sampler:53:5:2 ; dmask:8:4 unorm:12 glc:13 tfe:16 lwe:17 slc:25"
_IMAGE12 = f"""op:14:8 dst:32:8 src0:32:8 base:41:7 addr:64:8 addr1:72:8 addr2:80:8 addr3:88:8
    ; dim:0:3 r128:4 d16:5 a16:6 dmask:22:4 {_POLICY12}"""
_EXPORT = "enable:0:4 src0:32:8 src1:40:8 src2:48:8 src3:56:8 ; target:4:6 done:11"
_SDWA_SOURCES = """src0:0:8 sext0:19 neg0:20 abs0:21 scalar0:23 sext1:27 neg1:28 abs1:29 scalar1:31
    src0_sel:16:3 src1_sel:24:3"""

_ROWS = (
    (6, 12, "SOP2", 1, "10", "src0:0:8 src1:8:8 dst:16:7 op:23:7"),
    (6, 12, "SOPK", 1, "1011", "imm:0:16 dst:16:7 src0:16:7 op:23:5"),
    (6, 12, "SOP1", 1, "101111101", "src0:0:8 imm:0:8 op:8:8 dst:16:7"),
    (6, 12, "SOPC", 1, "101111110", "src0:0:8 src1:8:8 imm:8:8 op:16:7"),
    (6, 12, "SOPP", 1, "101111111", "imm:0:16 op:16:7"),
    (6, 7, "SMEM", 1, "11000", "offset:0:8 immediate:8 base:9:6:1 dst:15:7 op:22:5"),
    (8, 8, "SMEM", 2, "110000", f"immediate:17 op:18:8 offset:32:20 {_SMEM} ; glc:16"),
    (9, 9, "SMEM", 2, "110000", f"both:14 immediate:17 op:18:8 offset:32:21 {_SMEM} ; glc:16"),
    (10, 10, "SMEM", 2, "111101", f"op:18:8 offset:32:21 {_SMEM} ; dlc:14 glc:16"),
    (11, 11, "SMEM", 2, "111101", f"op:18:8 offset:32:21 {_SMEM} ; dlc:13 glc:14"),
    (12, 12, "SMEM", 2, "111101", f"op:13:6 offset:32:24 {_SMEM} ; scope:21:2 th:23:2"),
    (6, 12, "VOP2", 1, "0", "src0:0:9 src1:9:8 dst:17:8 op:25:6"),
    (6, 12, "VOP1", 1, "0111111", "src0:0:9 op:9:8 dst:17:8"),
    (6, 12, "VOPC", 1, "0111110", "src0:0:9 src1:9:8 op:17:8"),
    (6, 7, "VOP3", 2, "110100", f"op:17:9 {_VOP3} clamp:11"),
    (8, 9, "VOP3", 2, "110100", f"op:16:10 {_VOP3} op_sel:11:4 clamp:15"),
    (10, 12, "VOP3", 2, "110101", f"op:16:10 {_VOP3} op_sel:11:4 clamp:15"),
    (9, 9, "VOP3P", 2, "110100111", _VOP3P),
    (10, 12, "VOP3P", 2, "11001100", _VOP3P),
    (11, 12, "VOPD", 2, "110010", """x_src0:0:9 x_src1:9:8 y_op:17:5 x_op:22:4 y_src0:32:9
        y_src1:41:8 y_dst:49:7 x_dst:56:8"""),
    (6, 7, "VINTRP", 1, "110010", _VINTRP),
    (8, 9, "VINTRP", 1, "110101", _VINTRP),
    (10, 10, "VINTRP", 1, "110010", _VINTRP),
    (11, 12, "VINTERP", 2, "11001101",
        f"op:16:7 {_VOP3_SOURCES} ; wait_exp:8:3 op_sel:11:4 clamp:15 neg:61:3"),
    (11, 11, "LDSDIR", 1, "11001110", _LDSDIR),
    (12, 12, "LDSDIR", 1, "11001110", f"{_LDSDIR} wait_vm_vsrc:23"),
    (6, 7, "DS", 2, "110110", f"op:18:8 {_DS} gds:17"),
    (8, 9, "DS", 2, "110110", f"op:17:8 {_DS} gds:16"),
    (10, 11, "DS", 2, "110110", f"op:18:8 {_DS} gds:17"),
    (12, 12, "DS", 2, "110110", f"op:18:8 {_DS}"),
    (6, 7, "MUBUF", 2, "111000", f"op:18:7 {_BUFFER6} addr64:15 slc:54"),
    (8, 9, "MUBUF", 2, "111000", f"op:18:7 {_BUFFER6} slc:17"),
    (10, 10, "MUBUF", 2, "111000", f"op:18:8 {_BUFFER6} dlc:15 slc:54"),
    (11, 11, "MUBUF", 2, "111000", f"op:18:8 {_BUFFER11}"),
    (12, 12, "MUBUF", 3, "110001", f"op:14:7 untyped:55 {_BUFFER12}"),
    (6, 7, "MTBUF", 2, "111010", f"op:16:3 {_BUFFER6} addr64:15 format:19:7 slc:54"),
    (8, 9, "MTBUF", 2, "111010", f"op:15:4 {_BUFFER6} format:19:7 slc:54"),
    (10, 10, "MTBUF", 2, "111010", f"op:16:3 op_high:53 {_BUFFER6} dlc:15 format:19:7 slc:54"),
    (11, 11, "MTBUF", 2, "111010", f"op:15:4 {_BUFFER11} format:19:7"),
    (12, 12, "MTBUF", 3, "11000100001", f"op:14:4 {_BUFFER12} format:55:7"),
    (7, 8, "FLAT", 2, "110111", f"{_FLAT} ; glc:16 slc:17"),
    (9, 9, "FLAT", 2, "110111", f"offset:0:13 segment:14:2 saddr:48:7 {_FLAT} ; glc:16 slc:17"),
    (10, 10, "FLAT", 2, "110111",
        f"offset:0:12 segment:14:2 saddr:48:7 {_FLAT} ; dlc:12 glc:16 slc:17"),
    (11, 11, "FLAT", 2, "110111",
        f"offset:0:13 segment:16:2 saddr:48:7 has_addr:55 {_FLAT} ; dlc:13 glc:14 slc:15"),
    (12, 12, "FLAT", 3, "111011", f"""saddr:0:7 op:14:8 segment:24:2 dst:32:8 has_addr:49 src0:55:8
        addr:64:8 offset:72:24 ; {_POLICY12}"""),
    (6, 7, "MIMG", 2, "111100", f"{_IMAGE6} da:14 r128:15"),
    (8, 8, "MIMG", 2, "111100", f"{_IMAGE6} da:14 r128:15 d16:63"),
    (9, 9, "MIMG", 2, "111100", f"{_IMAGE6} da:14 a16:15 d16:63"),
    (10, 10, "MIMG", 2, "111100",
        f"op_high:0 nsa:1:2 {_IMAGE6} dim:3:3 dlc:7 r128:15 a16:62 d16:63"),
    (11, 11, "MIMG", 2, "111100", f"""nsa:0 op:18:8 {_IMAGE} sampler:58:5:2 ; dim:2:3 unorm:7
        dmask:8:4 slc:12 dlc:13 glc:14 r128:15 a16:16 d16:17 tfe:53 lwe:54"""),
    (12, 12, "MIMG", 3, "110100", f"addr4:56:8 {_IMAGE12} tfe:55"),
    (12, 12, "SAMPLE", 3, "111001", f"sampler:55:7 {_IMAGE12} tfe:3 unorm:13 lwe:40"),
    (6, 7, "EXP", 2, "111110", f"{_EXPORT} compr:10 vm:12"),
    (8, 9, "EXP", 2, "110001", f"{_EXPORT} compr:10 vm:12"),
    (10, 10, "EXP", 2, "111110", f"{_EXPORT} compr:10 vm:12"),
    (11, 12, "EXP", 2, "111110", f"{_EXPORT} row_en:13"),
    # The extra dword of a vector instruction.
    (8, 10, "SDWA", 1, "", f"dst_sel:8:3 {_SDWA_SOURCES} ; dst_unused:11:2 clamp:13 omod:14:2"),
    (8, 8, "SDWA_COMPARE", 1, "", f"{_SDWA_SOURCES} ; clamp:13"),
    (9, 10, "SDWA_COMPARE", 1, "", f"sdst:8:7 has_sdst:15 {_SDWA_SOURCES}"),
    (8, 12, "DPP", 1, "", """src0:0:8 neg0:20 abs0:21 neg1:22 abs1:23 dpp_ctrl:8:9 bank_mask:24:4
        row_mask:28:4 ; fi:18 bound_ctrl:19"""),
    (10, 12, "DPP8", 1, "", "src0:0:8 dpp8:8:24"),
)  # fmt: skip


class Field(NamedTuple):
    shift: int
    width: int = 1
    scale: int = 0


class Layout(NamedTuple):
    name: str
    size: int  # In bytes.
    prefix: str
    fixed_bits: int
    known_bits: int
    fields: dict[str, Field]
    modifiers: tuple[str, ...]

    def unpack(self, word: int) -> dict[str, int]:
        return {
            name: (word >> shift & (1 << width) - 1) << scale
            for name, (shift, width, scale) in self.fields.items()
        }


@cache
def layouts(generation: int) -> dict[str, Layout]:
    return {
        name: _parse(name, dwords, prefix, spec)
        for first, last, name, dwords, prefix, spec in _ROWS
        if first <= generation <= last
    }


def _parse(name: str, dwords: int, prefix: str, spec: str) -> Layout:
    fields = {}
    for word in spec.replace(";", "").split():
        field_name, *numbers = word.split(":")
        fields[field_name] = Field(*map(int, numbers))
    modifiers = tuple(word.split(":")[0] for word in spec.partition(";")[2].split())
    known_bits = int(("1" * len(prefix)).ljust(32, "0"), 2)
    for shift, width, _ in fields.values():
        known_bits |= (1 << width) - 1 << shift
    fixed_bits = int(prefix.ljust(32, "0"), 2)
    return Layout(name, 4 * dwords, prefix, fixed_bits, known_bits, fields, modifiers)
