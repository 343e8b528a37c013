"""A traced vector. It stands in for a NumPy array, and emits LLVM IR for what is done to it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from lanewise.emulator.vector import BOOL, F32, F64, Traced, Type, Vector

if TYPE_CHECKING:
    from lanewise.emulator.native.builder import Function

_Implementation = TypeVar("_Implementation", bound=Callable[..., Any])
IMPLEMENTATIONS: dict[object, Callable[..., Any]] = {}


class UntraceableError(Exception):
    """Code has done with a `Value` what only an array can do."""


def implements(*functions: object) -> Callable[[_Implementation], _Implementation]:
    """What NumPy's or the vector interface's `functions` do when an argument is a `Value`."""

    def register(implementation: _Implementation) -> _Implementation:
        IMPLEMENTATIONS.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


def element_name(dtype: Type) -> str:
    """Halves are held as integers, since not every host can convert them."""
    if dtype in (F32, F64):
        return "float" if dtype == F32 else "double"
    return "i1" if dtype == BOOL else f"i{8 * dtype.itemsize}"


def function_of(*operands: Vector) -> Function:
    return next(operand.f for operand in operands if isinstance(operand, Value))


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., Any]:
    if reflected:
        return lambda self, other: IMPLEMENTATIONS[ufunc](other, self)
    return lambda self, *other: IMPLEMENTATIONS[ufunc](self, *other)


class Value(Traced):
    """One for each lane if `wide`, and else one for the whole wave."""

    __slots__ = ("bound", "dtype", "f", "known", "name", "normal", "raw", "viewed", "wide")

    def __init__(self, f: Any, dtype: Type, wide: bool, name: str) -> None:
        self.f: Function = f
        self.dtype = dtype
        self.wide = wide
        self.name = name
        self.known: int | None = None  # The bits of a constant that is the same in every lane.
        self.bound: int | None = None  # An integer is from zero to this.
        self.normal = False  # Seen as a float, it is never denormal.
        self.raw: Value | None = None  # The same floats, before NaNs lost their signs.
        self.viewed: Value | None = None  # The same bits, as they were first typed.

    @property
    def type(self) -> str:
        return self.f.type_name(self.dtype, self.wide)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def astype(self, dtype: DTypeLike, copy: bool = False) -> Vector:
        wanted = np.dtype(dtype)
        return self if wanted == self.dtype else IMPLEMENTATIONS[np.astype](self, wanted)

    def view(self, dtype: DTypeLike) -> Vector:
        wanted, origin = np.dtype(dtype), self if self.viewed is None else self.viewed
        if wanted.itemsize != self.itemsize or (wanted == BOOL) != (self.dtype == BOOL):
            raise UntraceableError("a view of another size")
        if wanted == self.dtype:
            return self
        name = self.f.type_name(wanted, self.wide)
        if self.known is not None:
            return self.f.constant(self.known, wanted, self.wide)
        if name == origin.type:
            view = Value(self.f, wanted, self.wide, origin.name)
        else:
            view = self.f.emit(wanted, self.wide, f"bitcast {origin} to {name}")
        view.viewed, view.normal = origin, self.normal
        return view

    def as_operand(self) -> Value:
        """For arithmetic, whose own NaNs lose their signs: a chain then pays only at its end."""
        raw = (self if self.viewed is None else self.viewed).raw
        return raw if raw is not None and raw.dtype == self.dtype else self

    def take(self, lanes: Vector, axis: int) -> Vector:
        return IMPLEMENTATIONS[np.take](self, lanes)

    def override(self, function: object, *arguments: Any, **keywords: Any) -> Any:
        if function not in IMPLEMENTATIONS:
            raise UntraceableError(getattr(function, "__name__", "a function"))
        return IMPLEMENTATIONS[function](*arguments, **keywords)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> Any:
        return self.override(ufunc if method == "__call__" else method, *inputs)

    def __array_function__(self, function: object, _: Any, arguments: Any, keywords: Any) -> Any:
        return self.override(function, *arguments, **keywords)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise UntraceableError("a traced vector has no elements yet")

    __array__ = __getitem__ = __index__ = __len__ = _refuse

    def __bool__(self) -> bool:
        self._refuse()

    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)
    __floordiv__, __mod__ = _operator(np.floor_divide), _operator(np.remainder)
    __and__, __rand__ = _operator(np.bitwise_and), _operator(np.bitwise_and, True)
    __or__, __ror__ = _operator(np.bitwise_or), _operator(np.bitwise_or, True)
    __xor__, __rxor__ = _operator(np.bitwise_xor), _operator(np.bitwise_xor, True)
    __lshift__, __rlshift__ = _operator(np.left_shift), _operator(np.left_shift, True)
    __rshift__, __rrshift__ = _operator(np.right_shift), _operator(np.right_shift, True)
    __neg__, __abs__, __invert__ = map(_operator, (np.negative, np.absolute, np.invert))
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)

    def __eq__(self, other: object) -> Any:
        return IMPLEMENTATIONS[np.equal](self, other)

    def __ne__(self, other: object) -> Any:
        return IMPLEMENTATIONS[np.not_equal](self, other)
