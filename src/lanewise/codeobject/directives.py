"""What the listings of all chips share: comments, source positions, data and metadata."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from lanewise.codeobject.program import Data
from lanewise.errors import Location
from lanewise.isa.listing import format_symbol

_COMMENT_COLUMN = 60
_WORDS_PER_LINE = 8
_PLAIN_SCALAR = re.compile(r"[A-Za-z_.][\w.-]*", re.ASCII)
_NOT_A_STRING = re.compile(
    r"(?i)y|n|yes|no|true|false|on|off|null|\.?inf(inity)?|\.?nan|[^a-z_].*|"
)
_NEEDS_ESCAPE = re.compile(r'[^ -~]|["\\]')


def with_comment(text: str, comment: str, column: int = _COMMENT_COLUMN) -> str:
    one_line = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", comment)
    return f"{text:{column - 1}} ; {one_line}" if comment else text


class Positions:
    def __init__(self) -> None:
        self.files: dict[str, int] = {}
        self.current: Location | None = None

    def move_to(self, location: Location | None) -> Iterator[str]:
        if location == self.current:
            return
        self.current = location
        if location is None:
            yield "  .loc 1 0 0"
            return
        if location.file not in self.files:
            self.files[location.file] = len(self.files) + 1
            name = location.file.encode(errors="surrogateescape").decode("latin-1")
            escaped = _NEEDS_ESCAPE.sub(lambda match: f"\\{ord(match[0]):03o}", name)
            yield f'  .file {len(self.files)} "{escaped}"'
        yield f"  .loc {self.files[location.file]} {location.line} {location.column}"


def data_lines(data: Data) -> Iterator[str]:
    symbol, contents = format_symbol(data.symbol), data.contents
    yield from ["", f"  .type {symbol},@object", f"  .p2align {data.align.bit_length() - 1}, 0"]
    yield f"{symbol}:"
    filled = min(len(contents), -(-len(contents.rstrip(b"\0")) // 4) * 4)
    words = [f"0x{contents[start : start + 4][::-1].hex()}" for start in range(0, filled - 3, 4)]
    for start in range(0, len(words), _WORDS_PER_LINE):
        yield f"  .long {', '.join(words[start : start + _WORDS_PER_LINE])}"
    if odd_bytes := contents[4 * len(words) : filled]:
        yield f"  .byte {', '.join(map(hex, odd_bytes))}"
    if filled < len(contents):
        yield f"  .zero {len(contents) - filled}"
    yield f"  .size {symbol}, {len(contents)}"


def metadata_lines(document: dict[str, Any]) -> list[str]:
    return [
        "",
        "  .amdgpu_metadata",
        "---",
        *_yaml_map(document, ""),
        "...",
        "  .end_amdgpu_metadata",
    ]


def _yaml_map(document: dict[str, Any], indent: str) -> Iterator[str]:
    """A kernel takes a line for each key, and an argument or a binding one line in all."""
    for key, value in document.items():
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _yaml_map(value, indent + "  ")
        elif isinstance(value, list) and value and not isinstance(value[0], int):
            yield f"{indent}{key}:"
            for element in value:
                if key.endswith("kernels"):
                    first, *rest = _yaml_map(element, indent + "    ")
                    yield from [f"{indent}  - {first.lstrip()}", *rest]
                else:
                    yield f"{indent}  - {_yaml_inline(element)}"
        else:
            yield f"{indent}{key}: {_yaml_inline(value)}"


def _yaml_inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_yaml_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml_inline, value)) + "]"
    if not isinstance(value, str):
        return str(value).lower()
    # LLVM guesses the type even of a quoted scalar, unless it has a tag.
    tag = "!str " if _NOT_A_STRING.fullmatch(value) else ""
    if _PLAIN_SCALAR.fullmatch(value):
        return tag + value
    return tag + '"' + _NEEDS_ESCAPE.sub(_yaml_escape, value) + '"'


def _yaml_escape(match: re.Match[str]) -> str:
    point = ord(match[0])
    return "\\n" if match[0] == "\n" else f"\\x{point:02x}" if point < 128 else f"\\U{point:08x}"
