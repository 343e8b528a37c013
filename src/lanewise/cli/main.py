"""The `lanewise` command: finds each subcommand's module, and turns failures into exit codes."""

from __future__ import annotations

import errno
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import click

from lanewise.api.guards import our_fault
from lanewise.errors import Error, InternalError, PassError

COMMANDS = ("compile", "run", "render", "analyze", "diff", "explain", "asm", "disasm", "targets")
EXIT_FAILURE = 1
EXIT_BUG = 70
EXIT_INTERRUPTED = 130
EXIT_PIPE_CLOSED = 141


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"lanewise.cli.{cmd_name}").command
        return command


def _show_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        from lanewise.ir import nodes

        build = "pure Python" if nodes.__file__.endswith(".py") else "compiled"
        click.echo(f"lanewise, version {version('lanewise')} ({build})")
        context.exit()


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version, and whether this build is compiled.",
)
def lanewise() -> None:
    """Compile, analyze and run shaders and kernels for AMD GPUs, with no GPU."""


def main() -> NoReturn:
    if sys.argv[1:2] == ["compile"]:
        gc.disable()  # It only imports and compiles, and the collector gains nothing in either.
    status = run_command(sys.argv[1:])
    gc.freeze()  # Or Python would walk every object once more on its way out.
    sys.exit(status)


def run_command(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        with our_fault("running the command"):
            return _invoke(_gather_opencl_flags(arguments))
    except InternalError as error:
        click.echo(describe_bug(error), err=True)
        return EXIT_BUG
    except Error as error:
        where = f"{error.location}: " if error.location else "lanewise: "
        click.echo(f"{where}error: {error.message}", err=True)
        return EXIT_FAILURE
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Quiet the last flush.
        return EXIT_PIPE_CLOSED


def describe_bug(error: InternalError, subject: str = "lanewise") -> str:
    import traceback

    trace = traceback.format_exception(error) if os.environ.get("LANEWISE_TRACEBACK") else []
    reproducer = (
        "\nTo save a reproducer that needs no other file, keep the options and run:\n"
        "    lanewise compile FILE --dump-after input > bug.lwir"
    )
    return (
        f"{''.join(trace)}{subject}: internal error: {error}\n"
        "This is a bug in Lanewise. Please report it with the input, the command, and what that"
        " command prints with LANEWISE_TRACEBACK=1 in the environment."
        f"{reproducer if isinstance(error, PassError) else ''}"
    )


def _invoke(arguments: list[str]) -> int:
    try:
        return lanewise.main(arguments, "lanewise", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return EXIT_INTERRUPTED
    except OSError as error:
        if error.errno != errno.ENOSPC:  # From what click prints itself, such as --help.
            raise
        raise Error(f"the output cannot be written: {error.strerror}") from None


def _gather_opencl_flags(arguments: Sequence[str]) -> list[str]:
    """Let OpenCL's options be written as clang takes them."""
    return [
        f"--opencl-flag={word}" if word.startswith("-cl-") and before != "--opencl-flag" else word
        for before, word in zip(["", *arguments], arguments, strict=False)
    ]
