"""What the Python peers share: inputs, timing, the checksum and the command line.

These follow harness.hpp and the headers in workloads/. Like the C++ peers, the Python peers fuse loops within
a time step but never across steps.
"""

import argparse
import math
import os
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = Any

HEAT_STEPS = 12
GRADE_SATURATION = 320
PARTICLES_VIEW = ((0.8, 0.0, -0.6, 0.1), (0.36, 0.8, 0.48, -0.2), (0.48, -0.6, 0.64, 0.5))
CG_ITERATIONS = 40
CABLE_STEPS = 5000
CABLE_DT = 0.01
BINNING_SIDE = 200
WARP_KNOTS = 100
LBM_STEPS = 10
LBM_WEIGHTS = (4 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 36, 1 / 36, 1 / 36, 1 / 36)
LBM_DX = (0, 1, 0, -1, 0, 1, -1, -1, 1)
LBM_DY = (0, 0, 1, 0, -1, 1, 1, -1, -1)


def hashed(values: Array) -> Array:
    bits = np.array(values, np.uint32, ndmin=1)
    bits = (bits ^ (bits >> 16)) * np.uint32(0x7FEB352D)
    bits = (bits ^ (bits >> 15)) * np.uint32(0x846CA68B)
    return bits ^ (bits >> 16)


def noise(shape: Sequence[int], seed: int, low: float = 0, high: float = 1, dtype: str = "float32") -> Array:
    """Numbers spread over [low, high). Each seed gives others."""
    bits = hashed(np.arange(math.prod(shape), dtype=np.uint32) + hashed(seed)) >> 8
    return (low + (high - low) * (bits / 2**24)).astype(dtype).reshape(shape)


def picture(height: int, width: int, channels: int, white: float = 1, dtype: str = "float32") -> Array:
    """Flat tiles under some grain, in [0, white). A grey picture has no axis for its channel."""
    y, x, channel = np.indices((height, width, channels), np.uint32, sparse=True)
    tile = hashed((y // 24 * 1024 + x // 24) * 4 + channel) % 896
    grain = hashed(np.arange(tile.size, dtype=np.uint32)).reshape(tile.shape) % 128
    return np.squeeze(((tile + grain) * (white / 1024)).astype(dtype))


def checksum(array: Array) -> float:
    """A weighted Euclidean norm, in which a few hundred numbers count far more than the rest."""
    values = array.ravel().astype(np.float64)
    divisors = 1 + hashed(~np.arange(values.size, dtype=np.uint32)) % (values.size // 64 + 2)
    return math.sqrt(np.sum(values * values / divisors))


def warp_inputs() -> list[Array]:
    i = np.arange(WARP_KNOTS)
    knots = i * (i + 10) / ((WARP_KNOTS - 1) * (WARP_KNOTS + 9))
    return [picture(720, 1280, 1), picture(720, 1280, 2, 32) - 16, knots.astype(np.float32)]


def lbm_inputs() -> list[Array]:
    fields = [noise((300, 500), d + 1, 0.8 * w, 1.2 * w, "float64") for d, w in enumerate(LBM_WEIGHTS)]
    return [np.stack(fields)]


class Workload(NamedTuple):
    """`parameter` maps a round's turn to the number that changes its result.

    `baselines` maps the inputs to what is taken from each result before its checksum, where that would
    otherwise hide the work.
    """

    inputs: Callable[[], Sequence[Array]]
    parameter: Callable[[int], float]
    baselines: Callable[[Sequence[Array]], Sequence[Array]] | None = None


WORKLOADS = {
    "harris": Workload(lambda: [picture(2160, 3840, 1)], lambda turn: 0.04 + 0.01 * turn),
    "heat": Workload(lambda: [noise((120, 150, 200), 1, -1, 1)], lambda turn: 0.1 + 0.01 * turn),
    "grade": Workload(lambda: [picture(3000, 4000, 3, 256, "uint8")], lambda turn: 280 + 16 * turn),
    "particles": Workload(lambda: [noise((1_500_000, 6), 1, -1, 1)], lambda turn: 0.3 + 0.1 * turn),
    "softmax": Workload(lambda: [noise((12000, 1000), 1, -4, 4)], lambda turn: 1 + 0.125 * turn),
    "cg": Workload(lambda: [noise((600, 600), 1, -1, 1)], lambda turn: 4.002 + 0.001 * turn),
    "cable": Workload(lambda: [noise((4000,), 1, -2, 2)], lambda turn: 0.5 + 0.05 * turn),
    "binning": Workload(
        lambda: [noise((3_000_000,), seed, low) for seed, low in ((1, 0), (2, 0), (3, -1))],
        lambda turn: BINNING_SIDE - 1.0 - 8 * turn,
    ),
    "warp": Workload(warp_inputs, lambda turn: 1 + 0.5 * turn, baselines=lambda inputs: inputs[:1]),
    "lbm": Workload(lbm_inputs, lambda turn: 1.2 + 0.1 * turn, baselines=lambda _: LBM_WEIGHTS),
}


class Job(NamedTuple):
    """A workload with its inputs in place.

    `work` takes the round's parameter and returns when the results are stored. `reset` runs before each
    round, untimed, and `results` after the last.
    """

    work: Callable[[float], object]
    results: Callable[[], Sequence[Array]]
    reset: Callable[[], object] = lambda: None


def run_program(
    makers: Sequence[Callable[..., Job]], start_library: Callable[[], None] = lambda: None
) -> None:
    """`PROGRAM NAME [ROUNDS [CACHE_DIR]]` prints `NAME MS CHECKSUM`, and `PROGRAM` alone lists the names.

    Each maker has its workload's name, and takes its inputs. The time is the best round's after a warm-up.
    With no rounds, it covers starting the library, compiling, uploads and the warm-up, but not the imports
    or making the inputs.
    """
    maker_of = {maker.__name__: maker for maker in makers}
    parser = argparse.ArgumentParser()
    parser.add_argument("name", nargs="?", choices=maker_of)
    parser.add_argument("rounds", nargs="?", type=int, default=5, help="0 gives the time to the first result")
    parser.add_argument("cache", nargs="?", help="the folder for Runnel's compiled kernels")
    arguments = parser.parse_args()
    if arguments.cache:
        os.environ["RUNNEL_CACHE_DIR"] = arguments.cache
    if arguments.rounds < 0:
        parser.error("rounds must not be negative")
    if arguments.name is None:
        print(*maker_of, sep="\n")
        return

    workload = WORKLOADS[arguments.name]
    inputs = workload.inputs()
    opened = time.perf_counter()
    start_library()
    job = maker_of[arguments.name](*inputs)
    seconds = []
    for round_number in range(arguments.rounds + 1):
        job.reset()
        start = time.perf_counter() if round_number > 0 else opened
        job.work(workload.parameter(round_number % 4))
        seconds.append(time.perf_counter() - start)

    results = job.results()
    if workload.baselines:
        results = [result - base for result, base in zip(results, workload.baselines(inputs), strict=True)]
    print(f"{arguments.name} {1000 * min(seconds[1:] or seconds):.3f} {sum(map(checksum, results)):.9g}")
