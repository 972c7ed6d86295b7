"""Fragment and compute shaders in GLSL, called on streams by name."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._constants import constant
from runnel._device import device_of
from runnel._elements import Element, element_for
from runnel._errors import ArgumentError
from runnel._host import ShapeLike, shape_from, writable_array
from runnel._image import Image
from runnel._kernel import native_arguments
from runnel._module import CompileOptions, Path, native_compile_options, pass_on_warnings
from runnel._staging import Staging, pixels_wanted, require_full_precision
from runnel._stream import Stream

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Sampled:
    """A texture, and how `texture()` reads it. `edge` is "clamp", "repeat" or "mirror"."""

    texture: npt.ArrayLike | Image
    linear: bool = False
    edge: str = "clamp"


@dataclass(frozen=True)
class ShaderParameter:
    """`kind` is uniform, sampler, image, buffer or output."""

    name: str
    kind: str
    type_name: str
    rank: int
    is_written: bool
    _element: Element = field(repr=False)


def _stage(staging: Staging, parameter: ShaderParameter, value: Any, what: str) -> Any:
    wanted = parameter._element
    if isinstance(value, Image):
        return value.stream._handle, value._format
    if parameter.kind == "uniform":
        is_matrix = parameter.type_name.startswith(("mat", "dmat")) and np.ndim(value) >= 2
        if is_matrix:
            columns = np.swapaxes(value, -1, -2)
            value = columns if hasattr(value, "dtype") else columns.tolist()
        return constant(value, wanted, None, what)
    if parameter.kind in ("sampler", "image"):
        wanted = pixels_wanted(value, parameter.rank, wanted)
    elif parameter.kind == "output" and getattr(value, "dtype", None) in (np.uint8, np.uint16):
        wanted = pixels_wanted(value, np.ndim(value) - len(wanted.shape), wanted)
    if parameter.is_written and not isinstance(value, Stream):
        require_full_precision(writable_array(value, what), wanted, what)
    return (staging.write if parameter.is_written else staging.read)(value, wanted, what)


class Shader:
    """A compiled shader. Call it with keywords, or with a mapping for names such as "lights[1].colour".

    Streams, arrays and images stand for textures, buffers and outputs. A matrix with two axes is given row by
    row, as NumPy holds it.
    """

    def __init__(self, native: _native.Shader) -> None:
        self._native = native
        self.name: str = native.name
        self.stage: str = native.stage
        self.parameters = tuple(
            ShaderParameter(name, kind, type_name, rank, is_written, element_for(element))
            for name, kind, element, type_name, rank, is_written in native.parameters
        )

    def _parameter(self, name: str) -> ShaderParameter:
        found = [parameter for parameter in self.parameters if parameter.name == name]
        found = found or [parameter for parameter in self.parameters if parameter.name.endswith(f".{name}")]
        if len(found) != 1:
            names = ", ".join(parameter.name for parameter in self.parameters)
            raise ArgumentError(f"shader '{self.name}' has no single parameter '{name}'; it has {names}")
        return found[0]

    def __call__(self, arguments: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        given = {
            name: value if isinstance(value, Sampled) else Sampled(value)
            for name, value in [*(arguments or {}).items(), *named.items()]
        }
        staging = Staging(device_of(*(value.texture for value in given.values())))
        names, staged = [], []
        for name, value in given.items():
            parameter = self._parameter(name)
            names.append((parameter.name, value.linear, value.edge))
            staged.append(
                _stage(staging, parameter, value.texture, f"shader '{self.name}', argument '{name}'")
            )
        _native.call_shader(self._native, names, native_arguments(staged))
        staging.finish()

    def over(self, shape: ShapeLike) -> Shader:
        """This shader with an invocation for each element of a shape, rounded up to whole work groups."""
        return Shader(self._native.over(shape_from(shape)))

    def __repr__(self) -> str:
        return f"<runnel.Shader {self.stage} ({', '.join(parameter.name for parameter in self.parameters)})>"


def compile_shader(stage: str, source: str, **options: Unpack[CompileOptions]) -> Shader:
    """Compiles GLSL for the stage "fragment" or "compute". Raises CompileError."""
    native = _native.compile_shader(stage, source, native_compile_options(options))
    pass_on_warnings(native.warnings)
    return Shader(native)


def compile_shader_file(path: Path, **options: Unpack[CompileOptions]) -> Shader:
    """The same for a file whose name ends in .frag or .comp."""
    native = _native.compile_shader_file(os.fspath(path), native_compile_options(options))
    pass_on_warnings(native.warnings)
    return Shader(native)
