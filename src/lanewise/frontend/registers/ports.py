"""The registers through which a shader meets its stage: thread ids, inputs and outputs."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.builtins import dispatch
from lanewise.frontend.dxil.signatures import Element, StageIO
from lanewise.frontend.registers.program import Port, Program, Register
from lanewise.ir import ops
from lanewise.ir.attributes import System
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value, const, undef
from lanewise.ir.types import B32

ZERO = const(B32, 0)


def _group_id(b: Builder) -> list[Value]:
    return [b.system(System.GROUP_ID, axis) for axis in range(3)]


def _flat_local_id(b: Builder) -> Value:
    return dispatch.local_index(b, dispatch.local_id(b))


def _flat_group_id(b: Builder) -> Value:
    *lower, flat = _group_id(b)
    for axis in (1, 0):
        flat = b(ops.IADD, b(ops.IMUL, flat, b.system(System.GROUP_COUNT, axis)), lower[axis])
    return flat


def _flat_global_id(b: Builder) -> Value:
    first = b(ops.IMUL, _flat_group_id(b), prod(dispatch.group_size(b)))
    return b(ops.IADD, first, _flat_local_id(b))


THREAD_IDS: dict[str, Callable[[Builder], list[Value]]] = {
    "vThreadID": lambda b: [*dispatch.global_id(b, dispatch.local_id(b)), ZERO],
    "vThreadGroupID": lambda b: [*_group_id(b), ZERO],
    "vThreadIDInGroup": lambda b: [*dispatch.local_id(b), ZERO],
    "vThreadIDFlattened": lambda b: [_flat_global_id(b)] * 4,
    "vThreadGroupIDFlattened": lambda b: [_flat_group_id(b)] * 4,
    "vThreadIDInGroupFlattened": lambda b: [_flat_local_id(b)] * 4,
}


def _elements(registers: dict[Register, dict[int, Port]]) -> list[Element]:
    return list({port.element: None for ports in registers.values() for port in ports.values()})


class Ports:
    """Each input is read once, in the prologue."""

    def __init__(self, prologue: Builder, program: Program) -> None:
        self._prologue, self._program = prologue, program
        self._thread_ids: dict[str, list[Value]] = {}
        self._inputs: dict[Port, Value] = {}
        self.io = StageIO(prologue, _elements(program.inputs), _elements(program.outputs))

    def thread_id(self, file: str) -> list[Value]:
        if self._program.interface.stage != "compute":
            raise UnsupportedError("only a compute shader has thread ids")
        if file not in self._thread_ids:
            self._thread_ids[file] = THREAD_IDS[file](self._prologue)
        return self._thread_ids[file]

    def input(self, register: Register, component: int) -> Value:
        port = self._program.inputs.get(register, {}).get(component)
        if port is None:
            return undef(B32)
        if port not in self._inputs:
            self._inputs[port] = self.io.load(self._prologue, port.element, ZERO, port.column)
        return self._inputs[port]

    def index_range(self, file: str, first: int) -> range:
        """The registers that a relative address from `first` can reach."""
        for declared, numbers in self._program.index_ranges:
            if declared == file and first in numbers:
                return numbers
        raise InputError(f"{file}{first} is indexed, but is in no declared range")
