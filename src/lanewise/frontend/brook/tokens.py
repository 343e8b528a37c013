"""Splits Brook+ source into tokens, and applies its preprocessor directives.

An `#include` is followed only if it names a `.br` file; the others serve the host code.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from lanewise.errors import InputError, Location
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import Source, find_include

_TOKEN = re.compile(
    r"""(?P<space>[^\S\n]+|\\\n|//[^\n]*|/\*.*?\*/)
    |(?P<newline>\n)
    |(?P<number>\.?[0-9](?:[eE][+-]|[0-9A-Za-z_.])*)
    |(?P<name>[A-Za-z_]\w*)
    |(?P<text>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')
    |(?P<symbol><<=|>>=|<<|>>|\+\+|--|&&|\|\||[-+*/%&|^<>=!]=|/\*|.)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_MOST_TOKENS = 500_000
_DEEPEST = 32  # Of includes, and of macros within macros.


class Token(NamedTuple):
    kind: str
    text: str
    location: Location


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: list[Token]


def tokenize(
    source: Source, options: SourceOptions, evaluate: Callable[[list[Token]], int]
) -> list[Token]:
    """`evaluate` gives the value of the condition of an `#if`."""
    preprocessor = _Preprocessor([Path(folder) for folder in options.include_dirs], evaluate)
    for name, text in options.macros:
        body = [token for line in _lines(text, source.name) for token in line]
        preprocessor.macros[name] = _Macro(None, body)
    preprocessor.read(source, 0)
    return preprocessor.tokens


def _lines(text: str, file: str) -> Iterator[list[Token]]:
    line, line_start, tokens = 1, 0, []
    for match in _TOKEN.finditer(text):
        kind, word = match.lastgroup or "", match[0]
        location = Location(file, line, match.start() - line_start + 1)
        if word == "/*":
            raise InputError("this comment never ends", location)
        if kind not in ("space", "newline"):
            tokens.append(Token(kind, word, location))
        if "\n" in word:
            line, line_start = line + word.count("\n"), match.start() + word.rindex("\n") + 1
        if tokens and kind == "newline":
            yield tokens
            tokens = []
    if tokens:
        yield tokens


class _Preprocessor:
    def __init__(self, folders: list[Path], evaluate: Callable[[list[Token]], int]) -> None:
        self.folders = folders
        self.evaluate = evaluate
        self.macros: dict[str, _Macro] = {}
        self.tokens: list[Token] = []
        self._budget = _MOST_TOKENS

    def read(self, source: Source, depth: int) -> None:
        # For each open conditional: where it began, whether it is on, whether a branch has been.
        conditions: list[tuple[Location, bool, bool]] = []
        pending: list[Token] = []
        for line in _lines(source.text, source.name):
            active = all(on for _, on, _ in conditions)
            if line[0].text != "#":
                pending += line if active else ()
                continue
            self.tokens += self._expand(pending, ())
            pending = []
            directive, rest = line[1].text if line[1:] else "", line[2:]
            if directive in ("if", "ifdef", "ifndef"):
                on = active and self._holds(directive, rest, line[0].location)
                conditions.append((line[0].location, on, on or not active))
            elif directive in ("elif", "else", "endif"):
                if not conditions:
                    raise InputError(f"#{directive} without #if", line[0].location)
                start, _, done = conditions.pop()
                if directive != "endif":
                    on = not done and (directive == "else" or self._holds("if", rest, start))
                    conditions.append((start, on, done or on))
            elif active and rest:
                self._obey(directive, rest, source, depth)
        if conditions:
            raise InputError("this #if has no #endif", conditions[-1][0])
        self.tokens += self._expand(pending, ())

    def _obey(self, directive: str, rest: list[Token], source: Source, depth: int) -> None:
        first = rest[0]
        if directive == "define":
            self.macros[first.text] = _define(first, rest[1:])
        elif directive == "undef":
            self.macros.pop(first.text, None)
        elif directive == "error":
            raise InputError(" ".join(token.text for token in rest), first.location)
        elif directive == "include" and first.text.lower().endswith('.br"'):
            path = find_include(first.text[1:-1], [source.directory, *self.folders])
            if path is None or depth >= _DEEPEST:
                problem = "cannot be found" if path is None else "is included too deeply"
                raise InputError(f"{first.text} {problem}", first.location)
            self.read(Source.of(path), depth + 1)

    def _holds(self, directive: str, rest: list[Token], location: Location) -> bool:
        if not rest:
            raise InputError(f"#{directive} needs a condition", location)
        if directive != "if":
            return (rest[0].text in self.macros) == (directive == "ifdef")
        tokens, asking = [], False
        for token in rest:
            if token.text == "defined":
                asking = True
            elif asking and token.kind == "name":
                tokens.append(Token("number", str(int(token.text in self.macros)), token.location))
                asking = False
            else:
                tokens.append(token)
        expanded = self._expand(tokens, ())
        zeroed = [Token("number", "0", t.location) if t.kind == "name" else t for t in expanded]
        return bool(self.evaluate(zeroed or [Token("number", "0", location)]))

    def _expand(self, tokens: list[Token], open_macros: tuple[str, ...]) -> list[Token]:
        result, index = [], 0
        while index < len(tokens):
            token = tokens[index]
            index += 1
            self._budget -= 1
            if self._budget < 0:
                problem = f"with its macros expanded, this has over {_MOST_TOKENS:,} tokens"
                raise InputError(problem, token.location)
            if len(open_macros) > _DEEPEST:
                raise InputError(f"macros nest more than {_DEEPEST} deep", token.location)
            macro = None if token.text in open_macros else self.macros.get(token.text)
            is_called = [following.text for following in tokens[index : index + 1]] == ["("]
            if macro is None or (macro.parameters is not None and not is_called):
                result.append(token)
                continue
            given: dict[str, list[Token]] = {}
            if macro.parameters is not None:
                arguments, index = _arguments(tokens, index, token, len(macro.parameters))
                given = dict(zip(macro.parameters, arguments, strict=False))
            body = [
                new
                for word in macro.body
                for new in given.get(word.text, [word._replace(location=token.location)])
            ]
            result += self._expand(body, (*open_macros, token.text))
        return result


def _define(name: Token, rest: list[Token]) -> _Macro:
    touches = name.location._replace(column=name.location.column + len(name.text))
    if not rest or rest[0].text != "(" or rest[0].location != touches:
        return _Macro(None, rest)
    end = next((index for index, token in enumerate(rest) if token.text == ")"), len(rest))
    return _Macro([token.text for token in rest[:end] if token.kind == "name"], rest[end + 1 :])


def _arguments(
    tokens: list[Token], start: int, macro: Token, count: int
) -> tuple[list[list[Token]], int]:
    """A macro's arguments, and the position after them."""
    arguments: list[list[Token]] = [[]]
    depth = 0
    for index in range(start + 1, len(tokens)):
        text = tokens[index].text
        if depth == 0 and text == ")" and len(arguments) == max(count, 1):
            return arguments, index + 1
        if depth == 0 and text == ",":
            arguments.append([])
        else:
            depth += (text == "(") - (text == ")")
            arguments[-1].append(tokens[index])
    raise InputError(f"'{macro.text}' takes {count} arguments", macro.location)
