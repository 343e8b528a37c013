import ctypes
import struct

import pytest

from lanewise.runtime.printf import render


def printed(text, *arguments):
    record = struct.pack("<I", 1) + b"".join(arguments)
    entry = ":".join(map(str, [1, len(arguments), *map(len, arguments), text]))
    return render(struct.pack("<II", len(record), 1024) + record, [entry])


def c_library(text, value):
    buffer = ctypes.create_string_buffer(100)
    ctypes.CDLL(None).snprintf(buffer, 100, text.encode(), value)
    return buffer.value.decode()


@pytest.mark.parametrize("value", [0, 300, -7])
def test_integers_print_as_in_c(value):
    for text in ["%d", "%+05i", "%-6u|", "%#x", "%#o", "% X", "%08.3d", "%hhd", "%hu"]:
        assert printed(text, struct.pack("<i", value)) == c_library(text, ctypes.c_int(value))


@pytest.mark.parametrize("value", [0.0, -1.5, 1234.5678, float("inf")])
def test_floats_print_as_in_c(value):
    for text in ["%f", "%010.2f", "%+e", "%G", "%#g", "%a", "%.2A"]:
        assert printed(text, struct.pack("<d", value)) == c_library(text, ctypes.c_double(value))


def test_vectors_strings_and_escapes():
    vector, narrow = struct.pack("<3f4x", 1, 2, 3), bytes([1, 255, 0, 0])
    text = printed(r"%s\72 %.1v3hlf %v2hhd %c 9%%\n", b"hey\0", vector, narrow, b"A\0\0\0")
    assert text == "hey: 1.0,2.0,3.0 1,-1 A 9%\n"
