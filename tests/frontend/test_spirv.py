"""The SPIR-V reader: what it tells the optimiser, rarer instructions, and damaged modules."""

import random
import subprocess
import sys
from array import array
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise import InputError, UnsupportedError, frontend
from lanewise.ir import flags, ops
from lanewise.ir.attributes import Scope, Space
from lanewise.ir.nodes import LoopHint
from lanewise.ir.text import format_module
from tests.support.shaders import glsl

SOURCE = glsl(
    """
    layout(binding = 0) readonly restrict buffer Source { vec4 source[]; };
    layout(binding = 1) readonly buffer View { float view[]; };
    layout(binding = 1) buffer Target { float header; double wide; float target[]; };
    layout(binding = 2) coherent buffer Flag { float flag; };
    layout(binding = 3) buffer Spare { float spare; };
    layout(push_constant) uniform Push { float ignored; float scale; };
    layout(constant_id = 0) const uint COUNT = 1;
    const float TABLE[6] = float[](1, 2, 3, 5, 8, 13);
    float never_called() { return spare; }""",
    """
    precise float exact = source[i].z * scale;
    target[i] = exact + view[i] - flag + TABLE[i];
    wide /= wide + COUNT;
    groupMemoryBarrier();
    barrier();""",
)
TEMPLATE = """
    OpCapability Shader
    {capability}
    %std = OpExtInstImport "GLSL.std.450"
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %data %shared
    OpExecutionMode %main LocalSize 1 1 1
    {annotations}
    OpDecorate %Words ArrayStride 4
    OpDecorate %Block Block
    OpMemberDecorate %Block 0 Offset 0
    OpDecorate %data DescriptorSet 0
    OpDecorate %data Binding 3
    %void = OpTypeVoid
    %bool = OpTypeBool
    %Main = OpTypeFunction %void
    %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %vec2 = OpTypeVector %float 2
    %Pair = OpTypeStruct %float %float
    %Words = OpTypeRuntimeArray %float
    %Block = OpTypeStruct %Words
    %BlockPointer = OpTypePointer StorageBuffer %Block
    %Pointer = OpTypePointer StorageBuffer %float
    %SharedPointer = OpTypePointer Workgroup %float
    %0 = OpConstant %uint 0
    %1 = OpConstant %uint 1
    %zero = OpConstantNull %float
    %data = OpVariable %BlockPointer StorageBuffer
    %shared = OpVariable %SharedPointer Workgroup %zero
    %main = OpFunction %void None %Main
    %entry = OpLabel
    %first = OpAccessChain %Pointer %data %0 %0
    %second = OpAccessChain %Pointer %data %0 %1
    %x = OpLoad %float %first
    %y = OpLoad %float %second
    {body}
    OpStore %first %result
    OpReturn
    OpFunctionEnd
"""


@cache
def spirv():
    return frontend.open_source(SOURCE).unit.spirv.code


@pytest.fixture(scope="module")
def module():
    return frontend.translate(spirv())


def assemble(body, annotations="", capability=""):
    text = TEMPLATE.format(body=body, annotations=annotations, capability=capability)
    command = [Path(sys.executable).with_name("spirv-as"), "--target-env", "spv1.5", "-o", "-", "-"]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout


def instructions(module, *wanted):
    return [inst for inst in module.entry.instructions() if inst.op in wanted]


def load_from(module, name):
    for load in instructions(module, ops.LOAD):
        base = load.args[0].args[0] if load.args[0].op is ops.PTRADD else load.args[0]
        if base.op is ops.RESOURCE and module.interface.bindings[base.attr.binding].name == name:
            return load
    raise LookupError(name)


def test_bindings_say_how_they_are_used(module):
    bindings = {binding.name: binding for binding in module.interface.bindings}
    assert [name for name, binding in bindings.items() if binding.writable] == ["Target"]
    assert [name for name, binding in bindings.items() if binding.restrict] == ["Source"]
    assert [name for name, binding in bindings.items() if not binding.used] == ["Spare"]
    assert [member.used for member in bindings["Push"].layout.members] == [False, True]
    assert len(module.functions) == 1


def test_only_memory_that_nothing_writes_is_invariant(module):
    assert load_from(module, "Source").flags & flags.INVARIANT
    assert not load_from(module, "View").flags & flags.INVARIANT
    assert load_from(module, "Flag").attr.scope is Scope.DEVICE


def test_constant_parts_of_an_address_become_its_offset(module):
    access = load_from(module, "Source").attr
    assert (access.offset, access.align) == (8, 8)


def test_a_constant_table_is_not_copied(module):
    (table,) = module.variables
    assert table.space is Space.CONSTANT
    assert table.contents == np.float32([1, 2, 3, 5, 8, 13]).tobytes()


