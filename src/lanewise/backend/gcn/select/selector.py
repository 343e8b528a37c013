"""The state of instruction selection: where each IR value lives, and what is known of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from lanewise.analysis.known_bits import KnownBits
from lanewise.backend.gcn.arguments import Arguments
from lanewise.backend.gcn.convention import Linkage
from lanewise.backend.gcn.frame import Frame
from lanewise.backend.gcn.inputs import Inputs
from lanewise.backend.gcn.linearize import Linearization
from lanewise.backend.gcn.mir import MFunction, Virtual
from lanewise.backend.gcn.select.banks import vector_values
from lanewise.backend.gcn.select.emitter import Emitter, Pieces, constant_pieces
from lanewise.ir.attributes import Variable
from lanewise.ir.nodes import Block, Const, Function, Inst, Module, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B1, BUFFER, IMAGE, SAMPLER, Type
from lanewise.isa.instruction import EXEC, Reg

_HANDLE_DWORDS = {BUFFER: 5, IMAGE: 8, SAMPLER: 4}  # A buffer's fifth is its offset.


def dwords_of(type: Type) -> int:
    """A narrow number lies in the low bits of a dword, under bits that may hold anything."""
    if type.members:
        return sum(map(dwords_of, type.members))
    return _HANDLE_DWORDS.get(type) or (type.bits + 31) // 32


class Mask(NamedTuple):
    """A boolean, as a bit for each lane. Only the bits of active lanes mean anything."""

    bits: Pieces
    inverted: bool = False  # Most consumers take either sense at no cost.
    within: Block | None = None  # The bits are clear outside this block's lanes.

    def __invert__(self) -> Mask:
        return self._replace(inverted=not self.inverted)


class Selector(Emitter):
    def __init__(
        self,
        machine: MFunction,
        module: Module,
        function: Function,
        plan: Linearization,
        frame: Frame,
        linkage: Linkage,
        inputs: Inputs,
        arguments: Arguments,
    ) -> None:
        super().__init__(machine)
        self.module = module
        self.plan = plan
        self.frame = frame
        self.ir_function = function
        self.linkage = linkage
        self.inputs = inputs
        self.arguments = arguments
        self.arrays: dict[Variable, Virtual] = {}
        self.parameters: Pieces = ()
        self.return_address: Pieces = ()
        self.known = KnownBits(function, module.interface, machine.wave_size)
        self.in_vgprs = vector_values(function, plan.uniformity, machine.target)
        self.values: dict[Value, Pieces] = {}
        self.masks: dict[Value, Mask] = {}
        self.extended: dict[Value, Op] = {}  # Narrow values whose upper bits are an extension.
        self.exec = Reg(EXEC, machine.mask_dwords)
        self.lanes = function.entry  # The first block with the lanes that are on now.
        self.whole_wave_saved: Pieces = ()
        self._all_lanes = function.entry if frame.waves_are_full and machine.is_kernel else None

    def value_pieces(self, value: Value) -> Pieces:
        if isinstance(value, Inst):
            return self.values[value]
        return constant_pieces(
            value.signed if isinstance(value, Const) else 0, dwords_of(value.type)
        )

    def mask(self, value: Value) -> Mask:
        if isinstance(value, Inst):
            return self.masks[value]
        true = isinstance(value, Const) and value.bits == 1
        return Mask(constant_pieces(-true, self.function.mask_dwords))

    def mask_op(self, stem: str) -> str:
        return f"{stem}_b{self.function.wave_size}"

    def is_whole_wave(self, lanes: Block) -> bool:
        return lanes is self._all_lanes

    def is_scalar(self, value: Value) -> bool:
        return value not in self.in_vgprs

    def foldable(self, value: Value, op: Op) -> bool:
        """Whether `value` is an `op` that would vanish if the current instruction absorbed it."""
        return (
            value.op is op
            and isinstance(value, Inst)
            and len(value.users) == 1
            and self.is_local(value)
        )

    def is_local(self, inst: Inst) -> bool:
        return self.source is not None and inst.block is self.source.block

    def define(self, inst: Inst, result: Pieces | Mask | None) -> None:
        if isinstance(result, Mask):
            assert inst.type is B1
            self.masks[inst] = result
        elif result is not None:
            self.values[inst] = result


Handler = Callable[[Selector, Inst], Pieces | Mask | None]
Handlers = dict[Op, Handler]
