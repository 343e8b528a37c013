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
    """Assemble a listing in LLVM's syntax into a code object."""
    from lanewise.codeobject.assembler import parse_program
    from lanewise.codeobject.layout import assemble
    from lanewise.codeobject.write import write_code_object
    from lanewise.isa.targets import find_target

    check_output(output, file)
    program = parse_program(
        read_text(file), str(file), find_target(target) if target else None, wave
    )
    if not raw and not program.kernels:
        advice = "declare one with .amdhsa_kernel, or pass --raw for bare machine code"
        raise InputError(f"there is no kernel: {advice}", Location(str(file)))
    assembly = assemble(program)
    write_output(output, assembly.text if raw else write_code_object(assembly))
