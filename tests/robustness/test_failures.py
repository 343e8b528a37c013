"""Bugs of ours, front ends that crash, kills and full disks."""

import json
import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from lanewise.api.settings import Settings
from lanewise.cli.batch.cache import Cache
from lanewise.cli.batch.job import Job, Outcome, run_job
from lanewise.cli.files import write_files
from lanewise.errors import ToolError
from lanewise.frontend.drivers import process
from lanewise.passes.pipeline import PASSES

KERNEL = "kernel void k(float a<>, out float b<>) { b = a * 3.0f; }"


@pytest.fixture(autouse=True)
def kernel(command):
    Path("k.br").write_text(KERNEL)


def break_pass(monkeypatch, error):
    def run(*_):
        raise error

    monkeypatch.setitem(PASSES, "simplify", replace(PASSES["simplify"], run=run))


def test_a_bug_names_its_pass_and_the_advice_gives_a_reproducer(command, monkeypatch):
    break_pass(monkeypatch, KeyError(7))
    done = command("compile k.br")
    assert done.status == 70
    assert "in the pass 'simplify': KeyError(7)" in done.err
    advice, _, file = done.err.splitlines()[-1].replace("FILE", "k.br").partition(" > ")
    Path(file).write_text(command(advice.replace("lanewise", "")).out)
    Path("k.br").unlink()
    assert command(f"compile {file}") == done


def test_a_bug_in_a_batch_names_its_file_and_is_not_cached(monkeypatch):
    break_pass(monkeypatch, KeyError(7))
    outcome = run_job(Job(Path("k.br"), Settings.of()))
    assert (outcome.is_bug, outcome.is_repeatable) == (True, False)
    assert outcome.messages[0].startswith("k.br: internal error: in the pass 'simplify'")


def test_running_out_of_memory_is_no_bug(command, monkeypatch):
    break_pass(monkeypatch, MemoryError())
    done = command("compile k.br")
    assert (done.status, "out of memory in the pass 'simplify'" in done.err) == (1, True)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("kill -SEGV $$", r"sh crashed \(Segmentation"),
        ("exit 139", r"sh crashed \(exit status 139"),
        ("exec sleep 60", "sh did not finish in 0.5 seconds"),
    ],
)
def test_a_front_end_that_crashes_or_hangs_is_named(monkeypatch, script, message):
    monkeypatch.setattr(process, "TIMEOUT_SECONDS", 0.5 if "sleep" in script else 60)
    with pytest.raises(ToolError, match=message):
        process.run_tool(["sh", "-c", f"ulimit -c 0; {script}"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
def test_a_front_end_cannot_take_all_the_memory():
    done = process.run_tool(["sh", "-c", "read line; ulimit -d"], stdin=b"\n")
    assert int(done.stdout) <= 8 << 20


def test_a_full_disk_leaves_the_old_output(command):
    Path("out.s").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        done = command("compile k.br -o out.s")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (done.status, done.err) == (1, "out.s: error: cannot be written: File too large\n")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {
        "k.br": KERNEL,
        "out.s": "old",
    }


def test_a_kill_while_writing_leaves_the_old_file_and_the_cache_sweeps_up():
    Path("out").write_text("old")
    script = """
import pathlib, resource, signal
from lanewise.cli.files import write_files
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
write_files({pathlib.Path("out"): bytes(1000)})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGXFSZ
    assert Path("out").read_text() == "old"
    assert len(os.listdir()) == 3
    for name in os.listdir():
        os.utime(name, (0, 0))
    Cache(Path()).prune()
    assert sorted(os.listdir()) == ["k.br", "out"]


def test_writers_at_once_never_show_half_a_file():
    cache, key = Cache(Path("cache")), "0" * 64
    outcomes = [Outcome([{"file": letter * 100_000}]) for letter in "abcd"]

    def write_and_read(outcome):
        cache.put(key, outcome)
        write_files({Path("report"): json.dumps(outcome.rows).encode()})
        return cache.get(key), Outcome(json.loads(Path("report").read_bytes()))

    with ThreadPoolExecutor(4) as threads:
        seen = [it for pair in threads.map(write_and_read, outcomes * 25) for it in pair]
    assert all(outcome in outcomes for outcome in seen)
    assert (os.listdir("cache"), cache.problem) == ([f"{key}.json"], None)


def test_a_front_ends_output_on_a_full_disk_is_not_blamed_on_the_source(command, monkeypatch):
    script = ["sh", "-c", r"printf '\003\002#\007' > out.spv"]
    monkeypatch.setattr("lanewise.frontend.drivers.glslang._FLAGS", script[1:])
    monkeypatch.setattr("lanewise.frontend.drivers.glslang._find_glslang", lambda: ("sh", None))
    Path("a.comp").write_text("void main() {}")
    outcome = run_job(Job(Path("a.comp"), Settings.of()))
    assert "is the temporary folder full?" in outcome.messages[0]
    assert not outcome.is_repeatable
