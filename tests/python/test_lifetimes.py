import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import runnel

ADD = runnel.compile("kernel void add(int by, int x<>, out int r<>) { r = x + by; }").add
SIZES = [8, 100_000]


def churn(size):
    """Collects garbage, and overwrites what was freed."""
    gc.collect()
    return [np.full(size, -7, np.int32) for _ in range(8)]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("given_as", [lambda array: array, runnel.asarray], ids=["array", "shared stream"])
@pytest.mark.usefixtures("device")
def test_recorded_work_never_sees_later_changes(size, given_as):
    array = np.ones(size, np.int32)
    given = given_as(array)
    results = [ADD(1, given), runnel.add(given, 1), runnel.sort(given) + 1]
    array[:] = 100
    del array, given
    churn(size)
    assert all((result.numpy() == 2).all() for result in results)


def test_recorded_work_never_sees_changes_to_an_export(cpu):
    stream = cpu.upload([1, 1], np.int32)
    before = ADD(1, stream)
    array = np.asarray(stream)
    during, download = ADD(1, stream), stream.numpy_async()
    array[:] = 100
    assert (before.tolist(), during.tolist(), download.result().tolist()) == ([2, 2], [2, 2], [1, 1])


def test_each_object_keeps_what_it_needs(device):
    own = runnel.Device(device.backend)
    stream = ADD(1, own.upload(np.arange(1000, dtype=np.int32)))
    view, array, download, event = stream[10:], np.asarray(stream), stream.numpy_async(), own.event()
    del own, stream
    churn(1000)
    event.wait()
    assert view.tolist() == list(range(11, 1001))
    del view, event
    churn(1000)
    assert download.result().tolist() == list(range(1, 1001))
    del download
    churn(1000)
    assert array.tolist() == list(range(1, 1001))


def test_an_array_lives_as_long_as_its_stream_and_no_longer(cpu):
    array = np.ones(100_000, np.int32)
    watch = weakref.ref(array)
    ADD(1, array, array)
    view = runnel.asarray(array, device=cpu, copy=False)[5:]
    del array
    churn(100_000)
    assert int(view.sum()) == 2 * 99_995
    del view
    assert watch() is None


def test_dropped_downloads_write_nothing(device):
    stream = device.upload(np.ones(1000, np.int32))
    for _ in range(20):
        stream.numpy_async()
    bystanders = churn(1000)
    device.finish()
    assert all((array == -7).all() for array in bystanders)


def test_events_and_transfers_keep_their_order(device):
    stream = device.stream(3, np.int32)
    start = device.event(timed=True)
    stream.upload_async([1, 2, 3])
    ADD(1, stream, stream)
    download = stream.numpy_async()
    stream.fill(0)
    end = device.event(timed=True)
    assert download.result().tolist() == [2, 3, 4]
    assert end.seconds_since(start) > 0
    assert download.ready()
    assert end.ready()


def test_threads_share_a_device_while_garbage_is_collected(device):
    table, stop = np.arange(20_000, dtype=np.int32), threading.Event()
    shared = device.upload(table)
    looping = runnel.compile("kernel void f(int n, int x<>, out int r<>) { r = x; while (r < x + n) r++; }").f

    def collect():
        while not stop.wait(0.01):
            gc.collect(1)

    def work(seed):
        with device:
            for step in range(15):
                cycle = [
                    ADD(seed, shared),
                    looping(step, table),
                    runnel.asarray(table.copy()),
                    np.asarray(shared),
                ]
                cycle.append(cycle)
                result = np.empty_like(table)
                ADD(step, cycle[0], result)
                assert (result == table + seed + step).all()
                assert (np.asarray(cycle[1]) == cycle[2].numpy() + step).all()
        return seed

    with ThreadPoolExecutor(4) as pool:
        collector = pool.submit(collect)
        try:
            others = pool.map(work, range(3))
            assert [*[work(3)], *others] == [3, 0, 1, 2]
        finally:
            stop.set()
        collector.result()


def test_the_default_device_belongs_to_a_thread(cpu, gl):
    assert runnel.default_device() is gl
    with cpu, ThreadPoolExecutor(1) as pool:
        assert runnel.zeros(1).device is cpu
        assert pool.submit(runnel.default_device).result() not in (cpu, gl)
