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
    "alu": "ALU",
    "fetch": "fetch",
    "write": "memory write",
    "latency": "latency",
}
_LIMIT_NAMES = {"sgprs": "SGPRs", "lds": "LDS", "workgroup": "workgroup size", "stack": "the stack"}
_RESOURCE_NAMES = {"sgprs": "SGPR", "lds_bytes": "LDS byte", "stack_entries": "stack entry"}


def is_vliw(row: Row) -> bool:
    return "alu_packets" in row


def resource_name(row: Row, key: str) -> str:
    return _RESOURCE_NAMES.get(key) or ("GPR" if is_vliw(row) else "VGPR")


def limit_name(row: Row) -> str:
    """Empty if the SIMD is full."""
    limit = row["occupancy_limit"]
    return f"{resource_name(row, limit)}s" if limit == "vgprs" else _LIMIT_NAMES.get(limit, "")


def listed(words: Iterable[str], most: int = 6) -> str:
    """'a, b and c', cut short with a count."""
    items = list(dict.fromkeys(words))
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(number: int, noun: str) -> str:
    plural = (
        noun[:-1] + "ies"
        if noun.endswith("ry")
        else noun + "es"
        if noun.endswith("ch")
        else noun + "s"
    )
    return f"{number:,} {noun if number == 1 else plural}"


def describe_occupancy(row: Row) -> str:
    text = f"{row['waves_per_simd']} of {row['max_waves_per_simd']} waves per SIMD"
    if limit := limit_name(row):
        text += f", limited by {limit}"
    if gain := row["next_wave"]:
        text += f"; shed {what_to_shed(row)} for {gain['waves']}"
    return text


def what_to_shed(row: Row) -> str:
    shed = row["next_wave"]["shed"] if row["next_wave"] else {}
    return " and ".join(counted(amount, resource_name(row, key)) for key, amount in shed.items())


def describe_bottleneck(row: Row) -> str:
    limit = UNIT_NAMES[row["bottleneck"]]
    return f"{row['cycles']:,} modelled cycles a wave on the longest path, bound by {limit}"


def describe_stage(row: Row) -> str:
    """Empty for a compute shader."""
    costs = row["stage_cycles"] or {}
    return ", ".join(f"{counted(cycles, 'cycle')} of {work}" for work, cycles in costs.items())


def describe_packets(row: Row) -> str:
    use = ", ".join(f"{slot} {count:,}" for slot, count in row["slot_use"].items())
    packets = counted(row["alu_packets"], "packet")
    return f"{packets}, {row['slot_occupancy']:.0%} of slots filled ({use})"


def work_item_name(row: Row) -> str:
    return {"fragment": "pixels", "vertex": "vertices"}.get(row["stage"], "work-items")
