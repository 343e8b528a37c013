"""Source positions from the DWARF line tables that LLVM writes."""

from __future__ import annotations

import io
import posixpath
from typing import Any

from elftools.elf.elffile import ELFFile

from lanewise.errors import Location


def read_lines(file: bytes) -> list[tuple[int, Location | None]]:
    """The position from each address on. The debug sections must be relocated already."""
    dwarf = ELFFile(io.BytesIO(file)).get_dwarf_info(
        relocate_dwarf_sections=False, follow_links=False
    )
    rows: dict[int, Location | None] = {}
    for unit in dwarf.iter_CUs():
        program = dwarf.line_program_for_CU(unit)
        if program is None:
            continue
        files = _files(program.header)
        for entry in program.get_entries():
            state = entry.state
            if state is None:
                continue
            if state.end_sequence:
                rows.setdefault(state.address, None)
            else:
                known = state.line and state.file in files
                place = Location(files[state.file], state.line, state.column) if known else None
                rows[state.address] = place
    return sorted(rows.items(), key=lambda row: row[0])


def _files(header: Any) -> dict[int, str]:
    """Directory 0 is where the compiler ran, so a file there keeps its short name."""
    first = 0 if header["version"] >= 5 else 1
    directories = {**dict(enumerate(header["include_directory"], first)), 0: b""}
    return {
        index: posixpath.join(directories.get(file.dir_index, b""), file.name).decode(
            errors="replace"
        )
        for index, file in enumerate(header["file_entry"], first)
    }
