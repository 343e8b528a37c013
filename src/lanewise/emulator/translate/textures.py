"""Fetches the operands of image and formatted buffer instructions for the texture unit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.texture import images
from lanewise.emulator.texture.buffers import load_formatted, store_formatted
from lanewise.emulator.texture.texels import View
from lanewise.emulator.translate.buffers import read_operands
from lanewise.emulator.translate.step import Reader, Run, Step
from lanewise.emulator.vector import U32
from lanewise.emulator.waves import Waves, whole_quads
from lanewise.errors import ExecutionError
from lanewise.isa.instruction import VGPR0, Operand, Reg, RegList
from lanewise.isa.targets import Feature


class Fetch(NamedTuple):
    descriptor: Sequence[Reader]
    operands: Sequence[Reader]
    # Takes the descriptor's words and the operands of the lanes that use it; gives their results.
    execute: Callable[[View, list[int], list[Array]], Sequence[Array]]


def _by_descriptor(step: Step, fetch: Fetch) -> Run:
    """An implicit level takes whatever the quad's other lanes hold, even if they are off."""
    descriptor, operands, execute = fetch
    reads_quads = images.has_implicit_level(step.name)
    step.repeatable = False
    writers = [step.write(dword) for to in step.instruction.defs for dword in step.dwords(to)]

    def run(w: Waves) -> None:
        words = np.concatenate([read(w) for read in descriptor], 1)
        values = [w.spread(read(w)).reshape(-1) for read in operands]
        results = np.zeros((len(writers), w.active.size), U32)
        waiting, written = w.active.any(1), 0
        reading = whole_quads(w.active) if reads_quads else w.active
        while np.count_nonzero(waiting):
            chosen = words[waiting.argmax()]
            alike = (words == chosen).all(1)
            lanes = (reading & alike[:, None]).reshape(-1).nonzero()[0]
            try:
                answers = execute(
                    w.batch.memory.window, chosen.tolist(), [v[lanes] for v in values]
                )
            except ExecutionError as error:
                raise Fault(error.message, int(lanes[0])) from error
            for result, answer in zip(results, answers, strict=False):
                result[lanes] = answer
            waiting, written = waiting & ~alike, len(answers)
        for write, result in zip(writers[:written], results, strict=False):
            write(w, result.reshape(w.shape))
        w.batch.stores += "load" not in step.opcode.flags

    return run


def _data(step: Step) -> list[Reader]:
    """A texel's later components are often padding, so only the first must be defined."""
    if not step.opcode.flags & {"store", "atomic"}:
        return []
    first, *rest = step.dwords(step.instruction.uses[0])
    return [step.deciding(first), *map(step.read, rest)]


def bind_formatted(step: Step) -> Run:
    return _by_descriptor(step, formatted_fetch(step))


def formatted_fetch(step: Step) -> Fetch:
    if "_hi_" in step.name or step.modifiers.get("addr64"):
        step.unsupported()
    descriptor, *address = read_operands(step)
    components, d16 = len(step.name.rpartition("_")[2]), "_d16_" in step.name
    code = step.modifiers.get("format", 1) if step.name.startswith("tbuffer") else None

    def execute(window: View, words: list[int], values: list[Array]) -> Sequence[Array]:
        index, offset, scalar_offset, *data = values
        if not data:
            return load_formatted(
                step.target, window, words, index, offset, scalar_offset, components, code, d16
            )
        store_formatted(step.target, window, words, index, offset, scalar_offset, data, code, d16)
        return []

    return Fetch(descriptor, [*address, *_data(step)], execute)


def _unrecorded(register: Reg) -> Reader:
    number = min(register.first, VGPR0 + 255)
    return lambda w: w.registers[number]


def bind_image(step: Step) -> Run:
    image_type = 0
    if not step.target.has(Feature.NSA):  # The descriptor's type says how many addresses there are.
        image = step.instruction.uses[1 + bool(_data(step))]
        word = step.select_on(Reg(step.register(image).first + 3))
        image_type = word >> 28 if word and word >> 31 else 0
    return _by_descriptor(step, image_fetch(step, image_type))


def image_fetch(step: Step, image_type: int | None) -> Fetch:
    """With no type, it reads as many addresses as any type could need, and checks none."""
    data = _data(step)
    coordinates, image, *sampler = step.instruction.uses[1 if data else 0 :]
    parts: Sequence[Operand] = (
        coordinates.regs if isinstance(coordinates, RegList) else [coordinates]
    )
    dwords = [dword for part in parts for dword in step.dwords(part)]
    types = range(8, 16) if image_type is None else [image_type]
    count = max(images.address_count(step.target, step.instruction, each) for each in types)
    dwords += [Reg(dwords[-1].first + n) for n in range(1, count - len(dwords) + 1)]
    read = _unrecorded if image_type is None else step.deciding
    address = [read(dword) for dword in dwords[:count]]
    descriptor = [step.deciding(word) for part in (image, *sampler) for word in step.dwords(part)]
    image_words = step.register(image).size

    def execute(window: View, words: list[int], values: list[Array]) -> Sequence[Array]:
        return images.execute(
            step.target,
            step.instruction,
            window,
            words[:image_words],
            words[image_words:] or None,
            values[: len(address)],
            values[len(address) :],
        )

    return Fetch(descriptor, [*address, *data], execute)
