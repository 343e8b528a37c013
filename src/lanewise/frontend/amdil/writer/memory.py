"""Bindings and variables, and the loads, stores and atomics on them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import count

from lanewise.frontend.amdil.annotations import format_annotation
from lanewise.frontend.amdil.declarations import SHAPES
from lanewise.frontend.amdil.forms import ATOMICS
from lanewise.frontend.amdil.writer.text import Cell, Text, cannot, dwords
from lanewise.frontend.registers.program import REGISTER_BYTES
from lanewise.frontend.spirv.layouts import size_of
from lanewise.interface import Binding, Kind
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Fence, Scope, Space, Variable
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B8, B16, Type

Writer = Callable[[Text, Inst], None]

_LARGEST_CONSTANT_BUFFER = 4096  # Registers.
# An indexed array has one dword in each register, since IL cannot index the components.
_ARRAYS = {Space.PRIVATE: "x0", Space.CONSTANT: "x1"}
_SIZES = {B8: "byte", B16: "short"}
_ATOMICS = {name: name for name in ATOMICS} | {"smin": "min", "smax": "max"}
_ATOMICS |= {"exchange": "xchg", "compare_exchange": "cmp_xchg"}


def declare_storage(text: Text) -> None:
    numbers = {file: count() for file in ("cb", "uav", "i", "s")}
    for position, binding in enumerate(text.module.interface.bindings):
        file, declaration = _declaration(binding)
        if file:
            text.registers_of_bindings[position] = file, (number := next(numbers[file]))
            text.declare(format_annotation(f"{file}{number}", binding))
            if declaration:
                text.declare(declaration.format(number))
        elif binding.used:
            what = "an array of descriptors" if binding.count else f"a {binding.kind} argument"
            raise cannot(f"'{binding.name}', which is {declaration or what}")
    for space in (Space.SHARED, Space.PRIVATE, Space.CONSTANT):
        variables = [*text.module.variables, *text.module.entry.variables]
        _declare_space(text, space, [it for it in variables if it.space is space])


def _declaration(binding: Binding) -> tuple[str, str]:
    """The register file, which is empty if there is none, and a line that lacks the number."""
    kind, writable = binding.kind, binding.writable
    if binding.count is not None:
        return "", ""
    if kind in (Kind.CONSTANT_BUFFER, Kind.VALUE):
        size = size_of(binding.layout) if binding.layout else binding.size * (kind is Kind.VALUE)
        return "cb", f"dcl_cb cb{{}}[{-(-size // REGISTER_BYTES) or _LARGEST_CONSTANT_BUFFER}]"
    if kind is Kind.STORAGE_BUFFER:
        return "uav", "dcl_raw_uav_id({})"
    if binding.image is None:
        return "s" * (kind is Kind.SAMPLER), ""
    shape = replace(binding.image, texel="", format="")
    type = next((name for name, it in SHAPES.items() if it == shape), None)
    if type is None:
        return "", "a multisampled image"
    texel = {"int": "sint"}.get(binding.image.texel, binding.image.texel or "unknown")
    formats = "".join(f"_fmt{letter}({texel})" for letter in ("x" if writable else "xyzw"))
    file, name = ("uav", "uav") if writable else ("i", "resource")
    return file, f"dcl_{name}_id({{}})_type({type}){formats}"


def _declare_space(text: Text, space: Space, variables: list[Variable]) -> None:
    end = 0
    for variable in variables:
        text.offsets[variable] = start = -(-end // REGISTER_BYTES) * REGISTER_BYTES
        end = start + -(-variable.size // 4) * 4
        contents = variable.contents or b""
        for at in range(0, len(contents), 4):
            word = text.literal(int.from_bytes(contents[at : at + 4], "little"))
            text.emit(f"mov {_ARRAYS[space]}[{(start + at) // 4}].x___, {word}")
    if end and space is Space.SHARED:
        text.declare(f"dcl_lds_id(1) {end}")
    elif end > 4 * _LARGEST_CONSTANT_BUFFER:
        raise cannot(f"{end:,} bytes of {space} arrays")
    elif end:
        text.declare(f"dcl_indexed_temp_array {_ARRAYS[space]}[{end // 4}]")


def register_of(text: Text, handle: Value) -> tuple[str, int]:
    """The register of the one binding that a handle or a buffer's pointer can come from."""
    found, seen, pending = set(), {handle}, [handle]
    while pending:
        value = pending.pop()
        if isinstance(value, Inst) and value.op is ops.RESOURCE:
            found.add(value.attr.binding)
        sources = [it for it in value.args if it.type is handle.type and it not in seen]
        seen.update(sources)
        pending += sources
    if len(found) != 1:
        raise cannot("a choice between resources at run time")
    return text.registers_of_bindings[found.pop()]


