"""The values of `run --bind`, and the files of `run --save`."""

from __future__ import annotations

import io
import json
import math
import os
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np

from lanewise.cli.files import read_bytes
from lanewise.errors import BindingError, InputError, Location
from lanewise.interface import Binding, Interface, Kind, Sampler
from lanewise.runtime.layouts import Array, scalar_types
from lanewise.runtime.names import known, lookup
from lanewise.runtime.packing import Packed
from lanewise.runtime.transfers import check_size
from lanewise.runtime.values import LocalMemory

_ZEROS = re.compile(r"(u?int(?:8|16|32|64)|float(?:16|32|64))\[(\d+(?:[,x] ?\d+)*)\]")
_ELEMENT = re.compile(r"(.+)\[(\d{1,6})\]")
_SAMPLER_WORDS: dict[str, dict[str, Any]] = {
    **{word: {"filter": word, "mip_filter": word} for word in ("nearest", "linear")},
    **{word: {"address": word} for word in ("clamp", "repeat", "mirror", "border")},
    "unnormalized": {"normalized": False},
}


def parse_binding(interface: Interface, name: str, text: str) -> object:
    element = None if name in known(interface) else _ELEMENT.fullmatch(name)
    binding, member = lookup(interface, element[1] if element else name)
    kind, _, detail = text.partition(":")
    if kind == "local" and detail.isdecimal():
        return LocalMemory(int(detail))
    if kind == "sampler":
        return _parse_sampler(name, detail)
    if zeros := _ZEROS.fullmatch(text):
        shape = [int(size) for size in re.split("[,x]", zeros[2])]
        check_size(name, math.prod(shape) * np.dtype(zeros[1]).itemsize)
        return np.zeros(shape, zeros[1])
    try:
        value = _parse_literal(text)
    except (ValueError, RecursionError):
        return _file_value(name, Path(text), binding, member)
    is_buffer = binding.kind in (Kind.STORAGE_BUFFER, Kind.POINTER) and member is None
    if is_buffer and binding.layout and value is not None:
        listed = value if isinstance(value, list | dict) else [value]
        return _typed(Packed(name, binding.layout, listed, lambda *_: 0).bytes, binding)
    return value


def parse_array(text: str) -> object:
    """Numbers, or a file of them."""
    try:
        return _parse_literal(text)
    except (ValueError, RecursionError):
        if not text.lower().endswith(".npy"):
            raise BindingError(f"'{text}' is neither a list of numbers nor a .npy file") from None
        return _read_array(Path(text))


def gather_lists(values: dict[str, object], whole: Container[str] = ()) -> dict[str, object]:
    """Turn "name[0]", "name[1]"... into one list, but for the names in `whole`."""
    plain: dict[str, object] = {}
    elements: dict[str, dict[int, object]] = {}
    for name, value in values.items():
        if name not in whole and (match := _ELEMENT.fullmatch(name)):
            elements.setdefault(match[1], {})[int(match[2])] = value
        else:
            plain[name] = value
    return plain | {
        name: [items.get(index) for index in range(max(items) + 1)]
        for name, items in elements.items()
    }


def check_savable(interface: Interface, name: str, values: dict[str, object], path: Path) -> Array:
    """The array that `--save name=path` will write."""
    if name not in values and not _ELEMENT.fullmatch(name):
        lookup(interface, name)
    array = values.get(name)
    if not isinstance(array, np.ndarray):
        raise BindingError(
            f"'{name}' can be saved only if it is bound to an array; for an empty one, add"
            f" --bind '{name}=float32[1024]' with the type and shape that it needs"
        )
    is_picture = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    has_colours = array.dtype.kind == "f" or array.dtype.name in ("uint8", "uint16")
    if path.suffix.lower() == ".png" and not (is_picture and has_colours and array.size):
        raise BindingError(
            f"a PNG file takes (height, width, channels) of uint8, uint16 or floats, but '{name}'"
            f" is {array.shape} of {array.dtype}; save it as .npy"
        )
    return array


def encode_array(array: Array, path: Path) -> bytes:
    stream = io.BytesIO()
    if path.suffix.lower() == ".npy":
        np.save(stream, array)
    elif path.suffix.lower() == ".png":
        from PIL import Image

        Image.fromarray(_as_picture(array)).save(stream, "PNG")
    else:
        return array.astype(array.dtype.newbyteorder("=")).tobytes()
    return stream.getvalue()


def _as_picture(array: Array) -> Array:
    array = array[..., 0] if array.shape[2:] == (1,) else array
    if array.dtype.kind == "f":
        return np.asarray(np.rint(np.clip(np.nan_to_num(array), 0, 1) * 255), np.uint8)
    if array.itemsize == 2:  # Only grey pictures can keep 16 bits.
        return array.astype(np.uint16) if array.ndim == 2 else (array >> 8).astype(np.uint8)
    return array


def _parse_literal(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        numbers = [_parse_number(word.strip()) for word in text.split(",")]
        return numbers if len(numbers) > 1 else numbers[0]


def _parse_number(word: str) -> int | float:
    if word.lower() in ("true", "false"):
        return word.lower() == "true"
    try:
        return int(word, 10 if word.isdecimal() else 0)
    except ValueError:
        return float(word)


def _parse_sampler(name: str, words: str) -> Sampler:
    settings: dict[str, Any] = {}
    for word in filter(None, words.split(",")):
        if word not in _SAMPLER_WORDS:
            known = ", ".join(_SAMPLER_WORDS)
            raise BindingError(f"the sampler '{name}' cannot be '{word}'; the words are {known}")
        settings |= _SAMPLER_WORDS[word]
    return Sampler(**settings)


def _file_value(name: str, path: Path, binding: Binding, member: str | None) -> Array:
    if not path.suffix and not os.path.exists(path):
        raise BindingError(f"'{name}={path}' is neither a value nor a file; see `run --help`")
    array = _read_array(path)
    return array if member or path.suffix.lower() in (".npy", ".png") else _typed(array, binding)


def _typed(raw: Array, binding: Binding) -> Array:
    """Raw bytes as the one type that a buffer holds, so that a saved .npy file has it."""
    types = scalar_types(binding.layout) if binding.layout else []
    fits = len(types) == 1 and len(raw) % types[0].itemsize == 0
    return raw.view(types[0]) if fits and binding.kind is not Kind.VALUE else raw


def _read_array(path: Path) -> Array:
    data = read_bytes(path)
    reader = {".npy": _read_npy, ".png": _read_png}.get(path.suffix.lower())
    if reader is None:
        return np.frombuffer(data, np.uint8).copy()
    try:
        return reader(io.BytesIO(data))
    except Exception as error:  # Neither library says which exceptions a damaged file raises.
        cause = re.sub(r" ?<_io.*?>", "", str(error))
        problem = f"is not a readable {path.suffix} file: {cause}"
        raise InputError(problem, Location(str(path))) from None


def _read_npy(stream: io.BytesIO) -> Array:
    array: Array = np.lib.format.read_array(stream, allow_pickle=False)
    return array


def _read_png(stream: io.BytesIO) -> Array:
    from PIL import Image

    with Image.open(stream, formats=["PNG"]) as picture:
        if picture.mode.startswith("I"):
            return np.array(picture).astype(np.uint16)
        return np.array(picture.convert("L" if picture.mode in ("1", "L") else "RGBA"))
