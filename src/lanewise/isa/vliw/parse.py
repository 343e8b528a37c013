"""Single instructions from text. Every error names its operand, or its modifier."""

from __future__ import annotations

import re
from collections.abc import Collection
from difflib import get_close_matches
from enum import IntEnum
from typing import Any

from lanewise.errors import InputError
from lanewise.isa.vliw import syntax
from lanewise.isa.vliw.alu import (
    INLINE_CONSTANTS,
    SLOT_NAMES,
    Alu,
    IndexMode,
    Kind,
    Source,
    Special,
)
from lanewise.isa.vliw.control import (
    AluClause,
    Control,
    Export,
    ExportKind,
    Flow,
    Lock,
    LockMode,
    MemoryWrite,
    RatWrite,
)
from lanewise.isa.vliw.fetch import (
    DATA_FORMAT_NUMBERS,
    Fetch,
    GlobalShare,
    TextureFetch,
    VertexFetch,
)
from lanewise.isa.vliw.layouts import OPCODES, defaults, fit
from lanewise.isa.vliw.opcodes import AluOpcode
from lanewise.isa.vliw.traits import Encoding

_N = r"(\d{1,9})"
_INDEX = rf"(?:\[({'|'.join(syntax.INDEX_NAMES)})\])?"
_RESULT = rf"R{_N}{_INDEX}\.([xyzw])"
_ATOM = rf"(R|C|Param){_N}|KC([0-3])\[{_N}\]|(L?)\(({syntax.NUMBER})\)|([A-Z][A-Z_]+)"
_SOURCE = re.compile(rf"(-?)(\|?)(?:{_ATOM}){_INDEX}(?:\.([xyzw]))?\2", re.ASCII)
_LOCK = re.compile(rf"KC([0-3]):CB{_N}(?:\+IDX([01]))?\[{_N}(?:-{_N})?\](\+LOOP)?", re.ASCII)
_FILES = {"R": (Kind.GPR, 7), "C": (Kind.CONSTANT_FILE, 8), "Param": (Kind.PARAMETER, 6)}


class _Line:
    """Operands have commas between them, and modifiers follow with spaces."""

    def __init__(self, text: str) -> None:
        self.name, *self.words = ", ".join(map(str.strip, text.split(","))).split() or [""]
        self.taken = 0
        self.current = ""
        self.more = True  # Whether a comma, or the mnemonic, promises another operand.

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.name}: operand {self.taken} ({self.current}): {problem}")

    def next(self) -> str:
        self.taken += 1
        if not self.words or not self.more:
            raise InputError(f"{self.name}: operand {self.taken} is missing")
        self.more = self.words[0].endswith(",")
        self.current = self.words.pop(0).removesuffix(",")
        return self.current

    def match(self, pattern: str, example: str) -> re.Match[str]:
        found = re.fullmatch(pattern, self.next(), re.ASCII)
        if not found:
            raise self.error(f"it must be like {example}")
        return found

    def number(self, text: str, width: int) -> int:
        if int(text) >> width:
            raise self.error(f"the number must be below {1 << width}")
        return int(text)

    def modifiers(self) -> list[str]:
        if self.taken and self.more:
            raise InputError(f"{self.name}: operand {self.taken + 1} is extra")
        return self.words

    def unknown(self, what: str, word: str, known: Collection[str]) -> InputError:
        near = "".join(f"; did you mean {name}?" for name in get_close_matches(word, known, 1))
        return InputError(f"{self.name}: there is no such {what}{near}")


