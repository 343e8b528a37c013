"""What is on the control-flow stack at each instruction. It must be the same along every path."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise.emulator.vliw.listing import Placed, ViolationError
from lanewise.isa.vliw.control import AluClause, Flow

Frames = str  # A letter for each, the innermost last.
PUSH, LOOP = "p", "l"

POPS_AFTER = {"ALU_POP_AFTER": 1, "ALU_POP2_AFTER": 2}
_LEAVING = ("LOOP_BREAK", "LOOP_CONTINUE")


class Way(NamedTuple):
    """One way on from an instruction."""

    to: int
    frames: Frames


class Ways(NamedTuple):
    onward: Way | None
    jump: Way | None = None


def stack_shapes(listing: Sequence[Placed]) -> dict[int, Frames]:
    """For each instruction that can be reached. Raises ViolationError."""
    shapes, pending = {0: ""}, [0]
    if not listing:
        raise ViolationError("the program is empty", 0)
    while pending:
        index = pending.pop()
        for way in filter(None, ways_from(listing, index, shapes[index])):
            if way.to >= len(listing):
                raise ViolationError("execution leaves the program", listing[index].address)
            if way.to not in shapes:
                shapes[way.to] = way.frames
                pending.append(way.to)
            elif shapes[way.to] != way.frames:
                message = (
                    f"unbalanced stack: it brings {_describe(way.frames)} to"
                    f" {listing[way.to].address:#x}, where another path brings"
                    f" {_describe(shapes[way.to])}"
                )
                raise ViolationError(message, listing[index].address)
    return shapes


def _describe(frames: Frames) -> str:
    return f"[{', '.join('loop' if frame == LOOP else 'push' for frame in frames)}]"


def ways_from(listing: Sequence[Placed], index: int, frames: Frames) -> Ways:
    placed = listing[index]
    item = placed.item

    def require(holds: bool, problem: str) -> None:
        if not holds:
            message = f"unbalanced stack: {problem}, but the stack is {_describe(frames)}"
            raise ViolationError(message, placed.address)

    def popped(count: int) -> Frames:
        require(frames.endswith(PUSH * count), f"it pops {count}")
        return frames[: len(frames) - count]

    def onward(after: Frames) -> Way | None:
        ends = not isinstance(item, AluClause) and item.end_of_program
        return None if ends else Way(index + 1, after)

    if not isinstance(item, AluClause | Flow):
        return Ways(onward(frames))
    name, target = item.opcode, placed.target or 0
    if name in ("ELSE", "ALU_ELSE_AFTER"):
        require(frames.endswith(PUSH), "an ELSE needs a push")
    if name.endswith(("_BREAK", "_CONTINUE")):
        require(LOOP in frames, "it needs a loop")
    if name in ("PUSH", "ALU_PUSH_BEFORE"):
        return Ways(onward(frames + PUSH))
    if isinstance(item, AluClause):
        return Ways(onward(popped(POPS_AFTER.get(name, 0))))
    if name == "POP":
        return Ways(onward(popped(item.pop_count)))
    if name in ("JUMP", "ELSE"):
        return Ways(onward(frames), Way(target, popped(item.pop_count)))
    if name.startswith("LOOP_START"):
        return Ways(onward(frames + LOOP), Way(target, popped(item.pop_count)))
    if name == "LOOP_END":
        require(frames.endswith(LOOP), "it ends a loop")
        return Ways(onward(frames[:-1]), Way(target, frames))
    if name in _LEAVING:
        goal = listing[target].item if target < len(listing) else None
        if not (isinstance(goal, Flow) and goal.opcode == "LOOP_END"):
            raise ViolationError(f"{name} must name its loop's LOOP_END", placed.address)
        return Ways(onward(frames), Way(target, frames.rstrip(PUSH)))
    return Ways(None if name == "END" else onward(frames))
