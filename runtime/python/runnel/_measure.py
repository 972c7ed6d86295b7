"""Timing and tuning Python functions that call kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from runnel import _native
from runnel._device import Device, default_device
from runnel._display import duration, html_table, text_table


@dataclass(frozen=True)
class Timing:
    """Seconds for each call, until the device has finished its work."""

    median: float
    best: float
    spread: float
    """The distance between the quartiles."""
    first: float
    """The first call, which also compiles and allocates. It is no sample."""
    samples: tuple[float, ...] = field(repr=False)
    _native: _native.Timing = field(repr=False, compare=False)

    def clearly_faster(self, other: Timing) -> bool:
        """Whether its median is at least 5% lower, and a rank-sum test says that this is no noise."""
        return self._native.clearly_faster(other._native)

    def __str__(self) -> str:
        return f"{duration(self.median)} +- {duration(self.spread)}, first {duration(self.first)}"

    def _repr_html_(self) -> str:
        times = [duration(time) for time in (self.median, self.best, self.spread, self.first)]
        return html_table(f"{len(self.samples)} samples", ("Median", "Best", "Spread", "First"), [times])


@dataclass(frozen=True)
class Tuning:
    """What `tune` chose. Each of `kernels` is a name, a number of elements and a schedule."""

    kernels: tuple[tuple[str, int, str], ...]
    default_seconds: float
    tuned_seconds: float
    trials: int
    complete: bool
    """Whether the search ended before the time did."""
    file: str

    def _table(self) -> tuple[str, Sequence[str], list[Sequence[str]]]:
        caption = f"{duration(self.default_seconds)} by default, {duration(self.tuned_seconds)} tuned"
        rows: list[Sequence[str]] = [
            (name, str(n), schedule or "default") for name, n, schedule in self.kernels
        ]
        return caption, ("Kernel", "Elements", "Schedule"), rows

    def __str__(self) -> str:
        return text_table(*self._table())

    def _repr_html_(self) -> str:
        return html_table(*self._table())


def _on(device: Device, function: Callable[[], object]) -> Callable[[], None]:
    """The function with the device as the default. Its result lives until the next call, and so is stored."""
    kept: list[object] = []

    def call() -> None:
        with device:
            kept[:] = [function()]

    return call


def measure_together(
    contenders: Sequence[tuple[Device, Callable[[], object]]],
    max_seconds: float,
    min_rounds: int,
    max_rounds: int,
) -> list[Timing]:
    natives = _native.measure(
        [device._native for device, _ in contenders],
        [_on(device, function) for device, function in contenders],
        max_seconds,
        min_rounds,
        max_rounds,
    )
    return [Timing(t.median, t.best, t.spread, t.first, tuple(t.samples), t) for t in natives]


def measure(
    function: Callable[[], object],
    device: Device | None = None,
    *,
    max_seconds: float = 1,
    min_rounds: int = 5,
    max_rounds: int = 50,
) -> Timing:
    """Times a function that works on `device`, after a warm-up. It runs many times."""
    return measure_together([(device or default_device(), function)], max_seconds, min_rounds, max_rounds)[0]


def tune(
    function: Callable[[], object],
    device: Device | None = None,
    *,
    max_seconds: float = 10,
    save: bool = True,
) -> Tuning:
    """Finds the fastest backend, storage and schedule for each kernel that the function calls on `device`.

    The function runs many times. The device uses the choices from then on, and with `save` later ones do too.
    """
    device = device or default_device()
    return Tuning(**_native.tune(device._native, _on(device, function), max_seconds, save))