def test_float_rules(module):
    (product,), (difference,), (quotient,) = (
        instructions(module, op) for op in (ops.FMUL, ops.FSUB, ops.FDIV)
    )
    assert module.flush_denormals and difference.flags == flags.FAST_MATH
    assert not product.flags & (flags.CONTRACT | flags.REASSOCIATE | flags.NO_NAN)
    assert not quotient.flags & (flags.RECIPROCAL | flags.APPROXIMATE | flags.FEW_ULP)


def test_a_barrier_lies_between_a_release_and_an_acquire(module):
    alone, before, barrier, after = instructions(module, ops.FENCE, ops.BARRIER)
    assert alone.attr.device and alone.attr.scope is Scope.WORKGROUP
    assert barrier.op is ops.BARRIER and not before.attr.device
    assert (before.attr.release, before.attr.acquire) == (True, False)
    assert (after.attr.release, after.attr.acquire) == (False, True)


def test_loop_controls_become_hints():
    loops = "".join(f"[{hint}] for (uint k = 0; k < 4; k++) d[k]++;" for hint in ("loop", "unroll"))
    module = frontend.translate(
        f"RWBuffer<uint> d; [numthreads(1, 1, 1)] void main() {{ {loops} }}"
    )
    hints = [block.loop_hint for block in module.entry.blocks if block.loop_hint]
    assert hints == [LoopHint(1), LoopHint(0)]


@pytest.mark.parametrize("setting", [-1, 2**32, 1.5, "many"])
def test_a_specialization_must_fit_its_type(setting):
    with pytest.raises(InputError, match="COUNT has type uint"):
        frontend.translate(spirv(), frontend.SourceOptions(specialization={"COUNT": setting}))


def test_big_endian_words_give_the_same_module(module):
    words = array("I", spirv())
    words.byteswap()
    assert format_module(frontend.translate(words.tobytes())) == format_module(module)


def test_every_truncation_is_reported():
    for length in range(4, len(spirv()), 37):
        with pytest.raises(InputError, match="truncated"):
            frontend.translate(spirv()[:length])


def test_damage_never_ends_in_a_traceback():
    generator, refused = random.Random(5), 0
    for _ in range(200):
        words = array("I", spirv())
        at = generator.randrange(len(words) // 3, len(words))
        words[at] = generator.choice(
            [generator.randrange(90), words[at] ^ 1 << generator.randrange(32)]
        )
        refused += 1
        with suppress(InputError):
            frontend.translate(words.tobytes())
            refused -= 1
    assert refused > 50


@pytest.mark.parametrize(
    ("body", "capability", "message"),
    [
        ("OpEmitVertex", "", "OpEmitVertex is not supported"),
        ("", "OpCapability RayQueryKHR", "capability RayQueryKHR"),
    ],
)
def test_what_is_unsupported_is_named(body, capability, message):
    with pytest.raises(UnsupportedError, match=message):
        frontend.translate(assemble(body, capability=capability))


SELECTED_POINTER = """
    %less = OpFOrdLessThan %bool %x %y
    %larger = OpSelect %Pointer %less %second %first
    %result = OpLoad %float %larger"""
WHOLE_PART = """
    %parts = OpExtInst %Pair %std ModfStruct %x
    %result = OpCompositeExtract %float %parts 1"""
DYNAMIC_INSERT = """
    %index = OpConvertFToU %uint %y
    %both = OpCompositeConstruct %vec2 %x %x
    %changed = OpVectorInsertDynamic %vec2 %both %zero %index
    %result = OpVectorExtractDynamic %float %changed %1"""
PRESERVE_DENORMALS = "OpExecutionMode %main DenormPreserve 32"


@pytest.mark.parametrize(
    ("body", "annotations", "x", "y", "expected"),
    [
        (SELECTED_POINTER, "", 1, 2, 2),
        (WHOLE_PART, "", -2.5, 0, -2),
        (DYNAMIC_INSERT, "", 7, 1, 0),
        ("OpCopyMemory %second %shared\n%result = OpLoad %float %second", "", 1, 2, 0),
        ("%result = OpDPdx %float %x", "", 3, 0, 0),
        ("%result = OpFRem %float %x %y", "", -7, 4, -3),
        ("%result = OpQuantizeToF16 %float %x", "", 1.0001, 0, 1),
        ("%result = OpExtInst %float %std NClamp %x %zero %y", "", np.nan, 2, 0),
        ("%result = OpFMul %float %x %y", "", 2.0**-100, 2.0**-40, 0),
        ("%result = OpFMul %float %x %y", PRESERVE_DENORMALS, 2.0**-100, 2.0**-40, 2.0**-140),
    ],
)
def test_instructions_that_glslang_does_not_emit(tmp_path, body, annotations, x, y, expected):
    path, data = tmp_path / "shader.spv", np.float32([x, y])
    path.write_bytes(assemble(body, annotations))
    lanewise.compile(path).run({"binding3": data})
    assert data[0] == expected
