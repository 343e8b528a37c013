"""Finds HLSL's entry points by their attributes, for when a compiler has to be told of them."""

from __future__ import annotations

import re

from lanewise.frontend.source import EntryPoint

_ATTRIBUTED_FUNCTION = re.compile(r"((?:\[[^\[\]]*\]\s*){1,16})(?:[\w<>,]+\s+){1,4}(\w+)\s*\(")
_STAGE = re.compile(r'\bshader\s*\(\s*"(\w+)"')
_SYNONYMS = {
    "pixel": "fragment",
    "hull": "tessellation control",
    "domain": "tessellation evaluation",
    "amplification": "task",
}


def declared_entries(code: str) -> list[EntryPoint]:
    entries = []
    for attributes, name in _ATTRIBUTED_FUNCTION.findall(code):
        if stage := _STAGE.search(attributes):
            entries.append(EntryPoint(name, _SYNONYMS.get(stage[1], stage[1])))
        elif "numthreads" in attributes.lower():
            entries.append(EntryPoint(name))
    return list(dict.fromkeys(entries))
