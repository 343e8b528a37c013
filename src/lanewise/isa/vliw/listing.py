"""Single instructions as text, in a syntax that follows AMD's disassembly."""

from __future__ import annotations

import struct
from enum import IntEnum
from typing import Any

from lanewise.isa.vliw import syntax
from lanewise.isa.vliw.alu import SLOT_NAMES, Alu, Kind, Packet, Source, Special
from lanewise.isa.vliw.control import (
    AluClause,
    Control,
    Export,
    Flow,
    Lock,
    LockMode,
    MemoryWrite,
    RatWrite,
)
from lanewise.isa.vliw.encode import mnemonic
from lanewise.isa.vliw.fetch import (
    DATA_FORMATS,
    Fetch,
    GlobalShare,
    MemoryRead,
    Swizzle,
    TextureFetch,
    VertexFetch,
)
from lanewise.isa.vliw.layouts import defaults
from lanewise.isa.vliw.opcodes import AluOpcode

_MNEMONIC_WIDTH = 15
_LARGEST_DECIMAL = 4096
_PREFIXES = {Kind.GPR: "R", Kind.CONSTANT_FILE: "C", Kind.PARAMETER: "Param"}


def format_packet(packet: Packet, opcodes: dict[str, AluOpcode]) -> list[str]:
    """A line for each instruction, without its slot."""
    used = [s for alu in packet.instructions for s in alu.sources if s.kind is Kind.LITERAL]
    order = list(dict.fromkeys(source.number for source in used))
    pinned = any(source.channel not in (-1, order.index(source.number)) for source in used)
    return [_format_alu(alu, opcodes[alu.opcode], pinned) for alu in packet.instructions]


def _format_alu(alu: Alu, opcode: AluOpcode, pinned: bool) -> str:
    index = f"[{syntax.INDEX_NAMES[alu.index_mode]}]"
    operands = [_source(source, opcode.float_sources, index, pinned) for source in alu.sources]
    result = f"R{alu.register}{index * alu.relative}.{SLOT_NAMES[alu.channel]}"
    if not alu.write:
        is_plain = not alu.register and not alu.relative and alu.channel == alu.slot % 4
        result = syntax.UNWRITTEN if is_plain else f"({result})"
    if result != syntax.UNWRITTEN or (operands and not opcode.is_lds):
        operands.insert(0, result)
    words = [flag for flag in syntax.ALU_FLAGS if getattr(alu, flag)]
    if alu.predicate:
        words.append(syntax.PREDICATES[alu.predicate])
    if alu.lds_offset:
        words.append(f"offset:{alu.lds_offset}")
    if alu.index_mode and not alu.relative and not any(s.relative for s in alu.sources):
        words.append(f"index:{syntax.INDEX_NAMES[alu.index_mode]}")
    if alu.bank_swizzle:
        names = syntax.swizzle_names(alu.slot)
        words.append(names[alu.bank_swizzle] if alu.bank_swizzle < len(names) else "BAD_SWIZZLE")
    return _line(alu.opcode + syntax.SCALES[alu.omod], operands, words)


def _line(name: str, operands: list[str], words: list[str]) -> str:
    return (
        f"{name:{_MNEMONIC_WIDTH}} {' '.join(filter(None, [', '.join(operands), *words]))}".strip()
    )


def _source(source: Source, is_float: bool, index: str, pinned: bool) -> str:
    kind, number = source.kind, source.number
    has_channel = source.channel > 0
    if kind in (Kind.LITERAL, Kind.INLINE):
        text = _number(number, is_float or (kind is Kind.INLINE and number > 1))
        has_channel = pinned and source.channel >= 0 if kind is Kind.LITERAL else has_channel
        plain = source if has_channel else source._replace(channel=-(kind is Kind.LITERAL))
        for bare in (text, f"-{text}") if text[0] != "-" and "." in text else (text,):
            if syntax.number_source(bare) == plain:
                return bare
        text = f"L({text})" if kind is Kind.LITERAL else f"({text})"
    elif kind in (Kind.SPECIAL, Kind.PS):
        text = "PS" if kind is Kind.PS else Special(number).name
    else:
        has_channel = True
        text = "PV" if kind is Kind.PV else f"{_PREFIXES.get(kind)}{number}"
        text = f"KC{number // 32}[{number % 32}]" if kind is Kind.KCACHE else text
    text += index * source.relative + f".{SLOT_NAMES[source.channel]}" * has_channel
    return "-" * source.neg + (f"|{text}|" if source.abs else text)


