"""VLIW code as the rows, the blocks and the packets of `explain`'s page."""

from __future__ import annotations

from collections import Counter
from typing import Any

from lanewise.backend.vliw.mir_text import format_body
from lanewise.backend.vliw.state import Compilation
from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.codeobject.vliw.listing import Line, code_lines, encoding_of
from lanewise.codeobject.vliw.program import decode_kernel
from lanewise.isa.instruction import Label
from lanewise.isa.vliw.alu import Alu
from lanewise.isa.vliw.control import Program
from lanewise.isa.vliw.encode import mnemonic
from lanewise.isa.vliw.traits import Traits
from lanewise.report.explain.final_code import Detail, FinalCode
from lanewise.report.explain.snapshots import Branch, Form, Kind, Node, Row, Snapshot
from lanewise.report.vliw.liveness import gprs_of, live_channels
from lanewise.report.vliw.structure import Structure


def machine_snapshot(compilation: Compilation) -> Snapshot:
    """The machine IR is a tree, so it is drawn as one block."""
    if compilation.code.items:
        return code_snapshot(compilation.code, compilation.traits)[0]
    rows = [Row(Kind.LABEL, f"{compilation.kernel.symbol}:")]
    for text, location in format_body(compilation.body):
        kind = Kind.OTHER if text.strip() in ("if", "else", "loop", "end") else Kind.INSTRUCTION
        rows.append(Row(kind, f"  {text}", location))
    return Snapshot(Form.MACHINE_IR, rows, [Node([], Branch.NONE)])


def code_snapshot(program: Program, traits: Traits) -> tuple[Snapshot, dict[int, Line]]:
    """With the line of the listing behind each row that is an instruction."""
    structure, snapshot, lines = Structure(program), Snapshot(Form.CODE), {}
    successors = structure.successors
    numbers = {id(item): number for number, item in enumerate(structure.controls)}
    entries = Counter(successor for ways in successors for successor in ways)
    blocks: dict[int, int] = {}  # For the first control-flow instruction of each.
    label = ""
    for line in code_lines(program, traits):
        item = line.item
        if isinstance(item, Label):
            label = f"{label} {item.name}:".strip()
            continue
        n = numbers.get(id(item))
        if n is not None and (not n or label or entries[n] != 1 or successors[n - 1] != [n]):
            snapshot.rows.append(Row(Kind.LABEL, label or f"B{len(blocks)}:"))
            blocks[n], label = len(blocks), ""
        lines[len(snapshot.rows)] = line
        name = item.opcode if isinstance(item, Alu) else mnemonic(item)
        text = " ".join(line.text.split())
        lead = text.index(":") - 1 if line.packet else 0  # The packet's number.
        indent = " " * (2 if n is not None else max(6 - lead, 2))
        snapshot.rows.append(Row(Kind.INSTRUCTION, indent + text, item.location, name))
    for after in [*blocks, len(successors)][1:]:
        ways = [blocks[successor] for successor in successors[after - 1]]
        snapshot.nodes.append(Node(ways, Branch.DIVERGENT if len(ways) > 1 else Branch.NONE))
    return snapshot, lines


def final_vliw_code(code: CodeObject, loaded: LoadedKernel) -> tuple[FinalCode, list[Any]]:
    """And the chart: a row's number for a line of its own, or a packet's for each of its slots."""
    traits = code.target.vliw
    assert traits
    laid = decode_kernel(code, loaded)
    snapshot, lines = code_snapshot(laid.program, traits)
    live, addresses = live_channels(Structure(laid.program), traits.encoding), laid.addresses()
    details, chart = {}, list[Any]()
    for number, line in lines.items():
        channels, start = live[id(line.item)], loaded.entry + 8 * addresses[id(line.item)]
        facts = encoding_of(line, code.image, start)
        details[number] = Detail(gprs_of(channels), channels.bit_count(), facts)
        if line.packet and isinstance(line.item, Alu):
            if line.item is line.packet.instructions[0]:
                chart.append([None] * traits.slots)
            chart[-1][line.item.slot] = number
        else:
            chart.append(number)
    return FinalCode(snapshot, details), chart
