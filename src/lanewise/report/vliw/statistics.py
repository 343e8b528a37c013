"""The static figures of a VLIW shader."""

from __future__ import annotations

from dataclasses import dataclass

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.isa.instruction import Label
from lanewise.isa.vliw.control import AluClause, FetchClause, Program
from lanewise.report.statistics import Statistics, common_figures


@dataclass(frozen=True, slots=True)
class VliwStatistics(Statistics):
    """`vgprs` counts GPRs of four channels, and there are no SGPRs."""

    alu_packets: int
    alu_instructions: int
    slot_occupancy: float
    alu_clauses: int
    fetch_clauses: int
    fetches: int
    stack_entries: int


def measure_vliw(
    file: str, code: CodeObject, loaded: LoadedKernel, compile_ms: float, program: Program
) -> VliwStatistics:
    assert code.target.vliw
    controls = [item for item in program.items if not isinstance(item, Label)]
    alu_clauses = [item for item in controls if isinstance(item, AluClause)]
    fetch_clauses = [item for item in controls if isinstance(item, FetchClause)]
    packets = [packet for clause in alu_clauses for packet in clause.packets]
    slots = [alu.opcode for packet in packets for alu in packet.instructions]
    working = len(slots) - slots.count("NOP")
    fetches = sum(len(clause.fetches) for clause in fetch_clauses)
    return VliwStatistics(
        **common_figures(file, code, loaded, compile_ms),
        instructions=len(controls) + len(slots) + fetches,
        alu_packets=len(packets),
        alu_instructions=working,
        slot_occupancy=round(working / max(len(packets) * code.target.vliw.slots, 1), 3),
        alu_clauses=len(alu_clauses),
        fetch_clauses=len(fetch_clauses),
        fetches=fetches,
        stack_entries=loaded.kernel.stack_entries,
    )
