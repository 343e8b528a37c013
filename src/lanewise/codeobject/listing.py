"""A program as assembly that LLVM's assembler, and ours, turn into the same text section."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from lanewise.codeobject import descriptor, metadata
from lanewise.codeobject.directives import Positions, data_lines, metadata_lines, with_comment
from lanewise.codeobject.layout import (
    CODE_END,
    Assembly,
    Placed,
    assemble,
    end_padding,
    immediate,
    is_local,
)
from lanewise.codeobject.program import ALIGN, RAW_WORD, Program
from lanewise.isa.instruction import Instruction, Label
from lanewise.isa.listing import format_instruction, format_symbol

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
    positions = Positions()
    for placed in assembly.items:
        item = placed.item
        if directives and isinstance(item, Label) and not is_local(item.name):
            lines += _function_header(item.name, program)
        if before:
            lines += [with_comment("", comment or " ", 2).rstrip() for comment in before(item)]
        if locations and isinstance(item, Instruction):
            lines += positions.move_to(item.location)
        comments = [_encoding(placed) if encodings else None, beside(item) if beside else None]
        lines.append(with_comment(_format_item(placed, program), "  ".join(filter(None, comments))))
    if directives:
        lines += [*_trailer(assembly), *_descriptors(program)]
        if program.kernels:
            lines += metadata_lines(metadata.build(program, with_interfaces=True))
    return "\n".join(lines) + "\n"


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
        yield from data_lines(data)
    if assembly.program.data:
        yield "  .p2align 2, 0"


def _descriptors(program: Program) -> Iterator[str]:
    fields = descriptor.fields(program.target)
    for kernel in program.kernels:
        yield from ["", "  .rodata", "  .p2align 6"]
        yield f"  .amdhsa_kernel {format_symbol(kernel.symbol)}"
        for name, value in descriptor.values_of(kernel, program.target).items():
            if value != fields[name].default or name.startswith(("next_free", "wavefront")):
                yield f"    .amdhsa_{name} {value}"
        yield "  .end_amdhsa_kernel"
