"""The text-file tests of the passes, in tests/passes/cases/NAME.txt.

Each case is a title after `===`, optional `passes:` and `options:` lines, a module, a line `---`,
and what the passes make of it. With LANEWISE_UPDATE=1 the tests rewrite that last part.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from lanewise.ir.text import format_module
from lanewise.isa.targets import find_target
from lanewise.passes.context import PassContext
from lanewise.passes.driver import Driver
from lanewise.passes.options import CompileOptions
from lanewise.passes.pipeline import PASSES, optimize

FOLDER = Path(__file__).parent.parent / "passes" / "cases"
UPDATE = os.environ.get("LANEWISE_UPDATE") == "1"
_DECLARATIONS = ("lanewise-ir", "interface", "binding", "flush_denormals")


@dataclass
class Case:
    path: Path
    title: str
    settings: dict
    source: str
    expected: str

    @property
    def passes(self):
        return self.settings.get("passes", self.path.stem).split()

    def transform(self, module):
        """Run the case's passes, or for `all` the whole pipeline. Tells if they changed it."""
        pairs = (word.partition("=") for word in self.settings.get("options", "").split())
        chosen = {name: int(value) if value else True for name, _, value in pairs}
        options = compile_options(**chosen)
        if self.passes == ["all"]:
            optimize(module, options)
            return True
        return Driver(PASSES, PassContext(module, options)).run(self.passes)

    def __str__(self):
        settings = "".join(f"{key}: {value}\n" for key, value in self.settings.items())
        return f"=== {self.title}\n{settings}{self.source}\n---\n{self.expected}\n"


def compile_options(**chosen):
    return CompileOptions(find_target("gfx1030"), **{"wave_size": 32, "verify": True, **chosen})


def read_cases(path):
    cases = []
    for text in f"\n{path.read_text()}".split("\n=== ")[1:]:
        head, _, expected = f"{text}\n".partition("\n---\n")
        title, *lines = head.split("\n")
        settings = {}
        while lines[0].startswith(("passes:", "options:")):
            key, value = lines.pop(0).split(":")
            settings[key] = value.strip()
        cases.append(Case(path, title, settings, "\n".join(lines).strip(), expected.strip()))
    return cases


def record(case, expected):
    cases = read_cases(case.path)
    for other in cases:
        if other.title == case.title:
            other.expected = expected
    case.path.write_text("\n".join(map(str, cases)))


def listing(module):
    """The module's text, less the declarations that few passes change."""
    lines = format_module(module, locations=False).splitlines()
    kept = [line for line in lines if not line.startswith(_DECLARATIONS) or "used=false" in line]
    return "\n".join(kept).strip()
