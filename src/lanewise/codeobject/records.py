"""An Interface as plain maps and lists, as it is stored in a code object and shown in a listing.

Fields at their default are left out, so a later release can add fields and still read these.
"""

from __future__ import annotations

import dataclasses
import types
import typing
from enum import Enum
from functools import cache
from typing import Any

from lanewise.errors import InputError
from lanewise.interface import Interface
from lanewise.interface_faults import interface_faults

FORMAT = 1


def to_record(interface: Interface) -> dict[str, Any]:
    return {"format": FORMAT, **_store(interface)}


def from_record(record: Any) -> Interface:
    """Raises ValueError if the record is malformed."""
    check_format(record)
    return checked(_restore(record, Interface))


def checked(interface: Interface) -> Interface:
    for fault in interface_faults(interface):
        raise ValueError(fault)
    return interface


def check_format(record: Any) -> None:
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise ValueError("a record of Lanewise's has no format version")
    if record["format"] > FORMAT:
        raise InputError(f"it holds format {record['format']}, which needs a newer Lanewise")


def _store(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {
            field.name: _store(member)
            for field in dataclasses.fields(value)
            if (member := getattr(value, field.name)) != field.default and member != []
        }
    if isinstance(value, list | tuple):
        return [_store(element) for element in value]
    return value.value if isinstance(value, Enum) else value


@cache
def _hints(record_class: type) -> dict[str, Any]:
    return typing.get_type_hints(record_class)


def _fits(value: Any, expected: Any) -> bool:
    if isinstance(expected, type) and dataclasses.is_dataclass(expected):
        return isinstance(value, dict) and all(
            field.name in value
            for field in dataclasses.fields(expected)
            if field.default is dataclasses.MISSING is field.default_factory
        )
    if typing.get_origin(expected) in (list, tuple):
        return isinstance(value, list)
    return isinstance(value, str if issubclass(expected, Enum) else expected)


def _restore(value: Any, expected: Any) -> Any:
    choices = typing.get_args(expected) if isinstance(expected, types.UnionType) else (expected,)
    chosen = next((choice for choice in choices if _fits(value, choice)), None)
    if chosen is None:
        raise ValueError(f"the interface has {value!r:.60} where it does not belong")
    if isinstance(value, dict):
        hints = _hints(chosen)
        return chosen(
            **{name: _restore(value[name], hints[name]) for name in hints if name in value}
        )
    if isinstance(value, list):
        container, elements = typing.get_origin(chosen), typing.get_args(chosen)
        if container is tuple and ... not in elements and len(value) != len(elements):
            raise ValueError(f"the interface has {value!r:.60} where {len(elements)} values belong")
        return container(_restore(element, elements[0]) for element in value)
    return chosen(value) if issubclass(chosen, Enum) else value
