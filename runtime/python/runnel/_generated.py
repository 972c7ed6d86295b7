"""Kernels that the package writes for itself."""

import functools
from typing import Any

import numpy as np

from runnel import _native
from runnel._elements import element_of
from runnel._stream import Stream

PLAIN_OPTIONS: dict[str, Any] = {
    "name": "<source>",
    "dialect": "brook",
    "defines": [],
    "include_dirs": [],
    "preamble": "",
    "resolver": None,
    "checked": True,
    "brook_rules": False,
}


class Generated(_native.QuickCall):
    """Takes streams and NumPy scalars that have the types of its parameters."""

    def __init__(self, kernel: _native.Kernel, *, has_loops: bool = False) -> None:
        super().__init__(kernel, has_loops, False, Stream, np.float32)
        self._kernel = kernel
        self._has_loops = has_loops

    def _call(self, arguments: tuple[Any, ...], _named: object) -> None:
        given = [
            value._handle if isinstance(value, Stream) else (element_of(value.dtype).native, value.tobytes())
            for value in arguments
        ]
        _native.call_kernel(self._kernel, self._has_loops, given, None, None)


@functools.cache
def module_of(source: str) -> _native.Module:
    return _native.compile(source, {**PLAIN_OPTIONS, "name": "an array expression", "checked": False})


@functools.cache
def generated(source: str, *, has_loops: bool = False) -> Generated:
    """The last kernel of the source."""
    return Generated(module_of(source).kernels[-1], has_loops=has_loops)
