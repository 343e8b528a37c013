"""The words of the text form: how names are spelled, and a cursor over one line's tokens."""

from __future__ import annotations

import json
import re
from typing import Final, NamedTuple, NoReturn

from lanewise.errors import InputError, Location

MAGIC: Final = "lanewise-ir"
VERSION: Final = 1
HEADER: Final = f"{MAGIC} {VERSION}"

_WORD = r"[A-Za-z_][\w.-]*"
_STRING = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(
    rf"""(?P<symbol>[%@$](?:[\w.-]+|{_STRING}(?:\.\d+)?))
    |(?P<number>-?(?:0x[0-9a-fA-F]+|\d+(?:\.\d*)?(?:e[-+]?\d+)?)(?!\w)|-inf)
    |(?P<word>{_WORD}|{_STRING}(?:\.\d+)?)
    |(?P<comment>;.*)
    |(?P<mark>->|\d+|\S)""",
    re.VERBOSE | re.ASCII,
)
_BARE = re.compile(_WORD, re.ASCII)
_COPY_NUMBER = re.compile(r"\.\d+$")
_RESERVED = ("none", "true", "false", "undef", "inf", "nan", "at")


def spell(name: str) -> str:
    """A name as one token: bare if it can be, and else a JSON string."""
    if _BARE.fullmatch(name) and not _COPY_NUMBER.search(name) and name not in _RESERVED:
        return name
    return json.dumps(name)


class Token(NamedTuple):
    kind: str
    text: str
    location: Location

    def fail(self, message: str) -> NoReturn:
        raise InputError(message, self.location)

    @property
    def string(self) -> str:
        return self._unquoted(self.text)

    @property
    def name(self) -> str:
        """What a symbol or label is called, less the number that makes it unique."""
        text = _COPY_NUMBER.sub("", self.text.lstrip("%@$"))
        return "" if text.isdigit() else self._unquoted(text)

    def _unquoted(self, text: str) -> str:
        try:
            return str(json.loads(text)) if text.startswith('"') else text
        except ValueError:
            self.fail(f"malformed string {text}")


class Line:
    def __init__(self, text: str, file: str, number: int) -> None:
        self.tokens = [
            Token(match.lastgroup or "", match[0], Location(file, number, match.start() + 1))
            for match in _TOKEN.finditer(text)
            if match.lastgroup != "comment"
        ]
        self.tokens.append(Token("end", "", Location(file, number, len(text) + 1)))
        self.position = 0

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    @property
    def done(self) -> bool:
        return self.peek().kind == "end"

    def expected(self, what: str) -> NoReturn:
        found = "the end of the line" if self.done else f"'{self.peek().text}'"
        self.peek().fail(f"expected {what}, but found {found}")

    def take(self, what: str, *kinds: str) -> Token:
        token = self.peek()
        if token.kind not in kinds:
            self.expected(what)
        self.position += 1
        return token

    def symbol(self, sigil: str) -> Token:
        if not self.peek().text.startswith(sigil):
            self.expected(f"a name that starts with {sigil}")
        return self.take("a name", "symbol")

    def integer(self) -> int:
        token = self.take("an integer", "number")
        try:
            value = int(token.text, 0)
        except ValueError:
            token.fail(f"expected an integer, but found '{token.text:.40}'")
        if value.bit_length() > 63:
            token.fail(f"{token.text:.40} is too large")
        return value

    def accept(self, text: str) -> bool:
        found = self.peek().text == text
        self.position += found
        return found

    def require(self, text: str) -> None:
        if not self.accept(text):
            self.expected(f"'{text}'")

    def finish(self) -> None:
        if not self.done:
            self.expected("the end of the line")
