"""Random statements. Every loop is bounded, and no result depends on the order of work-items."""

from __future__ import annotations

import random
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from conformance.random_programs.expressions import TYPES, Array, Expressions, Scope
from conformance.random_programs.tree import Node, fill, sequence

SCRATCH_WORDS = 8  # Of a work-item's part of the output, which statements may use at will.
ATOMICS = ("add", "sub", "min", "max", "and", "or", "xor")
TOTAL_WORDS = 4 * len(ATOMICS) + 2  # Four for each atomic, a ticket counter and the tickets' hash.
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);\n"
MAX_DEPTH = 4
COUNTERS = ["i0", "i1", "i2"]  # One for each level of loops.

_WAVE_FORMS = (
    *[
        f"sub_group_non_uniform_{form}_{operation}(@)"
        for form in ("reduce", "scan_inclusive", "scan_exclusive")
        for operation in ("add", "min", "max", "xor", "and")
    ],
    *["sub_group_broadcast_first(@)", "sub_group_ballot(@ & 1).x"] * 4,
    "sub_group_ballot_exclusive_scan(sub_group_ballot(@ & 2))",
    "sub_group_ballot(@ & 1).y",
    "sub_group_non_uniform_any(@ % 5 == 0)",
    "sub_group_non_uniform_all(@ % 5 != 0)",
    "sub_group_non_uniform_reduce_max((int)@)",
    "sub_group_elect() + @",
)
# Every workgroup size is a multiple of eight, so these read lanes that exist.
_FULL_WAVE_FORMS = (
    "sub_group_shuffle_xor(@, 1)",
    "sub_group_shuffle_xor(@, 6)",
    "sub_group_shuffle(@, get_sub_group_local_id() & ~7u | @ & 7)",
    "sub_group_broadcast(@, n & 7)",
    "sub_group_clustered_reduce_add(@, 4)",
)
_PACKED_FORMS = {
    "half": ("t + u", "t - u.yx", "-t * u", "fma(t, u, t.yx)", "fmin(t, u.xx)", "t * (half)3"),
    "ushort": ("t + u", "t - u.yx", "t * u", "t << u", "t >> 3", "max(t, u)", "add_sat(t, u.yy)"),
}


class Callee(NamedTuple):
    name: str
    result: str
    parameter: str


@dataclass(frozen=True, slots=True)
class Features:
    waves: bool
    gotos: bool
    arrays: bool
    shared: bool
    atomics: bool
    calls: bool
    recursion: bool
    pressure: bool
    pointers: bool
    generic: bool
    narrow: bool  # Many 16-bit values, halves among them.
    doubles: bool

    @property
    def types(self) -> list[str]:
        return [type for type in TYPES if self.doubles or type != "double"]


@dataclass(frozen=True, slots=True)
class Place:
    """Where a statement stands."""

    depth: int = 0
    loops: int = 0
    exits: tuple[str, ...] = ()  # Statements that leave from here.
    converged: bool = False  # The whole workgroup gets here together.

    def inside(self, *exits: str, loop: bool = False) -> Place:
        return Place(self.depth + 1, self.loops + loop, self.exits + exits)


