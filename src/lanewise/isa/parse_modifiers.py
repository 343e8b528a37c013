"""The words that follow an instruction's operands, such as `offset:16 glc`, as its modifiers."""

from __future__ import annotations

import re

from lanewise.isa import names
from lanewise.isa.listing import select_bits
from lanewise.isa.opcodes import Opcode
from lanewise.isa.targets import Target

_SWITCHES = "clamp glc slc dlc offen idxen addr64 gds unorm r128 a16 d16 tfe lwe da done compr vm"
FLAGS = frozenset([*_SWITCHES.split(), "row_en", "row_mirror", "row_half_mirror"])
_NUMBERS = "offset offset0 offset1 dmask format row_mask bank_mask fi wait_exp wait_vdst"
_NUMERIC = frozenset([*_NUMBERS.split(), "wait_vm_vsrc"])
_RENAMED = {"neg_lo": "neg", "wait_va_vdst": "wait_vdst"}
_WHOLE_WORDS = {
    **{word: ("dpp_ctrl", control) for control, word in names.DPP_CONTROLS.items()},
    **{word: ("omod", value) for value, word in names.OUTPUT_MODIFIERS.items()},
    "mul:1": ("omod", 0),
    "bound_ctrl:0": ("bound_ctrl", 1),  # An old spelling that also sets it.
    "bound_ctrl:1": ("bound_ctrl", 1),
}
_LANE_LISTS = {"quad_perm": ("dpp_ctrl", 4, 2), "dpp8": ("dpp8", 8, 3)}
_BIT_LISTS = ("op_sel", "op_sel_hi", "neg", "neg_hi")
_INTEGER = re.compile(r"[-+]?(0|[1-9]\d*|0[xX][\da-fA-F]+|0[bB][01]+)", re.ASCII)


def parse_integer(text: str) -> int | None:
    return int(text, 0) if _INTEGER.fullmatch(text) else None


def parse_modifier(word: str, opcode: Opcode, target: Target) -> tuple[str, int]:
    """The modifier's name and value. Raises ValueError with what is wrong."""
    if word in _WHOLE_WORDS:
        return _WHOLE_WORDS[word]
    name, has_value, value = word.partition(":")
    name = _RENAMED.get(name, name)
    if name in FLAGS and not has_value:
        return name, 1
    if name in names.ENUMERATIONS:
        choices = names.ENUMERATIONS[name]
        prefix = "SQ_RSRC_IMG_" if name == "dim" and not value.startswith("SQ_") else ""
        return name, _choose(prefix + value, dict(enumerate(choices)))
    if name == "th":
        at_system_scope = value.endswith("BYPASS")
        return name, _choose(value, names.temporal_hints(opcode, 3 * at_system_scope))
    if name == "format" and value.startswith("["):
        return name, _buffer_format(value[1:-1].split(","), target)
    if name == "offset" and value.startswith("swizzle("):
        return name, _swizzle(*value[8:-1].split(","))
    if name in _NUMERIC:
        return name, _number(value)
    if name in _LANE_LISTS:
        field, lanes, width = _LANE_LISTS[name]
        return field, _pack_lanes(_list(value), lanes, width)
    if name in _BIT_LISTS:
        bits, values = select_bits(opcode), _list(value)
        if len(values) > len(bits) or not set(values) <= {"0", "1"}:
            raise ValueError(f"must list up to {len(bits)} values of 0 or 1")
        return name, sum({int(value) << bit for value, bit in zip(values, bits, strict=False)})
    raise ValueError("is unknown, or its value is out of range")


def _number(text: str) -> int:
    value = parse_integer(text)
    if value is None:
        raise ValueError("needs an integer")
    return value


def _choose(text: str, choices: dict[int, str]) -> int:
    for value, name in choices.items():
        if name == text:
            return value
    raise ValueError(f"must be one of {', '.join(choices.values())}")


def _list(text: str) -> list[str]:
    if text[:1] != "[" or text[-1:] != "]":
        raise ValueError("needs a list in brackets")
    return text[1:-1].split(",")


def _pack_lanes(texts: list[str], lanes: int, width: int) -> int:
    sources = list(map(_number, texts))
    if len(sources) != lanes or any(source >> width for source in sources):
        raise ValueError(f"must list {lanes} lanes from 0 to {(1 << width) - 1}")
    return sum(source << width * lane for lane, source in enumerate(sources))


def _buffer_format(parts: list[str], target: Target) -> int:
    if target.generation < 10 and len(parts) == 1:
        parts.append("BUF_NUM_FORMAT_UNORM" if "_DATA_" in parts[0] else "BUF_DATA_FORMAT_8")
    wanted = ",".join(sorted(parts))
    for value, name in names.buffer_formats(target).items():
        if name == wanted:
            return value
    raise ValueError(f"is no buffer format of {target}")


def _swizzle(mode: str, *arguments: str) -> int:
    """A lane reads lane ((id & keep) | force) ^ flip of its 32, unless the top bit is set."""
    keep, force, flip = 31, 0, 0
    if mode == "QUAD_PERM":
        return 0x8000 | _pack_lanes(list(arguments), 4, 2)
    if mode == "BITMASK_PERM" and re.fullmatch(r'"[01pi]{5}"', "".join(arguments)):
        pattern = arguments[0][1:-1]
        keep, force, flip = (
            sum((letter in letters) << 4 - place for place, letter in enumerate(pattern))
            for letters in ("pi", "1", "i")
        )
        return keep | force << 5 | flip << 10
    size, *rest = map(_number, arguments or ["0"])
    valid = size in (1, 2, 4, 8, 16, 32)
    if valid and mode == "BROADCAST" and len(rest) == 1 and 0 <= rest[0] < size:
        keep, force = 32 - size, rest[0]
    elif valid and mode == "SWAP" and size < 32 and not rest:
        flip = size
    elif valid and mode == "REVERSE" and not rest:
        flip = size - 1
    else:
        raise ValueError("is no swizzle that Lanewise knows")
    return keep | force << 5 | flip << 10
