"""All that `analyze` says of one kernel, as a row of its JSON. docs/analysis.md has the fields."""

from __future__ import annotations

from collections import Counter
from typing import Any

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.errors import Location
from lanewise.isa.opcodes import Unit
from lanewise.report import rows
from lanewise.report.findings import Watcher, find_all
from lanewise.report.findings.code import of_code
from lanewise.report.findings.finding import GcnSubject
from lanewise.report.machine.cycles import (
    ASSUMED_TRIPS,
    UNITS,
    Cycles,
    PathCycles,
    instruction_mix,
)
from lanewise.report.machine.flow import FlowGraph
from lanewise.report.machine.headroom import next_wave
from lanewise.report.sources import line_of
from lanewise.report.statistics import measure
from lanewise.report.stored import Row

_STAGE_WORK = {
    "interpolation": ("v_interp", "lds_param_load", "ds_param_load"),
    "texture": ("image_",),
    "export": ("exp",),
}


def assess(
    file: str,
    code: CodeObject,
    loaded: LoadedKernel,
    compile_ms: float = 0.0,
    watcher: Watcher | None = None,
) -> Row:
    kernel, target = loaded.kernel, code.target
    if target.vliw:
        from lanewise.report.vliw.assessment import assess_vliw

        return assess_vliw(file, code, loaded, compile_ms, watcher)
    stats = measure(file, code, loaded, compile_ms)
    graph = FlowGraph.of_kernel(code, loaded)
    cycles, gain = Cycles(graph), next_wave(kernel, target)
    waves, is_compute = stats.waves_per_simd, stats.stage == "compute"
    subject = GcnSubject(kernel, target, stats, cycles.longest.per_wave, gain, graph, cycles)
    return {
        **rows.heading(subject),
        "mix": instruction_mix(graph),
        "cycles": cycles.longest.per_wave(waves),
        "bottleneck": cycles.longest.bottleneck(waves),
        "cycle_model": {
            "shortest": _path(cycles.shortest, waves),
            "longest": _path(cycles.longest, waves),
            "loops": [
                {**rows.place(loop.latches[-1].steps[-1].location), "trips": trips}
                for loop, trips in cycles.trips.items()
            ],
            "assumed_trips": ASSUMED_TRIPS,
            "has_unknown_calls": cycles.has_unknown_calls,
        },
        "stage_cycles": None if is_compute else _stage_cycles(cycles.longest),
        "hot_lines": _hot_lines(cycles.longest),
        "findings": rows.findings(find_all(subject, of_code(subject, watcher), watcher)),
    }


def _path(path: PathCycles, waves: int) -> dict[str, Any]:
    ratio = path.alu_to_memory
    return {
        "cycles": path.per_wave(waves),
        "bottleneck": path.bottleneck(waves),
        "units": {unit: path.units[unit] for unit in UNITS},
        "latency": path.latency,
        "alu_to_memory": None if ratio is None else round(ratio, 2),
    }


def _stage_cycles(path: PathCycles) -> dict[str, int]:
    """The parts of the units' cycles that go to the work of drawing."""
    steps = [(runs, step) for block, runs in path.runs.items() for step in block.steps]
    return {
        work: sum(runs * step.cost.busy for runs, step in steps if step.name.startswith(names))
        for work, names in _STAGE_WORK.items()
    }


def _hot_lines(path: PathCycles) -> list[dict[str, Any]]:
    lines: Counter[Location | None] = Counter()
    for block, runs in path.runs.items():
        for step in block.steps:
            if step.cost.unit is not Unit.CONTROL:
                lines[line_of(step.location)] += runs * step.cost.busy
    return rows.hot_lines(lines)
