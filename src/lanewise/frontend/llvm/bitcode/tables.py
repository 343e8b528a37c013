"""The module's tables of types and attributes, and its blocks of constants."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.frontend.llvm import model, types
from lanewise.frontend.llvm.bitcode import codes
from lanewise.frontend.llvm.bitcode.bitstream import Record
from lanewise.frontend.llvm.bitcode.codes import ConstantCode, TypeCode
from lanewise.frontend.llvm.model import Attributes, Expression, Value
from lanewise.frontend.llvm.types import Kind, Type

FUNCTION_SLOT = 0xFFFFFFFF  # Slot 0 is the result's attributes, and 1 the first parameter's.

_SIMPLE_TYPES: dict[int, Type] = {
    TypeCode.VOID: types.VOID,
    TypeCode.HALF: types.HALF,
    TypeCode.FLOAT: types.FLOAT,
    TypeCode.DOUBLE: types.DOUBLE,
    TypeCode.LABEL: types.LABEL,
    TypeCode.METADATA: types.METADATA,
    TypeCode.TARGET: types.TARGET,
    TypeCode.BFLOAT: types.other("bfloat"),
    TypeCode.FP128: types.other("fp128"),
}


class TypeTable(list[Type]):
    def __init__(self) -> None:
        super().__init__()
        self._pointees: dict[int, int] = {}

    def pointee(self, index: int) -> Type:
        """Where old bitcode names a typed pointer for what it points to."""
        return self[self._pointees.get(index, index)]

    def add(self, record: Record) -> None:
        if record.code not in (TypeCode.COUNT, TypeCode.STRUCT_NAME):
            self.append(self.decode(record.code, record.fields))

    def decode(self, code: int, fields: list[int]) -> Type:
        match code:
            case TypeCode.INTEGER:
                return types.integer(fields[0])
            case TypeCode.POINTER:
                self._pointees[len(self)] = fields[0]
                return types.pointer(fields[1])
            case TypeCode.OPAQUE_POINTER:
                return types.pointer(fields[0])
            case TypeCode.ARRAY:
                return types.array(self[fields[1]], fields[0])
            case TypeCode.VECTOR:
                return types.vector(self[fields[1]], fields[0])
            case TypeCode.STRUCT | TypeCode.NAMED_STRUCT:
                return types.struct(tuple(self[at] for at in fields[1:]), bool(fields[0]))
            case TypeCode.FUNCTION:
                return types.function(self[fields[1]], tuple(self[at] for at in fields[2:]))
        return _SIMPLE_TYPES.get(code, types.OPAQUE)


def attribute_group(fields: Sequence[int], table: TypeTable) -> Attributes:
    """Those that we use. They all come before the first of a kind that we cannot pass over."""
    found: Attributes = {}
    stream = iter(fields)

    def string() -> str:
        return bytes(iter(stream.__next__, 0)).decode(errors="replace")

    for kind in stream:
        if kind in (3, 4):
            key = string()
            found[key] = string() if kind == 4 else ""
        elif kind in (0, 1, 5, 6):
            name = codes.ATTRIBUTES.get(next(stream, 0), "")
            value = next(stream, 0) if kind in (1, 6) else True
            found[name] = table[value] if kind == 6 else value
        else:
            break
    return found


def add_constants(records: list[Record], table: TypeTable, values: list[Value]) -> None:
    """A constant may refer to a later one, so operands are filled in afterwards."""
    type, unresolved = types.I32, []
    for record in records:
        if record.code == ConstantCode.SET_TYPE:
            type = table[record.fields[0]]
            continue
        value, operands = _leaf(record, type), list[int]()
        if value is None:
            value, operands = _compound(record, type, table)
            unresolved.append((value, operands))
        values.append(value)
    for value, operands in unresolved:
        resolved = [values[index] for index in operands]
        if isinstance(value, model.Aggregate):
            value.elements = resolved
        elif isinstance(value, Expression):
            value.operands = resolved


def _leaf(record: Record, type: Type) -> Value | None:
    fields = record.fields
    match record.code:
        case ConstantCode.NULL:
            return model.zero(type)
        case ConstantCode.UNDEF | ConstantCode.POISON:
            return model.Undefined(type)
        case ConstantCode.INTEGER:
            return model.number(type, codes.signed(fields[0]))
        case ConstantCode.WIDE_INTEGER:
            limbs = (codes.signed(field) % 2**64 << 64 * at for at, field in enumerate(fields))
            return model.number(type, sum(limbs))
        case ConstantCode.FLOAT:
            return model.number(type, fields[0])
        case ConstantCode.STRING | ConstantCode.C_STRING:
            return model.Data(type, bytes(fields) + bytes(record.code == ConstantCode.C_STRING))
        case ConstantCode.DATA:
            size = type.members[0].bits // 8
            return model.Data(type, b"".join(field.to_bytes(size, "little") for field in fields))
        case ConstantCode.ASSEMBLY:
            return model.InlineAssembly(type, bytes(fields[3 : 3 + fields[2]]).decode("latin-1"))
    return None


def _compound(record: Record, type: Type, table: TypeTable) -> tuple[Value, list[int]]:
    fields = record.fields
    match record.code:
        case ConstantCode.AGGREGATE:
            return model.Aggregate(type, []), fields
        case ConstantCode.BINARY:
            return Expression(binary_opcode(fields[0], type), type), fields[1:3]
        case ConstantCode.CAST:
            return Expression(codes.CASTS[fields[0]], type), fields[2:3]
        case ConstantCode.SELECT:
            return Expression("select", type), fields
        case ConstantCode.COMPARE:
            opcode = "fcmp" if fields[3] < 32 else "icmp"
            return Expression(opcode, type, (), model.PREDICATES[fields[3]]), fields[1:3]
        case ConstantCode.GEP | ConstantCode.PLAIN_GEP | ConstantCode.IN_BOUNDS_GEP:
            indexing = model.Indexing(table[fields[0]], False)
            first = 3 if record.code == ConstantCode.GEP else 2
            return Expression("getelementptr", type, (), indexing), fields[first::2]
    return Expression(f"constant of kind {record.code}", type), []


def binary_opcode(number: int, type: Type) -> str:
    is_float = type.scalar.kind is not Kind.INTEGER
    return codes.FLOAT_OPCODES[number] if is_float else codes.INTEGER_OPCODES[number]
