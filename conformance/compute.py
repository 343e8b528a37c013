"""Run piglit's GLSL compute-shader tests: glslang, then Lanewise, then the emulator."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path

import lanewise
from conformance import cache, harness
from conformance.compute_format import ShaderTest, find_compute_tests, read_shader_test
from conformance.compute_script import Script, ScriptError
from lanewise.frontend.drivers import glslang
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import Source
from lanewise.isa.targets import find_target


def run_file(path: Path, name: str, options: argparse.Namespace) -> list[harness.Result]:
    return [harness.attempt(name, "", partial(run_test, read_shader_test(path), options))]


def run_test(test: ShaderTest, options: argparse.Namespace) -> None:
    spirv = to_spirv(test.source)
    if "link error" in test.commands:
        raise ScriptError("OpenGL's linker refuses this program, but Vulkan's rules allow it")
    script = Script(
        test, lanewise.compile(spirv, options.target, wave=options.wave, opt=options.opt)
    )
    for line in test.commands:
        script.follow(line)


def to_spirv(text: str) -> Path:
    def make(folder: Path) -> Path:
        try:
            spirv = glslang.compile_glsl(Source.of(text), SourceOptions(stage="compute"))
        except lanewise.InputError as error:
            raise cache.RejectedError(error.message) from None
        (folder / "shader.spv").write_bytes(spirv)
        return folder / "shader.spv"

    return cache.cached("glslang", [*glslang._FLAGS, text], ".spv", make)


def main() -> int:
    options = harness.make_parser(__doc__).parse_args()
    lists = ["compute", *["compute-vliw"] * bool(find_target(options.target).vliw)]
    return harness.run_suite(options, find_compute_tests, run_file, lists)


if __name__ == "__main__":
    sys.exit(main())
