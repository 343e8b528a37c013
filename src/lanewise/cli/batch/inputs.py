"""Finds the files that a job could read, without running a front end."""

from __future__ import annotations

import hashlib
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from pathlib import Path

from lanewise.cli.batch.job import Job
from lanewise.errors import InputError
from lanewise.frontend.source import decode, find_include, read_file

_GAP = r"(?:[ \t]|/\*.*?\*/)*"
_INCLUDE = re.compile(rf'#{_GAP}(?:include(?:_next)?|import)\b{_GAP}(?:["<]([^">\n]+))?')
_HAS_INCLUDE = re.compile(r'__has_include\s*\(\s*["<]([^">\n]+)')
_IMPORT = re.compile(r'\b(?:import|__import|__include|implementing)\s+"?([\w./\\-]+)"?\s*;')


@dataclass(slots=True)
class Inputs:
    digests: dict[Path, str] = field(default_factory=dict)  # Of each file that could be read.
    lookups: list[str] = field(default_factory=list)  # Each name, and whether a folder has it.
    complete: bool = True  # False if a file cannot be read, or a macro names one.


def find_inputs(job: Job, directory: str = "") -> Inputs:
    """The source, its linked stage and all that they could include, seen from `directory`."""
    inputs, seen = Inputs(), set()
    pending = [path for path in (job.settings.link, job.path) if isinstance(path, Path)]
    search = search_path(job)
    while pending:
        path = pending.pop()
        place = Path(directory, path)
        try:
            if not place.is_file():  # Looking into a pipe would use it up.
                inputs.complete = False
            elif (real := place.resolve()) not in seen:
                seen.add(real)
                inputs.digests[path], names = _scan(read_file(place))
                inputs.complete &= None not in names
                # Every candidate counts, since the front ends search in different orders.
                for name, folder in product(filter(None, names), {path.parent: None} | search):
                    found = find_include(name, [Path(directory, folder).absolute()])
                    inputs.lookups.append(f"{name} {found is not None}")
                    pending += [found] if found else []
        except (InputError, OSError, ValueError):
            inputs.complete = False
    return inputs


def search_path(job: Job) -> dict[Path, None]:
    source, link = job.settings.source, job.settings.link
    try:
        words = shlex.split(" ".join(source.opencl_flags))
    except ValueError:  # The front end will refuse them too.
        words = []
    flagged = [
        word[2:] or after
        for word, after in zip(words, [*words[1:], ""], strict=False)
        if word[:2] == "-I"
    ]
    beside = [path.parent for path in (job.path, link) if isinstance(path, Path)]
    return dict.fromkeys(map(Path, (*beside, *source.include_dirs, *flagged)))


@lru_cache(maxsize=64)
def _scan(data: bytes) -> tuple[str, tuple[str | None, ...]]:
    """Many jobs share their headers, and `--watch` asks again and again."""
    return hashlib.sha256(data).hexdigest(), tuple(_included_names(decode(data)))


def _included_names(text: str) -> Iterator[str | None]:
    """None for a file that a macro names."""
    text = text.replace("\\\n", "")
    for found in _INCLUDE.finditer(text):
        starts_line = not text[text.rfind("\n", 0, found.start()) + 1 : found.start()].strip()
        if found[1] or starts_line:
            yield found[1]
    yield from _HAS_INCLUDE.findall(text)
    for module in _IMPORT.findall(text):
        stem = module.removesuffix(".slang").replace(".", "/") if "/" not in module else module
        for spelling in dict.fromkeys([stem, stem.replace("_", "-")]):
            yield from (spelling, f"{spelling}.slang", f"{spelling}.slang-module")
        yield module
