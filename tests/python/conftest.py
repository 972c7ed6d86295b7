"""These tests run against the installed package; tools/scripts/check-python sets that up."""

import functools
import os
import zlib

import numpy as np
import pytest

import runnel

BACKENDS = [
    backend
    for backend in os.environ.get("RUNNEL_TEST_BACKENDS", "cpu,compute,fragment").split(",")
    if backend != "interpreter"
]
opened = functools.cache(runnel.Device)


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="picks other random cases")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ.setdefault("RUNNEL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(params=BACKENDS)
def device(request):
    """Each backend in turn, as the default device."""
    with opened(request.param) as device:
        yield device


@pytest.fixture
def cpu():
    with opened("cpu") as device:
        yield device


@pytest.fixture
def gl():
    with opened("compute") as device:
        yield device


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so each backend gets cases of its own and a failure repeats."""
    return np.random.default_rng([request.config.getoption("--seed"), zlib.crc32(request.node.name.encode())])
