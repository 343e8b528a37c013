"""Random expressions. They have no effects, and are defined and exact for every value."""

from __future__ import annotations

import random
import re
from dataclasses import dataclass, field

from conformance.random_programs.tree import Node, fill

INPUT_WORDS = 256
SIGNED = {"uchar": "char", "ushort": "short", "uint": "int", "ulong": "long"}
BITS = {"uchar": 8, "ushort": 16, "uint": 32, "ulong": 64}
FLOAT_BITS = {"half": "ushort", "float": "uint", "double": "ulong"}
TYPES = ["uint"] * 6 + ["bool", "bool", "float", "float", "ulong", "ushort", "uchar", "double"]

# In a form, <T> is an expression of type T. T is the form's own type, S its signed twin, and W the
# unsigned type that it computes in. <any> is any integer, and <K> a constant that is not zero.
_INTEGER_FORMS = [
    *[f"(W)<T> {operator} <T>" for operator in "+++--**&&||^^"],
    *["(W)<T> << <uint>", "<T> >> <uint>", "(S)<T> >> <uint>", "(W)<T> << <K>", "<T> >> <K>"],
    *["<T> + <K>", "(W)<T> * <K>", "<T> & <K>", "<T> >> <K> & 255", "~<T>", "-(W)<T>"],
    *["<T> / <K>", "<T> % <K>", "((S)<T> | 1) / (S)<K>", "((S)<T> | 1) % (S)<K>"],
    *["min(<T>, <T>)", "max(<T>, <T>)", "min((S)<T>, (S)<T>)", "max((S)<T>, (S)<T>)"],
    *["<bool> ? <T> : <T>"] * 3,
    *["<any>", "<any>", "(short)<any>", "(char)<any>", "(int)<any>", "<bool>", "-(int)<bool>"],
]
_RARE_INTEGER_FORMS = [
    *["<T> / (<T> | 1)", "<T> % (<T> | 1)", "((S)<T> | 1) / ((S)<T> | 1)"],
    *["((S)<T> | 1) % ((S)<T> | 1)", "abs((S)(<T> | 1))", "abs_diff(<T>, <T>)"],
    *[f"{name}(<T>, <T>)" for name in ("add_sat", "sub_sat", "mul_hi", "rotate", "hadd")],
    *[f"{name}((S)<T>, (S)<T>)" for name in ("add_sat", "sub_sat", "mul_hi")],
    *["popcount(<T>)", "clz(<T>)", "bitselect(<T>, <T>, <T>)", "<ulong> >> 32"],
    *["(short)<T> * (short)<T>", "(short)<T> - (char)<T>", "(<T> & 0xffffff) * (W)<ushort>"],
    *["(int)fmin(fmax(<float>, -1e9f), 1e9f)", "(long)fmin(fmax(<double>, -1e18), 1e18)"],
    "(ulong)fmin(fabs(<float>), 1e19f)",
    "as_uint((uchar4)(<uchar>, <uchar>, <uchar>, <uchar>))",
    "as_uint(as_ushort2(<uint>) + as_ushort2(<uint>).yx)",
    "as_uint(max(as_short2(<uint>), (short2)((short)<ushort>)))",
    "as_uchar4(<uint>).z",
    "upsample(<uint>, <uint>)",
]
_FLOAT_FORMS = [
    *[f"<T> {operator} <T>" for operator in "++--**"],
    *["fma(<T>, <T>, <T>)", "-<T>", "fabs(<T>)", "fmin(<T>, <T>)", "fmax(<T>, <T>)"],
    *["floor(<T>)", "rint(<T>)", "trunc(<T>)", "<bool> ? <T> : <T>", "<T> * 2"],
    *["fmin(fmax(<T>, (T)0), (T)1)", "<any>", "(int)<uint>", "(long)<ulong>", "<float>"],
]
_COMPARISONS = ("<", "<=", "==", "!=", ">", ">=")
_FORMS = {
    "bool": [
        *[f"<uint> {operator} <uint>" for operator in _COMPARISONS],
        *[f"(<uint> & 7) {operator} (<uint> & 7)" for operator in _COMPARISONS],
        *[f"<float> {operator} <float>" for operator in ("<", ">=", "!=")],
        *["(int)<uint> < (int)<uint>", "(long)<ulong> < (long)<ulong>", "<ulong> > <any>"],
        *["(short)<any> <= (char)<any>", "<ushort> < <ushort>", "<double> < <double>"],
        *["<any> & 1", "<any> & 4", "<uint> & 2", "<uint> % 3", "!<bool>", "<bool> != <bool>"],
        *["<bool> && <bool>", "<bool> || <bool>", "<bool> & <bool>", "<bool> | <bool>"] * 2,
        "<bool> ? <bool> : <bool>",
    ],
    "float": [*_FLOAT_FORMS, "<double>"],
    "half": [*_FLOAT_FORMS, "<double>"],
    "double": [*_FLOAT_FORMS, "<T> / (fabs(<T>) + 1)", "sqrt(<T>)"],
}
_HOLE = re.compile(r"<(\w+)>")


