"""The ten workloads in Numba.

Inner loops count from 0 along a row, so that Numba drops its test for a negative index and vectorises them.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import prange

from harness import (
    BINNING_SIDE,
    CABLE_DT,
    CABLE_STEPS,
    CG_ITERATIONS,
    GRADE_SATURATION,
    HEAT_STEPS,
    LBM_DX,
    LBM_DY,
    LBM_STEPS,
    LBM_WEIGHTS,
    PARTICLES_VIEW,
    WARP_KNOTS,
    Array,
    Job,
    run_program,
)

Function = TypeVar("Function", bound=Callable[..., object])
f32 = np.float32  # Numba computes in double wherever a plain Python number meets a float32.


def compiled(**options: object) -> Callable[[Function], Function]:
    return cast("Callable[[Function], Function]", numba.njit(fastmath=True, error_model="numpy", **options))


serial = compiled()
parallel = compiled(parallel=True)
inline = compiled(inline="always")


# harris

BAND = 24  # Rows whose gradients stay in the cache between the two loops.


@inline
def sobel_at(up: Array, row: Array, down: Array, left: int, x: int, right: int) -> tuple[float, float]:
    gx = up[right] + f32(2) * row[right] + down[right] - up[left] - f32(2) * row[left] - down[left]
    gy = down[left] + f32(2) * down[x] + down[right] - up[left] - f32(2) * up[x] - up[right]
    return gx, gy


@serial
def sobel_row(up: Array, row: Array, down: Array, gx: Array, gy: Array) -> None:
    """The results have a repeated element at each end."""
    last = row.size - 1
    for x in range(last - 1):
        gx[x + 2], gy[x + 2] = sobel_at(up, row, down, x, x + 1, x + 2)
    gx[:2], gy[:2] = sobel_at(up, row, down, 0, 0, 1)
    gx[-2:], gy[-2:] = sobel_at(up, row, down, last - 1, last, last)


@serial
def response_row(k: float, gx: Array, gy: Array, strength: Array) -> None:
    for x in range(strength.size):
        xx = yy = xy = f32(0)
        for dy in range(3):
            for dx in range(3):
                a, b = gx[dy, x + dx], gy[dy, x + dx]
                xx, yy, xy = xx + a * a, yy + b * b, xy + a * b
        strength[x] = xx * yy - xy * xy - k * (xx + yy) * (xx + yy)


@parallel
def find_corners(k: float, image: Array, strength: Array) -> None:
    height, width = image.shape
    for band in prange(height // BAND):
        gx, gy = np.empty((BAND + 2, width + 2), f32), np.empty((BAND + 2, width + 2), f32)
        for i in range(BAND + 2):
            y = min(max(band * BAND + i - 1, 0), height - 1)
            sobel_row(image[max(y - 1, 0)], image[y], image[min(y + 1, height - 1)], gx[i], gy[i])
        for i in range(BAND):
            response_row(k, gx[i : i + 3], gy[i : i + 3], strength[band * BAND + i])


def harris(image: Array) -> Job:
    strength = np.empty_like(image)
    return Job(lambda k: find_corners(f32(k), image, strength), lambda: [strength])


# heat


@serial
def diffuse_row(
    alpha: float, row: Array, up: Array, down: Array, front: Array, back: Array, out: Array
) -> None:
    def diffused(left: int, x: int, right: int) -> Any:
        return row[x] + alpha * (
            row[left] + row[right] + up[x] + down[x] + front[x] + back[x] - f32(6) * row[x]
        )

    last = row.size - 1
    for x in range(last - 1):
        out[x + 1] = diffused(x, x + 1, x + 2)
    out[0], out[last] = diffused(0, 0, 1), diffused(last - 1, last, last)


@parallel
def diffuse(alpha: float, u: Array, out: Array) -> None:
    depth, height, _ = u.shape
    for plane in prange(depth):
        z = np.int64(plane)
        front, here, back = u[max(z - 1, 0)], u[z], u[min(z + 1, depth - 1)]
        for y in range(height):
            diffuse_row(
                alpha,
                here[y],
                here[max(y - 1, 0)],
                here[min(y + 1, height - 1)],
                front[y],
                back[y],
                out[z, y],
            )


def heat(start: Array) -> Job:
    grids = [np.empty_like(start), np.empty_like(start)]

    def work(alpha: float) -> None:
        for _ in range(HEAT_STEPS):
            diffuse(f32(alpha), *grids)
            grids.reverse()

    return Job(work, lambda: grids[:1], lambda: np.copyto(grids[0], start))


# grade


@inline
def limit(v: int, low: int, high: int) -> Any:
    return min(max(np.int32(v), np.int32(low)), np.int32(high))


@serial
def grade_row(contrast: int, source: Array, target: Array) -> None:
    for i in range(source.size // 3):
        r, g, b = np.int32(source[3 * i]), np.int32(source[3 * i + 1]), np.int32(source[3 * i + 2])
        y = limit(np.int32((((77 * r + 150 * g + 29 * b) >> 8) - 128) * contrast) >> 8, -128, 127) + 128
        cb = limit((((-43 * r - 85 * g + 128 * b) >> 8) * GRADE_SATURATION) >> 8, -128, 127)
        cr = limit((((128 * r - 107 * g - 21 * b) >> 8) * GRADE_SATURATION) >> 8, -128, 127)
        target[3 * i] = limit(y + ((359 * cr) >> 8), 0, 255)
        target[3 * i + 1] = limit(y + ((-88 * cb - 183 * cr) >> 8), 0, 255)
        target[3 * i + 2] = limit(y + ((454 * cb) >> 8), 0, 255)


@parallel
def grade_rows(contrast: int, source: Array, target: Array) -> None:
    for y in prange(len(source)):
        grade_row(contrast, source[y], target[y])


def grade(photo: Array) -> Job:
    source = photo.reshape(len(photo), -1)
    target = np.empty_like(source)
    return Job(lambda contrast: grade_rows(np.int32(contrast), source, target), lambda: [target])


# particles

VIEW = np.array(PARTICLES_VIEW, f32)


@parallel
def move_and_project(dt: float, state: Array, vertices: Array) -> None:
    for i in prange(len(state)):
        x, y, z = state[i, 0], state[i, 1], state[i, 2]
        r2 = x * x + y * y + z * z + f32(0.1)
        pull = dt / (r2 * np.sqrt(r2))
        vx = f32(0.99) * state[i, 3] - pull * x
        vy = f32(0.99) * state[i, 4] - pull * y
        vz = f32(0.99) * state[i, 5] - pull * z
        x, y, z = x + dt * vx, y + dt * vy, z + dt * vz
        if y < -1:
            y, vy = f32(-2) - y, -vy
        state[i, 0], state[i, 1], state[i, 2], state[i, 3], state[i, 4], state[i, 5] = x, y, z, vx, vy, vz
        for axis in range(3):
            vertices[i, axis] = VIEW[axis, 0] * x + VIEW[axis, 1] * y + VIEW[axis, 2] * z + VIEW[axis, 3]


def particles(start: Array) -> Job:
    state, vertices = np.empty_like(start), np.empty((len(start), 3), f32)
    return Job(
        lambda dt: move_and_project(f32(dt), state, vertices),
        lambda: [state, vertices],
        lambda: np.copyto(state, start),
    )


# softmax


@parallel
def softmax_rows(sharpness: float, logits: Array, probabilities: Array) -> None:
    for y in prange(len(logits)):
        row, out = logits[y], probabilities[y]
        peak, total = row[0], f32(0)
        for i in range(row.size):
            peak = max(peak, row[i])
        for i in range(row.size):
            out[i] = np.exp(sharpness * (row[i] - peak))
            total += out[i]
        for i in range(row.size):
            out[i] /= total


def softmax(logits: Array) -> Job:
    probabilities = np.empty_like(logits)
    return Job(lambda sharpness: softmax_rows(f32(sharpness), logits, probabilities), lambda: [probabilities])


# cg


@serial
def apply_row(diagonal: float, up: Array, row: Array, down: Array, out: Array) -> Any:
    def applied(left: int, x: int, right: int) -> Any:
        out[x] = diagonal * row[x] - row[left] - row[right] - up[x] - down[x]
        return row[x] * out[x]

    last = row.size - 1
    total = applied(0, 0, 1) + applied(last - 1, last, last)
    for x in range(last - 1):
        total += applied(x, x + 1, x + 2)
    return total


@parallel
def apply_operator(diagonal: float, p: Array, q: Array) -> Any:
    total = f32(0)
    for row in prange(len(p)):
        y = np.int64(row)
        total += apply_row(diagonal, p[max(y - 1, 0)], p[y], p[min(y + 1, len(p) - 1)], q[y])
    return total


@parallel
def descend(alpha: float, q: Array, r: Array) -> Any:
    total = f32(0)
    for i in prange(r.size):
        r[i] -= alpha * q[i]
        total += r[i] * r[i]
    return total


@parallel
def redirect(alpha: float, beta: float, r: Array, x: Array, p: Array) -> None:
    for i in prange(r.size):
        x[i] += alpha * p[i]
        p[i] = r[i] + beta * p[i]


def solve(diagonal: float, b: Array, x: Array, r: Array, p: Array, q: Array) -> None:
    x[:], r[:], p[:] = 0, b.ravel(), b.ravel()
    rr = descend(f32(0), p, r)
    for _ in range(CG_ITERATIONS):
        alpha = f32(rr / apply_operator(diagonal, p.reshape(b.shape), q.reshape(b.shape)))
        previous, rr = rr, descend(alpha, q, r)
        redirect(alpha, f32(rr / previous), r, x, p)


def cg(b: Array) -> Job:
    x, r, p, q = np.empty((4, b.size), f32)
    return Job(lambda diagonal: solve(f32(diagonal), b, x, r, p, q), lambda: [x])


# cable: a step is too short to share between threads, so the loop over the steps is compiled too.


@serial
def cable_step(stimulus: float, voltage: Array, recovery: Array, out: Array) -> None:
    dt = f32(CABLE_DT)

    def advance(left: int, i: int, right: int) -> None:
        v = voltage[i]
        out[i] = v + dt * (voltage[left] + voltage[right] - v - v * v * v / f32(3) - recovery[i] + stimulus)
        recovery[i] += dt * f32(0.08) * (out[i] + f32(0.7) - f32(0.8) * recovery[i])

    last = voltage.size - 1
    advance(0, 0, 1)
    for i in range(last - 1):
        advance(i, i + 1, i + 2)
    advance(last - 1, last, last)


@serial
def excite(stimulus: float, voltage: Array, spare: Array, recovery: Array) -> None:
    for _ in range(CABLE_STEPS // 2):
        cable_step(stimulus, voltage, recovery, spare)
        cable_step(stimulus, spare, recovery, voltage)


def cable(start: Array) -> Job:
    voltage, spare, recovery = np.empty_like(start), np.empty_like(start), np.empty_like(start)

    def reset() -> None:
        voltage[:], recovery[:] = start, 0

    return Job(
        lambda stimulus: excite(f32(stimulus), voltage, spare, recovery), lambda: [voltage, recovery], reset
    )


# binning


@parallel
def average(parts: int, zoom: float, x: Array, y: Array, values: Array, means: Array) -> None:
    totals, counts = np.zeros((parts, BINNING_SIDE**2), f32), np.zeros((parts, BINNING_SIDE**2), np.int32)
    for part in prange(parts):
        for i in range(part * x.size // parts, (part + 1) * x.size // parts):
            cell = int(zoom * y[i]) * BINNING_SIDE + int(zoom * x[i])
            totals[part, cell] += values[i]
            counts[part, cell] += 1
    for cell in range(means.size):
        total, count = f32(0), 0
        for part in range(parts):
            total += totals[part, cell]
            count += counts[part, cell]
        means[cell] = total / f32(max(count, 1))


def binning(x: Array, y: Array, values: Array) -> Job:
    means = np.empty(BINNING_SIDE**2, f32)
    return Job(lambda zoom: average(numba.get_num_threads(), f32(zoom), x, y, values, means), lambda: [means])


# warp


@inline
def bilinear(image: Array, x: Any, y: Any) -> Any:
    height, width = image.shape
    u, v = min(max(x, f32(0)), f32(width - 1)), min(max(y, f32(0)), f32(height - 1))
    left, top = min(int(u), width - 2), min(int(v), height - 2)
    upper = image[top, left] + (u - f32(left)) * (image[top, left + 1] - image[top, left])
    lower = image[top + 1, left] + (u - f32(left)) * (image[top + 1, left + 1] - image[top + 1, left])
    return upper + (v - f32(top)) * (lower - upper)


@serial
def tone_row(knots: Array, levels: Array) -> None:
    low, count = np.zeros(levels.size, np.uint32), WARP_KNOTS - 1
    while count > 1:
        half = np.uint32(count // 2)
        for x in range(levels.size):
            low[x] += half * (knots[low[x] + half] <= levels[x])
        count -= count // 2
    for x in range(levels.size):
        below, above = knots[low[x]], knots[low[x] + 1]
        levels[x] = (f32(low[x]) + (levels[x] - below) / (above - below)) / f32(WARP_KNOTS - 1)


@parallel
def warp_rows(amount: float, image: Array, flow: Array, knots: Array, result: Array) -> None:
    for y in prange(len(image)):
        for x in range(image.shape[1]):
            result[y, x] = bilinear(image, f32(x) + amount * flow[y, x, 0], f32(y) + amount * flow[y, x, 1])
        tone_row(knots, result[y])


def warp(image: Array, flow: Array, knots: Array) -> Job:
    result = np.empty_like(image)
    return Job(lambda amount: warp_rows(f32(amount), image, flow, knots, result), lambda: [result])


# lbm


@parallel
def lbm_step(omega: float, f: Array, g: Array) -> None:
    """Works a row and a direction at a time, because Numba does not vectorise a loop over 18 arrays."""
    _, height, width = f.shape
    for row in prange(height):
        y = np.int64(row)
        rho, u, v = np.zeros(width), np.zeros(width), np.zeros(width)
        for d in range(9):
            source, moved, dx, dy = f[d, (y - LBM_DY[d]) % height], g[d, y], LBM_DX[d], LBM_DY[d]
            inner = source[1 - dx :]
            for x in range(width - 2):
                moved[x + 1] = inner[x]
            moved[0], moved[-1] = source[-dx], source[-1 - dx]
            for x in range(width):
                rho[x] += moved[x]
                u[x] += dx * moved[x]
                v[x] += dy * moved[x]
        for x in range(width):
            u[x] /= rho[x]
            v[x] /= rho[x]
        for d in range(9):
            moved, dx, dy, weight = g[d, y], LBM_DX[d], LBM_DY[d], LBM_WEIGHTS[d]
            for x in range(width):
                along, speed2 = dx * u[x] + dy * v[x], u[x] * u[x] + v[x] * v[x]
                moved[x] += omega * (
                    weight * rho[x] * (1 + 3 * along + 4.5 * along * along - 1.5 * speed2) - moved[x]
                )


def lbm(start: Array) -> Job:
    lattices = [np.empty_like(start), np.empty_like(start)]

    def work(omega: float) -> None:
        for _ in range(LBM_STEPS):
            lbm_step(omega, *lattices)
            lattices.reverse()

    return Job(work, lambda: list(lattices[0]), lambda: np.copyto(lattices[0], start))


if __name__ == "__main__":
    run_program([harris, heat, grade, particles, softmax, cg, cable, binning, warp, lbm])
