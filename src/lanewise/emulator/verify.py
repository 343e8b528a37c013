"""Checks waits and hazards on every path through a code object, without running it."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import heappop, heappush

from lanewise.codeobject.loaded import CodeObject
from lanewise.emulator.checks.timing import Timing
from lanewise.emulator.code import Block, Code, code_of
from lanewise.emulator.launch import KernelDescriptor
from lanewise.emulator.memory import Fault
from lanewise.emulator.mode import Mode
from lanewise.errors import ExecutionError

_ANY_MODE = Mode(0xF0)
_NO_FALL_THROUGH = ("s_branch", "s_endpgm", "s_setpc_b64", "s_trap", "s_code_end")
CALLS = ("s_swappc_b64", "s_call_b64")


def verify(code_object: CodeObject) -> None:
    """Raises at the first fault. Functions wait for everything on entry and before they return."""
    if not code_object.kernels:
        return
    target = code_object.target
    lanes = {
        kernel.entry: KernelDescriptor.unpack(code_object.image, kernel.descriptor).lanes(target)
        for kernel in code_object.kernels
    }
    functions = (symbol.address for symbol in code_object.symbols if symbol.is_code)
    for entry in sorted({*lanes, *functions}):
        code = code_of(code_object, lanes.get(entry) or lanes[code_object.kernels[0].entry])
        explore(code_object, code, entry)


def explore(code_object: CodeObject, code: Code, entry: int) -> None:
    idle = Timing.at_launch(code_object.target)
    reaching, worklist = {entry: idle}, [entry]
    while worklist:
        address = pc = heappop(worklist)
        if worklist and worklist[0] == pc:
            continue
        timing, name = reaching[pc], "code"
        try:
            block = code.block(pc, _ANY_MODE, worklist[0] if worklist else None, None)
            for step in block.steps:
                address, name = step.address, step.name
                timing = idle if name in CALLS else timing.after(step)
        except Fault as fault:
            message = f"{fault.message} ({name} at {address:#x})"
            raise ExecutionError(message, code_object.location(address)) from None
        for successor in successors(block):
            known = reaching.get(successor)
            joined = timing if known is None else known.join(timing)
            if (
                known is None
                or set(joined.pending) != set(known.pending)
                or joined.hazards != known.hazards
            ):
                reaching[successor] = joined
                heappush(worklist, successor)


def successors(block: Block) -> Iterator[int]:
    last = block.steps[-1]
    if last.jump is not None:
        yield last.jump
    if last.name not in _NO_FALL_THROUGH:
        yield block.end
