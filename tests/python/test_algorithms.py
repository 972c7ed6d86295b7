import numpy as np
import pytest
import scipy.fft
import scipy.signal
import scipy.sparse
import scipy.spatial
import scipy.stats

import runnel

from support import NUMBERS, REALS, assert_same, cases, pick, random_array, random_shape

OPERATORS = runnel.compile("""
    kernel int latest(int a, int b) { return b != 0 ? b : a; }
    kernel int2 widest(int2 a, int2 b) { return int2(min(a.x, b.x), max(a.y, b.y)); }
    kernel bool is_odd(int v) { return v & 1; }
    kernel void depth(float3 p<>, float3 eye, out float key<>) { key = dot(p - eye, p - eye); }
""")


def random_axis(rng, rank):
    return pick(rng, [None, *range(-rank, rank)])


@pytest.mark.parametrize(
    "name", ["sum", "prod", "min", "max", "argmin", "argmax", "mean", "var", "std", "any", "all"]
)
def test_reductions(device, rng, name):
    for _ in cases(2):
        array = random_array(
            rng, random_shape(rng, most_rank=3), pick(rng, REALS if "m" in name[:4] else NUMBERS)
        )
        options = {"axis": random_axis(rng, array.ndim), "keepdims": bool(rng.integers(2))}
        if array.ndim == 3 and not name.startswith("arg") and rng.integers(2):
            options["axis"] = (2, 0)
        if name == "prod" and array.dtype.kind in "fc":
            array = np.array(1 + array / 32)
        result = getattr(runnel, name)(device.upload(array), **options)
        assert_same(result, getattr(np, name)(array, **options), f"{array!r} {options}", ulps=64)


def test_reductions_of_nothing_and_into_an_output(device):
    empty = device.stream((0, 2), np.float32)
    assert (empty.sum(0).tolist(), empty.prod().item(), bool(empty.all())) == ([0, 0], 1, True)
    assert np.isnan(float(empty.mean()))
    with pytest.raises(runnel.ShapeError):
        empty.max()
    out = np.zeros(2)
    runnel.var(np.array([[1, 2], [3, 6]], np.float32), 0, out=out, ddof=1)
    assert out.tolist() == [2, 8]


def test_running_totals(device, rng):
    for _ in cases(4):
        array = random_array(rng, random_shape(rng, 1, 3), pick(rng, [d for d in NUMBERS if d != "float16"]))
        axis = random_axis(rng, array.ndim)
        assert_same(runnel.cumsum(device.upload(array), axis), np.cumsum(array, axis), f"{array!r} {axis}")
    values = np.array([4, 0, 0, 7, 0], np.int32)
    assert_same(runnel.cumprod(values + 1), np.cumprod(values + 1))
    assert runnel.scan(values, OPERATORS.latest).tolist() == [4, 4, 4, 7, 7]
    assert runnel.scan(values, exclusive=True, initial=1, heads=values == 7).tolist() == [1, 5, 5, 1, 8]
    assert runnel.reduce([[3, 4], [1, 2], [2, 9]], OPERATORS.widest).tolist() == [1, 9]


def test_sorting_and_searching(device, rng):
    for _ in cases(2):
        array = random_array(rng, random_shape(rng, 1, 2), pick(rng, REALS))
        axis, stream = random_axis(rng, array.ndim), device.upload(array)
        why = f"{array!r} {axis}"
        order = runnel.argsort(stream, axis)
        assert_same(order, np.argsort(array, axis, kind="stable"), why)
        assert_same(runnel.sort(stream, axis), np.sort(array, axis), why)
        assert_same(runnel.take_along_axis(stream, order, axis), np.sort(array, axis), why)
        for found, expected in zip(
            runnel.unique(stream, return_counts=True), np.unique(array, return_counts=True), strict=True
        ):
            assert_same(found, expected, why)
        side, table = pick(rng, ["left", "right"]), np.unique(array)
        assert_same(runnel.searchsorted(table, stream, side), np.searchsorted(table, array, side), why)


