"""A finished program before it is encoded: what the back end and the assembler both produce."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from lanewise.interface import Interface
from lanewise.isa.instruction import Instruction, Label
from lanewise.isa.targets import Target

RAW_WORD = ".long"
ALIGN = ".p2align"


class Input(StrEnum):
    """A value that the launch can put in SGPRs. Those enabled are packed in this order."""

    SCRATCH_DESCRIPTOR = "private_segment_buffer"
    DISPATCH_POINTER = "dispatch_ptr"
    QUEUE_POINTER = "queue_ptr"
    ARGUMENT_POINTER = "kernarg_segment_ptr"
    DISPATCH_ID = "dispatch_id"
    FLAT_SCRATCH_INIT = "flat_scratch_init"
    SCRATCH_SIZE = "private_segment_size"
    GROUP_ID_X = "workgroup_id_x"
    GROUP_ID_Y = "workgroup_id_y"
    GROUP_ID_Z = "workgroup_id_z"
    GROUP_INFO = "workgroup_info"
    SCRATCH_WAVE_OFFSET = "private_segment_wavefront_offset"

    @property
    def dwords(self) -> int:
        return _WIDE_INPUTS.get(self, 1)


_WIDE_INPUTS = {
    Input.SCRATCH_DESCRIPTOR: 4,
    Input.DISPATCH_POINTER: 2,
    Input.QUEUE_POINTER: 2,
    Input.ARGUMENT_POINTER: 2,
    Input.DISPATCH_ID: 2,
    Input.FLAT_SCRATCH_INIT: 2,
}


@dataclass(frozen=True, slots=True)
class HiddenArgument:
    kind: str  # HSA's name, such as "hidden_block_count_x".
    offset: int
    size: int


@dataclass(slots=True)
class Kernel:
    """An entry point: the contents of its kernel descriptor and of its metadata."""

    symbol: str  # The label of its first instruction.
    interface: Interface
    wave_size: int
    vgprs: int = 0  # Used, before rounding to the granule.
    sgprs: int = 0  # Numbered ones only: VCC and the like come on top.
    uses_vcc: bool = False
    uses_flat_scratch: bool = False
    spilled_vgprs: int = 0
    spilled_sgprs: int = 0
    lds_bytes: int = 0
    scratch_bytes: int = 0  # For each lane.
    dynamic_stack: bool = False
    stack_entries: int = 0  # Of a VLIW chip's stack of lane masks.
    inputs: frozenset[Input] = frozenset()
    local_id_dimensions: int = 1
    hidden_arguments: list[HiddenArgument] = field(default_factory=list)
    flush_denormals: bool = False  # Of 32-bit floats; the other widths always keep theirs.
    ieee_mode: bool = True
    workgroup_processor: bool = False  # RDNA: a workgroup may span both CUs of a pair.
    settings: dict[str, int] = field(default_factory=dict)  # Other descriptor fields, if unusual.


@dataclass(frozen=True, slots=True)
class Data:
    """Constant data. It follows the code in the text section, so it needs no relocation."""

    symbol: str
    contents: bytes
    align: int


@dataclass(slots=True)
class Program:
    """Labels that begin with ".L" are local. Every other one starts a kernel or a function.

    Assembly may also put the pseudo-instructions RAW_WORD and ALIGN, with one Imm, into the code.
    """

    target: Target
    code: list[Instruction | Label]
    kernels: list[Kernel]
    data: list[Data] = field(default_factory=list)
    bare_wave_size: int = 0  # For code that has no kernel to say it; 0 is the target's default.

    @property
    def wave_size(self) -> int:
        """Of the code up to the first kernel. Later code has that of the kernel before it."""
        if self.kernels:
            return self.kernels[0].wave_size
        return self.bare_wave_size or self.target.default_wave
