"""Questions about a `Layout`, and whether an array's bytes can stand for one."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanewise.errors import BindingError
from lanewise.interface import UNSIZED, ArrayLayout, Layout, ScalarLayout, StructLayout

Array = NDArray[Any]
_STORED_AS = {"bool32": "uint32", "address": "uint64"}


def storage_type(scalar: ScalarLayout) -> np.dtype[Any]:
    return np.dtype(_STORED_AS.get(scalar.dtype, scalar.dtype))


def extent(layout: Layout) -> int:
    """The bytes up to the end of the last scalar. An unsized array counts as empty."""
    if isinstance(layout, ScalarLayout):
        return storage_type(layout).itemsize
    if isinstance(layout, ArrayLayout):
        return (
            (layout.count - 1) * layout.stride + extent(layout.element) if layout.count > 0 else 0
        )
    return max((member.offset + extent(member.layout) for member in layout.members), default=0)


def unwrap(layout: Layout) -> Layout:
    """The contents of a block that has only one member."""
    while isinstance(layout, StructLayout) and [m.offset for m in layout.members] == [0]:
        layout = layout.members[0].layout
    return layout


def scalar_types(layout: Layout) -> list[np.dtype[Any]]:
    if isinstance(layout, ScalarLayout):
        return [storage_type(layout)]
    if isinstance(layout, ArrayLayout):
        return scalar_types(layout.element)
    return list(dict.fromkeys(t for member in layout.members for t in scalar_types(member.layout)))


def as_array(value: object) -> Array | None:
    """`value` as an array that shares its memory, if it has any."""
    if isinstance(value, np.ndarray):
        return value
    try:
        return np.asarray(memoryview(value))  # type: ignore[arg-type]
    except TypeError:
        return None


def check_fits(name: str, array: Array, layout: Layout | None) -> None:
    """Refuse an array whose bytes the shader would misread as `layout`."""
    if array.dtype.kind not in "biufcV" or array.dtype.hasobject:
        raise BindingError(f"'{name}' needs numbers, but the array holds {array.dtype}")
    if layout is None:
        return
    if array.dtype != np.uint8:
        _check_types(name, array.dtype, layout)
        _check_rows(name, array, unwrap(layout))
    if array.nbytes < extent(layout):
        raise BindingError(f"'{name}' needs {extent(layout)} bytes, but was given {array.nbytes}")


def _check_types(name: str, given: np.dtype[Any], layout: Layout) -> None:
    expected = scalar_types(layout)
    if given.kind == "V" or not expected or _family(given) in map(_family, expected):
        return
    raise BindingError(
        f"'{name}' holds {' and '.join(map(str, expected))}, but was given {given.name}; convert it"
        f" with .astype(np.{expected[0]}), or pass its raw bytes with .view(np.uint8)"
    )


def _family(dtype: np.dtype[Any]) -> tuple[bool, int]:
    """Signed and unsigned integers stand for each other, and a complex number for two floats."""
    return dtype.kind in "fc", dtype.itemsize // (2 if dtype.kind == "c" else 1)


def _check_rows(name: str, array: Array, layout: Layout) -> None:
    """Catch records and vectors that lack the padding which the shader steps over."""
    if not isinstance(layout, ArrayLayout) or layout.count not in (UNSIZED, *array.shape[:1]):
        return
    if array.dtype.names:
        given = array.dtype.itemsize
        misfit = isinstance(layout.element, StructLayout) and given != layout.stride
    else:
        given = array.shape[-1] * array.itemsize if array.ndim > 1 else 0
        misfit = given == extent(layout.element) != layout.stride
    if misfit:
        raise BindingError(
            f"the elements of '{name}' lie {layout.stride} bytes apart, but the array's have"
            f" {given} bytes; pad them"
        )
