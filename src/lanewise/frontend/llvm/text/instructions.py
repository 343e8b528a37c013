"""Parses the body of one function, an instruction a line."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from lanewise.errors import InputError, Location, UnsupportedError
from lanewise.frontend.llvm import model, types
from lanewise.frontend.llvm.model import Argument, BasicBlock, Instruction, Memory, Value
from lanewise.frontend.llvm.text.metadata import Metadata
from lanewise.frontend.llvm.text.syntax import BINARY, CASTS, Parser, spelling
from lanewise.frontend.llvm.types import VOID, Kind, Type

_UNSUPPORTED = frozenset({"indirectbr", "invoke", "callbr", "resume", "landingpad", "va_arg"})
_ORDERINGS = frozenset({"unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"})
# Over half of unoptimised code is loads and stores of these forms, which need no tokens.
_NAME, _TYPE = r"(%[\w.]+)", r"([^,%@\"{]+)"
_ADDRESS = rf", {_TYPE} {_NAME}, align (\d+)(?:, !dbg (!\d+))?"
_PLAIN_LOAD = re.compile(rf"  {_NAME} = load (?!atomic|volatile){_TYPE}{_ADDRESS}")
_PLAIN_STORE = re.compile(rf"  store (?!atomic|volatile){_TYPE} {_NAME}{_ADDRESS}")
_DESCRIPTION = re.compile(rf"dbg[._](?:value|declare)\([^!]* {_NAME}, (?:metadata )?(!\d+)")


class BodyParser(Parser):
    def __init__(self, metadata: Metadata, arguments: dict[str, Argument]) -> None:
        super().__init__(metadata.symbols)
        self.metadata = metadata
        self.locals: dict[str, Value] = dict(arguments)
        self.labels: dict[str, BasicBlock] = {}
        self.awaited: dict[str, int] = {}  # Names not yet defined, with the line of their use.
        self.blocks: list[BasicBlock] = []
        self.open_block: BasicBlock | None = None
        self.next_number = sum(name[1:].isdecimal() for name in arguments)
        self.source: Location | None = None
        self._described: list[tuple[str, str]] = []

    def parse(
        self, lines: Sequence[str], first_line: int, source: Location | None
    ) -> list[BasicBlock]:
        """`source` is where debug information puts the function; without it, lines are ours."""
        self.source = source
        numbered = enumerate(lines, first_line)
        for line, text in numbered:
            self.line = line
            if self._plain_access(text):
                continue
            if "#dbg_" in text or "@llvm.dbg." in text:
                self._described += _DESCRIPTION.findall(text)
                continue
            if text.lstrip().startswith("switch "):
                while "]" not in text:
                    text += "\n" + next(numbered, (0, "]"))[1].partition(";")[0]
            self.start(text, line)
            try:
                self._statement()
            except model.MALFORMED:
                raise InputError("this instruction is malformed", self.location) from None
        for name, line in self.awaited.items():
            raise InputError(f"{name} is not defined", Location(self.symbols.path, line))
        if self.open_block or not self.blocks:
            raise InputError("the function's last block has no terminator", self.location)
        return self.blocks

    def variables(self) -> dict[Value, str]:
        return {
            self.locals[name]: self.metadata.variable_name(variable)
            for name, variable in reversed(self._described)
            if name in self.locals
        }

    def _plain_access(self, text: str) -> bool:
        match = _PLAIN_LOAD.fullmatch(text) or _PLAIN_STORE.fullmatch(text)
        if match is None or self.open_block is None:
            return False
        first, second, pointer_type, pointer_name, align, debug = match.groups()
        pointer, memory = self.local(pointer_name, self.spelled(pointer_type)), Memory(int(align))
        if match.re is _PLAIN_LOAD:
            inst = self._define(first, Instruction("load", self.spelled(second), [pointer], memory))
        else:
            value = self.local(second, self.spelled(first))
            inst = Instruction("store", VOID, [value, pointer], memory)
        if self.source is None:
            inst.location = self.location
        elif debug:
            inst.location = self.metadata.location(debug)
        self.open_block.instructions.append(inst)
        return True

    def _statement(self) -> None:
        tokens = self.tokens
        if len(tokens) > 2 and tokens[-2] == ":":
            self._begin_block("%" + tokens.pop())
            tokens.pop()
        if len(tokens) == 1 or tokens[-1] == "uselistorder":
            return
        block = self.open_block or self._begin_block(f"%{self.next_number}")
        name = ""
        if tokens[-2] == "=":
            name = tokens.pop()
            tokens.pop()
        opcode = tokens.pop()
        if opcode in _UNSUPPORTED:
            raise UnsupportedError(f"the instruction '{opcode}' is not supported", self.location)
        if opcode not in _PARSERS:
            raise self.unexpected("an instruction", opcode)
        inst = _PARSERS[opcode](self, opcode)
        if inst.type is not VOID:
            inst = self._define(name or f"%{self.next_number}", inst)
        self._attachments(inst)
        block.instructions.append(inst)
        if opcode in model.TERMINATORS:
            self.open_block = None

    def _begin_block(self, name: str) -> BasicBlock:
        if self.open_block:
            raise InputError(f"the block before {name} has no terminator", self.location)
        if name in self.labels and not self.awaited.pop(name, 0):
            raise InputError(f"{name} is defined twice", self.location)
        self.open_block = self.labels.setdefault(name, BasicBlock())
        self.open_block.name = self._source_name(name)
        self.blocks.append(self.open_block)
        return self.open_block

    def _source_name(self, name: str) -> str:
        if not name[1:].isdecimal():
            return spelling(name)
        self.next_number = int(name[1:]) + 1
        return ""

    def _define(self, name: str, inst: Instruction) -> Instruction:
        earlier = self.locals.get(name)
        if earlier is not None:
            if not (isinstance(earlier, Instruction) and self.awaited.pop(name, 0)):
                raise InputError(f"{name} is defined twice", self.location)
            self.local(name, inst.type)
            inst = earlier.become(inst)
        self.locals[name] = inst
        inst.name = self._source_name(name)
        return inst

    def _attachments(self, inst: Instruction) -> None:
        tokens = self.tokens
        while len(tokens) > 1:
            token = tokens.pop()
            if token == "!dbg":
                inst.location = self.metadata.location(tokens.pop())
            elif token[1:] in model.INSTRUCTION_METADATA:
                inst.metadata = {**(inst.metadata or {}), token[1:]: self.metadata.operand(self)}
        if self.source is None:
            inst.location = self.location

    def local(self, name: str, type: Type) -> Value:
        value = self.locals.get(name)
        if value is None:
            value = self.locals[name] = Instruction("", type)
            self.awaited[name] = self.line
        elif value.type is not type:
            raise InputError(f"{name} is both {value.type} and {type}", self.location)
        return value

    def block(self) -> BasicBlock:
        name = self.tokens.pop()
        if name not in self.labels:
            self.labels[name] = BasicBlock()
            self.awaited[name] = self.line
        return self.labels[name]

    def label(self) -> BasicBlock:
        self.expect("label")
        return self.block()

    def more(self) -> bool:
        """Take a comma that another operand follows, but not one that leads to metadata."""
        tokens = self.tokens
        return tokens[-1] == "," and not tokens[-2].startswith("!") and self.accept(",")

    def operands(self, count: int) -> list[Value]:
        found = [self.typed_value()]
        while len(found) < count:
            self.expect(",")
            found.append(self.typed_value())
        return found

    def pair(self) -> list[Value]:
        first = self.typed_value()
        self.expect(",")
        return [first, self.value(first.type)]

    def memory(self, volatile: bool, operation: str = "") -> Memory:
        scope = ordering = ""
        if self.accept("syncscope"):
            self.expect("(")
            scope = spelling(self.tokens.pop())
            self.expect(")")
        while self.tokens[-1] in _ORDERINGS:
            token = self.tokens.pop()
            ordering = model.joint_ordering(ordering, token) if ordering else token
        align = self.integer() if self.more() and self.accept("align") else 0
        return Memory(align, volatile, ordering, scope, operation)


def _binary(p: BodyParser, opcode: str) -> Instruction:
    flags = p.flags()
    operands = p.pair()
    return Instruction(opcode, operands[0].type, operands, None, flags)


def _cast(p: BodyParser, opcode: str) -> Instruction:
    p.flags()
    operand = p.typed_value()
    p.expect("to")
    return Instruction(opcode, p.type(), [operand])


def _compare(p: BodyParser, opcode: str) -> Instruction:
    flags, predicate = p.flags(), p.tokens.pop()
    operands = p.pair()
    return Instruction(opcode, operands[0].type.with_scalar(types.I1), operands, predicate, flags)


def _plain(count: int, result: Callable[[list[Value]], Type]) -> _Parse:
    def parse(p: BodyParser, opcode: str) -> Instruction:
        flags, operands = p.flags(), p.operands(count)
        return Instruction(opcode, result(operands), operands, None, flags)

    return parse


def _member(p: BodyParser, opcode: str) -> Instruction:
    operands, indices = p.operands(1 if opcode == "extractvalue" else 2), []
    while p.more():
        indices.append(p.integer())
    member = model.member_type(operands[0].type, indices)
    return Instruction(
        opcode, member if len(operands) == 1 else operands[0].type, operands, indices
    )


def _alloca(p: BodyParser, opcode: str) -> Instruction:
    type, align, space = p.type(), 0, 0
    count: Value = model.Number(types.I32, 1)
    while p.more():
        if p.accept("align"):
            align = p.integer()
        elif p.tokens[-1] == "addrspace":
            space = p.address_space()
        else:
            count = p.typed_value()
    return Instruction(opcode, types.pointer(space), [count], model.Allocation(type, align))


def _load(p: BodyParser, opcode: str) -> Instruction:
    p.accept("atomic")
    volatile, type = p.accept("volatile"), p.type()
    p.expect(",")
    return Instruction(opcode, type, [p.typed_value()], p.memory(volatile))


def _store(p: BodyParser, opcode: str) -> Instruction:
    p.accept("atomic")
    volatile = p.accept("volatile")
    return Instruction(opcode, VOID, p.operands(2), p.memory(volatile))


def _atomicrmw(p: BodyParser, opcode: str) -> Instruction:
    volatile, operation, operands = p.accept("volatile"), p.tokens.pop(), p.operands(2)
    return Instruction(opcode, operands[1].type, operands, p.memory(volatile, operation))


def _cmpxchg(p: BodyParser, opcode: str) -> Instruction:
    p.accept("weak")
    volatile, operands = p.accept("volatile"), p.operands(3)
    result = types.struct((operands[1].type, types.I1), False)
    return Instruction(opcode, result, operands, p.memory(volatile))


def _getelementptr(p: BodyParser, opcode: str) -> Instruction:
    in_bounds = p.accept("inbounds")
    p.flags()
    indexing, operands = model.Indexing(p.type(), in_bounds), []
    while p.more():
        operands.append(p.typed_value())
    return Instruction(opcode, model.indexed_type(operands), operands, indexing)


def _phi(p: BodyParser, opcode: str) -> Instruction:
    p.flags()
    type, values, blocks = p.type(), list[Value](), []
    while not values or p.more():
        p.expect("[")
        values.append(p.value(type))
        p.expect(",")
        blocks.append(p.block())
        p.expect("]")
    return Instruction(opcode, type, values, blocks)


def _call(p: BodyParser, opcode: str) -> Instruction:
    if opcode != "call":
        p.expect("call")
    flags = p.flags()
    p.attributes_before_type()
    type = p.type()
    name = p.tokens[-1]
    callee = p.value(p.locals[name].type if name in p.locals else types.pointer(0))
    p.expect("(")
    aligns: list[int] = []
    operands = [callee, *p.list_of(lambda: _argument(p, aligns), ")")]
    result = type.members[0] if type.kind is Kind.FUNCTION else type
    return Instruction("call", result, operands, aligns, flags)


def _argument(p: BodyParser, aligns: list[int]) -> Value:
    type = p.type()
    if type is types.METADATA:
        while p.tokens[-1] not in (",", ")"):
            p.skip()
        aligns.append(1)
        return model.Undefined(type)
    aligns.append(p.attributes_before_value().get("align", 1))
    return p.value(type)


def _ret(p: BodyParser, opcode: str) -> Instruction:
    return Instruction(opcode, VOID, [] if p.accept("void") else [p.typed_value()])


def _br(p: BodyParser, opcode: str) -> Instruction:
    if p.tokens[-1] == "label":
        return Instruction(opcode, VOID, [], [p.label()])
    p.expect("i1")
    condition, targets = p.value(types.I1), []
    for _ in range(2):
        p.expect(",")
        targets.append(p.label())
    return Instruction(opcode, VOID, [condition], targets)


def _switch(p: BodyParser, opcode: str) -> Instruction:
    operands = [p.typed_value()]
    p.expect(",")
    targets = [p.label()]
    p.expect("[")
    while not p.accept("]"):
        operands.append(p.typed_value())
        p.expect(",")
        targets.append(p.label())
    return Instruction(opcode, VOID, operands, targets)


_Parse = Callable[[BodyParser, str], Instruction]
_PARSERS: dict[str, _Parse] = {
    **dict.fromkeys(BINARY, _binary),
    **dict.fromkeys(CASTS, _cast),
    **dict.fromkeys(("icmp", "fcmp"), _compare),
    **dict.fromkeys(("fneg", "freeze"), _plain(1, lambda operands: operands[0].type)),
    **dict.fromkeys(("extractvalue", "insertvalue"), _member),
    **dict.fromkeys(("call", "tail", "musttail", "notail"), _call),
    "select": _plain(3, lambda operands: operands[1].type),
    "extractelement": _plain(2, lambda operands: operands[0].type.scalar),
    "insertelement": _plain(3, lambda operands: operands[0].type),
    "shufflevector": _plain(3, lambda it: it[2].type.with_scalar(it[0].type.scalar)),
    "alloca": _alloca,
    "load": _load,
    "store": _store,
    "atomicrmw": _atomicrmw,
    "cmpxchg": _cmpxchg,
    "fence": lambda p, opcode: Instruction(opcode, VOID, [], p.memory(False)),
    "getelementptr": _getelementptr,
    "phi": _phi,
    "ret": _ret,
    "br": _br,
    "switch": _switch,
    "unreachable": lambda p, opcode: Instruction(opcode, VOID),
}
