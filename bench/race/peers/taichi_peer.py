"""The ten workloads on Taichi's CPU backend.

Taichi shares a kernel's outermost loops between threads, and leaves vectorising to LLVM. So those loops run
over rows, and the inner ones are kept free of edge rules and atomic additions.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

# Keeps Taichi's banner out of the output, and stops it from asking its makers' server about new versions.
os.environ.update(ENABLE_TAICHI_HEADER_PRINT="False", TI_SKIP_VERSION_CHECK="ON")

import taichi as ti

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

# Taichi reads annotations: a field is passed as a template, and `float` and `int` have 32 bits. It rejects
# `-> None`, so the functions that it compiles go without.
# mypy: allow-incomplete-defs, allow-untyped-defs, no-warn-return-any
if TYPE_CHECKING:
    Field: TypeAlias = Any
else:
    Field = ti.template()

Function = TypeVar("Function", bound=Callable[..., object])
kernel = cast("Callable[[Function], Function]", ti.kernel)
inline = cast("Callable[[Function], Function]", ti.func)

THREADS = len(os.sched_getaffinity(0))


def start_taichi() -> None:
    ti.init(
        arch=ti.cpu,
        cpu_max_num_threads=THREADS,
        # Otherwise each thread takes at least 512 iterations, and a loop over fewer rows runs on one.
        make_cpu_multithreading_loop=False,
        offline_cache=False,
        log_level=ti.ERROR,
    )


def uploaded(*arrays: Array, dtype: object = float) -> list[Field]:
    """Call this after making the other fields, so that they all share one allocation."""
    fields = [ti.field(dtype, array.shape) for array in arrays]
    for field, array in zip(fields, arrays, strict=True):
        field.from_numpy(array)
    return fields


def make_anchor() -> Callable[[int], int]:
    """Gives an identity function that reads a field, for use ahead of an inner loop.

    Taichi loads the fields' base address where it is first needed. If that is inside a loop, LLVM must assume
    that each store changes it, and does not vectorise.
    """
    zero = ti.field(int, ())

    @inline
    def anchored(index: int) -> int:
        return index + zero[None]

    return anchored


def downloader(*fields: Field) -> Callable[[], list[Array]]:
    return lambda: [field.to_numpy() for field in fields]


def harris(picture: Array) -> Job:
    height, width = picture.shape
    rows = 24  # Rows whose gradients stay in the cache between the two loops.
    bands = height // rows
    anchored, strength = make_anchor(), ti.field(float, picture.shape)
    # Each thread's gradients have a repeated element at each end of a row.
    gx, gy = (ti.field(float, (THREADS, rows + 2, width + 2)) for _ in range(2))
    [image] = uploaded(picture)

    @inline
    def sobel(thread: int, i: int, y: int, left: int, x: int, right: int, to: int):
        up, down = max(y - 1, 0), min(y + 1, height - 1)
        falling, rising = image[down, right] - image[up, left], image[up, right] - image[down, left]
        gx[thread, i, to] = falling + rising + 2 * (image[y, right] - image[y, left])
        gy[thread, i, to] = falling - rising + 2 * (image[down, x] - image[up, x])

    @kernel
    def find_corners(k: float):
        ti.loop_config(block_dim=1)
        for task in range(THREADS):
            thread = anchored(task)
            for band in range(thread * bands // THREADS, (thread + 1) * bands // THREADS):
                for i in range(rows + 2):
                    y = min(max(band * rows + i - 1, 0), height - 1)
                    for x in range(1, width - 1):
                        sobel(thread, i, y, x - 1, x, x + 1, x + 1)
                    for end in ti.static(range(2)):
                        sobel(thread, i, y, 0, 0, 1, end)
                        sobel(thread, i, y, width - 2, width - 1, width - 1, width + end)
                for i in range(rows):
                    for x in range(width):
                        xx, yy, xy = 0.0, 0.0, 0.0
                        for dy, dx in ti.static(ti.ndrange(3, 3)):
                            a, b = gx[thread, i + dy, x + dx], gy[thread, i + dy, x + dx]
                            xx, yy, xy = xx + a * a, yy + b * b, xy + a * b
                        strength[band * rows + i, x] = xx * yy - xy * xy - k * (xx + yy) * (xx + yy)

    return Job(find_corners, downloader(strength))


def heat(start: Array) -> Job:
    depth, height, width = start.shape
    grid, spare = ti.field(float, start.shape), ti.field(float, start.shape)

    @inline
    def diffused(alpha: float, u: Field, z: int, y: int, left: int, x: int, right: int) -> float:
        around = u[z, y, left] + u[z, y, right] + u[z, max(y - 1, 0), x] + u[z, min(y + 1, height - 1), x]
        around += u[max(z - 1, 0), y, x] + u[min(z + 1, depth - 1), y, x]
        return u[z, y, x] + alpha * (around - 6 * u[z, y, x])

    @kernel
    def diffuse(alpha: float, u: Field, out: Field):
        for z in range(depth):
            for y in range(height):
                out[z, y, 0] = diffused(alpha, u, z, y, 0, 0, 1)
                for x in range(1, width - 1):
                    out[z, y, x] = diffused(alpha, u, z, y, x - 1, x, x + 1)
                out[z, y, width - 1] = diffused(alpha, u, z, y, width - 2, width - 1, width - 1)

    def work(alpha: float) -> None:
        for _ in range(HEAT_STEPS // 2):
            diffuse(alpha, grid, spare)
            diffuse(alpha, spare, grid)

    return Job(work, downloader(grid), lambda: grid.from_numpy(start))


def grade(photo: Array) -> Job:
    height, width, _ = photo.shape
    anchored, target = make_anchor(), ti.field(ti.u8, photo.shape)
    [source] = uploaded(photo, dtype=ti.u8)

    @inline
    def stretched(value: int, gain: int) -> int:
        return min(max((value * gain) >> 8, -128), 127)

    @kernel
    def grade_rows(contrast: int):
        for row in range(height):
            y = anchored(row)
            for x in range(width):
                r, g, b = int(source[y, x, 0]), int(source[y, x, 1]), int(source[y, x, 2])
                luma = stretched(((77 * r + 150 * g + 29 * b) >> 8) - 128, contrast) + 128
                cb = stretched((-43 * r - 85 * g + 128 * b) >> 8, GRADE_SATURATION)
                cr = stretched((128 * r - 107 * g - 21 * b) >> 8, GRADE_SATURATION)
                shifts = ti.Vector([359 * cr, -88 * cb - 183 * cr, 454 * cb]) >> 8
                for channel in ti.static(range(3)):
                    target[y, x, channel] = ti.u8(min(max(luma + shifts[channel], 0), 255))

    return Job(lambda contrast: grade_rows(int(contrast)), downloader(target))


def particles(start: Array) -> Job:
    batch = 1000  # Divides the number of particles.
    state, vertices = ti.Vector.field(6, float, len(start)), ti.Vector.field(3, float, len(start))
    anchored, view = make_anchor(), ti.Matrix([list(row) for row in PARTICLES_VIEW])
    batches = len(start) // batch

    @kernel
    def move_and_project(dt: float):
        for task in range(batches):
            part = anchored(task)
            for i in range(part * batch, (part + 1) * batch):
                particle = state[i]
                position, velocity = particle[:3], particle[3:]
                r2 = position.norm_sqr() + 0.1
                velocity = 0.99 * velocity - dt / (r2 * ti.sqrt(r2)) * position
                position += dt * velocity
                if position.y < -1:
                    position.y, velocity.y = -2 - position.y, -velocity.y
                state[i] = ti.Vector([position.x, position.y, position.z, velocity.x, velocity.y, velocity.z])
                vertices[i] = view @ ti.Vector([position.x, position.y, position.z, 1.0])

    return Job(move_and_project, downloader(state, vertices), lambda: state.from_numpy(start))


def softmax(scores: Array) -> Job:
    height, width = scores.shape
    probabilities = ti.field(float, scores.shape)
    [logits] = uploaded(scores)

    @kernel
    def softmax_rows(sharpness: float):
        for y in range(height):
            peak, total = logits[y, 0], 0.0
            for x in range(width):
                peak = max(peak, logits[y, x])
            for x in range(width):
                power = ti.exp(sharpness * (logits[y, x] - peak))
                probabilities[y, x] = power
                total += power
            scale = 1 / total
            for x in range(width):
                probabilities[y, x] = probabilities[y, x] * scale

    return Job(softmax_rows, downloader(probabilities))


def cg(right_side: Array) -> Job:
    side = len(right_side)
    anchored = make_anchor()
    solution, r, p, q = (ti.field(float, right_side.shape) for _ in range(4))
    [b] = uploaded(right_side)

    @kernel
    def begin() -> float:
        """Returns dot(r, r)."""
        total = 0.0
        for row in range(side):
            y = anchored(row)
            row_total = 0.0
            for x in range(side):
                value = b[y, x]
                solution[y, x], r[y, x], p[y, x] = 0.0, value, value
                row_total += value * value
            total += row_total
        return total

    @inline
    def apply_at(diagonal: float, y: int, left: int, x: int, right: int) -> float:
        value = (
            diagonal * p[y, x] - p[y, left] - p[y, right] - p[max(y - 1, 0), x] - p[min(y + 1, side - 1), x]
        )
        product = p[y, x] * value
        q[y, x] = value
        return product

    @kernel
    def apply_operator(diagonal: float) -> float:
        """Sets q to the operator times p, and returns dot(p, q)."""
        total = 0.0
        for y in range(side):
            row_total = apply_at(diagonal, y, 0, 0, 1) + apply_at(diagonal, y, side - 2, side - 1, side - 1)
            for x in range(1, side - 1):
                row_total += apply_at(diagonal, y, x - 1, x, x + 1)
            total += row_total
        return total

    @kernel
    def descend(alpha: float) -> float:
        """Returns the new dot(r, r)."""
        total = 0.0
        for row in range(side):
            y = anchored(row)
            row_total = 0.0
            for x in range(side):
                value = r[y, x] - alpha * q[y, x]
                r[y, x] = value
                row_total += value * value
            total += row_total
        return total

    @kernel
    def redirect(alpha: float, beta: float):
        for row in range(side):
            y = anchored(row)
            for x in range(side):
                solution[y, x] = solution[y, x] + alpha * p[y, x]
                p[y, x] = r[y, x] + beta * p[y, x]

    def solve(diagonal: float) -> None:
        rr = begin()
        for _ in range(CG_ITERATIONS):
            alpha = rr / apply_operator(diagonal)
            previous, rr = rr, descend(alpha)
            redirect(alpha, rr / previous)

    return Job(solve, downloader(solution))


def cable(start: Array) -> Job:
    cells = len(start)
    voltage, spare, recovery = (ti.field(float, cells) for _ in range(3))

    @inline
    def advance(stimulus: float, now: Field, out: Field, left: int, i: int, right: int):
        v, w = now[i], recovery[i]
        v += CABLE_DT * (now[left] + now[right] - v - v * v * v / 3 - w + stimulus)
        out[i], recovery[i] = v, w + CABLE_DT * 0.08 * (v + 0.7 - 0.8 * w)

    @inline
    def step(stimulus: float, now: Field, out: Field):
        advance(stimulus, now, out, 0, 0, 1)
        for i in range(1, cells - 1):
            advance(stimulus, now, out, i - 1, i, i + 1)
        advance(stimulus, now, out, cells - 2, cells - 1, cells - 1)

    @kernel
    def excite(stimulus: float):
        """A step is too short to share between threads, so the loop over the steps is compiled too."""
        ti.loop_config(serialize=True)
        for _ in range(CABLE_STEPS // 2):
            step(stimulus, voltage, spare)
            step(stimulus, spare, voltage)

    def reset() -> None:
        voltage.from_numpy(start)
        recovery.fill(0)

    return Job(excite, downloader(voltage, recovery), reset)


def binning(*arrays: Array) -> Job:
    cells, readings = BINNING_SIDE**2, arrays[0].size
    share = -(-readings // THREADS)
    totals, counts = ti.field(float, (THREADS, cells)), ti.field(int, (THREADS, cells))
    anchored, means = make_anchor(), ti.field(float, cells)
    eastings, northings, values = uploaded(*arrays)

    @kernel
    def average(zoom: float):
        """Each thread fills bins of its own. `+=` on a field would be atomic."""
        ti.loop_config(block_dim=1)
        for task in range(THREADS):
            thread = anchored(task)
            for cell in range(cells):
                totals[thread, cell], counts[thread, cell] = 0.0, 0
            for i in range(thread * share, min((thread + 1) * share, readings)):
                cell = int(zoom * northings[i]) * BINNING_SIDE + int(zoom * eastings[i])
                totals[thread, cell] = totals[thread, cell] + values[i]
                counts[thread, cell] = counts[thread, cell] + 1
        for cell in range(cells):
            total, count = 0.0, 0
            for thread in range(THREADS):
                total += totals[thread, cell]
                count += counts[thread, cell]
            means[cell] = total / max(count, 1)

    return Job(average, downloader(means))


def warp(*arrays: Array) -> Job:
    height, width = arrays[0].shape
    anchored, result = make_anchor(), ti.field(float, (height, width))
    image, flow, knots = uploaded(*arrays)
    strides, count = [], WARP_KNOTS - 1
    while count > 1:
        strides.append(count // 2)
        count -= count // 2

    @inline
    def bilinear(x: float, y: float) -> float:
        u, v = min(max(x, 0), width - 1), min(max(y, 0), height - 1)
        left, top = min(int(u), width - 2), min(int(v), height - 2)
        upper = image[top, left] + (u - left) * (image[top, left + 1] - image[top, left])
        lower = image[top + 1, left] + (u - left) * (image[top + 1, left + 1] - image[top + 1, left])
        return upper + (v - top) * (lower - upper)

    @inline
    def toned(level: float) -> float:
        """The binary search is unrolled, and has no branches."""
        low = 0
        for stride in ti.static(strides):
            low += ti.select(knots[low + stride] <= level, stride, 0)
        return (low + (level - knots[low]) / (knots[low + 1] - knots[low])) / (WARP_KNOTS - 1)

    @kernel
    def warp_rows(amount: float):
        for row in range(height):
            y = anchored(row)
            for x in range(width):
                result[y, x] = bilinear(x + amount * flow[y, x, 0], y + amount * flow[y, x, 1])
            for x in range(width):
                result[y, x] = toned(result[y, x])

    return Job(warp_rows, downloader(result))


def lbm(start: Array) -> Job:
    _, height, width = start.shape
    lattice, spare = ti.field(ti.f64, start.shape), ti.field(ti.f64, start.shape)

    @inline
    def relax(omega: ti.f64, f: Field, g: Field, y: int, left: int, x: int, right: int):
        rows, columns = ti.Vector([(y + 1) % height, y, (y - 1) % height]), ti.Vector([right, x, left])
        moved = ti.Vector([f[d, rows[1 + LBM_DY[d]], columns[1 + LBM_DX[d]]] for d in ti.static(range(9))])
        rho = moved.sum()
        u, v = moved.dot(ti.Vector(LBM_DX)) / rho, moved.dot(ti.Vector(LBM_DY)) / rho
        for d in ti.static(range(9)):
            along = LBM_DX[d] * u + LBM_DY[d] * v
            balanced = (
                ti.f64(LBM_WEIGHTS[d]) * rho * (1 + 3 * along + 4.5 * along * along - 1.5 * (u * u + v * v))
            )
            g[d, y, x] = moved[d] + omega * (balanced - moved[d])

    @kernel
    def advance(omega: ti.f64, f: Field, g: Field):
        for y in range(height):
            relax(omega, f, g, y, width - 1, 0, 1)
            for x in range(1, width - 1):
                relax(omega, f, g, y, x - 1, x, x + 1)
            relax(omega, f, g, y, width - 2, width - 1, 0)

    def work(omega: float) -> None:
        for _ in range(LBM_STEPS // 2):
            advance(omega, lattice, spare)
            advance(omega, spare, lattice)

    return Job(work, lambda: list(lattice.to_numpy()), lambda: lattice.from_numpy(start))


if __name__ == "__main__":
    run_program([harris, heat, grade, particles, softmax, cg, cable, binning, warp, lbm], start_taichi)
