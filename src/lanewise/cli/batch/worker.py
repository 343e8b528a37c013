"""Runs jobs in a child process, so that a crash or a hang costs only its own job.

The parent writes pickled jobs, and the child answers each with a line of JSON.
"""

from __future__ import annotations

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict

from lanewise.cli.batch.job import Job, Outcome, run_job

_SECONDS_TO_TIDY_UP = 2
_ENDING_SIGNALS = signal.SIGINT, signal.SIGTERM


class Worker:
    """For one thread at a time, though any may call `close`."""

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self._child: subprocess.Popen[bytes] | None = None
        self._closed = False

    def run(self, job: Job, timeout: float) -> Outcome:
        try:
            child = self._ready_child()
        except OSError as error:
            return job.failure(f"no process could be started for it: {error.strerror}")
        assert child.stdin and child.stdout
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            _end(child)

        watchdog = threading.Timer(timeout, expire)
        watchdog.start()
        try:
            with suppress(OSError):
                pickle.dump(job, child.stdin)
                child.stdin.flush()
            reply = child.stdout.readline()
        finally:
            watchdog.cancel()
        if reply.endswith(b"\n"):
            return Outcome(**json.loads(reply))
        status = child.wait()
        if expired.is_set():
            return job.failure(f"did not finish in {timeout:g} seconds; --timeout allows more")
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return job.failure(f"the process that compiled it died ({cause})")

    def close(self) -> None:
        self._closed = True
        if self._child:
            _end(self._child)

    def _ready_child(self) -> subprocess.Popen[bytes]:
        if self._child and self._child.poll() is None:
            return self._child
        self.release()
        # -P keeps a Python file among the shaders from being imported.
        command = [sys.executable, "-P", "-m", "lanewise.cli.batch.worker"]
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=self.directory)
        if self._closed:
            _end(self._child)
        return self._child

    def release(self) -> None:
        """Close the pipes of a child that has ended, once no thread reads them."""
        if self._child:
            with suppress(OSError):
                self._child.__exit__(None, None, None)


def _end(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        child.wait(_SECONDS_TO_TIDY_UP)
    except subprocess.TimeoutExpired:
        child.kill()


def _leave(number: int, _: object) -> None:
    """After Ctrl-C the parent's signal follows, and must not break into the tidying up."""
    for other in _ENDING_SIGNALS:
        signal.signal(other, lambda *_: None)
    sys.exit(128 + number)


def _serve() -> None:
    """Until the parent closes the pipe or ends us. Leaving by `exit` ends the front ends too."""
    for number in _ENDING_SIGNALS:
        signal.signal(number, _leave)
    replies = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # So that no stray print spoils a reply.
    with suppress(EOFError, BrokenPipeError), open(replies, "w", encoding="ascii") as pipe:
        while True:
            outcome = run_job(pickle.load(sys.stdin.buffer))
            print(json.dumps(asdict(outcome)), file=pipe, flush=True)


if __name__ == "__main__":
    _serve()
