"""OpenCL kernels that grow in one way each. A shape takes a size and gives the source."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple


class Shape(NamedTuple):
    grows: str
    size: int  # The smaller of the two that are compared.
    source: Callable[[int], str]


def _kernel(*parts: str | Iterable[str], before: Iterable[str] = ()) -> str:
    head = (
        "kernel void main_(global uint *out, global const uint *in, uint n) {",
        "uint i = get_global_id(0), a = in[i], b = in[i + n], c = i;",
    )
    body = (line for part in parts for line in ([part] if isinstance(part, str) else part))
    return "\n".join([*before, *head, *body, "out[i] = a ^ b ^ c;", "}"])


def _integers(n: int) -> str:
    return _kernel(f"a += (b ^ c) * {2 * k + 3}; b ^= a >> {k % 13 + 1}; c += b;" for k in range(n))


def _floats(n: int) -> str:
    steps = (f"x = x * y + {k}.5f; y = fmax(y - x, {k}.25f) * x;" for k in range(n))
    return _kernel("float x = a, y = b;", steps, "a = x + y;")


def _memory(n: int) -> str:
    return _kernel(f"a += in[b + {3 * k}]; out[c + {5 * k}] = a;" for k in range(n))


def _sum(n: int) -> str:
    return _kernel(f"a += in[c + {k} * n] * b;" for k in range(n))


def _calls(n: int) -> str:
    functions = (
        f"uint f{k}(uint x, uint y) {{ return x * y + (x >> 3) + {k}; }}" for k in range(n)
    )
    return _kernel((f"a = f{k}(a, b);" for k in range(n)), before=functions)


def _arrays(n: int) -> str:
    filling = (f"t[{k}] = a = a * b + {k};" for k in range(n))
    return _kernel(f"uint t[{n}];", filling, (f"b += t[(b + {k}) % {n}];" for k in range(n)))


def _copy(n: int) -> str:
    loop = f"for (uint k = 0; k < {n}; k++) out[a + k] = table[k] + in[k];"
    filling = (f"table[{k}] = in[c + {k}];" for k in range(n))
    return _kernel(f"local uint table[{n}];", filling, "barrier(CLK_LOCAL_MEM_FENCE);", loop)


def _maths(n: int) -> str:
    return _kernel(f"a = exp(as_float(a)) / b; b += a / (c + {k});" for k in range(n))


def _ifs(n: int) -> str:
    return _kernel(
        f"if (a % 64 > {k % 60}) {{ out[b] = a; b += in[a]; }} a += b;" for k in range(n)
    )


def _uniform_ifs(n: int) -> str:
    return _kernel(f"if (n & {k + 1}) {{ out[b] = a; a += b; }} else b ^= in[a];" for k in range(n))


def _selects(n: int) -> str:
    return _kernel(f"if (a > b + {k}) a ^= c; else b += a;" for k in range(n))


def _returns(n: int) -> str:
    return _kernel(f"if (a == {k}) return; out[a] = b; a = a * b + c;" for k in range(n))


def _switch(n: int) -> str:
    cases = (f"case {3 * k}: a = in[b + {k}] * c; out[a] = {k}; break;" for k in range(n))
    return _kernel("switch (a) {", cases, "}")


def _conditions(n: int) -> str:
    tests = " && ".join(f"(in[a + {k}] > b || in[b + {k}] > a)" for k in range(n))
    return _kernel(f"if ({tests}) a = in[0];")


def _variables(n: int) -> str:
    steps = (f"uint v{k} = a; if (in[b + {k}]) v{k} = in[a]; a += v{k} * b;" for k in range(n))
    return _kernel(steps)


def _loops(n: int) -> str:
    return _kernel(f"for (uint j = 0; j < b; j++) a += in[j + {k}] * a; b ^= a;" for k in range(n))


def _unrolled_loops(n: int) -> str:
    return _kernel(f"for (uint j = 0; j < 3; j++) a = a * b + j + {k};" for k in range(n))


def _breaks(n: int) -> str:
    steps = (f"a = a * b + in[a]; if (a == {k}) break;" for k in range(n))
    return _kernel("for (uint j = 0; j < n; j++) {", steps, "}")


def _continues(n: int) -> str:
    steps = (f"a = a * b + in[a]; if (a == {k}) {{ out[j] = b; continue; }}" for k in range(n))
    return _kernel("for (uint j = 0; j < c; j++) {", steps, "}")


def _nested_ifs(n: int) -> str:
    opening = (f"if (a > {k}) {{ a = in[a] + b;" for k in range(n))
    return _kernel(opening, (f"out[a] = {k}; }} else b += a;" for k in range(n)))


def _nested_loops(n: int) -> str:
    opening = (f"for (uint j{k} = 0; j{k} < a; j{k}++) {{ b += in[j{k}];" for k in range(n))
    return _kernel(opening, "}" * n)


def _nested_choices(n: int) -> str:
    return _kernel("a =", (f"a * b < {k} ? b + {k} * c :" for k in range(n)), "c;")


def _nested_calls(n: int) -> str:
    functions = [
        "uint f0(uint x, uint y) { return x + y; }",
        *(f"uint f{k + 1}(uint x, uint y) {{ return f{k}(x * y, y ^ x) + x; }}" for k in range(n)),
    ]
    return _kernel(f"a = f{n}(a, b);", before=functions)


def _live(n: int, start: str = "c") -> str:
    loads = (f"uint v{k} = in[{start} + {k} * n];" for k in range(n))
    there_and_back = [*range(n), *reversed(range(n))]
    return _kernel(loads, "out[a] = b;", (f"a = a * b + v{k};" for k in there_and_back))


def _carried(n: int) -> str:
    return _kernel(
        (f"uint v{k} = in[c + {k}];" for k in range(n)),
        "for (uint j = 0; j < b; j++) {",
        (f"v{k} = v{k} * v{(k + 1) % n} + j;" for k in range(n)),
        "}",
        (f"a = a * b + v{k};" for k in range(n)),
    )


def _across_blocks(n: int) -> str:
    return _kernel(
        (f"uint v{k} = in[c + {k}];" for k in range(n)),
        (f"if (a > {k}) out[a] = a = in[a];" for k in range(n // 4)),
        (f"a = a * b + v{k};" for k in range(n)),
    )


SHAPES = {
    "integers": Shape("instructions", 200, _integers),
    "floats": Shape("instructions", 200, _floats),
    "memory": Shape("instructions", 100, _memory),
    "sum": Shape("instructions", 100, _sum),
    "calls": Shape("instructions", 100, _calls),
    "arrays": Shape("instructions", 100, _arrays),
    "copy": Shape("instructions", 200, _copy),
    "maths": Shape("instructions", 30, _maths),
    "ifs": Shape("blocks", 50, _ifs),
    "uniform-ifs": Shape("blocks", 50, _uniform_ifs),
    "selects": Shape("blocks", 100, _selects),
    "returns": Shape("blocks", 50, _returns),
    "switch": Shape("blocks", 50, _switch),
    "conditions": Shape("blocks", 30, _conditions),
    "variables": Shape("blocks", 50, _variables),
    "loops": Shape("blocks", 30, _loops),
    "unrolled-loops": Shape("blocks", 50, _unrolled_loops),
    "breaks": Shape("blocks", 50, _breaks),
    "continues": Shape("blocks", 50, _continues),
    "nested-ifs": Shape("nesting", 24, _nested_ifs),
    "nested-loops": Shape("nesting", 20, _nested_loops),
    "nested-choices": Shape("nesting", 50, _nested_choices),
    "nested-calls": Shape("nesting", 50, _nested_calls),
    "live-vectors": Shape("live values", 300, _live),
    "live-scalars": Shape("live values", 200, lambda n: _live(n, start="0")),
    "carried": Shape("live values", 300, _carried),
    "across-blocks": Shape("live values", 300, _across_blocks),
}
