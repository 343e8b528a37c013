"""A line in LLVM's syntax as an instruction. An error names the operand or modifier at fault."""

from __future__ import annotations

import re
from functools import cache

from lanewise.errors import InputError
from lanewise.isa import names, operands
from lanewise.isa.encode import EncodingError, encode
from lanewise.isa.formats import dual, vector
from lanewise.isa.formats.memory import result_types
from lanewise.isa.formats.scalar import counter_limits, unpack_counters
from lanewise.isa.formats.vector import Form
from lanewise.isa.immediates import parse_calls, parse_immediate
from lanewise.isa.instruction import (
    TTMP0,
    VCC,
    VGPR0,
    Distance,
    Imm,
    Instruction,
    Label,
    Operand,
    Reg,
    RegList,
)
from lanewise.isa.listing import has_attribute, repeats_data, scalar_offset_unit, sdwa_fields
from lanewise.isa.opcodes import (
    SHORT_VECTOR_FORMATS,
    VECTOR_ALU_FORMATS,
    Format,
    Kind,
    Opcode,
    OperandType,
    opcode_table,
)
from lanewise.isa.parse_modifiers import FLAGS, parse_integer, parse_modifier
from lanewise.isa.targets import GCN_TARGETS, Feature, Target

SYMBOL = r'[A-Za-z_.][\w.$]*|"[^"]+"'

