"""Finds a builtin by its name in the source."""

from __future__ import annotations

import re

from lanewise.frontend.opencl import (
    atomics,
    conversions,
    geometric,
    groups,
    images,
    integers,
    maths,
    media,
    pointers,
    printf,
    relational,
    work_items,
)
from lanewise.frontend.opencl.call import Builtin

_OVERLOADED: dict[str, Builtin] = {
    name: builtin
    for family in (atomics, geometric, groups, images, integers, maths, media, relational)
    for name, builtin in family.BUILTINS.items()
} | (pointers.BUILTINS | work_items.BUILTINS)
# Families whose names spell out their options.
_PATTERNS: list[tuple[re.Pattern[str], Builtin]] = [
    (conversions.CONVERT, conversions.convert),
    (pointers.VECTOR_ACCESS, pointers.access_vector),
    (groups.COLLECTIVE, groups.collective),
]
_PLAIN: dict[str, Builtin] = {
    "printf": printf.printf,
    "__translate_sampler_initializer": images.constant_sampler,
    **pointers.SPACE_CONVERSIONS,
    **{f"__ockl_{name}": builtin for name, builtin in work_items.BUILTINS.items()},
}
_DEVICE_LIBRARY_MATHS = re.compile(r"__ocml_(\w+)_f(?:16|32|64)")


def find_builtin(name: str, is_overloaded: bool) -> Builtin | None:
    if not is_overloaded:
        match = _DEVICE_LIBRARY_MATHS.fullmatch(name)
        return maths.find_maths(match[1]) if match else _PLAIN.get(name)
    if name in _OVERLOADED:
        return _OVERLOADED[name]
    found = next((builtin for pattern, builtin in _PATTERNS if pattern.fullmatch(name)), None)
    return found or maths.find_maths(name)
