"""A listing with comments: source lines, encodings and live registers. It still assembles."""

from __future__ import annotations

from lanewise.codeobject.layout import Assembly, assemble
from lanewise.codeobject.listing import Item, format_program
from lanewise.codeobject.loaded import CodeObject
from lanewise.codeobject.program import Program
from lanewise.codeobject.vliw.listing import Item as VliwItem
from lanewise.codeobject.vliw.listing import format_vliw
from lanewise.codeobject.vliw.program import VliwProgram
from lanewise.errors import Location
from lanewise.isa.instruction import Label
from lanewise.report.explain.final_code import functions_of
from lanewise.report.machine.liveness import live_registers
from lanewise.report.sources import Sources, line_of
from lanewise.report.vliw.liveness import gprs_of, live_channels
from lanewise.report.vliw.structure import Structure


def annotated_listing(
    program: Program | VliwProgram,
    code: CodeObject,
    sources: Sources | None,
    encodings: bool,
    live: bool,
) -> str:
    """`code` is the program's own code object. With `sources`, their lines are interleaved."""
    before = _SourceLines(sources) if sources else None
    if isinstance(program, VliwProgram):
        counts = _live_gprs(program) if live else {}
        return format_vliw(
            program, encodings=encodings, before=before, beside=lambda it: counts.get(id(it))
        )
    assembly = assemble(program)
    comments = iter(_live_comments(assembly, code) if live else [])
    return format_program(
        assembly,
        encodings=encodings,
        before=before,
        beside=lambda _: next(comments, None),
    )


class _SourceLines:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._current: Location | None = None

    def __call__(self, item: Item | VliwItem) -> list[str]:
        if isinstance(item, Label):
            self._current = None
            return []
        line = line_of(item.location)
        if line is None or line == self._current:
            return []
        self._current = line
        return [self._sources.quote(line)]


def _live_comments(assembly: Assembly, code: CodeObject) -> list[str | None]:
    """One for each item of the assembly."""
    first = code.kernels[0]
    text_address = first.entry - assembly.functions[first.kernel.symbol].offset
    by_offset = {
        step.address - text_address: f"live {live.vgprs:3} v {live.sgprs:3} s"
        for loaded in code.kernels
        for graph in functions_of(code, loaded)
        for step, live in live_registers(graph).items()
    }
    return [by_offset.get(placed.offset) if placed.code else None for placed in assembly.items]


def _live_gprs(program: VliwProgram) -> dict[int, str]:
    """By the `id` of each instruction."""
    assert program.target.vliw
    return {
        key: f"live {gprs_of(channels):3} GPRs {channels.bit_count():3} channels"
        for _, code in program.shaders
        for key, channels in live_channels(Structure(code), program.target.vliw.encoding).items()
    }
