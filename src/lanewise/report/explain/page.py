"""The HTML page: one file, with its styles, scripts and data inside. `assets/` has the rest."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.errors import Location
from lanewise.frontend.source import Source
from lanewise.isa.help import describe
from lanewise.isa.occupancy import vgpr_limit
from lanewise.isa.vliw.occupancy import gpr_limit
from lanewise.passes.driver import Observer
from lanewise.report.assessment import assess
from lanewise.report.explain.final_code import final_code
from lanewise.report.explain.highlight import highlight
from lanewise.report.explain.history import History, Recorder, Step
from lanewise.report.explain.snapshots import Row
from lanewise.report.findings import Watcher
from lanewise.report.sources import Sources, line_of, short_name
from lanewise.report.stored import Row as Assessment
from lanewise.report.wording import (
    describe_bottleneck,
    describe_occupancy,
    describe_packets,
    describe_stage,
    is_vliw,
    resource_name,
    work_item_name,
)

if TYPE_CHECKING:
    from lanewise.backend import Compilation

_NOWHERE = -1
_MISSING = "(This file cannot be read from here, so only its line numbers are known.)"
_MOST_BLANK_LINES = 100_000


class _Figure(NamedTuple):
    name: str
    value: str
    note: str = ""
    warn: bool = False


class _Places:
    """Numbers the source lines that anything refers to."""

    def __init__(self) -> None:
        self._numbers: dict[Location, int] = {}

    def __call__(self, location: Location | None) -> int:
        line = line_of(location)
        return self._numbers.setdefault(line, len(self._numbers)) if line else _NOWHERE

    def tables(self, sources: Sources, main: str) -> dict[str, Any]:
        """The files, with the main one first, and each place as a file's number and a line."""
        last_lines: dict[str, int] = {}
        for file, line, _ in sorted(self._numbers, key=lambda place: place.file != main):
            last_lines[file] = max(last_lines.get(file, 0), line)
        names = sorted(last_lines, key=lambda name: not sources.lines(name))
        return {
            "files": [_file(name, sources.lines(name), last_lines[name]) for name in names],
            "places": [(names.index(file), line) for file, line, _ in self._numbers],
        }


class Explanation:
    """Let `start` watch the compilation, if there is one, and then ask for the `page`."""

    def __init__(self) -> None:
        self._recorder: Recorder | None = None
        self._watcher: Watcher | None = None

    def start(self, compilation: Compilation) -> Observer:
        recorder = self._recorder = Recorder(compilation)
        watcher = self._watcher = Watcher(compilation)

        def observe(name: str, seconds: float, changed: bool) -> None:
            recorder(name, seconds, changed)
            watcher(name, seconds, changed)

        return observe

    def page(self, file: str, code: CodeObject, loaded: LoadedKernel, source: Source | None) -> str:
        history = self._recorder.finish() if self._recorder else History()
        row = assess(file, code, loaded, 0.0, self._watcher)
        return _render(code, loaded, row, history, Sources(source))


def _render(
    code: CodeObject, loaded: LoadedKernel, row: Assessment, history: History, sources: Sources
) -> str:
    places = _Places()
    if code.target.vliw:
        from lanewise.report.vliw.explain import final_vliw_code

        (snapshot, details), packets = final_vliw_code(code, loaded)
    else:
        (snapshot, details), packets = final_code(code, loaded), None

    def fields(row: Row) -> list[Any]:
        return [row.kind, row.text, places(row.location), row.opcode]

    final_rows = [fields(row) for row in snapshot.rows]
    for number, detail in details.items():
        final_rows[number] += detail
    opcodes = {row.opcode for row in (*snapshot.rows, *history.rows)}
    findings = [_finding(finding, places) for finding in row["findings"]]
    data = {
        "code": {"rows": final_rows, "nodes": snapshot.nodes},
        "packets": packets,
        "rows": [fields(row) for row in history.rows],
        "steps": [_step(step) for step in history.steps],
        "help": {name: describe(name) for name in sorted(opcodes)},
        "occupancy": _occupancy_steps(code, loaded),
    }
    sentences = describe_occupancy(row), describe_bottleneck(row), describe_stage(row)
    return _template().render(
        data=data | places.tables(sources, row["file"]),
        stats=row,
        register=resource_name(row, "vgprs"),
        slots=row.get("slot_use", {}),
        origin="compiled by Lanewise" if history.steps else "read from a code object",
        figures=_figures(row),
        findings=findings,
        summary=[*filter(None, sentences)],
    )


