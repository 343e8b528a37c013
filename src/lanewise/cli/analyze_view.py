"""`analyze`'s report for people. It is drawn from the JSON rows, so it never says more."""

from __future__ import annotations

import io
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from lanewise.cli.tables import format_table, printable
from lanewise.errors import Location
from lanewise.isa.targets import find_target
from lanewise.report.sources import Sources
from lanewise.report.stored import Row
from lanewise.report.wording import (
    UNIT_NAMES,
    counted,
    describe_occupancy,
    describe_packets,
    describe_stage,
    is_vliw,
    limit_name,
    resource_name,
    what_to_shed,
    work_item_name,
)

_MOST_IN_DETAIL = 3
_PAGE_WIDTH = 100
_BAR_WIDTH = 24
_LONGEST_EXCERPT = 90
_SUMMARY = {
    "target": "target",
    "wave_size": "wave",
    "instructions": "instructions",
    "code_bytes": "bytes",
    "vgprs": "VGPRs",
    "sgprs": "SGPRs",
    "spills": "spills",
    "scratch_bytes": "scratch",
    "lds_bytes": "LDS",
    "waves_per_simd": "waves",
    "occupancy_limit": "limit",
    "cycles": "cycles",
    "bottleneck": "bottleneck",
}
_VLIW_SUMMARY = {"alu_packets": "packets", "slots": "filled"}


def render(rows: Sequence[Row], details: bool | None, to_terminal: bool) -> str:
    measured = [row for row in rows if "error" not in row]
    shaders: dict[str, list[Row]] = {}
    for row in measured:
        shaders.setdefault(_name(row), []).append(row)
    if not (len(shaders) <= _MOST_IN_DETAIL if details is None else details):
        return _summary(measured, len(rows) - len(measured))
    page, sources = io.StringIO(), Sources()
    width = min(shutil.get_terminal_size().columns, _PAGE_WIDTH) if to_terminal else _PAGE_WIDTH
    widest = max(map(len, shaders.values()))
    console = Console(file=page, force_terminal=to_terminal, width=max(width, 24 + 18 * widest))
    for name, targets in shaders.items():
        console.print(Text(printable(name), "bold"), soft_wrap=True)
        for part in (
            _one_target(targets[0], sources) if len(targets) == 1 else [_side_by_side(targets)]
        ):
            console.print(Padding(part, (0, 0, 1, 2), expand=False))
        _print_findings(console, targets, sources)
    return "\n".join(line.rstrip() for line in page.getvalue().rstrip().splitlines()) + "\n"


def _name(row: Row) -> str:
    variant = f" [{row['variant']}]" if "variant" in row else ""
    return f"{row['file']}:{row['entry']}{variant}"


def _summary(rows: Sequence[Row], failures: int) -> str:
    cells, columns = [], _SUMMARY | (_VLIW_SUMMARY if any(map(is_vliw, rows)) else {})
    for row in rows:
        figures = {**row, "spills": row["spilled_vgprs"] + row["spilled_sgprs"]}
        figures["slots"] = f"{row['slot_occupancy']:.0%}" if is_vliw(row) else "-"
        cells.append([_name(row), *(figures.get(key, 0) for key in columns), len(row["findings"])])
    table = format_table(["shader", *columns.values(), "findings"], cells)
    closing = counted(len(rows), "shader") + f", and {failures:,} that failed" * bool(failures)
    if kinds := Counter(finding["kind"] for row in rows for finding in row["findings"]):
        listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
        closing += f". Findings, which --details shows: {listed}"
    return f"{table}\n{closing}.\n"


