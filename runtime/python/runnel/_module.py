"""Compiling kernel source into modules."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

import numpy as np

from runnel import _native
from runnel._display import html_listing
from runnel._elements import element_of
from runnel._errors import ArgumentError, CompileWarning, warn
from runnel._generated import PLAIN_OPTIONS
from runnel._kernel import Kernel

if TYPE_CHECKING:
    from typing_extensions import Unpack

Path: TypeAlias = str | os.PathLike[str]


class CompileOptions(TypedDict, total=False):
    """The keywords of `compile` and its relatives."""

    name: str
    """The file name that diagnostics show, and that includes start from."""
    defines: Mapping[str, object]
    include_dirs: Sequence[Path]
    preamble: str
    """Source that is read first. It moves no line numbers."""
    resolver: Callable[[str], str | None] | None
    """Gives the text of a file, or None. It is asked before the disk is."""
    dialect: str
    checked: bool
    brook_rules: bool


def native_compile_options(given: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := sorted(given.keys() - PLAIN_OPTIONS.keys()):
        raise ArgumentError(
            f"there is no compile option '{unknown[0]}'; there are {', '.join(PLAIN_OPTIONS)}"
        )
    options = {**PLAIN_OPTIONS, **given}
    defines, folders = given.get("defines", {}), options["include_dirs"]
    if not isinstance(defines, Mapping):
        raise ArgumentError("defines is a mapping from names to values, such as {'RADIUS': 3}")
    if isinstance(folders, str | os.PathLike):
        raise ArgumentError("include_dirs is a sequence of folders")
    options["defines"] = [f"{name}={int(v) if isinstance(v, bool) else v}" for name, v in defines.items()]
    options["include_dirs"] = list(map(os.fspath, folders))
    return options


def pass_on_warnings(text: str) -> None:
    if text:
        warn(text.rstrip(), CompileWarning)


def _extern_value(name: str, value: Any) -> Any:
    if isinstance(value, Kernel):
        return value._native
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, int | float):
        return int(value) if isinstance(value, bool) else value
    if value is None:
        raise ArgumentError(f"the extern '{name}' takes a dtype, a number or a kernel, not None")
    element = element_of(value)
    if {"int64", "uint64"} & {*element.kinds}:
        raise ArgumentError(
            f"the extern '{name}' would see each 64-bit integer as a uint2; "
            f"write `extern typedef {name} = long;`"
        )
    return element.native


class Module:
    """The kernels of some source, as attributes or as `module["name"]`. It has no device, and pickles."""

    def __init__(self, native: _native.Module) -> None:
        self._native = native
        self._has_loops = re.search(rb"\b(for|while)\b", native.to_bytes()) is not None
        self._kernels: dict[str, Kernel] = {}

    def __getitem__(self, name: str) -> Kernel:
        """Any kernel, such as one that only serves as an operator, or has the name of a method."""
        if name not in self._kernels:
            self._kernels[name] = Kernel(self, name)
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            kernel = self[name]
        except ArgumentError as error:
            raise AttributeError(str(error)) from None
        setattr(self, name, kernel)
        return kernel

    def __iter__(self) -> Iterator[Kernel]:
        """The kernels that can be launched."""
        return (self[kernel.name] for kernel in self._native.kernels)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(kernel.name for kernel in self)})

    def specialise(self, /, **externs: Any) -> Module:
        """This module with a dtype, a number or a kernel for some of its `extern`s."""
        native = self._native.specialise(
            {name: _extern_value(name, value) for name, value in externs.items()}
        )
        if native.warnings != self._native.warnings:
            pass_on_warnings(native.warnings)
        return Module(native)

    def to_bytes(self) -> bytes:
        """A form that later versions can load on any machine."""
        return self._native.to_bytes()

    @staticmethod
    def from_bytes(data: bytes) -> Module:
        return Module(_native.module_from_bytes(data))

    def __reduce__(self) -> tuple[Any, ...]:
        return Module.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<runnel.Module with {', '.join(kernel.name for kernel in self) or 'no kernel to launch'}>"

    def _repr_html_(self) -> str:
        return html_listing("Module", "\n".join(kernel._native.declaration for kernel in self))


def compile(source: str, **options: Unpack[CompileOptions]) -> Module:  # noqa: A001
    """Compiles kernels. Raises CompileError, and gives the compiler's warnings as a CompileWarning."""
    native = _native.compile(source, native_compile_options(options))
    pass_on_warnings(native.warnings)
    return Module(native)


def compile_file(path: Path, *more: Path, **options: Unpack[CompileOptions]) -> Module:
    """Compiles the kernels of `.br` files, each of which sees what the earlier ones declare."""
    native = _native.compile_files(
        [os.fspath(file) for file in (path, *more)], native_compile_options(options)
    )
    pass_on_warnings(native.warnings)
    return Module(native)


def save_module(path: Path, module: Module) -> None:
    """Writes a module to a file, whole or not at all."""
    module._native.save(os.fspath(path))


def load_module(path: Path) -> Module:
    """Reads what `save_module` or `runnel compile` wrote."""
    return Module(_native.load_module(os.fspath(path)))
