"""Run piglit's OpenCL program tests on the emulator, built by Lanewise or by LLVM 22."""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lanewise
from conformance import executors, harness, llvm_build, llvm_r600
from conformance.opencl_format import (
    Argument,
    Case,
    ProgramTest,
    find_program_tests,
    parse_argument,
    read_program_test,
)
from lanewise.api.compiling import open_shaders
from lanewise.api.settings import Settings
from lanewise.api.shader import interface_of
from lanewise.interface import Kind
from lanewise.isa.targets import find_target
from lanewise.runtime.names import lookup

Builder = Callable[[], lanewise.Shader]

_CHANNEL_FORMATS = {"FLOAT": "rgba32f", "SIGNED_INT8": "rgba8i", "UNSIGNED_INT8": "rgba8ui"}
_ADDRESSING = {"CLAMP": "border", "REPEAT": "repeat", "MIRRORED_REPEAT": "mirror"}
_LARGEST_GROUP = 256
_STEP_BUDGET = 20_000_000  # One case hashes passwords.
_POISON = 0xA5  # Fills outputs, so that one which is never written cannot pass as zero.


def run_file(path: Path, name: str, options: argparse.Namespace) -> list[harness.Result]:
    test = read_program_test(path)

    @cache
    def kernels() -> dict[str, Builder]:
        return _kernels(test, options)

    @cache
    def shader(kernel: str) -> lanewise.Shader:
        return kernels()[kernel]()

    opened = harness.attempt(name, "", kernels)
    results = []
    for number, case in enumerate(test.cases, 1):
        title = f"{number} {case.settings.get('name', '')}"
        if opened.outcome is harness.Outcome.PASS:
            results.append(harness.attempt(name, title, partial(run_case, case, shader)))
        else:
            results.append(opened._replace(case=title))
    return results


def _kernels(test: ProgramTest, options: argparse.Namespace) -> dict[str, Builder]:
    settings = Settings.of(
        options.target, options.wave, options.opt, language="opencl", opencl_flags=tuple(test.flags)
    )
    if options.compiler == "llvm" and find_target(options.target).vliw:
        shaders = llvm_r600.load(test.source, options.target, test.flags)
        return {name: partial(shaders.__getitem__, name) for name in shaders}
    if options.compiler == "llvm":
        flags = test.flags + ["-mwavefrontsize64"] * (options.wave == 64)
        return open_shaders(llvm_build.build(test.source, options.target, flags), settings)
    try:
        return open_shaders(test.source, settings)
    except lanewise.InputError:
        llvm_build.check_syntax(test.source, test.flags)  # Is it clang that objects?
        raise


def run_case(case: Case, shader: Callable[[str], lanewise.Shader]) -> None:
    inputs = {argument.index: argument for argument in map(parse_argument, case.inputs)}
    outputs = list(map(parse_argument, case.outputs))
    for output in outputs:
        if output.index not in inputs:
            inputs[output.index] = _blank(output)
    kernel = shader(case.settings["kernel_name"])
    size = case.sizes("global_size", 1) or (1, 1, 1)
    local = case.sizes("local_size", 1) or _choose_local(size)
    dimensions = int(case.settings.get("dimensions", "1"))
    run = partial(
        kernel.run,
        groups=[whole // part for whole, part in zip(size, local, strict=True)][:dimensions],
        local=local[:dimensions],
        offset=(case.sizes("global_offset", 0) or (0, 0, 0))[:dimensions],
        step_budget=_STEP_BUDGET,
    )
    bound = {index: _bound_value(kernel, argument) for index, argument in inputs.items()}
    executors.execute(lambda values, executor: run(values, executor=executor), bound)
    for output in outputs:
        if not output.null:
            _check(output, inputs[output.index].values)


def _blank(output: Argument) -> Argument:
    values = np.empty_like(output.values)
    values.view(np.uint8)[...] = _POISON
    return Argument(output.index, output.kind, values, output.width, properties=output.properties)


def _choose_local(size: tuple[int, ...]) -> tuple[int, ...]:
    local: list[int] = []
    for whole in size:
        room = _LARGEST_GROUP // math.prod(local)
        local.append(max(part for part in range(1, room + 1) if whole % part == 0))
    return tuple(local)


def _bound_value(kernel: lanewise.Shader, argument: Argument) -> object:
    properties = argument.properties
    if argument.kind == "sampler":
        return lanewise.Sampler(
            filter=properties["filter_mode"].lower(),
            address=_ADDRESSING.get(properties["addressing_mode"], "clamp"),
            normalized=properties["normalized_coords"] == "1",
        )
    if argument.kind == "image":
        shape = (int(properties["image_height"]), int(properties["image_width"]), -1)
        form = _CHANNEL_FORMATS[properties["image_channel_data_type"]]
        return lanewise.Image(argument.values.reshape(shape), form)
    if argument.null:
        is_local = lookup(interface_of(kernel), argument.index)[0].kind is Kind.LOCAL_POINTER
        return lanewise.LocalMemory(argument.values.nbytes) if is_local else None
    return argument.values.reshape(-1).view(np.uint8)


def _check(expected: Argument, contents: NDArray[Any]) -> None:
    stored = contents.reshape(-1).view(expected.values.dtype)[: expected.values.size]
    actual = stored.reshape(expected.values.shape)[:, : expected.width].ravel()
    wanted = expected.values[:, : expected.width].ravel()
    wrong = np.flatnonzero(~_close(actual, wanted, expected.tolerance, expected.in_ulps))
    if len(wrong):
        first = wrong[0]
        raise harness.WrongAnswerError(
            f"argument {expected.index}[{first}] is {actual[first]!s}, not {wanted[first]!s}"
            f" ({len(wrong)} of {len(wanted)} differ)"
        )


def _close(
    actual: NDArray[Any], wanted: NDArray[Any], tolerance: float, in_ulps: bool
) -> NDArray[np.bool_]:
    if actual.dtype.kind != "f":
        return np.array(abs(actual.astype(object) - wanted.astype(object)) <= tolerance, bool)
    with np.errstate(all="ignore"):
        allowed = tolerance * (np.spacing(abs(wanted)).astype(np.float64) if in_ulps else 1)
        near = abs(actual.astype(np.float64) - wanted) <= allowed
    return np.asarray(near | (actual == wanted) | (np.isnan(actual) & np.isnan(wanted)))


def main() -> int:
    parser = harness.make_parser(__doc__)
    parser.add_argument("--compiler", choices=("lanewise", "llvm"), default="lanewise")
    options = parser.parse_args()
    lists = ["opencl", options.compiler]
    if (target := find_target(options.target)).vliw:
        built_by_llvm = ["opencl", "llvm-r600", f"llvm-{target.family}"]
        lists = built_by_llvm if options.compiler == "llvm" else [*lists, "vliw"]
    elif options.compiler == "llvm":
        lists.append("rocm" if llvm_build.rocm_knows(options.target) else "libclc")
    return harness.run_suite(options, find_program_tests, run_file, lists)


if __name__ == "__main__":
    sys.exit(main())