def parse_alu(text: str, slot: int, opcodes: dict[str, AluOpcode]) -> tuple[Alu, bool]:
    """The instruction, and whether the text chose its bank swizzle."""
    line = _Line(text)
    omod = syntax.SCALES.index(line.name[-2:]) if line.name[-2:] in syntax.SCALES else 0
    name = line.name[:-2] if omod else line.name
    if name not in opcodes:
        raise line.unknown("ALU instruction on this chip", name, opcodes)
    opcode = opcodes[name]
    alu = Alu(name, slot, channel=slot % 4, write=False, omod=omod)
    modes: list[str | None] = []
    has_result = bool(line.words) and line.words[0].startswith(("R", "(", "_"))
    if not opcode.is_lds and (opcode.sources or has_result):
        found = line.match(rf"{_RESULT}|\({_RESULT}\)|_+", "R1.x, or ____ for no result")
        alu.write = bool(found[1])
        register, mode, channel = found.groups()[:3] if alu.write else found.groups()[3:]
        if register:
            alu.register, alu.channel = line.number(register, 7), SLOT_NAMES.index(channel)
            alu.relative = bool(mode)
            modes.append(mode)
    alu.sources = tuple(_source(line, modes) for _ in range(opcode.sources))
    has_swizzle = False
    predicates = {word: predicate for predicate, word in syntax.PREDICATES.items()}
    swizzles = syntax.swizzle_names(slot)
    for word in line.modifiers():
        key, _, value = word.partition(":")
        if word in syntax.ALU_FLAGS:
            setattr(alu, word, True)
        elif word in predicates:
            alu.predicate = predicates[word]
        elif word in swizzles:
            alu.bank_swizzle, has_swizzle = swizzles.index(word), True
        elif key == "offset" and opcode.is_lds and re.fullmatch(_N, value, re.ASCII):
            alu.lds_offset = int(value)
        elif key == "index" and value in syntax.INDEX_NAMES:
            modes.append(value)
        else:
            known = [*syntax.ALU_FLAGS, *predicates, *swizzles]
            raise line.unknown(f"modifier as '{word}' in slot {SLOT_NAMES[slot]}", word, known)
    used = {mode for mode in modes if mode}
    if len(used) > 1:
        raise InputError(f"{line.name}: all its operands must have the same index")
    alu.index_mode = IndexMode(syntax.INDEX_NAMES.index(used.pop()) if used else 0)
    return alu, has_swizzle


def _source(line: _Line, modes: list[str | None]) -> Source:
    text = line.next()
    try:
        if re.fullmatch(syntax.NUMBER, text, re.ASCII):
            return syntax.number_source(text)
        found = _SOURCE.fullmatch(text)
        if not found:
            raise InputError("it must be like R1.x, -|R1.x|, KC0[2].y, PV.z, PS or 1.5")
        minus, bar, file, index, lock, row, literal, number, name, mode, letter = found.groups()
        channel = SLOT_NAMES.index(letter) if letter else 0
        if file:
            kind, value = _FILES[file][0], fit("the number", int(index), _FILES[file][1])
        elif lock:
            kind, value = Kind.KCACHE, 32 * int(lock) + fit("the constant", int(row), 5)
        elif number:
            kind, value = Kind.LITERAL if literal else Kind.INLINE, syntax.number_bits(number)
            if kind is Kind.INLINE and value not in INLINE_CONSTANTS:
                raise InputError(f"it is no inline constant: write L({number})")
            channel = -1 if literal and not letter else channel
        elif name in ("PV", "PS"):
            kind, value = Kind[name], 0
        elif name in Special.__members__:
            kind, value = Kind.SPECIAL, Special[name]
        else:
            raise InputError("there is no such source")
        if not letter and (file or lock or kind is Kind.PV):
            raise InputError("it needs a channel, such as .x")
    except InputError as error:
        raise line.error(error.message) from None
    modes.append(mode)
    return Source(kind, value, channel, bool(minus), bool(bar), bool(mode))


def parse_item(text: str, encoding: Encoding) -> Control | Fetch:
    """A fetch or a control-flow instruction. A clause comes empty."""
    line = _Line(text)
    kinds = {name: kind for kind, tables in OPCODES.items() for name in tables[encoding]}
    if line.name not in kinds:
        raise line.unknown("fetch or control-flow instruction on this chip", line.name, kinds)
    kind = kinds[line.name]
    item: Control | Fetch = _export(line) if kind is Export else kind(line.name)
    if isinstance(item, Fetch):
        _fetch(item, line)
    elif isinstance(item, MemoryWrite | RatWrite):
        _write(item, line)
    elif isinstance(item, Flow) and line.words and not _is_modifier(line.words[0], Flow):
        item.target = line.next()
    for word in line.modifiers():
        if isinstance(item, AluClause) and word.startswith("KC"):
            _lock(item, word)
        else:
            _modifier(item, word, line)
    return item


def _is_modifier(word: str, kind: type) -> bool:
    return ":" in word or word.removeprefix("no_") in defaults(kind)


def _swizzled(line: _Line) -> tuple[int, tuple[int, ...]]:
    found = line.match(rf"R{_N}(?:\.([xyzw01?_]{{4}}))?", "R1, R1.xyz1 or R1.x___")
    return line.number(found[1], 7), tuple(map(syntax.SWIZZLE_LETTERS.index, found[2] or "xyzw"))


