"""Rewrites OpenGL's, OpenGL ES's and Shadertoy's GLSL as core 4.60, which glslang makes SPIR-V of.

Lines keep their numbers. A name that 4.60 reserves gets a prefix, which staging takes off again.
"""

from __future__ import annotations

import re

from lanewise.frontend.drivers.staging import NAME_PREFIX, Staging

_VERSION = re.compile(r"^[ \t]*#[ \t]*version[ \t]+(\d+)[ \t]*(\w*)", re.MULTILINE)
_VULKAN_ONLY = re.compile(
    r"\bset\s*=\s*\d|\b(push_constant|constant_id|gl_VertexIndex|gl_InstanceIndex|subpassInput)\b"
)
_LOOSE_UNIFORM = re.compile(r"\buniform\s+(?:\w+p\s+)?(float|u?int|bool|[diub]?(vec|mat)\d\w*)\b")
_TYPE = r"\b(?:void|float|u?int|bool|[diub]?(?:vec|mat)[\dx]+|[iu]?sampler\w+)(?:\s*\[\d*\])?\s+"
_DESKTOP_EQUIVALENTS = {100: 110, 300: 330, 310: 420, 320: 450}

# A source that declares one of these names gets to keep it: the version that took it, if older.
_NEWER_NAMES = {
    120: "transpose outerProduct centroid invariant mat2x2 mat2x3 mat2x4 mat3x2 mat3x3 mat3x4 "
    "mat4x2 mat4x3 mat4x4",
    130: "round roundEven trunc modf isnan isinf sinh cosh tanh asinh acosh atanh texture "
    "textureSize textureLod textureProj textureGrad texelFetch flat smooth noperspective "
    "lowp mediump highp precision",
    140: "inverse layout",
    150: "determinant",
    400: "fma frexp ldexp bitCount findLSB findMSB sample patch precise subroutine",
    430: "buffer shared coherent restrict readonly writeonly resource active filter common "
    "partition superp barrier",
    999: "sampler samplerShadow texture1D texture3D textureBuffer",  # Vulkan's keywords.
}
_OLD_SAMPLING = re.compile(
    r"\b(texture|shadow)(?:[123]D|Cube)(?:Rect|Array)?(Proj)?(Lod|Grad)?(?:ARB|EXT|OES)?(?=\s*\()"
)
_INVARIANT_INPUT = re.compile(r"\binvariant[ \t]+(?:(?=(?:centroid|varying|in)\b)|[\w, ]+;)")
_FIXED_TRANSFORM = r"\bftransform[ \t]*\([ \t]*\)"
_TRANSFORM = "(gl_ModelViewProjectionMatrix * gl_Vertex)"
_SYNONYMS = {"gl_FragDepthEXT": "gl_FragDepth", "gl_InstanceIDARB": "gl_InstanceID"}

_MATRICES = [
    f"gl_{name}Matrix{form}"
    for name in ("ModelView", "Projection", "ModelViewProjection")
    for form in ("", "Inverse", "Transpose", "InverseTranspose")
]
_UNIFORMS = {
    **dict.fromkeys(_MATRICES, "uniform mat4 {} = mat4(1);"),
    "gl_NormalMatrix": "uniform mat3 {} = mat3(1);",
    "gl_TextureMatrix": f"uniform mat4 {{}}[8] = mat4[]({', '.join(['mat4(1)'] * 8)});",
    "gl_ClipPlane": "uniform vec4 {}[8];",
    **{f"gl_Max{name}": "const int {} = 8;" for name in ("TextureUnits", "TextureCoords")},
    **{f"gl_Max{name}": "const int {} = 8;" for name in ("ClipPlanes", "Lights")},
    "gl_NumSamples": "const int {} = 1;",
    "gl_DepthRange": "struct {0}Parameters {{ float near, far, diff; }}; "
    "const {0}Parameters {0} = {0}Parameters(0, 1, 1);",
}
_BUILT_INS = {
    "vertex": {
        **_UNIFORMS,
        **dict.fromkeys(("gl_Vertex", "gl_Color", "gl_SecondaryColor"), "in vec4 {};"),
        **{f"gl_MultiTexCoord{unit}": "in vec4 {};" for unit in range(8)},
        "gl_Normal": "in vec3 {};",
        "gl_FogCoord": "in float {};",
        **dict.fromkeys(("gl_FrontColor", "gl_FrontSecondaryColor"), "out vec4 {};"),
        **dict.fromkeys(("gl_BackColor", "gl_BackSecondaryColor", "gl_ClipVertex"), "vec4 {};"),
        "gl_TexCoord": "out vec4 {}[8];",
        "gl_FogFragCoord": "out float {};",
    },
    "fragment": {
        **_UNIFORMS,
        **dict.fromkeys(("gl_Color", "gl_SecondaryColor"), "in vec4 {};"),
        "gl_TexCoord": "in vec4 {}[8];",
        "gl_FogFragCoord": "in float {};",
        "gl_FragColor": "layout(location = 0) out vec4 {};",
        "gl_FragData": "layout(location = 0) out vec4 {}[8];",
    },
}
_SHADERTOY_INPUTS = {
    "iResolution": "uniform vec3 {};",
    **dict.fromkeys(("iTime", "iGlobalTime", "iTimeDelta"), "uniform float {} = 0;"),
    "iFrame": "uniform int {} = 0;",
    "iFrameRate": "uniform float {} = 60;",
    "iSampleRate": "uniform float {} = 44100;",
    **dict.fromkeys(("iMouse", "iDate"), "uniform vec4 {} = vec4(0);"),
    "iChannelTime": "uniform float {}[4] = float[](0, 0, 0, 0);",
    "iChannelResolution": "uniform vec3 {}[4] = vec3[](vec3(1), vec3(1), vec3(1), vec3(1));",
    **{f"iChannel{unit}": "uniform sampler2D {};" for unit in range(4)},
}
_SHADERTOY_MAIN = """
layout(location = 0) out vec4 shadertoy_color;
void main() {
    shadertoy_color = vec4(0, 0, 0, 1);
    mainImage(shadertoy_color, gl_FragCoord.xy);
}
"""


