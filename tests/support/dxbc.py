"""A small DXBC assembler, for text in the form of Lanewise's own listings.

A declaration's control bits are given raw, as in `dcl_resource#3 t0, 0x5555`.
"""

import re
import struct

from lanewise.frontend.dxbc.opcodes import FILES, OPCODES

_STAGES = {"ps": 0, "vs": 1, "gs": 2, "cs": 5}
_SUFFIXES = {"_sat": 1 << 13, "_nz": 1 << 18, "_z": 0, "_uint": 1 << 12, "_g_t": 3 << 11}
_OPERAND = re.compile(r"(-?)(\|?)([A-Za-z]+)(\d*)((?:\[.*\])?)(?:\.([xyzw]+))?\|?")
_TWO_DESTINATIONS = ("imul", "umul", "udiv", "sincos", "uaddc", "usubb", "swapc")
_NO_DESTINATION = ("if", "breakc", "continuec", "retc", "callc", "discard", "switch")


def _word(text):
    if "." in text:
        return struct.unpack("<I", struct.pack("<f", float(text)))[0]
    return int(text, 0) & 0xFFFFFFFF


def _operand(text, is_destination=False):
    if text.startswith("l("):
        words = [_word(it) for it in text[2:-1].split(",")]
        return [4 << 12 | (1 if len(words) == 1 else 2), *words]
    if text.startswith("d("):
        doubles = struct.pack("<2d", *map(float, text[2:-1].split(",")))
        return [5 << 12 | 2, *struct.unpack("<4I", doubles)]
    negated, absolute, file, number, brackets, letters = _OPERAND.fullmatch(text).groups()
    token, rest = FILES.index(file) << 12, []
    places = ["xyzw".index(letter) for letter in letters or ""]
    if places and is_destination:
        token |= 2 | sum(16 << place for place in places)
    elif places:
        token |= 2 | (8 if len(places) == 1 else 4)
        token |= sum(place << 4 + 2 * at for at, place in enumerate(places))
    if negated or absolute:
        token |= 1 << 31
        rest.append(1 | bool(negated) << 6 | bool(absolute) << 7)
    indices = [number] * bool(number) + re.findall(r"\[([^]]*)\]", brackets)
    for at, index in enumerate(indices):
        relative, _, offset = index.rpartition(" + ")
        token |= 3 * bool(relative) << 22 + 3 * at
        rest += [_word(offset), *(_operand(relative) if relative else [])]
    return [token | len(indices) << 20, *rest]


def _statement(line):
    head, _, rest = line.partition(" ")
    pieces = [it.strip() for it in re.findall(r"(?:\([^)]*\)|[^,])+", rest)]
    if head == "dcl_immediateConstantBuffer":
        return [OPCODES.index("customdata") | 3 << 11, 2 + len(pieces), *map(_word, pieces)]
    head, _, offsets = head.partition("_aoffimmi")
    name, _, controls = head.partition("#")
    token, words = int(controls or "0", 0) << 11, []
    for suffix, bits in _SUFFIXES.items():
        if name not in OPCODES and name.endswith(suffix):
            name, token = name.removesuffix(suffix), token | bits
    if offsets:
        token |= 1 << 31
        fields = enumerate(offsets[1:-1].split(","))
        words.append(1 | sum((int(it) & 15) << 9 + 4 * at for at, it in fields))
    destinations = 2 if name in _TWO_DESTINATIONS else name not in _NO_DESTINATION
    for at, piece in enumerate(pieces):
        words += [_word(piece)] if piece[0].isdigit() else _operand(piece, at < destinations)
    return [token | OPCODES.index(name) | 1 + len(words) << 24, *words]


def signature(*elements):
    """Each element is (semantic, index, register, mask), of floats."""
    rows, names = b"", b""
    for semantic, index, register, mask in elements:
        name_at = 8 + 24 * len(elements) + len(names)
        rows += struct.pack("<6I", name_at, index, 0, 3, register, mask)
        names += semantic.encode() + b"\0"
    return struct.pack("<II", len(elements), 8) + rows + names


def assemble(text, **parts):
    """`parts` are the container's others, by name."""
    heading, *lines = filter(None, map(str.strip, text.splitlines()))
    stage, major, minor = heading.split("_")
    words = [word for line in lines for word in _statement(line)]
    version = _STAGES[stage] << 16 | int(major) << 4 | int(minor)
    code = struct.pack(f"<{2 + len(words)}I", version, 2 + len(words), *words)
    parts["SHEX" if major == "5" else "SHDR"] = code
    start, offsets, body = 32 + 4 * len(parts), b"", b""
    for name, data in parts.items():
        offsets += struct.pack("<I", start + len(body))
        body += name.encode() + struct.pack("<I", len(data)) + data
    return struct.pack("<4s16x3I", b"DXBC", 1, start + len(body), len(parts)) + offsets + body
