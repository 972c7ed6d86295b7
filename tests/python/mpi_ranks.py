"""What each rank of test_mpi.py runs."""

import sys

import numpy as np
import pytest
from mpi4py import MPI

import runnel
from runnel import mpi

from support import assert_same

WORLD = MPI.COMM_WORLD
# Its loop sends the waits to the worker thread.
SMOOTH = runnel.compile("""
  kernel void smooth(float g[][], out float r<>) {
    r = 0;
    for (int dy = -1; dy <= 1; dy++) r += g[(instance().y + dy + 300) % 300][instance().x];
  }""").smooth


def agree():
    """It leaves the device open, with work recorded."""
    device = mpi.open(WORLD, backend="cpu")
    assert mpi.rank_of(device) == (WORLD.rank, WORLD.size)
    array = np.random.default_rng(1).integers(9, size=(300, 200)).astype(np.float32)
    field, result = device.stream(array.shape, np.float32), device.stream(array.shape, np.float32)
    share = mpi.share_of(field)
    assert share == (slice(100 * WORLD.rank, 100 * WORLD.rank + 100), slice(0, 200))
    mpi.upload_share(field, array[share])
    SMOOTH(field, result)
    expected = array + np.roll(array, 1, 0) + np.roll(array, -1, 0)
    np.testing.assert_array_equal(mpi.download_share(result), expected[share])
    assert float((result + 1).sum()) == (expected + 1).sum()

    with pytest.raises(runnel.ArgumentError, match="rank 1 cannot upload"):
        mpi.upload_share(field, array if WORLD.rank == 1 else array[share])
    with pytest.raises(runnel.FileError, match=r"missing\.npy"):
        mpi.load(device, "missing.npy")
    mpi.save("result.npy", result)
    np.testing.assert_array_equal(np.load("result.npy"), expected)
    assert_same(mpi.load(device, "result.npy"), expected)
    SMOOTH(result, field)
    return field


def differ():
    with pytest.raises(runnel.ArgumentError, match="intracommunicator"):
        mpi.open(None)
    with pytest.raises(runnel.DeviceError):
        mpi.open(WORLD, device="no such device")
    device, other = mpi.open(WORLD, backend="cpu"), mpi.open(WORLD, backend="cpu")
    with pytest.raises(runnel.DeviceLostError, match="ranks 0 and 1 differ"):
        device.upload([WORLD.rank]).numpy()
    stream = other.upload([1, 2])
    assert stream.tolist() == [1, 2]
    MPI.Finalize()
    with pytest.raises(runnel.DeviceLostError, match="MPI has ended"):
        (stream + 1).numpy()


kept = {"agree": agree, "differ": differ}[sys.argv[1]]()
print("passed")