def is_vulkan(code: str) -> bool:
    """Vulkan's GLSL is recent, and has no uniform outside a block."""
    if _VULKAN_ONLY.search(code):
        return True
    version = _VERSION.search(code)
    recent = version is not None and int(version[1]) >= 450 and version[2] != "compatibility"
    return recent and not _LOOSE_UNIFORM.search(code) and not re.search(r"\bgl_\w+ID\b", code)


def modernize(staging: Staging, stage: str) -> None:
    """Rewrite the staged texts of a vertex or fragment shader."""
    code = staging.code
    found = _VERSION.search(code)
    version = int(found[1]) if found else 110
    embedded = version == 100 or (found is not None and found[2] == "es")
    shadertoy = re.search(r"\bmainImage\b", code) and not re.search(r"\bmain\s*\(", code)
    if shadertoy:
        version, embedded = 300, True
        staging.texts[staging.main] += _SHADERTOY_MAIN
    code = re.sub(_FIXED_TRANSFORM, _TRANSFORM, code)
    words = set(re.findall(r"\w+", code))
    built_ins = {name: text for name, text in _BUILT_INS[stage].items() if name in words}
    desktop_version = _DESKTOP_EQUIVALENTS.get(version, version) if embedded else version
    renamed = [*built_ins, *_taken_names(code, desktop_version, words), "GL_ES"]
    changes = {name: NAME_PREFIX + name for name in renamed} | _SYNONYMS
    changes |= {"__VERSION__": str(version), "attribute": "in"}
    changes["varying"] = "out" if stage == "vertex" else "in"
    for name, text in staging.texts.items():
        # Only outputs can be invariant now, and that is where it matters.
        plain = _INVARIANT_INPUT.sub("", text) if stage == "fragment" else text
        staging.texts[name] = _rewrite(plain, changes)
    inputs = {name: text for name, text in _SHADERTOY_INPUTS.items() if shadertoy and name in words}
    declarations = [
        text.format(changes.get(name, name))
        for name, text in (built_ins | inputs).items()
        if not re.search(_TYPE + name + r"\b", code)
    ]
    _set_heading(staging, declarations, embedded)


def _taken_names(code: str, version: int, words: set[str]) -> list[str]:
    newer = (
        name for since, names in _NEWER_NAMES.items() if version < since for name in names.split()
    )
    return [
        name
        for name in newer
        if name in words and re.search(rf"{_TYPE}(\w+\s*,\s*)*{name}\b", code)
    ]


def _rewrite(text: str, changes: dict[str, str]) -> str:
    def sampling(call: re.Match[str]) -> str:
        modern = f"texture{call[2] or ''}{call[3] or ''}"
        return f"{NAME_PREFIX}shadow_{modern}" if call[1] == "shadow" else modern

    text = re.sub(_FIXED_TRANSFORM, _TRANSFORM, text)
    text = re.sub(r"\b[A-Za-z_]\w*", lambda word: changes.get(word[0], word[0]), text)
    text = _OLD_SAMPLING.sub(sampling, text)
    # Version 4.60 has most old extensions' features, but not always their names.
    text = re.sub(r"(#[ \t]*extension[^:\n]*:[ \t]*)require", r"\1enable", text)
    # The old comparisons give a vector: wrap the call, whatever its number of arguments.
    return _wrap_shadow_calls(text)


def _wrap_shadow_calls(text: str) -> str:
    marker = f"{NAME_PREFIX}shadow_"
    while (start := text.find(marker)) >= 0:
        depth, end = 0, len(text)
        for bracket in re.compile(r"[()]").finditer(text, start):
            depth += 1 if bracket[0] == "(" else -1
            if depth == 0:
                end = bracket.end()
                break
        text = f"{text[:start]}vec4(vec3({text[start + len(marker) : end]}), 1){text[end:]}"
    return text


def _set_heading(staging: Staging, declarations: list[str], embedded: bool) -> None:
    """Put a heading of ours before the source's first line, in place of its #version."""
    heading = ["#version 460", " ".join(declarations)]
    if embedded:
        heading += [f"#define {NAME_PREFIX}GL_ES 1"]
    source = _VERSION.sub("", staging.texts[staging.main])
    staging.texts[staging.main] = "\n".join([*heading, "#line 1", source])


def placed_names(code: str) -> set[str]:
    """The inputs, outputs and blocks that have a location of their own."""
    declarations = re.findall(r"\blayout\s*\([^)]*\blocation\b[^)]*\)([^;{]*)", code)
    blocks = re.findall(r"(\w+)\s*\{[^{}]*\blocation\b", code)
    return {*blocks, *(word for text in declarations for word in re.findall(r"\w+", text))}
