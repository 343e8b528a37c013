"""The memory formats: SMEM, DS, MUBUF, MTBUF, FLAT, GLOBAL and SCRATCH."""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.isa import operands
from lanewise.isa.formats.fields import EncodingError, Reader, Writer
from lanewise.isa.instruction import NULL, Instruction, Operand, Reg
from lanewise.isa.layouts import Layout, layouts
from lanewise.isa.opcodes import Format, Opcode, OperandType
from lanewise.isa.operands import LITERAL_CODE
from lanewise.isa.targets import Feature, Target

SEGMENTS = (Format.FLAT, Format.SCRATCH, Format.GLOBAL)
_NO_ADDRESS = 0x7F


def offset_range(opcode: Opcode, target: Target) -> range:
    """The byte offsets that the instruction's `offset` can encode."""
    format, generation = opcode.format, target.generation
    if format is Format.SMEM and generation < 8:
        return range(0, 1 << (10 if generation == 6 else 34), 4)
    field = layouts(generation)["FLAT" if format in SEGMENTS else format].fields.get("offset")
    if field is None:
        return range(1)
    size = 1 << field.width
    if format is Format.SMEM:
        if generation == 8:
            return range(size)
        signed = "buffer" not in opcode.name
    elif format in SEGMENTS:
        signed = format is not Format.FLAT or generation >= 12
    elif format is Format.DS or generation < 12:
        return range(size)
    else:
        signed = False
    return range(-size // 2 if signed else 0, size // 2)


def _take_modifiers(writer: Writer, layout: Layout) -> int:
    """Set the fields of every modifier, and return the offset."""
    modifiers = writer.instruction.modifiers
    writer.take_modifiers(layout, modifiers, ("offset",))
    offset = modifiers.get("offset", 0)
    if offset:
        allowed = offset_range(writer.opcode, writer.target)
        if offset not in allowed:
            step = f", in steps of {allowed.step}" if allowed.step > 1 else ""
            raise EncodingError(f"must be from {allowed[0]} to {allowed[-1]}{step}", "offset")
        writer.fields["offset"] = offset % (1 << layout.fields["offset"].width)
    mark_returning(writer, layout)
    return offset


def mark_returning(writer: Writer, layout: Layout) -> None:
    """An atomic returns its old value when the low bit of its cache policy is set."""
    if "atomic" not in writer.opcode.flags:
        return
    policy = "glc" if "glc" in layout.fields else "th"
    instruction = writer.instruction
    if not instruction.defs:
        if writer.fields.get(policy, 0) & 1:
            raise EncodingError("makes an atomic return a value, so it needs a result", policy)
        return
    writer.fields[policy] = writer.fields.get(policy, 0) | 1
    if writer.opcode.format not in SEGMENTS and instruction.defs[0] != instruction.uses[0]:
        raise EncodingError("must be the atomic's data register", writer.opcode.defs[0])


def result_types(opcode: Opcode, modifiers: Mapping[str, int]) -> tuple[OperandType, ...]:
    returns = (modifiers.get("glc", 0) | modifiers.get("th", 0)) & 1
    return () if "atomic" in opcode.flags and not returns else opcode.defs


def _null(target: Target) -> int:
    return operands.scalar_codes(target)[NULL]


def encode_scalar(writer: Writer) -> bytes:
    layout, fields = writer.layouts["SMEM"], writer.fields
    offset = _take_modifiers(writer, layout)
    for operand, type in writer.operands():
        if type.role != "soffset":
            writer.put(operand, type)
            continue
        if operand is not None and not isinstance(operand, Reg):
            raise EncodingError("must be an SGPR: a constant goes in the offset", type)
        register = None if operand is None else writer.code(operand, type)
        if "immediate" not in layout.fields:
            fields["soffset"] = _null(writer.target) if register is None else register
        elif register is None:
            _put_old_offset(writer, offset)
        elif not offset:
            fields["offset"] = register
        elif "both" in layout.fields:
            fields |= {"both": 1, "immediate": 1, "soffset": register}
        else:
            raise EncodingError(f"cannot be added to a register on {writer.target}", "offset")
    return writer.finish(layout)


def _put_old_offset(writer: Writer, offset: int) -> None:
    """The first two generations count in dwords, and the second has a literal form."""
    if writer.target.generation >= 8:
        writer.fields["immediate"] = 1
    elif offset < 1024:
        writer.fields |= {"immediate": 1, "offset": offset // 4}
    else:
        writer.fields["offset"], writer.literal = LITERAL_CODE, offset // 4


def decode_scalar(reader: Reader, opcode: Opcode) -> Instruction:
    modifiers = reader.modifiers()
    defs = tuple(map(reader.get, result_types(opcode, modifiers)))
    uses = [reader.get(type) for type in opcode.uses[:-1]]
    if opcode.uses:
        register, offset = _scalar_offset(reader)
        uses.append(None if register is None else reader.source(register, opcode.uses[-1]))
        if offset:
            modifiers["offset"] = offset
    return Instruction(opcode.name, defs, tuple(uses), modifiers)


def _scalar_offset(reader: Reader) -> tuple[int | None, int]:
    fields, generation = reader.fields, reader.target.generation
    if "immediate" not in fields:
        register = fields["soffset"]
        return None if register == _null(reader.target) else register, reader.signed("offset")
    if not fields["immediate"]:
        if generation == 7 and fields["offset"] == LITERAL_CODE:
            return None, 4 * reader.read(4)
        return fields["soffset"] if fields.get("both") else fields["offset"] & 0x7F, 0
    if generation < 9:
        return None, fields["offset"] * (4 if generation < 8 else 1)
    return fields["soffset"] if fields["both"] else None, reader.signed("offset")


def encode_lds(writer: Writer) -> bytes:
    layout, modifiers = writer.layouts["DS"], writer.instruction.modifiers
    flags = writer.opcode.flags
    for name in ("offset",) if "two_offsets" in flags else ("offset0", "offset1"):
        if modifiers.get(name):
            raise writer.refusal(name)
    writer.take_modifiers(layout, modifiers)
    if "gds" in flags:
        writer.fields["gds"] = 1
    for operand, type in writer.operands():
        writer.put(operand, type, type.dwords(0) or 1)
    return writer.finish(layout)


def decode_lds(reader: Reader, opcode: Opcode) -> Instruction:
    modifiers = reader.modifiers()
    for name in ("offset",) if "two_offsets" in opcode.flags else ("offset0", "offset1"):
        modifiers.pop(name, None)
    uses = tuple(reader.get(type, type.dwords(0) or 1) for type in opcode.uses)
    return Instruction(opcode.name, tuple(map(reader.get, opcode.defs)), uses, modifiers)


def _buffer_dwords(type: OperandType, modifiers: Mapping[str, int]) -> int:
    get = modifiers.get
    if type.role == "addr":
        return get("offen", 0) + get("idxen", 0) + 2 * get("addr64", 0)
    return type.dwords(0) + (get("tfe", 0) if type.role == "dst" else 0)


def encode_buffer(writer: Writer) -> bytes:
    layout, modifiers = writer.layouts[writer.opcode.format], writer.instruction.modifiers
    _take_modifiers(writer, layout)
    if "untyped" in layout.fields:
        writer.fields["untyped"] = 1
    for operand, type in writer.operands():
        dwords = _buffer_dwords(type, modifiers)
        if dwords:
            writer.put(operand, type, dwords)
        elif operand is not None:
            raise EncodingError("must be off, as there is no offen, idxen or addr64", type)
        if type.role == "soffset" and writer.literal is not None:
            raise EncodingError("cannot be a literal", type)
    return writer.finish(layout)


def decode_buffer(reader: Reader, opcode: Opcode) -> Instruction:
    modifiers = reader.modifiers()
    if reader.fields["offset"]:
        modifiers["offset"] = reader.fields["offset"]

    def operand(type: OperandType) -> Operand:
        dwords = _buffer_dwords(type, modifiers)
        return reader.get(type, dwords) if dwords else None

    defs = tuple(map(operand, result_types(opcode, modifiers)))
    return Instruction(opcode.name, defs, tuple(map(operand, opcode.uses)), modifiers)


def _flat_dwords(type: OperandType, format: Format, has_saddr: bool) -> int:
    if type.role == "addr":
        return 1 if format is Format.SCRATCH or has_saddr else 2
    if type.role == "saddr":
        return 1 if format is Format.SCRATCH else 2
    return type.dwords(0)


def encode_flat(writer: Writer) -> bytes:
    layout, fields, format = writer.layouts["FLAT"], writer.fields, writer.opcode.format
    _take_modifiers(writer, layout)
    present = {type.role for operand, type in writer.operands() if operand is not None}
    for operand, type in writer.operands():
        optional = type.role == "saddr" or (type.role == "addr" and format is Format.SCRATCH)
        if operand is not None or not optional:
            writer.put(operand, type, _flat_dwords(type, format, "saddr" in present))
    if "segment" in layout.fields:
        fields["segment"] = SEGMENTS.index(format)
        if writer.target.has(Feature.NULL_REGISTER):
            fields.setdefault("saddr", _null(writer.target))
        elif format is not Format.FLAT:
            fields.setdefault("saddr", _NO_ADDRESS)
    if format is Format.SCRATCH:
        _put_scratch_mode(writer, layout, "addr" in present, "saddr" in present)
    return writer.finish(layout)


def _put_scratch_mode(writer: Writer, layout: Layout, has_addr: bool, has_saddr: bool) -> None:
    if "has_addr" in layout.fields:
        writer.fields["has_addr"] = has_addr
    elif not has_addr and not has_saddr and writer.target.has(Feature.SCRATCH_OFFSET_ONLY):
        writer.fields["saddr"] = _NO_ADDRESS
    elif has_addr == has_saddr:
        raise EncodingError(f"on {writer.target} it takes either a VGPR or an SGPR address")


def decode_flat(reader: Reader, opcode: Opcode) -> Instruction:
    fields, target, format = reader.fields, reader.target, opcode.format
    modifiers = reader.modifiers()
    if fields.get("offset"):
        modifiers["offset"] = reader.signed("offset")
    off = _null(target) if target.has(Feature.NULL_REGISTER) else _NO_ADDRESS
    has_saddr = format is not Format.FLAT and fields["saddr"] not in (off, _NO_ADDRESS)
    has_addr = format is not Format.SCRATCH or fields.get("has_addr", fields["saddr"] == off)

    def operand(type: OperandType) -> Operand:
        if (type.role == "saddr" and not has_saddr) or (type.role == "addr" and not has_addr):
            return None
        return reader.get(type, _flat_dwords(type, format, has_saddr))

    defs = tuple(map(operand, result_types(opcode, modifiers)))
    return Instruction(opcode.name, defs, tuple(map(operand, opcode.uses)), modifiers)
