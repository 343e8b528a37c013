"""An instruction as a line that LLVM's assembler turns into the same bytes as we do."""

from __future__ import annotations

import re
import struct
from collections.abc import Mapping

from lanewise.isa import names, operands
from lanewise.isa.encode import find_opcode
from lanewise.isa.formats import vector
from lanewise.isa.formats.image import encoded_address
from lanewise.isa.formats.memory import SEGMENTS
from lanewise.isa.formats.scalar import counter_limits
from lanewise.isa.formats.vector import Form
from lanewise.isa.immediates import format_immediate
from lanewise.isa.instruction import (
    TTMP0,
    VGPR0,
    Distance,
    Imm,
    Instruction,
    Label,
    Operand,
    Reg,
    RegList,
)
from lanewise.isa.opcodes import (
    SHORT_VECTOR_FORMATS,
    VECTOR_ALU_FORMATS,
    Format,
    Kind,
    Opcode,
    OperandType,
)
from lanewise.isa.targets import Feature, Target

# In the order that LLVM requires.
_MEMORY_MODIFIERS = (
    "format dmask dim unorm idxen offen addr64 offset offset0 offset1 gds glc slc dlc th scope "
    "r128 a16 tfe lwe da d16 done compr vm row_en"
)
_MEMORY_ORDER = tuple(_MEMORY_MODIFIERS.split())
_NUMERIC = ("offset", "offset0", "offset1")
_PLAIN_SYMBOL = re.compile(r"[A-Za-z_.][\w.$]*", re.ASCII)
_LIKE_A_REGISTER = re.compile(r"(v|s|a|ttmp)\d+(\.[lh])?|off|scc|vccz|execz")
_ANY_OPERAND = OperandType(Kind.SOURCE, 32)


def format_instruction(instruction: Instruction, target: Target, wave_size: int) -> str:
    if instruction.pair:
        return " :: ".join(_format_half(half, target) for half in instruction.pair)
    opcode = find_opcode(instruction.name, target)
    if opcode.name == "s_waitcnt":
        limits = counter_limits(target)
        counts = {
            name: instruction.modifiers[name] for name in limits if name in instruction.modifiers
        }
        return " ".join(["s_waitcnt", *(f"{name}({n})" for name, n in (counts or limits).items())])
    if opcode.format in VECTOR_ALU_FORMATS or opcode.format is Format.VINTERP:
        return _format_vector(instruction, opcode, target)
    return _format_other(instruction, opcode, target)


def format_register(reg: Reg) -> str:
    first, size = reg
    if TTMP0 - 2 <= first < VGPR0:
        name = names.SPECIAL_REGISTERS.get(reg) or names.ANY_SIZE_REGISTERS.get(first)
        if name:
            return name
    prefix, base = (
        ("v", VGPR0) if first >= VGPR0 else ("ttmp", TTMP0) if first >= TTMP0 else ("s", 0)
    )
    index = first - base
    return f"{prefix}{index}" if size == 1 else f"{prefix}[{index}:{index + size - 1}]"


def format_symbol(name: str) -> str:
    reserved = _LIKE_A_REGISTER.fullmatch(name) or name in names.SPECIAL_REGISTERS.values()
    return name if _PLAIN_SYMBOL.fullmatch(name) and not reserved else f'"{name}"'


def _line(mnemonic: str, texts: list[str], modifiers: list[str]) -> str:
    return " ".join(filter(None, [mnemonic, ", ".join(texts), *modifiers]))


def _format_operand(operand: Operand, type: OperandType, target: Target, forced: int = 0) -> str:
    if isinstance(operand, Reg):
        return format_register(operand)
    if isinstance(operand, Imm):
        return _format_constant(operand.bits, type, target, forced)
    if isinstance(operand, Label):
        return format_symbol(operand.name)
    if isinstance(operand, Distance):
        text = f"{format_symbol(operand.target)}-{format_symbol(operand.origin)}"
        text += f"{operand.addend:+}" if operand.addend else ""
        return f"({text})>>32" if operand.high else text
    if isinstance(operand, RegList):
        return f"[{', '.join(map(format_register, operand.regs))}]"
    return "off"


def _format_constant(bits: int, type: OperandType, target: Target, forced: int) -> str:
    if type.kind is Kind.LABEL:
        return str(bits)
    code = operands.inline_codes(type, target).get(bits)
    if code is None or forced or type.kind is Kind.LITERAL:
        dword = operands.literal_dword(bits, type)
        text = hex(bits if dword is None else dword)
        looks_inline = type.bits == 64 and type.is_float and dword is not None and dword <= 64
        return f"lit({text})" if forced or looks_inline else text
    if code < operands.FIRST_FLOAT_CODE:
        return str(operands.INLINE_INTEGERS[code])
    value = operands.INLINE_FLOATS[code - operands.FIRST_FLOAT_CODE]
    return repr(value if type.bits == 64 else round(value, 8))


