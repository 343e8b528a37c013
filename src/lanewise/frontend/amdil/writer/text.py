"""The program as it is written: declarations, literals, and a register for each value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lanewise.errors import UnsupportedError
from lanewise.frontend.registers.program import XYZW
from lanewise.ir import ops
from lanewise.ir.attributes import Variable
from lanewise.ir.nodes import Const, Inst, Module, Value
from lanewise.ir.types import B1, B64, Type


def cannot(what: str) -> UnsupportedError:
    return UnsupportedError(f"AMD IL cannot express {what}")


def dwords(type: Type) -> int:
    return sum(map(dwords, type.members)) or 1 + (type is B64)


@dataclass(frozen=True, slots=True)
class Cell:
    """Neighbouring components of a register. It formats as a source, or by one of these specs:

    d as a destination; neg and abs with that modifier; lo and hi, a half; dlo and dhi, likewise.
    """

    register: str
    first: int = 0
    count: int = 1

    def part(self, first: int, count: int = 1) -> Cell:
        return Cell(self.register, self.first + first, count)

    def __format__(self, spec: str) -> str:
        if spec.endswith(("lo", "hi")):
            return format(self.part(spec.endswith("hi")), spec[:-2])
        letters = XYZW[self.first : self.first + self.count]
        if spec == "d":
            return f"{self.register}.{''.join(it if it in letters else '_' for it in XYZW)}"
        modifiers = {"": "", "abs": "_abs", "neg": "_neg(yw)" if self.count == 2 else "_neg(xyzw)"}
        return f"{self.register}{modifiers[spec]}.{(letters * 4)[:4]}"


class _Line(NamedTuple):
    depth: int
    text: str


class Text:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.depth = 0
        self.registers_of_bindings: dict[int, tuple[str, int]] = {}
        self.offsets: dict[Variable, int] = {}
        self.interpolations: dict[int, str] = {}  # By input register.
        self._declarations: dict[str, None] = {}
        self._code: list[_Line] = []
        self._words: list[int] = []
        self._literals: dict[tuple[int, ...], Cell] = {}
        self._registers: dict[Value, int] = {}
        self._register_count = 0

    def declare(self, line: str) -> None:
        self._declarations[line] = None

    def emit(self, *lines: str) -> None:
        self._code += [_Line(self.depth, line) for line in lines]

    def literal(self, *words: int) -> Cell:
        """Of one word, or of the two of a double."""
        words = tuple(word & 0xFFFFFFFF for word in words)
        if words not in self._literals:
            self._words += [0] * (len(self._words) % len(words))
            number, first = divmod(len(self._words), 4)
            self._literals[words] = Cell(f"l{number}", first, len(words))
            self._words += words
        return self._literals[words]

    def temporary(self, count: int = 1) -> Cell:
        self._register_count += 1
        return Cell(f"r{self._register_count - 1}", 0, count)

    def gather(self, cells: Sequence[Cell]) -> Cell:
        """One register with these in its first components."""
        if len(cells) == 1:
            return cells[0]
        whole = self.temporary(len(cells))
        self.emit(*[f"mov {whole.part(at):d}, {cell}" for at, cell in enumerate(cells)])
        return whole

    def cell(self, value: Value) -> Cell:
        """A lane mask is all ones or zero, a narrow number is zero-extended, and a pointer is an
        offset in its binding or space."""
        if isinstance(value, Const):
            bits = -value.bits if value.type is B1 else value.bits
            return self.literal(*(bits, bits >> 32)[: dwords(value.type)])
        if not isinstance(value, Inst) or value.op is ops.RESOURCE:
            return self.literal(*[0] * dwords(value.type))
        if value.op is ops.ADDRESS:
            return self.literal(*(self.offsets[value.attr], 0)[: dwords(value.type)])
        if value.op is ops.EXTRACT:
            whole = value.args[0]
            before = sum(map(dwords, whole.type.members[: value.attr]))
            return self.dword(whole, before, dwords(value.type))
        return self.dword(value, 0, min(dwords(value.type), 4))

    def dword(self, value: Value, position: int, count: int = 1) -> Cell:
        if value not in self._registers:
            self._registers[value] = self._register_count
            self._register_count += -(-dwords(value.type) // 4)
        return Cell(f"r{self._registers[value] + position // 4}", position % 4, count)

    def lines(self) -> Iterator[str]:
        yield from self._declarations
        for number in range(-(-len(self._words) // 4)):
            words = [*self._words[4 * number : 4 * number + 4], 0, 0, 0][:4]
            yield f"dcl_literal l{number}, {', '.join(f'{word:#010x}' for word in words)}"
        for line, following in zip(self._code, [*self._code[1:], None], strict=False):
            pair = line.text, following and following.text
            if pair not in (("else", "endif"), ("continue", "endloop")):
                yield "  " * line.depth + line.text
