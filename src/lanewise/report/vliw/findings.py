"""What costs a VLIW shader something: empty slots, the t unit, short clauses and registers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from lanewise.errors import Location
from lanewise.isa.vliw.alu import Alu, Packet
from lanewise.isa.vliw.control import AluClause, FetchClause, MemoryWrite
from lanewise.isa.vliw.fetch import MemoryRead
from lanewise.isa.vliw.opcodes import Unit, alu_opcodes
from lanewise.report.findings import resources
from lanewise.report.findings.finding import MOST_NOTES, Finding, Note, Subject
from lanewise.report.sources import line_of
from lanewise.report.vliw.cycles import Cycles
from lanewise.report.vliw.liveness import gprs_of, live_channels
from lanewise.report.vliw.structure import contents

_FEWEST_PACKETS = 40  # On the longest path. A shorter shader has little to gain.
_SPARSE_SLOTS = 2  # A packet with no more instructions is sparse.
_LEAST_SHARE = 0.5
_FEWEST_WAITS = 3
_SLOW_UNITS = (Unit.TRANS, Unit.REPLICATED, Unit.REPLICATED_4)

_Lines = Counter[Location | None]


def of_code(subject: Subject, cycles: Cycles) -> Iterator[Finding]:
    bottleneck = cycles.longest.bottleneck(subject.stats.waves_per_simd)
    if bottleneck == "alu":
        yield from _packets(cycles)
    elif bottleneck == "latency":
        yield from _waits(cycles)
    yield from _registers(subject, cycles)


def _packets(cycles: Cycles) -> Iterator[Finding]:
    opcodes = alu_opcodes(cycles.traits)

    def slow(packet: Packet) -> Alu | None:
        found = [alu for alu in packet.instructions if opcodes[alu.opcode].unit in _SLOW_UNITS]
        return found[0] if found and len(packet.instructions) - len(found) < _SPARSE_SLOTS else None

    def sparse(packet: Packet) -> Alu | None:
        is_sparse = len(packet.instructions) <= _SPARSE_SLOTS and not slow(packet)
        return packet.instructions[0] if is_sparse else None

    total = _by_line(cycles, lambda packet: packet.instructions[0]).total()
    if total < _FEWEST_PACKETS:
        return
    lines = _by_line(cycles, slow)
    if (share := lines.total() / total) >= _LEAST_SHARE / 2:
        yield _at(
            lines,
            "transcendental-unit",
            f"{share:.0%} of the packets do little but one transcendental, conversion or 32-bit"
            " multiply, and a packet has room for only one of those",
            "multiply by a reciprocal that is worked out once, use shifts or mul24 for indices,"
            " or put other arithmetic beside them",
            share,
        )
    lines = _by_line(cycles, sparse)
    if (share := lines.total() / total) >= _LEAST_SHARE:
        yield _at(
            lines,
            "empty-slots",
            f"{share:.0%} of the packets fill no more than {_SPARSE_SLOTS} of their"
            f" {cycles.traits.slots} slots, for want of work that does not wait on other results",
            "give each thread independent work, such as four elements or a float4, unroll the"
            " loop, or turn small branches into selects",
            share / 2,
        )


def _by_line(cycles: Cycles, pick: Callable[[Packet], Alu | None]) -> _Lines:
    lines: _Lines = Counter()
    for number, runs in cycles.longest.runs.items():
        clause = cycles.structure.controls[number]
        for packet in clause.packets if isinstance(clause, AluClause) else ():
            if alu := pick(packet):
                lines[line_of(alu.location)] += runs
    return lines


def _at(lines: _Lines, kind: str, message: str, advice: str, weight: float) -> Finding:
    ranked: list[Location | None] = [line for line, _ in lines.most_common() if line]
    first, *others = ranked[: MOST_NOTES - 1] or [None]
    return Finding(
        kind, first, message, advice, weight, [Note(it, "more is here") for it in others]
    )


def _waits(cycles: Cycles) -> Iterator[Finding]:
    lines: _Lines = Counter()
    for number, runs in cycles.longest.runs.items():
        clause = cycles.structure.controls[number]
        if isinstance(clause, FetchClause) and len(clause.fetches) == 1:
            lines[line_of(clause.fetches[0].location)] += runs
    if lines.total() >= _FEWEST_WAITS:
        yield _at(
            lines,
            "short-clauses",
            f"a wave waits {lines.total():,} times for a clause of one fetch, and too few waves"
            " are resident to hide that",
            "load several values before the first is used: unroll the loop, take loads out of"
            " branches, or mark pointers restrict so that loads can pass stores",
            0.3,
        )


def _registers(subject: Subject, cycles: Cycles) -> Iterator[Finding]:
    stats, structure = subject.stats, cycles.structure
    instructions = [part for item in structure.controls for part in contents(item)]
    for part in instructions:
        if isinstance(part, MemoryRead | MemoryWrite) and part.indexed and stats.scratch_bytes:
            yield resources.scratch_array(part.location, "private data", stats.scratch_bytes)
            break
    if instructions and (stats.spilled_vgprs or stats.occupancy_limit == "vgprs"):
        live = live_channels(structure, cycles.traits.encoding)
        peak = max(instructions, key=lambda it: (live[id(it)].bit_count(), bool(it.location)))
        yield from resources.spills(subject, peak.location)
        yield from resources.pressure(subject, peak.location, gprs_of(live[id(peak)]), ())