def _format_half(half: Instruction, target: Target) -> str:
    opcode = find_opcode(half.name, target)
    texts = [
        _format_operand(operand, type, target)
        for operand, type in zip(half.defs + half.uses, opcode.defs + opcode.uses, strict=False)
        if type.kind is not Kind.MASK
    ]
    return _line(opcode.spelling.replace("v_", "v_dual_", 1), texts, [])


def _format_vector(instruction: Instruction, opcode: Opcode, target: Target) -> str:
    modifiers = instruction.modifiers
    form = vector.choose_form(instruction, opcode, target)
    halves = target.has(Feature.HALF_REGISTER_NAMES) and opcode.format is not Format.VOP3P
    unshown = modifiers.get("op_sel", 0)
    texts = []
    types = opcode.defs + vector.source_types(opcode, modifiers)
    for index, (operand, type) in enumerate(
        zip(instruction.defs + instruction.uses, types, strict=False), -len(opcode.defs)
    ):
        forced = index >= 0 and modifiers.get("literal", 0) >> index & 1
        text = _format_operand(operand, type, target, forced)
        if halves and type.bits == 16 and isinstance(operand, Reg) and operand.first >= VGPR0:
            text += ".h" if modifiers.get("op_sel", 0) >> vector.select_bit(type) & 1 else ".l"
            unshown &= ~(1 << vector.select_bit(type))
        if modifiers and index >= 0 and not _is_packed(opcode):
            text = _apply_source_modifiers(text, operand, type, modifiers, index)
        texts.append(text)
    words = [_bit_list("op_sel", modifiers["op_sel"], select_bits(opcode))] if unshown else []
    words += _vector_modifiers(modifiers, opcode, form)
    return _line(opcode.spelling + _suffix(opcode, form), texts, words)


def _is_packed(opcode: Opcode) -> bool:
    return opcode.format is Format.VOP3P and "mix" not in opcode.flags


def _suffix(opcode: Opcode, form: Form) -> str:
    if form is not Form.SHORT and form is not Form.LONG:
        return form
    has_both = opcode.format in SHORT_VECTOR_FORMATS and opcode.vop3_code is not None
    return form if has_both and (opcode.uses or form is Form.LONG) else ""


def _apply_source_modifiers(
    text: str, operand: Operand, type: OperandType, modifiers: Mapping[str, int], index: int
) -> str:
    signs = modifiers.get("neg", 0) | modifiers.get("abs", 0)
    if signs >> index & 1 and type.bits == 64 and isinstance(operand, Imm) and "0x" in text:
        # Under a modifier, LLVM takes a double only in decimal.
        (value,) = struct.unpack("<d", operand.bits.to_bytes(8, "little"))
        text = repr(value).replace("inf", "1e999") if value == value else text
    if modifiers.get("sext", 0) >> index & 1:
        text = f"sext({text})"
    if modifiers.get("abs", 0) >> index & 1:
        text = f"|{text}|"
    if modifiers.get("neg", 0) >> index & 1:
        text = f"-{text}" if isinstance(operand, Reg) or text[0] == "|" else f"neg({text})"
    return text


def _bit_list(name: str, mask: int, bits: list[int]) -> str:
    return f"{name}:[{','.join(str(mask >> bit & 1) for bit in bits)}]"


def select_bits(opcode: Opcode) -> list[int]:
    """The bits of `op_sel` that LLVM lists, in order. An accumulator repeats the result's."""
    if opcode.name.startswith("v_permlane"):
        return [0, 1]
    sources = list(range(len(opcode.uses)))
    if opcode.format is Format.VOP3P:
        return sources
    return sources + [vector.RESULT_BIT] * (2 if opcode.name == "v_fmac_f16" else 1)


def _vector_modifiers(modifiers: Mapping[str, int], opcode: Opcode, form: Form) -> list[str]:
    texts = []
    get = modifiers.get
    if "op_sel_hi" in modifiers:
        texts.append(_bit_list("op_sel_hi", modifiers["op_sel_hi"], select_bits(opcode)))
    if _is_packed(opcode):
        for name, spelling in (("neg", "neg_lo"), ("neg_hi", "neg_hi")):
            if get(name):
                texts.append(_bit_list(spelling, modifiers[name], select_bits(opcode)))
    if get("clamp"):
        texts.append("clamp")
    if get("omod"):
        texts.append(names.OUTPUT_MODIFIERS[modifiers["omod"]])
    if opcode.format is Format.VINTERP:
        texts.append(f"wait_exp:{get('wait_exp', 0)}")
    if form is Form.SDWA:
        texts += _sdwa_modifiers(modifiers, opcode)
    elif form is Form.DPP or form is Form.LONG_DPP:
        texts += _dpp_modifiers(modifiers)
    return texts


def sdwa_fields(opcode: Opcode) -> list[str]:
    results = [] if opcode.format is Format.VOPC else ["dst_sel", "dst_unused"]
    return results + ["src0_sel", "src1_sel"][: len(opcode.uses)]


