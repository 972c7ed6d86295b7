"""The ten workloads on Warp's CPU device, which runs a kernel on one thread.

Each workload's kernels are a module of their own, so that its first result compiles only those.
"""

import tempfile
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
import warp as wp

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
    Array,
    Job,
    run_program,
)

Function = TypeVar("Function", bound=Callable[..., object])
inline = cast("Callable[[Function], Function]", wp.func)
CACHE = tempfile.TemporaryDirectory(prefix="runnel-race-warp-")


def kernel_of(workload: str) -> Callable[[Function], Function]:
    return cast(
        "Callable[[Function], Function]", wp.kernel(module=wp.get_module(workload), enable_backward=False)
    )


def start_warp() -> None:
    wp.config.kernel_cache_dir = CACHE.name
    wp.config.log_level = wp.LOG_WARNING
    wp.init()
    wp.set_device("cpu")


def launch(kernel: object, shape: Sequence[int], *arguments: object) -> None:
    wp.launch(kernel, dim=shape, inputs=arguments)


def downloader(*arrays: Any) -> Callable[[], list[Array]]:
    return lambda: [array.numpy() for array in arrays]


@inline
def pixel(image: wp.array2d[float], y: int, x: int) -> wp.float32:
    return image[wp.clamp(y, 0, image.shape[0] - 1), wp.clamp(x, 0, image.shape[1] - 1)]


@kernel_of("harris")
def sobel(image: wp.array2d[float], gradients: wp.array2d[wp.vec2]) -> None:
    y, x = wp.tid()
    falling = pixel(image, y + 1, x + 1) - pixel(image, y - 1, x - 1)
    rising = pixel(image, y - 1, x + 1) - pixel(image, y + 1, x - 1)
    across, down = (
        pixel(image, y, x + 1) - pixel(image, y, x - 1),
        pixel(image, y + 1, x) - pixel(image, y - 1, x),
    )
    gradients[y, x] = wp.vec2(falling + rising + 2.0 * across, falling - rising + 2.0 * down)


@kernel_of("harris")
def response(k: float, gradients: wp.array2d[wp.vec2], strength: wp.array2d[float]) -> None:
    y, x = wp.tid()
    m = wp.vec3()
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            g = gradients[
                wp.clamp(y + dy, 0, strength.shape[0] - 1), wp.clamp(x + dx, 0, strength.shape[1] - 1)
            ]
            m += wp.vec3(g[0] * g[0], g[1] * g[1], g[0] * g[1])
    strength[y, x] = m[0] * m[1] - m[2] * m[2] - k * (m[0] + m[1]) * (m[0] + m[1])


def harris(picture: Array) -> Job:
    image, gradients, strength = wp.array(picture), wp.empty(picture.shape, wp.vec2), wp.empty(picture.shape)

    def work(k: float) -> None:
        launch(sobel, image.shape, image, gradients)
        launch(response, image.shape, k, gradients, strength)

    return Job(work, downloader(strength))


@kernel_of("heat")
def diffuse(alpha: float, u: wp.array3d[float], out: wp.array3d[float]) -> None:
    z, y, x = wp.tid()
    around = u[z, y, wp.max(x - 1, 0)] + u[z, y, wp.min(x + 1, u.shape[2] - 1)]
    around += u[z, wp.max(y - 1, 0), x] + u[z, wp.min(y + 1, u.shape[1] - 1), x]
    around += u[wp.max(z - 1, 0), y, x] + u[wp.min(z + 1, u.shape[0] - 1), y, x]
    out[z, y, x] = u[z, y, x] + alpha * (around - 6.0 * u[z, y, x])


