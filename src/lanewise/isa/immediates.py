"""The immediates that LLVM spells as fields, such as `hwreg(...)`, in both directions."""

from __future__ import annotations

import re
from typing import NamedTuple

from lanewise.isa.targets import Target


class _Name(NamedTuple):
    text: str
    value: int
    first: int = 6  # The generations on which LLVM prints it.
    last: int = 12


_HARDWARE_REGISTERS = (
    _Name("MODE", 1, 6, 11),
    _Name("STATUS", 2, 6, 11),
    _Name("TRAPSTS", 3, 6, 11),
    _Name("HW_ID", 4, 6, 9),
    _Name("GPR_ALLOC", 5, 6, 11),
    _Name("LDS_ALLOC", 6, 6, 11),
    _Name("IB_STS", 7),
    _Name("SH_MEM_BASES", 15, 9, 11),
    _Name("FLAT_SCR_LO", 20, 10, 11),
    _Name("FLAT_SCR_HI", 21, 10, 11),
    _Name("HW_ID1", 23, 10, 11),
    _Name("HW_ID2", 24, 10, 11),
    _Name("SHADER_CYCLES", 29, 11, 11),
    _Name("WAVE_MODE", 1, 12),
    _Name("WAVE_STATUS", 2, 12),
    _Name("WAVE_HW_ID1", 23, 12),
    _Name("WAVE_HW_ID2", 24, 12),
    _Name("SHADER_CYCLES_LO", 29, 12),
    _Name("SHADER_CYCLES_HI", 30, 12),
)
_MESSAGES = (
    _Name("INTERRUPT", 1),
    _Name("HS_TESSFACTOR", 2, 11),
    _Name("DEALLOC_VGPRS", 3, 11),
    _Name("GS_ALLOC_REQ", 9, 9),
    _Name("GET_DOORBELL", 10, 9, 10),
    _Name("RTN_GET_DOORBELL", 128, 11),
    _Name("RTN_GET_REALTIME", 131, 11),
)
_DEPENDENCIES = (
    "NO_DEP",
    *(f"VALU_DEP_{distance}" for distance in (1, 2, 3, 4)),
    *(f"TRANS32_DEP_{distance}" for distance in (1, 2, 3)),
    "FMA_ACCUM_CYCLE_1",
    *(f"SALU_CYCLE_{cycles}" for cycles in (1, 2, 3)),
)
_SKIPS = ("SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4")
_DELAY_FIELDS = {
    "instid0": (0, 4, _DEPENDENCIES),
    "instskip": (4, 3, _SKIPS),
    "instid1": (7, 4, _DEPENDENCIES),
}
_INDEXED_OPERANDS = ("SRC0", "SRC1", "SRC2", "DST")

# The counters of s_waitcnt_depctr as (first bit, width). All ones means no wait.
DEPENDENCY_COUNTERS = {
    "sa_sdst": (0, 1),
    "va_vcc": (1, 1),
    "vm_vsrc": (2, 3),
    "hold_cnt": (7, 1),
    "va_ssrc": (8, 1),
    "va_sdst": (9, 3),
    "va_vdst": (12, 4),
}
_CALL = re.compile(r"\b(\w+)\s*\(([^()]*)\)[\s|&,]*")


def dependency_wait(counts: dict[str, int], target: Target) -> int:
    """The operand of an s_waitcnt_depctr that waits for just these counts."""
    bits = 0
    for name, (shift, width) in _dependency_counters(target).items():
        bits |= counts.get(name, (1 << width) - 1) << shift
    return bits


def dependency_counts(bits: int, target: Target) -> dict[str, int]:
    counts = {}
    for name, (shift, width) in _dependency_counters(target).items():
        limit = (1 << width) - 1
        if bits >> shift & limit != limit:
            counts[name] = bits >> shift & limit
    return counts


def _dependency_counters(target: Target) -> dict[str, tuple[int, int]]:
    lacks = "hold_cnt" if target.family == "gfx10" else ""
    return {name: field for name, field in DEPENDENCY_COUNTERS.items() if name != lacks}


