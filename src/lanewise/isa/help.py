"""One line about each instruction, put together from the parts of its name.

`tables/help.txt` has sections of rows, each a pattern and its text. `{part}` in a pattern matches
any word that the section `part` explains, and in the text stands for that explanation. Types such
as `_f32` are taken out of a name first, and described at the end.
"""

from __future__ import annotations

import re
from functools import cache
from os.path import dirname, join

_TYPE = re.compile(r"_(bf|iu|[fiub])(\d+)(?=_|$)")
_NUMBERS = {"f": "float", "bf": "bfloat", "i": "signed", "u": "unsigned", "iu": "integer", "b": ""}
_PART = re.compile(r"\{(\w+)\}")


@cache
def _sections() -> dict[str, list[tuple[re.Pattern[str], str]]]:
    sections: dict[str, list[tuple[re.Pattern[str], str]]] = {}
    with open(join(dirname(__file__), "tables", "help.txt"), encoding="ascii") as file:
        for line in map(str.strip, file):
            if re.fullmatch(r"\[\w+\]", line):
                rows = sections.setdefault(line.strip("[]"), [])
            elif line and not line.startswith("#"):
                pattern, text = line.split(None, 1)
                rows.append((re.compile(_PART.sub(r"(?P<\1>\\w+?)", pattern)), text))
    return sections


@cache
def describe(name: str) -> str:
    """What the instruction with this GFX10 or VLIW name does, or "" if that is not known."""
    text = _explain("vliw" if name.isupper() else "instruction", _TYPE.sub("", name))
    if not text:
        return ""
    types = [f"{bits}-bit {_NUMBERS[letter]}".strip() for letter, bits in _TYPE.findall(name)]
    suffix = f" ({' from '.join(dict.fromkeys(types))})" if types else ""
    return f"{text[0].upper()}{text[1:]}{suffix}."


def _explain(section: str, word: str) -> str:
    """The text of the first row that matches, and whose parts can all be explained."""
    for pattern, text in _sections()[section]:
        if match := pattern.fullmatch(word):
            parts = {part: _explain(part, inner) for part, inner in match.groupdict().items()}
            if all(parts.values()):
                return text.format_map(parts)
    return ""
