"""Talks to the worker process that holds Slang's compiler, and starts a new one when it dies."""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from lanewise.errors import Location, ToolError
from lanewise.frontend.drivers import process

_LIBRARY_PATTERNS = ("libslang-compiler.*", "slang-compiler.dll", "libslang.*", "slang.dll")


class Reply(NamedTuple):
    code: bytes  # Empty if Slang rejects the source.
    reflection: str  # JSON.
    messages: str


class Worker:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.child: subprocess.Popen[str] | None = None

    def compile(self, folder: Path, arguments: list[str], location: Location) -> Reply:
        request = json.dumps({"folder": str(folder), "arguments": arguments})
        with self.lock:
            try:
                reply = json.loads(self._exchange(request, location))
            except BaseException:
                self.stop()  # Or its late answer would be taken for the next one.
                raise
        code = bytes.fromhex(reply.get("code", ""))
        return Reply(code, reply.get("reflection", ""), reply["messages"])

    def stop(self) -> None:
        child, self.child = self.child, None
        if child is not None:
            child.kill()
            with suppress(OSError):
                child.communicate()

    def _exchange(self, request: str, location: Location) -> str:
        if self.child is None or self.child.poll() is not None:
            self.stop()
            self.child = _start()
            process.limit_memory(self.child.pid)
        child = self.child
        assert child.stdin is not None and child.stdout is not None
        watchdog = threading.Timer(process.TIMEOUT_SECONDS, child.kill)
        began = time.monotonic()
        watchdog.start()
        try:
            with suppress(BrokenPipeError):
                print(request, file=child.stdin, flush=True)
            reply = child.stdout.readline()
        finally:
            watchdog.cancel()
        if reply.endswith("\n"):
            return reply
        if time.monotonic() - began >= process.TIMEOUT_SECONDS:
            raise process.hung("Slang", location)
        raise process.crashed("Slang", child.wait(), location)


def _start() -> subprocess.Popen[str]:
    script = Path(__file__).with_name("slang_worker.py")
    command = [sys.executable, "-I", "-S", str(script), str(_find_library())]
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
        )
    except OSError as error:
        raise ToolError(f"Slang cannot be started: {error.strerror}") from None


def _find_library() -> Path:
    package = find_spec("slangpy")
    for folder in (package and package.submodule_search_locations) or ():
        for pattern in _LIBRARY_PATTERNS:
            for library in sorted(Path(folder).glob(pattern)):
                return library
    raise ToolError("HLSL and Slang need Slang's compiler: install the slangpy package")


WORKER = Worker()
atexit.register(WORKER.stop)
if hasattr(os, "register_at_fork"):
    # A forked process must not share its parent's worker.
    os.register_at_fork(after_in_child=lambda: Worker.__init__(WORKER))
