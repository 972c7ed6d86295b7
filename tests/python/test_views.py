import numpy as np
import pytest

import runnel

from support import NUMBERS, assert_same, cases, pick, random_array, random_shape, scattered


def random_key(rng, shape):
    def bound(extent):
        return pick(rng, [None, None, int(rng.integers(-extent - 2, extent + 3))])

    key = []
    for extent in shape[: rng.integers(len(shape) + 1)]:
        if extent > 0 and rng.random() < 0.25:
            key.append(int(rng.integers(-extent, extent)))
        else:
            key.append(slice(bound(extent), bound(extent), pick(rng, [None, 1, 2, -1, -2, 5])))
    if len(shape) < 4 and rng.random() < 0.3:
        key.insert(rng.integers(len(key) + 1), None)
    return (*key, ...)


def random_step(rng, array):
    """A function that takes the same view of an array and of a stream."""
    kind = rng.integers(4)
    if kind == 0:
        order = rng.permutation(array.ndim).tolist()
        return lambda a: a.transpose(order)
    if kind == 1:
        shape = pick(rng, [(array.size,), array.shape[::-1], (1, array.size)])
        return lambda a: a.reshape(shape)
    key = random_key(rng, array.shape)
    return lambda a: a[key]


def random_view(rng, stream, array):
    """The same view of the stream and of the array, or the same copy where NumPy makes one."""
    for _ in range(rng.integers(1, 4)):
        step = random_step(rng, array)
        stream, array = step(stream), step(array)
    return stream, array


def test_views_read_and_write_the_elements_that_numpys_do(device, rng):
    for case in cases(25):
        array = rng.integers(100, size=random_shape(rng), dtype=np.int32)
        stream = device.upload(array)
        view, expected = random_view(rng, stream, array)
        assert_same(view, expected, f"case {case}")
        values = rng.integers(100, size=view.shape, dtype=np.int32)
        view[...] = values
        expected[...] = values
        assert_same(stream, array, f"case {case}")


def test_an_exported_view_has_the_same_elements(cpu, rng):
    for case in cases(100):
        array = rng.integers(100, size=random_shape(rng), dtype=np.int32)
        view, expected = random_view(rng, cpu.upload(array), array)
        np.testing.assert_array_equal(np.asarray(view), expected, f"case {case}")


def test_an_element_is_a_value(device):
    array = np.arange(1, 6, dtype=np.int32)
    stream = device.upload(array)
    histories = []
    for a in (array, stream):
        a[0], a[1] = a[1], a[0]
        total = a[0]
        history = [total, *a]
        total += a[1]
        a[0] += 10
        live = a[2, ...]
        live += 100
        histories.append([int(value) for value in (*history, total)])
    assert_same(stream, array)
    assert histories[0] == histories[1]
    with pytest.raises(runnel.ArgumentError, match="read-only"):
        runnel.sum(stream, out=stream[0])


def test_ravel_reshape_and_flatten_copy_where_numpys_do(device):
    array = np.zeros((2, 4), np.int32)
    stream = device.upload(array)
    for a in (array, stream):
        rows = (
            a.T.ravel(),
            a.T.reshape(-1),
            a[0, ::2].ravel(),
            a.flatten(),
            a[1].ravel(),
            a[:, ::2].reshape(-1),
        )
        for bit, row in enumerate(rows):
            row[...] += 1 << bit
    assert_same(stream, array)


@pytest.mark.usefixtures("device")
def test_the_view_functions_take_arrays():
    array = np.arange(6).reshape(2, 3)
    for name, *more in (("flip",), ("transpose",), ("reshape", -1), ("swapaxes", 0, 1)):
        assert_same(getattr(runnel, name)(array, *more), getattr(np, name)(array, *more))


def test_transfers_take_any_dtype_order_and_strides(device, rng):
    for case in cases(40):
        array = random_array(rng, random_shape(rng, least_extent=0), pick(rng, NUMBERS))
        stream = device.upload(scattered(rng, array))
        assert_same(stream, array, f"case {case}")
        out = scattered(rng, np.zeros_like(array))
        assert stream.numpy(out) is out
        np.testing.assert_array_equal(out, array)


