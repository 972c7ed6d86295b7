"""Forms of NumPy's functions that random cases do not reach."""

import numpy as np
import pytest

import runnel

from support import assert_same

GRID = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize(
    "bounds",
    [(np.uint32(10),), (np.int8(-100), np.int8(100)), (np.uint8(200), np.uint8(3), np.int8(-7))],
)
@pytest.mark.usefixtures("cpu")
def test_arange_does_not_wrap_in_its_bounds_type(bounds):
    assert runnel.arange(*bounds).tolist() == list(range(*bounds))


@pytest.mark.parametrize(
    "form",
    [
        lambda n: n.linspace(0, 1, 7),
        lambda n: n.linspace(-3, 4, 5, endpoint=False, dtype=np.int32),
        lambda n: n.empty((2, 3), np.int8) * 0,
        lambda n: n.ones_like(GRID),
        lambda n: n.stack([GRID, GRID + 1], -1),
        lambda n: n.concatenate([GRID.T, GRID[0]], axis=None),
        lambda n: n.fft.fftfreq(5, 0.1),
        lambda n: n.fft.rfftfreq(6),
        lambda n: n.histogram(GRID**2, "auto")[0],
        lambda n: n.histogram(GRID**2, 3, density=True)[0],
        lambda n: n.clip(np.uint8([0, 9, 255]), -5, 300),
        lambda n: n.exp(1000 + 0j),
        lambda n: n.asarray(GRID) < 1e300,
        lambda n: divmod(n.asarray(GRID), 4)[1],
        lambda n: divmod(9, n.asarray(GRID) + 1)[0],
        lambda n: np.sum(n.asarray(GRID), where=n.asarray(GRID) > 2),
        lambda n: np.max(n.asarray(GRID), axis=1, initial=3),
    ],
)
@pytest.mark.usefixtures("cpu")
def test_it_gives_what_numpy_gives(form):
    with np.errstate(over="ignore"):
        assert_same(form(runnel), form(np))


def test_round_gives_a_python_number(cpu):
    assert (round(cpu.upload(2.5)), round(cpu.upload(1.26), 1)) == (2, 1.3)


def test_out_is_returned_and_a_ufunc_broadcasts_to_it(cpu):
    for out in (np.zeros((2, 3), np.float32), cpu.stream((2, 3), np.float32)):
        assert runnel.add(GRID[0], 1, out=out) is out
        assert out.tolist() == [[1, 2, 3]] * 2
        with pytest.raises(runnel.ShapeError, match="the output has"):
            runnel.sum(GRID, 0, out=out)


def test_a_calls_errors_are_in_pythons_spelling(cpu):
    copy = runnel.compile("kernel void copy(float x<>, out float r<>) { r = x; }").copy
    with pytest.raises(runnel.ShapeError, match=r"\(4,\).*with_options\(resize=True\)"):
        copy(cpu.stream(4, np.float32), cpu.stream(3, np.float32))
