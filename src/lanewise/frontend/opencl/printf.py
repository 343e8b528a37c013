"""printf, in ROCm's form: the kernel appends a record to a buffer, and the host formats it.

The buffer starts with the bytes used and its capacity. A record is the number of its format,
then each argument padded to whole words. A string argument is copied into the record.
"""

from __future__ import annotations

import re
import struct

from lanewise.errors import UnsupportedError
from lanewise.frontend.opencl.call import Call, padded
from lanewise.frontend.opencl.memory import Place, argument_place, atomic, counted_loop
from lanewise.interface import Binding, Kind
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Scope, Space
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Inst, Value, const
from lanewise.ir.types import B8, B32, B64

_HEADER_BYTES = 8
_CHOSEN_STRING_BYTES = 256  # The room for a string that is known only when the kernel runs.
_CONVERSION = re.compile(r"%[^%a-zA-Z]*(?:v\d+)?[hl]*([%a-zA-Z])")


def _literal(pointer: Value) -> bytes | None:
    offset = 0
    while pointer.op is ops.PTRADD and isinstance(pointer.args[1], Const):
        offset += pointer.args[1].signed
        pointer = pointer.args[0]
    if not isinstance(pointer, Inst) or pointer.op is not ops.ADDRESS or not pointer.attr.contents:
        return None
    return bytes(pointer.attr.contents[offset:]).partition(b"\0")[0]


def _fields(call: Call, text: str) -> list[list[Value] | Place]:
    """For each argument, its values in the record, or else where its string is."""
    conversions = [letter for letter in _CONVERSION.findall(text) if letter != "%"]
    fields: list[list[Value] | Place] = []
    for index, letter in zip(range(1, len(call.args)), conversions, strict=False):
        if letter != "s" or call.spaces[index] is None:
            fields.append(call.args[index])
        elif (string := _literal(call.scalar(index))) is None:
            fields.append(call.place(index, 1))
        else:
            words = struct.iter_unpack("<I", string + bytes(4 - len(string) % 4))
            fields.append([const(B32, word) for (word,) in words])
    return fields


def _size(field: list[Value] | Place, is_vector: bool) -> int:
    if isinstance(field, Place):
        return _CHOSEN_STRING_BYTES
    return max(field[0].type.size * (padded(len(field)) if is_vector else len(field)), 4)


def _copy_string(b: Builder, target: Place, source: Place) -> None:
    """The reading position stops at the terminator, which then fills the rest."""
    last = _CHOSEN_STRING_BYTES - 1
    with counted_loop(b, const(B32, 0), const(B32, last), const(B32, 1)) as index:
        position = index.block.add_phi(B32, [const(B32, 0)])
        (byte,) = source.indexed(b, position, 1).load(b, B8)
        target.indexed(b, index, 1).store(b, byte)
        position.add_arg(b(ops.IADD, position, b.resize(b(ops.INE, byte, 0), B32)))
    target.at(last).store(b, const(B8, 0))


def _register(call: Call, text: str, sizes: list[int]) -> int:
    formats = call.kernel.module.interface.printf_formats
    escaped = text.replace("\\", "\\\\").replace("\n", "\\n")
    formats.append(":".join(map(str, [len(formats) + 1, len(sizes), *sizes, escaped])))
    return len(formats)


def printf(call: Call) -> list[Value]:
    b, literal = call.b, _literal(call.scalar(0))
    if literal is None:
        raise UnsupportedError("printf's format must be a string literal")
    text = literal.decode(errors="replace")
    fields = _fields(call, text)
    sizes = [_size(field, field is arg) for field, arg in zip(fields, call.args[1:], strict=False)]
    binding = call.kernel.implicit_binding(Binding("printf.buffer", Kind.PRINTF, writable=True))
    (address,) = argument_place(binding).load(b, B64)
    buffer, length = Place(address, Access(Space.GLOBAL)), 4 + sum(sizes)
    counter = Place(address, Access(Space.GLOBAL, scope=Scope.DEVICE))
    start = atomic(b, counter, "add", const(B32, length))
    fits = b(ops.ULE, b(ops.UADD_SAT, start, _HEADER_BYTES + length), *buffer.at(4).load(b, B32))
    write, done = b.function.new_block("printf"), b.function.new_block("printed")
    b.branch(fits, write, done)
    b.at_end(write)
    record = Place(b.ptradd(address, b.resize(start, B64)), buffer.access).at(_HEADER_BYTES)
    record.store(b, const(B32, _register(call, text, sizes)))
    offset = 4
    for field, size in zip(fields, sizes, strict=True):
        if isinstance(field, Place):
            _copy_string(b, record.at(offset), field)
        else:
            record.at(offset).store(b, *field)
        offset += size
    b.jump(done)
    return [b.at_end(done)(ops.SELECT, fits, const(B32, 0), -1)]
