"""What every format shares: operands to field values and back, with the checks on the way."""

from __future__ import annotations

from collections.abc import Mapping

from mypy_extensions import mypyc_attr

from lanewise.errors import InputError
from lanewise.isa import operands
from lanewise.isa.instruction import (
    EXEC,
    FLAT_SCRATCH,
    NULL,
    SHARED_BASE,
    TTMP0,
    VCC,
    VCCZ,
    VGPR0,
    Distance,
    Imm,
    Instruction,
    Operand,
    Reg,
)
from lanewise.isa.layouts import Layout, layouts
from lanewise.isa.opcodes import Kind, Opcode, OperandType
from lanewise.isa.operands import LITERAL_CODE
from lanewise.isa.targets import Target

_TAKES_VGPR = (Kind.VGPR, Kind.SOURCE)
_TAKES_CONSTANT = (Kind.SOURCE, Kind.SCALAR_SOURCE, Kind.LITERAL)
_PAIRS = (VCC, EXEC, FLAT_SCRATCH)


@mypyc_attr(native_class=False)
class EncodingError(InputError):
    """No encoding fits the instruction. `culprit` is the operand's type or the modifier's name."""

    def __init__(self, message: str, culprit: OperandType | str | None = None) -> None:
        super().__init__(message)
        self.culprit = culprit


@mypyc_attr(native_class=False)
class DecodingError(InputError):
    """The bytes are no instruction that Lanewise knows."""


class Writer:
    """Gathers the fields and the literal of one instruction."""

    __slots__ = ("fields", "instruction", "layouts", "literal", "opcode", "target", "wave_size")

    def __init__(
        self, instruction: Instruction, opcode: Opcode, target: Target, wave_size: int
    ) -> None:
        self.instruction = instruction
        self.opcode = opcode
        self.target = target
        self.wave_size = wave_size
        self.layouts = layouts(target.generation)
        self.fields = {"op": opcode.code}
        self.literal: int | None = None

    def operands(self) -> list[tuple[Operand, OperandType]]:
        instruction, opcode = self.instruction, self.opcode
        return [
            *zip(instruction.defs, opcode.defs, strict=False),
            *zip(instruction.uses, opcode.uses, strict=False),
        ]

    def code(self, operand: Operand, type: OperandType, dwords: int = 0) -> int:
        """The operand's 9-bit source code, or the value of an immediate."""
        kind = type.kind
        if isinstance(operand, Reg):
            if operand.first >= VGPR0:
                if kind in _TAKES_VGPR:
                    return self._vgpr(operand, type, dwords or type.dwords(self.wave_size))
            elif kind not in (Kind.VGPR, Kind.LITERAL, Kind.IMMEDIATE, Kind.LABEL):
                return self._sgpr(operand, type, dwords or type.dwords(self.wave_size))
        elif isinstance(operand, Imm):
            if kind in _TAKES_CONSTANT:
                return self._constant(operand.bits, type)
            if kind is Kind.IMMEDIATE or kind is Kind.LABEL:
                return operand.bits
        elif isinstance(operand, Distance) and kind in _TAKES_CONSTANT:
            return self._use_literal(0, type)
        elif kind is Kind.LABEL and operand is not None:
            return 0
        raise EncodingError(f"must be {kind.value}", type)

    def _vgpr(self, reg: Reg, type: OperandType, dwords: int) -> int:
        _check_size(reg, type, dwords)
        if reg.first + reg.size > VGPR0 + self.target.addressable_vgprs:
            raise EncodingError(f"goes beyond v{self.target.addressable_vgprs - 1}", type)
        return reg.first

    def _sgpr(self, reg: Reg, type: OperandType, dwords: int) -> int:
        first, size = reg
        codes = operands.scalar_codes(self.target)
        if first not in codes or (first < VCC and first + size - 1 not in codes):
            raise EncodingError(f"is not a register of {self.target}", type)
        if first >= SHARED_BASE and (type.kind is Kind.SGPR or type.role in ("dst", "sdst")):
            raise EncodingError("must be an ordinary SGPR", type)
        if first == NULL or first >= SHARED_BASE:
            return codes[first]
        _check_size(reg, type, dwords)
        if size > 1:
            alignment = 2 if size == 2 else 4
            end = VCC if first < VCC else first + 2 if first in _PAIRS else TTMP0 + 16
            if first % alignment:
                raise EncodingError(f"must start at a multiple of {alignment}", type)
            if first + size > end:
                raise EncodingError(f"is not a register of {self.target}", type)
        return codes[first]

    def _constant(self, bits: int, type: OperandType) -> int:
        forced = self.instruction.modifiers.get("literal")
        if type.kind is not Kind.LITERAL and not (forced and forced >> self._position(type) & 1):
            code = operands.inline_codes(type, self.target).get(bits)
            if code is not None:
                return code
        dword = operands.literal_dword(bits, type)
        if dword is None:
            raise EncodingError(f"cannot hold {bits:#x} in a {type.bits}-bit operand", type)
        return self._use_literal(dword, type)

    def _position(self, type: OperandType) -> int:
        return [use.role for use in self.opcode.uses].index(type.role)

    def _use_literal(self, dword: int, type: OperandType) -> int:
        if self.literal not in (None, dword):
            raise EncodingError("needs a second literal, and only one fits", type)
        self.literal = dword
        return LITERAL_CODE

    def put(self, operand: Operand, type: OperandType, dwords: int = 0) -> None:
        """Set the operand's field. Those of eight bits hold a VGPR's plain number."""
        code = self.code(operand, type, dwords)
        if type.kind is not Kind.LITERAL:
            self.fields[type.role] = code - VGPR0 if type.kind is Kind.VGPR else code

    def forbid_literal(self, where: str) -> None:
        if self.literal is not None:
            culprits = (
                type
                for operand, type in self.operands()
                if self.code(operand, type) == LITERAL_CODE
            )
            raise EncodingError(f"cannot be a literal {where}", next(culprits, None))

    def take_modifiers(
        self, layout: Layout, modifiers: Mapping[str, int], handled: tuple[str, ...] = ()
    ) -> None:
        """Copy the modifiers into their fields, but for those that the caller has `handled`."""
        for name, value in modifiers.items():
            if name in layout.modifiers:
                self.fields[name] = value
            elif value and name not in handled:
                raise self.refusal(name)

    def refusal(self, modifier: str) -> EncodingError:
        return EncodingError(f"is not allowed on this instruction on {self.target}", modifier)

    def finish(self, layout: Layout, extra: bytes = b"") -> bytes:
        code = pack(layout, self.fields) + extra
        return code if self.literal is None else code + self.literal.to_bytes(4, "little")


