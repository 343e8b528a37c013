"""What the wait and hazard passes share: the registers an instruction touches, and the dataflow."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from typing import NamedTuple, TypeVar

from lanewise.backend.gcn.code import CodeBlock
from lanewise.isa.encode import find_opcode
from lanewise.isa.instruction import (
    EXEC,
    NULL,
    VCC,
    VGPR0,
    Instruction,
    Operand,
    Reg,
    RegList,
)
from lanewise.isa.opcodes import Opcode, Unit
from lanewise.isa.targets import Target

State = TypeVar("State")

# A set of registers is an integer with a bit for each register's number.
SCALARS = (1 << 128) - 1
VGPRS = (1 << 256) - 1 << VGPR0
VCC_BITS = 3 << VCC
EXEC_BITS = 3 << EXEC
LEAVES_FUNCTION = ("s_swappc_b64", "s_setpc_b64", "s_call_b64")

_VECTOR_ALU = (Unit.VALU, Unit.TRANS)
_PRESERVES = 2  # The SDWA `dst_unused` that keeps the rest of the result.


class Step(NamedTuple):
    instruction: Instruction
    opcode: Opcode
    name: str
    is_valu: bool
    reads: int
    writes: int


def registers(operands: Iterable[Operand]) -> int:
    bits = 0
    for operand in operands:
        if isinstance(operand, Reg):
            first, size = operand
            if first != NULL:
                bits |= (1 << size) - 1 << first
        elif isinstance(operand, RegList):
            bits |= registers(operand.regs)
    return bits


def step_of(instruction: Instruction, target: Target, wave_size: int) -> Step:
    # A wait may come in GFX10's spelling on any generation.
    is_wait = instruction.name == "s_waitcnt_vscnt"
    opcode = find_opcode("s_waitcnt" if is_wait else instruction.name, target)
    reads, writes = registers(instruction.uses), registers(instruction.defs)
    modifiers = instruction.modifiers
    if instruction.pair:
        for half in instruction.pair:
            reads |= step_of(half, target, wave_size).reads
    elif opcode.reads_def or (modifiers and _keeps_part_of_result(modifiers)):
        reads |= writes
        if "swaps" in opcode.flags:
            writes |= registers(instruction.uses)
    for number in opcode.reads:
        reads |= _implicit(number, wave_size)
    for number in opcode.writes:
        writes |= _implicit(number, wave_size)
    is_valu = opcode.unit in _VECTOR_ALU
    return Step(instruction, opcode, instruction.name, is_valu, reads, writes)


def _keeps_part_of_result(modifiers: dict[str, int]) -> bool:
    return (
        "dpp_ctrl" in modifiers or "dpp8" in modifiers or modifiers.get("dst_unused") == _PRESERVES
    )


def _implicit(number: int, wave_size: int) -> int:
    return (3 if wave_size == 64 and number in (VCC, EXEC) else 1) << number


def rewrite_to_fixed_point(
    blocks: list[CodeBlock],
    target: Target,
    wave_size: int,
    entry: State,
    rewrite: Callable[[list[Step], State], tuple[list[Instruction], State]],
    join: Callable[[State, State], State],
) -> None:
    """Give each block the instructions that `rewrite` makes of it, once its entry state is final.

    `rewrite` need not be monotonic, since entry states only grow. It must not change its input.
    """
    position = {block: index for index, block in enumerate(blocks)}
    steps = [[step_of(item, target, wave_size) for item in block.instructions] for block in blocks]
    states = [entry] * len(blocks)
    work = list(range(len(blocks)))
    queued = set(work)
    while work:
        index = heappop(work)
        queued.remove(index)
        block = blocks[index]
        block.instructions, after = rewrite(steps[index], states[index])
        for successor in map(position.__getitem__, block.successors):
            joined = join(states[successor], after)
            if joined != states[successor]:
                states[successor] = joined
                if successor not in queued:
                    queued.add(successor)
                    heappush(work, successor)
