"""Places a program's code and data in the text section, and resolves its labels.

Kernels start at multiples of 256. Where the GPU prefetches instructions, the code ends in
s_code_end padding. The data follows. A branch too far for its 16 bits goes by way of islands,
which cost no register, and on GFX10.1 no branch keeps the offset 0x3f.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import NamedTuple

from lanewise.codeobject.program import ALIGN, RAW_WORD, Program
from lanewise.errors import InternalError, Location
from lanewise.isa.encode import EncodingError, encode
from lanewise.isa.instruction import NULL, Distance, Imm, Instruction, Label, Reg
from lanewise.isa.targets import Feature, Target

KERNEL_ALIGNMENT = 256
NOP = 0xBF800000
CODE_END = 0xBF9F0000

_BRANCH_REACH = 1 << 17
_ISLAND_SPACING = 1 << 15
_LONGEST_CLAUSE = 64
_FAULTY_OFFSET = 0x3F


@dataclass(slots=True)
class Placed:
    item: Instruction | Label
    wave_size: int
    code: bytes = b""
    offset: int = 0


class Extent(NamedTuple):
    offset: int
    size: int


@dataclass(slots=True)
class Assembly:
    program: Program
    items: list[Placed]  # The program's code, and whatever placing it has added.
    text: bytes
    functions: dict[str, Extent]  # Kernels included.
    data: dict[str, Extent]

    def lines(self) -> list[tuple[int, Location | None]]:
        """The source position from each offset on."""
        rows: list[tuple[int, Location | None]] = []
        for placed in self.items:
            item = placed.item
            if isinstance(item, Instruction) and item.location != (rows[-1][1] if rows else None):
                rows.append((placed.offset, item.location))
        return rows


def is_local(label: str) -> bool:
    return label.startswith(".L")


def end_padding(program: Program) -> tuple[int, int]:
    """The alignment of the code's end, and the bytes of s_code_end after that."""
    target = program.target
    if not target.has(Feature.INSTRUCTION_PREFETCH) or not program.kernels:
        return 4, 0
    cache_line = 128 if target.generation >= 11 else 64
    return cache_line, 3 * cache_line


def assemble(program: Program) -> Assembly:
    items = _encode(program)
    labels = _place(items, program)
    while repaired := _repair_branches(items, labels, program.target):
        items = repaired
        labels = _place(items, program)

    end = items[-1].offset + len(items[-1].code) if items else 0
    alignment, padding = end_padding(program)
    tail = bytearray(_words(CODE_END, -end % alignment + padding))
    data = {}
    for constant in program.data:
        tail += bytes(-(end + len(tail)) % constant.align)
        labels[constant.symbol] = end + len(tail)
        data[constant.symbol] = Extent(end + len(tail), len(constant.contents))
        tail += constant.contents
    tail += bytes(-len(tail) % 4)

    text = bytearray()
    functions: dict[str, Extent] = {}
    name, start = "", 0
    for placed in items:
        item = placed.item
        if isinstance(item, Instruction):
            _resolve(placed, item, labels)
            text += placed.code
        elif not is_local(item.name):
            functions[name] = Extent(start, len(text) - start)
            name, start = item.name, placed.offset
            text += _words(NOP, start - len(text))
    functions[name] = Extent(start, len(text) - start)
    del functions[""]
    return Assembly(program, items, bytes(text + tail), functions, data)


