"""A program as assembly that LLVM's assembler, and ours, turn into the same text section."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lanewise.codeobject import descriptor, metadata
from lanewise.codeobject.layout import (
    CODE_END,
    Assembly,
    Placed,
    assemble,
    end_padding,
    immediate,
    is_local,
)
from lanewise.codeobject.program import ALIGN, RAW_WORD, Data, Program
from lanewise.errors import Location
from lanewise.isa.instruction import Instruction, Label
from lanewise.isa.listing import format_instruction, format_symbol

_COMMENT_COLUMN = 60
_WORDS_PER_LINE = 8
_PLAIN_SCALAR = re.compile(r"[A-Za-z_.][\w.-]*", re.ASCII)
_NOT_A_STRING = re.compile(
    r"(?i)y|n|yes|no|true|false|on|off|null|\.?inf(inity)?|\.?nan|[^a-z_].*|"
)
_NEEDS_ESCAPE = re.compile(r'[^ -~]|["\\]')

Item = Instruction | Label


def format_program(
    source: Program | Assembly,
    *,
    encodings: bool = False,
    locations: bool = False,
    directives: bool = True,
    before: Callable[[Item], Sequence[str]] | None = None,
    beside: Callable[[Item], str | None] | None = None,
) -> str:
    """The code, then the kernel descriptors and the metadata.

    `encodings` shows each instruction's offset and words, and `locations` adds `.loc` directives.
    Without `directives` only the labels and instructions remain. `before` gives the comment lines
    above an instruction or label, and `beside` the comment at its right.
    """
    assembly = assemble(source) if isinstance(source, Program) else source
    program = assembly.program
    lines = []
    if directives:
        lines.append(f'  .amdgcn_target "{metadata.TRIPLE}--{program.target.name}"')
        lines += ["  .amdhsa_code_object_version 5", "  .text"]
    positions = _Positions()
    for placed in assembly.items:
        item = placed.item
        if directives and isinstance(item, Label) and not is_local(item.name):
            lines += _function_header(item.name, program)
        if before:
            lines += [f"  ; {_one_line(comment)}".rstrip() for comment in before(item)]
        if locations and isinstance(item, Instruction):
            lines += positions.move_to(item.location)
        comments = [_encoding(placed) if encodings else None, beside(item) if beside else None]
        lines.append(
            _with_comment(_format_item(placed, program), "  ".join(filter(None, comments)))
        )
    if directives:
        lines += [*_trailer(assembly), *_descriptors(program), *_metadata(program)]
    return "\n".join(lines) + "\n"


def _one_line(comment: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", comment)


def _with_comment(text: str, comment: str) -> str:
    return f"{text:{_COMMENT_COLUMN - 1}} ; {_one_line(comment)}" if comment else text


def _format_item(placed: Placed, program: Program) -> str:
    item = placed.item
    if isinstance(item, Label):
        return f"{format_symbol(item.name)}:"
    if item.name == RAW_WORD:
        return f"  {RAW_WORD} {immediate(item):#010x}"
    if item.name == ALIGN:
        return f"  {ALIGN} {immediate(item)}"
    return "  " + format_instruction(item, program.target, placed.wave_size)


def _encoding(placed: Placed) -> str | None:
    words = (placed.code[start : start + 4][::-1].hex() for start in range(0, len(placed.code), 4))
    return f"{placed.offset:06x}: {' '.join(words)}" if placed.code else None


class _Positions:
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


def _function_header(name: str, program: Program) -> list[str]:
    symbol = format_symbol(name)
    is_kernel = any(kernel.symbol == name for kernel in program.kernels)
    exports = [f"  .globl {symbol}", f"  .protected {symbol}", "  .p2align 8"] if is_kernel else []
    return ["", *exports, f"  .type {symbol},@function"]


def _trailer(assembly: Assembly) -> Iterator[str]:
    yield ""
    for name, extent in assembly.functions.items():
        yield f"  .size {format_symbol(name)}, {extent.size}"
    alignment, padding = end_padding(assembly.program)
    if padding:
        yield f"  .p2alignl {alignment.bit_length() - 1}, {CODE_END:#x}"
        yield f"  .fill {padding // 4}, 4, {CODE_END:#x}"
    for data in assembly.program.data:
        yield from _data(data)
    if assembly.program.data:
        yield "  .p2align 2, 0"


def _data(data: Data) -> Iterator[str]:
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


def _descriptors(program: Program) -> Iterator[str]:
    fields = descriptor.fields(program.target)
    for kernel in program.kernels:
        yield from ["", "  .rodata", "  .p2align 6"]
        yield f"  .amdhsa_kernel {format_symbol(kernel.symbol)}"
        for name, value in descriptor.values_of(kernel, program.target).items():
            if value != fields[name].default or name.startswith(("next_free", "wavefront")):
                yield f"    .amdhsa_{name} {value}"
        yield "  .end_amdhsa_kernel"


def _metadata(program: Program) -> Iterator[str]:
    if program.kernels:
        yield from ["", "  .amdgpu_metadata", "---"]
        yield from _yaml_map(metadata.build(program, with_interfaces=True), "")
        yield from ["...", "  .end_amdgpu_metadata"]


def _yaml_map(document: dict[str, Any], indent: str) -> Iterator[str]:
    """A kernel takes a line for each key, and an argument or a binding one line in all."""
    for key, value in document.items():
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _yaml_map(value, indent + "  ")
        elif isinstance(value, list) and not isinstance(value[0], int):
            yield f"{indent}{key}:"
            for element in value:
                if key == "amdhsa.kernels":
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
