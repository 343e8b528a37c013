"""VOPD: two vector operations that RDNA 3 and later issue together, in wave32."""

from __future__ import annotations

from functools import cache

from lanewise.isa.formats.fields import DecodingError, EncodingError, Reader, Writer
from lanewise.isa.instruction import NULL, VCC, VGPR0, Instruction, Operand, Reg
from lanewise.isa.opcodes import Kind, Opcode, OperandType, opcode_table
from lanewise.isa.targets import Target

_FIRST_SECOND_ONLY = 16
_CODES = {
    "v_fmac_f32": 0,
    "v_fmaak_f32": 1,
    "v_fmamk_f32": 2,
    "v_mul_f32": 3,
    "v_add_f32": 4,
    "v_sub_f32": 5,
    "v_subrev_f32": 6,
    "v_mul_legacy_f32": 7,
    "v_mov_b32": 8,
    "v_cndmask_b32": 9,
    "v_max_f32": 10,
    "v_min_f32": 11,
    "v_dot2c_f32_f16": 12,
    "v_add_nc_u32": 16,
    "v_lshlrev_b32": 17,
    "v_and_b32": 18,
}
_BANKS = 4


@cache
def dual_opcodes(target: Target) -> dict[int, Opcode]:
    """The operations that can be half of a pair, by their number there."""
    table = opcode_table(target)
    return {code: table[name] for name, code in _CODES.items() if name in table}


def can_lead(name: str) -> bool:
    return _CODES[name] < _FIRST_SECOND_ONLY


def dual(first: Instruction, second: Instruction) -> Instruction:
    """The two as one instruction. Both read their sources before either writes."""
    defs, uses = first.defs + second.defs, first.uses + second.uses
    return Instruction("v_dual", defs, uses, location=first.location, pair=(first, second))


def encode(writer: Writer) -> bytes:
    pair = writer.instruction.pair
    if pair is None or writer.wave_size != 32:
        raise EncodingError("dual issue needs a pair of operations, in wave32")
    x, y = (_half_codes(writer, half) for half in pair)
    if not can_lead(pair[0].name):
        raise EncodingError(f"{pair[0].name} can only be the second of a pair")
    if (x["dst"] ^ y["dst"]) & 1 == 0:
        raise EncodingError("one result must be an even VGPR and the other an odd one")
    _check_banks(writer, x, y)
    scalars = {half.uses[0].first for half in pair if isinstance(half.uses[0], Reg)} - {NULL}
    reads = sum(number < VGPR0 for number in scalars) + ("src2" in x or "src2" in y)
    if reads + (writer.literal is not None) > writer.target.constant_bus_reads:
        raise EncodingError("the pair reads more than two scalars")
    y["dst"] = y["dst"] % VGPR0 >> 1
    writer.fields = {
        f"{side}_{role}": codes.get(role, 0) % (512 if role == "src0" else VGPR0)
        for side, codes in (("x", x), ("y", y))
        for role in ("op", "dst", "src0", "src1")
    }
    return writer.finish(writer.layouts["VOPD"])


def _half_codes(writer: Writer, half: Instruction) -> dict[str, int]:
    opcode = dual_opcodes(writer.target).get(_CODES.get(half.name, -1))
    if opcode is None or any(half.modifiers.values()):
        raise EncodingError(f"{half.name} cannot be half of a pair, or not with modifiers")
    types = opcode.defs + opcode.uses
    codes = {"op": _CODES[half.name]}
    for operand, type in zip(half.defs + half.uses, types, strict=True):
        code = codes[type.role] = writer.code(operand, type)
        if (type.role == "src1" and code < VGPR0) or (type.kind is Kind.MASK and code != VCC):
            raise EncodingError("in a pair, the second source must be a VGPR and a mask VCC")
    # The addend is read through the third port, which has two banks.
    if opcode.reads_def:
        codes["addend"] = codes["dst"]
    elif half.name == "v_fmamk_f32":
        codes["addend"] = codes["src1"]
    return codes


def _check_banks(writer: Writer, x: dict[str, int], y: dict[str, int]) -> None:
    moves = x["op"] == y["op"] == _CODES["v_mov_b32"]
    if moves and writer.target.generation >= 12:
        return
    ports = {"src0": _BANKS, "addend": 2}
    if _CODES["v_fmamk_f32"] not in (x["op"], y["op"]):
        ports["src1"] = _BANKS
    for role, banks in ports.items():
        a, b = x.get(role, 0), y.get(role, 0)
        if min(a, b) >= VGPR0 and a % banks == b % banks:
            raise EncodingError(f"both halves read their {role} from the same VGPR bank")


def decode(reader: Reader, opcode: Opcode) -> Instruction:
    fields = reader.fields
    fields["y_dst"] = fields["y_dst"] << 1 | ~fields["x_dst"] & 1
    return dual(_decode_half(reader, "x"), _decode_half(reader, "y"))


def _decode_half(reader: Reader, side: str) -> Instruction:
    opcode = dual_opcodes(reader.target).get(reader.fields[f"{side}_op"])
    if opcode is None:
        raise DecodingError("half of the pair is unknown")

    def operand(type: OperandType) -> Operand:
        if type.kind is Kind.LITERAL:
            return reader.get(type)
        if type.kind is Kind.MASK:
            return Reg(VCC)
        code = reader.fields[f"{side}_{type.role}"]
        return reader.source(code if type.role == "src0" else code + VGPR0, type)

    defs, uses = tuple(map(operand, opcode.defs)), tuple(map(operand, opcode.uses))
    return Instruction(opcode.name, defs, uses)