def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html")


def _file(name: str, lines: list[str], last_line: int) -> dict[str, Any]:
    pieces = highlight(name, lines) if lines else [[("comment", _MISSING)]]
    blank = min(last_line, _MOST_BLANK_LINES) - len(pieces)
    return {"name": name, "lines": pieces + [[]] * blank}


def _step(step: Step) -> dict[str, Any]:
    return {
        "name": step.name,
        "summary": step.summary,
        "form": step.form,
        "ms": round(1000 * step.seconds, 1),
        "instructions": step.instructions,
        "edits": step.edits,
        "nodes": step.nodes,
        "divergent": _bit_set(step.divergent),
        "idle": step.idle,
    }


def _bit_set(rising: Sequence[int]) -> str:
    """In hexadecimal, lowest digit first."""
    digits = [0] * (rising[-1] // 4 + 1 if rising else 0)
    for position in rising:
        digits[position // 4] |= 1 << position % 4
    return "".join(f"{digit:x}" for digit in digits)


def _occupancy_steps(code: CodeObject, loaded: LoadedKernel) -> list[tuple[int, int]]:
    target, wave_size = code.target, loaded.kernel.wave_size
    limit = partial(gpr_limit, target) if target.vliw else partial(vgpr_limit, target, wave_size)
    waves = {limit(n): n for n in range(1, target.waves_per_simd + 1)}
    return sorted(waves.items())


def _finding(finding: Assessment, places: _Places) -> dict[str, Any]:
    def placed(item: Assessment) -> dict[str, Any]:
        location = Location(item["file"], item["line"]) if item.get("line") else None
        where = short_name(location) if location else ""
        return {"place": places(location), "where": where, "message": item["message"]}

    notes = [placed(note) for note in finding["notes"]]
    return {**placed(finding), "advice": finding["advice"], "notes": notes}


def _figures(row: Assessment) -> list[_Figure]:
    waves, most, limit = row["waves_per_simd"], row["max_waves_per_simd"], row["occupancy_limit"]
    spills = row["spilled_vgprs"], row["spilled_sgprs"]
    if is_vliw(row):
        rate = row["cycle_model"]["longest"]["items_per_clock"]
        own = [
            _Figure("packets", f"{row['alu_packets']:,}", f"{row['code_bytes']:,} bytes of code"),
            _Figure("slots filled", f"{row['slot_occupancy']:.0%}", describe_packets(row)),
            _Figure("GPRs", str(row["vgprs"]), "Of four channels", limit == "vgprs" or any(spills)),
            _Figure(
                f"{work_item_name(row)} / clock", f"{rate:.3g}", "Modelled, on the longest path"
            ),
        ]
    else:
        own = [
            _Figure("instructions", f"{row['instructions']:,}", f"{row['code_bytes']:,} bytes"),
            _Figure("VGPRs", str(row["vgprs"]), warn=limit == "vgprs"),
            _Figure("SGPRs", str(row["sgprs"]), warn=limit == "sgprs"),
            _Figure(
                "spills", str(sum(spills)), "{} VGPRs and {} SGPRs".format(*spills), any(spills)
            ),
        ]
    return [
        *own,
        _Figure("LDS bytes", f"{row['lds_bytes']:,}", "For each workgroup", limit == "lds"),
        _Figure("scratch", f"{row['scratch_bytes']:,}", "Bytes a lane", row["scratch_bytes"] > 0),
        _Figure("waves / SIMD", f"{waves} of {most}", describe_occupancy(row), waves < most),
        _Figure("modelled cycles", f"{row['cycles']:,}", describe_bottleneck(row)),
    ]
