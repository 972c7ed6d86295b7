"""The ten workloads in plain NumPy, with whole-array operations."""

import numpy as np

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


def padded(array: Array) -> Array:
    return np.pad(array, 1, mode="edge")


def harris(image: Array) -> Job:
    results: list[Array] = []

    def window(values: Array) -> Array:
        around = padded(values)
        rows = around[:-2] + around[1:-1] + around[2:]
        return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]

    def work(k: float) -> None:
        around = padded(image)
        across, down = around[:, 2:] - around[:, :-2], around[2:] - around[:-2]
        gx, gy = across[:-2] + 2 * across[1:-1] + across[2:], down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
        xx, yy, xy = window(gx * gx), window(gy * gy), window(gx * gy)
        results[:] = [xx * yy - xy * xy - k * (xx + yy) ** 2]

    return Job(work, lambda: results)


def heat(start: Array) -> Job:
    results: list[Array] = []

    def work(alpha: float) -> None:
        u, inner = start, slice(1, -1)
        for _ in range(HEAT_STEPS):
            p = padded(u)
            around = p[inner, inner, :-2] + p[inner, inner, 2:] + p[inner, :-2, inner] + p[inner, 2:, inner]
            u = u + alpha * (around + p[:-2, inner, inner] + p[2:, inner, inner] - 6 * u)
        results[:] = [u]

    return Job(work, lambda: results)


def grade(photo: Array) -> Job:
    target = np.empty_like(photo)

    def stretched(values: Array, gain: float) -> Array:
        return np.clip((values * gain) >> 8, -128, 127)

    def work(contrast: float) -> None:
        r, g, b = (photo[..., channel].astype(np.int32) for channel in range(3))
        y = stretched(((77 * r + 150 * g + 29 * b) >> 8) - 128, contrast) + 128
        cb = stretched((-43 * r - 85 * g + 128 * b) >> 8, GRADE_SATURATION)
        cr = stretched((128 * r - 107 * g - 21 * b) >> 8, GRADE_SATURATION)
        for channel, colour in enumerate((359 * cr, -88 * cb - 183 * cr, 454 * cb)):
            target[..., channel] = np.clip(y + (colour >> 8), 0, 255)

    return Job(work, lambda: [target])


def particles(start: Array) -> Job:
    state, vertices = np.empty_like(start), np.empty((len(start), 3), np.float32)
    view = np.array(PARTICLES_VIEW, np.float32)

    def work(dt: float) -> None:
        position, velocity = state[:, :3], state[:, 3:]
        r2 = np.einsum("ij,ij->i", position, position)[:, None] + 0.1
        velocity[:] = 0.99 * velocity - dt / (r2 * np.sqrt(r2)) * position
        position += dt * velocity
        below = position[:, 1] < -1
        position[below, 1] = -2 - position[below, 1]
        velocity[below, 1] *= -1
        vertices[:] = position @ view[:, :3].T + view[:, 3]

    return Job(work, lambda: [state, vertices], lambda: np.copyto(state, start))


def softmax(logits: Array) -> Job:
    probabilities = np.empty_like(logits)

    def work(sharpness: float) -> None:
        e = np.exp(sharpness * (logits - logits.max(-1, keepdims=True)))
        np.divide(e, e.sum(-1, keepdims=True), out=probabilities)

    return Job(work, lambda: [probabilities])


def cg(b: Array) -> Job:
    results: list[Array] = []

    def work(diagonal: float) -> None:
        x, r, p = np.zeros_like(b), b.copy(), b
        rr = np.vdot(r, r)
        for _ in range(CG_ITERATIONS):
            around = padded(p)
            q = diagonal * p - around[1:-1, :-2] - around[1:-1, 2:] - around[:-2, 1:-1] - around[2:, 1:-1]
            alpha = rr / np.vdot(p, q)
            x += alpha * p
            r -= alpha * q
            previous, rr = rr, np.vdot(r, r)
            p = r + rr / previous * p
        results[:] = [x]

    return Job(work, lambda: results)


def cable(start: Array) -> Job:
    results: list[Array] = []

    def work(stimulus: float) -> None:
        cells, recovery = padded(start), np.zeros_like(start)
        v = cells[1:-1]
        for _ in range(CABLE_STEPS):
            v += CABLE_DT * (cells[:-2] + cells[2:] - v - v * v * v / 3 - recovery + stimulus)
            cells[0], cells[-1] = v[0], v[-1]
            recovery += CABLE_DT * 0.08 * (v + 0.7 - 0.8 * recovery)
        results[:] = [v, recovery]

    return Job(work, lambda: results)


def binning(x: Array, y: Array, values: Array) -> Job:
    results: list[Array] = []

    def work(zoom: float) -> None:
        cells = (zoom * y).astype(np.intp) * BINNING_SIDE + (zoom * x).astype(np.intp)
        counts = np.bincount(cells, minlength=BINNING_SIDE**2)
        results[:] = [np.bincount(cells, values, BINNING_SIDE**2) / np.maximum(counts, 1)]

    return Job(work, lambda: results)


def warp(image: Array, flow: Array, knots: Array) -> Job:
    results: list[Array] = []
    height, width = image.shape
    rows, columns = np.indices(image.shape, np.float32, sparse=True)

    def work(amount: float) -> None:
        x = np.clip(columns + amount * flow[..., 0], 0, width - 1)
        y = np.clip(rows + amount * flow[..., 1], 0, height - 1)
        left, top = np.minimum(np.floor(x), width - 2), np.minimum(np.floor(y), height - 2)
        first = (top * width + left).astype(np.intp)
        a, b, c, d = (image.take(first + offset) for offset in (0, 1, width, width + 1))
        upper, lower = a + (x - left) * (b - a), c + (x - left) * (d - c)
        results[:] = [np.interp(upper + (y - top) * (lower - upper), knots, np.linspace(0, 1, len(knots)))]

    return Job(work, lambda: results)


def lbm(start: Array) -> Job:
    f = np.empty_like(start)

    def work(omega: float) -> None:
        for _ in range(LBM_STEPS):
            for d in range(9):
                f[d] = np.roll(f[d], (LBM_DY[d], LBM_DX[d]), (0, 1))
            rho = f.sum(0)
            u, v = np.tensordot(LBM_DX, f, 1) / rho, np.tensordot(LBM_DY, f, 1) / rho
            at_rest = 1 - 1.5 * (u * u + v * v)
            for d in range(9):
                along = LBM_DX[d] * u + LBM_DY[d] * v
                f[d] += omega * (LBM_WEIGHTS[d] * rho * (at_rest + along * (3 + 4.5 * along)) - f[d])

    return Job(work, lambda: list(f), lambda: np.copyto(f, start))


if __name__ == "__main__":
    run_program([harris, heat, grade, particles, softmax, cg, cable, binning, warp, lbm])
