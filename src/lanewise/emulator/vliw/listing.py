"""A decoded program with the addresses of its instructions, and what the launch allows it."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.emulator.memory import Fault
from lanewise.isa.instruction import Label
from lanewise.isa.vliw.alu import Packet
from lanewise.isa.vliw.control import AluClause, Control, FetchClause, Flow
from lanewise.isa.vliw.decode import decode
from lanewise.isa.vliw.fetch import Fetch
from lanewise.isa.vliw.traits import CLAUSE_TEMPORARIES, GPRS, Traits

SLOT_BYTES = 8


class Setup(NamedTuple):
    """What the driver has told the chip."""

    traits: Traits
    gprs: int
    stack_entries: int
    scratch_bytes: int = 0
    image_rats: frozenset[int] = frozenset()  # The other RATs are buffers.

    @property
    def temporaries(self) -> range:
        """The GPRs that die with their clause."""
        return range(max(self.gprs, GPRS - CLAUSE_TEMPORARIES), GPRS)


class Placed(NamedTuple):
    """A control-flow instruction. Addresses are byte offsets in the code object."""

    item: Control
    address: int
    target: int | None  # Where it can jump, as an index among the control-flow instructions.
    packets: list[tuple[int, Packet]]
    fetches: list[tuple[int, Fetch]]


def read_listing(code: bytes, entry: int, traits: Traits) -> list[Placed]:
    """Raises InputError if the bytes are no program."""
    laid = decode(code, traits)
    at = {key: entry + SLOT_BYTES * address for key, address in laid.addresses().items()}
    controls: list[Control] = []
    labels: dict[str | None, int] = {}
    for item in laid.program.items:
        if isinstance(item, Label):
            labels[item.name] = len(controls)
        else:
            controls.append(item)
    return [
        Placed(
            item,
            at[id(item)],
            labels.get(item.target) if isinstance(item, Flow) else None,
            [(at[id(p.instructions[0])], p) for p in item.packets]
            if isinstance(item, AluClause)
            else [],
            [(at[id(f)], f) for f in item.fetches] if isinstance(item, FetchClause) else [],
        )
        for item in controls
    ]


class ViolationError(Fault):
    """The program breaks a rule of the hardware, whatever its data."""

    def __init__(self, message: str, address: int) -> None:
        super().__init__(message)
        self.address = address
