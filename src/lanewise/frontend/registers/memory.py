"""Raw and structured buffers, shared memory, atomics and barriers."""

from __future__ import annotations

from functools import partial

from lanewise.errors import InputError
from lanewise.frontend.opencl.memory import Place, atomic, barrier, fence
from lanewise.frontend.registers.machine import (
    Machine,
    Operation,
    load_components,
    store_components,
)
from lanewise.frontend.registers.ports import ZERO
from lanewise.frontend.registers.program import XYZW, Instruction, Operand, View
from lanewise.frontend.registers.storage import advance
from lanewise.frontend.registers.textures import Texture, with_status
from lanewise.interface import Binding
from lanewise.ir import ops
from lanewise.ir.attributes import Scope, Space
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B32

ATOMICS = {
    "iadd": "add",
    "and": "and",
    "or": "or",
    "xor": "xor",
    "imin": "smin",
    "imax": "smax",
    "umin": "umin",
    "umax": "umax",
}


def locate(m: Machine, memory: Operand, view: View, address: list[Value], align: int = 4) -> Place:
    """`address` is a structure's index and an offset in it, or only an offset for raw memory."""
    if len(address) != 1 + bool(view.stride):
        kind = "structured" if view.stride else "raw"
        raise InputError(f"{view.storage.name} is {kind} memory, which this cannot address")
    place = m.storage.start(view, m.element(memory, view))
    if view.stride:
        place = advance(m.b, place, address[0], view.stride)
    return advance(m.b, place, address[-1], 1, align)


def _is_typed(view: View) -> bool:
    return isinstance(view.storage, Binding) and view.storage.image is not None


def load_from(m: Machine, inst: Instruction, place: Place) -> None:
    """The last operand is the memory, whose swizzle picks from the four dwords at `place`."""
    memory = inst.operands[-1]
    components = [XYZW.index(memory.swizzle[at]) for at in inst.operands[0].written]
    loaded = load_components(m.b, place, components, m.storage.view(memory).read_only)
    m.result(inst, [loaded[at] for at in components])


def _load(m: Machine, inst: Instruction) -> None:
    _, *address, memory = inst.operands
    load_from(m, inst, locate(m, memory, m.storage.view(memory), [m.first(it) for it in address]))


def _store(m: Machine, inst: Instruction) -> None:
    memory, *address, data = inst.operands
    view = m.storage.view(memory, writes=True)
    place = locate(m, memory, view, [m.first(it) for it in address])
    store_components(m.b, place, m.masked(memory, m.read(data, memory.written, floats=True)))


def _atomic(operation: str, gives_old: bool, m: Machine, inst: Instruction) -> None:
    memory, address, *sources = inst.operands[gives_old:]
    view, data = m.storage.view(memory, writes=True), [m.first(it) for it in sources]
    if _is_typed(view):
        old = Texture(m, memory, writes=True).atomic(address, operation, data)
    else:
        pointer, access = locate(m, memory, view, m.read(address, (0, 1) if view.stride else (0,)))
        scope = Scope.WORKGROUP if access.space is Space.SHARED else Scope.DEVICE
        aligned = access._replace(scope=scope, align=4)  # Any other address is undefined.
        old = atomic(m.b, Place(pointer, aligned), operation, *data)
    if gives_old:
        m.broadcast(inst, old)


def atomic_operation(operation: str, gives_old: bool) -> Operation:
    count = 3 + gives_old + (operation == "compare_exchange")
    return Operation(count, partial(_atomic, operation, gives_old))


def _count(step: int, m: Machine, inst: Instruction) -> None:
    """An increment gives the old count, and a decrement the new one."""
    memory = inst.operands[1]
    counter = m.storage.counter(m.storage.view(memory))
    pointer, access = m.storage.start(counter, m.element(memory, counter))
    old = atomic(m.b, Place(pointer, access._replace(scope=Scope.DEVICE)), "add", const(B32, step))
    m.broadcast(inst, old if step > 0 else m.b(ops.IADD, old, step))


def _buffer_size(m: Machine, inst: Instruction) -> None:
    memory = inst.operands[1]
    view = m.storage.view(memory)
    if _is_typed(view):
        size = Texture(m, memory).sizes(ZERO)[0]
    else:
        m.storage.binding(view)
        size = m.b(ops.BUFFER_SIZE, m.storage.start(view, m.element(memory, view)).pointer)
        size = m.b(ops.UDIV, size, view.stride) if view.stride else size
    m.broadcast(inst, size)


def _synchronize(m: Machine, inst: Instruction) -> None:
    controls = inst.controls
    scope = Scope.DEVICE if "uglobal" in controls else Scope.WORKGROUP
    shared, device = "g" in controls, "uglobal" in controls or "ugroup" in controls
    if "t" not in controls:
        fence(m.b, "acq_rel", scope, shared, device)
    elif m.module.interface.stage == "compute":
        barrier(m.b, scope, shared, device)
    else:
        raise InputError("only a compute shader can wait for its group")


OPERATIONS: dict[str, Operation] = {
    "ld_raw": Operation(3, _load),
    "ld_structured": Operation(4, _load),
    "ld_raw_s": with_status(Operation(3, _load)),
    "ld_structured_s": with_status(Operation(4, _load)),
    "store_raw": Operation(3, _store),
    "store_structured": Operation(4, _store),
    **{f"atomic_{name}": atomic_operation(it, False) for name, it in ATOMICS.items()},
    **{f"imm_atomic_{name}": atomic_operation(it, True) for name, it in ATOMICS.items()},
    "atomic_cmp_store": atomic_operation("compare_exchange", False),
    "imm_atomic_cmp_exch": atomic_operation("compare_exchange", True),
    "imm_atomic_exch": atomic_operation("exchange", True),
    "imm_atomic_alloc": Operation(2, partial(_count, 1)),
    "imm_atomic_consume": Operation(2, partial(_count, -1)),
    "bufinfo": Operation(2, _buffer_size),
    "sync": Operation(0, _synchronize),
}
