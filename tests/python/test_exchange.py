import numpy as np
import pytest

import runnel

from support import assert_same, cases, random_shape, scattered

ADD = runnel.compile("kernel void add(float by, float x<>, out float r<>) { r = x + by; }").add


def test_an_export_is_the_streams_own_memory(cpu):
    stream = cpu.upload(np.zeros((2, 3), np.float32))
    early_view = stream[1]
    array = np.from_dlpack(stream)
    assert np.shares_memory(array, np.asarray(stream, copy=False))
    array[0] = 5
    ADD(1, stream, stream)
    early_view += 1
    assert array.tolist() == [[6, 6, 6], [2, 2, 2]]
    assert not np.shares_memory(array, np.array(stream))
    assert not np.asarray(stream.read_only()).flags.writeable


def test_an_import_is_the_arrays_own_memory(cpu, rng):
    for _ in cases(20):
        base = np.zeros(random_shape(rng), np.float32)
        array = base[(..., *(slice(None, None, rng.choice([1, -1])) for _ in base.shape))]
        array = array.transpose(rng.permutation(base.ndim))
        stream = runnel.from_dlpack(array, device=cpu, copy=False)
        array[...] = expected = rng.integers(9, size=array.shape).astype(np.float32)
        assert_same(stream, expected)
        ADD(1, stream, stream)
        np.testing.assert_array_equal(array, expected + 1)
        assert np.shares_memory(np.asarray(stream), base)


def test_what_cannot_be_shared_is_copied_or_refused(cpu, gl):
    array = np.arange(6, dtype=np.float32)
    for values, device, reason in (
        (np.broadcast_to(array, (2, 6)), cpu, "strides"),
        (array, gl, "GL device"),
        ([1.0], cpu, "list"),
    ):
        assert_same(runnel.asarray(values, device=device), values)
        with pytest.raises(runnel.ArgumentError, match=reason):
            runnel.asarray(values, device=device, copy=False)
    for export in (np.asarray, np.from_dlpack):
        assert export(gl.upload(array)).tolist() == array.tolist()
        assert not export(gl.upload(array)).flags.writeable, "a write to the copy would be lost"
        with pytest.raises((ValueError, BufferError), match="without a copy"):
            export(gl.upload(array), copy=False)


def test_a_copy_that_stands_for_an_array_is_read_only(cpu, gl):
    array = np.ones(6, np.float32)
    for stream in (runnel.from_dlpack(array, device=gl), runnel.asarray(array.astype(">f4"), device=cpu)):
        with pytest.raises(runnel.ArgumentError, match="read-only"):
            ADD(1, stream, stream)
    assert runnel.asarray(array, device=gl, copy=True).writeable
    assert runnel.asarray(array, np.float64, device=gl).writeable


def test_arrays_with_gaps_are_shared(cpu, rng):
    for case in cases(60):
        array = scattered(rng, rng.integers(1, 9, random_shape(rng, least_rank=1)).astype(np.float32))
        expected = np.where(array.base != 0, array.base + 1, 0)
        stream = runnel.from_dlpack(array, device=cpu, copy=False)
        assert_same(stream, array, f"case {case}")
        ADD(1, stream, stream)
        np.testing.assert_array_equal(array.base, expected, f"case {case}")


def test_memory_that_a_stream_has_is_shared_again(cpu):
    array = np.zeros((4, 3), np.float32)
    streams = [runnel.asarray(part) for part in (array[::2], array, array, array[1:, 1], array[3, 2, ...])]
    for stream in streams:
        ADD(1, stream, stream)
    assert array.tolist() == [[3, 3, 3], [2, 3, 2], [3, 4, 3], [2, 3, 3]]
    own = cpu.stream((4, 3), runnel.float3)
    again = runnel.asarray(np.from_dlpack(own)[1:, ::-2], runnel.float3)
    again += 1
    assert (float(own.sum()), own[1, :, :].tolist()) == (18, [[1] * 3, [0] * 3, [1] * 3])
    plain = cpu.stream(3, np.float32)
    runnel.from_dlpack(np.from_dlpack(plain)).fill(2)
    assert plain.tolist() == [2] * 3


def test_a_stream_and_its_export_cannot_both_be_written(cpu):
    two = runnel.compile("kernel void two(float x<>, out float a<>, out float b<>) { a = x; b = -x; }").two
    stream = cpu.stream(4, np.float32)
    with pytest.raises(runnel.ArgumentError, match="overlaps"):
        two([1, 2, 3, 4], stream, np.asarray(stream))
    two([1, 2], stream[:2], np.asarray(stream)[2:])
    assert stream.tolist() == [1, 2, -1, -2]


def test_a_read_only_array_stays_so(cpu):
    stream = runnel.asarray(np.frombuffer(bytes(8), np.float32), device=cpu, copy=False)
    with pytest.raises(runnel.ArgumentError, match="read-only"):
        ADD(1, stream, stream)


def test_torch(device):
    torch = pytest.importorskip("torch", reason="PyTorch comes with tools/check --python")
    tensor, result = torch.arange(6.0).reshape(2, 3), torch.zeros(3, 2)
    ADD(1, tensor.T, result)
    assert torch.equal(result, tensor.T + 1)
    stream = runnel.from_dlpack(tensor)
    back = torch.from_dlpack(stream)
    assert torch.equal(back, tensor)
    assert (back.data_ptr() == tensor.data_ptr()) == (device.backend == "cpu")
    negated = torch.tensor([1 + 2j]).conj().imag
    assert (ADD(0, negated).tolist(), runnel.from_dlpack(negated).tolist()) == ([-2], [-2])
    with pytest.raises(runnel.ArgumentError, match="read-only"):
        ADD(0, [1], negated)
    with pytest.raises(runnel.ArgumentError, match=r"argument 2 \('x'\).*bfloat16"):
        ADD(1, torch.ones(2, dtype=torch.bfloat16))


def test_jax(device):
    jnp = pytest.importorskip("jax.numpy", reason="JAX comes with tools/check --python")
    values = jnp.arange(64.0)
    stream = ADD(1, runnel.from_dlpack(values))
    back = jnp.from_dlpack(stream)
    assert back.tolist() == list(range(1, 65))
    if device.backend == "cpu":
        assert back.unsafe_buffer_pointer() == np.asarray(stream).ctypes.data
        assert np.asarray(runnel.from_dlpack(values)).ctypes.data == values.unsafe_buffer_pointer()
    with pytest.raises(runnel.ArgumentError, match="read-only"):
        ADD(1, stream, values)
