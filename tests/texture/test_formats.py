import re
import subprocess

import numpy as np
import pytest

from lanewise.emulator.texture.formats import Numeric
from lanewise.emulator.texture.numbering import instruction_format, numbers
from lanewise.emulator.texture.texels import dwords_of, rows_of
from lanewise.isa.targets import find_target
from lanewise.runtime.texel_formats import TEXEL_FORMATS
from tests.support import oracles


def decode(hardware, raw):
    return np.stack(np.broadcast_arrays(*hardware.decode(dwords_of(raw))), axis=1)


def encode(hardware, registers):
    return rows_of(hardware.encode(list(registers.T)), hardware.size)


def load(name, texels):
    raw = np.ascontiguousarray(texels).view(np.uint8).reshape(len(texels), -1)
    return decode(TEXEL_FORMATS[name].hardware, raw)


def store(name, rows, dtype=np.float32):
    form = TEXEL_FORMATS[name]
    return encode(form.hardware, np.array(rows, dtype).view(np.uint32)).view(form.dtype).tolist()


@pytest.mark.parametrize("chip", ["gfx600", "gfx900", "gfx1030", "gfx1100", "gfx1200"])
def test_buffer_format_numbers_are_llvms(chip):
    generation = find_target(chip).generation
    forms = [form for form in numbers(generation) if form.numeric is not Numeric.SRGB]
    spelling = "BUF_FMT_{}_{}" if generation >= 10 else "BUF_DATA_FORMAT_{},BUF_NUM_FORMAT_{}"
    names = [spelling.format("_".join(map(str, f.bits[::-1])), f.numeric.upper()) for f in forms]
    text = "".join(f"tbuffer_load_format_x v0, off, s[0:3], s4 format:[{n}]\n" for n in names)
    command = [oracles.program("llvm-mc-22"), "-triple=amdgcn", f"-mcpu={chip}", "-show-encoding"]
    listing = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    codes = [
        bytes.fromhex(re.sub("0x|,", "", e)) for e in re.findall(r"encoding: \[(.*)\]", listing)
    ]
    fields = [int.from_bytes(c, "little") >> (55 if generation == 12 else 19) & 127 for c in codes]
    assert [instruction_format(generation, field) for field in fields] == forms


@pytest.mark.parametrize("name", ["r8", "r16", "r8_snorm", "r16_snorm"])
def test_every_normalised_value_loads_as_its_fraction(name):
    limits = np.iinfo(TEXEL_FORMATS[name].dtype)
    values = np.arange(limits.min, limits.max + 1).astype(limits.dtype)
    expected = np.maximum(values / limits.max, -1).astype(np.float32)
    assert np.array_equal(load(name, values)[:, 0].view(np.float32), expected)


def test_stores_round_and_saturate():
    assert store("rgba8", [[-1, 0.5, 7, np.nan]]) == [[0, 128, 255, 0]]
    assert store("rgba8_snorm", [[-2, -0.5, np.inf, 0.25]]) == [[-127, -64, 127, 32]]
    assert store("rgba8ui", [[0, 255, 256, 2**32 - 1]], np.uint32) == [[0, 255, 255, 255]]
    assert store("rgba16i", [[-40000, -5, 5, 40000]], np.int32) == [[-32768, -5, 5, 32767]]
    assert store("rg16f", [[1e9, 0.1, 0, 0]]) == [[np.inf, float(np.float16(0.1))]]


def test_packed_formats_keep_red_in_the_lowest_bits():
    assert store("rgb10_a2", [[1, 0, 0.5, 1]]) == [[1023 | 512 << 20 | 3 << 30]]
    assert store("r11f_g11f_b10f", [[1, -3, 1e9, 0]]) == [[0x3C0 | 0x3DF << 22]]
    assert load("r11f_g11f_b10f", np.uint32([0x3E0 | 0x400 << 11])).view("f4")[0, :3].tolist() == [
        1.5,
        2,
        0,
    ]


def test_srgb_curves_colour_but_not_alpha():
    found = load("srgb8_alpha8", np.uint8([[10, 128, 255, 128]])).view(np.float32)
    assert found[0] == pytest.approx([0.0030353, 0.2158605, 1, 128 / 255], abs=1e-6)


@pytest.mark.parametrize("form", TEXEL_FORMATS.values(), ids=TEXEL_FORMATS)
def test_what_was_loaded_stores_unchanged(form):
    hardware = form.hardware
    raw = np.random.default_rng(0).integers(0, 256, (500, hardware.size), np.uint8)
    loaded = decode(hardware, raw)
    if hardware.numeric is Numeric.FLOAT:
        loaded = loaded[~np.isnan(loaded.view(np.float32)).any(axis=1)]
    assert np.array_equal(decode(hardware, encode(hardware, loaded)), loaded)
