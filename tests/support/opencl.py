"""Translate OpenCL C or LLVM IR, and run it in the IR interpreter on NumPy arrays."""

import subprocess

import numpy as np

from lanewise import frontend
from lanewise.analysis.verify import verify_module
from lanewise.interface import Kind
from lanewise.ir.interpreter import interpret
from tests.support import oracles


def translate(source, **options):
    module = frontend.translate(source, frontend.SourceOptions(**options))
    verify_module(module)
    return module


def run(module, *arguments, local=(1,), groups=(1,), wave_size=32):
    """Arguments go by position, and arrays that are bound to pointers are updated in place."""
    bound = {}
    for binding, value in zip(module.interface.bindings, arguments, strict=False):
        is_data = binding.kind in (Kind.POINTER, Kind.VALUE)
        bound[binding.name] = bytearray(value.tobytes()) if is_data else value
    interpret(module, bound, groups, local, wave_size)
    for binding, value in zip(module.interface.bindings, arguments, strict=False):
        if binding.kind is Kind.POINTER:
            value[...] = np.frombuffer(bound[binding.name], value.dtype).reshape(value.shape)


class Expressions:
    """Many expressions of a, b and c in one source, so that clang runs only once."""

    def __init__(self, cases):
        """Each case is (result type, expression, the type of a, b and c)."""
        self.names = {case: f"k{index}" for index, case in enumerate(cases)}
        lines = ["#pragma OPENCL EXTENSION cl_khr_fp16 : enable"]
        for (result, expression, type), name in self.names.items():
            lines.append(
                f"kernel void {name}(global {result} *out, global {type} *in) {{"
                f" size_t i = get_global_id(0); {type} a = in[3 * i], b = in[3 * i + 1],"
                f" c = in[3 * i + 2]; out[i] = {expression}; }}"
            )
        self.source = frontend.open_source("\n".join(lines))

    def evaluate(self, case, rows, result, wave_size=32):
        """Fills `result`, with one work-item for each row of (a, b, c)."""
        module = self.source.translate(frontend.EntryPoint(self.names[case]))
        verify_module(module)
        run(module, result, np.ascontiguousarray(rows), local=(len(rows),), wave_size=wave_size)
        return result


def clang(source, output, *flags, version=22):
    """LLVM IR for an OpenCL file, as text or bitcode by the output's suffix."""
    form = "-S" if output.suffix == ".ll" else "-c"
    command = [oracles.program(f"clang-{version}"), "-x", "cl", "-w", "-emit-llvm", form]
    subprocess.run([*command, *flags, source, "-o", output], check=True, timeout=120)
    return output
