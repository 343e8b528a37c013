"""Reads a VLIW code object, ours or LLVM's. LLVM's says nothing of a kernel's arguments."""

from __future__ import annotations

import io
from typing import Any

from elftools.elf.elffile import ELFFile

from lanewise.codeobject import metadata, notes, records
from lanewise.codeobject.loaded import CodeObject, LoadedKernel, Segment, Symbol
from lanewise.codeobject.program import HiddenArgument, Kernel
from lanewise.codeobject.vliw import config
from lanewise.errors import UnsupportedError
from lanewise.interface import Interface
from lanewise.isa.targets import Target

_ABS32 = 6


def read_vliw_object(file: bytes, name: str, target: Target) -> CodeObject:
    """The image is the text section, and its `version` is 0 if LLVM built it.

    Raises whatever the libraries do if the file is damaged.
    """
    elf: Any = ELFFile(io.BytesIO(file))
    index = elf.get_section_index(".text")
    if index is None:
        raise ValueError("it has no .text section")
    text = bytearray(_contents(elf.get_section(index), file))
    entries = list(elf.get_section_by_name(".symtab").iter_symbols())
    _relocate(text, elf.get_section_by_name(".rel.text"), entries, index)
    symbols = [
        Symbol(entry.name, entry["st_value"], entry["st_size"], type == "STT_FUNC")
        for entry in entries
        if entry["st_shndx"] == index and (type := entry["st_info"]["type"]) != "STT_SECTION"
        if type == "STT_FUNC" or entry["st_size"]
    ]
    symbols.sort(key=lambda symbol: symbol.address)
    if any(symbol.address + symbol.size > len(text) for symbol in symbols):
        raise ValueError("a symbol lies outside the code")
    segments = [Segment(0, len(text), writable=False, executable=True)]
    code = CodeObject(name, target, 0, bytes(text), segments, symbols, [])
    ours: dict[str, Any] = {}
    if stored := dict(notes.read_notes(elf, file)).get(notes.LANEWISE_NOTE):
        note = notes.unpack(stored)
        records.check_format(note)
        code.version, code.lines = note["format"], notes.read_line_table(note, 0)
        ours = note["kernels"]
    functions = [symbol for symbol in symbols if symbol.is_code]
    section = elf.get_section_by_name(config.SECTION)
    configs = list(config.unpack(_contents(section, file))) if section else []
    if len(configs) != len(functions):
        raise ValueError(f"{config.SECTION} does not describe each of its shaders")
    for symbol, registers in zip(functions, configs, strict=True):
        kernel = make_kernel(symbol.name, target, registers, ours.get(symbol.name))
        ends = [hidden.offset + hidden.size for hidden in kernel.hidden_arguments]
        argument_bytes = -(-max([kernel.interface.argument_bytes, *ends]) // 4) * 4
        code.kernels.append(LoadedKernel(kernel, symbol.address, symbol.size, 0, argument_bytes))
    return code


def make_kernel(name: str, target: Target, registers: config.Config, record: Any) -> Kernel:
    """Raises ValueError, LookupError or TypeError if the record is malformed."""
    interface = Interface(name, stage=registers.stage)
    kernel = Kernel(name, interface, target.default_wave, registers.gprs, flush_denormals=True)
    kernel.stack_entries, kernel.lds_bytes = registers.stack_entries, registers.lds_bytes
    if record is not None:
        if "interface" in record:
            kernel.interface = records.from_record(record["interface"])
        kernel.lds_bytes = metadata.number(record, "lds_bytes", kernel.lds_bytes)
        kernel.scratch_bytes = metadata.number(record, "scratch_bytes", 0)
        kernel.spilled_vgprs = metadata.number(record, "spilled", 0)
        kernel.hidden_arguments = [
            HiddenArgument(str(kind), int(offset), int(size))
            for kind, offset, size in record.get("hidden_arguments", [])
        ]
    return kernel


def _contents(section: Any, file: bytes) -> bytes:
    start, size = section["sh_offset"], section["sh_size"]
    if start + size > len(file):
        raise ValueError("it is cut short")
    return file[start : start + size]


def _relocate(text: bytearray, section: Any, symbols: list[Any], text_index: int) -> None:
    """Code finds its constants by their offset in the text section, so no base is needed."""
    for relocation in section.iter_relocations() if section else ():
        symbol, at = symbols[relocation["r_info_sym"]], relocation["r_offset"]
        if relocation["r_info_type"] != _ABS32 or symbol["st_shndx"] != text_index:
            what = f"'{symbol.name}'" if symbol.name else "data"
            raise UnsupportedError(f"the code refers to {what} outside its text section")
        if at + 4 > len(text):
            raise ValueError("a relocation lies outside the code")
        value = int.from_bytes(text[at : at + 4], "little") + symbol["st_value"]
        text[at : at + 4] = (value % (1 << 32)).to_bytes(4, "little")
