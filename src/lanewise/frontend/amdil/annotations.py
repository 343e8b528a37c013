"""Comments that carry a binding's name and layout, which IL itself cannot say.

    ; lanewise-ir 1 binding uav0 results storage_buffer writable

What follows the register is a `binding` line of the IR's text form.
"""

from __future__ import annotations

import re

from lanewise.errors import InputError, Location
from lanewise.interface import Binding
from lanewise.interface_faults import binding_faults
from lanewise.ir.text.records import format_fields, parse_fields
from lanewise.ir.text.tokens import HEADER, Line

_ANNOTATION = re.compile(rf"; {HEADER} binding ([a-z]+)([0-9]{{1,9}}) ")


def format_annotation(register: str, binding: Binding) -> str:
    return " ".join([f"; {HEADER} binding {register}", *format_fields(binding, ["offset"])])


def read_annotations(text: str, file: str) -> dict[tuple[str, int], Binding]:
    bindings = {}
    for number, line in enumerate(text.split("\n") if HEADER in text else (), 1):
        if found := _ANNOTATION.match(line):
            fields = parse_fields(
                Line(" " * found.end() + line[found.end() :], file, number), Binding
            )
            binding = bindings[found[1], int(found[2])] = Binding(**fields)
            for fault in binding_faults(binding):
                raise InputError(f"this binding {fault}", Location(file, number))
    return bindings
