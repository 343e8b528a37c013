"""Turns rules into Python functions, each only when an instruction first has its shape.

An instruction's op and the ops of its arguments pick the few rules that could match.
"""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable
from types import CodeType
from typing import Any, Protocol

from lanewise.analysis.facts import Facts
from lanewise.analysis.float_ranges import FloatRange
from lanewise.ir import floats
from lanewise.ir.flags import FAST_MATH
from lanewise.ir.nodes import CONSTANT, Const, Inst, Value, const, float_const
from lanewise.ir.ops import OPS, Op
from lanewise.ir.signatures import FIXED_TYPES, SHARED_LETTERS
from lanewise.ir.types import BY_WIDTH, Type
from lanewise.passes.rules.syntax import (
    Term,
    argument_heads,
    parse_outcome,
    parse_pattern,
    split_rules,
)


class Rewriter(Protocol):
    """What a rule needs from the pass that applies it."""

    def facts(self, value: Value) -> Facts: ...
    def float_range(self, value: Value) -> FloatRange: ...
    def flushed(self, value: Value, flags: int) -> bool: ...
    def is_divergent(self, value: Value) -> bool: ...
    def fuses(self, product: Inst) -> bool: ...
    def make(self, op: Op, type: Type, args: list[Value], flags: int) -> Value: ...


def _is_normal(number: float, width: int) -> bool:
    bias = floats.EXPONENT_BIAS[width]
    return bool(2.0 ** (1 - bias) <= abs(number) < 2.0**bias)


def _is_exact(number: float, width: int) -> bool:
    """Whether the width holds the number, whatever its denormal mode."""
    rounded = floats.to_float(floats.to_bits(number, width), width)
    return number == 0 or (rounded == number and _is_normal(number, width))


HELPERS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "is_power": lambda n: n > 0 and n & n - 1 == 0,
    "bit_length": int.bit_length,
    "is_float_power": lambda x: abs(math.frexp(x)[0]) == 0.5,
    "is_normal": _is_normal,
    "is_exact": _is_exact,
}

_ATTRIBUTES = {
    "width": "{}.type.bits",
    "mask": "{}.type.mask",
    "signed": "{}.signed",
    "real": "{}.real",
    "flushed": "rewriter.flushed({}, flags)",
    "divergent": "rewriter.is_divergent({})",
    "fuses": "rewriter.fuses({})",
    **{name: f"rewriter.facts({{}}).{name}" for name in Facts._fields},
    **{
        name: f"rewriter.float_range({{}}).{name}"
        for name in ("low", "high", "nan", "finite", "integral")
    },
}
_MISSES_WORTH_COMPILING = 100
_REFERENCE = re.compile(r"\b([a-zA-Z])\b(?:\.(\w+))?")


def _constant(type: Type, number: int | float) -> Const:
    return float_const(type, number) if isinstance(number, float) else const(type, number)


GLOBALS = {
    **{op.name.upper(): op for op in OPS.values()},
    **HELPERS,
    "CONSTANT": CONSTANT,
    "BY_WIDTH": BY_WIDTH,
    "constant": _constant,
}


def _op_of_head(word: str) -> Op | None:
    is_constant = word.isupper() or word[0].isdigit() or word in ("true", "false")
    return CONSTANT if is_constant else OPS.get(word)


def _may_have_shape(value: Value, term: Term) -> bool:
    """A quick look, which leaves names, widths and conditions to the compiled rule."""
    if term.op is None:
        literal = term.expression
        if isinstance(value, Const) and isinstance(literal, ast.Constant):
            number = literal.value
            if isinstance(number, int):
                return value.bits == number & value.type.mask
            width = value.type.bits
            if isinstance(number, float) and width in floats.MANTISSA_BITS:
                return value.bits == floats.to_bits(number, width)
        return value.op is CONSTANT or not term.is_constant
    if value.op is not term.op or not isinstance(value, Inst) or term.flags & ~value.flags:
        return False
    args = value.args
    if all(map(_may_have_shape, args, term.args)):
        return True
    return term.op.commutative and all(map(_may_have_shape, [*args[1::-1], *args[2:]], term.args))


