"""Assembly text as statements, with the kernel descriptor and metadata blocks set apart."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from lanewise.errors import InputError, Location
from lanewise.isa.parse import SYMBOL
from lanewise.isa.parse_modifiers import parse_integer

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|(?:;|//|^[ \t]*#)[^\n]*|/\*(?s:.*?)\*/", re.M)
_LONG_NUMBER = re.compile(r'^[^"\n]*?\d{400}', re.M)  # Python's `int` has a limit.
_LABEL = re.compile(rf"\s*({SYMBOL})\s*:(?!:)")
_ARGUMENT = re.compile(rf"(?:{_STRING}|[^,])+")
_ESCAPE = re.compile(rb"\\([0-7]{1,3}|x[\da-fA-F]{1,2}|.)")
_ESCAPES = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"b": b"\b", b"f": b"\f"}
LABEL = ":"


class Statement(NamedTuple):
    head: str  # A directive, a mnemonic, or LABEL with the name in `rest`.
    rest: str
    location: Location

    def error(self, problem: str) -> InputError:
        return InputError(problem, self.location)

    def arguments(self) -> list[str]:
        return [argument.strip() for argument in _ARGUMENT.findall(self.rest)]

    def symbol(self) -> str:
        name = next(iter(self.arguments()), "")
        if not re.fullmatch(SYMBOL, name):
            raise self.error(f"{self.head}: operand 1 must be a name")
        return name.strip('"')

    def integers(self, least: int = 1, most: int | None = None) -> list[int]:
        values = []
        for position, text in enumerate(self.arguments(), 1):
            value = parse_integer(text)
            if value is None:
                raise self.error(f"{self.head}: operand {position} ({text}) must be an integer")
            values.append(value)
        if len(values) < least:
            raise self.error(f"{self.head}: operand {len(values) + 1} is missing")
        if most is not None and len(values) > most:
            raise self.error(f"{self.head}: operand {most + 1} is extra")
        return values

    def strings(self) -> list[bytes]:
        literals = (text[1:-1] for text in re.findall(_STRING, self.rest))
        found = [_ESCAPE.sub(_unescape, text.encode(errors="surrogateescape")) for text in literals]
        if not found:
            raise self.error(f"{self.head}: a quoted string is missing")
        return found


def _unescape(match: re.Match[bytes]) -> bytes:
    code = match[1]
    if code[:1] in b"01234567":
        return bytes([int(code, 8) % 256])
    return bytes([int(code[1:], 16)]) if len(code) > 1 else _ESCAPES.get(code, code)


@dataclass(slots=True)
class Source:
    statements: list[Statement] = field(default_factory=list)
    descriptors: list[tuple[Statement, list[Statement]]] = field(default_factory=list)
    metadata: Any = field(default_factory=dict)
    metadata_location: Location | None = None


def read_source(text: str, name: str) -> Source:
    source = Source()
    raw = text.replace("\r\n", "\n")
    bare = _COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), raw)
    if long := _LONG_NUMBER.search(bare):
        location = Location(name, bare.count("\n", 0, long.start()) + 1)
        raise InputError("this number has too many digits", location)
    statements = _statements(bare, name)
    for statement in statements:
        if statement.head == ".amdhsa_kernel":
            source.descriptors.append((statement, _block(statement, statements)[:-1]))
        elif statement.head == ".amdgpu_metadata":
            end = _block(statement, statements)[-1].location.line
            lines = raw.split("\n")[statement.location.line : end - 1]
            source.metadata = _load_yaml("\n".join(lines), statement.location)
            source.metadata_location = statement.location
        else:
            source.statements.append(statement)
    return source


def _statements(text: str, name: str) -> Iterator[Statement]:
    for number, line in enumerate(text.split("\n"), 1):
        location = Location(name, number)
        while match := _LABEL.match(line):
            yield Statement(LABEL, match[1].strip('"'), location)
            line = line[match.end() :]
        if words := line.split(None, 1):
            yield Statement(words[0], "".join(words[1:]).strip(), location)


def _block(opening: Statement, statements: Iterator[Statement]) -> list[Statement]:
    closing = f".end_{opening.head[1:]}"
    block = []
    for statement in statements:
        block.append(statement)
        if statement.head == closing:
            return block
    raise opening.error(f"{opening.head} has no {closing}")


class _Loader(yaml.SafeLoader):
    """Knows LLVM's tag for a string that looks like something else."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # A few of these can stand for gigabytes.
            mark = self.get_mark()
            raise yaml.MarkedYAMLError(problem="aliases are not supported", problem_mark=mark)
        return super().compose_node(parent, index)


_Loader.add_constructor("!str", lambda _, node: node.value)


def _load_yaml(text: str, opening: Location) -> Any:
    try:
        return yaml.load(text, _Loader) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        location = opening._replace(line=opening.line + (mark.line + 1 if mark else 0))
        problem = getattr(error, "problem", None) or "it cannot be read"
        raise InputError(f"the metadata is not valid YAML: {problem}", location) from None
