"""Compiles a test's source with every check on, and has LLVM assemble the listing."""

import shutil
from dataclasses import replace

import numpy as np

from lanewise.api.compiling import compile_source
from lanewise.api.settings import Settings
from tests.support.llvm_mc import assert_assembles

LANES = 64
IDS = np.arange(LANES, dtype=np.uint32)
CONFIGURATIONS = [
    *[(chip, wave) for chip in ("gfx1030", "gfx1010") for wave in (32, 64)],
    *[(chip, 64) for chip in ("gfx600", "gfx700", "gfx803", "gfx900", "gfx1100")],
    *[(chip, 32) for chip in ("gfx1100", "gfx1200")],
]

_PRELUDE = """#version 460
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_clustered : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_EXT_nonuniform_qualifier : enable
#extension GL_EXT_control_flow_attributes : enable
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Src { uint src[]; };
layout(binding = 1) writeonly buffer Dst { uint dst[]; };
layout(push_constant) uniform Push { uint n; };
#define id gl_LocalInvocationID.x
"""


def build(source, target="gfx1030", wave=32, opt=2, language=None, **options):
    settings = Settings.of(target, wave, opt, language=language)
    settings = replace(settings, compiler=replace(settings.compiler, verify=True, **options))
    shader = compile_source(source, settings)
    if shutil.which("llvm-mc-22"):
        assert_assembles(shader.isa, shader.binary, target, wave)
    return shader


def glsl(body, *configuration, declarations="", **options):
    source = f"{_PRELUDE}{declarations}\nvoid main() {{\n{body}\n}}\n"
    return build(source, *configuration, language="glsl", **options)


def opencl(source, *configuration, **options):
    return build(source, *configuration, language="opencl", **options)


def run(shader, src=IDS, n=0, **more):
    """Run one workgroup of a `glsl` shader, and return what it wrote."""
    dst = np.zeros(LANES, np.uint32)
    shader.run({"Src": np.asarray(src, np.uint32), "Dst": dst, "n": n, **more}, groups=(1, 1, 1))
    return dst.tolist()


def run_kernel(shader, src=IDS, n=0):
    """The same for a kernel `(global uint *dst, global const uint *src, uint n)`."""
    dst = np.zeros(LANES, np.uint32)
    arguments = {"dst": dst, "src": np.asarray(src, np.uint32), "n": n}
    shader.run(arguments, groups=(1, 1, 1), local=(LANES, 1, 1))
    return dst.tolist()


def instructions(shader):
    """The listing's instructions, one string each."""
    code = shader.isa.split(".amdhsa_kernel")[0]
    lines = (line.split(";")[0].strip() for line in code.splitlines())
    return [line for line in lines if line and line[0] != "." and not line.endswith(":")]


def count(shader, prefix):
    return sum(line.startswith(prefix) for line in instructions(shader))
