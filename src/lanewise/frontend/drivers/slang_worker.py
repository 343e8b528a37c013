"""A process that keeps Slang's compiler library warm, and takes the fall when it crashes.

It is run as a script with the library's path, and imports nothing of Lanewise. Each line of
input is a JSON request, {"folder", "arguments"}, and gets a line in reply.
"""

from __future__ import annotations

import ctypes
import json
import os
import sys
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_size_t, c_uint32, c_void_p
from typing import Any

# Positions in the method table of ISlangBlob.
_RELEASE, _BUFFER_POINTER, _BUFFER_SIZE = 2, 3, 4


class Slang:
    def __init__(self, path: str) -> None:
        self.library = library = ctypes.CDLL(path)
        for name in ("spCreateSession", "spCreateCompileRequest", "spGetReflection"):
            getattr(library, name).restype = c_void_p
        library.spGetDiagnosticOutput.restype = c_char_p
        self.session = c_void_p(library.spCreateSession(None))

    def compile(self, arguments: list[str]) -> dict[str, Any]:
        library = self.library
        request = c_void_p(library.spCreateCompileRequest(self.session))
        argv = (c_char_p * len(arguments))(*map(os.fsencode, arguments))
        reply: dict[str, Any] = {}
        accepted = library.spProcessCommandLineArguments(request, argv, len(arguments)) >= 0
        if accepted and library.spCompile(request) >= 0:
            code, reflection = c_void_p(), c_void_p()
            library.spGetTargetCodeBlob(request, 0, byref(code))
            layout = c_void_p(library.spGetReflection(request))
            library.spReflection_ToJson(layout, request, byref(reflection))
            reply["code"] = _take(code).hex()
            reply["reflection"] = _take(reflection).decode(errors="replace")
        reply["messages"] = (library.spGetDiagnosticOutput(request) or b"").decode(errors="replace")
        library.spDestroyCompileRequest(request)
        return reply


def _take(blob: c_void_p) -> bytes:
    if not blob:
        return b""
    methods = ctypes.cast(blob, POINTER(POINTER(c_void_p)))[0]
    start = CFUNCTYPE(c_void_p, c_void_p)(methods[_BUFFER_POINTER])(blob)
    data = ctypes.string_at(start, CFUNCTYPE(c_size_t, c_void_p)(methods[_BUFFER_SIZE])(blob))
    CFUNCTYPE(c_uint32, c_void_p)(methods[_RELEASE])(blob)
    return data


def serve(library: str) -> None:
    # Whatever the library prints must not land among the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    slang = Slang(library)
    for line in sys.stdin:
        request = json.loads(line)
        os.chdir(request["folder"])
        reply = slang.compile(request["arguments"])
        os.chdir(os.sep)
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
