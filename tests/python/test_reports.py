import importlib.metadata
import time
from types import SimpleNamespace

import numpy as np
import pytest

import runnel

SCALE = runnel.compile("kernel void scale(float x<>, out float r<>) { r = 2 * x; }").scale
VALUES = np.arange(1000, dtype=np.float32)


def test_compare_times_each_backend_and_checks_the_results():
    def work(x, device):
        time.sleep(0.02 * (device.backend != "compute"))
        return SCALE(x).sum()

    report = runnel.compare(work, VALUES, max_seconds=0.01)
    assert (report.agrees, report.fastest) == (True, "compute")
    assert report.verdict.startswith("Compute is")
    assert report["fragment"].timing.median >= 0.02
    assert all(backend in repr(report) for backend in ("fragment", "compute", "cpu"))


def test_compare_notices_other_results_and_backends_that_cannot_run():
    def unequal(x, device):
        x += len(device.backend)

    report = runnel.compare(unequal, VALUES, max_seconds=0.01)
    assert (report.agrees, report.fastest) == (False, None)

    def refused(x, device):
        if device.backend == "fragment":
            raise runnel.DeviceError("<b>no</b>")
        return x + 1

    report = runnel.compare(refused, VALUES, max_seconds=0.01)
    assert report.verdict == "It ran only on compute and cpu."
    assert "&lt;b&gt;no" in report._repr_html_()


@pytest.mark.parametrize(
    "wrap", [lambda r: SimpleNamespace(r=r), lambda r: (r for _ in "ab"), lambda r: {1: [r]}]
)
def test_compare_finds_results_in_containers(wrap):
    def run(function):
        return runnel.compare(function, VALUES, backends=("cpu", "compute"), max_seconds=0.01)

    assert run(lambda x: wrap(x + 1)).agrees
    report = run(lambda x, device: wrap(x + len(device.backend)))
    assert (report.checked, report.agrees) == (True, False)


def test_compare_says_when_it_checked_nothing():
    elsewhere = np.zeros_like(VALUES)
    report = runnel.compare(lambda x: SCALE(x, elsewhere), VALUES, max_seconds=0.01)
    assert (report.checked, report.agrees) == (False, False)
    assert "No results were checked" in report.verdict
    alone = runnel.compare(SCALE, VALUES, backends="cpu", max_seconds=0.01)
    assert (alone.verdict, alone.checked) == ("It ran only on cpu.", False)


def test_compare_holds_integers_to_a_tolerance_that_is_given():
    def run(**options):
        values = np.full(4, 10**6, np.uint32)
        return runnel.compare(
            lambda x, device: x - len(device.backend),
            values,
            backends=("cpu", "compute"),
            max_seconds=0.01,
            **options,
        )

    assert run(tolerance=1e-5)["compute"].difference == pytest.approx(4e-6, rel=1e-3)
    assert (run(tolerance=1e-5).agrees, run().agrees) == (True, False)


def test_compare_refuses_a_function_that_works_elsewhere(cpu):
    stream = cpu.upload(VALUES)
    with pytest.raises(runnel.ArgumentError, match="ran nothing on the device"):
        runnel.compare(lambda: SCALE(stream))


def test_measuring_and_tuning(gl):
    stream = gl.upload(VALUES)
    assert 0.005 <= runnel.measure(lambda: time.sleep(0.005), max_seconds=0.01).median < 1
    with pytest.raises(ZeroDivisionError):
        runnel.measure(lambda: 1 // 0)
    tuning = runnel.tune(lambda: SCALE(stream), max_seconds=0.2, save=False)
    assert [kernel[:2] for kernel in tuning.kernels] == [("scale", 1000)]


def test_streams_print_as_numpy_does(device):
    for array in (np.arange(6).reshape(2, 3), np.arange(6000).reshape(3, 40, 50), np.array(1.5)):
        assert str(device.upload(array)) == str(array)
    assert f"{device.upload(1.25):.1f}" == "1.2"
    assert "&lt;i&gt;" in device.stream(1, [("<i>", "f4")])._repr_html_()


def test_devices_and_their_options():
    assert {"cpu", "compute", "fragment"} <= {b for info in runnel.devices() for b in info.backends}
    small = runnel.Device("fragment", api="gles", limits="texture=256", fusion=False)
    assert small.info.api.startswith("OpenGL ES")
    assert (small.info.limits["texture side"], small.info.has("double")) == (256, False)
    with pytest.raises(runnel.DeviceError, match="double"):
        small.upload([1.0]) + 1
    with pytest.raises(runnel.ArgumentError, match="fragment"):
        runnel.Device("vulkan")


def test_the_package_is_documented_and_has_the_librarys_version():
    assert importlib.metadata.version("runnel") == runnel.__version__
    for module in (runnel, runnel.fft, runnel.gl, runnel.mpi, runnel.random):
        assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []
