"""What both HLSL drivers need: the entry points with their attributes, and register numbering."""

from __future__ import annotations

import re

from lanewise.errors import InputError
from lanewise.frontend.source import EntryPoint

# These keep b0, t0, u0 and s0 apart.
REGISTER_SHIFTS = (
    "-fvk-b-shift 0 all -fvk-t-shift 1000 all -fvk-u-shift 2000 all -fvk-s-shift 3000 all"
)

_ATTRIBUTED_FUNCTION = re.compile(r"((?:\[[^\[\]]*\]\s*){1,16})(?:[\w<>,]+\s+){1,4}(\w+)\s*\(")
_STAGE = re.compile(r'\bshader\s*\(\s*"(\w+)"')
_WAVE_SIZE = re.compile(r"\bWaveSize\s*\(\s*(\d+)(?:\s*,\s*(\d+))?")
_SYNONYMS = {
    "pixel": "fragment",
    "hull": "tessellation control",
    "domain": "tessellation evaluation",
    "amplification": "task",
}


def check_wave_size(code: str, entry: str, wave_size: int) -> None:
    """[WaveSize] does not reach SPIR-V, and a shader that has it is wrong at any other size."""
    for attributes, name in _ATTRIBUTED_FUNCTION.findall(code):
        found = _WAVE_SIZE.search(attributes) if name == entry else None
        if found and not int(found[1]) <= wave_size <= int(found[2] or found[1]):
            raise InputError(f"'{entry}' has [{found[0]})], but the wave size is {wave_size}")


def without_other_stages(text: str) -> str:
    """Make plain functions of the entry points that are not compute shaders."""
    return re.sub(r'\[[ \t]*shader[ \t]*\([ \t]*"(?!compute")\w+"[ \t]*\)[ \t]*\]', "", text)


def declared_entries(code: str) -> list[EntryPoint]:
    entries = []
    for attributes, name in _ATTRIBUTED_FUNCTION.findall(code):
        if stage := _STAGE.search(attributes):
            entries.append(EntryPoint(name, _SYNONYMS.get(stage[1], stage[1])))
        elif "numthreads" in attributes.lower():
            entries.append(EntryPoint(name))
    return list(dict.fromkeys(entries))
