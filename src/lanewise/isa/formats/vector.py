"""The vector ALU formats: VOP1, VOP2, VOPC, VOP3 and VOP3P, plain or with SDWA or DPP."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum

from lanewise.isa.formats.fields import DecodingError, EncodingError, Reader, Writer, pack
from lanewise.isa.instruction import EXEC, M0, NULL, VCC, VGPR0, Instruction, Operand, Reg
from lanewise.isa.layouts import Layout, layouts
from lanewise.isa.opcodes import SHORT_VECTOR_FORMATS, Format, Kind, Opcode, OperandType
from lanewise.isa.operands import LITERAL_CODE
from lanewise.isa.targets import Feature, Target

DWORD_SELECT = 6
RESULT_BIT = 3  # Of op_sel.

_SDWA_CODE, _DPP_CODE, _DPP8_CODE, _DPP8_FI_CODE = 249, 250, 233, 234
_HIGH_HALF = 128
_SELECTS = ("dst_sel", "src0_sel", "src1_sel")
_DPP_MODIFIERS = ("dpp_ctrl", "row_mask", "bank_mask", "bound_ctrl", "fi")
_GATED = ("clamp", "omod", "op_sel")


class Form(StrEnum):
    """An encoding of a vector instruction, as the suffix that LLVM gives its name."""

    SHORT = "_e32"
    LONG = "_e64"
    SDWA = "_sdwa"
    DPP = "_dpp"
    LONG_DPP = "_e64_dpp"


def choose_form(instruction: Instruction, opcode: Opcode, target: Target) -> Form:
    """The shortest form that holds the instruction."""
    modifiers = instruction.modifiers
    if not modifiers:
        return Form.SHORT if _fits_short(instruction, opcode, target) else Form.LONG
    if any(select in modifiers for select in _SELECTS):
        return Form.SDWA
    get = modifiers.get
    short = not (get("e64") or get("clamp") or get("omod"))
    short = short and _fits_short(instruction, opcode, target)
    if "dpp_ctrl" in modifiers:
        return Form.DPP if short else Form.LONG_DPP
    short = short and not (get("neg") or get("abs"))
    if "dpp8" in modifiers:
        return Form.DPP if short else Form.LONG_DPP
    return Form.SHORT if short else Form.LONG


def _fits_short(instruction: Instruction, opcode: Opcode, target: Target) -> bool:
    if opcode.format not in SHORT_VECTOR_FORMATS:
        return False
    if opcode.vop3_code is None:
        return True
    true16 = target.has(Feature.TRUE16)
    op_sel = instruction.modifiers.get("op_sel", 0)
    types = opcode.defs + opcode.uses
    for operand, type in zip(instruction.defs + instruction.uses, types, strict=False):
        first = operand.first if isinstance(operand, Reg) else -1
        if (type.kind is Kind.MASK and first != VCC) or (type.role == "src1" and first < VGPR0):
            return False
        if true16 and type.bits == 16 and first >= VGPR0:
            if first >= VGPR0 + _HIGH_HALF:
                return False
            op_sel &= ~(1 << select_bit(type))
    return not op_sel


def select_bit(type: OperandType) -> int:
    """The operand's bit in `op_sel`, `neg` and the like."""
    return int(type.role[3]) if type.role[:3] == "src" else RESULT_BIT


def source_types(opcode: Opcode, modifiers: Mapping[str, int]) -> tuple[OperandType, ...]:
    """The types of the uses. A mix instruction's source is 32 bits wide unless `op_sel_hi` says."""
    if "mix" not in opcode.flags:
        return opcode.uses
    halves = modifiers.get("op_sel_hi", 0)
    return tuple(
        type if halves >> index & 1 else type._replace(bits=32)
        for index, type in enumerate(opcode.uses)
    )


