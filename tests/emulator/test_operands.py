"""Every operation gives the same bits whether its sources are constants or registers."""

import re

import numpy as np
import pytest

from lanewise.emulator.checks.timing import Timing
from lanewise.emulator.memory import Memory
from lanewise.emulator.mode import Mode
from lanewise.emulator.semantics import OPERATIONS
from lanewise.emulator.translate import alu, translate
from lanewise.emulator.translate.step import Step
from lanewise.emulator.waves import Batch, Waves, members
from lanewise.isa.instruction import EXEC, VGPR0, Imm, Instruction, Reg
from lanewise.isa.opcodes import Kind, opcode_table
from lanewise.isa.targets import find_target

RESULTS = 40


def results(opcode, target, mode, values, constant):
    """The registers that three waves write. Use n is a constant if bit n of `constant` is set."""
    batch = Batch(Memory(), 0, False, 32, 0, 1, 3, 0, 0, False, ())
    waves = Waves(batch, np.arange(3), 0, mode, Timing.at_launch(target))
    waves.set(EXEC, 0xFFFFFFFF)
    waves.exec_changed()

    def register(number, operand):
        vector = operand.kind in (Kind.VGPR, Kind.SOURCE)
        return Reg(number + VGPR0 * vector, operand.dwords(32))

    uses = []
    for index, (operand, value) in enumerate(zip(opcode.uses, values, strict=False)):
        source = register(2 * index, operand)
        waves.set(source.first, value % 2**32)
        waves.set(source.first + 1, value >> 32)
        is_constant = constant >> index & 1 and operand.kind is not Kind.MASK
        uses.append(Imm(value % 2**operand.bits) if is_constant else source)
    defs = tuple(register(RESULTS + 2 * n, operand) for n, operand in enumerate(opcode.defs))
    modifiers = {"op_sel_hi": 0} if "mix" in opcode.flags else {}
    step = Step(
        Instruction(opcode.name, defs, tuple(uses), modifiers), opcode, 0, 4, target, 32, mode
    )
    with np.errstate(all="ignore"):
        translate(step).run(waves)
    written = [waves.registers[number] for number in members(step.writes)]
    for number, value in zip(members(step.writes), written, strict=True):
        assert (value.dtype, value.shape) == (np.uint32, (3, 32 if number >= VGPR0 else 1))
    return [value.tolist() for value in written]


@pytest.mark.parametrize(
    ("chip", "mode"), [("gfx1010", 0x3F0), ("gfx700", 0x10E), ("gfx900", 0x30), ("gfx1200", 0x1F5)]
)
def test_constants_and_registers_agree(chip, mode):
    target, random = find_target(chip), np.random.default_rng(0)
    for name, opcode in opcode_table(target).items():
        if (name in OPERATIONS or name in alu.BINDERS) and not re.search("cmp.*_[nlg]", name):
            values = [
                int.from_bytes(random.bytes(8), "little") & ~0x4000_0000_4000_4000 for _ in range(3)
            ]
            values = [value % 2**16 if re.search("mix|cvt_hi", name) else value for value in values]
            expected = results(opcode, target, Mode(mode), values, 0)
            for constant in (1, 6, 7):
                assert results(opcode, target, Mode(mode), values, constant) == expected, name
