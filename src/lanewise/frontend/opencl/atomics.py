"""The atomics of OpenCL 1.2 and 2.0, fences and barriers.

An order, a scope or a set of fence flags that is not a constant counts as the strongest.
"""

from __future__ import annotations

from functools import partial

from lanewise.frontend.opencl.call import Builtin, Call
from lanewise.frontend.opencl.memory import Place, atomic, barrier, fence, ordered
from lanewise.frontend.opencl.pointers import LOCAL_FENCE
from lanewise.ir import ops
from lanewise.ir.attributes import Scope, Space
from lanewise.ir.nodes import Inst, Value, const
from lanewise.ir.types import B32, BY_WIDTH

_ORDERINGS = {0: "monotonic", 2: "acquire", 3: "release", 4: "acq_rel"}
_SCOPES = {0: Scope.LANE, 1: Scope.WORKGROUP, 4: Scope.WAVE}
_ARITHMETIC = ("add", "sub", "and", "or", "xor", "min", "max")


def _ordering(call: Call, index: int) -> str:
    number = call.constant(index)
    return "seq_cst" if number is None else _ORDERINGS.get(number, "seq_cst")


def _scope(call: Call, index: int, default: Scope = Scope.DEVICE) -> Scope:
    if index >= len(call.args):
        return default
    number = call.constant(index)
    return Scope.DEVICE if number is None else _SCOPES.get(number, Scope.DEVICE)


def _object(call: Call, scope: Scope) -> Place:
    pointer, access = call.place(0, call.parameters[0].bits // 8)
    widest = Scope.WORKGROUP if access.space is Space.SHARED else Scope.DEVICE
    return Place(pointer, access._replace(scope=max(min(scope, widest), Scope.WAVE)))


def _modify(call: Call, scope: Scope, operation: str, *values: Value) -> Value:
    if operation in ("min", "max"):
        operation = {"int": "s", "uint": "u", "float": "f"}[call.kind] + operation
    elif call.kind == "float" and operation in ("add", "sub"):
        operation, values = "fadd", values if operation == "add" else (call.b(ops.FNEG, *values),)
    return atomic(call.b, _object(call, scope), operation, *values)


def _relaxed(operation: str, call: Call) -> list[Value]:
    values = [arg[0] for arg in call.args[1:]] or [const(call.result[0], 1)]
    return [_modify(call, Scope.DEVICE, operation, *values)]


def _fetch(operation: str, call: Call) -> list[Value]:
    with ordered(call.b, _ordering(call, 2), scope := _scope(call, 3)):
        return [_modify(call, scope, operation, call.scalar(1))]


def _load(call: Call) -> list[Value]:
    with ordered(call.b, _ordering(call, 1), scope := _scope(call, 2), writes=False):
        return _object(call, scope).load(call.b, call.result[0])


def _store(call: Call) -> list[Value]:
    with ordered(call.b, _ordering(call, 2), scope := _scope(call, 3), reads=False):
        _object(call, scope).store(call.b, call.scalar(1))
    return []


def _initialize(call: Call) -> list[Value]:
    call.place(0, call.scalar(1).type.size).store(call.b, call.scalar(1))
    return []


def _compare_exchange(call: Call) -> list[Value]:
    b, type = call.b, BY_WIDTH[call.parameters[0].bits]
    witness = call.place(1, type.size)
    (expected,) = witness.load(b, type)
    with ordered(b, _ordering(call, 3), scope := _scope(call, 5)):
        old = _modify(call, scope, "compare_exchange", expected, call.scalar(2))
    succeeded = b(ops.IEQ, old, expected)
    if _is_private(witness.pointer):
        witness.store(b, old)
        return [succeeded]
    # Others may be reading it, and only a failure may write.
    failed, done = b.function.new_block("failed"), b.function.new_block("exchanged")
    b.branch(succeeded, done, failed)
    witness.store(b.at_end(failed), old)
    b.jump(done)
    b.at_end(done)
    return [succeeded]


def _is_private(pointer: Value) -> bool:
    pointer = pointer.args[0] if pointer.op is ops.SPACE_CAST else pointer
    return (
        isinstance(pointer, Inst)
        and pointer.op is ops.ADDRESS
        and pointer.attr.space is Space.PRIVATE
    )


def _test_and_set(call: Call) -> list[Value]:
    with ordered(call.b, _ordering(call, 1), scope := _scope(call, 2)):
        return [call.b(ops.INE, _modify(call, scope, "exchange", const(B32, 1)), 0)]


def _clear(call: Call) -> list[Value]:
    with ordered(call.b, _ordering(call, 1), scope := _scope(call, 2), reads=False):
        _object(call, scope).store(call.b, const(B32, 0))
    return []


def _fenced_memory(call: Call) -> tuple[bool, bool]:
    flags = call.constant(0)
    return (True, True) if flags is None else (bool(flags & LOCAL_FENCE), flags > LOCAL_FENCE)


def _barrier(call: Call) -> list[Value]:
    scope = max(_scope(call, 1, Scope.WORKGROUP), Scope.WORKGROUP)
    barrier(call.b, scope, *_fenced_memory(call))
    return []


def _wave_barrier(call: Call) -> list[Value]:
    fence(call.b, "acq_rel", _scope(call, 1, Scope.WAVE), *_fenced_memory(call))
    return []


def _memory_fence(call: Call) -> list[Value]:
    fence(call.b, "acq_rel", Scope.WORKGROUP, *_fenced_memory(call))
    return []


def _work_item_fence(call: Call) -> list[Value]:
    scope = max(_scope(call, 2), Scope.WAVE)
    fence(call.b, _ordering(call, 1), scope, *_fenced_memory(call))
    return []


_RELAXED = {name: name for name in _ARITHMETIC} | {
    "xchg": "exchange",
    "cmpxchg": "compare_exchange",
    "inc": "add",
    "dec": "sub",
}
_ORDERED: dict[str, Builtin] = {
    **{f"fetch_{name}": partial(_fetch, name) for name in _ARITHMETIC},
    "exchange": partial(_fetch, "exchange"),
    "load": _load,
    "store": _store,
    "compare_exchange_strong": _compare_exchange,
    "compare_exchange_weak": _compare_exchange,
    "flag_test_and_set": _test_and_set,
    "flag_clear": _clear,
}
BUILTINS: dict[str, Builtin] = {
    **{
        f"{prefix}_{name}": partial(_relaxed, operation)
        for name, operation in _RELAXED.items()
        for prefix in ("atomic", "atom")
    },
    **{f"atomic_{name}{tail}": it for name, it in _ORDERED.items() for tail in ("", "_explicit")},
    **dict.fromkeys(("mem_fence", "read_mem_fence", "write_mem_fence"), _memory_fence),
    "atomic_init": _initialize,
    "atomic_work_item_fence": _work_item_fence,
    "barrier": _barrier,
    "work_group_barrier": _barrier,
    "sub_group_barrier": _wave_barrier,
}
