"""`lanewise explain`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from lanewise.api.outputs import explain
from lanewise.api.settings import Settings
from lanewise.cli.files import check_output, write_output
from lanewise.cli.options import PATH, disable_option, source_options, target_option


@click.command("explain")
@click.argument("file", type=PATH)
@click.option(
    "-o", "--output", type=PATH, help="The page to write.  [default: FILE's name + .html]"
)
@target_option
@source_options
@disable_option
def command(file: Path, output: Path | None, disabled: list[str], **options: Any) -> None:
    """Write an HTML page that follows a shader through every pass."""
    from lanewise.report.explain.passes import optional_passes

    settings = Settings.of(**options)
    compiler = replace(
        settings.compiler, disabled_passes=optional_passes(disabled, settings.compiler.target)
    )
    page = output or Path(f"{file.name}.html")
    check_output(page, file)
    write_output(page, explain(file, replace(settings, compiler=compiler)))
    if output is None:
        click.echo(f"wrote {page}", err=True)