def encode(writer: Writer) -> bytes:
    instruction, opcode = writer.instruction, writer.opcode
    form = choose_form(instruction, opcode, writer.target)
    if instruction.modifiers:
        _check_modifiers(writer, form)
    if "mix" in opcode.flags:
        writer.opcode = opcode._replace(uses=source_types(opcode, instruction.modifiers))
    codes = {type.role: writer.code(operand, type) for operand, type in writer.operands()}
    _check_constant_bus(writer, codes)
    if opcode.name == "v_cndmask_b16":
        _forbid_scalar_halves(writer, codes)
    if form is Form.SDWA:
        return _encode_sdwa(writer, codes)
    modifiers = dict(instruction.modifiers)
    short = form is Form.SHORT or form is Form.DPP
    if short and writer.target.has(Feature.TRUE16):
        _fold_halves(writer, codes, modifiers.pop("op_sel", 0))
    extra = b""
    if form is Form.DPP or form is Form.LONG_DPP:
        extra = _encode_dpp(writer, codes, modifiers, short)
    layout = _put_short(writer, codes) if short else _put_long(writer, codes, modifiers)
    writer.take_modifiers(layout, modifiers, ("e64", "literal"))
    return writer.finish(layout, extra)


def _check_modifiers(writer: Writer, form: Form) -> None:
    opcode, modifiers = writer.opcode, writer.instruction.modifiers
    for name in _GATED:
        allowed = name in opcode.flags or (name == "clamp" and form is Form.SDWA)
        if modifiers.get(name) and not allowed:
            raise writer.refusal(name)
    if form is Form.SDWA and "sdwa" not in opcode.flags:
        raise EncodingError(f"it has no SDWA form on {writer.target}")
    if form is Form.DPP or form is Form.LONG_DPP:
        if "dpp" not in opcode.flags or not opcode.uses:
            raise EncodingError(f"it has no DPP form on {writer.target}")
        if form is Form.LONG_DPP and not writer.target.has(Feature.VOP3_DPP):
            raise EncodingError(f"on {writer.target}, DPP needs operands that fit the 32-bit form")
    sources = (1 << len(opcode.uses)) - 1
    result = 0 if opcode.format is Format.VOP3P else 1 << RESULT_BIT
    for name, allowed_bits in (("op_sel", sources | result), ("neg", sources), ("neg_hi", sources)):
        if modifiers.get(name, 0) & ~allowed_bits:
            raise EncodingError("names an operand that is not there", name)
    if opcode.format is Format.VOP3P:
        return
    floats = sum(type.is_float << index for index, type in enumerate(opcode.uses))
    integers = sources & ~floats
    takes_abs = 0 if len(opcode.defs) == 2 else floats
    for name, allowed_bits in (("neg", floats), ("abs", takes_abs), ("sext", integers)):
        if wrong := modifiers.get(name, 0) & ~allowed_bits:
            culprit = opcode.uses[min(wrong.bit_length(), len(opcode.uses)) - 1]
            raise EncodingError(f"cannot take {name}", culprit)


def _check_constant_bus(writer: Writer, codes: dict[str, int]) -> None:
    opcode = writer.opcode
    limit = 1 if "one_scalar" in opcode.flags else writer.target.constant_bus_reads
    scalars: set[object] = {Reg(M0)} if M0 in opcode.reads else set()
    if VCC in opcode.reads:
        scalars.add(VCC)
    for operand, type in zip(writer.instruction.uses, opcode.uses, strict=True):
        code = codes[type.role]
        selects_lane = "no_exec" in opcode.flags and type.role == "src1"
        if code == LITERAL_CODE:
            if selects_lane:
                raise EncodingError("selects a lane, so it cannot be a literal", type)
            scalars.add(LITERAL_CODE)
        elif code < VGPR0 and isinstance(operand, Reg):
            is_free = operand.first == NULL or (selects_lane and operand.first == M0)
            scalars |= set() if is_free else {operand}
        if len(scalars) > limit:
            raise EncodingError(f"is one scalar too many: the constant bus carries {limit}", type)


