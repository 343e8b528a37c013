"""Gathers seeds: what our own tests give each reader, and the examples in every form we write."""

import hashlib
import shutil
import subprocess
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pytest

from lanewise.errors import Error

ROOT = Path(__file__).parents[2]
_MAX_BYTES = 12000
_MOST_SEEDS = 120
# The oldest chips have no compute shaders.
_PIXEL_SHADER = """#version 450
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) in vec2 at;
layout(location = 0) out vec4 color;
void main() { for (color = vec4(0); color.x < at.y;) color += texture(picture, at + color.yz); }
"""
# The tests that feed each reader, and where its input can be seen: module, function, argument.
_TESTS = {
    "spirv": "frontend/test_spirv.py frontend/test_resources.py frontend/test_stages.py "
    "frontend/test_subgroups.py",
    "llvm": "frontend/llvm",
    "dxil": "frontend/dxil/test_reader.py frontend/dxil/test_drawing.py",
    "dxbc": "frontend/registers/test_dxbc.py",
    "amdil": "frontend/registers/test_amdil.py",
    "brook": "frontend/test_brook.py",
    "ir": "ir passes/test_cases.py",
    "elf": "codeobject",
    "assembly": "codeobject cli/test_asm.py",
    "report": "report/test_diff.py",
}
_TAPS = {
    "spirv": ("frontend.spirv.binary", "parse"),
    "llvm": ("frontend.llvm.text.module", "parse_module"),
    "bitcode": ("frontend.llvm.bitcode.module", "read_module"),
    "dxil": ("frontend.dxil.unit", "read"),
    "dxbc": ("frontend.dxbc.unit", "read"),
    "amdil": ("frontend.amdil.unit", "read"),
    "brook": ("frontend.brook.unit", "read"),
    "ir": ("ir.text", "parse_module"),
    "elf": ("codeobject.read", "read_code_object"),
    "assembly": ("codeobject.source", "read_source"),
    "report": ("report.stored", "parse_json"),
}


def gather(names: list[str], work: Path) -> None:
    seen = {name: set() for name in _TAPS}
    for name, (module, function) in _TAPS.items():
        _tap(import_module(f"lanewise.{module}"), function, seen[name])
    tests = {it for name in names for it in _TESTS.get(name, _TESTS["llvm"]).split()}
    pytest.main(["-q", "--tb=line", *(str(ROOT / "tests" / test) for test in sorted(tests))])
    if {"spirv", "ir", "amdil", "elf", "assembly"} & set(names):
        _add_examples(seen)
    seen["dxbc"] -= seen["dxil"]
    if "bitcode" in names and (assembler := shutil.which("llvm-as-22")):
        for text in _chosen(seen["llvm"]):
            seen["bitcode"].add(subprocess.run([assembler], input=text, capture_output=True).stdout)
    for name in names:
        (work / name / "seeds").mkdir(parents=True, exist_ok=True)
        for data in _chosen(seen[name]):
            (work / name / "seeds" / _digest(data)).write_bytes(data)


def _tap(module, function: str, seen: set[bytes]) -> None:
    original = getattr(module, function)

    def tapped(source, *arguments, **options):
        result = original(source, *arguments, **options)
        data = getattr(source, "data", source)
        seen.add(data.encode(errors="replace") if isinstance(data, str) else bytes(data))
        return result

    setattr(module, function, tapped)


def _add_examples(seen: dict[str, set[bytes]]) -> None:
    from lanewise.api.compiling import compile_source
    from lanewise.api.outputs import amd_il, optimized_ir
    from lanewise.api.settings import Settings
    from lanewise.isa.targets import TARGETS

    examples = sorted(it for it in (ROOT / "examples").glob("*.*") if it.suffix != ".py")
    targets = sorted(TARGETS)
    for number, target in enumerate(targets):
        for source in (examples[number % len(examples)], _PIXEL_SHADER):
            with suppress(Error):
                shader = compile_source(source, Settings.of(target))
                seen["elf"].add(shader.binary)
                seen["assembly"].add(shader.isa.encode())
    for path in examples:
        with suppress(Error):
            seen["ir"].add(optimized_ir(path, Settings.of()).encode())
            seen["amdil"].add(amd_il(path, Settings.of()).encode())


def _chosen(inputs: set[bytes]) -> list[bytes]:
    return sorted((it for it in inputs if 0 < len(it) <= _MAX_BYTES), key=_digest)[:_MOST_SEEDS]


def _digest(data: bytes) -> str:
    return hashlib.sha1(data).hexdigest()