@dataclass(slots=True)
class Array:
    name: str
    type: str
    length: int


@dataclass(slots=True)
class Scope:
    """What an expression may read. Uniform names started out the same in each lane."""

    variables: dict[str, str] = field(default_factory=dict)  # From name to type.
    uniform: list[str] = field(default_factory=list)
    arrays: list[Array] = field(default_factory=list)
    idle: list[str] = field(default_factory=list)  # Counters of loops that are not running.


class Expressions:
    def __init__(self, rng: random.Random, scope: Scope, doubles: bool) -> None:
        self.rng = rng
        self.scope = scope
        self.doubles = doubles

    def any(self, type: str, uniform: bool | None = None) -> Node:
        uniform = self.rng.random() < 0.2 if uniform is None else uniform
        return self.of(type, self.rng.choice((1, 1, 1, 2, 2, 3)), uniform)

    def of(self, type: str, depth: int, uniform: bool = False) -> Node:
        if type == "any":
            type = self.rng.choice(["uint", *SIGNED])
        if depth <= 0:
            return self.leaf(type, uniform)
        rare = self.rng.random() < 0.12
        forms = _FORMS.get(type) or (_RARE_INTEGER_FORMS if rare else _INTEGER_FORMS)
        form = self.rng.choice([form for form in forms if self.doubles or "<double>" not in form])
        names = {"T": type, "S": SIGNED.get(type), "W": "ulong" if type == "ulong" else "uint"}
        form = re.sub(r"\b[TSW]\b", lambda match: names[match[0]], form)
        form = re.sub("<K>", lambda _: self.integer(type, allow_zero=False), form)
        children = [
            self.of(hole, depth - self.rng.choice((1, 1, 2)), uniform or self.rng.random() < 0.1)
            for hole in _HOLE.findall(form)
        ]
        return fill(f"({type})({_HOLE.sub('@', form)})", *children, type=type)

    def leaf(self, type: str, uniform: bool) -> Node:
        rng, scope = self.rng, self.scope
        roll = rng.random()
        if roll < 0.12:
            return fill(self.constant(type), type=type)
        if roll < 0.28:
            array = rng.choice(
                [Array("in", "uint", INPUT_WORDS), *([] if uniform else scope.arrays)]
            )
            return fill(f"{self.cast(array.type, type)}@", self.element(array, uniform), type=type)
        names = scope.uniform if uniform else list(scope.variables)
        if rng.random() < 0.9:
            names = [name for name in names if name not in scope.idle]
        matching = [name for name in names if scope.variables[name] == type]
        name = rng.choice(matching if matching and roll < 0.9 else names)
        return fill(self.cast(scope.variables[name], type) + name, type=type)

    def element(self, array: Array, uniform: bool) -> Node:
        if self.rng.random() < 0.3:
            return fill(f"{array.name}[{self.rng.randrange(array.length)}]", type="")
        index = self.of("uint", self.rng.randrange(2), uniform or self.rng.random() < 0.25)
        half = array.length // 2
        mask, offset = (1 << half.bit_length() - 1) - 1, self.rng.randrange(half + 1)
        forms = (
            *[f"[@ % {array.length}u]"] * 3,
            f"[(@ & {mask}) + {offset}]",
            f"[{mask + offset} - (int)(@ & {mask})]",
            f"[(long)(int)(@ | ~{mask}u) + {mask + offset + 1}]",
        )
        return fill(array.name + self.rng.choice(forms), index, type="")

    @staticmethod
    def cast(source: str, target: str) -> str:
        if source == target:
            return ""
        # A float that is out of an integer's range would be undefined.
        return f"({target})" + "(bool)" * (source in FLOAT_BITS and target in SIGNED)

    def constant(self, type: str) -> str:
        if type == "bool":
            return self.rng.choice(("true", "false"))
        if type in SIGNED:
            return self.integer(type, allow_zero=True)
        value = self.rng.choice((0, 1, -1, 0.5, 2, 4, 0.1, -3.25, 255, 1e-3, 1e20, 1e-39))
        return f"({float(value)}f)" if type == "float" else f"({type})({float(value)})"

    def integer(self, type: str, allow_zero: bool) -> str:
        rng, bits = self.rng, BITS[type]
        power = 1 << rng.randrange(bits)
        choices = (
            rng.randrange(9),
            rng.randrange(70),
            power,
            power - 1,
            -power,
            rng.getrandbits(bits),
        )
        value = rng.choice(choices) % (1 << bits) or (0 if allow_zero else 3)
        return {"uint": f"{value}u", "ulong": f"{value}ul"}.get(type, f"({type}){value}")
