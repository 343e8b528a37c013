"""Attributes, bindings and other plain records as text, driven by their declared fields.

Required fields come first, in order. The others follow as `name=value` where they differ from
their defaults, and a true boolean is just its name.
"""

from __future__ import annotations

import inspect
from collections.abc import Collection
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

from lanewise.ir.text.tokens import Line, spell

_REQUIRED = inspect.Parameter.empty


class _Field(NamedTuple):
    type: Any
    default: Any


@cache
def _fields(record: type) -> dict[str, _Field]:
    hints = get_type_hints(record)
    return {
        name: _Field(hints[name], [] if get_origin(hints[name]) is list else parameter.default)
        for name, parameter in inspect.signature(record).parameters.items()
    }


def _is_record(kind: type) -> bool:
    return hasattr(kind, "_fields") or hasattr(kind, "__dataclass_fields__")


def _tag(record: type) -> str:
    return record.__name__.lower().removesuffix("layout")


def format_fields(record: Any, skip: Collection[str] = ()) -> list[str]:
    words = []
    kind: type = type(record)
    for name, field in _fields(kind).items():
        value = getattr(record, name)
        if name in skip or value == field.default:
            continue
        if field.default is _REQUIRED:
            words.append(format_value(value))
        else:
            words.append(name if value is True else f"{name}={format_value(value)}")
    return words


def format_value(value: Any) -> str:
    if isinstance(value, Enum):
        return value.name.lower()
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return spell(value)
    if isinstance(value, bytes | bytearray):
        return f'"{value.hex()}"'
    if _is_record(type(value)):
        return f"{_tag(type(value))}({', '.join(format_fields(value))})"
    if isinstance(value, tuple | list):
        return f"({', '.join(map(format_value, value))})"
    return str(value)


def parse_fields(line: Line, record: type, skip: Collection[str] = ()) -> dict[str, Any]:
    fields = {name: field for name, field in _fields(record).items() if name not in skip}
    values = {}
    for name, field in fields.items():
        if field.default is _REQUIRED:
            values[name] = parse_value(line, field.type)
            line.accept(",")
    while line.peek().kind == "word":
        key = line.take("a field", "word")
        if key.text not in fields:
            key.fail(f"unknown field '{key.text}'; the fields are {', '.join(fields)}")
        if fields[key.text].type is bool and line.peek().text != "=":
            values[key.text] = True
        else:
            line.require("=")
            values[key.text] = parse_value(line, fields[key.text].type)
        line.accept(",")
    return values


def parse_attribute(line: Line, kind: type) -> Any:
    return kind(**parse_fields(line, kind)) if _is_record(kind) else parse_value(line, kind)


def parse_value(line: Line, kind: Any) -> Any:
    choices = get_args(kind) if isinstance(kind, UnionType) else (kind,)
    if NoneType in choices and line.accept("none"):
        return None
    kind = choices[0]
    if get_origin(kind) in (tuple, list):
        return _parse_sequence(line, kind)
    if kind is int:
        return line.integer()
    if kind is bool:
        return _parse_choice(line, {"true": True, "false": False})
    if kind is str:
        return line.take("a name", "word").string
    if kind is bytes:
        token = line.take("a string of hexadecimal bytes", "word")
        try:
            return bytes.fromhex(token.string)
        except ValueError:
            token.fail("expected a string of hexadecimal bytes")
    if issubclass(kind, Enum):
        return _parse_choice(line, {member.name.lower(): member for member in kind})
    record = _parse_choice(line, {_tag(one): one for one in choices if one is not NoneType})
    line.require("(")
    value = record(**parse_fields(line, record))
    line.require(")")
    return value


def _parse_choice(line: Line, choices: dict[str, Any]) -> Any:
    if line.peek().text not in choices:
        line.expected(" or ".join(choices))
    return choices[line.take("", "word").text]


def _parse_sequence(line: Line, kind: Any) -> Any:
    start, members = line.peek(), get_args(kind)
    line.require("(")
    items = []
    while not line.accept(")"):
        items.append(parse_value(line, members[0]))
        line.accept(",")
    if get_origin(kind) is tuple and ... not in members and len(items) != len(members):
        start.fail(f"expected {len(members)} values, but found {len(items)}")
    return get_origin(kind)(items)