class Statements:
    """Writes one function's body, of about `budget` statements."""

    def __init__(
        self,
        rng: random.Random,
        features: Features,
        scope: Scope,
        callees: list[Callee],
        budget: int,
    ) -> None:
        self.rng, self.features, self.scope, self.callees = rng, features, scope, callees
        self.budget = budget
        self.values = Expressions(rng, scope, features.doubles)
        self.assignable: list[str] = []
        self.writable: list[Array] = []
        self.labels = count()
        self.result: str | None = None  # None in a kernel.

    def body(self, place: Place) -> Node:
        statements = []
        while self.budget > 0:
            statements.append(self.statement(place))
        return sequence(statements)

    def block(self, place: Place) -> Node:
        return sequence([self.statement(place) for _ in range(self.rng.choice((1, 1, 2, 2, 3)))])

    def statement(self, place: Place) -> Node:
        self.budget -= 1
        self.scope.idle = COUNTERS[place.loops :]
        features = self.features
        may_nest = self.budget > 0 and place.depth < MAX_DEPTH
        weights = {
            self.assignment: 8,
            self.store: 2,
            self.array_store: 4 * bool(self.writable),
            self.through_pointer: 4 * features.pointers,
            self.packed: 4 * features.narrow,
            self.leave: 3 * bool(place.exits and place.depth),
            self.call: 3 * bool(self.callees and place.loops < (1 if self.result else 2)),
            self.atomic: 2 * features.atomics,
            self.wave_op: 5 * features.waves,
            self.exchange: 4 * (features.shared and place.converged),
            self.condition: 5 * may_nest,
            self.switch: may_nest,
            self.loop: 5 * (may_nest and place.loops < len(COUNTERS)),
            self.jumps: 4 * (may_nest and features.gotos),
        }
        return self.rng.choices(list(weights), list(weights.values()))[0](place)

    def test(self) -> Node:
        return self.values.any("bool", uniform=self.rng.random() < 0.3)

    def assign(self, type: str, template: str, *children: Node) -> Node:
        """Assign to a variable of any type."""
        name = self.rng.choice(self.assignable)
        target = self.scope.variables[name]
        may_accumulate = target in ("uint", "ulong") and f"&{name}" not in template
        operator = self.rng.choice(("=", "+=", "^=")) if may_accumulate else "="
        return fill(f"{name} {operator} {self.values.cast(type, target)}({template});\n", *children)

    def assignment(self, _: Place) -> Node:
        name = self.rng.choice(self.assignable)
        type = self.scope.variables[name]
        if self.rng.random() < 0.08:
            other = self.rng.choice([n for n in self.assignable if self.scope.variables[n] == type])
            return fill(f"{{ {type} t = {name}; {name} = {other}; {other} = t; }}\n")
        operators = ("=", "^=") if type == "bool" else ("=", "+=")
        value = self.values.any(type, uniform=name in self.scope.uniform or None)
        return fill(f"{name} {self.rng.choice(operators)} @;\n", value)

    def store(self, _: Place) -> Node:
        type, per_word = self.rng.choice([("uint", 1)] * 4 + [("uchar", 4), ("ushort", 2)])
        name = "mine" if type == "uint" else f"((global {type}*)mine)"
        place = self.values.element(Array(name, type, SCRATCH_WORDS * per_word), False)
        return fill(f"@ {self.rng.choice(('=', '+='))} @;\n", place, self.values.any(type))

    def array_store(self, _: Place) -> Node:
        array = self.rng.choice(self.writable)
        return fill("@ = @;\n", self.values.element(array, False), self.values.any(array.type))

    def through_pointer(self, _: Place) -> Node:
        rng = self.rng
        words = [n for n in self.assignable if self.scope.variables[n] == "uint"]
        # Clang 22 writes an ill-typed phi for a choice between a parameter's address and a local's.
        a, b = rng.choices([name for name in words if name != "y"], k=2)
        arrays = [x.name for x in self.writable if x.type == "uint" and x.length >= 4]
        memory = rng.choice(["mine", *arrays])
        space = "global" if memory == "mine" else "private"
        forms = [
            f"*(@ & 1 ? &{a} : &{b}) += @;",
            f"vstore4((uint4)(@, {a}, @, {b}), 0, {memory});",
            f"vstore2((uint2)({a}, @), @ & 1, {memory});",
            f"vstore3(vload3(@ & 63, in) + {a}, 0, {memory} + 1);",
            f"{{ uint4 t = vload4(0, {memory}); {a} += t.x ^ t.w; {b} -= t.y * t.z; }}",
            f"{{ uint8 t = vload8(@ & 15, in); {a} ^= t.s0 + t.s7; {b} += t.s2 - t.s5; }}",
            f"(({space} uchar*){memory})[@ & 15] ^= @;",
            f"{a} += (({space} short*){memory})[@ & 7];",
            f"((private uchar*)&{a if a[0] == 'v' else 'v0'})[@ & 3] = @;",
            f"{{ {space} uint* q = {memory}; for (uint k = @ & 3; k; k--) *q++ += {a}; }}",
        ]
        if self.features.generic:
            forms += [f"*(@ & 1 ? (uint*)&{a} : (uint*)mine + (@ & 7)) += @;"] * 3
            if self.features.shared and not self.result:
                forms += [f"{a} += *(@ & 1 ? (uint*)shared + (@ & 7) : (uint*){memory});"] * 3
        form = rng.choice(forms)
        return fill(form + "\n", *[self.values.any("uint") for _ in range(form.count("@"))])

    def packed(self, place: Place) -> Node:
        """The same ops on two 16-bit values, which the back end may pair."""
        type = self.rng.choice(("half", "ushort"))
        names = [name for name in self.assignable if self.scope.variables[name] == type]
        if len(names) < 2:
            return self.assignment(place)
        a, b = self.rng.sample(names, 2)
        steps = self.rng.choices(_PACKED_FORMS[type], k=self.rng.randrange(1, 4))
        text = f"{{ {type}2 t = ({type}2)({a}, {b}), u = ({type}2)(@, @); "
        text += "".join(f"t = {step}; " for step in steps) + f"{a} = t.x; {b} = t.y; }}\n"
        return fill(text, *[self.values.of(type, self.rng.randrange(2)) for _ in range(2)])

    def leave(self, place: Place) -> Node:
        exit = self.rng.choice(place.exits)
        if exit == "return":
            exit = "return @;" if self.result else "mine[0] ^= @;\nreturn;"
        values = [self.values.any(self.result or "uint")] if "@" in exit else []
        before = [self.statement(Place(MAX_DEPTH, place.loops))] if self.rng.random() < 0.4 else []
        return fill(f"if (@) {{\n@{exit}\n}}\n", self.test(), sequence(before), *values)

    def call(self, _: Place) -> Node:
        callee = self.rng.choice(self.callees)
        cells = [f"&{n}" for n in self.assignable if self.scope.variables[n] == "uint"]
        cells += [array.name for array in self.writable if array.type == "uint"]
        depth = "depth - 1" if self.result else "(@ & 3)" if self.features.recursion else "3"
        text = f"{callee.name}(in, mine, totals, n, {depth}, @, @, {self.rng.choice(cells)})"
        types = ["uint"] * text.count("@")
        types[-1] = callee.parameter
        made = self.assign(callee.result, text, *map(self.values.any, types))
        return Node(["if (depth > 0) ", *made.parts], made.type) if self.result else made

    def atomic(self, place: Place) -> Node:
        rng, value = self.rng, self.values.any("uint")
        roll, operation = rng.random(), rng.choice(ATOMICS)
        if roll < 0.15:
            tickets = TOTAL_WORDS - 2
            return fill(
                f"atomic_xor(totals + {tickets + 1}, atomic_inc(totals + {tickets}) * 77);\n"
            )
        if roll < 0.35:
            text = rng.choice((f"atomic_{operation}(mine, @)", "atomic_xchg(mine + 1, @)"))
            return self.assign("uint", text, value)
        is_shared = self.features.shared and not self.result and rng.random() < 0.5
        address = f"{'sums' if is_shared else 'totals'} + {4 * ATOMICS.index(operation)} + (@ & 3)"
        index = self.values.any("uint", uniform=rng.random() < 0.6)
        return fill(f"atomic_{operation}({address}, @);\n", index, value)

    def wave_op(self, place: Place) -> Node:
        form = self.rng.choice(_WAVE_FORMS + _FULL_WAVE_FORMS * (3 * place.converged))
        type = "ulong" if form.endswith("(@)") and self.rng.random() < 0.15 else "uint"
        return self.assign(type, form, *[self.values.any(type) for _ in range(form.count("@"))])

    def exchange(self, _: Place) -> Node:
        text = f"{{\nuint t = @;\n{BARRIER}shared[get_local_id(0)] = t;\n{BARRIER}}}\n"
        return fill(text, self.values.any("uint"))

    def condition(self, place: Place) -> Node:
        inside = place.inside()
        if self.rng.random() < 0.5:
            return fill("if (@) {\n@}\n", self.test(), self.block(inside))
        return fill(
            "if (@) {\n@} else {\n@}\n", self.test(), self.block(inside), self.block(inside)
        )

    def switch(self, place: Place) -> Node:
        labels = [f"case {n}" for n in self.rng.sample(range(6), self.rng.randrange(1, 4))]
        labels.insert(self.rng.randrange(len(labels) + 1), "default")
        inside = place.inside("break;")
        cases = "".join(
            f"{label}:;\n@" + "break;\n" * (self.rng.random() < 0.7) for label in labels
        )
        blocks = [self.statement(inside) for _ in labels]
        return fill(f"switch (@ % 6u) {{\n{cases}}}\n", self.values.any("uint"), *blocks)

    def loop(self, place: Place) -> Node:
        rng, i = self.rng, COUNTERS[place.loops]
        inside = place.inside("break;", "continue;", loop=True)
        if place.converged and rng.random() < 0.3:
            together = replace(inside, exits=(), converged=True)
            return fill(f"for ({i} = 0; {i} < (n & 3); {i}++) {{\n@}}\n", self.block(together))
        limit = rng.choice((1, 2, 3, 4, 5, 9) if place.loops == 0 else (1, 2, 3))
        bound = rng.choice((f"{limit}u", f"@ % {limit + 1}u", "(@ & 3)"))
        form = rng.choice(
            (
                *[f"for ({i} = 0; {i} < {bound}; {i}++) {{\n#}}\n"] * 3,
                f"for ({i} = {bound}; (int){i} > 0; {i}--) {{\n#}}\n",
                f"for ({i} = 1; {i} <= 2 * ({bound}); {i} += 2) {{\n#}}\n",
                f"{i} = 0;\nwhile ({i}++ < {limit} && @ % 4u) {{\n#}}\n",
                f"{i} = 0;\ndo {{\n#}} while (++{i} < {bound});\n",
                f"for ({i} = 0;; {i}++) {{\nif ({i} >= {bound}) break;\n#}}\n",
            )
        )
        if rng.random() < 0.15 and form.startswith("for"):
            form = f'_Pragma("{rng.choice(("unroll", "unroll 2", "nounroll"))}")\n{form}'
        uniform = rng.random() < 0.4
        holes = [mark for mark in form if mark in "@#"]
        children = [
            self.block(inside) if mark == "#" else self.values.any("uint", uniform)
            for mark in holes
        ]
        return fill(form.replace("#", "@"), *children)

    def jumps(self, place: Place) -> Node:
        """Backward jumps burn fuel. The last three forms are unstructured, and two irreducible."""
        a, b = f"L{next(self.labels)}", f"L{next(self.labels)}"
        again = f"if (fuel-- > 0) goto {a};"
        forms = [
            (f"#{a}:;\n", [f"goto {a};"] * 3),
            (f"{a}:;\n#if (@) {again}\n", [again]),
            (f"if (@) {{\n#if (@) goto {a};\n#}} else {{\n#{a}:;\n#}}\n", []),
        ]
        # Which lanes meet in an irreducible cycle is not defined.
        if not self.features.waves:
            forms += [
                (f"if (@) goto {b};\n{a}:;\n#{b}:;\n#if (@) {again}\n", [again]),
                (f"if (@) goto {a};\nwhile (fuel > 0 && @) {{\n#{a}:;\nfuel--;\n#}}\n", []),
            ]
        form, exits = self.rng.choice(forms)
        inside = place.inside(*exits)
        if "while" in form:
            inside = replace(inside, exits=tuple(x for x in inside.exits if x != "continue;"))
        children = [self.block(inside) if m == "#" else self.test() for m in form if m in "@#"]
        return fill(form.replace("#", "@"), *children)