def _fetch(item: Fetch, line: _Line) -> None:
    item.register, item.swizzle = _swizzled(line)
    if isinstance(item, TextureFetch):
        item.source, item.source_swizzle = _swizzled(line)
        item.resource = line.number(line.match(f"t{_N}", "t4")[1], 8)
        item.sampler = line.number(line.match(f"s{_N}", "s0")[1], 5)
    elif isinstance(item, GlobalShare):
        found = line.match(rf"R{_N}\.([xyzw01?_]{{3}})", "R1.0x0")
        item.source = line.number(found[1], 7)
        item.source_swizzle = tuple(map(syntax.SWIZZLE_LETTERS.index, found[2]))
    else:
        found = line.match(rf"R{_N}\.([xyzw])", "R1.x")
        item.source, item.source_channel = line.number(found[1], 7), SLOT_NAMES.index(found[2])
    if isinstance(item, VertexFetch):
        item.resource = line.number(line.match(f"b{_N}", "b1")[1], 8)


def _export(line: _Line) -> Export:
    found = line.match(f"({'|'.join(syntax.EXPORT_NAMES)}){_N}", "PIXEL0, POS60 or PARAM0")
    kind, base = ExportKind(syntax.EXPORT_NAMES.index(found[1])), line.number(found[2], 13)
    return Export(kind, base, *_swizzled(line), done=line.name == "EXPORT_DONE")


def _write(item: MemoryWrite | RatWrite, line: _Line) -> None:
    if isinstance(item, RatWrite):
        item.operation = line.next()
        item.rat = line.number(line.match(f"RAT{_N}", "RAT0")[1], 4)
    else:
        item.array_base = line.number(line.match(_N, "0")[1], 13)
    found = line.match(rf"R{_N}(?:\.([x_][y_][z_][w_]))?", "R1 or R1.x_z_, with no swizzle")
    item.register, item.mask = line.number(found[1], 7), _mask(found[2] or "xyzw")
    item.indexed = line.more
    if item.indexed:
        item.index_register = line.number(line.match(f"R{_N}", "R2")[1], 7)


def _mask(letters: str) -> int:
    return sum((letter != "_") << channel for channel, letter in enumerate(letters))


def _lock(clause: AluClause, word: str) -> None:
    found = _LOCK.fullmatch(word)
    first = int(found[4]) if found else 0
    size = int(found[5]) + 1 - first if found and found[5] else 0
    if not found or first % 16 or size not in ((32,) if found[6] else (0, 16, 32)):
        advice = "it must be like KC0:CB1[16-47], for one or two whole lines of 16 constants"
        raise InputError(f"{clause.opcode}: {word}: {advice}")
    mode = LockMode.LOOP_INDEX if found[6] else LockMode(size // 16)
    number = int(found[1])
    locks = [*clause.locks, *[Lock()] * (number + 1 - len(clause.locks))]
    locks[number] = Lock(int(found[2]), first // 16, mode, int(found[3]) + 1 if found[3] else 0)
    clause.locks = tuple(locks)


def _modifier(item: Control | Fetch, word: str, line: _Line) -> None:
    operands = syntax.OPERAND_FIELDS.get(type(item), ())
    known = {name: it for name, it in defaults(type(item)).items() if name not in operands}
    key, colon, text = word.partition(":")
    name = key if key in known else key.removeprefix("no_")
    if name not in known or (name != key and known[name] is not True):
        raise line.unknown(f"modifier as '{key}'", key, known)
    default = known[name]
    value: Any = None
    if isinstance(default, bool):
        value, example = None if colon else name == key, key
    elif isinstance(default, IntEnum):
        choices = type(default).__members__
        value, example = choices.get(text), " or ".join(f"{name}:{choice}" for choice in choices)
    elif name == "normalized":
        value = _mask(text) if re.fullmatch("[x_][y_][z_][w_]", text) else None
        example = "normalized:xy__"
    elif name == "offsets":
        found = re.fullmatch("/".join([r"(-?\d{1,9})"] * 3), text, re.ASCII)
        value, example = found and tuple(map(int, found.groups())), "offsets:2/-2/0"
    elif name == "data_format" and not text.isdecimal():
        value, example = DATA_FORMAT_NUMBERS.get(text.removeprefix("FMT_")), "data_format:FMT_32_32"
    else:
        value = int(text) if re.fullmatch(r"-?\d{1,9}", text, re.ASCII) else None
        example = f"{name}:1"
    if value is None:
        raise InputError(f"{line.name}: '{word}' must be like {example}")
    setattr(item, name, value)