def test_sorts_in_place_move_arrays_and_streams(device, rng):
    keys, points = rng.permutation(9).astype(np.int32), random_array(rng, (9, 3), "float32")
    expected, stream = points[np.argsort(-keys)], device.upload(points)
    runnel.sort_by_key(keys, points, stream, descending=True)
    assert keys.tolist() == list(range(8, -1, -1))
    np.testing.assert_array_equal(points, expected)
    assert_same(stream, expected)
    runnel.sort_by(stream, OPERATORS.depth, (1, 0, 0))
    assert_same(stream, points[np.argsort(((points - [1, 0, 0]) ** 2).sum(1), kind="stable")])


def test_selection_and_runs(device, rng):
    values = rng.integers(4, size=40, dtype=np.int32)
    stream, odd = device.upload(values), values % 2 == 1
    assert_same(runnel.compact(stream, OPERATORS.is_odd), values[odd])
    assert_same(runnel.flatnonzero(stream), np.flatnonzero(values))
    elements, count = runnel.stable_partition(stream, odd)
    assert_same(elements, np.concatenate([values[odd], values[~odd]]))
    assert int(count) == odd.sum()
    starts = np.flatnonzero(np.diff(values, prepend=-1))
    keys, totals = runnel.reduce_by_key(stream, np.full(40, 200, np.uint8))
    assert_same(keys, values[starts])
    assert_same(totals, np.add.reduceat(np.full(40, 200, np.uint64), starts))


def test_gathers_and_scatters(device, rng):
    for _ in cases(3):
        array = random_array(rng, random_shape(rng, 1, 3), "float32")
        axis, mode = random_axis(rng, array.ndim), pick(rng, ["raise", "wrap", "clip"])
        extent = array.size if axis is None else array.shape[axis]
        indices = rng.integers(-extent, extent * (1 if mode == "raise" else 2), random_shape(rng, 0, 2))
        why = f"{array.shape} {indices!r} {axis} {mode}"
        taken = np.take(array, indices, axis, mode=mode)
        assert_same(runnel.take(device.upload(array), indices, axis, mode=mode), taken, why)
        expected = array.copy()
        place = (slice(None),) * ((axis or 0) % array.ndim) + (indices % extent,)
        np.add.at(expected.reshape(-1) if axis is None else expected, place, taken)
        runnel.scatter(taken, indices % extent, array, np.add, axis)
        np.testing.assert_array_equal(array, expected, why)
    grid = np.zeros((2, 3), np.int32)
    runnel.put_along_axis(grid, [[-1], [0]], 5, axis=1)
    assert grid.tolist() == [[0, 0, 5], [5, 0, 0]]


def test_histograms(device, rng):
    samples, labels = rng.normal(size=500).astype(np.float32), rng.integers(7, size=500)
    for options in ({}, {"bins": 7, "range": (-1, 2)}, {"bins": [-1, 0.1, 0.2, 3]}):
        for found, expected in zip(
            runnel.histogram(device.upload(samples), **options), np.histogram(samples, **options), strict=True
        ):
            assert_same(found, expected, str(options))
    assert_same(runnel.bincount(labels, minlength=9), np.bincount(labels, minlength=9))
    assert_same(runnel.bincount(labels, samples), np.bincount(labels, samples), ulps=64)
    with pytest.raises(runnel.ArgumentError, match="negative"):
        runnel.bincount([-1])


def test_products(device, rng):
    shapes = [((3,), (3,)), ((2, 3), (3,)), ((3,), (2, 3, 4)), ((2, 1, 4, 3), (3, 3, 2)), ((2, 0), (0, 3))]
    for left, right in shapes * len(cases(1)):
        dtype = pick(rng, ["int8", "int64", "float32", "float64", "complex64"])
        a, b = random_array(rng, left, dtype), random_array(rng, right, dtype)
        assert_same(device.upload(a) @ b, a @ b, f"{a!r} {b!r}")
        assert_same(runnel.vdot(a, device.upload(a)), np.vdot(a, a), repr(a))
    x, y = random_array(rng, 5, "float32"), random_array(rng, 5, "float32")
    stream = device.upload(y)
    runnel.axpy(0.5, device.upload(x), stream)
    runnel.axpy(runnel.dot(x, x), x, stream)
    assert_same(stream, y + (0.5 + x @ x) * x)
    with pytest.raises(runnel.ShapeError, match="do not fit"):
        stream @ np.ones(4)


