"""What the declarations say of resources, memory, inputs and outputs."""

from __future__ import annotations

import struct
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.dxbc import opcodes
from lanewise.frontend.dxbc.container import Part
from lanewise.frontend.dxbc.decode import IMMEDIATE_BUFFER, Bytecode, Statement, bits
from lanewise.frontend.dxbc.reflection import (
    Description,
    Parameter,
    read_descriptions,
    read_signature,
)
from lanewise.frontend.dxil.signatures import Element, SystemValue
from lanewise.frontend.registers.declaring import declare, set_group_size, variable_view
from lanewise.frontend.registers.ports import THREAD_IDS
from lanewise.frontend.registers.program import REGISTER_BYTES, XYZW, Program, View
from lanewise.interface import UNSIZED, Binding, Kind
from lanewise.ir import flags
from lanewise.ir.attributes import Scope, Space

_UNBOUNDED = 0xFFFFFFFF
_MAX_REGISTERS = 32  # Of inputs or outputs.
_TEXELS = {"sint": "int", "uint": "uint", "mixed": "uint", "double": "uint"}
# By the number that a declaration or a signature has.
_SYSTEM_VALUES = {
    0: SystemValue.NONE,
    1: SystemValue.POSITION,
    2: SystemValue.CLIP_DISTANCE,
    3: SystemValue.CULL_DISTANCE,
    4: SystemValue.LAYER,
    5: SystemValue.VIEWPORT,
    6: SystemValue.VERTEX_ID,
    7: SystemValue.PRIMITIVE_ID,
    8: SystemValue.INSTANCE_ID,
    9: SystemValue.IS_FRONT_FACE,
    10: SystemValue.SAMPLE_INDEX,
}
_SCALAR_REGISTERS = {
    "vPrim": SystemValue.PRIMITIVE_ID,
    "vCoverage": SystemValue.COVERAGE,
    "oMask": SystemValue.COVERAGE,
    "oDepth": SystemValue.DEPTH,
    "oDepthGE": SystemValue.DEPTH_GREATER_EQUAL,
    "oDepthLE": SystemValue.DEPTH_LESS_EQUAL,
    "oStencilRef": SystemValue.STENCIL_REF,
}


