import pickle
import random
import re
import subprocess

import pytest

from lanewise.errors import InputError
from lanewise.isa.occupancy import extra_sgprs, occupancy, sgpr_limit, vgpr_limit
from lanewise.isa.targets import GCN_TARGETS, TARGETS, find_target
from tests.support.oracles import program


@pytest.mark.parametrize(
    ("name", "chip"),
    [("navi21", "gfx1030"), ("AMD Radeon RX 6800", "gfx1030"), ("hd7970", "gfx600")],
)
def test_aliases(name, chip):
    assert find_target(name).name == chip


def test_no_alias_names_two_chips():
    for target in TARGETS.values():
        assert all(find_target(alias) is target for alias in target.aliases)


def test_an_unknown_name_gets_near_matches():
    with pytest.raises(InputError, match=r"unknown target 'navi211': did you mean navi21"):
        find_target("navi211")


def test_a_target_survives_pickling_as_itself():
    assert pickle.loads(pickle.dumps(TARGETS["gfx900"])) is TARGETS["gfx900"]


def test_tahiti_holds_as_many_work_items_as_amd_says():
    assert find_target("HD 7970").resident_work_items == 81920


KERNEL = """
@lds{n} = addrspace(3) global [{lds} x i8] poison
define amdgpu_kernel void @k{n}() "amdgpu-flat-work-group-size"="{lanes},{lanes}" {{
  call void asm sideeffect "", "~{{v{vgpr}}},~{{s{sgpr}}},~{{vcc}}"()
  store volatile i8 0, ptr addrspace(3) @lds{n}
  ret void
}}
"""


@pytest.mark.parametrize(
    ("chip", "wave", "paired"),
    [
        ("gfx600", 64, False),
        ("gfx803", 64, False),
        ("gfx900", 64, False),
        ("gfx1010", 32, True),
        ("gfx1030", 32, False),
        ("gfx1030", 64, True),
        ("gfx1100", 32, True),
        ("gfx1102", 64, False),
        ("gfx1200", 32, True),
    ],
)
def test_occupancy_equals_llvms(chip, wave, paired):
    rng, target = random.Random(chip), TARGETS[chip]
    shapes = [
        {
            "lds": rng.choice([4, rng.randrange(1, 6000), rng.randrange(1, 32768)]),
            "lanes": rng.choice([1, 32, 64, 96, 128, 192, 256, 640, 1024]),
            "vgpr": rng.randrange(rng.choice([24, 64, 256])),
            "sgpr": rng.randrange(94),
        }
        for _ in range(40)
    ]
    module = "".join(KERNEL.format(n=n, **shape) for n, shape in enumerate(shapes))
    features = f"-mattr=+wavefrontsize{wave},{'-' if paired else '+'}cumode"
    command = [program("llc-22"), "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={chip}", features]
    listing = subprocess.run(command, input=module, capture_output=True, text=True).stdout
    figures = (
        map(int, re.findall(rf"; {name}: (\d+)", listing))
        for name in ("NumVgprs", "TotalNumSgprs", "Occupancy")
    )
    for shape, vgprs, sgprs, waves in zip(shapes, *figures, strict=True):
        ours = occupancy(target, wave, vgprs, sgprs, shape["lds"], shape["lanes"], paired)
        assert ours.waves == waves, (shape, vgprs, sgprs)


def test_occupancy_names_its_limit():
    target = TARGETS["gfx900"]
    assert occupancy(target, 64, 24).limit == "hardware"
    assert occupancy(target, 64, 128).limit == "vgprs"
    assert occupancy(target, 64, 24, sgprs=100).limit == "sgprs"
    assert occupancy(target, 64, 24, lds_bytes=32768).limit == "lds"
    assert occupancy(target, 64, 24, workgroup_lanes=1024).limit == "workgroup"


def test_register_limits_are_the_last_counts_that_keep_the_occupancy():
    for target in GCN_TARGETS.values():
        wave, extra = target.default_wave, extra_sgprs(target, uses_vcc=True)
        for waves in range(1, target.waves_per_simd + 1):
            vgprs, sgprs = vgpr_limit(target, wave, waves), sgpr_limit(target, waves)
            assert occupancy(target, wave, vgprs, sgprs + extra, 0, wave).waves >= waves
            assert vgprs == 256 or occupancy(target, wave, vgprs + 1, 0, 0, wave).waves < waves