def _number(bits: int, is_float: bool) -> str:
    if is_float and (not bits or 0 < bits >> 23 & 255 < 255):
        [value] = struct.unpack("<f", bits.to_bytes(4, "little"))
        for digits in range(1, 10):
            text = repr(float(f"{value:.{digits}g}"))
            if abs(float(text)) < 3.4028235677e38 and syntax.number_bits(text) == bits:
                return text
    signed = bits - (bits >> 31 << 32)
    return str(signed) if abs(signed) <= _LARGEST_DECIMAL else f"{bits:#x}"


def format_item(item: Control | Fetch) -> str:
    """Of a clause, only the line that starts it."""
    name, shown = mnemonic(item), syntax.OPERAND_FIELDS.get(type(item), ())
    operands: list[str] = []
    words: list[str] = []
    if isinstance(item, TextureFetch):
        source = _swizzled(item.source, item.source_swizzle)
        operands = [source, f"t{item.resource}", f"s{item.sampler}"]
    elif isinstance(item, VertexFetch | MemoryRead):
        operands = [_swizzled(item.source, (item.source_channel,))]
        operands += [f"b{item.resource}"] if isinstance(item, VertexFetch) else []
    elif isinstance(item, GlobalShare):
        operands = [_swizzled(item.source, item.source_swizzle)]
    elif isinstance(item, Export):
        place = f"{syntax.EXPORT_NAMES[item.kind]}{item.base}"
        operands = [place, _swizzled(item.register, item.swizzle)]
    elif isinstance(item, MemoryWrite | RatWrite):
        data = _swizzled(item.register, tuple(n if item.mask >> n & 1 else 7 for n in range(4)))
        if isinstance(item, RatWrite):
            operands = [item.operation, f"RAT{item.rat}", data]
        else:
            operands = [str(item.array_base), data]
        if item.indexed:
            operands.append(f"R{item.index_register}")
            shown += ("index_register",)
    elif isinstance(item, Flow) and item.target is not None:
        operands = [item.target]
    elif isinstance(item, AluClause):
        words = [f"KC{n}:{_lock(lock)}" for n, lock in enumerate(item.locks) if lock != Lock()]
    if isinstance(item, Fetch):
        operands.insert(0, _swizzled(item.register, item.swizzle))
    for field, default in defaults(type(item)).items():
        if field not in shown and getattr(item, field) != default:
            words.append(_modifier(field, getattr(item, field), default))
    return _line(name, operands, words)


def _swizzled(register: int, swizzle: Swizzle) -> str:
    return f"R{register}.{''.join(syntax.SWIZZLE_LETTERS[part] for part in swizzle)}"


def _lock(lock: Lock) -> str:
    first = 16 * lock.line
    span = f"{first}-{first + 16 * min(lock.mode, 2) - 1}" if lock.mode else str(first)
    index = f"+IDX{lock.buffer_index - 1}" if lock.buffer_index else ""
    return f"CB{lock.buffer}{index}[{span}]" + "+LOOP" * (lock.mode == LockMode.LOOP_INDEX)


def _modifier(name: str, value: Any, default: Any) -> str:
    if isinstance(default, bool):
        return name if value else f"no_{name}"
    if isinstance(default, IntEnum):
        return f"{name}:{type(default)(value).name}"
    if name == "normalized":
        return f"{name}:{''.join(c if value >> n & 1 else '_' for n, c in enumerate('xyzw'))}"
    if name == "data_format" and value in DATA_FORMATS:
        return f"{name}:FMT_{DATA_FORMATS[value]}"
    return f"{name}:{'/'.join(map(str, value)) if isinstance(value, tuple) else value}"
