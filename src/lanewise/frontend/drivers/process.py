"""Runs an outside compiler, so that its absence, crash or hang becomes a `ToolError`."""

from __future__ import annotations

import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from lanewise.errors import Location, ToolError

TIMEOUT_SECONDS = 120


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
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            env=environment,
            cwd=directory,
        )
    except subprocess.TimeoutExpired:
        raise hung(tool, location) from None
    except OSError as error:
        raise ToolError(f"{tool} cannot be started: {error.strerror}", location) from None
    if done.returncode < 0:
        raise crashed(tool, done.returncode, location)
    return done


def hung(tool: str, location: Location | None) -> ToolError:
    return ToolError(f"{tool} did not finish in {TIMEOUT_SECONDS} seconds", location)


def crashed(tool: str, status: int, location: Location | None) -> ToolError:
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return ToolError(f"{tool} crashed ({cause})", location)
