"""The readers of OpenCL C and of LLVM IR."""

from __future__ import annotations

from lanewise.analysis.verify_input import verify_input
from lanewise.errors import InputError, Location
from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.translate.kernel import KernelTranslator
from lanewise.frontend.llvm.translate.plan import Plan
from lanewise.frontend.llvm.translate.shapes import Shapes
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import EntryPoint, Source
from lanewise.ir.nodes import AluTraits, Module
from lanewise.isa.vliw.opcodes import alu_opcodes


class LlvmUnit:
    def __init__(self, module: model.Module, is_trusted: bool, options: SourceOptions) -> None:
        self._path = module.path
        self._shapes = Shapes(module)
        self._kernels = {it.name: it for it in module.functions if it.is_kernel and it.read_body}
        self._plans: dict[model.Function, Plan] = {}
        self._is_trusted = is_trusted
        self._flush_denormals = _flushes(options)
        self._alu_traits = _alu_traits(options)

    def entry_points(self) -> list[EntryPoint]:
        return [EntryPoint(name) for name in self._kernels]

    def translate(self, entry: EntryPoint) -> Module:
        kernel = self._kernels[entry.name]
        try:
            translator = KernelTranslator(kernel, self._shapes, self._plans, self._is_trusted)
            translator.module.flush_denormals |= self._flush_denormals
            translator.module.alu = self._alu_traits
            module = translator.translate()
            if not self._is_trusted:
                verify_input(module)
            return module
        except InputError as error:
            error.location = error.location or Location(self._path)
            raise
        except model.MALFORMED:
            if self._is_trusted:
                raise
            raise model.invalid(Location(self._path)) from None


def read_opencl(source: Source, options: SourceOptions) -> LlvmUnit:
    from lanewise.frontend.drivers.clang import compile_opencl
    from lanewise.frontend.llvm.text.module import parse_module

    module = parse_module(compile_opencl(source, options).decode(errors="replace"), source.name)
    return LlvmUnit(module, True, options)


def read_llvm(source: Source, options: SourceOptions) -> LlvmUnit:
    from lanewise.frontend.llvm.bitcode.module import is_bitcode, read_module
    from lanewise.frontend.llvm.text.module import parse_module

    if is_bitcode(source.data) or source.name.endswith(".bc"):
        module = read_module(source.data, source.name)
    else:
        module = parse_module(source.text, source.name)
    return LlvmUnit(module, False, options)


def _flushes(options: SourceOptions) -> bool:
    is_asked = any("-cl-denorms-are-zero" in flags for flags in options.opencl_flags)
    return is_asked or options.vliw is not None


def _alu_traits(options: SourceOptions) -> AluTraits:
    if options.vliw is None:
        return AluTraits()
    return AluTraits(
        options.vliw.has_fma,
        has_ldexp=False,
        has_fast_doubles=False,
        has_signed_mul24="MUL_INT24" in alu_opcodes(options.vliw),
    )
