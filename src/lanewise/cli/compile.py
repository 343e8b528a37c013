"""`lanewise compile`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from lanewise.api import Settings, compile_source, optimized_ir
from lanewise.cli.files import check_output, write_output
from lanewise.cli.options import PATH, source_options, target_option


@click.command("compile")
@click.argument("file", type=PATH)
@target_option
@source_options
@click.option(
    "--emit",
    type=click.Choice(["isa", "object", "ir"]),
    default="isa",
    show_default=True,
    help="A listing, an ELF code object, or the optimised IR.",
)
@click.option("-o", "--output", type=PATH, help="Write here, not to standard output.")
def command(file: Path, emit: str, output: Path | None, **options: Any) -> None:
    """Compile a shader or kernel to machine code."""
    settings = Settings.of(**options)
    check_output(output, file)
    if emit == "ir":
        write_output(output, optimized_ir(file, settings))
    else:
        shader = compile_source(file, settings)
        write_output(output, shader.binary if emit == "object" else shader.isa)
