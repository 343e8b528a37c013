"""The image format, with its variable numbers of address and data registers."""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.isa.formats.fields import DecodingError, EncodingError, Reader, Writer
from lanewise.isa.formats.memory import mark_returning, result_types
from lanewise.isa.instruction import VGPR0, Instruction, Operand, Reg, RegList
from lanewise.isa.layouts import Layout
from lanewise.isa.opcodes import Opcode, OperandType
from lanewise.isa.targets import Feature, Target

# Each value of `dim`: its name, its coordinates, and the axes that have gradients.
DIMENSIONS = (
    ("1D", 1, 1),
    ("2D", 2, 2),
    ("3D", 3, 3),
    ("CUBE", 3, 2),
    ("1D_ARRAY", 2, 1),
    ("2D_ARRAY", 3, 2),
    ("2D_MSAA", 3, 2),
    ("2D_MSAA_ARRAY", 4, 2),
)
_LARGEST_EXACT_TUPLE = 12


def address_dwords(name: str, modifiers: Mapping[str, int], target: Target) -> int:
    """How many address registers the instruction reads."""
    if name == "image_get_resinfo":
        return 1
    parts = name.split("_")
    _, coordinates, axes = DIMENSIONS[modifiers.get("dim", 0)]
    coordinates += any(part in parts for part in ("l", "cl", "mip"))
    half = modifiers.get("a16", 0)
    if "g16" in parts or (half and target.generation == 9):
        axes = (axes + 1) // 2
    gradients = 2 * axes if "d" in parts or "cd" in parts else 0
    extras = sum(part in parts for part in ("o", "b", "c"))
    return extras + gradients + ((coordinates + 1) // 2 if half else coordinates)


def data_dwords(name: str, modifiers: Mapping[str, int], target: Target) -> int:
    components = 4 if "gather4" in name else max(modifiers.get("dmask", 0).bit_count(), 1)
    if modifiers.get("d16") and (target.generation >= 9 or target.name == "gfx810"):
        components = (components + 1) // 2
    return components + bool(modifiers.get("tfe") or modifiers.get("lwe"))


def _address_slots(opcode: Opcode, target: Target) -> int:
    samples = opcode.uses[-1].role == "sampler"
    return target.nsa_addresses - (samples and target.generation >= 12)


def encoded_address(address: Operand, opcode: Opcode, target: Target) -> Operand:
    """GFX12 has only the list form, so there a tuple is split over the list's slots."""
    if target.generation < 12 or not isinstance(address, Reg) or address.size == 1:
        return address
    singles = min(address.size, _address_slots(opcode, target)) - 1
    rest = Reg(address.first + singles, address.size - singles)
    return RegList((*(Reg(address.first + index) for index in range(singles)), rest))


def list_sizes(dwords: int, opcode: Opcode, target: Target) -> list[int]:
    slots = _address_slots(opcode, target)
    if dwords <= slots or not target.has(Feature.PARTIAL_NSA):
        return [1] * dwords
    return [1] * (slots - 1) + [dwords - slots + 1]


def encode(writer: Writer) -> bytes:
    opcode, modifiers, target = writer.opcode, writer.instruction.modifiers, writer.target
    layout = writer.layouts["MIMG"]
    if opcode.uses[-1].role == "sampler":
        layout = writer.layouts.get("SAMPLE", layout)
    writer.take_modifiers(layout, modifiers)
    if not 0 <= modifiers.get("dim", 0) < len(DIMENSIONS):
        raise EncodingError("is no dimension", "dim")
    mark_returning(writer, layout)
    extra = b""
    for operand, type in writer.operands():
        if type.role == "addr":
            extra = _put_address(writer, layout, encoded_address(operand, opcode, target), type)
        else:
            writer.put(operand, type, type.dwords(0) or data_dwords(opcode.name, modifiers, target))
    return writer.finish(layout, extra)


def _put_address(writer: Writer, layout: Layout, address: Operand, type: OperandType) -> bytes:
    opcode, target = writer.opcode, writer.target
    dwords = address_dwords(opcode.name, writer.instruction.modifiers, target)
    if not isinstance(address, RegList):
        if isinstance(address, Reg) and "dim" not in layout.fields:
            dwords = address.size
        elif dwords > _LARGEST_EXACT_TUPLE:
            dwords = 16
        writer.put(address, type, dwords)
        return b""
    sizes = list_sizes(dwords, opcode, target)
    if len(address.regs) > _address_slots(opcode, target):
        raise EncodingError(f"lists more addresses than {target} can keep apart", type)
    if len(address.regs) != len(sizes):
        raise EncodingError(f"must list {len(sizes)} addresses for this dimension", type)
    pairs = zip(address.regs, sizes, strict=True)
    first, *rest = (writer.code(reg, type, size) - VGPR0 for reg, size in pairs)
    writer.fields["addr"] = first
    if "nsa" not in layout.fields:
        writer.fields |= {f"addr{index}": number for index, number in enumerate(rest, 1)}
        return b""
    writer.fields["nsa"] = extra_dwords = (len(rest) + 3) // 4
    return bytes(rest).ljust(4 * extra_dwords, b"\0")


def decode(reader: Reader, opcode: Opcode) -> Instruction:
    modifiers = reader.modifiers()

    def operand(type: OperandType) -> Operand:
        if type.role == "addr":
            return _decode_address(reader, opcode, modifiers)
        dwords = type.dwords(0) or data_dwords(opcode.name, modifiers, reader.target)
        return reader.get(type, dwords)

    defs = tuple(map(operand, result_types(opcode, modifiers)))
    return Instruction(opcode.name, defs, tuple(map(operand, opcode.uses)), modifiers)


def _decode_address(reader: Reader, opcode: Opcode, modifiers: dict[str, int]) -> Operand:
    fields = reader.fields
    dwords = address_dwords(opcode.name, modifiers, reader.target)
    if extra_bytes := 4 * fields.get("nsa", 0):
        rest = list(reader.read(extra_bytes).to_bytes(extra_bytes, "little"))
    else:
        rest = [fields[name] for name in ("addr1", "addr2", "addr3", "addr4") if name in fields]
    if not rest or dwords == 1:
        return Reg(VGPR0 + fields["addr"], 16 if dwords > _LARGEST_EXACT_TUPLE else dwords)
    sizes = list_sizes(dwords, opcode, reader.target)
    if len(sizes) > len(rest) + 1:
        raise DecodingError("it lists too few addresses")
    pairs = zip([fields["addr"], *rest], sizes, strict=False)
    return RegList(tuple(Reg(VGPR0 + number, size) for number, size in pairs))
