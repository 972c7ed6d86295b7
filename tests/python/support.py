"""Random arrays, comparisons with NumPy, and child interpreters."""

import os
import subprocess
import sys
import textwrap

import numpy as np

import runnel

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
REALS = ["bool", *INTEGERS, "float16", "float32", "float64"]
NUMBERS = [*REALS, "complex64", "complex128"]


def cases(count):
    return range(count * (10 if os.environ.get("RUNNEL_TEST_THOROUGH") else 1))


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_shape(rng, least_rank=0, most_rank=4, least_extent=1):
    rank = rng.integers(least_rank, most_rank + 1)
    return tuple(rng.integers(least_extent, 7, rank).tolist())


def random_array(rng, shape, dtype):
    """Small whole numbers, and quarters for floats, so that sums and products are exact."""
    dtype = np.dtype(dtype)
    values = rng.integers(0 if dtype.kind in "bu" else -9, 2 if dtype.kind == "b" else 10, shape)
    if dtype.kind == "c":
        values = values + 1j * rng.integers(-9, 10, shape)
    return np.array(values / 4 if dtype.kind in "fc" else values, dtype)


def scattered(rng, array):
    """The same values in memory whose axes are shuffled, stepped and reversed."""
    order = rng.permutation(array.ndim)
    steps = [pick(rng, [1, 2, -1, -3]) for _ in order]
    room = np.zeros(
        [array.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)], array.dtype
    )
    result = room[(..., *(slice(None, None, step) for step in steps))].transpose(np.argsort(order))
    result[...] = array
    return result


def assert_same(stream, expected, why="", ulps=0):
    """The shape and dtype are NumPy's, and the values are too, within `ulps` of the largest."""
    expected = np.asarray(expected)
    assert isinstance(stream, runnel.Stream), why
    assert (stream.shape, stream.dtype) == (expected.shape, expected.dtype), why
    if ulps == 0 or expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(stream.numpy(), expected, err_msg=why)
        return
    scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    tolerance = ulps * float(np.finfo(expected.dtype).eps) * scale
    np.testing.assert_allclose(stream.numpy(), expected, rtol=0, atol=tolerance, err_msg=why)


def python_command(script):
    return [sys.executable, "-c", textwrap.dedent(script)]


def run_python(script, **variables):
    return subprocess.run(
        python_command(script),
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
