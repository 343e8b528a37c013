"""`lanewise disasm`."""

from __future__ import annotations

from pathlib import Path

import click

from lanewise.cli.files import check_output, read_bytes, write_output
from lanewise.cli.options import PATH
from lanewise.errors import InputError, Location


@click.command("disasm")
@click.argument("file", type=PATH)
@click.option("--encodings", is_flag=True, help="Show each instruction's offset and words.")
@click.option("--lines", is_flag=True, help="Keep the source positions, as .loc directives.")
@click.option("--raw", is_flag=True, help="The file is bare machine code, not a code object.")
@click.option("-t", "--target", metavar="GPU", help="With --raw.  [default: gfx1030]")
@click.option("--wave", type=int, metavar="32|64", help="With --raw: lanes in a wave.")
@click.option("-o", "--output", type=PATH, help="Write here, not to standard output.")
def command(
    file: Path,
    encodings: bool,
    lines: bool,
    raw: bool,
    target: str | None,
    wave: int | None,
    output: Path | None,
) -> None:
    """List a code object in a form that can be edited and assembled again."""
    from lanewise.codeobject.disassemble import disassemble, disassemble_raw
    from lanewise.codeobject.listing import format_program
    from lanewise.codeobject.read import read_code_object
    from lanewise.codeobject.vliw.listing import format_vliw
    from lanewise.codeobject.vliw.program import bare_program, program_of
    from lanewise.isa.targets import DEFAULT_TARGET, find_target

    if not raw and (target or wave):
        raise click.UsageError("--target and --wave go with --raw: a code object names its own")
    check_output(output, file)
    contents = read_bytes(file)
    if raw:
        chip = find_target(target or DEFAULT_TARGET)
        if wave and wave not in chip.wave_sizes:
            raise InputError(f"{chip} has no wave{wave}")
        if chip.vliw:
            bare = bare_program(contents, chip, str(file))
            write_output(output, format_vliw(bare, encodings=encodings, directives=False))
            return
        if len(contents) % 4:
            problem = f"machine code comes in 4-byte words, but this has {len(contents)} bytes"
            raise InputError(problem, Location(str(file)))
        result = disassemble_raw(contents, chip, wave or chip.default_wave)
    else:
        code = read_code_object(contents, str(file))
        if code.target.vliw:
            write_output(
                output, format_vliw(program_of(code), encodings=encodings, locations=lines)
            )
            return
        result = disassemble(code)
    write_output(output, format_program(result.program, encodings=encodings, locations=lines))
    if result.unknown_words:
        result.warnings.append(f"listed {result.unknown_words} unknown word(s) as .long")
    for warning in result.warnings:
        click.echo(f"{file}: warning: {warning}", err=True)
