"""The table of functions, and how each reaches the caller: in place, or as a call.

`FUNCTIONS[name](builder, *arguments)` never adds a block to the caller's function. The first
argument's width is the float's. Where OpenCL writes through a pointer, the result is a pair.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Final

from lanewise.frontend.builtins.maths import (
    approximate,
    exact,
    exponential,
    logarithm,
    power,
    primitives,
    special,
    trigonometry,
)
from lanewise.frontend.builtins.maths.operands import Emitter, Integer, Operand, Real
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import APPROXIMATE, FLAG_NAMES, NO_INF, NO_NAN
from lanewise.ir.nodes import Const, Function, Value
from lanewise.ir.types import B16, B32, VOID, tuple_of

Formula = Callable[..., Any]  # From operands to an operand, or to a pair of them.
Result = Value | tuple[Value, ...]

_INTEGER_SECOND: Final = ("ldexp", "pown", "rootn")
_SHORT_IN_HALF: Final = ("exp", "exp2", "log", "log2", "powr", "rsqrt", "sin", "cos")


def _emitter(builder: Builder, function: Function, float_flags: int = 0) -> Emitter:
    """It continues where `builder` is, if that is in `function`."""
    emit = Emitter(builder.module, function)
    if function is builder.function:
        emit.block, emit.before, emit.location = builder.block, builder.before, builder.location
    emit.float_flags = float_flags
    emit.no_nan = bool(builder.float_flags & NO_NAN)
    emit.no_infinity = bool(builder.float_flags & NO_INF)
    return emit


def _expand(name: str, formula: Formula, emit: Emitter, arguments: Sequence[Value]) -> list[Value]:
    operands: list[Operand] = [Real(emit, value) for value in arguments]
    if name in _INTEGER_SECOND:
        operands[1] = Integer(emit, arguments[1])
    result = formula(*operands)
    return [part.value for part in (result if isinstance(result, tuple) else [result])]


def _result(values: Sequence[Value]) -> Result:
    return values[0] if len(values) == 1 else tuple(values)


@dataclass(frozen=True, slots=True)
class _Direct:
    """A few ops in any width, which take the caller's flags."""

    name: str
    formula: Formula
    keeps_flags: bool = True

    def __call__(self, builder: Builder, *arguments: Value) -> Result:
        emit = _emitter(builder, builder.function, builder.float_flags * self.keeps_flags)
        return _result(_expand(self.name, self.formula, emit, arguments))


@dataclass(frozen=True, slots=True)
class _Computed:
    """A formula for floats and doubles, whose steps must stay as they are written."""

    name: str
    formula: Formula
    is_small: bool  # For floats: it has no branch, and is shorter than a call would be.
    short_form: Formula | None

    def __call__(self, builder: Builder, *arguments: Value) -> Result:
        width = arguments[0].type.bits
        short = self.short_form if builder.float_flags & APPROXIMATE and width < 64 else None
        if count := self._multiplications(arguments, short is not None):
            emit = _emitter(builder, builder.function, builder.float_flags)
            return power.by_multiplying(Real(emit, arguments[0]), count).value
        if width == 16 and not (short and self.name in _SHORT_IN_HALF):
            return self._through_float(builder, arguments)
        if short:
            return _Direct(self.name, short)(builder, *arguments)
        if self.is_small and width == 32:
            return _Direct(self.name, self.formula, keeps_flags=False)(builder, *arguments)
        return _result(builder.call(self._function(builder, arguments), *arguments))

    def _multiplications(self, arguments: Sequence[Value], is_short: bool) -> int:
        """A power's exponent, if it is a constant so small that multiplying is better."""
        exponent = arguments[-1]
        allowed = ("pow", "pown", "powr") if is_short else ("pow", "pown")
        if self.name not in allowed or not isinstance(exponent, Const):
            return 0
        count = exponent.signed if self.name == "pown" else exponent.real
        most = 2 if arguments[0].type is B16 else power.MOST_FACTORS
        return int(count) if count in range(1, most + 1) else 0

    def _through_float(self, builder: Builder, arguments: Sequence[Value]) -> Result:
        wide = [builder(ops.FCONVERT, x, type=B32) if x.type is B16 else x for x in arguments]
        result = self(builder, *wide)
        first, *others = result if isinstance(result, tuple) else [result]
        return _result([builder(ops.FCONVERT, first, type=B16), *others])

    def _function(self, builder: Builder, arguments: Sequence[Value]) -> Function:
        promises = [FLAG_NAMES[flag] for flag in (NO_NAN, NO_INF) if builder.float_flags & flag]
        name = ".".join(["maths", self.name, f"f{arguments[0].type.bits}", *promises])
        for function in builder.module.functions:
            if function.name == name:
                return function
        function = Function(name, [argument.type for argument in arguments])
        emit = _emitter(builder, function)
        parameters = [
            emit.insert(ops.PARAMETER, type, attr=position)
            for position, type in enumerate(function.parameters)
        ]
        results = _expand(self.name, self.formula, emit, parameters)
        emit.insert(ops.RETURN, VOID, results)
        function.result = tuple_of(*[result.type for result in results])
        builder.module.functions.append(function)
        return function


