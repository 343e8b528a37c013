"""Keeps the initialisers of loose uniforms, which glslang drops.

Each such declaration is repeated as a plain global. glslang folds its initialiser into a constant,
and that is read back from the SPIR-V.
"""

from __future__ import annotations

import re
from dataclasses import replace

from lanewise.frontend.drivers.staging import Staging
from lanewise.frontend.languages import without_comments
from lanewise.frontend.spirv.declarations import Declarations
from lanewise.frontend.spirv.types import Field, in_memory, place_of
from lanewise.interface import Interface, StructLayout
from lanewise.ir.nodes import Const, Value

_PREFIX = "lanewise_initial_"
_BLOCK = "gl_DefaultUniformBlock"
_COMMENT_OR_DECLARATION = re.compile(
    r"//[^\n]*|/\*.*?\*/|"
    r"\buniform\s+((?:(?:low|medium|high)p\s+)?\w+(?:\s*\[[^\]]*\])*\s+)(\w[^;{#=]*=[^;#]*);",
    re.DOTALL,
)


def repeat_initializers(staging: Staging) -> None:
    def repeat(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        parts = _split(without_comments(found[2]))
        copy = found[1] + ",".join(_PREFIX + part.strip() for part in parts)
        return f"{_sized(found[0], parts)} {' '.join(copy.split())};"

    for name, text in staging.texts.items():
        staging.texts[name] = _COMMENT_OR_DECLARATION.sub(repeat, text)


def _sized(declaration: str, declarators: list[str]) -> str:
    """Without its initialiser, an array needs its length spelt out."""
    head, equals, initializer = declaration.partition("=")
    elements = re.search(r"[({](.*)[)}]", declarators[0], re.DOTALL)
    if elements and len(declarators) == 1:
        head = re.sub(r"\[ *\]", f"[{len(_split(elements[1]))}]", head, count=1)
    return head + equals + initializer


def _split(declarators: str) -> list[str]:
    """At the commas that are outside all brackets."""
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"[(){}\[\],]", declarators):
        depth += (mark[0] in "({[") - (mark[0] in ")}]")
        if mark[0] == "," and depth == 0:
            parts.append(declarators[start : mark.start()])
            start = mark.end()
    return [*parts, declarators[start:]]


def apply_initializers(declared: Declarations, interface: Interface) -> None:
    values = _initial_values(declared)
    block = next((type for type in declared.types.values() if type.name == _BLOCK), None)
    for binding in interface.bindings if values and block else ():
        if binding.name == _BLOCK and block and isinstance(binding.layout, StructLayout):
            members = [
                replace(member, initial=_dwords(field, values[field.name]))
                if field.name in values
                else member
                for member, field in zip(binding.layout.members, block.fields, strict=True)
            ]
            binding.layout = replace(binding.layout, members=tuple(members))


def _initial_values(declared: Declarations) -> dict[str, list[Value]]:
    copies = {
        id: declared.names[id].removeprefix(_PREFIX)
        for id in declared.variables
        if declared.names.get(id, "").startswith(_PREFIX)
    }
    stores = (
        operands
        for body in (declared.binary.functions.values() if copies else ())
        for block in body.blocks.values()
        for name, operands in block
        if name == "Store" and operands[0] in copies and operands[1] in declared.constants
    )
    return {copies[target]: declared.constants[value] for target, value, *_ in stores}


def _dwords(field: Field, values: list[Value]) -> tuple[int, ...]:
    words: dict[int, int] = {}
    for slot, value in zip(field.type.slots(True, place_of(field, True)[1]), values, strict=True):
        bits = value.bits if isinstance(value, Const) else 0
        for index in range(-(-in_memory(slot.type).size // 4)):
            word = (bits >> 32 * index & 0xFFFFFFFF) << slot.offset % 4 * 8
            words[slot.offset // 4 + index] = words.get(slot.offset // 4 + index, 0) | word
    return tuple(words.get(index, 0) for index in range(max(words) + 1))
