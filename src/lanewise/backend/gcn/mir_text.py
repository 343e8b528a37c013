"""The machine IR as text, for dumps. `%v` and `%s` are virtual registers."""

from __future__ import annotations

from lanewise.backend.gcn.mir import MFunction, Operand, Temp, Virtual
from lanewise.isa.instruction import EXEC, M0, NULL, VGPR0, Imm, Label, Reg

_SPECIAL = {EXEC: "exec", M0: "m0", NULL: "null"}


def format_machine_function(function: MFunction) -> str:
    numbers: dict[Temp, int] = {}

    def temp_text(temp: Temp) -> str:
        bank = "v" if temp.vector else "s"
        home = f":{bank}{temp.register % VGPR0}" if temp.register >= 0 else ""
        return f"%{bank}{numbers.setdefault(temp, len(numbers))}{home}"

    def text(operand: Operand) -> str:
        if isinstance(operand, Virtual):
            names = " ".join(map(temp_text, operand))
            return names if len(operand) == 1 else f"[{names}]"
        if isinstance(operand, Reg):
            return _SPECIAL.get(operand.first, f"r{operand.first}")
        if isinstance(operand, Imm):
            return str(operand.bits) if operand.bits <= 64 else hex(operand.bits)
        if isinstance(operand, Label):
            return operand.name
        return "off" if operand is None else f"{operand.target}-{operand.origin}"

    lines = [f"function {function.name}"]
    for block in function.blocks:
        lines.append(f"{block.label}:")
        for inst in block.instructions:
            results = ", ".join(map(text, inst.defs)) + " = " if inst.defs else ""
            words = [inst.name, ", ".join(map(text, inst.uses))]
            words += [f"{name}:{value}" for name, value in inst.modifiers.items()]
            lines.append(f"  {results}{' '.join(filter(None, words))}")
        if block.next:
            lines.append(f"  goto {block.next.label}")
    return "\n".join(lines) + "\n"
