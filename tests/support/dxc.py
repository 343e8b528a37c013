"""Microsoft's HLSL compiler as an oracle, through its COM interface.

LANEWISE_DXC_LIBRARY names the libdxcompiler in the source package of compushady 0.17.5. That
build puts two destructor slots after IUnknown's three.
"""

import ctypes
import functools
import os
import uuid

from tests.support import oracles

_COMPILER_CLASS = uuid.UUID("73e22d93-e6ce-47f3-b5bf-f0664f39c1b0").bytes_le
_COMPILER_INTERFACE = uuid.UUID("228b4687-5a6a-4730-900c-9702b2203f54").bytes_le
_RESULT_INTERFACE = uuid.UUID("58346cda-dde7-4497-9461-6f87af5e0659").bytes_le
_FIRST_METHOD = 5
_UTF8 = 65001


class _Buffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("encoding", ctypes.c_uint))


def _call(instance, method, *arguments, result=ctypes.c_int):
    table = ctypes.cast(instance, ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p)))[0]
    return ctypes.CFUNCTYPE(result)(table[_FIRST_METHOD + method])(instance, *arguments)


def _contents(result, method):
    blob = ctypes.c_void_p()
    _call(result, method, ctypes.byref(blob))
    if not blob:
        return b""
    address = _call(blob, 0, result=ctypes.c_void_p)
    return ctypes.string_at(address, _call(blob, 1, result=ctypes.c_size_t)) if address else b""


@functools.cache
def _compiler():
    path = os.environ.get("LANEWISE_DXC_LIBRARY") or oracles.missing("DXC (LANEWISE_DXC_LIBRARY)")
    compiler = ctypes.c_void_p()
    ctypes.CDLL(path).DxcCreateInstance(
        _COMPILER_CLASS, _COMPILER_INTERFACE, ctypes.byref(compiler)
    )
    return compiler


def compile_dxil(text, profile="cs_6_6", *flags, entry="main"):
    words = ["shader.hlsl", "-E", entry, "-T", profile, *flags]
    source, result = _Buffer(text.encode(), len(text.encode()), _UTF8), ctypes.c_void_p()
    arguments = (ctypes.c_wchar_p * len(words))(*words), len(words), None
    _call(_compiler(), 0, ctypes.byref(source), *arguments, _RESULT_INTERFACE, ctypes.byref(result))
    blob = _contents(result, 1)
    assert blob, _contents(result, 2).decode(errors="replace")
    return blob
