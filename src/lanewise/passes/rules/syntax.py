"""The notation of rewrite rules: `pattern => replacement`, then perhaps `if condition`.

    iadd(iadd(a, B), C) => iadd(a, B + C)
    and(a, C) => a if a.zeros | C == a.mask

A line that is indented continues the one above. `{x|y}` makes a rule for each choice, and the
braces of one rule choose together. Commutative ops match either way round.

In a pattern:

    a, b, x        any value; a name used twice is the same value
    A, B, C        a constant, which elsewhere in the rule stands for its unsigned bits
    0, -1, 0.5     that integer or float;  true, false: those booleans
    fadd.nsz(..)   an instruction with that flag
    once(..)       an instruction that nothing else uses
    a[32]          a value of that width, as is zext[64](..)
    (m := ..)      a name for the instruction; the outermost is always r

In a replacement, a Python expression makes a constant, and `zext[32](..)` or `zext[a](..)` gives
a type that cannot be inferred. Float ops get the flags that all the matched float ops share;
integer ops get those that the rule spells out.

Expressions see unbounded integers, the functions in `matcher.HELPERS`, and these attributes:

    a.width, a.mask                                      of the type
    a.zeros, a.ones, a.umin, a.umax, a.smin, a.smax      see `analysis.facts`
    a.low, a.high, a.nan, a.finite, a.integral           see `analysis.float_ranges`
    a.flushed     dropping a float op on it cannot let a denormal through that must be flushed
    m.fuses       every use of this product can take it into a fused multiply-add
    a.divergent   it may differ between the lanes of a wave
    C.signed, C.real
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lanewise.ir.flags import FLAG_NAMES
from lanewise.ir.ops import OPS, Op

_FLAGS = {name: flag for flag, name in FLAG_NAMES.items()}
_CHOICE = re.compile(r"\{([^}]*)\}")
_KEYWORD_OP = re.compile(r"\b(and|or|not)(?=[(\[.])")
_TOKEN = re.compile(r"[(),]|\b\w+\b(?! :=)")
_BOOLEANS = {"true": 1, "false": 0}


@dataclass(slots=True)
class Term:
    """An op on further terms, a name, or else an expression that gives a constant."""

    op: Op | None = None
    args: list[Term] = field(default_factory=list)
    name: str = ""
    expression: ast.expr | None = None
    width: ast.expr | None = None
    flags: int = 0
    once: bool = False

    @property
    def is_constant(self) -> bool:
        return self.expression is not None or self.name.isupper()

    def walk(self) -> Iterator[Term]:
        yield self
        for arg in self.args:
            yield from arg.walk()


def split_rules(text: str) -> list[str]:
    """One string for each rule, with comments gone and choices spelled out."""
    rules = []
    for line in re.sub(r"\n +", " ", re.sub(r"#.*", "", text)).splitlines():
        parts = _CHOICE.split(line.strip())
        choices = [part.split("|") for part in parts[1::2]]
        for chosen in zip(*choices, strict=True) if choices else [()]:
            parts[1::2] = chosen
            rules.append("".join(parts))
    return [rule for rule in rules if rule]


def parse_pattern(rule: str) -> Term:
    return _term(_parse(rule.partition(" => ")[0]))


def argument_heads(rule: str) -> list[str]:
    """The word that each of the pattern's arguments begins with. It is far quicker than parsing."""
    heads: list[str] = []
    depth, is_due = 0, False
    for token in _TOKEN.findall(rule.partition(" => ")[0]):
        if token == "(" or token == ")":
            depth += 1 if token == "(" else -1
            is_due |= token == "(" and not heads
        elif token == ",":
            is_due |= depth == 1
        elif is_due and token != "once":
            heads.append(token)
            is_due = False
    return heads


def parse_outcome(rule: str) -> tuple[Term, ast.expr | None]:
    """The replacement, and the condition if there is one."""
    replacement, _, condition = rule.partition(" => ")[2].partition(" if ")
    return _term(_parse(replacement)), _parse(condition) if condition else None


def _parse(text: str) -> ast.expr:
    return ast.parse(_KEYWORD_OP.sub(r"\1_", text.strip()), mode="eval").body


def _term(node: ast.expr) -> Term:
    match node:
        case ast.Name(id=name) if name in _BOOLEANS:
            return Term(expression=ast.Constant(_BOOLEANS[name]), width=ast.Constant(1))
        case ast.Name(id=name):
            return Term(name=name)
        case ast.Subscript(value=ast.Name(id=name), slice=width):
            return Term(name=name, width=width)
        case ast.NamedExpr(target=ast.Name(id=name), value=value):
            term = _term(value)
            term.name = name
            return term
        case ast.Call(func=ast.Name(id="once"), args=[value]):
            term = _term(value)
            term.once = True
            return term
        case ast.Call(func=head, args=args) if operation := _operation(head):
            operation.args = [_term(arg) for arg in args]
            return operation
    return Term(expression=node)


def _operation(head: ast.expr) -> Term | None:
    term = Term()
    while not isinstance(head, ast.Name):
        if isinstance(head, ast.Attribute):
            term.flags |= _FLAGS[head.attr]
        else:
            assert isinstance(head, ast.Subscript)
            term.width = head.slice
        head = head.value
    term.op = OPS.get(head.id.rstrip("_"))
    return term if term.op else None
