"""One round of atheris on one reader. It goes on past findings until its CPU time is up."""

import json
import os
import random
import sys
import time
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path

import atheris

_MAX_BYTES = 16384
_REST_SHARE = 0.25  # Of the time, for compiling or listing what the reader accepted.


class Round:
    def __init__(self, reader, folder: Path, seconds: float) -> None:
        self.reader, self.folder, self.seconds = reader, folder, seconds
        self.counts = {"seconds": 0.0, "executions": 0, "accepted": 0, "followed": 0}
        self.start, self.rest_seconds = time.process_time(), 0.0
        self.donors = [path.read_bytes() for path in sorted((folder / "seeds").iterdir())]

    def run_one(self, data: bytes) -> None:
        from conformance.fuzz.findings import attempt

        rest, finding = attempt(partial(self.reader.read, data))
        now = time.process_time()
        spent = self.counts["seconds"] = now - self.start
        self.counts["executions"] += 1
        self.counts["accepted"] += rest is not None
        if rest and self.rest_seconds < _REST_SHARE * spent and data not in self.donors:
            _, finding = attempt(rest)
            self.rest_seconds += time.process_time() - now
            self.counts["followed"] += 1
        if finding:
            path = self.folder / "findings" / finding.kind
            if not path.exists() or len(data) < path.stat().st_size:
                path.write_bytes(data)
        if spent > self.seconds:
            with (self.folder / "rounds.jsonl").open("a") as file:
                print(json.dumps(self.counts), file=file)
            os._exit(0)  # libFuzzer has no other way out.

    def mutate(self, data: bytes, max_size: int, seed: int) -> bytes:
        from conformance.fuzz.mutations import mutate_binary, mutate_text

        rng = random.Random(seed)
        if rng.random() < 0.2:
            return atheris.Mutate(data, max_size)
        mutate = mutate_text if self.reader.is_text else mutate_binary
        return mutate(data, rng.choice(self.donors), rng)[:max_size]


def main(name: str, folder: Path, seconds: float) -> None:
    from conformance.fuzz.readers import READERS

    reader = READERS[name]
    prefixes = tuple(f"lanewise.{module}" for module in reader.modules)
    sys.meta_path.insert(0, _Instrumenter(prefixes))
    from conformance.fuzz.findings import attempt, set_limits

    set_limits()
    # Modules load on first use, and libFuzzer must know them all before it starts.
    for path in sorted((folder / "seeds").iterdir()):
        attempt(partial(reader.read, path.read_bytes()))
    round = Round(reader, folder, seconds)
    flags = [f"-max_len={_MAX_BYTES}", "-len_control=0", "-mutate_depth=2", "-rss_limit_mb=0"]
    flags += [
        "-timeout=600",
        "-report_slow_units=600",
        "-reload=0",
        "-entropic_scale_per_exec_time=1",
    ]
    flags += [f"-artifact_prefix={folder / 'findings'}/"]
    arguments = [name, *flags, str(folder / "corpus"), str(folder / "seeds")]
    atheris.Setup(arguments, round.run_one, custom_mutator=round.mutate)
    atheris.Fuzz()


class _Instrumenter:
    """atheris instruments whole packages, which would slow all of Lanewise down."""

    def __init__(self, prefixes: tuple[str, ...]) -> None:
        self.prefixes = prefixes

    def find_spec(self, name, path, target=None):
        if not name.startswith(self.prefixes):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec:
            spec.loader = atheris.import_hook.AtherisSourceFileLoader(name, spec.origin, False)
        return spec


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]))
