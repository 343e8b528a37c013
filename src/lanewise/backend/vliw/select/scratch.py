"""Selects a lane's private memory: arrays in registers, and rows of scratch."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.backend.vliw import memory_ops as machine
from lanewise.backend.vliw.mir import (
    SCRATCH,
    Alu,
    Literal,
    Operation,
    Part,
    Placed,
    Source,
    Temp,
    Transfer,
    Vector,
)
from lanewise.backend.vliw.prepare.rows import ROW_BYTES
from lanewise.backend.vliw.select.memory import wait_for_writes
from lanewise.backend.vliw.select.registers import channel_mask, fresh, in_order, scattering
from lanewise.backend.vliw.select.selector import Handlers, Pieces, Selector
from lanewise.backend.vliw.state import Compilation
from lanewise.ir.nodes import Inst, Undef
from lanewise.isa.vliw.control import MemoryWrite
from lanewise.isa.vliw.fetch import MemoryRead
from lanewise.isa.vliw.traits import Encoding


def spill(whole: Compilation, offset: int, temp: Temp) -> list[Operation]:
    """Each temporary has a row to itself."""
    return [_write(whole, offset // ROW_BYTES, [], Vector([temp], swizzled=False))]


def reload(whole: Compilation, offset: int, temp: Temp) -> list[Operation]:
    waits = [wait_for_writes(SCRATCH)] if _reads_by_fetch(whole) else []
    return [*waits, _read(whole, offset // ROW_BYTES, [], [temp])]


def reads_back_fixed_rows(whole: Compilation) -> bool:
    """Whether the program fetches a row at a constant place, which a checker can follow."""
    return _reads_by_fetch(whole) and any(
        inst.op is machine.SCRATCH_READ and not isinstance(inst.args[0], Inst)
        for inst in whole.module.entry.instructions()
    )


def _reads_by_fetch(whole: Compilation) -> bool:
    """R600 reads with an instruction of the control-flow program, in order with the writes."""
    traits = whole.options.target.vliw
    return traits is not None and traits.encoding is not Encoding.R600


def _last_row(whole: Compilation) -> int:
    """Spilling adds rows, so this is asked only when the instructions are built."""
    return whole.kernel.scratch_bytes // ROW_BYTES - 1


def _moving(whole: Compilation, row: int, index: Sequence[Placed], data: Placed) -> MemoryWrite:
    return MemoryWrite(
        register=data.register,
        mask=sum(1 << channel for channel in data.channels if channel is not None),
        array_base=row,
        array_size=_last_row(whole),
        indexed=bool(index),
        index_register=index[0].register if index else 0,
    )


def _write(whole: Compilation, row: int, index: list[Vector], data: Vector) -> Transfer:
    def build(inputs: Sequence[Placed], _: Sequence[Placed]) -> list[MemoryWrite]:
        write = _moving(whole, row, inputs[1:], inputs[0])
        write.acknowledge = _reads_by_fetch(whole)
        write.mark = whole.options.target.vliw is not None and whole.options.target.vliw.has_compute
        return [write]

    return Transfer("MEM_SCRATCH", "control", [data, *index], [], build, writes=SCRATCH)


def _read(whole: Compilation, row: int, index: list[Vector], temps: Sequence[Temp]) -> Transfer:
    def by_control(inputs: Sequence[Placed], outputs: Sequence[Placed]) -> list[MemoryWrite]:
        read = _moving(whole, row, inputs, outputs[0])
        read.acknowledge = True
        return [read]

    def by_fetch(inputs: Sequence[Placed], outputs: Sequence[Placed]) -> list[MemoryRead]:
        read = MemoryRead(register=outputs[0].register, swizzle=scattering(outputs[0]))
        read.array_base, read.array_size = row, _last_row(whole)
        for register, (channel, *_) in inputs:
            read.indexed, read.source, read.source_channel = True, register, channel or 0
        return [read]

    if _reads_by_fetch(whole):
        index = [Vector(vector.temps) for vector in index]
        return Transfer("READ_SCRATCH", "vertex", index, [Vector(list(temps))], by_fetch, SCRATCH)
    results = Vector(list(temps), swizzled=False)
    return Transfer("MEM_SCRATCH", "control", index, [results], by_control, SCRATCH)


def _row_and_index(s: Selector, inst: Inst) -> tuple[int, list[Vector]]:
    index = s.atom(inst.args[0])
    if isinstance(index, Literal):
        return min(inst.attr.first + index.bits & 0xFFFFFFFF, _last_row(s.whole)), []
    return inst.attr.first, [in_order(s, inst.args[:1])]


def _scratch_read(s: Selector, inst: Inst) -> Pieces:
    results = fresh(4)
    s.emit(_read(s.whole, *_row_and_index(s, inst), results))
    return results


def _scratch_write(s: Selector, inst: Inst) -> None:
    if channel_mask(data := in_order(s, inst.args[1:])):
        s.emit(_write(s.whole, *_row_and_index(s, inst), data))


def _element(s: Selector, inst: Inst) -> tuple[Temp, int, Temp | None]:
    column, first, _ = inst.attr
    if column not in s.arrays:
        s.arrays[column] = Temp(column.name, column.length)
        s.arrays[column].channel = column.channel
    index = s.atom(inst.args[0])
    if isinstance(index, Literal):
        return s.arrays[column], min(first + index.bits, column.length - 1), None
    return s.arrays[column], first, s.in_register(index)


def _array_read(s: Selector, inst: Inst) -> Pieces:
    (array, element, index), result = _element(s, inst), Temp()
    _move(s, Part("MOV", result, [Source(array, element=element)]), index)
    return (result,)


def _array_write(s: Selector, inst: Inst) -> None:
    if not isinstance(inst.args[1], Undef):
        array, element, index = _element(s, inst)
        _move(s, Part("MOV", array, [Source(s.atom(inst.args[1]))], element=element), index)


def _move(s: Selector, part: Part, index: Temp | None) -> None:
    """Moves with one index share a packet, or AR would be loaded again for each column."""
    last = s.operations[-1] if s.operations else None
    if index and isinstance(last, Alu) and last.index is index:
        parts = [*last.parts, part]
        kinds, channels = zip(*map(_column_of, parts), strict=True)
        if len(set(kinds)) == 1 and len(set(channels)) == len(parts):
            for each, channel in zip(parts, channels, strict=True):
                each.slot = channel
            last.parts = parts
            return
    s.emit(Alu([part], index))


def _column_of(move: Part) -> tuple[bool, int]:
    """Whether it writes its array, and the array's channel."""
    if move.result and move.result.is_array:
        return True, move.result.channel
    assert isinstance(move.sources[0].value, Temp)
    return False, move.sources[0].value.channel


HANDLERS: Handlers = {
    machine.SCRATCH_READ: _scratch_read,
    machine.SCRATCH_WRITE: _scratch_write,
    machine.ARRAY_READ: _array_read,
    machine.ARRAY_WRITE: _array_write,
}