def _forbid_scalar_halves(writer: Writer, codes: dict[str, int]) -> None:
    """LLVM's syntax has no way to write them where there is no `op_sel` list."""
    op_sel = writer.instruction.modifiers.get("op_sel", 0)
    for type in writer.opcode.uses:
        if codes[type.role] < VGPR0 and op_sel >> select_bit(type) & 1:
            raise EncodingError("must be a VGPR to have its high half selected", type)


def _fold_halves(writer: Writer, codes: dict[str, int], op_sel: int) -> None:
    for type in writer.opcode.defs + writer.opcode.uses:
        if type.bits == 16 and codes[type.role] >= VGPR0:
            if codes[type.role] >= VGPR0 + _HIGH_HALF:
                raise EncodingError("must be below v128", type)
            codes[type.role] += _HIGH_HALF * (op_sel >> select_bit(type) & 1)


def _put_short(writer: Writer, codes: dict[str, int]) -> Layout:
    for type in writer.opcode.defs + writer.opcode.uses:
        code = codes[type.role]
        if type.role == "src0":
            writer.fields["src0"] = code
        elif type.role == "src1" and type.kind is Kind.SOURCE and code < VGPR0:
            raise EncodingError("must be a VGPR", type)
        elif type.kind is not Kind.MASK and type.kind is not Kind.LITERAL:
            writer.fields[type.role] = code & 0xFF
    return writer.layouts[writer.opcode.format]


def _put_long(writer: Writer, codes: dict[str, int], modifiers: dict[str, int]) -> Layout:
    opcode, fields = writer.opcode, writer.fields
    if not writer.target.has(Feature.VOP3_LITERAL):
        writer.forbid_literal(f"in a 64-bit encoding on {writer.target}")
    fields.update(codes)
    fields["dst"] = codes.get("dst", EXEC if opcode.format is Format.VOPC else 0) & 0xFF
    if opcode.format is Format.VOP3P:
        mix = "mix" in opcode.flags
        if mix and (writer.literal or 0) >> 16:
            writer.forbid_literal("of more than 16 bits")
        unused = 7 >> len(opcode.uses) << len(opcode.uses)
        halves = modifiers.pop("op_sel_hi", 0 if mix else 7) | unused
        fields["op_sel_hi2"], fields["op_sel_hi"] = divmod(halves, 4)
        if mix and "abs" in modifiers:
            modifiers["neg_hi"] = modifiers.pop("abs")
        return writer.layouts["VOP3P"]
    if opcode.vop3_code is None:
        raise EncodingError("it has no 64-bit form, so it takes no modifiers")
    fields["op"] = opcode.vop3_code
    return writer.layouts["VOP3"]


def _spread(modifiers: dict[str, int], names: tuple[str, ...]) -> dict[str, int]:
    """Take `neg` and the like out of `modifiers`, as the fields `neg0`, `neg1`..."""
    fields = {}
    for name in names:
        fields[f"{name}1"], fields[f"{name}0"] = divmod(modifiers.pop(name, 0), 2)
    return fields


def _gather(fields: dict[str, int], names: tuple[str, ...]) -> dict[str, int]:
    masks = {name: fields[f"{name}0"] | fields[f"{name}1"] << 1 for name in names}
    return {name: mask for name, mask in masks.items() if mask}


def is_dpp_control(control: int, target: Target) -> bool:
    if control < 0x130:
        return control < 0x100 or control % 16 != 0
    if control in (0x130, 0x134, 0x138, 0x13C, 0x142, 0x143):
        return target.has(Feature.DPP_WAVE_SHIFTS)
    return control in (0x140, 0x141) or (0x150 <= control < 0x170 and target.has(Feature.DPP8))


