"""Runs functions of vectors through the native executor's tracer, with no machine code around."""

import ctypes

import numpy as np

from lanewise.emulator.native.builder import CONTEXT, Function, Module
from lanewise.emulator.native.compiler import compile_module

LANES = 16


def natively(calls):
    """Each call is a function and its arrays. Gives each one's results, as a list."""
    f, outputs, addresses = Function(Module(LANES), f"void @all({CONTEXT}, ptr %table)"), [], []
    table = f.emit(np.dtype("u8"), False, "ptrtoint ptr %table to i64")

    def place(array, part):
        addresses.append(array.ctypes.data)
        return f.load(table + 8 * (len(addresses) - 1), table.dtype) + part * LANES * array.itemsize

    for function, arrays in calls:
        with f.each(len(arrays[0]) // LANES) as part:
            results = function(*(f.load(place(a, part), a.dtype, wide=True) for a in arrays))
            outputs.append([])
            for result in results if isinstance(results, tuple) else [results]:
                outputs[-1].append(np.zeros(len(arrays[0]), result.dtype))
                f.store(place(outputs[-1][-1], part), f.value(result, wide=True))
    f.do("ret void")
    assert not f.module.callbacks
    compiled, pointers = compile_module(f.module, "all"), np.array(addresses, np.uint64)
    run = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(compiled.address)
    run(None, None, pointers.ctypes.data)
    return outputs
