"""One device over the ranks of an MPI job, through mpi4py.

Every rank makes the same calls with the same values, reads included. Ranks that differ get DeviceLostError.
The functions other than `open` take a plain device for one of a single rank.
"""

from __future__ import annotations

import atexit
import importlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._conversions import plain
from runnel._device import Device, native_options
from runnel._elements import Array, DType, element_of, fields_of
from runnel._errors import ArgumentError, DeviceError, FileError, ShapeError
from runnel._host import host_value
from runnel._stream import Stream

__all__ = ["Rank", "download_share", "load", "open", "rank_of", "save", "share_of", "upload_share"]


class Rank(NamedTuple):
    """This process's number, and how many there are."""

    rank: int
    size: int


def _require_usable(mpi: Any, comm: Any) -> None:
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise DeviceError("MPI is not running; call runnel.mpi.open between MPI.Init and MPI.Finalize")
    if not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
        raise ArgumentError(f"it takes an intracommunicator of mpi4py, such as MPI.COMM_WORLD, not {comm!r}")
    if mpi.Query_thread() < mpi.THREAD_SERIALIZED:
        raise DeviceError(
            "long waits call MPI from another thread, so mpi4py.rc.thread_level must be 'serialized' or "
            "'multiple'"
        )


def open(comm: Any, **options: Any) -> Device:  # noqa: A001
    """A device whose streams are spread over the ranks of an mpi4py communicator, all of which call this.

    Each rank opens a device of its own with the options of `Device`. It works on a duplicate of `comm`, and
    stays open until `MPI.Finalize` or the exit.
    """
    settings = native_options(options)
    mpi = importlib.import_module("mpi4py.MPI")
    _require_usable(mpi, comm)
    own = comm.Dup()
    own.Set_errhandler(mpi.ERRORS_ARE_FATAL)
    machine = own.Split_type(mpi.COMM_TYPE_SHARED)
    rank_on_machine = machine.rank
    machine.Free()
    try:
        native, before_end = _native.open_over(own, rank_on_machine, settings)
    except BaseException:
        own.Free()
        raise
    process = os.getpid()

    def end(*_: object) -> None:
        if os.getpid() == process and own != mpi.COMM_NULL:
            before_end()
            own.Free()

    # MPI.Finalize first deletes the attributes of COMM_SELF. At the exit, that comes too late to run Python.
    mpi.COMM_SELF.Set_attr(mpi.Comm.Create_keyval(delete_fn=end), None)
    atexit.register(end)
    return Device._around(native)


def rank_of(device: Device) -> Rank:
    """Which of the device's ranks this process is."""
    return Rank(*_native.rank_of(device._native))


def share_of(stream: Stream) -> tuple[slice, ...]:
    """The index of this rank's elements, which may be none. Raises ArgumentError for a view."""
    if not stream._grid:
        raise ShapeError("a 0-d stream has no shares")
    return tuple(map(slice, *_native.share_of(stream._handle)))


def _share_shape(stream: Stream) -> tuple[int, ...]:
    return (*(part.stop - part.start for part in share_of(stream)), *stream.element_shape)


def upload_share(stream: Stream, values: npt.ArrayLike) -> None:
    """Copies each rank's own values into its share. If one rank's do not fit, all get ArgumentError."""
    shape, problem = _share_shape(stream), ""
    try:
        array = host_value(values, stream.dtype, "upload_share")
        if array.shape != shape:
            raise ShapeError(f"its share has shape {shape}, but the array has {array.shape}")
    except ValueError as error:
        problem = f"cannot upload: {error}"
    if problem := _native.first_problem(stream._device._native, "an upload of shares", problem):
        raise ArgumentError(problem)
    _native.upload_share(stream._handle, np.require(array, requirements=["C", "A"]))


def download_share(stream: Stream) -> Array:
    """Waits for this rank's share, and copies it to a new array."""
    array = np.empty(_share_shape(stream), stream.dtype)
    _native.download_share(stream._handle, array)
    return array


def load(device: Device, path: str | os.PathLike[str]) -> Stream:
    """The array of a `.npy` file, of which each rank reads its own share."""
    problem = ""
    try:
        stored = np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError) as error:
        problem = f"cannot read '{os.fspath(path)}': {error}"
    if problem := _native.first_problem(device._native, "a load", problem):
        raise FileError(problem)
    element = element_of(stored.dtype)
    handle = _native.load_array(device._native, os.fspath(path), element.native)
    if handle.shape != (stored.shape or (1,)):
        handle = handle.reshaped(stored.shape or (1,))
    return Stream(device, handle, element, stored.shape)


def _number_names(dtype: DType, name: str = "") -> Iterator[str]:
    """Such as "mass", "position.x" and "weights[2]"."""
    if dtype.subdtype is not None:
        for index in np.ndindex(dtype.shape):
            yield from _number_names(dtype.base, name + "".join(f"[{at}]" for at in index))
    elif dtype.names is not None:
        for member, field, _ in fields_of(dtype):
            yield from _number_names(field, f"{name}.{member}" if name else member)
    else:
        yield from (f"{name}[0]", f"{name}[1]") if dtype.kind == "c" else (name,)


def save(path: str | os.PathLike[str], stream: Stream) -> None:
    """Writes a `.npy` file, whole or not at all. Each rank writes its own share."""
    if not os.fspath(path).endswith(".npy"):
        raise ArgumentError(f"the file's name must end in .npy, unlike '{os.fspath(path)}'")
    if stream.ndim == 0:
        raise ShapeError("a 0-d stream has no shares; reshape it, or save its value with NumPy")
    stream = plain(stream)
    names = list(_number_names(stream.dtype)) if stream._element.is_struct else []
    _native.save_array(os.fspath(path), stream._handle, stream.dtype.kind == "c", names)
