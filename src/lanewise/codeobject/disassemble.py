"""Turns a code object back into a program, with labels for its branches, calls and constants."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, replace

from lanewise.codeobject.descriptor import total_sgprs
from lanewise.codeobject.layout import CODE_END, NOP
from lanewise.codeobject.loaded import CodeObject, LoadedKernel, Segment, Symbol
from lanewise.codeobject.program import RAW_WORD, Data, Kernel, Program
from lanewise.isa.decode import DecodingError, decode
from lanewise.isa.encode import EncodingError, encode
from lanewise.isa.instruction import VCC, Distance, Imm, Instruction, Label, Reg
from lanewise.isa.opcodes import Kind, opcode_table
from lanewise.isa.targets import Target

_PADDING = {word.to_bytes(4, "little") for word in (0, NOP, CODE_END)}
_VCC = (Reg(VCC), Reg(VCC, 2))
_ADDRESS_WINDOW = 6  # How soon after s_getpc_b64 the additions to its result come.


@dataclass(slots=True)
class Disassembly:
    program: Program
    warnings: list[str]  # What keeps the listing from assembling into code that does the same.
    unknown_words: int


def disassemble(code_object: CodeObject) -> Disassembly:
    lifter = _Lifter(code_object)
    wave_sizes = {loaded.entry: loaded.kernel.wave_size for loaded in code_object.kernels}
    wave_size = next(iter(wave_sizes.values()), code_object.target.default_wave)
    for function in _functions(code_object):
        wave_size = wave_sizes.get(function.address, wave_size)
        lifter.decode(function, wave_size)
    return lifter.finish()


def disassemble_raw(code: bytes, target: Target, wave_size: int) -> Disassembly:
    """Bare machine code, with no code object around it."""
    segments = [Segment(0, len(code), writable=False, executable=True)]
    lifter = _Lifter(CodeObject("", target, 0, code, segments, [], []))
    lifter.decode(Symbol("", 0, len(code), is_code=True), wave_size)
    disassembly = lifter.finish()
    disassembly.program.bare_wave_size = wave_size
    return disassembly


def _functions(code_object: CodeObject) -> list[Symbol]:
    """Every stretch of code without its padding, named or not."""
    symbols = {symbol.address: symbol for symbol in code_object.symbols}
    for loaded in code_object.kernels:
        symbols[loaded.entry] = Symbol(loaded.kernel.symbol, loaded.entry, loaded.code_bytes, True)
    functions = []
    for segment in code_object.segments:
        if not segment.executable:
            continue
        end = segment.address + segment.size
        starts = sorted({segment.address, *(at for at in symbols if segment.address <= at < end)})
        for start, limit in zip(starts, [*starts[1:], end], strict=True):
            symbol = symbols.get(start)
            if symbol and not symbol.is_code:
                continue
            if symbol:
                size = symbol.size or _trim(code_object.image, start, limit)[1] - start
                functions.append(symbol._replace(size=min(size, limit - start)))
                start += functions[-1].size
            first, last = _trim(code_object.image, start, limit)
            if first < last:
                functions.append(Symbol(f"function_{first:x}", first, last - first, True))
    return functions


def _trim(image: bytes, start: int, end: int) -> tuple[int, int]:
    end -= (end - start) % 4
    while start < end and image[end - 4 : end] in _PADDING:
        end -= 4
    while start < end and image[start : start + 4] in _PADDING:
        start += 4
    return start, end


def _signed(bits: int, width: int) -> int:
    return bits - (bits >> width - 1 << width)


class _Lifter:
    def __init__(self, code_object: CodeObject) -> None:
        self.object = code_object
        self.code: dict[int, Instruction] = {}
        self.functions: dict[int, str] = {}
        self.labels: dict[int, str] = {}
        self.warnings: list[str] = []
        self.unknown_words = 0

    def decode(self, function: Symbol, wave_size: int) -> None:
        image, target = self.object.image, self.object.target
        address, end = function.address, function.address + function.size
        if function.name:
            taken = function.name in self.functions.values()
            self.functions[address] = f"{function.name}.{address:x}" if taken else function.name
        while address < end:
            size = 4
            try:
                instruction, size = decode(image, address, target, wave_size)
                known = encode(instruction, target, wave_size) == image[address : address + size]
            except (DecodingError, EncodingError):
                known = False
            if known and address + size <= end:
                instruction.location = self.object.location(address)
                self.code[address] = instruction
            else:
                for at in range(address, min(address + size, end), 4):
                    word = Imm(int.from_bytes(image[at : at + 4], "little"))
                    self.code[at] = Instruction(RAW_WORD, (), (word,))
                    self.unknown_words += 1
            address += size

    def finish(self) -> Disassembly:
        references = self._find_references()
        data = self._gather_data([goal for goal, _ in references.values()])
        self._label_branches()
        for origin, (goal, additions) in references.items():
            self._label_reference(origin, goal, additions, data)
        code: list[Instruction | Label] = []
        for address, instruction in self.code.items():
            names = (self.functions.get(address), self.labels.get(address))
            code += [*(Label(name) for name in names if name), instruction]
        if self.object.relocations:
            self.warnings.append("it has relocations, which a listing cannot hold")
        kernels = [self._reserve_vcc(loaded) for loaded in self.object.kernels]
        program = Program(self.object.target, code, kernels, list(data.values()))
        return Disassembly(program, self.warnings, self.unknown_words)

    def _reserve_vcc(self, loaded: LoadedKernel) -> Kernel:
        """Tell VCC from the numbered SGPRs where the code object gave only their sum."""
        kernel = loaded.kernel
        body = map(self.code.get, range(loaded.entry, loaded.entry + loaded.code_bytes, 4))
        operands = (operand for item in body if item for operand in item.defs)
        if kernel.uses_vcc or not any(operand in _VCC for operand in operands):
            return kernel
        with_vcc = replace(kernel, uses_vcc=True)
        grown = total_sgprs(with_vcc, self.object.target) - total_sgprs(kernel, self.object.target)
        return replace(with_vcc, sgprs=max(kernel.sgprs - grown, 0))

    def _label(self, address: int) -> str:
        first = next(iter(self.code))
        return self.labels.setdefault(address, f".L{address - first:x}")

    def _label_branches(self) -> None:
        table = opcode_table(self.object.target)
        for address, instruction in self.code.items():
            opcode = table.get(instruction.name)
            if opcode and opcode.uses and opcode.uses[-1].kind is Kind.LABEL:
                *others, offset = instruction.uses
                assert isinstance(offset, Imm)
                goal = address + 4 + 4 * _signed(offset.bits, 16)
                if goal in self.code:
                    instruction.uses = (*others, Label(self._label(goal)))

    def _find_references(self) -> dict[int, tuple[int, list[Instruction]]]:
        """For the end of each s_getpc_b64, the address formed from it and the two additions."""
        references = {}
        placed = list(self.code.items())
        for index, (address, instruction) in enumerate(placed):
            pair = instruction.defs[0] if instruction.name == "s_getpc_b64" else None
            if not isinstance(pair, Reg):
                continue
            window = [later for _, later in placed[index + 1 : index + 1 + _ADDRESS_WINDOW]]
            low = _addition(window, "s_add_u32", pair.first)
            high = _addition(window, "s_addc_u32", pair.first + 1)
            if low and high:
                distance = _signed(high[1] << 32 | low[1], 64)
                references[address + 4] = (address + 4 + distance, [low[0], high[0]])
        return references

    def _gather_data(self, goals: list[int]) -> dict[int, Data]:
        """The constants, by address. Those of one segment stay together and in order."""
        descriptors = {loaded.descriptor for loaded in self.object.kernels}
        names = {
            symbol.address: symbol.name
            for symbol in self.object.symbols
            if not symbol.is_code and symbol.address not in descriptors
        }
        data = {}
        for segment in self.object.segments:
            end = segment.address + segment.size
            starts = [at for at in names if segment.address <= at < end]
            used = [at for at in goals if segment.address <= at < end and not segment.executable]
            if segment.writable or not (used or (starts and segment.executable)):
                continue
            first = min(starts + used)
            first -= 0 if segment.executable else first % 16
            starts = sorted({first, *starts})
            for start, limit in zip(starts, [*starts[1:], end], strict=True):
                align = min(start & -start or 256, 256) if start == first else 1
                name = names.get(start, f"data_{start:x}")
                data[start] = Data(name, self.object.image[start:limit], align)
        return dict(sorted(data.items()))

    def _label_reference(
        self, origin: int, goal: int, additions: list[Instruction], data: dict[int, Data]
    ) -> None:
        starts = list(data)
        index = bisect_right(starts, goal) - 1
        if goal in self.code:
            name, addend = self.functions.get(goal) or self._label(goal), 0
        elif index >= 0 and goal <= starts[index] + len(data[starts[index]].contents):
            name, addend = data[starts[index]].symbol, goal - starts[index]
        else:
            self.warnings.append(f"it refers to data at {goal:#x}, which a listing cannot hold")
            return
        distance = Distance(name, self._label(origin), addend)
        for addition, half in zip(additions, (distance, distance._replace(high=True)), strict=True):
            constant = addition.uses[1]
            assert isinstance(constant, Imm)
            if addition.modifiers.pop("literal", 0) or not -16 <= _signed(constant.bits, 32) <= 64:
                addition.uses = (addition.uses[0], half)


def _addition(window: list[Instruction], name: str, sgpr: int) -> tuple[Instruction, int] | None:
    for instruction in window:
        if instruction.name == name and instruction.uses[0] == Reg(sgpr):
            constant = instruction.uses[1]
            return (instruction, constant.bits) if isinstance(constant, Imm) else None
    return None
