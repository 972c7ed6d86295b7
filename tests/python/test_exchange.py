import numpy as np
import pytest

import runnel

from support import assert_same, cases, random_shape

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
    for values, device, reason in ((array[::2], cpu, "gaps"), (array, gl, "GL device"), ([1.0], cpu, "list")):
        assert_same(runnel.asarray(values, device=device), values)
        with pytest.raises(runnel.ArgumentError, match=reason):
            runnel.asarray(values, device=device, copy=False)
    for stream in (gl.upload(array), cpu.upload(array).reshape(2, 3).T.ravel()):
        for export in (np.asarray, np.from_dlpack):
            assert sorted(export(stream)) == array.tolist()
            assert not export(stream).flags.writeable, "a write to the copy would be lost"
            with pytest.raises((ValueError, BufferError), match="without a copy"):
                export(stream, copy=False)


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
