"""Selects constants, vertex fetches, RAT writes, LDS instructions and barriers."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.backend.vliw import memory_ops as machine
from lanewise.backend.vliw import mir
from lanewise.backend.vliw.memory_ops import Fetch
from lanewise.backend.vliw.mir import Alu, Constant, Part, Placed, Temp, Transfer, Vector
from lanewise.backend.vliw.select.registers import channel_mask, fresh, in_order, scattering
from lanewise.backend.vliw.select.selector import Handlers, Pieces, Selector, as_sources, dwords_of
from lanewise.codeobject.vliw.slots import RETURN_RESOURCE
from lanewise.ir import ops
from lanewise.ir.flags import INVARIANT
from lanewise.ir.nodes import Inst
from lanewise.isa.vliw.control import Flow, RatWrite
from lanewise.isa.vliw.fetch import DATA_FORMAT_NUMBERS, NumberFormat, VertexFetch
from lanewise.isa.vliw.traits import Encoding

_FORMATS = {1: "8", 2: "16", 4: "32", 8: "32_32", 12: "32_32_32", 16: "32_32_32_32"}


def device_effects(inst: Inst) -> tuple[int, int]:
    """What a fetch reads and writes. A volatile one counts as a write, and so keeps its place."""
    reads = mir.GLOBAL * (inst.op.reads and not inst.flags & INVARIANT)
    return reads, mir.GLOBAL * inst.attr.volatile


def wait_for_writes(memories: int) -> Transfer:
    return Transfer(
        "WAIT_ACK", "control", [], [], lambda *_: [Flow("WAIT_ACK")], memories, memories
    )


def _vertex_fetch(s: Selector, how: Fetch, address: Temp, reads: int, writes: int) -> Pieces:
    results = fresh(-(-how.size // 4) or 4)
    has_mega_fetch = s.chip.encoding is not Encoding.CAYMAN

    def build(inputs: Sequence[Placed], outputs: Sequence[Placed]) -> list[VertexFetch]:
        fetch = VertexFetch(
            register=outputs[0].register,
            swizzle=scattering(outputs[0]),
            source=inputs[0].register,
            source_channel=inputs[0].channels[0] or 0,
            resource=how.resource,
            offset=how.offset,
            use_resource_format=not how.size,
            mega_fetch=has_mega_fetch,
            mega_fetch_count=((how.size or 16) - 1) * has_mega_fetch,
        )
        if how.size:
            fetch.data_format = DATA_FORMAT_NUMBERS[_FORMATS[how.size]]
            fetch.number_format = NumberFormat.INT
        return [fetch]

    inputs, outputs = [Vector([address])], [Vector(list(results))]
    s.emit(Transfer("VFETCH", "vertex", inputs, outputs, build, reads, writes))
    return results


def _fetch(s: Selector, inst: Inst) -> Pieces:
    address = s.in_register(s.atom(inst.args[0]))
    return _vertex_fetch(s, inst.attr, address, *device_effects(inst))


def _rat_write(s: Selector, inst: Inst) -> None:
    rat, operation = inst.attr
    index, data = in_order(s, inst.args[:4]), in_order(s, inst.args[4:])
    is_raw, is_pixel = operation == "STORE_RAW", s.module.interface.stage == "fragment"
    mask = channel_mask(data) if is_raw else 0b1111

    def build(inputs: Sequence[Placed], _: Sequence[Placed]) -> list[RatWrite]:
        write = RatWrite(
            "MEM_RAT_CACHELESS" if is_raw else "MEM_RAT",
            operation,
            rat,
            inputs[1].register,
            mask,
            index_register=inputs[0].register,
            acknowledge=True,
            mark=True,
            valid_pixel_mode=is_pixel,
        )
        return [write]

    s.emit(Transfer(operation, "control", [index, data], [], build, mir.LANES, mir.GLOBAL))


def _rat_atomic(s: Selector, inst: Inst) -> Pieces:
    _rat_write(s, inst)
    s.emit(wait_for_writes(mir.GLOBAL | mir.SCRATCH))  # Later reads of scratch rely on it too.
    how, index = Fetch(RETURN_RESOURCE + inst.attr.number, 4), s.in_register(s.atom(inst.args[5]))
    return _vertex_fetch(s, how, index, reads=mir.GLOBAL, writes=0)


def _lds(s: Selector, inst: Inst) -> Pieces:
    opcode, volatile = inst.attr
    part = Part(opcode, None, as_sources([s.atom(arg) for arg in inst.args]))
    if opcode == "LDS_WRITE_REL":
        part.fields["lds_offset"] = 1
    results, writes = fresh(dwords_of(inst.type)), inst.op.writes or volatile
    s.emit(Alu([part], popped=list(results), reads=mir.LDS, writes=mir.LDS * writes))
    return results


def _barrier(s: Selector, _: Inst) -> None:
    if s.module.interface.workgroup_lanes > s.whole.options.wave_size:
        memories = mir.GLOBAL | mir.LDS
        s.emit(Alu([Part("GROUP_BARRIER", None, [], slot=0)], reads=memories, writes=memories))


HANDLERS: Handlers = {
    machine.CACHED: lambda _, inst: (Constant(*inst.attr),),
    machine.FETCH: _fetch,
    machine.RAT_WRITE: _rat_write,
    machine.RAT_ATOMIC: _rat_atomic,
    machine.AWAIT_WRITES: lambda s, _: s.emit(wait_for_writes(mir.GLOBAL | mir.SCRATCH)),
    machine.LDS_READ: _lds,
    machine.LDS_UPDATE: _lds,
    ops.BARRIER: _barrier,
}
