"""Reads the block that holds one function's body."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from lanewise.errors import Location, UnsupportedError
from lanewise.frontend.llvm import model, types
from lanewise.frontend.llvm.bitcode import codes
from lanewise.frontend.llvm.bitcode.bitstream import Block, Record
from lanewise.frontend.llvm.bitcode.codes import BlockId, FunctionCode
from lanewise.frontend.llvm.bitcode.tables import add_constants, binary_opcode
from lanewise.frontend.llvm.model import Argument, BasicBlock, Body, Instruction, Memory, Value
from lanewise.frontend.llvm.types import VOID, Type

if TYPE_CHECKING:
    from lanewise.frontend.llvm.bitcode.module import ModuleReader

_VALUE_NAME, _BLOCK_NAME = 1, 2
_CALL_HAS_FLAGS = 1 << 17


class BodyReader:
    """Most operands count back from the number of the value being defined."""

    def __init__(self, module: ModuleReader, function: model.Function) -> None:
        self.module = module
        self.types = module.types
        self.arguments = [Argument(type) for type in function.signature.members[1:]]
        self.values: list[Value] = [*module.values, *self.arguments]
        self.metadata = module.metadata.for_function(self.values)
        self.body = Body(self.arguments, [], {}, Location(module.stream.path), {})
        self.fields: list[int] = []  # What is left of the record, in reverse.
        self._awaited: dict[int, Instruction] = {}
        self._instructions: list[Instruction] = []
        self._finished_blocks = 0
        self._described: list[tuple[Value | int, int]] = []  # A value or its metadata; a variable.
        self._location: Location | None = None

    def read(self, block: Block) -> Body:
        stream, position = self.module.stream, block.start
        try:
            for entry in stream.read(block):
                if isinstance(entry, Block):
                    position = entry.start
                    self._nested(entry.id, stream.records(entry))
                else:
                    position = entry.position
                    self._record(entry, block)
            for described, variable in self._described:
                value = (
                    self.metadata.operand(described) if isinstance(described, int) else described
                )
                if isinstance(value, Value):
                    self.body.variables.setdefault(value, self.metadata.variable_name(variable))
        except model.MALFORMED:
            raise stream.damaged("a record of a function makes no sense", position) from None
        if self._awaited or not 0 < self._finished_blocks == len(self.body.blocks):
            raise stream.damaged("a function is incomplete", block.end)
        return self.body

    def _record(self, record: Record, block: Block) -> None:
        code, fields = record.code, record.fields
        if code in _READERS:
            self.fields = fields[::-1]
            self._append(_READERS[code](self))
        elif code == FunctionCode.LOCATION:
            line, column, scope = fields[:3]
            self._location = Location(self.metadata.file(scope), line, column) if line else None
            self._instructions[-1].location = self._location
        elif code == FunctionCode.SAME_LOCATION:
            self._instructions[-1].location = self._location
        elif code == FunctionCode.DECLARE_BLOCKS and fields[0] < block.end - block.start:
            self.body.blocks = [BasicBlock() for _ in range(fields[0])]
        elif code in (FunctionCode.DEBUG_VALUE, FunctionCode.DEBUG_DECLARE):
            self._described.append((fields[3], fields[1]))
        elif code == FunctionCode.DEBUG_SIMPLE_VALUE:
            self._described.append((self.relative(fields[3], VOID), fields[1]))
        elif code in codes.UNSUPPORTED_INSTRUCTIONS:
            name = codes.UNSUPPORTED_INSTRUCTIONS[code]
            where = self._location or self.body.location
            raise UnsupportedError(f"the instruction '{name}' is not supported", where)
        elif code not in codes.NOT_INSTRUCTIONS:
            raise self.module.stream.damaged(f"{code} is not an instruction", record.position)

    def _append(self, inst: Instruction) -> None:
        if inst.type is not VOID:
            earlier = self._awaited.pop(len(self.values), None)
            inst = earlier.become(inst) if earlier else inst
            self.values.append(inst)
        self._instructions.append(inst)
        callee = getattr(inst.operands[0], "name", "") if inst.opcode == "call" else ""
        if callee.startswith("llvm.dbg."):
            if callee in ("llvm.dbg.value", "llvm.dbg.declare"):
                numbers = (it for it in inst.operands if isinstance(it, model.Number))
                value, variable, *_ = (it for it in numbers if it.type is types.METADATA)
                self._described.append((value.bits, variable.bits))
            return
        self.body.blocks[self._finished_blocks].instructions.append(inst)
        self._finished_blocks += inst.opcode in model.TERMINATORS

    def _nested(self, id: int, records: list[Record]) -> None:
        if id == BlockId.CONSTANTS:
            add_constants(records, self.types, self.values)
        elif id == BlockId.METADATA:
            self.metadata.add(records)
        elif id == BlockId.VALUE_NAMES:
            for record in records:
                self._name(record)
        elif id == BlockId.ATTACHMENTS:
            for record in records:
                self._attach(record.fields)

    def _name(self, record: Record) -> None:
        if record.code == _BLOCK_NAME:
            self.body.blocks[record.fields[0]].name = record.text(1)
        elif isinstance(value := self.values[record.fields[0]], Instruction | Argument):
            value.name = record.text(1)

    def _attach(self, fields: list[int]) -> None:
        """Pairs of kind and node: the function's, or an instruction's if its number leads."""
        first = len(fields) % 2
        for number, node in zip(fields[first::2], fields[first + 1 :: 2], strict=True):
            kind = self.metadata.kinds[number]
            if first and kind in model.INSTRUCTION_METADATA:
                inst = self._instructions[fields[0]]
                inst.metadata = {**(inst.metadata or {}), kind: self.metadata.operand(node)}
            elif not first and kind == "dbg":
                self.body.location = self.metadata.subprogram_location(node)
            elif not first:
                self.body.metadata[kind] = self.metadata.operand(node)

    def type(self) -> Type:
        return self.types[self.fields.pop()]

    def relative(self, distance: int, type: Type | None) -> Value:
        """A value that is not defined yet has its type next in the record, unless it is known."""
        number = len(self.values) - distance & 0xFFFFFFFF
        if number < len(self.values):
            return self.values[number]
        return self._awaited.setdefault(number, Instruction("", type or self.type()))

    def value(self, type: Type | None = None) -> Value:
        return self.relative(self.fields.pop(), type)

    def remaining_values(self) -> list[Value]:
        values = []
        while self.fields:
            values.append(self.value())
        return values

    def block(self) -> BasicBlock:
        return self.body.blocks[self.fields.pop()]

    def flags(self, meanings: tuple[int, ...] = codes.FLOAT_FLAGS) -> int:
        return codes.decode_flags(self.fields.pop(), meanings) if self.fields else 0

    def align(self) -> int:
        return codes.alignment(self.fields.pop()) if self.fields else 0

    def synchronization(self) -> tuple[str, str]:
        if not self.fields:
            return "", ""
        return codes.ORDERINGS[self.fields.pop()], self.module.scopes[self.fields.pop()]

    def memory(self) -> Memory:
        return Memory(self.align(), bool(self.fields.pop()), *self.synchronization())


def _binary(r: BodyReader) -> Instruction:
    first = r.value()
    operands, opcode = [first, r.value(first.type)], binary_opcode(r.fields.pop(), first.type)
    if opcode.startswith("f"):
        return Instruction(opcode, first.type, operands, None, r.flags())
    flags = r.flags(codes.WRAP_FLAGS) if opcode in codes.WRAPPING_OPCODES else 0
    return Instruction(opcode, first.type, operands, None, flags)


def _unary(r: BodyReader) -> Instruction:
    operand = r.value()
    r.fields.pop()  # There is only fneg.
    return Instruction("fneg", operand.type, [operand], None, r.flags())


def _freeze(r: BodyReader) -> Instruction:
    operand = r.value()
    return Instruction("freeze", operand.type, [operand])


def _cast(r: BodyReader) -> Instruction:
    operand, type = r.value(), r.type()
    return Instruction(codes.CASTS[r.fields.pop()], type, [operand])


def _compare(r: BodyReader) -> Instruction:
    first = r.value()
    operands, number = [first, r.value(first.type)], r.fields.pop()
    opcode, flags = ("fcmp", r.flags()) if number < 32 else ("icmp", 0)
    type = first.type.with_scalar(types.I1)
    return Instruction(opcode, type, operands, model.PREDICATES[number], flags)


def _select(r: BodyReader) -> Instruction:
    first = r.value()
    second = r.value(first.type)
    return Instruction("select", first.type, [r.value(), first, second], None, r.flags())


def _extract_element(r: BodyReader) -> Instruction:
    vector = r.value()
    return Instruction("extractelement", vector.type.scalar, [vector, r.value()])


def _insert_element(r: BodyReader) -> Instruction:
    vector = r.value()
    operands = [vector, r.value(vector.type.scalar), r.value()]
    return Instruction("insertelement", vector.type, operands)


def _shuffle(r: BodyReader) -> Instruction:
    first = r.value()
    operands = [first, r.value(first.type), r.value()]
    return Instruction("shufflevector", operands[2].type.with_scalar(first.type.scalar), operands)


def _extract_value(r: BodyReader) -> Instruction:
    whole, indices = r.value(), r.fields[::-1]
    return Instruction("extractvalue", model.member_type(whole.type, indices), [whole], indices)


def _insert_value(r: BodyReader) -> Instruction:
    operands = [r.value(), r.value()]
    return Instruction("insertvalue", operands[0].type, operands, r.fields[::-1])


def _gep(r: BodyReader) -> Instruction:
    in_bounds = bool(r.fields.pop() & 1)
    indexing, operands = model.Indexing(r.type(), in_bounds), r.remaining_values()
    return Instruction("getelementptr", model.indexed_type(operands), operands, indexing)


def _alloca(r: BodyReader) -> Instruction:
    type, _, count, packed = r.type(), r.type(), r.values[r.fields.pop()], r.fields.pop()
    align = codes.alignment(packed & 31 | (packed >> 8 & 7) << 5)
    space = r.fields.pop() if r.fields else r.module.module.layout.stack_space
    return Instruction("alloca", types.pointer(space), [count], model.Allocation(type, align))


def _load(r: BodyReader) -> Instruction:
    pointer = r.value()
    return Instruction("load", r.type(), [pointer], r.memory())


def _store(r: BodyReader) -> Instruction:
    pointer = r.value()
    return Instruction("store", VOID, [r.value(), pointer], r.memory())


def _atomic_rmw(r: BodyReader, type: Type | None = None) -> Instruction:
    operands = [r.value(), r.value(type)]
    operation, volatile = codes.ATOMIC_OPERATIONS[r.fields.pop()], bool(r.fields.pop())
    ordering, scope = r.synchronization()
    memory = Memory(r.align(), volatile, ordering, scope, operation)
    return Instruction("atomicrmw", operands[1].type, operands, memory)


def _compare_exchange(r: BodyReader) -> Instruction:
    pointer, expected = r.value(), r.value()
    operands, volatile = [pointer, expected, r.value(expected.type)], bool(r.fields.pop())
    (success, scope), failure = r.synchronization(), codes.ORDERINGS[r.fields.pop()]
    r.fields.pop()  # Whether it is weak.
    memory = Memory(r.align(), volatile, model.joint_ordering(success, failure), scope)
    return Instruction("cmpxchg", types.struct((expected.type, types.I1), False), operands, memory)


def _phi(r: BodyReader) -> Instruction:
    type, values, blocks = r.type(), [], []
    while len(r.fields) > 1:
        values.append(r.relative(codes.signed(r.fields.pop()), type))
        blocks.append(r.block())
    return Instruction("phi", type, values, blocks)


def _call(r: BodyReader) -> Instruction:
    attributes = r.module.attribute_list(r.fields.pop())
    flags = r.flags() if r.fields.pop() & _CALL_HAS_FLAGS else 0
    (result, *parameters), operands = r.type().members, [r.value()]
    for type in parameters:
        if type in (types.METADATA, types.LABEL):
            operands.append(model.Number(type, len(r.values) - r.fields.pop() & 0xFFFFFFFF))
        else:
            operands.append(r.value(type))
    operands += r.remaining_values()
    aligns = [attributes.get(slot, {}).get("align", 1) for slot in range(1, len(operands))]
    return Instruction("call", result, operands, aligns, flags)


def _branch(r: BodyReader) -> Instruction:
    if len(r.fields) == 1:
        return Instruction("br", VOID, [], [r.block()])
    targets = [r.block(), r.block()]
    return Instruction("br", VOID, [r.value(types.I1)], targets)


def _switch(r: BodyReader) -> Instruction:
    type = r.type()
    operands, targets = [r.value(type)], [r.block()]
    while r.fields:
        operands.append(r.values[r.fields.pop()])
        targets.append(r.block())
    return Instruction("switch", VOID, operands, targets)


_READERS: dict[int, Callable[[BodyReader], Instruction]] = {
    FunctionCode.BINARY: _binary,
    FunctionCode.UNARY: _unary,
    FunctionCode.FREEZE: _freeze,
    FunctionCode.CAST: _cast,
    FunctionCode.COMPARE: _compare,
    FunctionCode.SELECT: _select,
    FunctionCode.EXTRACT_ELEMENT: _extract_element,
    FunctionCode.INSERT_ELEMENT: _insert_element,
    FunctionCode.SHUFFLE: _shuffle,
    FunctionCode.EXTRACT_VALUE: _extract_value,
    FunctionCode.INSERT_VALUE: _insert_value,
    FunctionCode.GEP: _gep,
    FunctionCode.ALLOCA: _alloca,
    FunctionCode.LOAD: _load,
    FunctionCode.ATOMIC_LOAD: _load,
    FunctionCode.STORE: _store,
    FunctionCode.ATOMIC_STORE: _store,
    FunctionCode.ATOMIC_RMW: _atomic_rmw,
    FunctionCode.OLD_ATOMIC_RMW: lambda r: _atomic_rmw(r, types.I32),
    FunctionCode.COMPARE_EXCHANGE: _compare_exchange,
    FunctionCode.FENCE: lambda r: Instruction(
        "fence", VOID, [], Memory(0, False, *r.synchronization())
    ),
    FunctionCode.PHI: _phi,
    FunctionCode.CALL: _call,
    FunctionCode.RETURN: lambda r: Instruction("ret", VOID, r.remaining_values()),
    FunctionCode.BRANCH: _branch,
    FunctionCode.SWITCH: _switch,
    FunctionCode.UNREACHABLE: lambda r: Instruction("unreachable", VOID),
}
