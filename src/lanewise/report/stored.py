"""Reports as users keep them: JSON that every later release opens, and CSV."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Sequence
from typing import Any

from lanewise.errors import InputError, Location
from lanewise.frontend.source import decode
from lanewise.isa.targets import find_target

REPORT_FORMAT = 1
Row = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NAMES = ("file", "entry", "target", "variant", "error")
_LARGEST = 1e300  # Sums of these still fit a float.


def format_json(rows: Sequence[Row]) -> str:
    return json.dumps({"format": REPORT_FORMAT, "shaders": rows}, indent=2) + "\n"


def parse_json(data: bytes, name: str, numbers: Iterable[str] = ()) -> list[Row]:
    """The rows of a report, in which each of the fields `numbers` is a number or absent."""
    report = _parse(data, name)
    if not isinstance(report, dict) or "format" not in report:
        raise _wrong(name, "is not a report of `lanewise analyze --json`: it has no format")
    if type(report["format"]) is not int or report["format"] != REPORT_FORMAT:
        newer = type(report["format"]) is int and report["format"] > REPORT_FORMAT
        cure = "upgrade Lanewise" if newer else "make it again with `lanewise analyze --json`"
        version = json.dumps(report["format"])[:40]
        raise _wrong(
            name, f"has format version {version}, and this release reads {REPORT_FORMAT}; {cure}"
        )
    rows = report.get("shaders")
    if not isinstance(rows, list):
        raise _wrong(name, "is not a report of `lanewise analyze --json`: it lists no shaders")
    for number, row in enumerate(rows, 1):
        if problem := _damage(row, numbers):
            raise _wrong(name, f"is damaged: shader {number} {problem}")
    return rows


def format_csv(rows: Sequence[Row]) -> str:
    """Radeon GPU Analyzer's statistics columns in its order, then ours that name the shader."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_CSV_COLUMNS.split())
    writer.writerows(_csv_cells(row) for row in rows if "error" not in row)
    return text.getvalue()


_CSV_COLUMNS = """DEVICE SCRATCH_MEM THREADS_PER_WORKGROUP WAVEFRONT_SIZE AVAILABLE_LDS_BYTES
    USED_LDS_BYTES AVAILABLE_SGPRs USED_SGPRs SGPR_SPILLS AVAILABLE_VGPRs USED_VGPRs VGPR_SPILLS
    CL_WORKGROUP_X_DIMENSION CL_WORKGROUP_Y_DIMENSION CL_WORKGROUP_Z_DIMENSION ISA_SIZE
    FILE ENTRY VARIANT"""


def _csv_cells(row: Row) -> list[object]:
    target = find_target(row["target"])
    return [
        *(target.name, row["scratch_bytes"], row["workgroup_lanes"], row["wave_size"]),
        *(target.lds_bytes, row["lds_bytes"]),
        *(target.addressable_sgprs, row["sgprs"], row["spilled_sgprs"]),
        *(target.addressable_vgprs, row["vgprs"], row["spilled_vgprs"]),
        *(row["workgroup_size"] or (0, 0, 0)),
        row["code_bytes"],
        *(_as_text(row.get(key, "")) for key in ("file", "entry", "variant")),
    ]


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    is_formula = cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith(_FORMULA_STARTS)
    return "'" * is_formula + cell.replace("\r", "\n")


def _parse(data: bytes, name: str) -> Any:
    text = decode(data).strip()
    if not text:
        raise _wrong(name, "is empty; the run that should have written it may have failed")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if not text.startswith("{"):
            raise _wrong(
                name, "is not JSON; make a report with `lanewise analyze --json`"
            ) from None
        # In a cut report, what cannot be parsed is the last word or string of the file.
        rest = text[error.pos :]
        if error.msg.startswith("Unterminated") or not any(mark in rest for mark in ",]}"):
            raise _wrong(
                name, "is cut short; make it again with `lanewise analyze --json`"
            ) from None
        place = Location(name, error.lineno, error.colno)
        raise InputError(f"is damaged: {error.msg.lower()}", place) from None
    except (RecursionError, ValueError):
        raise _wrong(name, "is damaged: it nests too deeply, or a number is too long") from None


def _damage(row: object, numbers: Iterable[str]) -> str | None:
    if not isinstance(row, dict) or "file" not in row:
        return "names no file"
    for key in _NAMES:
        if not isinstance(row.get(key, ""), str):
            return f"has no text for '{key}'"
    for key in ("wave_size", *numbers):
        value = row.get(key, 0)
        if type(value) not in (int, float) or not 0 <= value < _LARGEST:
            return f"has no count for '{key}'"
    if "error" not in row and not any(key in row for key in numbers):
        return "has neither figures nor an error"
    return None


def _wrong(name: str, problem: str) -> InputError:
    return InputError(problem, Location(name))
