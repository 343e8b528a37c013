"""Read piglit's .shader_test files, and what their GLSL says that Vulkan's SPIR-V forgets."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path

_SECTION = re.compile(r"^\[([\w ]+)\][ \t]*$", re.MULTILINE)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_VERSION = re.compile(r"^[ \t]*#[ \t]*version.*$", re.MULTILINE)
_COUNTER = re.compile(r"layout\s*\(([^)]*)\)\s*uniform\s+(?:highp\s+)?atomic_uint\b([^;]*);")
_RESOURCE = re.compile(
    r"layout\s*\(([^)]*)\)[\w\s]*?\b(?:buffer|uniform\s+(?:\w+\s+)+?)\s*(\w+)\s*[;{\[]"
)


@dataclass
class ShaderTest:
    source: str
    commands: list[str]

    def counters(self) -> dict[str, tuple[int, int, int]]:
        """The buffer, byte offset and size of each atomic counter."""
        places = {}
        ends: dict[int, int] = {}
        for qualifiers, declarators in _COUNTER.findall(_COMMENT.sub("", self.source)):
            buffer = _qualifier(qualifiers, "binding", 0)
            ends[buffer] = _qualifier(qualifiers, "offset", ends.get(buffer, 0))
            for name, dimensions in re.findall(r"(\w+)\s*((?:\[\d+\])*)", declarators):
                size = 4 * math.prod(map(int, re.findall(r"\d+", dimensions)))
                places[name] = buffer, ends[buffer], size
                ends[buffer] += size
        return places

    def units(self) -> dict[str, int]:
        """The binding point that each block and image declares. OpenGL's default is 0."""
        found = _RESOURCE.findall(_COMMENT.sub("", self.source))
        return {name: _qualifier(qualifiers, "binding", 0) for qualifiers, name in found}


def read_shader_test(path: Path) -> ShaderTest:
    sections = read_sections(path)
    texts = dict(sections)
    units = [text for title, text in sections if title == "compute shader"]
    # Glslang has compute shaders only in core GLSL, and wants an ES version on the first line.
    source = join_units(units, texts.get("require", ""))
    source = re.sub(r"#version (?:1\d0|330|4[01]0)\b", "#version 430", source)
    source = re.sub(r"\A\s+(?=#version \d+ es)", "", source)
    return ShaderTest(source, read_commands(texts.get("test", "")))


def read_sections(path: Path) -> list[tuple[str, str]]:
    _, *parts = _SECTION.split(path.read_text(errors="replace"))
    return list(zip(parts[::2], parts[1::2], strict=True))


def join_units(units: list[str], requirements: str) -> str:
    """OpenGL links several units into one shader; here they become one source."""
    first, *others = units
    version = "" if _VERSION.search(first) else _version_line(requirements)
    return version + first + "".join(_VERSION.sub("", text) for text in others)


def read_commands(section: str) -> list[str]:
    lines = (line.partition("#")[0].strip() for line in section.splitlines())
    return list(filter(None, lines))


def find_compute_tests(root: Path) -> list[Path]:
    folders = (root / "tests", root / "generated_tests")
    paths = sorted(path for folder in folders for path in folder.rglob("*.shader_test"))
    return [path for path in paths if b"\n[compute shader]" in path.read_bytes()]


def _version_line(requirements: str) -> str:
    match = re.search(r"GLSL( ES)? *>= *(\d)\.(\d\d?)", requirements)
    assert match, "the test names no GLSL version"
    return f"#version {match[2]}{match[3]:0<2}{(match[1] or '').lower()}\n"


def _qualifier(qualifiers: str, name: str, default: int) -> int:
    match = re.search(rf"\b{name}\s*=\s*(\d+)", qualifiers)
    return int(match[1]) if match else default
