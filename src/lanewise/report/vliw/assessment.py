"""All that `analyze` says of a VLIW shader, as a row of its JSON."""

from __future__ import annotations

from collections import Counter
from math import ceil
from typing import Any

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.codeobject.vliw.program import decode_kernel
from lanewise.errors import Location
from lanewise.isa.vliw.alu import SLOT_NAMES
from lanewise.isa.vliw.control import AluClause, Flow
from lanewise.isa.vliw.traits import Traits
from lanewise.report import rows
from lanewise.report.findings import Subject, Watcher, find_all
from lanewise.report.machine.cycles import ASSUMED_TRIPS
from lanewise.report.machine.headroom import next_wave
from lanewise.report.sources import line_of
from lanewise.report.stored import Row
from lanewise.report.vliw.cycles import Cycles, Path, unit_cost
from lanewise.report.vliw.findings import of_code
from lanewise.report.vliw.statistics import measure_vliw
from lanewise.report.vliw.structure import Structure, contents


def assess_vliw(
    file: str, code: CodeObject, loaded: LoadedKernel, compile_ms: float, watcher: Watcher | None
) -> Row:
    target, traits = code.target, code.target.vliw
    assert traits
    program = decode_kernel(code, loaded).program
    stats = measure_vliw(file, code, loaded, compile_ms, program)
    structure = Structure(program)
    cycles, waves = Cycles(structure, traits), stats.waves_per_simd
    gain = next_wave(loaded.kernel, target)
    subject = Subject(loaded.kernel, target, stats, cycles.longest.per_wave, gain)
    controls = structure.controls
    clauses = [item for item in controls if isinstance(item, AluClause)]
    slots = Counter(
        alu.slot
        for c in clauses
        for p in c.packets
        for alu in p.instructions
        if alu.opcode != "NOP"
    )
    sizes = Counter(len(packet.instructions) for clause in clauses for packet in clause.packets)
    writes = Counter(unit_cost(item, traits)[0] for item in controls)
    longest = _path(cycles.longest, waves, traits)
    return {
        **rows.heading(subject),
        "slot_use": {SLOT_NAMES[slot]: slots[slot] for slot in range(traits.slots)},
        "packet_sizes": [sizes[size] for size in range(1, traits.slots + 1)],
        "mix": {
            "alu": stats.alu_instructions,
            "fetch": stats.fetches,
            "export": writes["export"],
            "write": writes["write"],
            "branch": sum(isinstance(item, Flow) and item.opcode != "NOP" for item in controls),
        },
        "cycles": longest["cycles"],
        "bottleneck": longest["bottleneck"],
        "cycle_model": {
            "shortest": _path(cycles.shortest, waves, traits),
            "longest": longest,
            "loops": [
                {**rows.place(_loop_location(structure, end)), "trips": trips.number}
                for end, trips in cycles.trips.items()
            ],
            "assumed_trips": ASSUMED_TRIPS,
            "has_unknown_calls": any(isinstance(c, Flow) and "CALL" in c.opcode for c in controls),
        },
        "stage_cycles": None,
        "hot_lines": rows.hot_lines(_by_line(cycles)),
        "findings": rows.findings(find_all(subject, of_code(subject, cycles), watcher)),
    }


def _path(path: Path, waves: int, traits: Traits) -> dict[str, Any]:
    """AMD's analyzer counts a cycle as the time for one pixel from each texture unit."""
    ratio = path.alu_to_memory
    per_clock = traits.wave_size * traits.simds / max(path.exact(waves), 1)
    return {
        "cycles": path.per_wave(waves),
        "bottleneck": path.bottleneck(waves),
        "units": {unit: ceil(cycles) for unit, cycles in path.units.items()},
        "latency": path.latency,
        "alu_to_memory": None if ratio is None else round(ratio, 2),
        "items_per_clock": float(f"{per_clock:.4g}"),
        "analyzer_cycles": round(traits.texture_units / per_clock, 2),
    }


def _loop_location(structure: Structure, end: int) -> Location | None:
    earlier = (part for item in structure.controls[end::-1] for part in contents(item)[::-1])
    return next((part.location for part in earlier if part.location), None)


def _by_line(cycles: Cycles) -> Counter[Location | None]:
    """In sixtieths of a cycle: the instructions of a packet share its time."""
    lines: Counter[Location | None] = Counter()
    for number, runs in cycles.longest.runs.items():
        item = cycles.structure.controls[number]
        busy = runs * unit_cost(item, cycles.traits)[1]
        groups = (
            [p.instructions for p in item.packets]
            if isinstance(item, AluClause)
            else [contents(item)]
        )
        for group in groups:
            for part in group:
                lines[line_of(part.location)] += round(60 * busy / len(groups) / len(group))
    return lines
