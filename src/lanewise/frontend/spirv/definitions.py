"""Reads a module's types, constants and global variables.

They come in one pass, because an array's length may be any specialization constant expression.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.spirv import types
from lanewise.frontend.spirv.binary import invalid
from lanewise.frontend.spirv.context import EXPRESSIONS, Context, Program
from lanewise.frontend.spirv.declarations import Declarations, GlobalVariable
from lanewise.frontend.spirv.enums import IMAGE_FORMATS, Decoration, Storage
from lanewise.frontend.spirv.opcodes import OPCODE_NAMES
from lanewise.frontend.spirv.types import Form, Image, Type
from lanewise.interface import Dimension, Interface
from lanewise.ir import types as ir
from lanewise.ir.nodes import Const, Function, Module, Value, const, float_const, undef

Setting = bool | int | float | str

_DIMENSIONS = dict(enumerate(map(Dimension, ("1d", "2d", "3d", "cube", "2d", "buffer", "2d"))))
_RECTANGLE, _ATTACHMENT = 4, 6
_DEBUG_SOURCE = 35
_TRUTH = {"true": 1, "false": 0, "1": 1, "0": 0}


def read_definitions(module: Declarations, settings: Mapping[int | str, Setting]) -> None:
    constants = _Constants(module, settings)
    for name, operands in module.binary.preamble:
        if name == "TypeForwardPointer":
            module.types[operands[0]] = _pointer_to(operands[1])
        elif name in _TYPES:
            module.types[operands[0]] = _TYPES[name](module, *operands)
        elif name.startswith("Type"):
            module.types[operands[0]] = Type(Form.UNSUPPORTED, f"Op{name}")
        elif name.startswith(("Constant", "SpecConstant", "Undef")):
            constants.define(name, *operands)
        elif name == "Variable":
            pointer, id, storage, *initializer = operands
            module.type_of[id] = module.types[pointer]
            held = module.types[pointer].element
            module.variables[id] = GlobalVariable(held, storage, next(iter(initializer), None))
        elif name == "ExtInst" and operands[3] == _DEBUG_SOURCE and operands[4] in module.strings:
            module.strings[operands[1]] = module.strings[operands[4]]
    constants.check_all_set()


def _integer(module: Declarations, id: int, bits: int, signed: int) -> Type:
    if bits not in (8, 16, 32, 64):
        return Type(Form.UNSUPPORTED, f"a {bits}-bit integer")
    made = types.simple(Form.INT, ir.BY_WIDTH[bits])
    made.signed = bool(signed)
    return made


def _float(module: Declarations, id: int, bits: int, *encoding: int) -> Type:
    if encoding or bits not in (16, 32, 64):
        return Type(Form.UNSUPPORTED, f"a {bits}-bit float that is not IEEE's")
    return types.simple(Form.FLOAT, ir.BY_WIDTH[bits])


def _vector(module: Declarations, id: int, element: int, count: int) -> Type:
    if not 0 < count <= 16:
        raise invalid(f"a vector has {count} components")
    return types.sequence(Form.VECTOR, module.types[element], count)


def _matrix(module: Declarations, id: int, column: int, count: int) -> Type:
    if not 0 < count <= 4:
        raise invalid(f"a matrix has {count} columns")
    return types.sequence(Form.MATRIX, module.types[column], count)


def _array(module: Declarations, id: int, element: int, length: int | None = None) -> Type:
    count = 0 if length is None else module.integer(length)
    return types.sequence(Form.ARRAY, module.types[element], count, _stride(module, id))


def _stride(module: Declarations, id: int) -> int | None:
    stride = module.decorations_of(id).get(Decoration.ARRAY_STRIDE)
    return stride[0] if stride else None


def _struct(module: Declarations, id: int, *member_types: int) -> Type:
    each = [module.decorations_of((id, index)) for index in range(len(member_types))]
    members = [
        (module.names.get((id, index), ""), module.types[member], each[index])
        for index, member in enumerate(member_types)
    ]
    made = types.struct(module.names.get(id, ""), members)
    # A promise counts if every member makes it, and a demand if any member does.
    promises = (Decoration.NON_WRITABLE, Decoration.RESTRICT)
    demands = (Decoration.COHERENT, Decoration.VOLATILE)
    made.qualifiers = frozenset(module.decorations_of(id)).union(
        (promise for promise in promises if all(promise in found for found in each)),
        (demand for demand in demands if any(demand in found for found in each)),
    )
    return made


def _pointer_to(storage: int) -> Type:
    part = {
        Storage.PHYSICAL.value: ir.B64,
        Storage.UNIFORM.value: ir.BUFFER,
        Storage.STORAGE_BUFFER.value: ir.BUFFER,
    }.get(storage, ir.B32)
    made = types.simple(Form.POINTER, part)
    made.storage = storage
    return made


def _pointer(module: Declarations, id: int, storage: int, pointee: int) -> Type:
    made = module.types.get(id) or _pointer_to(storage)
    made.inner, made.stride = module.types[pointee], _stride(module, id)
    return made


def _image(module: Declarations, id: int, texel: int, dimension: int, *traits: int) -> Type:
    _, arrayed, multisampled, sampled, format = traits[:5]
    if dimension not in _DIMENSIONS:
        return Type(Form.UNSUPPORTED, "a tile image")
    shape = _DIMENSIONS[dimension]
    handle = ir.BUFFER if shape is Dimension.BUFFER else ir.IMAGE
    made = types.simple(Form.IMAGE, handle, inner=module.types[texel])
    format_name = IMAGE_FORMATS.get(format, "")
    made.image = Image(
        shape,
        bool(arrayed),
        bool(multisampled),
        sampled == 2 and dimension != _ATTACHMENT,
        format_name,
        dimension == _RECTANGLE,
        dimension == _ATTACHMENT,
    )
    return made


def _sampled_image(module: Declarations, id: int, image_type: int) -> Type:
    image = module.types[image_type]
    if image.parts != (ir.IMAGE,):
        return image  # A texel buffer has no use for a sampler.
    made = types.simple(Form.SAMPLED_IMAGE, ir.IMAGE, ir.SAMPLER, inner=image.inner)
    made.image = image.image
    return made


_TYPES: dict[str, Callable[..., Type]] = {
    "TypeVoid": lambda *_: Type(Form.VOID),
    "TypeBool": lambda *_: types.simple(Form.BOOL, ir.B1),
    "TypeSampler": lambda *_: types.simple(Form.SAMPLER, ir.SAMPLER),
    "TypeInt": _integer,
    "TypeFloat": _float,
    "TypeVector": _vector,
    "TypeMatrix": _matrix,
    "TypeArray": _array,
    "TypeRuntimeArray": _array,
    "TypeStruct": _struct,
    "TypePointer": _pointer,
    "TypeImage": _image,
    "TypeSampledImage": _sampled_image,
}


class _Constants:
    def __init__(self, module: Declarations, settings: Mapping[int | str, Setting]) -> None:
        self.module = module
        self.unset = {str(key): value for key, value in settings.items()}
        self.settings = dict(self.unset)
        self.known: list[str] = []
        # Expressions run through the ordinary handlers, whose builder folds them.
        self.context = Context(Program(module, Module(Interface(""))), Function(""))
        self.context.values, self.context.type_of = module.constants, module.type_of

    def define(self, name: str, type_id: int, id: int, *operands: int) -> None:
        type = self.module.type_of[id] = self.module.types[type_id]
        if type.scalars > types.MAX_SCALARS or type.scalar.form is Form.UNSUPPORTED:
            return  # It is refused if a function uses it.
        setting = self._setting(id, type)
        kind = name.removeprefix("Spec").removeprefix("Constant")
        values: list[Value] = [setting] if setting else self._values(kind, type, list(operands))
        if len(values) != type.scalars:
            raise invalid(f"constant %{id} does not fit its type")
        self.module.constants[id] = values

    def check_all_set(self) -> None:
        if self.unset:
            known = f"; it has {', '.join(self.known)}" if self.known else ""
            raise InputError(f"there is no specialization constant {next(iter(self.unset))}{known}")

    def _values(self, kind: str, type: Type, operands: list[int]) -> list[Value]:
        constants = self.module.constants
        match kind:
            case "":
                return [const(type.number, sum(w << 32 * i for i, w in enumerate(operands)))]
            case "True" | "False":
                return [const(ir.B1, kind == "True")]
            case "Composite":
                return [value for part in operands for value in constants[part]]
            case "CompositeReplicateEXT":
                return constants[operands[0]] * (type.count or len(type.fields))
            case "Null":
                return [undef(t) if t in ir.HANDLES else const(t, 0) for t in type.leaves]
            case "Undef":
                return [undef(leaf) for leaf in type.leaves]
            case "Op":
                return self._evaluate(OPCODE_NAMES[operands[0]], type, operands[1:])
        raise UnsupportedError(f"OpConstant{kind} is not supported")

    def _evaluate(self, name: str, type: Type, operands: list[int]) -> list[Value]:
        values = EXPRESSIONS[name](self.context, type, operands)
        if not isinstance(values, list):
            raise UnsupportedError(f"Op{name} is not supported in a constant")
        return [value if isinstance(value, Const) else undef(value.type) for value in values]

    def _setting(self, id: int, type: Type) -> Const | None:
        number = self.module.decorations_of(id).get(Decoration.SPEC_ID)
        if not number:
            return None
        name = self.module.names.get(id)
        self.known.append(f"{name} ({number[0]})" if name else str(number[0]))
        for key in (str(number[0]), name):
            if key in self.settings:
                self.unset.pop(key, None)
                return _parse_setting(key, self.settings[key], type)
        return None


def _parse_setting(key: str, setting: Setting, type: Type) -> Const:
    text = str(int(setting) if isinstance(setting, bool) else setting).strip().lower()
    number = type.number
    try:
        if type.form is Form.FLOAT:
            return float_const(number, float(text))
        value = _TRUTH[text] if type.form is Form.BOOL else int(text, 0)
    except (KeyError, ValueError):
        value = None
    lowest = -(1 << number.bits - 1) if type.signed else 0
    if value is None or not lowest <= value <= lowest + number.mask:
        kind = "uint" if type.form is Form.INT and not type.signed else type.form.name.lower()
        raise InputError(f"specialization constant {key} has type {kind}, and cannot be {setting}")
    return const(number, value)
