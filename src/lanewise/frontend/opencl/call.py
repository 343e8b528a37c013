"""One call of a builtin, with its vectors taken apart."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from lanewise.frontend.opencl.kernel import Kernel
from lanewise.frontend.opencl.mangling import Parameter
from lanewise.frontend.opencl.memory import Place
from lanewise.ir.attributes import Access, Space
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import Type


@dataclass(slots=True)
class Call:
    b: Builder
    kernel: Kernel
    name: str
    parameters: Sequence[Parameter]
    args: list[list[Value]]  # The elements of each argument.
    spaces: list[Space | None]  # For each argument that is a pointer.
    result: Sequence[Type]  # Of each element.

    @property
    def kind(self) -> str:
        """Of the first parameter, which picks the overload: "int", "uint" or "float"."""
        return self.parameters[0].kind

    def scalar(self, index: int) -> Value:
        return self.args[index][0]

    def constant(self, index: int) -> int | None:
        value = self.scalar(index) if index < len(self.args) else None
        return value.bits if isinstance(value, Const) else None

    def place(self, index: int, align: int) -> Place:
        space = self.spaces[index]
        assert space is not None
        return Place(self.scalar(index), Access(space, align))

    def rows(self) -> Iterator[tuple[Value, ...]]:
        return rows(self.args)


def rows(args: list[list[Value]]) -> Iterator[tuple[Value, ...]]:
    """The arguments element by element; a scalar among vectors is repeated."""
    count = max(map(len, args))
    return zip(*[arg * (count // len(arg)) for arg in args], strict=True)


Builtin = Callable[[Call], list[Value]]
Scalar = Callable[..., Value]  # Takes a builder, then one element of each argument.


def as_scalar(function: Op | Scalar) -> Scalar:
    return (lambda b, *args: b(function, *args)) if isinstance(function, Op) else function


def elementwise(function: Op | Scalar) -> Builtin:
    scalar = as_scalar(function)
    return lambda call: [scalar(call.b, *row) for row in call.rows()]


def overloaded(**by_kind: Op | Scalar) -> Builtin:
    builtins = {kind: elementwise(function) for kind, function in by_kind.items()}
    return lambda call: builtins[call.kind](call)


def padded(count: int) -> int:
    """A vector of three takes the room of four."""
    return 4 if count == 3 else count
