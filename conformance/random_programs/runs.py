"""The ways to run a program: the IR interpreter, our code on the emulator, and PoCL."""

from __future__ import annotations

import random
import signal
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from typing import Any

import numpy as np

import lanewise
from conformance import executors
from conformance.random_programs.expressions import INPUT_WORDS
from conformance.random_programs.generator import OUTPUT_WORDS, PRELUDE
from conformance.random_programs.statements import TOTAL_WORDS
from conformance.random_programs.tree import Program, indented
from lanewise.frontend import EntryPoint, OpenSource, open_source
from lanewise.frontend.options import SourceOptions
from lanewise.ir.interpreter import interpret
from lanewise.ir.nodes import Module
from lanewise.passes.options import CompileOptions
from lanewise.passes.pipeline import optimize

Arrays = dict[str, np.ndarray]
_POCL_SECONDS = 60

STEP_BUDGET = 1_000_000


def source_of(programs: Sequence[Program]) -> str:
    return PRELUDE + "".join(indented(str(program.tree)) for program in programs)


def open_programs(programs: Sequence[Program]) -> OpenSource:
    """One run of clang serves them all."""
    options = SourceOptions(language="opencl", opencl_flags=("-cl-std=CL2.0", "-w"))
    return open_source(source_of(programs), options)


def translate(opened: OpenSource, program: Program) -> Module:
    module = opened.translate(EntryPoint(program.name))
    module.flush_denormals = program.flush_denormals
    return module


def inputs(program: Program) -> Arrays:
    rng = random.Random(program.seed)
    edges = (0, 1, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0xFFFF, 0x8000, 0xFFFFFF, 0x1000001)
    words = [
        rng.choice((rng.randrange(16), rng.getrandbits(32), rng.getrandbits(32), rng.choice(edges)))
        for _ in range(INPUT_WORDS)
    ]
    return {
        "in": np.array(words, np.uint32),
        "out": np.zeros(program.local * program.groups * OUTPUT_WORDS, np.uint32),
        "totals": np.array(words[:TOTAL_WORDS], np.uint32),
        "n": np.array([rng.randrange(1, 12)], np.uint32),
    }


def on_interpreter(program: Program, module: Module, wave_size: int) -> Arrays:
    bound = {name: bytearray(array) for name, array in inputs(program).items()}
    interpret(module, bound, [program.groups], [program.local], wave_size, STEP_BUDGET)
    return {name: np.frombuffer(data, np.uint32) for name, data in bound.items()}


def optimized_on_interpreter(program: Program, module: Module, options: CompileOptions) -> Arrays:
    optimize(module, options)
    return on_interpreter(program, module, options.wave_size)


def on_emulator(program: Program, module: Module, options: CompileOptions) -> Arrays:
    from lanewise.backend import compile_module
    from lanewise.codeobject.write import write_code_object

    shader = lanewise.load(write_code_object(compile_module(module, options)))
    arrays = inputs(program)
    bindings = {**arrays, "n": int(arrays["n"][0])}
    run = partial(
        shader.run, groups=program.groups, local=program.local, step_budget=10 * STEP_BUDGET
    )
    executors.execute(lambda values, executor: run(values, executor=executor), bindings)
    return arrays


def on_pocl(program: Program, *_: object) -> Arrays:
    """In another process, since PoCL can crash."""
    work = program.name, source_of([program]), inputs(program), program.local, program.groups
    try:
        return _pocl_process().submit(_run_opencl, *work).result()
    except Exception:
        stop_pocl()
        raise


def stop_pocl() -> None:
    _pocl_process().shutdown()
    _pocl_process.cache_clear()


@cache
def _pocl_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"))


def has_pocl() -> bool:
    return _pocl_process().submit(_count_pocl_devices).result() > 0


def _count_pocl_devices() -> int:
    try:
        return len(_pocl_devices())
    except Exception:  # pyopencl is missing, or finds no platform.
        return 0


def _pocl_devices() -> list[Any]:
    import pyopencl as cl

    platforms = [platform for platform in cl.get_platforms() if "Portable" in platform.name]
    return [device for platform in platforms for device in platform.get_devices()]


def _run_opencl(name: str, source: str, arrays: Arrays, local: int, groups: int) -> Arrays:
    import pyopencl as cl

    signal.alarm(_POCL_SECONDS)  # It can hang too, and this ends the process.
    context = cl.Context(_pocl_devices()[:1])
    queue = cl.CommandQueue(context)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = {
        key: cl.Buffer(context, flags, hostbuf=arrays[key]) for key in ("in", "out", "totals")
    }
    kernel = cl.Kernel(cl.Program(context, source).build("-w", cache_dir=False), name)
    kernel(queue, [local * groups], [local], *buffers.values(), arrays["n"][0])
    for key, buffer in buffers.items():
        cl.enqueue_copy(queue, arrays[key], buffer)
    signal.alarm(0)
    return arrays
