"""The machine IR as text, for dumps and for `explain`."""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.backend.vliw.mir import (
    Alu,
    Constant,
    If,
    Literal,
    Loop,
    Node,
    Operation,
    Part,
    Run,
    Source,
    Temp,
    Vector,
)
from lanewise.errors import Location

Line = tuple[str, Location | None]


def format_body(body: list[Node]) -> list[Line]:
    return list(_Printer().lines(body, ""))


class _Printer:
    def __init__(self) -> None:
        self._numbers: dict[Temp, int] = {}

    def lines(self, body: list[Node], indent: str) -> Iterator[Line]:
        for node in body:
            if isinstance(node, Run):
                for operation in node.operations:
                    yield indent + self._operation(operation), operation.location
            elif isinstance(node, If):
                yield indent + "if", None
                yield from self.lines(node.then, indent + "  ")
                if otherwise := list(self.lines(node.otherwise, indent + "  ")):
                    yield indent + "else", None
                    yield from otherwise
                yield indent + "end", None
            elif isinstance(node, Loop):
                yield indent + "loop", None
                yield from self.lines(node.body, indent + "  ")
                yield indent + "end", None
            else:
                yield indent + ("continue" if node.continues else "break"), None

    def _temp(self, temp: Temp | None) -> str:
        if temp is None:
            return "_"
        if temp.home:
            return f"R{temp.home[0]}.{'xyzw'[temp.home[1]]}"
        number = self._numbers.setdefault(temp, len(self._numbers))
        return f"%{temp.name}.{number}" if temp.name else f"%{number}"

    def _vector(self, vector: Vector) -> str:
        return f"({', '.join(map(self._temp, vector.temps))})"

    def _operation(self, operation: Operation) -> str:
        if isinstance(operation, Alu):
            text = " | ".join(self._part(part, operation.index) for part in operation.parts)
            results = ", ".join(map(self._temp, operation.popped))
        else:
            text = f"{operation.name} {', '.join(map(self._vector, operation.inputs))}".rstrip()
            results = ", ".join(map(self._vector, operation.outputs))
        return f"{results} = {text}" if results else text

    def _part(self, part: Part, index: Temp | None) -> str:
        sources = ", ".join(self._source(source, index) for source in part.sources)
        modifiers = ("", " *2", " *4", " /2")[part.omod] + " clamp" * part.clamp
        text = f"{part.opcode} {sources}".rstrip() + modifiers
        if part.result is None:
            return text
        return f"{self._source(Source(part.result, element=part.element), index)} = {text}"

    def _source(self, source: Source, index: Temp | None) -> str:
        value = source.value
        if isinstance(value, Temp):
            text = self._temp(value)
            if value.is_array:
                text += f"[{self._temp(index)} + " if index else "["
                text += f"{source.element}]"
        elif isinstance(value, Literal):
            text = f"{value.bits:#x}"
        elif isinstance(value, Constant):
            text = f"CB{value.buffer}[{value.dword // 4}].{'xyzw'[value.dword % 4]}"
        else:
            text = f"{value.operand.kind.name.lower()}{int(value.operand.number)}"
        return "-" * source.neg + (f"|{text}|" if source.abs else text)
