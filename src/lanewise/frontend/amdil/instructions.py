"""IL's statements become the register machine's instructions, by the table in `forms`."""

from __future__ import annotations

import difflib
import re
from dataclasses import replace

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.amdil.declarations import Declarations
from lanewise.frontend.amdil.forms import FORMS
from lanewise.frontend.amdil.operands import SCALES, rearranged
from lanewise.frontend.amdil.operations import THRESHOLDS, ZERO_RULES
from lanewise.frontend.amdil.syntax import Statement, Text
from lanewise.frontend.registers.arithmetic import COMPARISONS
from lanewise.frontend.registers.program import Condition, Instruction, Operand, Program
from lanewise.interface import Binding, Kind

_ZERO = Operand("literal", literal=(0, 0, 0, 0))
_HINTS = ("cached", "uncached", "aligned", "prec")  # They change no result.
_FLAGS = (*SCALES, "sat", "uint", *_HINTS)
_TESTED = re.compile(r"(if|break|continue|ret|call|discard)_logical(z|nz)")
_COMPARED = {"ifc": "if", "breakc": "break", "continuec": "continue"}
_FENCES = {"threads": "t", "lds": "g", "memory": "uglobal", "sr": "g"}
_ARENA_SIZES = {"byte": "ubyte", "short": "ushort", "dword": "dword"}
_CONTROLS = (
    *("id", "resource", "sampler", "aoffimmi", "coordtype", "size", "loffset"),
    *("zeroop", "relop", "cmpval", "precmask"),
)


