"""Registers with their indices, modifiers, swizzles and write masks."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from lanewise.errors import UnsupportedError
from lanewise.frontend.amdil.syntax import Text
from lanewise.frontend.builtins.elementary import sign
from lanewise.frontend.registers.program import XYZW, Index, Modifier, Operand
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value

SCALES = {"x2": 2.0, "x4": 4.0, "x8": 8.0, "d2": 0.5, "d4": 0.25, "d8": 0.125}

_REGISTER = re.compile(r"([a-z]+)([0-9]{0,9})")
_MODIFIER = re.compile(r"_(invert|bias|bx2|sign|divcomp|abs|neg|sat|[xd][248])(?:\(([a-z]*)\))?")
_LETTERS = re.compile(r"\.((?:(?!_(?:[a-v]|x[248]))[xyzw01_])+)")
_MAX_NESTING = 8
_FILES = {
    **{name: name for name in ("r", "l", "cb", "v", "o", "g", "x", "mem")},
    "oc": "o",
    "vobjindex": "vObjIndex",
    "vwincoord": "vWinCoord",
    "odepth": "oDepth",
    **dict.fromkeys(("vtid", "vtidingrp"), "vThreadIDInGroup"),
    **dict.fromkeys(("vatid", "vabstid"), "vThreadID"),
    **dict.fromkeys(("vtgroupid", "vthreadgrpid"), "vThreadGroupID"),
    "vtidingrpflat": "vThreadIDInGroupFlattened",
    "vabstidflat": "vThreadIDFlattened",
    "vthreadgrpidflat": "vThreadGroupIDFlattened",
}
_ARRAYS = ("cb", "g", "x")


def _each(function: Callable[[Builder, Value], Value]) -> Modifier:
    return lambda b, values: [function(b, value) for value in values]


def _divided(by: int, b: Builder, values: list[Value]) -> list[Value]:
    """The components before the divisor are divided by it."""
    return [b(ops.FDIV, value, values[by]) for value in values[:by]] + values[by:]


_BIAS, _TWICE = _each(lambda b, x: b(ops.FSUB, x, 0.5)), _each(lambda b, x: b(ops.FMUL, x, 2.0))
# In the order in which they apply, however they are written.
_SOURCE_MODIFIERS: dict[str, tuple[Modifier, ...]] = {
    "invert": (_each(lambda b, x: b(ops.FSUB, 1.0, x)),),
    "bias": (_BIAS,),
    "x2": (_TWICE,),
    "bx2": (_BIAS, _TWICE),
    "sign": (_each(sign),),
}


def rearranged(operand: Operand, letters: str) -> Operand:
    """The source whose places hold these places of `operand`."""
    places = [XYZW.index(letter) for letter in (letters * 4)[:4]]
    negated = "".join(XYZW[at] for at, it in enumerate(places) if XYZW[it] in operand.negated)
    if operand.modifiers:
        modifiers = (*operand.modifiers, lambda b, values: [values[at] for at in places])
        return replace(operand, modifiers=modifiers, negated=negated)
    return replace(operand, swizzle="".join(operand.swizzle[at] for at in places), negated=negated)


class Operands:
    def __init__(self, literals: Mapping[int, tuple[int, ...]]) -> None:
        self._literals = literals

    def source(self, text: Text, depth: int = 0) -> Operand:
        operand, letters, modifiers = self._parse(text, depth)
        if letters:
            if "_" in letters.text:
                raise letters.error("a source's swizzle cannot leave a component out")
            count = len(letters.text)
            operand.swizzle = letters.text * 4 if count == 1 else letters.text + XYZW[count:]
        for name, steps in _SOURCE_MODIFIERS.items():
            operand.modifiers += steps if modifiers.pop(name, None) else ()
        if divisor := modifiers.pop("divcomp", None):
            if divisor.text == "unknown":
                problem = "divcomp(unknown) needs the state of a texture stage, so is not supported"
                raise UnsupportedError(problem, divisor.location)
            if divisor.text not in ("y", "z", "w"):
                raise divisor.error("divcomp takes y, z or w")
            operand.modifiers += (partial(_divided, XYZW.index(divisor.text)),)
        operand.absolute = modifiers.pop("abs", None) is not None
        if negated := modifiers.pop("neg", None):
            if negated.text.strip(XYZW):
                raise negated.error("neg takes some of the letters xyzw")
            operand.negated = negated.text or XYZW
        for name, where in modifiers.items():
            raise where.error(f"_{name} is not a source's modifier")
        return operand

    def destination(self, text: Text) -> tuple[Operand, list[str]]:
        """With the names of its modifiers."""
        operand, letters, modifiers = self._parse(text, 0)
        if letters:
            operand.mask = _mask(letters)
        elif operand.file == "oDepth":
            operand.mask = "x___"
        for name, where in modifiers.items():
            if name != "sat" and name not in SCALES:
                raise where.error(f"_{name} is not a destination's modifier")
        return operand, list(modifiers)

    def _parse(self, text: Text, depth: int) -> tuple[Operand, Text | None, dict[str, Text]]:
        name = _REGISTER.match(text.text)
        if name is None or name[1] not in _FILES:
            raise text.error(f"expected a register, not {text.text[:20]!r}")
        operand = Operand(_FILES[name[1]], int(name[2] or 0), location=text.location)
        rest = text.after(name.end())
        if operand.file == "l":
            if operand.number not in self._literals:
                raise text.error(f"l{operand.number} is not declared")
            operand.file, operand.literal = "literal", self._literals[operand.number]
        elif operand.file in _ARRAYS:
            end = rest.text.rfind("]")
            if not rest.text.startswith("[") or end < 0 or depth > _MAX_NESTING:
                raise rest.error(f"{name[0]} needs an index in brackets")
            operand.row, rest = self._index(rest.after(1, end), depth), rest.after(end + 1)
        letters, modifiers = None, {}
        while rest.text:
            if found := _MODIFIER.match(rest.text):
                modifiers[found[1]] = rest.after(*found.span(2)) if found[2] else rest.after(0, 0)
            elif (found := _LETTERS.match(rest.text)) and not letters and len(found[1]) <= 4:
                letters = rest.after(*found.span(1))
            else:
                raise rest.error(f"{rest.text[:20]!r} is not a swizzle, a mask or a modifier")
            rest = rest.after(found.end())
        return operand, letters, modifiers

    def _index(self, text: Text, depth: int) -> Index:
        if text.text[:1].isdigit() or not text.text:
            return Index(text.number())
        found = re.search(r"([-+])\s*(\w+)$", text.text)
        if found is None:
            return Index(0, self.source(text, depth + 1))
        offset = text.after(found.start(2)).number() * (-1 if found[1] == "-" else 1)
        return Index(offset, self.source(text.after(0, found.start()), depth + 1))


def _mask(letters: Text) -> str:
    """By position, as in x_z1, or else only the letters of what is written, as in xz."""
    text = letters.text
    if all(letter in (XYZW[at], "_", "0", "1") for at, letter in enumerate(text)):
        return text.ljust(4, "_")
    if text != "".join(letter for letter in XYZW if letter in text):
        raise letters.error(f"{text!r} is not a write mask: its letters must be in their places")
    return "".join(letter if letter in text else "_" for letter in XYZW)
