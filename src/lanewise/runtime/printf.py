"""The buffer that a kernel's printf fills, and its rendering as text.

The buffer holds the bytes used and its capacity, then records: a format's number and the
arguments. A format reads "NUMBER:COUNT:SIZE...:text", as in LLVM's `amdhsa.printf`.
"""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterator

import numpy as np

from lanewise.errors import ExecutionError

BUFFER_BYTES = 4 << 20
_HEADER = struct.Struct("<II")
_CONVERSION = re.compile(r"%([-+ #0]*)(\d*)(?:\.(\d*))?(?:v(\d+))?(hh|hl|h|ll|l)?([a-zA-Z%])")
_LENGTH_BYTES = {"hh": 1, "h": 2, "hl": 4, "l": 8, "ll": 8}
_ESCAPE = re.compile(r"\\(72|[abfnrtv\\])")
_ESCAPED = dict(zip(["72", *"abfnrtv\\"], ":\a\b\f\n\r\t\v\\", strict=True))


def empty_buffer() -> bytes:
    return _HEADER.pack(0, BUFFER_BYTES).ljust(BUFFER_BYTES, b"\0")


def render(buffer: bytes, formats: list[str]) -> str:
    known = dict(map(_parse_format, formats))
    used, _ = _HEADER.unpack_from(buffer)
    position, end = _HEADER.size, min(_HEADER.size + used, len(buffer))
    pieces = []
    # A record that did not fit was never written, and no format has the number 0.
    while position < end and (number := int.from_bytes(buffer[position : position + 4], "little")):
        if number not in known:
            raise ExecutionError(f"the printf buffer names format {number}, which does not exist")
        sizes, text = known[number]
        position += 4
        arguments = []
        for size in sizes:
            arguments.append(buffer[position : position + size].ljust(size, b"\0"))
            position += size
        pieces.append(_fill(text, iter(arguments)))
    return "".join(pieces)


def _parse_format(entry: str) -> tuple[int, tuple[list[int], str]]:
    try:
        number, count, rest = entry.split(":", 2)
        *sizes, text = rest.split(":", int(count))
        plain = _ESCAPE.sub(lambda match: _ESCAPED[match[1]], text)
        return int(number), ([min(abs(int(size)), BUFFER_BYTES) for size in sizes], plain)
    except ValueError:
        raise ExecutionError(f"the printf format {entry!r} is damaged") from None


def _fill(text: str, arguments: Iterator[bytes]) -> str:
    def replace(match: re.Match[str]) -> str:
        flags, width, precision, vector, length, letter = match.groups()
        if letter == "%":
            return "%"
        data = next(arguments, None)
        if not data or letter not in "diouxXfFeEgGaAcsp":
            return match[0]
        digits = None if precision is None else int(precision or 0)
        values = _values(data, int(vector or 1), _LENGTH_BYTES.get(length), letter)
        return ",".join(_format(value, flags, int(width or 0), digits, letter) for value in values)

    return _CONVERSION.sub(replace, text)


def _values(data: bytes, count: int, length: int | None, letter: str) -> list[int | float | str]:
    if letter in "sc":
        return [data[: 1 if letter == "c" else None].split(b"\0")[0].decode(errors="replace")]
    stride = max(len(data) // (4 if count == 3 else max(count, 1)), 1)
    # Narrow vectors are padded to four bytes, and LLVM widens their integers.
    stride = length if length and count > 1 and len(data) == 4 else stride
    items = [data[index * stride : (index + 1) * stride] for index in range(count)]
    if letter in "fFeEgGaA" and stride in (2, 4, 8):
        return [float(np.frombuffer(item, f"<f{stride}")[0]) for item in items]
    return [int.from_bytes(item[:length], "little", signed=letter in "di") for item in items]


def _format(
    value: int | float | str, flags: str, width: int, digits: int | None, letter: str
) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        flags, letter = flags.replace("0", ""), "F" if letter.isupper() else "f"
    if letter == "p":
        value, letter = hex(int(value)), "s"
    elif letter in "aA":
        text = ("+" if "+" in flags and float(value) >= 0 else "") + _hex_float(
            float(value), digits
        )
        value, digits, letter = text.upper() if letter == "A" else text, None, "s"
    elif letter in "ouxX":
        if letter == "o" and "#" in flags:
            digits = max(digits or 0, len(f"{value:o}") + bool(value))
        flags = re.sub("[+ ]" if letter in "xX" and value else "[+ #]", "", flags)
    if letter in "diouxX" and digits is not None:
        flags = flags.replace("0", "")
    return f"%{flags}{width or ''}{'' if digits is None else f'.{digits}'}{letter}" % value


def _hex_float(value: float, digits: int | None) -> str:
    mantissa, exponent = value.hex().split("p")
    if digits is None:
        return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}"
    sign, number = mantissa.split("0x")
    whole, fraction = divmod(
        round(float.fromhex(number) * 16 ** min(digits, 13)), 16 ** min(digits, 13)
    )
    tail = f".{fraction:0{min(digits, 13)}x}".ljust(digits + 1, "0") if digits else ""
    return f"{sign}0x{whole}{tail}p{exponent}"
