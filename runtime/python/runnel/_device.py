"""Devices and events, and the device that calls use when no stream names one."""

from __future__ import annotations

import contextvars
import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypedDict

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._display import html_table
from runnel._elements import DType, Element, Shape, element_of
from runnel._errors import ArgumentError, ShapeError
from runnel._host import ShapeLike, host_value, readable_array, shape_from
from runnel._stream import Stream


class DeviceOptions(TypedDict, total=False):
    """The keywords of `Device`. One that is given wins over its `RUNNEL_` variable."""

    backend: str | None
    device: int | str | None
    api: str | None
    storage: str | None
    shaders: str | None
    packing: bool | None
    fusion: bool | None
    limits: str | None
    cache_dir: str | os.PathLike[str] | None
    check: bool | None


def native_options(given: Mapping[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, value in given.items():
        if name not in DeviceOptions.__annotations__:
            known = ", ".join(DeviceOptions.__annotations__)
            raise ArgumentError(f"a device has no option '{name}'; it has {known}")
        if value is None:
            continue
        if name in ("packing", "fusion", "check"):
            if value not in (True, False):
                raise ArgumentError(f"the option '{name}' is True or False, not {value!r}")
            options[name] = bool(value)
        else:
            options[name] = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    return options


@dataclass(frozen=True)
class DeviceInfo:
    """What `runnel devices` prints. `features` gives the reason that each is missing, or "" if it works."""

    index: int
    name: str
    driver: str
    api: str
    software: bool
    unavailable: str
    backends: tuple[str, ...]
    storages: tuple[str, ...]
    features: dict[str, str]
    limits: dict[str, int]
    quirks: tuple[str, ...]

    def has(self, feature: str) -> bool:
        """Whether a feature such as "double" or "scatter" works."""
        return self.features.get(feature) == ""

    def _repr_html_(self) -> str:
        rows = [
            ("Driver", self.driver + (" (software)" if self.software else "")),
            ("API", self.api),
            ("Backends", self.unavailable or ", ".join(self.backends)),
            ("Features", ", ".join(filter(self.has, self.features))),
        ]
        return html_table(self.name, (), rows)


class Event:
    """A point in a device's queue."""

    def __init__(self, native: _native.Event) -> None:
        self._native = native

    def ready(self) -> bool:
        """Whether the device has passed the point, with success or not."""
        return self._native.ready()

    def wait(self) -> None:
        """Returns when the device has passed the point. Raises LaunchError if the work failed."""
        self._native.wait()

    def seconds_since(self, start: Event) -> float:
        """The time between two events that one device made with `timed=True`."""
        return self._native.seconds_since(start._native)


_chosen: contextvars.ContextVar[tuple[Device, ...]] = contextvars.ContextVar("runnel devices", default=())


class Device:
    """An OpenGL context or the CPU. It holds streams and runs work in order, and any thread may use it.

    Opens the best device that meets the options, or raises DeviceError with each candidate's reason. Inside
    `with device:` it is the default device. It closes when its last stream has gone.
    """

    __slots__ = ("__weakref__", "_has_double", "_native")

    def __init__(
        self,
        backend: str | None = None,
        *,
        device: int | str | None = None,
        api: str | None = None,
        storage: str | None = None,
        shaders: str | None = None,
        packing: bool | None = None,
        fusion: bool | None = None,
        limits: str | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        check: bool | None = None,
    ) -> None:
        options = DeviceOptions(
            backend=backend,
            device=device,
            api=api,
            storage=storage,
            shaders=shaders,
            packing=packing,
            fusion=fusion,
            limits=limits,
            cache_dir=cache_dir,
            check=check,
        )
        self._adopt(_native.open_device(native_options(options)))

    def _adopt(self, native: _native.Device) -> None:
        self._native = native
        self._has_double = self.info.has("double")

    def _lacks(self, *dtypes: DType) -> bool:
        """Whether one is made of doubles, which this device can store but not compute with."""
        return not self._has_double and any(dtype.char in "dD" for dtype in dtypes)

    @classmethod
    def _around(cls, native: _native.Device) -> Device:
        device = cls.__new__(cls)
        device._adopt(native)
        return device

    @property
    def info(self) -> DeviceInfo:
        return DeviceInfo(**self._native.info)

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def backend(self) -> str:
        """The one that runs kernels, unless `Kernel.on` names another."""
        return self._native.backend

    def _blank(self, element: Element, grid: Shape) -> Stream:
        return Stream(self, self._native.stream(element.native, grid or (1,)), element, grid)

    def stream(self, shape: ShapeLike, dtype: npt.DTypeLike = np.float64) -> Stream:
        """A stream of zeros with up to four axes. As in NumPy, a vector dtype adds its axis to `shape`."""
        return self._blank(element_of(dtype), shape_from(shape))

    def upload(self, values: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Stream:
        """A new stream with a copy of `values`, which are free to change when this returns.

        Floats are rounded to `dtype`, but a number that does not fit it raises ArgumentError. A vector dtype
        such as `runnel.float3` takes the last axis into the elements, where a kernel's `float3` needs it.
        """
        if dtype is None:
            array = values.numpy() if isinstance(values, Stream) else readable_array(values)
            element = values._element if isinstance(values, Stream) else element_of(array.dtype)
        else:
            element = element_of(dtype)
            array = host_value(values, element.dtype, "upload", may_round=True)
        rank = array.ndim - len(element.shape)
        if rank < 0 or array.shape[rank:] != element.shape:
            raise ShapeError(f"an array of {element} ends in the axes {element.shape}, unlike {array.shape}")
        stream = self._blank(element, array.shape[:rank])
        stream._handle.upload(stream._as_source(array), True)
        return stream

    def iterator(self, shape: ShapeLike, begin: Sequence[float], end: Sequence[float]) -> Stream:
        """Brook's iterator: floats or vectors, evenly from `begin` to just short of `end`, x first."""
        grid = shape_from(shape)
        element = element_of(np.float32, (len(begin),) if len(begin) > 1 else ())
        return Stream(self, self._native.iterator(grid, begin, end), element, grid)

    def flush(self) -> None:
        """Hands the recorded work to the driver."""
        self._native.flush()

    def finish(self) -> None:
        """Waits for all work, and raises LaunchError for a failure. Call it before you stop a timer."""
        self._native.finish()

    def event(self, *, timed: bool = False) -> Event:
        """Flushes, and marks the end of the work so far. A device without a clock waits for a timed event."""
        return Event(self._native.event(timed))

    def __enter__(self) -> Device:
        _chosen.set((*_chosen.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _chosen.set(_chosen.get()[:-1])

    def __reduce__(self) -> NoReturn:
        raise ArgumentError("a device cannot be pickled or copied; open one in each process")

    def __repr__(self) -> str:
        return f"<runnel.Device {self.name!r}, {self.backend}>"

    def _repr_html_(self) -> str:
        return self.info._repr_html_()


def devices() -> list[DeviceInfo]:
    """Every device, best first, with those that cannot be opened."""
    return [DeviceInfo(**described) for described in _native.list_devices({})]


class _Fallback:
    """The device that is opened for calls which name none. A forked child opens its own."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._device: Device | None = None

    def get(self) -> Device:
        with self._lock:
            self._device = self._device or Device()
            return self._device


_fallback = _Fallback()
os.register_at_fork(after_in_child=_fallback.forget)


def default_device() -> Device:
    """The device of the innermost `with device:`, or else one that is opened at the first use."""
    chosen = _chosen.get()
    return chosen[-1] if chosen else _fallback.get()


def device_of(*values: object) -> Device:
    """That of the first stream or image among the values, or else the default."""
    for value in values:
        device = getattr(value, "_device", None)
        if isinstance(device, Device):
            return device
    return default_device()


def as_stream(value: Any, device: Device | None = None) -> Stream:
    """The value if it is a stream, or else an upload of it."""
    return value if isinstance(value, Stream) else (device or default_device()).upload(value)
