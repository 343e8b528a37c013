"""A program as an HSA code object of version 5, or as a VLIW chip's object."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lanewise.codeobject import descriptor, metadata, records
from lanewise.codeobject.descriptor import DESCRIPTOR_BYTES, DESCRIPTOR_SUFFIX
from lanewise.codeobject.elf import ElfSymbol, ElfWriter, note
from lanewise.codeobject.layout import Assembly, assemble, is_local
from lanewise.codeobject.notes import LANEWISE_NOTE, METADATA_NOTE, line_table, pack
from lanewise.codeobject.program import Program
from lanewise.isa.targets import Feature

if TYPE_CHECKING:
    from lanewise.codeobject.vliw.program import VliwProgram

VERSION = 5

# XNACK must be off, as a load may overwrite its own address and so cannot be replayed. ECC may be
# on or off.
_SETTINGS = {Feature.XNACK: 0x200, Feature.SRAM_ECC: 0x400}


def write_code_object(source: Program | Assembly | VliwProgram) -> bytes:
    if not isinstance(source, Program | Assembly):
        from lanewise.codeobject.vliw.write import write_vliw_object

        return write_vliw_object(source)
    assembly = assemble(source) if isinstance(source, Program) else source
    program, target = assembly.program, assembly.program.target
    elf = ElfWriter(
        assembly.text,
        DESCRIPTOR_BYTES * len(program.kernels),
        _symbols(assembly),
        note(*METADATA_NOTE, pack(metadata.build(program))),
        note(*LANEWISE_NOTE, pack(_our_note(assembly))),
    )
    descriptors = b""
    for kernel in program.kernels:
        entry = elf.address(".text") + assembly.functions[kernel.symbol].offset
        distance = entry - elf.address(".rodata") - len(descriptors)
        descriptors += descriptor.pack(kernel, target, distance)
    flags = sum(flag for feature, flag in _SETTINGS.items() if target.has(feature))
    return elf.finish(descriptors, target.elf_mach | flags, VERSION)


def _symbols(assembly: Assembly) -> list[ElfSymbol]:
    kernels = [kernel.symbol for kernel in assembly.program.kernels]
    symbols = [
        ElfSymbol(name, ".text", *extent, is_code=True, exported=name in kernels)
        for name, extent in assembly.functions.items()
    ]
    symbols += [
        ElfSymbol(name, ".text", *extent, is_code=False, exported=False)
        for name, extent in assembly.data.items()
        if not is_local(name) or extent.size
    ]
    for index, name in enumerate(kernels):
        place = (".rodata", index * DESCRIPTOR_BYTES, DESCRIPTOR_BYTES)
        symbols.append(ElfSymbol(name + DESCRIPTOR_SUFFIX, *place, is_code=False, exported=True))
    return symbols


def _our_note(assembly: Assembly) -> dict[str, Any]:
    kernels = {
        kernel.symbol: {
            "interface": records.to_record(kernel.interface),
            "sgprs": kernel.sgprs,
            "uses_vcc": kernel.uses_vcc,
            "uses_flat_scratch": kernel.uses_flat_scratch,
        }
        for kernel in assembly.program.kernels
    }
    return {"format": records.FORMAT, "kernels": kernels, **line_table(assembly.lines())}