def _encode_dpp(
    writer: Writer, codes: dict[str, int], modifiers: dict[str, int], short: bool
) -> bytes:
    writer.forbid_literal("with DPP")
    relaxed = writer.target.has(Feature.DPP_SCALAR_SOURCE) and writer.opcode.format != Format.VOP3P
    for type in writer.opcode.uses[: 1 if relaxed else 2]:
        if codes[type.role] < VGPR0:
            raise EncodingError("must be a VGPR with DPP", type)
    fields = {"src0": codes["src0"] - VGPR0}
    for name in ("dpp8", "fi"):
        if name in modifiers and not writer.target.has(Feature.DPP8):
            raise writer.refusal(name)
    if "dpp8" in modifiers:
        codes["src0"] = _DPP8_FI_CODE if modifiers.pop("fi", 0) else _DPP8_CODE
        return pack(writer.layouts["DPP8"], {**fields, "dpp8": modifiers.pop("dpp8")})
    if not is_dpp_control(modifiers["dpp_ctrl"], writer.target):
        raise writer.refusal("dpp_ctrl")
    codes["src0"] = _DPP_CODE
    fields |= {"row_mask": 15, "bank_mask": 15}
    fields |= {name: modifiers.pop(name) for name in _DPP_MODIFIERS if name in modifiers}
    if short:
        fields |= _spread(modifiers, ("neg", "abs"))
    return pack(writer.layouts["DPP"], fields)


def _encode_sdwa(writer: Writer, codes: dict[str, int]) -> bytes:
    opcode, modifiers = writer.opcode, dict(writer.instruction.modifiers)
    compare = opcode.format is Format.VOPC
    layout = writer.layouts["SDWA_COMPARE" if compare else "SDWA"]
    takes_scalars = writer.target.has(Feature.SDWA_SCALAR)
    writer.forbid_literal("with SDWA")
    fields = _spread(modifiers, ("neg", "abs", "sext"))
    for type in opcode.defs + opcode.uses:
        role, code = type.role, codes[type.role]
        if type.kind is not Kind.MASK:
            fields[f"{role}_sel"] = modifiers.pop(f"{role}_sel", DWORD_SELECT)
            if code < VGPR0 and not takes_scalars:
                raise EncodingError(f"must be a VGPR with SDWA on {writer.target}", type)
            if code < VGPR0:
                fields[f"scalar{role[3]}"] = 1
                codes[role] += VGPR0
        elif code != VCC and compare and takes_scalars:
            fields |= {"has_sdst": 1, "sdst": code}
        elif code != VCC:
            raise EncodingError("must be VCC with SDWA", type)
    for name, value in modifiers.items():
        if name in layout.modifiers and (
            name != "omod" or (takes_scalars and opcode.defs[0].is_float)
        ):
            fields[name] = value
        elif value:
            raise writer.refusal(name)
    fields["src0"], codes["src0"] = codes["src0"] - VGPR0, _SDWA_CODE
    return writer.finish(_put_short(writer, codes), pack(layout, fields))


def decode(reader: Reader, opcode: Opcode) -> Instruction:
    fields = reader.fields
    short = reader.layout.size == 4
    modifiers = {} if short else _long_modifiers(reader, opcode)
    if short and "src1" in fields and opcode.uses[-1].kind is not Kind.SCALAR_SOURCE:
        fields["src1"] += VGPR0
    if opcode.defs and opcode.defs[0].kind is Kind.VGPR:
        fields["dst"] += VGPR0
    if opcode.uses and fields["src0"] == _SDWA_CODE and short:
        modifiers = _decode_sdwa(reader, opcode)
    elif opcode.uses and fields["src0"] in (_DPP_CODE, _DPP8_CODE, _DPP8_FI_CODE):
        modifiers |= _decode_dpp(reader, opcode)
    if short and reader.target.has(Feature.TRUE16):
        _unfold_halves(fields, opcode, modifiers)

    def operand(type: OperandType) -> Operand:
        if type.kind is Kind.LITERAL:
            return reader.get(type)
        return reader.source(fields.get(type.role, VCC), type)

    uses = tuple(map(operand, source_types(opcode, modifiers)))
    instruction = Instruction(opcode.name, tuple(map(operand, opcode.defs)), uses, modifiers)
    if not short and choose_form(instruction, opcode, reader.target) in (Form.SHORT, Form.DPP):
        modifiers["e64"] = 1
    return instruction


