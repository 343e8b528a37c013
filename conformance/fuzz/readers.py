"""Each reader as a function of bytes, which does what the commands do with such a file.

One that accepts its input returns the work that follows, which is slower and so is only sampled.
"""

import zlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

NAME = "fuzzed"
Rest = Callable[[], object]


class Reader(NamedTuple):
    read: Callable[[bytes], Rest]
    modules: tuple[str, ...]  # Under `lanewise`. Their coverage guides the fuzzer.
    is_text: bool


def _source(language: str, data: bytes) -> Rest:
    from lanewise.analysis.verify import verify_module
    from lanewise.frontend import SourceOptions, open_source

    opened = open_source(data, SourceOptions(language=language))
    entries = opened.entry_points()
    entry = entries[zlib.crc32(data) % len(entries)] if entries else None
    verify_module(opened.translate(entry))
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
    from lanewise.report.assessment import assess

    return shader.isa, assess(NAME, *shader._loaded, 0.0)


def _assembly(data: bytes) -> Rest:
    from lanewise.codeobject.assembler import parse_program
    from lanewise.codeobject.layout import assemble
    from lanewise.codeobject.write import write_code_object
    from lanewise.frontend.source import decode

    program = parse_program(decode(data), NAME, None, None)
    assembly = assemble(program)
    if not program.kernels:
        return lambda: None
    binary = write_code_object(assembly)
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
