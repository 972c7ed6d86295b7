import operator

import numpy as np
import pytest
import scipy.special

import runnel

from support import NUMBERS, REALS, assert_same, cases, pick, random_array, random_shape

UFUNCS = sorted(
    name
    for name in runnel.__all__
    if isinstance(getattr(np, name, None), np.ufunc) and getattr(np, name).__name__ == name != "matmul"
)
COMPLEX_UFUNCS = ["add", "subtract", "multiply", "divide", "negative", "absolute", "conjugate", "square"]
COMPLEX_UFUNCS += ["equal", "not_equal", "sqrt", "exp", "log", "isnan", "logical_not"]


def check_ufunc(device, name, operands):
    why = f"{name} of {operands!r}"
    given = [device.upload(value) if isinstance(value, np.ndarray) else value for value in operands]
    try:
        with np.errstate(all="ignore"):
            expected = getattr(np, name)(*operands)
    except (TypeError, ValueError, OverflowError):
        with pytest.raises(runnel.ArgumentError):
            getattr(runnel, name)(*given)
        return
    assert_same(getattr(runnel, name)(*given), expected, why, ulps=8)


def test_each_ufunc_has_numpys_types_and_values(device, rng):
    for name in UFUNCS * len(cases(1)):
        shape = random_shape(rng)
        operands = [random_array(rng, shape, pick(rng, REALS))]
        if getattr(np, name).nin == 2:
            other = random_array(rng, shape[rng.integers(len(shape) + 1) :], pick(rng, REALS))
            operands.insert(rng.integers(2), pick(rng, [other, other, other.flat[0], other.flat[0].item()]))
        check_ufunc(device, name, operands)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64", "float32"])
@pytest.mark.usefixtures("cpu")
def test_operators_at_the_ends_of_a_range(dtype):
    if dtype == "float32":
        ends = np.array([-np.inf, -2.5, -1, -0.0, 0, 0.5, 1.5, 7, np.inf, np.nan], dtype)
        names = ["floor_divide", "remainder", "minimum", "fmax", "rint", "sign", "signbit", "isinf"]
    else:
        info = np.iinfo(dtype)
        ends = np.array([info.min, max(info.min, -3), 0, 1, 2, info.bits - 1, info.bits, info.max], dtype)
        names = ["floor_divide", "remainder", "left_shift", "right_shift", "multiply", "absolute", "invert"]
    for name in names:
        operands = [ends[:, None], ends][: getattr(np, name).nin]
        with np.errstate(all="ignore"):
            assert_same(getattr(runnel, name)(*operands), getattr(np, name)(*operands), name)


def test_complex_numbers(device, rng):
    for name in COMPLEX_UFUNCS:
        values = random_array(rng, 9, "complex64") + np.complex64(0.125)
        check_ufunc(
            device, name, [values, pick(rng, [values[::-1], 2 - 1j, values.real])][: getattr(np, name).nin]
        )
    stream = device.upload(values)
    assert_same(stream.real - stream.imag, values.real - values.imag)


def test_random_expressions(device, rng):
    operators = [operator.add, operator.sub, operator.mul, operator.lt, np.maximum, lambda a, b: -a + abs(b)]
    for case in cases(4):
        shape = random_shape(rng, 1, 3)
        arrays = [random_array(rng, shape[i:], pick(rng, ["int16", "int64", "float32"])) for i in (0, 1, 0)]
        streams = [device.upload(array) for array in arrays]
        for _ in range(4):
            apply, (i, j) = pick(rng, operators), rng.integers(len(arrays), size=2)
            arrays.append(apply(arrays[i], arrays[j]) * 1)
            streams.append(apply(streams[i], streams[j]) * 1)
        assert_same(streams[-1], arrays[-1], f"case {case}", ulps=4)


def test_casts(device, rng):
    for _ in cases(10):
        source, target = pick(rng, REALS), pick(rng, NUMBERS)
        array = np.abs(random_array(rng, 12, source))
        assert_same(device.upload(array).astype(target), array.astype(target), f"{source} to {target}")


def test_comparisons_are_exact_across_types(cpu):
    signed, unsigned = np.array([-1, 0, 2**62]), np.array([[0], [2**64 - 1]], np.uint64)
    assert_same(cpu.upload(signed) < unsigned, signed < unsigned)
    assert_same(cpu.upload(unsigned) >= signed, unsigned >= signed)
    small = cpu.upload([0, 255], np.uint8)
    assert ((small < 300).tolist(), (small == -1).tolist()) == ([True, True], [False, False])
    assert (small == None) is False  # noqa: E711


def test_choosing_and_special_functions(device, rng):
    array = random_array(rng, (3, 4), "float32")
    stream = device.upload(array)
    assert_same(runnel.where(stream > 0, stream, 0), np.where(array > 0, array, 0))
    assert_same(runnel.where(stream, 1, 2), np.where(array, 1, 2))
    assert_same(runnel.clip(stream, -1, 0.5), np.clip(array, -1, 0.5))
    assert_same(stream**2, array**2)
    assert_same(runnel.erf(stream), scipy.special.erf(array), ulps=8)


def test_numpy_hands_its_ufuncs_over(cpu):
    array = np.arange(4, dtype=np.float32)
    stream = cpu.upload(array)
    assert_same(array + np.exp(stream), array + np.exp(array), ulps=4)
    assert_same(np.sum(stream), array.sum())
    assert_same(np.mean(stream, axis=0, keepdims=True), array.mean(keepdims=True))
    np.testing.assert_array_equal(np.arcsinh(stream), np.arcsinh(array))
    total = np.ones(4, np.float32)
    total += stream
    np.testing.assert_array_equal(total, array + 1)
    with pytest.raises(runnel.ArgumentError, match="cannot write to a stream"):
        np.add.at(stream, [0], 1)


def test_updates_narrow_nothing_silently(cpu):
    whole, single = cpu.upload([1, 2], np.int32), cpu.upload([1, 2], np.float32)
    whole += np.array([1, 1])
    with pytest.raises(runnel.ArgumentError, match="does not fit int32"):
        whole += np.array([0, 2**40])
    with pytest.raises(runnel.ArgumentError, match="fractions"):
        whole /= 2
    with pytest.raises(runnel.ArgumentError, match="does not fit float32"):
        single * 1e300
    with pytest.warns(runnel.PrecisionWarning, match="float64 is rounded to float32"):
        single += np.array([0.1, 0.2])
    assert whole.tolist() == [2, 3]
    with pytest.raises(runnel.ShapeError, match=r"\(2,\), \(3,\) do not broadcast"):
        whole + np.ones(3)
