"""Each reader as a function of bytes, which does what the commands do with such a file.

One that accepts its input returns the work that follows, which is slower and so is only sampled.
"""

import zlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

NAME = "fuzzed"
_STEP_BUDGET = 300
Rest = Callable[[], object]


class Reader(NamedTuple):
    read: Callable[[bytes], Rest]
    modules: tuple[str, ...]  # Under `lanewise`. Their coverage guides the fuzzer.
    is_text: bool


def _source(language: str, data: bytes) -> Rest:
    from lanewise.analysis.verify_input import verify_input
    from lanewise.errors import InternalError
    from lanewise.frontend import SourceOptions, open_source

    opened = open_source(data, SourceOptions(language=language))
    entries = opened.entry_points()
    entry = entries[zlib.crc32(data) % len(entries)] if entries else None
    verify_input(opened.translate(entry), InternalError)
    return partial(_compile, language, data, entry)


def _compile(language, data, entry):
    import lanewise
    from lanewise.frontend.languages import readable_text
    from lanewise.frontend.source import Source
    from lanewise.isa.targets import TARGETS

    choice, level = divmod(zlib.crc32(data), 4)
    target = sorted(TARGETS)[choice % len(TARGETS)]
    readable_text(Source.of(data))
    shader = lanewise.compile(data, target, entry.name, entry.stage, opt=level, language=language)
    return shader.isa, shader.stats


def _elf(data: bytes) -> Rest:
    from lanewise.api.loading import load_kernels

    return partial(_inspect, next(iter(load_kernels(data, None).values())))


def _inspect(shader):
    from lanewise.api.shader import interface_of
    from lanewise.report.assessment import assess

    interface = interface_of(shader)
    results = shader.isa, assess(NAME, *shader._loaded, 0.0)
    values = {binding.name: _value_for(binding) for binding in interface.bindings}
    local = interface.workgroup_size or 1
    return results, shader.run(values, local=local, step_budget=_STEP_BUDGET)


def _value_for(binding):
    import numpy as np

    from lanewise import LocalMemory, Sampler

    if binding.image:
        return np.ones((2, 2, 4), np.float32)
    others = {"sampler": Sampler(), "local_pointer": LocalMemory(256)}
    size = binding.size if binding.kind == "value" else 3072
    return others.get(binding.kind, np.zeros(size, np.uint8))


def _assembly(data: bytes) -> Rest:
    from lanewise.codeobject.assembler import choose_target, parse_source
    from lanewise.codeobject.layout import assemble
    from lanewise.codeobject.source import read_source
    from lanewise.codeobject.vliw.assembler import parse_vliw
    from lanewise.codeobject.vliw.program import lay_out
    from lanewise.codeobject.write import write_code_object
    from lanewise.frontend.source import decode

    source = read_source(decode(data), NAME)
    chip = choose_target(source, NAME, None, None)
    program = parse_vliw(source, NAME, chip) if chip.vliw else parse_source(source, chip, None)
    if not (program.kernels and program.kernels[0].symbol):
        return partial(lay_out if chip.vliw else assemble, program)
    binary = write_code_object(program)
    return lambda: _elf(binary)()


def _report(data: bytes) -> Rest:
    from lanewise.cli.diff_view import format_markdown, format_text
    from lanewise.report.comparison import METRICS, compare
    from lanewise.report.stored import parse_json

    rows = parse_json(data, NAME, METRICS)
    # The same shaders, each with its neighbour's figures.
    names = [{key: row[key] for key in ("file", "entry", "target") if key in row} for row in rows]
    others = [row | name for row, name in zip(rows[1:] + rows[:1], names, strict=True)]
    comparison = compare(rows, others, {})
    for view in (format_text, format_markdown):
        view(comparison, 10).encode(errors="surrogateescape")
    return lambda: None


_LLVM = ("frontend.llvm.types", "frontend.llvm.model", "frontend.llvm.translate")
_BITCODE = ("frontend.llvm.bitcode", *_LLVM)
READERS = {
    "spirv": Reader(partial(_source, "spirv"), ("frontend.spirv",), False),
    "llvm": Reader(
        partial(_source, "llvm"), ("frontend.llvm.text", "frontend.opencl", *_LLVM), True
    ),
    "bitcode": Reader(partial(_source, "llvm"), _BITCODE, False),
    "dxil": Reader(partial(_source, "direct3d"), ("frontend.dxil", *_BITCODE), False),
    "dxbc": Reader(partial(_source, "direct3d"), ("frontend.dxbc", "frontend.registers"), False),
    "amdil": Reader(partial(_source, "amdil"), ("frontend.amdil", "frontend.registers"), True),
    "brook": Reader(partial(_source, "brook"), ("frontend.brook",), True),
    "ir": Reader(partial(_source, "ir"), ("ir.text", "ir.verify", "ir.signatures"), True),
    "elf": Reader(_elf, ("codeobject",), False),
    "assembly": Reader(_assembly, ("codeobject", "isa"), True),
    "report": Reader(_report, ("report.stored", "report.comparison", "cli.diff_view"), True),
}
