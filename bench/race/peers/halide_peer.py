"""Seven of the workloads in Halide, compiled just in time for the host, with explicit schedules.

particles, cg and cable are left out: they update their state in place, which Halide's pipelines do not
express well. Halide names an array's axes in the opposite order to NumPy, so the first one is contiguous.
"""

import functools
import operator
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import halide as hl
import numpy as np

from harness import (
    BINNING_SIDE,
    GRADE_SATURATION,
    HEAT_STEPS,
    LBM_DX,
    LBM_DY,
    LBM_STEPS,
    LBM_WEIGHTS,
    WARP_KNOTS,
    Array,
    Job,
    run_program,
)

Expr: TypeAlias = Any

TARGET = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts)
LANES = TARGET.natural_vector_size(hl.Float(32))
x, y, z, channel = hl.Var("x"), hl.Var("y"), hl.Var("z"), hl.Var("channel")
band, lane = hl.Var("band"), hl.Var("lane")


def total(terms: Iterable[Expr]) -> Expr:
    return functools.reduce(operator.add, terms)


def fix_layout(image: hl.OutputImageParam, array: Array) -> None:
    """Makes the sizes and strides constants, as they are in the C++ peers."""
    for axis, (extent, stride) in enumerate(zip(array.shape[::-1], array.strides[::-1], strict=True)):
        image.dim(axis).set_bounds(0, extent).set_stride(stride // array.itemsize)


def input_like(array: Array) -> hl.ImageParam:
    image = hl.ImageParam(hl.Buffer(array).type(), array.ndim)
    fix_layout(image, array)
    return image


def compiled(output: hl.Func, arguments: Sequence[object], like: Array) -> Callable[..., None]:
    """The result takes the arguments' values, and then an array for each of the output's values."""
    fix_layout(output.output_buffers()[0], like)
    run: Callable[..., None] = output.compile_to_callable(arguments, TARGET)
    return run


def harris(picture: Array) -> Job:
    height, width = picture.shape
    k, image = hl.Param(hl.Float(32)), input_like(picture)
    padded = hl.BoundaryConditions.repeat_edge(image)
    gradient, tensor, strength = hl.Func(), hl.Func(), hl.Func()

    taps = ((-1, 1), (0, 2), (1, 1))
    gradient[x, y] = (
        total(weight * (padded[x + 1, y + d] - padded[x - 1, y + d]) for d, weight in taps),
        total(weight * (padded[x + d, y + 1] - padded[x + d, y - 1]) for d, weight in taps),
    )
    edged = hl.BoundaryConditions.repeat_edge(gradient, [(0, width), (0, height)])
    gx, gy = edged[x, y][0], edged[x, y][1]
    tensor[x, y] = (gx * gx, gy * gy, gx * gy)
    window = [tensor[x + dx, y + dy] for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
    xx, yy, xy = (total(term[i] for term in window) for i in range(3))
    strength[x, y] = xx * yy - xy * xy - k * (xx + yy) * (xx + yy)

    strength.split(y, band, y, 24).parallel(band).vectorize(x, LANES)
    gradient.compute_at(strength, band).vectorize(x, LANES)

    result = np.empty_like(picture)
    run = compiled(strength, [k, image], result)
    return Job(lambda value: run(value, picture, result), lambda: [result])


def heat(start: Array) -> Job:
    alpha, grid = hl.Param(hl.Float(32)), input_like(start)
    u, diffused = hl.BoundaryConditions.repeat_edge(grid), hl.Func()
    around = total(u[x + d, y, z] + u[x, y + d, z] + u[x, y, z + d] for d in (-1, 1))
    diffused[x, y, z] = grid[x, y, z] + alpha * (around - 6 * grid[x, y, z])

    # Eight lanes divide the short rows, and leave few elements to the slower code for the edges.
    diffused.parallel(z).vectorize(x, min(LANES, 8))

    run = compiled(diffused, [alpha, grid], start)
    grids = [np.empty_like(start), np.empty_like(start)]

    def work(value: float) -> None:
        for _ in range(HEAT_STEPS):
            run(value, *grids)
            grids.reverse()

    return Job(work, lambda: grids[:1], lambda: np.copyto(grids[0], start))


def grade(photo: Array) -> Job:
    def stretched(value: Expr, gain: Expr) -> Expr:
        return hl.clamp((value * gain) >> 8, -128, 127)

    contrast, source, graded = hl.Param(hl.Int(32)), input_like(photo), hl.Func()
    r, g, b = (hl.i32(source[i, x, y]) for i in range(3))
    luma = stretched(((77 * r + 150 * g + 29 * b) >> 8) - 128, contrast) + 128
    cb = stretched((-43 * r - 85 * g + 128 * b) >> 8, GRADE_SATURATION)
    cr = stretched((128 * r - 107 * g - 21 * b) >> 8, GRADE_SATURATION)
    shift = hl.mux(channel, [359 * cr, -88 * cb - 183 * cr, 454 * cb])
    graded[channel, x, y] = hl.u8_sat(luma + (shift >> 8))

    graded.bound(channel, 0, 3).unroll(channel).vectorize(x, 2 * LANES).parallel(y, 8)

    result = np.empty_like(photo)
    run = compiled(graded, [contrast, source], result)
    return Job(lambda value: run(value, photo, result), lambda: [result])


def softmax(scores: Array) -> Job:
    sharpness, logits = hl.Param(hl.Float(32)), input_like(scores)
    peak, power, mass, probability = hl.Func(), hl.Func(), hl.Func(), hl.Func()
    column = hl.RDom([(0, scores.shape[1])])
    peak[y] = logits[0, y]
    peak[y] = hl.max(peak[y], logits[column.x, y])
    power[x, y] = hl.exp(sharpness * (logits[x, y] - peak[y]))
    mass[y] = hl.f32(0)
    mass[y] += power[column.x, y]
    probability[x, y] = power[x, y] * (1 / mass[y])

    probability.split(y, band, y, 16).parallel(band).vectorize(x, LANES)
    power.compute_at(probability, y).vectorize(x, LANES)
    for reduction in (peak, mass):
        outer, inner = hl.RVar("outer"), hl.RVar("inner")
        reduction.compute_at(probability, y)
        # Eight lanes divide the row.
        partial = reduction.update().split(column.x, outer, inner, 8).rfactor(inner, lane)
        partial.compute_at(probability, y).vectorize(lane).update().vectorize(lane)

    result = np.empty_like(scores)
    run = compiled(probability, [sharpness, logits], result)
    return Job(lambda value: run(value, scores, result), lambda: [result])


def binning(*arrays: Array) -> Job:
    cells, count = BINNING_SIDE**2, arrays[0].size
    zoom = hl.Param(hl.Float(32))
    eastings, northings, values = map(input_like, arrays)
    bins, mean = hl.Func(), hl.Func()
    reading = hl.RDom([(0, count)])
    cell = hl.i32(zoom * northings[reading.x]) * BINNING_SIDE + hl.i32(zoom * eastings[reading.x])
    cell = hl.unsafe_promise_clamped(cell, 0, cells - 1)
    bins[x] = (hl.f32(0), hl.i32(0))
    bins[cell] = (bins[cell][0] + values[reading.x], bins[cell][1] + 1)
    mean[x] = bins[x][0] / hl.max(bins[x][1], 1)

    # Each thread fills bins of its own.
    outer, inner = hl.RVar("outer"), hl.RVar("inner")
    share = -(-count // (os.cpu_count() or 1))
    partial = bins.update().split(reading.x, outer, inner, share).rfactor(outer, band)
    partial.compute_root().vectorize(x, LANES).parallel(band).update().parallel(band)
    bins.compute_at(mean, x).vectorize(x, LANES).update().vectorize(x, LANES)
    mean.vectorize(x, LANES)

    result = np.empty(cells, np.float32)
    run = compiled(mean, [zoom, eastings, northings, values], result)
    return Job(lambda value: run(value, *arrays, result), lambda: [result])


def warp(*arrays: Array) -> Job:
    height, width = arrays[0].shape
    amount = hl.Param(hl.Float(32))
    image, flow, knots = map(input_like, arrays)
    level, toned = hl.Func(), hl.Func()

    u = hl.clamp(x + amount * flow[0, x, y], 0, width - 1)
    v = hl.clamp(y + amount * flow[1, x, y], 0, height - 1)
    left, top = hl.clamp(hl.i32(u), 0, width - 2), hl.clamp(hl.i32(v), 0, height - 2)
    upper, lower = (hl.lerp(image[left, row], image[left + 1, row], u - left) for row in (top, top + 1))
    level[x, y] = hl.lerp(upper, lower, v - top)

    # The binary search is unrolled into stages that each search a whole row, without branches.
    lows = [hl.Func()]
    lows[0][x, y] = 0
    count = WARP_KNOTS - 1
    while count > 1:
        low, half = lows[-1][x, y], count // 2
        lows.append(hl.Func())
        lows[-1][x, y] = hl.select(knots[low + half] <= level[x, y], low + half, low)
        count -= half
    low = hl.i32(lows[-1][x, y])
    toned[x, y] = (low + (level[x, y] - knots[low]) / (knots[low + 1] - knots[low])) / (WARP_KNOTS - 1)

    toned.split(y, band, y, 8).parallel(band).vectorize(x, LANES)
    for stage in (level, *lows[1:]):
        stage.compute_at(toned, y).vectorize(x, LANES)

    result = np.empty_like(arrays[0])
    run = compiled(toned, [amount, image, flow, knots], result)
    return Job(lambda value: run(value, *arrays, result), lambda: [result])


def lbm(start: Array) -> Job:
    omega, fields, relaxed = hl.Param(hl.Float(64)), [input_like(field) for field in start], hl.Func()
    moved = [
        hl.BoundaryConditions.repeat_image(field)[x - dx, y - dy]
        for field, dx, dy in zip(fields, LBM_DX, LBM_DY, strict=True)
    ]
    rho = total(moved)
    u, v = (total(d * f for d, f in zip(axis, moved, strict=True) if d) / rho for axis in (LBM_DX, LBM_DY))

    def relax(f: Expr, weight: float, dx: int, dy: int) -> Expr:
        along = dx * u + dy * v
        shape = 1 + 3 * along + hl.f64(4.5) * along * along - hl.f64(1.5) * (u * u + v * v)
        return f + omega * (hl.f64(weight) * rho * shape - f)

    relaxed[x, y] = tuple(map(relax, moved, LBM_WEIGHTS, LBM_DX, LBM_DY))

    relaxed.parallel(y, 4).vectorize(x, LANES // 2)

    run = compiled(relaxed, [omega, *fields], start[0])
    lattices = [np.empty_like(start), np.empty_like(start)]

    def work(value: float) -> None:
        for _ in range(LBM_STEPS):
            run(value, *lattices[0], *lattices[1])
            lattices.reverse()

    return Job(work, lambda: list(lattices[0]), lambda: np.copyto(lattices[0], start))


if __name__ == "__main__":
    run_program([harris, heat, grade, softmax, binning, warp, lbm])
