"""The disassembly, in the manner of Microsoft's. Locations in DXBC are lines of this text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise.frontend.dxbc import opcodes
from lanewise.frontend.dxbc.decode import (
    IMMEDIATE_BUFFER,
    Bytecode,
    RawIndex,
    RawOperand,
    Statement,
    bits,
)
from lanewise.ir.floats import to_bits, to_float
from lanewise.ir.integers import signed

_OPENS = ("if", "else", "loop", "switch")
_CLOSES = ("else", "endif", "endloop", "endswitch")
_ONLY_INDEXED = ("icb",)
_DEEPEST_INDENT = 32


def numbered(code: Bytecode) -> Iterator[tuple[int, Statement]]:
    """Each statement with its line. An immediate buffer has a line for each row, and two more."""
    line = 2
    for statement in code.statements:
        yield line, statement
        line += 2 + len(statement.numbers) // 4 if statement.name == IMMEDIATE_BUFFER else 1


def format_bytecode(code: Bytecode) -> str:
    lines = [f"{code.prefix}_{code.version[0]}_{code.version[1]}"]
    depth = 0
    for statement in code.statements:
        depth = max(depth - (statement.name in _CLOSES), 0)
        text = (
            _declaration(code, statement) if statement.is_declaration else _instruction(statement)
        )
        lines.append("  " * min(depth, _DEEPEST_INDENT) + text.rstrip())
        depth += statement.name in _OPENS
    return "\n".join(lines) + "\n"


def _instruction(statement: Statement) -> str:
    parts = [statement.name, *statement.controls]
    if statement.name in opcodes.CONDITIONAL:
        parts.append(statement.test)
    if statement.saturates:
        parts.append("sat")
    if statement.offsets:
        parts.append(f"aoffimmi({','.join(map(str, statement.offsets))})")
    operands = ", ".join(map(_operand, statement.operands))
    return f"{'_'.join(parts)}{' [precise]' * statement.is_precise} {operands}"


def _declaration(code: Bytecode, statement: Statement) -> str:
    name, token, numbers = statement.name, statement.token, list(statement.numbers)
    if name == IMMEDIATE_BUFFER:
        rows = [f"  {{ {_words(numbers[at : at + 4])} }}," for at in range(0, len(numbers) - 3, 4)]
        return "\n".join([f"{name} {{", *rows, "}"])
    if name == "dcl_globalFlags":
        flags = [flag for bit, flag in opcodes.GLOBAL_FLAGS.items() if bits(token, bit)]
        return f"{name} {' | '.join(flags)}"
    if name == "dcl_indexableTemp" and len(numbers) == 3:
        return f"{name} x{numbers[0]}[{numbers[1]}], {numbers[2]}"
    operands = list(map(_operand, statement.operands))
    space = []
    if code.has_ranges and numbers and [len(it.indices) for it in statement.operands] == [3]:
        id, first, last = (signed(index.offset, 32) for index in statement.operands[0].indices)
        operands = [f"{statement.operands[0].file}{id}[{first}:{'*' if last == -1 else last}]"]
        space = [f"space={numbers.pop()}"]
    if name == "dcl_constantbuffer":
        operands = [operand.partition(".")[0] for operand in operands]
    heading = "_".join([name, *statement.controls])
    if name in ("dcl_resource", "dcl_uav_typed") and numbers:
        types = numbers.pop(0)
        texel = ",".join(opcodes.RETURN_TYPES.get(bits(types, 4 * at, 4), "?") for at in range(4))
        heading += f"_{opcodes.DIMENSIONS.get(bits(token, 11, 5), '?')[0]} ({texel})"
    elif name.startswith("dcl_input_ps"):
        heading += f" {opcodes.INTERPOLATION_NAMES.get(bits(token, 11, 4), 'undefined')}"
    names = opcodes.SYSTEM_NAMES if name.endswith(("_sgv", "_siv")) else {}
    return (
        f"{heading} {', '.join([*operands, *(names.get(it, str(it)) for it in numbers), *space])}"
    )


def _operand(operand: RawOperand) -> str:
    if operand.file == "l":
        text = f"l({_words(operand.literal)})"
    elif operand.file == "d":
        pairs = zip(operand.literal[::2], operand.literal[1::2], strict=True)
        text = f"d({', '.join(repr(to_float(high << 32 | low, 64)) for low, high in pairs)})"
    else:
        text, indices = operand.file, list(operand.indices)
        if indices and not indices[0].relative and operand.file not in _ONLY_INDEXED:
            text += str(indices.pop(0).offset)
        text += "".join(f"[{_index(index)}]" for index in indices)
        text += f".{operand.letters}" if operand.letters else ""
    return "-" * operand.negated + (f"|{text}|" if operand.absolute else text)


def _index(index: RawIndex) -> str:
    return f"{_operand(index.relative)} + {index.offset}" if index.relative else str(index.offset)


def _words(words: Sequence[int]) -> str:
    return ", ".join(map(_word, words))


def _word(word: int) -> str:
    """Literals have no type, so each is shown as what it most likely is."""
    if abs(signed(word, 32)) < 1 << 23:
        return str(signed(word, 32))
    number = to_float(word, 32)
    if not 1e-9 < abs(number) < 1e12:
        return f"{word:#010x}"
    rounded = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return repr(next(it for it in rounded if to_bits(it, 32) == word))