class Declarations:
    def __init__(self, program: Program, code: Bytecode, parts: dict[str, Part]) -> None:
        self._program, self._has_ranges = program, code.has_ranges
        self._descriptions = read_descriptions(parts.get("RDEF"))
        self._signatures = {"v": read_signature(parts, "I"), "o": read_signature(parts, "O")}

    def read(self, statement: Statement) -> None:
        if statement.name not in _HANDLERS:
            is_linkage = statement.name.startswith(("dcl_function", "dcl_interface"))
            what = f"class linkage ({statement.name})" if is_linkage else statement.name
            raise UnsupportedError(f"{what} is not supported")
        count, handler = _HANDLERS[statement.name]
        if len(statement.numbers) < count:
            raise InputError(f"{statement.name} is too short")
        handler(self, statement)

    def _global_flags(self, statement: Statement) -> None:
        if bits(statement.token, opcodes.REFACTORING):
            self._program.float_flags |= flags.CONTRACT | flags.REASSOCIATE | flags.NO_SIGNED_ZERO
        if wiring := self._program.interface.wiring:
            wiring.early_tests = bool(bits(statement.token, opcodes.EARLY_TESTS))

    def _thread_group(self, statement: Statement) -> None:
        set_group_size(self._program, statement.numbers[:3])

    def _immediate_buffer(self, statement: Statement) -> None:
        """A row of zeros follows, for any index that is out of range."""
        words = [*statement.numbers[: len(statement.numbers) & ~3], 0, 0, 0, 0]
        contents = struct.pack(f"<{len(words)}I", *words)
        view = variable_view("icb", Space.CONSTANT, len(contents), REGISTER_BYTES, contents)
        declare(self._program, ("icb", 0), view)

    def _indexable_temporary(self, statement: Statement) -> None:
        number, rows, components = statement.numbers[:3]
        if not 1 <= components <= 4:
            raise InputError(f"a register cannot have {components} components")
        view = variable_view(f"x{number}", Space.PRIVATE, 4 * components * rows, 4 * components)
        declare(self._program, ("x", number), view)

    def _shared_memory(self, statement: Statement, structured: bool) -> None:
        number, stride = _indices(statement, "g", 1)[0], _stride(statement, structured)
        size = statement.numbers[structured] * (stride or 1)
        declare(
            self._program, ("g", number), variable_view(f"g{number}", Space.SHARED, size, stride)
        )

    def _resource(self, statement: Statement, file: str, kind: Kind, stride: int = 0) -> Binding:
        id, first, last = (_indices(statement, file, 3 if self._has_ranges else 1) * 3)[:3]
        space = statement.numbers[-1] if self._has_ranges and statement.numbers else 0
        if last < first:
            raise InputError(f"a range of registers runs from {first} to {last}")
        plain = f"{file[-1]}{first}" + (f".space{space}" if space else "")
        name, layout = self._descriptions.get((file, space, first), Description(plain))
        if "rov" in statement.controls:
            raise UnsupportedError(f"'{name}' is a rasterizer-ordered view, which is not supported")
        count = UNSIZED if last == _UNBOUNDED else last - first + 1 if last > first else None
        binding = Binding(name, kind, count=count, layout=layout)
        binding.aliases = () if name == plain else (plain,)
        scope = Scope.DEVICE if "glc" in statement.controls else Scope.LANE
        declare(self._program, (file, id), View(binding, stride, first, scope, file != "u"))
        return binding

    def _constant_buffer(self, statement: Statement) -> None:
        self._resource(statement, "cb", Kind.CONSTANT_BUFFER, REGISTER_BYTES)

    def _sampler(self, statement: Statement) -> None:
        self._resource(statement, "s", Kind.SAMPLER)

    def _buffer(self, statement: Statement, file: str, structured: bool) -> None:
        self._resource(statement, file, Kind.STORAGE_BUFFER, _stride(statement, structured))

    def _typed(self, statement: Statement, file: str) -> None:
        dimension = bits(statement.token, 11, 5)
        if dimension not in opcodes.DIMENSIONS:
            raise InputError(f"there is no resource dimension {dimension}")
        name, shape = opcodes.DIMENSIONS[dimension]
        texel = _TEXELS.get(opcodes.RETURN_TYPES.get(statement.numbers[0] & 15, ""), "float")
        kind = Kind.TYPED_BUFFER if name == "buffer" else Kind.IMAGE
        self._resource(statement, file, kind).image = replace(shape, texel=texel)

    def _index_range(self, statement: Statement) -> None:
        file = statement.operands[0].file if statement.operands else "v"
        first, count = _indices(statement, file, 1)[0], statement.numbers[0]
        if first + count > _MAX_REGISTERS:
            raise InputError(f"a range of {count} registers cannot begin at {file}{first}")
        self._program.index_ranges.append((file, range(first, first + count)))

    def _port(self, statement: Statement) -> None:
        program, is_output = self._program, statement.name.startswith("dcl_output")
        file = statement.operands[0].file if statement.operands else "v"
        if file in THREAD_IDS:
            return
        if program.interface.stage == "compute":
            raise InputError(f"a compute shader has no register {file}")
        if file in _SCALAR_REGISTERS and program.interface.stage == "fragment":
            element = Element(file, 0, _SCALAR_REGISTERS[file], "uint", 0, 0, 0, 1, 1)
            program.add_ports((file, 0), element, is_output)
        elif file in ("v", "o"):
            register = _indices(statement, "vo"[is_output], 1)[0]
            if register >= _MAX_REGISTERS:
                raise InputError(f"there is no register {file}{register}")
            for parameter in self._parameters(statement, file, register):
                program.add_ports((file, register), self._element(statement, parameter), is_output)
        else:
            raise UnsupportedError(f"the register {file} is not supported")

    def _parameters(self, statement: Statement, file: str, register: int) -> list[Parameter]:
        """The signature's elements that a declaration covers, or else one made up for it."""
        mask = sum(1 << XYZW.index(letter) for letter in set(statement.operands[0].letters)) or 1
        found = [it for it in self._signatures[file] if it.register == register and it.mask & mask]
        return found or [Parameter(file, register, 0, "float", register, mask)]

    def _element(self, statement: Statement, parameter: Parameter) -> Element:
        number = statement.numbers[0] if statement.name.endswith(("sgv", "siv")) else 0
        if number not in _SYSTEM_VALUES:
            raise UnsupportedError(f"the system value {parameter.semantic} is not supported")
        name, index, _, texel, register, mask = parameter
        value = _SYSTEM_VALUES[number]
        if statement.name == "dcl_output" and self._program.interface.stage == "fragment":
            value, index = SystemValue.TARGET, register
        mode = bits(statement.token, 11, 4) if statement.name.startswith("dcl_input_ps") else 0
        column = (mask & -mask).bit_length() - 1
        columns = mask.bit_length() - column
        return Element(name, index, value, texel, mode, register, column, 1, columns)


def _indices(statement: Statement, file: str, count: int) -> list[int]:
    operands = statement.operands
    if not operands or operands[0].file != file or len(operands[0].indices) < count:
        raise InputError(f"{statement.name} needs a register of the file {file}")
    return [index.offset for index in operands[0].indices[:count]]


def _stride(statement: Statement, structured: bool) -> int:
    stride = statement.numbers[0] if structured else 0
    if structured and (not stride or stride % 4):
        raise InputError(f"a structure cannot have {stride} bytes")
    return stride


_D = Declarations
# With how many numbers must follow the operand.
_HANDLERS: dict[str, tuple[int, Callable[[Declarations, Statement], None]]] = {
    "dcl_temps": (1, lambda declarations, statement: None),
    "dcl_globalFlags": (0, _D._global_flags),
    "dcl_thread_group": (3, _D._thread_group),
    IMMEDIATE_BUFFER: (0, _D._immediate_buffer),
    "dcl_indexableTemp": (3, _D._indexable_temporary),
    "dcl_tgsm_raw": (1, partial(_D._shared_memory, structured=False)),
    "dcl_tgsm_structured": (2, partial(_D._shared_memory, structured=True)),
    "dcl_constantbuffer": (0, _D._constant_buffer),
    "dcl_sampler": (0, _D._sampler),
    "dcl_resource": (1, partial(_D._typed, file="t")),
    "dcl_uav_typed": (1, partial(_D._typed, file="u")),
    "dcl_resource_raw": (0, partial(_D._buffer, file="t", structured=False)),
    "dcl_resource_structured": (1, partial(_D._buffer, file="t", structured=True)),
    "dcl_uav_raw": (0, partial(_D._buffer, file="u", structured=False)),
    "dcl_uav_structured": (1, partial(_D._buffer, file="u", structured=True)),
    "dcl_indexrange": (1, _D._index_range),
    **{
        f"dcl_{port}{ending}": (bool(ending), _D._port)
        for port in ("input", "input_ps", "output")
        for ending in ("", "_sgv", "_siv")
    },
}
