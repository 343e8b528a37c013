"""The hardware's rules for a whole program. They are checked on every path, before it runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from lanewise.emulator.vliw.clause_rules import clause_violations, gpr_problem
from lanewise.emulator.vliw.listing import Placed, Setup, ViolationError
from lanewise.emulator.vliw.stack import LOOP, PUSH, Frames, ways_from
from lanewise.emulator.vliw.waits import missing_waits
from lanewise.isa.vliw.control import AluClause, Export, FetchClause, MemoryWrite, RatWrite
from lanewise.isa.vliw.fetch import MASKED, ZERO, Fetch, GlobalShare, MemoryRead, TextureFetch
from lanewise.isa.vliw.traits import Encoding

# What the first push takes beside its own element, by `Encoding`.
_RESERVED_ELEMENTS = (2, 2, 1, 0)


def violations(
    listing: Sequence[Placed], shapes: Mapping[int, Frames], setup: Setup
) -> Iterator[ViolationError]:
    for index, frames in sorted(shapes.items()):
        placed = listing[index]
        onward = ways_from(listing, index, frames).onward
        problems = [
            *_stack_problems(placed, onward.frames if onward else frames, setup),
            *_control_problems(placed, setup),
        ]
        yield from (ViolationError(problem, placed.address) for problem in problems)
        if isinstance(placed.item, AluClause):
            yield from clause_violations(placed, placed.item, setup)
        yield from _fetch_violations(placed, setup)
    if setup.traits.encoding is not Encoding.R600:  # It keeps its scratch accesses in order.
        yield from missing_waits(listing, shapes)


def _stack_problems(placed: Placed, frames: Frames, setup: Setup) -> Iterator[str]:
    traits, pushes, loops = setup.traits, frames.count(PUSH), frames.count(LOOP)
    size = traits.stack_entry_size
    elements = pushes and pushes + _RESERVED_ELEMENTS[traits.encoding]
    entries = loops - (-elements // size)
    if entries > setup.stack_entries:
        yield f"stack depth: it needs {entries} entries, but the shader has {setup.stack_entries}"
    if isinstance(placed.item, AluClause) and placed.item.opcode == "ALU_PUSH_BEFORE":
        if traits.encoding is Encoding.CAYMAN and loops > 1:
            yield "hazard PushBefore: ALU_PUSH_BEFORE inside two loops"
        if traits.push_before_bug and elements > size and elements % size < 2:
            yield "hazard PushBefore: ALU_PUSH_BEFORE at the edge of a stack entry"


def _control_problems(placed: Placed, setup: Setup) -> Iterator[str]:
    item, most = placed.item, setup.traits.fetch_clause_size
    if isinstance(item, FetchClause) and len(item.fetches) > most:
        yield f"clause size: it has {len(item.fetches)} fetches, but the limit is {most}"
    if isinstance(item, Export) and min(item.swizzle) >= ZERO:
        return
    if isinstance(item, Export | MemoryWrite | RatWrite):
        yield from gpr_problem(item.register + item.burst - 1, setup)
    if isinstance(item, MemoryWrite | RatWrite) and item.indexed:
        yield from gpr_problem(item.index_register, setup)


def _channels_read(fetch: Fetch) -> set[int]:
    if isinstance(fetch, TextureFetch | GlobalShare):
        return {source for source in fetch.source_swizzle if source < ZERO}
    unread = not fetch.indexed if isinstance(fetch, MemoryRead) else fetch.opcode != "VFETCH"
    return set() if unread else {fetch.source_channel}


def _fetch_violations(placed: Placed, setup: Setup) -> Iterator[ViolationError]:
    """A clause's fetches are issued in a row, so none can wait for another's result."""
    fetched: set[tuple[int, int]] = set()
    given: set[str] = set()
    for address, fetch in placed.fetches:
        read = {(fetch.source, channel) for channel in _channels_read(fetch)}
        problems = [*gpr_problem(fetch.source, setup)] if read else []
        if read & fetched:
            problems.append(f"fetch clause: R{fetch.source} comes from a fetch of the same clause")
        parts = fetch.opcode.split("_")
        needed = ["SET_GRADIENTS_H", "SET_GRADIENTS_V"] * ("G" in parts)
        needed += ["SET_TEXTURE_OFFSETS"] * ("O" in parts)
        problems += [
            f"fetch clause: no {name} comes before it" for name in needed if name not in given
        ]
        given.add(fetch.opcode)
        written = [at for at, source in enumerate(fetch.swizzle) if source != MASKED]
        if written and parts[0] != "SET":
            problems += gpr_problem(fetch.register, setup)
            fetched.update((fetch.register, channel) for channel in written)
        yield from (ViolationError(problem, address) for problem in problems)
