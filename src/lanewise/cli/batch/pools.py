"""Spreads jobs over this machine's cores or a Dask cluster. Both give outcomes as they come."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from queue import LifoQueue
from typing import Any

from lanewise.cli.batch.cache import fingerprint
from lanewise.cli.batch.job import Job, Outcome
from lanewise.cli.batch.worker import Worker
from lanewise.errors import InputError, ToolError

Outcomes = Generator[tuple[int, Outcome], None, None]

_SECONDS_TO_CONNECT = 10
_on_cluster = threading.local()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_locally(jobs: Mapping[int, Job], processes: int, timeout: float) -> Outcomes:
    with closing(LocalPool(min(processes, len(jobs)), timeout)) as pool:
        yield from pool.run(jobs)


class LocalPool:
    """Its processes start as they are needed, and last until `close`."""

    def __init__(self, processes: int, timeout: float) -> None:
        self._timeout = timeout
        self._workers = [Worker(os.getcwd()) for _ in range(processes)]
        self._threads = ThreadPoolExecutor(processes)
        self._idle: LifoQueue[Worker] = LifoQueue()  # The one that was used last is the warmest.
        for worker in self._workers:
            self._idle.put(worker)

    def run(self, jobs: Mapping[int, Job]) -> Outcomes:
        futures = {self._threads.submit(self._run, job): number for number, job in jobs.items()}
        for future in as_completed(futures):
            yield futures[future], future.result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()
        for worker in self._workers:
            worker.release()

    def _run(self, job: Job) -> Outcome:
        worker = self._idle.get()
        try:
            return worker.run(job, self._timeout)
        finally:
            self._idle.put(worker)


def run_on_cluster(jobs: Mapping[int, Job], address: str, timeout: float) -> Outcomes:
    """The cluster's machines must have this Lanewise, and see the files at the same paths."""
    distributed, client = _connect(address)
    with client:
        futures = {
            client.submit(
                _run_remotely, job, os.getcwd(), fingerprint(job), timeout, pure=False
            ): number
            for number, job in jobs.items()
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            job = jobs[futures[future]]
            try:
                outcome = future.result()
            except Exception as error:  # Dask passes on whatever went wrong out there.
                outcome = job.failure(f"the cluster could not run it: {error!r}")
            yield futures[future], outcome


def _connect(address: str) -> tuple[Any, Any]:
    try:
        import distributed
    except ImportError:
        raise ToolError("--scheduler needs Dask: pip install 'lanewise[dask]'") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"no Dask scheduler answers at '{address}': {error}") from None
    return distributed, client


def _run_remotely(job: Job, directory: str, expected: str | None, timeout: float) -> Outcome:
    """Each of a Dask worker's threads keeps a process of its own."""
    worker: Worker | None = getattr(_on_cluster, "worker", None)
    if worker and worker.directory != directory:
        worker.close()
        worker.release()
    if not worker or worker.directory != directory:
        worker = _on_cluster.worker = Worker(directory)
    if fingerprint(job, directory) != expected:
        return job.failure("a machine of the cluster has other files or another Lanewise")
    return worker.run(job, timeout)
