"""The memory image of an ELF file, linked or not, with its symbols and relocations."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from elftools.elf.constants import P_FLAGS, SH_FLAGS

from lanewise.codeobject.loaded import Relocation, Segment, Symbol
from lanewise.errors import InputError

MAX_IMAGE_BYTES = 272 << 20  # The largest table of constants, and the most code.
_PAGE = 0x1000

# Each type of relocation: what it is relative to, its size, and how far it is shifted down.
_ABSOLUTE, _PLACE, _TABLE = range(3)
_RELOCATIONS = {
    1: (_ABSOLUTE, 4, 0),
    2: (_ABSOLUTE, 4, 32),
    3: (_ABSOLUTE, 8, 0),
    4: (_PLACE, 4, 0),
    5: (_PLACE, 8, 0),
    6: (_ABSOLUTE, 4, 0),
    7: (_TABLE, 4, 0),
    8: (_TABLE, 4, 0),
    9: (_TABLE, 4, 32),
    10: (_PLACE, 4, 0),
    11: (_PLACE, 4, 32),
    13: (_ABSOLUTE, 8, 0),
}


@dataclass(slots=True)
class Image:
    file: bytearray  # A copy of the ELF file in which the debug sections are relocated.
    memory: bytearray = field(default_factory=bytearray)
    segments: list[Segment] = field(default_factory=list)
    symbols: list[Symbol] = field(default_factory=list)
    relocations: list[Relocation] = field(default_factory=list)
    bases: dict[int, int] = field(default_factory=dict)  # Where we put each unlinked section.

    def add(self, segment: Segment, offset: int = 0, file_size: int = 0) -> None:
        end = segment.address + segment.size
        if file_size > segment.size or (segment.executable and file_size < segment.size):
            raise ValueError("a segment has an impossible size")
        if end > MAX_IMAGE_BYTES:
            raise InputError(f"in memory it would be over the limit of {MAX_IMAGE_BYTES >> 20} MiB")
        if offset + file_size > len(self.file):
            raise ValueError("it is cut short")
        self.memory += bytes(max(end - len(self.memory), 0))
        contents = self.file[offset : offset + file_size]
        self.memory[segment.address : segment.address + file_size] = contents
        self.segments.append(segment)

    def next_page(self) -> int:
        return -(-len(self.memory) // _PAGE) * _PAGE


def link(elf: Any, file: bytes) -> Image:
    """Raises ValueError, or one of the ELF library's errors, if the file is damaged."""
    image = Image(bytearray(file))
    sections = list(elf.iter_sections())
    linked = elf["e_type"] != "ET_REL"
    if linked:
        for segment in elf.iter_segments("PT_LOAD"):
            access = (bool(segment["p_flags"] & flag) for flag in (P_FLAGS.PF_W, P_FLAGS.PF_X))
            place = Segment(segment["p_vaddr"], segment["p_memsz"], *access)
            image.add(place, segment["p_offset"], segment["p_filesz"])
    else:
        _place_sections(image, sections)
    _read_symbols(image, sections)
    table: dict[int, int] = {}
    table_address = image.next_page()
    for section in sections:
        if section["sh_type"] in ("SHT_RELA", "SHT_REL"):
            _relocate(image, section, sections, linked, table, table_address)
    if table:
        image.add(Segment(table_address, 8 * len(table), False, False))
        image.relocations += [Relocation(slot, value) for value, slot in table.items()]
    return image


def _place_sections(image: Image, sections: list[Any]) -> None:
    for index, section in enumerate(sections):
        flags, size = section["sh_flags"], section["sh_size"]
        if flags & SH_FLAGS.SHF_ALLOC and size:
            image.bases[index] = image.next_page()
            access = (bool(flags & flag) for flag in (SH_FLAGS.SHF_WRITE, SH_FLAGS.SHF_EXECINSTR))
            stored = 0 if section["sh_type"] == "SHT_NOBITS" else size
            image.add(Segment(image.bases[index], size, *access), section["sh_offset"], stored)


def _read_symbols(image: Image, sections: list[Any]) -> None:
    found: dict[Symbol, None] = {}
    for section in sections:
        if section["sh_type"] not in ("SHT_SYMTAB", "SHT_DYNSYM"):
            continue
        for symbol in section.iter_symbols():
            type, index = symbol["st_info"]["type"], symbol["st_shndx"]
            if type in ("STT_FUNC", "STT_OBJECT") and isinstance(index, int):
                address = _address(image, symbol)
                found[Symbol(symbol.name, address, symbol["st_size"], type == "STT_FUNC")] = None
    image.symbols = sorted(found, key=lambda symbol: symbol.address)


def _address(image: Image, symbol: Any) -> int:
    if symbol["st_shndx"] == "SHN_UNDEF" and symbol.name:
        advice = "link it with the code object or library that does"
        raise InputError(f"it uses '{symbol.name}' but does not define it: {advice}")
    return image.bases.get(symbol["st_shndx"], 0) + int(symbol["st_value"])


def _relocate(
    image: Image,
    section: Any,
    sections: list[Any],
    linked: bool,
    table: dict[int, int],
    table_address: int,
) -> None:
    """`table` gathers the slots of the global offset table, by the address that each holds."""
    symbols, subject = sections[section["sh_link"]], section["sh_info"]
    loaded = bool(section["sh_flags"] & SH_FLAGS.SHF_ALLOC) if linked else subject in image.bases
    if linked and not loaded:
        return
    memory = image.memory if loaded else image.file
    start = image.bases.get(subject, 0) if loaded else sections[subject]["sh_offset"]
    for relocation in section.iter_relocations():
        type, place = relocation["r_info_type"], start + relocation["r_offset"]
        if type not in _RELOCATIONS:
            if type == 0 or not loaded:
                continue
            raise InputError(f"it has a relocation of type {type}, which Lanewise cannot apply")
        base, size, shift = _RELOCATIONS[type]
        if place + size > len(memory):
            raise ValueError("a relocation lies outside it")
        stored = int.from_bytes(memory[place : place + size], "little", signed=True)
        addend = relocation["r_addend"] if relocation.is_RELA() else stored
        value = _address(image, symbols.get_symbol(relocation["r_info_sym"]))
        if base == _TABLE:
            value = table.setdefault(value, table_address + 8 * len(table))
        value += addend if base == _ABSOLUTE else addend - place
        if base == _ABSOLUTE and loaded:
            image.relocations.append(Relocation(place, value, size, shift))
        memory[place : place + size] = ((value >> shift) % (1 << 8 * size)).to_bytes(size, "little")
