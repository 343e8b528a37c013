"""Run one kernel of a code object on the caller's values."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.emulator.dispatch import Counts, Options, dispatch
from lanewise.emulator.memory import Memory, NarrowMemory
from lanewise.errors import BindingError
from lanewise.interface import Interface
from lanewise.isa.targets import Target
from lanewise.runtime import printf
from lanewise.runtime.arguments import Arguments
from lanewise.runtime.grid import Grid
from lanewise.runtime.hidden import fill_hidden
from lanewise.runtime.packing import describe
from lanewise.runtime.preamble import find_preamble, joint_interface
from lanewise.runtime.transfers import Transfers

# Compilers widen loads of the last arguments, and HSA runtimes allow for it.
_SEGMENT_GRANULE = 64
_ONE = (1, 1, 1)
_OLDEST_DESCRIPTORS = 6


def launch(
    code: CodeObject,
    loaded: LoadedKernel,
    values: Mapping[Any, object],
    grid: Grid,
    options: Options,
) -> Counts:
    """The caller's arrays change only if the whole run succeeds."""
    if not isinstance(values, Mapping):
        raise BindingError(f"the bindings must be a dict by name, not {describe(values)}")
    kernel = loaded.kernel
    memory = memory_for(code.target)
    transfers = Transfers(memory)
    size = _segment_size(loaded)
    preamble = find_preamble(code, loaded)
    interface = joint_interface(loaded, preamble) if preamble else kernel.interface
    generation = _descriptor_generation(code.target)
    arguments = Arguments(interface, values, transfers, size, kernel.lds_bytes, generation)
    if arguments.lds_bytes > code.target.lds_bytes:
        raise BindingError(
            f"a workgroup would need {arguments.lds_bytes} bytes of local memory;"
            f" {code.target.name} allows {code.target.lds_bytes}"
        )
    fill_hidden(arguments, kernel, grid)
    dynamic_lds = arguments.lds_bytes - kernel.lds_bytes
    run = _dispatcher(code, bytes(arguments.segment), memory, options)
    unobserved = replace(options, observers=())  # An observer serves one dispatch.
    first = run(preamble, groups=_ONE, local=_ONE, options=unobserved) if preamble else Counts()
    try:
        main = run(loaded, groups=grid.groups, local=grid.local, dynamic_lds_bytes=dynamic_lds)
    finally:  # What was printed before a fault helps to find it.
        if arguments.printf_address:
            buffer = memory.read(arguments.printf_address)
            sys.stdout.write(printf.render(buffer, interface.printf_formats))
    transfers.write_back()
    return Counts(first.by_unit + main.by_unit, first.by_pc | main.by_pc)


def _dispatcher(
    code: CodeObject, segment: bytes, memory: Memory, options: Options
) -> Callable[..., Counts]:
    if not code.target.vliw:
        address = memory.allocate("the kernel arguments", segment, writable=False)
        return partial(dispatch, code, memory=memory, argument_address=address, options=options)
    from lanewise.emulator.vliw.dispatch import dispatch as dispatch_vliw
    from lanewise.runtime.slots import bind_slots

    def run(loaded: LoadedKernel, **keywords: Any) -> Counts:
        return dispatch_vliw(code, loaded, bind_slots(code, loaded, segment, memory), **keywords)

    return partial(run, options=options)


def memory_for(target: Target) -> Memory:
    return NarrowMemory() if target.vliw else Memory()


def _descriptor_generation(target: Target) -> int:
    return _OLDEST_DESCRIPTORS if target.vliw else target.generation


def stage_arguments(
    code: CodeObject,
    loaded: LoadedKernel,
    interface: Interface,
    values: Mapping[Any, object],
    transfers: Transfers,
) -> bytes:
    """A vertex or pixel shader's argument segment."""
    size, generation = _segment_size(loaded), _descriptor_generation(code.target)
    return bytes(Arguments(interface, values, transfers, size, 0, generation).segment)


def _segment_size(loaded: LoadedKernel) -> int:
    return (loaded.argument_bytes // _SEGMENT_GRANULE + 1) * _SEGMENT_GRANULE
