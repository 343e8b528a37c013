"""The IL for each op that only computes.

A row is a mnemonic, or else lines in which `d` is the result, `a`, `b` and `c` the arguments, `t`
a temporary and `k[...]` a literal, each with the format specs of `Cell`.
"""

from __future__ import annotations

import math

from lanewise.frontend.amdil.writer.text import Cell, Text, cannot, dwords
from lanewise.ir import flags, ops
from lanewise.ir.floats import to_bits
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.ir.types import B32

_LOGIC = {"and": "iand", "or": "ior", "xor": "ixor", "not": "inot", "select": "cmov_logical"}
_TURN = f"mul_ieee {{t:d}}, {{a}}, {{k[{to_bits(math.tau, 32)}]}}"
_LOW_HALF = "iand {d:d}, {a}, {k[65535]}"

# A table for each width of argument.
_MASKS = {
    **_LOGIC,
    "ine": "ixor",
    "ieq": "ieq",
    "zext32": "iand {d:d}, {a}, {k[1]}",
    "zext16": "iand {d:d}, {a}, {k[1]}",
    "sext32": "mov",
}
_WORDS = {
    **_LOGIC,
    **{name: name for name in ("iadd", "imul", "udiv", "umin", "umax", "ieq", "ine", "ult")},
    "umulhi": "umul_high",
    "smulhi": "imul_high",
    "urem": "umod",
    "ptradd": "iadd",
    "smin": "imin",
    "smax": "imax",
    "slt": "ilt",
    "shl": "ishl",
    "lshr": "ushr",
    "ashr": "ishr",
    "popcount": "icbits",
    "clz": "ffb_hi",
    "ctz": "ffb_lo",
    "bit_reverse": "ubit_reverse",
    "bit_select": "bfi",
    "funnel_right": "bitalign",
    "isub": "iadd {d:d}, {a}, {b:neg}",
    "iabs": "imax {d:d}, {a}, {a:neg}",
    "ule": "uge {d:d}, {b}, {a}",
    "sle": "ige {d:d}, {b}, {a}",
    "ubfe": "ubit_extract {d:d}, {c}, {b}, {a}",
    "sbfe": "ibit_extract {d:d}, {c}, {b}, {a}",
    "usub_sat": "umax {t:d}, {a}, {b}; iadd {d:d}, {t}, {b:neg}",
    "uadd_sat": "inot {t:d}, {b}; umin {t:d}, {a}, {t}; iadd {d:d}, {t}, {b}",
    "fadd": "add",
    "fsub": "sub",
    "fmul": "mul_ieee",
    "fma": "fma",
    "ldexp": "ldexp",
    "fmin": "min_ieee",
    "fmax": "max_ieee",
    "fabs": "abs",
    "fsat": "mov_sat",
    "fract": "frc",
    "floor": "round_neginf",
    "ceil": "round_plusinf",
    "ftrunc": "round_z",
    "rint": "round_nearest",
    "feq": "eq",
    "flt": "lt",
    "exp2": "exp_vec",
    "log2": "log_vec",
    "rcp": "rcp_vec",
    "rsq": "rsq_vec",
    "sqrt_approx": "sqrt_vec",
    "sqrt": "sqrt_vec",
    "fdiv": "div_zeroop(infinity)",
    "fneg": "mov {d:d}, {a:neg}",
    "fle": "ge {d:d}, {b}, {a}",
    "flg": "lt {t:d}, {a}, {b}; lt {d:d}, {b}, {a}; ior {d:d}, {d}, {t}",
    "fordered": "eq {t:d}, {a}, {a}; eq {d:d}, {b}, {b}; iand {d:d}, {d}, {t}",
    "sin_turns": _TURN + "; sin_vec {d:d}, {t}",
    "cos_turns": _TURN + "; cos_vec {d:d}, {t}",
    # With the result's width.
    "f2s32": "ftoi",
    "f2u32": "ftou",
    "s2f32": "itof",
    "u2f32": "utof",
    "f2h_rtz16": "f2f16",
    "fconvert64": "f2d",
    "s2f64": "itod",
    "u2f64": "utod",
    "trunc16": _LOW_HALF,
    "trunc8": "iand {d:d}, {a}, {k[255]}",
    "high16": "ushr {d:d}, {a}, {k[16]}",
    "zext64": "mov {d:dlo}, {a}; mov {d:dhi}, {k[0]}",
    "sext64": "mov {d:dlo}, {a}; ishr {d:dhi}, {a}, {k[31]}",
    "pack64": "mov {d:dlo}, {a}; mov {d:dhi}, {b}",
    # With the classes that are asked for: NaN, infinite, either and neither.
    "fclass3": "ne {d:d}, {a}, {a}",
    "fclass516": "eq {d:d}, {a:abs}, {k[2139095040]}",
    "fclass519": "lt {t:d}, {a:abs}, {k[2139095040]}; inot {d:d}, {t}",
    "fclass504": "lt {d:d}, {a:abs}, {k[2139095040]}",
}
_HALVES = {
    "select": "cmov_logical",
    "zext32": "mov",
    "sext32": "ibit_extract {d:d}, {k[16]}, {k[0]}, {a}",
    "fconvert32": "f162f",
    "pack32": "ishl {t:d}, {b}, {k[16]}; ior {d:d}, {a}, {t}",
}
_BYTES = {"zext32": "mov", "sext32": "ibit_extract {d:d}, {k[8]}, {k[0]}, {a}"}
_ADD = "icarry {t:d}, {a:lo}, {b:lo}; iadd {d:d}, {a}, {b}; iadd {d:dhi}, {d:hi}, {t}"
_PAIRS = {
    **_LOGIC,
    "iadd": _ADD,
    "ptradd": _ADD,
    "bit_select": "bfi",
    "fadd": "dadd",
    "fmul": "dmul",
    "fma": "dmad",
    "fdiv": "ddiv",
    "sqrt": "dsqrt",
    "fmin": "dmin",
    "fmax": "dmax",
    "rcp": "drcp",
    "rsq": "drsq",
    "fract": "dfrac",
    "feq": "deq",
    "flt": "dlt",
    "ldexp": "dldexp",
    "fsat": "dmov_sat",
    "fsub": "dadd {d:d}, {a}, {b:neg}",
    "fneg": "dmov {d:d}, {a:neg}",
    "fabs": "dmov {d:d}, {a:abs}",
    "fle": "dge {d:d}, {b}, {a}",
    "fclass3": "dne {d:d}, {a}, {a}",
    "fconvert32": "d2f",
    "f2s32": "dtoi",
    "f2u32": "dtou",
    "trunc32": "mov {d:d}, {a:lo}",
    "high32": "mov {d:d}, {a:hi}",
}
# A width of 0 is a buffer's: its pointers are offsets.
_TABLES = {0: _WORDS, 1: _MASKS, 8: _BYTES, 16: _HALVES, 32: _WORDS, 64: _PAIRS}


