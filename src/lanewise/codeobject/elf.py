"""Writes the ELF shared object that holds a code object."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import NamedTuple

MACHINE_AMDGPU = 224
OS_AMDGPU_HSA = 64
ABI_OF_VERSION = {4: 2, 5: 3, 6: 4}

_PAGE = 0x1000
_HEADER = struct.Struct("<4s5B7xHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_DYNAMIC = struct.Struct("<QQ")

_SHARED_OBJECT = 3
_PROGBITS, _SYMTAB, _STRTAB, _HASH, _DYNAMIC_SECTION, _NOTE, _DYNSYM = 1, 2, 3, 5, 6, 7, 11
_WRITE, _ALLOC, _CODE = 1, 2, 4
_LOAD_SEGMENT, _DYNAMIC_SEGMENT, _NOTE_SEGMENT = 1, 2, 4
_R, _RW, _RX = 4, 6, 5
_OBJECT, _FUNCTION, _GLOBAL, _PROTECTED = 1, 2, 0x10, 3
_DYNAMIC_TAGS = {".hash": 4, ".dynstr": 5, ".dynsym": 6}
_STRING_BYTES_TAG, _SYMBOL_BYTES_TAG = 10, 11
_SEGMENTS = 5


class ElfSymbol(NamedTuple):
    name: str
    section: str
    offset: int
    size: int
    is_code: bool
    exported: bool


@dataclass(slots=True)
class _Section:
    type: int
    flags: int
    align: int
    contents: bytes
    link: str = ""
    info: int = 0
    entry_size: int = 0
    offset: int = 0
    address: int = 0


def note(owner: str, type: int, contents: bytes) -> bytes:
    name = owner.encode() + b"\0"
    header = struct.pack("<III", len(name), len(contents), type)
    return header + b"".join(part + bytes(-len(part) % 4) for part in (name, contents))


def string_table(names: list[str]) -> tuple[bytes, dict[str, int]]:
    table, offsets = bytearray(1), {}
    for name in names:
        offsets[name] = len(table)
        table += name.encode(errors="surrogateescape") + b"\0"
    return bytes(table), offsets


def _hash_table(count: int) -> bytes:
    """One bucket chains every symbol: a code object exports few."""
    chain = [0, *range(2, count + 1), 0][: count + 1]
    return struct.pack(f"<{count + 4}I", 1, count + 1, min(count, 1), *chain)


class ElfWriter:
    """Lays out the file at once, so that `.rodata` can be filled knowing every address."""

    def __init__(
        self, text: bytes, rodata_size: int, symbols: list[ElfSymbol], metadata: bytes, ours: bytes
    ) -> None:
        self.exported = [symbol for symbol in symbols if symbol.exported]
        local = [symbol for symbol in symbols if not symbol.exported]
        self.symbols = local + self.exported
        exported_names, self.name_offsets = string_table([symbol.name for symbol in self.exported])
        names, self.all_name_offsets = string_table([symbol.name for symbol in self.symbols])
        dynsym, symtab = (bytes(_SYMBOL.size * (len(s) + 1)) for s in (self.exported, symbols))
        dynamic = bytes(_DYNAMIC.size * (len(_DYNAMIC_TAGS) + 3))
        self.sections = {
            ".note": _Section(_NOTE, _ALLOC, 4, metadata),
            ".dynsym": _Section(_DYNSYM, _ALLOC, 8, dynsym, ".dynstr", 1, _SYMBOL.size),
            ".hash": _Section(_HASH, _ALLOC, 4, _hash_table(len(self.exported)), ".dynsym", 0, 4),
            ".dynstr": _Section(_STRTAB, _ALLOC, 1, exported_names),
            ".rodata": _Section(_PROGBITS, _ALLOC, 64, bytes(rodata_size)),
            ".text": _Section(_PROGBITS, _ALLOC | _CODE, 256, text),
            ".dynamic": _Section(
                _DYNAMIC_SECTION, _ALLOC | _WRITE, 8, dynamic, ".dynstr", 0, _DYNAMIC.size
            ),
            ".note.lanewise": _Section(_NOTE, 0, 4, ours),
            ".symtab": _Section(_SYMTAB, 0, 8, symtab, ".strtab", len(local) + 1, _SYMBOL.size),
            ".strtab": _Section(_STRTAB, 0, 1, names),
        }
        section_names, self.section_name_offsets = string_table([*self.sections, ".shstrtab"])
        self.sections[".shstrtab"] = _Section(_STRTAB, 0, 1, section_names)
        self.indices = {name: index for index, name in enumerate(["", *self.sections])}

        # Each change of permissions moves the addresses on by a page, but not the file offsets.
        offset, shift = _HEADER.size + _SEGMENTS * _SEGMENT.size, 0
        for section in self.sections.values():
            shift += _PAGE if section.flags & (_CODE | _WRITE) else 0
            section.offset = offset + -offset % section.align
            section.address = section.offset + shift if section.flags & _ALLOC else 0
            offset = section.offset + len(section.contents)
        self.section_table = offset + -offset % 8

    def address(self, section: str) -> int:
        return self.sections[section].address

    def finish(self, rodata: bytes, flags: int, version: int) -> bytes:
        sections = self.sections
        sections[".rodata"].contents = rodata
        sections[".dynsym"].contents = self._symbol_table(self.exported, self.name_offsets)
        sections[".symtab"].contents = self._symbol_table(self.symbols, self.all_name_offsets)
        sections[".dynamic"].contents = self._dynamic()
        identity = (b"\x7fELF", 2, 1, 1, OS_AMDGPU_HSA, ABI_OF_VERSION[version])
        tables = (_HEADER.size, self.section_table, flags, _HEADER.size, _SEGMENT.size, _SEGMENTS)
        counts = (_SECTION.size, len(self.indices), self.indices[".shstrtab"])
        header = _HEADER.pack(*identity, _SHARED_OBJECT, MACHINE_AMDGPU, 1, 0, *tables, *counts)
        file = bytearray(header + self._segments())
        for section in sections.values():
            file += bytes(section.offset - len(file)) + section.contents
        file += bytes(self.section_table - len(file) + _SECTION.size)
        for name, section in sections.items():
            place = (section.address, section.offset, len(section.contents))
            links = (self.indices[section.link], section.info, section.align, section.entry_size)
            name_offset = self.section_name_offsets[name]
            file += _SECTION.pack(name_offset, section.type, section.flags, *place, *links)
        return bytes(file)

    def _symbol_table(self, symbols: list[ElfSymbol], names: dict[str, int]) -> bytes:
        return bytes(_SYMBOL.size) + b"".join(
            _SYMBOL.pack(
                names[symbol.name],
                (_FUNCTION if symbol.is_code else _OBJECT) | _GLOBAL * symbol.exported,
                _PROTECTED * symbol.exported,
                self.indices[symbol.section],
                self.address(symbol.section) + symbol.offset,
                symbol.size,
            )
            for symbol in symbols
        )

    def _dynamic(self) -> bytes:
        entries = [(tag, self.address(section)) for section, tag in _DYNAMIC_TAGS.items()]
        entries.append((_STRING_BYTES_TAG, len(self.sections[".dynstr"].contents)))
        entries += [(_SYMBOL_BYTES_TAG, _SYMBOL.size), (0, 0)]
        return b"".join(_DYNAMIC.pack(*entry) for entry in entries)

    def _segments(self) -> bytes:
        def segment(type: int, access: int, name: str, align: int) -> bytes:
            section = self.sections[name]
            address, size = section.address, len(section.contents)
            return _SEGMENT.pack(type, access, section.offset, address, address, size, size, align)

        rodata = self.sections[".rodata"]
        read_only = rodata.offset + len(rodata.contents)
        return (
            _SEGMENT.pack(_LOAD_SEGMENT, _R, 0, 0, 0, read_only, read_only, _PAGE)
            + segment(_LOAD_SEGMENT, _RX, ".text", _PAGE)
            + segment(_LOAD_SEGMENT, _RW, ".dynamic", _PAGE)
            + segment(_DYNAMIC_SEGMENT, _RW, ".dynamic", 8)
            + segment(_NOTE_SEGMENT, _R, ".note", 4)
        )
