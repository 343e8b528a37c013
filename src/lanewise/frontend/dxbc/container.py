"""The container that holds both DXBC and DXIL: a header, then parts with four-letter names."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import Any

from lanewise.errors import InputError, Location

MAGIC = b"DXBC"


@dataclass(frozen=True, slots=True)
class Part:
    """A run of the file's bytes. Reading beyond it is an error that names the file offset."""

    path: str
    name: str
    start: int  # In the file.
    data: bytes

    def damaged(self, offset: int, cause: str) -> InputError:
        message = f"the shader is damaged at byte {self.start + offset}: {cause}"
        return InputError(message, Location(self.path))

    def slice(self, offset: int, size: int, name: str = "") -> Part:
        if not 0 <= offset <= offset + size <= len(self.data):
            wanted = f"{name} runs" if name else f"{size} bytes run"
            raise self.damaged(offset, f"{wanted} past the end of {self.name}")
        data = self.data[offset : offset + size]
        return Part(self.path, name or self.name, self.start + offset, data)

    def unpack(self, fields: str, offset: int = 0) -> tuple[Any, ...]:
        """`fields` is a format of the struct module, taken as little-endian."""
        return struct.unpack(f"<{fields}", self.slice(offset, struct.calcsize(f"<{fields}")).data)

    def string(self, offset: int) -> str:
        end = self.data.find(0, offset)
        if end < 0:
            raise self.damaged(offset, f"a name runs past the end of {self.name}")
        return self.data[offset:end].decode(errors="replace")


def read_container(data: bytes, path: str) -> dict[str, Part]:
    """The parts by name, such as "SHEX" or "DXIL". The checksum is not checked."""
    whole = Part(path, "the file", 0, data)
    if not data.startswith(MAGIC):
        raise InputError("this is not a compiled Direct3D shader: it lacks 'DXBC'", Location(path))
    size, count = whole.unpack("II", 24)
    if size > len(data):
        raise whole.damaged(len(data), f"the file ends here, but should have {size} bytes")
    parts = {}
    for index in range(count):
        (offset,) = whole.unpack("I", 32 + 4 * index)
        code, length = whole.unpack("4sI", offset)
        name = code.decode("latin-1")
        parts[name] = whole.slice(offset + 8, length, f"the {name} part")
    return parts
