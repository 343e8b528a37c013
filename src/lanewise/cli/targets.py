"""`lanewise targets`."""

from __future__ import annotations

import json

import click

from lanewise.cli.files import write_output
from lanewise.cli.tables import format_table
from lanewise.isa.targets import TARGETS, Target, find_target

FORMAT = 1
_HEADINGS = {
    "name": "target",
    "architecture": "architecture",
    "wave_sizes": "wave",
    "compute_units": "CUs",
    "simds_per_cu": "SIMDs/CU",
    "waves_per_simd": "waves/SIMD",
    "vgprs_per_simd": "VGPRs",
    "lds_bytes": "LDS/group",
    "resident_work_items": "resident work-items",
    "code_names": "code names",
    "products": "products",
}
_VLIW_FIELDS = ("slots", "texture_units", "rops", "has_compute", "has_doubles")


@click.command("targets")
@click.argument("names", nargs=-1, metavar="[GPU]...")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
def command(names: tuple[str, ...], as_json: bool) -> None:
    """List the GPUs, their resources, and every name that -t accepts.

    Compute units and resident work-items are those of the first product listed. VGPRs are those
    that the waves of one SIMD share, at the first wave size. On TeraScale a compute unit is one
    SIMD, and a register has four channels.
    """
    targets = list(map(find_target, names)) or list(TARGETS.values())
    records = [_describe(target) for target in targets]
    if as_json:
        write_output(None, json.dumps({"format": FORMAT, "targets": records}, indent=2) + "\n")
        return
    rows = [[_cell(record[key]) for key in _HEADINGS] for record in records]
    write_output(None, format_table(list(_HEADINGS.values()), rows))


def _describe(target: Target) -> dict[str, object]:
    vgprs = target.vgpr_file(target.default_wave)
    record = {key: vgprs if key == "vgprs_per_simd" else getattr(target, key) for key in _HEADINGS}
    return record | {key: getattr(target.vliw, key) for key in _VLIW_FIELDS if target.vliw}


def _cell(value: object) -> object:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else value
