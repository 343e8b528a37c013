"""Runs an outside compiler, so that its absence, crash or hang becomes a `ToolError`."""

from __future__ import annotations

import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

from lanewise.errors import Location, ToolError

TIMEOUT_SECONDS = 120
MAX_BYTES = 8 << 30


def run_tool(
    command: Sequence[str],
    location: Location | None = None,
    stdin: bytes = b"",
    environment: Mapping[str, str] | None = None,
    directory: Path | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run `command` to its end. A failing exit status is for the caller to explain."""
    tool = Path(command[0]).name
    try:
        with subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment, cwd=directory
        ) as child:
            try:
                limit_memory(child.pid)
                output = child.communicate(stdin, TIMEOUT_SECONDS)
            finally:
                child.kill()
    except subprocess.TimeoutExpired:
        raise hung(tool, location) from None
    except OSError as error:
        raise ToolError(f"{tool} cannot be started: {error.strerror}", location) from None
    # A wrapper script passes a signal on as 128 + its number; Windows has codes from 0xC0000000.
    if not 0 <= child.returncode < 128 and child.returncode != 255:
        raise crashed(tool, child.returncode, location)
    return subprocess.CompletedProcess(command, child.returncode, *output)


def limit_memory(pid: int) -> None:
    """So that a macro that expands without end stops the front end, and not the machine."""
    if sys.platform == "linux":
        import resource

        with suppress(OSError):  # It may have ended already.
            soft, hard = resource.prlimit(pid, resource.RLIMIT_DATA)
            if not 0 <= soft <= MAX_BYTES:
                resource.prlimit(pid, resource.RLIMIT_DATA, (MAX_BYTES, hard))


def hung(tool: str, location: Location | None) -> ToolError:
    return ToolError(f"{tool} did not finish in {TIMEOUT_SECONDS} seconds", location)


def crashed(tool: str, status: int, location: Location | None) -> ToolError:
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return ToolError(f"{tool} crashed ({cause})", location)
