"""Literals, resources, memory, inputs and outputs. Bindings have the names that CAL gives them."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.amdil.operands import Operands
from lanewise.frontend.amdil.syntax import Statement, Text
from lanewise.frontend.dxil.signatures import Element, SystemValue
from lanewise.frontend.registers.declaring import declare, set_group_size, variable_view
from lanewise.frontend.registers.program import REGISTER_BYTES, Operand, Program, Register, View
from lanewise.interface import Binding, Dimension, ImageShape, Kind, Sampler
from lanewise.ir.attributes import Space
from lanewise.ir.floats import to_bits

THREAD_LDS: Register = ("thread_lds", 0)

SHAPES = {
    "buffer": ImageShape(Dimension.BUFFER),
    "1d": ImageShape(Dimension.D1),
    "2d": ImageShape(Dimension.D2),
    "3d": ImageShape(Dimension.D3),
    "cubemap": ImageShape(Dimension.CUBE),
    "1darray": ImageShape(Dimension.D1, arrayed=True),
    "2darray": ImageShape(Dimension.D2, arrayed=True),
    "cubemaparray": ImageShape(Dimension.CUBE, arrayed=True),
}
# With Direct3D's numbers.
INTERPOLATION_MODES = {
    "constant": 1,
    "linear": 2,
    "linear_centroid": 3,
    "linear_noperspective": 4,
    "linear_noperspective_centroid": 5,
    "linear_sample": 6,
    "linear_noperspective_sample": 7,
}
_FORMATS = ("float", "unorm", "snorm", "sint", "uint", "srgb", "mixed", "unknown")
_POSITIONS = ("position", "wincoord")
MAX_INPUTS, _MAX_OUTPUTS = 32, 8
_INTEGER = re.compile(r"[-+]?(0x[0-9a-f]{1,8}|[0-9]{1,10})")
_REAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?f?")


def _word(text: Text) -> int:
    if _INTEGER.fullmatch(text.text):
        number = int(text.text, 16 if "x" in text.text else 10)
        if -(1 << 31) <= number < 1 << 32:
            return number & 0xFFFFFFFF
    elif _REAL.fullmatch(text.text):
        return to_bits(float(text.text.removesuffix("f")), 32)
    raise text.error(f"{text.text!r} is not a 32-bit number")


def _sized(statement: Statement, file: str) -> tuple[int, int]:
    """The number and the length in a declaration like cb0[4]."""
    (text,) = statement.expect(1)
    found = re.fullmatch(rf"{file}([0-9]{{1,9}})\s*\[\s*([0-9]{{1,9}})\s*\]", text.text)
    if found is None:
        raise text.error(f"expected something like {file}0[4], not {text.text!r}")
    return int(found[1]), int(found[2])


def _stride(text: Text) -> int:
    if not text.number() or text.number() % 4:
        raise text.error(f"a structure cannot have {text.number()} bytes")
    return text.number()


class Declarations:
    def __init__(self, program: Program, annotations: dict[Register, Binding]) -> None:
        self._program, self._annotations = program, annotations
        self._literals: dict[int, tuple[int, ...]] = {}
        self._unnormalized: set[int] = set()
        self._thread_dwords = 0
        self.operands = Operands(self._literals)
        for register in annotations:
            if register[0] == "s":
                self.sampler(register[1], normalized=True)

    def read(self, statement: Statement) -> None:
        port = re.fullmatch(r"dcl_(input|output)(?:_([a-z]+))?", statement.name)
        try:
            if port:
                usage = statement.controls.get("usage")
                self._port(statement, port[1] == "output", usage.text if usage else port[2])
            elif statement.name in _HANDLERS:
                _HANDLERS[statement.name](self, statement)
            else:
                raise UnsupportedError(f"the declaration {statement.name} is not supported")
        except InputError as error:
            error.location = error.location or statement.location
            raise

    def finish(self) -> None:
        if self._thread_dwords:
            stride = 4 * self._thread_dwords
            size = stride * self._program.interface.workgroup_lanes
            declare(self._program, THREAD_LDS, variable_view("lds", Space.SHARED, size, stride))

    def is_normalized(self, resource: int) -> bool:
        return resource not in self._unnormalized

    def sampler(self, number: int, normalized: bool) -> Operand:
        """IL declares no samplers. CAL's start out as nearest and clamped."""
        register = "s" if normalized else "s_unnorm", number
        if register not in self._program.views:
            binding = Binding(f"s{number}" if normalized else f"s{number}_unnorm", Kind.SAMPLER)
            binding.preset = Sampler("nearest", mip_filter="nearest", normalized=normalized)
            self._bind(register, binding)
        return Operand(*register)

    def use_global_buffer(self) -> None:
        if ("g", 0) not in self._program.views:
            binding = Binding("g", Kind.STORAGE_BUFFER, aliases=("g[]",))
            self._bind(("g", 0), binding, REGISTER_BYTES)

    def _bind(self, register: Register, binding: Binding, stride: int = 0) -> None:
        noted = self._annotations.get(register, binding)
        kinds = {Kind.VALUE: Kind.CONSTANT_BUFFER, Kind.SAMPLED_IMAGE: Kind.IMAGE}
        shape = noted.image and replace(noted.image, texel="", format="")
        described = kinds.get(noted.kind, noted.kind), shape, noted.count
        if described != (binding.kind, binding.image, None):
            raise InputError(f"the comment on {binding.name} does not agree with its declaration")
        view = View(noted, stride, read_only=register[0] not in ("uav", "g"))
        declare(self._program, register, view)

    def _literal(self, statement: Statement) -> None:
        name, *words = statement.expect(5)
        if not name.text.startswith("l"):
            raise name.error(f"expected a literal's register, not {name.text!r}")
        if name.after(1).number() in self._literals:
            raise name.error(f"{name.text} is declared twice")
        self._literals[name.after(1).number()] = tuple(map(_word, words))

    def _constant_buffer(self, statement: Statement) -> None:
        number, _ = _sized(statement, "cb")
        self._bind(("cb", number), Binding(f"cb{number}", Kind.CONSTANT_BUFFER), REGISTER_BYTES)

    def _indexed_temporary(self, statement: Statement) -> None:
        number, rows = _sized(statement, "x")
        view = variable_view(f"x{number}", Space.PRIVATE, REGISTER_BYTES * rows, REGISTER_BYTES)
        declare(self._program, ("x", number), view)

    def _typed(self, statement: Statement, file: str) -> None:
        """The formats bind nothing: Brook+ declares floats, and reads integers through them."""
        statement.expect(0)
        number, type = statement.control("id").number(), statement.control("type")
        dimension, *options = (word.strip() for word in type.text.split(","))
        if dimension not in SHAPES or options not in ([], ["unnorm"]):
            raise UnsupportedError(
                f"the resource type {type.text!r} is not supported", type.location
            )
        for letter in "xyzw":
            statement.choice(f"fmt{letter}", _FORMATS, "unknown")
        if options and file == "i":
            self._unnormalized.add(number)
        kind = Kind.TYPED_BUFFER if dimension == "buffer" else Kind.IMAGE
        self._bind((file, number), Binding(f"{file}{number}", kind, image=SHAPES[dimension]))

    def _buffer(self, statement: Statement, file: str, structured: bool = False) -> None:
        operands, number = statement.expect(int(structured)), statement.control("id").number()
        stride = _stride(operands[0]) if structured else 0
        if not structured and (file, number) in self._program.views:
            return  # One UAV may be declared as both raw and an arena.
        self._bind((file, number), Binding(f"{file}{number}", Kind.STORAGE_BUFFER), stride)

    def _lds(self, statement: Statement, structured: bool = False) -> None:
        operands, number = statement.expect(1 + structured), statement.control("id").number()
        stride = _stride(operands[0]) if structured else 0
        size = operands[-1].number() * (stride or 1)
        view = variable_view(f"lds{number}", Space.SHARED, size, stride)
        declare(self._program, ("lds", number), view)

    def _lds_per_thread(self, statement: Statement) -> None:
        self._thread_dwords = statement.expect(1)[0].number()

    def _sharing_mode(self, statement: Statement) -> None:
        (mode,) = statement.expect(1)
        if mode.text != "_wavefrontrel":
            raise UnsupportedError(f"the sharing mode {mode.text} is not supported", mode.location)

    def _group_size(self, statement: Statement) -> None:
        set_group_size(self._program, [size.number() for size in statement.expect(1, 2, 3)])

    def _global_flags(self, statement: Statement) -> None:
        for flag in statement.operands:
            if flag.text.replace("_", "") not in ("refactoringallowed", "0"):
                raise UnsupportedError(f"the flag {flag.text} is not supported", flag.location)

    def _depth(self, statement: Statement) -> None:
        element = Element("oDepth", 0, SystemValue.DEPTH, "float", 0, 0, 0, 1, 1)
        self._program.add_ports(("oDepth", 0), element, is_output=True)

    def _port(self, statement: Statement, is_output: bool, usage: str | None) -> None:
        """Without a usage, v0 is the position, as it is in CAL."""
        (text,) = statement.expect(1)
        if self._program.interface.stage == "compute":
            raise InputError("a compute shader declares no inputs or outputs")
        file, number = self.operands.destination(text)[0].register
        if (file, is_output) == ("oDepth", True):
            self._depth(statement)
            return
        if file not in (("o",) if is_output else ("v", "vWinCoord")):
            raise UnsupportedError(f"{text.text} is not supported here", text.location)
        if number >= (_MAX_OUTPUTS if is_output else MAX_INPUTS):
            raise text.error(f"there is no register {file}{number}")
        if usage not in (None, "generic", "color", *(() if is_output else _POSITIONS)):
            raise UnsupportedError(f"the usage {usage} is not supported")
        is_position = usage in _POSITIONS or file == "vWinCoord" or (usage, number) == (None, 0)
        value = SystemValue.POSITION if is_position else SystemValue.NONE
        mode = INTERPOLATION_MODES[statement.choice("interp", (*INTERPOLATION_MODES,), "linear")]
        value = SystemValue.TARGET if is_output else value
        element = Element(file, number, value, "float", mode, number, 0, 1, 4)
        self._program.add_ports((file, number), element, is_output)


_D = Declarations
_HANDLERS: dict[str, Callable[[Declarations, Statement], None]] = {
    "dcl_literal": _D._literal,
    "dcl_cb": _D._constant_buffer,
    "dcl_indexed_temp_array": _D._indexed_temporary,
    "dcl_resource": partial(_D._typed, file="i"),
    "dcl_uav": partial(_D._typed, file="uav"),
    "dcl_raw_uav": partial(_D._buffer, file="uav"),
    "dcl_arena_uav": partial(_D._buffer, file="uav"),
    "dcl_struct_uav": partial(_D._buffer, file="uav", structured=True),
    "dcl_raw_srv": partial(_D._buffer, file="srv"),
    "dcl_struct_srv": partial(_D._buffer, file="srv", structured=True),
    "dcl_lds": _D._lds,
    "dcl_struct_lds": partial(_D._lds, structured=True),
    "dcl_lds_size_per_thread": _D._lds_per_thread,
    "dcl_lds_sharing_mode": _D._sharing_mode,
    "dcl_num_thread_per_group": _D._group_size,
    "dcl_global_flags": _D._global_flags,
    "dcl_odepth": _D._depth,
}
