"""Cuts the token stream into statements, and those into operands."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from lanewise.errors import InputError, Location, UnsupportedError
from lanewise.frontend.dxbc import opcodes
from lanewise.frontend.dxbc.container import Part
from lanewise.frontend.registers.program import XYZW
from lanewise.ir.integers import signed

IMMEDIATE_BUFFER = "dcl_immediateConstantBuffer"

_MAX_NESTING = 8  # Of relative addresses.
_IMMEDIATE_BUFFER_CLASS = 3
_OFFSETS = _MODIFIER = 1  # The kinds of extension token that carry these.
_MASK, _SWIZZLE, _SELECT = range(3)
_IMMEDIATE, _RELATIVE, _BOTH = 0, 2, 3
# Microsoft's compiler leaves a stray word after so many operands of these.
_PADDED = {"samplepos": 3, "sample_l_s": 6, "sample_c_lz_s": 6, "sample_cl_s": 6}
_PADDED |= {"sample_b_cl_s": 7, "sample_c_cl_s": 7, "sample_d_cl_s": 8}
_DECLARING_REGISTERS = (
    *("dcl_resource", "dcl_constantbuffer", "dcl_sampler", "dcl_indexrange"),
    *("dcl_input", "dcl_output", "dcl_uav", "dcl_tgsm"),
)


def bits(token: int, first: int, count: int = 1) -> int:
    return token >> first & (1 << count) - 1


class RawIndex(NamedTuple):
    offset: int
    relative: RawOperand | None


@dataclass(slots=True)
class RawOperand:
    file: str
    letters: str = ""  # As a listing has them: a mask, a swizzle or one component.
    is_mask: bool = False
    indices: list[RawIndex] = field(default_factory=list)
    literal: tuple[int, ...] = ()
    negated: bool = False
    absolute: bool = False


@dataclass(slots=True)
class Statement:
    """An instruction or a declaration."""

    name: str
    token: int
    start: int  # In the part.
    operands: list[RawOperand] = field(default_factory=list)
    numbers: tuple[int, ...] = ()  # What follows a declaration's operand.
    offsets: tuple[int, ...] = ()

    @property
    def is_declaration(self) -> bool:
        return self.name.startswith("dcl_")

    @property
    def controls(self) -> list[str]:
        names = opcodes.CONTROLS.get(self.name, {})
        return [name for bit, name in names.items() if bits(self.token, bit)]

    @property
    def saturates(self) -> bool:
        return bool(bits(self.token, 13)) and not self.is_declaration and self.name != "sync"

    @property
    def is_precise(self) -> bool:
        return bool(bits(self.token, 19, 4)) and not self.is_declaration

    @property
    def test(self) -> str:
        return "nz" if bits(self.token, 18) else "z"


@dataclass(frozen=True, slots=True)
class Bytecode:
    part: Part
    prefix: str
    stage: str
    version: tuple[int, int]
    statements: list[Statement]

    @property
    def has_ranges(self) -> bool:
        """From 5.1, a resource is a range of registers in a space."""
        return self.version >= (5, 1)


def decode(part: Part) -> Bytecode:
    token, length = part.unpack("II")
    if token >> 16 >= len(opcodes.STAGES):
        raise UnsupportedError("a library of functions is not supported", Location(part.path))
    version = bits(token, 4, 4), bits(token, 0, 4)
    if not (4, 0) <= version <= (5, 1):
        raise part.damaged(0, f"there is no shader model {version[0]}.{version[1]} in this form")
    if not 2 <= length <= len(part.data) // 4:
        raise part.damaged(4, f"the code cannot have {length} words in {len(part.data)} bytes")
    words = _Words(part, struct.unpack_from(f"<{length}I", part.data))
    statements = []
    while words.position < length:
        if statement := words.statement():
            statements.append(statement)
    return Bytecode(part, *opcodes.STAGES[token >> 16], version, statements)


class _Words:
    def __init__(self, part: Part, words: tuple[int, ...]) -> None:
        self._part, self._words = part, words
        self.position, self._end = 2, len(words)

    def _damaged(self, cause: str, back: int = 1) -> InputError:
        return self._part.damaged(4 * (self.position - back), cause)

    def _next(self) -> int:
        if self.position >= self._end:
            raise self._damaged("an instruction is longer than its stated length", 0)
        self.position += 1
        return self._words[self.position - 1]

    def _rest(self) -> tuple[int, ...]:
        start, self.position = self.position, self._end
        return self._words[start : self._end]

    def statement(self) -> Statement | None:
        """None for comments and other data that the shader does not use."""
        start, self._end = self.position, len(self._words)
        token = self._next()
        number = bits(token, 0, 11)
        if number >= len(opcodes.OPCODES) or opcodes.OPCODES[number] == "-":
            raise self._damaged(f"there is no opcode {number}")
        statement = Statement(opcodes.OPCODES[number], token, 4 * start)
        is_data = statement.name == "customdata"
        length = self._next() if is_data or not bits(token, 24, 7) else bits(token, 24, 7)
        if not self.position <= start + length <= self._end:
            raise self._part.damaged(4 * start, f"{statement.name} cannot be {length} words long")
        self._end = start + length
        if is_data:
            statement.name, statement.numbers = IMMEDIATE_BUFFER, self._rest()
            return statement if token >> 11 == _IMMEDIATE_BUFFER_CLASS else None
        while token >> 31:
            token = self._next()
            if bits(token, 0, 6) == _OFFSETS:
                statement.offsets = tuple(signed(bits(token, at, 4), 4) for at in (9, 13, 17))
        if statement.is_declaration or statement.name == "fcall":
            if statement.name.startswith(_DECLARING_REGISTERS) and self._end - self.position > 0:
                is_count = statement.name.endswith(("_count", "topology", "primitive"))
                statement.operands += [] if is_count else [self._operand()]
            statement.numbers = self._rest()
        while self.position < self._end and len(statement.operands) != _PADDED.get(statement.name):
            statement.operands.append(self._operand())
        self.position = self._end
        return statement

    def _operand(self, depth: int = 0) -> RawOperand:
        token = self._next()
        width, file = bits(token, 0, 2), bits(token, 12, 8)
        if file >= len(opcodes.FILES) or width == 3 or depth > _MAX_NESTING:
            raise self._damaged(f"{token:#010x} is not an operand")
        operand = RawOperand(opcodes.FILES[file])
        if width == 2:
            operand.letters, operand.is_mask = self._letters(token), bits(token, 2, 2) == _MASK
        extension = token
        while extension >> 31:
            extension = self._next()
            if bits(extension, 0, 6) == _MODIFIER:
                operand.negated, operand.absolute = (bool(bits(extension, at)) for at in (6, 7))
        if operand.file in ("l", "d"):
            count = 4 if width == 2 else 1 + (operand.file == "d")
            operand.literal = tuple(self._next() for _ in range(count))
        for position in range(bits(token, 20, 2)):
            form = bits(token, 22 + 3 * position, 3)
            if form not in (_IMMEDIATE, _RELATIVE, _BOTH):
                raise self._damaged(f"an index has the unknown form {form}")
            offset = 0 if form == _RELATIVE else self._next()
            relative = None if form == _IMMEDIATE else self._operand(depth + 1)
            operand.indices.append(RawIndex(offset, relative))
        return operand

    def _letters(self, token: int) -> str:
        mode = bits(token, 2, 2)
        if mode == _MASK:
            return "".join(letter for at, letter in enumerate(XYZW) if bits(token, 4 + at))
        if mode not in (_SWIZZLE, _SELECT):
            raise self._damaged("an operand has neither a mask nor a swizzle")
        return "".join(
            XYZW[bits(token, 4 + 2 * at, 2)] for at in range(4 if mode == _SWIZZLE else 1)
        )