def heat(start: Array) -> Job:
    u, spare = wp.empty(start.shape), wp.empty(start.shape)

    def work(alpha: float) -> None:
        for _ in range(HEAT_STEPS // 2):
            launch(diffuse, u.shape, alpha, u, spare)
            launch(diffuse, u.shape, alpha, spare, u)

    return Job(work, downloader(u), lambda: u.assign(start))


@kernel_of("grade")
def grade_pixel(contrast: int, source: wp.array2d[wp.uint8], target: wp.array2d[wp.uint8]) -> None:
    i = wp.tid()
    r, g, b = int(source[i, 0]), int(source[i, 1]), int(source[i, 2])
    y = wp.clamp(((((77 * r + 150 * g + 29 * b) >> 8) - 128) * contrast) >> 8, -128, 127) + 128
    cb = wp.clamp((((-43 * r - 85 * g + 128 * b) >> 8) * GRADE_SATURATION) >> 8, -128, 127)
    cr = wp.clamp((((128 * r - 107 * g - 21 * b) >> 8) * GRADE_SATURATION) >> 8, -128, 127)
    target[i, 0] = wp.uint8(wp.clamp(y + ((359 * cr) >> 8), 0, 255))
    target[i, 1] = wp.uint8(wp.clamp(y + ((-88 * cb - 183 * cr) >> 8), 0, 255))
    target[i, 2] = wp.uint8(wp.clamp(y + ((454 * cb) >> 8), 0, 255))


def grade(photo: Array) -> Job:
    source = wp.array(photo.reshape(-1, 3))
    target = wp.empty_like(source)
    return Job(
        lambda contrast: launch(grade_pixel, source.shape[:1], contrast, source, target), downloader(target)
    )


@kernel_of("particles")
def move(
    dt: float, turn: wp.mat33, shift: wp.vec3, state: wp.array2d[wp.vec3], out: wp.array[wp.vec3]
) -> None:
    i = wp.tid()
    r2 = wp.length_sq(state[i, 0]) + 0.1
    velocity = 0.99 * state[i, 1] - dt / (r2 * wp.sqrt(r2)) * state[i, 0]
    position = state[i, 0] + dt * velocity
    if position[1] < -1.0:
        position[1] = -2.0 - position[1]
        velocity[1] = -velocity[1]
    state[i, 0] = position
    state[i, 1] = velocity
    out[i] = turn * position + shift


def particles(start: Array) -> Job:
    state, vertices = wp.empty((len(start), 2), wp.vec3), wp.empty(len(start), wp.vec3)
    view = np.array(PARTICLES_VIEW)
    turn, shift = wp.mat33(*view[:, :3].flat), wp.vec3(*view[:, 3])
    return Job(
        lambda dt: launch(move, vertices.shape, dt, turn, shift, state, vertices),
        downloader(state, vertices),
        lambda: state.assign(start.reshape(-1, 2, 3)),
    )


@kernel_of("softmax")
def softmax_row(sharpness: float, logits: wp.array2d[float], out: wp.array2d[float]) -> None:
    y = wp.tid()
    peak = logits[y, 0]
    total = wp.float32(0.0)
    for x in range(logits.shape[1]):
        peak = wp.max(peak, logits[y, x])
    for x in range(logits.shape[1]):
        out[y, x] = wp.exp(sharpness * (logits[y, x] - peak))
        total += out[y, x]
    for x in range(logits.shape[1]):
        out[y, x] = out[y, x] / total


def softmax(scores: Array) -> Job:
    logits, out = wp.array(scores), wp.empty(scores.shape)
    return Job(
        lambda sharpness: launch(softmax_row, scores.shape[:1], sharpness, logits, out), downloader(out)
    )


@kernel_of("cg")
def apply_row(diagonal: float, p: wp.array2d[float], q: wp.array2d[float], sums: wp.array[float]) -> None:
    y = wp.tid()
    total = wp.float32(0.0)
    for x in range(p.shape[1]):
        around = pixel(p, y, x - 1) + pixel(p, y, x + 1) + pixel(p, y - 1, x) + pixel(p, y + 1, x)
        q[y, x] = diagonal * p[y, x] - around
        total += p[y, x] * q[y, x]
    sums[y] = total


@kernel_of("cg")
def descend_row(alpha: float, q: wp.array2d[float], r: wp.array2d[float], sums: wp.array[float]) -> None:
    y = wp.tid()
    total = wp.float32(0.0)
    for x in range(r.shape[1]):
        r[y, x] = r[y, x] - alpha * q[y, x]
        total += r[y, x] * r[y, x]
    sums[y] = total


@kernel_of("cg")
def redirect(
    alpha: float, beta: float, r: wp.array2d[float], x: wp.array2d[float], p: wp.array2d[float]
) -> None:
    i, j = wp.tid()
    x[i, j] = x[i, j] + alpha * p[i, j]
    p[i, j] = r[i, j] + beta * p[i, j]


def cg(b: Array) -> Job:
    x, r, p, q = (wp.zeros(b.shape) for _ in range(4))
    sums = wp.empty(len(b))

    def total(kernel: object, *arguments: object) -> float:
        launch(kernel, sums.shape, *arguments, sums)
        return float(sums.numpy().sum())

    def work(diagonal: float) -> None:
        x.zero_()
        r.assign(b)
        p.assign(b)
        rr = total(descend_row, 0.0, p, r)
        for _ in range(CG_ITERATIONS):
            alpha = rr / total(apply_row, diagonal, p, q)
            previous, rr = rr, total(descend_row, alpha, q, r)
            launch(redirect, b.shape, alpha, rr / previous, r, x, p)

    return Job(work, downloader(x))


@kernel_of("cable")
def cable_step(
    stimulus: float, voltage: wp.array[float], recovery: wp.array[float], out: wp.array[float]
) -> None:
    i = wp.tid()
    v = voltage[i]
    around = voltage[wp.max(i - 1, 0)] + voltage[wp.min(i + 1, voltage.shape[0] - 1)]
    out[i] = v + CABLE_DT * (around - v - v * v * v / 3.0 - recovery[i] + stimulus)
    recovery[i] = recovery[i] + CABLE_DT * 0.08 * (out[i] + 0.7 - 0.8 * recovery[i])


def cable(start: Array) -> Job:
    voltage, spare, recovery = (wp.empty(start.shape) for _ in range(3))

    def work(stimulus: float) -> None:
        steps = [
            wp.launch(cable_step, dim=start.shape, inputs=[stimulus, now, recovery, later], record_cmd=True)
            for now, later in ((voltage, spare), (spare, voltage))
        ]
        for step in range(CABLE_STEPS):
            steps[step % 2].launch()

    def reset() -> None:
        voltage.assign(start)
        recovery.zero_()

    return Job(work, downloader(voltage, recovery), reset)


@kernel_of("binning")
def deposit(
    zoom: float, x: wp.array[float], y: wp.array[float], values: wp.array[float], bins: wp.array[wp.vec2]
) -> None:
    i = wp.tid()
    wp.atomic_add(bins, int(zoom * y[i]) * BINNING_SIDE + int(zoom * x[i]), wp.vec2(values[i], 1.0))


@kernel_of("binning")
def average(bins: wp.array[wp.vec2], means: wp.array[float]) -> None:
    i = wp.tid()
    means[i] = bins[i][0] / wp.max(bins[i][1], 1.0)


def binning(*arrays: Array) -> Job:
    readings, bins, means = (
        list(map(wp.array, arrays)),
        wp.empty(BINNING_SIDE**2, wp.vec2),
        wp.empty(BINNING_SIDE**2),
    )

    def work(zoom: float) -> None:
        bins.zero_()
        launch(deposit, arrays[0].shape, zoom, *readings, bins)
        launch(average, means.shape, bins, means)

    return Job(work, downloader(means))


@kernel_of("warp_picture")
def warp_pixel(
    amount: float,
    image: wp.array2d[float],
    flow: wp.array3d[float],
    knots: wp.array[float],
    out: wp.array2d[float],
) -> None:
    y, x = wp.tid()
    u = wp.clamp(float(x) + amount * flow[y, x, 0], 0.0, float(image.shape[1] - 1))
    v = wp.clamp(float(y) + amount * flow[y, x, 1], 0.0, float(image.shape[0] - 1))
    left, top = wp.min(int(u), image.shape[1] - 2), wp.min(int(v), image.shape[0] - 2)
    upper = wp.lerp(image[top, left], image[top, left + 1], u - float(left))
    lower = wp.lerp(image[top + 1, left], image[top + 1, left + 1], u - float(left))
    level = wp.lerp(upper, lower, v - float(top))
    low = wp.clamp(wp.lower_bound(knots, level) - 1, 0, knots.shape[0] - 2)
    out[y, x] = (float(low) + (level - knots[low]) / (knots[low + 1] - knots[low])) / float(
        knots.shape[0] - 1
    )


def warp(*arrays: Array) -> Job:
    inputs, out = list(map(wp.array, arrays)), wp.empty(arrays[0].shape)
    return Job(lambda amount: launch(warp_pixel, out.shape, amount, *inputs, out), downloader(out))


Directions = wp.types.vector(9, wp.float64)


@kernel_of("lbm")
def lbm_step(omega: wp.float64, f: wp.array3d[wp.float64], g: wp.array3d[wp.float64]) -> None:
    y, x = wp.tid()
    height, width = f.shape[1], f.shape[2]
    moved = Directions()
    rho, u, v = wp.float64(0.0), wp.float64(0.0), wp.float64(0.0)
    for d in range(9):
        moved[d] = f[
            d, (y - wp.static(LBM_DY[d]) + height) % height, (x - wp.static(LBM_DX[d]) + width) % width
        ]
        rho += moved[d]
        u += wp.float64(wp.static(LBM_DX[d])) * moved[d]
        v += wp.float64(wp.static(LBM_DY[d])) * moved[d]
    u, v = u / rho, v / rho
    at_rest = wp.float64(1.0) - wp.float64(1.5) * (u * u + v * v)
    for d in range(9):
        along = wp.float64(wp.static(LBM_DX[d])) * u + wp.float64(wp.static(LBM_DY[d])) * v
        share = wp.float64(wp.static(LBM_WEIGHTS[d])) * rho
        g[d, y, x] = moved[d] + omega * (
            share * (at_rest + along * (wp.float64(3.0) + wp.float64(4.5) * along)) - moved[d]
        )


def lbm(start: Array) -> Job:
    f, g = wp.empty(start.shape, wp.float64), wp.empty(start.shape, wp.float64)

    def work(omega: float) -> None:
        for _ in range(LBM_STEPS // 2):
            launch(lbm_step, start.shape[1:], omega, f, g)
            launch(lbm_step, start.shape[1:], omega, g, f)

    return Job(work, lambda: list(f.numpy()), lambda: f.assign(start))


if __name__ == "__main__":
    run_program([harris, heat, grade, particles, softmax, cg, cable, binning, warp, lbm], start_warp)
