"""The instructions of each chip, read on first use from the text files in `tables/`.

A table has a section for each format, and a row for each instruction:

    name  defs = uses  |  its number in each family, or - where it has none  |  notes

A number is prefixed with a format where that differs from the section's. An operand is a type such
as `f32` or the packed `2f16`, of the kind usual for the format unless it is prefixed with `v:`
(VGPR), `s:` (SGPR), `ss:` (scalar source) or `k:` (literal), or else one of `_NAMED_OPERANDS`.

    r:scc  w:exec   reads or writes a register that the syntax leaves out
    needs:FEATURE   only on chips with the feature
    11=name         LLVM spells it so from that family on
    flag  flag@8+  flag@8,9   holds in every family, from one on, or in those listed

    acc       reads its def               swaps        also writes its use
    short     has no VOP3 form            no_exec      ignores EXEC
    clamp omod op_sel sdwa dpp            takes that modifier or form
    mix       op_sel_hi picks f16 or f32  one_scalar   has a single constant-bus read
    gds       always works on GDS         two_offsets  takes offset0 and offset1
    load store atomic commutative         trans branch control   runs on that unit
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import StrEnum
from functools import cache
from os.path import dirname, join
from typing import Any, NamedTuple

from lanewise.isa.instruction import EXEC, M0, SCC, VCC
from lanewise.isa.targets import Feature, Target


class Format(StrEnum):
    SOP1 = "SOP1"
    SOP2 = "SOP2"
    SOPK = "SOPK"
    SOPC = "SOPC"
    SOPP = "SOPP"
    SMEM = "SMEM"
    VOP1 = "VOP1"
    VOP2 = "VOP2"
    VOPC = "VOPC"
    VOP3 = "VOP3"
    VOP3P = "VOP3P"
    VOPD = "VOPD"
    VINTRP = "VINTRP"
    VINTERP = "VINTERP"
    LDSDIR = "LDSDIR"
    DS = "DS"
    MUBUF = "MUBUF"
    MTBUF = "MTBUF"
    MIMG = "MIMG"
    FLAT = "FLAT"
    GLOBAL = "GLOBAL"
    SCRATCH = "SCRATCH"
    EXP = "EXP"


class Unit(StrEnum):
    SALU = "salu"
    VALU = "valu"
    TRANS = "trans"  # The transcendental part of the vector ALU.
    SMEM = "smem"
    VMEM = "vmem"
    FLAT = "flat"  # Memory or LDS, as each address decides.
    LDS = "lds"
    BRANCH = "branch"
    EXPORT = "export"
    CONTROL = "control"


class Kind(StrEnum):
    VGPR = "a VGPR"
    SGPR = "an SGPR"
    SOURCE = "a register or a constant"
    SCALAR_SOURCE = "an SGPR or a constant"
    MASK = "a lane mask"
    LITERAL = "a constant"
    IMMEDIATE = "an integer"
    LABEL = "a label"


class OperandType(NamedTuple):
    kind: Kind
    bits: int  # 0 where the modifiers decide, as for addresses and texels.
    is_float: bool = False
    packed: bool = False  # Two 16-bit values; `bits` is 32.
    signed: bool = False
    role: str = ""  # The field that encodes it.

    def dwords(self, wave_size: int) -> int:
        return wave_size // 32 if self.kind is Kind.MASK else (self.bits + 31) // 32


class Opcode(NamedTuple):
    name: str
    spelling: str  # LLVM's name for it on this chip.
    format: Format  # Its shortest.
    code: int
    vop3_code: int | None
    defs: tuple[OperandType, ...]  # An atomic's is optional.
    uses: tuple[OperandType, ...]
    unit: Unit
    reads: tuple[int, ...]  # Of SCC, EXEC, VCC and M0.
    writes: tuple[int, ...]
    reads_def: bool
    flags: frozenset[str]


SHORT_VECTOR_FORMATS = frozenset({Format.VOP1, Format.VOP2, Format.VOPC})
VECTOR_ALU_FORMATS = SHORT_VECTOR_FORMATS | {Format.VOP3, Format.VOP3P}
SCALAR_FORMATS = frozenset({Format.SOP1, Format.SOP2, Format.SOPK, Format.SOPC, Format.SOPP})

_FILES = ("scalar", "vector", "compare", "lds", "memory", "image")
_COLUMNS = ("6", "7", "8", "9", "10", "10.3", "11", "12")
_FORMATS = {format.value: format for format in Format}
_IMPLICIT = {"scc": SCC, "exec": EXEC, "vcc": VCC, "m0": M0}
_PREFIXES = {"v": Kind.VGPR, "s": Kind.SGPR, "ss": Kind.SCALAR_SOURCE, "k": Kind.LITERAL}
_NAMED_OPERANDS = {
    "mask": OperandType(Kind.MASK, 0),
    "imm": OperandType(Kind.IMMEDIATE, 16, role="imm"),
    "label": OperandType(Kind.LABEL, 16, role="imm"),
    "addr": OperandType(Kind.VGPR, 0, role="addr"),
    "saddr": OperandType(Kind.SGPR, 0, role="saddr"),
    "base": OperandType(Kind.SGPR, 64, role="base"),
    "rsrc": OperandType(Kind.SGPR, 128, role="base"),
    "soffset": OperandType(Kind.SCALAR_SOURCE, 32, role="soffset"),
    "image": OperandType(Kind.SGPR, 256, role="base"),
    "sampler": OperandType(Kind.SGPR, 128, role="sampler"),
    "texel": OperandType(Kind.VGPR, 0),
    "lane": OperandType(Kind.VGPR, 32),
}
_UNITS = {
    **dict.fromkeys(SCALAR_FORMATS, Unit.SALU),
    **dict.fromkeys([*VECTOR_ALU_FORMATS, Format.VOPD, Format.VINTRP, Format.VINTERP], Unit.VALU),
    **dict.fromkeys([Format.MUBUF, Format.MTBUF, Format.MIMG], Unit.VMEM),
    **dict.fromkeys([Format.GLOBAL, Format.SCRATCH], Unit.VMEM),
    **dict.fromkeys([Format.DS, Format.LDSDIR], Unit.LDS),
    Format.SOPP: Unit.CONTROL,
    Format.SMEM: Unit.SMEM,
    Format.FLAT: Unit.FLAT,
    Format.EXP: Unit.EXPORT,
}


class _Traits(NamedTuple):
    unit: Unit
    reads: tuple[int, ...]
    writes: tuple[int, ...]
    reads_def: bool
    flags: frozenset[str]


@cache
def opcode_table(target: Target) -> Mapping[str, Opcode]:
    """Every instruction of the chip, by its GFX10 name."""
    return _Table(target)


class _Table(Mapping[str, Opcode]):
    """A shader uses a few dozen of some 1,600 rows, so each is parsed when it is first wanted."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._column = _COLUMNS.index(target.family.removeprefix("gfx"))
        self._parsed: dict[str, Opcode | None] = {}  # None for what only other chips have.
        if target.has(Feature.DUAL_ISSUE):
            self._parsed["v_dual"] = self["v_nop"]._replace(
                name="v_dual", spelling="v_dual", format=Format.VOPD, code=0, vop3_code=None
            )

    def get(self, name: Any, default: Any = None) -> Any:
        return self._parsed.get(name) or self._parse(name) or default

    def __getitem__(self, name: str) -> Opcode:
        if opcode := self._parsed.get(name) or self._parse(name):
            return opcode
        raise KeyError(name)

    def __contains__(self, name: object) -> bool:
        return self.get(name) is not None

    def __iter__(self) -> Iterator[str]:
        return (name for name in (*_rows(), "v_dual") if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _parse(self, name: str) -> Opcode | None:
        if name not in self._parsed and name in _rows():
            found = (_parse_row(*row, self._column, self._target) for row in _rows()[name])
            self._parsed[name] = next(filter(None, found), None)
        return self._parsed.get(name)


@cache
def _rows() -> dict[str, list[tuple[str, str]]]:
    """By name, each with its section. A name has several if families differ in its operands."""
    rows: dict[str, list[tuple[str, str]]] = {}
    section = ""
    for file in _FILES:
        with open(join(dirname(__file__), "tables", f"{file}.txt"), encoding="ascii") as lines:
            for line in lines:
                if line[0] == "[":
                    section = line[1 : line.index("]")]
                elif line[0].isalpha():
                    rows.setdefault(line.partition(" ")[0], []).append((line, section))
    return rows


def _parse_row(row: str, section: str, column: int, target: Target) -> Opcode | None:
    head, cells, notes = row.split("|")
    cell = cells.split()[column]
    if cell == "-":
        return None
    name, signature = head.split(None, 1)
    spelling = name
    if "=" in notes:
        notes, spelling = _take_spelling(notes, name, column)
    format_name, _, number = cell.rpartition(":")
    format = _FORMATS[format_name or section]
    traits = _parse_notes(notes, format, column, target)
    if traits is None:
        return None
    code = int(number)
    vop3_code = None if "short" in traits.flags else _vop3_code(format, code, target)
    defs, uses = _parse_signature(signature, format)
    return Opcode(name, spelling, format, code, vop3_code, defs, uses, *traits)


def _take_spelling(notes: str, spelling: str, column: int) -> tuple[str, str]:
    others = []
    for note in notes.split():
        since, is_spelling, name = note.partition("=")
        if not is_spelling:
            others.append(note)
        elif _COLUMNS.index(since) <= column:
            spelling = name
    return " ".join(others), spelling


def _vop3_code(format: Format, code: int, target: Target) -> int | None:
    if format is Format.VOP1:
        return code + (0x140 if target.generation in (8, 9) else 0x180)
    if format is Format.VOP2:
        return code + 0x100
    return code if format is Format.VOPC or format is Format.VOP3 else None


@cache
def _parse_notes(notes: str, format: Format, column: int, target: Target) -> _Traits | None:
    flags = {note.partition("@")[0] for note in notes.split() if _holds(note, column)}
    if any(flag[:6] == "needs:" and not target.has(Feature[flag[6:]]) for flag in flags):
        return None
    flags -= {flag for flag in ("sdwa", "dpp", "op_sel") if not target.has(Feature[flag.upper()])}
    if format not in SHORT_VECTOR_FORMATS and not target.has(Feature.VOP3_DPP):
        flags.discard("dpp")
    if format not in SCALAR_FORMATS and format is not Format.SMEM and "no_exec" not in flags:
        flags.add("r:exec")
    if format is Format.DS and target.has(Feature.LDS_NEEDS_M0):
        flags.add("r:m0")
    unit = next((unit for unit in Unit if unit.value in flags), _UNITS[format])
    reads = tuple(number for name, number in _IMPLICIT.items() if f"r:{name}" in flags)
    writes = tuple(number for name, number in _IMPLICIT.items() if f"w:{name}" in flags)
    plain = frozenset(flag for flag in flags if ":" not in flag)
    return _Traits(unit, reads, writes, "acc" in flags, plain)


def _holds(note: str, column: int) -> bool:
    families = note.partition("@")[2]
    if families.endswith("+"):
        return column >= _COLUMNS.index(families[:-1])
    return not families or _COLUMNS[column] in families.split(",")


@cache
def _parse_signature(
    signature: str, format: Format
) -> tuple[tuple[OperandType, ...], tuple[OperandType, ...]]:
    if format in SCALAR_FORMATS:
        def_kind, use_kind = Kind.SGPR, Kind.SCALAR_SOURCE
    elif format is Format.SMEM:
        def_kind = use_kind = Kind.SGPR
    else:
        def_kind, use_kind = Kind.VGPR, Kind.SOURCE if format in VECTOR_ALU_FORMATS else Kind.VGPR
    defs, uses = signature.split("=")
    return (
        _parse_operands(defs, def_kind, ["dst", "sdst"]),
        _parse_operands(uses, use_kind, ["src0", "src1", "src2", "src3"]),
    )


def _parse_operands(words: str, usual: Kind, roles: list[str]) -> tuple[OperandType, ...]:
    types = [_NAMED_OPERANDS.get(word) or _parse_type(word, usual) for word in words.split()]
    return tuple(type if type.role else type._replace(role=roles.pop(0)) for type in types)


def _parse_type(word: str, usual: Kind) -> OperandType:
    prefix, _, name = word.rpartition(":")
    kind = _PREFIXES.get(prefix, usual)
    packed = name[0] == "2"
    letter, bits = name[packed], 32 if packed else int(name[1:])
    role = "literal" if kind is Kind.LITERAL else ""
    return OperandType(kind, bits, letter == "f", packed, letter == "i", role)
