"""The machine IR as text, for dumps. `%v` and `%s` are virtual registers."""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.backend.gcn.mir import MBlock, MInst, Operand, Temp, Virtual
from lanewise.isa.instruction import Imm, Label, Reg
from lanewise.isa.listing import format_register


class MachinePrinter:
    """Keeps the numbers that it gives, so two prints differ only where the code does."""

    def __init__(self) -> None:
        self._numbers: dict[Temp, int] = {}

    def block(self, block: MBlock) -> Iterator[tuple[MInst | None, str]]:
        for inst in block.instructions:
            results = ", ".join(map(self._operand, inst.defs)) + " = " if inst.defs else ""
            words = [inst.name, ", ".join(map(self._operand, inst.uses))]
            if block.taken and inst is block.instructions[-1]:
                words[1] = block.taken.label
            words += [f"{name}:{value}" for name, value in inst.modifiers.items()]
            yield inst, results + " ".join(filter(None, words))
        if block.next:
            yield None, f"goto {block.next.label}"

    def _operand(self, operand: Operand) -> str:
        if isinstance(operand, Virtual):
            names = " ".join(map(self._temp, operand))
            return names if len(operand) == 1 else f"[{names}]"
        if isinstance(operand, Reg):
            return format_register(operand)
        if isinstance(operand, Imm):
            return str(operand.bits) if operand.bits <= 64 else hex(operand.bits)
        if isinstance(operand, Label):
            return operand.name
        return "off" if operand is None else f"{operand.target}-{operand.origin}"

    def _temp(self, temp: Temp) -> str:
        number = self._numbers.setdefault(temp, len(self._numbers))
        home = f":{format_register(Reg(temp.register))}" if temp.register >= 0 else ""
        return f"%{'v' if temp.vector else 's'}{number}{home}"
