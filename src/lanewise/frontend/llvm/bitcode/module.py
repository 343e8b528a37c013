"""Reads a bitcode file's module block. Function bodies are only located, and read on demand."""

from __future__ import annotations

import struct
from collections import deque
from functools import partial

from lanewise.errors import InputError, Location
from lanewise.frontend.llvm import model, types
from lanewise.frontend.llvm.bitcode import codes
from lanewise.frontend.llvm.bitcode.bitstream import Bitstream, Block, Record
from lanewise.frontend.llvm.bitcode.codes import BlockId, ModuleCode
from lanewise.frontend.llvm.bitcode.instructions import BodyReader
from lanewise.frontend.llvm.bitcode.metadata import Metadata
from lanewise.frontend.llvm.bitcode.tables import (
    FUNCTION_SLOT,
    TypeTable,
    add_constants,
    attribute_group,
)
from lanewise.frontend.llvm.model import Attributes, Function, GlobalVariable, Module, Value

_MAGIC, _WRAPPER_MAGIC = b"BC\xc0\xde", b"\xde\xc0\x17\x0b"
_WRAPPER = struct.Struct("<8xII")
_STRING_TABLE_VERSION = 2


def is_bitcode(data: bytes) -> bool:
    return data.startswith((_MAGIC, _WRAPPER_MAGIC))


def read_module(data: bytes, path: str) -> Module:
    base = 0
    if data.startswith(_WRAPPER_MAGIC) and len(data) >= _WRAPPER.size:
        base, size = _WRAPPER.unpack_from(data)
        data = data[base : base + size]
    if not data.startswith(_MAGIC):
        raise InputError("this is not LLVM bitcode: its magic number is wrong", Location(path))
    return ModuleReader(Bitstream(data, path, base)).read()


class ModuleReader:
    def __init__(self, stream: Bitstream, table: TypeTable | None = None) -> None:
        self.stream = stream
        self.module = Module(stream.path)
        self.types = TypeTable() if table is None else table
        self.values: list[Value] = []
        self.metadata = Metadata(stream.path, self.values)
        self.scopes = ["singlethread", ""]
        self._strings: bytes | None = None
        self._version = 0
        self._groups: dict[int, list[int]] = {}
        self._lists: list[list[int]] = [[]]
        self._decoded_lists: dict[int, dict[int, Attributes]] = {}
        self._without_body: deque[Function] = deque()
        self._targets: list[tuple[GlobalVariable | model.Expression, int]] = []

    def read(self) -> Module:
        blocks = {block.id: block for block in reversed(self.stream.top_level())}
        if BlockId.MODULE not in blocks:
            raise self.stream.damaged("there is no module", 8 * len(self.stream.data))
        position = 0
        try:
            if BlockId.STRINGS in blocks:
                self._strings = self.stream.records(blocks[BlockId.STRINGS])[0].blob
            for entry in self.stream.read(blocks[BlockId.MODULE]):
                if isinstance(entry, Block):
                    position = entry.start
                    self._block(entry)
                else:
                    position = entry.position
                    self._record(entry)
            self._finish()
        except model.MALFORMED:
            raise self.stream.damaged("a record of the module makes no sense", position) from None
        return self.module

    def attribute_list(self, number: int) -> dict[int, Attributes]:
        """By slot. Groups are decoded late, since they may come before the types they name."""
        if number not in self._decoded_lists:
            groups = [self._groups[group] for group in self._lists[number]]
            decoded = {slot: attribute_group(fields, self.types) for slot, *fields in groups}
            self._decoded_lists[number] = decoded
        return self._decoded_lists[number]

    def _block(self, block: Block) -> None:
        records = partial(self.stream.records, block)
        match block.id:
            case BlockId.FUNCTION:
                function = self._without_body.popleft()
                function.read_body = lambda: BodyReader(self, function).read(block)
            case BlockId.TYPES:
                for record in records():
                    self.types.add(record)
            case BlockId.ATTRIBUTE_GROUPS:
                self._groups = {record.fields[0]: record.fields[1:] for record in records()}
            case BlockId.ATTRIBUTE_LISTS:
                self._lists += [record.fields for record in records()]
            case BlockId.CONSTANTS:
                add_constants(records(), self.types, self.values)
            case BlockId.METADATA | BlockId.METADATA_KINDS:
                self.metadata.add(records())
            case BlockId.SYNC_SCOPES:
                self.scopes = [record.text() for record in records()]
            case BlockId.VALUE_NAMES if self._version < _STRING_TABLE_VERSION:
                for record in records():
                    value = self.values[record.fields[0]]
                    assert isinstance(value, Function | GlobalVariable | model.Expression)
                    value.name = record.text(1 if record.code == 1 else 2)

    def _record(self, record: Record) -> None:
        match record.code:
            case ModuleCode.VERSION:
                self._version = record.fields[0]
            case ModuleCode.TRIPLE:
                self.module.triple = record.text()
            case ModuleCode.DATA_LAYOUT:
                self.module.layout = types.DataLayout(record.text())
            case ModuleCode.VARIABLE:
                self._variable(*self._named(record))
            case ModuleCode.FUNCTION:
                self._function(*self._named(record))
            case ModuleCode.ALIAS:
                _, space, target = self._named(record)[1][:3]
                self.values.append(alias := model.Expression("bitcast", types.pointer(space)))
                self._targets.append((alias, target))

    def _named(self, record: Record) -> tuple[str, list[int]]:
        if self._version < _STRING_TABLE_VERSION:
            return "", record.fields
        if self._strings is None:
            raise self.stream.damaged("the table of names is missing", 8 * len(self.stream.data))
        start, size, *fields = record.fields
        return self._strings[start : start + size].decode(errors="replace"), fields

    def _variable(self, name: str, fields: list[int]) -> None:
        type, packed, initializer, _, align = fields[:5]
        if packed & 2:
            pointer, contents = types.pointer(packed >> 2), self.types[type]
        else:
            pointer, contents = self.types[type], self.types.pointee(type)
        variable = GlobalVariable(pointer, name, contents, bool(packed & 1), codes.alignment(align))
        self.values.append(variable)
        if initializer:
            self._targets.append((variable, initializer - 1))

    def _function(self, name: str, fields: list[int]) -> None:
        type, convention, is_declaration, _, attribute_list = fields[:5]
        signature, slots = self.types.pointee(type), self.attribute_list(attribute_list)
        attributes = dict(slots.get(FUNCTION_SLOT, {}))
        if is_kernel := convention in codes.KERNEL_CONVENTIONS:
            attributes[codes.KERNEL_CONVENTIONS[convention]] = True
        parameters = [slots.get(slot, {}) for slot in range(1, len(signature.members))]
        function = Function(types.pointer(0), name, signature, is_kernel, attributes, parameters)
        self.values.append(function)
        self.module.functions.append(function)
        if not is_declaration:
            self._without_body.append(function)

    def _finish(self) -> None:
        if self._without_body:
            raise ValueError("a function has no body")
        for value, target in self._targets:
            if isinstance(value, GlobalVariable):
                value.initializer = self.values[target]
            else:
                value.operands = [self.values[target]]
        for name in model.NAMED_METADATA:
            nodes = self.metadata.named.get(name, [])
            self.module.named_metadata[name] = [self.metadata.operand(index) for index in nodes]
