"""Choosing the executor, the store of translations, progress and Ctrl-C."""

import io
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import lanewise
from lanewise.cli.main import run_command
from lanewise.emulator import choice, progress
from lanewise.emulator.dispatch import Options
from lanewise.emulator.native import compiler, store, team
from lanewise.errors import BindingError, ExecutionError
from tests.support.machine import launch

POINTER = "s_load_dwordx2 s[12:13], s[4:5], 0; v_mov_b32 v1, 0; s_waitcnt 0"
TEXTURED = """#version 450
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) out vec4 colour;
void main() {
    vec2 at = gl_FragCoord.xy / 23.0;
    if (at.x > 1.2 && at.y > 0.5) discard;
    colour = texture(picture, at * at * 3.0) + texelFetch(picture, ivec2(gl_FragCoord), 0);
}
"""


@pytest.fixture
def native_runs(monkeypatch):
    jobs, run = [], team.run
    monkeypatch.setattr(team, "run", lambda job: (jobs.append(job), run(job))[1])
    return jobs


def test_a_small_run_has_every_check_and_a_large_one_is_native(native_runs):
    text, data = f"{POINTER}; global_store_dword v1, v9, s[12:13]", np.zeros(1, np.uint32)
    with pytest.raises(ExecutionError, match="undefined value"):
        launch(text, data, groups=4)
    assert not native_runs
    assert launch(text, data, groups=choice.LARGE_RUN // 32).instructions == 5 * 4096
    assert native_runs


def test_a_long_run_starts_again_natively_from_the_first_memory(native_runs, monkeypatch):
    monkeypatch.setattr(choice, "_TRANSLATING", 1_000_000)
    text = f"""{POINTER}; v_mov_b32 v2, 1; s_mov_b32 s20, 0
        again: global_atomic_add v1, v2, s[12:13]; s_add_u32 s20, s20, 1
        s_cmp_lt_u32 s20, 5000; s_cbranch_scc1 again"""
    total = np.array([7], np.uint32)
    launch(text, total, groups=3)
    assert native_runs and total[0] == 7 + 3 * 32 * 5000


def test_ctrl_c_stops_an_endless_loop_and_progress_is_erased(monkeypatch, request):
    def working():
        return any(isinstance(thread, team._Worker) for thread in threading.enumerate())

    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def flush(self):
            if self.getvalue().endswith("stops it)") and working():
                signal.raise_signal(signal.SIGINT)

    # A job that a shell starts in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        launch("again: s_branch again", groups=4, options=Options(False, 1 << 34, (), "native"))
    assert "running test: 0%" in terminal.getvalue() and terminal.getvalue().endswith("\r\x1b[K")
    assert not working()


def test_translations_are_kept_on_disk_and_damage_is_ignored(own_cache, monkeypatch):
    from tests.support.tracing import natively

    def square():
        return natively([(np.multiply, [np.arange(16), np.arange(16)])])[0][0][15]

    compiled, real = [], compiler._object_code
    monkeypatch.setattr(compiler, "_object_code", lambda text: compiled.append(1) or real(text))
    assert (square(), square(), len(compiled)) == (225, 225, 1)
    (entry,) = own_cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-9] + bytes(range(9)))
    assert (square(), square(), len(compiled)) == (225, 225, 2)
    monkeypatch.setenv("XDG_CACHE_HOME", str(entry))  # No folder can be made in a file.
    assert (square(), len(compiled)) == (225, 3)


def test_the_store_stays_bounded(own_cache, monkeypatch):
    monkeypatch.setattr(store, "_MOST_BYTES", 3000)
    for number in range(8):
        store.keep(f"{number}0", bytes(900))
    assert len(list(own_cache.iterdir())) == 3


@pytest.mark.parametrize("target", ["gfx803", "gfx1100"])
def test_both_executors_draw_the_same(target):
    rng = np.random.default_rng(0)
    levels = [rng.integers(0, 256, (12 >> n, 20 >> n, 4), np.uint8) for n in range(3)]
    picture = lanewise.Image(levels, sampler=lanewise.Sampler(mip_filter="linear"))
    shader = lanewise.compile(TEXTURED, target, stage="fragment", color_formats=["rgba32f"])
    state = {"size": (37, 21), "bindings": {"picture": picture}, "color_formats": ["rgba32f"]}
    native, stepped = (lanewise.render(shader, executor=e, **state) for e in ("native", "numpy"))
    assert native.tobytes() == stepped.tobytes() and len(np.unique(native)) > 1000
    with pytest.raises(BindingError, match="need the numpy executor"):
        lanewise.render(shader, executor="native", output="instructions", **state)
    with pytest.raises(BindingError, match="executor takes one of auto, native, numpy"):
        lanewise.render(shader, executor="gpu", **state)


def test_the_flag_forces_it(tmp_path, native_runs):
    (tmp_path / "a.comp").write_text(
        "#version 450\nlayout(local_size_x = 4) in;\nlayout(binding = 0) buffer B { uint a[]; };\n"
        "void main() { a[gl_LocalInvocationIndex] = 3 * gl_LocalInvocationIndex; }"
    )
    saved = ["--bind", "a=uint32[4]", "--save", f"a={tmp_path / 'a.npy'}"]
    assert run_command(["run", str(tmp_path / "a.comp"), "--executor", "native", *saved]) == 0
    assert native_runs and np.load(tmp_path / "a.npy").tolist() == [0, 3, 6, 9]


def test_compiling_imports_neither_numpy_nor_llvmlite():
    script = "import sys, lanewise; lanewise.compile(sys.argv[1], stage='fragment').binary;"
    script += "sys.exit('numpy' in sys.modules or 'llvmlite' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, TEXTURED]).returncode == 0
