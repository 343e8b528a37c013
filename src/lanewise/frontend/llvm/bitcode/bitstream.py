"""LLVM's bitstream container: nested blocks of records, with abbreviations."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.errors import InputError, Location

_END_BLOCK, _ENTER_BLOCK, _DEFINE_ABBREVIATION, _UNABBREVIATED = range(4)
_LITERAL, _FIXED, _VARIABLE, _ARRAY, _CHAR6, _BLOB = range(6)
_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
_BLOCK_INFO, _SET_BLOCK_ID = 0, 1
_WINDOW_BYTES = 32

_Abbreviation = list[tuple[int, int]]  # The encoding of each field, with its width or value.


class Record(NamedTuple):
    code: int
    fields: list[int]
    position: int  # In bits.
    blob: bytes = b""

    def text(self, start: int = 0) -> str:
        return bytes(self.fields[start:]).decode(errors="replace")


class Block(NamedTuple):
    """A block that has not been read yet. Its extent is in bits."""

    id: int
    code_width: int
    start: int
    end: int


class Bitstream:
    def __init__(self, data: bytes, path: str, base: int = 0) -> None:
        """`base` is where `data` lies in the file."""
        self.data = data
        self.path = path
        self.base = base
        self._position = 0
        self._end = 0
        self._shared: dict[int, list[_Abbreviation]] = {}

    def damaged(self, cause: str, position: int) -> InputError:
        offset = self.base + position // 8
        return InputError(f"the bitcode is damaged at byte {offset}: {cause}", Location(self.path))

    def top_level(self) -> list[Block]:
        """The blocks after the magic number."""
        self._position, self._end, blocks = 32, 8 * len(self.data), []
        while self._position + 64 < self._end and self._fixed(2) == _ENTER_BLOCK:
            blocks.append(self._skip_block())
        return blocks

    def read(self, block: Block) -> list[Record | Block]:
        """All that lies directly in `block`."""
        self._position, self._end = block.start, block.end
        abbreviations = list(self._shared.get(block.id, ()))
        entries: list[Record | Block] = []
        while True:
            position = self._position
            code = self._fixed(block.code_width)
            if code == _END_BLOCK:
                return entries
            if code == _UNABBREVIATED:
                code, count = self._variables(6, 2)
                fields = self._variables(6, count)
                entries.append(Record(code, fields, position))
                if block.id == _BLOCK_INFO and code == _SET_BLOCK_ID and fields:
                    abbreviations = self._shared.setdefault(fields[0], [])
            elif code == _DEFINE_ABBREVIATION:
                abbreviations.append(self._abbreviation())
            elif code == _ENTER_BLOCK:
                entries.append(self._nested(block))
            elif code - 4 < len(abbreviations):
                entries.append(self._abbreviated(abbreviations[code - 4], position))
            else:
                raise self.damaged(f"abbreviation {code} is not defined", position)

    def records(self, block: Block) -> list[Record]:
        return [entry for entry in self.read(block) if isinstance(entry, Record)]

    def lengths(self, count: int) -> list[int]:
        """Read the whole data as a bare run of 6-bit variable-width numbers."""
        self._position, self._end = 0, 8 * len(self.data)
        return self._variables(6, count)

    def _nested(self, parent: Block) -> Block:
        block = self._skip_block()
        if block.id == _BLOCK_INFO and parent.id != _BLOCK_INFO:
            self.read(block)
            self._position, self._end = block.end, parent.end
        return block

    def _skip_block(self) -> Block:
        (id,), (code_width,) = self._variables(8, 1), self._variables(4, 1)
        self._position += -self._position % 32
        words = self._fixed(32)
        block = Block(id, code_width, self._position, self._position + 32 * words)
        if block.end > self._end or not 0 < code_width <= 32:
            raise self.damaged("a block is cut short", block.start)
        self._position = block.end
        return block

    def _advance(self, position: int) -> None:
        if position > self._end:
            raise self.damaged("a record runs past the end of its block", self._position)
        self._position = position

    def _fixed(self, width: int) -> int:
        start = self._position
        self._advance(start + width)
        window = int.from_bytes(self.data[start >> 3 : (start >> 3) + 9], "little")
        return window >> (start & 7) & (1 << width) - 1

    def _variables(self, width: int, count: int) -> list[int]:
        """Numbers made of chunks whose top bit says that another follows."""
        position, data, numbers = self._position, self.data, list[int]()
        self._advance(position + count * width)
        more = 1 << width - 1
        window = held = value = shift = 0
        while count:
            if held < width:
                start = position >> 3
                window = int.from_bytes(data[start : start + _WINDOW_BYTES], "little")
                window, held = window >> (position & 7), 8 * _WINDOW_BYTES - (position & 7)
            value |= (window & more - 1) << shift
            if not window & more:
                numbers.append(value)
                value, shift, count = 0, 0, count - 1
            elif (shift := shift + width - 1) > 64:
                raise self.damaged("a number has more than 64 bits", position)
            window, held, position = window >> width, held - width, position + width
        self._advance(position)
        return numbers

    def _abbreviation(self) -> _Abbreviation:
        fields = []
        for _ in range(self._variables(5, 1)[0]):
            if self._fixed(1):
                fields.append((_LITERAL, self._variables(8, 1)[0]))
                continue
            encoding = self._fixed(3)
            width = self._variables(5, 1)[0] if encoding in (_FIXED, _VARIABLE) else 6
            if not _FIXED <= encoding <= _BLOB or width > 32:
                raise self.damaged("an abbreviation has an unknown encoding", self._position)
            fields.append((encoding, width) if width else (_LITERAL, 0))
        return fields

    def _scalar(self, encoding: int, parameter: int) -> int:
        if encoding == _LITERAL:
            return parameter
        if encoding == _VARIABLE:
            return self._variables(parameter, 1)[0]
        return _CHARACTERS[self._fixed(6)] if encoding == _CHAR6 else self._fixed(parameter)

    def _abbreviated(self, abbreviation: _Abbreviation, position: int) -> Record:
        fields: list[int] = []
        blob = b""
        for encoding, parameter in abbreviation:
            if encoding not in (_ARRAY, _BLOB):
                fields.append(self._scalar(encoding, parameter))
                continue
            (count,) = self._variables(6, 1)
            if count > self._end - self._position:
                raise self.damaged("an array is longer than its block", position)
            if encoding == _ARRAY:
                fields += [self._scalar(*abbreviation[-1]) for _ in range(count)]
            else:
                start = -(-self._position // 32) * 4
                blob = self.data[start : start + count]
                self._advance(8 * (start + count + -count % 4))
            break
        if not fields:
            raise self.damaged("a record has no code", position)
        return Record(fields[0], fields[1:], position, blob)
