"""Loads, stores and atomics between VGPRs and any address space.

Each instruction family supplies a `Locate`, which says where the bytes lie. What it leaves out is
out of range: that reads as zero, and is not written.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from lanewise.emulator import atomics
from lanewise.emulator.checks.undefined import undefined_fault
from lanewise.emulator.memory import Array, Fault, Storage
from lanewise.emulator.translate.step import Movement, Run, Step, Writer
from lanewise.emulator.vector import I32, U8, U32, UNSIGNED, Type
from lanewise.emulator.waves import FRESH_DOUBT, SCRATCH_CONTENTS, Waves
from lanewise.isa.instruction import Reg


class Piece(NamedTuple):
    """Bytes `start` to `start + size` of some lanes' data, and their addresses."""

    space: atomics.Space
    lanes: Array | slice  # Into a flattened VGPR.
    addresses: Array
    start: int
    size: int

    def lane(self, element: int) -> int:
        return element if isinstance(self.lanes, slice) else int(self.lanes[element])


Locate = Callable[[Waves], Sequence[Piece]]


class Width(NamedTuple):
    size: int
    signed: bool = False
    half: int | None = None  # The first bit of the register half that a d16 form uses.


@cache
def _item(size: int) -> Type:
    return UNSIGNED.get(size) or np.dtype(f"V{size}")


def _column(data: Array, piece: Piece) -> Array:
    """The piece's bytes in every lane. `data` has a row of dwords for each lane."""
    return np.ndarray((len(data),), _item(piece.size), data, piece.start, data.strides[:1])


def _each_piece(
    step: Step, w: Waves, locate: Locate, act: Callable[[Piece], object]
) -> Sequence[Piece]:
    pieces = locate(w)
    for piece in pieces:
        try:
            if w.world is None:
                for observer in w.batch.observers:
                    observer.accessing(step, w, piece)
            act(piece)
        except Fault as fault:
            fault.element = None if fault.element is None else piece.lane(fault.element)
            raise
    return pieces


def _narrow_writer(step: Step, destination: Reg, width: Width) -> Writer:
    write, spare = step.write(destination), 32 - 8 * width.size

    def extend(x: Array) -> Array:
        return ((x << spare).view(I32) >> spare).view(U32) if width.signed else x

    if width.half is None:
        return lambda w, x: write(w, extend(x))
    old, half = step.kept(destination.first), width.half
    return lambda w, x: write(w, old(w) & 0xFFFF0000 >> half | (extend(x) & 0xFFFF) << half)


def bind_load(step: Step, locate: Locate, width: Width) -> Run:
    destination = step.register(step.instruction.defs[0])
    if width.size < 4:
        writers = [_narrow_writer(step, destination, width)]
    else:
        writers = [step.write(register) for register in step.dwords(destination)]
    step.movement = Movement("load", width.size, (), writers)

    def run(w: Waves) -> None:
        data = np.zeros((w.active.size, len(writers)), U32)

        def load(piece: Piece) -> None:
            values = piece.space.gather(piece.addresses, _item(piece.size))
            if w.world is not None and piece.space is w.batch.scratch and w.batch.scratch_doubts:
                doubts = w.batch.scratch_doubts[w.world].gather(piece.addresses, values.dtype)
                values = (values.view(U8) ^ doubts.view(U8)).view(values.dtype)
            _column(data, piece)[piece.lanes] = values

        _each_piece(step, w, locate, load)
        columns = np.ascontiguousarray(data.T).reshape(-1, *w.shape)
        for index, write in enumerate(writers):
            write(w, columns[index])

    return run


def _rows(columns: Sequence[Array], width: Width) -> Array:
    data = np.empty((columns[0].size, len(columns)), U32)
    for index, column in enumerate(columns):
        data[:, index] = column.reshape(-1)
    return data >> width.half if width.half else data


def bind_store(step: Step, locate: Locate, width: Width, sources: Sequence[Reg]) -> Run:
    """`sources` are the data's registers, a dword each."""
    step.repeatable = False
    readers = [step.read(source) for source in sources]
    watched = sum({1 << source.first for source in sources}) | SCRATCH_CONTENTS
    shifted = [lambda w: readers[0](w) >> width.half] if width.half else readers
    step.movement = Movement("store", width.size, shifted, ())

    def run(w: Waves) -> None:
        data = _rows([read(w) for read in readers], width)

        def store(piece: Piece) -> None:
            piece.space.scatter(piece.addresses, _column(data, piece)[piece.lanes])

        pieces = _each_piece(step, w, locate, store)
        w.batch.stores += 1
        if w.suspect & watched:
            _store_doubts(w, pieces, width, sources)

    return run


def _store_doubts(w: Waves, pieces: Sequence[Piece], width: Width, sources: Sequence[Reg]) -> None:
    """Undefined bits may be spilled to scratch, which remembers them, and go nowhere else."""
    batch, doubts = w.batch, [w.doubt(source.first) for source in sources]
    for world in range(len(FRESH_DOUBT)):
        data = _rows([doubt[world] for doubt in doubts], width)
        for piece in pieces:
            values = np.ascontiguousarray(_column(data, piece)[piece.lanes])
            undefined = values.view(U8).reshape(-1, piece.size) != 0
            if batch.stage and batch.stage.is_ring(piece.addresses):
                continue  # As in an exported parameter, the pixel shader may never read it.
            if piece.space is not batch.scratch:
                _refuse_undefined(undefined, piece, width, sources)
            elif undefined.any() or batch.scratch_doubts:
                if not batch.scratch_doubts:
                    batch.scratch_doubts += [
                        Storage(np.zeros_like(batch.scratch.bytes)) for _ in FRESH_DOUBT
                    ]
                batch.scratch_doubts[world].scatter(piece.addresses, values)
                w.tainted |= SCRATCH_CONTENTS
                w.suspect |= SCRATCH_CONTENTS


def _refuse_undefined(undefined: Array, piece: Piece, width: Width, sources: Sequence[Reg]) -> None:
    # A vector of three is stored as one of four, and neighbouring stores may have been merged.
    at = piece.start + np.arange(piece.size)
    padding = (at % 4 == 3) | (at % 8 >= 6) | (at >= 8) & (width.size == 16)
    lanes, offsets = (undefined & ~padding).nonzero()
    if len(lanes):
        number = sources[(piece.start + offsets[0]) // 4].first
        raise undefined_fault(number, "is stored", piece.lane(int(lanes[0])))


def bind_atomic(
    step: Step, locate: Locate, operation: str, size: int, data: Reg, second: Reg | None
) -> Run:
    """`second` is what a compare-and-swap expects to find."""
    step.repeatable = False
    read, read_second = step.deciding(data, size), step.deciding(second or data, size)
    write = step.write(step.instruction.defs[0], size) if step.instruction.defs else None
    step.movement = Movement(operation, size, (read, read_second), [write] if write else [])

    def run(w: Waves) -> None:
        values, seconds = read(w).reshape(-1), read_second(w).reshape(-1)
        old = np.zeros_like(values)

        def update(piece: Piece) -> None:
            if piece.size == size:
                old[piece.lanes] = atomics.apply(
                    piece.space,
                    piece.addresses,
                    operation,
                    values[piece.lanes],
                    seconds[piece.lanes],
                )

        _each_piece(step, w, locate, update)
        w.batch.stores += 1
        if write:
            write(w, old.reshape(w.shape))

    return run
