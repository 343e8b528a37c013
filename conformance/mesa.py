"""Draws a Shadertoy shader with Mesa's software renderer, through EGL with no window."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_float, c_int, c_uint, c_void_p
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SURFACELESS, _OPENGL_API = 0x31DD, 0x30A2
_STAGES = {"vertex": 0x8B31, "fragment": 0x8B30, "compute": 0x91B9}
_LINK_STATUS = 0x8B82
_TEXTURE_2D, _TEXTURE0, _MIN_FILTER, _LINEAR = 0x0DE1, 0x84C0, 0x2801, 0x2601
_RGBA, _RGBA8, _RGBA32F, _UNSIGNED_BYTE, _FLOAT = 0x1908, 0x8058, 0x8814, 0x1401, 0x1406
_FRAMEBUFFER, _RENDERBUFFER, _COLOR_ATTACHMENT0 = 0x8D40, 0x8D41, 0x8CE0
_TRIANGLES, _RENDERER, _COLOR_BUFFER = 4, 0x1F01, 0x4000

_VERTEX = """#version 330 compatibility
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }
"""
_HEADING = """#version 330 compatibility
uniform vec3 iResolution, iChannelResolution[4];
uniform float iTime, iGlobalTime, iChannelTime[4];
uniform vec4 iMouse;
uniform sampler2D iChannel0, iChannel1, iChannel2, iChannel3;
#line 1
"""
_ENDING = """
void main() { vec4 c = vec4(0, 0, 0, 1); mainImage(c, gl_FragCoord.xy); gl_FragColor = c; }
"""


class MesaError(Exception):
    pass


@cache
def open_gl() -> Any:
    os.environ.update(LIBGL_ALWAYS_SOFTWARE="1", LP_NUM_THREADS="0")
    return open_context()


def open_context() -> Any:
    """Of whichever driver the environment names."""
    try:
        egl, gl = ctypes.CDLL("libEGL.so.1"), ctypes.CDLL("libGL.so.1")
    except OSError as error:
        raise MesaError(f"Mesa is not installed: {error}") from None
    egl.eglGetPlatformDisplay.restype = egl.eglCreateContext.restype = c_void_p
    gl.glGetString.restype = c_char_p
    display = c_void_p(egl.eglGetPlatformDisplay(_SURFACELESS, None, None))
    if not (egl.eglInitialize(display, None, None) and egl.eglBindAPI(_OPENGL_API)):
        raise MesaError("EGL has no surfaceless display")
    context = c_void_p(egl.eglCreateContext(display, None, None, None))
    if not (context and egl.eglMakeCurrent(display, None, None, context)):
        raise MesaError("EGL cannot make an OpenGL context")
    return gl


def renderer() -> str:
    return str(open_gl().glGetString(_RENDERER).decode())


def draw_shadertoy(
    text: str, size: tuple[int, int], time: float, channels: Mapping[int, NDArray[np.uint8]]
) -> NDArray[np.uint8]:
    """The picture, top row first. Textures repeat, and have one level with linear filtering."""
    gl = open_gl()
    program = link(gl, {"vertex": _VERTEX, "fragment": _HEADING + text + _ENDING})
    gl.glUseProgram(program)

    def uniform(name: str, values: Sequence[float]) -> None:
        place = gl.glGetUniformLocation(program, name.encode())
        getattr(gl, f"glUniform{len(values)}f")(place, *map(c_float, values))

    uniform("iResolution", (*size, 1))
    for name in ("iTime", "iGlobalTime", *(f"iChannelTime[{unit}]" for unit in range(4))):
        uniform(name, [time])
    for unit in range(4):
        texels = channels.get(unit, np.array([[[0, 0, 0, 255]]], np.uint8))
        uniform(f"iChannelResolution[{unit}]", (texels.shape[1], texels.shape[0], 1))
        gl.glUniform1i(gl.glGetUniformLocation(program, f"iChannel{unit}".encode()), unit)
        _upload(gl, unit, texels)

    gl.glBindRenderbuffer(_RENDERBUFFER, _named("Renderbuffers"))
    gl.glRenderbufferStorage(_RENDERBUFFER, _RGBA8, *size)
    gl.glBindFramebuffer(_FRAMEBUFFER, _named("Framebuffers"))
    gl.glFramebufferRenderbuffer(
        _FRAMEBUFFER, _COLOR_ATTACHMENT0, _RENDERBUFFER, _named("Renderbuffers")
    )
    gl.glViewport(0, 0, *size)
    gl.glClear(_COLOR_BUFFER)
    gl.glDrawArrays(_TRIANGLES, 0, 3)
    picture = np.zeros((size[1], size[0], 4), np.uint8)
    gl.glReadPixels(0, 0, *size, _RGBA, _UNSIGNED_BYTE, c_void_p(picture.ctypes.data))
    if error := gl.glGetError():
        raise MesaError(f"OpenGL error {error:#x}")
    return picture[::-1]


@cache
def _named(kind: str) -> int:
    """One object of each kind serves every picture."""
    name = c_uint()
    getattr(open_gl(), f"glGen{kind}")(1, byref(name))
    return name.value


def link(gl: Any, stages: Mapping[str, str]) -> int:
    program, log = int(gl.glCreateProgram()), ctypes.create_string_buffer(4096)
    for stage, text in stages.items():
        shader = gl.glCreateShader(_STAGES[stage])
        gl.glShaderSource(shader, 1, byref(c_char_p(text.encode())), None)
        gl.glCompileShader(shader)
        gl.glGetShaderInfoLog(shader, len(log), None, log)
        gl.glAttachShader(program, shader)
    gl.glLinkProgram(program)
    linked = c_int()
    gl.glGetProgramiv(program, _LINK_STATUS, byref(linked))
    if not linked.value:
        raise MesaError(f"Mesa refuses the shader: {log.value.decode()}")
    return program


def _upload(gl: Any, unit: int, texels: NDArray[np.uint8]) -> None:
    """As floats, because llvmpipe filters 8-bit texels with only 8 bits of precision."""
    floats = np.ascontiguousarray(texels / np.float32(255), np.float32)
    gl.glActiveTexture(_TEXTURE0 + unit)
    gl.glBindTexture(_TEXTURE_2D, unit + 1)
    shape, data = (texels.shape[1], texels.shape[0]), c_void_p(floats.ctypes.data)
    gl.glTexImage2D(_TEXTURE_2D, 0, _RGBA32F, *shape, 0, _RGBA, _FLOAT, data)
    gl.glTexParameteri(_TEXTURE_2D, _MIN_FILTER, _LINEAR)
