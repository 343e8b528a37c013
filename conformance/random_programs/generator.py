"""Puts a kernel and its functions together from a seed."""

from __future__ import annotations

import random

from conformance.random_programs.expressions import FLOAT_BITS, INPUT_WORDS, Array, Scope
from conformance.random_programs.statements import (
    BARRIER,
    COUNTERS,
    SCRATCH_WORDS,
    TOTAL_WORDS,
    Callee,
    Features,
    Place,
    Statements,
)
from conformance.random_programs.tree import Node, Program, fill, sequence
from lanewise.isa.targets import Target

OUTPUT_WORDS = 80  # For each work-item.
PRELUDE = "#pragma OPENCL FP_CONTRACT OFF\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"

_SHAPES = ((8, 2), (16, 1), (40, 1), (40, 1), (64, 1), (72, 1))  # Work-items, and groups.
_POINTERS = "global const uint* in, global uint* {}, global uint* totals, uint n"


def generate(seed: int, size: int = 1, target: Target | None = None) -> Program:
    """It keeps to what the target can run."""
    rng = random.Random(seed)
    vliw = target.vliw if target else None
    calls, pointers = rng.random() < 0.3, rng.random() < 0.3
    features = Features(
        waves=rng.random() < 0.3 and not vliw,
        gotos=rng.random() < 0.3,
        arrays=rng.random() < 0.35,
        shared=rng.random() < 0.2,
        atomics=rng.random() < 0.25,
        calls=calls,
        recursion=calls and rng.random() < 0.25 and not vliw,
        pressure=rng.random() < 0.15,
        pointers=pointers,
        narrow=rng.random() < 0.15,
        generic=pointers and rng.random() < 0.4,
        doubles=not vliw or vliw.has_doubles,
    )
    local, groups = rng.choice(_SHAPES)
    callees: list[Callee] = []
    functions, types = [], features.types
    for index in range(rng.randrange(1, 3) * calls):
        callee = Callee(f"p{seed}_f{index}", rng.choice(types), rng.choice(types))
        reachable = [callee] if features.recursion else list(callees)
        functions.append(_function(rng, features, callee, reachable, size))
        callees.append(callee)
    kernel = _kernel(rng, features, f"p{seed}", callees, local, size)
    is_portable = not (features.waves or features.recursion or features.generic or features.narrow)
    tree = Node([*functions, kernel])
    return Program(seed, tree, local, groups, is_portable and not vliw, flush_denormals=bool(vliw))


def _as_word(expression: str, type: str) -> str:
    """The sign of a zero that fmin picks, and the bits of a NaN, are not specified."""
    if bits := FLOAT_BITS.get(type):
        return _as_word(f"(isnan({expression}) ? 1 : as_{bits}({expression} + 0))", bits)
    return f"(uint)({expression} + ({expression} >> 32))" if type == "ulong" else expression


def _declarations(writer: Statements, variables: int) -> Node:
    rng, scope = writer.rng, writer.scope
    lines = []
    narrow = ["half", "half", "half", "ushort", "ushort"] * writer.features.narrow
    others = rng.choices(writer.features.types, k=variables)
    for index, type in enumerate(["uint", "uint", *narrow, *others]):
        name, uniform = f"v{index}", index == 1 or rng.random() < 0.15
        word = rng.randrange(INPUT_WORDS)
        source = f"in[{word}]" if uniform else f"in[(x + {word}) % {INPUT_WORDS}]"
        if rng.random() < 0.3:
            value = writer.values.of(type, rng.randrange(2), uniform)
        else:
            shaped = {
                "bool": "({} & 1)",
                "ulong": "({} * 0x100000003ul)",
                "float": "(char){} * 0.25f",
                "half": "(half)((char){} * 0.03f)",
            }
            value = fill(shaped.get(type, f"({type}){{}}").format(source), type=type)
        lines.append(fill(f"{type} {name} = @;\n", value))
        scope.variables[name] = type
        scope.uniform += [name] * uniform
        writer.assignable.append(name)
    for index in range(rng.randrange(1, 3) * writer.features.arrays):
        lines.append(_array(writer, f"a{index}"))
    return sequence(lines)


