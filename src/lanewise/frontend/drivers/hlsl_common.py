"""What both HLSL drivers need: the entry points with their attributes, and register numbering."""

from __future__ import annotations

import re
from collections import Counter

from lanewise.errors import InputError
from lanewise.frontend.languages import stage_of_path
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import EntryPoint, Source

# These keep b0, t0, u0 and s0 apart.
REGISTER_SHIFTS = (
    "-fvk-b-shift 0 all -fvk-t-shift 1000 all -fvk-u-shift 2000 all -fvk-s-shift 3000 all"
)

_ATTRIBUTED_FUNCTION = re.compile(r"((?:\[[^\[\]]*\]\s*){1,16})(?:[\w<>,]+\s+){1,4}(\w+)\s*\(")
_STAGE = re.compile(r'\bshader\s*\(\s*"(\w+)"')
_WAVE_SIZE = re.compile(r"\bWaveSize\s*\(\s*(\d+)(?:\s*,\s*(\d+))?")
_STRUCT = re.compile(r"\bstruct\s+(\w+)[^{};]*\{([^{}]*)")
_FUNCTION = re.compile(r"\b(\w+)\s+(\w+)\s*\(((?:[^(){};]|\([^(){};]*\))*)\)\s*(:\s*\w+\s*)?\{")
_POSITION = re.compile(r":\s*SV_Position", re.IGNORECASE)
_ATTRIBUTES = {
    "maxvertexcount": "geometry",
    "patchconstantfunc": "tessellation control",
    "domain": "tessellation evaluation",
    "outputtopology": "mesh",
    "numthreads": "compute",
}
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


def declared_entries(code: str, source: Source, options: SourceOptions) -> list[EntryPoint]:
    """Those with an attribute for their stage, and uncalled functions with a stage's semantics."""
    entries = {}
    for attributes, name in _ATTRIBUTED_FUNCTION.findall(code):
        if stage := _stage_by_attribute(attributes):
            entries[name] = stage
    structs = dict(_STRUCT.findall(code))
    functions = _FUNCTION.findall(code)
    definitions = Counter(name for _, name, _, _ in functions)
    mentions = Counter(re.findall(r"(\w+)\s*\(", code))
    for result, name, parameters, semantic in functions:
        named = name == (options.entry or "main")
        if name in entries or not (named or mentions[name] == definitions[name]):
            continue
        written = " ".join([result, semantic, *re.findall(r"\b(?:in)?out\b[^,]*", parameters)])
        stage = _stage_by_semantics(_with_members(written, structs))
        if named and "numthreads" not in code.lower():
            reads_position = _POSITION.search(_with_members(parameters, structs))
            stage = stage or options.stage or stage_of_path(source.path)
            stage = stage or ("fragment" if reads_position else None)
        if stage:
            entries[name] = stage
    return [EntryPoint(name, stage) for name, stage in entries.items()]


def _stage_by_attribute(attributes: str) -> str | None:
    if stage := _STAGE.search(attributes):
        return _SYNONYMS.get(stage[1], stage[1])
    return next((stage for word, stage in _ATTRIBUTES.items() if word in attributes.lower()), None)


def _with_members(declarations: str, structs: dict[str, str]) -> str:
    """The text, with the bodies of the structs that it names and of those within them."""
    for _ in range(2):
        words = dict.fromkeys(re.findall(r"\w+", declarations))
        declarations += " ".join(structs.get(word, "") for word in words)
    return declarations


def _stage_by_semantics(outputs: str) -> str | None:
    if re.search(r":\s*SV_(Target|Depth)", outputs, re.IGNORECASE):
        return "fragment"
    return "vertex" if _POSITION.search(outputs) else None
