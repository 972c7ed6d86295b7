"""NumPy's ufuncs and reductions: on the device where Runnel has them, and otherwise on the host."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from runnel._algebra import matmul
from runnel._assignment import deliver
from runnel._errors import ArgumentError
from runnel._expressions import evaluate
from runnel._formulas import FORMULAS
from runnel._stream import Stream

_HOST_OPTIONS = frozenset({"where", "initial", "mean", "correction"})


def _on_host(value: Any) -> Any:
    return value.numpy() if isinstance(value, Stream) else value


def run_reduction(
    function: Callable[..., Stream], stream: Stream, arguments: Sequence[Any], options: Mapping[str, Any]
) -> Stream:
    """NumPy's function of the same name takes over for the options that Runnel's lacks."""
    if _HOST_OPTIONS.isdisjoint(options):
        return function(stream, *arguments, **options)
    host_options = {key: _on_host(value) for key, value in options.items() if key != "out"}
    if any(isinstance(value, Stream) for value in arguments):
        raise ArgumentError(f"this use of {function.__name__} runs on the host, so give out= by name")
    result = getattr(np, function.__name__)(stream.numpy(), *arguments, **host_options)
    return deliver(stream.device.upload(result), options.get("out"))


def run_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: Mapping[str, Any]) -> Any:
    name = ufunc.__name__
    targets = options.get("out", ())
    is_on_device = ufunc is np.matmul or (name in FORMULAS and FORMULAS[name].rule is ufunc)
    if method == "__call__" and is_on_device and options.keys() <= {"out"}:
        with next(value for value in (*inputs, *targets) if isinstance(value, Stream)).device:
            result = matmul(*inputs) if ufunc is np.matmul else evaluate(name, *inputs)
        return deliver(result, targets[0] if targets else None, broadcasts=ufunc is not np.matmul)
    if any(isinstance(value, Stream) for value in (inputs[:1] if method == "at" else targets)):
        raise ArgumentError(f"this use of np.{name} runs on the host, so it cannot write to a stream")
    host_options = {key: _on_host(value) for key, value in options.items()}
    return getattr(ufunc, method)(*map(_on_host, inputs), **host_options)
