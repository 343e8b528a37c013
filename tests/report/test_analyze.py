import csv
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from lanewise.api.settings import Settings
from lanewise.cli.batch import pools
from lanewise.cli.batch.cache import Cache, fingerprint
from lanewise.cli.batch.job import Job, run_job
from lanewise.cli.batch.plan import plan_jobs
from lanewise.cli.batch.runner import run_jobs

SHADER = """#version 450
#extension GL_GOOGLE_include_directive : require
#include "size.h"
layout(local_size_x = SIZE) in;
layout(push_constant) uniform Push { uint n; };
layout(binding = 0) buffer Data { uint data[]; };
void main() { data[gl_GlobalInvocationID.x] %= n; } // [bold]
"""
RGA_COLUMNS = (
    "DEVICE,SCRATCH_MEM,THREADS_PER_WORKGROUP,WAVEFRONT_SIZE,AVAILABLE_LDS_BYTES,USED_LDS_BYTES,"
    "AVAILABLE_SGPRs,USED_SGPRs,SGPR_SPILLS,AVAILABLE_VGPRs,USED_VGPRs,VGPR_SPILLS,"
    "CL_WORKGROUP_X_DIMENSION,CL_WORKGROUP_Y_DIMENSION,CL_WORKGROUP_Z_DIMENSION,ISA_SIZE"
)


@pytest.fixture(autouse=True)
def tree(command):
    Path("size.h").write_text("#ifndef SIZE\n#define SIZE 64\n#endif\n")
    for name in "ab":
        Path(f"{name}.comp").write_text(SHADER)


def in_this_process(jobs, **_):
    yield from ((number, run_job(job)) for number, job in jobs.items())


@pytest.fixture
def no_workers(monkeypatch):
    """Starting them is most of a small batch's time."""
    monkeypatch.setattr(pools, "run_locally", in_this_process)


def rows(done):
    return json.loads(done.out)["shaders"]


def test_the_report_quotes_the_source_and_is_plain_when_piped(command):
    done = command("analyze a.comp")
    assert "16 of 16 waves per SIMD" in done.out and "a.comp:7: costly-division" in done.out
    assert "%= n; } // [bold]" in done.out and "\x1b" not in done.out


def test_a_pixel_shader_shows_what_drawing_costs(command):
    Path("p.frag").write_text(
        "uniform sampler2D t; varying vec2 uv; void main() { gl_FragColor = texture2D(t, uv); }"
    )
    [row] = rows(command("analyze p.frag --json"))
    units = row["cycle_model"]["longest"]["units"]
    # Two coordinates, each interpolated in two full-rate steps.
    expected = {"interpolation": 4, "texture": units["vmem"], "export": units["export"]}
    assert (row["stage_cycles"], row["workgroup_lanes"]) == (expected, 32)
    assert "4 cycles of interpolation" in command("analyze p.frag").out


def test_several_targets_stand_side_by_side(command):
    lines = [line.split() for line in command("analyze a.comp -t tahiti,navi21").out.splitlines()]
    assert ["gfx600", "gfx1030"] in lines and ["wave", "size", "64", "32"] in lines
    assert sum("costly-division" in line for line in lines) == 1


def test_csv_has_the_analyzers_columns_and_no_formula(command):
    Path("=1+1,x.comp").write_text(SHADER)
    done = command("analyze =1+1,x.comp --csv -t gfx900")
    [row] = csv.DictReader(done.out.splitlines())
    assert done.out.startswith(RGA_COLUMNS + ",")
    assert (row["DEVICE"], row["WAVEFRONT_SIZE"], row["FILE"]) == ("gfx900", "64", "'=1+1,x.comp")
    assert [row[f"CL_WORKGROUP_{axis}_DIMENSION"] for axis in "XYZ"] == ["64", "1", "1"]


def test_a_manifest_gives_permutations(command, no_workers):
    Path("c.comp").write_text("not a shader")
    Path("lanewise.toml").write_text(
        'exclude = ["c.*"]\ndefines = { SIZE = 128 }\n'
        '[[shaders]]\nfiles = "a.comp"\npermutations = { SIZE = [32, 256] }\n'
    )
    found = [
        (row["file"], row.get("variant"), row["workgroup_lanes"])
        for row in rows(command("analyze . --json"))
    ]
    assert found == [("a.comp", "SIZE=32", 32), ("a.comp", "SIZE=256", 256), ("b.comp", None, 128)]
    assert "3 shaders. Findings" in command("analyze lanewise.toml --summary").out


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("defines = ", "not valid TOML"),
        ("format = 2", "has format 2"),
        ("define = {}", "'define' is unknown"),
        ("wave = 48", "not 48"),
        ('[[shaders]]\nfiles = "*.hlsl"', "matches no file"),
        ('[[shaders]]\nfiles = "/a"', "not a pattern relative"),
        ('[[shaders]]\nfiles = "a.comp"\npermutations = { A = [] }', "'permutations' must be"),
    ],
)
def test_a_wrong_manifest_is_named(command, text, complaint):
    Path("lanewise.toml").write_text(text)
    done = command("analyze .")
    assert done.status == 1 and done.err.startswith("lanewise.toml: ") and complaint in done.err


