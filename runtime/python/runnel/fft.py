"""Fourier transforms of any length, as in `numpy.fft`, and convolution by them, as in `scipy.signal`.

float32 and float16 give complex64, and other real numbers give complex128.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_tuple

from runnel import _native
from runnel._conversions import cast, numbers
from runnel._device import Device, default_device, device_of
from runnel._elements import DType, element_of
from runnel._errors import ArgumentError, ShapeError
from runnel._measure import Tuning
from runnel._stream import Stream

__all__ = [
    "Plan",
    "Sampling",
    "convolve",
    "correlate",
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
    "tune",
]

_Ints = Sequence[int] | None
_LAST_TWO = (-2, -1)


def _floating(dtype: DType) -> DType:
    return np.promote_types(dtype, np.float32) if dtype.kind in "fc" else np.dtype(np.float64)


def _resized(stream: Stream, axes: Sequence[int], lengths: Sequence[int]) -> Stream:
    """Cut, or padded with zeros."""
    shape = list(stream.shape)
    for axis, length in zip(axes, lengths, strict=True):
        shape[axis] = length
    shared = tuple(slice(min(old, new)) for old, new in zip(stream.shape, shape, strict=True))
    if all(new <= old for old, new in zip(stream.shape, shape, strict=True)):
        return stream[shared]
    padded = stream.device.stream(shape, stream.dtype)
    padded[shared] = stream[shared]
    return padded


def _transform(function: str, a: Any, s: _Ints, axes: _Ints, norm: str | None) -> Stream:
    stream = numbers(a)
    real = np.finfo(_floating(stream.dtype)).dtype
    spectrum = np.promote_types(real, np.complex64)
    if function == "rfft" and stream.dtype.kind == "c":
        raise ArgumentError(f"a real transform takes no {stream.dtype}; use fft, or pass .real")
    if axes is None:
        axes = range(stream.ndim) if s is None else range(-len(s), 0)
    axes = normalize_axis_tuple(axes, stream.ndim)
    lengths = [stream.shape[axis] for axis in axes] if s is None else list(s)
    if not axes or len(lengths) != len(axes):
        raise ShapeError(
            f"a transform needs one length for each of one or more axes, not {lengths} for {axes}"
        )
    if function == "irfft" and s is None:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if min(lengths) < 1:
        raise ShapeError(f"a transform needs at least one point on each axis, not {lengths}")

    stream = cast(stream, real if function == "rfft" else spectrum)
    stored = [*lengths[:-1], lengths[-1] // 2 + 1] if function == "irfft" else lengths
    options = _native.FftOptions.of(axes, norm or "backward", False, None)
    handle = _native.fft(
        _resized(stream, axes, stored)._handle, function, lengths if function == "irfft" else [], options
    )
    return Stream(stream.device, handle, element_of(real if function == "irfft" else spectrum), handle.shape)


def _one(n: int | None) -> _Ints:
    return None if n is None else [n]


def fft(a: npt.ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Stream:
    """The discrete Fourier transform along one axis. The input is cut or padded to `n`."""
    return _transform("fft", a, _one(n), [axis], norm)


def fft2(a: npt.ArrayLike, s: _Ints = None, axes: _Ints = _LAST_TWO, norm: str | None = None) -> Stream:
    """`fftn` over the last two axes."""
    return _transform("fft", a, s, axes, norm)


def fftn(a: npt.ArrayLike, s: _Ints = None, axes: _Ints = None, norm: str | None = None) -> Stream:
    """`fft` over several axes, or over all. `s` has the signal's length on each."""
    return _transform("fft", a, s, axes, norm)