def _address(text: Text, pointer: Value, offset: int) -> Cell:
    if pointer.op in (ops.RESOURCE, ops.ADDRESS) or isinstance(pointer, Const):
        return text.literal(_base(text, pointer) + offset)
    address = text.cell(pointer).part(0)
    if offset:
        moved = text.temporary()
        text.emit(f"iadd {moved:d}, {address}, {text.literal(offset)}")
        return moved
    return address


def _base(text: Text, pointer: Value) -> int:
    if isinstance(pointer, Inst) and pointer.op is ops.ADDRESS:
        return text.offsets[pointer.attr]
    return pointer.bits if isinstance(pointer, Const) else 0


def _memory(text: Text, inst: Inst, element: Type) -> tuple[str, int, int]:
    """The register file and number, and the offset from the pointer within that."""
    access: Access = inst.attr
    if access.align < min(element.size, 4):
        raise cannot("an unaligned access")
    if access.volatile or (access.scope is Scope.DEVICE and inst.op is not ops.ATOMIC):
        raise cannot("a coherent or volatile access")
    if access.space is Space.BUFFER:
        return *register_of(text, inst.args[0]), access.offset
    if access.space is Space.SHARED:
        return "lds", 1, access.offset
    if access.space in _ARRAYS:
        return _ARRAYS[access.space], 0, access.offset
    if access.space is Space.ARGUMENT:
        bindings = text.module.interface.bindings
        values = [at for at, it in enumerate(bindings) if it.kind is Kind.VALUE and it.used]
        if isinstance(inst.args[0], Const):
            start = inst.args[0].bits + access.offset
            end = start + inst.type.size
            values = [at for at in values if 0 < end - bindings[at].offset <= bindings[at].size]
            values = [at for at in values if bindings[at].offset <= start]
        if len(values) == 1:
            return *text.registers_of_bindings[values[0]], access.offset - bindings[
                values[0]
            ].offset
    raise cannot(f"this access to {access.space} memory")


def _row(text: Text, file: str, pointer: Value, offset: int, shift: int) -> str:
    if pointer.op in (ops.RESOURCE, ops.ADDRESS) or isinstance(pointer, Const):
        return f"{file}[{_base(text, pointer) + offset >> shift}]"
    row, address = text.temporary(), _address(text, pointer, offset)
    text.emit(f"ushr {row:d}, {address}, {text.literal(shift)}")
    return f"{file}[{row.register}.x]"


def _load_constant(text: Text, inst: Inst, file: str, offset: int, position: int) -> None:
    """One dword. Where its component is not known, all four are loaded and one is chosen."""
    pointer, result, offset = inst.args[0], text.dword(inst, position), offset + 4 * position
    row = _row(text, file, pointer, offset, 4)
    if pointer.op is ops.RESOURCE or isinstance(pointer, Const):
        text.emit(f"mov {result:d}, {Cell(row, (_base(text, pointer) + offset) // 4 % 4)}")
    elif inst.attr.align >= REGISTER_BYTES and inst.attr.space is Space.BUFFER:
        text.emit(f"mov {result:d}, {Cell(row, position % 4)}")
    else:
        address, bit, half = _address(text, pointer, offset), text.temporary(), text.temporary(2)
        text.emit(
            f"iand {bit:d}, {address}, {text.literal(8)}",
            f"cmov_logical {half:d}, {bit}, {Cell(row, 2, 2)}, {Cell(row, 0, 2)}",
            f"iand {bit:d}, {address}, {text.literal(4)}",
            f"cmov_logical {result:d}, {bit}, {half:hi}, {half:lo}",
        )


