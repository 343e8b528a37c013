"""Fuzzes the readers, one at a time. docs/fuzzing.md has the method."""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

from conformance.fuzz.findings import attempt, set_limits
from conformance.fuzz.readers import READERS


def main() -> int:
    parser = argparse.ArgumentParser("python -m conformance.fuzz", description=__doc__)
    parser.add_argument("readers", nargs="*", metavar="READER", help=", ".join(READERS))
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time for each reader")
    parser.add_argument("--work", type=Path, default=Path("build/fuzz"), help="kept between runs")
    parser.add_argument("--seeds", action="store_true", help="gather the seeds again")
    options = parser.parse_args()
    names, work = options.readers or list(READERS), options.work.resolve()
    if unknown := set(names) - set(READERS):
        parser.error(f"there is no reader {', '.join(sorted(unknown))}")
    unseeded = [name for name in names if options.seeds or not any(work.glob(f"{name}/seeds/*"))]
    if unseeded:
        from conformance.fuzz.seeds import gather

        gather(unseeded, work)
    for name in names:
        if options.seconds:
            _fuzz(name, work / name, options.seconds)
    set_limits()
    return int(sum(_report(name, work / name) for name in names) > 0)


def _fuzz(name: str, folder: Path, seconds: float) -> None:
    for part in ("corpus", "findings"):
        (folder / part).mkdir(exist_ok=True)
    command = [sys.executable, "-m", "conformance.fuzz.worker", name, str(folder), str(seconds)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Its threads eat the memory limit.
    with (folder / "log").open("w") as log:
        if subprocess.run(command, stdout=log, stderr=log, env=environment).returncode:
            sys.exit(f"{name}: the fuzzer stopped early; see {folder / 'log'}")


def _report(name: str, folder: Path) -> int:
    """Print the totals and each finding that still fails, and move the rest into the corpus."""
    totals = Counter()
    for rounds in folder.glob("rounds.jsonl"):
        for line in rounds.read_text().splitlines():
            totals.update(json.loads(line))
    print(f"{name}:", ", ".join(f"{count:,.0f} {what}" for what, count in totals.items()))
    left = 0
    for path in sorted(folder.glob("findings/*")):
        _, finding = attempt(lambda path=path: READERS[name].read(path.read_bytes())())
        if finding:
            print(f"--- {path}\n{finding.trace}", flush=True)
            left += 1
        else:
            path.replace(folder / "corpus" / path.name)
    return left


if __name__ == "__main__":
    sys.exit(main())
