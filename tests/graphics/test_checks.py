"""The emulator's checks on graphics waves, each shown to fire by damaging a good listing."""

import re

import pytest

import lanewise
from lanewise.cli.main import run_command
from tests.support.drawing import fragment, vertex

PIXEL = fragment("o = vec4(uv, p);", "layout(location = 0) in vec2 uv;")
VERTEX = vertex("uv = position.xy;", "layout(location = 0) out vec2 uv;")


@pytest.mark.parametrize(
    ("source", "target", "pattern", "replacement", "message"),
    [
        (PIXEL, "gfx1030", r"\bexp .*", "", "no export marked done"),
        (PIXEL, "gfx1030", r"(exp .*) vm", r"\1", "needs vm"),
        (PIXEL, "gfx1030", r"exp .*", r"\g<0>\n\g<0>", "follows the one that was marked done"),
        (PIXEL, "gfx1030", r"exp mrt0", "exp pos0", "nothing is set up"),
        (PIXEL, "gfx900", r"(exp mrt0 (v\d+).*)", r"\1\nv_mov_b32 \2, 0", r"needs expcnt\(0\)"),
        (PIXEL, "gfx1030", r"exp mrt0 v\d+", "exp mrt0 v7", r"v7 is exported.*pixel \(0, 0\)"),
        (PIXEL, "gfx1030", r"(s_mov_b32 m0), \w+", r"\1, 0", "M0 does not hold"),
        (PIXEL, "gfx1030", r"attr0", "attr1", "attr1 is not among"),
        (PIXEL, "gfx1100", r"s_waitcnt expcnt.*|wait_exp:\d", "", None),
        (VERTEX, "gfx1030", r"exp param0.*", "", "vertex 0: an export is missing"),
        (VERTEX, "gfx1100", r"exp prim.*", "", "passed its primitive on"),
    ],
    ids=lambda value: "" if value in (PIXEL, VERTEX) else None,
)
def test_damage_is_reported(tmp_path, source, target, pattern, replacement, message):
    def draw(listing):
        (tmp_path / "a.s").write_text(listing)
        assert run_command(["asm", str(tmp_path / "a.s"), "-o", str(tmp_path / "a.co")]) == 0
        shader = lanewise.load(tmp_path / "a.co")
        stages = (shader, None) if source is PIXEL else (PIXEL, shader)
        bindings = {} if source is PIXEL else {"position": [[0.0, 0, 0, 1]] * 3}
        lanewise.render(*stages, (4, 4), bindings, target=target, color_formats=["rgba32f"])

    listing = lanewise.compile(source, target, color_formats=["rgba32f"]).isa
    draw(listing)
    damaged = re.sub(pattern, replacement, listing)
    if message is None:
        damaged = re.sub(r"v_interp_p\w+ .*", r"\g<0> wait_exp:7", damaged)
    with pytest.raises(lanewise.ExecutionError, match=message or "missing wait.*lds_param_load"):
        draw(damaged)
