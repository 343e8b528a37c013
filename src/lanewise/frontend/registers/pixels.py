"""What only a pixel shader does: derivatives, discarding, and interpolating somewhere else."""

from __future__ import annotations

from functools import partial

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.builtins.elementary import multiply_add
from lanewise.frontend.dxil.signatures import INTERPOLATIONS, SystemValue
from lanewise.frontend.registers.arithmetic import each
from lanewise.frontend.registers.flow import condition_of
from lanewise.frontend.registers.machine import Machine, Operation
from lanewise.frontend.registers.program import XYZW, Instruction, Register
from lanewise.ir import ops
from lanewise.ir.attributes import Derivative
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.ir.types import B32


def pixels_only(operation: Operation) -> Operation:
    def handler(m: Machine, inst: Instruction) -> None:
        if m.module.interface.stage != "fragment":
            raise InputError(f"only a pixel shader has {inst.name}")
        operation.handler(m, inst)

    return Operation(operation.operands, handler)


def _slope(axis: int, fine: bool, b: Builder, value: Value) -> Value:
    return b(ops.DERIVATIVE, value, attr=Derivative(axis, fine))


def _discard(m: Machine, inst: Instruction) -> None:
    m.b(ops.DEMOTE, condition_of(m, inst))


def _evaluate(at: str, m: Machine, inst: Instruction) -> None:
    """At the centroid, or some sixteenths of a pixel from the centre."""
    b, io, (destination, source, *moves) = m.b, m.ports.io, inst.operands
    if source.register not in m.program.inputs:
        raise InputError(f"{inst.name} needs an input")
    steps = [
        b(ops.FMUL, b(ops.S2F, b(ops.SBFE, offset, 0, 4), type=B32), 1 / 16)
        for move in moves
        for offset in m.read(move, (0, 1))
    ]

    def value_of(register: Register, component: int) -> Value:
        port = m.program.inputs.get(register, {}).get(component)
        if port is None or port.element.interpolation not in INTERPOLATIONS:
            return m.ports.input(register, component)
        if port.element.system_value is SystemValue.POSITION:
            raise UnsupportedError(f"{inst.name} of the position is not supported")
        weights = moved = io.barycentrics(
            b, INTERPOLATIONS[port.element.interpolation]._replace(at=at)
        )
        for axis, step in enumerate(steps):
            pairs = zip(weights, moved, strict=True)
            moved = [multiply_add(b, _slope(axis, True, b, it), step, to) for it, to in pairs]
        return b.insert(ops.INTERPOLATE, B32, moved, io.slot(port.element, 0, port.column))

    components = [XYZW.index(source.swizzle[place]) for place in destination.written]
    values = [m.choose_input(source, value_of, component) for component in components]
    values = [b(ops.FABS, value) if source.absolute else value for value in values]
    m.result(inst, [b(ops.FNEG, value) if source.negated else value for value in values])


_OPERATIONS = {
    "discard": Operation(0, _discard),
    "eval_centroid": Operation(2, partial(_evaluate, "centroid")),
    "eval_snapped": Operation(3, partial(_evaluate, "center")),
    **{
        f"deriv_rt{letter}{ending}": each("f", partial(_slope, axis, ending == "_fine"))
        for axis, letter in enumerate("xy")
        for ending in ("", "_coarse", "_fine")
    },
}
OPERATIONS = {name: pixels_only(operation) for name, operation in _OPERATIONS.items()}
