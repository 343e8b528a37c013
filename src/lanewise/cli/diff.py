"""`lanewise diff`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lanewise.cli.files import check_output, read_bytes, write_output
from lanewise.cli.main import EXIT_FAILURE
from lanewise.cli.options import PATH

if TYPE_CHECKING:
    from lanewise.report.comparison import Threshold


def _parse_thresholds(
    _: click.Context, __: click.Parameter, words: tuple[str, ...]
) -> dict[str, Threshold]:
    from lanewise.report.comparison import METRICS, OFF, Threshold

    general: dict[str, Threshold] = {}
    named = {}
    for word in words:
        name, _equals, text = word.rpartition("=")
        amount = re.fullmatch(r"(\d+\.?\d*|\.\d+)(%?)", text, re.ASCII)
        if name and name not in METRICS:
            raise click.BadParameter(f"'{name}' is not one of {', '.join(METRICS)}")
        if not amount and text != "off":
            raise click.BadParameter(f"'{text}' is not a number, a percentage or 'off'")
        threshold = Threshold(float(amount[1]), bool(amount[2])) if amount else OFF
        if name:
            named[name] = threshold
        else:
            general = {name: threshold for name, it in METRICS.items() if not it.is_timed}
    return general | named


@click.command("diff")
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@click.option(
    "--threshold",
    "thresholds",
    multiple=True,
    metavar="[FIELD=]N|N%|off",
    callback=_parse_thresholds,
    help="How much worse a shader may get. The default is 0, and off for compile_ms.",
)
@click.option("--fail-on-regression", is_flag=True, help="Exit with 1 if any shader regressed.")
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option(
    "--worst",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    metavar="N",
    help="How many shaders each list shows.",
)
@click.option("-o", "--output", type=PATH, help="Write here, not to standard output.")
def command(
    old: Path,
    new: Path,
    thresholds: dict[str, Threshold],
    fail_on_regression: bool,
    markdown: bool,
    worst: int,
    output: Path | None,
) -> int:
    """Compare two reports of `analyze --json`.

    A regression is a figure that got worse by more than its threshold, or a shader that no longer
    compiles.
    """
    from lanewise.cli.diff_view import format_markdown, format_text
    from lanewise.report.comparison import METRICS, compare
    from lanewise.report.stored import parse_json

    reports = []
    for path in (old, new):
        check_output(output, path)
        reports.append(parse_json(read_bytes(path), str(path), METRICS))
    comparison = compare(reports[0], reports[1], thresholds)
    write_output(output, (format_markdown if markdown else format_text)(comparison, worst))
    return EXIT_FAILURE if fail_on_regression and comparison.has_regressed else 0
