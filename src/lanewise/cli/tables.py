"""Plain text tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import click


def format_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Numbers go to the right of their column, and text to the left."""
    cells = [list(headings), *([_text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [str.ljust if isinstance(cell, str) else str.rjust for cell in rows[0]]
    lines = (
        "  ".join(
            align(cell, width) for cell, width, align in zip(row, widths, aligns, strict=True)
        )
        for row in cells
    )
    return "".join(line.rstrip() + "\n" for line in lines)


def _text(cell: object) -> str:
    return f"{cell:,}" if isinstance(cell, int) else printable(str(cell))


def print_messages(messages: Iterable[str]) -> None:
    """Each one once, to standard error."""
    for message in dict.fromkeys(messages):
        click.echo("\n".join(map(printable, message.splitlines())), err=True)


def printable(text: str) -> str:
    """A name from the user's files must not steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