def ifft(a: npt.ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Stream:
    """The inverse transform along one axis. The input is cut or padded to `n`."""
    return _transform("ifft", a, _one(n), [axis], norm)


def ifft2(a: npt.ArrayLike, s: _Ints = None, axes: _Ints = _LAST_TWO, norm: str | None = None) -> Stream:
    """`ifftn` over the last two axes."""
    return _transform("ifft", a, s, axes, norm)


def ifftn(a: npt.ArrayLike, s: _Ints = None, axes: _Ints = None, norm: str | None = None) -> Stream:
    """`ifft` over several axes, or over all. `s` has the signal's length on each."""
    return _transform("ifft", a, s, axes, norm)


def rfft(a: npt.ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Stream:
    """The transform of real numbers, with n // 2 + 1 points, along one axis.

    The input is cut or padded to `n`.
    """
    return _transform("rfft", a, _one(n), [axis], norm)


def rfft2(a: npt.ArrayLike, s: _Ints = None, axes: _Ints = _LAST_TWO, norm: str | None = None) -> Stream:
    """`rfftn` over the last two axes."""
    return _transform("rfft", a, s, axes, norm)


def rfftn(a: npt.ArrayLike, s: _Ints = None, axes: _Ints = None, norm: str | None = None) -> Stream:
    """`rfft` over several axes, or over all. `s` has the signal's length on each."""
    return _transform("rfft", a, s, axes, norm)


def irfft(a: npt.ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Stream:
    """The inverse of the real transform along one axis.

    `n` is the signal's length, by default 2 * (points - 1).
    """
    return _transform("irfft", a, _one(n), [axis], norm)


def irfft2(a: npt.ArrayLike, s: _Ints = None, axes: _Ints = _LAST_TWO, norm: str | None = None) -> Stream:
    """`irfftn` over the last two axes."""
    return _transform("irfft", a, s, axes, norm)


def irfftn(a: npt.ArrayLike, s: _Ints = None, axes: _Ints = None, norm: str | None = None) -> Stream:
    """`irfft` over several axes, or over all. `s` has the signal's length on each."""
    return _transform("irfft", a, s, axes, norm)


def _shifted(x: npt.ArrayLike, axes: int | _Ints, *, back: bool) -> Stream:
    stream = numbers(x)
    chosen = () if axes is None else normalize_axis_tuple(axes, stream.ndim)
    if axes is not None and not chosen:
        return stream.copy()
    return Stream(
        stream.device, _native.fft_shift(stream._handle, chosen, back), stream._element, stream.shape
    )


def fftshift(x: npt.ArrayLike, axes: int | _Ints = None) -> Stream:
    """Moves frequency 0 to the middle of some axes, or of all."""
    return _shifted(x, axes, back=False)


def ifftshift(x: npt.ArrayLike, axes: int | _Ints = None) -> Stream:
    """The inverse of `fftshift`."""
    return _shifted(x, axes, back=True)


def fftfreq(n: int, d: float = 1.0, *, device: Device | None = None) -> Stream:
    """The frequency of each result of `fft`, for `n` samples that are `d` apart."""
    return (device or default_device()).upload(np.fft.fftfreq(n, d))


def rfftfreq(n: int, d: float = 1.0, *, device: Device | None = None) -> Stream:
    """The same for `rfft`."""
    return (device or default_device()).upload(np.fft.rfftfreq(n, d))


def _convolved(a: Any, b: Any, mode: str, axes: int | _Ints, *, correlates: bool) -> Stream:
    device = device_of(a, b)
    first, second = numbers(a, device), numbers(b, device)
    dtype = _floating(np.promote_types(first.dtype, second.dtype))
    chosen = () if axes is None else normalize_axis_tuple(axes, first.ndim)
    handle = _native.convolve(
        cast(first, dtype)._handle, cast(second, dtype)._handle, mode, chosen, correlates
    )
    return Stream(device, handle, element_of(dtype), handle.shape)


def convolve(a: npt.ArrayLike, b: npt.ArrayLike, mode: str = "full", axes: int | _Ints = None) -> Stream:
    """As SciPy's `fftconvolve`. `mode` is "full", "same", "valid" or "circular".

    In the last two, `b` is no longer than `a`.
    """
    return _convolved(a, b, mode, axes, correlates=False)


def correlate(a: npt.ArrayLike, b: npt.ArrayLike, mode: str = "full", axes: int | _Ints = None) -> Stream:
    """As SciPy's `correlate`, with the modes of `convolve`."""
    return _convolved(a, b, mode, axes, correlates=True)


@dataclass(frozen=True)
class Sampling:
    """Makes a forward plan's signal from a picture of another size, which runs from 0 to 1 with x first."""

    shape: tuple[int, int]
    offset: tuple[float, float] = (0, 0)
    scale: tuple[float, float] = (1, 1)
    linear: bool = True
    zero_outside: bool = False


def _plan_options(
    axes: _Ints, norm: str | None, half_storage: bool, sampling: Sampling | None
) -> _native.FftOptions:
    resampling = None if sampling is None else astuple(sampling)
    return _native.FftOptions.of(axes or (), norm or "backward", half_storage, resampling)


class Plan:
    """A transform that is allocated and compiled ahead, for streams like `source` and `target`.

    It is real if the signal's stream is. `direction` is "forward", "inverse", "inverse_product" or
    "inverse_conjugate_product". Call it as `plan(source, target)`, or for a product as `plan(a, b, target)`.
    """

    def __init__(
        self,
        source: Stream,
        target: Stream,
        direction: str = "forward",
        *,
        axes: _Ints = None,
        norm: str | None = None,
        half_storage: bool = False,
        sampling: Sampling | None = None,
    ) -> None:
        options = _plan_options(axes, norm, half_storage, sampling)
        first, second = _handles(source, target)
        self._native = _native.FftPlan.of(first, second, direction, options)

    def __call__(self, *streams: Stream) -> None:
        if len(streams) not in (2, 3):
            raise ArgumentError(f"a plan takes one or two sources and a target, not {len(streams)} streams")
        self._native.run(_handles(*streams))

    @property
    def passes(self) -> list[str]:
        """A description of each pass."""
        return self._native.passes

    @property
    def nbytes(self) -> int:
        """Of its tables and scratch streams."""
        return self._native.memory


def _handles(*streams: Stream) -> list[_native.Handle]:
    if not all(isinstance(stream, Stream) for stream in streams):
        raise ArgumentError("a plan works on streams; upload the arrays, or use the functions")
    return [stream._handle for stream in streams]


def tune(
    source: Stream,
    target: Stream,
    direction: str = "forward",
    *,
    axes: _Ints = None,
    max_seconds: float = 10,
    save: bool = True,
) -> Tuning:
    """Chooses the passes of such a plan by timing them. Later transforms of this size use the choices."""
    first, second = _handles(source, target)
    options = _plan_options(axes, None, False, None)
    return Tuning(**_native.tune_fft(first, second, direction, options, max_seconds, save))