class Rule:
    def __init__(self, text: str) -> None:
        self.text = text
        wanted = map(_op_of_head, argument_heads(text))
        self._wanted = [(index, op) for index, op in enumerate(wanted) if op]
        self._pattern: Term | None = None
        self._misses = 0
        self._code: CodeType | None = None
        self._apply: Callable[[Inst, Rewriter], Value | None] | None = None

    @property
    def pattern(self) -> Term:
        self._pattern = self._pattern or parse_pattern(self.text)
        return self._pattern

    def could_match(self, argument_ops: tuple[Op, ...]) -> bool:
        for index, op in self._wanted:  # noqa: SIM110 (a generator is slower)
            if argument_ops[index] is not op:
                return False
        return True

    def apply(self, inst: Inst, rewriter: Rewriter) -> Value | None:
        """Builds and gives the replacement, if the rule matches."""
        if self._apply is None:
            if self._misses < _MISSES_WORTH_COMPILING and not _may_have_shape(inst, self.pattern):
                self._misses += 1
                return None
            self._apply = self.compile(GLOBALS)
        return self._apply(inst, rewriter)

    def compile(self, names: dict[str, Any]) -> Callable[[Inst, Rewriter], Value | None]:
        self._code = self._code or compile(_Source(self).text, f"<rule {self.text}>", "exec")
        scope: dict[str, Any] = {}
        exec(self._code, names, scope)
        function: Callable[[Inst, Rewriter], Value | None] = scope["apply"]
        return function


class RuleSet:
    """Rules are tried in the order given."""

    def __init__(self, *texts: str) -> None:
        self._texts = texts
        self._by_root: dict[str, list[str]] = {}
        self._by_op: dict[Op, list[Rule]] = {}
        self._by_shape: dict[tuple[Op, ...], list[Rule]] = {}

    @property
    def by_root(self) -> dict[str, list[str]]:
        if not self._by_root:
            for rule in split_rules("\n".join(self._texts)):
                self._by_root.setdefault(re.split(r"\W", rule, maxsplit=1)[0], []).append(rule)
        return self._by_root

    def candidates(self, inst: Inst) -> list[Rule]:
        op = inst.op
        args = inst.args
        is_binary = len(args) == 2  # Most are, and are worth a way with no loop.
        shape = (op, args[0].op, args[1].op) if is_binary else (op, *[arg.op for arg in args])
        found = self._by_shape.get(shape)
        if found is None:
            if op.name not in self.by_root:  # Such as a phi, whose shapes are without number.
                return []
            if op not in self._by_op:
                self._by_op[op] = [Rule(text) for text in self.by_root[op.name]]
            given = shape[1:]
            swapped = (given[1], given[0], *given[2:]) if op.commutative else None
            found = self._by_shape[shape] = [
                rule
                for rule in self._by_op[op]
                if rule.could_match(given) or (swapped and rule.could_match(swapped))
            ]
        return found


def takes_floats(op: Op) -> bool:
    return "F" in op.arguments or "f" in op.arguments


