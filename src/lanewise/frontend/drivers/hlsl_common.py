"""What both HLSL compilers have to be told: the entry points, and how to number registers."""

from __future__ import annotations

import re

from lanewise.frontend.source import EntryPoint

# These keep b0, t0, u0 and s0 apart.
REGISTER_SHIFTS = (
    "-fvk-b-shift 0 all -fvk-t-shift 1000 all -fvk-u-shift 2000 all -fvk-s-shift 3000 all"
)

_ATTRIBUTED_FUNCTION = re.compile(r"((?:\[[^\[\]]*\]\s*){1,16})(?:[\w<>,]+\s+){1,4}(\w+)\s*\(")
_STAGE = re.compile(r'\bshader\s*\(\s*"(\w+)"')
_SYNONYMS = {
    "pixel": "fragment",
    "hull": "tessellation control",
    "domain": "tessellation evaluation",
    "amplification": "task",
}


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
