"""Match the names that the caller used with the shader's bindings and their members."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from lanewise.errors import BindingError
from lanewise.interface import PREAMBLE_BINDING, Binding, Interface, Kind, StructLayout

# What the runtime supplies itself, by the ending of the binding's name.
COUNTER = ".counter"
CHANNEL_ORDER = ".channel_order"
CHANNEL_DATA_TYPE = ".channel_data_type"


class Place(NamedTuple):
    """A binding by its position in the interface, or one member of it."""

    position: int
    member: str | None = None


def assign(interface: Interface, values: Mapping[Any, object]) -> dict[int, object]:
    """The value of each binding that was given one, by position. Members gather in a dict."""
    places = _places(interface)
    whole: dict[int, object] = {}
    members: dict[int, dict[str, object]] = {}
    keys: dict[Place, object] = {}
    for key, value in values.items():
        if key not in places:
            raise unknown_name(f"'{interface.entry}' has no binding", key, _short_names(places))
        for place in places[key]:
            if keys.setdefault(place, key) != key:
                raise BindingError(f"'{keys[place]}' and '{key}' name the same binding; give one")
            if place.member is None:
                whole[place.position] = value
            else:
                members.setdefault(place.position, {})[place.member] = value
    for position in members:
        if position in whole:
            name = interface.bindings[position].name
            raise BindingError(f"'{name}' was given both whole and member by member; choose one")
    given = {**whole, **members}
    _check_complete(interface, given)
    return given


def unknown_name(problem: str, key: object, names: Iterable[str]) -> BindingError:
    known = {name.lower(): name for name in names}
    near = difflib.get_close_matches(str(key).lower(), known, n=1)
    listed = f"it has {', '.join(known.values()) or 'none'}"
    advice = f"did you mean '{known[near[0]]}'?" if near else listed
    return BindingError(f"{problem} named '{key}'; {advice}")


def is_argument(binding: Binding) -> bool:
    """Whether the source lists it, and not the compiler."""
    implicit = binding.name.endswith((COUNTER, CHANNEL_ORDER, CHANNEL_DATA_TYPE))
    implicit |= binding.name == PREAMBLE_BINDING
    return not (implicit or binding.preset or binding.kind is Kind.PRINTF)


def has_defaults(binding: Binding) -> bool:
    """Whether the source gives a value to every member that it uses."""
    if not isinstance(binding.layout, StructLayout) or binding.count is not None:
        return False
    members = binding.layout.members
    return any(m.initial for m in members) and all(m.initial or not m.used for m in members)


def lookup(interface: Interface, key: str | int) -> tuple[Binding, str | None]:
    """The binding that `key` stands for, and the member's name if it is only a part of that."""
    places = _places(interface)
    if key not in places:
        raise unknown_name(f"'{interface.entry}' has no binding", key, _short_names(places))
    position, member = places[key][0]
    return interface.bindings[position], member


def known(interface: Interface) -> dict[str, Place]:
    """Every name that the caller may use."""
    return {
        key: found[0] for key, found in _places(interface).items() if key and isinstance(key, str)
    }


def _places(interface: Interface) -> dict[object, list[Place]]:
    """A binding's own name comes before an alias, and that before a member's name."""
    bindings = list(enumerate(interface.bindings))
    arguments = [position for position, binding in bindings if is_argument(binding)]
    ranks: list[Iterable[tuple[object, Place]]] = [
        ((binding.name, Place(position)) for position, binding in bindings),
        ((alias, Place(position)) for position, binding in bindings for alias in binding.aliases),
        (pair for position, binding in bindings for pair in _member_places(position, binding)),
        enumerate(map(Place, arguments)),
    ]
    places: dict[object, list[Place]] = {}
    for rank in ranks:
        found: dict[object, list[Place]] = {}
        for key, place in rank:
            found.setdefault(key, []).append(place)
        places = {**places, **found, **places}
    return places


def _member_places(position: int, binding: Binding) -> Iterator[tuple[str, Place]]:
    layout = binding.layout
    if not isinstance(layout, StructLayout) or binding.count is not None:
        return
    only_member = binding.kind is Kind.STORAGE_BUFFER and len(layout.members) == 1
    for member in layout.members:
        place = Place(position, None if only_member else member.name)
        yield member.name, place
        for block in (binding.name, *binding.aliases):
            yield f"{block}.{member.name}", place


def _short_names(places: dict[object, list[Place]]) -> list[str]:
    return [key for key in places if isinstance(key, str) and key and "." not in key]


def _check_complete(interface: Interface, given: dict[int, object]) -> None:
    filled_slots = {interface.bindings[position].slot for position in given} - {None}
    missing = [
        _describe_missing(binding)
        for position, binding in enumerate(interface.bindings)
        if binding.used and is_argument(binding) and binding.kind is not Kind.SAMPLER
        if position not in given and binding.slot not in filled_slots and not has_defaults(binding)
    ]
    if missing:
        raise BindingError(f"no value was given for {', '.join(missing)}")


def _describe_missing(binding: Binding) -> str:
    what = binding.kind.replace("_", " ")
    if binding.kind in (Kind.VALUE, Kind.CONSTANT_BUFFER) and isinstance(
        binding.layout, StructLayout
    ):
        what = ", ".join(f"'{member.name}'" for member in binding.layout.members if member.used)
        what = f"or its members {what}"
    return f"'{binding.name}' ({what})"