def _load(text: Text, inst: Inst) -> None:
    element, pointer = (inst.type.members or [inst.type])[0], inst.args[0]
    file, number, offset = _memory(text, inst, element)
    total = dwords(inst.type)
    if element in _SIZES:
        name = _narrow(file, number, "load", element)
        for at in range(total):
            address = _address(text, pointer, offset + at * element.size)
            text.emit(f"{name} {text.dword(inst, at):d}, {address}")
    elif file == "cb":
        for at in range(total):
            _load_constant(text, inst, f"cb{number}", offset, at)
    elif file in _ARRAYS.values():
        for at in range(total):
            row = _row(text, file, pointer, offset + 4 * at, 2)
            text.emit(f"mov {text.dword(inst, at):d}, {row}.xxxx")
    else:
        for at in range(0, total, 4):
            result = text.dword(inst, at, min(total - at, 4))
            address = _address(text, pointer, offset + 4 * at)
            if file == "lds":
                text.emit(f"lds_load_vec_id(1) {result:d}, {address}, {text.literal(0)}")
            else:
                text.emit(f"uav_raw_load_id({number}) {result:d}, {address}")


def _store(text: Text, inst: Inst) -> None:
    pointer, *values = inst.args
    element = values[0].type
    file, number, offset = _memory(text, inst, element)
    cells = [text.cell(value).part(at) for value in values for at in range(dwords(element))]
    if element in _SIZES:
        name = _narrow(file, number, "store", element)
        for at, cell in enumerate(cells):
            text.emit(f"{name} {_address(text, pointer, offset + at * element.size)}, {cell}")
    elif file in _ARRAYS.values():
        for at, cell in enumerate(cells):
            text.emit(f"mov {_row(text, file, pointer, offset + 4 * at, 2)}.x___, {cell}")
    else:
        for at in range(0, len(cells), 4):
            data, address = (
                text.gather(cells[at : at + 4]),
                _address(text, pointer, offset + 4 * at),
            )
            mask = f"{Cell('mem', 0, data.count):d}"
            if file == "lds":
                text.emit(f"lds_store_vec_id(1) {mask}, {address}, {text.literal(0)}, {data}")
            else:
                text.emit(f"uav_raw_store_id({number}) {mask}, {address}, {data}")


def _narrow(file: str, number: int, verb: str, element: Type) -> str:
    if file == "lds":
        return f"lds_{verb}_{'u' * (verb == 'load')}{_SIZES[element]}_id(1)"
    if file != "uav":
        raise cannot(f"a {element.bits}-bit {verb} of constant or private memory")
    return f"uav_arena_{verb}_id({number})_size({_SIZES[element]})"


def write_atomic(
    text: Text, inst: Inst, file: str, number: int, address: Cell, data: list[Value]
) -> None:
    name = _ATOMICS.get(inst.attr.operation)
    if name is None or dwords(inst.type) > 1 or file not in ("uav", "lds"):
        raise cannot(f"an atomic {inst.attr.operation} on {inst.type}")
    values = ", ".join(f"{text.cell(it)}" for it in (data[::-1] if file == "uav" else data))
    if inst.users or "xchg" in name:
        text.emit(f"{file}_read_{name}_id({number}) {text.cell(inst):d}, {address}, {values}")
    else:
        text.emit(f"{file}_{name}_id({number}) {address}, {values}")


def _atomic(text: Text, inst: Inst) -> None:
    file, number, offset = _memory(text, inst, inst.type)
    write_atomic(text, inst, file, number, _address(text, inst.args[0], offset), inst.args[1:])


def _fence(text: Text, inst: Inst) -> None:
    fence: Fence = inst.attr
    text.emit("fence" + "_lds" * fence.shared + "_memory" * fence.device)


WRITERS: dict[Op, Writer] = {
    ops.RESOURCE: lambda text, inst: None,
    ops.ADDRESS: lambda text, inst: None,
    ops.LOAD: _load,
    ops.STORE: _store,
    ops.ATOMIC: _atomic,
    ops.FENCE: _fence,
    ops.BARRIER: lambda text, inst: text.emit("fence_threads"),
}
