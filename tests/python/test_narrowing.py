"""No value is narrowed silently, and a device without doubles still takes NumPy's default types."""

import numpy as np
import pytest

import runnel

from support import assert_same

MODULE = runnel.compile("""
  typedef struct C { float a; int id; } C;
  kernel void total(C c<>, out float r<>) { r = c.a + c.id; }
  kernel void scale(float k, float x<>, out float r<>) { r = k * x; }
""")
RECORD = np.dtype([("a", "f4"), ("id", "i4")])
NESTED = np.dtype([("at", "f4", 2), ("inner", RECORD)])


def test_lists_and_tuples_are_records(cpu):
    for rows in ([[1.5, 7], [2.5, 8]], [(1.5, 7), (2.5, 8)], list(np.array([(1.5, 7), (2.5, 8)], RECORD))):
        assert MODULE.total(rows).tolist() == [8.5, 10.5]
        assert cpu.upload([rows], RECORD).tolist() == [[(1.5, 7), (2.5, 8)]]
    nested = [((1, 2), (0.1, 3)), ([4, 5], (0.2, 6))]
    assert_same(cpu.upload(nested, NESTED), np.array(nested, NESTED))
    assert_same(runnel.ones(2, NESTED), np.ones(2, NESTED))
    assert cpu.upload([], RECORD).shape == (0,)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ((1.5, 2.7), "fractions"),
        ((1e60, 2), "does not fit"),
        ((1, 2**31), "does not fit"),
        ([1, 2, 3], "2 fields"),
    ],
)
def test_each_field_of_a_record_is_checked(cpu, record, message):
    for use in (MODULE.total, cpu.stream(1, RECORD).fill, lambda rows: cpu.upload(rows, RECORD)):
        with pytest.raises(runnel.ArgumentError, match=message):
            use([record])


def test_only_a_stream_stores_floats_as_halves(cpu):
    with pytest.raises(runnel.ArgumentError, match="writes float32, but was given float16"):
        MODULE.scale(1, [0.1], np.zeros(1, np.float16))
    halves = cpu.stream(1, np.float16)
    MODULE.scale(1, [0.1], halves)
    assert_same(halves, np.float16([0.1]))


def test_in_place_operators_check_their_operand(cpu):
    stream = cpu.stream(4, np.float32)
    stream += np.ones(4)
    stream *= np.float64(0.1)
    with pytest.raises(runnel.ArgumentError, match="does not fit float32"):
        stream += np.full(4, 1e300)
    assert_same(stream, np.full(4, 0.1, np.float32))
    with pytest.warns(runnel.PrecisionWarning):
        stream += np.full(4, 0.1)


def test_rounding_is_noticed_in_lists_and_constants(cpu):
    with pytest.warns(runnel.PrecisionWarning, match="is rounded"):
        MODULE.scale(1, [np.array([0.1])])
    x = runnel.ones(2, np.float32)
    for tiny in (np.float64(1e-60), 1e-60):
        with pytest.warns(runnel.PrecisionWarning, match="becomes 0"):
            MODULE.scale(tiny, x, cpu.stream(2, np.float32))


@pytest.mark.usefixtures("cpu")
def test_counts_do_not_wrap():
    assert_same(runnel.bincount(np.arange(300) % 2, dtype="u1"), np.uint8([150, 150]))
    for weights in (None, np.ones(300, np.uint8)):
        with pytest.raises(runnel.ArgumentError, match="300 does not fit uint8"):
            runnel.bincount(np.ones(300, int), weights, dtype="u1")


def test_a_device_without_doubles_converts_on_the_host():
    with runnel.Device("fragment", api="gles") as device:
        doubles, floats = device.upload(np.array([1.0, 2.0])), device.upload(np.float32([1, 2]))
        assert_same(doubles.astype(np.float32), np.float32([1, 2]))
        assert_same(device.upload([-1e30, 1.9, 1e30]).astype(np.int8), np.int8([-128, 1, 127]))
        assert_same(MODULE.scale(2, doubles), np.float32([2, 4]))
        floats += np.ones(2)
        assert_same(floats, np.float32([2, 3]))
        assert_same(runnel.searchsorted(floats, 2 + 1e-12), 1)
        assert_same(runnel.arange(0, 1, 0.25), np.arange(0, 1, 0.25))
        values = np.int32([1, 2, 5])
        for found, expected in zip(runnel.histogram(values, 2), np.histogram(values, 2), strict=True):
            assert_same(found, expected)
        for refused in (lambda: floats + doubles, doubles.sum, device.upload(values).mean):
            with pytest.raises(runnel.DeviceError, match=r"no double; convert the operands with .astype"):
                refused()
