"""The part of an LLVM module that matters to us. The text and bitcode readers both build it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from lanewise.errors import InputError, Location
from lanewise.frontend.llvm import types
from lanewise.frontend.llvm.types import DataLayout, Kind, Type

# A metadata node is a list of strings, constants, other nodes, and None for anything else.
Node = list[Any]
# By LLVM's spelling. `byval` and `byref` hold a type, `align` a number and quoted ones a string.
Attributes = dict[str, Any]

TERMINATORS = frozenset({"ret", "br", "switch", "unreachable"})
NAMED_METADATA = ("llvm.module.flags", "dx.entryPoints", "dx.typeAnnotations")
INSTRUCTION_METADATA = frozenset({"fpmath", "dx.precise", "invariant.load", "llvm.loop"})
_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"
_INTEGER_PREDICATES = "eq ne ugt uge ult ule sgt sge slt sle"
PREDICATES = dict(
    [*enumerate(_FLOAT_PREDICATES.split()), *enumerate(_INTEGER_PREDICATES.split(), 32)]
)
# What Python raises when the input contradicts itself. Readers turn these into messages.
MALFORMED = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)


@dataclass(eq=False, slots=True)
class Value:
    type: Type


@dataclass(eq=False, slots=True)
class Number(Value):
    """The bits of an integer or a float."""

    bits: int

    @property
    def signed(self) -> int:
        return self.bits - (self.bits >> self.type.bits - 1 << self.type.bits)


class Zero(Value):
    """A null pointer, or an aggregate of zeros."""

    __slots__ = ()


class Undefined(Value):
    __slots__ = ()


@dataclass(eq=False, slots=True)
class Aggregate(Value):
    elements: list[Value]


@dataclass(eq=False, slots=True)
class Data(Value):
    """An array of numbers, as it lies in memory."""

    contents: bytes


@dataclass(eq=False, slots=True)
class InlineAssembly(Value):
    text: str


@dataclass(eq=False, slots=True)
class Argument(Value):
    name: str = ""


class Memory(NamedTuple):
    """How an instruction touches memory. Orderings, scopes and operations go by LLVM's names."""

    align: int = 0  # 0 is the type's own.
    volatile: bool = False
    ordering: str = ""
    scope: str = ""
    operation: str = ""


class Allocation(NamedTuple):
    type: Type
    align: int


class Indexing(NamedTuple):
    type: Type
    in_bounds: bool


class Instruction(Value):
    """An instruction, by LLVM's opcode and with its operands in the order of the text form.

    A call's first operand is the callee. `flags` are the IR's own. `detail` is the predicate of
    a comparison, the indices of extractvalue and insertvalue, the blocks of a phi, br or switch
    (the default first), the alignments of a call's arguments, or else an `Allocation`, an
    `Indexing` or a `Memory`.
    """

    __slots__ = ("detail", "flags", "location", "metadata", "name", "opcode", "operands")

    def __init__(
        self,
        opcode: str,
        type: Type,
        operands: Sequence[Value] = (),
        detail: Any = None,
        flags: int = 0,
    ) -> None:
        self.opcode = opcode
        self.type = type
        self.operands = operands
        self.detail = detail
        self.flags = flags
        self.name = ""
        self.location: Location | None = None
        self.metadata: dict[str, Node] | None = None

    def become(self, other: Instruction) -> Instruction:
        """Fill in a placeholder that was used before its definition."""
        self.opcode, self.type, self.operands = other.opcode, other.type, other.operands
        self.detail, self.flags = other.detail, other.flags
        return self


class Expression(Instruction):
    """A constant expression: an instruction that belongs to no block."""

    __slots__ = ()


@dataclass(eq=False, slots=True)
class BasicBlock:
    name: str = ""
    instructions: list[Instruction] = field(default_factory=list)

    @property
    def successors(self) -> Sequence[BasicBlock]:
        last = self.instructions[-1]
        return last.detail if last.opcode in ("br", "switch") else ()


@dataclass(eq=False, slots=True)
class Body:
    arguments: list[Argument]
    blocks: list[BasicBlock]
    metadata: dict[str, Node]
    location: Location
    variables: dict[Value, str]  # The source variable that debug information says a value is.


@dataclass(eq=False, slots=True)
class GlobalVariable(Value):
    name: str
    contents: Type
    constant: bool
    align: int = 0
    initializer: Value | None = None


@dataclass(eq=False)
class Function(Value):
    name: str
    signature: Type
    is_kernel: bool
    attributes: Attributes
    parameter_attributes: list[Attributes]
    read_body: Callable[[], Body] | None = None  # None for a declaration.

    @cached_property
    def body(self) -> Body:
        """Read when first needed, and shared by every kernel that reaches it."""
        assert self.read_body is not None
        return self.read_body()


@dataclass(eq=False, slots=True)
class Module:
    path: str
    triple: str = ""
    layout: DataLayout = field(default_factory=lambda: DataLayout(""))
    functions: list[Function] = field(default_factory=list)
    named_metadata: dict[str, Node] = field(default_factory=dict)  # Those in NAMED_METADATA.


def invalid(location: Location | None) -> InputError:
    return InputError("this LLVM IR is not valid; `opt -passes=verify` can say why", location)


def number(type: Type, bits: int) -> Value:
    """A scalar, or a vector with it in every element."""
    scalar = Number(type.scalar, bits & (1 << type.scalar.bits) - 1)
    return Aggregate(type, [scalar] * type.count) if type.kind is Kind.VECTOR else scalar


def zero(type: Type) -> Value:
    return Number(type, 0) if type.kind in (Kind.INTEGER, Kind.FLOAT) else Zero(type)


def indexed_type(operands: Sequence[Value]) -> Type:
    """What getelementptr gives: its base's type, as a vector if any operand is one."""
    for operand in operands:
        if operand.type.kind is Kind.VECTOR:
            return types.vector(operands[0].type.scalar, operand.type.count)
    return operands[0].type


def member_type(type: Type, indices: Sequence[int]) -> Type:
    for index in indices:
        type = type.member(index)
    return type


def without_casts(value: Value) -> Value:
    while isinstance(value, Instruction) and value.opcode in ("bitcast", "addrspacecast"):
        value = value.operands[0]
    return value


def joint_ordering(success: str, failure: str) -> str:
    """One ordering that is as strong as both of a cmpxchg's."""
    return success if failure in (success, "monotonic", "") else "seq_cst"
