"""Source lines as pieces of text, each with one of the page's few styles."""

from __future__ import annotations

from functools import cache
from pathlib import PurePath
from typing import Any

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String

from lanewise.frontend.languages import language_of_path

Line = list[tuple[str, str]]

_LEXERS = {"glsl": "glsl", "hlsl": "hlsl", "slang": "hlsl", "llvm": "llvm", "ir": "text"}
_STYLES = (
    (Comment.Preproc, "keyword"),
    (Comment, "comment"),
    (Keyword.Type, "type"),
    (Keyword, "keyword"),
    (Name.Builtin, "function"),
    (Name.Function, "function"),
    (Name.Decorator, "function"),
    (Number, "number"),
    (String, "string"),
)


def highlight(file: str, lines: list[str]) -> list[Line]:
    name = _LEXERS.get(language_of_path(PurePath(file)) or "", "c")
    result: list[Line] = [[]]
    for token, text in get_lexer_by_name(name, stripnl=False).get_tokens("\n".join(lines) + "\n"):
        style = _style(token)
        for number, piece in enumerate(text.split("\n")):
            if number:
                result.append([])
            line = result[-1]
            if line and (line[-1][0] == style or piece.isspace()):
                line[-1] = (line[-1][0], line[-1][1] + piece)
            elif piece:
                line.append((style, piece))
    return result[: len(lines)]


@cache
def _style(token: Any) -> str:
    return next((style for family, style in _STYLES if token in family), "")