def _sdwa_modifiers(modifiers: Mapping[str, int], opcode: Opcode) -> list[str]:
    texts = []
    for name in sdwa_fields(opcode):
        value = modifiers.get(name, 0 if name == "dst_unused" else vector.DWORD_SELECT)
        texts.append(f"{name}:{names.ENUMERATIONS[name][value]}")
    return texts


def _lane_list(name: str, value: int, lanes: int, width: int) -> str:
    sources = (str(value >> width * lane & (1 << width) - 1) for lane in range(lanes))
    return f"{name}:[{','.join(sources)}]"


def _dpp_modifiers(modifiers: Mapping[str, int]) -> list[str]:
    if "dpp8" in modifiers:
        texts = [_lane_list("dpp8", modifiers["dpp8"], 8, 3)]
    else:
        control = modifiers["dpp_ctrl"]
        texts = [names.DPP_CONTROLS.get(control) or _lane_list("quad_perm", control, 4, 2)]
        texts += [f"{name}:{modifiers.get(name, 15):#x}" for name in ("row_mask", "bank_mask")]
    return texts + [f"{name}:1" for name in ("bound_ctrl", "fi") if modifiers.get(name)]


def repeats_data(opcode: Opcode) -> bool:
    """Whether the result is the data register, which LLVM then writes only once."""
    separate = opcode.format is Format.DS or opcode.format in SEGMENTS
    return "atomic" in opcode.flags and not separate


def _format_other(instruction: Instruction, opcode: Opcode, target: Target) -> str:
    modifiers = dict(instruction.modifiers)
    if instruction.defs and "atomic" in opcode.flags and opcode.format is not Format.DS:
        policy = "th" if target.generation >= 12 else "glc"
        modifiers[policy] = modifiers.get(policy, 0) | 1
    texts = []
    if not repeats_data(opcode):
        texts = [_format_operand(result, _ANY_OPERAND, target) for result in instruction.defs]
    for index, (operand, type) in enumerate(zip(instruction.uses, opcode.uses, strict=False)):
        if type.kind is Kind.IMMEDIATE and isinstance(operand, Imm):
            texts.append(_format_field(opcode, operand.bits, target))
        elif opcode.format is Format.SMEM and operand is None:
            texts.append(hex(modifiers.pop("offset", 0) // scalar_offset_unit(target)))
        else:
            if opcode.format is Format.MIMG and type.role == "addr":
                operand = encoded_address(operand, opcode, target)
            forced = modifiers.get("literal", 0) >> index & 1
            texts.append(_format_operand(operand, type, target, forced))
    if has_attribute(opcode):
        texts.append(f"attr{modifiers.get('attr', 0)}.{'xyzw'[modifiers.get('attr_chan', 0)]}")
    mnemonic = opcode.spelling
    if opcode.format is Format.EXP:
        number = modifiers.get("target", 0)
        mnemonic += f" {names.EXPORT_TARGETS.get(number, f'invalid_target_{number}')}"
    return _line(mnemonic, texts, _memory_modifiers(modifiers, opcode, target))


def scalar_offset_unit(target: Target) -> int:
    return 4 if target.generation < 8 else 1


def has_attribute(opcode: Opcode) -> bool:
    return opcode.format is Format.VINTRP or opcode.name == "lds_param_load"


def _format_field(opcode: Opcode, bits: int, target: Target) -> str:
    if opcode.format is Format.VINTRP and bits < len(names.PARAMETERS):
        return names.PARAMETERS[bits]
    return format_immediate(opcode.name, bits, target)


def _memory_modifiers(modifiers: dict[str, int], opcode: Opcode, target: Target) -> list[str]:
    if opcode.format is Format.LDSDIR:
        wait = modifiers.get("wait_vdst", 0)
        if target.generation < 12:
            return [f"wait_vdst:{wait}"]
        return [f"wait_va_vdst:{wait}", f"wait_vm_vsrc:{modifiers.get('wait_vm_vsrc', 0)}"]
    if "gds" in opcode.flags:
        modifiers["gds"] = 1
    required = {Format.MTBUF: "format", Format.MIMG: "dim" if target.generation >= 10 else ""}
    always = required.get(opcode.format)
    if not modifiers and not always:
        return []
    return [
        _memory_modifier(name, modifiers, opcode, target)
        for name in _MEMORY_ORDER
        if modifiers.get(name) or name == always
    ]


def _memory_modifier(
    name: str, modifiers: Mapping[str, int], opcode: Opcode, target: Target
) -> str:
    value = modifiers.get(name, 0)
    if name in names.ENUMERATIONS:
        return f"{name}:{names.ENUMERATIONS[name][value]}"
    if name == "th":
        return f"th:{names.temporal_hints(opcode, modifiers.get('scope', 0)).get(value, value)}"
    if name == "format":
        format = names.buffer_formats(target).get(value)
        return f"format:[{format}]" if format else f"format:{value}"
    if name == "dmask" or (name == "offset" and opcode.format is Format.SMEM):
        return f"{name}:{value:#x}"
    return f"{name}:{value}" if name in _NUMERIC else name
