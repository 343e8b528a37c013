"""The source languages: how each is recognised, and which module reads it."""

from __future__ import annotations

import codecs
import re
from importlib import import_module
from pathlib import PurePath
from typing import NamedTuple

from lanewise.errors import InputError
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import Source, Unit, decode

SPIRV_MAGIC = b"\x03\x02\x23\x07"

# glslang's conventions, which also serve as an inner extension: blur.comp.hlsl.
STAGE_EXTENSIONS = {
    ".comp": "compute",
    ".vert": "vertex",
    ".frag": "fragment",
    ".geom": "geometry",
    ".tesc": "tessellation control",
    ".tese": "tessellation evaluation",
    ".mesh": "mesh",
    ".task": "task",
    ".rgen": "ray generation",
    ".rint": "intersection",
    ".rahit": "any hit",
    ".rchit": "closest hit",
    ".rmiss": "miss",
    ".rcall": "callable",
}


class Language(NamedTuple):
    reader: str  # "module:function" in this package. It takes (Source, SourceOptions).
    extensions: tuple[str, ...]
    magic: tuple[bytes, ...] = ()
    telltale: str = ""  # A regular expression that finds it in text of unknown origin.


# Telltales are tried in this order. None may take quadratic time.
LANGUAGES = {
    "spirv": Language("spirv.unit:read", (".spv", ".spirv"), (SPIRV_MAGIC, SPIRV_MAGIC[::-1])),
    "direct3d": Language("dxbc.unit:read", (".dxbc", ".dxil", ".cso"), (b"DXBC",)),
    "amdil": Language("amdil.unit:read", (".il",), telltale=r"(?i)^[ \t]*il_\ws_\d"),
    "ir": Language("ir_text:read", (".lwir", ".ir"), telltale=r"\A\s*lanewise\b"),
    "llvm": Language(
        "llvm.unit:read_llvm",
        (".ll", ".bc"),
        (b"BC\xc0\xde", b"\xde\xc0\x17\x0b"),
        r"^define [^@\n]*@.*\{|^target triple",
    ),
    "glsl": Language(
        "drivers.glslang:read",
        (".glsl", *STAGE_EXTENSIONS),
        telltale=r"^[ \t]*#\s*version\s+\d|\blayout\s*\(\s*local_size_"
        r"|\b(gl_Frag|gl_Position|mainImage)",
    ),
    "slang": Language("drivers.hlsl:read_slang", (".slang",), telltale=r"^[ \t]*import\s+[\w.]+;"),
    "hlsl": Language(
        "drivers.hlsl:read_hlsl",
        (".hlsl", ".fx", ".compute", ".usf"),
        telltale=r"(?i)\[\s*(numthreads|shader)\s*\(|:\s*SV_\w+",
    ),
    "brook": Language(
        "brook.unit:read", (".br",), telltale=r"\b(kernel|reduce)\b[^;{]{0,999}\w\s*<\s*>\s*[,)]"
    ),
    "opencl": Language(
        "llvm.unit:read_opencl", (".cl",), telltale=r"\b(__)?kernel\b[^;]{0,999}\bvoid\b"
    ),
}


def without_comments(text: str) -> str:
    return re.sub(r"//[^\n]*|/\*.*?(?:\*/|\Z)", "", text, flags=re.DOTALL)


def language_of_path(path: PurePath) -> str | None:
    suffix = path.suffix.lower()
    return next((name for name, entry in LANGUAGES.items() if suffix in entry.extensions), None)


def stage_of_path(path: PurePath | None) -> str | None:
    suffixes = [suffix.lower() for suffix in reversed(path.suffixes)] if path else []
    return next((STAGE_EXTENSIONS[s] for s in suffixes if s in STAGE_EXTENSIONS), None)


def detect_language(source: Source) -> str:
    for name, language in LANGUAGES.items():
        if source.data.startswith(language.magic):
            return name
    by_extension = source.path and language_of_path(source.path)
    # An extension that names a stage usually means GLSL, but people use them for HLSL too.
    if by_extension and PurePath(source.name).suffix.lower() not in STAGE_EXTENSIONS:
        return by_extension
    text = without_comments(source.text)
    for name, language in LANGUAGES.items():
        if language.telltale and re.search(language.telltale, text, re.MULTILINE):
            return name
    if by_extension:
        return by_extension
    raise InputError(
        f"cannot tell the language; name one of {', '.join(LANGUAGES)}", source.location
    )


def read(source: Source, options: SourceOptions) -> Unit:
    if not source.data.strip():
        raise InputError("the source is empty", source.location)
    name = (options.language or detect_language(source)).lower()
    if name not in LANGUAGES:
        raise InputError(f"unknown language '{name}'; the languages are {', '.join(LANGUAGES)}")
    _refuse_binary_as_text(source, LANGUAGES[name])
    module, function = LANGUAGES[name].reader.split(":")
    unit: Unit = getattr(import_module(f"{__package__}.{module}"), function)(source, options)
    return unit


def _refuse_binary_as_text(source: Source, language: Language) -> None:
    if not language.magic or source.data.startswith(language.magic):
        return
    start = decode(source.data[:64])
    if source.data.startswith(codecs.BOM_UTF16_LE) and start.startswith(
        ("\x03\x02#", "DXBC", "BC")
    ):
        problem = "is a binary that was saved as UTF-16, as PowerShell's > does; write it again"
        raise InputError(f"{problem} with the compiler's own output option", source.location)
    if start.lstrip().startswith(("; SPIR-V", "OpCapability")):
        raise InputError("is SPIR-V's text form; assemble it with spirv-as", source.location)


def readable_text(source: Source) -> str:
    """What locations in a source refer to: its text, or a compiled shader's disassembly."""
    if not source.data.startswith(LANGUAGES["direct3d"].magic):
        return source.text
    listing = getattr(read(source, SourceOptions()), "listing", None)
    return listing() if listing else ""
