"""VLIW shaders as a 32-bit ELF object, laid out as LLVM's are, with our note beside them."""

from __future__ import annotations

import struct
from typing import Any

from lanewise.codeobject import notes, records
from lanewise.codeobject.elf import MACHINE_AMDGPU, note, string_table
from lanewise.codeobject.program import Kernel
from lanewise.codeobject.vliw import config
from lanewise.codeobject.vliw.program import SHADER_ALIGNMENT, Text, VliwProgram, lay_out
from lanewise.errors import InputError, InternalError, Location
from lanewise.interface import Interface

_HEADER = struct.Struct("<4s3B9xHHIIIIIHHHHHH")
_SECTION = struct.Struct("<10I")
_SYMBOL = struct.Struct("<IIIBBH")
_RELOCATABLE = 1
_PROGBITS, _SYMTAB, _STRTAB, _NOTE = 1, 2, 3, 7
_LOADED_CODE = 6
_LOCAL_OBJECT, _GLOBAL_FUNCTION = 0x01, 0x12
_STRINGS_INDEX, _TEXT_INDEX = 1, 2


def write_vliw_object(program: VliwProgram) -> bytes:
    traits = program.target.vliw
    assert traits
    try:
        text = lay_out(program)
    except InputError as error:
        raise InternalError(f"cannot encode {error.message}", error.location) from None
    symbols = [(data.symbol, at, len(data.contents), _LOCAL_OBJECT) for at, data in text.data]
    symbols += [(k.symbol, at, len(laid.code), _GLOBAL_FUNCTION) for k, at, laid in text.shaders]
    section_names = [".strtab", ".text", config.SECTION, ".note.lanewise", ".symtab"]
    strings, names = string_table([*section_names, *(symbol[0] for symbol in symbols)])
    table = bytes(_SYMBOL.size) + b"".join(
        _SYMBOL.pack(names[name], *rest, 0, _TEXT_INDEX) for name, *rest in symbols
    )
    registers = b"".join(config.pack(kernel, code, traits) for kernel, code in program.shaders)
    # Contents, type, flags, link, info, alignment and the size of an entry.
    sections = [
        (strings, _STRTAB, 0, 0, 0, 1, 0),
        (text.contents, _PROGBITS, _LOADED_CODE, 0, 0, SHADER_ALIGNMENT, 0),
        (registers, _PROGBITS, 0, 0, 0, 1, 0),
        (note(*notes.LANEWISE_NOTE, notes.pack(_our_note(text))), _NOTE, 0, 0, 0, 4, 0),
        (table, _SYMTAB, 0, _STRINGS_INDEX, len(text.data) + 1, 4, _SYMBOL.size),
    ]
    file, headers = bytearray(_HEADER.size), bytes(_SECTION.size)
    for name, section in zip(section_names, sections, strict=True):
        contents, type, flags, link, info, align, entry_size = section
        file += bytes(-len(file) % align)
        place = (0, len(file), len(contents))
        headers += _SECTION.pack(names[name], type, flags, *place, link, info, align, entry_size)
        file += contents
    identity = (b"\x7fELF", 1, 1, 1, _RELOCATABLE, MACHINE_AMDGPU, 1)
    tables = (0, 0, len(file), program.target.elf_mach, _HEADER.size, 0, 0)
    _HEADER.pack_into(file, 0, *identity, *tables, _SECTION.size, len(sections) + 1, _STRINGS_INDEX)
    return bytes(file + headers)


def kernel_record(kernel: Kernel) -> dict[str, Any]:
    """What .AMDGPU.config has no room for. Of LLVM's shaders, only the name and stage are known."""
    is_known = kernel.interface != Interface(kernel.symbol, kernel.interface.stage)
    return {
        **({"interface": records.to_record(kernel.interface)} if is_known else {}),
        "lds_bytes": kernel.lds_bytes,
        "scratch_bytes": kernel.scratch_bytes,
        "spilled": kernel.spilled_vgprs,
        "hidden_arguments": [[h.kind, h.offset, h.size] for h in kernel.hidden_arguments],
    }


def _our_note(text: Text) -> dict[str, Any]:
    rows: list[tuple[int, Location | None]] = []
    for _, offset, laid in text.shaders:
        for address, item in laid.placed:
            if item.location != (rows[-1][1] if rows else None):
                rows.append((offset + 8 * address, item.location))
    kernels = {shader.kernel.symbol: kernel_record(shader.kernel) for shader in text.shaders}
    return {"format": records.FORMAT, "kernels": kernels, **notes.line_table(rows)}
