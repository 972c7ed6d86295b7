"""Cell lists: particles sorted by the cells of a grid, so that a kernel can walk over those near a point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from runnel import _native
from runnel._device import device_of
from runnel._elements import Array, element_of
from runnel._errors import ShapeError
from runnel._sorting import moved_with
from runnel._staging import Staging
from runnel._stream import Stream

_CELL_GRID = np.dtype(
    [
        ("low", np.float32, 3),
        ("cells_per_unit", np.float32, 3),
        ("cells", np.int32, 3),
        ("period", np.float32, 3),
        ("periods_per_unit", np.float32, 3),
        ("radius", np.float32),
    ]
)


class CellList(NamedTuple):
    grid: Array
    """For a kernel's `CellGrid`."""
    starts: Stream
    """The first particle of each cell, and then the number of particles, as uint32."""


def sort_by_cell(
    positions: npt.ArrayLike,
    *others: npt.ArrayLike,
    low: Sequence[float],
    high: Sequence[float],
    radius: float,
    periodic: bool | Sequence[bool] = False,
) -> CellList:
    """Sorts float32 positions of shape (n, 2) or (n, 3) in place by cell, and moves `others` with them.

    Neighbours are nearer than `radius`. Call it again after the particles have moved.
    Kernels walk over them with `for_each_neighbour_2d` or `_3d`, from `#include <runnel/cells.brh>`.
    """
    shape = np.shape(positions)
    wraps = (
        [bool(periodic)] * len(low) if np.ndim(periodic) == 0 else list(np.asarray(periodic, bool).tolist())
    )
    if len(shape) != 2 or shape[1] not in (2, 3) or not len(low) == len(high) == len(wraps) == shape[1]:
        raise ShapeError(f"positions of shape {shape} need 2 or 3 columns, as do low, high and periodic")
    staging = Staging(device_of(positions, *others))
    points = staging.write(positions, element_of(np.float32, shape[1:]), "positions")
    moved = [moved_with(staging, points, other, f"others {i + 1}")._handle for i, other in enumerate(others)]
    starts, grid = _native.sort_by_cell(
        points._handle, [*low, 0][:3], [*high, 0][:3], radius, [*wraps, False][:3], moved
    )
    staging.finish()
    return CellList(
        np.frombuffer(grid, _CELL_GRID).reshape(()),
        Stream(staging.device, starts, element_of(np.uint32), starts.shape),
    )