def _array(writer: Statements, name: str) -> Node:
    rng = writer.rng
    type = rng.choice(("uint", "uint", "uint", "float", "uchar", "ushort", "ulong"))
    array = Array(name, type, rng.choice((2, 3, 4, 4, 6, 8, 12, 20, 40)))
    items = [fill(writer.values.constant(type), type=type) for _ in range(array.length)]
    if rng.random() < 0.75:
        items = items[:6]
        items[0] = writer.values.leaf(type, uniform=False)
        writer.writable.append(array)
    writer.scope.arrays.append(array)
    return fill(f"{type} {name}[{array.length}] = {{ {', '.join('@' * len(items))} }};\n", *items)


def _writer(
    rng: random.Random, features: Features, callees: list[Callee], budget: int
) -> Statements:
    names = ["x", "n", *COUNTERS]
    scope = Scope(
        dict.fromkeys(names, "uint"), names[1:3], [Array("mine", "uint", SCRATCH_WORDS)], COUNTERS
    )
    return Statements(rng, features, scope, callees, budget)


def _locals(rng: random.Random) -> Node:
    counters = ", ".join(f"{name} = 0" for name in COUNTERS)
    return fill(f"uint {counters};\nint fuel = {rng.randrange(1, 5)};\n")


def _function(
    rng: random.Random, features: Features, callee: Callee, reachable: list[Callee], size: int
) -> Node:
    writer = _writer(rng, features, reachable, size * rng.randrange(2, 6))
    writer.result = callee.result
    writer.scope.variables |= {"y": callee.parameter, "(*cell)": "uint"}
    writer.assignable += ["y", "(*cell)"]
    wish = rng.choice(("", "__attribute__((noinline)) "))
    parameters = f"{_POINTERS.format('mine')}, int depth, uint x, {callee.parameter} y, uint* cell"
    return fill(
        f"{wish}{callee.result} {callee.name}({parameters}) {{\n@@@return @;\n}}\n",
        _locals(rng),
        _declarations(writer, rng.randrange(3)),
        writer.body(Place(exits=("return",))),
        writer.values.any(callee.result, uniform=False),
    )


def _kernel(
    rng: random.Random, features: Features, name: str, callees: list[Callee], local: int, size: int
) -> Node:
    writer = _writer(rng, features, callees, size * rng.randrange(4, 16))
    opening = f"uint x = get_global_id(0);\nglobal uint* mine = out + x * {OUTPUT_WORDS};\n"
    closing = []
    if features.shared:
        writer.scope.arrays.append(Array("shared", "uint", local))
        opening += (
            f"local uint shared[{local}], sums[{TOTAL_WORDS}];\n"
            "shared[get_local_id(0)] = in[x];\n"
            f"for (uint i = get_local_id(0); i < {TOTAL_WORDS}; i += {local})\n"
            "sums[i] = in[i];\n" + BARRIER
        )
        closing.append(fill(f"{BARRIER}mine[1] ^= sums[x % {TOTAL_WORDS}];\n"))
    declarations = _declarations(writer, rng.randrange(*(20, 50) if features.pressure else (1, 6)))
    may_return = not features.shared and rng.random() < 0.5
    body = writer.body(Place(exits=("return",) * may_return, converged=not may_return))
    results = [(variable, writer.scope.variables[variable]) for variable in writer.assignable]
    results += [(f"{array.name}[x % {array.length}]", array.type) for array in writer.writable]
    for slot, (expression, type) in enumerate(results, SCRATCH_WORDS):
        closing.append(fill(f"mine[{slot}] = {_as_word(expression, type)};\n"))
    fixed = f"__attribute__((reqd_work_group_size({local}, 1, 1)))\n" * (rng.random() < 0.6)
    return fill(
        f"{fixed}kernel void {name}({_POINTERS.format(rng.choice(('out', 'restrict out')))}) {{\n"
        f"{opening}@@@@}}\n",
        *(_locals(rng), declarations, body, sequence(closing)),
        type="",
    )
