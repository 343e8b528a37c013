"""Small programs that between them use everything a code object can hold."""

from lanewise.codeobject.program import Data, HiddenArgument, Input, Kernel, Program
from lanewise.errors import Location
from lanewise.interface import (
    UNSIZED,
    ArrayLayout,
    Binding,
    Dimension,
    ImageShape,
    Interface,
    Kind,
    Member,
    Sampler,
    ScalarLayout,
    StructLayout,
)
from lanewise.isa.instruction import Label
from lanewise.isa.parse import parse_instruction
from lanewise.isa.targets import TARGETS

CODE = """
main:
    s_getpc_b64 s[4:5]
.Lhere:
    s_add_u32 s4, s4, table-.Lhere+4
    s_addc_u32 s5, s5, (table-.Lhere+4)>>32
.Lloop:
    v_add_f32 v1, 0.3, v0
    s_cbranch_scc1 .Lloop
    s_cbranch_execz .Lend
    v_mov_b32 v2, v1
.Lend:
    s_endpgm
helper:
    s_setpc_b64 s[30:31]
second:
    s_endpgm
"""


def code(text, target, wave):
    lines = [line.strip() for line in text.strip().splitlines()]
    return [
        Label(line[:-1]) if line.endswith(":") else parse_instruction(line, target, wave)
        for line in lines
    ]


def interface():
    floats = ArrayLayout(ScalarLayout("float32"), UNSIZED, 4)
    members = (Member("y", 0, ScalarLayout("int32")), Member("data", 4, floats, used=False))
    result = Interface("main", workgroup_size=(8, 8, 1), printf_formats=['1:1:4:"%d"; // é\n'])
    result.add(Binding("n", Kind.VALUE, size=4, layout=ScalarLayout("uint32")))
    result.add(Binding("true", Kind.POINTER, layout=floats, writable=True, restrict=True))
    result.add(Binding("a: #b", Kind.STORAGE_BUFFER, layout=StructLayout(members, 4), slot=(0, 3)))
    result.add(Binding("1", Kind.IMAGE, count=UNSIZED, image=ImageShape(Dimension.D2, True)))
    result.add(Binding("", Kind.SAMPLER, preset=Sampler(filter="nearest"), aliases=("no", "0x1")))
    result.add(Binding("tile", Kind.LOCAL_POINTER, used=False))
    result.add(Binding("printf", Kind.PRINTF))
    return result


def sample(chip="gfx1030", wave=None):
    target = TARGETS[chip]
    wave = wave or target.default_wave
    items = code(CODE, target, wave)
    items[6].location = Location('dir/a "b".hlsl', 12, 3)
    main = Kernel("main", interface(), wave, vgprs=37, sgprs=41, uses_vcc=True, lds_bytes=1024)
    main.spilled_vgprs, main.scratch_bytes, main.local_id_dimensions = 2, 16, 2
    main.inputs = frozenset({Input.ARGUMENT_POINTER, Input.DISPATCH_POINTER, Input.GROUP_ID_Y})
    main.hidden_arguments = [HiddenArgument("hidden_block_count_x", 128, 4)]
    second = Kernel("second", Interface("second"), wave, flush_denormals=True)
    data = [Data("table", bytes(range(22)), 16), Data("zeros", bytes(41), 8)]
    return Program(target, items, [main, second], data)
