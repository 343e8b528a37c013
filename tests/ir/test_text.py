import pytest

from lanewise.errors import InputError, Location
from lanewise.interface import ArrayLayout, Kind, ScalarLayout
from lanewise.ir import ops
from lanewise.ir.text import HEADER, format_module, parse_module
from lanewise.ir.types import B1, B16, B32, B64

EVERYTHING = """\
lanewise-ir 1
interface main workgroup_size=(64, 1, 1) printf_formats=("1:1:4:%d\\n")
binding out pointer offset=0 size=8 layout=array(scalar(float32), -1, 4) writable
binding "a b" value offset=8 size=4 layout=struct((member(n, 0, scalar(uint32))), 4) used=false
binding tex image offset=16 size=32 image=imageshape(d2, arrayed) aliases=(t, u) slot=(0, 1)
binding s sampler offset=48 size=16 preset=sampler(filter=nearest, normalized=false)
flush_denormals
variable $table constant 2 align=2 contents="01ff" location=location(k.cl, line=3)
remark spill none "It spills." "Use less."

function @main()  at k.cl:1
  variable $a private 64
  variable $a.1 private 8 align=8
entry:
  %lane = system[local_id axis=1]  at 2:5
  %out: b64 = load[argument align=8] 0 invariant  at "my header.h":7
  %0: image = resource[2] 0
  %1: b32x4 = image_load[d2 (image, coord, coord)] %0, %lane, 3
  %2 = extract[1] %1
  %3 = address[$a.1]
  jump for.cond
for.cond: unroll=4
  %x = phi entry: 0x3f800000, for.cond: %x.1
  %x.1 = fma %x, 0.1, -inf nnan contract
  %"x.1": b16 = fconvert b64 1e+100
  %4: (b32,b1) = call[@pair] 5
  %5: b1 = extract[1] %4
  %6 = flt %x, nan
  branch %5, for.cond, 0
0:
  fence[workgroup shared=false]
  store[global offset=-4 scope=device volatile] %out, %x, b8 -1, undef
  return

function @pair(b64) -> (b32,b1) noinline
entry:
  %0: b64 = parameter[0]
  return 7, true
"""


def parse_body(body):
    return parse_module(f"{HEADER}\nfunction @main()\n{body}", "t.ir")


def test_everything_round_trips():
    assert format_module(parse_module(EVERYTHING)) == EVERYTHING


def test_the_parsed_objects_are_what_the_text_says():
    module = parse_module(EVERYTHING)
    assert module.interface.bindings[0].layout == ArrayLayout(ScalarLayout("float32"), -1, 4)
    assert module.variables[0].contents == b"\x01\xff"
    phi, fma, convert, call, *_ = module.entry.blocks[1]
    assert (phi.name, fma.name, convert.name, call.name) == ("x", "x", "x.1", "")
    assert fma.args[1].bits == 0x3DCCCCCD
    assert call.attr is module.functions[1] and call.args[0].type is B64
    assert module.entry.entry.first.location == Location("k.cl", 2, 5)


def test_types_and_offsets_may_be_left_out():
    module = parse_module(f"""{HEADER}
        binding n value size=4
        binding out pointer
        function @k()
          %h = fadd b16 1, 2  ; A comment.
          %less = flt %h, 3
          %both = and %less, true
          %w = zext %both
          return""")
    assert [(b.kind, b.offset) for b in module.interface.bindings] == [
        (Kind.VALUE, 0),
        (Kind.POINTER, 8),
    ]
    *values, end = module.entry.entry
    assert [value.type for value in values] == [B16, B1, B1, B32]
    assert values[1].args[1].real == 3.0 and end.op is ops.RETURN


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%a = frob 1", "3:6: unknown op 'frob'"),
        ("%a = iadd %b, 1", "3:11: unknown value '%b'"),
        ("%a = clock\n%a = clock", "4:1: %a is defined twice"),
        ("%a: b7 = clock", "3:5: unknown type 'b7'"),
        ("%a: b8 = iadd 256, 1", "3:15: b8 cannot hold 256"),
        ("%a = load[nowhere] 0", "3:11: expected global or"),
        ("%a = load[global aligned=4] 0", "3:18: unknown field 'aligned'"),
        ("jump there", "3:6: unknown block 'there'"),
        ("%a = iadd 1 2", "3:13: expected the end of the line"),
        ("jump b\nb:\n%p = phi b: 1", "5:1: a phi needs exactly one value"),
    ],
)
def test_errors_name_line_and_column(body, message):
    with pytest.raises(InputError, match=f"t.ir:{message}"):
        parse_body(body)


@pytest.mark.parametrize("text", ["", "function @f()", "lanewise-ir 2\nfunction @f()\nreturn"])
def test_the_header_is_checked(text):
    with pytest.raises(InputError, match=r"must start with|up to version 1"):
        parse_module(text)


def test_cut_text_never_crashes_the_parser():
    refused = 0
    for end in range(0, len(EVERYTHING), 11):
        try:
            parse_module(EVERYTHING[:end])
        except InputError:
            refused += 1
    assert refused > 80