def _one_target(row: Row, sources: Sources) -> Iterator[RenderableType]:
    facts = _grid("left", "left")
    mix = ", ".join(f"{count:,} {UNIT_NAMES[unit]}" for unit, count in row["mix"].items() if count)
    size = row["workgroup_size"]
    group = "x".join(map(str, size)) if size else f"up to {row['workgroup_lanes']}"
    stage = f"compute, workgroup {group}" if row["stage"] == "compute" else row["stage"]
    for label, text in (
        ("Target", f"{row['target']}, wave{row['wave_size']}, {stage}"),
        ("Code", f"{counted(row['instructions'], 'instruction')}, {row['code_bytes']:,} bytes"),
        ("Mix", mix),
        *(_clauses(row) if is_vliw(row) else ()),
        ("Registers", _registers(row)),
        (
            "Memory",
            f"{row['lds_bytes']:,} bytes of LDS, {row['scratch_bytes']:,} of scratch a lane",
        ),
        ("Occupancy", describe_occupancy(row)),
    ):
        facts.add_row(Text(label, "dim"), Text(text))
    if drawing := describe_stage(row):
        facts.add_row(Text("Drawing", "dim"), Text(drawing))
    yield facts
    yield _cycles(row)
    if caveats := _caveats(row):
        yield Text(caveats, "dim")
    if row["hot_lines"]:
        lines = _grid("right", "left", "left")
        for line in row["hot_lines"]:
            place = Text(printable(f"{os.path.basename(line['file'])}:{line['line']}"), "cyan")
            lines.add_row(f"{line['share']:.0%}", place, Text(_excerpt(line, sources)[:64]))
        lines.title, lines.title_justify, lines.title_style = "Busiest lines", "left", "dim"
        yield lines


def _clauses(row: Row) -> Iterator[tuple[str, str]]:
    yield "Packets", describe_packets(row)
    stack = counted(row["stack_entries"], "stack entry")
    yield "Clauses", f"{row['alu_clauses']:,} ALU, {row['fetch_clauses']:,} fetch; {stack}"


def _registers(row: Row) -> str:
    return ", ".join(
        counted(row[key], resource_name(row, key)) + (f" ({spilled} spilled)" if spilled else "")
        for key in (("vgprs",) if is_vliw(row) else ("vgprs", "sgprs"))
        for spilled in [row[f"spilled_{key}"]]
    )


