"""Runs through a program's instructions, and hands each to its handler."""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.registers import arithmetic, memory, pixels, textures
from lanewise.frontend.registers.flow import STATEMENTS, Flow
from lanewise.frontend.registers.machine import Machine, Operation
from lanewise.frontend.registers.program import Instruction, Program
from lanewise.ir.flags import PRECISION
from lanewise.ir.nodes import Module

MAX_CALL_DEPTH = 64
MAX_INSTRUCTIONS = 1_000_000  # With every call expanded.

OPERATIONS = arithmetic.OPERATIONS | memory.OPERATIONS | textures.OPERATIONS | pixels.OPERATIONS


def translate(program: Program, operations: Mapping[str, Operation] = OPERATIONS) -> Module:
    m = Machine(program)
    if _expanded_length(program, program.main, {}, []) > MAX_INSTRUCTIONS:
        problem = f"with its calls expanded, this has over {MAX_INSTRUCTIONS:,} instructions"
        raise UnsupportedError(problem, program.main[0].location)
    _run(m, program.main, operations)
    return m.finish()


def _callee(program: Program, call: Instruction) -> int:
    if len(call.operands) != 1:
        raise InputError("a call names one function", call.location)
    if (number := call.operands[0].number) not in program.functions:
        raise InputError(f"there is no function {number}", call.location)
    return number


def _expanded_length(
    program: Program, code: list[Instruction], known: dict[int, int], callers: list[int]
) -> int:
    length = len(code)
    for call in (inst for inst in code if inst.name == "call"):
        number = _callee(program, call)
        if number in callers:
            raise UnsupportedError("recursion is not supported", call.location)
        if len(callers) == MAX_CALL_DEPTH:
            raise UnsupportedError(f"calls nest more than {MAX_CALL_DEPTH} deep", call.location)
        if number not in known:
            body = program.functions[number]
            known[number] = _expanded_length(program, body, known, [*callers, number])
        length += known[number]
    return length


def _run(m: Machine, code: list[Instruction], operations: Mapping[str, Operation]) -> None:
    b, flow, rules = m.b, Flow(m), m.program.float_flags
    for inst in code:
        b.location = inst.location
        b.float_flags = rules & PRECISION if inst.precise else rules
        try:
            if inst.name in operations:
                _check_count(inst, operations[inst.name].operands)
                operations[inst.name].handler(m, inst)
            elif inst.name in STATEMENTS:
                count, handler = STATEMENTS[inst.name]
                _check_count(inst, count)
                handler(flow, inst)
            elif inst.name == "call":
                after = inst.condition and flow.skip_unless(inst)
                _run(m, m.program.functions[_callee(m.program, inst)], operations)
                if after:
                    flow.enter(after)
            else:
                raise UnsupportedError(f"the instruction {inst.name} is not supported")
        except InputError as error:
            error.location = error.location or inst.location
            raise
    flow.finish()


def _check_count(inst: Instruction, count: int) -> None:
    if len(inst.operands) != count:
        raise InputError(f"{inst.name} takes {count} operands, not {len(inst.operands)}")
