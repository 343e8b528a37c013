"""`lanewise analyze`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from lanewise.api import Settings, is_code_object, open_shaders
from lanewise.cli.files import check_output, write_output
from lanewise.cli.main import EXIT_BUG, EXIT_FAILURE, report_bug
from lanewise.cli.options import PATH, source_options, target_option
from lanewise.cli.tables import format_table
from lanewise.errors import Error, InputError, InternalError, Location

Row = dict[str, Any]
_COLUMNS = {
    "file": "file",
    "entry": "entry",
    "target": "target",
    "wave_size": "wave",
    "instructions": "instructions",
    "code_bytes": "bytes",
    "vgprs": "VGPRs",
    "sgprs": "SGPRs",
    "spilled_vgprs": "V spills",
    "spilled_sgprs": "S spills",
    "scratch_bytes": "scratch",
    "lds_bytes": "LDS",
    "waves_per_simd": "waves/SIMD",
    "occupancy_limit": "limited by",
}


@click.command("analyze")
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="FILE|DIR...")
@target_option
@source_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
@click.option("-o", "--output", type=PATH, help="Write here, not to standard output.")
def command(
    paths: tuple[Path, ...], target: str, as_json: bool, output: Path | None, **options: Any
) -> int:
    """Report the size, registers and occupancy of shaders.

    Covers every entry point of every source and code object. -t takes several targets, with
    commas between them. A shader that fails does not stop the others.
    """
    from lanewise.report.statistics import REPORT_FORMAT

    analysis = _Analysis([Settings.of(name.strip(), **options) for name in target.split(",")])
    for path in paths:
        check_output(output, path)
    for path in paths:
        analysis.add(path)
    measured = [[row[key] for key in _COLUMNS] for row in analysis.rows if "error" not in row]
    if as_json:
        report = {"format": REPORT_FORMAT, "shaders": analysis.rows}
        write_output(output, json.dumps(report, indent=2) + "\n")
    elif measured:
        write_output(output, format_table(list(_COLUMNS.values()), measured))
    return analysis.status


class _Analysis:
    def __init__(self, targets: list[Settings]) -> None:
        self.targets = targets
        self.rows: list[Row] = []
        self.status = 0

    def add(self, path: Path) -> None:
        """In a folder, a file with no entry point is taken for a header."""
        before = len(self.rows)
        for file in _shader_files(path) if path.is_dir() else [path]:
            # A code object is for one target, whatever was asked for.
            for settings in self.targets[:1] if is_code_object(file) else self.targets:
                self._add_file(file, settings)
        if len(self.rows) == before:
            problem = "holds no shader" if path.is_dir() else "there is no entry point"
            self._fail({"file": str(path)}, InputError(problem, Location(str(path))))

    def _add_file(self, file: Path, settings: Settings) -> None:
        row = {"file": str(file)}
        if not is_code_object(file):
            row["target"] = settings.compiler.target.name
        try:
            shaders = open_shaders(file, settings)
        except Error as error:
            self._fail(row, error)
            return
        for entry, build in shaders.items():
            try:
                self.rows.append(asdict(build().stats))
            except Error as error:
                self._fail({**row, "entry": entry}, error)

    def _fail(self, row: Row, error: Error) -> None:
        self.rows.append({**row, "error": str(error)})
        if isinstance(error, InternalError):
            report_bug(error)
        else:
            click.echo(f"{error.location or row['file']}: error: {error.message}", err=True)
        self.status = max(
            self.status, EXIT_BUG if isinstance(error, InternalError) else EXIT_FAILURE
        )


def _shader_files(folder: Path) -> Iterator[Path]:
    from lanewise.frontend.languages import language_of_path

    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        known = language_of_path(path) or path.suffix.lower() in (".hsaco", ".co")
        if known and not hidden and not path.is_dir():
            yield path
