"""Random numbers on a device, from Philox 4x32 with ten rounds. They are not for secrets."""

import itertools
import operator
import secrets

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._device import Device, default_device
from runnel._errors import ArgumentError
from runnel._host import ShapeLike
from runnel._stream import Stream

__all__ = ["Generator", "default_rng"]


class Generator:
    """Each draw takes the seed's next sequence. The numbers differ from NumPy's for the same seed.

    Bits and uniform numbers are the same on every backend, and normal ones differ by their rounding.
    """

    def __init__(self, seed: int | None = None, *, device: Device | None = None) -> None:
        self._seed = secrets.randbits(64) if seed is None else operator.index(seed)
        if not 0 <= self._seed < 2**64:
            raise ArgumentError(f"a seed is from 0 to 2**64 - 1, unlike {seed}")
        self._device = device
        self._sequences = itertools.count()

    def _draw(self, distribution: str, size: ShapeLike, dtype: npt.DTypeLike) -> Stream:
        stream = (self._device or default_device()).stream(size, dtype)
        _native.fill_random(stream._handle, distribution, self._seed, next(self._sequences))
        return stream

    def bits(self, size: ShapeLike = ()) -> Stream:
        """Random uint32."""
        return self._draw("bits", size, np.uint32)

    def random(self, size: ShapeLike = (), dtype: npt.DTypeLike = np.float64) -> Stream:
        """Floats in [0, 1), or vectors of them."""
        return self._draw("uniform", size, dtype)

    def standard_normal(self, size: ShapeLike = (), dtype: npt.DTypeLike = np.float64) -> Stream:
        """Floats with a mean of 0 and a variance of 1, or vectors of them."""
        return self._draw("normal", size, dtype)

    def uniform(
        self, low: float = 0.0, high: float = 1.0, size: ShapeLike = (), dtype: npt.DTypeLike = np.float64
    ) -> Stream:
        """Floats from `low` up to `high`."""
        return self.random(size, dtype) * float(high - low) + float(low)

    def normal(
        self, loc: float = 0.0, scale: float = 1.0, size: ShapeLike = (), dtype: npt.DTypeLike = np.float64
    ) -> Stream:
        """Floats with the mean `loc` and the standard deviation `scale`."""
        return self.standard_normal(size, dtype) * float(scale) + float(loc)


def default_rng(seed: int | None = None, *, device: Device | None = None) -> Generator:
    """A generator. Without a seed, the system gives one."""
    return Generator(seed, device=device)
