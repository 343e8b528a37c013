"""Assembly in LLVM's syntax as a program. Every error names its line, and its operand if any."""

from __future__ import annotations

import re
from collections.abc import Callable

from lanewise.codeobject.kernel_directives import read_kernels
from lanewise.codeobject.layout import CODE_END, KERNEL_ALIGNMENT, is_local
from lanewise.codeobject.program import ALIGN, RAW_WORD, Data, Program
from lanewise.codeobject.source import LABEL, Source, Statement, read_source
from lanewise.errors import InputError, Location
from lanewise.isa.instruction import Distance, Imm, Instruction, Label, Operand
from lanewise.isa.parse import SYMBOL, parse_instruction
from lanewise.isa.targets import DEFAULT_TARGET, Target, find_target

# These say nothing that the layout does not work out by itself.
_IGNORED = re.compile(
    r"\.(globl|global|protected|hidden|weak|local|type|size|ident|set|addrsig\w*|cfi_\w+"
    r"|target|amdgcn_target|amdhsa_code_object_version)"
)
_SIZES = {".byte": 1, ".short": 2, ".long": 4, ".int": 4, ".quad": 8}
_RELATIVE = re.compile(rf"(?<![\w.$])({SYMBOL})@rel32@(lo|hi)([-+]\d+)?")
MAX_DATA_BYTES = 256 << 20
MAX_RAW_BYTES = 1 << 20  # Of data among instructions, where each word becomes one.
_CODE, _CONSTANTS, _UNLOADED = range(3)


def parse_program(
    text: str, name: str, target: Target | None = None, wave_size: int | None = None
) -> Program:
    """`target` and `wave_size` serve where the text does not say, and must agree where it does."""
    source = read_source(text, name)
    return parse_source(source, choose_target(source, name, target, wave_size), wave_size)


def parse_source(source: Source, target: Target, wave_size: int | None) -> Program:
    kernels = read_kernels(source, target, wave_size)
    assembler = Assembler(Program(target, [], kernels, bare_wave_size=wave_size or 0), source)
    for statement in source.statements:
        assembler.take(statement)
    for opening, _ in source.descriptors:
        if opening.symbol() not in assembler.code_labels:
            raise opening.error(f"the kernel '{opening.symbol()}' has no label in the code")
    return assembler.finish()


def choose_target(source: Source, name: str, asked: Target | None, wave_size: int | None) -> Target:
    target = _named_target(source, asked)
    if wave_size and wave_size not in target.wave_sizes:
        raise InputError(f"{target} has no wave{wave_size}", Location(name))
    return target


def _named_target(source: Source, asked: Target | None) -> Target:
    for statement in source.statements:
        if statement.head in (".amdgcn_target", ".target"):
            chip = statement.rest.strip('"')
            if statement.head == ".amdgcn_target":
                chip = chip.partition("--")[2].partition(":")[0]
            try:
                found = find_target(chip)
            except InputError as error:
                raise statement.error(error.message) from None
            if asked and asked is not found:
                raise statement.error(f"the file is for {found}, not for {asked}")
            return found
    return asked or find_target(DEFAULT_TARGET)


