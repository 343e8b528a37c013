"""Cuts a SPIR-V file into instructions, and groups those into functions and blocks."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.spirv.opcodes import OPCODE_NAMES

MAGIC = 0x07230203
HEADER_WORDS = 5
NEWEST_VERSION = (1, 6)
_IDS_BEFORE_TEXT = {"String": 1, "Name": 1, "MemberName": 2}

Instruction = tuple[str, list[int]]  # The opcode's name, and all the operands.


@dataclass(slots=True)
class Body:
    """A function as the file has it."""

    result_type: int
    control: int
    line: Instruction | None
    parameters: list[list[int]] = field(default_factory=list)  # The type and id of each.
    blocks: dict[int, list[Instruction]] = field(default_factory=dict)  # By label, in order.


@dataclass(slots=True)
class Binary:
    generator: int
    preamble: list[Instruction] = field(default_factory=list)  # All that is outside functions.
    functions: dict[int, Body] = field(default_factory=dict)


def invalid(cause: str) -> InputError:
    return InputError(f"invalid SPIR-V: {cause}")


def parse(data: bytes) -> Binary:
    try:
        return _parse(_words(data))
    except InputError:
        if b"\r\n" in data and data.count(b"\n") == data.count(b"\r\n"):
            raise invalid("its line feeds have become CRLF; copy or commit it as binary") from None
        raise


def _parse(words: list[int]) -> Binary:
    version = (words[1] >> 16 & 0xFF, words[1] >> 8 & 0xFF)
    if not (1, 0) <= version <= NEWEST_VERSION:
        raise UnsupportedError(
            f"SPIR-V {version[0]}.{version[1]} is not supported, only 1.0 to 1.6"
        )
    binary = Binary(generator=words[2] >> 16)
    instructions = _instructions(words)
    line = None
    for instruction in instructions:
        name, operands = instruction
        if name == "Function":
            if len(operands) != 4:
                raise invalid("OpFunction has the wrong number of operands")
            body = binary.functions[operands[1]] = Body(operands[0], operands[2], line)
            _read_body(body, instructions)
        else:
            line = instruction if name == "Line" else None
            binary.preamble.append(instruction)
    if not binary.functions:
        raise invalid("the module is truncated: it ends before its first function")
    return binary


def string(words: Sequence[int]) -> str:
    """The literal string at the start of `words`."""
    data = b"".join(word.to_bytes(4, "little") for word in words)
    return data.partition(b"\0")[0].decode(errors="replace")


def rewrite_strings(data: bytes, rewrite: Callable[[str], str]) -> bytes:
    """The module with the name of each file, variable and member put through `rewrite`."""
    words = _words(data)
    pieces, at = [data[: 4 * HEADER_WORDS]], HEADER_WORDS
    for name, operands in _instructions(words):
        if name == "Function":
            break
        piece = data[4 * at : 4 * (at + 1 + len(operands))]
        if ids := _IDS_BEFORE_TEXT.get(name):
            text = rewrite(string(operands[ids:])).encode(errors="replace")
            text += bytes(4 - len(text) % 4)
            length = (1 + ids + len(text) // 4).to_bytes(2, "little")
            piece = piece[:2] + length + piece[4 : 4 + 4 * ids] + text
        pieces.append(piece)
        at += 1 + len(operands)
    return b"".join([*pieces, data[4 * at :]])


def _words(data: bytes) -> list[int]:
    words = array("I", data[: len(data) & ~3])
    if words and words[0] != MAGIC:
        words.byteswap()
        if words[0] != MAGIC:
            raise invalid("the file does not begin with SPIR-V's magic number")
    if len(data) % 4 or len(words) <= HEADER_WORDS:
        raise invalid(f"the module is truncated: it has {len(data)} bytes")
    return words.tolist()


def _instructions(words: list[int]) -> Iterator[Instruction]:
    at, end = HEADER_WORDS, len(words)
    while at < end:
        opcode = words[at] & 0xFFFF
        following = at + (words[at] >> 16)
        if following == at:
            raise invalid(f"the instruction at byte {4 * at} has no length")
        if following > end:
            raise invalid(f"the module is truncated in the instruction at byte {4 * at}")
        yield OPCODE_NAMES.get(opcode) or f"code {opcode}", words[at + 1 : following]
        at = following


def _read_body(body: Body, instructions: Iterator[Instruction]) -> None:
    block = None
    line = body.line
    for instruction in instructions:
        name, operands = instruction
        if name == "Line":
            line = instruction
        if name == "FunctionEnd":
            return
        if name == "Label" and operands:
            # Producers do not always repeat the line at the start of a block.
            block = body.blocks[operands[0]] = [line] if line else []
        elif block is not None:
            block.append(instruction)
        elif name == "FunctionParameter":
            body.parameters.append(operands)
    raise invalid("the module is truncated: it ends inside a function")
