"""`lanewise targets`."""

from __future__ import annotations

import click

from lanewise.cli.files import write_output
from lanewise.cli.tables import format_table
from lanewise.isa.targets import TARGETS


@click.command("targets")
def command() -> None:
    """List the GPUs, with every name that -t accepts."""
    rows = [
        (
            target.name,
            target.architecture,
            ", ".join(map(str, target.wave_sizes)),
            ", ".join(target.code_names),
            ", ".join(target.products),
        )
        for target in TARGETS.values()
    ]
    headings = ("target", "architecture", "waves", "code names", "products")
    write_output(None, format_table(headings, rows))
