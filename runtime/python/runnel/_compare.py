"""Fragment or compute? Runs a Python function on each backend, checks that they agree, and times them."""

from __future__ import annotations

import functools
import inspect
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from runnel._device import Device, DeviceOptions
from runnel._display import duration, html_table, text_table
from runnel._elements import Array
from runnel._errors import ArgumentError, DeviceError, LaunchError
from runnel._host import readable_array
from runnel._image import Image
from runnel._measure import Timing, measure_together
from runnel._stream import Stream

BACKENDS = ("fragment", "compute", "cpu")
_FLOAT_TOLERANCE = 1e-4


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
    def checked(self) -> bool:
        """Whether at least two backends gave results to compare."""
        return sum(trial.difference is not None for trial in self.trials) > 1

    @property
    def _differs(self) -> bool:
        return any((trial.difference or 0) > self.tolerance for trial in self.trials)

    @property
    def agrees(self) -> bool:
        """Whether results were checked, and none differs from the first backend's beyond the tolerance."""
        return self.checked and not self._differs

    @property
    def _timings(self) -> dict[str, Timing]:
        return {trial.backend: trial.timing for trial in self.trials if trial.timing}

    @property
    def fastest(self) -> str | None:
        """The backend that is clearly faster than all others, if there is one and no results differ."""
        timings = self._timings
        best = min(timings, key=lambda backend: timings[backend].median)
        wins = all(timings[best].clearly_faster(timings[other]) for other in timings if other != best)
        return best if wins and not self._differs else None

    @property
    def verdict(self) -> str:
        """Fragment or compute, in a sentence."""
        if self._differs:
            return "The results differ between backends, so the times do not compare."
        if self.checked or len(self._timings) == 1:
            return self._race
        return f"{self._race} No results were checked: the function returned none and changed no argument."

    @property
    def _race(self) -> str:
        timings = self._timings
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


def _arrays_in(result: Any, within: tuple[int, ...] = ()) -> Iterator[Array]:
    """Copies of the numbers in a result, through containers, dataclasses and namespaces."""
    if id(result) in within:
        return
    items: Iterable[Any] = ()
    if isinstance(result, Image | np.generic | int | float | complex) or hasattr(result, "__dlpack__"):
        array = result.numpy() if isinstance(result, Stream | Image) else readable_array(result).copy()
        if array.dtype.kind in "biufc" and array.size > 0:
            yield array
        items = [array[name] for name in array.dtype.names or ()]
    elif isinstance(result, Mapping):
        items = result.values()
    elif isinstance(result, Sequence) and not isinstance(result, str):
        items = result
    elif isinstance(result, SimpleNamespace):
        items = vars(result).values()
    elif is_dataclass(result) and not isinstance(result, type):
        items = [getattr(result, field.name) for field in fields(result)]
    for item in items:
        yield from _arrays_in(item, (*within, id(result)))


def _difference(found: Array, expected: Array, *, exact_integers: bool) -> float:
    if found.shape != expected.shape:
        return math.inf
    if found.dtype.kind not in "fc" and expected.dtype.kind not in "fc":
        differs = found != expected
        if exact_integers or not differs.any():
            return math.inf if differs.any() else 0.0
        gap = np.abs(found[differs].astype(object) - expected[differs].astype(object)).max()
        return float(gap / max(int(expected.max()), -int(expected.min()), 1))
    finite = np.isfinite(found) & np.isfinite(expected)
    if not np.array_equal(found[~finite], expected[~finite], equal_nan=True):
        return math.inf
    error = float(np.abs(found[finite] - expected[finite]).max(initial=0))
    return error / (float(np.abs(expected[finite]).max(initial=0)) or 1)


def _largest_difference(
    found: Sequence[Array], expected: Sequence[Array], *, exact_integers: bool = True
) -> float | None:
    if len(found) != len(expected):
        return math.inf
    return max(
        map(functools.partial(_difference, exact_integers=exact_integers), found, expected), default=None
    )


def _first_run(
    function: Callable[..., object], arguments: Sequence[Any], device: Device
) -> tuple[Callable[[], object], list[Array], float]:
    """The function bound to the device, its results, and the seconds that they took."""
    placed = [_placed(argument, device) for argument in arguments]
    named = {"device": device} if "device" in inspect.signature(function).parameters else {}
    streams = [value for value in placed if isinstance(value, Stream | Image)]
    before = list(_arrays_in(streams))

    def call() -> object:
        result = function(*placed, **named)
        return list(result) if isinstance(result, Iterator) else result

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
    if results := list(_arrays_in(result)):
        return call, results, seconds
    after = list(_arrays_in(streams))
    return call, after if _largest_difference(after, before) else [], seconds


def compare(
    function: Callable[..., object],
    *arguments: Any,
    backends: str | Sequence[str] = BACKENDS,
    tolerance: float | None = None,
    max_seconds: float = 1,
    options: DeviceOptions | None = None,
) -> Comparison:
    """Runs `function(*arguments)` on each backend, checks that the results agree, and times them in turns.

    Arrays among the arguments become streams on each device beforehand, so their upload is not timed. That
    device is the default during the call, and a parameter named `device` gets it. The results are what the
    function returns, or else its arguments if it changes them. A backend that cannot run it is listed with
    the reason. `tolerance` is relative to the largest value. Without one, floats may differ by 1e-4 and
    integers not at all.
    """
    if not backends:
        raise ArgumentError("compare needs at least one backend")
    trials: dict[str, Trial] = {}
    contenders: dict[str, tuple[Device, Callable[[], object]]] = {}
    first_seconds: dict[str, float] = {}
    expected: list[Array] | None = None
    for backend in [backends] if isinstance(backends, str) else backends:
        try:
            settings: Any = {**(options or {}), "backend": backend}
            device = Device(**settings)
            call, results, first_seconds[backend] = _first_run(function, arguments, device)
        except (DeviceError, LaunchError) as error:
            trials[backend] = Trial(backend, problem=str(error))
            continue
        expected = results if expected is None else expected
        difference = _largest_difference(results, expected, exact_integers=tolerance is None)
        trials[backend] = Trial(backend, device.name, device.info.software, difference=difference)
        contenders[backend] = (device, call)
    if not contenders:
        reasons = "".join(f"\n  {trial.backend}: {trial.problem}" for trial in trials.values())
        raise DeviceError(f"no backend can run the function:{reasons}")
    timings = measure_together(list(contenders.values()), max_seconds, 5, 50)
    for backend, timing in zip(contenders, timings, strict=True):
        trials[backend] = replace(trials[backend], timing=replace(timing, first=first_seconds[backend]))
    return Comparison(tuple(trials.values()), _FLOAT_TOLERANCE if tolerance is None else tolerance)
