"""Prints the IR. It prints broken IR too, since that is when a dump is most wanted."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from enum import Enum

from lanewise.errors import Location
from lanewise.ir import floats, ops
from lanewise.ir.attributes import Variable
from lanewise.ir.flags import FLAG_NAMES
from lanewise.ir.nodes import Block, Const, Function, Inst, Module, Value
from lanewise.ir.order import block_order
from lanewise.ir.signatures import FIXED_TYPES, argument_letter, implied_argument_type
from lanewise.ir.text.records import format_fields, format_value
from lanewise.ir.text.tokens import HEADER, spell
from lanewise.ir.types import B1, B32, VOID


def format_module(module: Module, locations: bool = True) -> str:
    return Printer(locations).module(module)


def format_function(function: Function, locations: bool = True) -> str:
    return "\n".join(Printer(locations).lines(function)) + "\n"


def format_instruction(function: Function, inst: Inst) -> str:
    """One instruction, with the names that `format_function` would give."""
    printer = Printer(locations=False)
    printer.enter(function)
    return printer.instruction(inst)


def _constant(value: Const, as_float: bool) -> str:
    if value.type is B1:
        return "true" if value.bits else "false"
    if not as_float or value.type.bits not in floats.MANTISSA_BITS:
        return str(value.signed) if abs(value.signed) < 1 << 16 else hex(value.bits)
    if math.isnan(value.real):
        return "nan" if value.bits == floats.to_bits(math.nan, value.type.bits) else hex(value.bits)
    for digits in range(17):
        shortest = float(f"{value.real:.{digits}e}")
        if floats.to_bits(shortest, value.type.bits) == value.bits:
            break
    return repr(shortest)


class _Names:
    """Gives each thing its own name, numbering those that have none or share one."""

    def __init__(self, sigil: str) -> None:
        self.sigil = sigil
        self.given: dict[object, str] = {}
        self.counts: Counter[str] = Counter()

    def __call__(self, thing: Inst | Block | Variable | Function) -> str:
        key = thing, thing.name  # A value may take over a variable's name between two prints.
        if key not in self.given:
            count = self.counts[thing.name]
            self.counts[thing.name] += 1
            name = spell(thing.name) + (f".{count}" if count else "") if thing.name else str(count)
            self.given[key] = self.sigil + name
        return self.given[key]


class Printer:
    """Keeps the names that it gives, so two prints differ only where the IR does."""

    def __init__(self, locations: bool) -> None:
        self.locations = locations
        self.functions, self.variables = _Names("@"), _Names("$")
        self._local_names: dict[Function, tuple[_Names, _Names]] = {}

    def module(self, module: Module) -> str:
        lines = [HEADER, " ".join(["interface", *format_fields(module.interface, ["bindings"])])]
        for binding in module.interface.bindings:
            words = format_fields(binding, ["offset"])
            lines.append(" ".join(["binding", *words[:2], f"offset={binding.offset}", *words[2:]]))
        if module.flush_denormals:
            lines.append("flush_denormals")
        lines += [self.variable(variable) for variable in module.variables]
        lines += [" ".join(["remark", *format_fields(remark)]) for remark in module.remarks]
        for function in module.functions:
            lines += ["", *self.lines(function)]
        return "\n".join(lines) + "\n"

    def variable(self, variable: Variable) -> str:
        words = format_fields(variable, ["name"] if self.locations else ["name", "location"])
        return " ".join(["variable", self.variables(variable), *words])

    def enter(self, function: Function) -> None:
        self.function = function
        self.values, self.labels = self._local_names.setdefault(function, (_Names("%"), _Names("")))
        self.file: str | None = None
        reached = block_order(function) if function.blocks else []
        blocks = list(dict.fromkeys(reached + function.blocks))
        self.position = {block: index for index, block in enumerate(blocks)}
        for block in blocks:
            self.labels(block)
            for inst in block:
                if inst.type is not VOID:
                    self.values(inst)

    def lines(self, function: Function) -> Iterator[str]:
        self.enter(function)
        yield self.heading(function)
        for variable in function.variables:
            yield "  " + self.variable(variable)
        for block in self.position:
            hint = f" unroll={block.loop_hint.unroll}" if block.loop_hint else ""
            yield f"{self.labels(block)}:{hint}"
            for inst in block:
                yield "  " + self.instruction(inst)

    def heading(self, function: Function) -> str:
        text = f"function {self.functions(function)}({', '.join(map(str, function.parameters))})"
        if function.result is not VOID:
            text += f" -> {function.result}"
        if function.inline is not None:
            text += " inline" if function.inline else " noinline"
        return text + self.location(function.location)

    def instruction(self, inst: Inst) -> str:
        words = [inst.op.name + self.attribute(inst.attr)]
        if inst.type is not VOID:
            plain = inst.type is B32 or inst.type is FIXED_TYPES.get(inst.op.result)
            words.insert(0, self.values(inst) + (" =" if plain else f": {inst.type} ="))
        arguments = [self.argument(inst, index) for index in range(len(inst.args))]
        if inst.op is ops.PHI and len(arguments) == len(inst.block.preds):
            pairs = zip(inst.block.preds, arguments, strict=True)
            ordered = sorted(pairs, key=lambda pair: self.position.get(pair[0], -1))
            arguments = [f"{self.labels(pred)}: {text}" for pred, text in ordered]
        elif inst.op.ends_block:
            arguments += map(self.labels, inst.block.succs)
        if arguments:
            words.append(", ".join(arguments))
        words += [name for flag, name in FLAG_NAMES.items() if inst.flags & flag]
        return " ".join(words) + self.location(inst.location)

    def attribute(self, attr: object) -> str:
        if attr is None:
            return ""
        if isinstance(attr, Function):
            return f"[{self.functions(attr)}]"
        if isinstance(attr, Variable):
            return f"[{self.variables(attr)}]"
        if isinstance(attr, int | Enum) or type(attr) is tuple:
            return f"[{format_value(attr)}]"
        return f"[{' '.join(format_fields(attr))}]"

    def argument(self, inst: Inst, index: int) -> str:
        value: Value = inst.args[index]
        if isinstance(value, Inst):
            return self.values(value)
        text = "undef"
        if isinstance(value, Const):
            text = _constant(value, argument_letter(inst.op, index) in "Ff")
            if value.type is B1:
                return text
        known = [arg.type if isinstance(arg, Inst) else None for arg in inst.args]
        implied = implied_argument_type(self.function, inst.op, inst.attr, inst.type, known, index)
        return text if value.type is (implied or B32) else f"{value.type} {text}"

    def location(self, location: Location | None) -> str:
        if location is None or not self.locations:
            return ""
        file = "" if location.file == self.file else spell(location.file) + ":"
        self.file = location.file
        return f"  at {file}{location.line}" + (f":{location.column}" if location.column else "")