class Instructions:
    def __init__(self, program: Program, declarations: Declarations) -> None:
        self._program, self._declarations = program, declarations

    def read(self, statement: Statement) -> Instruction:
        for name, value in statement.controls.items():
            if name not in _CONTROLS:
                raise UnsupportedError(f"the control _{name} is not supported", value.location)
        return self._control_flow(statement) or self._from_form(statement)

    def _source(self, text: Text) -> Operand:
        return self._noted(self._declarations.operands.source(text))

    def _noted(self, operand: Operand) -> Operand:
        """The global buffer has no declaration."""
        if operand.file == "g":
            self._declarations.use_global_buffer()
        if operand.row and operand.row.relative:
            self._noted(operand.row.relative)
        return operand

    def _control_flow(self, statement: Statement) -> Instruction | None:
        name, inst = statement.name, Instruction(statement.name, [], statement.location)
        if tested := _TESTED.fullmatch(name):
            inst.name = tested[1]
            test, *label = statement.expect(1 + (inst.name == "call"))
            inst.condition = Condition(tested[2], [self._source(test)])
            inst.operands = [Operand("label", it.number()) for it in label]
        elif name in _COMPARED:
            inst.name, relation = _COMPARED[name], statement.choice("relop", (*COMPARISONS,))
            inst.condition = Condition(relation, [self._source(it) for it in statement.expect(2)])
        elif name == "call":
            inst.operands = [Operand("label", statement.expect(1)[0].number())]
        elif name == "case":
            text = statement.expect(1)[0]
            number = -text.after(1).number() if text.text.startswith("-") else text.number()
            inst.operands = [Operand("literal", literal=(number,) * 4)]
        elif name.startswith("fence_") and set(name.split("_")[1:]) <= _FENCES.keys():
            statement.expect(0)
            # Brook+ relies on a bare fence_threads to order the LDS.
            inst.name, inst.controls = "sync", {"g": ""} if "threads" in name else {}
            inst.controls |= {_FENCES[word]: "" for word in name.split("_")[1:]}
        else:
            return None
        return inst

    def _from_form(self, statement: Statement) -> Instruction:
        words = statement.name.split("_")
        flags = [word for word in words[1:] if word in _FLAGS]
        statement = statement._replace(name="_".join(it for it in words if it not in flags))
        if statement.name not in FORMS:
            near = difflib.get_close_matches(statement.name, FORMS, n=1, cutoff=0.8)
            advice = f"; did you mean {near[0]}?" if near else ""
            problem = f"the instruction {statement.name} is unknown or not supported{advice}"
            raise UnsupportedError(problem, statement.location)
        name, *form = FORMS[statement.name]
        inst = Instruction(name, [], statement.location)
        given = self._given(statement, form, flags)
        inst.operands = [self._operand(statement, word, given) for word in form]
        inst.saturate = "sat" in flags
        for flag in flags:
            inst.scale *= SCALES.get(flag, 1.0)
        if (inst.saturate or inst.scale != 1) and not _gives_float(statement.name):
            problem = f"{statement.name} gives no float, so it cannot scale or saturate"
            raise InputError(problem, statement.location)
        self._apply_controls(statement, inst, flags)
        return inst

    def _given(self, statement: Statement, form: list[str], flags: list[str]) -> list[Operand]:
        """The operands as the form numbers them. A destination's modifiers join `flags`."""
        digits = {letter for word in form for letter in word if letter.isdigit()}
        texts, destination = list(statement.expect(len(digits))), Operand("null")
        if "0" in digits:
            destination, modifiers = self._declarations.operands.destination(texts[0])
            flags += modifiers
            if (destination.file == "mem") == ("0" in form):
                wanted = "a register" if "0" in form else "mem, with a mask"
                raise texts[0].error(f"{statement.name} writes to {wanted}")
            del texts[0]
        return [self._noted(destination), *map(self._source, texts)]

    def _operand(self, statement: Statement, word: str, given: list[Operand]) -> Operand:
        if word[0].isdigit():
            return rearranged(given[int(word[0])], word[1:]) if word[1:] else given[int(word)]
        if word == "-":
            return Operand("null")
        if word == "s":
            return self._sampler(statement)
        file = word.removesuffix("0")
        number = 0 if file == "thread_lds" else statement.control("id", "resource").number()
        operand = Operand(file, number, location=statement.location)
        if file == "thread_lds" and operand.register not in self._program.views:
            raise InputError(f"{statement.name} needs dcl_lds_size_per_thread", statement.location)
        return replace(operand, mask=given[0].mask) if word.endswith("0") else operand

    def _sampler(self, statement: Statement) -> Operand:
        resource = statement.control("resource").number()
        view = self._program.views.get(("i", resource))
        if view and isinstance(view.storage, Binding) and view.storage.kind is Kind.SAMPLED_IMAGE:
            return Operand("i", resource)
        coordinates = statement.choice("coordtype", ("normalized", "unnormalized"), "")
        normalized = self._declarations.is_normalized(resource)
        normalized = coordinates == "normalized" if coordinates else normalized
        return self._declarations.sampler(statement.control("sampler").number(), normalized)

    def _apply_controls(self, statement: Statement, inst: Instruction, flags: list[str]) -> None:
        if inst.name == "sample" and inst.operands[3].file == "s_unnorm":
            inst.name, inst.operands = "sample_l", [*inst.operands, _ZERO]
        if inst.name.startswith(("cmp_", "set_")):
            inst.name = inst.name.format(statement.choice("relop", (*COMPARISONS,)))
            inst.controls["cmpval"] = statement.choice("cmpval", (*THRESHOLDS,), "0.0")
        elif inst.name in ("load_{}", "store_{}"):
            size = statement.choice("size", (*_ARENA_SIZES,))
            inst.name = inst.name.format(_ARENA_SIZES[size] if "load" in inst.name else size)
        elif "{}" in inst.name:
            inst.name = inst.name.format(statement.choice("zeroop", ZERO_RULES, "inf_else_max"))
        if "uint" in flags:
            inst.controls["uint"] = ""
        if "loffset" in statement.controls:
            inst.controls["loffset"] = str(statement.control("loffset").number())
        if offsets := statement.controls.get("aoffimmi"):
            if not re.fullmatch(r"(-?[0-8](\.0)?\s*(,\s*|$)){3}", offsets.text):
                raise offsets.error("aoffimmi takes three whole numbers of texels")
            inst.offsets = tuple(int(float(it)) for it in offsets.text.split(",")[:3])


_INTEGER_RESULT = re.compile(
    r"(i(?!to)|u(?!to|av_(raw_|struct_)?load)|ffb|bf|b\w+align|and|fto|dto|f2f16).*|d?(eq|ne|lt|ge)"
)


def _gives_float(name: str) -> bool:
    return not _INTEGER_RESULT.fullmatch(name)
