"""The state of one translation, and the reading and writing of operands."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from lanewise.errors import InputError
from lanewise.frontend.builtins.integers import add, choose, pick
from lanewise.frontend.opencl.memory import Place
from lanewise.frontend.registers.ports import THREAD_IDS, ZERO, Ports
from lanewise.frontend.registers.program import (
    ALL,
    XYZW,
    Index,
    Instruction,
    Operand,
    Program,
    Register,
    View,
)
from lanewise.frontend.registers.register_file import RegisterFile
from lanewise.frontend.registers.storage import Storage, advance
from lanewise.ir import flags, ops
from lanewise.ir.attributes import Space, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Function, Module, Value, const, float_const, undef
from lanewise.ir.types import B1, B32, B64

ONE = float_const(B32, 1.0)
_FORCED: dict[str, Value] = {"0": ZERO, "1": ONE}


class Operation(NamedTuple):
    operands: int  # Not counting those of its condition.
    handler: Callable[[Machine, Instruction], None]


def is_set(b: Builder, word: Value) -> Value:
    """Comparisons give all ones or all zeros, which this sees through."""
    if word.op is ops.SEXT and word.args[0].type is B1:
        return word.args[0]
    return b(ops.INE, word, 0)


def load_components(
    b: Builder, place: Place, components: Iterable[int], read_only: bool
) -> dict[int, Value]:
    """One load, from the lowest of these dwords to the highest."""
    if not (wanted := sorted(components)):
        return {}
    first, count = wanted[0], wanted[-1] + 1 - wanted[0]
    loaded = place.at(4 * first).load(b, B32, count, flags.INVARIANT * read_only)
    return dict(enumerate(loaded, first))


def store_components(b: Builder, place: Place, values: Mapping[int, Value]) -> None:
    """One store for each run of neighbours."""
    for first in values:
        if first - 1 not in values:
            end = next(at for at in range(first, 5) if at not in values)
            place.at(4 * first).store(b, *[values[at] for at in range(first, end)])


class Machine:
    def __init__(self, program: Program) -> None:
        self.program = program
        blank = program.interface
        interface = replace(blank, bindings=[], inputs=[], outputs=[])
        interface.wiring = blank.wiring and replace(blank.wiring, parameters=[], positions=[])
        function = Function(interface.entry)
        self.module = Module(interface, [function], flush_denormals=program.flush_denormals)
        self._prologue = Builder(self.module, function)
        self._body = function.new_block("main")
        self.b = Builder(self.module, function).at_end(self._body)
        self.storage = Storage(self.b, program)
        self.ports = Ports(self._prologue, program)
        self._registers = RegisterFile()
        self._outputs_written: set[tuple[Register, int]] = set()

    def finish(self) -> Module:
        b = self.b
        for register, ports in self.program.outputs.items():
            for component, (element, column) in ports.items():
                if (register, component) in self._outputs_written:
                    self.ports.io.store(b, element, ZERO, column, self._get(register, component))
        self.ports.io.finish(b)
        b(ops.RETURN)
        self._prologue.jump(self._body)
        self._registers.finish(b.function)
        return self.module

    def read(self, operand: Operand, places: Sequence[int], floats: bool = False) -> list[Value]:
        """Negation is a float's if `floats`, and else an integer's."""
        b, values = self.b, self._swizzled(operand, places)
        if operand.absolute:
            values = [b(ops.FABS if floats else ops.IABS, value) for value in values]
        for at, place in enumerate(places):
            if XYZW[place] in operand.negated:
                values[at] = b(ops.FNEG, values[at]) if floats else b(ops.ISUB, 0, values[at])
        return values

    def first(self, operand: Operand, floats: bool = False) -> Value:
        return self.read(operand, (0,), floats)[0]

    def read_double(self, operand: Operand, pair: int) -> Value:
        b, high = self.b, 2 * pair + 1
        low_word, high_word = self._swizzled(operand, (high - 1, high))
        is_whole = (low_word.op, high_word.op) == (ops.TRUNC, ops.HIGH)
        if is_whole and low_word.args[0] is high_word.args[0]:
            value = low_word.args[0]
        else:
            value = b(ops.PACK, low_word, high_word, type=B64)
        value = b(ops.FABS, value) if operand.absolute else value
        return b(ops.FNEG, value) if XYZW[high] in operand.negated else value

    def result(self, inst: Instruction, values: Sequence[Value], position: int = 0) -> None:
        """Give the destination a value for each of its `written`, with the modifiers applied."""
        self.write(inst.operands[position], [self.shaped(inst, value) for value in values])

    def broadcast(self, inst: Instruction, value: Value) -> None:
        destination = inst.operands[0]
        self.write(destination, [self.shaped(inst, value)] * len(destination.written))

    def shaped(self, inst: Instruction, value: Value) -> Value:
        if value.type is B1:
            return self.b.resize(value, B32, signed=True)
        if inst.scale != 1:
            value = self.b(ops.FMUL, value, inst.scale)
        return self.b(ops.FSAT, value) if inst.saturate else value

    def write(self, operand: Operand, results: Sequence[Value]) -> None:
        if operand.file == "null":
            return
        values = self.masked(operand, results)
        if operand.file == "r":
            for component, value in values.items():
                self._set(operand.register, component, value)
        elif operand.register in self.program.outputs:
            self._write_output(operand, values)
        elif operand.row:
            view = self.storage.view(operand, writes=True)
            store_components(self.b, self._row(operand, view, operand.row), values)
        else:
            raise self._not_a(operand, "a temporary or a declared output")

    @staticmethod
    def masked(operand: Operand, results: Sequence[Value]) -> dict[int, Value]:
        """By component: the results, and the constants that the mask forces."""
        given = iter(results)
        mask = enumerate(operand.mask)
        return {at: _FORCED.get(letter) or next(given) for at, letter in mask if letter != "_"}

    def index(self, index: Index, less: int = 0) -> Value:
        if index.relative is None:
            return const(B32, index.offset - less)
        return add(self.b, self.first(index.relative), index.offset - less)

    def element(self, operand: Operand, view: View) -> Value:
        is_array = operand.element and self.storage.binding(view).count is not None
        return self.index(operand.element, view.first) if operand.element and is_array else ZERO

    def _swizzled(self, operand: Operand, places: Sequence[int]) -> list[Value]:
        letters = [operand.swizzle[at] for at in (ALL if operand.modifiers else places)]
        held = self._fetch(operand, [at for at in ALL if XYZW[at] in letters])
        values = [_FORCED.get(letter) or held[XYZW.index(letter)] for letter in letters]
        for modifier in operand.modifiers:
            values = modifier(self.b, values)
        return [values[at] for at in places] if operand.modifiers else values

    def _fetch(self, operand: Operand, components: list[int]) -> dict[int, Value]:
        register, program = operand.register, self.program
        if operand.file == "literal":
            return {at: const(B32, operand.literal[at]) for at in components}
        if operand.file == "r" or (register in program.outputs and not operand.row):
            return {at: self._get(register, at) for at in components}
        if operand.file in THREAD_IDS:
            return dict(enumerate(self.ports.thread_id(operand.file)))
        if register in program.inputs:
            return {at: self.choose_input(operand, self.ports.input, at) for at in components}
        if operand.row is None:
            raise self._not_a(operand, "a temporary or a declared input")
        view = self.storage.view(operand)
        place = self._row(operand, view, operand.row)
        present = [at for at in components if 4 * at < view.stride]
        loaded = load_components(self.b, place, present, view.read_only)
        return {at: loaded.get(at, undef(B32)) for at in components}

    def choose_input(
        self, operand: Operand, value_of: Callable[[Register, int], Value], component: int
    ) -> Value:
        if operand.row is None:
            return value_of(operand.register, component)
        numbers = self.ports.index_range(*operand.register)
        values = [value_of((operand.file, number), component) for number in numbers]
        return pick(self.b, values, self.index(operand.row, numbers[0]))

    def _write_output(self, operand: Operand, values: dict[int, Value]) -> None:
        b, row = self.b, operand.row
        for number in self.ports.index_range(*operand.register) if row else [operand.number]:
            register = operand.file, number
            for component, value in values.items():
                if row:
                    is_meant = b(ops.IEQ, self.index(row), number)
                    value = choose(b, is_meant, value, self._get(register, component))
                self._set(register, component, value)
                self._outputs_written.add((register, component))

    def _row(self, operand: Operand, view: View, row: Index) -> Place:
        """An index beyond a variable is held to its last row, so that it cannot reach others."""
        if not view.stride:
            raise self._not_a(operand, "an array of registers")
        place, index = self.storage.start(view, self.element(operand, view)), self.index(row)
        if isinstance(view.storage, Variable) or place.access.space is Space.ARGUMENT:
            index = self.b(ops.UMIN, index, (view.storage.size - 1) // view.stride)
        return advance(self.b, place, index, view.stride)

    def _get(self, register: Register, component: int) -> Value:
        return self._registers.read(self.b.block, f"{register[0]}{register[1]}.{XYZW[component]}")

    def _set(self, register: Register, component: int, value: Value) -> None:
        self._registers.write(self.b.block, f"{register[0]}{register[1]}.{XYZW[component]}", value)

    @staticmethod
    def _not_a(operand: Operand, wanted: str) -> InputError:
        name = "a literal" if operand.file == "literal" else f"{operand.file}{operand.number}"
        return InputError(f"{name} is not {wanted}", operand.location)
