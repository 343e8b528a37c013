"""Finished VLIW shaders before they are encoded, and their places in the text section."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.codeobject.program import Data, Kernel
from lanewise.errors import InputError, Location
from lanewise.interface import Interface
from lanewise.isa.targets import Target
from lanewise.isa.vliw.control import Program
from lanewise.isa.vliw.encode import Laid, encode

SHADER_ALIGNMENT = 256


@dataclass(slots=True)
class VliwProgram:
    """What the back end and the assembler both produce."""

    target: Target
    shaders: list[tuple[Kernel, Program]]
    data: list[Data] = field(default_factory=list)

    @property
    def kernels(self) -> list[Kernel]:
        return [kernel for kernel, _ in self.shaders]


class PlacedShader(NamedTuple):
    kernel: Kernel
    offset: int
    laid: Laid


class Text(NamedTuple):
    contents: bytes
    shaders: list[PlacedShader]
    data: list[tuple[int, Data]]


def lay_out(program: VliwProgram) -> Text:
    """Raises InputError for an instruction that cannot be encoded."""
    assert program.target.vliw
    contents, shaders, data = bytearray(), [], []
    for kernel, code in program.shaders:
        contents += bytes(-len(contents) % SHADER_ALIGNMENT)
        shaders.append(PlacedShader(kernel, len(contents), encode(code, program.target.vliw)))
        contents += shaders[-1].laid.code
    for constant in program.data:
        contents += bytes(-len(contents) % constant.align)
        data.append((len(contents), constant))
        contents += constant.contents
    return Text(bytes(contents), shaders, data)


def decode_kernel(code: CodeObject, loaded: LoadedKernel) -> Laid:
    """With the source positions that the code object has."""
    from lanewise.isa.vliw.decode import decode

    assert code.target.vliw
    contents = code.image[loaded.entry : loaded.entry + loaded.code_bytes]
    try:
        return decode(contents, code.target.vliw, lambda at: code.location(loaded.entry + at))
    except InputError as error:
        message = f"in '{loaded.kernel.symbol}': {error.message}"
        raise InputError(message, Location(code.name)) from None


def bare_program(contents: bytes, target: Target, name: str) -> VliwProgram:
    """Of the machine code of one shader."""
    from lanewise.isa.vliw.decode import decode

    assert target.vliw
    try:
        program = decode(contents, target.vliw).program
    except InputError as error:
        raise InputError(error.message, Location(name)) from None
    return VliwProgram(target, [(Kernel("", Interface(""), target.default_wave), program)])


def program_of(code: CodeObject) -> VliwProgram:
    shaders = [(loaded.kernel, decode_kernel(code, loaded).program) for loaded in code.kernels]
    program = VliwProgram(code.target, shaders)
    end = max((loaded.entry + loaded.code_bytes for loaded in code.kernels), default=0)
    for symbol in code.symbols:
        if not symbol.is_code:
            align = 1
            while end + -end % align < symbol.address and align < SHADER_ALIGNMENT:
                align *= 2
            end = symbol.address + symbol.size
            program.data.append(Data(symbol.name, code.image[symbol.address : end], align))
    return program
