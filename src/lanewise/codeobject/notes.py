"""The notes of a code object, and the table of source lines that ours holds."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from typing import Any

import msgpack

from lanewise.errors import InputError, Location

METADATA_NOTE = ("AMDGPU", 32)
LANEWISE_NOTE = ("Lanewise", 0x4C57)


def pack(document: dict[str, Any]) -> bytes:
    try:
        packed: bytes = msgpack.packb(document, unicode_errors="surrogateescape")
    except OverflowError:
        raise InputError("a number in the interface or the metadata has over 64 bits") from None
    return packed


def unpack(contents: bytes) -> Any:
    try:
        return msgpack.unpackb(contents, unicode_errors="surrogateescape")
    except ValueError:
        raise ValueError("its metadata cannot be unpacked") from None


def read_notes(elf: Any, file: bytes) -> Iterator[tuple[tuple[str, int], bytes]]:
    for section in elf.iter_sections("SHT_NOTE"):
        offset = section["sh_offset"]
        end = offset + section["sh_size"]
        while offset + 12 <= end:
            name_size, size, type = struct.unpack_from("<III", file, offset)
            owner = file[offset + 12 : offset + 12 + name_size].rstrip(b"\0").decode("latin-1")
            start = offset + 12 + name_size + -name_size % 4
            yield (owner, type), file[start : start + size]
            offset = start + size + -size % 4


def line_table(rows: Iterable[tuple[int, Location | None]]) -> dict[str, Any]:
    """A row of `lines` is an offset in .text, then a file's index, a line and a column, if any."""
    files: dict[str, int] = {}
    lines = [
        [offset, files.setdefault(place.file, len(files)), *place[1:]] if place else [offset]
        for offset, place in rows
    ]
    return {"files": list(files), "lines": lines}


def read_line_table(note: dict[str, Any], text: int) -> list[tuple[int, Location | None]]:
    files = list(map(str, note["files"]))
    return [
        (text + offset, Location(files[place[0]], *map(int, place[1:])) if place else None)
        for offset, *place in note["lines"]
    ]
