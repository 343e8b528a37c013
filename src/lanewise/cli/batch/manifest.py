"""`lanewise.toml`: which files of a tree are built, and how. docs/ci.md has the format."""

from __future__ import annotations

import math
import tomllib
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from lanewise.cli.files import read_text
from lanewise.errors import InputError, Location

MANIFEST_NAME = "lanewise.toml"
MANIFEST_FORMAT = 1
_MOST_PERMUTATIONS = 100_000

Options = dict[str, Any]  # Keywords of `Settings.of`.


class Variant(NamedTuple):
    name: str
    options: Options


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_integer(value: object) -> bool:
    return type(value) is int


def _is_plain(value: object) -> bool:
    return isinstance(value, str | int | float)


def _list_of(test: Callable[[object], bool]) -> Callable[[object], bool]:
    return lambda value: isinstance(value, list) and all(map(test, value))


def _table_of(test: Callable[[object], bool]) -> Callable[[object], bool]:
    return lambda value: isinstance(value, dict) and all(map(test, value.values()))


_Schema = Mapping[str, tuple[str, Callable[[object], bool]]]
_TEXTS = ("a list of strings", _list_of(_is_text))
_VALUES = ("a table of strings, numbers and booleans", _table_of(_is_plain))
_OPTIONS: _Schema = {
    **dict.fromkeys(["entry", "stage", "language"], ("a string", _is_text)),
    **dict.fromkeys(["wave", "max_vgprs", "min_waves"], ("an integer", _is_integer)),
    **dict.fromkeys(["include_dirs", "opencl_flags"], _TEXTS),
    **dict.fromkeys(["defines", "specialization"], _VALUES),
}
_TOP: _Schema = {
    "format": ("an integer", _is_integer),
    "exclude": _TEXTS,
    "shaders": ("written [[shaders]]", _list_of(lambda value: isinstance(value, dict))),
    **_OPTIONS,
}
_RULE: _Schema = {
    "files": ("a pattern or a list of them", lambda value: _is_text(value) or _TEXTS[1](value)),
    "name": ("a string", _is_text),
    "permutations": (
        "a table of lists that are not empty",
        _table_of(lambda value: bool(value) and _list_of(_is_plain)(value)),
    ),
    **_OPTIONS,
}


class Manifest:
    """Paths and patterns in it are relative to its folder."""

    def __init__(self, path: Path) -> None:
        self.path, self.folder = path, path.parent
        document = self._parse()
        self._check(document, _TOP, "")
        self.default = Variant("", self._options(document))
        self.excluded = {file for it in document.get("exclude", []) for file in self._match(it)}
        self.variants: dict[Path, list[Variant]] = {}  # Of the files that rules name.
        for number, rule in enumerate(document.get("shaders", []), 1):
            self._add_rule(rule, f"in [[shaders]] number {number}, ")

    def _parse(self) -> dict[str, Any]:
        try:
            document = tomllib.loads(read_text(self.path))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise self._wrong(f"is not valid TOML: {error}") from None
        if (version := document.get("format", MANIFEST_FORMAT)) != MANIFEST_FORMAT:
            raise self._wrong(f"has format {version!r}, and this release reads {MANIFEST_FORMAT}")
        return document

    def _add_rule(self, rule: dict[str, Any], where: str) -> None:
        self._check(rule, _RULE, where)
        if not rule.get("files"):
            raise self._wrong(f"{where}'files' is missing")
        if math.prod(map(len, rule.get("permutations", {}).values())) > _MOST_PERMUTATIONS:
            raise self._wrong(f"{where}there are over {_MOST_PERMUTATIONS:,} permutations")
        files: dict[Path, None] = {}
        for pattern in [rule["files"]] if _is_text(rule["files"]) else rule["files"]:
            if not (matched := self._match(pattern)):
                raise self._wrong(f"{where}'{pattern}' matches no file")
            files |= dict.fromkeys(matched)
        variants = list(self._expand(rule))
        for file in files:
            self.variants.setdefault(file, []).extend(variants)

    def _expand(self, rule: dict[str, Any]) -> Iterator[Variant]:
        options = merge(self.default.options, self._options(rule))
        axes = rule.get("permutations", {})
        own = {**rule.get("defines", {}), **rule.get("specialization", {})}
        own |= {"wave": rule["wave"]} if "wave" in rule else {}
        title = [rule["name"]] if "name" in rule else _spelled(own)
        for values in product(*axes.values()):
            chosen = dict(zip(axes, values, strict=True))
            name = " ".join([*title, *_spelled(chosen)])
            yield Variant(name, merge(options, {"defines": chosen}))

    def _options(self, table: dict[str, Any]) -> Options:
        options = {key: value for key, value in table.items() if key in _OPTIONS}
        options["include_dirs"] = [self.folder / name for name in table.get("include_dirs", [])]
        constants = table.get("specialization", {}).items()
        options["specialization"] = {int(k) if k.isdecimal() else k: v for k, v in constants}
        return options

    def _match(self, pattern: str) -> list[Path]:
        """A folder stands for the shaders in it."""
        try:
            found = sorted(self.folder.glob(pattern))
        except (ValueError, NotImplementedError, IndexError, AttributeError):
            raise self._wrong(f"'{pattern}' is not a pattern relative to this folder") from None
        return [file for it in found for file in (shader_files(it) if it.is_dir() else [it])]

    def _check(self, table: dict[str, Any], schema: _Schema, where: str) -> None:
        for key, value in table.items():
            if key not in schema:
                raise self._wrong(f"{where}'{key}' is unknown; the keys are {', '.join(schema)}")
            shape, test = schema[key]
            if not test(value):
                raise self._wrong(f"{where}'{key}' must be {shape}")

    def _wrong(self, problem: str) -> InputError:
        return InputError(problem, Location(str(self.path)))


def merge(base: Options, over: Options) -> Options:
    """Tables and lists are joined. Any other option of `over` wins, unless it is None."""
    merged = dict(base)
    for key, value in over.items():
        if isinstance(value, dict):
            merged[key] = {**base.get(key, {}), **value}
        elif isinstance(value, list | tuple):
            merged[key] = (*base.get(key, ()), *value)
        elif value is not None or key not in base:
            merged[key] = value
    return merged


def shader_files(folder: Path) -> Iterator[Path]:
    from lanewise.frontend.languages import language_of_path

    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        known = language_of_path(path) or path.suffix.lower() in (".hsaco", ".co")
        if known and not hidden and (path.is_file() or not path.exists()):
            yield path


def _spelled(values: Mapping[str, object]) -> list[str]:
    return [f"{name}={int(v) if isinstance(v, bool) else v}" for name, v in values.items()]
