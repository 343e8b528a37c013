"""The reader of compiled shaders of shader model 6."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from lanewise.analysis.verify_input import verify_input
from lanewise.errors import InputError
from lanewise.frontend.dxbc.container import Part, read_container
from lanewise.frontend.dxil.listing import list_module
from lanewise.frontend.dxil.metadata import Entry
from lanewise.frontend.dxil.reflection import Layouts, NominalTypes
from lanewise.frontend.dxil.shader import ShaderTranslator, apply_rules
from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.bitcode.bitstream import Bitstream
from lanewise.frontend.llvm.bitcode.module import ModuleReader, is_bitcode
from lanewise.frontend.llvm.bitcode.tables import TypeTable
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import EntryPoint, Source
from lanewise.ir.nodes import Module

_STAGES = {
    0: "fragment",
    1: "vertex",
    2: "geometry",
    3: "tessellation control",
    4: "tessellation evaluation",
    5: "compute",
    13: "mesh",
    14: "task",
}


def read(source: Source, options: SourceOptions) -> DxilUnit:
    return DxilUnit(source, options)


def _read_program(part: Part, types: TypeTable | None = None) -> model.Module:
    magic, _, offset, size = part.unpack("4sIII", 8)
    code = part.slice(8 + offset, size, "the bitcode")
    if magic != b"DXIL" or not is_bitcode(code.data):
        raise part.damaged(8, "there is no DXIL here")
    return ModuleReader(Bitstream(code.data, part.path, code.start), types).read()


class DxilUnit:
    def __init__(self, source: Source, options: SourceOptions) -> None:
        self._source, self._options = source, options
        self._parts = read_container(source.data, source.name)
        # The program with debug information is the same but for that.
        self._code = self._parts.get("ILDB") or self._parts["DXIL"]
        self._stage = _STAGES.get(self._code.unpack("I")[0] >> 16, "library")
        self._module = _read_program(self._code)

    def entry_points(self) -> list[EntryPoint]:
        with self._consistent():
            names = [node[1] for node in self._module.named_metadata["dx.entryPoints"] if node[1]]
            return [EntryPoint(str(name), self._stage) for name in names or ["main"]]

    def translate(self, entry: EntryPoint) -> Module:
        with self._consistent():
            code, wave = self._prepared[0], self._options.wave_size
            described = Entry(code)
            if wave not in described.wave_sizes:
                sizes = described.wave_sizes
                wanted = " to ".join(map(str, dict.fromkeys([sizes[0], sizes[-1]])))
                raise InputError(f"'{entry.name}' needs waves of {wanted} lanes, not {wave}")
            reflection = _read_program(self._parts.get("STAT", self._code), NominalTypes())
            described.resources |= Entry(reflection).resources
            layouts = Layouts(reflection)
            module = ShaderTranslator(code, described, entry.stage, layouts.of).translate()
            verify_input(module)
            return module

    def listing(self) -> str:
        with self._consistent():
            return self._prepared[1]

    @cached_property
    def _prepared(self) -> tuple[model.Module, str]:
        listing = list_module(self._module)
        apply_rules(self._module)
        return self._module, listing

    @contextmanager
    def _consistent(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            error.location = error.location or self._source.location
            raise
        except model.MALFORMED as error:
            raise self._code.damaged(0, "its metadata and code do not agree") from error
