"""A shader's instructions, translated into blocks of steps."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from lanewise.codeobject.vliw.slots import DEPTH_EXPORT, POSITION_EXPORT
from lanewise.emulator.counts import Counts
from lanewise.emulator.graphics.stage import DEPTH, PARAMETER, POSITION
from lanewise.emulator.memory import Fault
from lanewise.emulator.texture.formats import FLOAT_ONE
from lanewise.emulator.vliw import control, lds, rats, scratch
from lanewise.emulator.vliw.fetches import bind_vertex_fetch
from lanewise.emulator.vliw.listing import Placed, Setup, ViolationError, read_listing
from lanewise.emulator.vliw.machine import Machine, Run, Step, register, unsupported, word
from lanewise.emulator.vliw.operands import Clause
from lanewise.emulator.vliw.packets import bind_packet
from lanewise.emulator.vliw.rules import violations
from lanewise.emulator.vliw.stack import LOOP, Frames, Way, stack_shapes, ways_from
from lanewise.emulator.vliw.textures import bind_texture_fetch
from lanewise.errors import UnsupportedError
from lanewise.isa.vliw.control import (
    AluClause,
    Export,
    ExportKind,
    FetchClause,
    Flow,
    MemoryWrite,
    RatWrite,
)
from lanewise.isa.vliw.encode import mnemonic
from lanewise.isa.vliw.fetch import MASKED, ONE, ZERO, Fetch, GlobalShare, MemoryRead, VertexFetch

# A pc is an instruction's index times this, plus the barriers passed within its clause.
_PARTS = 256


class Edge(NamedTuple):
    pc: int | None  # None ends the wave.
    restores: int | None = None  # The latch of the execute mask that a pop brings back.


_END = Edge(None)


@dataclass(eq=False, slots=True)
class Block:
    """The steps of one control-flow instruction, as far as the next barrier if it has any."""

    steps: list[Step]
    loops: int  # That it is inside.
    when_any: Edge  # Or always, if no lanes decide.
    deciding: control.Lanes | None = None
    when_none: Edge = _END

    @property
    def waits(self) -> bool:
        return self.steps[-1].is_barrier

    @property
    def changes_mask(self) -> bool:
        return control.may_change_mask(self.steps[-1].instruction)

    def count(self, counts: Counts, waves: int, lanes: int) -> None:
        for step in self.steps:
            if step.unit:
                counts.add(step.address, step.unit, waves, lanes)


class Code:
    """Raises ViolationError if the stack is unbalanced, and InputError if it cannot be decoded."""

    def __init__(self, contents: bytes, entry: int, setup: Setup) -> None:
        self.setup = setup
        self.listing = read_listing(contents, entry, setup.traits)
        self._shapes = stack_shapes(self.listing)
        self.blocks: dict[int, Block] = {}
        for index, frames in sorted(self._shapes.items()):
            self.blocks.update(enumerate(self._translate(index, frames), index * _PARTS))

    @cached_property
    def violation(self) -> ViolationError | None:
        return next(violations(self.listing, self._shapes, self.setup), None)

    def _translate(self, index: int, frames: Frames) -> Iterator[Block]:
        placed, pc = self.listing[index], index * _PARTS
        steps: list[Step] = []
        for step in _steps(placed, frames, self.setup):
            steps.append(step)
            if step.is_barrier:
                pc += 1
                yield Block(steps, frames.count(LOOP), Edge(pc))
                steps = []

        def edge(way: Way | None, pops: bool = False) -> Edge:
            if way is None:
                return _END
            restores = pops and len(way.frames) < len(frames)
            return Edge(way.to * _PARTS, control.saved(len(way.frames)) if restores else None)

        flow, (onward, jump) = placed.item, ways_from(self.listing, index, frames)
        if jump is None or not isinstance(flow, Flow):
            yield Block(steps, frames.count(LOOP), edge(onward))
        elif flow.opcode == "LOOP_END":
            yield Block(
                steps,
                frames.count(LOOP),
                edge(jump),
                control.deciding_lanes(flow, frames),
                edge(onward, True),
            )
        else:
            yield Block(
                steps,
                frames.count(LOOP),
                edge(onward),
                control.deciding_lanes(flow, frames),
                edge(jump, True),
            )


code_of = lru_cache(maxsize=8)(Code)


def _bound(bind: Callable[..., Run], *arguments: object) -> Run:
    """What cannot be translated fails only once it is reached."""
    try:
        return bind(*arguments)
    except Fault as fault:
        message = fault.message
    return lambda w: w.refuse(w.active, message)


def _steps(placed: Placed, frames: Frames, setup: Setup) -> Iterator[Step]:
    item, address = placed.item, placed.address
    name = mnemonic(item)
    if isinstance(item, AluClause | FetchClause):
        yield Step(name, address, "control", item, _bound(control.bind_clause_start, item, frames))
        yield from _packets(placed, setup)
        for at, fetch in placed.fetches:
            yield Step(fetch.opcode, at, "fetch", fetch, _bound(_bind_fetch, fetch, setup))
        yield Step(name, address, "", item, control.bind_clause_end(item, frames, setup))
    elif isinstance(item, Flow):
        yield Step(name, address, "control", item, _bound(control.bind_flow, item, frames))
    elif isinstance(item, RatWrite):
        run = _bound(rats.bind_rat_write, item, setup)
        yield Step(f"{name} {item.operation}", address, "write", item, run, rats.access_of(item))
    elif isinstance(item, MemoryWrite):
        yield Step(name, address, "write", item, _bound(scratch.bind_write, item, setup))
    else:
        yield Step(name, address, "export", item, _bound(_bind_export, item))


def _packets(placed: Placed, setup: Setup) -> Iterator[Step]:
    if not isinstance(placed.item, AluClause):
        return
    clause, following = Clause(setup, placed.item.locks), [*placed.item.packets[1:], None]
    for (address, packet), after in zip(placed.packets, following, strict=False):
        names = list(dict.fromkeys(alu.opcode for alu in packet.instructions))
        step = Step(
            ", ".join(names), address, "alu", packet, _bound(bind_packet, packet, after, clause)
        )
        step.is_barrier = "GROUP_BARRIER" in names
        step.access = next((lds.access_of(n) for n in names if n.startswith("LDS_")), step.access)
        yield step


def _bind_fetch(fetch: Fetch, setup: Setup) -> Run:
    if isinstance(fetch, VertexFetch):
        return bind_vertex_fetch(fetch)
    if isinstance(fetch, MemoryRead):
        return scratch.bind_read(fetch, setup)
    if isinstance(fetch, GlobalShare):
        raise UnsupportedError("the emulator has no global data share", fetch.location)
    return bind_texture_fetch(fetch, setup.traits)


def export_target(kind: ExportKind, base: int) -> int:
    """By the numbers of `graphics.stage`; -1 if there is no such target."""
    if kind is ExportKind.PARAMETER:
        return PARAMETER + base
    if kind is ExportKind.POSITION:
        return POSITION + base - POSITION_EXPORT if 0 <= base - POSITION_EXPORT < 4 else -1
    return DEPTH if base == DEPTH_EXPORT else base if base < DEPTH else -1


def _bind_export(export: Export) -> Run:
    if export.relative:
        unsupported("addressing by the loop index")

    def run(w: Machine) -> None:
        for row in range(export.burst):
            channels = {
                channel: w.read(register(export.register + row, source))
                if source < ZERO
                else word(FLOAT_ONE * (source == ONE))
                for channel, source in enumerate(export.swizzle)
                if source != MASKED
            }
            is_last = export.done and row == export.burst - 1
            done = is_last and export.kind is not ExportKind.PARAMETER
            w.export(export_target(export.kind, export.base + row), channels, done)

    return run
