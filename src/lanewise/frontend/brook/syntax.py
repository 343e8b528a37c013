"""The syntax tree of a Brook+ kernel."""

from __future__ import annotations

from dataclasses import dataclass

from lanewise.errors import Location
from lanewise.frontend.brook.types import Type


@dataclass(frozen=True, slots=True)
class Expression:
    """`form` is number, name, unary, step, binary, assign, choice, member, index, call or cast.

    `text` is the number, the name or the operator; that of a postfix step starts with "post".
    """

    form: str
    text: str
    operands: tuple[Expression, ...]
    location: Location
    type: Type | None = None  # Of a cast or a constructor.


@dataclass(frozen=True, slots=True)
class Declaration:
    name: str
    type: Type
    location: Location
    qualifiers: frozenset[str] = frozenset()
    is_stream: bool = False
    extents: tuple[int | None, ...] = ()  # Of an array, the slowest first.
    initial: Expression | None = None


@dataclass(frozen=True, slots=True)
class Statement:
    """`form` is block, declare, evaluate, if, while, do, break, continue or return.

    A `for` is a block around a `while`, whose second expression is its step.
    """

    form: str
    location: Location
    expressions: tuple[Expression, ...] = ()
    body: tuple[Statement, ...] = ()
    declarations: tuple[Declaration, ...] = ()


@dataclass(frozen=True, slots=True)
class Kernel:
    name: str
    location: Location
    result: Type | None
    parameters: tuple[Declaration, ...]
    body: Statement
    is_reduction_function: bool
    group_size: int | None