def format_immediate(name: str, bits: int, target: Target) -> str:
    """The immediate operand of the instruction `name`."""
    if name.startswith(("s_getreg", "s_setreg")):
        register = _name_of(_HARDWARE_REGISTERS, "HW_REG_", bits & 63, target) or bits & 63
        field = "" if bits >> 6 == 31 << 5 else f", {bits >> 6 & 31}, {(bits >> 11) + 1}"
        return f"hwreg({register}{field})"
    if name.startswith("s_sendmsg") and (message := _name_of(_MESSAGES, "MSG_", bits, target)):
        return f"sendmsg({message})"
    if name == "s_delay_alu" and (delay := _format_delay(bits)):
        return delay
    if name == "s_waitcnt_depctr":
        counts = dependency_counts(bits, target)
        if counts and dependency_wait(counts, target) == bits:
            return " ".join(f"depctr_{counter}({count})" for counter, count in counts.items())
    if name in ("s_set_gpr_idx_on", "s_set_gpr_idx_mode") and bits < 16:
        enabled = (operand for bit, operand in enumerate(_INDEXED_OPERANDS) if bits >> bit & 1)
        return f"gpr_idx({','.join(enabled)})"
    if name == "s_barrier_wait" and bits == 0xFFFF:
        return "-1"
    return str(bits) if bits < 10 else hex(bits)


def _name_of(names: tuple[_Name, ...], prefix: str, value: int, target: Target) -> str | None:
    for name in names:
        if name.value == value and name.first <= target.generation <= name.last:
            return prefix + name.text
    return None


def _format_delay(bits: int) -> str:
    parts = []
    for field, (shift, width, names) in _DELAY_FIELDS.items():
        value = bits >> shift & (1 << width) - 1
        if value >= len(names) or bits >> 11:
            return ""
        if value:
            parts.append(f"{field}({names[value]})")
    return " | ".join(parts)


def parse_calls(text: str) -> dict[str, list[str]]:
    """`a(1) b(2, 3)` as each name's arguments. Raises ValueError, as the other parsers here do."""
    if _CALL.sub("", text).strip() or not text:
        raise ValueError("is not understood")
    return {name: [*map(str.strip, inside.split(","))] for name, inside in _CALL.findall(text)}


def parse_immediate(text: str, target: Target) -> int:
    calls = parse_calls(text)
    if "hwreg" in calls:
        register, *field = calls["hwreg"]
        offset, size = (_bounded(part, 33) for part in field or ("0", "32"))
        if offset > 31 or not size:
            raise ValueError("has a bit field out of range")
        return (
            _value_of(_HARDWARE_REGISTERS, "HW_REG_", register, 64) | offset << 6 | size - 1 << 11
        )
    if "sendmsg" in calls:
        message, operation, stream = [*calls["sendmsg"], "0", "0"][:3]
        bits = _value_of(_MESSAGES, "MSG_", message, 256)
        return bits | _bounded(operation, 8) << 4 | _bounded(stream, 4) << 8
    if "gpr_idx" in calls:
        return sum(1 << _index(_INDEXED_OPERANDS, name) for name in calls["gpr_idx"] if name)
    if calls.keys() <= _DELAY_FIELDS.keys():
        fields = ((_DELAY_FIELDS[name], value[0]) for name, value in calls.items())
        return sum(_index(names, value) << shift for (shift, _, names), value in fields)
    counts = {}
    for name, value in calls.items():
        counter = name.removeprefix("depctr_")
        if counter not in _dependency_counters(target):
            raise ValueError(f"has the unknown field {name}")
        counts[counter] = _bounded(value[0], 1 << DEPENDENCY_COUNTERS[counter][1])
    return dependency_wait(counts, target)


def _value_of(names: tuple[_Name, ...], prefix: str, text: str, limit: int) -> int:
    values = {prefix + name.text: name.value for name in names}
    return values[text] if text in values else _bounded(text, limit)


def _index(names: tuple[str, ...], text: str) -> int:
    if text not in names:
        raise ValueError(f"has {text} where one of {', '.join(names)} belongs")
    return names.index(text)


def _bounded(text: str, limit: int) -> int:
    if not re.fullmatch(r"0|[1-9]\d*|0x[\da-fA-F]+", text) or int(text, 0) >= limit:
        raise ValueError(f"has {text} where a known name or a number below {limit} belongs")
    return int(text, 0)