def _op(op: ops.Op) -> Formula:
    return lambda x, *others: x.apply(op, *others)


def _named(*formulas: Formula) -> dict[str, Formula]:
    return {formula.__name__: formula for formula in formulas}


def _sincos(builder: Builder, x: Value) -> Result:
    sine, cosine = FUNCTIONS["sin"](builder, x), FUNCTIONS["cos"](builder, x)
    assert isinstance(sine, Value) and isinstance(cosine, Value)
    return sine, cosine


_SINGLE_STEP: Final = {
    **{name: _op(ops.OPS[name]) for name in ("ceil", "fabs", "floor", "fma", "fmax", "fmin")},
    "divide": _op(ops.FDIV),
    "recip": lambda x: 1 / x,
    "sqrt": _op(ops.SQRT),
    **_named(primitives.copysign, primitives.ldexp, primitives.rint, primitives.trunc, exact.mad),
}
_EXACT: Final = {
    "round": exact.round_away,
    **_named(exact.fdim, exact.fract, exact.frexp, exact.ilogb, exact.logb, exact.maxmag),
    **_named(exact.minmag, exact.modf, exact.nan, exact.nextafter),
}
_SMALL: Final = {
    **_named(exponential.exp, exponential.exp2, exponential.exp10),
    **_named(logarithm.log, logarithm.log2, logarithm.log10),
    **_named(power.cbrt, power.hypot, power.rsqrt),
}
_INVERSES: Final = _named(
    trigonometry.acos, trigonometry.asin, trigonometry.atan, trigonometry.atan2
)
_LARGE: Final[dict[str, Formula]] = {
    **_named(exact.fmod, exact.remainder, exact.remquo),
    **_named(exponential.expm1, exponential.cosh, exponential.sinh, exponential.tanh),
    **_named(logarithm.log1p, logarithm.acosh, logarithm.asinh, logarithm.atanh),
    **_named(power.pow, power.pown, power.powr, power.rootn),
    **_named(special.erf, special.erfc, special.lgamma, special.lgamma_r, special.tgamma),
    **_named(trigonometry.cos, trigonometry.sin, trigonometry.tan),
    **_named(trigonometry.cospi, trigonometry.sinpi, trigonometry.tanpi),
    **_INVERSES,
    **{f"{name}pi": partial(formula, half_turn=1.0) for name, formula in _INVERSES.items()},
}

FUNCTIONS: Final[dict[str, Callable[..., Result]]] = {
    **{name: _Direct(name, formula) for name, formula in _SINGLE_STEP.items()},
    **{name: _Direct(name, formula, keeps_flags=False) for name, formula in _EXACT.items()},
    **{
        name: _Computed(name, formula, name in _SMALL, getattr(approximate, name, None))
        for name, formula in (_SMALL | _LARGE).items()
    },
    "sincos": _sincos,
}
