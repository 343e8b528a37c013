"""DXIL's code as text for people, in a short form of LLVM's syntax. It does not parse back."""

from __future__ import annotations

from lanewise.errors import Location
from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.model import BasicBlock, Instruction, Value
from lanewise.frontend.llvm.translate.names import global_name
from lanewise.frontend.llvm.types import VOID, Kind, Type
from lanewise.ir.floats import to_float


def list_module(module: model.Module) -> str:
    """Where there is no debug information, this also gives each instruction its line here."""
    lines: list[str] = []
    for function in module.functions:
        if function.read_body:
            _Printer(module.path, lines).function(function)
    return "\n".join(lines) + "\n"


def _type(type: Type) -> str:
    return f"{{{', '.join(map(_type, type.members))}}}" if type.kind is Kind.STRUCT else type.name


class _Printer:
    def __init__(self, path: str, lines: list[str]) -> None:
        self._path, self._lines = path, lines
        self._numbers: dict[Value | BasicBlock, int] = {}

    def function(self, function: model.Function) -> None:
        blocks = function.body.blocks
        for block in blocks:
            self._numbers[block] = len(self._numbers)
            for inst in block.instructions:
                if inst.type is not VOID:
                    self._numbers[inst] = len(self._numbers)
        has_source = any(inst.location for block in blocks for inst in block.instructions)
        self._lines.append(f"define @{function.name} {{")
        for block in blocks:
            self._lines.append(f"{self._numbers[block]}:")
            for inst in block.instructions:
                result = f"%{self._numbers[inst]} = " if inst in self._numbers else ""
                self._lines.append(f"  {result}{self._instruction(inst)}")
                if not has_source:
                    inst.location = Location(self._path, len(self._lines))
        self._lines.append("}")

    def _instruction(self, inst: Instruction) -> str:
        words, detail = [inst.opcode], inst.detail
        operands = [self._value(operand) for operand in inst.operands]
        if inst.opcode == "call":
            operands = [f"{operands[0]}({', '.join(operands[1:])})"]
        elif inst.opcode == "phi":
            pairs = zip(operands, detail, strict=True)
            operands = [f"[{value}, %{self._numbers[block]}]" for value, block in pairs]
        elif inst.opcode in ("br", "switch"):
            operands += [f"label %{self._numbers[block]}" for block in detail]
        elif inst.opcode in ("extractvalue", "insertvalue"):
            operands += map(str, detail)
        elif inst.opcode in ("icmp", "fcmp", "atomicrmw"):
            words.append(detail if isinstance(detail, str) else detail.operation)
        if inst.opcode in ("alloca", "getelementptr"):
            words.append(f"{_type(detail.type)},")
        elif inst.type is not VOID and inst.type.kind is not Kind.STRUCT:
            words.append(_type(inst.type))
        return " ".join([*words, ", ".join(operands)]).rstrip()

    def _value(self, value: Value) -> str:
        if value in self._numbers:
            return f"%{self._numbers[value]}"
        if isinstance(value, model.Number):
            width = value.type.bits
            if value.type.kind is Kind.FLOAT:
                return f"{to_float(value.bits, width):.{width // 4 + 1}}"
            return str(value.signed if width > 1 else value.bits)
        if isinstance(value, model.Function | model.GlobalVariable):
            return (
                f"@{value.name if isinstance(value, model.Function) else global_name(value.name)}"
            )
        if isinstance(value, model.Aggregate):
            return f"{{{', '.join(map(self._value, value.elements))}}}"
        if isinstance(value, Instruction):
            return f"({self._instruction(value)})"
        return type(value).__name__.lower()
