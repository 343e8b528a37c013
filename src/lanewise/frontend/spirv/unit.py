"""A SPIR-V module that is read once and translated for each of its entry points."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from lanewise.errors import Error, InputError
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import EntryPoint, Source
from lanewise.frontend.spirv import binary
from lanewise.frontend.spirv.declarations import read_annotations
from lanewise.frontend.spirv.definitions import read_definitions
from lanewise.frontend.spirv.entry import translate_entry
from lanewise.ir.nodes import Module

# Importing these enters their handlers in the tables.
for _handlers in ("arithmetic", "composites", "extended", "images", "subgroups", "variables"):
    import_module(f"{__package__}.{_handlers}")

# How a handler fails on operands that are missing, undefined or of the wrong kind.
_MISFITS = (LookupError, ValueError, TypeError, ArithmeticError, AssertionError, StopIteration)


class SpirvUnit:
    """A front end's fresh output is `trusted`. Any other module is checked, and so is its IR."""

    def __init__(
        self, source: Source, code: bytes, options: SourceOptions, trusted: bool = False
    ) -> None:
        self.source = source
        self.code = code
        self.options = options
        self.trusted = trusted
        self.defined = False
        with self._explaining_failures():
            self.declared = read_annotations(binary.parse(code))

    def entry_points(self) -> list[EntryPoint]:
        return list(self.declared.entries)

    def spirv_for(self, entry: EntryPoint) -> SpirvUnit:
        return self

    def define(self) -> None:
        """Read the types and constants, which listing the entry points does not need."""
        if not self.defined:
            self.declared.check_capabilities()
            read_definitions(self.declared, self.options.specialization)
            self.defined = True

    def translate(self, entry: EntryPoint) -> Module:
        with self._explaining_failures():
            self.define()
            module = translate_entry(self.declared, entry)
            if not self.trusted:
                _check(module)
        return module

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            error.location = error.location or self.source.location
            raise
        except _MISFITS as error:
            if self.trusted:
                raise
            cause = "an instruction's operands are missing or of the wrong kind"
            if isinstance(error, KeyError) and isinstance(error.args[0], int):
                cause = f"%{error.args[0]} is undefined, or is not what its user needs"
            raise InputError(binary.invalid(cause).message, self.source.location) from error


def _check(module: Module) -> None:
    from lanewise.analysis.verify_input import verify_input

    try:
        verify_input(module)
    except InputError as error:
        raise binary.invalid(f"its parts do not agree: {error}") from error


def read(source: Source, options: SourceOptions) -> SpirvUnit:
    return SpirvUnit(source, source.data, options)
