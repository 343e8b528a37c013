"""Decode what LLVM and Mesa emit for piglit's tests on a VLIW chip, and encode it again.

The bytes must come back the same, directly and by way of the listing, and the listing must agree
with the peer's own disassembly.
"""

from __future__ import annotations

import argparse
import re
import sys
from functools import partial
from itertools import zip_longest
from pathlib import Path

from conformance import harness, llvm_r600, mesa_r600, vliw_peers
from conformance.compute_format import find_compute_tests, read_shader_test
from conformance.graphics_format import find_draw_tests, read_draw_test
from conformance.harness import WrongAnswerError
from conformance.opencl_format import find_program_tests, read_program_test
from conformance.vliw_peers import PeerShader
from lanewise.codeobject.source import read_source
from lanewise.codeobject.vliw.assembler import parse_vliw
from lanewise.codeobject.vliw.listing import code_lines, format_vliw
from lanewise.codeobject.vliw.program import bare_program, lay_out
from lanewise.isa.targets import Target, find_target
from lanewise.isa.vliw.traits import ALU_CLAUSE_SLOTS


def check(shader: PeerShader, target: Target) -> None:
    assert target.vliw
    for count in re.findall(r"^ALU\w* (\d+),", "\n".join(shader.lines), re.MULTILINE):
        if int(count) >= ALU_CLAUSE_SLOTS:
            raise WrongAnswerError(f"LLVM's clause of {int(count) + 1} slots overflows its count")
    program = bare_program(shader.code, target, shader.name)
    text = lay_out(program)
    _same_bytes("encoded again", shader.code, text.contents)

    laid = text.shaders[0].laid
    lines = {id(line.item): line.text for line in code_lines(laid.program, target.vliw)}
    ours = [lines[id(item)] for _, item in laid.placed]
    if _without_padding(ours) != _without_padding(shader.lines):
        for mine, theirs in zip_longest(_without_padding(ours), _without_padding(shader.lines)):
            if mine != theirs:
                raise WrongAnswerError(f"we list `{mine}` where the peer has `{theirs}`")

    source = read_source(format_vliw(program, directives=False), shader.name)
    _same_bytes("assembled", shader.code, lay_out(parse_vliw(source, shader.name, target)).contents)


def _without_padding(lines: list[str]) -> list[str]:
    return [summary for line in lines if (summary := vliw_peers.summary(line)) != "NOP"]


def _same_bytes(how: str, theirs: bytes, ours: bytes) -> None:
    for at in range(0, max(len(theirs), len(ours)), 8):
        old, new = (code[at : at + 8][::-1].hex() for code in (theirs, ours))
        if old != new:
            raise WrongAnswerError(f"{how}, the word {old} at {at:#x} becomes {new}")


def _shaders(path: Path, peer: str, target: str) -> list[PeerShader]:
    if peer == "llvm":
        test = read_program_test(path)
        ir = llvm_r600.optimised_ir(test.source, target, test.flags)
        return list(vliw_peers.llvm_shaders(ir, target))
    if b"[compute shader]" in path.read_bytes():
        stages = {"compute": read_shader_test(path).source}
    else:
        draw = read_draw_test(path)
        stages = {"vertex": draw.vertex, "fragment": draw.fragment}
    dump = mesa_r600.dump({stage: text for stage, text in stages.items() if text}, target)
    # The driver compiles a few empty shaders of its own first.
    return [shader for shader in vliw_peers.mesa_shaders(dump) if len(shader.lines) > 1]


def run_file(path: Path, name: str, options: argparse.Namespace) -> list[harness.Result]:
    target, shaders = find_target(options.target), []
    built = harness.attempt(
        name, "", lambda: shaders.extend(_shaders(path, options.peer, target.name))
    )
    if built.outcome is not harness.Outcome.PASS:
        return [built]
    return [harness.attempt(name, it.name, partial(check, it, target)) for it in shaders]


def main() -> int:
    parser = harness.make_parser(__doc__)
    parser.add_argument("--peer", choices=("llvm", "mesa"), default="llvm")
    parser.set_defaults(target="cypress")
    options = parser.parse_args()
    traits = find_target(options.target).vliw
    if traits is None:
        parser.error(f"{options.target} is no VLIW chip")

    def find(root: Path) -> list[Path]:
        if options.peer == "llvm":
            return find_program_tests(root)
        return find_draw_tests(root) + (find_compute_tests(root) if traits.has_compute else [])

    return harness.run_suite(
        options, find, run_file, [f"vliw-encodings-{options.peer}-{options.target}"]
    )


if __name__ == "__main__":
    sys.exit(main())