class Assembler:
    def __init__(self, program: Program, source: Source) -> None:
        self.program = program
        self.wave_size = program.wave_size
        self.wave_sizes = {kernel.symbol: kernel.wave_size for kernel in program.kernels}
        types = [statement for statement in source.statements if statement.head == ".type"]
        self.objects = {entry.symbol() for entry in types if "@object" in entry.rest}
        self.functions = {entry.symbol() for entry in types} - self.objects | set(self.wave_sizes)
        self.section = _CODE
        self.code_labels: set[str] = set()
        self.defined: dict[str, Location] = {}
        self.references: list[tuple[Instruction, Statement]] = []
        self.data: list[tuple[str, bytearray, int]] = []
        self.in_data = False
        self.data_bytes = self.raw_bytes = 0
        self.alignment = 1  # Asked for, and not yet applied to what comes next.
        self.files: dict[int, str] = {}
        self.position: Location | None = None
        self.has_positions = any(statement.head == ".loc" for statement in source.statements)
        self.handlers: dict[str, Callable[[Statement], None]] = {
            LABEL: self._label,
            **dict.fromkeys(_SIZES, self._integers),
            **dict.fromkeys((".ascii", ".asciz"), self._string),
            **dict.fromkeys((".zero", ".space", ".fill"), self._fill),
            **dict.fromkeys((".p2align", ".p2alignl"), self._align),
            ".file": self._file,
            ".loc": self._position,
        }

    def take(self, statement: Statement) -> None:
        head = statement.head
        if head in (".text", ".rodata", ".data", ".bss", ".section"):
            self._switch_section(statement)
        elif self.section == _UNLOADED or _IGNORED.fullmatch(head):
            pass
        elif head in self.handlers:
            self.handlers[head](statement)
        elif head.startswith("."):
            raise statement.error(f"the directive {head} is not supported here")
        else:
            self._instruction(statement)

    def _switch_section(self, statement: Statement) -> None:
        name = statement.rest.strip('"') if statement.head == ".section" else statement.head
        if name.startswith((".text", ".rodata")):
            self.section = _CODE if name.startswith(".text") else _CONSTANTS
        elif name.startswith((".debug", ".note", ".AMDGPU", ".comment")):
            self.section = _UNLOADED
        else:
            raise statement.error("only .text and .rodata are supported: there is no writable data")
        self.in_data, self.alignment = False, 1

    def _label(self, statement: Statement) -> None:
        name = statement.rest
        if name in self.defined:
            raise statement.error(f"'{name}' is already defined on line {self.defined[name].line}")
        self.defined[name] = statement.location
        self.in_data = self.section == _CONSTANTS or name in self.objects
        if self.in_data:
            self.data.append((name, bytearray(), self.alignment))
            self.alignment = 1
            return
        if name in self.wave_sizes:
            self.wave_size, self.alignment = self.wave_sizes[name], 1
        self.code_labels.add(name)
        self._emit(Label(self._symbol(name)))

    def _symbol(self, name: str) -> str:
        """A label inside a function is local, whatever it is called."""
        inside = name in self.code_labels and name not in self.functions
        return f".L.{name}" if inside and not is_local(name) else name

    def _emit(self, item: Instruction | Label) -> None:
        if self.alignment > 4:
            self.program.code.append(
                Instruction(ALIGN, (), (Imm(self.alignment.bit_length() - 1),))
            )
        self.alignment = 1
        self.program.code.append(item)

    def _instruction(self, statement: Statement) -> None:
        if self.section != _CODE or self.in_data:
            raise statement.error(
                "an instruction cannot be among data: put it in .text, after a label"
            )
        text = f"{statement.head} {statement.rest}"
        if match := _RELATIVE.search(text):
            # The relocation counts from the literal, which is 4 bytes into the instruction.
            here = f".Lhere{len(self.program.code)}"
            self.take(Statement(LABEL, here, statement.location))
            distance = f"{match[1]}-{here}{int(match[3] or 0) - 4:+}"
            text = text.replace(match[0], distance if match[2] == "lo" else f"({distance})>>32")
        try:
            instruction = parse_instruction(text, self.program.target, self.wave_size)
        except InputError as error:
            raise statement.error(error.message) from None
        instruction.location = self.position if self.has_positions else statement.location
        if any(isinstance(use, Label | Distance) for use in instruction.uses):
            self.references.append((instruction, statement))
        self._emit(instruction)

    def _store(self, pattern: bytes, statement: Statement, count: int = 1) -> None:
        self._count(len(pattern) * count, statement)
        contents = pattern * count
        if self.in_data:
            data = self.data[-1][1]
            data += bytes(-len(data) % self.alignment) + contents
            self.alignment = 1
        elif self.section == _CONSTANTS:
            raise statement.error("data needs a label before it")
        elif len(contents) % 4:
            advice = "put it in .rodata, or give its label the .type @object"
            raise statement.error(f"data among instructions must be whole words: {advice}")
        else:
            for start in range(0, len(contents), 4):
                word = Imm(int.from_bytes(contents[start : start + 4], "little"))
                self._emit(Instruction(RAW_WORD, (), (word,), location=statement.location))

    def _count(self, size: int, statement: Statement) -> None:
        if self.in_data:
            self.data_bytes += size
        else:
            self.raw_bytes += size
        if self.data_bytes > MAX_DATA_BYTES:
            raise statement.error(f"the data is over the limit of {MAX_DATA_BYTES >> 20} MiB")
        if self.raw_bytes > MAX_RAW_BYTES:
            problem = f"data among instructions is over the limit of {MAX_RAW_BYTES >> 20} MiB"
            raise statement.error(f"{problem}: put it in .rodata, after a label")

    def _integers(self, statement: Statement) -> None:
        size, contents = _SIZES[statement.head], b""
        for position, value in enumerate(statement.integers(), 1):
            contents += _to_bytes(value, size, position, statement)
        self._store(contents, statement)

    def _string(self, statement: Statement) -> None:
        end = b"\0" if statement.head == ".asciz" else b""
        self._store(b"".join(text + end for text in statement.strings()), statement)

    def _fill(self, statement: Statement) -> None:
        if statement.head == ".fill":
            count, size, value = [*statement.integers(2, 3), 0][:3]
        else:
            size, (count, value) = 1, [*statement.integers(1, 2), 0][:2]
        if size not in (1, 2, 4, 8) or count < 0:
            raise statement.error(f"{statement.head}: the count or size is out of range")
        if value != CODE_END or self.in_data:  # The layout adds the final padding itself.
            self._store(_to_bytes(value, size, 3, statement), statement, count)

    def _align(self, statement: Statement) -> None:
        power, *fill = statement.integers(1, 2)
        most = KERNEL_ALIGNMENT.bit_length() - 1
        if not 0 <= power <= most:
            raise statement.error(f"{statement.head}: operand 1 ({power}) must be from 0 to {most}")
        if fill != [CODE_END]:
            self.alignment = max(self.alignment, 1 << power)

    def _file(self, statement: Statement) -> None:
        number = statement.rest.partition('"')[0].strip()
        if number.isdecimal():
            self.files[int(number)] = statement.strings()[-1].decode(errors="surrogateescape")

    def _position(self, statement: Statement) -> None:
        match = re.match(r"(\d+)\s+(\d+)(?:\s+(\d+))?", statement.rest, re.ASCII)
        if not match or int(match[1]) not in self.files:
            raise statement.error(".loc needs the number of a .file, then a line")
        line, column = int(match[2]), int(match[3] or 0)
        self.position = Location(self.files[int(match[1])], line, column) if line else None

    def finish(self) -> Program:
        for instruction, statement in self.references:
            first = len(instruction.defs) + 1
            uses = enumerate(instruction.uses, first)
            instruction.uses = tuple(self._bind(use, position, statement) for position, use in uses)
        self.program.data = [Data(name, bytes(data), align) for name, data, align in self.data]
        return self.program

    def _bind(self, use: Operand, position: int, statement: Statement) -> Operand:
        def bind(name: str, places: set[str] | dict[str, Location]) -> str:
            if name not in places:
                problem = "is data, not code" if name in self.defined else "is not defined"
                raise statement.error(f"{statement.head}: operand {position} ({name}) {problem}")
            return self._symbol(name)

        if isinstance(use, Label):
            return Label(bind(use.name, self.code_labels))
        if isinstance(use, Distance):
            target, origin = (bind(name, self.defined) for name in use[:2])
            return use._replace(target=target, origin=origin)
        return use


def _to_bytes(value: int, size: int, position: int, statement: Statement) -> bytes:
    if not -(1 << 8 * size - 1) <= value < 1 << 8 * size:
        raise statement.error(
            f"{statement.head}: operand {position} does not fit in {8 * size} bits"
        )
    return (value % (1 << 8 * size)).to_bytes(size, "little")
