"""Signals, the exit and other processes. Each case has an interpreter of its own."""

import pickle
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import runnel

from support import python_command, run_python

SPIN = """kernel void spin(int n, uint x<>, out uint r<>) {
  r = x;
  for (int i = 0; i < n; i++) r = (r ^ (r >> 7)) * 747796405u + 1u;
}"""


def prelude(backend):
    """`slow()` records work that takes far longer than any test waits. llvmpipe ends longer loops early."""
    size, rounds = (64, 2**31 - 1) if backend == "cpu" else (1 << 22, 60_000)
    return f"""
        import numpy as np, runnel, sys, threading, time
        device = runnel.Device({backend!r})
        spin = runnel.compile({SPIN!r}).spin
        x = device.stream({size}, np.uint32)
        spin(1, x, x)
        device.finish()
        def slow():
            for _ in range(20):
                spin({rounds}, x, x)
    """


@pytest.mark.parametrize(
    ("backend", "wait"),
    [
        ("cpu", "x.numpy()"),
        ("cpu", "device.finish()"),
        ("cpu", "runnel.sort(x)"),
        ("cpu", "[spin(1, x, x) for _ in range(999)]"),
        ("compute", "float(x[0])"),
    ],
)
def test_ctrl_c_ends_a_wait(backend, wait):
    script = f"""{prelude(backend)}
        import os, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        slow()
        for attempt in range(2):
            try:
                print("waiting", flush=True)
                {wait}
            except KeyboardInterrupt:
                print("interrupted", flush=True)
        # The exit gives a GL driver ten seconds to end its work.
        sys.exit(3) if device.backend == "cpu" else os._exit(3)
    """
    with subprocess.Popen(python_command(script), stdout=subprocess.PIPE, text=True) as child:
        watchdog = threading.Timer(40, child.kill)
        watchdog.start()
        try:
            for _ in range(2):
                assert child.stdout.readline() == "waiting\n"
                time.sleep(0.2)
                child.send_signal(signal.SIGINT)
                sent = time.monotonic()
                assert child.stdout.readline() == "interrupted\n"
                assert time.monotonic() - sent < 3
            assert child.wait() == 3
        finally:
            watchdog.cancel()
            child.kill()


def test_a_device_works_again_after_an_interrupted_wait(cpu):
    count = runnel.compile(SPIN).spin
    expected = count(200_000_000, cpu.stream(1, np.uint32)).tolist()
    result = count(200_000_000, cpu.stream(1, np.uint32))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.03)
        with pytest.raises(KeyboardInterrupt):
            result.numpy()
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert result.tolist() == expected


def test_a_wait_lets_other_threads_run(cpu):
    result = runnel.compile(SPIN).spin(200_000_000, cpu.stream(1, np.uint32))
    waiter = threading.Thread(target=result.numpy)
    waiter.start()
    turns = 0
    while waiter.is_alive():
        time.sleep(0.001)
        turns += 1
    assert turns > 10


@pytest.mark.parametrize(
    ("backend", "ending"),
    [
        ("cpu", "slow()"),
        ("fragment", "slow(); cycle = [x, x.numpy_async]; cycle.append(cycle)"),
        ("cpu", "slow(); threading.Thread(target=x.numpy, daemon=True).start(); time.sleep(0.1)"),
        (
            "compute",
            "threading.Thread(target=lambda: [x[:9].numpy() for _ in iter(int, 1)], daemon=True).start()",
        ),
    ],
)
def test_the_exit_is_clean_with_work_pending(backend, ending):
    done = run_python(f"{prelude(backend)}\n        {ending}\n        print('end'); sys.exit(5)")
    assert (done.returncode, done.stdout, done.stderr) == (5, "end\n", "")


def test_multiprocessing(tmp_path):
    (tmp_path / "pool.py").write_text(f"""
import multiprocessing, numpy as np, runnel, warnings
warnings.simplefilter("ignore", DeprecationWarning)

def work(kernel, backend):
    try:
        with runnel.Device(backend):
            return kernel(1, np.zeros(1, np.uint32)).item()
    except runnel.DeviceError as error:
        return "fork" in str(error) and "refused"

if __name__ == "__main__":
    jobs = [(runnel.compile({SPIN!r}).spin, backend) for backend in ("cpu", "compute")]
    print([work(*job) for job in jobs])
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.starmap(work, jobs))
""")
    done = subprocess.run(
        [sys.executable, tmp_path / "pool.py"], capture_output=True, text=True, timeout=60, check=True
    )
    assert done.stdout.splitlines() == ["[1, 1]", "[1, 'refused']", "[1, 1]"]


def test_a_fork_during_a_wait_is_refused_in_the_child():
    done = run_python(f"""{prelude("cpu")}
        import os
        slow()
        threading.Thread(target=x.numpy, daemon=True).start()
        time.sleep(0.2)
        if os.fork() == 0:
            try:
                device.finish()
            except runnel.DeviceError as error:
                print(error)
        else:
            os.wait()
    """)
    assert "forked while another thread was using the device" in done.stdout


def test_what_cannot_be_pickled_says_what_to_send(cpu):
    for value, advice in ((cpu, "open one in each process"), (cpu.stream(1), r"stream\.numpy\(\)")):
        with pytest.raises(TypeError, match=advice):
            pickle.dumps(value)


def test_the_command_comes_with_the_package(tmp_path):
    command = Path(sysconfig.get_path("scripts"), "runnel")
    (tmp_path / "k.br").write_text("kernel void twice(float x<>, out float r<>) { r = 2 * x; }")
    np.save(tmp_path / "x.npy", np.arange(3, dtype=np.float32))
    subprocess.run([command, "apply", "k.br", "x=x.npy", "r=r.npy"], cwd=tmp_path, check=True)
    assert np.load(tmp_path / "r.npy").tolist() == [0, 2, 4]
    example = Path(__file__).parents[2] / "docs/examples/smooth.br"
    assert "3.0 5.0 5.0 5.0 3.0" in subprocess.check_output([command, "run", example], text=True)
