"""Past each limit there is a refusal that names it, in a process short of memory and time."""

import json
import os
import resource
import subprocess
import sys

import pytest

MEMORY_BYTES, CPU_SECONDS = 1 << 30, 60  # For all the cases together.


def glsl(body, before=""):
    heading = "#version 450\nlayout(binding = 0) buffer B { int p[]; };\n"
    return f"{heading}{before}\nvoid main() {{ int x = p[0]; {body} p[1] = x; }}"


def llvm(body):
    return f"define amdgpu_kernel void @k(ptr addrspace(1) %p) {{\n{body}\nret void\n}}"


def chain(first, step, count):
    return first + "".join(step.format(this=n + 1, last=n) for n in range(count))


DOUBLING = chain(
    "int f0(int x) { return x * x + 3; }",
    "int f{this}(int x) {{ return f{last}(f{last}(x)); }}",
    40,
)
LOOPS = chain("", "for (int i{this} = 0; i{this} < x; i{this}++)", 257) + "p[x]++;"
STRUCTS = chain("struct S0 { int a; };", "struct S{this} {{ S{last} a; }};", 300)
MACROS = chain("#define M0 a\n", "#define M{this} M{last}\n", 40)
IL_CALLS = chain("func 0\nret\nendfunc\n", "func {this}\ncall {last}\ncall {last}\nendfunc\n", 40)
ALIASES = chain("a0: &a0 [1, 1]\n", "a{this}: &a{this} [*a{last}, *a{last}]\n", 40)
TYPES = chain("%t0 = type {}\n", "%t{this} = type {{%t{last}, %t{last}}}\n", 60)
COPY = "%a = load %t60, ptr addrspace(1) %p\nstore %t60 %a, ptr addrspace(1) %p"
RUN = "run --bind p=int32[4]"

# The file, its text, the command, and the refusal.
CASES = [
    ("calls.comp", glsl("x = f40(x);", DOUBLING), "compile", "inlining copies over"),
    ("calls.frag", glsl("x = f40(x);", DOUBLING), "compile", "more than 1,000,000 instructions"),
    ("loops.comp", glsl(LOOPS), "compile", "loops nest more than 256 deep"),
    ("types.comp", glsl("S300 s, t; t = s;", STRUCTS), "compile", "nested more than 255 deep"),
    ("array.comp", glsl("int a[100000000]; a[x] = 1;"), "compile", "over 16 MiB"),
    ("type.ll", llvm(f"%a = alloca {'[1 x ' * 3000}i32{']' * 3000}"), "compile", "too deeply"),
    ("struct.ll", TYPES.replace("{}", "{i8}") + llvm(COPY), "compile", "over 65,536 components"),
    ("empty.ll", TYPES + llvm(COPY), "compile", None),
    ("macros.br", f"{MACROS}M40", "compile", "macros nest more than 32 deep"),
    (
        "calls.il",
        f"il_cs_2_0\ndcl_num_thread_per_group 1\ncall 40\nendmain\n{IL_CALLS}end",
        "compile",
        "over 1,000,000 instructions",
    ),
    ("blank", "\n" * 300_000 + "kernel " * 3000, "compile", "cannot tell the language"),
    ("code.s", ".fill 60000000, 4, 0", "asm --raw", "limit of 1 MiB"),
    ("data.s", ".rodata\nd:\n.zero 100\n.zero 268435400", "asm --raw", "limit of 256 MiB"),
    ("aliases.s", f".amdgpu_metadata\n{ALIASES}.end_amdgpu_metadata", "asm", "aliases are not"),
    ("/dev/zero", None, "compile", "over the limit of 256 MiB"),
    ("bound.comp", glsl(""), "run --bind p=int32[2000000000]", "smaller than 4 GiB"),
    ("short.comp", glsl(""), "run --bind p=int32[1000000000]", "out of memory"),
    ("grid.comp", glsl(""), f"{RUN} --groups 100000,100000", "limit of 2**32 work-items"),
    ("steps.comp", glsl("while (p[2] == 0) p[3]++;"), f"{RUN} --step-budget 500", "500 instr"),
    # Too much unrolling is no error: the loop stays a loop.
    (
        "unroll.comp",
        glsl(
            "[[unroll]] for (int i = 0; i < 1000000000; i++) x = x * x + i;",
            "#extension GL_EXT_control_flow_attributes : enable",
        ),
        "compile",
        None,
    ),
]
RUNNER = """
import contextlib, io, json, sys
from lanewise.cli.main import run_command
for line in sys.argv[1:]:
    with contextlib.redirect_stderr(io.StringIO()) as messages:
        status = run_command(line.split())
    print(json.dumps([status, messages.getvalue()]), flush=True)
"""


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_each_limit_is_named(tmp_path):
    lines = []
    for file, text, command, _ in CASES:
        if text is not None:
            (tmp_path / file).write_text(text)
        lines.append(f"{command} {file}" + " -o out" * (not command.startswith("run")))
    done = subprocess.run(
        [sys.executable, "-c", RUNNER, *lines],
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=cap,
        capture_output=True,
    )
    outcomes = list(map(json.loads, done.stdout.splitlines()))
    assert done.returncode == 0, (lines[len(outcomes) :][:1], done.stderr)
    for (file, _, _, refusal), (status, message) in zip(CASES, outcomes, strict=True):
        assert status == bool(refusal) and (refusal or "") in message, (file, message)
