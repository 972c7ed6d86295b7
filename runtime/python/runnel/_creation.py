"""New streams, as NumPy makes new arrays. Without `device`, they lie on the default device."""

import math
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_index

from runnel._conversions import cast, numbers
from runnel._device import Device, default_device, device_of
from runnel._elements import element_of
from runnel._errors import ArgumentError, ShapeError
from runnel._host import ShapeLike, host_value, readable_array
from runnel._stream import Stream


def zeros(shape: ShapeLike, dtype: npt.DTypeLike = np.float64, *, device: Device | None = None) -> Stream:
    """A stream of zeros. It takes no memory until it is written."""
    return (device or default_device()).stream(shape, dtype)


def empty(shape: ShapeLike, dtype: npt.DTypeLike = np.float64, *, device: Device | None = None) -> Stream:
    """The same as `zeros`, which costs nothing."""
    return zeros(shape, dtype, device=device)


def full(
    shape: ShapeLike,
    fill_value: npt.ArrayLike,
    dtype: npt.DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Stream:
    """A stream filled with a value, in the value's own dtype unless another is given."""
    if dtype is None:
        dtype = (fill_value if isinstance(fill_value, Stream) else readable_array(fill_value)).dtype
    stream = zeros(shape, dtype, device=device or device_of(fill_value))
    stream.fill(fill_value)
    return stream


def ones(shape: ShapeLike, dtype: npt.DTypeLike = np.float64, *, device: Device | None = None) -> Stream:
    """A stream of ones."""
    return full(shape, 1, dtype, device=device)


def zeros_like(a: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Stream:
    """Zeros with the shape, the elements and the device of `a`."""
    if isinstance(a, Stream) and dtype is None:
        return a._device._blank(a._element, a._grid)
    given = a if isinstance(a, Stream) else readable_array(a)
    return zeros(given.shape, given.dtype if dtype is None else dtype, device=device_of(a))


def ones_like(a: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Stream:
    """Ones with the shape, the elements and the device of `a`."""
    stream = zeros_like(a, dtype)
    stream.fill(1)
    return stream


def linspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: npt.DTypeLike | None = None,
    device: Device | None = None,
) -> Stream:
    """`num` numbers evenly from `start` to `stop`. NumPy computes them."""
    values = np.linspace(start, stop, num, endpoint)
    if dtype is not None and np.dtype(dtype).kind in "iu":
        values = np.floor(values).astype(np.int64)
    return (device or default_device()).upload(values, dtype)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: npt.DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Stream:
    """Numbers `step` apart, from `start` to just short of `stop`. With one argument, they start at 0."""
    start, stop = (0, start) if stop is None else (start, stop)
    if step == 0:
        raise ArgumentError("the step of arange must not be 0")
    given = np.result_type(np.int64, *map(np.asarray, (start, stop, step)))
    start, stop, step = (np.asarray(number).item() for number in (start, stop, step))
    wanted = given if dtype is None else np.dtype(dtype)
    count = max(-int((start - stop) // step) if given.kind == "i" else math.ceil((stop - start) / step), 0)
    if count > 0:
        host_value([start, start + (count - 1) * step], wanted, "arange", may_round=True)
    device = device or default_device()
    # Floats stay as narrow as they are asked for, since a device may have no doubles.
    working = np.promote_types(wanted, np.float32) if given.kind == "f" else given
    if device._lacks(working):
        return cast(device.upload(np.arange(count) * working.type(step) + working.type(start)), wanted)
    positions = Stream(device, device._native.iota((count,)), element_of(np.uint32), (count,))
    return cast(cast(positions, working) * working.type(step) + working.type(start), wanted)


def concatenate(arrays: Sequence[npt.ArrayLike], axis: int | None = 0) -> Stream:
    """Joins arrays along an axis that they have. With `axis=None` it joins their elements in one row."""
    if len(arrays) == 0:
        raise ArgumentError("concatenate needs at least one array")
    device = device_of(*arrays)
    parts = [numbers(part, device) for part in arrays]
    if axis is None:
        parts, axis = [part.ravel() for part in parts], 0
    axis = normalize_axis_index(axis, parts[0].ndim)
    before, after = parts[0].shape[:axis], parts[0].shape[axis + 1 :]
    if any(
        part.shape != (*before, *part.shape[axis : axis + 1], *after) or part.ndim <= axis for part in parts
    ):
        raise ShapeError(f"the shapes {[part.shape for part in parts]} differ on other axes than {axis}")
    dtype = np.result_type(*(part.dtype for part in parts))
    result = device.stream((*before, sum(part.shape[axis] for part in parts), *after), dtype)
    start = 0
    for part in parts:
        result[(slice(None),) * axis + (slice(start, start + part.shape[axis]),)] = cast(part, dtype)
        start += part.shape[axis]
    return result


def stack(arrays: Sequence[npt.ArrayLike], axis: int = 0) -> Stream:
    """Joins arrays of one shape along a new axis."""
    device = device_of(*arrays)
    parts = [numbers(part, device) for part in arrays]
    if len({part.shape for part in parts}) != 1:
        raise ShapeError(f"stack needs arrays of one shape, but was given {[part.shape for part in parts]}")
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    return concatenate([part[(slice(None),) * axis + (None,)] for part in parts], axis)