class _Source:
    """A rule as Python: a loop for each commutative op, and `continue` for each mismatch."""

    def __init__(self, rule: Rule) -> None:
        self._lines = ["def apply(root, rewriter):", " for r in (root,):"]
        self._depth = 2
        self._bound: set[str] = set()
        self._float_insts: list[str] = []
        self._match(rule.pattern, "root")
        replacement, condition = parse_outcome(rule.text)
        common = " & ".join(f"{value}.flags" for value in self._float_insts)
        self._emit(f"flags = {common or 0} & {FAST_MATH}")
        if condition is not None:
            self._require(_python(condition))
        self._emit(f"return {self._build(replacement, 'root.type')}")
        self.text = "\n".join(self._lines)

    def _emit(self, line: str) -> None:
        self._lines.append(" " * self._depth + line)

    def _require(self, test: str) -> None:
        self._emit(f"if not ({test}): continue")

    def _match(self, term: Term, value: str) -> None:
        tests = []
        if term.is_constant:
            tests.append(f"{value}.op is CONSTANT")
        if term.op:
            tests.append(f"{value}.op is {term.op.name.upper()}")
        if term.width is not None:
            tests.append(f"{value}.type.bits == {_python(term.width)}")
        if term.flags:
            tests.append(f"{value}.flags & {term.flags} == {term.flags}")
        if term.once:
            tests.append(f"len({value}.users) == 1")
        if term.expression is not None:
            tests.append(f"{value}.bits == {_literal_bits(term.expression, value)}")
        if term.name in self._bound:
            tests.append(f"{value} is {term.name}")
        if tests:
            self._require(" and ".join(tests))
        if term.name and term.name not in self._bound:
            self._bound.add(term.name)
            self._emit(f"{term.name} = {value}")
        if term.op:
            self._match_arguments(term, term.op, value)

    def _match_arguments(self, term: Term, op: Op, value: str) -> None:
        if takes_floats(op) and not op.keeps_denormals:
            self._float_insts.append(value)
        names = [f"{value}_{index}" for index in range(len(term.args))]
        self._emit(f"{', '.join(names)}, = {value}.args")
        if op.commutative:
            pair = f"{names[0]}, {names[1]}"
            self._emit(f"for {pair} in (({pair}), ({names[1]}, {names[0]})):")
            self._depth += 1
        for arg, name in zip(term.args, names, strict=True):
            self._match(arg, name)

    def _build(self, term: Term, expected: str | None) -> str:
        type = _type_of(term) if term.width is not None or expected is None else expected
        if term.expression is not None:
            return f"constant({type}, {_python(term.expression)})"
        op = term.op
        if op is None:
            return f"constant({type}, {term.name}.bits)" if term.is_constant else term.name
        shared = type if op.result in SHARED_LETTERS else _shared_type(term)
        args = [
            self._build(arg, shared if letter in SHARED_LETTERS else _fixed_type(letter))
            for letter, arg in zip(op.arguments, term.args, strict=True)
        ]
        flags = "flags" if takes_floats(op) else term.flags
        return f"rewriter.make({op.name.upper()}, {type}, [{', '.join(args)}], {flags})"


def _python(expression: ast.expr) -> str:
    def reference(found: re.Match[str]) -> str:
        name, attribute = found.groups()
        return _ATTRIBUTES[attribute].format(name) if attribute else f"{name}.bits"

    return _REFERENCE.sub(reference, ast.unparse(expression))


def _literal_bits(expression: ast.expr, value: str) -> str:
    number = ast.literal_eval(expression)
    if isinstance(number, int):
        return f"{number} & {value}.type.mask"
    by_width = {width: floats.to_bits(number, width) for width in floats.MANTISSA_BITS}
    return f"{by_width}.get({value}.type.bits)"


def _fixed_type(letter: str) -> str | None:
    return f"BY_WIDTH[{FIXED_TYPES[letter].bits}]" if letter in FIXED_TYPES else None


def _type_of(term: Term) -> str | None:
    """Source for a replacement term's type, where the term alone decides it."""
    if isinstance(term.width, ast.Name):
        return f"{term.width.id}.type"
    if term.width is not None:
        return f"BY_WIDTH[{_python(term.width)}]"
    if term.op is None:
        return f"{term.name}.type" if term.name else None
    return _shared_type(term) if term.op.result in SHARED_LETTERS else _fixed_type(term.op.result)


def _shared_type(term: Term) -> str | None:
    assert term.op is not None
    args = [
        arg
        for letter, arg in zip(term.op.arguments, term.args, strict=True)
        if letter in SHARED_LETTERS
    ]
    args.sort(key=lambda arg: arg.is_constant)
    return next(filter(None, map(_type_of, args)), None)