def test_the_cache_follows_sources_includes_and_options(command, no_workers):
    first, again = command("analyze . --json"), command("analyze . --json")
    assert again.out == first.out and "2 of 2" in again.err
    Path("a.comp").write_text(SHADER + "\n")
    assert "1 of 2" in command("analyze . --json").err
    assert command("analyze . --json --wave 64").err == ""
    Path("size.h").write_text("#define SIZE 128\n")
    assert [row["workgroup_lanes"] for row in rows(command("analyze . --json"))] == [128, 128]


def test_a_damaged_or_unwritable_cache_costs_only_time(command, no_workers, monkeypatch):
    command("analyze .")
    for entry, junk in zip(Path(".cache").iterdir(), ['{"rows": [', "[1]"], strict=True):
        entry.write_text(junk)
    assert len(rows(command("analyze . --json"))) == 2
    monkeypatch.setenv("LANEWISE_CACHE", "size.h/cache")
    done = command("analyze . --json")
    assert (done.status, len(rows(done)), "nothing is cached" in done.err) == (0, 2, True)


def test_imports_are_followed_and_a_computed_include_is_never_cached():
    job = Job(Path("k.slang"), Settings.of())
    job.path.write_text("import my_module;")
    before = fingerprint(job)
    Path("my-module.slang").write_text("")
    assert fingerprint(job) not in (before, None)
    job.path.write_text("#include NAME")
    assert fingerprint(job) is None


def test_an_interrupted_run_resumes():
    jobs, cache, asked = plan_jobs(Path(), ["gfx1030"], {}), Cache(Path(".cache")), []

    def interrupted(missing):
        yield 0, run_job(missing[0])
        raise KeyboardInterrupt

    def recording(missing):
        asked.extend(missing)
        yield from in_this_process(missing)

    with pytest.raises(KeyboardInterrupt):
        run_jobs(jobs, interrupted, cache)
    assert [len(outcome.rows) for outcome in run_jobs(jobs, recording, cache)] == [1, 1]
    assert asked == [1]


def test_a_crash_or_a_hang_costs_only_its_own_shader(command, monkeypatch):
    """The stand-in for DXC kills the worker that started it, or waits until that has gone."""
    Path("bin").mkdir()
    Path("bin/dxc").write_text(
        '#!/bin/sh\ncase "$*" in *crash.hlsl*) kill -9 $PPID;; *) exec sleep 60;; esac\n'
    )
    Path("bin/dxc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}{os.pathsep}{os.environ['PATH']}")
    source = "[numthreads(1, 1, 1)] void main() {}"
    Path("a_crash.hlsl").write_text(source)
    Path("hang.hlsl").write_text(source)
    done = command("analyze a_crash.hlsl b.comp --json -j1 --hlsl-compiler dxc")
    crashed, fine = rows(done)
    assert (done.status, "died" in crashed["error"], fine["entry"]) == (1, True, "main")
    assert "in 1 seconds" in command("analyze hang.hlsl --timeout 1 --hlsl-compiler dxc").err
    assert len(list(Path(".cache").iterdir())) == 1


def test_a_dask_cluster_gives_the_same_rows(command, no_workers):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )
    with cluster:
        spread = rows(
            command(f"analyze . --json --no-cache --scheduler {cluster.scheduler_address}")
        )
    here = rows(command("analyze . --json"))
    assert [row | {"compile_ms": 0} for row in spread] == [row | {"compile_ms": 0} for row in here]
    assert len(spread) == 2


def test_a_scheduler_that_does_not_answer_is_named(command, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(pools, "_SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = command(f"analyze . --scheduler 127.0.0.1:{deaf.getsockname()[1]}")
    assert (done.status, "no Dask scheduler answers" in done.err) == (1, True)


def test_compile_loads_none_of_the_analysis():
    script = (
        "import sys, lanewise; lanewise.compile('a.comp').isa;"
        "sys.exit(any(name.startswith(('lanewise.report', 'rich')) for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
