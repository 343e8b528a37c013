"""The formats that only graphics stages use: interpolation, parameter loads and exports."""

from __future__ import annotations

from lanewise.isa.formats.fields import EncodingError, Reader, Writer
from lanewise.isa.instruction import Instruction
from lanewise.isa.opcodes import Format, Opcode


def encode_interpolation(writer: Writer) -> bytes:
    layout = writer.layouts[writer.opcode.format]
    writer.take_modifiers(layout, writer.instruction.modifiers)
    for name in ("attr", "attr_chan"):
        if writer.opcode.name == "lds_direct_load" and writer.fields.get(name):
            raise writer.refusal(name)
    for operand, type in writer.operands():
        if writer.opcode.format is Format.VINTERP and type.role != "dst":
            writer.fields[type.role] = writer.code(operand, type)
        else:
            writer.put(operand, type)
    return writer.finish(layout)


def decode_interpolation(reader: Reader, opcode: Opcode) -> Instruction:
    defs, uses = tuple(map(reader.get, opcode.defs)), tuple(map(reader.get, opcode.uses))
    return Instruction(opcode.name, defs, uses, reader.modifiers())


def encode_export(writer: Writer) -> bytes:
    """A compressed export is written (a, a, b, b), and holds a and b in its first two fields."""
    layout, instruction = writer.layouts["EXP"], writer.instruction
    writer.fields = {"enable": 0}
    writer.take_modifiers(layout, instruction.modifiers)
    step = 2 if instruction.modifiers.get("compr") else 1
    for index, (operand, type) in enumerate(writer.operands()):
        if operand != instruction.uses[index // step * step]:
            raise EncodingError("must repeat the operand before it in a compressed export", type)
        if operand is not None:
            writer.fields["enable"] |= 1 << index
            writer.fields[f"src{index // step}"] = writer.code(operand, type) & 0xFF
    return writer.finish(layout)


def decode_export(reader: Reader, opcode: Opcode) -> Instruction:
    step = 2 if reader.fields.get("compr") else 1
    uses = tuple(
        reader.get(opcode.uses[index // step]) if reader.fields["enable"] >> index & 1 else None
        for index in range(4)
    )
    return Instruction(opcode.name, (), uses, reader.modifiers())