def _check_size(reg: Reg, type: OperandType, dwords: int) -> None:
    if reg.size != dwords:
        needed = "one register" if dwords == 1 else f"{dwords} registers"
        raise EncodingError(f"must be {needed}, not {reg.size}", type)


def pack(layout: Layout, values: dict[str, int]) -> bytes:
    word = layout.fixed_bits
    fields = layout.fields
    if "op_high" in fields:
        values["op_high"], values["op"] = divmod(values["op"], 1 << fields["op"].width)
    for name, value in values.items():
        shift, width, scale = fields[name]
        if value >> scale >> width:
            raise EncodingError(f"does not fit in {width} bits", name)
        word |= value >> scale << shift
    return word.to_bytes(layout.size, "little")


class Reader:
    """Hands out the fields, operands and trailing dwords of one instruction."""

    __slots__ = ("code", "end", "fields", "forced", "layout", "literal", "target", "wave_size")

    def __init__(
        self, code: bytes | bytearray, start: int, layout: Layout, target: Target, wave_size: int
    ) -> None:
        self.code = code
        self.end = start
        self.target = target
        self.wave_size = wave_size
        self.layout = layout
        self.literal: int | None = None
        self.forced: list[str] = []  # The roles whose literal could have been inline.
        self.fields = self.read_fields(layout)
        if "op_high" in self.fields:
            self.fields["op"] |= self.fields["op_high"] << layout.fields["op"].width

    def read(self, size: int) -> int:
        start, self.end = self.end, self.end + size
        if self.end > len(self.code):
            raise DecodingError("the code ends inside it")
        return int.from_bytes(self.code[start : self.end], "little")

    def read_fields(self, layout: Layout) -> dict[str, int]:
        word = self.read(layout.size)
        if word & ~layout.known_bits:
            raise DecodingError(f"it sets bits that {layout.name} does not define")
        return layout.unpack(word)

    def modifiers(self) -> dict[str, int]:
        fields = self.fields
        return {name: fields[name] for name in self.layout.modifiers if fields[name]}

    def signed(self, name: str) -> int:
        sign = 1 << self.layout.fields[name].width - 1
        return (self.fields[name] ^ sign) - sign

    def get(self, type: OperandType, dwords: int = 0) -> Operand:
        """The operand in its usual field."""
        if type.kind is Kind.LITERAL:
            return self.source(LITERAL_CODE, type)
        code = self.fields[type.role]
        if type.kind is Kind.IMMEDIATE or type.kind is Kind.LABEL:
            return Imm(code)
        return self.source(code | VGPR0 if type.kind is Kind.VGPR else code, type, dwords)

    def source(self, code: int, type: OperandType, dwords: int = 0) -> Operand:
        dwords = dwords or type.dwords(self.wave_size)
        if code >= VGPR0:
            return Reg(code, dwords)
        number = operands.scalar_numbers(self.target).get(code)
        if number is not None:
            return Reg(number, 1 if number == NULL or number >= VCCZ else dwords)
        if type.kind is Kind.MASK:
            type = type._replace(bits=self.wave_size)
        if code == LITERAL_CODE:
            return self._literal(type)
        bits = operands.inline_values(type, self.target).get(code)
        if bits is None:
            raise DecodingError(f"{code} is no operand of {self.target}")
        return Imm(bits)

    def _literal(self, type: OperandType) -> Imm:
        if self.literal is None:
            self.literal = self.read(4)
        bits = operands.literal_value(self.literal, type)
        if type.kind is not Kind.LITERAL and operands.is_inline(bits, type, self.target):
            self.forced.append(type.role)
        return Imm(bits)
