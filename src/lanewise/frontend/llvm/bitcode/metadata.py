"""Metadata records, kept as they are until something asks for one."""

from __future__ import annotations

from functools import partial
from itertools import accumulate, pairwise
from typing import Any

from lanewise.errors import Location
from lanewise.frontend.llvm.bitcode.bitstream import Bitstream, Record
from lanewise.frontend.llvm.bitcode.codes import MetadataCode
from lanewise.frontend.llvm.model import Node, Value

_UNNUMBERED = (MetadataCode.GLOBAL_ATTACHMENT, MetadataCode.INDEX_OFFSET, MetadataCode.INDEX)
# Where each kind of scope names its file. A reference is an index plus one, and 0 is null.
_FILE_FIELDS: dict[int, int] = {
    MetadataCode.SUBPROGRAM: 4,
    MetadataCode.LEXICAL_BLOCK: 2,
    MetadataCode.LEXICAL_BLOCK_FILE: 2,
}
_SUBPROGRAM_LINE = 5
_HAS_NO_TAG = 2  # In LLVM 3.7, the record of a local variable has one field more in front.


class Metadata:
    def __init__(self, path: str, values: list[Value]) -> None:
        self.path = path
        self.values = values
        self.kinds: dict[int, str] = {}
        self.named: dict[str, list[int]] = {}
        self._entries: list[str | Record] = []
        self._nodes: dict[int, Node] = {}
        self._files: dict[int, str] = {}

    def for_function(self, values: list[Value]) -> Metadata:
        """A function's own entries are numbered on from the module's."""
        inner = Metadata(self.path, values)
        inner.kinds, inner._entries = self.kinds, list(self._entries)
        return inner

    def add(self, records: list[Record]) -> None:
        name = ""
        for record in records:
            if record.code == MetadataCode.STRINGS:
                self._entries += self._strings(record)
            elif record.code == MetadataCode.STRING:
                self._entries.append(record.text())
            elif record.code == MetadataCode.KIND:
                self.kinds[record.fields[0]] = record.text(1)
            elif record.code == MetadataCode.NAME:
                name = record.text()
            elif record.code == MetadataCode.NAMED_NODE:
                self.named[name] = record.fields
            elif record.code not in _UNNUMBERED:
                self._entries.append(record)

    def _strings(self, record: Record) -> list[str]:
        count, start = record.fields
        lengths = Bitstream(record.blob[:start], self.path).lengths(count)
        spans = pairwise(accumulate(lengths, initial=start))
        return [record.blob[first:end].decode(errors="replace") for first, end in spans]

    def operand(self, index: int) -> Any:
        entry = self._entries[index]
        if isinstance(entry, str):
            return entry
        if entry.code == MetadataCode.VALUE:
            return self.values[entry.fields[1]]
        if index not in self._nodes:
            node = self._nodes[index] = []
            if entry.code in (MetadataCode.NODE, MetadataCode.DISTINCT_NODE):
                node += [self.operand(field - 1) if field else None for field in entry.fields]
        return self._nodes[index]

    def _field(self, reference: int, code: int, position: int) -> int:
        entry = self._entries[reference - 1] if reference else ""
        return entry.fields[position] if isinstance(entry, Record) and entry.code == code else 0

    def file(self, scope: int) -> str:
        if scope not in self._files:
            file = max(self._field(scope, *field) for field in _FILE_FIELDS.items())
            name = self._field(file, MetadataCode.FILE, 1)
            self._files[scope] = str(self._entries[name - 1]) if name else self.path
        return self._files[scope]

    def variable_name(self, index: int) -> str:
        field = partial(self._field, index + 1, MetadataCode.LOCAL_VARIABLE)
        name = field(2 if field(0) & _HAS_NO_TAG else 3)
        return str(self._entries[name - 1]) if name else ""

    def subprogram_location(self, index: int) -> Location:
        line = self._field(index + 1, MetadataCode.SUBPROGRAM, _SUBPROGRAM_LINE)
        return Location(self.file(index + 1), line)