_SUFFIX = re.compile(r"(_e64_dpp|_e32|_e64|_sdwa|_dpp)$")
_PIECE = re.compile(
    r"(?:\[(?:[^\[\]]|\[[^\]]*\])*\]|\((?:[^()]|\([^)]*\))*\)|\"[^\"]*\"|[^\s,])+|,"
)
_MODIFIER = re.compile(r"\w+:")
_REGISTER = re.compile(r"(v|s|ttmp)(?:(\d+)|\[(\d+)(?::(\d+))?\])", re.ASCII)
_FLOAT = re.compile(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?", re.ASCII)
_DISTANCE = re.compile(rf"\(?({SYMBOL})\s*-\s*({SYMBOL})([-+]\d+)?(\)>>32|\))?")
_ATTRIBUTE = re.compile(r"attr(\d+)\.([xyzw])", re.ASCII)
_WRAPPERS = (
    ("neg", re.compile(r"neg\((.*)\)|-([^\d.].*)")),
    ("abs", re.compile(r"abs\((.*)\)|\|(.*)\|")),
    ("sext", re.compile(r"sext\((.*)\)")),
    ("literal", re.compile(r"lit\((.*)\)")),
)
_FILES = {"v": (VGPR0, 256), "s": (0, VCC), "ttmp": (TTMP0, 16)}
_SPECIAL = {
    spelling: reg
    for reg, name in names.SPECIAL_REGISTERS.items()
    for spelling in (name, name.removeprefix("src_"))
}
_EXPORT_TARGETS = {name: number for number, name in names.EXPORT_TARGETS.items()}


def parse_instruction(text: str, target: Target, wave_size: int) -> Instruction:
    """The instruction on one line, without label or comment. It is checked to be encodable."""
    if "::" not in text:
        parser = _Parser(text, target, wave_size)
        return parser.check(parser.parse())
    parsers = [_Parser(half, target, wave_size, paired=True) for half in text.split("::", 1)]
    return parsers[0].check(dual.dual(parsers[0].parse(), parsers[1].parse()))


@cache
def _by_spelling(target: Target) -> dict[str, Opcode]:
    """The chip's own spellings, and GFX10's wherever they do not clash."""
    table = opcode_table(target)
    known = {**table, **{opcode.spelling: opcode for opcode in table.values()}}
    known.pop("v_dual", None)
    return known


def _find(mnemonic: str, target: Target) -> Opcode:
    known = _by_spelling(target)
    if mnemonic in known:
        return known[mnemonic]
    families = {other.family: other for other in GCN_TARGETS.values()}
    if elsewhere := [name for name, other in families.items() if mnemonic in _by_spelling(other)]:
        raise InputError(f"{target} has no {mnemonic}: it is found on {', '.join(elsewhere)}")

    import difflib

    near = difflib.get_close_matches(mnemonic, known, 1)
    raise InputError(
        f"unknown instruction '{mnemonic}'" + "".join(f": did you mean {n}?" for n in near)
    )


class _Parser:
    def __init__(self, text: str, target: Target, wave_size: int, paired: bool = False) -> None:
        self.target = target
        self.wave_size = wave_size
        self.paired = paired
        self.mnemonic, self.rest = [*text.split(None, 1), "", ""][:2]
        name = self.mnemonic.lower()
        if paired != name.startswith("v_dual_"):
            raise InputError("dual issue is written as two v_dual_ operations with :: between them")
        name, self.suffix = [*_SUFFIX.split(name.replace("v_dual_", "v_")), ""][:2]
        self.opcode = _find(name, target)
        self.modifiers: dict[str, int] = {}
        self.subjects: dict[str, str] = {}  # How to name each operand's role and each modifier.

    def error(self, problem: str, culprit: str = "") -> InputError:
        subject = self.subjects.get(culprit, culprit)
        return InputError(
            f"{self.mnemonic}: {subject} {problem}" if subject else f"{self.mnemonic}: {problem}"
        )

    def check(self, instruction: Instruction) -> Instruction:
        try:
            encode(instruction, self.target, self.wave_size)
        except EncodingError as error:
            culprit = (
                error.culprit.role if isinstance(error.culprit, OperandType) else error.culprit
            )
            if instruction.pair and culprit:
                culprit = "an operand"
            raise self.error(error.message, culprit or "") from None
        return instruction

    def parse(self) -> Instruction:
        opcode = self.opcode
        if opcode.name == "s_waitcnt":
            return Instruction(opcode.name, modifiers=self._counters())
        texts = self._split()
        if has_attribute(opcode) and texts:
            self._attribute(texts.pop())
        def_types = (
            opcode.defs if opcode.format is Format.DS else result_types(opcode, self.modifiers)
        )
        written = () if repeats_data(opcode) else def_types
        types = written + vector.source_types(opcode, self.modifiers)
        texts = self._complete(texts, types)
        parsed = []
        for position, (text, type) in enumerate(zip(texts, types, strict=True)):
            self.subjects[type.role] = f"operand {position + 1} ({text})"
            try:
                parsed.append(self._operand(text, type, position - len(written)))
            except (ValueError, OverflowError) as error:
                problem = str(error) if isinstance(error, ValueError) else "is too large"
                raise self.error(problem, type.role) from None
        uses = tuple(parsed[len(written) :])
        defs = uses[:1] if def_types != written else tuple(parsed[: len(written)])
        if def_types != written:
            self.subjects["dst"] = self.subjects["src0"]
        instruction = Instruction(opcode.name, defs, uses, self.modifiers)
        self._apply_defaults(instruction)
        return instruction

    def _counters(self) -> dict[str, int]:
        text = self.rest.strip()
        bits = parse_integer(text)
        if bits is not None:
            return unpack_counters(bits, self.target)
        limits = counter_limits(self.target)
        try:
            counts = {name: int(value, 0) for name, (value,) in parse_calls(text).items()}
        except ValueError:
            raise self.error("must be counts such as vmcnt(0)", f"operand 1 ({text})") from None
        if unknown := [name for name in counts if name not in limits]:
            raise self.error(f"is not one of {', '.join(limits)}", unknown[0])
        return {name: count for name, count in counts.items() if count != limits[name]}

    def _split(self) -> list[str]:
        """Take in the modifiers, and return the text of each operand."""
        pieces = _PIECE.findall(self.rest)
        if self.opcode.format is Format.EXP and pieces:
            if pieces[0] not in _EXPORT_TARGETS:
                raise self.error("is no export target", pieces[0])
            self.modifiers["target"] = _EXPORT_TARGETS[pieces[0]]
            pieces = pieces[2 if pieces[1:2] == [","] else 1 :]
        words = []
        is_branch = self.opcode.uses and self.opcode.uses[-1].kind is Kind.LABEL
        while pieces and not is_branch and (pieces[-1] in FLAGS or _MODIFIER.match(pieces[-1])):
            words.append(re.sub(r"\s", "", pieces.pop()))
        for word in reversed(words):
            try:
                name, value = parse_modifier(word, self.opcode, self.target)
            except ValueError as error:
                raise self.error(str(error), f"the modifier {word}") from None
            if name in self.modifiers:
                raise self.error("repeats an earlier one", f"the modifier {word}")
            self.modifiers[name], self.subjects[name] = value, f"the modifier {word}"
        texts = [""] if pieces else []
        for piece in pieces:
            if piece == ",":
                texts.append("")
            else:
                texts[-1] = f"{texts[-1]} {piece}".lstrip()
        return texts

    def _attribute(self, text: str) -> None:
        match = _ATTRIBUTE.fullmatch(text)
        if not match:
            raise self.error("must be an attribute such as attr0.x", f"the last operand ({text})")
        self.modifiers |= {"attr": int(match[1]), "attr_chan": "xyzw".index(match[2])}

    def _complete(self, texts: list[str], types: tuple[OperandType, ...]) -> list[str]:
        """Add the operands that may go unwritten: VCC in a short form, and a zero offset."""
        masks = [index for index, type in enumerate(types) if type.kind is Kind.MASK]
        if len(texts) == len(types) - len(masks) and self.opcode.format in SHORT_VECTOR_FORMATS:
            for index in masks:
                texts.insert(index, "vcc" if self.wave_size == 64 else "vcc_lo")
        if len(texts) == len(types) - 1 and types[-1].role == "soffset":
            texts += ["0"] if self.opcode.format is Format.SMEM else []
        if len(texts) != len(types):
            count = len(types) + has_attribute(self.opcode)
            missing = f"operand {len(texts) + 1} is missing"
            problem = missing if len(texts) < len(types) else f"operand {len(types) + 1} is extra"
            raise self.error(f"{problem}: it takes {count}")
        return texts

    def _operand(self, text: str, type: OperandType, index: int) -> Operand:
        if type.kind is Kind.IMMEDIATE or type.kind is Kind.LABEL:
            return self._immediate(text, type)
        for name, pattern in _WRAPPERS:
            if index >= 0 and (match := pattern.fullmatch(text)):
                text = match[match.lastindex or 0].strip()
                self.modifiers[name] = self.modifiers.get(name, 0) | 1 << index
                self.subjects.setdefault(name, f"the {name} of {self.subjects[type.role]}")
        if text[-2:] in (".l", ".h") and _REGISTER.fullmatch(text[:-2]):
            if type.bits != 16 or not self.target.has(Feature.TRUE16):
                raise ValueError("cannot be half a register")
            if text[-1] == "h":
                op_sel = self.modifiers.get("op_sel", 0)
                self.modifiers["op_sel"] = op_sel | 1 << vector.select_bit(type)
            text = text[:-2]
        if text == "off":
            return None
        if text.startswith("[") and text.endswith("]") and self.opcode.format is Format.MIMG:
            regs = [_register(part.strip()) for part in text[1:-1].split(",")]
            if None in regs:
                raise ValueError("must list VGPRs")
            return regs[0] if len(regs) == 1 else RegList(tuple(filter(None, regs)))
        return _register(text) or self._constant(text, type, index)

    def _immediate(self, text: str, type: OperandType) -> Operand:
        value = parse_integer(text)
        if value is not None:
            if not -0x8000 <= value <= 0xFFFF:
                raise ValueError("does not fit in 16 bits")
            return Imm(value & 0xFFFF)
        if type.kind is Kind.LABEL:
            if not re.fullmatch(SYMBOL, text) or _register(text):
                raise ValueError("must be a label")
            return Label(text.strip('"'))
        if text in names.PARAMETERS and self.opcode.format is Format.VINTRP:
            return Imm(names.PARAMETERS.index(text))
        return Imm(parse_immediate(text, self.target))

    def _constant(self, text: str, type: OperandType, index: int) -> Operand:
        value = parse_integer(text)
        if value is not None and self.opcode.format is Format.SMEM and type.role == "soffset":
            value *= scalar_offset_unit(self.target)
            if self.modifiers.setdefault("offset", value) != value:
                raise ValueError("is a second offset")
            self.subjects["offset"] = self.subjects[type.role]
            return None
        if not type.bits:
            raise ValueError(f"must be {type.kind.value}")
        forced = index >= 0 and self.modifiers.get("literal", 0) >> index & 1
        if value is not None:
            return Imm(self._integer_bits(value, type, forced))
        if _FLOAT.fullmatch(text):
            return Imm(operands.float_bits(float(text), type) % (1 << type.bits))
        if match := _DISTANCE.fullmatch(text):
            return Distance(
                match[1].strip('"'), match[2].strip('"'), int(match[3] or 0), match[4] == ")>>32"
            )
        raise ValueError(f"must be {type.kind.value}")

    def _integer_bits(self, value: int, type: OperandType, forced: int) -> int:
        """LLVM reads a 32-bit number for a 64-bit operand as the literal, not as the value."""
        if not -(1 << type.bits - 1) <= value < 1 << type.bits:
            raise ValueError(f"does not fit in {type.bits} bits")
        bits = value % (1 << type.bits)
        inline = not forced and operands.is_inline(bits, type, self.target)
        if type.bits == 64 and not inline and -(1 << 31) <= value < 1 << 32:
            return operands.literal_value(value % (1 << 32), type)
        return bits

    def _apply_defaults(self, instruction: Instruction) -> None:
        opcode, modifiers = self.opcode, self.modifiers
        if opcode.format is Format.MTBUF:
            modifiers.setdefault("format", 1)
        if opcode.format not in VECTOR_ALU_FORMATS:
            return
        fields = sdwa_fields(opcode)
        if self.suffix == Form.SDWA or "sext" in modifiers or modifiers.keys() & fields:
            for name in fields:
                modifiers.setdefault(name, 2 if name == "dst_unused" else vector.DWORD_SELECT)
        form = vector.choose_form(instruction, opcode, self.target)
        if self.suffix.startswith(Form.LONG) and form in (Form.SHORT, Form.DPP):
            modifiers["e64"] = 1
        if self.suffix == Form.SHORT and form is not Form.SHORT:
            raise self.error(self._why_not_short(instruction))
        if self.suffix.endswith(Form.DPP) and not form.endswith(Form.DPP):
            raise self.error("a DPP control such as row_shr:1 is missing")

    def _why_not_short(self, instruction: Instruction) -> str:
        types = self.opcode.defs + self.opcode.uses
        for operand, type in zip(instruction.defs + instruction.uses, types, strict=True):
            first = operand.first if isinstance(operand, Reg) else -1
            if type.kind is Kind.MASK and first != VCC:
                return f"{self.subjects[type.role]} must be VCC in the 32-bit form"
            if type.role == "src1" and first < VGPR0:
                return f"{self.subjects[type.role]} must be a VGPR in the 32-bit form"
        return "these operands or modifiers need the 64-bit form, _e64"


def _register(text: str) -> Reg | None:
    match = _REGISTER.fullmatch(text)
    if not match:
        return _SPECIAL.get(text)
    base, count = _FILES[match[1]]
    first = int(match[2] or match[3])
    last = int(match[4] or first)
    if last < first:
        raise ValueError("has its range backwards")
    if last >= count:
        raise ValueError(f"goes beyond {match[1]}{count - 1}")
    return Reg(base + first, last - first + 1)
