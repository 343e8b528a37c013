"""One line of IL: a mnemonic with its controls, then operands. Letter case does not matter."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lanewise.errors import InputError, Location

_MNEMONIC = re.compile(r"\s*((?:\w|\([^()]*\))+)", re.ASCII)
_CONTROL = re.compile(r"_([a-z]+)\(([^()]*)\)")


class Text(NamedTuple):
    """A piece of a line."""

    text: str
    location: Location

    def after(self, count: int, end: int | None = None) -> Text:
        """The piece from `count` on, without spaces around it."""
        rest = self.text[count:end]
        column = self.location.column + count + len(rest) - len(rest.lstrip())
        return Text(rest.strip(), self.location._replace(column=column))

    def error(self, message: str) -> InputError:
        return InputError(message, self.location)

    def number(self) -> int:
        if not re.fullmatch(r"[0-9]{1,10}|0x[0-9a-f]{1,8}", self.text):
            raise self.error(f"expected a number, not {self.text!r}")
        return int(self.text, 16 if "x" in self.text else 10)


class Statement(NamedTuple):
    name: str  # Without the controls that have a value.
    controls: dict[str, Text]
    operands: list[Text]
    location: Location

    def control(self, *names: str) -> Text:
        """The value of the first of these that is given."""
        for name in names:
            if name in self.controls:
                return self.controls[name]
        raise InputError(f"{self.name} needs _{names[0]}(...)", self.location)

    def choice(self, name: str, choices: tuple[str, ...], default: str | None = None) -> str:
        if default is not None and name not in self.controls:
            return default
        value = self.control(name)
        if value.text not in choices:
            raise value.error(f"{name} is one of {', '.join(choices)}, not {value.text!r}")
        return value.text

    def expect(self, *counts: int) -> list[Text]:
        if len(self.operands) not in counts:
            wanted = " or ".join(map(str, counts))
            noun = "operand" if counts == (1,) else "operands"
            problem = f"{self.name} takes {wanted} {noun}, not {len(self.operands)}"
            raise InputError(problem, self.location)
        return self.operands


def statements(text: str, file: str) -> Iterator[Statement]:
    for number, whole in enumerate(text.split("\n"), 1):
        line = Text(re.split(";|//", whole, maxsplit=1)[0].lower(), Location(file, number, 1))
        if line.text.strip(" \t\0\f\v"):
            yield _statement(line.after(0))


def _statement(line: Text) -> Statement:
    head = _MNEMONIC.match(line.text)
    if head is None:
        raise line.error(f"expected an instruction, not {line.text[:20]!r}")
    controls = {found[1]: line.after(*found.span(2)) for found in _CONTROL.finditer(head[0])}
    rest, operands, start = line.after(head.end()), [], 0
    for piece in rest.text.split(",") if rest.text else ():
        operands.append(rest.after(start, start + len(piece)))
        start += len(piece) + 1
    return Statement(_CONTROL.sub("", head[1]), controls, operands, line.location)
