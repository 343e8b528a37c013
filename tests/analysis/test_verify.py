import pytest

from lanewise.analysis.verify import verify_module
from lanewise.errors import InputError, InternalError
from lanewise.ir.text import HEADER, parse_module

DIAMOND = """
  %x = system[local_id]
  %c = ult %x, 3
  branch %c, then, join
then:
  %y = iadd %x, 1
  jump join
join:
  %z = phi entry: %x, then: %y
  return"""


def parse_body(body):
    return parse_module(f"{HEADER}\nfunction @main()\n{body}", "t.ir", locate=True)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%a = iadd 1\nreturn", "needs 2 arguments"),
        ("%a = iadd b16 1, b64 2\nreturn", "needs b16 as argument 1"),
        ("%a: b32 = ult 1, 2\nreturn", "must give b1"),
        ("%a = fadd b8 0x1, b8 0x2\nreturn", "cannot give b8"),
        ("%a = zext 1\nreturn", "cannot make b32 from b32"),
        ("%a = load[global] b32 0\nreturn", "needs b64 as argument 0"),
        ("store[constant] 0, 1\nreturn", "writes to the constant space"),
        ("store[global] 0, true\nreturn", "8 bits or more"),
        ("%a = atomic[shared operation=add] 0, 1, 2\nreturn", "wrong amount of data"),
        ("%a = reduce[isub] 1\nreturn", "cannot fold"),
        ("%a: buffer = resource[0] 0\nreturn", "binding that the interface does not have"),
        ("%a = parameter[0]\nreturn", "no such position"),
        ("return 1", "needs 0 arguments"),
        ("%a = clock", "does not end in a terminator"),
        ("return\nreturn", "follows the end"),
        ("jump entry", "has a predecessor"),
        ("%a = not %b\n%b = not 1\nreturn", "not dominated"),
        (DIAMOND.replace("entry: %x", "entry: %y"), "not dominated"),
        (DIAMOND.replace("return", "%w = not %y\nreturn"), "not dominated"),
    ],
)
def test_bad_text_is_an_input_error_with_its_line(body, message):
    with pytest.raises(InputError, match=message) as caught:
        verify_module(parse_body(body), InputError)
    assert caught.value.location.file == "t.ir"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda entry, then, join: entry.first.users.clear(), "missing from the use list"),
        (lambda entry, then, join: then.first.erase(), "erased or foreign"),
        (lambda entry, then, join: join.first.remove_arg(0), "each of 2 predecessors"),
        (lambda entry, then, join: then.preds.clear(), "one-sided"),
        (lambda entry, then, join: setattr(then.first, "block", join), "broken instruction list"),
        (lambda entry, then, join: setattr(then.first, "attr", 1), "attribute"),
    ],
)
def test_a_damaged_module_is_an_internal_error(damage, message):
    module = parse_body(DIAMOND)
    verify_module(module)
    damage(*module.entry.blocks)
    with pytest.raises(InternalError, match=message):
        verify_module(module)
