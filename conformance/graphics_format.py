"""Read the .shader_test files that draw, and tell which of them need fixed-function state."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from conformance.compute_format import join_units, read_commands, read_sections
from lanewise.frontend.languages import without_comments

_VERSIONS = ("1.10", "1.20", "1.30", "4.00")
_OTHER_STAGES = re.compile(rb"^\[(geometry|tessellation|compute)", re.MULTILINE)
_PASS_THROUGH = "attribute vec4 piglit_vertex; void main() { gl_Position = piglit_vertex; }"
_FIXED_FUNCTION = {
    "two-sided colour": r"^enable GL_VERTEX_PROGRAM_TWO_SIDE",
    "the shade model": r"^shade model flat",
    "user clip planes": r"^clip plane ",
    "a depth texture's mode": r"^texparameter \w+ depth_mode (?!luminance)",
    "lights, materials or fog": r"\bgl_(LightSource|LightModel|(Front|Back)Material|Fog\b)",
}


@dataclass
class DrawTest:
    vertex: str
    fragment: str
    vertex_data: list[list[str]]  # A heading, and then a row for each vertex.
    commands: list[str]
    size: tuple[int, int] | None

    @property
    def code(self) -> str:
        return without_comments(f"{self.vertex}\n{self.fragment}")

    def fixed_function(self) -> str | None:
        """The state that the test needs, if any, which no programmable pipeline has."""
        if not (self.vertex and self.fragment):
            return f"a fixed-function {'fragment' if self.vertex else 'vertex'} stage"
        text = "\n".join([self.code, *self.commands])
        signs = _FIXED_FUNCTION.items()
        return next((what for what, sign in signs if re.search(sign, text, re.MULTILINE)), None)


def read_draw_test(path: Path) -> DrawTest:
    sections = read_sections(path)
    texts = dict(sections)
    if "vertex shader passthrough" in texts:
        sections.append(("vertex shader", _PASS_THROUGH))

    def stage(name: str) -> str:
        units = [text for title, text in sections if title == f"{name} shader"]
        return join_units(units, texts["require"]) if units else ""

    rows = [line.split() for line in read_commands(texts.get("vertex data", ""))]
    size = re.search(r"^SIZE (\d+) (\d+)", texts["require"], re.MULTILINE)
    return DrawTest(
        stage("vertex"),
        stage("fragment"),
        rows,
        read_commands(texts.get("test", "")),
        (int(size[1]), int(size[2])) if size else None,
    )


def find_draw_tests(root: Path) -> list[Path]:
    """The execution tests that have no stage but vertex and fragment."""
    folders = [
        root / top / "spec" / f"glsl-{version}" / "execution"
        for top in ("tests", "generated_tests")
        for version in _VERSIONS
    ]
    paths = sorted(path for folder in folders for path in folder.rglob("*.shader_test"))
    return [path for path in paths if not _OTHER_STAGES.search(path.read_bytes())]
