"""VLIW shaders as a listing that the assembler turns into the same code."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lanewise.codeobject.directives import Positions, data_lines, metadata_lines, with_comment
from lanewise.codeobject.vliw.program import VliwProgram, lay_out
from lanewise.codeobject.vliw.write import kernel_record
from lanewise.isa.instruction import Label
from lanewise.isa.listing import format_symbol
from lanewise.isa.vliw.alu import SLOT_NAMES, Alu, Packet
from lanewise.isa.vliw.control import AluClause, Control, FetchClause, Program
from lanewise.isa.vliw.encode import control_size
from lanewise.isa.vliw.fetch import Fetch
from lanewise.isa.vliw.listing import format_item, format_packet
from lanewise.isa.vliw.opcodes import alu_opcodes
from lanewise.isa.vliw.traits import Traits

Item = Control | Alu | Fetch | Label


class Line(NamedTuple):
    text: str
    item: Item
    packet: Packet | None = None


def code_lines(program: Program, traits: Traits) -> Iterator[Line]:
    """A number opens each packet."""
    opcodes, count = alu_opcodes(traits), 0
    for item in program.items:
        yield Line(f"{item.name}:" if isinstance(item, Label) else f"  {format_item(item)}", item)
        if isinstance(item, FetchClause):
            yield from (Line(f"{'':11}{format_item(fetch)}", fetch) for fetch in item.fetches)
        elif isinstance(item, AluClause):
            for packet in item.packets:
                for alu, text in zip(
                    packet.instructions, format_packet(packet, opcodes), strict=True
                ):
                    number = count if alu is packet.instructions[0] else ""
                    yield Line(f"{number:>7} {SLOT_NAMES[alu.slot]}: {text}", alu, packet)
                count += 1


def format_vliw(
    program: VliwProgram,
    *,
    encodings: bool = False,
    locations: bool = False,
    directives: bool = True,
    before: Callable[[Item], Sequence[str]] | None = None,
    beside: Callable[[Item], str | None] | None = None,
) -> str:
    """The options are those of `format_program`."""
    traits = program.target.vliw
    assert traits
    text = lay_out(program) if encodings else None
    lines, positions = [f"  .target {program.target.name}"], Positions()
    for number, (kernel, code) in enumerate(program.shaders):
        if directives:
            lines += ["", f"  .shader {format_symbol(kernel.symbol)}", f"  .gprs {kernel.vgprs}"]
            lines += [f"  .stack {kernel.stack_entries}"]
        lines += ["  .fetches_first"] * code.fetches_first
        addresses = text.shaders[number].laid.addresses() if text else {}
        for line in code_lines(code, traits):
            item = line.item
            lines += [with_comment("", comment, 2) for comment in (before(item) if before else ())]
            if locations and not isinstance(item, Label):
                lines += positions.move_to(item.location)
            comments = [beside(item) if beside else None]
            if text and id(item) in addresses:
                start = text.shaders[number].offset + 8 * addresses[id(item)]
                comments.insert(0, encoding_of(line, text.contents, start))
            lines.append(with_comment(line.text, "  ".join(filter(None, comments))))
    for data in program.data:
        lines += data_lines(data)
    if directives:
        records = [{"name": k.symbol, **kernel_record(k)} for k in program.kernels]
        lines += metadata_lines({"kernels": records})
    return "\n".join(lines) + "\n"


def encoding_of(line: Line, text: bytes, start: int) -> str:
    """A packet's literals go with its last instruction."""
    item, packet = line.item, line.packet
    words = 2 if isinstance(item, Fetch) else control_size(item) if isinstance(item, Control) else 1
    if packet and item is packet.instructions[-1]:
        words += packet.size - len(packet.instructions)
    dwords = (text[at : at + 4][::-1].hex() for at in range(start, start + 8 * words, 4))
    return f"{start:06x}: {' '.join(dwords)}"
