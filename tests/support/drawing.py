"""Compiles small GLSL stages for a chip such as "gfx1100/64", and draws them into float targets."""

import numpy as np

import lanewise
from lanewise.api.settings import Settings
from lanewise.drawing import compile_stages
from lanewise.emulator.verify import verify
from tests.support.llvm_mc import assert_assembles

HEADING = """#version 460
#extension GL_EXT_demote_to_helper_invocation : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_arithmetic : enable
"""


def fragment(body, declarations=""):
    """In `body`, `p` is the pixel's centre, `at` its integer place, and `o` the first colour."""
    return (
        f"{HEADING}layout(location = 0) out vec4 o;\n{declarations}\n"
        f"void main() {{ vec2 p = gl_FragCoord.xy; ivec2 at = ivec2(p);\n{body}\n}}\n"
    )


def vertex(body="", declarations=""):
    return (
        f"{HEADING}layout(location = 0) in vec4 position;\n{declarations}\n"
        f"void main() {{ gl_Position = position;\n{body}\n}}\n"
    )


def draw(chip, pixel_source, vertex_source=None, size=(8, 8), bindings=None, **state):
    """With Vulkan's conventions, and on GCN with both listings held to LLVM's assembler."""
    target, _, wave = chip.partition("/")
    state = {"color_formats": ["rgba32f"], "convention": "vulkan", **state}
    settings = Settings.of(
        target, int(wave) if wave else None, color_formats=state["color_formats"]
    )
    shaders = compile_stages(pixel_source, vertex_source, settings)
    result = lanewise.render(*shaders, size, bindings, **state)
    for shader in () if settings.compiler.target.vliw else filter(None, shaders):
        verify(shader._loaded.code)
        assert_assembles(shader.isa, shader.binary, target, settings.compiler.wave_size)
    return result


def centres(width=8, height=8):
    y, x = np.indices((height, width)) + 0.5
    return x, y
