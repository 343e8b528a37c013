"""How LLVM's types and address spaces map onto ours.

Vectors and aggregates are flattened into parts. An integer of an odd width is held zero-extended
in the next of our widths, and one of more than 64 bits in several parts, the lowest first.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from lanewise.errors import Location, UnsupportedError
from lanewise.frontend.llvm import model, types
from lanewise.frontend.llvm.types import DataLayout, Kind
from lanewise.ir.attributes import Space
from lanewise.ir.types import BY_WIDTH, Type

MAX_PARTS = 1 << 16

_VECTORS = "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
_AMDGCN_LAYOUT = f"e-p:64:64-p3:32:32-p5:32:32-{_VECTORS}-A5"
_AMDGCN_SPACES = {
    0: Space.GENERIC,
    1: Space.GLOBAL,
    3: Space.SHARED,
    4: Space.CONSTANT,
    5: Space.PRIVATE,
}
_SPIR_SPACES = {
    0: Space.PRIVATE,
    1: Space.GLOBAL,
    2: Space.CONSTANT,
    3: Space.SHARED,
    4: Space.GENERIC,
}
_DXIL_SPACES = {0: Space.PRIVATE, 3: Space.SHARED}


@cache
def container(width: int) -> Type:
    return next(type for bits, type in BY_WIDTH.items() if bits >= width)


def limb_widths(width: int) -> list[int]:
    return [min(64, width - start) for start in range(0, width, 64)]


class Shapes:
    def __init__(self, module: model.Module, is_dxil: bool = False) -> None:
        architecture = module.triple.partition("-")[0] or _architecture_of_kernels(module)
        if not is_dxil and architecture not in ("amdgcn", "spir64", "spirv64"):
            raise UnsupportedError(
                f"this LLVM IR is for {module.triple}; build it for amdgcn-amd-amdhsa or spir64",
                Location(module.path),
            )
        is_spir = architecture != "amdgcn"
        self.spaces = _DXIL_SPACES if is_dxil else _SPIR_SPACES if is_spir else _AMDGCN_SPACES
        self.layout = module.layout
        if not module.layout.description:
            self.layout = DataLayout(_VECTORS if is_spir else _AMDGCN_LAYOUT)
        self.code_object_version = _code_object_version(module)
        self._parts: dict[types.Type, tuple[Type, ...]] = {}

    def space(self, pointer: types.Type) -> Space:
        number = pointer.scalar.space
        if number not in self.spaces:
            raise UnsupportedError(f"address space {number} is not supported")
        return self.spaces[number]

    def is_widened(self, scalar: types.Type) -> bool:
        """SPIR's local and private pointers have 64 bits in memory, but 32 in our registers."""
        return scalar.kind is Kind.POINTER and self.layout.bits(scalar) > self.parts(scalar)[0].bits

    def widths(self, type: types.Type) -> list[int]:
        """The bits that count in each part of a number, a pointer or a vector."""
        if type.scalar.kind is Kind.INTEGER:
            return limb_widths(type.scalar.bits) * type.count
        return [part.bits for part in self.parts(type)]

    def parts(self, type: types.Type) -> tuple[Type, ...]:
        found = self._parts.get(type)
        if found is None:
            found = self._parts[type] = self._flatten(type)
        return found

    def _flatten(self, type: types.Type) -> tuple[Type, ...]:
        if type.kind is Kind.POINTER:
            return (self.space(type).pointer,)
        if type.kind in (Kind.STRUCT, Kind.VOID):
            members = [self.parts(member) for member in type.members]
            if sum(map(len, members)) <= MAX_PARTS:
                return tuple(part for member in members for part in member)
        elif type.kind in (Kind.VECTOR, Kind.ARRAY):
            element = self.parts(type.members[0])
            if len(element) * type.count <= MAX_PARTS:
                return element * type.count
        elif 0 < type.bits <= MAX_PARTS:
            return tuple(map(container, limb_widths(type.bits)))
        elif not type.bits:
            raise UnsupportedError(f"a value of type {type} is not supported")
        raise UnsupportedError(f"a value of type {type} has over {MAX_PARTS:,} components or bits")

    def span(self, type: types.Type, indices: Sequence[int]) -> slice:
        """The parts of one member of an aggregate."""
        start = 0
        for index in indices:
            if type.kind is Kind.STRUCT:
                start += sum(len(self.parts(member)) for member in type.members[:index])
            else:
                start += index * len(self.parts(type.members[0]))
            type = type.member(index)
        return slice(start, start + len(self.parts(type)))

    def leaves(self, type: types.Type, offset: int = 0) -> Iterator[tuple[int, types.Type]]:
        """The numbers, pointers and vectors in a type, each with its offset in memory."""
        if type.kind not in (Kind.STRUCT, Kind.ARRAY):
            yield offset, type
            return
        for index in range(type.count if self.layout.size(type) else 0):
            yield from self.leaves(type.member(index), offset + self.layout.offset(type, index))


def _architecture_of_kernels(module: model.Module) -> str:
    is_spir = any("spir_kernel" in function.attributes for function in module.functions)
    return "spir64" if is_spir else "amdgcn"


def _code_object_version(module: model.Module) -> int:
    for flag in module.named_metadata["llvm.module.flags"]:
        match flag:
            case [_, "amdhsa_code_object_version" | "amdgpu_code_object_version", model.Number()]:
                return int(flag[2].bits) // 100
    return 5
