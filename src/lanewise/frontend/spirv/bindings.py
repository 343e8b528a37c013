"""Builds the interface: a binding for each resource, under the name that the source gave it."""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.errors import UnsupportedError
from lanewise.frontend.spirv.declarations import Declarations
from lanewise.frontend.spirv.enums import Decoration, Generator, Storage
from lanewise.frontend.spirv.layouts import layout_of, size_of, with_used_members
from lanewise.frontend.spirv.pointers import BUFFER_ALIGNMENT, Origin, Place, Pointer, flatten
from lanewise.frontend.spirv.types import Form, Type
from lanewise.interface import UNSIZED, Binding, Dimension, ImageShape, Interface, Kind
from lanewise.ir import flags, ops
from lanewise.ir import types as ir
from lanewise.ir.attributes import Resource, Space
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Inst, Value

DESCRIPTOR_CLASSES = (Storage.UNIFORM_CONSTANT, Storage.UNIFORM, Storage.STORAGE_BUFFER)
COUNTER_SUFFIX = "_lanewise_counter"  # The HLSL driver declares a buffer's counter by this name.

_HLSL_GENERATORS = (Generator.SLANG, Generator.DXC)
_OPAQUE_KINDS = {
    Form.IMAGE: Kind.IMAGE,
    Form.SAMPLER: Kind.SAMPLER,
    Form.SAMPLED_IMAGE: Kind.SAMPLED_IMAGE,
}


def descriptor_type(type: Type) -> tuple[Type, int | None]:
    """What each descriptor of a variable is, and how many there are if it is an array."""
    count = None
    while type.form is Form.ARRAY:
        count = UNSIZED if count == UNSIZED or not type.count else (count or 1) * type.count
        type = type.element
    return type, count