def _long_modifiers(reader: Reader, opcode: Opcode) -> dict[str, int]:
    modifiers = reader.modifiers()
    if len(opcode.defs) == 2:
        # The carry takes the place of these fields.
        overlapped = ("abs", "op_sel") if "op_sel" in reader.fields else ("abs", "clamp")
        return {name: value for name, value in modifiers.items() if name not in overlapped}
    if opcode.format is Format.VOP3P:
        used = (1 << len(opcode.uses)) - 1
        halves = (reader.fields["op_sel_hi"] | reader.fields["op_sel_hi2"] << 2) & used
        if halves != (0 if "mix" in opcode.flags else used):
            modifiers["op_sel_hi"] = halves
        if "mix" in opcode.flags and "neg_hi" in modifiers:
            modifiers["abs"] = modifiers.pop("neg_hi")
    return modifiers


def _unfold_halves(fields: dict[str, int], opcode: Opcode, modifiers: dict[str, int]) -> None:
    for type in opcode.defs + opcode.uses:
        if type.bits == 16 and fields.get(type.role, 0) >= VGPR0 + _HIGH_HALF:
            fields[type.role] -= _HIGH_HALF
            modifiers["op_sel"] = modifiers.get("op_sel", 0) | 1 << select_bit(type)


def _read_extra(reader: Reader, opcode: Opcode, name: str, flag: str) -> dict[str, int]:
    layout = layouts(reader.target.generation).get(name)
    if layout is None or flag not in opcode.flags:
        raise DecodingError(f"{opcode.spelling} has no {name} form")
    extra = reader.read_fields(layout)
    reader.fields["src0"] = extra["src0"] + VGPR0
    return extra


def _decode_dpp(reader: Reader, opcode: Opcode) -> dict[str, int]:
    code = reader.fields["src0"]
    if code != _DPP_CODE:
        modifiers = {"dpp8": _read_extra(reader, opcode, "DPP8", "dpp")["dpp8"]}
        return modifiers | {"fi": 1} if code == _DPP8_FI_CODE else modifiers
    extra = _read_extra(reader, opcode, "DPP", "dpp")
    if not is_dpp_control(extra["dpp_ctrl"], reader.target):
        raise DecodingError(f"{extra['dpp_ctrl']:#x} is no DPP control of {reader.target}")
    defaults = {"dpp_ctrl": -1, "row_mask": 15, "bank_mask": 15, "bound_ctrl": 0, "fi": 0}
    modifiers = {name: extra[name] for name, default in defaults.items() if extra[name] != default}
    return modifiers | _gather(extra, ("neg", "abs"))


def _decode_sdwa(reader: Reader, opcode: Opcode) -> dict[str, int]:
    compare = opcode.format is Format.VOPC
    extra = _read_extra(reader, opcode, "SDWA_COMPARE" if compare else "SDWA", "sdwa")
    modifiers = _gather(extra, ("neg", "abs", "sext"))
    modifiers |= {name: extra[name] for name in ("dst_unused", "clamp", "omod") if extra.get(name)}
    for type in opcode.defs + opcode.uses:
        if type.kind is not Kind.MASK:
            modifiers[f"{type.role}_sel"] = extra[f"{type.role}_sel"]
            if type.role != "dst" and extra[f"scalar{type.role[3]}"]:
                reader.fields[type.role] -= VGPR0
    if extra.get("has_sdst"):
        reader.fields["dst"] = extra["sdst"]
    if any(modifiers.get(name, 0) > DWORD_SELECT for name in _SELECTS):
        raise DecodingError("an SDWA select is out of range")
    return modifiers
