"""`lanewise asm`."""

from __future__ import annotations

from pathlib import Path

import click

from lanewise.cli.files import check_output, read_text, write_output
from lanewise.cli.options import PATH
from lanewise.errors import InputError, Location


@click.command("asm")
@click.argument("file", type=PATH)
@click.option("-t", "--target", metavar="GPU", help="If the file names none.  [default: gfx1030]")
@click.option(
    "--wave", type=int, metavar="32|64", help="Lanes in a wave, if the file does not say."
)
@click.option("--raw", is_flag=True, help="Write only the machine code, not a code object.")
@click.option("-o", "--output", type=PATH, help="Write here, not to standard output.")
def command(
    file: Path, target: str | None, wave: int | None, raw: bool, output: Path | None
) -> None:
    """Assemble a listing into a code object. For GCN and RDNA it is in LLVM's syntax."""
    from lanewise.codeobject.assembler import choose_target, parse_source
    from lanewise.codeobject.layout import assemble
    from lanewise.codeobject.source import read_source
    from lanewise.codeobject.vliw.assembler import parse_vliw
    from lanewise.codeobject.vliw.program import VliwProgram, lay_out
    from lanewise.codeobject.write import write_code_object
    from lanewise.isa.targets import find_target

    check_output(output, file)
    name = str(file)
    source = read_source(read_text(file), name)
    chip = choose_target(source, name, find_target(target) if target else None, wave)
    program = parse_vliw(source, name, chip) if chip.vliw else parse_source(source, chip, wave)
    if not raw and not (program.kernels and program.kernels[0].symbol):
        directive = ".shader" if chip.vliw else ".amdhsa_kernel"
        advice = f"declare one with {directive}, or pass --raw for bare machine code"
        raise InputError(f"there is no kernel: {advice}", Location(name))
    if not raw:
        write_output(output, write_code_object(program))
    elif isinstance(program, VliwProgram):
        write_output(output, lay_out(program).contents)
    else:
        write_output(output, assemble(program).text)