class Bindings:
    """Bindings are placed in the order of first use, and the unused ones last."""

    def __init__(self, declared: Declarations, interface: Interface) -> None:
        self.declared = declared
        self.interface = interface
        self.positions: dict[int, int] = {}  # By variable id.
        self.variable_at: list[int] = []
        self.invariant_loads: dict[int, list[Inst]] = {}
        self.read_members: dict[int, set[int]] = {}  # Of each block of constants.
        self.blind_writes: set[Kind] = set()  # Through a handle of unknown origin.

    def binding(self, id: int) -> Binding:
        if id not in self.positions:
            self.positions[id] = len(self.variable_at)
            self.variable_at.append(id)
            self.interface.add(self._describe(id), BUFFER_ALIGNMENT)
        return self.interface.bindings[self.positions[id]]

    def qualifiers(self, id: int) -> frozenset[int]:
        held, _ = descriptor_type(self.declared.variables[id].type)
        return held.qualifiers.union(self.declared.decorations_of(id))

    def origin(self, id: int) -> Origin:
        qualifiers = self.qualifiers(id)
        invariant = not self._may_write(id, self.binding(id))
        return Origin(Place.DESCRIPTOR, Space.BUFFER, True, id, invariant).qualified(qualifiers)

    def handles(self, b: Builder, pointer: Pointer, parts: tuple[ir.Type, ...]) -> list[Value]:
        resource = Resource(self.positions[pointer.origin.variable])
        index = flatten(b, pointer)
        return [b.insert(ops.RESOURCE, part, [index], resource) for part in parts]

    def open_buffer(self, b: Builder, pointer: Pointer) -> Pointer:
        """Step from a block's descriptor into its memory."""
        if pointer.type.form is not Form.STRUCT:
            return pointer
        (base,) = self.handles(b, pointer, (ir.BUFFER,))
        origin = pointer.origin._replace(place=Place.MEMORY)
        return Pointer(origin, pointer.type, base, 0, BUFFER_ALIGNMENT)

    def origin_of_image(self, handle: Value) -> Origin:
        if isinstance(handle, Inst) and handle.op is ops.RESOURCE:
            return self.origin(self.variable_at[handle.attr.binding])
        # It could be any image, so it has the demands of all.
        origin = Origin(Place.DESCRIPTOR, Space.BUFFER, True)
        for id, variable in self.declared.variables.items():
            if variable.storage == Storage.UNIFORM_CONSTANT and not origin.volatile:
                origin = origin.qualified(self.qualifiers(id))
        return origin

    def note_load(self, origin: Origin, load: Inst) -> None:
        if origin.invariant:
            load.flags |= flags.INVARIANT
            self.invariant_loads.setdefault(origin.variable, []).append(load)

    def note_members(self, pointer: Pointer, members: Iterable[int]) -> None:
        """Record a use of some members of what `pointer` points to, if that is a whole block."""
        id = pointer.origin.variable
        if id and descriptor_type(self.declared.variables[id].type)[0] is pointer.type:
            self.read_members.setdefault(id, set()).update(members)

    def note_write(self, origin: Origin, *kinds: Kind) -> None:
        if origin.variable:
            self.binding(origin.variable).writable = True
        else:
            self.blind_writes.update(kinds)

    def finish(self) -> None:
        bindings = self.interface.bindings
        # Vertex attributes follow the variables' bindings.
        for id, binding in zip(self.variable_at, bindings, strict=False):
            binding.writable |= binding.kind in self.blind_writes and self._may_write(id, binding)
            if binding.kind in (Kind.VALUE, Kind.CONSTANT_BUFFER) and id in self.read_members:
                binding.layout = with_used_members(binding.layout, self.read_members[id])
        self._withdraw_promises()
        taken = {binding.name for binding in bindings}
        for id, variable in self.declared.variables.items():
            if id not in self.positions and self._is_resource(variable.storage, variable.type):
                unused = self._describe(id)
                if unused.name not in taken:
                    taken.add(unused.name)
                    unused.used = False
                    self.interface.add(unused, BUFFER_ALIGNMENT)
        self._separate_names()

    def _withdraw_promises(self) -> None:
        """Variables with one slot are views of the same memory, whatever each of them claims."""
        views: dict[object, list[tuple[int, Binding]]] = {}
        for id, binding in zip(self.variable_at, self.interface.bindings, strict=False):
            views.setdefault((binding.slot or id, binding.kind), []).append((id, binding))
        for group in views.values():
            written = any(binding.writable for _, binding in group)
            for id, binding in group:
                binding.restrict &= len(group) == 1
                for load in self.invariant_loads.get(id, ()) if written else ():
                    load.flags &= ~flags.INVARIANT

    def _separate_names(self) -> None:
        """Blocks of one type share its name, and then go by their instances'."""
        names = [binding.name for binding in self.interface.bindings]
        for binding in self.interface.bindings:
            if binding.aliases and names.count(binding.name) > 1:
                binding.name, binding.aliases = binding.aliases[0], ()

    @staticmethod
    def _is_resource(storage: int, type: Type) -> bool:
        held, _ = descriptor_type(type)
        if storage == Storage.UNIFORM_CONSTANT:
            return held.form in _OPAQUE_KINDS
        return storage in DESCRIPTOR_CLASSES or storage == Storage.PUSH_CONSTANT

    def _may_write(self, id: int, binding: Binding) -> bool:
        image = descriptor_type(self.declared.variables[id].type)[0].image
        storage = image.storage if image else binding.kind is Kind.STORAGE_BUFFER
        return storage and Decoration.NON_WRITABLE not in self.qualifiers(id)

    def _describe(self, id: int) -> Binding:
        variable = self.declared.variables[id]
        held, count = descriptor_type(variable.type)
        if not self._is_resource(variable.storage, variable.type):
            what = (
                held.name
                if held.form is Form.UNSUPPORTED
                else "a uniform struct that holds samplers"
            )
            raise UnsupportedError(f"{what} is not supported")
        decorations = self.declared.decorations_of(id)
        binding = Binding("", _kind(variable.storage, held), count=count)
        binding.restrict = Decoration.RESTRICT in self.qualifiers(id)
        if Decoration.BINDING in decorations:
            descriptor_set = decorations.get(Decoration.DESCRIPTOR_SET, [0])[0]
            binding.slot = (descriptor_set, decorations[Decoration.BINDING][0])
        if held.form is Form.STRUCT:
            layout = layout_of(held)
            binding.size = size_of(layout)
            binding.layout = None if held.name.endswith("ByteAddressBuffer") else layout
        elif held.image:
            binding.image = self._shape(held)
        binding.name, *aliases = self._names(id, held) or [_anonymous(binding, id)]
        binding.aliases = tuple(aliases)
        return binding

    def _shape(self, type: Type) -> ImageShape:
        image, texel = type.image, type.element
        assert image is not None
        kind = "float" if texel.form is Form.FLOAT else "int" if texel.signed else "uint"
        # HLSL declares no format. Its compilers fill in the widest for the texel type.
        guessed = self.declared.binary.generator in _HLSL_GENERATORS and "32" in image.format
        format = "" if guessed else image.format
        return ImageShape(image.dimension, image.arrayed, image.multisampled, kind, format)

    def _names(self, id: int, held: Type) -> list[str]:
        name = self.declared.names.get(id, "")
        if self.declared.binary.generator not in _HLSL_GENERATORS:
            return list(dict.fromkeys(filter(None, [held.name, name])))
        name = name.removeprefix("entryPointParams.").removesuffix(".elements")
        if name.endswith(COUNTER_SUFFIX) or name.startswith("counter.var."):
            name = name.removesuffix(COUNTER_SUFFIX).removeprefix("counter.var.") + ".counter"
        return [name] if name else []


def _kind(storage: int, held: Type) -> Kind:
    if held.image and held.image.dimension is Dimension.BUFFER:
        return Kind.TYPED_BUFFER
    if storage == Storage.UNIFORM_CONSTANT:
        return _OPAQUE_KINDS[held.form]
    if storage == Storage.PUSH_CONSTANT:
        return Kind.VALUE
    if storage == Storage.STORAGE_BUFFER or Decoration.BUFFER_BLOCK in held.qualifiers:
        return Kind.STORAGE_BUFFER
    return Kind.CONSTANT_BUFFER


def _anonymous(binding: Binding, id: int) -> str:
    if binding.slot is None:
        return "push_constants" if binding.kind is Kind.VALUE else f"resource{id}"
    descriptor_set, number = binding.slot
    return f"set{descriptor_set}.binding{number}" if descriptor_set else f"binding{number}"