def test_odd_memory_is_read_rightly(device):
    values = np.arange(6, dtype=np.float32)
    misaligned = np.frombuffer(b"\0" + values.tobytes(), np.float32, offset=1)
    windows = np.lib.stride_tricks.sliding_window_view(values, 3)
    assert_same(device.upload(values.astype(">f4")), values)
    assert_same(device.upload(misaligned), values)
    assert_same(device.upload(windows, runnel.float3), windows)
    assert_same(device.upload(np.broadcast_to(values, (2, 6))), [values, values])


def test_assignment_broadcasts_and_may_overlap(device):
    array = np.arange(12, dtype=np.float32).reshape(3, 4)
    stream = device.upload(array)
    for a in (array, stream):
        a[1:] = a[:-1]
        a[:, 0] = 7
        a[2] = a[0, ::-1]
        a[:2, 1:] = [1, 2, 3]
        a[:, 2:] += a[:, :1]
        a[...] = a + a[1]
    assert_same(stream, array)


def test_masks_and_index_arrays(device, rng):
    array = random_array(rng, (5, 3), "float32")
    stream = device.upload(array)
    rows = np.array([True, False, True, True, False])
    assert_same(stream[stream > 0], array[array > 0])
    assert_same(stream[rows], array[rows])
    assert (array[1, 1] in stream, 99 in stream) == (True, False)
    assert_same(stream[[-1, 0, 0]], array[[-1, 0, 0]])
    for a in (array, stream):
        a[a < 0] = 0.5
        a[rows] = [1, 2, 3]
        a[[1, -1]] = a[:2] * 2
    assert_same(stream, array)


def test_vectors_are_a_last_axis(device):
    array = np.arange(24, dtype=np.float32).reshape(2, 4, 3)
    stream = device.upload(array, runnel.float3)
    assert (stream.shape, stream.element_shape) == ((2, 4, 3), (3,))
    assert_same(stream[1, ::-2], array[1, ::-2])
    assert_same(stream.transpose(1, 0, 2).reshape(-1, 3), array.transpose(1, 0, 2).reshape(-1, 3))
    assert_same(stream.astype(np.float32)[..., 1], array[..., 1])
    assert_same(runnel.sum(stream * stream, axis=-1), (array * array).sum(-1))
    for a in (array, stream):
        a[0] += [1, 2, 3]
        a[1, 1:] = a[0, 0]
        a[1, 0] = a.max()
        a[a > 9] = a[a > 9] * 2
    assert_same(stream, array)
    for cut in (lambda: stream[..., 0], lambda: stream.T, stream.ravel):
        with pytest.raises(runnel.ShapeError, match="inside this stream's elements"):
            cut()


def test_a_download_leaves_the_other_fields_of_its_target(cpu):
    records = np.ones(3, np.dtype([("a", "u1"), ("b", "u1"), ("c", "f4")], align=True))
    cpu.stream(3, records[["a", "c"]].dtype).numpy(records[["a", "c"]])
    assert records.tolist() == [(0, 1, 0.0)] * 3


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda s: s[2], IndexError, "index 2 is out of bounds for axis 0"),
        (lambda s: s[0, 0, 0], IndexError, "too many indices"),
        (lambda s: s[1.0], IndexError, "not by float"),
        (lambda s: s[[0], [1]], IndexError, "must be the only index"),
        (lambda s: s[[0, 5]], IndexError, "index 5 is out of bounds"),
        (lambda s: s[np.ones(3, bool)], IndexError, "mask of shape"),
        (lambda s: s.reshape(4, -1), runnel.ShapeError, "cannot reshape"),
        (lambda s: s[None, None, None], runnel.ShapeError, "4"),
        (lambda s: s.fill([1, 2]), runnel.ShapeError, "cannot broadcast"),
        (lambda s: s.fill(0.5), runnel.ArgumentError, "drop the fractions"),
        (lambda s: s.fill(2**31), runnel.ArgumentError, "2147483648 does not fit int32"),
        (lambda s: s.read_only().fill(1), runnel.ArgumentError, "read-only"),
        (bool, runnel.ShapeError, "ambiguous"),
        (lambda s: s.device.upload(["a"]), runnel.ArgumentError, "cannot hold <U1"),
        (lambda s: s.device.upload(np.ma.masked_all(2)), runnel.ArgumentError, "no mask"),
        (lambda s: s.device.stream(-1), runnel.ShapeError, "-1"),
    ],
)
def test_misuse_says_why(cpu, misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(cpu.stream((2, 3), np.int32))
