"""The words for a report's figures, which the terminal and the HTML page share."""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.report.stored import Row

UNIT_NAMES = {
    "valu": "vector ALU",
    "trans": "transcendental",
    "salu": "scalar",
    "smem": "scalar memory",
    "vmem": "vector memory",
    "lds": "LDS",
    "branch": "branch",
    "export": "export",
    "control": "waits and hints",
    "latency": "latency",
}
LIMIT_NAMES = {"vgprs": "VGPRs", "sgprs": "SGPRs", "lds": "LDS", "workgroup": "workgroup size"}
RESOURCE_NAMES = {"vgprs": "VGPR", "sgprs": "SGPR", "lds_bytes": "LDS byte"}


def listed(words: Iterable[str], most: int = 6) -> str:
    """'a, b and c', cut short with a count."""
    items = list(dict.fromkeys(words))
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_occupancy(row: Row) -> str:
    text = f"{row['waves_per_simd']} of {row['max_waves_per_simd']} waves per SIMD"
    if limit := LIMIT_NAMES.get(row["occupancy_limit"]):
        text += f", limited by {limit}"
    if gain := row["next_wave"]:
        text += f"; shed {what_to_shed(row)} for {gain['waves']}"
    return text


def what_to_shed(row: Row) -> str:
    shed = row["next_wave"]["shed"] if row["next_wave"] else {}
    return " and ".join(counted(amount, RESOURCE_NAMES[key]) for key, amount in shed.items())


def describe_bottleneck(row: Row) -> str:
    limit = UNIT_NAMES[row["bottleneck"]]
    return f"{row['cycles']:,} modelled cycles a wave on the longest path, bound by {limit}"


def describe_stage(row: Row) -> str:
    """Empty for a compute shader."""
    costs = row["stage_cycles"] or {}
    return ", ".join(f"{counted(cycles, 'cycle')} of {work}" for work, cycles in costs.items())