class _Literals:
    def __init__(self, text: Text) -> None:
        self._text = text

    def __getitem__(self, word: int) -> Cell:
        return self._text.literal(word)


def write(text: Text, inst: Inst) -> None:
    if inst.op is ops.EXTRACT:
        return
    cells = [text.cell(argument) for argument in inst.args]
    row = _row(text, inst)
    if "{" not in row:
        text.emit(f"{row} {text.cell(inst):d}, {', '.join(map(format, cells))}")
        return
    names = dict(zip("abc", cells, strict=False), d=text.cell(inst))
    if "{t" in row:
        names["t"] = text.temporary()
    text.emit(*row.format(k=_Literals(text), **names).split("; "))


def _row(text: Text, inst: Inst) -> str:
    op = inst.op
    if op.evaluator is None:
        raise cannot(f"the operation {op.name}")
    typed: Value = inst.args[op is ops.SELECT]
    classes = inst.args[-1]
    detail = classes.bits if op is ops.FCLASS and isinstance(classes, Const) else inst.type.bits
    table = _TABLES[typed.type.bits]
    row = table.get(op.name) or table.get(f"{op.name}{detail}")
    if row is None or dwords(inst.type) > 2:
        raise cannot(f"the operation {op.name} from {typed.type} to {inst.type}")
    if typed.type is B32 and op.arguments[0] in "Ff" and not op.keeps_denormals:
        if not text.module.flush_denormals:
            raise cannot("32-bit floats that keep their denormals")
        if op in (ops.FDIV, ops.SQRT) and not inst.flags & flags.APPROXIMATE:
            raise cannot(f"a correctly rounded {op.name}")
    return row