def _words(word: int, size: int) -> bytes:
    return word.to_bytes(4, "little") * (size // 4)


def _encode(program: Program) -> list[Placed]:
    wave_sizes = {kernel.symbol: kernel.wave_size for kernel in program.kernels}
    wave_size = program.wave_size
    items = []
    for item in program.code:
        if isinstance(item, Label):
            wave_size = wave_sizes.get(item.name, wave_size)
        items.append(_encoded(item, program.target, wave_size))
    return items


def _encoded(item: Instruction | Label, target: Target, wave_size: int) -> Placed:
    if isinstance(item, Label) or item.name == ALIGN:
        return Placed(item, wave_size)
    if item.name == RAW_WORD:
        return Placed(item, wave_size, _words(immediate(item), 4))
    try:
        return Placed(item, wave_size, encode(item, target, wave_size))
    except EncodingError as error:
        culprit = getattr(error.culprit, "role", error.culprit) or "the instruction"
        message = f"cannot encode {item}: {culprit}: {error.message}"
        raise InternalError(message, item.location) from None


def immediate(instruction: Instruction) -> int:
    operand = instruction.uses[-1]
    assert isinstance(operand, Imm)
    return operand.bits


def _place(items: list[Placed], program: Program) -> dict[str, int]:
    kernels = {kernel.symbol for kernel in program.kernels}
    labels: dict[str, int] = {}
    offset = 0
    for placed in items:
        item = placed.item
        if isinstance(item, Label):
            if item.name in labels:
                raise InternalError(f"the label {item.name} is defined twice")
            if item.name in kernels:
                offset += -offset % KERNEL_ALIGNMENT
            labels[item.name] = offset
        elif item.name == ALIGN:
            placed.code = _words(NOP, -offset % (1 << immediate(item)))
        placed.offset = offset
        offset += len(placed.code)
    return labels


def _address(name: str, labels: dict[str, int], user: Instruction) -> int:
    if name not in labels:
        raise InternalError(f"the label {name} is not defined", user.location)
    return labels[name]


def _resolve(placed: Placed, instruction: Instruction, labels: dict[str, int]) -> None:
    for use in instruction.uses:
        if isinstance(use, Label):
            dwords = (_address(use.name, labels, instruction) - placed.offset - 4) // 4
            placed.code = dwords.to_bytes(2, "little", signed=True) + placed.code[2:]
        elif isinstance(use, Distance):
            target, origin = (_address(name, labels, instruction) for name in use[:2])
            distance = target - origin + use.addend >> 32 * use.high
            placed.code = placed.code[:-4] + _words(distance % (1 << 32), 4)


def _repair_branches(items: list[Placed], labels: dict[str, int], target: Target) -> list[Placed]:
    """The items with islands and NOPs added, or nothing if every branch is sound."""
    nops: set[int] = set()
    islands: dict[int, dict[Label, Label]] = {}
    has_bug = target.has(Feature.BRANCH_OFFSET_3F_BUG)
    for index, placed in enumerate(items):
        branch = placed.item
        if isinstance(branch, Label) or not branch.uses:
            continue
        goal = branch.uses[-1]
        if not isinstance(goal, Label):
            continue
        distance = _address(goal.name, labels, branch) - placed.offset - 4
        if has_bug and distance == 4 * _FAULTY_OFFSET:
            nops.add(index + 1)
        elif not -_BRANCH_REACH <= distance < _BRANCH_REACH:
            site = _island_site(items, placed.offset, forward=distance > 0)
            stops = islands.setdefault(site, {})
            stop = stops.setdefault(goal, Label(f".Lisland{len(items)}_{site}_{len(stops)}"))
            placed.item = replace(branch, uses=(*branch.uses[:-1], stop))
    if not nops and not islands:
        return []
    repaired = []
    for index, placed in enumerate(items):
        added: list[Instruction | Label] = [Instruction("s_nop", (), (Imm(0),))] * (index in nops)
        if index in islands:
            added += _island(islands[index], Label(f".Lisland{len(items)}_{index}"), target)
        repaired += [*(_encoded(item, target, placed.wave_size) for item in added), placed]
    return repaired


def _island_site(items: list[Placed], offset: int, forward: bool) -> int:
    """Where an island can go, well within reach. Sites lie on a grid, so that branches share."""
    cell = offset // _ISLAND_SPACING + (3 if forward else -2)
    site = bisect_left(items, cell * _ISLAND_SPACING, key=lambda placed: placed.offset)
    for index in range(site - 1, site - _LONGEST_CLAUSE - 2, -1):
        item = items[index].item
        if isinstance(item, Instruction):
            splits_clause = item.name == "s_clause" and index + immediate(item) + 1 >= site
            if splits_clause or (item.name == "s_getpc_b64" and index == site - 1):
                site = index
    return site


def _island(stops: dict[Label, Label], after: Label, target: Target) -> list[Instruction | Label]:
    # A new branch between LDS and memory accesses would be a hazard of its own.
    guard = [Instruction("s_waitcnt_vscnt", (), (Reg(NULL), Imm(0)))]
    guard *= target.has(Feature.LDS_BRANCH_VMEM_WAR_HAZARD)
    code: list[Instruction | Label] = [Instruction("s_branch", (), (after,))]
    for goal, stop in stops.items():
        code += [stop, Instruction("s_branch", (), (goal,))]
    return [*code, after, *guard]