def test_sparse_products(device, rng):
    matrix = scipy.sparse.random_array((30, 20), density=0.2, dtype=np.float32, rng=rng)
    x = random_array(rng, 20, "float32")
    assert_same(runnel.CsrMatrix(matrix) @ device.upload(x), matrix @ x, ulps=16)
    with pytest.raises(runnel.ArgumentError, match="column"):
        runnel.CsrMatrix(([1.0], [5], [0, 1]), (1, 2))


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_transforms(device, rng, name):
    for _ in cases(1):
        shape = tuple(extent + 1 for extent in random_shape(rng, 2, 3))
        array = random_array(rng, shape, pick(rng, ["float32", "int32"] + ["complex64"] * (name != "rfft")))
        stream, norm = device.upload(array), pick(rng, [None, "ortho", "forward"])
        one = (pick(rng, [None, 5, 8]), int(rng.integers(-2, 2)), norm)
        several = (pick(rng, [None, (4, 6)]), rng.permutation(len(shape))[:2].tolist(), norm)
        for function, arguments in ((name, one), (f"{name}n", several)):
            expected = getattr(scipy.fft, function)(array, *arguments)
            why = f"{function} of {shape} {array.dtype} {arguments}"
            assert_same(getattr(runnel.fft, function)(stream, *arguments), expected, why, ulps=32)


def test_convolution_shifts_and_plans(device, rng):
    a, b, mode = random_array(rng, 12, "f4"), random_array(rng, 4, "f4"), pick(rng, ["full", "same", "valid"])
    assert_same(runnel.fft.convolve(a, b, mode), scipy.signal.convolve(a, b, mode), ulps=32)
    assert_same(runnel.fft.correlate(a, b, mode), scipy.signal.correlate(a, b, mode), ulps=32)
    assert_same(runnel.fft.fftshift(a[:5]), np.fft.fftshift(a[:5]))
    assert_same(runnel.fft.ifftshift(a[:5]), np.fft.ifftshift(a[:5]))
    signal, spectrum = device.upload(a), device.stream(7, np.complex64)
    runnel.fft.Plan(signal, spectrum)(signal, spectrum)
    assert_same(spectrum, scipy.fft.rfft(a), ulps=32)


def test_cell_lists_find_the_neighbours_that_a_tree_does(device, rng):
    count = runnel.compile(
        """kernel void count(CellGrid grid, uint starts[], float2 all[], float2 p<>, out int n<>) {
             n = 0;
             for_each_neighbour_2d(other, p, grid, starts, all) n += 1;
           }""",
        preamble="#include <runnel/cells.brh>",
    ).count
    original = rng.integers(40, size=(200, 2)).astype(np.float32)
    points, labels = device.upload(original), np.arange(200)
    cells = runnel.sort_by_cell(points, labels, low=(0, 0), high=(40, 40), radius=3.5, periodic=True)
    assert_same(points, original[labels])
    expected = scipy.spatial.KDTree(original, boxsize=40).query_ball_point(
        original[labels], 3.5, return_length=True
    )
    assert count(*cells, points, points).tolist() == expected.tolist()


def test_random_numbers(device, cpu):
    generator = runnel.random.default_rng(7, device=device)
    assert_same(generator.bits(9), runnel.random.default_rng(7, device=cpu).bits(9).numpy())
    assert (
        scipy.stats.kstest(generator.uniform(2, 5, 2000, np.float32).numpy(), "uniform", (2, 3)).pvalue
        > 0.001
    )
    assert scipy.stats.kstest(generator.normal(1, 2, 2000, np.float32).numpy(), "norm", (1, 2)).pvalue > 0.001
    assert generator.bits(4).tolist() != generator.bits(4).tolist()


def test_new_streams(device):
    for arguments in ((5,), (9, -3, -4), (0.5, 3, 0.25), (3, 3)):
        assert_same(runnel.arange(*arguments), np.arange(*arguments))
    assert_same(runnel.ones((2, 1)), np.ones((2, 1)))
    assert_same(runnel.full(2, 7), np.full(2, 7))
    assert runnel.zeros_like(device.stream(2, runnel.int3)).element_shape == (3,)
    assert_same(runnel.concatenate([runnel.ones((2, 1)), [[2, 3], [4, 5]]], -1), [[1.0, 2, 3], [1, 4, 5]])
    assert device.iterator(4, [0], [2]).tolist() == [0, 0.5, 1, 1.5]