def _cycles(row: Row) -> Table:
    paths = short, long = row["cycle_model"]["shortest"], row["cycle_model"]["longest"]
    waves = row["waves_per_simd"]
    figures = {
        UNIT_NAMES[unit]: (short["units"][unit], cycles)
        for unit, cycles in long["units"].items()
        if cycles or short["units"][unit]
    }
    hidden = [-(-path["latency"] // waves) for path in paths]
    figures[f"latency / {counted(waves, 'wave')}"] = hidden[0], hidden[1]
    table = _grid("left", "right", "right", "left")
    table.add_row("Modelled cycles a wave", "shortest path", "longest path", "", style="dim")
    for label, (fewest, most) in figures.items():
        bar = "█" * round(_BAR_WIDTH * most / max(long["cycles"], 1))
        style = "yellow" if most == long["cycles"] else "blue"
        table.add_row(label, f"{fewest:,}", f"{most:,}", Text(bar, style))
    table.add_row("ALU:TEX" if is_vliw(row) else "ALU:memory", *map(_ratio, paths))
    table.add_row("bottleneck", *(UNIT_NAMES[path["bottleneck"]] for path in paths), style="bold")
    if is_vliw(row):
        table.add_row(
            "cycles in AMD's unit", *(f"{path['analyzer_cycles']:,.2f}" for path in paths)
        )
        table.add_row(
            f"{work_item_name(row)} per clock", *(_per_clock(row, path) for path in paths)
        )
    return table


def _per_clock(row: Row, path: dict[str, Any]) -> str:
    """Of the whole chip."""
    target = find_target(row["target"])
    lanes = target.compute_units * target.simds_per_cu * row["wave_size"]
    rate = path.get("items_per_clock", lanes / max(path["cycles"], 1))
    return f"{rate:,.2f}" if rate >= 0.1 else f"{rate:.2g}"


def _ratio(path: dict[str, Any]) -> str:
    return "-" if path["alu_to_memory"] is None else f"{path['alu_to_memory']:.2f}"


def _caveats(row: Row) -> str:
    model, sentences = row["cycle_model"], []
    if unknown := sum(loop["trips"] is None for loop in model["loops"]):
        sentences.append(
            f"The longest path assumes {model['assumed_trips']} iterations of"
            f" {counted(unknown, 'loop')} of unknown count."
        )
    if model["has_unknown_calls"]:
        sentences.append("Recursive and indirect calls are left out.")
    return " ".join(sentences)


def _side_by_side(rows: Sequence[Row]) -> Table:
    def number(key: str) -> Callable[[Row], str]:
        return lambda row: (
            "-" if key not in row or ("sgprs" in key and is_vliw(row)) else f"{row[key]:,}"
        )

    def longest(unit: str) -> Callable[[Row], str]:
        return lambda row: number(unit)(row["cycle_model"]["longest"]["units"])

    units = [u for row in rows for u, n in row["cycle_model"]["longest"]["units"].items() if n]
    has_vliw, only_vliw = any(map(is_vliw, rows)), all(map(is_vliw, rows))
    packets: dict[str, Callable[[Row], str]] = {
        "ALU packets": number("alu_packets"),
        "slots filled": lambda row: f"{row['slot_occupancy']:.0%}" if is_vliw(row) else "-",
        "ALU clauses": number("alu_clauses"),
        "fetch clauses": number("fetch_clauses"),
    }
    lines: dict[str, Callable[[Row], str]] = {
        "wave size": number("wave_size"),
        "instructions": number("instructions"),
        **(packets if has_vliw else {}),
        "code bytes": number("code_bytes"),
        "GPRs" if only_vliw else "GPRs of four, or VGPRs" if has_vliw else "VGPRs": number("vgprs"),
        "SGPRs": number("sgprs"),
        "spilled values" if has_vliw else "spilled VGPRs": number("spilled_vgprs"),
        "spilled SGPRs": number("spilled_sgprs"),
        "scratch bytes": number("scratch_bytes"),
        "LDS bytes": number("lds_bytes"),
        "waves per SIMD": lambda row: f"{row['waves_per_simd']} of {row['max_waves_per_simd']}",
        "limited by": lambda row: limit_name(row) or "-",
        "shed for a wave": lambda row: what_to_shed(row) or "-",
        "cycles, shortest path": lambda row: f"{row['cycle_model']['shortest']['cycles']:,}",
        "cycles, longest path": number("cycles"),
        **{f"  {UNIT_NAMES[unit]}": longest(unit) for unit in UNIT_NAMES if unit in units},
        "ALU:TEX" if only_vliw else "ALU:memory": lambda row: _ratio(row["cycle_model"]["longest"]),
        "bottleneck": lambda row: UNIT_NAMES[row["bottleneck"]],
    }
    if has_vliw:
        rate = f"{work_item_name(rows[0])} per clock"
        lines[rate] = lambda row: _per_clock(row, row["cycle_model"]["longest"])
    table = _grid("left", *["right"] * len(rows))
    table.add_row("", *(row["target"] for row in rows), style="bold")
    for label, cell in lines.items():
        if "SGPR" not in label or not only_vliw:
            table.add_row(Text(label, "dim"), *map(cell, rows))
    table.caption = max(map(_caveats, rows), key=len) or None
    table.caption_justify = "left"
    return table


def _print_findings(console: Console, rows: Sequence[Row], sources: Sources) -> None:
    """One that holds on several targets is printed once."""
    findings: dict[tuple[object, ...], tuple[dict[str, Any], list[str]]] = {}
    for row in rows:
        for finding in row["findings"]:
            key = _place(finding), finding["message"]
            findings.setdefault(key, (finding, []))[1].append(row["target"])
    if not findings:
        console.print(Text("  No findings.\n", "dim"))
    for finding, targets in findings.values():
        only = f" ({', '.join(targets)})" if len(targets) < len(rows) else ""
        place = _place(finding) or printable(rows[0]["file"])
        heading = Text.assemble(
            "  ", (f"{place}: ", "cyan"), (finding["kind"], "bold yellow"), only
        )
        console.print(heading, soft_wrap=True)
        body = [Text(printable(finding["message"]))]
        if excerpt := _excerpt(finding, sources):
            body.insert(0, Text(f"{finding['line']} | {excerpt}", "dim"))
        for note in finding["notes"]:
            is_near = note["line"] and note["file"] == finding["file"]
            where = f"line {note['line']}" if is_near else _place(note)
            label = (f"{where}: " if where else "", "cyan")
            body.append(Text.assemble("  ", label, printable(note["message"])))
        body.append(Text.assemble(("Try: ", "bold green"), printable(finding["advice"])))
        console.print(Padding(Text("\n").join(body), (0, 0, 1, 4), expand=False))


def _place(item: dict[str, Any]) -> str:
    if not item["file"]:
        return ""
    return printable(str(Location(item["file"], item["line"], item["column"])))


def _excerpt(item: dict[str, Any], sources: Sources) -> str:
    text = sources.text(Location(item["file"], item["line"])) if item["file"] else ""
    return printable(text.expandtabs(1))[:_LONGEST_EXCERPT]


def _grid(*justifications: Any) -> Table:
    table = Table.grid(padding=(0, 2))
    for justify in justifications:
        table.add_column(justify=justify, overflow="fold")
    return table
