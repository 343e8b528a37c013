"""All that `analyze` says of one kernel, as a row of its JSON. docs/analysis.md has the fields."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from typing import Any

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.errors import Location
from lanewise.isa.opcodes import Unit
from lanewise.report.findings import Finding, Subject, Watcher, find_all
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

_HOT_LINES = 3
_FEWEST_HOT_SHARE = 0.1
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
    stats = measure(file, code, loaded, compile_ms)
    graph = FlowGraph.of_kernel(code, loaded)
    cycles, gain = Cycles(graph), next_wave(kernel, target)
    waves, size = stats.waves_per_simd, kernel.interface.workgroup_size
    is_compute = stats.stage == "compute"
    findings = find_all(Subject(kernel, stats, graph, cycles, gain), watcher)
    return {
        **asdict(stats),
        "workgroup_size": list(size) if size else None,
        "workgroup_lanes": kernel.interface.workgroup_lanes if is_compute else stats.wave_size,
        "max_waves_per_simd": target.waves_per_simd,
        "next_wave": {"waves": gain.waves, "shed": gain.shed} if gain else None,
        "mix": instruction_mix(graph),
        "cycles": cycles.longest.per_wave(waves),
        "bottleneck": cycles.longest.bottleneck(waves),
        "cycle_model": {
            "shortest": _path(cycles.shortest, waves),
            "longest": _path(cycles.longest, waves),
            "loops": [
                {**_place(loop.latches[-1].steps[-1].location), "trips": trips}
                for loop, trips in cycles.trips.items()
            ],
            "assumed_trips": ASSUMED_TRIPS,
            "has_unknown_calls": cycles.has_unknown_calls,
        },
        "stage_cycles": None if is_compute else _stage_cycles(cycles.longest),
        "hot_lines": _hot_lines(cycles.longest),
        "findings": [_finding(finding) for finding in findings],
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
    """The lines with the largest shares of the cycles of all units together."""
    lines: Counter[Location | None] = Counter()
    for block, runs in path.runs.items():
        for step in block.steps:
            if step.cost.unit is not Unit.CONTROL:
                lines[line_of(step.location)] += runs * step.cost.busy
    total = lines.total()
    del lines[None]
    return [
        {**_place(line), "share": round(cycles / total, 2)}
        for line, cycles in lines.most_common(_HOT_LINES)
        if cycles >= _FEWEST_HOT_SHARE * total
    ]


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        **_place(finding.location),
        "message": finding.message,
        "advice": finding.advice,
        "notes": [{**_place(note.location), "message": note.message} for note in finding.notes],
    }


def _place(location: Location | None) -> dict[str, Any]:
    return location._asdict() if location else {"file": None, "line": 0, "column": 0}
