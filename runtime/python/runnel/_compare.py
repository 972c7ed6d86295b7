"""Fragment or compute? Runs a Python function on each backend, checks that they agree, and times them."""

from __future__ import annotations

import functools
import inspect
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from runnel._device import Device, DeviceOptions
from runnel._display import duration, html_table, text_table
from runnel._elements import Array
from runnel._errors import ArgumentError, DeviceError, LaunchError
from runnel._image import Image
from runnel._measure import Timing, measure_together
from runnel._stream import Stream

BACKENDS = ("fragment", "compute", "cpu")


@dataclass(frozen=True)
class Trial:
    """How the function fared on one backend."""

    backend: str
    device: str = ""
    software: bool = False
    """The GL driver runs on the processor, so its times say nothing of a GPU's."""
    timing: Timing | None = None
    difference: float | None = None
    """The largest from the first backend's results, over their largest value. None without results."""
    problem: str = ""
    """Why it did not run."""


@dataclass(frozen=True)
class Comparison:
    """The answer of `compare`. It prints as a table."""

    trials: tuple[Trial, ...]
    tolerance: float

    def __getitem__(self, backend: str) -> Trial:
        return {trial.backend: trial for trial in self.trials}[backend]

    @property
    def agrees(self) -> bool:
        """Whether no backend's results differ from the first one's by more than the tolerance."""
        return all((trial.difference or 0) <= self.tolerance for trial in self.trials)

    @property
    def _timings(self) -> dict[str, Timing]:
        return {trial.backend: trial.timing for trial in self.trials if trial.timing}

    @property
    def fastest(self) -> str | None:
        """The backend that is clearly faster than all others, if there is one and the results agree."""
        timings = self._timings
        best = min(timings, key=lambda backend: timings[backend].median)
        wins = all(timings[best].clearly_faster(timings[other]) for other in timings if other != best)
        return best if wins and self.agrees else None

    @property
    def verdict(self) -> str:
        """Fragment or compute, in a sentence."""
        timings = self._timings
        if not self.agrees:
            return "The results differ between backends, so the times do not compare."
        if "fragment" not in timings or "compute" not in timings:
            return f"It ran only on {' and '.join(timings)}."
        quick, slow = sorted(("fragment", "compute"), key=lambda backend: timings[backend].median)
        where = " on this software driver" if self["fragment"].software else ""
        if not timings[quick].clearly_faster(timings[slow]):
            return f"Neither fragment nor compute is clearly faster{where}."
        ratio = timings[slow].median / timings[quick].median
        return f"{quick.capitalize()} is {ratio:.2f} times as fast as {slow}{where}."

    def _table(self) -> tuple[str, Sequence[str], list[Sequence[str]]]:
        rows: list[Sequence[str]] = []
        for trial in self.trials:
            timing = trial.timing
            times = map(duration, (timing.median, timing.spread, timing.first)) if timing else "---"
            difference = "-" if trial.difference is None else f"{trial.difference:.1e}"
            rows.append((trial.backend, *times, difference, trial.problem or trial.device))
        return self.verdict, ("Backend", "Median", "Spread", "First", "Difference", "Device"), rows

    def __repr__(self) -> str:
        return text_table(*self._table())

    def _repr_html_(self) -> str:
        return html_table(*self._table())


def _placed(value: Any, device: Device) -> Any:
    if isinstance(value, Image):
        return Image(value.stream.to_device(device), value.order, srgb=value.srgb, normalised=False)
    is_array = isinstance(value, Stream) or (hasattr(value, "__dlpack__") and value.ndim > 0)
    return device.upload(value) if is_array else value


def _arrays_in(result: Any) -> Iterator[Array]:
    if isinstance(result, Mapping):
        result = list(result.values())
    if isinstance(result, list | tuple):
        for item in result:
            yield from _arrays_in(item)
    elif isinstance(result, Stream | Image | np.ndarray | np.generic | int | float | complex):
        array = np.array(result)
        if array.dtype.names is None:
            yield array
        yield from _arrays_in([array[name] for name in array.dtype.names or ()])


def _difference(found: Array, expected: Array) -> float:
    if found.shape != expected.shape:
        return math.inf
    if found.dtype.kind not in "fc":
        return 0.0 if np.array_equal(found, expected) else math.inf
    finite = np.isfinite(found) & np.isfinite(expected)
    if not np.array_equal(found[~finite], expected[~finite], equal_nan=True):
        return math.inf
    error = float(np.abs(found[finite] - expected[finite]).max(initial=0))
    return error / (float(np.abs(expected[finite]).max(initial=0)) or 1)


def _largest_difference(found: Sequence[Array], expected: Sequence[Array]) -> float | None:
    if len(found) != len(expected):
        return math.inf
    return max(map(_difference, found, expected), default=None)


def _first_run(
    function: Callable[..., object], arguments: Sequence[Any], device: Device
) -> tuple[Callable[[], object], list[Array], float]:
    """The function bound to the device, its results, and the seconds that they took."""
    placed = [_placed(argument, device) for argument in arguments]
    named = {"device": device} if "device" in inspect.signature(function).parameters else {}
    call = functools.partial(function, *placed, **named)
    start = time.perf_counter()
    with device:
        result = call()
    device.finish()
    seconds = time.perf_counter() - start
    if device._native.calls == 0:
        raise ArgumentError(
            "the function ran nothing on the device that it was given; pass its arrays to compare as "
            "arguments, or make its streams with the default device or a parameter named 'device'"
        )
    outputs = [value for value in placed if isinstance(value, Stream | Image)] if result is None else result
    return call, list(_arrays_in(outputs)), seconds


def compare(
    function: Callable[..., object],
    *arguments: Any,
    backends: Sequence[str] = BACKENDS,
    tolerance: float = 1e-4,
    max_seconds: float = 1,
    options: DeviceOptions | None = None,
) -> Comparison:
    """Runs `function(*arguments)` on each backend, checks that the results agree, and times them in turns.

    Arrays among the arguments become streams on each device beforehand, so their upload is not timed. That
    device is the default during the call, and a parameter named `device` gets it. The results are what the
    function returns, or else its arguments. A backend that cannot run it is listed with the reason.
    """
    if not backends:
        raise ArgumentError("compare needs at least one backend")
    trials: dict[str, Trial] = {}
    contenders: dict[str, tuple[Device, Callable[[], object]]] = {}
    first_seconds: dict[str, float] = {}
    expected: list[Array] | None = None
    for backend in backends:
        try:
            settings: Any = {**(options or {}), "backend": backend}
            device = Device(**settings)
            call, results, first_seconds[backend] = _first_run(function, arguments, device)
        except (DeviceError, LaunchError) as error:
            trials[backend] = Trial(backend, problem=str(error))
            continue
        expected = results if expected is None else expected
        difference = _largest_difference(results, expected)
        trials[backend] = Trial(backend, device.name, device.info.software, difference=difference)
        contenders[backend] = (device, call)
    if not contenders:
        reasons = "".join(f"\n  {trial.backend}: {trial.problem}" for trial in trials.values())
        raise DeviceError(f"no backend can run the function:{reasons}")
    timings = measure_together(list(contenders.values()), max_seconds, 5, 50)
    for backend, timing in zip(contenders, timings, strict=True):
        trials[backend] = replace(trials[backend], timing=replace(timing, first=first_seconds[backend]))
    return Comparison(tuple(trials.values()), tolerance)
