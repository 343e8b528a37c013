"""Lay Python values out as a shader's `Layout` prescribes."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lanewise.errors import BindingError
from lanewise.interface import UNSIZED, ArrayLayout, Layout, ScalarLayout, StructLayout
from lanewise.runtime.layouts import Array, as_array, extent, storage_type, unwrap
from lanewise.runtime.names import unknown_name


class Packed:
    """`value` in memory. Numbers are converted; a float where an integer belongs is refused."""

    def __init__(
        self, name: str, layout: Layout, value: object, upload: Callable[[str, Array], int]
    ) -> None:
        self._upload = upload
        self._pieces: list[tuple[int, tuple[int, ...], Array, object]] = []
        self._size = layout.size if isinstance(layout, StructLayout) else extent(layout)
        self._place(name, layout, value, 0)
        self.bytes = np.zeros(self._size, np.uint8)
        for offset, strides, numbers, _ in self._pieces:
            np.ndarray(numbers.shape, numbers.dtype, self.bytes, offset, strides)[...] = numbers

    def unpack(self, contents: Array) -> None:
        """Copy `contents` back to those parts of the value that are writable arrays."""
        for offset, strides, numbers, source in self._pieces:
            stored = np.ndarray(numbers.shape, numbers.dtype, contents, offset, strides)
            changed = stored.tobytes() != numbers.tobytes()
            if changed and isinstance(source, np.ndarray) and source.flags.writeable:
                source[...] = stored.reshape(source.shape)

    def _place(self, name: str, layout: Layout, value: Any, offset: int) -> None:
        if isinstance(layout, StructLayout):
            self._place_struct(name, layout, value, offset)
        elif layout == ScalarLayout("address") and (array := _pointee(value)) is not None:
            self._place_numbers(name, layout, self._upload(name, array), offset)
        elif isinstance(layout, ArrayLayout) and not _is_numeric(layout):
            count = _length(name, layout, value)
            self._size = max(self._size, offset + count * layout.stride)
            for index in range(count):
                place = offset + index * layout.stride
                self._place(f"{name}[{index}]", layout.element, value[index], place)
        else:
            self._place_numbers(name, layout, value, offset)

    def _place_struct(self, name: str, layout: StructLayout, value: Any, offset: int) -> None:
        names = [member.name for member in layout.members]
        if isinstance(value, np.void) and value.dtype.names:
            value = {field: value[field] for field in value.dtype.names}
        if not isinstance(value, Mapping):
            if unwrap(layout) is not layout:
                value = {names[0]: value}
            elif isinstance(value, list | tuple) and len(value) == len(names):
                value = dict(zip(names, value, strict=True))
            else:
                wanted = f"a dict of its members ({', '.join(names)})"
                raise BindingError(f"'{name}' needs {wanted}, not {describe(value)}")
        for key in value:
            if key not in names:
                raise unknown_name(f"'{name}' has no member", key, names)
        for member in layout.members:
            path = f"{name}.{member.name}"
            if member.name in value:
                self._place(path, member.layout, value[member.name], offset + member.offset)
            elif member.initial:
                dwords = ArrayLayout(ScalarLayout("uint32"), len(member.initial), 4)
                self._place_numbers(path, dwords, member.initial, offset + member.offset)
            elif member.used:
                raise BindingError(f"no value was given for '{path}'")

    def _place_numbers(self, name: str, layout: Layout, value: object, offset: int) -> None:
        shape, strides = [], []
        while isinstance(layout, ArrayLayout):
            shape.append(layout.count)
            strides.append(layout.stride)
            layout = layout.element
        assert isinstance(layout, ScalarLayout)
        numbers = _convert(name, value, layout)
        flat = numbers.ndim <= 1 or not shape
        try:
            shaped = numbers.reshape(shape)  # UNSIZED is NumPy's -1.
        except ValueError:
            shaped = None
        if shaped is None or not (flat or shaped.shape == numbers.shape or len(shape) == 1):
            wanted = "x".join("n" if count == UNSIZED else str(count) for count in shape) or "1"
            given = "x".join(map(str, numbers.shape)) or "1"
            raise BindingError(f"'{name}' takes {wanted} {layout.dtype}, but was given {given}")
        if shape:
            self._size = max(self._size, offset + len(shaped) * strides[0])
        if shaped.size:
            self._pieces.append((offset, tuple(strides), shaped, value))


def describe(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return reprlib.repr(value)


def _pointee(value: object) -> Array | None:
    return None if isinstance(value, np.generic) else as_array(value)


def _is_numeric(layout: Layout) -> bool:
    if isinstance(layout, ArrayLayout):
        return _is_numeric(layout.element)
    return isinstance(layout, ScalarLayout) and layout.dtype != "address"


def _length(name: str, layout: ArrayLayout, value: Any) -> int:
    is_sequence = isinstance(value, list | tuple) or np.ndim(value) > 0
    if not is_sequence or layout.count not in (UNSIZED, len(value)):
        count = "" if layout.count == UNSIZED else f" of {layout.count}"
        raise BindingError(f"'{name}' needs a list{count}, not {describe(value)}")
    return len(value)


def _convert(name: str, value: object, scalar: ScalarLayout) -> Array:
    dtype = storage_type(scalar)
    wrong_type = BindingError(f"'{name}' takes {scalar.dtype}, but was given {describe(value)}")
    try:
        numbers = np.asarray(value)
    except ValueError:
        raise wrong_type from None
    if dtype.kind == "f":
        if numbers.dtype.kind not in "biuf":
            raise wrong_type
        with np.errstate(over="ignore"):
            return numbers.astype(dtype)
    if numbers.dtype.kind not in "biu":  # NumPy holds very large integers as floats or objects.
        numbers = np.asarray(value, object)
        if not all(isinstance(number, int) for number in numbers.flat):
            raise wrong_type
    # LLVM IR does not tell signed from unsigned, so a signed type takes either range.
    bits = 8 * dtype.itemsize
    lowest = -(1 << bits - 1) if dtype.kind == "i" else 0
    for number in (int(numbers.min()), int(numbers.max())) if numbers.size else ():
        if not lowest <= number < 1 << bits:
            raise BindingError(f"'{name}' takes {scalar.dtype}, which cannot hold {number}")
    if numbers.dtype == object:
        numbers = np.asarray(numbers % 2**64, np.uint64)
    return (numbers != 0 if scalar.dtype == "bool32" else numbers).astype(dtype)
