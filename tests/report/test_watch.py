import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from lanewise.api.settings import Settings
from lanewise.cli.batch.cache import fingerprint
from lanewise.cli.batch.job import Job, run_job
from lanewise.cli.batch.plan import plan_jobs
from lanewise.cli.watch import Watch

SHADER = """#version 450
#extension GL_GOOGLE_include_directive : require
#include "by.h"
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint n; };
layout(binding = 0) buffer Data { uint data[]; };
void main() { data[gl_GlobalInvocationID.x] %= BY; }
"""


@pytest.fixture(autouse=True)
def tree(command):
    Path("a.comp").write_text(SHADER)
    Path("by.h").write_text("#define BY n\n")


def save_by_rename(name, text):
    Path("draft~").write_text(text)
    os.replace("draft~", name)


@pytest.fixture
def watched(capsys):
    """Does one round on the folder, and gives the files that it built and what it printed."""
    built = []

    def run(jobs):
        built[:] = [job.path.name for job in jobs]
        return [run_job(job) for job in jobs]

    watch = Watch(lambda: plan_jobs(Path(), ["gfx1030"], {}), run, None)

    def round():
        built.clear()
        watch.report(watch.scan())
        return built, "".join(capsys.readouterr())

    return round


def test_a_save_is_compared_with_the_last_build_that_worked(watched):
    watched()
    Path("by.h").unlink()
    assert "error" in watched()[1]
    save_by_rename("by.h", "#define BY 8u\n")
    text = watched()[1]
    assert "by.h changed" in text and "better" in text and "worse" not in text
    assert "gone            costly-division at a.comp:7" in text


def test_only_new_and_changed_files_are_built_and_a_bad_manifest_is_survived(watched):
    Path("lanewise.toml").write_text("format = 1")
    watched()
    Path("b.comp").write_text(SHADER)
    Path("a.comp").touch()
    assert watched()[0] == ["b.comp"]
    Path("lanewise.toml").write_text("format =")
    assert "is not valid TOML" in watched()[1]
    Path("lanewise.toml").write_text('[[shaders]]\nfiles = "a.comp"\nwave = 64')
    assert watched()[0] == ["a.comp"]


def test_an_include_that_a_macro_names_is_watched():
    Path("k.cl").write_text('#define NAME "by.h"\n#include NAME')
    watch = Watch(lambda: [Job(Path("k.cl"), Settings.of())], None, None)
    before = watch.scan()
    Path("watch.log").write_text("its own output")
    assert watch.scan() == before
    save_by_rename("by.h", "#define BY 1234\n")
    assert watch.scan() != before


def test_the_linked_stage_is_an_input():
    Path("v.vert").write_text("one")
    job = Job(Path("a.comp"), Settings.of(link="v.vert"))
    before = fingerprint(job)
    Path("v.vert").write_text("two")
    assert fingerprint(job) not in (before, None)


@pytest.mark.parametrize(
    ("line", "status"), [("a.comp --json", 2), ("a.comp -o report", 2), ("missing.comp", 1)]
)
def test_what_cannot_be_watched_is_refused(command, line, status):
    assert command(f"analyze --watch {line}").status == status


def test_the_command_reports_each_save_until_it_is_interrupted():
    line = [sys.executable, "-m", "lanewise", "analyze", "--watch", "a.comp"]
    with subprocess.Popen(
        line,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A shell may ignore it.
    ) as child:
        watchdog = threading.Timer(120, child.kill)
        watchdog.start()

        def next_report():
            text = ""
            while "Ctrl-C" not in text and (more := child.stdout.readline()):
                text += more
            return text

        first = next_report()
        save_by_rename("by.h", "#define BY 8u\n")
        second = next_report()
        os.killpg(child.pid, signal.SIGINT)
        rest = child.stdout.read()
        watchdog.cancel()
    assert "costly-division" in first and "watching 2 files" in first
    assert "Changes in a.comp:main (gfx1030)" in second
    assert (child.returncode, rest.strip()) == (130, "")
